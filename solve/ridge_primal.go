package solve

import (
	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// primalRidge is a ridgeSystem that factors G + diag(1/η) on the predictors with a positive variance.
type primalRidge struct {
	gram      linalg.Matrix
	cross     linalg.Matrix // augmented
	downdates *downdateSolver
	baseline  float64

	order            []int32 // the active predictors, then the others
	position         []int32 // of each predictor in order
	activeCount      int
	solution         linalg.Matrix // augmented, in that order: D, then the whitened downdates of the active rows
	squaredGradients []float64
}

func (f *gramForm) newRidgeSystem(equations []int) ridgeSystem {
	count := f.gram.Rows
	r := &primalRidge{gram: f.gram, order: make([]int32, count), position: make([]int32, count), squaredGradients: make([]float64, count)}
	r.cross, r.downdates = newAugmented(equations, f.cross, f.downdates)
	r.solution = linalg.New(count, r.cross.Cols)
	for _, j := range equations {
		r.baseline += f.getBaseline(j)
	}
	return r
}

func (r *primalRidge) partitionRows(variances []float64) (active, inactive []int32) {
	r.activeCount = 0
	next := len(r.order) - 1
	for i, variance := range variances {
		if variance > 0 {
			r.order[r.activeCount], r.position[i] = int32(i), int32(r.activeCount)
			r.activeCount++
		} else {
			r.order[next], r.position[i] = int32(i), int32(next)
			next--
		}
	}
	return r.order[:r.activeCount], r.order[r.activeCount:]
}

func (r *primalRidge) solve(variances []float64, w *ridgeWorkspace) (loss float64, squaredGradients []float64) {
	active, inactive := r.partitionRows(variances)
	w.root = reshape(&w.rootBuffer, len(active), len(active))
	for k, i := range active { // only the upper triangle is read
		gatherEntries(w.root.Row(k)[k:], r.gram.Row(int(i)), active[k:])
		w.root.Row(k)[k] += 1 / variances[i]
	}
	linalg.Cholesky(w.root, 0)
	bands.Each(len(r.order), r.cross.Cols, func(k int) { copy(r.solution.Row(k), r.cross.Row(int(r.order[k]))) })
	whitened := sliceRows(r.solution, 0, len(active))
	solveInPanels(linalg.SolveUpperT, w.root, whitened)
	r.downdates.solve(whitened, 1)
	r.downdates.apply(r.solution)

	gradient := r.downdates.sliceResponses(r.solution)
	coefficients := sliceRows(gradient, 0, len(active))
	solveInPanels(linalg.SolveUpper, w.root, coefficients)
	coupling := reshape(&w.gathered, len(inactive), len(active))
	gatherBlock(coupling, r.gram, inactive, active)
	linalg.Gemm(sliceRows(gradient, len(active), gradient.Rows), -1, coupling, false, coefficients, false, 1)

	explained := bands.Sum(gradient.Rows, gradient.Cols, func(k int) float64 {
		i, row := r.order[k], gradient.Row(k)
		if k >= len(active) {
			r.squaredGradients[i] = linalg.Dot(row, row)
			return 0
		}
		linalg.Scale(1/variances[i], row)
		r.squaredGradients[i] = linalg.Dot(row, row)
		return variances[i] * (linalg.Dot(row, r.cross.Row(int(i))) + r.squaredGradients[i])
	})
	return max(0, r.baseline-explained/2), r.squaredGradients
}

func (r *primalRidge) gatherGradient(dst linalg.Matrix, rows []int32, firstEquation int) {
	bands.Each(len(rows), dst.Cols, func(k int) { copy(dst.Row(k), r.solution.Row(int(r.position[rows[k]]))[firstEquation:]) })
}

func (r *primalRidge) factorSensitivity(rows []int32, w *ridgeWorkspace) sensitivity {
	whitened := reshape(&w.whitened, r.activeCount, len(rows))
	gatherBlock(whitened, r.gram, r.order[:r.activeCount], rows)
	solveInPanels(linalg.SolveUpperT, w.root, whitened)
	gradient := reshape(&w.gathered, len(rows), len(r.downdates.capacitances))
	r.gatherGradient(gradient, rows, 0)
	return sensitivity{
		offset: r.gram, sign: -1, whitened: whitened, left: gradient, right: gradient, downdates: r.downdates,
		buildZBasis: func() linalg.Matrix {
			basis := gatherRows(new([]float64), r.downdates.sliceAllDowndates(r.cross), rows)
			linalg.Gemm(basis, -1, whitened, true, r.downdates.sliceAllDowndates(sliceRows(r.solution, 0, r.activeCount)), false, 1)
			return basis
		},
	}
}
