package regress

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

// Coefficients are a fitted y = Intercept + fixed·Fixed + x·Γ, in the data's own units. Γ is
// Predictors × responses, and is held as a sparse part plus a sum of factors.
type Coefficients struct {
	Predictors int
	Intercept  []float64
	Fixed      [][]float64    // by unpenalized predictor, then by response
	Sparse     []solve.Column // by response, predictors ascending: all that is not low-rank
	Factors    []Factor
}

// Factor is one component of the low-rank part: the predictors, weighted, move each response by its loading.
type Factor struct {
	Weights  []float64
	Loadings []float64
}

// NewCoefficients returns the coefficients with the given sparse part (predictors × responses), factors and no intercept.
func NewCoefficients(sparse *mat.Dense, factors []Factor) Coefficients {
	m, d := sparse.Dims()
	return Coefficients{Predictors: m, Intercept: make([]float64, d), Sparse: toColumns(linalg.From(sparse)), Factors: factors}
}

// Nonzeros returns the number of entries in the sparse part.
func (c *Coefficients) Nonzeros() (count int) {
	for _, column := range c.Sparse {
		count += len(column.Index)
	}
	return count
}

// Rank returns the rank of the low-rank part.
func (c *Coefficients) Rank() int { return len(c.Factors) }

// At returns Γ[i,j], the effect of predictor i on response j.
func (c *Coefficients) At(i, j int) (effect float64) {
	if k, found := slices.BinarySearch(c.Sparse[j].Index, int32(i)); found {
		effect = c.Sparse[j].Value[k]
	}
	for _, factor := range c.Factors {
		effect += factor.Weights[i] * factor.Loadings[j]
	}
	return effect
}

// SparsePart returns the sparse part of Γ as a full matrix, or nil if there are no predictors.
func (c *Coefficients) SparsePart() *mat.Dense { return toMatrix(c.Sparse, c.Predictors).Dense() }

// LowRankPart returns the low-rank part of Γ as a full matrix, or nil if there are no predictors.
func (c *Coefficients) LowRankPart() *mat.Dense {
	low := c.getLowRank()
	return linalg.MulNT(low.left, low.right).Dense()
}

// Total returns Γ, or nil if there are no predictors. Γ[i,j] is the effect of predictor i on response j.
func (c *Coefficients) Total() *mat.Dense {
	total, low := toMatrix(c.Sparse, c.Predictors), c.getLowRank()
	linalg.Gemm(total, 1, low.left, false, low.right, true, 1)
	return total.Dense()
}

func (c *Coefficients) getLowRank() lowRank {
	low := lowRank{linalg.New(c.Predictors, c.Rank()), linalg.New(len(c.Sparse), c.Rank())}
	for r, factor := range c.Factors {
		for i, v := range factor.Weights {
			low.left.Set(i, r, v)
		}
		for j, v := range factor.Loadings {
			low.right.Set(j, r, v)
		}
	}
	return low
}

// AddEffect adds x·Γ to y, for one row x of Predictors values.
func (c *Coefficients) AddEffect(y, x []float64) {
	const minParallelNonzeros = 1 << 17 // about 0.1 ms of work
	if len(c.Sparse) > 0 && len(c.Sparse)*len(c.Sparse[0].Index) >= minParallelNonzeros {
		bands.Each(len(c.Sparse), len(c.Sparse[0].Index), func(j int) { y[j] += linalg.DotIndexed(c.Sparse[j].Index, c.Sparse[j].Value, x) })
	} else {
		for j, column := range c.Sparse {
			y[j] += linalg.DotIndexed(column.Index, column.Value, x)
		}
	}
	for _, factor := range c.Factors {
		linalg.Axpy(linalg.Dot(factor.Weights, x), factor.Loadings, y)
	}
}

// AddEffects is AddEffect for many cases at once, one a column: it adds Γᵀx (x is Predictors × N)
// to y (responses × N). It never forms Γ. x may be nil if there are no predictors.
func (c *Coefficients) AddEffects(y, x *mat.Dense) {
	const equationsPerTask = 64
	dst, fitted := linalg.From(y), estimate{columns: c.Sparse, low: c.getLowRank()}.bindData(linalg.From(x))
	parallel.Do((dst.Rows+equationsPerTask-1)/equationsPerTask, func(_, task int) {
		for j := task * equationsPerTask; j < min(dst.Rows, (task+1)*equationsPerTask); j++ {
			fitted.addFitted(dst.Row(j), j)
		}
	})
}

// check fails unless the parts have matching shapes.
func (c *Coefficients) check() error {
	d := len(c.Intercept)
	if d == 0 || len(c.Sparse) != d || c.Predictors < 0 || c.Predictors > math.MaxInt32 {
		return errors.New("the intercepts and the sparse part disagree on the number of responses")
	}
	for _, column := range c.Sparse {
		if len(column.Index) != len(column.Value) {
			return errors.New("the sparse part has more or fewer values than positions")
		}
		for k, i := range column.Index {
			if i < 0 || int(i) >= c.Predictors || k > 0 && i <= column.Index[k-1] {
				return errors.New("the sparse part has a position out of range or out of order")
			}
		}
	}
	if slices.ContainsFunc(c.Fixed, func(row []float64) bool { return len(row) != d }) ||
		slices.ContainsFunc(c.Factors, func(f Factor) bool { return len(f.Weights) != c.Predictors || len(f.Loadings) != d }) {
		return errors.New("a factor or a fixed term has the wrong length")
	}
	return nil
}
