package statespace

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// The smoother sees only first differences. Its predictors must equal their definitions in levels.
func TestSmootherMatchesDefinitions(t *testing.T) {
	const period, rate, rowCount = 4, 0.2, 41
	smoother := NewSmoother([]Block{{Kind: Change, Lag: 1}, {Kind: Change, Lag: 2}, {Kind: LevelGap}, {Kind: LevelGap, Rate: rate}, {Kind: Drift},
		{Kind: SeasonalStep, Period: period, CycleRate: 1}, {Kind: AdjustedLevel, Period: period, CycleRate: 1}})
	random, state, levels, average := rand.New(rand.NewPCG(1, 2)), make([]float64, smoother.Size), []float64{3}, 3.0
	for row := 1; row < rowCount; row++ {
		levels = append(levels, levels[row-1]+random.NormFloat64())
		average += max(rate, 1/float64(row+1)) * (levels[row] - average)
		smoother.Update(state, smoother.ComputePhases(nil, Time{Position: row}), levels[row]-levels[row-1])
	}
	var yearly []float64
	for row := period; row < rowCount; row++ {
		yearly = append(yearly, levels[row]-levels[row-period])
	}
	last := rowCount - 1
	expected := []float64{levels[last] - levels[last-1], levels[last-1] - levels[last-2], levels[last] - stat.Mean(levels, nil), levels[last] - average,
		(levels[last] - levels[0]) / float64(last), levels[rowCount-period] - levels[last-period], yearly[len(yearly)-1] - stat.Mean(yearly, nil)}
	for k, actual := range smoother.GetPredictors(state, smoother.ComputePhases(nil, Time{Position: rowCount})) {
		if math.Abs(actual-expected[k]) > 1e-12 {
			t.Errorf("block %q is %v, expected %v", smoother.Blocks[k].FormatLabel(), actual, expected[k])
		}
	}
}
