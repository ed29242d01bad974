package varfit_test

import (
	"fmt"
	"math"
	"testing"
)

func TestSteepPreciseTrendIsContinued(t *testing.T) {
	for _, deviation := range []float64{0, 1} {
		values := generateValues(1, 40, 3, func(t, j int, noise float64) float64 {
			if j == 0 {
				return 10_000 + 100*float64(t) + deviation*noise
			}
			return noise
		})
		f := forecastMonthly(t, values, 6)
		checkNear(t, fmt.Sprintf("the forecast with noise %g", deviation), f.Point.At(5, 0), 14_500, 20*deviation+1e-3)
		checkNear(t, "the width of white noise's interval", f.Upper.At(0, 1)-f.Lower.At(0, 1), 3.92, 1.5)
	}
}

func TestForecastFollowsChangeOfPreciseSlope(t *testing.T) {
	getMean := func(t int) float64 { return 100*float64(t) + 50*float64(max(0, t-108)) }
	f := forecastMonthly(t, generateValues(2, 120, 1, func(t, _ int, noise float64) float64 { return getMean(t) + noise/10 }), 3)
	checkNear(t, "the forecast", f.Point.At(2, 0), getMean(122), 30)
}

// A disturbance in the first cycle precedes every prediction, and must not stay in the seasonal profiles.
func TestEarlyDisturbanceLeavesForecastAlone(t *testing.T) {
	disturbances := map[string]func(t int) float64{
		"partial first month": func(t int) float64 { return -70 * float64(1-min(t, 1)) },
		"outlier":             func(t int) float64 { return 200 * math.Exp(-50*math.Abs(float64(t-4))) },
		"level shift":         func(t int) float64 { return -80 * float64(1-min(t/5, 1)) },
	}
	for name, getDisturbance := range disturbances {
		for _, slope := range []float64{0, 30} {
			for _, rowCount := range []int{60, 400} { // with and without seasonal indexes
				getMean := func(t int) float64 { return 200 + slope*float64(t) + 60*math.Sin(2*math.Pi*float64(t)/12) }
				f := forecastMonthly(t, generateValues(3, rowCount, 1, func(t, _ int, noise float64) float64 { return getMean(t) + getDisturbance(t) + noise }), 12)
				for step := range 12 {
					checkNear(t, fmt.Sprintf("%s, slope %g, %d rows: the forecast", name, slope, rowCount), f.Point.At(step, 0), getMean(rowCount+step), 6)
				}
			}
		}
	}
}

func TestShortStableSeasonIsNotDamped(t *testing.T) {
	getMean := func(t int) float64 { return 1000 + 200*math.Sin(2*math.Pi*float64(t)/12) }
	totalError := 0.0
	for seed := range uint64(10) {
		f := forecastMonthly(t, generateValues(seed, 60, 1, func(t, _ int, noise float64) float64 { return getMean(t) + 40*noise }), 12)
		for step := range 12 {
			totalError += math.Abs(f.Point.At(step, 0) - getMean(60+step))
		}
	}
	// The mean of five values at each phase has an expected absolute error of 40·√(2/5π).
	if meanError, expected := totalError/120, 40*math.Sqrt(2/(5*math.Pi)); meanError > 1.3*expected {
		t.Errorf("the mean absolute error is %g, and that of the seasonal means is %g", meanError, expected)
	}
}

// getDecemberPeak returns a monthly mean that doubles in the last month of each year.
func getDecemberPeak(t int) float64 { return 700 * float64(1+t%12/11) }

func TestOnlyFallFromPeakIsNoLevelShift(t *testing.T) {
	for seed := range uint64(4) {
		f := forecastMonthly(t, generateValues(seed, 24, 1, func(t, _ int, noise float64) float64 { return getDecemberPeak(t) * (1 + noise/20) }), 1)
		checkNear(t, "the forecast for January", f.Point.At(0, 0), 700, 200)
	}
}

func TestSeriesLaunchedAtPeakDoesNotFallTwice(t *testing.T) {
	values := generateValues(4, 64, 8, func(t, _ int, noise float64) float64 { return getDecemberPeak(t) * (1 + noise/20) })
	mapRows(values, 0, 0, 59, getMissing)
	checkNear(t, "the forecast for January", forecastMonthly(t, values, 9).Point.At(8, 0), 700, 200)
}
