package rpca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// scaleRows multiplies row i of m by factors[i], and returns m.
func scaleRows(m linalg.Matrix, factors []float64) linalg.Matrix {
	for i, factor := range factors {
		floats.Scale(factor, m.Row(i))
	}
	return m
}

// scaleColumns multiplies column j of m by factors[j].
func scaleColumns(m linalg.Matrix, factors []float64) linalg.Matrix {
	for k := range m.Rows {
		linalg.MulEach(m.Row(k), factors)
	}
	return m
}

// computeReciprocals maps zero to zero.
func computeReciprocals(x []float64) []float64 {
	inverse := make([]float64, len(x))
	for i, v := range x {
		if v != 0 {
			inverse[i] = 1 / v
		}
	}
	return inverse
}

// computeFactoredSVD returns the singular triplets of leftᵀ·right.
func computeFactoredSVD(left, right linalg.Matrix) linalg.SVD {
	basis := right.Clone()
	linalg.Orthonormalize(basis)
	small := linalg.Decompose(linalg.Mul(linalg.MulNT(basis, right), left))
	return linalg.SVD{Left: small.Right, Values: small.Values, Right: linalg.Mul(small.Left, basis)}
}

func clamp(value, lower, upper float64) float64 { return max(lower, min(value, upper)) }

// asRow returns a one-row view of values.
func asRow(values []float64) linalg.Matrix {
	return linalg.Matrix{Rows: 1, Cols: len(values), Stride: len(values), Data: values}
}

// stackRows returns a copy of top with the rows of bottom appended.
func stackRows(top, bottom linalg.Matrix) linalg.Matrix {
	stacked := linalg.New(top.Rows+bottom.Rows, bottom.Cols)
	copy(stacked.Data, top.Clone().Data)
	copy(stacked.Data[top.Rows*bottom.Cols:], bottom.Clone().Data)
	return stacked
}

// newOnes returns a row of n ones.
func newOnes(n int) linalg.Matrix {
	return linalg.Matrix{Rows: 1, Cols: n, Stride: n, Data: slices.Repeat([]float64{1}, n)}
}

// sumColumnSquares returns the squared length of each column.
func sumColumnSquares(m linalg.Matrix) []float64 {
	total := make([]float64, m.Cols)
	for _, squares := range bands.Map(m.Rows, m.Cols/8+1, func(from, to int) []float64 {
		squares, row := make([]float64, m.Cols), make([]float64, m.Cols)
		for i := from; i < to; i++ {
			copy(row, m.Row(i))
			linalg.MulEach(row, row)
			linalg.Axpy(1, row, squares)
		}
		return squares
	}) {
		linalg.Axpy(1, squares, total)
	}
	return total
}

func computeColumnNorms(m linalg.Matrix) []float64 {
	norms := sumColumnSquares(m)
	for j, square := range norms {
		norms[j] = math.Sqrt(square)
	}
	return norms
}

// countObservedByRow returns the number of entries of each row that are not NaN.
func countObservedByRow(y linalg.Matrix) []float64 {
	counts := make([]float64, y.Rows)
	bands.Each(y.Rows, y.Cols, func(i int) {
		counts[i] = float64(y.Cols)
		if row := y.Row(i); math.IsNaN(linalg.Dot(row, row)) {
			counts[i] -= float64(floats.Count(math.IsNaN, row))
		}
	})
	return counts
}

func countObserved(y linalg.Matrix) float64 { return floats.Sum(countObservedByRow(y)) }
