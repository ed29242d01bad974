package panel

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/varfit/varfit/panel/internal/timezone"
)

const day = 24 * time.Hour

// Sets of weekdays, as in Calendar.Closed.
const (
	allWeekdays = 1<<7 - 1
	weekend     = 1<<time.Saturday | 1<<time.Sunday
)

// Calendar is the rule that leads from one row's time to the next. The zero value counts rows.
// Its JSON encoding is part of the model file format.
type Calendar struct {
	Unit       Unit       `json:"unit,omitempty"`
	Step       float64    `json:"step,omitempty"`      // units from one row to the next
	Irregular  bool       `json:"irregular,omitempty"` // Step is only typical, so no period counts as skipped
	DateFormat DateFormat `json:"spelling,omitempty"`
	Closed     uint8      `json:"closed,omitempty"`   // bit w is set if no row falls on time.Weekday(w)
	Holidays   []string   `json:"holidays,omitempty"` // further closed dates, sorted; see WithHolidays
	Pauses     []Pause    `json:"pauses,omitempty"`   // for Seconds, the daily closures
	Zone       string     `json:"zone,omitempty"`     // IANA name of a zone whose clock changes future times follow

	// For Months, HalfMonths and Dekads. The third Friday is day 15 with every other weekday closed.
	// Dekads fall on MonthDay and 10 and 20 days later; with MonthDay 10, the third is the month's last day.
	MonthDay       int  `json:"monthDay,omitempty"`       // 31 is the last day of any month
	SecondMonthDay int  `json:"secondMonthDay,omitempty"` // for HalfMonths
	Roll           Roll `json:"roll,omitempty"`

	// For a 52/53-week fiscal year, which ends on the calendar's day in the month YearEnd.
	YearEnd    time.Month `json:"yearEnd,omitempty"`
	WeekCounts []int      `json:"weekCounts,omitempty"` // of the three fiscal months of a quarter, such as 4, 4, 5
}

// Unit is what a calendar's step is measured in.
type Unit string

// The units of a calendar.
const (
	Count      Unit = "" // undated
	Months     Unit = "months"
	HalfMonths Unit = "half-months" // two dates in each month
	Dekads     Unit = "dekads"      // three dates in each month
	Days       Unit = "days"
	Seconds    Unit = "seconds"
)

// Pause is a closure that recurs each day, such as a night or a lunch break.
type Pause struct {
	From   time.Duration `json:"from"`   // time of day of the last row before it
	Length time.Duration `json:"length"` // from that row to the next
}

// WithHolidays returns the calendar with the days of dates closed too, so that future rows skip them.
// It changes only a business-day calendar: one with some closed weekday and more than one open.
func (c Calendar) WithHolidays(dates []time.Time) Calendar {
	if c.Closed == 0 || c.countOpenWeekdays() == 1 {
		return c
	}
	holidays := slices.Clone(c.Holidays)
	for _, date := range dates {
		holidays = append(holidays, date.Format(time.DateOnly))
	}
	slices.Sort(holidays)
	c.Holidays = slices.Compact(holidays)
	return c
}

func (c Calendar) validate() error {
	const maxStep = 1e7 // keeps date arithmetic far from overflow
	isIntegerStep := c.Step >= 1 && c.Step <= maxStep && c.Step == math.Trunc(c.Step)
	isValidStep := false
	switch c.Unit {
	case Count:
		isValidStep = c.Step >= 0 && !math.IsInf(c.Step, 0)
	case Months, HalfMonths, Dekads, Days:
		isValidStep = isIntegerStep
	case Seconds:
		isValidStep = c.Step >= 1e-9 && c.Step <= day.Seconds()
	}
	isInvalidPause := func(p Pause) bool { return p.From < 0 || p.From >= day || p.Length <= 0 || p.Length > day }
	switch _, zoneErr := timezone.Load(c.Zone); {
	case !isValidStep:
		return fmt.Errorf("the calendar's step of %g is invalid for the unit %q", c.Step, c.Unit)
	case c.Closed >= allWeekdays:
		return fmt.Errorf("the calendar's closed weekdays are %#b; at least one must be open", c.Closed)
	case slices.ContainsFunc(c.Pauses, isInvalidPause):
		return fmt.Errorf("the calendar's pauses are %v; each must start within a day and last at most one", c.Pauses)
	case !slices.IsSorted(c.Holidays):
		return fmt.Errorf("the calendar's holidays are not sorted: %s", List(c.Holidays))
	case zoneErr != nil:
		return fmt.Errorf("the calendar's time zone %q is unknown", c.Zone)
	case c.isMonthBased():
		return c.validateMonthRule()
	default:
		return nil
	}
}

func (c Calendar) getNumericStep() float64 {
	if c.Step == 0 {
		return 1
	}
	return c.Step
}

func (c Calendar) getStepDuration() time.Duration { return time.Duration(math.Round(c.Step * 1e9)) }

func (c Calendar) countOpenWeekdays() int { return 7 - bits.OnesCount8(c.Closed) }

func (c Calendar) isClosedOn(t time.Time) bool {
	if c.Closed>>t.Weekday()&1 == 1 {
		return true
	}
	if len(c.Holidays) == 0 {
		return false
	}
	_, isHoliday := slices.BinarySearch(c.Holidays, t.Format(time.DateOnly))
	return isHoliday
}

// addSteps returns the time of the row n steps after one at t. A negative n ignores closures.
func (c Calendar) addSteps(t time.Time, n int) time.Time {
	switch {
	case n == 0:
		return t
	case c.isMonthBased():
		return c.getPeriodDate(c.getPeriodNumber(t)+n*int(c.Step), t)
	case n > 0 && (c.Closed != 0 || len(c.Pauses) > 0):
		for range n {
			t = c.getNextTime(t)
		}
		return t
	case c.Unit == Days:
		return t.AddDate(0, 0, n*int(c.Step))
	default:
		return t.Add(time.Duration(n) * c.getStepDuration())
	}
}

// getNextTime adds one step of days or seconds to t, and skips any closure.
func (c Calendar) getNextTime(t time.Time) time.Time {
	if c.Unit == Days {
		t = t.AddDate(0, 0, int(c.Step))
	} else if i := slices.IndexFunc(c.Pauses, func(p Pause) bool { return p.From == getTimeOfDay(t) }); i >= 0 {
		t = addLocalDuration(t, c.Pauses[i].Length)
	} else {
		t = t.Add(c.getStepDuration())
	}
	for c.isClosedOn(t) {
		t = t.AddDate(0, 0, 1)
	}
	return t
}

// addLocalDuration adds d to the local time of t, so that a clock change does not move an opening time.
func addLocalDuration(t time.Time, d time.Duration) time.Time {
	return replaceLocation(replaceLocation(t, time.UTC).Add(d), t.Location())
}
