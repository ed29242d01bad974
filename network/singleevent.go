package network

import (
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

// boundSingleEvent returns a lower bound on the p-value of a test that rests on one row, and otherwise 0. Two unrelated
// outliers coincide with a probability of about rank/n, however large they are, as with the unadjusted splits
// of many stocks. A smaller p-value needs the test without that row.
//
// whitened has the cause's whitened coefficients in equation j, and scores the part of those that the residuals hold.
func (w *waldTester) boundSingleEvent(c *cause, j int, whitened, scores []float64, test fTest) float64 {
	const minChiSquared, maxShare, minRemainingLeverage = 10, 0.5, 0.01
	squareSum := sumSquares(whitened)
	if w.isClassical || test.statistic*float64(test.df1) < minChiSquared || squareSum == 0 {
		return 0
	}
	fitted, restricted := make([]float64, w.x.Rows), slices.Clone(w.residuals.Row(j))
	for k, value := range whitened {
		linalg.Axpy(value, c.basis.Row(k), fitted)
		linalg.Axpy(value-scores[k], c.basis.Row(k), restricted)
	}
	for _, t := range w.missingRows[j] {
		fitted[t] = 0
	}
	total, largest := linalg.Dot(fitted, restricted), 0
	for t, value := range fitted {
		if value*restricted[t] > fitted[largest]*restricted[largest] {
			largest = t
		}
	}
	share := min(1, fitted[largest]*restricted[largest]*invert(total))
	if share <= maxShare {
		return 0
	}
	test.statistic *= (1 - share) * (1 - share) / max(minRemainingLeverage, 1-fitted[largest]*fitted[largest]/squareSum)
	return min(test.computePValue(), float64(test.df1)/float64(w.x.Rows))
}

// winsorizeResponses returns the system with each response bounded within a few robust standard deviations of its
// autoregression, or s itself if none is beyond. Selection would otherwise fit an outlier with any predictor that
// has one in the same row, and then add others that cancel that predictor in the remaining rows.
func (s *system) winsorizeResponses(autoregressions []solve.Column) *system {
	const maxDeviations = 5
	residuals, winsorized := s.computeErrors(autoregressions), *s
	winsorized.responses, winsorized.cross = s.responses.Clone(), s.cross.Clone()
	var isChanged atomic.Bool
	parallel.Do(residuals.Rows, func(_, j int) {
		row, observedCount := residuals.Row(j), s.x.Rows-len(s.missingRows[j])
		squares := floats.MulTo(make([]float64, len(row)), row, row)
		variance := computeInlierShare(squares, observedCount) * floats.Sum(squares) / float64(observedCount)
		bound := maxDeviations * math.Sqrt(variance)
		for t, residual := range row {
			if math.Abs(residual) > bound {
				change := math.Copysign(bound, residual) - residual
				winsorized.responses.Row(j)[t] += change
				for k := range s.predictors.Rows {
					winsorized.cross.Row(j)[k] += change * s.predictors.At(k, t)
				}
				isChanged.Store(true)
			}
		}
	})
	if !isChanged.Load() {
		return s
	}
	return &winsorized
}
