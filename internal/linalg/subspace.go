package linalg

import (
	"math"
	"slices"
)

// Subspace finds the leading singular triplets of a sequence of similar matrices by subspace
// iteration, each time starting from the last answer. The zero value is ready to use, and the
// same calls give the same answers. Results belong to the caller.
type Subspace struct {
	basis Matrix // rows that span the leading right singular vectors, and a few more
	count int    // of the triplets last returned
}

// Top returns the k leading triplets of a, or all of them if there are fewer, with residuals
// ‖a·v − σu‖ of at most tol times the largest value. A tol of 1 or more asks for a single step
// from the last answer, for an outer loop that converges along with it.
func (s *Subspace) Top(a Matrix, k int, tol float64) SVD {
	k = min(k, a.Rows, a.Cols)
	return s.iterate(a, k, tol, func([]float64) (int, float64) { return k, math.Inf(1) })
}

// Above returns every triplet of a whose value exceeds a threshold, which may depend on the
// leading values found so far. tol is as for Top.
func (s *Subspace) Above(a Matrix, threshold func(values []float64) float64, tol float64) SVD {
	return s.iterate(a, 0, tol, func(values []float64) (int, float64) {
		t := threshold(slices.Clone(values))
		return countAbove(values, t), t
	})
}

// computeBasisSize returns the size of a basis in which k vectors converge quickly.
func computeBasisSize(k int) int { return k + max(5, k/4) }

// minColdSteps is the number of steps that new directions take before their singular values are reliable.
const minColdSteps = 3

// iterate refines the basis until the triplets that selectCount selects have converged and the next
// value is below its ceiling. It switches to Decompose once that would have been cheaper.
func (s *Subspace) iterate(a Matrix, minCount int, tol float64, selectCount func(values []float64) (count int, ceiling float64)) SVD {
	short, long := min(a.Rows, a.Cols), max(a.Rows, a.Cols)
	if s.basis.Cols != a.Cols {
		*s = Subspace{basis: New(0, a.Cols)}
	}
	// The cost of Decompose, in products of a with one vector.
	budget := 1.5*float64(short) + 12*float64(short*short)/float64(max(long, 1))
	size, pendingSteps := computeBasisSize(max(s.count, minCount)), 1
	maxShare := 0.5 // of the full rank, beyond which Decompose is cheaper
	if tol >= 1 {
		maxShare = 0.7
	}
	var svd SVD
	for float64(size) <= maxShare*float64(short) && budget > 0 {
		if size > s.basis.Rows {
			if s.basis.Rows <= minCount || size > computeBasisSize(s.basis.Rows) {
				pendingSteps = minColdSteps
			}
			s.widenBasis(size)
			svd = SVD{}
		}
		images := MulNT(s.basis, a)
		if svd.Values != nil && pendingSteps <= 0 {
			count, ceiling := selectCount(svd.Values)
			if hasConverged(svd, images, count, ceiling, tol) {
				return s.storeBasis(svd, count)
			}
			var products int
			images, products = s.accelerate(a, images, svd.Values)
			budget -= float64(products * size)
		}
		Orthonormalize(images)
		svd = Decompose(Mul(images, a))
		svd.Left, s.basis = Mul(svd.Left, images), svd.Right
		budget -= float64(size) * (2 + 8*float64(size)/float64(short))
		pendingSteps--
		count, _ := selectCount(svd.Values)
		switch {
		case count == size:
			size *= 2
		case tol >= 1 && pendingSteps <= 0:
			return s.storeBasis(svd, count)
		case count+2 >= size:
			size = computeBasisSize(count)
		}
	}
	svd = Decompose(a)
	if short == 0 {
		return svd
	}
	count, _ := selectCount(svd.Values)
	return s.storeBasis(svd, count)
}

// widenBasis adds random rows to the basis.
func (s *Subspace) widenBasis(size int) {
	wider := New(size, s.basis.Cols)
	wider.rowRange(0, s.basis.Rows).CopyFrom(s.basis)
	fillRandom(wider.rowRange(s.basis.Rows, size).Data, newRand(size))
	s.basis = wider
}

// storeBasis returns the first count triplets, and remembers a few more for the next call.
func (s *Subspace) storeBasis(svd SVD, count int) SVD {
	s.basis = svd.Right.rowRange(0, min(svd.Right.Rows, computeBasisSize(count))).Clone()
	s.count = count
	return svd.Leading(count)
}

// hasConverged reports, given the images of the right vectors, whether the first count triplets have
// small residuals and the next value can no longer rise through the ceiling.
func hasConverged(svd SVD, images Matrix, count int, ceiling, tol float64) bool {
	allowed := max(tol, 1e-13) * svd.Values[0]
	residual := make([]float64, images.Cols)
	for i := range count + 1 {
		copy(residual, images.Row(i))
		Axpy(-svd.Values[i], svd.Left.Row(i), residual)
		size := Length(residual)
		if size > allowed && (i < count || svd.Values[i]+4*size > ceiling) {
			return false
		}
	}
	return true
}

// accelerate passes the basis through a Chebyshev polynomial in aᵀa that is small up to the last
// of the values and grows fast beyond. It returns the new images and how many products it took.
func (s *Subspace) accelerate(a, images Matrix, values []float64) (Matrix, int) {
	const (
		maxDegree = 6
		maxGrowth = 12 // in powers of e: with more, the other directions would be lost in the rounding error of the first
	)
	edge := values[len(values)-1]
	valueRatio := values[0] / edge
	degree := min(maxDegree, maxGrowth/math.Acosh(2*valueRatio*valueRatio-1))
	if !(degree >= 2) || edge < 1e-100 || edge > 1e100 {
		return images, 0
	}
	// With x = 2aᵀa/edge² − I, T₁ = x and Tₙ₊₁ = 2x·Tₙ − Tₙ₋₁.
	current, next := s.basis.Clone(), New(s.basis.Rows, s.basis.Cols)
	for n := range int(degree) {
		factor := float64(min(n+1, 2))
		Gemm(next, 2*factor/(edge*edge), images, false, a, false, -1)
		Axpy(-factor, current.Data, next.Data)
		current, next = next, current
		Gemm(images, 1, current, false, a, true, 0)
	}
	return images, 2 * int(degree)
}
