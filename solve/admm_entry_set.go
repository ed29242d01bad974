package solve

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/norm"
)

// entryWorkingSet restricts ADMM's l1 part to the predictors of each equation that may be nonzero. The part's
// matrices then have a row for each equation, which holds its members' values and is padded with zeros.
//
// Equation j steps only in the span of its members' rows Bⱼ of the rotation. With R the resolvent of the other
// part's step and t this part's step, the Woodbury identity takes R's result y to that of both steps:
//
//	y − t·RHⱼBⱼᵀ(I + t·BⱼRHⱼBⱼᵀ)⁻¹Bⱼy
type entryWorkingSet struct {
	norm         norm.L1         // on all entries
	rotation     linalg.Matrix   // one row for each predictor, in the eigenbasis
	members      [][]int32       // by equation, in order of admission
	capacitances []linalg.Matrix // by equation, the Cholesky factor of I/t + BⱼRHⱼBⱼᵀ
}

// newEntryWorkingSet returns the empty working set of an l1 norm, or nil if the structure or the shape allows none.
func newEntryWorkingSet(structure norm.Structure, form *spectralForm) *entryWorkingSet {
	l1, isL1 := structure.(norm.L1)
	if !isL1 || form.basis.Cols < minWorkingSetRows {
		return nil
	}
	equationCount := form.cross.Rows
	return &entryWorkingSet{l1, form.basis.Transposed(), make([][]int32, equationCount), make([]linalg.Matrix, equationCount)}
}

func (w *entryWorkingSet) getWeight(i int32, j int) float64 {
	if w.norm.Weights == nil {
		return 1
	}
	_, columnCount := w.norm.Weights.Dims()
	return w.norm.Weights.At(int(i), min(j, columnCount-1))
}

// addRotated adds the part x to dst, which is in the eigenbasis.
func (w *entryWorkingSet) addRotated(dst, x linalg.Matrix) {
	bands.Each(dst.Rows, dst.Cols*x.Cols, func(j int) { linalg.AddRows(dst.Row(j), w.rotation, w.members[j], x.Row(j)) })
}

// rotateBack sets dst to the members' entries of x, which is in the eigenbasis.
func (w *entryWorkingSet) rotateBack(dst, x linalg.Matrix) {
	bands.Each(x.Rows, x.Cols*dst.Cols, func(j int) {
		clear(dst.Row(j))
		w.multiplyMembers(dst.Row(j), j, x.Row(j))
	})
}

// multiplyMembers sets dst = Bⱼv.
func (w *entryWorkingSet) multiplyMembers(dst []float64, j int, v []float64) {
	for k, i := range w.members[j] {
		dst[k] = linalg.Dot(w.rotation.Row(int(i)), v)
	}
}

// factorize computes the capacitances for the part's step, given the resolvent of the other part's.
func (w *entryWorkingSet) factorize(r *resolvent, step float64) {
	bands.Map(len(w.members), minAdmitted*w.rotation.Cols, func(from, to int) (none struct{}) {
		var s scratch
		for j := from; j < to; j++ {
			count := len(w.members[j])
			capacitance := reshape(&w.capacitances[j].Data, count, count)
			for k, i := range w.members[j] {
				w.multiplyMembers(capacitance.Row(k), j, r.multiplyDampedHessian(j, w.rotation.Row(int(i)), &s))
				capacitance.Row(k)[k] += 1 / step
			}
			linalg.Cholesky(capacitance, 0)
			w.capacitances[j] = capacitance
		}
		return none
	})
}

// correctGradient takes the resolvent's result to that of both parts' steps, in place.
func (w *entryWorkingSet) correctGradient(r *resolvent, gradient linalg.Matrix) {
	bands.Map(gradient.Rows, minAdmitted*gradient.Cols, func(from, to int) (none struct{}) {
		var s scratch
		var buffer []float64
		displacement := make([]float64, gradient.Cols)
		for j := from; j < to; j++ {
			if len(w.members[j]) == 0 {
				continue
			}
			coefficients := resize(&buffer, len(w.members[j]))
			w.multiplyMembers(coefficients, j, gradient.Row(j))
			linalg.SolveFactored(w.capacitances[j], viewAsColumn(coefficients))
			clear(displacement)
			linalg.AddRows(displacement, w.rotation, w.members[j], coefficients)
			linalg.Axpy(-1, r.multiplyDampedHessian(j, displacement, &s), gradient.Row(j))
		}
		return none
	})
}

// admitViolators adds each equation's predictors whose |gradient|/weight exceeds the threshold, the largest
// first, and reports whether it added any. It at most doubles an equation's members. gradient is in the eigenbasis.
func (w *entryWorkingSet) admitViolators(gradient linalg.Matrix, threshold float64, form quadraticForm) bool {
	const panelHeight = 96
	panelCount, predictorCount := (gradient.Rows+panelHeight-1)/panelHeight, w.rotation.Rows
	hasAdmitted, scratches := make([]bool, panelCount), make([]scratch, parallel.Workers(panelCount))
	ones := slices.Repeat([]float64{1}, predictorCount)
	parallel.Do(panelCount, func(worker, index int) {
		first, s := index*panelHeight, &scratches[worker]
		panel := reshape(&s.long, min(panelHeight, gradient.Rows-first), predictorCount)
		linalg.Gemm(panel, 1, sliceRows(gradient, first, first+panel.Rows), false, w.rotation, true, 0)
		for j := first; j < first+panel.Rows; j++ {
			ratios := panel.Row(j - first)
			for i := 0; w.norm.Weights != nil && i < predictorCount; i++ {
				ratios[i] /= w.getWeight(int32(i), j)
			}
			for _, i := range slices.Concat(w.members[j], form.getUnpenalized(j)) {
				ratios[i] = 0
			}
			s.rows = linalg.AppendAbove(s.rows[:0], ratios, ones, threshold)
			violators := selectLargest(s.rows, max(minAdmitted, len(w.members[j])), func(i int32) float64 { return math.Abs(ratios[i]) })
			w.members[j] = append(w.members[j], violators...)
			hasAdmitted[index] = hasAdmitted[index] || len(violators) > 0
		}
	})
	return slices.Contains(hasAdmitted, true)
}

// measure returns the width of the part's matrices, and whether the capacitances outweigh the savings of the working set.
func (w *entryWorkingSet) measure() (width int, isTooLarge bool) {
	const maxDenseMatrices = 2 // of Γ's size, that the capacitances may equal
	entryCount := 0
	for _, members := range w.members {
		width = max(width, len(members))
		entryCount += len(members) * len(members)
	}
	return max(1, width), entryCount > maxDenseMatrices*w.rotation.Rows*len(w.members)
}

// buildNorm returns the l1 norm of the part's matrices.
func (w *entryWorkingSet) buildNorm(width int) norm.L1 {
	weights := linalg.Matrix{Rows: len(w.members), Cols: width, Stride: width, Data: slices.Repeat([]float64{1}, len(w.members)*width)}
	for j, members := range w.members {
		for k, i := range members {
			weights.Set(j, k, w.getWeight(i, j))
		}
	}
	return norm.L1{Weights: weights.Dense()}
}

// buildEstimate returns the nonzeros of the part x, which may predate the last members.
func (w *entryWorkingSet) buildEstimate(x linalg.Matrix) sparseEstimate {
	columns := make([]Column, x.Rows)
	for j, members := range w.members {
		columns[j] = compressColumn(members, x.Row(j)[:min(len(members), x.Cols)])
	}
	return columns
}

// expandEntrySet admits the part's KKT violators under the gradient in a.sum, and reports whether there were any.
func (a *admm) expandEntrySet(part *admmPart) bool {
	w, threshold := part.entrySet, part.size
	if a.problem.options.Radii {
		w.rotateBack(part.work, a.sum)
		threshold = part.structure.(norm.L1).Dual(part.work.Dense())
	}
	if !w.admitViolators(a.sum, threshold, a.problem.form) {
		return false
	}
	width, isTooLarge := w.measure()
	if isTooLarge {
		part.rows, part.basis, part.entrySet = listIndices(w.rotation.Rows), a.form.basis, nil
		a.reshapePart(part, w.norm, func(x linalg.Matrix) linalg.Matrix { return w.buildEstimate(x).getDense(a.problem.loss.Dims()) })
		return true
	}
	a.reshapePart(part, w.buildNorm(width), func(x linalg.Matrix) linalg.Matrix {
		widened := linalg.New(x.Rows, width)
		widened.Slice(0, x.Rows, 0, x.Cols).CopyFrom(x)
		return widened
	})
	return true
}
