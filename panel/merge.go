package panel

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/list"
)

// Merge returns the series of dated panels side by side, on the calendar with the highest frequency.
// A value of lower frequency goes in the row nearest its own date, within its month where there is
// one, and the series is missing in the other rows. Merge fails if a name repeats, or if a panel is
// undated or has two rows for one date.
func Merge(panels ...*Panel) (*Panel, error) {
	if len(panels) == 0 || slices.ContainsFunc(panels, func(p *Panel) bool { return len(p.Index.Times) == 0 }) {
		return nil, errors.New("only dated panels can be merged")
	}
	finest := slices.MinFunc(panels, func(a, b *Panel) int {
		return cmp.Compare(a.Index.Calendar.getMeanStepDays(), b.Index.Calendar.getMeanStepDays())
	})
	merged := &Panel{Index: Index{Name: finest.Index.Name, Calendar: finest.Index.Calendar}}
	alignedTimes := make([][]time.Time, len(panels))
	for k, p := range panels {
		alignedTimes[k] = finest.Index.alignTimes(p.Index)
		merged.appendSeriesMetadata(p, panels)
	}
	times := slices.Concat(alignedTimes...)
	slices.SortStableFunc(times, time.Time.Compare)
	times = slices.CompactFunc(times, time.Time.Equal)
	width := len(merged.Names)
	if err := limit.Check(8*float64(len(times))*float64(width), "the merged table"); err != nil {
		return nil, err
	}
	merged.Index.Times = times
	merged.Values = mat.NewDense(len(times), width, slices.Repeat([]float64{math.NaN()}, len(times)*width))
	firstColumn := 0
	for k, p := range panels {
		if err := merged.copyRows(p, alignedTimes[k], firstColumn); err != nil {
			return nil, err
		}
		firstColumn += len(p.Names)
	}
	return merged, merged.checkNames()
}

// appendSeriesMetadata appends the names of part, and its codes and sources if any of the panels has those.
func (p *Panel) appendSeriesMetadata(part *Panel, panels []*Panel) {
	p.Names = append(p.Names, part.Names...)
	if slices.ContainsFunc(panels, func(other *Panel) bool { return other.Codes != nil }) {
		p.Codes = append(p.Codes, padSlice(part.Codes, len(part.Names))...)
	}
	if slices.ContainsFunc(panels, func(other *Panel) bool { return other.Sources != nil }) {
		p.Sources = append(p.Sources, padSlice(part.Sources, len(part.Names))...)
	}
}

func padSlice[T any](entries []T, length int) []T {
	return slices.Concat(entries, make([]T, length-len(entries)))
}

// copyRows copies each row of part to the row of p at the corresponding entry of times.
func (p *Panel) copyRows(part *Panel, times []time.Time, firstColumn int) error {
	isFilled := make([]bool, len(p.Index.Times))
	for i, t := range times {
		row, _ := slices.BinarySearchFunc(p.Index.Times, t, time.Time.Compare)
		if isFilled[row] {
			return fmt.Errorf("series %s: more than one row falls on %s", List(part.Names), p.Label(row))
		}
		isFilled[row] = true
		copy(p.Values.RawRowView(row)[firstColumn:], part.Values.RawRowView(i))
	}
	return nil
}

// getMeanStepDays returns the mean time between rows, in days.
func (c Calendar) getMeanStepDays() float64 {
	const daysPerYear = 365.25
	days := c.Step
	switch {
	case c.isMonthBased():
		return c.Step * daysPerYear / float64(c.getUnitsPerYear())
	case c.Unit == Seconds:
		days /= day.Seconds()
	}
	return days * 7 / float64(c.countOpenWeekdays())
}

// alignTimes moves each time of other to the corresponding time on the calendar of x.
func (x Index) alignTimes(other Index) []time.Time {
	c := x.Calendar
	const minAlignedStepDays = 7 // two daily calendars differ by their holidays, so each keeps its dates
	if c.Irregular || other.Calendar.getMeanStepDays() < minAlignedStepDays && other.Calendar.Unit == c.Unit {
		return other.Times
	}
	sorted := slices.SortedFunc(slices.Values(x.Times), time.Time.Compare)
	return list.Map(other.Times, func(t time.Time) time.Time {
		if c.Unit == Months {
			return c.alignToMonth(sorted, other.Calendar, t)
		}
		return c.alignToNearest(sorted, t)
	})
}

// alignToMonth returns the date of c in the month, quarter or year that holds t, a date of the
// calendar source. It prefers one of times, which are sorted.
func (c Calendar) alignToMonth(times []time.Time, source Calendar, t time.Time) time.Time {
	step := int(c.Step)
	month := getMonthNumber(t)
	if source.Unit == Months {
		month = source.getPeriodNumber(t)
	}
	month = month/step*step + c.getPeriodNumber(times[0])%step
	row, found := slices.BinarySearchFunc(times, month, func(t time.Time, month int) int { return c.getPeriodNumber(t) - month })
	if found {
		return times[row]
	}
	return c.getPeriodDate(month, times[0])
}

// alignToNearest returns the time of c just before or after t: the one in the month of t, or else
// the nearer. It prefers one of times, which are sorted, so that it avoids their holidays.
func (c Calendar) alignToNearest(times []time.Time, t time.Time) time.Time {
	row, found := slices.BinarySearchFunc(times, t, time.Time.Compare)
	if found {
		return times[row]
	}
	before, after := times[max(0, row-1)], times[min(row, len(times)-1)]
	isClosure := row > 0 && row < len(times) && c.isClosure(interval{before, after})
	if !isClosure {
		before = c.getTimeBefore(before, t)
		after = c.addSteps(before, 1)
	}
	isInMonth := func(candidate time.Time) bool { return candidate.Month() == t.Month() }
	isSameDay := func(candidate time.Time) bool { return candidate.YearDay() == t.YearDay() }
	for _, isPreferred := range []func(time.Time) bool{isSameDay, isInMonth} {
		if isPreferred(before) && !isPreferred(after) {
			return before
		} else if isPreferred(after) && !isPreferred(before) {
			return after
		}
	}
	if after.Sub(t) < t.Sub(before) {
		return after
	}
	return before
}

// getTimeBefore returns the last time of c that is not after t. Reference is any time of c.
func (c Calendar) getTimeBefore(reference, t time.Time) time.Time {
	days := interval{reference, t}.countDays()
	var current time.Time
	if c.Closed != 0 || len(c.Pauses) > 0 { // such a calendar repeats each week
		current = reference.AddDate(0, 0, 7*int(math.Floor(days/7)-1))
	} else {
		current = c.addSteps(reference, int(math.Floor(interval{reference, t}.countSeconds()/day.Seconds()/c.getMeanStepDays()))-2)
	}
	for next := c.addSteps(current, 1); next.After(current) && !next.After(t); next = c.addSteps(next, 1) {
		current = next
	}
	return current
}
