package solve

import (
	"sync"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// What one multiply-add through a nonzero costs, in those of a dense product.
const (
	panelCost = 3 // in linalg.Sparse.SubtractProduct
	rowCost   = 8 // in linalg.AddRows
)

// isSparseProductFaster estimates, from a sample of rows, whether a product with x is faster through its
// nonzeros than dense, when each of them scales a vector of the given length.
func isSparseProductFaster(x linalg.Matrix, length, sparseCost int) bool {
	const entryCost, stride = 120, 17 // the cost is that of gathering and writing one entry
	if length <= entryCost {
		return false
	}
	nonzeros, entries := 0, 0
	for i := 0; i < x.Rows; i += stride {
		entries += x.Cols
		for _, v := range x.Row(i) {
			if v != 0 {
				nonzeros++
			}
		}
	}
	return sparseCost*nonzeros*length < entries*(length-entryCost)
}

// sparseMemory holds the nonzeros' memory from one iteration to the next.
var sparseMemory = sync.Pool{New: func() any { return new(linalg.Sparse) }}

// visitNonzeros calls use with x's nonzeros, which are valid only during the call.
func visitNonzeros(x linalg.Matrix, use func(*linalg.Sparse)) {
	sparse := sparseMemory.Get().(*linalg.Sparse)
	defer sparseMemory.Put(sparse)
	sparse.Gather(x)
	use(sparse)
}

// multiplyTransposed returns xᵀa, through x's nonzeros if they are few.
func multiplyTransposed(x, a linalg.Matrix) linalg.Matrix {
	if !isSparseProductFaster(x, a.Cols, rowCost) {
		return linalg.MulTN(x, a)
	}
	product := linalg.New(x.Cols, a.Cols)
	visitNonzeros(x, func(sparse *linalg.Sparse) {
		bands.Each(product.Rows, product.Cols, func(j int) {
			rows, values := sparse.Column(j)
			linalg.AddRows(product.Row(j), a, rows, values)
		})
	})
	return product
}
