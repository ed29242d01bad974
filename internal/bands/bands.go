// Package bands runs passes over the rows of a matrix on every core.
//
// The rows are cut into bands by the matrix's shape alone, so a result has the same bits at any
// thread count, and a small matrix is one band, which starts no goroutine.
package bands

import (
	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/parallel"
)

// entriesPerBand is the approximate number of entries that justifies a task on another core.
const entriesPerBand = 1 << 14

// Map calls pass on each band, rows from to to-1, and returns its results in order.
func Map[T any](rows, cols int, pass func(from, to int) T) []T {
	count := min(rows, rows*cols/entriesPerBand)
	if count <= 1 {
		return []T{pass(0, rows)}
	}
	results := make([]T, count)
	parallel.Do(count, func(_, k int) { results[k] = pass(k*rows/count, (k+1)*rows/count) })
	return results
}

// Each calls visit on every row.
func Each(rows, cols int, visit func(i int)) {
	Sum(rows, cols, func(i int) float64 {
		visit(i)
		return 0
	})
}

// Sum returns the sum of term over the rows.
func Sum(rows, cols int, term func(i int) float64) float64 {
	return floats.Sum(Map(rows, cols, func(from, to int) (sum float64) {
		for i := from; i < to; i++ {
			sum += term(i)
		}
		return sum
	}))
}

// Max returns the largest term over the rows, or zero if that is larger.
func Max(rows, cols int, term func(i int) float64) float64 {
	return floats.Max(Map(rows, cols, func(from, to int) (largest float64) {
		for i := from; i < to; i++ {
			largest = max(largest, term(i))
		}
		return largest
	}))
}
