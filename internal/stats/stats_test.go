package stats

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestOrderStatisticMatchesSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		values, distinctCount := make([]float64, 1+random.IntN(40)), 1+random.IntN(30)
		for i := range values {
			values[i] = float64(random.IntN(distinctCount))
		}
		sorted, index := slices.Sorted(slices.Values(values)), random.IntN(len(values))
		if actual := OrderStatistic(values, index); actual != sorted[index] {
			t.Fatalf("order statistic %d of %v is %v", index, sorted, actual)
		}
		if actual, expected := Median(values), (sorted[len(sorted)/2]+sorted[(len(sorted)-1)/2])/2; actual != expected {
			t.Fatalf("median of %v is %v, expected %v", sorted, actual, expected)
		}
	}
}

func TestQuantileInterpolates(t *testing.T) {
	for probability, expected := range map[float64]float64{0: 1, 0.25: 1.75, 0.75: 4.75, 1: 10} {
		if actual := Quantile([]float64{10, 2, 3, 1}, probability); actual != expected {
			t.Errorf("quantile %v is %v, expected %v", probability, actual, expected)
		}
	}
}

func TestAdjustPValuesMatchesDefinition(t *testing.T) {
	actual, expected := AdjustPValues([]float64{0.04, 0.01, 0.9, 0.03}), []float64{0.16 / 3, 0.04, 0.9, 0.16 / 3}
	if !floats.EqualApprox(actual, expected, 1e-15) {
		t.Errorf("q-values are %v, expected %v", actual, expected)
	}
}
