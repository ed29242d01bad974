package linalg

import (
	"math/rand/v2"
	"testing"
)

// sparsifyMatrix clears all but about a share of x's entries.
func sparsifyMatrix(rng *rand.Rand, x Matrix, share float64) Matrix {
	for i := range x.Rows {
		for j := range x.Cols {
			if rng.Float64() >= share {
				x.Set(i, j, 0)
			}
		}
	}
	return x
}

func TestSparseProductMatchesTheDenseOne(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		var s Sparse // reused across shapes
		for trial := range 100 {
			m, k, n := 1+rng.IntN(80), 1+rng.IntN(50), 1+rng.IntN(30)
			a, from, actual := random(rng, k, m), random(rng, m, n), random(rng, m, n)
			x := sparsifyMatrix(rng, random(rng, k, n), float64(trial%5)/4)
			expected := from.Clone()
			Gemm(expected, -1, a, true, x, false, 1)
			s.Gather(x)
			s.SubtractProduct(actual, from, a)
			assertClose(t, "difference", actual, expected, 1e-12)
		}
	})
}
