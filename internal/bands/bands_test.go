package bands

import "testing"

func TestEveryRowIsVisitedOnce(t *testing.T) {
	for _, shape := range [][2]int{{0, 5}, {1, 1 << 20}, {7, 3}, {1001, 700}} {
		rows, cols := shape[0], shape[1]
		visits := make([]float64, rows)
		Each(rows, cols, func(i int) { visits[i]++ })
		if sum := Sum(rows, cols, func(i int) float64 { return visits[i] * float64(i+1) }); sum != float64(rows*(rows+1)/2) {
			t.Errorf("%v: sum %g", shape, sum)
		}
		if largest := Max(rows, cols, func(i int) float64 { return float64(i + 1) }); largest != float64(rows) {
			t.Errorf("%v: largest %g", shape, largest)
		}
	}
}
