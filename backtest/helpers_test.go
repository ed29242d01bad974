package backtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

var leastSquares = varfit.Options{Lags: 1, Transform: panel.None, Regression: regress.Options{Structure: regress.None}}

// simulateRing returns a VAR(1) in which each series depends on itself and, by crossEffect, on the previous series.
func simulateRing(seed uint64, rowCount, seriesCount int, crossEffect float64) *panel.Panel {
	rng, values := rand.New(rand.NewPCG(seed, 1)), mat.NewDense(rowCount, seriesCount, nil)
	for t := 1; t < rowCount; t++ {
		for j := range seriesCount {
			values.Set(t, j, 0.3*values.At(t-1, j)+crossEffect*values.At(t-1, (j+seriesCount-1)%seriesCount)+rng.NormFloat64())
		}
	}
	return &panel.Panel{Names: panel.DefaultNames(seriesCount), Values: values}
}

// mapValues returns a copy of p with each value replaced.
func mapValues(p *panel.Panel, replace func(t, j int, v float64) float64) *panel.Panel {
	other := *p
	other.Values = &mat.Dense{}
	other.Values.Apply(replace, p.Values)
	return &other
}

// convertToPrices turns each series into a positive one with a unit root.
func convertToPrices(p *panel.Panel) *panel.Panel {
	logs := make([]float64, len(p.Names))
	return mapValues(p, func(_, j int, v float64) float64 {
		logs[j] += 0.002 + v/50
		return 100 * math.Exp(logs[j])
	})
}

func addDates(t testing.TB, p *panel.Panel, getTime func(row int) time.Time) *panel.Panel {
	times := make([]time.Time, p.Values.RawMatrix().Rows)
	for row := range times {
		times[row] = getTime(row)
	}
	return must(panel.NewDated(p.Values, p.Names, times))(t)
}

func getMonth(row int) time.Time { return time.Date(2000, time.Month(1+row), 1, 0, 0, 0, 0, time.UTC) }
func getHour(row int) time.Time  { return time.Date(2000, 1, 1, row, 0, 0, 0, time.UTC) }

type failer interface {
	Helper()
	Fatal(args ...any)
}

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// runRetained runs a backtest that retains every forecast.
func runRetained(t *testing.T, p *panel.Panel, o Options) *Result {
	t.Helper()
	o.RetainedSteps = max(1, o.Steps)
	return must(Run(t.Context(), p, o))(t)
}

func isClose(a, b float64) bool {
	return math.Abs(a-b) <= 1e-8*(math.Abs(a)+math.Abs(b))+1e-10 || math.IsNaN(a) && math.IsNaN(b)
}

func isCloseMatrix(a, b *mat.Dense) bool {
	return slices.EqualFunc(a.RawMatrix().Data, b.RawMatrix().Data, isClose)
}

func isSameForecast(a, b Forecast) bool {
	return a.Origin == b.Origin && isCloseMatrix(a.Point, b.Point) && isCloseMatrix(a.Lower, b.Lower) && isCloseMatrix(a.Upper, b.Upper) &&
		slices.EqualFunc(a.Benchmarks, b.Benchmarks, isCloseMatrix)
}
