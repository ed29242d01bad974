package linalg

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSingleAddRowsMatchesDoublePrecision(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		const rowCount, scale = 30, -2.5
		for cols := 1; cols < 70; cols += 3 {
			a, single := random(rng, rowCount, cols), NewSingle(rowCount, cols)
			for i := range rowCount {
				for j, v := range a.Row(i) {
					single.Row(i)[j] = float32(v)
				}
			}
			actual := slices.Repeat([]float64{1}, single.GetPaddedLength()+1)
			expected := slices.Clone(actual)
			var rows []int32
			var coefficients []float32
			for range cols % 21 {
				i, coefficient := rng.IntN(rowCount), rng.Float32()
				rows, coefficients = append(rows, int32(i)), append(coefficients, coefficient)
				Axpy(scale*float64(coefficient), a.Row(i), expected)
			}
			single.AddRows(actual, scale, rows, coefficients)
			assertClose(t, "sum", asRow(actual), asRow(expected), 1e-5)
		}
	})
}
