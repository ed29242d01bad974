package varfit_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// must returns a result, or ends the test: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// simulateVAR runs the VAR with transition matrix gamma on unit normal errors.
func simulateVAR(seed uint64, gamma *mat.Dense, rows int) *mat.Dense {
	const burnIn = 100
	m, d := gamma.Dims()
	rng, values := rand.New(rand.NewPCG(seed, 99)), mat.NewDense(rows+burnIn, d, nil)
	for t := m / d; t < rows+burnIn; t++ {
		row := values.RawRowView(t)
		for j := range row {
			row[j] = rng.NormFloat64()
		}
		for i := range m {
			for j, effect := range gamma.RawRowView(i) {
				row[j] += effect * values.At(t-1-i/d, i%d)
			}
		}
	}
	return mat.DenseCopyOf(values.Slice(burnIn, rows+burnIn, 0, d))
}

// buildRing returns the transition in which each series follows its own past by own, and its neighbour's by next.
func buildRing(d int, own, next float64) *mat.Dense {
	gamma := mat.NewDense(d, d, nil)
	for j := range d {
		gamma.Set((j+1)%d, j, next)
		gamma.Set(j, j, own)
	}
	return gamma
}

// mapRows replaces rows [from, to) of column j.
func mapRows(values *mat.Dense, j, from, to int, with func(t int, v float64) float64) {
	for t := from; t < to; t++ {
		values.Set(t, j, with(t, values.At(t, j)))
	}
}

func getMissing(int, float64) float64 { return math.NaN() }

func newUndatedPanel(t testing.TB, values *mat.Dense) *panel.Panel {
	return must(panel.New(values, nil))(t)
}

func newMonthlyPanel(t testing.TB, values *mat.Dense) *panel.Panel {
	rows, _ := values.Dims()
	times := make([]time.Time, rows)
	for k := range times {
		times[k] = time.Date(1980, time.Month(1+k), 1, 0, 0, 0, 0, time.UTC)
	}
	return must(panel.NewDated(values, nil, times))(t)
}

func fitModel(t testing.TB, p *panel.Panel, o varfit.Options) *varfit.Model {
	t.Helper()
	return must(varfit.Fit(t.Context(), p, o))(t)
}

func computeForecast(t testing.TB, m *varfit.Model, steps int) *varfit.Forecast {
	t.Helper()
	f := must(m.Forecast(t.Context(), steps, varfit.ForecastOptions{}))(t)
	for h := range steps {
		for j, name := range f.Names {
			if low, point, high := f.Lower.At(h, j), f.Point.At(h, j), f.Upper.At(h, j); !(low <= point && point <= high) || math.IsInf(high-low, 0) {
				t.Fatalf("%s at step %d: %g in [%g, %g]", name, h+1, point, low, high)
			}
		}
	}
	return f
}

func buildLeastSquaresOptions(lags int) varfit.Options {
	return varfit.Options{Lags: lags, Regression: regress.Options{Plain: true, Structure: regress.None}}
}

func checkNear(t testing.TB, what string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance) {
		t.Errorf("%s is %.8g, expected %.8g within %g", what, actual, expected, tolerance)
	}
}

func checkErrorContains(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("actual error %v, expected one with %q", err, word)
		}
	}
}

func computeDistance(a, b mat.Matrix) float64 {
	var difference mat.Dense
	difference.Sub(a, b)
	return mat.Norm(&difference, 2)
}
