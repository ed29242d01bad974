package norm

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// weights is one representation for unit weights, row weights and entry weights.
type weights struct {
	matrix linalg.Matrix
	ones   []float64 // nil when each entry has its own weight
}

func newWeights(matrix *mat.Dense, cols int) weights {
	w := weights{matrix: linalg.From(matrix)}
	if w.matrix.Cols != cols {
		w.ones = slices.Repeat([]float64{1}, cols)
	}
	return w
}

// getRow returns row i's weights: entry j has the weight scale·weightFactors[j].
func (w weights) getRow(i int) (scale float64, weightFactors []float64) {
	switch {
	case w.ones == nil:
		return 1, w.matrix.Row(i)
	case w.matrix.Rows == 0:
		return 1, w.ones
	default:
		return w.matrix.At(i, 0), w.ones
	}
}

func checkWeights(matrix *mat.Dense, rows, cols int) error {
	w := linalg.From(matrix)
	if matrix != nil && (w.Rows != rows || w.Cols != 1 && w.Cols != cols) {
		return fmt.Errorf("a %d×%d matrix needs %d×1 or %d×%d weights, not %d×%d", rows, cols, rows, rows, cols, w.Rows, w.Cols)
	}
	for i := range w.Rows {
		for j, weight := range w.Row(i) {
			if !(weight >= 0) || math.IsInf(weight, 0) {
				return fmt.Errorf("the weight at row %d, column %d is %g; it must be finite and nonnegative", i, j, weight)
			}
		}
	}
	return nil
}
