package statespace

import (
	"math/bits"
	"time"

	"github.com/varfit/varfit/panel"
)

// Time locates a row.
type Time struct {
	Position int // in its run, from 0
	Offset   int // the run's start, in rows after the start of the run that the model was fitted to
	Period   int // the length of the calendar's cycle, or 0
	Season   int // the row's index in that cycle

	Date time.Time // zero if the row is undated
	// SkipCount is the number of phases between the previous row's and this one's, such as those of a market
	// holiday. It is −1 if the row repeats that phase, as week 53 does.
	SkipCount int

	// On an intraday calendar, the number of open days in a week, and of those since Monday before the row's.
	openDayCount, openDayIndex int
}

// SetDate sets the row's date on its calendar.
func (t *Time) SetDate(date time.Time, calendar *panel.Calendar) {
	const daysPerWeek = 7
	if t.Date = date; calendar.Unit != panel.Seconds {
		return
	}
	sinceMonday := int(date.Weekday()+daysPerWeek-time.Monday) % daysPerWeek
	t.openDayCount = daysPerWeek - bits.OnesCount8(calendar.Closed)
	t.openDayIndex = min(sinceMonday-bits.OnesCount8(calendar.Closed>>time.Monday&(1<<sinceMonday-1)), t.openDayCount-1)
}

// CountSkips sets SkipCount for each of consecutive times but the first.
func CountSkips(times []Time) {
	for row := 1; row < len(times); row++ {
		t := &times[row]
		if period := max(t.openDayCount, 1) * t.Period; period > 0 && t.Position > 0 {
			t.SkipCount = (t.GetPhase(period)-times[row-1].GetPhase(period)+period)%period - 1
		}
	}
}

// GetPhase returns the row's index in a cycle of the given period. The calendar's own cycle and the week of intraday
// rows follow the date, so that a skipped holiday or a clock change does not displace them; any other counts rows.
func (t Time) GetPhase(period int) int {
	if period == t.openDayCount*t.Period {
		return t.openDayIndex*t.Period + t.Season
	}
	return t.getTermPhase(period)
}

// getTermPhase is GetPhase for the seasonal terms of a VAR of lags, in which a week of intraday rows counts rows.
func (t Time) getTermPhase(period int) int {
	if period == t.Period {
		return t.Season
	}
	return (t.GetIndex()%period + period) % period
}

// GetIndex returns the row's position on the model's own time axis, which a trend or a cycle follows.
func (t Time) GetIndex() int { return t.Position + t.Offset }

// Span is the phases that a row's first difference covers: Count of them, which is usually 1, up to the row's own.
type Span struct{ Phase, Count int }

// GetSpan returns the row's span in a cycle of the given period.
func (t Time) GetSpan(period int) Span {
	if period == t.Period || period == t.openDayCount*t.Period {
		return Span{t.GetPhase(period), 1 + t.SkipCount}
	}
	return Span{t.GetPhase(period), 1}
}

// SumSteps returns the first difference over the span, less the drift, given that at each phase and their mean.
func (s Span) SumSteps(steps []float64, mean float64) (total float64) {
	if s.Count == 1 {
		return steps[s.Phase] - mean
	}
	for back := range s.Count % len(steps) { // whole cycles add nothing
		total += steps[(s.Phase-back+len(steps))%len(steps)] - mean
	}
	return total
}
