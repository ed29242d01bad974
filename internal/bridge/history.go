package bridge

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
)

// maxDelay is the number of periods by which a series' last value may precede the current period. A series with a longer delay has ended.
const maxDelay = 3

// History holds the last values of a lower-frequency series, one for each period.
type History struct {
	Offset     int       // replaces the schedule's, since rows may be counted from another start than in the fit
	LastPeriod int       // the number of the period of the last value
	Values     []float64 // NaN where missing, but not at the end
}

// GetValue returns the value of a period, or NaN.
func (h History) GetValue(number int) float64 {
	if index := len(h.Values) - 1 - (h.LastPeriod - number); index >= 0 && index < len(h.Values) {
		return h.Values[index]
	}
	return math.NaN()
}

// Update returns the history with the values of column, which has the timestamps or is nil. It keeps
// its own values only for periods that column does not cover, and that do not follow it.
func (h History) Update(s Schedule, column []float64, timestamps []Timestamp) History {
	lastRow := len(column) - 1
	for lastRow >= 0 && math.IsNaN(column[lastRow]) {
		lastRow--
	}
	s.Offset = h.Offset
	if s.Unit == Rows && lastRow >= 0 {
		expected := s.GetValueRow(Period{Start: s.Offset, End: s.Offset + s.Length})
		s.Offset += (timestamps[lastRow].Position - expected) % s.Length
	}
	periods, values := s.SplitRows(timestamps), map[int]float64{}
	lastKept := periods[0].Number
	if column == nil {
		lastKept = periods[len(periods)-1].Number
	}
	for number := h.LastPeriod - len(h.Values) + 1; number <= min(h.LastPeriod, lastKept); number++ {
		values[number] = h.GetValue(number)
	}
	for _, p := range periods {
		if column != nil && !math.IsNaN(p.FindValue(column)) {
			values[p.Number] = p.FindValue(column)
		}
	}
	updated := History{Offset: s.Offset, LastPeriod: math.MinInt32}
	for number, value := range values {
		if !math.IsNaN(value) {
			updated.LastPeriod = max(updated.LastPeriod, number)
		}
	}
	for number := updated.LastPeriod - max(1, s.GetPeriodsPerYear()); number <= updated.LastPeriod; number++ {
		value, exists := values[number]
		if !exists {
			value = math.NaN()
		}
		updated.Values = append(updated.Values, value)
	}
	return updated
}

// Align returns the periods of the rows with the timestamps, preceded by empty ones back to the
// history's first. It returns nil if the series has ended by the period of timestamps[currentRow].
func (h History) Align(s Schedule, timestamps []Timestamp, currentRow int) []Period {
	s.Offset = h.Offset
	periods := s.SplitRows(timestamps)
	if s.GetPeriodNumber(timestamps[currentRow])-h.LastPeriod > maxDelay {
		return nil
	}
	first := min(h.LastPeriod-len(h.Values)+1, periods[0].Number)
	return slices.Concat(list.Map(list.Range(first, periods[0].Number), func(number int) Period { return Period{Number: number} }), periods)
}
