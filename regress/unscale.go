package regress

import (
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/solve"
)

// unscaleCoefficients converts an estimate to the units of the data.
func (p *problem) unscaleCoefficients(e estimate) Coefficients {
	d, first := len(p.y), p.countPredictors(0)
	c := Coefficients{Predictors: len(p.x) - p.Fixed, Intercept: make([]float64, d), Sparse: make([]solve.Column, d)}
	for range p.Fixed {
		c.Fixed = append(c.Fixed, make([]float64, d))
	}
	bands.Map(d, len(e.columns[0].Index), func(from, to int) (none struct{}) {
		dense := make([]float64, 1+len(p.x))
		for j := from; j < to; j++ {
			p.unscaleColumn(&c, j, e.columns[j], dense)
		}
		return none
	})
	for r := range e.low.getRank() {
		factor, mean := Factor{make([]float64, c.Predictors), make([]float64, d)}, 0.0
		for i := first; i < e.low.left.Rows; i++ {
			factor.Weights[i-first] = e.low.left.At(i, r) * p.x[i-1].inverseScale
			mean += factor.Weights[i-first] * p.x[i-1].mean
		}
		for j, y := range p.y {
			factor.Loadings[j] = e.low.right.At(j, r) * y.getScale()
			c.Intercept[j] -= factor.Loadings[j] * mean
		}
		c.Factors = append(c.Factors, factor)
	}
	return c
}

// unscaleColumn sets equation j's intercept, fixed terms and sparse part in c. dense is scratch space with
// one value for each predictor.
func (p *problem) unscaleColumn(c *Coefficients, j int, column solve.Column, dense []float64) {
	for k, i := range column.Index {
		dense[i] = column.Value[k]
	}
	indices := slices.Clone(column.Index)
	slices.Sort(indices)
	first, scale := int32(p.countPredictors(0)), p.y[j].getScale()
	sparse := solve.Column{Index: indices[:0], Value: make([]float64, 0, len(indices))}
	c.Intercept[j] = p.y[j].mean
	for _, i := range indices {
		value := dense[i] * scale
		if i == 0 {
			c.Intercept[j] += value
			continue
		}
		value *= p.x[i-1].inverseScale
		c.Intercept[j] -= value * p.x[i-1].mean
		if i < first {
			c.Fixed[i-1][j] = value
		} else if value != 0 {
			sparse.Index, sparse.Value = append(sparse.Index, i-first), append(sparse.Value, value)
		}
	}
	if len(sparse.Index) > 0 {
		c.Sparse[j] = sparse
	}
}

// getScale returns the size, in the data's units, of one scaled unit.
func (s scaling) getScale() float64 {
	if s.inverseScale == 0 {
		return 0
	}
	return 1 / s.inverseScale
}
