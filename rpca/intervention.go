package rpca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/stats"
)

// This file tests one column for a lasting fault (intervention analysis). Under an offset, a gain or a stuck
// value, the error of the column's prediction is an affine function of that prediction, from one row on.

const (
	// minFaultLength is the number of observations that a lasting fault covers at least.
	minFaultLength = stepWindow
	// minFaultSize is the median absolute error under a fault, in standard deviations, from which it is confirmed.
	minFaultSize = 5
)

// intervention is a column's regression without a range of its observations, and the fault that best explains the errors there.
type intervention struct {
	rowRange
	predictions, errors []float64 // at every observation
	effects             []float64 // the error that the fault would cause at every observation
	errorScale, size    float64   // as in fault
}

// findFaults returns the column's ranges that pass the tests of a lasting fault. They may overlap.
func (r *columnRegression) findFaults() (faults []fault) {
	const minObservations = 6 * stepWindow
	if len(r.columns) < 2 || len(r.values) < minObservations {
		return nil
	}
	_, errors := r.predictResponse(rowRange{})
	visited := map[rowRange]bool{}
	constant := findLongestRun(r.values, func(first, value float64) bool { return value == first })
	for _, proposal := range append(proposeRanges(errors), constant) {
		if candidate, ok := r.refineRange(proposal, visited); ok {
			if f, ok := r.confirmFault(candidate); ok {
				faults = append(faults, f)
			}
		}
	}
	return faults
}

// refineRange alternates between the fit without a range and the range that its fault explains best.
// It fails at a range that is too short, too long, already visited, or without large errors.
func (r *columnRegression) refineRange(heldOut rowRange, visited map[rowRange]bool) (intervention, bool) {
	const (
		maxIterations = 4
		minSize       = 2    // lower than minFaultSize, since the fit may still include a part of the fault
		minErrorScale = 1e-3 // in column scales; the ridge leaves errors of this size
	)
	for iteration := 1; ; iteration++ {
		if visited[heldOut] || heldOut.getLength() < minFaultLength || 2*heldOut.getLength() > len(r.values) {
			return intervention{}, false
		}
		visited[heldOut] = true
		c := intervention{rowRange: heldOut}
		c.predictions, c.errors = r.predictResponse(heldOut)
		size, scale := r.measureErrors(c.errors, heldOut)
		c.errorScale = max(scale, minErrorScale)
		c.size = size / c.errorScale
		if c.size < minSize {
			return intervention{}, false
		}
		c.fitEffects()
		next := c.findAffectedRange()
		if next == heldOut || iteration == maxIterations {
			return c, true
		}
		heldOut = next
	}
}

// measureErrors returns the median absolute error in the range heldOut, and the standard deviation of an
// out-of-sample error, from the errors outside it.
func (r *columnRegression) measureErrors(errors []float64, heldOut rowRange) (size, scale float64) {
	const probability, normalQuantile = 0.75, 1.1503 // of the absolute value; it tolerates a second fault
	inside, outside := heldOut.splitValues(errors)
	meanLeverage := float64(len(r.columns)) / float64(len(outside))
	return computeAbsoluteQuantile(inside, 0.5), computeAbsoluteQuantile(outside, probability) / normalQuantile / (1 - meanLeverage)
}

// fitEffects regresses the errors in the range on the predictions, by iteratively reweighted least squares.
func (c *intervention) fitEffects() {
	const iterations = 3
	predictions, errors := c.predictions[c.start:c.end], c.errors[c.start:c.end]
	offset, slope := stats.Median(slices.Clone(errors)), 0.0
	weights := make([]float64, len(errors))
	for range iterations {
		for i, prediction := range predictions {
			weights[i] = errors[i] - offset - slope*prediction
		}
		cutoff := wideCutoff * stats.NormalScale * computeAbsoluteQuantile(slices.Clone(weights), 0.5)
		for i, residual := range weights {
			square := residual * residual / (cutoff * cutoff)
			weights[i] = 1 / (1 + square*square)
		}
		// A zero cutoff or constant predictions leave the estimate as it is.
		if newOffset, newSlope := stat.LinearRegression(predictions, errors, weights, false); isObserved(newSlope) && !math.IsInf(newSlope, 0) {
			offset, slope = newOffset, newSlope
		}
	}
	c.effects = floats.ScaleTo(make([]float64, len(c.predictions)), slope, c.predictions)
	floats.AddConst(offset, c.effects)
}

// findAffectedRange returns the range in which the fault lowers the sum of the absolute errors most.
func (c *intervention) findAffectedRange() rowRange {
	gains := make([]float64, len(c.errors))
	for i, value := range c.errors {
		gains[i] = math.Abs(value) - math.Abs(value-c.effects[i])
	}
	affected := findMaxSumRange(gains)
	// Fewer observations beyond a boundary cannot show a step.
	if affected.start <= stepWindow/2 {
		affected.start = 0
	}
	if len(gains)-affected.end <= stepWindow/2 {
		affected.end = len(gains)
	}
	return affected
}

// isAbrupt reports whether the errors jump at each boundary of the range. Those of a regression that
// merely extrapolates grow gradually.
func (c *intervention) isAbrupt() bool {
	const (
		minStep                    = 4        // in standard deviations of the steps outside the range
		minStepShare, minJumpShare = 0.7, 0.5 // of the effect: between windows, and between adjacent observations
	)
	_, steps := c.splitValues(computeStepSizes(c.errors))
	stepScale := stats.Quantile(steps, tailProbability) / normalTailQuantile
	hasJump := func(index int, effect float64) bool {
		step, jump := computeStep(c.errors, index), c.errors[index]-c.errors[index-1]
		return math.Abs(step) > minStep*stepScale && step/effect > minStepShare && jump/effect > minJumpShare
	}
	return (c.start == 0 || hasJump(c.start, computeWindowMedian(c.effects, c.start))) &&
		(c.end == len(c.errors) || hasJump(c.end, -computeWindowMedian(c.effects, c.end-stepWindow)))
}

// confirmFault tests a candidate: its errors are large, abrupt and explained by its effects, and they are
// particular to its column, which the others predict elsewhere.
func (r *columnRegression) confirmFault(c intervention) (fault, bool) {
	const (
		maxRelativeError = 0.5  // errorScale over the column's scale outside the range
		minRelativeSize  = 0.2  // the median absolute error over that scale
		maxStuckResidual = 1e-3 // in standard deviations; only a constant value is explained this exactly
		maxResidual      = 2.5  // the median absolute residual of the effects, in standard deviations, per unit of drift
		minSizePerDrift  = 4
		minDominance     = 0.93
	)
	residuals := floats.SubTo(make([]float64, c.getLength()), c.errors[c.start:c.end], c.effects[c.start:c.end])
	residual := computeAbsoluteQuantile(residuals, 0.5) / c.errorScale
	_, healthy := c.splitValues(r.values)
	isPiecewiseConstant := 2*len(slices.Compact(slices.Clone(healthy))) < len(healthy) // as a setpoint is
	relativeError := c.errorScale / estimateScale(healthy, 0)
	if c.size < minFaultSize*max(1, residual) || relativeError > maxRelativeError || c.size*relativeError < minRelativeSize {
		return fault{}, false
	}
	// A value can stick at the signal's own level, without a jump.
	if isStuck := residual <= maxStuckResidual; isStuck && isPiecewiseConstant || !isStuck && !c.isAbrupt() {
		return fault{}, false
	}
	f := fault{
		column: r.columns[len(r.columns)-1], rows: r.rows[c.start:c.end], predictions: c.predictions[c.start:c.end],
		errorScale: c.errorScale, size: c.size, dominance: r.computeDominance(c.rowRange), drift: r.computeDrift(c.rowRange),
	}
	return f, f.dominance > minDominance && f.size > minSizePerDrift*f.drift && residual < maxResidual*max(1, f.drift)
}

// computeDominance returns the response's standardized leave-one-out error in the range heldOut, over the
// largest of any variable. By the Cauchy–Schwarz inequality, a shift of one variable is largest in its own error.
func (r *columnRegression) computeDominance(heldOut rowRange) float64 {
	errors := r.computeLeaveOneOutErrors(heldOut, len(r.columns))
	sizes := make([]float64, errors.Rows)
	for k := range sizes {
		sizes[k] = computeAbsoluteQuantile(errors.Row(k)[heldOut.start:heldOut.end], 0.5)
	}
	return sizes[len(sizes)-1] / floats.Max(sizes)
}

// computeDrift returns the median size of the predictors' own leave-one-out errors in the range heldOut,
// in standard deviations. It is about 0.7 if their relations hold there.
func (r *columnRegression) computeDrift(heldOut rowRange) float64 {
	errors := r.computeLeaveOneOutErrors(heldOut, len(r.columns)-1)
	sizes := make([]float64, errors.Rows)
	for k := range sizes {
		size, scale := r.measureErrors(errors.Row(k), heldOut)
		sizes[k] = size / max(scale, math.SmallestNonzeroFloat64)
	}
	return stats.Median(sizes)
}
