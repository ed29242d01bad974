package linalg

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// SVD holds r singular triplets of a matrix a, with vectors as rows: a ≈ Leftᵀ·diag(Values)·Right.
type SVD struct {
	Left   Matrix    // r × a.Rows
	Values []float64 // descending
	Right  Matrix    // r × a.Cols
}

// Leading returns a view of the first r triplets.
func (s SVD) Leading(r int) SVD {
	return SVD{s.Left.rowRange(0, r), s.Values[:r], s.Right.rowRange(0, r)}
}

// Compose sets dst = Leftᵀ·diag(Values)·Right.
func (s SVD) Compose(dst Matrix) {
	scaled := s.Right.Clone()
	for i, value := range s.Values {
		floats.Scale(value, scaled.Row(i))
	}
	Gemm(dst, 1, s.Left, true, scaled, false, 0)
}

// Decompose returns all min(a.Rows, a.Cols) singular triplets of a.
//
// It diagonalizes the smaller Gram matrix, and then again the part that is too small for that to
// resolve. Every value, and the product of the factors, is right to about 1e-13 of the largest
// value; a value below 1e-14 of it may be given as zero. The vectors are orthonormal to 1e-10 or
// better. If a is not finite, the values are NaN.
func Decompose(a Matrix) SVD {
	if a.empty() {
		return SVD{Left: New(0, a.Rows), Right: New(0, a.Cols)}
	}
	wide, unit := orientAndScale(a)
	svd := decomposeWide(wide, 0)
	for i := range svd.Values {
		svd.Values[i] *= unit
	}
	if wide.transposed {
		svd.Left, svd.Right = svd.Right, svd.Left
	}
	return svd
}

// orientAndScale returns a or aᵀ, whichever has fewer rows, divided by a unit where squares of its
// entries would be out of range.
func orientAndScale(a Matrix) (wide operand, unit float64) {
	if unit = computeUnit(a); unit < 1e-60 || unit > 1e60 {
		a = a.Clone()
		divide(a.Data, unit)
	} else {
		unit = 1
	}
	return operand{a, a.Rows > a.Cols}, unit
}

// decomposeWide decomposes a matrix with no more rows than columns. Values up to roundingLevel are zero.
func decomposeWide(a operand, roundingLevel float64) SVD {
	const resolved = 3e-3 // the share of the largest value down to which a Gram matrix is trusted
	squares, left := SymEigen(gram(a))
	n, right, values := left.Rows, New(a.rows(), a.cols()), make([]float64, a.rows())
	top := math.Sqrt(max(squares[0], 0))
	roundingLevel = max(roundingLevel, 1e-14*top)
	resolvedCount := 0
	if !(top <= roundingLevel) {
		Gemm(right, 1, left, false, a.Matrix, a.transposed, 0)
		for ; resolvedCount < n && !(squares[resolvedCount] < resolved*resolved*squares[0]); resolvedCount++ {
			values[resolvedCount] = Length(right.Row(resolvedCount))
			divide(right.Row(resolvedCount), values[resolvedCount])
		}
	}
	if 0 < resolvedCount && resolvedCount < n {
		head, tail := right.rowRange(0, resolvedCount), right.rowRange(resolvedCount, n)
		Gemm(tail, -1, MulNT(tail, head), false, head, false, 1)
		rest := decomposeWide(operand{tail, false}, roundingLevel)
		copy(values[resolvedCount:], rest.Values)
		tail.CopyFrom(rest.Right)
		left.rowRange(resolvedCount, n).CopyFrom(Mul(rest.Left, left.rowRange(resolvedCount, n)))
	}
	if resolvedCount < n {
		Orthonormalize(right)
	}
	for i := 1; i < n; i++ { // rounding can put equal values out of order
		values[i] = min(values[i], values[i-1])
	}
	return SVD{left, values, right}
}

// Orthonormalize makes the rows of a orthonormal in place, as Gram–Schmidt would. A row that
// depends on those before it is replaced by a new direction, the same on every run. Rows beyond
// the first a.Cols become zero.
func Orthonormalize(a Matrix) {
	if a.Rows > a.Cols {
		a.rowRange(a.Cols, a.Rows).Zero()
		a = a.rowRange(0, a.Cols)
	}
	var rng *rand.Rand
	minLength := 0.0
	// Each pass is a Cholesky QR. Two are enough unless rows are nearly dependent.
	for range 12 {
		for i := range a.Rows {
			size := Length(a.Row(i))
			if size <= minLength {
				if rng == nil {
					rng = newRand(a.Rows)
				}
				size = Length(fillRandom(a.Row(i), rng))
			}
			divide(a.Row(i), size)
		}
		r := gram(operand{a, false})
		overlap := Dot(r.Data, r.Data) - float64(a.Rows)
		for _, i := range Cholesky(r, 1e-12) {
			r.Set(i, i, 1) // keeps what is left of the row for the next pass
		}
		SolveUpperT(r, a)
		if !(overlap > 0.5) {
			return
		}
		minLength = 1e-14
	}
}

// newRand returns one of a family of fixed random streams.
func newRand(stream int) *rand.Rand { return rand.New(rand.NewPCG(0x5eed, uint64(stream))) }

func fillRandom(x []float64, rng *rand.Rand) []float64 {
	for i := range x {
		x[i] = rng.Float64() - 0.5
	}
	return x
}

// SpectralNorm returns the largest singular value of a, to about 1e-14 of itself. The method is
// direct (the Gram matrix, Householder reduction and bisection), so it cannot miss a direction as
// an iteration from a starting vector can.
func SpectralNorm(a Matrix) float64 {
	wide, unit := orientAndScale(a)
	g := newPadded(wide.rows(), wide.rows())
	computeGram(g, wide)
	squareUnit := computeUnit(g)
	divide(g.Data, squareUnit)
	return unit * math.Sqrt(squareUnit*tridiagonalize(g).computeMaxEigenvalue())
}

// countAbove returns how many of the descending values exceed t.
func countAbove(values []float64, t float64) int {
	if i := slices.IndexFunc(values, func(v float64) bool { return v <= t }); i >= 0 {
		return i
	}
	return len(values)
}
