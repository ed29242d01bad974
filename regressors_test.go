package varfit_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/panel"
)

func TestForecastFollowsFormOfRegressor(t *testing.T) {
	const rowCount, stepCount, fittedCount = 200, 4, 190
	getSeason := func(row int) float64 { return math.Sin(2 * math.Pi * float64(row) / 12) }
	for name, c := range map[string]struct {
		seasonalAmplitude float64
		getMean           func(x []float64, row int) float64
	}{
		"a delay of three rows":   {0, func(x []float64, row int) float64 { return 50 + 20*x[max(0, row-3)] }},
		"a constant elasticity":   {0, func(x []float64, row int) float64 { return 100 / (x[row] * x[row]) }},
		"a linear effect":         {0, func(x []float64, row int) float64 { return 2 + 100*x[row] }},
		"a season of both series": {1, func(x []float64, row int) float64 { return 100 + 30*getSeason(row) + 10*x[row] }},
	} {
		rng, x := rand.New(rand.NewPCG(5, 6)), make([]float64, rowCount+stepCount)
		values := buildMissingMatrix(len(x), 2)
		for row := range x {
			x[row] = math.Exp(0.4*rng.NormFloat64()) + c.seasonalAmplitude*getSeason(row)
			values.Set(row, 1, x[row])
			if row < rowCount {
				values.Set(row, 0, c.getMean(x, row)*(1+0.003*rng.NormFloat64()))
			}
		}
		data := buildMonthlyPanel(t, values, []string{"y", "x"}, 0)
		var file bytes.Buffer
		if err := fitModel(t, data.Slice(0, fittedCount), varfit.Options{Exogenous: []string{"x"}}).Save(&file); err != nil {
			t.Fatal(err)
		}
		m := must(varfit.Load(&file))(t)
		whole := computeForecast(t, must(m.MovedTo(data))(t), stepCount)
		for step := range stepCount {
			expected := c.getMean(x, rowCount+step)
			checkNear(t, name, whole.Point.At(step, 0), expected, 0.015*expected)
		}
		updated := computeForecast(t, must(m.MovedTo(data.Slice(fittedCount, len(x))))(t), stepCount)
		checkNear(t, name+": the update's distance from the whole file", computeDistance(updated.Point, whole.Point), 0, 1e-9)
		future := &panel.Panel{Names: []string{"x"}, Values: mat.NewDense(1, 1, nil)}
		if f := must(m.Forecast(t.Context(), 1, varfit.ForecastOptions{Future: future}))(t); !(f.Point.At(0, 0) < 1e6) {
			t.Errorf("%s: the forecast at a regressor of 0 is %v", name, f.Point.At(0, 0))
		}
	}
}

func TestLowerFrequencyRegressorIsRejected(t *testing.T) {
	_, err := varfit.Fit(t.Context(), buildMonthlyPanel(t, simulateDerivedSeries(60, 2), derivedNames, 0), varfit.Options{Exogenous: []string{"quarterly"}})
	checkErrorContains(t, err, "quarterly", "lower frequency")
}

// The data ends before Memorial Day. Commuters vanish on the holidays before it, and the night is unchanged.
func TestHolidayEffectDependsOnHour(t *testing.T) {
	start, end := time.Date(2017, 12, 1, 0, 0, 0, 0, time.UTC), time.Date(2018, 5, 28, 0, 0, 0, 0, time.UTC)
	holidays := []string{"12-25", "01-01", "01-15", "02-19"}
	rng := rand.New(rand.NewPCG(8, 9))
	var times []time.Time
	var values []float64
	for at := start; at.Before(end); at = at.Add(time.Hour) {
		mean, isWeekday := 100.0, at.Weekday() != time.Saturday && at.Weekday() != time.Sunday
		if at.Hour() == 8 && isWeekday && !slices.Contains(holidays, at.Format("01-02")) {
			mean = 1000
		}
		times, values = append(times, at), append(values, mean*math.Exp(0.03*rng.NormFloat64()))
	}
	data := must(panel.NewDated(mat.NewDense(len(values), 1, values), nil, times))(t)
	f := computeForecast(t, fitModel(t, data, varfit.Options{Holidays: "US"}), 48)
	for step, expected := range map[int]float64{2: 100, 8: 100, 24 + 8: 1000} {
		checkNear(t, "the forecast at "+f.Labels[step], f.Point.At(step, 0), expected, 0.15*expected)
	}
}

// A long table of future values names its series by identifier, and lacks an item that has ended.
func TestFutureValuesOfLongTableAreMatchedByIdentifierAndDate(t *testing.T) {
	const rowCount, endedRow = 100, 50
	values := generateValues(4, rowCount, 4, func(row, j int, noise float64) float64 {
		promotion := float64(row % 5 / 4)
		switch {
		case j >= 2 && row >= endedRow:
			return math.NaN()
		case j%2 == 1:
			return promotion
		}
		return 100 + 100*promotion + noise
	})
	data := buildMonthlyPanel(t, values, []string{"a_sales", "a_promotion", "b_sales", "b_promotion"}, 0)
	for _, name := range data.Names {
		data.Sources = append(data.Sources, panel.Source{Identifier: name[:1], Column: name[2:]})
	}
	o := varfit.Options{Exogenous: []string{"promotion"}}
	future := buildMonthlyPanel(t, mat.NewDense(3, 1, []float64{0, 1, 0}), []string{"a"}, rowCount-1)
	future.Sources = []panel.Source{{Identifier: "a", Column: "promotion"}}
	f := must(fitModel(t, data, o).Forecast(t.Context(), 2, varfit.ForecastOptions{Future: future}))(t)
	checkNear(t, "the promoted step", f.Point.At(0, 0), 200, 5)
	checkNear(t, "the next step", f.Point.At(1, 0), 100, 5)
	result := must(backtest.Run(t.Context(), data, backtest.Options{Fit: o, Last: 10}))(t)
	checkNear(t, "the number of scored forecasts", float64(result.Overall.Count), 10, 0)
}

// F is at most 1 for over half of irrelevant regressors.
func TestIrrelevantRegressorsOftenHaveNoEffect(t *testing.T) {
	const trialCount = 20
	effectCount := 0
	for seed := range uint64(trialCount) {
		data := newUndatedPanel(t, cumulateRows(simulateVAR(seed, buildRing(2, 0, 0), 100)))
		m := fitModel(t, data, varfit.Options{Exogenous: []string{"s2"}, Lags: 1, Transform: panel.Diff})
		if slices.ContainsFunc(m.ListCoefficients(), func(c varfit.Coefficient) bool { return c.From == "s2" }) {
			effectCount++
		}
		must(m.Forecast(t.Context(), 1, varfit.ForecastOptions{Future: data}))(t)
	}
	if effectCount > trialCount/2 {
		t.Errorf("%d of %d irrelevant regressors have an effect, expected at most half", effectCount, trialCount)
	}
}
