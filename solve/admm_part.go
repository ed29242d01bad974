package solve

import (
	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/norm"
)

// admmPart is one part's state. Its matrices are in the eigenbasis if it is spectral.
type admmPart struct {
	regularizer
	x, z, work linalg.Matrix
	step       float64
	history    []linalg.Matrix // the solutions before x, newest first

	// Unless the part is spectral: the predictors that its matrices hold, ascending, and their columns of the eigenbasis.
	rows  []int32
	basis linalg.Matrix

	// Both are nil if the part holds all entries. With an entrySet it has no rows or basis.
	groupSet *groupWorkingSet
	entrySet *entryWorkingSet

	// Since the last balancing: the sum of the shares of z's steps that went to x, and their number.
	primalShareSum, primalShareCount float64
}

// extrapolate replaces x with a combination of it and the history, to which it adds x.
func (p *admmPart) extrapolate(weights []float64, historyLength int) {
	if historyLength == 0 {
		return
	}
	bands.Each(p.x.Rows, p.x.Cols, func(i int) {
		copy(p.work.Row(i), p.x.Row(i))
		linalg.Scale(weights[0], p.work.Row(i))
		for k, weight := range weights[1:] {
			linalg.Axpy(weight, p.history[k].Row(i), p.work.Row(i))
		}
	})
	var spare linalg.Matrix
	if len(p.history) == historyLength {
		spare = p.history[historyLength-1]
	} else {
		spare = linalg.New(p.x.Rows, p.x.Cols)
	}
	p.history = pushNewest(p.history, p.x, historyLength)
	p.x, p.work = p.work, spare
}

// updateX sets x = prox(z). If work holds z's last step, it records the share of it that went to x.
func (p *admmPart) updateX(hasStep bool, accuracy float64) {
	var before float64
	if hasStep {
		before = computeInnerProduct(p.work, p.x)
	}
	copyMatrix(p.x, p.z)
	p.applyProx(p.x, p.step, accuracy)
	if !hasStep {
		return
	}
	if squaredLength := computeInnerProduct(p.work, p.work); squaredLength > 0 {
		p.primalShareSum += min(max((computeInnerProduct(p.work, p.x)-before)/squaredLength, 0), 1)
		p.primalShareCount++
	}
}

// reflect returns 2x − z, in work.
func (p *admmPart) reflect() linalg.Matrix {
	bands.Each(p.x.Rows, p.x.Cols, func(i int) {
		row := p.work.Row(i)
		copy(row, p.x.Row(i))
		linalg.Scale(2, row)
		linalg.Axpy(-1, p.z.Row(i), row)
	})
	return p.work
}

// computeResidual replaces the negative gradient g in work with relaxation·(x − z + t·g), and describes it.
func (p *admmPart) computeResidual() (total displacement) {
	for _, band := range bands.Map(p.x.Rows, p.x.Cols, func(from, to int) (d displacement) {
		for i := from; i < to; i++ {
			row, x := p.work.Row(i), p.x.Row(i)
			linalg.Scale(admmRelaxation*p.step, row)
			linalg.Axpy(admmRelaxation, x, row)
			linalg.Axpy(-admmRelaxation, p.z.Row(i), row)
			d.squaredLength += linalg.Dot(row, row)
			d.squaredNorm += linalg.Dot(x, x)
		}
		return d
	}) {
		total.add(band)
	}
	total.squaredLength /= admmRelaxation * admmRelaxation
	total.squaredResidual = total.squaredLength / p.step / p.step
	return total
}

// expandWorkingSet admits the part's KKT violators under the gradient in a.sum, and reports whether there were any.
// If so, the part's z and work have to be set again. With mayReuse, an earlier gradient may predict the violators.
func (a *admm) expandWorkingSet(part *admmPart, mayReuse bool) bool {
	switch {
	case part.entrySet != nil:
		return a.expandEntrySet(part)
	case part.groupSet == nil:
		return false
	case !mayReuse:
		part.groupSet.updateDualNorms(a.form.basis, a.sum)
	}
	return a.expandGroupSet(part)
}

// reshapePart gives the part a new structure, and converts its solutions to the matrices of that structure.
func (a *admm) reshapePart(part *admmPart, structure norm.Structure, convert func(linalg.Matrix) linalg.Matrix) {
	part.structure, part.Shrinker = structure, newRegularizer(structure, a.problem.options.Radii).Shrinker
	part.z, part.work = linalg.Matrix{}, linalg.Matrix{} // released before their replacements are allocated
	part.x = convert(part.x)
	a.planMemory()
	part.history = list.Map(part.history, convert)
	part.z, part.work = linalg.New(part.x.Rows, part.x.Cols), linalg.New(part.x.Rows, part.x.Cols)
	a.isFactorized = false
}
