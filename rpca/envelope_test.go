package rpca

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRecoveryUnderHalfOneSignedOutliers(t *testing.T) {
	constant := func(*rand.Rand) float64 { return 10 }
	negative := func(rng *rand.Rand) float64 { return -4 * rng.Float64() }
	for name, spec := range map[string]matrixSpec{
		"bimodal residuals": {rows: 100, cols: 100, rank: 3, outliers: 0.48, outlier: constant},
		"short rows":        {rows: 200, cols: 40, rank: 3, outliers: 0.45, outlier: negative},
		"with an offset":    {rows: 60, cols: 60, rank: 2, outliers: 0.42, outlier: constant, mean: 3},
	} {
		data := spec.drawMatrix(1)
		assertClose(t, name, mustDecompose(t, data.y, Options{}).Low, data.low, 1e-7)
	}
}

func TestNoisyColumnIsNotMovedToItsEnvelope(t *testing.T) {
	const noise = 0.05
	data := matrixSpec{rows: 150, cols: 100, rank: 2, noise: noise / 5, outliers: 0.3, outlier: func(rng *rand.Rand) float64 { return 3 + 3*rng.Float64() }}.drawMatrix(1)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 150 {
		data.y.Set(i, 0, data.y.At(i, 0)+noise*rng.NormFloat64())
	}
	// A column that lost its own noise scale would have false outliers.
	result := mustDecompose(t, data.y, Options{})
	for i := range 150 {
		if (result.Sparse.At(i, 0) != 0) != (data.sparse.At(i, 0) != 0) {
			t.Fatalf("row %d has the sparse value %v, expected %v", i, result.Sparse.At(i, 0), data.sparse.At(i, 0))
		}
	}
}

// Some rows keep fewer inliers than the rank requires.
func TestUndeterminedRowsUnderDenseOutliersAreAnError(t *testing.T) {
	data := matrixSpec{rows: 200, cols: 36, rank: 3, outliers: 0.45, outlier: func(rng *rand.Rand) float64 { return 20 * rng.Float64() }}.drawMatrix(1)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 8 {
		for j := 2; j < 36; j++ {
			data.y.Set(i, j, data.y.At(i, j)+20*rng.Float64())
		}
	}
	_, err := Decompose(t.Context(), data.y, Options{})
	if err == nil || !strings.Contains(err.Error(), "the decomposition broke down") {
		t.Errorf("the error is %v", err)
	}
}
