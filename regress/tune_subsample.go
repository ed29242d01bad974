package regress

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// The lag order, own lags and decay take about ten searches over lambda. They are selected on a
// subsample of the equations, and only the last search solves them all.
const (
	subsampleHoldoutCells = 6000 // equations × holdout rows; a gain of 0.2% of the loss is then detectable
	minSubsampleSize      = 24   // equations, so that they represent a heterogeneous panel
)

// newSubsampleTuner returns a tuner on a subsample of the equations, which shares t's Gram matrices.
// It returns t itself if the subsample would save little, or if the fit is plain.
func (t *tuner) newSubsampleTuner(ctx context.Context) (*tuner, error) {
	size := max(minSubsampleSize, subsampleHoldoutCells/len(t.mean.byRow))
	if t.plain || 3*size > 2*len(t.responses) {
		return t, nil
	}
	equations, err := t.findDelayedEquations(ctx)
	if err != nil {
		return nil, err
	}
	equations = append(equations, t.sampleByPredictability(size)...)
	slices.Sort(equations)
	equations = slices.Compact(equations)
	p := t.selectEquations(equations)
	subsample, err := newTuner(ctx, t.options, list.Map(t.folds, func(f *fold) *fold { return f.selectEquations(p, equations) }))
	if err != nil {
		return nil, err
	}
	subsample.isSubsample = true
	subsample.autoregression, err = subsample.scoreSettings(ctx, t.autoregression.Settings)
	return subsample, err
}

// findDelayedEquations returns, for each lag order after the first, the equation with the largest
// significant coefficient among the lags that the order adds. A subsample without them would miss a
// delayed effect that few equations have.
func (t *tuner) findDelayedEquations(ctx context.Context) ([]int, error) {
	if len(t.lagGrid) == 1 {
		return nil, nil
	}
	first := t.folds[0] // in time order, it contains no holdout row
	threshold := computeUniversalThreshold(len(t.responses) * t.Sources * t.Lags)
	s := Settings{Structure: Sparse, Lags: t.Lags, OwnLags: t.countUsefulOwnLags(), Tolerance: rankingTolerance,
		Lambda: []float64{threshold / math.Sqrt(float64(t.Rows))}}
	e, err := first.fitLasso(ctx, s, first.getLosses(s.Lags), nil)
	if err != nil {
		return nil, err
	}
	equations, magnitudes := slices.Repeat([]int{-1}, len(t.lagGrid)), make([]float64, len(t.lagGrid))
	for j, column := range e.columns {
		for k, i := range column.Index {
			source, lag := t.locatePredictor(int(i))
			if t.Own && source == t.responses[j] && lag <= s.OwnLags {
				continue
			}
			orderIndex, _ := slices.BinarySearch(t.lagGrid, lag)
			if magnitude := math.Abs(column.Value[k]); magnitude > magnitudes[orderIndex] {
				equations[orderIndex], magnitudes[orderIndex] = j, magnitude
			}
		}
	}
	return slices.DeleteFunc(equations[1:], func(j int) bool { return j < 0 }), nil
}

// selectEquations returns the fold of p, which has the given equations of f's problem.
func (f *fold) selectEquations(p *problem, equations []int) *fold {
	selected := &fold{problem: p, ranges: f.ranges, rows: f.rows, gram: f.gram, observedCount: list.Pick(f.observedCount, equations)}
	selected.holdout = variables{f.holdout.x, gatherRows(f.holdout.y, equations)}
	if f.data.y.Rows > 0 {
		selected.data = variables{f.data.x, gatherRows(f.data.y, equations)}
	}
	if !f.isWide() {
		selected.cross, selected.responseMeanSquares = gatherColumns(f.cross, equations), list.Pick(f.responseMeanSquares, equations)
	}
	selected.equationGrams = map[int]linalg.Matrix{}
	for k, j := range equations {
		if gram, ok := f.equationGrams[j]; ok {
			selected.equationGrams[k] = gram
		}
	}
	return selected
}
