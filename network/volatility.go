package network

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
)

// computeVarianceRatios returns, from squared residuals, the factor by which volatility clustering that is common to
// all series inflates the variance of each equation's coefficients. It is at least 1.
func computeVarianceRatios(squares linalg.Matrix) []float64 {
	ratios, volatility := make([]float64, squares.Rows), make([]float64, squares.Cols)
	for j := range ratios {
		linalg.Axpy(invert(floats.Sum(squares.Row(j))), squares.Row(j)[:squares.Cols-1], volatility[1:])
	}
	scale := float64(squares.Cols) * invert(floats.Sum(volatility))
	for j := range ratios {
		ratios[j] = max(1, scale*linalg.Dot(volatility, squares.Row(j))*invert(floats.Sum(squares.Row(j))))
	}
	return ratios
}

// computeRowScales returns the inverse of each row's conditional standard deviation, from a GARCH(1,1) model of the
// variance that is common to all series. It returns nil unless that model fits significantly better than a constant.
// A scale depends on earlier rows only, so weighted least squares has no bias from it.
func (e *estimate) computeRowScales() []float64 {
	const criticalRatio = 6 // the 5% critical value of a likelihood ratio with two parameters
	squares := e.computeMeanSquares()
	var bestVariances []float64
	bestLoss := float64(len(squares))
	for _, persistence := range []float64{0.8, 0.95, 0.99} {
		for _, response := range []float64{0.05, 0.15, 0.4} {
			variances, loss := filterVariances(squares, persistence, response)
			if loss < bestLoss {
				bestVariances, bestLoss = variances, loss
			}
		}
	}
	if bestVariances == nil {
		return nil
	}
	// The ratio is a quasi-likelihood's, so it is scaled by the variance that a χ² with one degree of freedom has.
	dispersion := stat.Variance(floats.DivTo(squares, squares, bestVariances), nil) / 2
	if float64(len(squares))-bestLoss < criticalRatio*dispersion {
		return nil
	}
	scales := make([]float64, len(squares))
	for t, variance := range bestVariances {
		scales[t] = 1 / math.Sqrt(variance)
	}
	floats.Scale(math.Sqrt(float64(len(scales))/sumSquares(scales)), scales)
	return scales
}

// maxSquare is the squared standardized residual beyond which a value is an outlier.
const maxSquare = 16

// computeMeanSquares returns each row's mean squared standardized residual, scaled to a mean of 1. An outlier in only
// one series is winsorized, or a rare event would remove the weight of the row that shows its effect.
func (e *estimate) computeMeanSquares() []float64 {
	rowCount, residuals := e.x.Rows, e.original.computeErrors(e.columns)
	sums, counts := make([]float64, rowCount), slices.Repeat([]float64{float64(e.y.Cols)}, rowCount)
	largest, secondLargest := make([]float64, rowCount), make([]float64, rowCount)
	for j, missing := range e.missingRows {
		precision := float64(rowCount-len(missing)) * invert(sumSquares(residuals.Row(j)))
		for t, residual := range residuals.Row(j) {
			square := precision * residual * residual
			sums[t] += square
			if square > secondLargest[t] {
				largest[t], secondLargest[t] = max(largest[t], square), min(largest[t], square)
			}
		}
		for _, t := range missing {
			counts[t]--
		}
	}
	for t, count := range counts {
		sums[t] -= max(0, largest[t]-max(maxSquare, secondLargest[t]))
		sums[t] *= invert(count)
	}
	floats.Scale(float64(rowCount)*invert(floats.Sum(sums)), sums)
	return sums
}

// computeInlierShare returns the fraction of a sum of squared residuals, from observedCount rows, that remains after winsorizing outliers.
func computeInlierShare(squares []float64, observedCount int) float64 {
	const iterationCount = 3
	total := floats.Sum(squares)
	sum := total
	for range iterationCount {
		bound := maxSquare * sum / float64(observedCount)
		sum = 0
		for _, square := range squares {
			if square > bound {
				square = bound
			}
			sum += square
		}
	}
	if sum == 0 {
		return 1
	}
	return sum / total
}

// filterVariances returns the conditional variances of a GARCH(1,1) process with unconditional variance 1, where
// persistence is α + β and response is α, and their Gaussian loss on the squares.
func filterVariances(squares []float64, persistence, response float64) (variances []float64, loss float64) {
	variances = make([]float64, len(squares))
	variance := 1.0
	for t, square := range squares {
		variances[t] = variance
		loss += math.Log(variance) + square/variance
		variance = 1 + persistence*(variance-1) + response*(square-variance)
	}
	return variances, loss
}
