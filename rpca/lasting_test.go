package rpca

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// drawSmoothSensors returns readings of persistent factors around the level 10, which can absorb a lasting fault.
func drawSmoothSensors(seed uint64, rowCount, columnCount int, noise float64) *mat.Dense {
	const factorCount = 3
	rng := rand.New(rand.NewPCG(seed, 7))
	var y mat.Dense
	y.Mul(drawPersistentSeries(rng, rowCount, factorCount, 0.99), drawPersistentSeries(rng, factorCount, columnCount, 0))
	y.Apply(func(_, _ int, value float64) float64 { return 10 + value + noise*rng.NormFloat64() }, &y)
	return &y
}

func TestLastingFaultIsFlaggedAndCorrected(t *testing.T) {
	const rowCount, column = 240, 2
	addOffset := func(value float64) float64 { return value + 2 }
	for name, c := range map[string]struct {
		columnCount int
		noise       float64
		rows        rowRange
		corrupt     func(float64) float64
	}{
		"offset to the end":     {5, 0.05, rowRange{170, 240}, addOffset},
		"offset from the start": {5, 0.05, rowRange{0, 80}, addOffset},
		"gain":                  {5, 0.05, rowRange{60, 150}, func(value float64) float64 { return 0.7 * value }},
		"stuck value":           {5, 0.05, rowRange{100, 160}, func(float64) float64 { return 0 }},
		"no noise":              {12, 0, rowRange{100, 190}, addOffset},
	} {
		t.Run(name, func(t *testing.T) {
			truth := drawSmoothSensors(1, rowCount, c.columnCount, c.noise)
			y := mat.DenseCopyOf(truth)
			for i := c.rows.start; i < c.rows.end; i++ {
				y.Set(i, column, c.corrupt(y.At(i, column)))
			}
			result := mustDecompose(t, y, Options{})
			for i := c.rows.start; i < c.rows.end; i++ {
				low, score := result.Low.At(i, column), result.GetScore(i, column)
				if math.Abs(low-truth.At(i, column)) > 1e-6+8*c.noise || math.Abs(score) < result.Threshold || score*(y.At(i, column)-low) < 0 {
					t.Fatalf("row %d has the low-rank value %v (expected %v) and the score %v", i, low, truth.At(i, column), score)
				}
			}
			if result.Outliers > c.rows.getLength()+1 || result.Missing != 0 {
				t.Errorf("%d outliers and %d missing entries, expected %d and 0", result.Outliers, result.Missing, c.rows.getLength())
			}
		})
	}
}

func TestFactorizationIsNotConclusiveUnderLastingFault(t *testing.T) {
	for offset, expected := range map[float64]verdict{0: conclusive, 2: plausible} {
		y := linalg.From(drawSmoothSensors(1, 240, 100, 0.05))
		for i := range 80 {
			y.Set(i, 2, y.At(i, 2)+offset)
		}
		s := newSearch(t.Context(), y, 0, func() {})
		if actual := s.assessFit(s.fitModel(y)); actual > expected || offset == 0 && actual != expected {
			t.Errorf("at the offset %v the verdict is %d, expected %d", offset, actual, expected)
		}
	}
}

func TestFaultIsAttributedToOneOfTwoEqualColumns(t *testing.T) {
	for _, faulty := range []int{0, 1} {
		y := drawSmoothSensors(2, 240, 8, 0.05)
		y.SetCol(1, mat.Col(nil, 0, y))
		for i := 50; i < 120; i++ {
			y.Set(i, faulty, y.At(i, faulty)+2)
		}
		standardized, _ := standardizeColumns(linalg.From(y))
		faults := detectFaults(t.Context(), standardized.Clone(), standardized)
		if len(faults) != 1 || faults[0].column != faulty || faults[0].rows[0] != 50 || len(faults[0].rows) != 70 {
			t.Errorf("the fault in rows 50 to 119 of column %d is detected as %+v", faulty, faults)
		}
	}
}

// Regressions among random walks fit well in sample and diverge out of sample, but without a jump.
func TestRandomWalksHaveNoLastingFault(t *testing.T) {
	for seed := range uint64(10) {
		standardized, _ := standardizeColumns(linalg.From(drawPersistentSeries(rand.New(rand.NewPCG(seed, 1)), 300, 12, 0.999)))
		if faults := detectFaults(t.Context(), standardized.Clone(), standardized); len(faults) > 0 {
			t.Errorf("seed %d gives a fault in column %d from row %d", seed, faults[0].column, faults[0].rows[0])
		}
	}
}

// Predictors that are mostly imputed cannot tell a moderate fault from a true excursion.
func TestHeavilyIncompleteMatrixHasOnlyGrossFaults(t *testing.T) {
	for offset, expectedCount := range map[float64]int{1: 0, 4: 1} {
		low, _ := standardizeColumns(linalg.From(drawSmoothSensors(3, 300, 8, 0.02)))
		y, rng := low.Clone(), rand.New(rand.NewPCG(1, 1))
		for i := 100; i < 180; i++ {
			y.Set(i, 2, y.At(i, 2)+offset)
		}
		for index := range y.Data {
			if rng.Float64() < 0.4 {
				y.Data[index] = math.NaN()
			}
		}
		if faults := detectFaults(t.Context(), y, low); len(faults) != expectedCount {
			t.Errorf("an offset of %v gives %d faults, expected %d", offset, len(faults), expectedCount)
		}
	}
}

func TestMaskFaultsLeavesNoRowEmpty(t *testing.T) {
	y := linalg.From(mat.NewDense(2, 2, []float64{1, 2, 3, math.NaN()}))
	masked := maskFaults(y, []fault{{column: 0, rows: []int{0, 1}}})
	if actual := slices.DeleteFunc(masked.Data, math.IsNaN); !slices.Equal(actual, []float64{2, 3}) {
		t.Errorf("the observed entries are %v, expected [2 3]", actual)
	}
}
