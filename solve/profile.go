package solve

import (
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// Profile is a loss with some predictors partialled out: its value at Γ is the minimum of the original
// over each equation's unpenalized coefficients. It lets the solvers and the duality gap serve
// models with an intercept, exogenous terms or unpenalized own lags. It is safe for concurrent use.
type Profile struct {
	loss        Separable
	unpenalized [][]int32 // by equation, linearly independent
	factors     []factor  // of their Gram blocks

	formOnce sync.Once
	form     quadraticForm
}

// NewProfile partials the predictors listUnpenalized(j) out of each equation j.
func NewProfile(loss Separable, listUnpenalized func(equation int) []int32) *Profile {
	m, d := loss.Dims()
	p := &Profile{loss: loss, unpenalized: make([][]int32, d), factors: make([]factor, d)}
	e := equation{lassoRun: &lassoRun{Lasso: Lasso{Loss: loss, Unpenalized: listUnpenalized}, inverseWeights: make([]float64, m)}, scratch: new(scratch)}
	for j := range d {
		e.index, e.factor = nil, factor{}
		e.start(j)
		p.unpenalized[j], p.factors[j] = e.index, e.factor
	}
	return p
}

func (p *Profile) getForm() quadraticForm {
	p.formOnce.Do(func() { p.form = p.loss.buildForm(p.unpenalized) })
	return p.form
}

// solveUnpenalized replaces the negative gradient at equation j's unpenalized predictors with their optimal increments.
func (p *Profile) solveUnpenalized(j int, gradient []float64) {
	factor := p.factors[j] // a copy, since a solve uses its scratch space
	factor.solve(gradient)
}

// computeIncrements returns, by equation, the optimal increments of the unpenalized coefficients of x. It overwrites scratch.
func (p *Profile) computeIncrements(scratch, x *mat.Dense) []Column {
	p.loss.ComputeNegativeGradient(scratch, x)
	columns := make([]Column, len(p.unpenalized))
	for j, indices := range p.unpenalized {
		columns[j] = Column{indices, make([]float64, len(indices))}
		for k, i := range indices {
			columns[j].Value[k] = scratch.At(int(i), j)
		}
		p.solveUnpenalized(j, columns[j].Value)
	}
	return columns
}

// addUnpenalized adds to the columns the optimal unpenalized coefficients, given them and a low-rank part, which may be nil.
func (p *Profile) addUnpenalized(columns []Column, lowRank *Factors) {
	loss := p.loss
	if lowRank != nil {
		loss = loss.SubtractLowRank(scaleLeftFactor(*lowRank).Dense(), lowRank.Right)
	}
	for j, increments := range loss.computePartialGradients(columns, p.unpenalized) {
		p.solveUnpenalized(j, increments)
		for k, i := range p.unpenalized[j] {
			columns[j].add(i, increments[k])
		}
	}
}

// ComputeNegativeGradient implements Loss.
func (p *Profile) ComputeNegativeGradient(dst, x *mat.Dense) float64 {
	completed := linalg.From(x).Clone()
	for j, column := range p.computeIncrements(dst, x) {
		for k, i := range column.Index {
			completed.Row(int(i))[j] += column.Value[k]
		}
	}
	loss := p.loss.ComputeNegativeGradient(dst, completed.Dense())
	clearUnpenalized(linalg.From(dst), p.unpenalized)
	return loss
}

// clearUnpenalized removes the rounding error from a gradient's entries at unpenalized predictors, which are zero.
func clearUnpenalized(gradient linalg.Matrix, unpenalized [][]int32) {
	for j, indices := range unpenalized {
		for _, i := range indices {
			gradient.Set(int(i), j, 0)
		}
	}
}

// Baseline implements Loss.
func (p *Profile) Baseline() float64 { return p.getForm().sumBaselines() }

// Dims implements Loss.
func (p *Profile) Dims() (predictors, responses int) { return p.loss.Dims() }

// ComputeLipschitzConstant implements Loss. Partialling out can only lower the constant.
func (p *Profile) ComputeLipschitzConstant() float64 { return p.loss.ComputeLipschitzConstant() }
