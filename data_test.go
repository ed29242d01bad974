package varfit_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

func cumulateRows(values *mat.Dense) *mat.Dense {
	rows, d := values.Dims()
	for j := range d {
		mapRows(values, j, 1, rows, func(t int, v float64) float64 { return v + values.At(t-1, j) })
	}
	return values
}

func TestOneOutlierChangesLittle(t *testing.T) {
	clean := simulateVAR(1, buildRing(6, 0.5, -0.3), 400)
	expected := fitModel(t, newUndatedPanel(t, clean), varfit.Options{})
	for _, row := range []int{100, 380, 399} {
		values := mat.DenseCopyOf(clean)
		values.Set(row, 2, 150)
		m := fitModel(t, newUndatedPanel(t, values), varfit.Options{})
		checkNear(t, "the own effect", m.At(2, 2), expected.At(2, 2), 0.05)
		actual, expected := computeForecast(t, m, 1), computeForecast(t, expected, 1)
		checkNear(t, "the change in the forecasts", computeDistance(actual.Point, expected.Point), 0, 1.5)
		if row == 100 { // a later outlier raises the volatility
			checkNear(t, "the interval's width", actual.Upper.At(0, 2)-actual.Lower.At(0, 2), expected.Upper.At(0, 2)-expected.Lower.At(0, 2), 0.4)
		}
		if !strings.Contains(strings.Join(m.Notes, "\n"), "1 outlier") {
			t.Errorf("notes: %q", m.Notes)
		}
	}
}

func TestFinalOutlierLeavesSlopeUnchanged(t *testing.T) {
	values := cumulateRows(cumulateRows(simulateVAR(2, buildRing(2, -0.4, 0), 300)))
	slope := values.At(297, 0) - values.At(296, 0)
	expected := values.At(299, 0) + 10*slope
	// One extreme last value is an error in the data. A second confirms a shift of the level, but not of the slope.
	for row, shift := 299, 0.0; row >= 298; row, shift = row-1, 500 {
		values.Set(row, 0, values.At(row, 0)+500)
		f := computeForecast(t, fitModel(t, newUndatedPanel(t, values), varfit.Options{Transform: panel.Diff2}), 10)
		checkNear(t, "the forecast ten steps on", f.Point.At(9, 0), expected+shift, 50)
	}
}

func TestOnlyTheExplosiveSeriesIsDamped(t *testing.T) {
	values := simulateVAR(3, buildRing(4, 0.7, 0), 150)
	mapRows(values, 0, 0, 150, func(t int, v float64) float64 { return v + math.Pow(1.05, float64(t)) })
	m := fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1, Transform: panel.None})
	if m.SpectralRadius >= 1 || !strings.Contains(strings.Join(m.Notes, "\n"), "damped") {
		t.Fatalf("spectral radius %g, notes %q", m.SpectralRadius, m.Notes)
	}
	alone := fitModel(t, must(newUndatedPanel(t, values).Select([]string{"s2", "s3", "s4"}))(t), varfit.Options{Lags: 1})
	checkNear(t, "a stable series' own effect", m.At(1, 1), alone.At(0, 0), 0.01)
}

func TestCointegratedSeriesStayInLevels(t *testing.T) {
	noise, walks := simulateVAR(4, buildRing(3, 0, 0), 500), cumulateRows(simulateVAR(5, buildRing(3, 0, 0), 500))
	for _, s := range fitModel(t, newUndatedPanel(t, walks), varfit.Options{}).Series {
		if s.Transform != panel.Diff {
			t.Errorf("an independent walk gets %v: %s", s.Transform, s.Reason)
		}
	}
	noise.Apply(func(t, _ int, v float64) float64 { return v + walks.At(t, 0) }, noise)
	noise.SetCol(0, mat.Col(nil, 0, walks))
	for _, s := range fitModel(t, newUndatedPanel(t, noise), varfit.Options{MaxLags: 1}).Series {
		if s.Transform != panel.None {
			t.Errorf("a cointegrated series gets %v: %s", s.Transform, s.Reason)
		}
	}
}

func TestLateStartsCostNoRowsAndBiasNothing(t *testing.T) {
	gamma := buildRing(6, 0.4, 0.4)
	values := simulateVAR(6, gamma, 2000)
	mapRows(values, 0, 0, 1500, getMissing)
	m := fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1})
	if m.Rows != 1999 {
		t.Errorf("%d rows fitted", m.Rows)
	}
	checkNear(t, "the effect on the late series", m.At(1, 0), 0.4, 0.1)
	checkNear(t, "its error variance", m.Innovations.At(0, 0), 1, 0.15)
	_, err := varfit.Fit(t.Context(), newUndatedPanel(t, values), buildLeastSquaresOptions(1))
	checkErrorContains(t, err, "s1", "499 of 1999")
}

func TestRaggedEnds(t *testing.T) {
	values := cumulateRows(simulateVAR(7, buildRing(4, 0.3, 0), 400))
	last := values.At(396, 0)
	mapRows(values, 0, 397, 400, getMissing)
	mapRows(values, 1, 300, 400, getMissing)
	m := fitModel(t, newMonthlyPanel(t, values), varfit.Options{Transform: panel.Diff})
	f := computeForecast(t, m, 4)
	if !slices.Equal(f.Names, []string{"s1", "s3", "s4"}) || !strings.Contains(m.DescribeEnded(), "s2") || f.Labels[0][:7] != "2013-05" {
		t.Fatalf("forecasts of %v from %s; %q", f.Names, f.Labels[0], m.Notes)
	}
	checkNear(t, "the forecast of the stale series", f.Point.At(0, 0), last, 2)
	// Its first step is four past its last value.
	checkNear(t, "its interval", (f.Upper.At(0, 0)-f.Lower.At(0, 0))/(f.Upper.At(3, 1)-f.Lower.At(3, 1)), 1, 0.2)
}

func TestImputationUsesCorrelatedSeries(t *testing.T) {
	values := simulateVAR(8, buildRing(2, 0.8, 0), 500)
	mapRows(values, 1, 0, 500, func(t int, v float64) float64 { return values.At(t, 0) + 0.1*v })
	values.Set(499, 0, values.At(499, 0)+2.5)
	truth := values.At(499, 1) + 2.5
	values.Set(499, 1, math.NaN())
	checkNear(t, "the imputed value", fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1}).Origin.Levels[1][0], truth, 0.4)
}

func TestMissingValuesDoNotAttenuateCoefficients(t *testing.T) {
	values := simulateVAR(9, buildRing(5, 0.5, 0.3), 3000)
	for j := range 5 {
		for t := 5 + j; t < 2990; t += 7 + j {
			values.Set(t, j, math.NaN())
		}
	}
	m := fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1})
	checkNear(t, "the error", computeDistance(m.Total(), buildRing(5, 0.5, 0.3)), 0, 0.1)
}

func TestNoLagCrossesARunOrAGap(t *testing.T) {
	// Every run decays exactly, from a fresh start.
	values, runs := mat.NewDense(60, 1, nil), []int{20, 40}
	mapRows(values, 0, 0, 60, func(t int, _ float64) float64 { return float64(100+t/20) * math.Pow(0.8, float64(t%20)) })
	data := must(panel.NewIndexed(values, nil, panel.Index{}, runs))(t)
	m := fitModel(t, data, buildLeastSquaresOptions(1))
	checkNear(t, "the decay", m.At(0, 0), 0.8, 1e-12)
	if m.Rows != 57 {
		t.Errorf("%d rows fitted", m.Rows)
	}
	whole := newMonthlyPanel(t, simulateVAR(1, buildRing(2, 0.5, 0), 200))
	var kept mat.Dense
	kept.Stack(whole.Slice(0, 80).Values, whole.Slice(110, 200).Values)
	withGap := must(panel.NewDated(&kept, nil, slices.Concat(whole.Index.Times[:80], whole.Index.Times[110:])))(t)
	if m := fitModel(t, withGap, varfit.Options{Lags: 1}); m.Rows > 79+89 {
		t.Errorf("%d rows fitted across a gap", m.Rows)
	}
}

func TestExogenousTrendAndSeason(t *testing.T) {
	const rows = 240
	values := simulateVAR(10, buildRing(3, 0, 0), rows+2)
	season := func(t int) float64 { return float64(t % 12 / 6 * 5) }
	mapRows(values, 2, 0, rows+2, func(t int, _ float64) float64 { return float64(t / (rows - 4)) }) // a dummy on the last rows
	mapRows(values, 0, 0, rows, func(t int, v float64) float64 {
		return 0.1*v + 2*values.At(t, 1) + 6*values.At(t, 2) + 0.05*float64(t) + season(t)
	})
	mapRows(values, 0, rows, rows+2, getMissing)
	data := newMonthlyPanel(t, values)
	o := varfit.Options{Transform: panel.None, Exogenous: []string{"s2", "s3"}, Trend: true}
	m := fitModel(t, data, o)
	if m.Terms.Season != 12 {
		t.Fatalf("terms %+v", m.Terms)
	}
	checkNear(t, "the dummy's effect", m.Fixed[1][0], 6, 0.3)
	checkNear(t, "the forecast", computeForecast(t, m, 2).Point.At(1, 0), 2*values.At(rows+1, 1)+6+0.05*(rows+1)+season(rows+1), 0.3)

	_, err := m.Forecast(t.Context(), 3, varfit.ForecastOptions{})
	checkErrorContains(t, err, "3 future values", "s2")
	given := must(fitModel(t, data.Slice(0, rows), o).Forecast(t.Context(), 2, varfit.ForecastOptions{Future: data}))(t)
	checkNear(t, "the forecast from a separate future", given.Point.At(1, 0), computeForecast(t, m, 2).Point.At(1, 0), 1e-9)
}

func TestHighVolatilityRowsGetLessWeight(t *testing.T) {
	gamma, values := buildRing(20, 0.5, 0), simulateVAR(11, buildRing(20, 0, 0), 600)
	for j := range 20 {
		mapRows(values, j, 1, 600, func(t int, v float64) float64 {
			if t/20%5 == 1 {
				v *= 5
			}
			return v + 0.5*values.At(t-1, j)
		})
	}
	weighted, equal := fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1}), fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1, EqualWeights: true})
	if a, b := computeDistance(weighted.Total(), gamma), computeDistance(equal.Total(), gamma); !weighted.Weighted || equal.Weighted || a > 0.8*b {
		t.Errorf("error %.3f with weights (%v), %.3f without", a, weighted.Weighted, b)
	}
}

func TestPlausibleFinalOutlierAffectsOnlyItsOwnForecast(t *testing.T) {
	// Cubing the innovations gives tails heavy enough for an outlier to be plausible.
	values := simulateVAR(12, buildRing(2, 0, 0), 600)
	values.Apply(func(_, _ int, v float64) float64 { return v * v * v }, values)
	for row := 1; row < 600; row++ {
		values.Set(row, 0, values.At(row, 0)+0.6*values.At(row-1, 0))
		values.Set(row, 1, values.At(row, 1)+0.6*values.At(row-1, 0))
	}
	m := fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1, Transform: panel.None})
	rule := m.Series[0].Outliers
	outlier := (rule.Threshold + rule.CarryThreshold) / 2
	values.Set(599, 0, outlier)
	f := computeForecast(t, must(m.MovedTo(newUndatedPanel(t, values)))(t), 1)
	checkNear(t, "the series' own forecast", f.Point.At(0, 0), m.At(0, 0)*outlier, 0.1*outlier)
	checkNear(t, "the other series' forecast", f.Point.At(0, 1), 0, 0.1*outlier)
}

func TestFitIsRepeatedAfterImputation(t *testing.T) {
	// The second series repeats the first, which is white noise: no pilot can impute it, but the model can.
	values := simulateVAR(13, buildRing(3, 0, 0), 2000)
	mapRows(values, 1, 1, 2000, func(t int, v float64) float64 { return values.At(t-1, 0) + 0.1*v })
	mapRows(values, 2, 1, 2000, func(t int, v float64) float64 { return values.At(t-1, 1) + 0.1*v })
	for row := 10; row < 1990; row += 4 {
		values.Set(row, 1, math.NaN())
	}
	m := fitModel(t, newUndatedPanel(t, values), varfit.Options{Lags: 1, Transform: panel.None})
	checkNear(t, "the innovation variance of the series that follows it", m.Innovations.At(2, 2), 0.0125, 0.02) // 0.26 with the pilot's values
}
