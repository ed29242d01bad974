package backtest

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/stats"
)

// autoregression is a univariate AR model with an intercept.
type autoregression struct {
	mean         float64 // the sample mean of the series
	intercept    float64
	coefficients []float64 // the longest lag first
}

// maxConditionNumber bounds that of the lags' covariance matrix; beyond it they count as collinear.
const maxConditionNumber = 1e12

// fitAutoregression returns the least-squares fit of the highest order, up to maxOrder, that has two
// observations for each parameter and lags that are not collinear. No lag crosses a start in runs.
func fitAutoregression(values []float64, runs []int, maxOrder int) autoregression {
	mean := stat.Mean(stats.DropMissing(values), nil)
	for order := min(maxOrder, len(values)/3); order > 0; order-- {
		windows := collectCompleteWindows(values, runs, order+1)
		rowCount := len(windows) / (order + 1)
		if rowCount < 2*(order+1) {
			continue
		}
		if model, ok := solveLeastSquares(mat.NewDense(rowCount, order+1, windows)); ok {
			model.mean = mean
			return model
		}
	}
	return autoregression{mean: mean, intercept: mean}
}

// collectCompleteWindows concatenates every window of the length that lies in one run and holds no NaN.
func collectCompleteWindows(values []float64, runs []int, length int) []float64 {
	windows := make([]float64, 0, len(values)*length)
	completeCount := 0
	for row, value := range values {
		if len(runs) > 0 && runs[0] == row {
			completeCount, runs = 0, runs[1:]
		}
		completeCount++
		if math.IsNaN(value) {
			completeCount = 0
		} else if completeCount >= length {
			windows = append(windows, values[row+1-length:row+1]...)
		}
	}
	return windows
}

// solveLeastSquares regresses the last column of windows on the others and an intercept. It reports
// false if they are collinear.
func solveLeastSquares(windows *mat.Dense) (autoregression, bool) {
	order := windows.RawMatrix().Cols - 1
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, windows, nil)
	var cholesky mat.Cholesky
	if !cholesky.Factorize(covariance.SliceSym(0, order)) || cholesky.Cond() > maxConditionNumber {
		return autoregression{}, false
	}
	coefficients := mat.NewVecDense(order, mat.Col(nil, order, &covariance)[:order])
	if err := cholesky.SolveVecTo(coefficients, coefficients); err != nil {
		return autoregression{}, false
	}
	means := make([]float64, order+1)
	for column := range means {
		means[column] = stat.Mean(mat.Col(nil, column, windows), nil)
	}
	model := autoregression{coefficients: coefficients.RawVector().Data}
	model.intercept = means[order] - floats.Dot(model.coefficients, means[:order])
	return model, true
}

// predictNext returns the expected value after lags, which are the oldest first.
func (a *autoregression) predictNext(lags []float64) float64 {
	return a.intercept + floats.Dot(a.coefficients, lags)
}
