package varfit_test

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

const oneDay = 24 * time.Hour

// getSpacedDate returns the date of a row of newSpacedPanel, for rows that are dayCount days apart.
func getSpacedDate(row, dayCount int) time.Time {
	return time.Date(2013, 1, 7+row*dayCount, 0, 0, 0, 0, time.UTC)
}

func TestRecurringDatesAreForecast(t *testing.T) {
	const rowCount, stepCount = 4 * 365, 365
	easterSundays := []string{"2013-03-31", "2014-04-20", "2015-04-05", "2016-03-27", "2017-04-16"}
	for name, isEvent := range map[string]func(date time.Time) bool{
		"day 1 of the month":    func(date time.Time) bool { return date.Day() == 1 },
		"last day of the month": func(date time.Time) bool { return date.AddDate(0, 0, 1).Day() == 1 },
		"day 25 of the month or the preceding business day": func(date time.Time) bool {
			return date.Day() == 25 && date.Weekday()%6 != 0 || date.Weekday() == time.Friday && (date.Day() == 23 || date.Day() == 24)
		},
		"day 25 of December": func(date time.Time) bool { return date.Month() == time.December && date.Day() == 25 },
		"Thursday 4 of November": func(date time.Time) bool {
			return date.Month() == time.November && date.Weekday() == time.Thursday && (date.Day()-1)/7 == 3
		},
		"Easter -2": func(date time.Time) bool {
			return slices.Contains(easterSundays, date.AddDate(0, 0, 2).Format(time.DateOnly))
		},
	} {
		t.Run(name, func(t *testing.T) {
			getMean := func(t int) float64 {
				mean := -20 * float64(t%7/5)
				if isEvent(getSpacedDate(t, 1)) {
					mean += 60
				}
				return mean
			}
			m := fitModel(t, newSpacedPanel(t, generateValues(1, rowCount, 1, func(t, _ int, noise float64) float64 { return getMean(t) + noise }), oneDay), varfit.Options{})
			if !slices.Contains(m.ListEvents(), name) {
				t.Errorf("the events are %q", m.ListEvents())
			}
			f := computeForecast(t, m, stepCount)
			for step := range stepCount {
				checkNear(t, "the forecast for "+f.Labels[step], f.Point.At(step, 0), getMean(rowCount+step), 3)
			}
		})
	}
}

// buildPayDayModel returns the model of white noise that rises on the first day of each month, by 100 ± 20.
func buildPayDayModel(t *testing.T, rowCount int, o varfit.Options) (*varfit.Model, *mat.Dense) {
	values := generateValues(2, 730, 1, func(t, _ int, noise float64) float64 {
		if getSpacedDate(t, 1).Day() == 1 {
			return 100 + 20*noise
		}
		return noise
	})
	return fitModel(t, newSpacedPanel(t, values, oneDay).Slice(0, rowCount), o), values
}

func TestEventHasItsOwnVarianceInIntervalsAndPaths(t *testing.T) {
	const payDayStep = 25 // 1 February 2015
	m, _ := buildPayDayModel(t, 730, varfit.Options{})
	f := must(m.Forecast(t.Context(), 30, varfit.ForecastOptions{PathCount: 500}))(t)
	draws := make([]float64, len(f.Paths))
	for k, path := range f.Paths {
		draws[k] = path.At(payDayStep, 0)
	}
	checkNear(t, "the forecast of the pay day", f.Point.At(payDayStep, 0), 100, 12)
	checkNear(t, "the deviation of its interval", (f.Upper.At(payDayStep, 0)-f.Lower.At(payDayStep, 0))/3.92, 20, 7)
	checkNear(t, "the deviation of its paths", stat.StdDev(draws, nil), 20, 7)
	checkInterval(t, f, payDayStep-3, 0, 12)
	if m, _ = buildPayDayModel(t, 730, varfit.Options{Season: varfit.NoSeason}); m.ListEvents() != nil {
		t.Errorf("NoSeason leaves the events %q", m.ListEvents())
	}
}

func TestEventsSurviveSavingAndNewRows(t *testing.T) {
	m, values := buildPayDayModel(t, 695, varfit.Options{}) // the last rows hold a pay day
	var file bytes.Buffer
	loaded, complete := must(varfit.Load(must(&file, m.Save(&file))(t)))(t), newSpacedPanel(t, values, oneDay)
	if !mat.Equal(computeForecast(t, loaded, 40).Upper, computeForecast(t, m, 40).Upper) {
		t.Error("the loaded model forecasts differently")
	}
	expected, actual := computeForecast(t, must(m.MovedTo(complete))(t), 40), computeForecast(t, must(loaded.MovedTo(complete.Slice(695, 730)))(t), 40)
	checkNear(t, "the distance between the forecasts", computeDistance(actual.Point, expected.Point), 0, 1e-8)
}

func TestRandomWalksSeldomHaveEvents(t *testing.T) {
	const seriesCount = 40
	m := fitModel(t, newSpacedPanel(t, cumulateRows(generateValues(3, 1100, seriesCount, func(_, _ int, noise float64) float64 { return noise })), oneDay), varfit.Options{})
	withEvents := map[string]bool{}
	for _, coefficient := range m.ListCoefficients() {
		if coefficient.Block == "event" {
			withEvents[coefficient.To] = true
		}
	}
	if len(withEvents) > 2 {
		t.Errorf("%d of %d random walks have events: %q", len(withEvents), seriesCount, m.ListEvents())
	}
}

func TestWeek53DoesNotRepeatChangeOfWeek52(t *testing.T) {
	getMean := func(t int) float64 {
		if (getSpacedDate(t, 7).YearDay()-1)/7 == 50 {
			return 400
		}
		return 100
	}
	for _, rowCount := range []int{300, 420} { // 31 December 2018 is in the forecast, and then in the data
		f := computeForecast(t, fitModel(t, newSpacedPanel(t, generateValues(4, rowCount, 1, func(t, _ int, noise float64) float64 { return getMean(t) + 5*noise }), 7*oneDay), varfit.Options{}), 52)
		for step := range 52 {
			checkNear(t, "the forecast for "+f.Labels[step], f.Point.At(step, 0), getMean(rowCount+step), 12)
		}
	}
}

func TestSmoothMonthlyCycleIsForecast(t *testing.T) {
	getMean := func(t int) float64 { return 5 * math.Exp(-float64(getSpacedDate(t, 1).Day()-1)/10) }
	f := computeForecast(t, fitModel(t, newSpacedPanel(t, generateValues(5, 730, 1, func(t, _ int, noise float64) float64 { return getMean(t) + noise }), oneDay), varfit.Options{}), 90)
	for step := range 90 {
		checkNear(t, "the forecast for "+f.Labels[step], f.Point.At(step, 0), getMean(730+step), 1)
	}
}

func TestSeasonIsFoundWhereMostRowsAreEmpty(t *testing.T) {
	getMean := func(t int) float64 { return 100 + 30*math.Sin(2*math.Pi*float64(t)/12) }
	for seed := range uint64(5) {
		draws := generateValues(seed, 240, 1, func(_, _ int, noise float64) float64 { return noise })
		f := forecastMonthly(t, generateValues(6, 240, 1, func(t, _ int, noise float64) float64 {
			if t < 239 && draws.At(t, 0) < 0.3 {
				return math.NaN()
			}
			return getMean(t) + noise
		}), 12)
		for step := range 12 {
			checkNear(t, "the forecast", f.Point.At(step, 0), getMean(240+step), 5)
		}
	}
}

func TestHolidayIsFoundWithoutWeeklyCycle(t *testing.T) {
	values := generateValues(7, 1060, 1, func(t, _ int, noise float64) float64 {
		if date := getSpacedDate(t, 1); date.Month() == time.December && date.Day() == 25 {
			return 0
		}
		return 200 + 10*noise
	})
	f := computeForecast(t, fitModel(t, newSpacedPanel(t, values, oneDay), varfit.Options{}), 30)
	checkNear(t, "the forecast for 25 December", f.Point.At(slices.Index(f.Labels, "2015-12-25"), 0), 0, 10)
}

func TestSingleOutlierIsNotRepeatedNextYear(t *testing.T) {
	values := generateValues(8, 730, 30, func(t, j int, noise float64) float64 {
		if t == 20*j+50 {
			return 6000
		}
		return 200 + 40*float64(t%7/5) + 10*noise
	})
	if upper := mat.Max(computeForecast(t, fitModel(t, newSpacedPanel(t, values, oneDay), varfit.Options{}), 365).Upper); upper > 450 {
		t.Errorf("the largest upper bound is %g", upper)
	}
}

// Each calendar skips one day, which must not displace the weekly cycle.
func TestWeeklyCycleFollowsDateAcrossHoliday(t *testing.T) {
	getMean := func(at time.Time) float64 {
		return 200*float64(1+2/(1+at.Weekday())) - 10*math.Abs(float64(at.Hour()-12))
	}
	for name, hours := range map[string][]int{"office hours": {9, 10, 11, 12, 13, 14, 15, 16}, "business days": {0}} {
		var times []time.Time
		for dayIndex := range 7 * 40 {
			if isHoliday := dayIndex%35 == 21 || dayIndex == 7*39; dayIndex%7 < 5 && !isHoliday {
				for _, hour := range hours {
					times = append(times, getSpacedDate(dayIndex, 1).Add(time.Duration(hour)*time.Hour))
				}
			}
		}
		values := generateValues(9, len(times), 1, func(t, _ int, noise float64) float64 { return getMean(times[t]) + 3*noise })
		f := computeForecast(t, fitModel(t, must(panel.NewDated(values, nil, times))(t), varfit.Options{}), 5*len(hours))
		for step, label := range f.Labels {
			at := getSpacedDate(7*40+step/len(hours), 1).Add(time.Duration(hours[step%len(hours)]) * time.Hour)
			checkNear(t, name+": the forecast for "+label, f.Point.At(step, 0), getMean(at), 25)
		}
	}
}

func TestSmoothYearlyCycleOfWeeklyRowsIsForecast(t *testing.T) {
	getMean := func(t int) float64 { return 30 * math.Sin(2*math.Pi*float64(7*t)/365.2425) }
	f := computeForecast(t, fitModel(t, newSpacedPanel(t, generateValues(10, 260, 1, func(t, _ int, noise float64) float64 { return getMean(t) + 15*noise }), 7*oneDay), varfit.Options{}), 52)
	for step := range 52 {
		checkNear(t, "the forecast for "+f.Labels[step], f.Point.At(step, 0), getMean(260+step), 12)
	}
}

func TestEventLeavesClosedWeekdayAtZero(t *testing.T) {
	values := generateValues(11, 730, 1, func(t, _ int, noise float64) float64 {
		switch date := getSpacedDate(t, 1); {
		case date.Weekday() == time.Sunday:
			return 0
		case date.Day() == 1:
			return 400 + 10*noise
		}
		return 200 + 10*noise
	})
	f := computeForecast(t, fitModel(t, newSpacedPanel(t, values, oneDay), varfit.Options{}), 90)
	checkNear(t, "the forecast for Sunday 1 February", f.Point.At(slices.Index(f.Labels, "2015-02-01"), 0), 0, 2)
	checkNear(t, "the forecast for Wednesday 1 April", f.Point.At(slices.Index(f.Labels, "2015-04-01"), 0), 400, 20)
}
