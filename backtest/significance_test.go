package backtest

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// Thirty values have ν = 3. With all their variation in the first cosine, the long-run variance is
// n/2ν, and Student's t on three degrees of freedom has a closed form.
func TestStatisticOfOneCosine(t *testing.T) {
	const n, mean = 30, 0.5
	length := countComponents(n, 1) + 1
	basis, sums, counts := make([]float64, length), make([]float64, length), make([]float64, length)
	for origin := range n {
		fillCosineBasis(basis, origin, n)
		floats.AddScaled(sums, mean+math.Cos(math.Pi*(float64(origin)+0.5)/n), basis)
		floats.Add(counts, basis)
	}
	expected := mean * math.Sqrt(6)
	x := expected / math.Sqrt(3)
	if actual := testMean(sums, counts); !isClose(actual.Statistic, expected) || !isClose(actual.P, 0.5-(x/(1+x*x)+math.Atan(x))/math.Pi) {
		t.Errorf("the test is %+v, expected the statistic %v", actual, expected)
	}
}

// simulateComparison scores forecasts of random walks that share a common factor, at overlapping
// steps. The model's and the AR's are the optimal forecasts plus noise of the given scales. The
// model makes none at the first skippedCount origins.
func simulateComparison(t *testing.T, rng *rand.Rand, modelScale, arScale float64, skippedCount int) Score {
	const originCount, stepCount, seriesCount = 100, 4, 3
	simulateWalks := func() *mat.Dense {
		walks := mat.NewDense(originCount+stepCount, seriesCount, nil)
		for row := 1; row < originCount+stepCount; row++ {
			common := rng.NormFloat64()
			for j := range seriesCount {
				walks.Set(row, j, walks.At(row-1, j)+common+0.3*rng.NormFloat64())
			}
		}
		return walks
	}
	actual, modelNoise, arNoise := simulateWalks(), simulateWalks(), simulateWalks()
	data := &panel.Panel{Names: panel.DefaultNames(seriesCount), Values: actual}
	scores := must(newScorer(&Job{Data: data, actuals: data, ModeledCount: seriesCount,
		Columns: list.Range(0, seriesCount), Origins: list.Range(0, originCount), Options: Options{Steps: stepCount}}))(t)
	for origin := range originCount {
		f := newForecast(origin, stepCount, seriesCount)
		f.Actual.Copy(actual.Slice(origin+1, origin+1+stepCount, 0, seriesCount))
		setForecast := func(forecast, noise *mat.Dense, scale float64) {
			forecast.Apply(func(_, j int, _ float64) float64 {
				return actual.At(origin, j) + scale*(noise.At(origin+stepCount, j)-noise.At(origin, j))
			}, forecast)
		}
		if origin >= skippedCount {
			setForecast(f.Point, modelNoise, modelScale)
		}
		setForecast(f.Benchmarks[AR], arNoise, arScale)
		scores.addForecast(f)
	}
	return must(scores.buildResult(nil))(t).Overall
}

func TestSizeAndPowerUnderCorrelatedErrors(t *testing.T) {
	const trialCount = 600
	rejectsClarkWest := func(s Score) bool { return s.ClarkWest.P < Significance }
	rejectsEquality := func(s Score) bool { return s.DieboldMariano.P < Significance }
	for _, c := range []struct {
		name                string
		modelScale, arScale float64
		skippedCount        int
		rejects             func(Score) bool
		minRate, maxRate    float64
	}{
		{"size of Clark-West", 0.3, 0, 0, rejectsClarkWest, 0.025, 0.08},
		{"power of Clark-West", 0, 0.6, 0, rejectsClarkWest, 0.9, 1},
		{"size of Diebold-Mariano", 0.3, 0.3, 0, rejectsEquality, 0.025, 0.08},
		{"size of Diebold-Mariano on the last 40% of the origins", 0.3, 0.3, 60, rejectsEquality, 0.025, 0.08},
		{"power of Diebold-Mariano", 1, 0, 0, Score.Worse, 0.85, 1},
	} {
		rng, rejectionCount := rand.New(rand.NewPCG(1, 2)), 0.0
		for range trialCount {
			if c.rejects(simulateComparison(t, rng, c.modelScale, c.arScale, c.skippedCount)) {
				rejectionCount++
			}
		}
		if rate := rejectionCount / trialCount; rate < c.minRate || rate > c.maxRate {
			t.Errorf("%s: the rejection rate is %.3f, expected %v to %v", c.name, rate, c.minRate, c.maxRate)
		}
	}
}
