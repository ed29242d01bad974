package rpca

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

// The factor model treats rows as independent. If they are ordered, as in a time series, the adjacent
// rows show what a row's own entries cannot, such as a factor whose columns are all missing there.
// The serial correction takes the rows for a random walk whose steps have the model's covariance,
// up to a factor. A row's prior mean is then the mean of the adjacent rows.

// validateSerialCorrection returns a point of y's path with the correction, if that lowers the loss at
// the entries that the point's fit has held out, and otherwise the point unchanged. A corrected
// point usually gains from a higher rank, so it follows the path further.
func validateSerialCorrection(ctx context.Context, y linalg.Matrix, point pathPoint, heldOut []int) pathPoint {
	const minRankGain = 0.02 // the relative fall in the loss that justifies a higher rank
	if y.Rows < 2 {
		return point
	}
	fit := resumeFit(y, point, heldOut)
	baseline, regularization, minGain := computeLosses(y, fit.completed, heldOut), point.regularization, 0.0
	for ctx.Err() == nil {
		// Only the correction's part in the span of the factors reaches the low-rank part.
		coefficients := scaleRows(linalg.MulNT(fit.basis, fit.computeSerialCorrection(linalg.Matrix{})), fit.gains)
		predictions := scaleColumns(linalg.MulTN(coefficients, fit.basis), fit.noiseScales)
		linalg.Axpy(1, fit.completed.Data, predictions.Data)
		losses := computeLosses(y, predictions, heldOut)
		if !isSignificantlyLower(losses, baseline, minGain) {
			break
		}
		point.model, point.isOutlier = fit.factorModel, slices.Clone(fit.isOutlier)
		point.regularization, point.isSerial = regularization, true
		baseline, minGain = losses, minRankGain
		regularization *= regularizationStep * regularizationStep
		if regularization < minRegularization {
			break
		}
		fit.runMaximizationStep(regularization)
		fit.runExpectationStep()
	}
	return point
}

// applySerialCorrection excludes the outliers that only the adjacent rows reveal, and corrects the completed matrix.
func (f *factorFit) applySerialCorrection() {
	errors := linalg.New(f.y.Rows, f.y.Cols)
	correction := f.computeSerialCorrection(errors)
	f.serialScores = f.findSpikes(scaleColumns(errors, f.noiseScales))
	for index := range f.serialScores {
		f.isOutlier[index] = true
	}
	if len(f.serialScores) > 0 {
		correction = f.computeSerialCorrection(linalg.Matrix{})
	}
	linalg.Axpy(1, scaleColumns(correction, f.noiseScales).Data, f.completed.Data)
}

// findSpikes returns the scores, by row-major index, of the gross errors that last for one row.
// errors are the differences of the included entries from their serial predictions, and zero elsewhere.
func (f *factorFit) findSpikes(errors linalg.Matrix) map[int]float64 {
	const (
		minError     = 3   // in column scales
		minStepShare = 0.5 // of the error; a level shift differs from only one adjacent row
	)
	scores, columns := map[int]float64{}, errors.Transposed()
	for j := range columns.Rows {
		sizes := make([]float64, 0, columns.Cols)
		for _, value := range columns.Row(j) {
			if value != 0 {
				sizes = append(sizes, math.Abs(value))
			}
		}
		scale := max(stats.Quantile(sizes, tailProbability)/normalTailQuantile, math.Sqrt(minNoiseVariance))
		for i, value := range columns.Row(j) {
			differsFrom := func(row int) bool {
				return row < 0 || row == f.y.Rows || (f.y.At(i, j)-f.completed.At(row, j))/value > minStepShare
			}
			if math.Abs(value) > max(minError, f.rule.threshold*scale) && differsFrom(i-1) && differsFrom(i+1) {
				scores[i*errors.Cols+j] = value / scale
			}
		}
	}
	return scores
}

// computeSerialCorrection returns the change in the whitened completed matrix. It takes red-black
// Gauss–Seidel sweeps, so few that the middle of a long gap keeps its values. Unless errors is empty or the
// fit is mean-field, it sets the included entries of errors to their whitened leave-one-out errors.
func (f *factorFit) computeSerialCorrection(errors linalg.Matrix) linalg.Matrix {
	const sweepCount = 4
	whitened, conditioners := f.whitenCompleted(), f.newConditioners()
	corrected := whitened.Clone()
	for pass := range 2 * sweepCount {
		parallel.Do(expectationTasks, func(worker, task int) {
			c, first := conditioners[worker], task*f.y.Rows/expectationTasks
			for i := first + (first+pass)%2; i < (task+1)*f.y.Rows/expectationTasks; i += 2 {
				c.interpolateRow(corrected, i)
				if errors.Rows > 0 && !f.meanField {
					floats.DivTo(errors.Row(i), c.gradient, c.diagonal)
					for _, j := range c.excluded {
						errors.Set(i, j, 0)
					}
				}
			}
		})
	}
	linalg.Axpy(-1, whitened.Data, corrected.Data)
	return corrected
}

// interpolateRow sets the missing entries and the outliers of row i to their conditional means around the adjacent rows.
func (c *conditioner) interpolateRow(whitened linalg.Matrix, i int) {
	f, row := c.fit, whitened.Row(i)
	c.excluded = c.excluded[:0]
	for j, value := range f.y.Row(i) {
		if math.IsNaN(value) || f.isOutlier[i*f.y.Cols+j] {
			c.excluded = append(c.excluded, j)
		}
	}
	// The first and the last row have one adjacent row, which counts twice.
	last := whitened.Rows - 1
	previous, next := whitened.Row(max(i-1, 1-i)), whitened.Row(min(i+1, 2*last-i-1))
	copy(c.values, row)
	linalg.Axpy(-0.5, previous, c.values)
	linalg.Axpy(-0.5, next, c.values)
	if f.meanField {
		c.refineMeans()
	} else {
		copy(c.diagonal, f.precisionDiagonal)
		c.marginalizeExcluded()
		c.solveMeans()
	}
	for _, j := range c.excluded {
		row[j] = c.values[j] + (previous[j]+next[j])/2
	}
}
