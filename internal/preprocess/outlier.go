package preprocess

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
)

const (
	// outlierRanges is the distance of an outlier from the median, in interquartile ranges (McCracken and Ng, 2016).
	outlierRanges = 10
	// normalRange is the interquartile range of a standard normal distribution.
	normalRange = 1.35
	// minOutlierSample is the number of values below which none is an outlier.
	minOutlierSample = 12
)

// DefaultTailMultiple keeps a series with recurring spikes from losing them: an outlier is also this
// many times as far from the median as the series' own 99th percentile.
const DefaultTailMultiple = 3

// FitOutlierRule returns the rule for a column of stationary values, in which NaN is skipped.
// The carry threshold continues the tail as a power law, as far again as from the median to the 99th
// percentile. A series that barely varies, such as an indicator, has no outliers.
func FitOutlierRule(column []float64, tailMultiple float64) statespace.OutlierRule {
	values := stats.DropMissing(column)
	n := len(values)
	if n < minOutlierSample {
		return statespace.OutlierRule{}
	}
	// Values that all lie this near their mean are taken as normal, which spares the order statistics.
	const maxNormalScore, maxScorePerRoot = 4.5, 0.4
	mean, deviation := stat.MeanStdDev(values, nil)
	if max(floats.Max(values)-mean, mean-floats.Min(values)) < min(maxNormalScore, maxScorePerRoot*math.Sqrt(float64(n)))*deviation {
		threshold := outlierRanges * normalRange * deviation
		return statespace.OutlierRule{Center: mean, Threshold: threshold, CarryThreshold: threshold}
	}
	center := stats.OrderStatistic(values, n/2)
	interquartile := stats.OrderStatistic(values[n/2:], n-1-n/4-n/2) - stats.OrderStatistic(values[:n/2], n/4)
	if interquartile == 0 {
		return statespace.OutlierRule{}
	}
	for t, v := range values {
		values[t] = math.Abs(v - center)
	}
	tail := stats.OrderStatistic(values, n-1-max(n/100, statespace.MaxOutlierRun))
	threshold := max(outlierRanges*interquartile, tailMultiple*tail)
	return statespace.OutlierRule{Center: center, Threshold: threshold, CarryThreshold: max(threshold, tail*tail/(interquartile/2))}
}

// RemoveOutliers replaces with NaN each value of the column that is an outlier by the rule and is
// not part of a longer run of extreme values. It returns their rows.
func RemoveOutliers(column []float64, rule statespace.OutlierRule) (rows []int) {
	for t := 0; t < len(column) && rule.Threshold > 0; t++ {
		from := t
		for t < len(column) && math.Abs(column[t]-rule.Center) > rule.Threshold {
			t++
		}
		if t-from > statespace.MaxOutlierRun {
			continue
		}
		for row := from; row < t; row++ {
			column[row] = math.NaN()
			rows = append(rows, row)
		}
	}
	return rows
}

// ComputeMaxGap returns the most consecutive missing values that are imputed in data of rowCount rows.
func ComputeMaxGap(rowCount int) int { return min(max(rowCount/10, statespace.MaxOutlierRun), MaxGap) }

// MaxGap bounds ComputeMaxGap.
const MaxGap = 12
