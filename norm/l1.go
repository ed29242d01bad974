package norm

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// L1 is the lasso's norm Σ w|x|, which makes single entries zero. The zero value has unit weights.
type L1 struct {
	// Weights is nil, one weight a row (m×1) or one an entry (m×d).
	// A zero weight leaves its entry unpenalized, and a fit without a duality gap.
	Weights *mat.Dense
}

// Check fails unless the weights are finite, not negative and of a shape that fits.
func (l L1) Check(rows, cols int) error { return checkWeights(l.Weights, rows, cols) }

// Value returns Σ w|x|.
func (l L1) Value(x *mat.Dense) float64 {
	m, w := l.viewWithWeights(x)
	return bands.Sum(m.Rows, m.Cols, func(i int) (sum float64) {
		scale, weightFactors := w.getRow(i)
		for j, v := range m.Row(i) {
			sum += weightFactors[j] * math.Abs(v)
		}
		return scale * sum
	})
}

// Dual returns the largest |g|/w.
func (l L1) Dual(g *mat.Dense) float64 {
	m, w := l.viewWithWeights(g)
	return bands.Max(m.Rows, m.Cols, func(i int) (largest float64) {
		scale, weightFactors := w.getRow(i)
		for j, v := range m.Row(i) {
			if ratio := math.Abs(v) / (scale * weightFactors[j]); ratio > largest { // 0/0 is not larger
				largest = ratio
			}
		}
		return largest
	})
}

// Prox moves each entry t·w toward zero, and stops there.
func (l L1) Prox(x *mat.Dense, t float64) { l.shrink(x, t) }

// shrink is Prox, and returns the Value of its result.
func (l L1) shrink(x *mat.Dense, t float64) float64 {
	m, w := l.viewWithWeights(x)
	return bands.Sum(m.Rows, m.Cols, func(i int) float64 {
		scale, weightFactors := w.getRow(i)
		return scale * linalg.SoftThreshold(m.Row(i), weightFactors, t*scale)
	})
}

// Project replaces x with the nearest matrix within the radius. It is exact, in expected linear time.
func (l L1) Project(x *mat.Dense, radius float64) { l.Prox(x, l.findThreshold(x, radius, 0)) }

func (l L1) newThresholder() thresholder { return l }

func (l L1) viewWithWeights(x *mat.Dense) (linalg.Matrix, weights) {
	m := linalg.From(x)
	return m, newWeights(l.Weights, m.Cols)
}

// selectIfPositive returns v if test is positive, and otherwise zero. It does not branch, since
// that branch would often be mispredicted.
func selectIfPositive(test, v float64) float64 {
	mask := uint64(-int64(math.Float64bits(test)) >> 63)
	return math.Float64frombits(math.Float64bits(v) & mask)
}
