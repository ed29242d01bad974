package solve

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// sumParts sets a.sum to the sum of one matrix of each part, in the eigenbasis.
func (a *admm) sumParts(getTerm func(*admmPart) linalg.Matrix) {
	bands.Each(a.sum.Rows, a.sum.Cols, func(j int) { clear(a.sum.Row(j)) })
	for _, part := range a.parts {
		switch {
		case part.IsSpectral():
			addScaled(a.sum, a.sum, 1, getTerm(part))
		case part.entrySet != nil:
			part.entrySet.addRotated(a.sum, getTerm(part))
		default:
			addRotated(a.sum, part.basis, getTerm(part))
		}
	}
}

// distributeGradient copies the gradient in a.sum to the part's work, in the part's basis.
func (a *admm) distributeGradient(part *admmPart) {
	if part.IsSpectral() {
		copyMatrix(part.work, a.sum)
		return
	}
	if part.entrySet != nil {
		part.entrySet.rotateBack(part.work, a.sum)
		return
	}
	rotateBack(part.work, part.basis, a.sum)
	for j := range part.work.Cols {
		for _, i := range a.problem.form.getUnpenalized(j) {
			if k, found := slices.BinarySearch(part.rows, i); found {
				part.work.Set(k, j, 0) // removes the rounding error
			}
		}
	}
}

// updateGradient sets a.sum to the negative gradient at the sum of the parts, and a.loss to the loss there.
func (a *admm) updateGradient() {
	a.hasSteps = false
	a.sumParts(func(p *admmPart) linalg.Matrix { return p.x })
	squaredNorm := computeInnerProduct(a.sum, a.sum)
	a.loss = a.form.replaceByGradient(a.sum)

	// The eigendecomposition is exact for a Gram matrix that is perturbed by rounding error.
	const maxRelativeError = 1e-9
	if machineEpsilon*a.form.eigenvalues[0]*math.Sqrt(squaredNorm) > maxRelativeError*math.Sqrt(computeInnerProduct(a.sum, a.sum)) {
		a.loss = a.refineForm(a.loss)
	}
}

// refineForm is a step of iterative refinement. It shifts the spectral form so that its value and gradient at
// the current parts are those of the original loss, updates the gradient in a.sum, and returns the value.
func (a *admm) refineForm(formLoss float64) (loss float64) {
	rotated := linalg.New(a.sum.Rows, a.sum.Cols)
	gradient := a.sum.Clone()
	a.sumParts(func(p *admmPart) linalg.Matrix { return p.x })
	total := linalg.New(a.form.basis.Cols, a.sum.Rows)
	for _, part := range a.parts {
		if part.IsSpectral() {
			linalg.Gemm(total, 1, a.form.basis, true, part.x, true, 1)
		}
		if part.entrySet != nil {
			addScaled(total, total, 1, part.entrySet.buildEstimate(part.x).getDense(total.Rows, total.Cols))
		}
		for k, i := range part.rows {
			linalg.Axpy(1, part.x.Row(k), total.Row(int(i)))
		}
	}
	exact := linalg.New(a.problem.loss.Dims())
	loss = a.problem.loss.ComputeNegativeGradient(exact.Dense(), a.expandResponses(total).Dense())
	if a.responseBasis.Rows > 0 {
		exact = linalg.MulNT(exact, a.responseBasis)
	}
	addRotated(rotated, a.form.basis, exact)
	addScaled(gradient, gradient, -1, rotated) // the form's error
	addScaled(a.form.cross, a.form.cross, -1, gradient)
	a.form.baseline += loss - formLoss - computeInnerProduct(gradient, a.sum)
	copyMatrix(a.sum, rotated)
	return loss
}
