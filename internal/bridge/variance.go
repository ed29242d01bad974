package bridge

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
)

const (
	// The shares of an error's variance that follow the indicators, in its period and in the one before.
	currentShare, laggedShare = 0.3, 0.1
	// recentShare is the weight of the errors' exponential average beside their long-run variance, and recentRate its rate.
	recentShare, recentRate = 0.5, 0.1
)

// computeVarianceFactor returns the factor of an error's variance, given the aggregates of its period and of the
// one before. It grows with their mean squared z-score, since an equation errs most when its indicators move most.
func (e *Equation) computeVarianceFactor(current, lagged []float64) float64 {
	factor := 1 - currentShare - laggedShare
	return factor + currentShare*e.computeMeanSquaredScore(current) + laggedShare*e.computeMeanSquaredScore(lagged)
}

// computeMeanSquaredScore skips the aggregates that are missing or constant, and returns 1 if all are.
func (e *Equation) computeMeanSquaredScore(aggregates []float64) float64 {
	const maxSquareRatio = 25 // to the median square, or to 1, so that one indicator's outlier does not decide
	squares := make([]float64, 0, len(aggregates))
	for j, aggregate := range aggregates {
		if e.Scales[j] > 0 && !math.IsNaN(aggregate) {
			score := (aggregate - e.Centers[j]) / e.Scales[j]
			squares = append(squares, score*score)
		}
	}
	if len(squares) == 0 {
		return 1
	}
	bound, total := maxSquareRatio*max(1, stats.Median(squares)), 0.0
	for _, square := range squares {
		total += min(square, bound)
	}
	return total / float64(len(squares))
}

// estimateErrorScale sets ErrorScale from the sample's cross-validated errors.
func (e *Equation) estimateErrorScale(s sample, errors []float64) {
	indicatorCount := len(e.Centers)
	squares := list.Map(list.Range(0, len(errors)), func(i int) float64 {
		predictors := s.predictors.Row(i)[1:]
		return errors[i] * errors[i] / e.computeVarianceFactor(predictors[:indicatorCount], predictors[indicatorCount:])
	})
	longRun := stat.Mean(squares, nil)
	recent := longRun
	for _, square := range squares {
		recent += recentRate * (square - recent)
	}
	// The last factor is the variance of Student's t on about as many degrees of freedom as there are periods.
	count := float64(len(errors))
	e.ErrorScale = math.Sqrt(((1-recentShare)*longRun + recentShare*recent) * (count + 2) / max(1, count-2))
}
