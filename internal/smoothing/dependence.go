package smoothing

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
)

// countEffectiveSeries returns the number of independent series that would estimate a pooled second
// moment as precisely as these do (series × rows, zero where missing). Products of series with
// correlation ρ have correlation ρ², and ρ is estimated from the variance of their standardized sum.
func countEffectiveSeries(values linalg.Matrix) float64 {
	sum, count := make([]float64, values.Cols), 0.0
	for j := range values.Rows {
		if length := linalg.Length(values.Row(j)); length > 0 {
			linalg.Axpy(1/length, values.Row(j), sum)
			count++
		}
	}
	if count < 2 {
		return 1
	}
	correlation := math.Max(0, (linalg.Dot(sum, sum)/count-1)/(count-1))
	return count / (1 + (count-1)*correlation*correlation)
}
