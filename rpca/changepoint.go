package rpca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/stats"
)

// stepWindow is the number of observations on each side whose medians measure a step. A median of five ignores two spikes.
const stepWindow = 5

// computeWindowMedian returns the median of the stepWindow values from start, or of those within the slice.
func computeWindowMedian(values []float64, start int) float64 {
	var window [stepWindow]float64
	count := copy(window[:], values[max(start, 0):min(start+stepWindow, len(values))])
	return stats.Median(window[:count])
}

// computeStep returns the change in the level of values from before the index, which must be interior.
func computeStep(values []float64, index int) float64 {
	return computeWindowMedian(values, index) - computeWindowMedian(values, index-stepWindow)
}

// computeStepSizes returns the absolute step at each index, and zero within stepWindow of either end.
func computeStepSizes(values []float64) []float64 {
	medians, sizes := make([]float64, len(values)), make([]float64, len(values))
	for i := 0; i+stepWindow <= len(values); i++ {
		medians[i] = computeWindowMedian(values, i)
		if i >= stepWindow {
			sizes[i] = math.Abs(medians[i] - medians[i-stepWindow])
		}
	}
	return sizes
}

// proposeRanges returns the ranges between the likely change points of errors: its ends, its largest steps,
// and the extremes of its cumulative sum, which find a shift whose steps are masked by noise.
func proposeRanges(errors []float64) (ranges []rowRange) {
	points := append(findLargestSteps(errors), 0, len(errors))
	sums := floats.CumSum(make([]float64, len(errors)), errors)
	for i := range sums {
		sums[i] -= sums[len(sums)-1] * float64(i+1) / float64(len(sums))
	}
	points = append(points, floats.MinIdx(sums)+1, floats.MaxIdx(sums)+1)
	slices.Sort(points)
	for k, start := range points {
		for _, end := range points[k+1:] {
			ranges = append(ranges, rowRange{start, end})
		}
	}
	return ranges
}

// findLargestSteps returns the indexes of the minCount largest steps in the level of values, and of further
// ones that are far above the typical step.
func findLargestSteps(values []float64) (indexes []int) {
	const minCount, maxCount, criticalValue = 1, 4, 4
	sizes := computeStepSizes(values)
	minStep := criticalValue * stats.NormalScale * stats.Median(slices.Clone(sizes))
	for range maxCount {
		peak := floats.MaxIdx(sizes)
		if sizes[peak] == 0 || len(indexes) >= minCount && sizes[peak] < minStep {
			break
		}
		// Medians locate a step only to within half a window.
		index := peak - stepWindow/2
		for i := index + 1; i <= peak+stepWindow/2; i++ {
			if math.Abs(values[i]-values[i-1]) > math.Abs(values[index]-values[index-1]) {
				index = i
			}
		}
		indexes = append(indexes, index)
		clear(sizes[peak-stepWindow : peak+stepWindow])
	}
	return indexes
}

// findLongestRun returns the longest range of values that all match its first.
func findLongestRun(values []float64, matches func(first, value float64) bool) (longest rowRange) {
	start := 0
	for i, value := range values {
		if !matches(values[start], value) {
			start = i
		}
		if i+1-start > longest.getLength() {
			longest = rowRange{start, i + 1}
		}
	}
	return longest
}

// findMaxSumRange returns the range of values with the largest sum (Kadane's algorithm).
func findMaxSumRange(values []float64) (best rowRange) {
	start, sum, maxSum := 0, 0.0, 0.0
	for i, value := range values {
		if sum <= 0 {
			start, sum = i, 0
		}
		sum += value
		if sum > maxSum {
			best, maxSum = rowRange{start, i + 1}, sum
		}
	}
	return best
}

// computeAbsoluteQuantile returns a quantile of the absolute values. It overwrites values.
func computeAbsoluteQuantile(values []float64, probability float64) float64 {
	for i, value := range values {
		values[i] = math.Abs(value)
	}
	return stats.Quantile(values, probability)
}
