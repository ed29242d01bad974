package solve

import (
	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// estimate is a solver's current value of one part, in the solver's own representation.
// It is a lowRankEstimate or an entrywiseEstimate, and is valid until the next solve.
type estimate interface {
	// getDense returns the part as a rows × cols matrix, which may share the solver's memory.
	getDense(rows, cols int) linalg.Matrix
}

// entrywiseEstimate is a part without low-rank structure.
type entrywiseEstimate interface {
	estimate
	countNonzeros() int
	// buildColumns returns a copy of the nonzero entries.
	buildColumns() []Column
}

type lowRankEstimate struct {
	rank         int
	buildFactors func() Factors
	dense        linalg.Matrix // empty if the solver does not hold it
}

func (e lowRankEstimate) getDense(rows, cols int) linalg.Matrix {
	if e.dense.Rows > 0 {
		return e.dense
	}
	dense := linalg.New(rows, cols)
	if e.rank > 0 {
		factors := e.buildFactors()
		linalg.Gemm(dense, 1, scaleLeftFactor(factors), false, linalg.From(factors.Right), true, 0)
	}
	return dense
}

// scaleLeftFactor returns Left·diag(Values).
func scaleLeftFactor(factors Factors) linalg.Matrix {
	left := linalg.From(factors.Left).Clone()
	scaleColumns(left, factors.Values)
	return left
}

// denseEstimate is a part that is zero outside the given rows, which ascend.
type denseEstimate struct {
	linalg.Matrix
	rows []int32
}

func newDenseEstimate(a linalg.Matrix) denseEstimate { return denseEstimate{a, listIndices(a.Rows)} }

func (e denseEstimate) getDense(rowCount, _ int) linalg.Matrix {
	if e.Rows == rowCount {
		return e.Matrix
	}
	return insertZeroRows(e.Matrix, e.rows, listIndices(rowCount))
}

func (e denseEstimate) countNonzeros() int {
	return int(bands.Sum(e.Rows, e.Cols, func(i int) float64 {
		return float64(floats.Count(func(v float64) bool { return v != 0 }, e.Row(i)))
	}))
}

func (e denseEstimate) buildColumns() []Column { return buildSparseColumns(e.Matrix, e.rows) }

// buildSparseColumns returns the nonzeros of each column of a, whose row k has the index rows[k].
func buildSparseColumns(a linalg.Matrix, rows []int32) []Column {
	const stripWidth = 8 // columns that share a cache line
	columns := make([]Column, a.Cols)
	bands.Map((a.Cols+stripWidth-1)/stripWidth, stripWidth*a.Rows, func(from, to int) (none struct{}) {
		var buffer []float64
		for first := from * stripWidth; first < to*stripWidth; first += stripWidth {
			strip := reshape(&buffer, min(stripWidth, a.Cols-first), a.Rows)
			linalg.Transpose(strip, a.Slice(0, a.Rows, first, first+strip.Rows))
			for k := range strip.Rows {
				columns[first+k] = compressColumn(rows, strip.Row(k))
			}
		}
		return none
	})
	return columns
}

type sparseEstimate []Column

func (e sparseEstimate) getDense(rows, cols int) linalg.Matrix { return scatterColumns(e, rows, cols) }

// scatterColumns returns the rows × cols matrix with the given columns.
func scatterColumns(columns []Column, rows, cols int) linalg.Matrix {
	dense := linalg.New(rows, cols)
	for j, column := range columns {
		for k, i := range column.Index {
			dense.Set(int(i), j, column.Value[k])
		}
	}
	return dense
}

func (e sparseEstimate) countNonzeros() (count int) {
	for _, column := range e {
		count += len(column.Index)
	}
	return count
}

func (e sparseEstimate) buildColumns() []Column {
	columns := make([]Column, len(e))
	for j, column := range e {
		columns[j] = compressColumn(column.Index, column.Value)
	}
	return columns
}
