package rpca

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// support lists the rows and the columns of a matrix that have an observed entry.
type support struct {
	rows, columns         []int
	rowCount, columnCount int // of the whole matrix
}

func findSupport(y linalg.Matrix) support {
	s := support{rowCount: y.Rows, columnCount: y.Cols}
	for i := range y.Rows {
		if slices.ContainsFunc(y.Row(i), isObserved) {
			s.rows = append(s.rows, i)
		}
	}
	for j := range y.Cols {
		if slices.ContainsFunc(s.rows, func(i int) bool { return isObserved(y.At(i, j)) }) {
			s.columns = append(s.columns, j)
		}
	}
	return s
}

func isObserved(value float64) bool { return !math.IsNaN(value) }

func (s support) isFull() bool { return len(s.rows) == s.rowCount && len(s.columns) == s.columnCount }

// gatherMatrix returns a copy of y without its empty rows and columns.
func (s support) gatherMatrix(y linalg.Matrix) linalg.Matrix {
	compact := linalg.New(len(s.rows), len(s.columns))
	for a, i := range s.rows {
		for b, j := range s.columns {
			compact.Set(a, b, y.At(i, j))
		}
	}
	return compact
}

// scatterMatrix is the inverse of gatherMatrix, with emptyValue in the empty rows and columns.
func (s support) scatterMatrix(compact linalg.Matrix, emptyValue float64) linalg.Matrix {
	y := linalg.Matrix{Rows: s.rowCount, Cols: s.columnCount, Stride: s.columnCount, Data: slices.Repeat([]float64{emptyValue}, s.rowCount*s.columnCount)}
	for a, i := range s.rows {
		for b, j := range s.columns {
			y.Set(i, j, compact.At(a, b))
		}
	}
	return y
}

// scatterResult converts the result for the gathered matrix to one for the whole matrix.
func (s support) scatterResult(r *Result) {
	r.Low = s.scatterMatrix(linalg.From(r.Low), math.NaN()).Dense()
	r.Sparse = s.scatterMatrix(linalg.From(r.Sparse), 0).Dense()
	r.Missing += s.rowCount*s.columnCount - len(s.rows)*len(s.columns)
	if rank := r.Rank(); rank > 0 {
		r.Factors.Left = scatterRows(linalg.From(r.Factors.Left), s.rows, s.rowCount).Dense()
		r.Factors.Right = scatterRows(linalg.From(r.Factors.Right), s.columns, s.columnCount).Dense()
	}
	if r.Predictability != nil {
		predictability := slices.Repeat([]float64{math.NaN()}, s.columnCount)
		for b, j := range s.columns {
			predictability[j] = r.Predictability[b]
		}
		r.Predictability = predictability
	}
	getCompactScore := r.getScore
	r.getScore = func(i, j int) float64 {
		a, _ := slices.BinarySearch(s.rows, i)
		b, _ := slices.BinarySearch(s.columns, j)
		return getCompactScore(a, b)
	}
}

// scatterRows returns a matrix of rowCount rows whose row indexes[k] is compact's row k, and whose others are zero.
func scatterRows(compact linalg.Matrix, indexes []int, rowCount int) linalg.Matrix {
	m := linalg.New(rowCount, compact.Cols)
	for k, i := range indexes {
		copy(m.Row(i), compact.Row(k))
	}
	return m
}
