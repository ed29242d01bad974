package network

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// The matrices here hold one variable a row.

// gatherRows returns a copy of the given rows of m.
func gatherRows(m linalg.Matrix, rows []int) linalg.Matrix {
	gathered := linalg.New(len(rows), m.Cols)
	for k, i := range rows {
		copy(gathered.Row(k), m.Row(i))
	}
	return gathered
}

// gatherColumns returns a copy of the given columns of m.
func gatherColumns(m linalg.Matrix, columns []int) linalg.Matrix {
	gathered := linalg.New(m.Rows, len(columns))
	for i := range m.Rows {
		source, dst := m.Row(i), gathered.Row(i)
		for k, j := range columns {
			dst[k] = source[j]
		}
	}
	return gathered
}

// sliceRows returns a view of rows first to end−1.
func sliceRows(m linalg.Matrix, first, end int) linalg.Matrix { return m.Slice(first, end, 0, m.Cols) }

// stackRows returns a copy of the rows of all the matrices, which have equal widths.
func stackRows(matrices ...linalg.Matrix) linalg.Matrix {
	rowCount := 0
	for _, m := range matrices {
		rowCount += m.Rows
	}
	stacked, first := linalg.New(rowCount, matrices[0].Cols), 0
	for _, m := range matrices {
		sliceRows(stacked, first, first+m.Rows).CopyFrom(m)
		first += m.Rows
	}
	return stacked
}

// computeGram returns the sums of products of the variables.
func computeGram(variables linalg.Matrix) linalg.Matrix { return linalg.MulNT(variables, variables) }

// factorGram returns the Cholesky factor of the variables' Gram matrix, with a zero row for each
// collinear variable, and its rank.
func factorGram(variables linalg.Matrix) (root linalg.Matrix, rank int) {
	root = computeGram(variables)
	return root, root.Rows - len(linalg.Cholesky(root, rankTolerance))
}

// computeDual returns (VVᵀ)⁻¹V, whose row k gives the least-squares coefficient of variable k. The row
// of a collinear variable is zero.
func computeDual(variables linalg.Matrix) linalg.Matrix {
	root, _ := factorGram(variables)
	dual := variables.Clone()
	linalg.SolveFactored(root, dual)
	return dual
}

// partialOut replaces the variables with their least-squares residuals on the controls. A variable
// that is collinear with the controls becomes zero.
func partialOut(variables, controls linalg.Matrix) {
	squares := list.Map(list.Range(0, variables.Rows), func(k int) float64 { return sumSquares(variables.Row(k)) })
	root, _ := factorGram(controls)
	coefficients := linalg.MulNT(controls, variables)
	linalg.SolveFactored(root, coefficients)
	linalg.Gemm(variables, -1, coefficients, true, controls, false, 1)
	for k, square := range squares {
		if sumSquares(variables.Row(k)) < rankTolerance*square {
			clear(variables.Row(k))
		}
	}
}

// squareEntries returns a copy of m with every entry squared.
func squareEntries(m linalg.Matrix) linalg.Matrix {
	squares := m.Clone()
	linalg.MulEach(squares.Data, squares.Data)
	return squares
}

// scaleColumns multiplies each column of m by its scale.
func scaleColumns(m linalg.Matrix, scales []float64) {
	for i := range m.Rows {
		linalg.MulEach(m.Row(i), scales)
	}
}

func sumSquares(values []float64) float64 { return linalg.Dot(values, values) }

// standardize gives the values that are not NaN mean 0 and variance 1, and sets the others to 0. It returns
// their standard deviation, which is 0 if they are constant, and the indices that were NaN.
func standardize(values []float64) (scale float64, missing []int32) {
	// Differencing a linear trend leaves rounding errors of about this size, relative to the mean.
	const constantTolerance = 1e-11
	sum := 0.0
	for t, value := range values {
		if math.IsNaN(value) {
			missing = append(missing, int32(t))
		} else {
			sum += value
		}
	}
	count := float64(len(values) - len(missing))
	mean := sum / count
	for t := range values {
		values[t] -= mean
	}
	for _, t := range missing {
		values[t] = 0
	}
	scale = linalg.Length(values) / math.Sqrt(count)
	if !(scale > constantTolerance*math.Abs(mean)) {
		clear(values)
		return 0, missing
	}
	for t := range values {
		values[t] /= scale
	}
	return scale, missing
}

// selectIndices returns the integers below count that satisfy the predicate.
func selectIndices(count int, predicate func(int) bool) (indices []int) {
	for i := range count {
		if predicate(i) {
			indices = append(indices, i)
		}
	}
	return indices
}
