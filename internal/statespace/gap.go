package statespace

// This file conditions a gap's values on the row at which the series resumes, so that the states learn from
// an interpolation and not from a forecast followed by a jump. It is the update of condition.go for one
// constraint, with only the series' own innovations free, so its cost is that of filtering the gap again.
// It reads at most MaxGap rows ahead, which keeps an updated state equal to that of the whole history.

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/regress"
)

// gap is a series that is missing in the current row, and is observed again distance rows later.
type gap struct {
	series, distance int
	innovation       float64 // its expected value in the current row, beyond what the other series imply
}

// conditionGaps precedes filterRow. It returns the gaps that hold row t, with their innovations.
func (r *rowFilter) conditionGaps(t int) []gap {
	gaps := r.findGaps(t)
	if len(gaps) == 0 {
		return nil
	}
	expected := r.predictAcrossGaps(t, gaps)
	for k, g := range gaps {
		j := g.series
		surprise := r.MeasureDeviation(j, expected.At(g.distance, j), r.data.Levels.At(t+g.distance, j))
		responses := r.getOwnResponses().Row(j)[:g.distance+1]
		if r.isWarmingUp(j) { // a backcast does not respond to an innovation
			responses = slices.Repeat([]float64{1}, len(responses))
		}
		variance, threshold := linalg.Dot(responses, responses), r.Rules[j].Threshold
		isOutlier := threshold > 0 && math.Abs(surprise) > threshold*math.Sqrt(variance)
		if !isOutlier && !math.IsNaN(surprise) {
			gaps[k].innovation = responses[g.distance] / variance * surprise
		}
	}
	return gaps
}

// findGaps returns the series that are missing in row t and resume, within their run, before they become inactive.
// It leaves out the undifferenced series of a VAR of lags. Their imputed values become predictors of the
// row after the gap, and conditioning on that row would bias the coefficients upward.
func (r *rowFilter) findGaps(t int) (gaps []gap) {
	for j, level := range r.data.Levels.Row(t) {
		if !math.IsNaN(level) || r.state.Inactive[j] || r.countRequiredLevels(j) == 0 {
			continue
		}
		lastRow := min(t+r.MaxGap-r.state.MissingCounts[j], len(r.data.Times)-1)
		for row := t + 1; row <= lastRow && r.data.Times[row].Position > 0; row++ {
			if !math.IsNaN(r.data.Levels.At(row, j)) {
				gaps = append(gaps, gap{series: j, distance: row - t})
				break
			}
		}
	}
	return gaps
}

// predictAcrossGaps returns the levels of the rows from t to the end of the longest gap, with the gaps' series
// imputed throughout. A shock that they share with the other series is therefore no surprise.
func (r *rowFilter) predictAcrossGaps(t int, gaps []gap) linalg.Matrix {
	longest := slices.MaxFunc(gaps, func(a, b gap) int { return a.distance - b.distance })
	data := r.data.Slice(t, t+longest.distance+1)
	data.Levels = data.Levels.Clone()
	for row := range data.Times {
		for _, g := range gaps {
			data.Levels.Set(row, g.series, math.NaN())
		}
	}
	if r.ahead == nil {
		filter := *r.Filter
		filter.MaxGap, filter.Volatility = math.MaxInt, nil
		r.ahead = filter.newRowFilter(r.NewFilterState(), data)
	}
	ahead, expected := r.ahead, linalg.New(len(data.Times), len(r.Names))
	ahead.state.copyFrom(r.state)
	ahead.data, ahead.unmasked, ahead.hasExcess = data, r.unmasked.Slice(t, len(r.unmasked.Times)), r.hasExcess
	for row := range data.Times {
		ahead.filterRow(row, nil)
		for _, g := range gaps {
			expected.Set(row, g.series, ahead.state.Levels[0].Data[g.series]+ahead.state.Offsets[g.series])
		}
	}
	return expected
}

// copyFrom overwrites all but the volatility. Cloning the smoothing states at every gap would cost more than filtering it.
func (s *FilterState) copyFrom(other *FilterState) {
	copy(s.Predictors.Data, other.Predictors.Data)
	copy(s.Levels[0].Data, other.Levels[0].Data)
	copy(s.Levels[1].Data, other.Levels[1].Data)
	copy(s.Smoothers.Data, other.Smoothers.Data)
	copy(s.Inactive, other.Inactive)
	copy(s.MissingCounts, other.MissingCounts)
	copy(s.OutlierCounts, other.OutlierCounts)
	copy(s.LevelCounts, other.LevelCounts)
	copy(s.Offsets, other.Offsets)
	copy(s.Excess, other.Excess)
}

// computeOwnResponses returns, series × steps, the response of each level to a unit innovation through the series' own past alone.
func (p *Process) computeOwnResponses(stepCount int) linalg.Matrix {
	responses := linalg.New(len(p.Names), stepCount)
	parallel.Do(len(p.Names), func(_, j int) {
		impulse := linalg.Matrix{Rows: 1, Cols: 1, Stride: 1, Data: []float64{1}}
		p.selectOwnProcess(j).Respond(nil, impulse, stepCount, func(step int, _, levels linalg.Matrix) { responses.Set(j, step, levels.Data[0]) })
	})
	return responses
}

// selectOwnProcess returns the process that series j's own lags and smoothing states form, for deviations.
func (p *Process) selectOwnProcess(j int) *Process {
	own := &Process{Result: &regress.Result{}, Names: p.Names[j : j+1], Differences: p.Differences[j : j+1], Blocks: p.Blocks}
	if p.Predictors > 0 {
		own.Result = selectOwnLags(p.Result, j, len(p.Names))
	}
	if m := p.Smoothing; m != nil {
		own.Smoothing = &Smoothing{m.Own, NewSmoother(nil), m.Scales[j : j+1], m.Weights.Slice(j, j+1, 0, len(m.Own.Blocks))}
	}
	return own
}
