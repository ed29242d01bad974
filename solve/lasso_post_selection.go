package solve

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// SolveLeastSquares returns post-lasso least squares: the unpenalized fit on the point's support.
func (p Point) SolveLeastSquares() Column {
	value, _ := p.state.solveLeastSquares()
	return Column{slices.Clone(p.state.index), value}
}

// Prune eliminates from post-lasso least squares, one at a time, the penalized predictor with the smallest
// |t| while that is under a cutoff. For each of the ascending thresholds it returns the average of
// these fits over cutoffs from the threshold to the threshold plus width, which is positive. That is firm thresholding:
// only predictors near the threshold are shrunk. rows is the number of rows that the equation observes.
func (p Point) Prune(thresholds []float64, width float64, rows int) []Column {
	e := p.state
	value, loss := e.solveLeastSquares()
	inverse, averages := e.factor.invert(), linalg.New(len(thresholds), len(value))
	// The current fit serves the cutoffs from low to high.
	for kept, low := len(value), 0.0; low < slices.Max(thresholds)+width; kept-- {
		position, cost := findLeastSignificant(value, inverse, e.unpenalizedCount)
		high := math.Inf(1)
		if !math.IsInf(cost, 0) { // dropping it raises the loss by t²/(degrees of freedom) of itself
			high = max(low, math.Sqrt(cost*float64(max(0, rows-kept))/max(loss, 1e-14*e.baseline)))
		}
		for n, threshold := range thresholds {
			if overlap := min(high-threshold, width) - max(low-threshold, 0); overlap > 0 {
				linalg.Axpy(overlap/width, value, averages.Row(n))
			}
		}
		if low, loss = high, loss+cost; !math.IsInf(cost, 0) {
			dropPredictor(value, inverse, position)
		}
	}
	columns := make([]Column, len(thresholds))
	for n := range columns {
		columns[n] = compressColumn(e.index, averages.Row(n))
	}
	return columns
}

// solveLeastSquares returns the unpenalized optimum on the support, and its loss.
func (e *equation) solveLeastSquares() (value []float64, loss float64) {
	e.factorSupport()
	value = make([]float64, len(e.index))
	for k, i := range e.index {
		value[k] = e.gradient[i]
	}
	e.factor.substituteForward(value)
	loss = max(0, e.loss-linalg.Dot(value, value)/2)
	e.factor.substituteBackward(value)
	linalg.Axpy(1, e.value, value)
	return value, loss
}

// invert returns G⁻¹ = R⁻¹R⁻ᵀ.
func (f *factor) invert() linalg.Matrix {
	half, inverse := linalg.New(f.size, f.size), linalg.New(f.size, f.size)
	for k := range f.size {
		column := half.Row(k)[:k+1]
		column[k] = 1
		f.substituteBackward(column)
	}
	linalg.Syrk(inverse, 1, half, 0)
	return inverse
}

// findLeastSignificant returns the remaining predictor, from position first on, whose removal raises the loss least.
func findLeastSignificant(value []float64, inverse linalg.Matrix, first int) (position int, cost float64) {
	position, cost = first, math.Inf(1)
	for k := first; k < len(value); k++ {
		if variance := inverse.At(k, k); variance > 0 && value[k]*value[k] < 2*cost*variance {
			position, cost = k, value[k]*value[k]/(2*variance)
		}
	}
	return position, cost
}

// dropPredictor takes predictor k out of a least-squares solution and of its inverse Gram block.
func dropPredictor(value []float64, inverse linalg.Matrix, k int) {
	row := inverse.Row(k)
	for i, v := range row {
		if i != k && v != 0 {
			value[i] -= value[k] * v / row[k]
			linalg.Axpy(-v/row[k], row, inverse.Row(i))
			inverse.Set(i, k, 0)
		}
	}
	value[k] = 0
	clear(row)
}
