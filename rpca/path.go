package rpca

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
)

// holdoutShare is the share of the observed entries that one fold holds out.
const holdoutShare = 0.1

// drawFolds returns disjoint sets of y's observed entries to hold out, as row-major indexes: one set,
// or several if y is small.
func drawFolds(y linalg.Matrix, seed uint64) [][]int {
	const (
		targetHoldoutCount = 4000 // resolves a difference of about 1% in the validation loss
		maxFolds           = 5
	)
	folds := make([][]int, int(clamp(math.Round(targetHoldoutCount/(holdoutShare*countObserved(y))), 1, maxFolds)))
	rng := rand.New(rand.NewPCG(seed, holdoutStream))
	for k, value := range y.Data {
		if index := int(rng.Float64() / holdoutShare); index < len(folds) && !math.IsNaN(value) {
			folds[index] = append(folds[index], k)
		}
	}
	return folds
}

// holdoutStream identifies the random stream that draws held-out entries.
const holdoutStream = 0x72706361

// maskEntries returns a copy of y in which the entries at the row-major indexes are missing.
func maskEntries(y linalg.Matrix, indexes []int) linalg.Matrix {
	training := y.Clone()
	for _, k := range indexes {
		training.Data[k] = math.NaN()
	}
	return training
}

// computeLoss returns the validation loss of an error in column scales. It is absolute and truncated,
// because the held-out entries include outliers that no model predicts.
func computeLoss(standardizedError float64) float64 {
	const maxLoss = 1
	return min(math.Abs(standardizedError), maxLoss)
}

// computeLosses returns the validation losses of predictions of y at the row-major indexes.
func computeLosses(y, predictions linalg.Matrix, indexes []int) []float64 {
	losses := make([]float64, len(indexes))
	for k, index := range indexes {
		losses[k] = computeLoss(y.Data[index] - predictions.Data[index])
	}
	return losses
}

// isSignificantlyLower reports whether losses are below baseline by the share minGain, and by a paired t-test.
func isSignificantlyLower(losses, baseline []float64, minGain float64) bool {
	const criticalValue = 2
	mean, deviation := stat.MeanStdDev(floats.SubTo(make([]float64, len(losses)), baseline, losses), nil)
	return mean > minGain*stat.Mean(baseline, nil) && mean > criticalValue*deviation/math.Sqrt(float64(len(losses)))
}

// pathPoint is a state of the first fold's fit on the regularization path.
type pathPoint struct {
	model          factorModel
	faults         []int // entries that the fit treats as missing
	isOutlier      []bool
	minError       float64 // as in outlierRule
	regularization float64
	losses         []float64 // of every fold's held-out entries, without the serial correction
	isSerial       bool      // imputations use the adjacent rows too
}

// The regularization path, in units of a column's leave-one-out residual variance.
const (
	maxRegularization  = 2.0
	minRegularization  = 0.1 // below this the predictions no longer change
	regularizationStep = 0.7
)

// path is a standardized matrix to validate the factor model on. Its indexes are in row-major order.
type path struct {
	y          linalg.Matrix
	outliers   []int // the first step's
	folds      [][]int
	reportStep func()
}

// findBestPoint follows the regularization path on every fold, one EM step at a time, and returns
// the point with the lowest validation loss. The rank rises as the regularization falls.
// The fits treat the entries at the indexes faults as missing.
func (p path) findBestPoint(ctx context.Context, faults []int) pathPoint {
	const (
		maxSteps    = 100
		minGain     = 0.002 // the relative fall in the loss that justifies a higher rank
		stallGain   = 0.02  // a smaller relative fall ends the steps at one regularization
		maxFailures = 3
	)
	minError := getMinError(p.y, faults)
	fits := make([]*factorFit, len(p.folds))
	for k, heldOut := range p.folds {
		fits[k] = newFactorFit(maskEntries(p.y, slices.Concat(heldOut, faults)), p.outliers)
		fits[k].rule.minError = minError
	}
	var best pathPoint
	previousLoss := math.Inf(1)
	regularization, failures := maxRegularization, 0
	for range maxSteps {
		var losses []float64
		for k, fit := range fits {
			fit.runMaximizationStep(regularization)
			fit.runExpectationStep()
			losses = append(losses, computeLosses(p.y, fit.completed, p.folds[k])...)
		}
		p.reportStep()
		loss := floats.Sum(losses)
		if best.isOutlier == nil || isSignificantlyLower(losses, best.losses, minGain) {
			best = pathPoint{model: fits[0].factorModel, faults: faults, minError: minError, isOutlier: slices.Clone(fits[0].isOutlier), regularization: regularization, losses: losses}
			failures = 0
		} else if regularization < regularizationStep { // above this, the next component may not have entered yet
			failures++
		}
		if loss >= (1-stallGain)*previousLoss {
			regularization *= regularizationStep
		}
		previousLoss = loss
		if failures == maxFailures || regularization < minRegularization || ctx.Err() != nil {
			break
		}
	}
	return best
}

// getMinError returns the prediction error, in column scales, below which no entry is excluded. If
// much of y is missing, an entry has few others to confirm it, and a true extreme cannot be told
// from a moderate outlier. Excluding it would then lose the only information on its neighbors.
func getMinError(y linalg.Matrix, faults []int) float64 {
	const maxMissingShare, grossError = 1.0 / 3, 2
	if len(faults) > 0 || countObserved(y) >= (1-maxMissingShare)*float64(y.Rows*y.Cols) {
		return 0
	}
	return grossError
}

// resumeFit returns the fit at a point of y's path, after an expectation step without the entries heldOut.
func resumeFit(y linalg.Matrix, point pathPoint, heldOut []int) *factorFit {
	fit := allocateFactorFit(maskEntries(y, slices.Concat(heldOut, point.faults)), point.model, slices.Clone(point.isOutlier))
	fit.rule.minError = point.minError
	fit.runExpectationStep()
	return fit
}

// confirmFaults returns the point's faults that are outliers under its model. The others can be the
// tail of a healthy column, and masking that would shrink the column's scale and inflate its scores.
func confirmFaults(y linalg.Matrix, point pathPoint) []int {
	if len(point.faults) == 0 {
		return nil
	}
	fit := allocateFactorFit(y, point.model, slices.Clone(point.isOutlier))
	fit.markOutliers(point.faults)
	fit.rule = outlierRule{threshold: fitThreshold, isSticky: true}
	fit.runExpectationStep()
	return slices.DeleteFunc(slices.Clone(point.faults), func(index int) bool { return !fit.isOutlier[index] })
}

// refitPoint continues EM from a point of the path on all of y's entries.
func refitPoint(ctx context.Context, y linalg.Matrix, point pathPoint, threshold float64, reportStep func()) *factorFit {
	const steps = 4
	point.faults = confirmFaults(y, point)
	fit := resumeFit(y, point, nil)
	for step := 0; step < steps && ctx.Err() == nil; step++ {
		fit.runMaximizationStep(point.regularization)
		fit.runExpectationStep()
		reportStep()
	}
	// With the parameters fixed, a stricter rule can no longer exclude more and more of a heavy tail.
	fit.y, fit.rule = y, outlierRule{threshold: threshold, minError: fit.rule.minError}
	if len(point.faults) > 0 { // they are too many to find again, so an extra step only clears the false ones
		fit.markOutliers(point.faults)
		fit.rule.isSticky = true
		fit.runExpectationStep()
	}
	fit.runExpectationStep()
	if point.isSerial {
		fit.applySerialCorrection()
	}
	return fit
}
