package solve

import (
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// copyMatrix overwrites dst with src, on every core.
func copyMatrix(dst, src linalg.Matrix) {
	bands.Each(dst.Rows, dst.Cols, func(i int) { copy(dst.Row(i), src.Row(i)) })
}

// addScaled sets dst = a + weight·b. dst may be a.
func addScaled(dst, a linalg.Matrix, weight float64, b linalg.Matrix) {
	bands.Each(dst.Rows, dst.Cols, func(i int) {
		copy(dst.Row(i), a.Row(i))
		linalg.Axpy(weight, b.Row(i), dst.Row(i))
	})
}

// computeInnerProduct returns ⟨a, b⟩.
func computeInnerProduct(a, b linalg.Matrix) float64 {
	return bands.Sum(a.Rows, a.Cols, func(i int) float64 { return linalg.Dot(a.Row(i), b.Row(i)) })
}

// gatherRows returns a copy of the given rows of a, in buffer's memory.
func gatherRows(buffer *[]float64, a linalg.Matrix, rows []int32) linalg.Matrix {
	result := reshape(buffer, len(rows), a.Cols)
	bands.Each(len(rows), a.Cols, func(k int) { copy(result.Row(k), a.Row(int(rows[k]))) })
	return result
}

// gatherBlock sets dst to the given rows and columns of a.
func gatherBlock(dst, a linalg.Matrix, rows, columns []int32) {
	for k, i := range rows {
		gatherEntries(dst.Row(k), a.Row(int(i)), columns)
	}
}

// gatherEntries sets dst[k] = src[indices[k]].
func gatherEntries(dst, src []float64, indices []int32) {
	dst = dst[:len(indices)]
	for k, i := range indices {
		dst[k] = src[i]
	}
}

// reshape returns a rows × cols matrix with arbitrary contents in buffer's memory, which grows if necessary.
func reshape(buffer *[]float64, rows, cols int) linalg.Matrix {
	return linalg.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: resize(buffer, rows*cols)}
}

// viewAsColumn returns x as a matrix of one column.
func viewAsColumn(x []float64) linalg.Matrix {
	return linalg.Matrix{Rows: len(x), Cols: 1, Stride: 1, Data: x}
}

// sliceRows returns a view of rows from to to-1 of a. An empty view keeps a's width.
func sliceRows(a linalg.Matrix, from, to int) linalg.Matrix { return a.Slice(from, to, 0, a.Cols) }

// scaleColumns multiplies column k of a by factors[k].
func scaleColumns(a linalg.Matrix, factors []float64) {
	bands.Each(a.Rows, a.Cols, func(i int) { linalg.MulEach(a.Row(i), factors) })
}

// insertZeroRows returns the matrix with the ascending newRows, given a, which has the subset oldRows of them.
func insertZeroRows(a linalg.Matrix, oldRows, newRows []int32) linalg.Matrix {
	expanded := linalg.New(len(newRows), a.Cols)
	for k, i := range oldRows {
		index, _ := slices.BinarySearch(newRows, i)
		copy(expanded.Row(index), a.Row(k))
	}
	return expanded
}

// gatherColumns returns a copy of the given columns of a, in buffer's memory.
func gatherColumns(buffer *[]float64, a linalg.Matrix, columns []int32) linalg.Matrix {
	result := reshape(buffer, a.Rows, len(columns))
	bands.Each(a.Rows, len(columns), func(i int) { gatherEntries(result.Row(i), a.Row(i), columns) })
	return result
}

// listIndices returns 0 to count-1.
func listIndices(count int) []int32 {
	indices := make([]int32, count)
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}
