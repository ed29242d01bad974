package solve

import (
	"math"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// dualRidge is a ridgeSystem for more predictors than rows. It factors the n×n kernel matrix I + X·diag(η)·Xᵀ,
// whose inverse takes the responses to the residuals, and forms no matrix of Γ's size if there are more equations than rows.
type dualRidge struct {
	x         linalg.Matrix // one predictor a row
	responses linalg.Matrix // augmented, one observation a row
	downdates *downdateSolver

	solution         linalg.Matrix // augmented: the residuals, then the whitened downdates
	projected        linalg.Matrix // D, or X times the residuals' n×n Gram matrix if that is narrower
	squaredGradients []float64
}

func (f *sampleForm) newRidgeSystem(equations []int) ridgeSystem {
	responses, downdates := f.getRidgeInputs()
	r := &dualRidge{x: f.x, squaredGradients: make([]float64, f.x.Rows)}
	r.responses, r.downdates = newAugmented(equations, responses, downdates)
	r.solution = linalg.New(r.responses.Rows, r.responses.Cols)
	r.projected = linalg.New(f.x.Rows, min(len(equations), f.x.Cols))
	return r
}

// buildRidgeInputs returns the responses and the directions that each Pⱼ removes, with one observation a row.
func (f *sampleForm) buildRidgeInputs() (linalg.Matrix, equationRows) {
	identity := linalg.New(f.x.Cols, f.x.Cols)
	for t := range identity.Rows {
		identity.Set(t, t, 1)
	}
	return f.y.Transposed(), f.buildDowndates(identity)
}

func (r *dualRidge) holdsGradient() bool { return r.projected.Cols == len(r.downdates.capacitances) }

func (r *dualRidge) solve(variances []float64, w *ridgeWorkspace) (loss float64, squaredGradients []float64) {
	var active []int32
	for i, variance := range variances {
		if variance > 0 {
			active = append(active, int32(i))
		}
	}
	scaled := gatherRows(&w.gathered, r.x, active)
	for k, i := range active {
		linalg.Scale(math.Sqrt(variances[i]), scaled.Row(k))
	}
	w.root = reshape(&w.rootBuffer, r.x.Cols, r.x.Cols)
	linalg.Syrk(w.root, 1, scaled, 0)
	for t := range w.root.Rows {
		w.root.Row(t)[t]++
	}
	linalg.Cholesky(w.root, 0)
	copyMatrix(r.solution, r.responses)
	solveInPanels(linalg.SolveUpperT, w.root, r.solution)
	r.downdates.solve(r.solution, -1)
	r.downdates.apply(r.solution)
	residuals := r.downdates.sliceResponses(r.solution)
	solveInPanels(linalg.SolveUpper, w.root, residuals)

	other := r.projected
	if r.holdsGradient() {
		linalg.Gemm(r.projected, 1, r.x, false, residuals, false, 0)
	} else {
		residualGram := reshape(&w.gathered, residuals.Rows, residuals.Rows)
		linalg.ComputeRowGram(residualGram, residuals)
		linalg.Gemm(r.projected, 1, r.x, false, residualGram, false, 0)
		other = r.x
	}
	bands.Each(other.Rows, other.Cols, func(i int) { r.squaredGradients[i] = max(0, linalg.Dot(r.projected.Row(i), other.Row(i))) })
	return computeInnerProduct(residuals, residuals) / 2, r.squaredGradients
}

func (r *dualRidge) gatherGradient(dst linalg.Matrix, rows []int32, firstEquation int) {
	const maxRows = 256 // limits the temporary copy
	residuals := r.solution.Slice(0, r.solution.Rows, firstEquation, firstEquation+dst.Cols)
	var buffer []float64
	for from := 0; from < len(rows); from += maxRows {
		to := min(from+maxRows, len(rows))
		linalg.Gemm(sliceRows(dst, from, to), 1, gatherRows(&buffer, r.x, rows[from:to]), false, residuals, false, 0)
	}
}

func (r *dualRidge) factorSensitivity(rows []int32, w *ridgeWorkspace) sensitivity {
	predictors := gatherRows(&w.gathered, r.x, rows)
	whitened := reshape(&w.whitened, r.x.Cols, len(rows))
	linalg.Transpose(whitened, predictors)
	solveInPanels(linalg.SolveUpperT, w.root, whitened)
	s := sensitivity{sign: 1, whitened: whitened, left: gatherRows(&w.projected, r.projected, rows), right: predictors, downdates: r.downdates}
	if r.holdsGradient() {
		s.right = s.left
	}
	s.buildZBasis = func() linalg.Matrix { return linalg.MulTN(whitened, r.downdates.sliceAllDowndates(r.solution)) }
	return s
}
