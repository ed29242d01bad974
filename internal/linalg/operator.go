package linalg

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"
)

// newStartVector returns a fixed unit vector with no special direction.
func newStartVector(n int) []float64 {
	x := fillRandom(make([]float64, n), newRand(n))
	divide(x, Length(x))
	return x
}

// TopEigenvalue estimates the largest eigenvalue of a symmetric positive semidefinite operator on
// vectors of length n, by the Lanczos iteration. The estimate comes from below, and is usually
// right to six digits. apply overwrites dst with the image of x.
func TopEigenvalue(n int, apply func(dst, x []float64)) float64 {
	const (
		checkEvery = 5
		maxSteps   = 300
	)
	var t tridiagonal
	previous, current, next := make([]float64, n), newStartVector(n), make([]float64, n)
	estimate, coupling := 0.0, 0.0
	for step := 1; step <= maxSteps && n > 0; step++ {
		clear(next)
		apply(next, current)
		Axpy(-coupling, previous, next)
		diagonal := Dot(current, next)
		Axpy(-diagonal, current, next)
		coupling = Length(next)
		t.diagonal, t.offDiagonal = append(t.diagonal, diagonal), append(t.offDiagonal, coupling)
		if exhausted := !(coupling > 1e-12*diagonal); exhausted || step%checkEvery == 0 {
			last := estimate
			if estimate = t.computeMaxEigenvalue(); exhausted || estimate-last <= 1e-7*estimate {
				break
			}
		}
		divide(next, coupling)
		previous, current, next = current, next, previous
	}
	return estimate
}

// SpectralRadius estimates the largest modulus among the eigenvalues of an operator on vectors of
// length n, to about four digits or better. apply overwrites dst with the image of x.
//
// A large operator is handled by rounds of Arnoldi's iteration on ever higher powers of it, which
// separate eigenvalues of nearly the same modulus.
func SpectralRadius(n int, apply func(dst, x []float64)) float64 {
	const denseUpTo = 40
	if n <= denseUpTo {
		dense, units := New(n, n), NewIdentity(n)
		for i := range n {
			apply(dense.Row(i), units.Row(i))
		}
		radius, _ := findDominantEigenvalue(dense, mat.EigenNone)
		return radius
	}
	p := powers{apply: apply, scratch: make([]float64, n), unit: 1}
	x := newStartVector(n)
	growth, last := p.advance(x, 24), 0.0
	for p.exponent = 2; growth > 0 && p.exponent <= max(512, n/8); p.exponent *= 2 {
		p.unit = growth
		radius, hasConverged := p.runArnoldi(x)
		growth = p.advance(x, 2*p.exponent+8)
		// An operator far from normal has false eigenvalues with small residuals, so the plain
		// growth of x or the round before must confirm the estimate.
		if hasConverged && min(math.Abs(radius-growth), math.Abs(radius-last)) <= 1e-3*radius {
			return radius
		}
		last = radius
	}
	if growth > 0 { // many eigenvalues share the largest modulus, as those of a long cycle do
		return p.advance(x, max(1<<14, 2*n))
	}
	return growth
}

// powers is the operator (A/unit)^exponent.
type powers struct {
	apply    func(dst, x []float64)
	scratch  []float64
	unit     float64
	exponent int
}

// advance replaces the unit vector x by the direction of A^steps·x, and returns the geometric
// mean of the growth at each step.
func (p *powers) advance(x []float64, steps int) float64 {
	logGrowth := 0.0
	for range steps {
		clear(p.scratch)
		p.apply(p.scratch, x)
		size := Length(p.scratch)
		if !(size > 0) {
			return size
		}
		copy(x, p.scratch)
		divide(x, size)
		logGrowth += math.Log(size)
	}
	return math.Exp(logGrowth / float64(steps))
}

// runArnoldi estimates A's spectral radius from a Krylov space of p that starts at x, and moves x on
// to the highest power in that space.
func (p *powers) runArnoldi(x []float64) (radius float64, hasConverged bool) {
	const size = 20
	basis, h := New(size+1, len(x)), New(size, size+1) // row j of h is the image of basis row j
	copy(basis.Row(0), x)
	steps, residualNorm := 0, 1.0
	for overlaps := New(1, size); steps < size && residualNorm > 0; steps++ {
		known, next, column := basis.rowRange(0, steps+1), basis.Row(steps+1), h.Row(steps)
		copy(next, basis.Row(steps))
		gain := math.Pow(p.advance(next, p.exponent)/p.unit, float64(p.exponent))
		for range 2 {
			MulVec(overlaps.Data, known, next)
			Gemm(basis.rowRange(steps+1, steps+2), -1, overlaps.Slice(0, 1, 0, steps+1), false, known, false, 1)
			Axpy(gain, overlaps.Data[:steps+1], column)
		}
		if residualNorm = Length(next); !(residualNorm > 1e-13) {
			residualNorm = 0
		}
		divide(next, residualNorm)
		residualNorm *= gain
		column[steps+1] = residualNorm
	}
	modulus, lastEntry := findDominantEigenvalue(h.Slice(0, steps, 0, steps).Transposed(), mat.EigenRight)

	weights := NewIdentity(steps+1).rowRange(0, 1)
	for range steps {
		weights = Mul(weights.Slice(0, 1, 0, steps), h.Slice(0, steps, 0, steps+1))
		divide(weights.Data, Length(weights.Data))
	}
	copy(x, Mul(weights, basis.rowRange(0, steps+1)).Data)
	return p.unit * math.Pow(modulus, 1/float64(p.exponent)), residualNorm*lastEntry <= 1e-6*modulus*float64(p.exponent)
}

// findDominantEigenvalue returns the largest modulus among a's eigenvalues and, if kind requests vectors, the
// modulus of the last entry of its eigenvector. Both are NaN if they cannot be found.
func findDominantEigenvalue(a Matrix, kind mat.EigenKind) (modulus, lastEntry float64) {
	if a.empty() {
		return 0, 0
	}
	var eigen mat.Eigen
	if size := Length(a.Data); math.IsNaN(size) || math.IsInf(size, 0) || !eigen.Factorize(a.Dense(), kind) {
		return math.NaN(), math.NaN()
	}
	top := 0
	for i, value := range eigen.Values(nil) {
		if cmplx.Abs(value) > modulus {
			modulus, top = cmplx.Abs(value), i
		}
	}
	if kind == mat.EigenRight {
		var vectors mat.CDense
		eigen.VectorsTo(&vectors)
		lastEntry = cmplx.Abs(vectors.At(a.Rows-1, top))
	}
	return modulus, lastEntry
}
