package varfit_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

// A random walk across a gap is a Brownian bridge, whose mean has equal steps.
func TestGapOfRandomWalkIsInterpolated(t *testing.T) {
	const firstMissing, gapLength, jump = 10, 3, 8.0
	values := mat.NewDense(100, knownSeriesCount, nil)
	mapRows(values, 1, firstMissing, 100, func(int, float64) float64 { return jump })
	mapRows(values, 1, firstMissing, firstMissing+gapLength, getMissing)
	v := newWhiteNoise([]float64{1, 0, 0, 0, 1, 0, 0, 0, 1})
	v.isIntegrated = true
	m := v.buildModel(t, nil)
	m.Settings.Plain = false
	changes := must(m.Sample(newUndatedPanel(t, values)))(t).Panel.Values
	for row := firstMissing; row <= firstMissing+gapLength; row++ {
		checkNear(t, "the imputed change", changes.At(row, 1), jump/(gapLength+1), 1e-12)
	}
}

func TestManyGapsBiasNoCoefficient(t *testing.T) {
	const rowCount, missingShare = 3000, 0.3
	gamma := buildRing(3, 0.5, 0.3)
	for _, transform := range []panel.Transform{panel.None, panel.Diff} {
		rng, values := rand.New(rand.NewPCG(1, 2)), simulateVAR(4, gamma, rowCount)
		if transform == panel.Diff {
			values = cumulateRows(values)
		}
		values.Apply(func(_, _ int, value float64) float64 {
			if rng.Float64() < missingShare {
				return math.NaN()
			}
			return value
		}, values)
		m := fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1, Transform: transform})
		checkNear(t, "the mean own coefficient under "+transform.String(), mat.Trace(m.Total())/3, 0.5, 0.05)
	}
}

func TestUpdateMatchesWholeFileAcrossGaps(t *testing.T) {
	const rowCount = 150
	for seed := range uint64(10) {
		rng, values := rand.New(rand.NewPCG(seed, 2)), cumulateRows(simulateVAR(seed, buildRing(3, 0.3, 0.2), rowCount))
		for first := 20; first < rowCount-10; first += 1 + rng.IntN(15) {
			mapRows(values, 1+rng.IntN(2), first, first+1+rng.IntN(8), getMissing)
		}
		data, fittedCount := newMonthlyPanel(t, values), 100+rng.IntN(40)
		m := fitModel(t, data.Slice(0, fittedCount), varfit.Options{Season: 12})
		whole, updated := must(m.MovedTo(data))(t), must(m.MovedTo(data.Slice(fittedCount, rowCount)))(t)
		checkNear(t, "the distance between the forecasts", computeDistance(computeForecast(t, whole, 6).Upper, computeForecast(t, updated, 6).Upper), 0, 1e-9)
	}
}
