package statespace

import (
	"math"

	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// MaxWarmUpRows is the number of first differences that the smoothing states of a nonseasonal series need before they predict.
const MaxWarmUpRows = 4

// isWarmingUp reports whether series j's smoothing states have seen too few rows, or less than a cycle.
func (r *rowFilter) isWarmingUp(j int) bool {
	m := r.Smoothing
	return m != nil && GetCount(m.getOwnState(r.state.Smoothers.Data, j)) < max(r.period, MaxWarmUpRows)
}

// backcastChange returns the median of series j's first differences at row t and at the same phase of the next cycles, or NaN if there is none.
func (r *rowFilter) backcastChange(t, j int) float64 {
	const maxCycles = 5
	data, stride, changes := r.unmasked, max(r.period, 1), make([]float64, 0, maxCycles)
	span := data.Times[t].GetSpan(stride)
	for cycle, row := 0, t; cycle < maxCycles && row < len(data.Times); cycle, row = cycle+1, row+stride {
		// Skipped and repeated phases displace the row by less than half of a cycle.
		row -= (data.Times[row].GetPhase(stride)-span.Phase+stride+stride/2)%stride - stride/2
		if row >= len(data.Times) || data.Times[row].Position != data.Times[t].Position+row-t { // in another run
			break
		}
		if change := data.Levels.At(row, j) - data.Levels.At(max(row-1, 0), j); row > 0 && !math.IsNaN(change) && data.Times[row].GetSpan(stride) == span {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return math.NaN()
	}
	return stats.Median(changes)
}

// backcast replaces the expected value of a series that is warming up, so that an early gap or outlier
// is treated like a later one. It reports whether later rows gave a value.
func (r *rowFilter) backcast(t, j int) bool {
	change := r.backcastChange(t, j)
	if math.IsNaN(change) {
		return false
	}
	if r.expected.Data[j] = change; r.Differences[j] == panel.None {
		r.expected.Data[j] += r.state.Levels[0].Data[j]
	}
	return true
}

// getTypicalChange returns the first difference that series j's season and trend imply at a row soon after the current one.
func (r *rowFilter) getTypicalChange(row, j int) float64 {
	m := r.Smoothing
	if m == nil {
		return 0
	}
	if r.isWarmingUp(j) {
		if change := r.backcastChange(row, j); !math.IsNaN(change) {
			return change
		}
	}
	if r.period > 0 {
		return m.Own.getSlowestStep(m.getOwnState(r.state.Smoothers.Data, j), r.data.Times[row])
	}
	if r.Differences[j] == panel.None {
		return 0
	}
	return r.expected.Data[j]
}
