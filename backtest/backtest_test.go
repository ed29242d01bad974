package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/panel"
)

func TestRefitMatchesDirectFit(t *testing.T) {
	p := convertToPrices(simulateRing(1, 240, 4, 0.4))
	for _, window := range []int{0, 150} {
		o := Options{Last: 9, Steps: 3, Refit: 4, Window: window, Seed: 5, Fit: varfit.Options{Trend: true}}
		r := runRetained(t, p, o)
		if r.Fits != 3 || len(r.Forecasts) != 9 || r.Overall.Count != 4*(9+8+7) {
			t.Fatalf("%d fits, %d origins and %d scored", r.Fits, len(r.Forecasts), r.Overall.Count)
		}
		for _, k := range []int{0, 4} {
			end, start := 240-9+k, 0
			if window > 0 {
				start = end - window
			}
			model := must(varfit.Fit(t.Context(), p.Slice(start, end), o.Fit))(t)
			expected, got := must(model.Forecast(t.Context(), 3, varfit.ForecastOptions{Seed: 5}))(t), r.Forecasts[k]
			if !mat.Equal(got.Point, expected.Point) || !mat.Equal(got.Lower, expected.Lower) || !mat.Equal(got.Upper, expected.Upper) {
				t.Errorf("window %d, origin %d: got %v, expected %v", window, k, got.Point, expected.Point)
			}
		}
	}
}

func TestLaterOriginsMatchMovedModel(t *testing.T) {
	p := mapValues(convertToPrices(simulateRing(2, 400, 3, 0.4)), func(t, j int, v float64) float64 {
		if j == 1 && t%17 < 3 {
			return math.NaN()
		}
		return v
	})
	for _, fit := range []varfit.Options{{Season: 7, Lags: 3}, {Trend: true, Lags: 2}} {
		model := must(varfit.Fit(t.Context(), p.Slice(0, 370), fit))(t)
		for _, got := range runRetained(t, p, Options{Last: 30, Fit: fit}).Forecasts {
			moved := must(model.MovedTo(p.Slice(0, got.Origin+1)))(t)
			if expected := must(moved.Forecast(t.Context(), 1, varfit.ForecastOptions{}))(t); !isCloseMatrix(got.Point, expected.Point) {
				t.Fatalf("%+v at row %d: got %v, expected %v", fit, got.Origin, got.Point, expected.Point)
			}
		}
	}
}

func TestForecastIgnoresRowsAfterOrigin(t *testing.T) {
	p := addDates(t, convertToPrices(simulateRing(3, 160, 4, 0.4)), getMonth)
	for _, o := range []Options{{Last: 20, Steps: 4}, {Last: 20, Steps: 4, Refit: 7}, {Last: 20, Steps: 2, Refit: 5, Window: 100}} {
		expected := runRetained(t, p, o)
		for _, origin := range []int{139, 150} {
			// The later rows would rule out a log, change every scale and add missing values.
			other := mapValues(p, func(t, j int, v float64) float64 {
				if t <= origin {
					return v
				}
				return []float64{-v, 1e4 * v, math.NaN(), 0}[j]
			})
			for k, got := range runRetained(t, other, o).Forecasts {
				if isSameForecast(got, expected.Forecasts[k]) != (got.Origin <= origin) {
					t.Fatalf("%+v: changing the rows after %d must change just the later forecasts; see origin %d", o, origin, got.Origin)
				}
			}
		}
	}
}

func TestBenchmarksMatchDefinitions(t *testing.T) {
	const rows, fitted = 120, 110
	p := convertToPrices(simulateRing(4, rows, 2, 0.3))
	o := Options{Last: rows - fitted, Steps: 2, ARLags: 3, Fit: varfit.Options{Lags: 1, Transform: panel.LogDiff}}
	r := runRetained(t, p, o)
	level := mat.Col(nil, 1, p.Values)
	growth := func(t int) float64 { return math.Log(level[t] / level[t-1]) }
	x, y := mat.NewDense(fitted-4, 4, nil), mat.NewVecDense(fitted-4, nil)
	for t := 4; t < fitted; t++ {
		x.SetRow(t-4, []float64{1, growth(t - 1), growth(t - 2), growth(t - 3)})
		y.SetVec(t-4, growth(t))
	}
	var beta mat.VecDense
	if err := beta.SolveVec(x, y); err != nil {
		t.Fatal(err)
	}
	next := func(lags ...float64) float64 {
		return mat.Dot(&beta, mat.NewVecDense(4, append([]float64{1}, lags...)))
	}
	drift := math.Log(level[fitted-1]/level[0]) / (fitted - 1)
	var own, ar float64
	for _, f := range r.Forecasts[:len(r.Forecasts)-1] {
		at := f.Origin
		first := next(growth(at), growth(at-1), growth(at-2))
		expected := level[at] * math.Exp(first+next(first, growth(at), growth(at-1)))
		if !isClose(f.Benchmarks[AR].At(1, 1), expected) || !isClose(f.Benchmarks[Mean].At(1, 1), level[at]*math.Exp(2*drift)) || f.Benchmarks[RandomWalk].At(1, 1) != level[at] {
			t.Fatalf("at row %d the AR is %v, not %v, or the mean or the walk is wrong", at, f.Benchmarks[AR].At(1, 1), expected)
		}
		ownError, arError := level[at+2]-f.Point.At(1, 1), level[at+2]-expected
		own, ar = own+ownError*ownError, ar+arError*arError
	}
	if s := r.Cells[1][1]; s.Count != 9 || !isClose(s.VersusAR, own/ar) || !isClose(s.RMSE, math.Sqrt(own/9)) {
		t.Errorf("got %+v, expected a ratio of %v", s, own/ar)
	}
}

func TestPooledScoresIgnoreUnits(t *testing.T) {
	p, o := simulateRing(5, 150, 3, 0.4), Options{Steps: 2, Fit: leastSquares}
	expected := runRetained(t, p, o).Overall
	seeded.Check(t, func(t *rapid.T) {
		powers := rapid.SliceOfN(rapid.IntRange(-6, 6), 3, 3).Draw(t, "powers")
		got := must(Run(t.Context(), mapValues(p, func(_, j int, v float64) float64 { return (v + 3) * math.Pow10(powers[j]) }), o))(t).Overall
		if !isClose(got.VersusAR, expected.VersusAR) || !isClose(got.VersusMean, expected.VersusMean) || !isClose(got.VersusWalk, expected.VersusWalk) ||
			!isClose(got.ClarkWest.P, expected.ClarkWest.P) || !isClose(got.DieboldMariano.P, expected.DieboldMariano.P) || got.Coverage != expected.Coverage {
			t.Fatalf("got %+v, expected %+v", got, expected)
		}
	})
}

func TestVerdicts(t *testing.T) {
	overfitted := leastSquares
	overfitted.Lags = 8
	for _, c := range []struct {
		p        *panel.Panel
		fit      varfit.Options
		expected string
	}{
		{simulateRing(6, 500, 6, 0.5), varfit.Options{}, "The model beats the best benchmark, an AR(4)"},
		{simulateRing(6, 500, 6, 0), varfit.Options{}, "does not differ significantly"},
		{simulateRing(6, 200, 12, 0), overfitted, "significantly worse"},
		{simulateRing(6, 30, 2, 0.5), leastSquares, "too few origins"},
	} {
		if got := runRetained(t, c.p, Options{Fit: c.fit}).Verdict(); !strings.Contains(got, c.expected) {
			t.Errorf("got %q, expected %q", got, c.expected)
		}
	}
}

func TestMissingValuesAndEndedSeries(t *testing.T) {
	p := mapValues(simulateRing(7, 200, 5, 0.4), func(t, j int, v float64) float64 {
		switch {
		case j == 0 && t == 190, j == 1 && t >= 100, j == 2 && t < 185, t == 195:
			return math.NaN()
		case j == 3:
			return 0.1
		}
		return v
	})
	r := runRetained(t, p, Options{Last: 20})
	var counts []int
	for _, s := range r.BySeries {
		counts = append(counts, s.Count)
	}
	// The empty row is no target, and the one after it is two steps from its origin.
	if !slices.Equal(counts, []int{18, 0, 0, 19, 19}) || !strings.Contains(r.Notes[len(r.Notes)-1], "s2, s3") {
		t.Errorf("scored %v, with notes %q", counts, r.Notes)
	}
	if constant := r.BySeries[3]; constant.RMSE != 0 || !math.IsNaN(constant.VersusAR) || !isFinite(r.Overall.VersusAR+r.Overall.ClarkWest.P) {
		t.Errorf("the constant series scores %+v, and the whole %+v", constant, r.Overall)
	}
}

func TestNoForecastCrossesIntoAnotherRun(t *testing.T) {
	p := simulateRing(8, 150, 3, 0.4)
	p.Runs = []int{70, 140}
	o := Options{Last: 20, Steps: 3, Fit: leastSquares}
	r := runRetained(t, p, o)
	if expected := 3 * (10 + 9 + 8 + 9 + 8 + 7); r.Overall.Count != expected {
		t.Errorf("scored %d, expected %d", r.Overall.Count, expected)
	}
	other := mapValues(p, func(t, _ int, v float64) float64 {
		if t == 139 {
			return v + 3
		}
		return v
	})
	if !slices.EqualFunc(runRetained(t, other, o).Forecasts, r.Forecasts, isSameForecast) {
		t.Error("the last row of a run reached a forecast")
	}
}

func TestExogenousFutureValuesAreUsed(t *testing.T) {
	noise := simulateRing(9, 150, 2, 0)
	p := mapValues(noise, func(t, j int, v float64) float64 {
		switch {
		case j == 0 && t == 145:
			return math.NaN()
		case j == 1:
			return 2*noise.Values.At(t, 0) + v/100
		}
		return v
	})
	r := runRetained(t, p, Options{Last: 20, Steps: 2, Fit: varfit.Options{Exogenous: []string{"s1"}}})
	if !slices.Equal(r.Names, []string{"s2"}) || r.BySeries[0].RMSE > 0.02 || r.Overall.Count != 19+17 || !strings.Contains(r.Notes[0], "actual future values of s1") {
		t.Errorf("%v score %+v, with notes %q", r.Names, r.BySeries, r.Notes)
	}
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	p, o := simulateRing(10, 150, 5, 0.4), Options{Refit: 8, Steps: 2}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := runRetained(t, p, o)
	runtime.GOMAXPROCS(4)
	if four := runRetained(t, p, o); fmt.Sprint(one.BySeries) != fmt.Sprint(four.BySeries) {
		t.Errorf("got %v and %v", one.BySeries, four.BySeries)
	}
}

func TestFailures(t *testing.T) {
	p := simulateRing(11, 40, 2, 0.4)
	if _, err := Run(t.Context(), p, Options{Last: -1}); !errors.As(err, new(*option.Error)) {
		t.Errorf("a negative Last gives %v", err)
	}
	for expected, o := range map[string]Options{
		"Last is 40":               {Last: 40},
		"0.95":                     {Level: 1},
		"the series to score":      {Series: []string{"x"}},
		"fitting the rows up to 2": {Last: 38},
		"no series is named":       {Fit: varfit.Options{Exogenous: []string{"x"}}},
		"every column":             {Fit: varfit.Options{Exogenous: p.Names}},
		"0 parts for 1 tasks":      {Remote: func(context.Context, *Job) ([]Part, error) { return nil, nil }},
	} {
		if _, err := Run(t.Context(), p, o); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(cancelled, p, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
