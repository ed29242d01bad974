package backtest

import (
	"math"
	"math/bits"
	"slices"

	"github.com/varfit/varfit/panel"
)

// minCycleCount is the number of cycles that the training rows must span for a period to count as repeated.
const minCycleCount = 2

// selectSeasonalPeriod returns the period of the seasonal naive benchmark and of MASE's scale, or 0.
// It is the fit's longest given period, or else the calendar's. For intraday data it is the week instead of
// the day if the weekly naive has the lower error on the training rows.
func (j *Job) selectSeasonalPeriod() int {
	calendar, trainingRowCount := j.Data.Index.Calendar, j.Origins[0]+1
	period := calendar.Period()
	isGiven := j.Options.Fit.Season > 0
	if isGiven {
		period = slices.Max(append([]int{j.Options.Fit.Season}, j.Options.Fit.AdditionalSeasons...))
	}
	if period >= trainingRowCount {
		return 0
	}
	week := period * (7 - bits.OnesCount8(calendar.Closed))
	if isGiven || period == 0 || calendar.Unit != panel.Seconds || trainingRowCount < minCycleCount*week {
		return period
	}
	dailyErrors, weeklyErrors := j.computeNaiveErrors(period), j.computeNaiveErrors(week)
	logRatioSum := 0.0
	for column := range dailyErrors {
		if logRatio := math.Log(weeklyErrors[column] / dailyErrors[column]); !math.IsNaN(logRatio) {
			logRatioSum += logRatio
		}
	}
	if logRatioSum < 0 {
		return week
	}
	return period
}

// computeNaiveErrors returns, for each modeled series, the mean of |x[t] − x[t−lag]| over the rows
// up to the first origin. It is NaN for a series without such a pair.
func (j *Job) computeNaiveErrors(lag int) []float64 {
	sums, counts := make([]float64, j.ModeledCount), make([]float64, j.ModeledCount)
	for start, end := range j.Data.Slice(0, j.Origins[0]+1).Spans() {
		for row := start + lag; row < end; row++ {
			current, lagged := j.actuals.Values.RawRowView(row), j.actuals.Values.RawRowView(row-lag)
			for column := range sums {
				if change := math.Abs(current[column] - lagged[column]); !math.IsNaN(change) {
					sums[column] += change
					counts[column]++
				}
			}
		}
	}
	for column := range sums {
		sums[column] /= counts[column]
	}
	return sums
}

// forecastNaive writes to each step of path the column's latest actual value at the same phase of a
// cycle of the period, or NaN if the origin's run has none. A period of 1 gives the random walk.
func (j *Job) forecastNaive(path []float64, column, origin, period int) {
	start, _ := j.findRun(origin)
	for step := range path {
		if period > 0 && step >= period {
			path[step] = path[step-period]
			continue
		}
		path[step] = math.NaN()
		for row := origin + 1 + step - period; period > 0 && row >= start && math.IsNaN(path[step]); row -= period {
			path[step] = j.actuals.Values.At(row, column)
		}
	}
}
