package file

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder int

// The orders of a date.
const (
	InferOrder DateOrder = iota // from the whole column; an error if that cannot tell
	DayFirst
	MonthFirst
	yearFirst
)

func (s timestamp) inOrder(order DateOrder) timestamp {
	switch {
	case !s.isOrderAmbiguous || order == MonthFirst:
		return s
	case order == DayFirst:
		return s.swapDayAndMonth()
	case s.shortYear:
		return s.readYearFirst()
	default:
		return timestamp{}
	}
}

// timestampError is a date that cannot be read, by its position in the column.
type timestampError struct {
	position int
	format   string // with args, the cause
	args     []any
}

func (e *timestampError) Error() string { return fmt.Sprintf(e.format, e.args...) }

// resolveTimestamps turns a column of timestamps into times, and returns the order in which it read them.
func resolveTimestamps(timestamps []timestamp, requested DateOrder) ([]time.Time, DateOrder, error) {
	first := slices.IndexFunc(timestamps, func(s timestamp) bool { return s.isOrderAmbiguous })
	orders := []DateOrder{MonthFirst, DayFirst, yearFirst}
	if requested != InferOrder || first < 0 {
		orders = []DateOrder{requested}
	}
	type reading struct {
		times      []time.Time
		order      DateOrder
		unevenness float64
	}
	var possible []reading
	furthest := 0
	for _, order := range orders {
		bad := slices.IndexFunc(timestamps, func(s timestamp) bool { return !s.inOrder(order).isValid() })
		if furthest = max(furthest, bad); bad < 0 {
			possible = append(possible, reading{times: convertToTimes(timestamps, order), order: order})
		}
	}
	switch len(possible) {
	case 0:
		if first < 0 {
			return nil, requested, &timestampError{furthest, "is not a date", nil}
		}
		return nil, requested, &timestampError{furthest, "is not a date with day and month in the order of the others", nil}
	case 1:
		return possible[0].times, possible[0].order, nil
	}
	// Monthly dates read the wrong way are twelve days of January and then a leap of a year.
	const clearly = 8
	for k := range possible {
		possible[k].unevenness = measureUnevenness(possible[k].times)
	}
	slices.SortStableFunc(possible, func(a, b reading) int { return cmp.Compare(a.unevenness, b.unevenness) })
	if possible[1].order == yearFirst { // the rarest order wins outright or not at all
		possible = slices.Delete(possible, 1, 2)
	}
	best := possible[0]
	if len(possible) == 1 || possible[1].unevenness > clearly*best.unevenness || slices.EqualFunc(best.times, possible[1].times, time.Time.Equal) {
		return best.times, best.order, nil
	}
	differs := slices.IndexFunc(timestamps, func(s timestamp) bool { return s.isOrderAmbiguous && s.day != s.month })
	return nil, requested, &timestampError{max(first, differs), "can be read day first or month first, and no other date tells which: set %s or %s", []any{option.Name("DayFirst"), option.Name("MonthFirst")}}
}

// measureUnevenness returns the longest step between the distinct times over the median one.
func measureUnevenness(times []time.Time) float64 {
	seconds := list.Map(times, time.Time.Unix)
	slices.Sort(seconds)
	seconds = slices.Compact(seconds)
	if len(seconds) < 3 {
		return 1
	}
	steps := seconds[:len(seconds)-1]
	for i := range steps {
		steps[i] = seconds[i+1] - seconds[i]
	}
	slices.Sort(steps)
	return float64(steps[len(steps)-1]) / float64(steps[(len(steps)-1)/2])
}

func convertToTimes(timestamps []timestamp, order DateOrder) []time.Time {
	latest := inferLatestShortYear(timestamps, order)
	midnights := !slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.clock != 0 })
	times := make([]time.Time, len(timestamps))
	for i, s := range timestamps {
		if s = s.inOrder(order); s.shortYear {
			s.year = latest - (latest-s.year)%100
		}
		if midnights { // a day is the same day in any zone
			s.offset = 0
		}
		times[i] = s.toTime()
	}
	return times
}

// inferLatestShortYear returns the last of the years written with two digits, between 1950 and 2049.
// It is the one before the longest range of years that do not appear, so that 59 to 24 is 1959 to 2024.
func inferLatestShortYear(timestamps []timestamp, order DateOrder) int32 {
	var observed [100]bool
	for _, s := range timestamps {
		if s.shortYear {
			observed[s.inOrder(order).year] = true
		}
	}
	latest, longest := int32(2049), int32(0)
	for year := int32(1950); year < 2050; year++ {
		unobserved := int32(0)
		for observed[year%100] && !observed[(year+unobserved+1)%100] {
			unobserved++
		}
		if unobserved > longest {
			latest, longest = year, unobserved
		}
	}
	return latest
}

// resolvePeriods rereads 1980:1 to 1980:4 as quarters, and returns the date format that suits every timestamp.
func resolvePeriods(timestamps []timestamp) panel.DateFormat {
	quarters := !slices.ContainsFunc(timestamps, func(s timestamp) bool { return !s.mayBeQuarter || s.month > 4 }) &&
		slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.year != timestamps[0].year }) &&
		slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.month == 4 }) && slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.month == 2 })
	months := uint8(12)
	for i := range timestamps {
		if s := &timestamps[i]; quarters {
			s.month, s.months = 3*s.month-2, 3
		}
		months = min(months, timestamps[i].months)
	}
	return getDateFormat(months)
}
