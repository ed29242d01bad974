package report

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
)

// diagnostics measures how one series' residuals differ from Gaussian white noise. What is not defined is NaN.
type diagnostics struct {
	ljungBoxP        float64 // of the test for autocorrelation
	mcLeodLiP        float64 // of the same test on the squares, for conditional heteroskedasticity
	excessKurtosis   float64
	autocorrelations []float64 // from lag 1
}

// diagnoseResiduals tests standardized residuals, NaN where missing, at lagCount lags. The test of
// autocorrelation loses a degree of freedom for each of parameterCount fitted coefficients.
func diagnoseResiduals(residuals []float64, lagCount, parameterCount int) diagnostics {
	const normalKurtosis = 3
	squares := list.Map(residuals, computeSquare)
	var d diagnostics
	d.excessKurtosis = computeMean(list.Map(squares, computeSquare)) - normalKurtosis
	d.ljungBoxP, d.autocorrelations = stats.ComputeLjungBox(residuals, lagCount, lagCount-parameterCount)
	d.mcLeodLiP, _ = stats.ComputeLjungBox(standardizeValues(squares), lagCount, lagCount)
	return d
}

// standardizeValues returns values with mean 0 and mean square 1, or all NaN if they are constant.
func standardizeValues(values []float64) []float64 {
	const relativeTolerance = 1e-12
	mean := computeMean(values)
	scale := math.Sqrt(computeMean(list.Map(values, func(value float64) float64 { return computeSquare(value - mean) })))
	if scale <= relativeTolerance*math.Abs(mean) {
		scale = nan
	}
	return list.Map(values, func(value float64) float64 { return (value - mean) / scale })
}

// computeMean returns the mean of the values that are not NaN, or NaN if there are none.
func computeMean(values []float64) float64 { return stat.Mean(stats.DropMissing(values), nil) }

func computeSquare(value float64) float64 { return value * value }
