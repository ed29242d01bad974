package regress

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestAutomaticFitSelectsGroupsOnlyForSharedPredictors(t *testing.T) {
	rng := rand.New(rand.NewPCG(17, 17))
	shared := mat.NewDense(80, 30, nil)
	shared.Slice(0, 8, 0, 30).(*mat.Dense).Scale(0.25, drawNormal(rng, 8, 30))
	for expected, truth := range map[Structure]*mat.Dense{Group: shared, Sparse: drawSparseTruth(rng, 80, 30)} {
		x, y := drawSample(rng, truth, 120, 1)
		automatic, informed := mustFit(t, x, y, Options{}), mustFit(t, x, y, Options{Structure: expected})
		ratio := computeRelativeError(automatic.Total(), truth) / computeRelativeError(informed.Total(), truth)
		if automatic.Settings.Structure != expected || ratio > 1.01 {
			t.Errorf("selected %s, expected %s; the error is %.3f times that structure's", automatic.Settings.Structure, expected, ratio)
		}
	}
}

// A predictor's spurious correlation with a common shock recurs in every equation, as a shared effect does.
func TestGroupScreenIgnoresCommonShocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(21, 21))
	shared := mat.NewDense(120, 150, nil)
	shared.Slice(0, 4, 0, 150).(*mat.Dense).Scale(0.15, drawNormal(rng, 4, 150))
	for expected, truth := range map[bool]*mat.Dense{true: shared, false: drawSparseTruth(rng, 120, 150)} {
		x, y := drawSample(rand.New(rand.NewPCG(22, 22)), truth, 150, 1)
		shocks := drawNormal(rand.New(rand.NewPCG(23, 23)), 150, 1)
		y.Apply(func(i, _ int, v float64) float64 { return v + shocks.At(i, 0) }, y)
		structures := mustFit(t, x, y, Options{}).Validation.Decisions[0].Alternatives
		if slices.Contains(structures, string(Group)) != expected {
			t.Errorf("validated %v; expected the group lasso among them: %t", structures, expected)
		}
	}
}

// The lag order is validated on a subsample of the equations, which must include the one with the delayed effect.
func TestLagOrderFindsDelayedEffectInOneEquation(t *testing.T) {
	const seriesCount, delay = 80, 4
	for target := range 3 {
		rng := rand.New(rand.NewPCG(18, uint64(target)))
		truth := mat.NewDense(delay*seriesCount, seriesCount, nil)
		for j := range seriesCount {
			truth.Set((j+1)%seriesCount, j, 0.4)
		}
		truth.Set((delay-1)*seriesCount+50, target, 0.6)
		series := simulateVAR(rng, truth, 600)
		design := newLagDesign(series, 6)
		design.WithLags = func(lags int) Design { return newLagDesign(series, lags) }
		result, err := FitDesign(t.Context(), design, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if result.Settings.Lags != delay || math.Abs(result.At((delay-1)*seriesCount+50, target)-0.6) > 0.15 {
			t.Errorf("equation %d: settings are %+v, expected %d lags", target, result.Settings, delay)
		}
	}
}

// Lambda is validated on maxEquationsTuned equations, and must still exclude the noise of all of them.
func TestLowRankLambdaExtrapolatesToAllEquations(t *testing.T) {
	rng := rand.New(rand.NewPCG(19, 19))
	truth := drawLowRankTruth(rng, 20, 5*maxEquationsTuned, 2, 0.2)
	x, y := drawSample(rng, truth, 100, 1)
	options := Options{Structure: LowRank, Relax: new(1.0), Folds: 3}
	if result := mustFit(t, x, y, options); result.Rank() != 2 {
		t.Errorf("rank is %d, expected 2, with %+v", result.Rank(), result.Settings)
	}
}

func TestTunedFitsAcceptDegenerateSeries(t *testing.T) {
	rng := rand.New(rand.NewPCG(20, 20))
	for _, shape := range [][2]int{{12, 1}, {14, 9}, {60, 5}} {
		rowCount, seriesCount := shape[0], shape[1]
		series := drawNormal(rng, rowCount, seriesCount)
		if seriesCount > 1 { // a constant series, a duplicate and one that starts late
			series.SetCol(0, make([]float64, rowCount))
			series.SetCol(1, mat.Col(nil, 2, series))
			for i := range rowCount / 2 {
				series.Set(i, 3, math.NaN())
			}
		}
		design := newLagDesign(series, 2)
		design.WithLags = func(lags int) Design { return newLagDesign(series, lags) }
		options := []Options{{}, {Radius: []float64{0.5}, Relax: new(1.0)}, {Structure: Group, Relax: new(1.0)}}
		for _, structure := range Structures {
			if structure != None {
				options = append(options, Options{Structure: structure})
			}
		}
		for _, o := range options {
			result, err := FitDesign(t.Context(), design, o)
			if err != nil {
				t.Errorf("%v, %+v: %v", shape, o, err)
			} else if sum := mat.Sum(result.Covariance()); math.IsNaN(sum) || math.IsInf(sum, 0) {
				t.Errorf("%v, %+v: the covariance sums to %g", shape, o, sum)
			}
		}
	}
}
