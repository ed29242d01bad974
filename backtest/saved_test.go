package backtest

import (
	"slices"
	"testing"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

func TestAModelForecastsTheRowsAfterItsOwn(t *testing.T) {
	undated := simulateRing(1, 200, 4, 0.4)
	for _, p := range []*panel.Panel{undated, addDates(t, undated, getMonth)} {
		model := must(varfit.Fit(t.Context(), p.Slice(0, 185), varfit.Options{}))(t)
		model.Intercept[0] += 100 // which no refit would repeat
		r := must(RunModel(t.Context(), model, p, Options{}))(t)
		if len(r.Origins) != 15 || r.BySeries[0].RMSE < 90 {
			t.Errorf("%d origins score %+v", len(r.Origins), r.BySeries[0])
		}
		if r = must(RunModel(t.Context(), model, p, Options{Last: 16}))(t); r.BySeries[0].RMSE > 2 {
			t.Error("the model was scored on a row that it had seen")
		}
		if r = must(RunModel(t.Context(), model, p.Slice(0, 150), Options{}))(t); r.BySeries[0].RMSE > 2 {
			t.Error("the model was scored on the start of its own data")
		}
	}
}

// A backtest of a model on its own data must be that of the options that made it: anything else
// either leaks a choice made on the last rows, or tests another model.
func TestAModelIsFittedAgainAsItsMakerAsked(t *testing.T) {
	p := addDates(t, convertToPrices(simulateRing(2, 160, 4, 0.4)), getMonth)
	for _, fit := range []varfit.Options{
		{},
		{Lags: 2, Trend: true, Season: 5},
		{Lags: varfit.NoLags},
		{Transform: panel.Diff, Regression: regress.Options{Structure: regress.Sparse}},
		{Transforms: map[string]panel.Transform{"s2": panel.Diff2}, Exogenous: []string{"s4"}},
		{Regression: regress.Options{Lambda: []float64{0.05}, Decay: new(1.0)}},
		{Lags: 1, Season: 12, Regression: regress.Options{Structure: regress.None, Plain: true}},
		{Lags: 1, Groups: map[string]string{"s1": "a", "s2": "a", "s3": "b", "s4": "b"}},
		{Lags: 1, Regression: regress.Options{Structure: regress.LowRank}},
		{Lags: 1, Regression: regress.Options{Structure: regress.SparseLowRank}},
	} {
		model := must(varfit.Fit(t.Context(), p, fit))(t)
		got, expected := must(RunModel(t.Context(), model, p, Options{RetainedSteps: 1}))(t), runRetained(t, p, Options{Fit: fit})
		if !slices.EqualFunc(got.Forecasts, expected.Forecasts, isSameForecast) {
			t.Errorf("%+v was fitted again with %+v", fit, got.Options.Fit)
		}
	}
}
