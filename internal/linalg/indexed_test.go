package linalg

import (
	"math/rand/v2"
	"testing"
)

func TestIndexedProductsMatchDenseOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for density, expectedDense := range map[float64]bool{0.02: false, 0.9: true} {
		x, a := sparsifyMatrix(rng, random(rng, 70, 203), density), random(rng, 70, 9)
		var sparse Sparse
		sparse.Gather(x)
		rows, expected := IndexedRows{x.Cols, x.Rows, sparse.Column}, MulTN(x, a)
		if rows.IsDense() != expectedDense {
			t.Errorf("density %g: IsDense is %t", density, !expectedDense)
		}
		assertClose(t, "Multiply", rows.Multiply(a), expected, 1e-12)
		dots, firstColumn := New(x.Cols, 1), a.Transposed().Row(0)
		for k := range dots.Rows {
			indices, values := sparse.Column(k)
			dots.Set(k, 0, DotIndexed(indices, values, firstColumn))
		}
		assertClose(t, "DotIndexed", dots, expected.Slice(0, x.Cols, 0, 1), 1e-12)
	}
}
