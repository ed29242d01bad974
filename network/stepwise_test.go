package network

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/seeded"
)

// The result is least squares on its support over the observed rows, and no single addition or removal passes the threshold.
func TestStepwiseOptimalityConditions(t *testing.T) {
	const rowCount, predictorCount, threshold = 60, 12, 4
	seeded.Check(t, func(t *rapid.T) {
		values := linalg.From(simulateNoise(rowCount, predictorCount+1, rapid.Uint64().Draw(t, "seed")).Values)
		missingCount := rapid.IntRange(0, 10).Draw(t, "missingCount")
		x, y := values.Slice(0, rowCount, 0, predictorCount), make([]float64, rowCount)
		for row := range rowCount {
			v := values.Row(row)
			v[3] = v[1] + v[2] + v[3] // forward selection tends to take this proxy first
			if row >= missingCount {
				y[row] = v[1] + v[2] + 0.3*v[predictorCount]
			}
		}
		cross := make([]float64, predictorCount)
		linalg.MulVec(cross, x.Transposed(), y)
		var fit selector
		fit.selectPredictors(regression{gram: linalg.MulTN(x, x), cross: cross, total: sumSquares(y), rowCount: rowCount - missingCount, design: x,
			missingRows: list.Map(list.Range(0, missingCount), func(row int) int32 { return int32(row) }),
			forced:      []int{0}, weights: slices.Repeat([]float64{1}, predictorCount), threshold: threshold})

		var expected mat.VecDense
		if err := expected.SolveVec(gatherColumns(sliceRows(x, missingCount, rowCount), fit.support).Dense(), mat.NewVecDense(rowCount-missingCount, y[missingCount:])); err != nil {
			t.Fatal(err)
		}
		tSquares := make([]float64, predictorCount)
		fit.copyTSquares(tSquares)
		for i := 1; i < predictorCount; i++ {
			k := slices.Index(fit.support, i)
			if (k >= 0) != (tSquares[i] > threshold) || k >= 0 && math.Abs(fit.coefficients[k]-expected.AtVec(k)) > 1e-9 || k < 0 && i <= 2 {
				t.Fatalf("the support is %v, with coefficients %v and t² %v", fit.support, fit.coefficients, tSquares)
			}
		}
	})
}
