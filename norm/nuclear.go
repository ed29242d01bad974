package norm

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// Nuclear is the sum of the singular values, which makes a matrix low in rank.
// Its methods are exact. A [Shrinker] applies it faster, through a warm-started partial SVD.
type Nuclear struct{}

// Value returns the sum of x's singular values.
func (Nuclear) Value(x *mat.Dense) float64 {
	return floats.Sum(linalg.Decompose(linalg.From(x)).Values)
}

// Dual returns g's largest singular value.
func (Nuclear) Dual(g *mat.Dense) float64 { return linalg.SpectralNorm(linalg.From(g)) }

// Prox lowers each singular value by t, or makes it zero.
func (Nuclear) Prox(x *mat.Dense, t float64) {
	m := linalg.From(x)
	shrinkSingularValues(m, linalg.Decompose(m), t)
}

// Project replaces x with the nearest matrix within the radius.
func (Nuclear) Project(x *mat.Dense, radius float64) {
	m := linalg.From(x)
	svd := linalg.Decompose(m)
	shrinkSingularValues(m, svd, computeValueThreshold(svd.Values, radius))
}

func (Nuclear) newPartialSVD() *partialSVD { return &partialSVD{} }

// computeValueThreshold returns how far singular values must be lowered to sum to at most the radius.
func computeValueThreshold(values []float64, radius float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return L1{}.findThreshold(mat.NewDense(1, len(values), values), radius, 0)
}

// shrinkSingularValues sets dst to the sum of svd's triplets, with each value lowered by t, and returns those that remain.
func shrinkSingularValues(dst linalg.Matrix, svd linalg.SVD, t float64) linalg.SVD {
	var values []float64
	for _, value := range svd.Values {
		if value > t {
			values = append(values, value-t)
		}
	}
	svd = svd.Leading(len(values))
	svd.Values = values
	svd.Compose(dst)
	return svd
}

// Factors is a matrix of rank r, held as Left·diag(Values)·Rightᵀ.
type Factors struct {
	Left   *mat.Dense // m×r, with orthonormal columns
	Values []float64  // positive and descending
	Right  *mat.Dense // d×r, with orthonormal columns
}

// partialSVD shrinks a sequence of similar matrices, starting each SVD from the last one's directions.
type partialSVD struct {
	subspace linalg.Subspace
	last     linalg.SVD // of the last result
}

// shrink lowers x's singular values by a threshold, which may depend on the leading ones.
func (p *partialSVD) shrink(x *mat.Dense, threshold func(values []float64) float64, accuracy float64) {
	m, cutoff := linalg.From(x), threshold
	switch accuracy {
	case Exact:
		p.subspace = linalg.Subspace{}
	case Rough:
		cutoff = func(values []float64) float64 {
			return p.computeRoughCutoff(values, threshold(values), min(m.Rows, m.Cols))
		}
	}
	svd := p.subspace.Above(m, cutoff, accuracy)
	p.last = shrinkSingularValues(m, svd, threshold(svd.Values))
}

// computeRoughCutoff returns the singular value above which a rough step tracks the triplets. It is slightly below
// the threshold t, or those just above t would converge slowly. Unless the SVD is full, it also limits the increase
// in rank: until a sparse part has been fitted, an exact step has a high rank and is expensive.
func (p *partialSVD) computeRoughCutoff(values []float64, t float64, fullRank int) float64 {
	const thresholdShare, minRankIncrease = 0.9, 8
	rank := len(p.last.Values)
	if maxRank := rank + max(minRankIncrease, rank/2); maxRank < len(values) && len(values) < fullRank {
		return max(thresholdShare*t, values[maxRank])
	}
	return thresholdShare * t
}
