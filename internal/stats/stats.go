// Package stats has the descriptive statistics and tests that several packages share.
package stats

import (
	"math"
	"slices"
)

// NormalScale converts a median absolute deviation to the standard deviation of a normal distribution.
const NormalScale = 1.482602218505602

// Median returns the median of values, or 0 if there are none. It reorders values, which must not hold NaN.
func Median(values []float64) float64 { return Quantile(values, 0.5) }

// Quantile returns the quantile of values at the probability, interpolated linearly between order
// statistics, or 0 if there are none. It takes linear time and reorders values, which must not hold NaN.
func Quantile(values []float64, probability float64) float64 {
	if len(values) == 0 {
		return 0
	}
	position := probability * float64(len(values)-1)
	index := int(position)
	lower := OrderStatistic(values, index)
	fraction := position - float64(index)
	if fraction == 0 {
		return lower
	}
	return (1-fraction)*lower + fraction*slices.Min(values[index+1:])
}

// OrderStatistic returns the value that would be at the index if values were sorted. It partitions
// values about that index (Hoare's selection algorithm).
func OrderStatistic(values []float64, index int) float64 {
	low, high := 0, len(values)-1
	for low < high {
		a, b, c := values[low], values[(low+high)/2], values[high]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i++
				j--
			}
		}
		if index > j && index < i {
			break
		}
		if index <= j {
			high = j
		} else {
			low = i
		}
	}
	return values[index]
}

// DropMissing returns a copy of values without its NaNs.
func DropMissing(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}
