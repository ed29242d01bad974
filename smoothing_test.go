package varfit_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

// generateValues returns rowCount rows of seriesCount series, given a standard normal draw for each cell.
func generateValues(seed uint64, rowCount, seriesCount int, getValue func(t, j int, noise float64) float64) *mat.Dense {
	random, values := rand.New(rand.NewPCG(seed, 7)), mat.NewDense(rowCount, seriesCount, nil)
	values.Apply(func(t, j int, _ float64) float64 { return getValue(t, j, random.NormFloat64()) }, values)
	return values
}

// newSpacedPanel dates the rows one interval apart, from a Monday.
func newSpacedPanel(t testing.TB, values *mat.Dense, interval time.Duration) *panel.Panel {
	times := make([]time.Time, values.RawMatrix().Rows)
	for row := range times {
		times[row] = time.Date(2013, 1, 7, 0, 0, 0, 0, time.UTC).Add(time.Duration(row) * interval)
	}
	return must(panel.NewDated(values, nil, times))(t)
}

func TestForecastFollowsDailyAndWeeklyCycles(t *testing.T) {
	const rowCount, week = 168 * 10, 168
	getMean := func(t int) float64 {
		if t%week >= 120 {
			return 40
		}
		return 100 + 60*math.Sin(2*math.Pi*float64(t)/24)
	}
	values := generateValues(1, rowCount, 2, func(t, _ int, noise float64) float64 { return getMean(t) + 2*noise })
	m := fitModel(t, newSpacedPanel(t, values, time.Hour), varfit.Options{})
	if !slices.Equal(m.ListPeriods(), []float64{24, week}) {
		t.Fatalf("periods are %v", m.ListPeriods())
	}
	f, meanError := computeForecast(t, m, week), 0.0
	for step := range week {
		meanError += math.Abs(f.Point.At(step, 0)-getMean(rowCount+step)) / week
	}
	checkNear(t, "the mean distance from the true mean", meanError, 0, 1.2)
}

func TestForecastFollowsYearlyCycleOfDailyData(t *testing.T) {
	const rowCount = 365 * 4
	getMean := func(t int) float64 { return 1000 + 300*math.Sin(2*math.Pi*float64(t)/365.25) }
	values := generateValues(2, rowCount, 1, func(t, _ int, noise float64) float64 { return getMean(t) + 50*noise })
	f := computeForecast(t, fitModel(t, newSpacedPanel(t, values, 24*time.Hour), varfit.Options{}), 365)
	for _, step := range []int{90, 270} {
		checkNear(t, "the forecast", f.Point.At(step, 0), getMean(rowCount+step), 30)
	}
}

func TestSeasonalPeakOfShortHistoryIsNoOutlier(t *testing.T) {
	values := generateValues(3, 36, 1, func(t, _ int, noise float64) float64 { return 100 + 100*float64(t%12/11) + noise })
	f := computeForecast(t, fitModel(t, newMonthlyPanel(t, values), varfit.Options{}), 12)
	checkNear(t, "November", f.Point.At(10, 0), 100, 4)
	checkNear(t, "December", f.Point.At(11, 0), 200, 8)
}

func TestForecastSeparatesLevelShiftFromFinalOutlier(t *testing.T) {
	for shiftedCount, expected := range map[int]float64{1: 100, 3: 160} {
		values := generateValues(4, 150, 1, func(t, _ int, noise float64) float64 { return 100 + 60*float64(t/(150-shiftedCount)) + noise })
		checkNear(t, "the forecast", computeForecast(t, fitModel(t, newMonthlyPanel(t, values), varfit.Options{}), 1).Point.At(0, 0), expected, 4)
	}
}

func TestCorrelatedRandomWalksHaveNoSeason(t *testing.T) {
	seasonalCount := 0
	for seed := range uint64(20) {
		common := cumulateRows(generateValues(seed, 200, 1, func(_, _ int, noise float64) float64 { return noise }))
		values := generateValues(100+seed, 200, 16, func(t, _ int, noise float64) float64 { return common.At(t, 0) + 0.1*noise })
		seasonalCount += len(fitModel(t, newMonthlyPanel(t, values), varfit.Options{}).ListPeriods())
	}
	if seasonalCount > 1 {
		t.Errorf("%d of 20 panels have a season", seasonalCount)
	}
}

func TestCountQuantilesRespectMassAtZero(t *testing.T) {
	poisson := distuv.Poisson{Lambda: 0.5, Src: rand.NewPCG(5, 5)}
	values := generateValues(5, 600, 1, func(int, int, float64) float64 { return poisson.Rand() })
	options := varfit.ForecastOptions{Quantiles: []float64{0.5, 0.75, 0.96}, PathCount: 4000}
	f := must(fitModel(t, newMonthlyPanel(t, values), varfit.Options{}).Forecast(t.Context(), 1, options))(t)
	for k, expected := range []float64{0, 1, 2} { // the distribution function is 0.61, 0.91 and 0.99 there
		checkNear(t, "a quantile", f.Quantiles[k].At(0, 0), expected, 0)
	}
	zeroShare := 0.0
	for _, path := range f.Paths {
		if path.At(0, 0) == 0 {
			zeroShare += 1 / float64(len(f.Paths))
		}
	}
	checkNear(t, "the share of paths at zero", zeroShare, poisson.Prob(0), 0.07)
}

func TestIntervalsFollowVolatility(t *testing.T) {
	getDeviation := func(t int) float64 { return 1 + 3*float64(t%160/120) }
	data := newUndatedPanel(t, generateValues(6, 790, 4, func(t, _ int, noise float64) float64 { return getDeviation(t) * noise }))
	for _, rowCount := range []int{750, 790} {
		f := computeForecast(t, fitModel(t, data.Slice(0, rowCount), varfit.Options{}), 1)
		checkNear(t, "the log ratio of the width to the true one", math.Log((mat.Sum(f.Upper)-mat.Sum(f.Lower))/4/(3.92*getDeviation(rowCount))), 0, 0.3)
	}
}

func TestSamplePathsAgreeWithQuantiles(t *testing.T) {
	const stepCount = 14
	values := cumulateRows(generateValues(7, 120, 5, func(t, _ int, noise float64) float64 { return 1 + noise + 4*math.Sin(math.Pi*float64(t)/6) }))
	m := fitModel(t, newMonthlyPanel(t, values), varfit.Options{})
	f := must(m.Forecast(t.Context(), stepCount, varfit.ForecastOptions{Level: 0.8, PathCount: 4000, Series: []string{"s2"}}))(t)
	var draws []float64
	for _, path := range f.Paths {
		draws = append(draws, path.At(stepCount-1, 0))
	}
	slices.Sort(draws)
	width := f.Upper.At(stepCount-1, 0) - f.Lower.At(stepCount-1, 0)
	checkNear(t, "the paths' lower decile", stat.Quantile(0.1, stat.Empirical, draws, nil), f.Lower.At(stepCount-1, 0), 0.06*width)
	checkNear(t, "the paths' upper decile", stat.Quantile(0.9, stat.Empirical, draws, nil), f.Upper.At(stepCount-1, 0), 0.06*width)
}

func TestCrossEffectsOfIntegratedSeriesAreFound(t *testing.T) {
	m := fitModel(t, newUndatedPanel(t, cumulateRows(simulateVAR(8, buildRing(8, 0, 0.3), 800))), varfit.Options{})
	lags := must(m.ComputeLagCoefficients())(t)
	for j := range 8 {
		if effect := lags.At((j+1)%8, j); effect < 0.05 {
			t.Errorf("the effect on series %d is %.3f", j, effect)
		}
	}
}
