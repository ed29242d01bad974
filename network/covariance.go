package network

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/regress"
)

// packCovariance returns the innovations whose covariance is that of standardized variables with the given scales.
func packCovariance(covariance linalg.Matrix, scales []float64) regress.Innovations {
	lower := make([]float64, 0, len(scales)*(len(scales)+1)/2)
	for i, scale := range scales {
		for j, value := range covariance.Row(i)[:i+1] {
			lower = append(lower, value*scale*scales[j])
		}
	}
	return regress.Innovations{Lower: lower}
}

// getCovarianceRows returns the covariance of the given series' innovations with those of all seriesCount series.
func getCovarianceRows(innovations *regress.Innovations, series []int, seriesCount int) linalg.Matrix {
	rows := linalg.New(len(series), seriesCount)
	for k, i := range series {
		for j := range seriesCount {
			rows.Set(k, j, innovations.At(i, j))
		}
	}
	return rows
}

// shrinkCorrelation estimates the correlation matrix of standardized residuals (series × rows) as their strong
// principal components plus a sparse remainder (Fan, Liao and Mincheva, 2013). The sample matrix would give unrelated
// series a total spillover of about d/(d + n), and linear shrinkage would also flatten the few large correlations.
func shrinkCorrelation(residuals linalg.Matrix) linalg.Matrix {
	// A component must exceed the Marchenko-Pastur edge by more than that edge's sampling error.
	const margin = 1.2
	// An entry is kept if its t² exceeds this multiple of log d, which about one series in fifty passes by chance.
	const thresholdScale = 3
	seriesCount, rowCount := residuals.Rows, float64(residuals.Cols)
	components := findStrongComponents(residuals, margin)
	loadings := linalg.MulNT(components.Right, residuals)
	common, remainder := linalg.New(seriesCount, seriesCount), linalg.New(seriesCount, seriesCount)
	linalg.Gemm(common, 1/rowCount, loadings, true, loadings, false, 0)
	linalg.Syrk(remainder, 1/rowCount, residuals.Transposed(), 0)
	floats.Sub(remainder.Data, common.Data)
	variances := make([]float64, seriesCount)
	for i := range variances {
		variances[i] = max(0, remainder.At(i, i))
	}
	threshold := thresholdScale * math.Log(float64(max(seriesCount, 8))) / rowCount
	for i := range seriesCount {
		row := remainder.Row(i)
		for j, value := range row {
			if i == j || value*value <= threshold*variances[i]*variances[j] {
				row[j] = 0
			}
		}
	}
	// Thresholding can make the matrix indefinite. Then the remaining entries shrink until it is not.
	const stepCount = 10
	for step := stepCount; ; step-- {
		correlation := common.Clone()
		linalg.Axpy(float64(step)/stepCount, remainder.Data, correlation.Data)
		for i, variance := range variances {
			correlation.Row(i)[i] += variance
		}
		if step == 0 || isSemidefinite(correlation) {
			return correlation
		}
	}
}

// isSemidefinite reports whether a correlation matrix has no eigenvalue below zero, up to rounding.
func isSemidefinite(correlation linalg.Matrix) bool {
	const roundingMargin = 1e-8
	factor := correlation.Clone()
	for i := range factor.Rows {
		factor.Row(i)[i] += roundingMargin
	}
	return len(linalg.Cholesky(factor, 0)) == 0
}
