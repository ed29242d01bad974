package solve

import (
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// ridgeSystem is the ridge regression of some equations, with a prior variance η for each predictor.
// Its negative gradient D depends on the variances by ∂D = −M·diag(∂η)·D, where M = (G⁻¹ + diag(η))⁻¹.
type ridgeSystem interface {
	// solve fits at the given variances. It returns the loss and each predictor's ‖D_i‖², valid until the next solve.
	solve(variances []float64, w *ridgeWorkspace) (loss float64, squaredGradients []float64)
	// gatherGradient sets dst to the given rows of D, from the system's equation firstEquation on.
	gatherGradient(dst linalg.Matrix, rows []int32, firstEquation int)
	// factorSensitivity returns M and DDᵀ on the given rows. w is as the last solve left it.
	factorSensitivity(rows []int32, w *ridgeWorkspace) sensitivity
}

// ridgeWorkspace is the memory that one worker shares among ridge systems.
type ridgeWorkspace struct {
	model                                              newtonModel   // of the last Newton step
	root                                               linalg.Matrix // the Cholesky factor of the last solve
	rootBuffer, whitened, gathered, projected, hessian []float64
}

// sensitivity holds M = offset + sign·TᵀT and DDᵀ = left·rightᵀ in factored form, for some rows.
// An equation with downdates has the smaller matrix M − ZZᵀ.
type sensitivity struct {
	offset      linalg.Matrix // over all rows; empty if it is zero
	sign        float64
	whitened    linalg.Matrix // T
	left, right linalg.Matrix

	downdates   *downdateSolver
	buildZBasis func() linalg.Matrix // returns Z times each equation's capacitance factor
}

// buildGroupHessian returns the Hessian of the variational objective: the sums of M∘DDᵀ over each pair of groups.
func buildGroupHessian(system ridgeSystem, groups [][]int32, w *ridgeWorkspace) linalg.Matrix {
	const panelHeight = 48
	rows := slices.Concat(groups...)
	s := system.factorSensitivity(rows, w)
	groupOf := make([]int, 0, len(rows))
	panelStarts := []int{0} // of whole groups, so that no two panels share an entry of the Hessian
	for g, members := range groups {
		groupOf = append(groupOf, slices.Repeat([]int{g}, len(members))...)
		if len(groupOf)-panelStarts[len(panelStarts)-1] >= panelHeight || g == len(groups)-1 {
			panelStarts = append(panelStarts, len(groupOf))
		}
	}
	hessian := reshape(&w.hessian, len(groups), len(groups))
	clear(hessian.Data)
	scratches := make([]scratch, parallel.Workers(len(panelStarts)-1))
	parallel.Do(len(panelStarts)-1, func(worker, index int) {
		from, to := panelStarts[index], panelStarts[index+1]
		panel := s.computePanel(rows, from, to, &scratches[worker])
		for k := range panel.Rows {
			sums := hessian.Row(groupOf[from+k])
			for l, v := range panel.Row(k) {
				sums[groupOf[from+l]] += v
			}
		}
	})
	linalg.MirrorUpper(hessian)
	s.subtractDowndates(hessian, system, rows, groupOf)
	return hessian
}

// computePanel returns rows from to to-1 of M∘DDᵀ, from column from on.
func (s sensitivity) computePanel(rows []int32, from, to int, memory *scratch) linalg.Matrix {
	panel, products := reshape(&memory.long, to-from, len(rows)-from), reshape(&memory.short, to-from, len(rows)-from)
	keep := 0.0
	if s.offset.Rows > 0 {
		gatherBlock(panel, s.offset, rows[from:to], rows[from:])
		keep = 1
	}
	depth := s.whitened.Rows
	linalg.Gemm(panel, s.sign, s.whitened.Slice(0, depth, from, to), true, s.whitened.Slice(0, depth, from, len(rows)), false, keep)
	linalg.Gemm(products, 1, sliceRows(s.left, from, to), false, sliceRows(s.right, from, len(rows)), true, 0)
	linalg.MulEach(panel.Data, products.Data)
	return panel
}

// subtractDowndates corrects the Hessian for the equations' downdates. With very many equations it does not:
// each then has a small share, and the Hessian remains an upper bound.
func (s sensitivity) subtractDowndates(hessian linalg.Matrix, system ridgeSystem, rows []int32, groupOf []int) {
	const maxEntries = 1 << 22
	count := s.downdates.countRows()
	if count == 0 || count*len(rows) > maxEntries {
		return
	}
	basis := s.buildZBasis().Transposed()
	gradient := linalg.New(len(rows), len(s.downdates.capacitances))
	system.gatherGradient(gradient, rows, 0)
	gradient = gradient.Transposed()
	sums := linalg.New(count, hessian.Rows)
	bands.Each(gradient.Rows, count*len(rows)/gradient.Rows, func(j int) {
		from, to := s.downdates.starts[j], s.downdates.starts[j+1]
		linalg.SolveUpperT(s.downdates.capacitances[j], sliceRows(basis, from, to))
		for l := from; l < to; l++ {
			linalg.MulEach(basis.Row(l), gradient.Row(j))
			groupSums := sums.Row(l)
			for k, v := range basis.Row(l) {
				groupSums[groupOf[k]] += v
			}
		}
	})
	linalg.Syrk(hessian, -1, sums, 1)
}

// downdateSolver applies the Woodbury identity to each equation of a ridge system. It works on augmented
// matrices, which have one column for each equation and then one for each of their downdates.
type downdateSolver struct {
	starts       []int           // of each equation's downdates, and their total count
	capacitances []linalg.Matrix // by equation, a Cholesky factor
	coefficients []float64       // by downdate
}

// newAugmented returns the augmented matrix of the given equations, with its solver.
// responses has a column for each equation, and downdates a block of rows.
func newAugmented(equations []int, responses linalg.Matrix, downdates equationRows) (linalg.Matrix, *downdateSolver) {
	s := &downdateSolver{starts: make([]int, len(equations)+1)}
	indices := make([]int32, len(equations))
	for k, j := range equations {
		count := downdates.countRows(j)
		indices[k], s.starts[k+1] = int32(j), s.starts[k]+count
		s.capacitances = append(s.capacitances, linalg.New(count, count))
	}
	s.coefficients = make([]float64, s.countRows())
	augmented := linalg.New(responses.Rows, len(equations)+s.countRows())
	bands.Each(augmented.Rows, augmented.Cols, func(i int) { gatherEntries(augmented.Row(i), responses.Row(i), indices) })
	for k, j := range equations {
		linalg.Transpose(s.sliceDowndates(augmented, k), downdates.getBlock(j))
	}
	return augmented, s
}

func (s *downdateSolver) countRows() int { return s.starts[len(s.starts)-1] }

func (s *downdateSolver) sliceResponses(augmented linalg.Matrix) linalg.Matrix {
	return augmented.Slice(0, augmented.Rows, 0, len(s.capacitances))
}

func (s *downdateSolver) sliceAllDowndates(augmented linalg.Matrix) linalg.Matrix {
	return augmented.Slice(0, augmented.Rows, len(s.capacitances), augmented.Cols)
}

func (s *downdateSolver) sliceDowndates(augmented linalg.Matrix, j int) linalg.Matrix {
	return augmented.Slice(0, augmented.Rows, len(s.capacitances)+s.starts[j], len(s.capacitances)+s.starts[j+1])
}

// solve sets each equation's coefficients to sign·(identity·I − sign·UᵀU)⁻¹Uᵀy, for its columns y and U
// of the whitened augmented matrix. identity is 1 with the sign 1, and 0 with the sign −1.
func (s *downdateSolver) solve(whitened linalg.Matrix, sign float64) {
	if s.countRows() == 0 {
		return
	}
	bands.Each(len(s.capacitances), whitened.Rows*whitened.Cols/len(s.capacitances), func(j int) {
		capacitance, downdates := s.capacitances[j], s.sliceDowndates(whitened, j)
		if capacitance.Rows == 0 {
			return
		}
		linalg.Syrk(capacitance, -sign, downdates, 0)
		for k := range capacitance.Rows {
			capacitance.Row(k)[k] += max(sign, 0)
		}
		linalg.Cholesky(capacitance, 0)
		coefficients := viewAsColumn(s.coefficients[s.starts[j]:s.starts[j+1]])
		linalg.Gemm(coefficients, sign, downdates, true, whitened.Slice(0, whitened.Rows, j, j+1), false, 0)
		linalg.SolveFactored(capacitance, coefficients)
	})
}

// apply adds each equation's downdate columns, times their coefficients, to its response column.
func (s *downdateSolver) apply(augmented linalg.Matrix) {
	if s.countRows() == 0 {
		return
	}
	bands.Each(augmented.Rows, augmented.Cols, func(i int) {
		responses, downdates := augmented.Row(i)[:len(s.capacitances)], augmented.Row(i)[len(s.capacitances):]
		for j := range responses {
			for l := s.starts[j]; l < s.starts[j+1]; l++ {
				responses[j] += s.coefficients[l] * downdates[l]
			}
		}
	})
}

// solveInPanels applies a triangular solve to panels of b's columns on every core.
func solveInPanels(solve func(root, b linalg.Matrix), root, b linalg.Matrix) {
	const maxWidth, minParallelWork = 192, 1 << 18
	count := 1
	if b.Rows*b.Rows*b.Cols >= minParallelWork {
		count = 2 * ((b.Cols + 2*maxWidth - 1) / (2 * maxWidth))
	}
	width := ((b.Cols+count-1)/count + 7) &^ 7 // whole vectors
	parallel.Do(count, func(_, k int) {
		solve(root, b.Slice(0, b.Rows, min(k*width, b.Cols), min((k+1)*width, b.Cols)))
	})
}
