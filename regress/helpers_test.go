package regress

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func drawNormal(rng *rand.Rand, rows, columns int) *mat.Dense {
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, m)
	return m
}

// drawSample draws y = 5 + xΓ + errorScale.
func drawSample(rng *rand.Rand, gamma *mat.Dense, rows int, errorScale float64) (x, y *mat.Dense) {
	m, d := gamma.Dims()
	x, y = drawNormal(rng, rows, m), mat.NewDense(rows, d, nil)
	y.Mul(x, gamma)
	y.Apply(func(_, _ int, v float64) float64 { return 5 + v + errorScale*rng.NormFloat64() }, y)
	return x, y
}

func drawSparseTruth(rng *rand.Rand, m, d int) *mat.Dense {
	gamma := mat.NewDense(m, d, nil)
	for j := range d {
		for _, i := range rng.Perm(m)[:3] {
			gamma.Set(i, j, math.Copysign(0.7, rng.NormFloat64()))
		}
	}
	return gamma
}

func drawLowRankTruth(rng *rand.Rand, m, d, rank int, size float64) *mat.Dense {
	gamma := mat.NewDense(m, d, nil)
	gamma.Mul(drawNormal(rng, m, rank), drawNormal(rng, rank, d))
	gamma.Scale(size, gamma)
	return gamma
}

func computeRelativeError(actual, expected mat.Matrix) float64 {
	var difference mat.Dense
	difference.Sub(actual, expected)
	return mat.Norm(&difference, 2) / mat.Norm(expected, 2)
}

func mustFit(t *testing.T, x, y *mat.Dense, o Options) *Result {
	t.Helper()
	r, err := Fit(t.Context(), x, y, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// simulateVAR draws rowCount rows of the VAR with coefficients gamma and standard normal innovations.
func simulateVAR(rng *rand.Rand, gamma *mat.Dense, rowCount int) *mat.Dense {
	predictorCount, seriesCount := gamma.Dims()
	series, coefficients := drawNormal(rng, rowCount, seriesCount), NewCoefficients(gamma, nil)
	lagged := make([]float64, predictorCount)
	for t := range rowCount {
		coefficients.AddEffect(series.RawRowView(t), lagged)
		copy(lagged[seriesCount:], lagged)
		copy(lagged, series.RawRowView(t))
	}
	return series
}

// newLagDesign returns the regression of the series on their own lags.
func newLagDesign(series *mat.Dense, lags int) Design {
	rowCount, seriesCount := series.Dims()
	return Design{Rows: rowCount - lags, Responses: seriesCount, Sources: seriesCount, Lags: lags, Own: true, Ordered: true,
		Row: func(i int, x, y []float64) {
			copy(y, series.RawRowView(i+lags))
			for k := range lags {
				copy(x[k*seriesCount:], series.RawRowView(i+lags-1-k))
			}
		}}
}
