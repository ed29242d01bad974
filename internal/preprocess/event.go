package preprocess

import (
	"fmt"
	"time"

	"github.com/rickar/cal/v2"
)

// EventRule is the way in which an event's dates recur.
type EventRule string

// The rules. Monday to Friday are the business days.
const (
	OnDay                EventRule = "day"                    // Day of the month
	OnBusinessDay        EventRule = "business day"           // that date, unless it falls on a weekend
	PrecedingBusinessDay EventRule = "preceding business day" // that date, or the business day before it
	FollowingBusinessDay EventRule = "following business day" // that date, or the business day after it
	NthWeekday           EventRule = "weekday"                // occurrence number Day of Weekday in the month
	EasterOffset         EventRule = "Easter"                 // Day days after Easter Sunday
)

// lastInMonth is the Day of a month's last day, or of its last occurrence of a weekday.
const lastInMonth = -1

// Event is a set of dates that recur every month or every year, such as a pay day or a holiday.
type Event struct {
	Rule    EventRule
	Month   time.Month // 0 for every month
	Day     int
	Weekday time.Weekday
}

func (e Event) isMonthly() bool { return e.Month == 0 && e.Rule != EasterOffset }

// FormatName describes the event, such as "day 25 of December" or "last Friday of the month".
func (e Event) FormatName() string {
	unit, month := "day", "the month"
	if e.Rule == NthWeekday {
		unit = e.Weekday.String()
	}
	if e.Month != 0 {
		month = e.Month.String()
	}
	name := fmt.Sprintf("%s %d of %s", unit, e.Day, month)
	if e.Day == lastInMonth {
		name = fmt.Sprintf("last %s of %s", unit, month)
	}
	switch e.Rule {
	case EasterOffset:
		return fmt.Sprintf("Easter %+d", e.Day)
	case OnBusinessDay:
		return name + " if a business day"
	case PrecedingBusinessDay, FollowingBusinessDay:
		return name + " or the " + string(e.Rule)
	}
	return name
}

// appendEvents appends every event that falls on a date, simpler rules first.
func appendEvents(events []Event, date time.Time) []Event {
	year, month, day := date.Date()
	events = append(appendMonthDays(events, OnDay, date), Event{Rule: OnDay, Month: month, Day: day})
	if !cal.IsWeekend(date) {
		events = append(events, Event{Rule: OnBusinessDay, Month: month, Day: day})
		events = appendRolledDays(events, PrecedingBusinessDay, date, 1)
		events = appendRolledDays(events, FollowingBusinessDay, date, -1)
	}
	for _, scope := range [...]time.Month{0, month} {
		if number := (day-1)/daysPerWeek + 1; number <= 4 { // a fifth is always the last
			events = append(events, Event{NthWeekday, scope, number, date.Weekday()})
		}
		if date.AddDate(0, 0, daysPerWeek).Month() != month {
			events = append(events, Event{NthWeekday, scope, lastInMonth, date.Weekday()})
		}
	}
	// Maundy Thursday to the Tuesday after Easter, Ascension Day and Whit Monday.
	if offset := date.YearDay() - cal.CalcEasterOffset(&cal.Holiday{}, year).YearDay(); offset >= -3 && offset <= 2 || offset == 39 || offset == 50 {
		events = append(events, Event{Rule: EasterOffset, Day: offset})
	}
	return events
}

// appendRolledDays appends the monthly events of a business day, and of the weekend that adjoins it in the given direction.
func appendRolledDays(events []Event, rule EventRule, date time.Time, direction int) []Event {
	events = appendMonthDays(events, rule, date)
	for date = date.AddDate(0, 0, direction); cal.IsWeekend(date); date = date.AddDate(0, 0, direction) {
		events = appendMonthDays(events, rule, date)
	}
	return events
}

// appendMonthDays appends the monthly event of the date's number, and that of the last day if it is one.
func appendMonthDays(events []Event, rule EventRule, date time.Time) []Event {
	if date.AddDate(0, 0, 1).Day() == 1 {
		events = append(events, Event{Rule: rule, Day: lastInMonth})
	}
	return append(events, Event{Rule: rule, Day: date.Day()})
}
