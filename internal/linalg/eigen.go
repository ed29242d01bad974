package linalg

import (
	"cmp"
	"math"
	"slices"
)

// epsilon is the spacing of float64 values at 1.
const epsilon = 0x1p-52

// SymEigen returns the eigenvalues of the symmetric a in descending order, and its orthonormal
// eigenvectors as rows. It reads a's upper triangle. If that is not finite, every value is NaN.
func SymEigen(a Matrix) (values []float64, vectors Matrix) {
	mustMatch(a.Rows == a.Cols)
	n, work := a.Rows, newPadded(a.Rows, a.Rows)
	work.CopyFrom(a)
	MirrorUpper(work)
	unit := computeUnit(work)
	divide(work.Data, unit)
	t := tridiagonalize(work)
	basis, vectors := New(n, n), New(n, n)
	if bound := t.computeEigenvalueBound(); math.IsNaN(bound) || math.IsInf(bound, 0) {
		return slices.Repeat([]float64{math.NaN()}, n), NewIdentity(n)
	}
	t.divideAndConquer(basis, [2]Matrix{vectors, New(n, n)})

	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(t.diagonal[j], t.diagonal[i]) })
	values = make([]float64, n)
	for rank, i := range order {
		values[rank] = t.diagonal[i] * unit
		copy(vectors.Row(rank), basis.Row(i))
	}
	applyReflections(vectors, work)
	return values, vectors
}

// vectorLength is the number of entries in an AVX2 vector. A kernel call on whole vectors needs no masked store.
const vectorLength = 4

// newPadded returns an r×c matrix of zeros whose rows are followed by zeros up to a whole vector.
func newPadded(r, c int) Matrix {
	padded := New(r, roundUp(c, vectorLength))
	padded.Cols = c
	return padded
}

// computeUnit returns a power of two near a's largest entry. Dividing by it is exact, and keeps
// squares within range.
func computeUnit(a Matrix) float64 {
	largest, ones := 0.0, slices.Repeat([]float64{1}, a.Cols)
	for i := range a.Rows {
		largest = max(largest, MaxAbsProduct(a.Row(i), ones))
	}
	_, exponent := math.Frexp(largest)
	return math.Ldexp(0.5, exponent)
}

// tridiagonal is a symmetric matrix; offDiagonal[i] couples rows i and i+1.
type tridiagonal struct{ diagonal, offDiagonal []float64 }

// tridiagonalize reduces the symmetric a, from newPadded, by Householder reflections I − vvᵀ, and leaves the k-th
// one's v in row k, right of the diagonal. A single pass over the remaining triangle both applies
// one reflection and multiplies by the next.
func tridiagonalize(a Matrix) tridiagonal {
	n := a.Rows
	a.Cols = a.Stride
	t := tridiagonal{make([]float64, n), make([]float64, n)}
	scratch := New(3, a.Cols)
	v, w, image := scratch.Row(0), scratch.Row(1), scratch.Row(2) // a − vwᵀ − wvᵀ is still to be formed
	for k := range n {
		u := a.Row(k)
		Axpy(-v[k], w[k:], u[k:])
		Axpy(-w[k], v[k:], u[k:])
		t.diagonal[k], t.offDiagonal[k] = u[k], computeReflector(u[k+1:n])
		clear(u[:k+1])
		clear(image)
		for i := k + 1; i < n; i++ {
			row, vi, wi, ui := a.Row(i), v[i], w[i], u[i]
			row[i] -= 2 * vi * wi
			sum, j := row[i]*ui, i+1
			for ; j%vectorLength != 0; j++ {
				row[j] -= vi*w[j] + wi*v[j]
				image[j] += ui * row[j]
				sum += row[j] * u[j]
			}
			image[i] += sum + kernels.reflectRow(row[j:], v[j:], w[j:], u[j:], image[j:], vi, wi, ui)
		}
		Axpy(-Dot(u, image)/2, u, image)
		v, w, image = u, image, w
	}
	return t
}

// computeReflector overwrites x with a v for which (I − vvᵀ)x is zero after its first entry, and
// returns that entry.
func computeReflector(x []float64) float64 {
	size := Length(x)
	if size < 1e-150 { // far below the rounding of a matrix in its own unit
		clear(x)
		return 0
	}
	size = math.Copysign(size, x[0])
	x[0] += size
	divide(x, math.Sqrt(size*x[0]))
	return -size
}

// applyReflections multiplies q on the right by I − vvᵀ for the rows v that tridiagonalize left, last to
// first, and overwrites them. A group V of them is I − Vᵀ·R⁻ᵀ·V, where R is VVᵀ's upper triangle with a unit diagonal.
func applyReflections(q, vs Matrix) {
	n := vs.Rows
	group := min(48, roundUp(n/8+1, 8))
	scratch := New(n, group)
	for first := n / group * group; first >= 0; first -= group {
		v, columns := vs.Slice(first, min(first+group, n), first, n), q.Slice(0, n, first, n)
		r := gram(operand{v, false})
		for i := range r.Rows {
			r.Set(i, i, 1)
		}
		images := scratch.Slice(0, n, 0, v.Rows)
		Gemm(images, 1, columns, false, v, true, 0)
		SolveUpperT(r, v)
		Gemm(columns, -1, images, false, v, false, 1)
	}
}

// NewIdentity returns the n × n identity matrix.
func NewIdentity(n int) Matrix {
	m := New(n, n)
	for i := range n {
		m.Set(i, i, 1)
	}
	return m
}

// diagonalize runs the implicit QR iteration with Wilkinson's shift until t is diagonal, and
// applies its rotations to the rows of basis.
func (t tridiagonal) diagonalize(basis Matrix) {
	d, e := t.diagonal, t.offDiagonal
	negligible := epsilon / 2 * t.computeEigenvalueBound()
	var rotations []float64
	for last := len(d) - 1; last > 0; {
		first := last
		for first > 0 && math.Abs(e[first-1]) > negligible {
			first--
		}
		if first == last {
			last--
			continue
		}
		rotations = chaseBulge(d[first:last+1], e[first:last], rotations[:0])
		kernels.rotateChain(basis.Data[first*basis.Stride:], basis.Stride, basis.Cols, rotations)
	}
}

// chaseBulge makes one QR step on an unreduced tridiagonal matrix, and appends each rotation (c, s).
func chaseBulge(d, e, rotations []float64) []float64 {
	last := len(e)
	gap, corner := (d[last-1]-d[last])/2, e[last-1]
	shift := d[last] - corner*corner/(gap+math.Copysign(math.Sqrt(gap*gap+corner*corner), gap))
	x, c, s, shiftChange := d[0]-shift, 1.0, 1.0, 0.0
	for i := range last {
		bulge, coupling := s*e[i], c*e[i]
		r := math.Sqrt(x*x + bulge*bulge)
		if r < 1e-150 {
			r = math.Hypot(x, bulge)
		}
		if i > 0 {
			e[i-1] = r
		}
		if c, s = 1, 0; r > 0 {
			c, s = x/r, bulge/r
		}
		top := d[i] - shiftChange
		mix := (d[i+1]-top)*s + 2*c*coupling
		shiftChange = s * mix
		d[i], x = top+shiftChange, c*mix-coupling
		rotations = append(rotations, c, s)
	}
	d[last] -= shiftChange
	e[last-1] = x
	return rotations
}

// computeEigenvalueBound returns Gershgorin's bound on the size of t's eigenvalues.
func (t tridiagonal) computeEigenvalueBound() float64 {
	bound, above := 0.0, 0.0
	for i, d := range t.diagonal {
		below := math.Abs(t.offDiagonal[i])
		bound, above = max(bound, above+math.Abs(d)+below), below
	}
	return bound
}

// computeMaxEigenvalue returns the largest eigenvalue of a positive semidefinite t, by bisection: x is above
// every eigenvalue exactly when the pivots of xI − t are all positive.
func (t tridiagonal) computeMaxEigenvalue() float64 {
	isAbove := func(x float64) bool {
		update := 0.0
		for i, d := range t.diagonal {
			pivot := x - d - update
			if pivot <= 0 {
				return false
			}
			update = t.offDiagonal[i] / pivot * t.offDiagonal[i]
		}
		return true
	}
	low, high := 0.0, t.computeEigenvalueBound()
	for middle := high / 2; low < middle && middle < high; middle = low + (high-low)/2 {
		if isAbove(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}
