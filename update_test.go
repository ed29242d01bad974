package varfit_test

import (
	"bytes"
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

func TestNewRowsExtendSavedModel(t *testing.T) {
	values := cumulateRows(generateValues(1, 150, 5, func(t, _ int, noise float64) float64 { return 1 + noise + 5*math.Sin(math.Pi*float64(t)/6) }))
	complete := newMonthlyPanel(t, mat.DenseCopyOf(values))
	values.Set(139, 1, math.NaN()) // a late value, which the update supplies
	for _, options := range []varfit.Options{{}, {Lags: 3, Trend: true, Season: 5}} {
		var file bytes.Buffer
		if err := fitModel(t, newMonthlyPanel(t, values).Slice(0, 140), options).Save(&file); err != nil {
			t.Fatal(err)
		}
		m := must(varfit.Load(&file))(t)
		expected := computeForecast(t, must(m.MovedTo(complete))(t), 3)
		for _, firstRow := range []int{139, 130, 60} {
			actual := computeForecast(t, must(m.MovedTo(complete.Slice(firstRow, 150)))(t), 3)
			checkNear(t, "the distance between the forecasts", computeDistance(actual.Point, expected.Point), 0, 1e-8)
			checkNear(t, "the distance between the bounds", computeDistance(actual.Upper, expected.Upper), 0, 1e-6)
		}
		_, err := m.MovedTo(complete.Slice(148, 150))
		checkErrorContains(t, err, "2 rows", "history of at least", "1991-09")
		_, err = m.MovedTo(newSpacedPanel(t, complete.Values, 24*time.Hour))
		checkErrorContains(t, err, "daily", "monthly")
	}
}

func TestForecasterFromGrowingPanelMatchesMovedModel(t *testing.T) {
	values := cumulateRows(simulateVAR(2, buildRing(3, 0.3, 0), 140))
	values.Set(104, 0, math.NaN())
	values.Set(110, 1, 500)
	data := newUndatedPanel(t, values)
	m := fitModel(t, data.Slice(0, 100), varfit.Options{})
	forecaster := must(m.Forecaster(2, varfit.ForecastOptions{}))(t)
	for end := 100; end <= 140; end++ {
		expected := computeForecast(t, must(m.MovedTo(data.Slice(0, end)))(t), 2)
		checkNear(t, "the distance between the forecasts", computeDistance(must(forecaster.From(t.Context(), data.Slice(0, end)))(t).Point, expected.Point), 0, 1e-9)
	}
}

func TestRegressorActsOnLevelOfDifferencedSeries(t *testing.T) {
	const rowCount = 200
	walk := cumulateRows(simulateVAR(3, buildRing(1, 0, 0), rowCount))
	getPromotion := func(t int) float64 { return float64(t % 7 / 5) }
	values := generateValues(3, rowCount+2, 2, func(t, j int, _ float64) float64 {
		switch {
		case j == 1:
			return getPromotion(t)
		case t >= rowCount:
			return math.NaN()
		}
		return walk.At(t, 0) + 30*getPromotion(t) + 10*getPromotion(max(t-1, 0))
	})
	for _, options := range []varfit.Options{{}, {Lags: 1, Transform: panel.Diff}} {
		options.Exogenous = []string{"s2"}
		f := computeForecast(t, fitModel(t, newUndatedPanel(t, values), options), 2)
		for step := range 2 {
			checkNear(t, "the forecast", f.Point.At(step, 0), walk.At(rowCount-1, 0)+30*getPromotion(rowCount+step)+10*getPromotion(rowCount+step-1), 1.5)
		}
	}
}

func TestItemWithoutPastPromotionGetsPooledEffect(t *testing.T) {
	const rowCount, itemCount = 100, 8
	hasPromotion := func(t, item int) bool { return t == rowCount || item > 0 && (t+item)%6 == 0 }
	values := generateValues(4, rowCount+1, 2*itemCount, func(t, j int, noise float64) float64 {
		factor := 1.0
		if hasPromotion(t, j/2) {
			factor = 2
		}
		switch {
		case j%2 == 1:
			return factor - 1
		case t == rowCount:
			return math.NaN()
		}
		return 50 * float64(1+j) * factor * math.Exp(0.05*noise)
	})
	data := newUndatedPanel(t, values)
	for j := range data.Names {
		data.Sources = append(data.Sources, panel.Source{Identifier: string(rune('a' + j/2)), Column: [2]string{"sales", "promotion"}[j%2]})
	}
	f := computeForecast(t, fitModel(t, data, varfit.Options{Exogenous: []string{"promotion"}}), 1)
	checkNear(t, "the first item's forecast", f.Point.At(0, 0), 100, 12)
}

func TestHolidaysLowerTheForecast(t *testing.T) {
	start := time.Date(2013, 1, 7, 0, 0, 0, 0, time.UTC)
	isChristmas := func(row int) bool { return start.AddDate(0, 0, row).Format("01-02") == "12-25" }
	rowCount := int(time.Date(2015, 12, 24, 0, 0, 0, 0, time.UTC).Sub(start).Hours() / 24)
	values := generateValues(5, rowCount, 1, func(t, _ int, noise float64) float64 {
		if isChristmas(t) {
			return 400 + 10*noise
		}
		return 1000 + 10*noise
	})
	f := computeForecast(t, fitModel(t, newSpacedPanel(t, values, 24*time.Hour), varfit.Options{Holidays: "us"}), 4)
	if f.Labels[1] != "2015-12-25" || f.Point.At(1, 0) > 750 {
		t.Errorf("the forecast for %s is %.0f", f.Labels[1], f.Point.At(1, 0))
	}
	checkNear(t, "the forecast of an ordinary day", f.Point.At(3, 0), 1000, 15)
	_, err := varfit.Fit(t.Context(), newMonthlyPanel(t, values), varfit.Options{Holidays: "US"})
	checkErrorContains(t, err, "Holidays", "monthly")
}

func TestRebasedRecentRowsKeepSavedSeason(t *testing.T) {
	const rowCount, recentCount, factor = 240, 30, 1.1
	values := generateValues(6, rowCount, 1, func(row, _ int, noise float64) float64 {
		return 100 * math.Exp(0.01*float64(row)+0.3*math.Sin(float64(row)*math.Pi/6)+0.03*noise)
	})
	m := fitModel(t, newMonthlyPanel(t, values), varfit.Options{Transform: panel.LogDiff})
	values.Scale(factor, values)
	rebased := computeForecast(t, must(m.MovedTo(newMonthlyPanel(t, values).Slice(rowCount-recentCount, rowCount)))(t), 12)
	checkNear(t, "the ratio of the forecasts", rebased.Point.At(11, 0)/computeForecast(t, m, 12).Point.At(11, 0), factor, 1e-9)
}

func TestNewRowsOutsideTrainingRangeMoveForecast(t *testing.T) {
	for name, c := range map[string]struct {
		getValue func(t int, noise float64) float64
		newLevel float64
	}{
		"zeros after a logarithm": {func(t int, noise float64) float64 { return 100 * math.Exp(float64(t)/50+noise/20) }, 0},
		"negative after positive": {func(t int, noise float64) float64 { return 1 + math.Abs(float64(t)-100)/10 + noise/10 }, -3},
		"above a former ceiling":  {func(t int, noise float64) float64 { return min(100, 80+float64(t)/5+noise) }, 130},
	} {
		values := generateValues(3, 140, 1, func(t, _ int, noise float64) float64 { return c.getValue(t, noise) })
		mapRows(values, 0, 120, 140, func(int, float64) float64 { return c.newLevel })
		data := newMonthlyPanel(t, values)
		moved := must(fitModel(t, data.Slice(0, 120), varfit.Options{}).MovedTo(data))(t)
		checkNear(t, name+": the forecast", computeForecast(t, moved, 1).Point.At(0, 0), c.newLevel, 1)
	}
}
