package varfit_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
)

// forecastMonthly returns the default forecast of monthly values.
func forecastMonthly(t testing.TB, values *mat.Dense, stepCount int) *varfit.Forecast {
	return computeForecast(t, fitModel(t, newMonthlyPanel(t, values), varfit.Options{}), stepCount)
}

// checkInterval checks that the interval of series 0 at a step holds the truth, and is at most maxWidth wide.
func checkInterval(t testing.TB, f *varfit.Forecast, step int, truth, maxWidth float64) {
	t.Helper()
	if lower, upper := f.Lower.At(step, 0), f.Upper.At(step, 0); !(lower <= truth && truth <= upper && upper-lower <= maxWidth) {
		t.Errorf("the interval at step %d is %g to %g, expected one around %g of width at most %g", step+1, lower, upper, truth, maxWidth)
	}
}

func TestPeriodOfUndatedRowsIsFound(t *testing.T) {
	for _, period := range []int{4, 7, 12, 18, 108} {
		t.Run(fmt.Sprint(period), func(t *testing.T) {
			profile := generateValues(3, period, 1, func(_, _ int, noise float64) float64 { return 5 * noise })
			values := generateValues(4, 12*period, 3, func(t, _ int, noise float64) float64 { return profile.At(t%period, 0) + noise })
			if periods := fitModel(t, newUndatedPanel(t, values), varfit.Options{}).ListPeriods(); !slices.Equal(periods, []float64{float64(period)}) {
				t.Errorf("periods are %v", periods)
			}
		})
	}
}

func TestUndatedAutoregressionHasNoPeriod(t *testing.T) {
	for seed := range uint64(20) {
		values := simulateVAR(seed, buildRing(int(1+seed%4), 0.3, -0.6), 60+20*int(seed))
		if periods := fitModel(t, newUndatedPanel(t, values), varfit.Options{}).ListPeriods(); periods != nil {
			t.Errorf("seed %d: periods are %v", seed, periods)
		}
	}
}

func TestShortTrendIsContinued(t *testing.T) {
	for _, rowCount := range []int{8, 13, 20} {
		f := forecastMonthly(t, generateValues(5, rowCount, 1, func(t, _ int, noise float64) float64 { return 100 + 10*float64(t) + noise }), 3)
		truth := 100 + 10*float64(rowCount+2)
		checkNear(t, fmt.Sprintf("the forecast from %d rows", rowCount), f.Point.At(2, 0), truth, 6)
		checkInterval(t, f, 2, truth, 1000/float64(rowCount))
	}
}

func TestIntervalOfExactSeasonFollowsItsNoise(t *testing.T) {
	getMean := func(t int) float64 { return 30 * math.Sin(2*math.Pi*float64(t)/12) }
	f := forecastMonthly(t, generateValues(6, 120, 1, func(t, _ int, noise float64) float64 { return getMean(t) + noise }), 12)
	for step := range 12 {
		checkInterval(t, f, step, getMean(120+step), 2*3.92)
	}
}

func TestExponentialDecayAndGrowthAreContinued(t *testing.T) {
	decay := generateValues(7, 120, 1, func(t, _ int, noise float64) float64 { return 1000 * math.Pow(0.96, float64(t)) * (1 + noise/50) })
	checkInterval(t, forecastMonthly(t, decay, 12), 11, 1000*math.Pow(0.96, 131), 2.5)

	getMean := func(t int) float64 { return 50*math.Pow(1.04, float64(t)) - 100 } // signed, so it has no logarithm
	growth := generateValues(8, 90, 1, func(t, _ int, noise float64) float64 { return getMean(t) + noise/5 })
	checkNear(t, "the forecast of growth", forecastMonthly(t, growth, 6).Point.At(5, 0), getMean(95), 0.01*getMean(95))
}

func TestCrashIsNotExtrapolatedAsTrend(t *testing.T) {
	const rowCount, drift, crash = 400, 1.0, -9.0
	level, momentum := -100.0, 0.0
	values := generateValues(9, rowCount, 1, func(t, _ int, noise float64) float64 {
		momentum = 0.97*momentum + 0.2*noise
		if level += drift + momentum + noise; t == rowCount-1 {
			level += crash
		}
		return level
	})
	before := forecastMonthly(t, values.Slice(0, rowCount-1, 0, 1).(*mat.Dense), 25).Point.At(24, 0)
	// The linear response to an innovation is above 4 here. Only three standard deviations of the crash are amplified.
	checkNear(t, "the forecast's response to the crash", (forecastMonthly(t, values, 24).Point.At(23, 0)-before)/crash, 2, 1)
}

func TestRateThatFellToZeroHasAdditiveInterval(t *testing.T) {
	logRate := 0.0
	values := generateValues(10, 200, 1, func(t, _ int, noise float64) float64 {
		if logRate = 0.95*logRate + 0.1*noise; t >= 196 {
			return 0.12
		}
		return 6 * math.Exp(logRate)
	})
	checkInterval(t, forecastMonthly(t, values, 12), 11, 0.12, 0.75*mat.Max(values))
}

func TestZerosBeforeLaunchAreLeftOut(t *testing.T) {
	values := generateValues(11, 130, 1, func(_, _ int, noise float64) float64 { return math.Round(200 + 14*noise) })
	mapRows(values, 0, 0, 110, func(int, float64) float64 { return 0 })
	data := newMonthlyPanel(t, values)
	m := fitModel(t, data, varfit.Options{})
	f := computeForecast(t, m, 12)
	checkInterval(t, f, 11, 200, 150)
	checkNear(t, "the forecast from the same data", computeForecast(t, must(m.MovedTo(data))(t), 12).Point.At(11, 0), f.Point.At(11, 0), 1e-9)
	checkNear(t, "the caller's first value", values.At(0, 0), 0, 0)
}

func TestIndicatorStaysBetweenZeroAndOne(t *testing.T) {
	f := forecastMonthly(t, generateValues(12, 120, 1, func(_, _ int, noise float64) float64 { return min(1, max(0, math.Ceil(noise))) }), 12)
	if lower, upper := mat.Min(f.Lower), mat.Max(f.Upper); lower != 0 || upper != 1 {
		t.Errorf("the bounds run from %g to %g", lower, upper)
	}
}

func TestCeilingBoundsOnlySeriesThatShowIt(t *testing.T) {
	computeLastBound := func(getValue func(t, _ int, noise float64) float64) float64 {
		return forecastMonthly(t, generateValues(18, 100, 1, getValue), 12).Upper.At(11, 0)
	}
	share := computeLastBound(func(t, _ int, noise float64) float64 { return 1 / (1 + math.Exp(7-float64(t)/10+noise/20)) })
	percentage := computeLastBound(func(_, _ int, noise float64) float64 { return min(100, 99+noise) })
	price := computeLastBound(func(t, _ int, noise float64) float64 { return 48 + float64(t)/2 + noise/2 })
	if share > 1 || percentage > 100 || price < 103 {
		t.Errorf("the upper bounds of a share, a percentage and a price that nears 100 are %g, %g and %g", share, percentage, price)
	}
}

func TestOnlySignedQuantityGetsNegativeBound(t *testing.T) {
	for name, isSigned := range map[string]bool{"gdp_growth": true, "CPI YoY": true, "exchange rate": false, "sales": false} {
		data := newMonthlyPanel(t, cumulateRows(generateValues(19, 60, 1, func(_, _ int, noise float64) float64 { return noise/5 - 0.1 })))
		minimum := mat.Min(data.Values)
		mapRows(data.Values, 0, 0, 60, func(_ int, v float64) float64 { return v - minimum + 0.1 })
		data.Names = []string{name}
		if lower := computeForecast(t, fitModel(t, data, varfit.Options{}), 12).Lower.At(11, 0); lower < 0 != isSigned {
			t.Errorf("%s has the lower bound %g", name, lower)
		}
	}
}

func TestYearlyPeakLeavesOtherWeeksAlone(t *testing.T) {
	const rowCount, peakWeek = 4*52 + 10, 30
	values := generateValues(13, rowCount, 1, func(_, _ int, noise float64) float64 { return 100 + 5*noise })
	data := newSpacedPanel(t, values, 7*24*time.Hour)
	for row := range rowCount {
		if data.Season(row) == peakWeek {
			data.Values.Set(row, 0, 400)
		}
	}
	points := slices.Sorted(slices.Values(mat.Col(nil, 0, computeForecast(t, fitModel(t, data, varfit.Options{}), 52).Point)))
	checkNear(t, "the lowest forecast", points[0], 100, 12)
	checkNear(t, "the second highest forecast", points[50], 100, 12)
	checkNear(t, "the peak", points[51], 400, 40)
}

func TestWhiteNoiseAmongRandomWalksGetsItsMean(t *testing.T) {
	levels := make([]float64, 20)
	values := generateValues(14, 300, len(levels), func(_, j int, noise float64) float64 {
		if levels[j] += noise; j > 0 {
			return levels[j]
		}
		return noise
	})
	values.Set(299, 0, 3)
	f := forecastMonthly(t, values, 12)
	checkNear(t, "the first forecast", f.Point.At(0, 0), 0, 0.5)
	checkInterval(t, f, 11, 0, 1.25*3.92)
}

func TestNewSeriesWithFewValuesIsForecast(t *testing.T) {
	for name, offset := range map[string]func(t int) float64{"stationary": func(int) float64 { return 0 }, "trending": func(t int) float64 { return float64(t) }} {
		t.Run(name, func(t *testing.T) {
			values := generateValues(15, 100, 6, func(t, _ int, noise float64) float64 { return 50 + offset(t) + noise })
			mapRows(values, 0, 0, 96, getMissing)
			checkInterval(t, forecastMonthly(t, values, 2), 1, 50+offset(101), 40)
		})
	}
}

func TestSeasonSurvivesFewOrScatteredValues(t *testing.T) {
	const rowCount = 120
	getMean := func(t int) float64 { return 100 + 30*math.Sin(2*math.Pi*float64(t)/12) }
	draws := generateValues(17, rowCount, 1, func(_, _ int, noise float64) float64 { return noise })
	for name, isMissing := range map[string]func(t int) bool{
		"15 last values": func(t int) bool { return t < rowCount-15 },
		"half missing":   func(t int) bool { return t < rowCount-1 && draws.At(t, 0) > 0 },
	} {
		t.Run(name, func(t *testing.T) {
			f := forecastMonthly(t, generateValues(16, rowCount, 3, func(t, j int, noise float64) float64 {
				if j == 0 && isMissing(t) {
					return math.NaN()
				}
				return getMean(t) + noise
			}), 12)
			for step := range 12 {
				checkNear(t, "the forecast", f.Point.At(step, 0), getMean(rowCount+step), 8)
				checkInterval(t, f, step, getMean(rowCount+step), 80)
			}
		})
	}
}

func TestRecentLevelShiftOfStationarySeriesIsFollowed(t *testing.T) {
	for _, seriesCount := range []int{1, 12} {
		values := generateValues(20, 500, seriesCount, func(_, _ int, noise float64) float64 { return 100 + 10*noise })
		mapRows(values, 0, 490, 500, func(_ int, v float64) float64 { return v + 80 })
		checkNear(t, fmt.Sprintf("the forecast among %d series", seriesCount), forecastMonthly(t, values, 3).Point.At(2, 0), 180, 25)
	}
}
