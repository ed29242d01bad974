package bridge

import (
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// Timestamp locates a row in each unit that a schedule can count.
type Timestamp struct{ Position, Day, Month int }

// NewTimestamp returns the timestamp of the row at a position in its run. An undated row has the zero time.
func NewTimestamp(position int, t time.Time) Timestamp {
	const secondsPerDay = 24 * 60 * 60
	year, month, day := t.Date()
	return Timestamp{position, int(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay), 12*year + int(month) - 1}
}

// ListTimestamps returns the timestamps of p's last run. The first row of p has the position firstPosition.
func ListTimestamps(p *panel.Panel, firstPosition int) []Timestamp {
	return list.Map(list.Range(getLastRunStart(p), p.Values.RawMatrix().Rows), func(row int) Timestamp {
		if p.Index.Times == nil {
			return NewTimestamp(firstPosition+row, time.Time{})
		}
		return NewTimestamp(firstPosition+row, p.Index.Times[row])
	})
}

func getLastRunStart(p *panel.Panel) int {
	if len(p.Runs) == 0 {
		return 0
	}
	return p.Runs[len(p.Runs)-1]
}

// Unit is what a schedule counts.
type Unit string

// The units.
const (
	Rows   Unit = "rows"
	Days   Unit = "days"
	Months Unit = "months"
)

func (t Timestamp) getCount(unit Unit) int {
	switch unit {
	case Months:
		return t.Month
	case Days:
		return t.Day
	default:
		return t.Position
	}
}

// Schedule divides rows into the periods of a lower-frequency series.
type Schedule struct {
	Unit   Unit
	Length int // of a period, in units
	Offset int // a count at which a period starts

	// Phase is where a period's value is dated, from 0 for its first row to 1 for its last.
	Phase float64
}

// Period is the rows [Start, End) of one period.
type Period struct{ Number, Start, End int }

func (p Period) getLength() float64 { return float64(p.End - p.Start) }

// GetPeriodNumber returns the number of the period that holds a row.
func (s Schedule) GetPeriodNumber(t Timestamp) int {
	return int(math.Floor(float64(t.getCount(s.Unit)-s.Offset) / float64(s.Length)))
}

// SplitRows returns the periods of consecutive rows. The first and the last may be incomplete.
func (s Schedule) SplitRows(timestamps []Timestamp) (periods []Period) {
	for row, t := range timestamps {
		if number := s.GetPeriodNumber(t); row == 0 || number != periods[len(periods)-1].Number {
			periods = append(periods, Period{Number: number, Start: row})
		}
		periods[len(periods)-1].End = row + 1
	}
	return periods
}

// GetValueRow returns the row at which a complete period's value is dated.
func (s Schedule) GetValueRow(p Period) int {
	return p.Start + int(math.Round(s.Phase*float64(p.End-p.Start-1)))
}

// GetPeriodsPerYear returns the number of periods in a year, or 0 if the schedule counts rows.
func (s Schedule) GetPeriodsPerYear() int {
	switch s.Unit {
	case Months:
		return 12 / s.Length
	case Days:
		return 364 / s.Length
	default:
		return 0
	}
}

// FindValue returns the last value of column within the period that is not NaN, or else NaN.
func (p Period) FindValue(column []float64) float64 {
	for _, value := range slices.Backward(column[p.Start:p.End]) {
		if !math.IsNaN(value) {
			return value
		}
	}
	return math.NaN()
}

const (
	// minValueCount is the number of values that establish a frequency.
	minValueCount = 3
	// minRegularShare is the share of the intervals between values that must be exactly one period.
	minRegularShare = 0.7
	// recentIntervalCount is the number of last intervals in which two consecutive rows mean that the series now has the panel's frequency.
	recentIntervalCount = 4
	daysPerWeek         = 7
)

// detectSchedules returns the schedules that the observed rows of a series fit, the conventional one
// first, or nil if the series has the panel's frequency or none.
func detectSchedules(observed []int, timestamps []Timestamp, calendar panel.Calendar) []Schedule {
	if len(observed) < minValueCount {
		return nil
	}
	recent := observed[max(0, len(observed)-recentIntervalCount-1):]
	if slices.Contains(computeIntervals(recent), 1) {
		return nil
	}
	times := list.Pick(timestamps, observed)
	if calendar.Unit != panel.Count && calendar.Unit != panel.Seconds {
		length := findLength(times, Months)
		if length > 0 && 12%length == 0 && (calendar.Unit == panel.Months || findLength(times, Days) != 4*daysPerWeek) {
			return buildMonthSchedules(observed, timestamps, length)
		}
		if findLength(times, Days) == daysPerWeek {
			return buildEndAndStartSchedules(times, Days, daysPerWeek)
		}
	}
	if length := findLength(times, Rows); length > 1 {
		return buildEndAndStartSchedules(times, Rows, length)
	}
	return nil
}

func computeIntervals(counts []int) []int {
	return list.Map(list.Range(1, len(counts)), func(k int) int { return counts[k] - counts[k-1] })
}

// findLength returns the interval, in the unit, between most consecutive times, or 0 if there is none.
func findLength(times []Timestamp, unit Unit) int {
	length, share := findMode(computeIntervals(list.Map(times, func(t Timestamp) int { return t.getCount(unit) })))
	if share < minRegularShare {
		return 0
	}
	return length
}

// findMode returns the most frequent value, the least of any that tie, and its share of the values.
func findMode(values []int) (mode int, share float64) {
	counts := map[int]int{}
	for _, value := range slices.Sorted(slices.Values(values)) {
		counts[value]++
		if counts[value] > counts[mode] {
			mode = value
		}
	}
	return mode, float64(counts[mode]) / float64(len(values))
}

// buildEndAndStartSchedules returns the schedules whose periods end, and start, at most of the times.
func buildEndAndStartSchedules(times []Timestamp, unit Unit, length int) []Schedule {
	remainder, _ := findMode(list.Map(times, func(t Timestamp) int { return (t.getCount(unit)%length + length) % length }))
	return []Schedule{{unit, length, remainder + 1, 1}, {unit, length, remainder, 0}}
}

// buildMonthSchedules returns the calendar's months, quarters, half-years or years, and then the fiscal
// ones that end in the month of each value.
func buildMonthSchedules(observed []int, timestamps []Timestamp, length int) []Schedule {
	const maxFiscalPhase = 0.9 // a later phase is the end of the calendar's period
	calendar := Schedule{Unit: Months, Length: length}
	calendar.Phase = calendar.measurePhase(observed, timestamps)
	fiscal := buildEndAndStartSchedules(list.Pick(timestamps, observed), Months, length)[0]
	fiscal.Phase = fiscal.measurePhase(observed, timestamps)
	if length == 1 || calendar.Phase > maxFiscalPhase {
		return []Schedule{calendar}
	}
	return []Schedule{calendar, fiscal}
}

// measurePhase returns the median position of the observed rows within their periods.
func (s Schedule) measurePhase(observed []int, timestamps []Timestamp) float64 {
	var phases []float64
	periods := s.SplitRows(timestamps)
	for _, p := range periods[1:max(1, len(periods)-1)] { // the others may be incomplete
		if k, _ := slices.BinarySearch(observed, p.Start); k < len(observed) && observed[k] < p.End {
			phases = append(phases, float64(observed[k]-p.Start)/float64(max(1, p.End-p.Start-1)))
		}
	}
	return stats.Median(phases)
}
