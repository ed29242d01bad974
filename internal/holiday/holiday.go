// Package holiday turns a country's public holidays into regressors and closed dates.
package holiday

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rickar/cal/v2"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/panel"
)

// ListCountries returns the known country codes, sorted.
func ListCountries() []string { return slices.Sorted(maps.Keys(holidaysByCountry)) }

// Calendar holds one country's holidays.
type Calendar []*cal.Holiday

// Lookup returns the calendar of a country code in any letter case, or nil if it is unknown.
func Lookup(country string) Calendar { return holidaysByCountry[strings.ToUpper(country)] }

// IsShared reports whether all holidays share the indicator of this name.
func IsShared(name string) bool { return strings.HasPrefix(name, "(holiday") }

// The first columns of the indicators. A weekend has its own, since many series are low then already.
const (
	weekdayColumn = iota
	weekendColumn
	sharedColumnCount
)

const hoursPerDay = 24

// suffixes name each holiday's indicators: of the row before it, its own, and the row after it.
var suffixes = [...]string{", before)", ")", ", after)"}

// ListRegressors returns the names of the indicators: those that all holidays share, three for each
// holiday, and on an intraday calendar one for each hour of a holiday on a weekday.
func (c Calendar) ListRegressors(calendar panel.Calendar) []string {
	names := []string{weekdayColumn: "(holiday)", weekendColumn: "(holiday, weekend)"}
	for _, holiday := range c {
		for _, suffix := range suffixes {
			names = append(names, "("+holiday.Name+suffix)
		}
	}
	for hour := 0; hour < hoursPerDay && calendar.Unit == panel.Seconds; hour++ {
		names = append(names, fmt.Sprintf("(holiday, %02d:00)", hour))
	}
	return names
}

// ListDates returns the dates on which the holidays are observed, from one year to another inclusive.
func (c Calendar) ListDates(firstYear, lastYear int) (dates []time.Time) {
	c.forEachDate(firstYear, lastYear, func(_ int, _, observed time.Time) { dates = append(dates, observed) })
	return dates
}

func (c Calendar) forEachDate(firstYear, lastYear int, visit func(index int, actual, observed time.Time)) {
	for year := firstYear; year <= lastYear; year++ {
		for index, holiday := range c {
			if actual, observed := holiday.Calc(year); !observed.IsZero() {
				visit(index, truncateToDate(actual), truncateToDate(observed))
			}
		}
	}
}

func truncateToDate(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// CountDaysPerRow returns the days that one row of the calendar spans, or 0 if it is too coarse for holidays.
func CountDaysPerRow(calendar panel.Calendar) int {
	const daysPerWeek = 7
	switch {
	case calendar.Unit == panel.Seconds:
		return 1
	case calendar.Unit == panel.Days && calendar.Step <= daysPerWeek:
		return int(calendar.Step)
	}
	return 0
}

// BuildIndicators returns the indicators of ListRegressors at the given times, times × regressors.
// A row of several days holds the holidays from its date on.
func (c Calendar) BuildIndicators(times []time.Time, calendar panel.Calendar) linalg.Matrix {
	indicators := linalg.New(len(times), len(c.ListRegressors(calendar)))
	if len(times) == 0 {
		return indicators
	}
	first, last := slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
	columnsByDate := c.mapColumnsByDate(first.Year()-1, last.Year()+1, calendar)
	for row, t := range times {
		for day := range CountDaysPerRow(calendar) {
			for _, column := range columnsByDate[truncateToDate(t).AddDate(0, 0, day)] {
				indicators.Set(row, column, 1)
			}
		}
		if calendar.Unit == panel.Seconds {
			indicators.Set(row, indicators.Cols-hoursPerDay+t.Hour(), indicators.At(row, weekdayColumn))
		}
	}
	return indicators
}

// mapColumnsByDate returns the indicators that are 1 on each date. In daily rows a holiday that is observed
// on another day counts on both. Its neighbors are the nearest open days.
func (c Calendar) mapColumnsByDate(firstYear, lastYear int, calendar panel.Calendar) map[time.Time][]int {
	columnsByDate, span := map[time.Time][]int{}, CountDaysPerRow(calendar)
	findNeighbor := func(date time.Time, direction int) time.Time {
		date = date.AddDate(0, 0, direction*span)
		for span == 1 && calendar.Closed>>date.Weekday()&1 == 1 {
			date = date.AddDate(0, 0, direction)
		}
		return date
	}
	c.forEachDate(firstYear, lastYear, func(index int, actual, observed time.Time) {
		dates := []time.Time{observed}
		if span == 1 {
			dates = append(dates, actual)
		}
		ownColumn := sharedColumnCount + len(suffixes)*index + 1
		for _, date := range dates {
			sharedColumn := weekdayColumn
			if span == 1 && cal.IsWeekend(date) {
				sharedColumn = weekendColumn
			}
			columnsByDate[date] = append(columnsByDate[date], sharedColumn, ownColumn)
		}
		before, after := findNeighbor(slices.MinFunc(dates, time.Time.Compare), -1), findNeighbor(slices.MaxFunc(dates, time.Time.Compare), 1)
		columnsByDate[before] = append(columnsByDate[before], ownColumn-1)
		columnsByDate[after] = append(columnsByDate[after], ownColumn+1)
	})
	return columnsByDate
}
