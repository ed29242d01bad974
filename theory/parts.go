package theory

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/regress"
)

// Part is one term of a model's Γ, with the paper's unweighted norm for its structure.
type Part struct {
	Name             string
	Norm             norm.Projector // nil if nothing is penalized
	Matrix           *mat.Dense     // the penalized coefficients
	UnpenalizedCount int            // the number of unpenalized ones, which are zero in Matrix
}

// ListParts returns the parts of a model's Γ, the sparse one first. A model without lags has none.
func ListParts(m *varfit.Model) []Part {
	if m.Lags() == 0 {
		return nil
	}
	parts := []Part{getSparsePart(m)}
	if m.Settings.Structure.GetDescriptor().Support == regress.EmptySupport && m.Nonzeros() == 0 {
		parts = nil
	}
	if m.Rank() > 0 {
		parts = append(parts, Part{Name: "low-rank", Norm: norm.Nuclear{}, Matrix: m.LowRankPart()})
	}
	return parts
}

// Radius returns the part's norm, which is the radius that the theorems assume.
func (p Part) Radius() float64 {
	if p.Norm == nil {
		return 0
	}
	return p.Norm.Value(p.Matrix)
}

// Width returns the part's Gaussian width, as [Width] does. Each unpenalized coefficient adds 1 to its square.
func (p Part) Width(ctx context.Context, seed uint64) (width float64, err error) {
	if p.Norm != nil {
		width, err = Width(ctx, p.Norm, p.Matrix, seed)
	}
	return math.Sqrt(width*width + float64(p.UnpenalizedCount)), err
}

func getSparsePart(m *varfit.Model) Part {
	s, d := m.Settings, len(m.Series)
	descriptor := s.Structure.GetDescriptor()
	p := Part{Name: descriptor.SparsePart, Norm: s.NewNorm(d, m.Lags())}
	switch descriptor.Support {
	case regress.FullSupport:
		return Part{Name: p.Name, UnpenalizedCount: m.Predictors * d}
	case regress.OwnLagSupport:
		return Part{Name: p.Name, UnpenalizedCount: s.Lags * d}
	case regress.EmptySupport: // only unpenalized own lags are stored sparsely
		p.Name, p.Norm = "sparse", norm.L1{}
	}
	p.Matrix = m.SparsePart()
	for ; p.UnpenalizedCount < min(s.OwnLags*d, m.Predictors); p.UnpenalizedCount++ {
		p.Matrix.Set(p.UnpenalizedCount, p.UnpenalizedCount%d, 0)
	}
	return p
}

// computeIncoherence returns ‖P_support P_tangent‖: the cosine of the smallest angle between matrices on the
// sparse part's support and those in the tangent space {UA + BVᵀ} of the low-rank part UΣVᵀ. At 1 some
// matrix is in both, and could belong to either part.
func computeIncoherence(c *regress.Coefficients) float64 {
	r, m, d := c.Rank(), c.Predictors, len(c.Sparse)
	left, right := linalg.New(r, m), linalg.New(r, d)
	for k, factor := range c.Factors {
		copy(left.Row(k), factor.Weights)
		copy(right.Row(k), factor.Loadings)
	}
	linalg.Orthonormalize(left)
	linalg.Orthonormalize(right)
	u, v := left.Transposed(), right.Transposed()
	forEachEntry := func(visit func(k, i, j int)) {
		k := 0
		for j, column := range c.Sparse {
			for _, i := range column.Index {
				visit(k, int(i), j)
				k++
			}
		}
	}
	// P_tangent(X) = U·Aᵀ + B·Vᵀ, with A = XᵀU and B = (I − UUᵀ)XV.
	square := linalg.TopEigenvalue(c.Nonzeros(), func(dst, x []float64) {
		a, b := linalg.New(d, r), linalg.New(m, r)
		forEachEntry(func(k, i, j int) {
			linalg.Axpy(x[k], u.Row(i), a.Row(j))
			linalg.Axpy(x[k], v.Row(j), b.Row(i))
		})
		linalg.Gemm(b, -1, u, false, linalg.MulTN(u, b), false, 1)
		forEachEntry(func(k, i, j int) { dst[k] = linalg.Dot(u.Row(i), a.Row(j)) + linalg.Dot(b.Row(i), v.Row(j)) })
	})
	return math.Sqrt(min(square, 1))
}
