package regress

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
)

// hasSharedSources screens for the group lasso. It reports whether a few outlying sources hold most
// of the excess of the squared t-statistics over their null expectation.
func (f *fold) hasSharedSources(s Settings, e estimate) bool {
	const (
		minRobustScore = 4   // in robust standard deviations of the sums
		minExcessShare = 0.5 // of the outlying sources
	)
	sums := f.sumSquaredTBySource(s.Lags, e)
	median := stats.Median(slices.Clone(sums))
	degreesOfFreedom := float64(s.Lags * len(f.responses))
	nullMean := min(degreesOfFreedom, median) // whitening removes a part of the error variance
	deviations := list.Map(sums, func(sum float64) float64 { return math.Abs(sum - median) })
	cutoff := median + minRobustScore*max(stats.NormalScale*stats.Median(deviations), math.Sqrt(2*degreesOfFreedom))
	var outlyingExcess, totalExcess float64
	for _, sum := range sums {
		totalExcess += sum - nullMean
		if sum > cutoff {
			outlyingExcess += sum - nullMean
		}
	}
	return outlyingExcess > max(0, minExcessShare*totalExcess)
}

// sumSquaredTBySource returns each source's squared t-statistics, summed over the lags and the equations.
// It whitens the error factors first, since a spurious correlation with a common shock recurs in every equation.
func (f *fold) sumSquaredTBySource(lags int, e estimate) []float64 {
	const maxSquaredT = 9 // so that a source is outlying by the number of its effects, not by one large effect
	predictorCount := f.countPredictors(lags)
	coefficients, gradient := toMatrix(e.columns, predictorCount), linalg.New(predictorCount, len(f.responses))
	f.getImputedLoss(lags).ComputeNegativeGradient(gradient.Dense(), coefficients.Dense())
	f.errorFactors.scaleColumns(gradient, 1)
	sums, precision := make([]float64, f.Sources), float64(f.rows)/(e.residualScale*e.residualScale)
	for i := f.countPredictors(0); i < predictorCount; i++ {
		source, _ := f.locatePredictor(i)
		variance := f.getGramEntry(i, i)
		for j, negativeGradient := range gradient.Row(i) {
			if isOwnLag := f.Own && f.responses[j] == source; variance > 0 && !isOwnLag {
				score := negativeGradient + variance*coefficients.At(i, j)
				sums[source] += min(precision*score*score/variance, maxSquaredT)
			}
		}
	}
	return sums
}
