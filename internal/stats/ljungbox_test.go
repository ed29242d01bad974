package stats

import (
	"math"
	"slices"
	"testing"
)

// An alternating series of length n has the autocorrelations (−1)^k (n−k)/n, so at two lags the
// statistic is (n+2)(2n−3)/n, and the chi-squared tail on two degrees of freedom is exp(−x/2).
func TestLjungBoxMatchesClosedForm(t *testing.T) {
	const n = 10
	values := slices.Concat([]float64{math.NaN()}, slices.Repeat([]float64{1, -1}, n/2))
	pValue, autocorrelations := ComputeLjungBox(values, 2, 2)
	expected := math.Exp(-(n + 2) * (2*n - 3) / (2.0 * n))
	if math.Abs(pValue/expected-1) > 1e-12 || !slices.Equal(autocorrelations, []float64{-0.9, 0.8}) {
		t.Errorf("p-value is %g, expected %g; autocorrelations are %v", pValue, expected, autocorrelations)
	}
}
