package rpca

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// drawPersistentSeries returns independent autoregressions of unit variance, which no other column predicts.
func drawPersistentSeries(rng *rand.Rand, rowCount, columnCount int, coefficient float64) *mat.Dense {
	y := mat.NewDense(rowCount, columnCount, nil)
	for j := range columnCount {
		value := rng.NormFloat64()
		for i := range rowCount {
			value = coefficient*value + math.Sqrt(1-coefficient*coefficient)*rng.NormFloat64()
			y.Set(i, j, value)
		}
	}
	return y
}

func TestImputationUsesAdjacentRowsOnlyIfTheyAreCorrelated(t *testing.T) {
	const rowCount, columnCount = 500, 4
	// Rows alone give an error of 1. Interpolation gives 0.23 at 0.95, and 1.22 at zero.
	for coefficient, maxError := range map[float64]float64{0.95: 0.4, 0: 1.1} {
		truth := drawPersistentSeries(rand.New(rand.NewPCG(1, 2)), rowCount, columnCount, coefficient)
		y := mat.NewDense(rowCount, columnCount, nil)
		y.Apply(func(i, j int, _ float64) float64 {
			truth.Set(i, j, truth.At(i, j)+0.5*truth.At(i, max(j-1, 0))*float64(min(j, 1)))
			if i%8 == 2*j {
				return math.NaN()
			}
			return truth.At(i, j)
		}, y)
		low, sumSquares := mustDecompose(t, y, Options{}).Low, 0.0
		for k, value := range y.RawMatrix().Data {
			if math.IsNaN(value) {
				sumSquares += math.Pow(low.RawMatrix().Data[k]-truth.RawMatrix().Data[k], 2)
			}
		}
		if actual := math.Sqrt(sumSquares / (rowCount * columnCount / 8)); !(actual < maxError) {
			t.Errorf("at an autocorrelation of %v the error is %.3f, expected under %v", coefficient, actual, maxError)
		}
	}
}

func TestSpikeWithinColumnRangeIsOutlierAndLevelShiftIsNot(t *testing.T) {
	const spikeRow, shiftRow = 100, 300
	y := drawPersistentSeries(rand.New(rand.NewPCG(3, 4)), 600, 4, 0.9)
	y.Apply(func(i, j int, value float64) float64 {
		switch {
		case j == 1 && i >= shiftRow:
			return value + 8
		case j == 2:
			return value + y.At(i, 3)
		case j == 0:
			return value + 3*math.Cos(float64(i-spikeRow)/20)
		}
		return value
	}, y)
	expected := y.At(spikeRow, 0)
	y.Set(spikeRow, 0, expected-8)
	result := mustDecompose(t, y, Options{})
	if actual := result.Low.At(spikeRow, 0); math.Abs(actual-expected) > 1.5 || result.Outliers != 1 || result.GetScore(spikeRow, 0) > -10 {
		t.Errorf("the spike is replaced by %.2f (expected %.2f), with score %.1f, among %d outliers",
			actual, expected, result.GetScore(spikeRow, 0), result.Outliers)
	}
}
