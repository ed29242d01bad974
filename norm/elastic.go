package norm

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/option"
)

// ElasticNet is Σ w(α|x| + (1−α)x²/2). It is sparse like [L1], but shares an effect among correlated
// predictors where the lasso picks one. It is not a norm.
type ElasticNet struct {
	Alpha   float64    // from 0, the ridge, to 1, the lasso
	Weights *mat.Dense // as in L1
}

func (e ElasticNet) getL1() L1 { return L1{Weights: e.Weights} }

// Check fails unless Alpha is between 0 and 1 and the weights suit [L1].
func (e ElasticNet) Check(rows, cols int) error {
	if !(0 <= e.Alpha && e.Alpha <= 1) {
		return &option.Error{Field: "Alpha", Value: e.Alpha, Constraint: "must be between 0 and 1"}
	}
	return e.getL1().Check(rows, cols)
}

// Value returns Σ w(α|x| + (1−α)x²/2).
func (e ElasticNet) Value(x *mat.Dense) float64 {
	m, w := e.getL1().viewWithWeights(x)
	return bands.Sum(m.Rows, m.Cols, func(i int) (sum float64) {
		scale, weightFactors := w.getRow(i)
		for j, v := range m.Row(i) {
			sum += weightFactors[j] * e.computePenalty(math.Abs(v))
		}
		return scale * sum
	})
}

// computePenalty returns the unweighted penalty on one entry of the given magnitude.
func (e ElasticNet) computePenalty(magnitude float64) float64 {
	return magnitude * (e.Alpha + (1-e.Alpha)/2*magnitude)
}

// Prox thresholds each entry as the lasso does, then scales it as the ridge does.
func (e ElasticNet) Prox(x *mat.Dense, t float64) {
	m, w := e.getL1().viewWithWeights(x)
	bands.Each(m.Rows, m.Cols, func(i int) {
		scale, weightFactors := w.getRow(i)
		row, limit, ridge := m.Row(i), t*scale*e.Alpha, t*scale*(1-e.Alpha)
		for j, v := range row {
			row[j] = softThreshold(v, limit*weightFactors[j]) / (1 + ridge*weightFactors[j])
		}
	})
}

// Project replaces x with the nearest matrix within the radius.
func (e ElasticNet) Project(x *mat.Dense, radius float64) { Project(e, x, radius) }

func (e ElasticNet) newThresholder() thresholder { return &proxSearch{Proxer: e} }

// Dual returns the smallest t for which the prox of g is zero. For the ridge that is +Inf, unless g is zero.
func (e ElasticNet) Dual(g *mat.Dense) float64 {
	if dual := e.getL1().Dual(g); dual > 0 {
		return dual / e.Alpha
	}
	return 0
}

// Conjugate returns the largest ⟨g, x⟩ − t·R(x).
func (e ElasticNet) Conjugate(g *mat.Dense, t float64) float64 {
	return e.sumAtMaximizer(g, t, func(weight, magnitude float64) float64 { return t * weight * (1 - e.Alpha) * magnitude * magnitude / 2 })
}

// Support returns the largest ⟨g, x⟩ over R(x) ≤ radius.
func (e ElasticNet) Support(g *mat.Dense, radius float64) float64 {
	dual := e.getL1().Dual(g)
	switch {
	case dual == 0 || math.IsInf(dual, 1):
		return dual
	case e.Alpha == 1 || radius == 0:
		return radius * dual
	}
	// Every t gives a bound, and the one whose maximizer lies on the ball's boundary gives the minimum.
	t := findRoot(radius, dual, func(t float64) float64 {
		return e.sumAtMaximizer(g, t, func(weight, magnitude float64) float64 { return weight * e.computePenalty(magnitude) })
	})
	return t*radius + e.Conjugate(g, t)
}

// sumAtMaximizer sums a term over the nonzero entries of the x that maximizes ⟨g, x⟩ − t·R(x).
// It returns +Inf if that is unbounded.
func (e ElasticNet) sumAtMaximizer(g *mat.Dense, t float64, term func(weight, magnitude float64) float64) float64 {
	m, w := e.getL1().viewWithWeights(g)
	return bands.Sum(m.Rows, m.Cols, func(i int) (sum float64) {
		scale, weightFactors := w.getRow(i)
		for j, v := range m.Row(i) {
			weight := scale * weightFactors[j]
			if excess := math.Abs(v) - t*weight*e.Alpha; excess > 0 {
				ridge := t * weight * (1 - e.Alpha)
				if ridge == 0 {
					return math.Inf(1)
				}
				sum += term(weight, excess/ridge)
			}
		}
		return sum
	})
}

// softThreshold returns v moved t toward zero, or zero if it would cross.
func softThreshold(v, t float64) float64 {
	return selectIfPositive(math.Abs(v)-t, v-math.Copysign(t, v))
}
