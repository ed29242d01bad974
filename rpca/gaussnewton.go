package rpca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// This file is the factorization's fast start. If the low-rank part is well conditioned and
// incoherent, and all lines have one scale, a randomized SVD finds every component at once, and the
// Gauss–Newton matrix is close to block diagonal. A step then updates both factors in one pass over
// the data, with three matrix products and no inner iteration.

// jointFit is the state of the fast start. The fit is rowFactorᵀ·columnFactor.
type jointFit struct {
	y                       linalg.Matrix
	rowFactor, columnFactor linalg.Matrix // rank × lines; columnFactor's rows are orthonormal
	rows, columns           jointLines
	noise, floor            float64 // as in model; noise was measured before the last step
	cutoff                  float64 // on a typical line's residuals
	stepSize, momentum      float64
	tasks                   []jointTask
}

// jointLines is the state of the rows, or of the columns, after the last step.
type jointLines struct {
	step         linalg.Matrix // rank × lines
	shares       []float64     // each line's mean weight
	errors       []float64     // each line's estimated root mean square error before the step
	cutoffScales []float64
}

func newJointLines(rank, count int) jointLines {
	return jointLines{step: linalg.New(rank, count), shares: make([]float64, count), errors: make([]float64, count), cutoffScales: newOnes(count).Data}
}

// jointTask is the workspace and the partial sums of one range of rows.
type jointTask struct {
	residual, rowGradient, columnGradient linalg.Matrix
	weights, columnWeights                []float64
	sizes                                 histogram
}

// runFastStart returns a fit of y with most of the residual removed, or nil if y does not suit the fast start.
func (s *search) runFastStart(y linalg.Matrix, floor float64) *jointFit {
	const (
		minSize            = 64  // rows and columns; a smaller matrix is cheap by any method
		minDecay           = 0.7 // a slower fall of both the noise and the error in one step ends the iteration
		minSteps, maxSteps = 2, 60
		firstCutoff        = 4 // in standard deviations, since the sketch's error is heavy-tailed
		minTotalDecay      = 0.2
		minShare           = 0.6 // of a line's weight, below which its fit may have diverged
	)
	if min(y.Rows, y.Cols) < minSize {
		return nil
	}
	f := &jointFit{y: y, floor: floor, stepSize: 1, rowFactor: linalg.New(0, y.Rows), columnFactor: linalg.New(0, y.Cols)}
	if !f.initializeFactors(s.work) {
		return nil
	}
	firstNoise := f.noise
	f.allocateWorkspace()
	f.sampleNoise()
	f.cutoff = firstCutoff * f.noise
	for step := 0; step < maxSteps && !f.isExact() && s.ctx.Err() == nil; step++ {
		previousNoise, previousError := f.noise, f.getMaxError()
		s.reportStep()
		f.updateFactors()
		if step >= minSteps && !(f.noise < minDecay*previousNoise || f.getMaxError() < minDecay*previousError) {
			break
		}
		f.tuneStep()
	}
	if f.noise < minTotalDecay*firstNoise && min(floats.Min(f.rows.shares), floats.Min(f.columns.shares)) >= minShare {
		return f
	}
	return nil
}

// getMaxError returns an upper estimate of the error of the worst line, or of the noise if that is larger.
func (f *jointFit) getMaxError() float64 {
	return max(f.noise, floats.Max(f.rows.errors), floats.Max(f.columns.errors))
}

// isExact allows for the last step, which followed the measurement and cut the error several times.
func (f *jointFit) isExact() bool { return f.getMaxError() <= 2*maxExactNoise*f.floor }

// allocateWorkspace splits the rows into a fixed number of tasks, so that sums have the same order at any thread count.
func (f *jointFit) allocateWorkspace() {
	const (
		entriesPerTask, maxTasks = 64 << 10, 32
		maxHeight                = 36 // up to this, a matrix product reads its right operand without packing it
	)
	y, rank := f.y, f.rowFactor.Rows
	f.rows, f.columns = newJointLines(rank, y.Rows), newJointLines(rank, y.Cols)
	f.tasks = make([]jointTask, min(maxTasks, max(2, y.Rows*y.Cols/entriesPerTask&^1)))
	height := min(maxHeight, getBlockHeight(y.Cols))
	for k := range f.tasks {
		f.tasks[k] = jointTask{
			residual: linalg.New(height, y.Cols), rowGradient: linalg.New(height, rank), columnGradient: linalg.New(rank, y.Cols),
			weights: make([]float64, y.Cols), columnWeights: make([]float64, y.Cols),
		}
	}
}

// updateFactors takes one step, and measures the noise and the errors of the fit before it.
func (f *jointFit) updateFactors() {
	y, basis := f.y, f.columnFactor.Transposed()
	parallel.Do(len(f.tasks), func(_, k int) {
		f.accumulateGradients(&f.tasks[k], k*y.Rows/len(f.tasks), (k+1)*y.Rows/len(f.tasks), basis)
	})
	total := &f.tasks[0]
	for k := 1; k < len(f.tasks); k++ {
		linalg.Axpy(1, f.tasks[k].columnGradient.Data, total.columnGradient.Data)
		linalg.Axpy(1, f.tasks[k].columnWeights, total.columnWeights)
		total.sizes.merge(&f.tasks[k].sizes)
	}
	floats.ScaleTo(f.columns.shares, 1/float64(y.Rows), total.columnWeights)

	// The row step covers the span of columnFactor, so the column step leaves that out.
	gradient := total.columnGradient
	linalg.Gemm(gradient, -1, linalg.Mul(gradient, basis), false, f.columnFactor, false, 1)
	gram := linalg.MulNT(f.rowFactor, f.rowFactor)
	meanSquares := make([]float64, gram.Rows)
	for k := range meanSquares {
		meanSquares[k] = gram.At(k, k) / float64(y.Rows)
	}
	linalg.Gemm(f.columns.step, f.stepSize, invertGram(gram), false, gradient, false, f.momentum)
	linalg.Axpy(1, f.rows.step.Data, f.rowFactor.Data)
	linalg.Axpy(1, f.columns.step.Data, f.columnFactor.Data)

	// The median residual falls faster than the largest, which the cutoff must still admit.
	const minCutoffDecay = 0.3
	previousCutoff := f.cutoff
	f.noise = max(total.sizes.estimateDeviation(0), f.floor)
	f.cutoff = max(searchCutoff*f.noise, minCutoffDecay*previousCutoff)
	f.rows.updateErrors(slices.Repeat([]float64{1 / float64(y.Cols)}, gram.Rows), previousCutoff, f.cutoff)
	f.columns.updateErrors(meanSquares, previousCutoff, f.cutoff)

	// The step is orthogonal to the factor, so the loss of orthonormality is of second order.
	const maxDrift = 1e-3
	if linalg.Dot(f.columns.step.Data, f.columns.step.Data) > maxDrift*float64(gradient.Rows) {
		previous := f.columnFactor.Clone()
		linalg.Orthonormalize(f.columnFactor)
		f.rowFactor = linalg.Mul(linalg.MulNT(f.columnFactor, previous), f.rowFactor)
	}
}

// updateErrors estimates each line's error from its step, and widens the cutoffs of the lines that
// converge more slowly than the others. meanSquares are those of the other factor's rows, which are
// nearly orthogonal.
func (l *jointLines) updateErrors(meanSquares []float64, previousCutoff, cutoff float64) {
	const (
		minRelativeShare = 0.8 // of the mean share; below it the cutoff has truncated the line's step
		cutoffGrowth     = 2
	)
	clear(l.errors)
	squares := make([]float64, len(l.errors))
	for k, meanSquare := range meanSquares {
		copy(squares, l.step.Row(k))
		linalg.MulEach(squares, squares)
		linalg.Axpy(meanSquare, squares, l.errors)
	}
	minShare := minRelativeShare * floats.Sum(l.shares) / float64(len(l.shares))
	for i, square := range l.errors {
		l.errors[i] = math.Sqrt(square)
		if l.shares[i] < minShare {
			l.errors[i] = max(l.errors[i], cutoffGrowth*previousCutoff*l.cutoffScales[i]/searchCutoff)
		}
		l.cutoffScales[i] = max(1, searchCutoff*l.errors[i]/cutoff)
	}
}

// tuneStep sets the step size and momentum of Polyak's heavy-ball method. The Gauss–Newton matrix is
// a product of two projections, onto the tangent space and onto the inliers, so its eigenvalues lie
// between the edge of Wachter's law and 1.
func (f *jointFit) tuneStep() {
	const (
		leverageMargin = 1.3 // lines with more than the mean leverage converge more slowly
		minEigenvalue  = 0.1
	)
	tangent := min(1, leverageMargin*countParameters(f.rowFactor.Rows, f.y)/float64(f.y.Rows*f.y.Cols))
	inlier := min(1, floats.Sum(f.rows.shares)/float64(f.y.Rows))
	edge := math.Sqrt(tangent*inlier) + math.Sqrt((1-tangent)*(1-inlier))
	root := math.Sqrt(max(minEigenvalue, 1-edge*edge))
	f.stepSize = 4 / ((1 + root) * (1 + root))
	f.momentum = (1 - root) * (1 - root) / ((1 + root) * (1 + root))
}

// accumulateGradients sets the steps of the rows from to to−1, and t's sums over them. basis is
// columnFactor's transpose.
func (f *jointFit) accumulateGradients(t *jointTask, from, to int, basis linalg.Matrix) {
	t.columnGradient.Zero()
	clear(t.columnWeights)
	t.sizes = newHistogram(f.floor)
	rank, columns := f.rowFactor.Rows, f.y.Cols
	for first := from; first < to; first += t.residual.Rows {
		last := min(first+t.residual.Rows, to)
		residual, rowGradient := t.residual.Slice(0, last-first, 0, columns), t.rowGradient.Slice(0, last-first, 0, rank)
		coefficients := f.rowFactor.Slice(0, rank, first, last)
		residual.CopyFrom(f.y.Slice(first, last, 0, columns))
		linalg.Gemm(residual, -1, coefficients, true, f.columnFactor, false, 1)
		for i := range residual.Rows {
			const sampleLength = 8 // entries of each row that measure the noise
			row := residual.Row(i)
			start := (first + i) * sampleLength % (columns - sampleLength)
			t.sizes.add(row[start : start+sampleLength])
			linalg.Downweight(t.weights, row, f.columns.cutoffScales, f.cutoff*f.rows.cutoffScales[first+i])
			linalg.Axpy(1, t.weights, t.columnWeights)
			f.rows.shares[first+i] = floats.Sum(t.weights) / float64(columns)
		}
		linalg.Gemm(rowGradient, 1, residual, false, basis, false, 0)
		linalg.Gemm(t.columnGradient, 1, coefficients, false, residual, false, 1)
		for i := range rowGradient.Rows {
			for k, value := range rowGradient.Row(i) {
				step := &f.rows.step.Data[k*f.rows.step.Stride+first+i]
				*step = f.stepSize*value + f.momentum**step
			}
		}
	}
}

// invertGram returns the inverse of a Gram matrix, which it overwrites.
func invertGram(gram linalg.Matrix) linalg.Matrix {
	const rankTolerance = 1e-12
	inverse := linalg.NewIdentity(gram.Rows)
	linalg.Cholesky(gram, rankTolerance)
	linalg.SolveFactored(gram, inverse)
	return inverse
}
