package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestTopEigenvalue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{0, 0}, {1, 1}, {5, 0}, {3, 9}, {200, 2}, {200, 300}} {
		x := random(rng, shape[0], shape[1])
		g, expected := MulNT(x, x), math.Pow(SpectralNorm(x), 2)
		if actual := TopEigenvalue(g.Rows, func(dst, v []float64) { MulVec(dst, g, v) }); !(math.Abs(actual-expected) <= 1e-6*expected) {
			t.Errorf("%v: got %v, expected %v", shape, actual, expected)
		}
	}
}

func TestSpectralRadiusWhereEigenvaluesFillADisc(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 16 {
		n := 10 + 10*trial
		a := random(rng, n, n).Clone()
		if trial%2 == 1 { // the companion matrix of five lags
			for i := n / 5; i < n; i++ {
				clear(a.Row(i))
				a.Set(i, i-n/5, 1)
			}
			a.rowRange(0, n/5).scale(0.5 / math.Sqrt(float64(n)))
		}
		expected, _ := findDominantEigenvalue(a, mat.EigenNone)
		if actual := SpectralRadius(n, func(dst, x []float64) { MulVec(dst, a, x) }); !(math.Abs(actual-expected) <= 1e-4*expected) {
			t.Errorf("n=%d: got %v, expected %v", n, actual, expected)
		}
	}
}

func TestSpectralRadiusOfSpecialOperators(t *testing.T) {
	const n = 300
	for name, c := range map[string]struct {
		entry    func(x []float64, i int) float64
		expected float64
	}{
		"zero":      {func([]float64, int) float64 { return 0 }, 0},
		"scalar":    {func(x []float64, i int) float64 { return -1e-30 * x[i] }, 1e-30},
		"diagonal":  {func(x []float64, i int) float64 { return x[i] * float64(i+1) / n }, 1},
		"nilpotent": {func(x []float64, i int) float64 { return x[max(i-1, 0)] * float64(min(i, 1)) }, 0},
		"cycle":     {func(x []float64, i int) float64 { return 0.9 * x[(i+1)%n] }, 0.9},
		"defective": {func(x []float64, i int) float64 { return 0.5*x[i] + 0.3*x[max(i-1, 0)]*float64(min(i%3, 1)) }, 0.5},
	} {
		actual := SpectralRadius(n, func(dst, x []float64) {
			for i := range dst {
				dst[i] = c.entry(x, i)
			}
		})
		if !(math.Abs(actual-c.expected) <= 1e-4*c.expected) {
			t.Errorf("%s: got %v, expected %v", name, actual, c.expected)
		}
	}
}
