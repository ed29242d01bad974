package network

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// complexMatrix is a matrix of complex numbers, as its real and imaginary parts.
type complexMatrix struct{ re, im linalg.Matrix }

func (m complexMatrix) at(i, j int) complex128 { return complex(m.re.At(i, j), m.im.At(i, j)) }

func (m complexMatrix) slice(firstRow, endRow, firstColumn, endColumn int) complexMatrix {
	return complexMatrix{m.re.Slice(firstRow, endRow, firstColumn, endColumn), m.im.Slice(firstRow, endRow, firstColumn, endColumn)}
}

func (m complexMatrix) gatherColumns(columns []int) complexMatrix {
	return complexMatrix{gatherColumns(m.re, columns), gatherColumns(m.im, columns)}
}

func (m complexMatrix) computeModuli() linalg.Matrix {
	moduli := m.re.Clone()
	for k, im := range m.im.Data {
		moduli.Data[k] = math.Hypot(moduli.Data[k], im)
	}
	return moduli
}

// invert returns the inverse of a square matrix, or NaN if it is singular. It first balances m by the scales of its series.
func (m complexMatrix) invert(scales []float64) complexMatrix {
	size, precisions := m.re.Rows, list.Map(scales, invert)
	e := eliminator{complexMatrix{m.re.Clone(), m.im.Clone()}, make([]int, size)}
	e.scale(scales, precisions)
	if !e.eliminate(0, size) {
		e.scale(slices.Repeat([]float64{math.NaN()}, size), scales)
		return e.complexMatrix
	}
	columns := list.Range(0, size) // the row exchanges of a matrix are column exchanges of its inverse
	for k, pivotRow := range slices.Backward(e.pivotRows) {
		columns[k], columns[pivotRow] = columns[pivotRow], columns[k]
	}
	inverse := e.gatherColumns(columns)
	inverse.scale(precisions, scales)
	return inverse
}

func (m complexMatrix) scale(rowScales, columnScales []float64) {
	for _, part := range []linalg.Matrix{m.re, m.im} {
		scaleColumns(part, columnScales)
		for i, scale := range rowScales {
			floats.Scale(scale, part.Row(i))
		}
	}
}

// eliminator inverts a matrix in place by Gauss-Jordan elimination with partial pivoting. It recurses on
// the columns, so that most of the work is matrix products.
type eliminator struct {
	complexMatrix
	pivotRows []int // by column
}

// eliminate processes the columns from first to end−1, and returns false if a pivot is zero.
func (e eliminator) eliminate(first, end int) bool {
	const maxUnblockedWidth = 4 // narrower products are slower than loops
	if end-first <= maxUnblockedWidth {
		for k := first; k < end; k++ {
			if !e.exchangePivot(k) {
				return false
			}
			e.eliminateColumn(k, first, end)
		}
		return true
	}
	middle := (first + end) / 2
	if !e.eliminate(first, middle) {
		return false
	}
	e.applyElimination(first, middle, middle, end)
	if !e.eliminate(middle, end) {
		return false
	}
	e.applyElimination(middle, end, first, middle)
	return true
}

// exchangePivot moves the largest remaining entry of column k to the diagonal, and returns false if it is zero.
func (e eliminator) exchangePivot(k int) bool {
	const singularTolerance = 1e-11 // a balanced lag polynomial has entries of order 1
	pivotRow, largest := k, 0.0
	for i := k; i < e.re.Rows; i++ {
		if size := math.Abs(e.re.At(i, k)) + math.Abs(e.im.At(i, k)); size > largest {
			pivotRow, largest = i, size
		}
	}
	e.pivotRows[k] = pivotRow
	for _, part := range []linalg.Matrix{e.re, e.im} {
		upper, lower := part.Row(k), part.Row(pivotRow)
		for j := 0; j < len(upper) && pivotRow != k; j++ {
			upper[j], lower[j] = lower[j], upper[j]
		}
	}
	return largest > singularTolerance
}

// eliminateColumn does the step for pivot k in the columns from first to end−1.
func (e eliminator) eliminateColumn(k, first, end int) {
	reciprocal, pivotRow := 1/e.at(k, k), make([]complex128, end-first)
	for j := range pivotRow {
		pivotRow[j] = reciprocal * e.at(k, first+j)
	}
	pivotRow[k-first] = reciprocal
	for i := range e.re.Rows {
		re, im, multiplier := e.re.Row(i)[first:end], e.im.Row(i)[first:end], -e.at(i, k)
		re[k-first], im[k-first] = 0, 0
		if i == k {
			clear(re)
			clear(im)
			multiplier = 1
		}
		for j, value := range pivotRow {
			value *= multiplier
			re[j] += real(value)
			im[j] += imag(value)
		}
	}
}

// applyElimination does the steps for the pivots from first to end−1 in the columns from firstTarget to endTarget−1.
func (e eliminator) applyElimination(first, end, firstTarget, endTarget int) {
	steps, target := e.slice(0, e.re.Rows, first, end), e.slice(0, e.re.Rows, firstTarget, endTarget)
	pivotRows := e.slice(first, end, firstTarget, endTarget)
	re, im := pivotRows.re.Clone(), pivotRows.im.Clone()
	pivotRows.re.Zero()
	pivotRows.im.Zero()
	linalg.Gemm(target.re, 1, steps.re, false, re, false, 1)
	linalg.Gemm(target.re, -1, steps.im, false, im, false, 1)
	linalg.Gemm(target.im, 1, steps.re, false, im, false, 1)
	linalg.Gemm(target.im, 1, steps.im, false, re, false, 1)
}
