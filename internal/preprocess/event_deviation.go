package preprocess

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
)

const daysPerWeek = 7

// groupRowsByWeekday returns the rows that have a level.
func groupRowsByWeekday(levels []float64, times []statespace.Time) (rows [daysPerWeek][]int) {
	for row, at := range times {
		if isObserved(levels[row]) {
			rows[at.Date.Weekday()] = append(rows[at.Date.Weekday()], row)
		}
	}
	return rows
}

// maskClosedWeekdays sets the levels to NaN on the weekdays on which they never vary, such as a shop's Sundays. It returns those weekdays' bits.
func maskClosedWeekdays(levels []float64, times []statespace.Time) (closed uint8) {
	for weekday, rows := range groupRowsByWeekday(levels, times) {
		if len(rows) == 0 || slices.ContainsFunc(rows, func(row int) bool { return levels[row] != levels[rows[0]] }) {
			continue
		}
		closed |= 1 << weekday
		for _, row := range rows {
			levels[row] = math.NaN()
		}
	}
	return closed
}

// computeDeviations returns the levels' distances from the median of the month around them, less the median distance
// on their weekday, and each row's scale, which is the typical distance on its weekday. It overwrites the levels.
func computeDeviations(levels []float64, times []statespace.Time) (deviations, scales []float64) {
	const monthWidth, minScaleShare = 29, 0.25
	rowsByWeekday := groupRowsByWeekday(levels, times)
	deviations = make([]float64, len(levels))
	for range 2 { // the first pass finds the weekly cycle, which would bias the running median
		subtractRunningMedian(deviations, levels, monthWidth)
		for _, rows := range rowsByWeekday {
			median := stats.Median(list.Pick(deviations, rows))
			for _, row := range rows {
				levels[row], deviations[row] = levels[row]-median, deviations[row]-median
			}
		}
	}
	scales = make([]float64, len(levels))
	minScale := minScaleShare * computeMeanSize(stats.DropMissing(deviations))
	for _, rows := range rowsByWeekday {
		scale := max(computeMeanSize(list.Pick(deviations, rows)), minScale, math.SmallestNonzeroFloat64)
		for _, row := range rows {
			scales[row] = scale
		}
	}
	return deviations, scales
}

// computeMeanSize overwrites the values, and returns their mean absolute deviation, in which outliers are bounded.
func computeMeanSize(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return sumAbsoluteDeviations(values) / float64(len(values))
}

// subtractRunningMedian sets dst to each value less the median of the observed ones among the width around it.
func subtractRunningMedian(dst, values []float64, width int) {
	sorted := make([]float64, 0, width+1)
	for t := -width / 2; t < len(values); t++ {
		if entering := t + width/2; entering < len(values) && isObserved(values[entering]) {
			index, _ := slices.BinarySearch(sorted, values[entering])
			sorted = slices.Insert(sorted, index, values[entering])
		}
		if leaving := t - width/2 - 1; leaving >= 0 && isObserved(values[leaving]) {
			index, _ := slices.BinarySearch(sorted, values[leaving])
			sorted = slices.Delete(sorted, index, index+1)
		}
		if t < 0 {
			continue
		}
		if dst[t] = values[t]; isObserved(values[t]) {
			dst[t] -= (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
		}
	}
}
