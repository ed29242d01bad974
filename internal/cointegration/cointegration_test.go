package cointegration

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/regress"
)

// simulate runs x_t = x_{t−1} + drift(x_{t−1}, Δx_{t−1}) + e_t, whose innovations have a common part of the given size.
func simulate(rowCount, seriesCount int, common float64, seed uint64, addDrift func(change, level, lastChange []float64)) linalg.Matrix {
	rng, levels, lastChange := rand.New(rand.NewPCG(seed, 1)), linalg.New(rowCount, seriesCount), make([]float64, seriesCount)
	for t := 1; t < rowCount; t++ {
		change, shock := make([]float64, seriesCount), common*rng.NormFloat64()
		for j := range change {
			change[j] = shock + rng.NormFloat64()
		}
		addDrift(change, levels.Row(t-1), lastChange)
		floats.AddTo(levels.Row(t), levels.Row(t-1), change)
		lastChange = change
	}
	return levels
}

func addNothing(_, _, _ []float64) {}

func revertToMean(change, level, _ []float64) {
	mean := floats.Sum(level) / float64(len(level))
	for j := range change {
		change[j] -= 0.2 * (level[j] - mean)
	}
}

func estimate(t *testing.T, levels linalg.Matrix, lagCount int, o Options) (*regress.Result, []TraceTest) {
	t.Helper()
	result, tests, err := Estimate(t.Context(), buildLagDesign(levels, lagCount), o)
	if err == nil {
		err = result.Check()
	}
	if err != nil {
		t.Fatal(err)
	}
	return result, tests
}

// The critical values at 5% are those of MacKinnon, Haug and Michelis (1999), as statsmodels tabulates them.
func TestTracePValuesMatchTables(t *testing.T) {
	for hasTrend, criticalValues := range map[bool]map[int]float64{
		false: {1: 3.8415, 2: 15.4943, 3: 29.7961, 6: 95.7542, 12: 334.9795},
		true:  {1: 3.8415, 2: 18.3985, 3: 35.0116, 6: 107.3429, 12: 358.7190},
	} {
		for trendCount, critical := range criticalValues {
			if p := computeTracePValue(critical, trendCount, hasTrend); math.Abs(p-0.05) > 0.007 {
				t.Errorf("%d trends, HasTrend %v: p is %v", trendCount, hasTrend, p)
			}
		}
	}
}

func TestFullRankIsLeastSquaresInLevels(t *testing.T) {
	levels := simulate(120, 3, 1, 1, revertToMean)
	result, _ := estimate(t, levels, 3, Options{Rank: 3})
	expected, err := regress.Estimate(t.Context(), buildLagDesign(levels, 3), regress.Settings{Structure: regress.None, Lags: 3})
	if err != nil {
		t.Fatal(err)
	}
	if !floats.EqualApprox(result.Total().RawMatrix().Data, expected.Total().RawMatrix().Data, 1e-9) || !floats.EqualApprox(result.Intercept, expected.Intercept, 1e-9) ||
		!floats.EqualApprox(result.Innovations.Lower, expected.Innovations.Lower, 1e-9) {
		t.Errorf("the result is %+v, expected %+v", result, expected)
	}
}

func TestRankIsRecovered(t *testing.T) {
	twoRelations := func(change, level, lastChange []float64) {
		for j := range change {
			change[j] += 0.3 * lastChange[j]
		}
		for k := range 2 {
			gap := level[2*k] - level[2*k+1]
			change[2*k] -= 0.3 * gap
			change[2*k+1] += 0.3 * gap
		}
	}
	for name, c := range map[string]struct {
		levels linalg.Matrix
		rank   int
	}{
		"few random walks":   {simulate(400, 4, 0, 1, addNothing), 0},
		"few series":         {simulate(400, 5, 0, 1, twoRelations), 2},
		"many random walks":  {simulate(400, 30, 1, 1, addNothing), 0},
		"many, low rank":     {simulate(1500, 16, 0, 1, twoRelations), 2},
		"many, common trend": {simulate(400, 30, 2, 1, revertToMean), 29},
	} {
		result, tests := estimate(t, c.levels, 2, Options{Rank: AutoRank})
		if rank := GetRank(result); rank != c.rank || (tests != nil) != (c.levels.Cols < 12) {
			t.Errorf("%s: the rank is %d, and the tests are %v", name, rank, tests)
		}
		if (Screen(c.levels, nil) != NoEvidence) != (c.rank > 0) {
			t.Errorf("%s: the screen is wrong", name)
		}
	}
}

func TestCommonTrendCoefficients(t *testing.T) {
	const seriesCount = 30
	levels := simulate(600, seriesCount, 2, 2, revertToMean)
	for i := range levels.Rows { // the units must not matter
		levels.Row(i)[1] *= 100
	}
	result, _ := estimate(t, levels, 2, Options{Rank: seriesCount - 1})
	refitted, err := Refit(t.Context(), buildLagDesign(levels, 2), GetRank(result), result.Settings)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []*regress.Result{result, refitted} {
		sumLags := func(i, j int) float64 { return r.At(i, j) + r.At(seriesCount+i, j) }
		if own, cross := sumLags(1, 1), sumLags(0, 1)/100; math.Abs(own-0.8-0.2/seriesCount) > 0.03 || math.Abs(cross-0.2/seriesCount) > 0.002 {
			t.Errorf("the long-run coefficients are %v and %v", own, cross)
		}
	}
}
