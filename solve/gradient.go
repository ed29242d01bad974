package solve

import (
	"github.com/varfit/varfit/internal/linalg"
)

// gradientEvaluator evaluates a loss at a sum of parts. On Moments it multiplies a low-rank part through its factors.
type gradientEvaluator struct {
	loss    Loss
	moments *Moments // the loss, or nil if it has another type

	scratch          linalg.Matrix // the sum of two parts, or the negative gradient at the first
	holdsFirstResult bool          // scratch is the latter
}

func newGradientEvaluator(loss Loss) gradientEvaluator {
	e := gradientEvaluator{loss: loss}
	e.moments, _ = loss.(*Moments)
	return e
}

// evaluate sets dst to the negative gradient at the sum of one or two points, and returns a function that
// computes the loss there. The points before index firstChanged are the same as in the previous call.
func (e *gradientEvaluator) evaluate(dst linalg.Matrix, points []point, firstChanged int) (computeLoss func() float64) {
	first, last := points[0], points[len(points)-1]
	if len(points) == 2 && e.scratch.Rows == 0 {
		e.scratch = linalg.New(dst.Rows, dst.Cols)
	}
	if e.moments == nil || !last.hasCheapFactors() {
		sum := first.Matrix
		if len(points) == 2 {
			sum, e.holdsFirstResult = e.scratch, false
			addScaled(sum, first.Matrix, 1, last.Matrix)
		}
		value := e.loss.ComputeNegativeGradient(dst.Dense(), sum.Dense())
		return func() float64 { return value }
	}
	if len(points) == 1 {
		e.moments.subtractFactored(dst, e.moments.cross, last.terms)
		return func() float64 { return e.moments.computeLoss(dst, last.Matrix) }
	}
	if firstChanged == 0 || !e.holdsFirstResult {
		e.moments.subtractProduct(e.scratch, first.Matrix)
		e.holdsFirstResult = true
	}
	e.moments.subtractFactored(dst, e.scratch, last.terms)
	return func() float64 { return e.moments.computeLoss(dst, first.Matrix, last.Matrix) }
}

// hasCheapFactors reports whether the point's factors are known, and cheaper to multiply than its entries.
func (p point) hasCheapFactors() bool {
	return p.terms != nil && 2*sumRanks(p.terms)*(p.Rows+p.Cols) < p.Rows*p.Cols
}

func sumRanks(terms []term) (rank int) {
	for _, t := range terms {
		rank += len(t.Values)
	}
	return rank
}

// subtractFactored sets dst = minuend − gram·Σ terms.
func (m *Moments) subtractFactored(dst, minuend linalg.Matrix, terms []term) {
	rank := sumRanks(terms)
	left, right := linalg.New(dst.Rows, rank), linalg.New(dst.Cols, rank)
	start := 0
	for _, t := range terms {
		end := start + len(t.Values)
		if end == start {
			continue
		}
		if t.gramLeft.Rows == 0 {
			t.gramLeft = linalg.Mul(m.gram, linalg.From(t.Left))
		}
		left.Slice(0, left.Rows, start, end).CopyFrom(t.gramLeft)
		for j := range right.Rows {
			for k, v := range t.Right.RawRowView(j) {
				right.Set(j, start+k, t.weight*t.Values[k]*v)
			}
		}
		start = end
	}
	copyMatrix(dst, minuend)
	linalg.Gemm(dst, -1, left, false, right, true, 1)
}
