package backtest

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// addSeason adds a sawtooth of the period to every series.
func addSeason(p *panel.Panel, period int, amplitude float64) *panel.Panel {
	return mapValues(p, func(t, _ int, v float64) float64 { return v + amplitude*float64(t*5%period) })
}

var plainLeastSquares = varfit.Options{Lags: 1, Regression: regress.Options{Structure: regress.None, Plain: true}}

func TestSeasonalScoresMatchDefinitions(t *testing.T) {
	const rowCount, trainingCount, step = 150, 110, 14
	p := addDates(t, addSeason(simulateRing(1, rowCount, 2, 0.3), 12, 3), getMonth)
	r := runRetained(t, p, Options{Last: rowCount - trainingCount, Steps: step, Fit: plainLeastSquares})
	var scale, modelSquared, naiveSquared, absolute, count float64
	for row := 12; row < trainingCount; row++ {
		scale += math.Abs(p.Values.At(row, 1)-p.Values.At(row-12, 1)) / (trainingCount - 12)
	}
	for _, f := range r.Forecasts[:len(r.Forecasts)-step+1] {
		actual := p.Values.At(f.Origin+step, 1)
		modelError, naiveError := actual-f.Point.At(step-1, 1), actual-p.Values.At(f.Origin+step-24, 1)
		modelSquared += modelError * modelError
		naiveSquared += naiveError * naiveError
		absolute += math.Abs(modelError)
		count++
	}
	s := r.Cells[1][step-1]
	if !isClose(s.VersusSeasonalNaive, modelSquared/naiveSquared) || !isClose(s.MASE, absolute/count/scale) || !isClose(s.ScaledCRPS, s.CRPS/scale) {
		t.Errorf("the score is %+v, expected the ratio %v and the MASE %v", s, modelSquared/naiveSquared, absolute/count/scale)
	}
	if r.Overall.Best.Benchmark != SeasonalNaive || strings.Contains(r.Verdict(), "beats") {
		t.Errorf("a model without seasonal terms gets the verdict %q", r.Verdict())
	}
}

func TestHourlyPeriodIsWeekOnlyIfDataRepeatsWeekly(t *testing.T) {
	noise := simulateRing(2, 1000, 2, 0)
	trending := mapValues(noise, func(t, _ int, v float64) float64 { return v + float64(t)/50 })
	for _, c := range []struct {
		p        *panel.Panel
		expected int
	}{{addSeason(noise, 168, 1), 168}, {addSeason(trending, 24, 1), 24}, {addSeason(noise, 168, 1).Slice(0, 300), 24}} {
		if actual := runRetained(t, addDates(t, c.p, getHour), Options{Last: 10, Fit: plainLeastSquares}).SeasonalPeriod; actual != c.expected {
			t.Errorf("the period is %d, expected %d", actual, c.expected)
		}
	}
}

// The CRPS of a normal distribution has a closed form (Gneiting and Raftery, 2007).
func TestCRPSMatchesNormalClosedForm(t *testing.T) {
	r := runRetained(t, simulateRing(3, 1500, 2, 0.4), Options{Fit: plainLeastSquares})
	normal, expected := distuv.UnitNormal, 0.0
	for _, f := range r.Forecasts {
		scale := (f.Upper.At(0, 0) - f.Lower.At(0, 0)) / (2 * normal.Quantile(0.975))
		z := (f.Actual.At(0, 0) - f.Point.At(0, 0)) / scale
		expected += scale * (z*(2*normal.CDF(z)-1) + 2*normal.Prob(z) - 1/math.SqrtPi) / float64(len(r.Forecasts))
	}
	if actual := r.BySeries[0].CRPS; math.Abs(actual/expected-1) > 0.01 {
		t.Errorf("the CRPS is %v, expected %v", actual, expected)
	}
}

func TestSelectedSeriesKeepTheirScores(t *testing.T) {
	p := simulateRing(4, 200, 4, 0.4)
	all := must(Run(t.Context(), p, Options{Steps: 2}))(t)
	selected := must(Run(t.Context(), p, Options{Steps: 2, Series: []string{"s3", "s1"}}))(t)
	if fmt.Sprint(selected.BySeries) != fmt.Sprint([]Score{all.BySeries[2], all.BySeries[0]}) || all.Forecasts != nil {
		t.Errorf("the scores are %v, expected the third and the first of %v", selected.BySeries, all.BySeries)
	}
}

func TestExternalForecastsAreComparedOnCommonCells(t *testing.T) {
	p, o := simulateRing(5, 200, 2, 0.4), Options{Steps: 2, Fit: leastSquares}
	for _, f := range runRetained(t, p, o).Forecasts[:30] {
		halved := (f.Actual.At(1, 0) + f.Point.At(1, 0)) / 2
		o.External = append(o.External, ExternalForecast{Date: p.Label(f.Origin + 2), Series: "s1", Step: 2, Value: halved})
	}
	r := runRetained(t, p, o)
	if c := r.Overall.External; c.Count != 30 || !isClose(c.Ratio, 4) || !strings.Contains(r.Verdict(), "worse than the best benchmark, the supplied") {
		t.Errorf("the comparison is %+v, and the verdict %q", c, r.Verdict())
	}
	for expected, forecasts := range map[string][]ExternalForecast{
		"no series is named":            {{"200", "x", 1, 0}},
		"must be at least 1":            {{"200", "s1", 0, 0}},
		"two benchmark forecasts of s1": {{"200", "s1", 1, 0}, {"200", "s1", 1, 1}},
		"covers 161 to 200":             {{"100", "s1", 1, 0}},
	} {
		o.External = forecasts
		if _, err := Run(t.Context(), p, o); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected %q", err, expected)
		}
	}
}

func TestUnitsApplyToActualsAndBenchmarks(t *testing.T) {
	p := addDates(t, convertToPrices(simulateRing(6, 150, 2, 0.3)), getMonth)
	o := Options{Last: 20, Steps: 2, Fit: varfit.Options{Lags: 1, Transform: panel.LogDiff}}
	levels := runRetained(t, p, o).Forecasts[3]
	o.Units = varfit.UnitsGrowth
	growth := runRetained(t, p, o).Forecasts[3]
	for name, pair := range map[string][2]*mat.Dense{
		"actual": {growth.Actual, levels.Actual}, "model": {growth.Point, levels.Point}, "AR": {growth.Benchmarks[AR], levels.Benchmarks[AR]},
	} {
		if actual, expected := pair[0].At(1, 0), 100*(pair[1].At(1, 0)/pair[1].At(0, 0)-1); !isClose(actual, expected) {
			t.Errorf("%s: the growth rate is %v, expected %v", name, actual, expected)
		}
	}
	if actual, expected := growth.Benchmarks[RandomWalk].At(1, 0), 100*(p.Values.At(growth.Origin, 0)/p.Values.At(growth.Origin-1, 0)-1); !isClose(actual, expected) {
		t.Errorf("the random walk is %v, expected the last growth rate %v", actual, expected)
	}
}

func TestLowerFrequencySeriesIsScoredOnItsOwnDates(t *testing.T) {
	monthly := convertToPrices(simulateRing(7, 240, 2, 0.3))
	p := addDates(t, mapValues(monthly, func(row, j int, v float64) float64 {
		if j == 1 && row%3 != 2 {
			return math.NaN()
		}
		return v
	}), getMonth)
	r := runRetained(t, p, Options{Last: 30, Series: []string{"s2"}})
	if s := r.Overall; s.Count != 10 || !isFinite(s.VersusAR+s.VersusWalk+s.VersusSeasonalNaive+s.CRPS) {
		t.Errorf("the score is %+v, expected 10 forecasts and every benchmark", s)
	}
}
