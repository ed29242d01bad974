package varfit_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

var derivedNames = []string{"north", "quarterly", "south", "total"}

// simulateDerivedSeries returns two growing series, their total, and north's quarterly sum with 0.1%
// noise, which is dated in the quarter's month valueMonth, counted from 0.
func simulateDerivedSeries(rowCount, valueMonth int) *mat.Dense {
	rng, values := rand.New(rand.NewPCG(7, 1)), buildMissingMatrix(rowCount, len(derivedNames))
	north, south, sum := 100.0, 50.0, 0.0
	for row := range rowCount {
		north *= math.Exp(0.003 + 0.01*rng.NormFloat64())
		south *= math.Exp(0.002 + 0.02*rng.NormFloat64())
		sum += north
		values.SetRow(row, []float64{north, math.NaN(), south, north + south})
		if row%3 == 2 {
			values.Set(row-2+valueMonth, 1, sum*(1+0.001*rng.NormFloat64()))
			sum = 0
		}
	}
	return values
}

func TestDerivedSeriesFollowScenario(t *testing.T) {
	const rowCount = 240
	for _, valueMonth := range []int{0, 2} {
		values := simulateDerivedSeries(rowCount, valueMonth)
		m := must(varfit.Fit(t.Context(), buildMonthlyPanel(t, values, derivedNames, 0), varfit.Options{}))(t)
		conditions := buildMissingMatrix(6, 2)
		conditions.Set(1, 0, 1.05*values.At(rowCount-1, 3))
		conditions.Set(5, 1, 3.3*values.At(rowCount-1, 0))
		for _, scenario := range []*panel.Panel{nil, buildMonthlyPanel(t, conditions, []string{"total", "quarterly"}, rowCount)} {
			f := must(m.Forecast(t.Context(), 6, varfit.ForecastOptions{Conditions: scenario, PathCount: 2, Series: derivedNames}))(t)
			for step := range 6 {
				checkNear(t, "the total", f.Point.At(step, 3), f.Point.At(step, 0)+f.Point.At(step, 2), 1e-6)
				if hasValue := step%3 == valueMonth; f.HasValue(step, 1) != hasValue || math.IsNaN(f.Point.At(step, 1)) == hasValue {
					t.Errorf("the quarterly series is %v at step %d, and its month is %d", f.Point.At(step, 1), step, valueMonth)
				}
			}
			checkNear(t, "a path's total", f.Paths[1].At(4, 3), f.Paths[1].At(4, 0)+f.Paths[1].At(4, 2), 1e-9)
			sum := floats.Sum(mat.Col(nil, 0, f.Point)[3:])
			checkNear(t, "the quarterly sum", f.Point.At(3+valueMonth, 1), sum, 0.005*sum)
			if scenario != nil {
				checkNear(t, "the conditioned total", f.Upper.At(1, 3), conditions.At(1, 0), 0)
				checkNear(t, "the conditioned quarter", f.Lower.At(3+valueMonth, 1), conditions.At(5, 1), 0)
			}
		}
	}
}

func TestNowcastFromNewRowsMatchesWholeFile(t *testing.T) {
	const fittedCount, rowCount = 230, 240
	values := simulateDerivedSeries(rowCount, 2)
	actual := values.At(rowCount-1, 1)
	values.Set(rowCount-1, 1, math.NaN())
	values.SetRow(rowCount-1, []float64{values.At(rowCount-1, 0), math.NaN(), math.NaN(), math.NaN()})
	data := buildMonthlyPanel(t, values, derivedNames, 0)
	var file bytes.Buffer
	if err := must(varfit.Fit(t.Context(), data.Slice(0, fittedCount), varfit.Options{}))(t).Save(&file); err != nil {
		t.Fatal(err)
	}
	m := must(varfit.Load(&file))(t)
	computeNowcast := func(p *panel.Panel, units varfit.Units) []varfit.Estimate {
		return must(must(m.MovedTo(p))(t).Nowcast(t.Context(), varfit.ForecastOptions{Units: units}))(t).Estimates
	}
	whole := computeNowcast(data, varfit.UnitsLevel)
	if len(whole) != 3 || whole[2].Series != "quarterly" || whole[2].Label != data.Label(rowCount-1) {
		t.Fatalf("the estimates are %+v, expected south, total and quarterly in the last row", whole)
	}
	if e := whole[2]; actual < e.Lower || actual > e.Upper || e.Upper-e.Lower > 0.01*actual {
		t.Errorf("the estimate is %+v, expected a narrow interval around %v", e, actual)
	}
	updated := computeNowcast(data.Slice(fittedCount, rowCount), varfit.UnitsYearOverYear)
	for k, e := range whole {
		base := values.At(rowCount-13, slices.Index(derivedNames, e.Series))
		checkNear(t, e.Series+" over a year earlier", updated[k].Point, 100*(e.Point/base-1), 1e-8)
		checkNear(t, "its upper bound", updated[k].Upper, 100*(e.Upper/base-1), 1e-8)
	}
}

// With smoothing states too, a scenario that fixes a whole row equals observing that row.
func TestScenarioOfWholeRowMatchesUpdate(t *testing.T) {
	const rowCount = 200
	data := must(buildMonthlyPanel(t, simulateDerivedSeries(rowCount+1, 2), derivedNames, 0).Select([]string{"north", "south"}))(t)
	m := must(varfit.Fit(t.Context(), data.Slice(0, rowCount), varfit.Options{Season: 12}))(t)
	conditional := must(m.Forecast(t.Context(), 15, varfit.ForecastOptions{Conditions: data.Slice(rowCount, rowCount+1)}))(t)
	updated := must(must(m.MovedTo(data))(t).Forecast(t.Context(), 14, varfit.ForecastOptions{}))(t)
	if !m.HasSmoothing() || !mat.EqualApprox(conditional.Point.Slice(1, 15, 0, 2), updated.Point, 1e-9) {
		t.Errorf("HasSmoothing is %t; the conditional forecast is %v, expected %v", m.HasSmoothing(), conditional.Point, updated.Point)
	}
}

// Any pattern of missing values gives ordered, finite intervals for every cell that is reported.
func TestRandomMissingPatternsGiveValidIntervals(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 3))
		rowCount := 12 + rng.IntN(80)
		values, period, missingShare := simulateDerivedSeries(rowCount, 0), []int{2, 3, 5, 12}[rng.IntN(4)], 0.2*float64(rng.IntN(2))
		phase, delay, noiseScale := rng.IntN(period), rng.IntN(12), float64(rng.IntN(3))
		values.Apply(func(row, j int, value float64) float64 {
			switch {
			case j == 1 && row%period == phase && row < rowCount-delay:
				return 5 + noiseScale*rng.NormFloat64()
			case j == 1, j == 2 && row >= rowCount-delay/3, j > 0 && rng.Float64() < missingShare:
				return math.NaN()
			}
			return value
		}, values)
		data := buildMonthlyPanel(t, values, derivedNames, rng.IntN(12))
		if seed%3 == 0 {
			data.Index = panel.Index{}
		}
		m := must(varfit.Fit(t.Context(), data, varfit.Options{Lags: rng.IntN(2)}))(t)
		o := varfit.ForecastOptions{Units: []varfit.Units{varfit.UnitsLevel, varfit.UnitsChange}[rng.IntN(2)]}
		estimates, f := must(m.Nowcast(t.Context(), o))(t).Estimates, must(m.Forecast(t.Context(), 4, o))(t)
		for column, name := range f.Names {
			for step := range 4 {
				if f.HasValue(step, column) {
					estimates = append(estimates, varfit.Estimate{Series: name, Point: f.Point.At(step, column), Lower: f.Lower.At(step, column), Upper: f.Upper.At(step, column)})
				}
			}
		}
		for _, e := range estimates {
			if !(e.Lower <= e.Point && e.Point <= e.Upper && e.Upper-e.Lower < 1000) {
				t.Errorf("seed %d: the estimate is %+v", seed, e)
			}
		}
	}
}

// The data ends in a February, so the first year's mean includes two observed months.
func TestYearlyConditionFixesMeanOfItsRows(t *testing.T) {
	const rowCount, stepCount = 242, 22
	values := simulateDerivedSeries(rowCount, 2)
	m := fitModel(t, buildMonthlyPanel(t, values, derivedNames, 0), varfit.Options{})
	for column, name := range derivedNames {
		first := 1.03 * values.At(rowCount-3, column)
		targets := []float64{first, 1.05 * first}
		table := must(panel.NewDated(mat.NewDense(2, 1, targets), []string{name}, []time.Time{getMonthStart(240), getMonthStart(252)}))(t)
		table.Index.Calendar.DateFormat = panel.AsYear
		f := must(m.Forecast(t.Context(), stepCount, varfit.ForecastOptions{Conditions: table, Series: []string{name}}))(t)
		path := slices.Concat(mat.Col(nil, column, values)[240:], mat.Col(nil, 0, f.Point))
		for year, target := range targets {
			observed := slices.DeleteFunc(slices.Clone(path[12*year:][:12]), math.IsNaN)
			checkNear(t, "the yearly mean of "+name, floats.Sum(observed)/float64(len(observed)), target, 1e-6*target)
		}
	}
}
