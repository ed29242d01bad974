package panel

import (
	"fmt"
	"slices"
	"time"
)

// Roll is the business day convention: where a date moves when its day of the month is closed.
type Roll string

// The business day conventions.
const (
	WithinMonth Roll = "" // Following up to day 15, and Preceding after it
	Following   Roll = "following"
	Preceding   Roll = "preceding"
	Nearest     Roll = "nearest"
)

const weeksPerQuarter, daysPerDekad = 13, 10

func (c Calendar) isMonthBased() bool { return c.getUnitsPerYear() > 0 }

// getUnitsPerYear returns 0 unless the unit is a month or a part of one.
func (c Calendar) getUnitsPerYear() int {
	switch c.Unit {
	case Months:
		return 12
	case HalfMonths:
		return 24
	case Dekads:
		return 36
	default:
		return 0
	}
}

func (c Calendar) validateMonthRule() error {
	weeks := c.WeekCounts
	isValidQuarter := len(weeks) == 3 && slices.Min(weeks) >= 4 && slices.Max(weeks) <= 5 && weeks[0]+weeks[1]+weeks[2] == weeksPerQuarter
	switch {
	case c.MonthDay < 1 || c.MonthDay > 31:
		return fmt.Errorf("the calendar's day of the month is %d; it must be between 1 and 31", c.MonthDay)
	case c.Unit == HalfMonths && (c.SecondMonthDay <= c.MonthDay || c.SecondMonthDay > 31):
		return fmt.Errorf("the calendar's second day of the month is %d; it must be between %d and 31", c.SecondMonthDay, c.MonthDay+1)
	case c.Unit == Dekads && c.MonthDay > daysPerDekad:
		return fmt.Errorf("the calendar's day of the first dekad is %d; it must be between 1 and %d", c.MonthDay, daysPerDekad)
	case !slices.Contains([]Roll{WithinMonth, Following, Preceding, Nearest}, c.Roll):
		return fmt.Errorf("the calendar's business day convention %q is unknown", c.Roll)
	case len(weeks) > 0 && (!isValidQuarter || c.YearEnd < time.January || c.YearEnd > time.December):
		return fmt.Errorf("the calendar's fiscal year ends in month %d with quarters of %v weeks; it needs a month from 1 to 12 and an order of 4, 4 and 5", c.YearEnd, weeks)
	default:
		return nil
	}
}

func getMonthNumber(t time.Time) int { return 12*t.Year() + int(t.Month()) - 1 }

// getPeriodNumber returns the number of the month, half-month or dekad of a row at t, counted from year 0.
// A rolled date may lie outside its own month.
func (c Calendar) getPeriodNumber(t time.Time) int {
	if c.Unit == Months && c.Roll == WithinMonth {
		return getMonthNumber(t)
	}
	first := getMonthNumber(t) * c.getUnitsPerYear() / 12
	getDistance := func(number int) time.Duration { return c.getPeriodDate(number, t).Sub(t).Abs() }
	return slices.MinFunc([]int{first, first + 1, first - 1, first + 2}, func(a, b int) int { return int((getDistance(a) - getDistance(b)) / time.Hour) })
}

// getPeriodDate returns the date of the month, half-month or dekad with the given number, at the
// time of day and in the location of reference.
func (c Calendar) getPeriodDate(number int, reference time.Time) time.Time {
	switch {
	case c.Unit == HalfMonths && number%2 == 1:
		return c.getDateInMonth(number/2, c.SecondMonthDay, reference)
	case c.Unit == HalfMonths:
		return c.getDateInMonth(number/2, c.MonthDay, reference)
	case c.Unit == Dekads && c.MonthDay == daysPerDekad && number%3 == 2:
		return c.getDateInMonth(number/3, 31, reference)
	case c.Unit == Dekads:
		return c.getDateInMonth(number/3, c.MonthDay+daysPerDekad*(number%3), reference)
	case len(c.WeekCounts) == 0:
		return c.getDateInMonth(number, c.MonthDay, reference)
	}
	monthsElapsed := ((number+1-int(c.YearEnd))%12 + 12) % 12
	weeks := 0
	for month := range monthsElapsed {
		weeks += c.WeekCounts[month%3]
	}
	return c.getDateInMonth(number-monthsElapsed, c.MonthDay, reference).AddDate(0, 0, 7*weeks)
}

// getDateInMonth returns monthDay of the month with the given number, rolled to an open day.
func (c Calendar) getDateInMonth(monthNumber, monthDay int, reference time.Time) time.Time {
	first := reference.AddDate(0, monthNumber-getMonthNumber(reference), 1-reference.Day())
	date := first.AddDate(0, 0, min(monthDay, first.AddDate(0, 1, -1).Day())-1)
	direction := 1
	if c.Roll == Preceding || c.Roll == WithinMonth && monthDay > 15 {
		direction = -1
	}
	for distance := 1; c.isClosedOn(date); distance++ {
		date = date.AddDate(0, 0, direction)
		if c.Roll == Nearest { // visits the offsets 1, -1, 2, -2 and so on
			direction = -direction / distance * (distance + 1)
		}
	}
	return date
}
