package smoothing

import (
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/preprocess"
)

// needsIndexes reports whether seasonal indexes should be removed before the states see the source. In a short sample
// many rows have profiles of only a few cycles, so the weights would trust the final profiles too little.
// And gaps leave fewer first differences than levels.
func needsIndexes(source *preprocess.Source, period int) bool {
	const maxCycles, minGapShare = 30, 0.02
	return source.CountRows() <= maxCycles*period || source.MeasureGapShare() >= minGapShare
}

// fitSeasonalIndexes returns each series' fixed seasonal component, phases × series, by the classical decomposition.
// levels (rows × series) tells which values are observed. The result has no rows unless it serves every
// series, because one that keeps its season cannot use the weights that it borrows from those that do not.
func (t *training) fitSeasonalIndexes(levels linalg.Matrix) linalg.Matrix {
	// With fewer than minCycles the means overfit, so they serve only where they leave almost nothing.
	const minCycles, minShortFactor = 4, 0.95
	indexes := linalg.New(t.changes.Rows, t.periods[0])
	var isAnyUnserved atomic.Bool
	parallel.Do(indexes.Rows, func(_, j int) {
		distances := computeTrendDistances(t.changes.Row(j), indexes.Cols)
		rowCount := len(distances) - floats.Count(math.IsNaN, distances)
		for row := range distances {
			if math.IsNaN(levels.At(row, j)) {
				distances[row] = math.NaN()
			}
		}
		factor := t.averageByPhase(indexes.Row(j), distances)
		floats.Scale(factor, indexes.Row(j))
		if rowCount == 0 || rowCount < minCycles*indexes.Cols && factor < minShortFactor {
			isAnyUnserved.Store(true)
		}
	})
	if isAnyUnserved.Load() || linalg.Length(indexes.Data) == 0 {
		return linalg.Matrix{}
	}
	return indexes.Transposed()
}

// averageByPhase sets means, which are zero, to the centered mean of the values at each phase, favoring
// recent cycles. It returns their positive-part James-Stein factor.
func (t *training) averageByPhase(means, values []float64) (factor float64) {
	// The logarithm of a row's weight rises by recencyGain over the sample, and by cycleGain in every cycle.
	const recencyGain, cycleGain = 1, 0.1
	period := len(means)
	weights, squaredWeights, squares := make([]float64, period), make([]float64, period), make([]float64, period)
	weight, decay := 1.0, math.Exp(-recencyGain/float64(len(values))-cycleGain/float64(period))
	for row, value := range slices.Backward(values) {
		if weight *= decay; math.IsNaN(value) {
			continue
		}
		phase := t.times[row].GetPhase(period)
		means[phase] += weight * value
		squares[phase] += weight * value * value
		weights[phase] += weight
		squaredWeights[phase] += weight * weight
	}
	noise := 0.0
	for phase, total := range weights {
		if total > 0 {
			means[phase] /= total
		}
		if extraWeight := total*total - squaredWeights[phase]; extraWeight > 0 { // there are several values
			noise += (squares[phase]/total - means[phase]*means[phase]) * squaredWeights[phase] / extraWeight
		}
	}
	floats.AddConst(-floats.Sum(means)/float64(period), means)
	if signal := linalg.Dot(means, means); signal > max(noise, 0) {
		return 1 - max(noise, 0)/signal
	}
	return 0
}

// computeTrendDistances integrates each unbroken span of the changes, and returns the distance of that level from its
// centered moving average over a cycle, which a line extends to the ends. It is NaN in a span of under two cycles.
func computeTrendDistances(changes []float64, period int) []float64 {
	distances := make([]float64, len(changes))
	for first, end := 0, 1; first < len(changes); first, end = end, end+1 {
		for end < len(changes) && !math.IsNaN(changes[end]) {
			end++
		}
		levels := distances[first:end]
		if floats.CumSum(levels[1:], changes[first+1:end]); len(levels) < 2*period {
			floats.AddConst(math.NaN(), levels)
			continue
		}
		sums, lastStart := make([]float64, len(levels)+1), len(levels)-period
		floats.CumSum(sums[1:], levels)
		getMean := func(start int) float64 { return (sums[start+period] - sums[start]) / float64(period) }
		firstSlope := (getMean(period) - getMean(0)) / float64(period)
		lastSlope := (getMean(lastStart) - getMean(lastStart-period)) / float64(period)
		getTrend := func(start int) float64 {
			return getMean(min(max(start, 0), lastStart)) + firstSlope*float64(min(start, 0)) + lastSlope*float64(max(start-lastStart, 0))
		}
		for row := range levels {
			levels[row] -= (getTrend(row-period/2) + getTrend(row-(period-1)/2)) / 2
		}
	}
	return distances
}
