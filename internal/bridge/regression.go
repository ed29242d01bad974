package bridge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// regression is a linear fit with its cross-validated residuals.
type regression struct{ coefficients, residuals []float64 }

func (r regression) computeMeanSquare() float64 {
	return linalg.Dot(r.residuals, r.residuals) / float64(len(r.residuals))
}

// minRegressionRows is the number of observations below which only the intercept is fitted.
const minRegressionRows = 8

// fitCombination averages ridge regression, principal-components regression and forward selection,
// weighted by their cross-validated errors. columns is predictors × observations. It and responses are
// centered, and leverages holds each observation's leverage on the intercept.
func fitCombination(columns linalg.Matrix, responses, leverages []float64) regression {
	// The weights are inverse mean squares to this power, so a fit with twice the error has almost none.
	const weightExponent = 4
	if len(responses) < minRegressionRows {
		return regression{make([]float64, columns.Rows), responses}
	}
	spectral := newSpectralFitter(columns, responses, leverages)
	fits := []regression{spectral.fitRidge(), spectral.fitPrincipalComponents(), fitForwardSelection(columns, responses, leverages)}
	meanSquares := list.Map(fits, regression.computeMeanSquare)
	least := slices.Min(meanSquares)
	if least == 0 {
		return fits[floats.MinIdx(meanSquares)]
	}
	weights := list.Map(meanSquares, func(meanSquare float64) float64 { return math.Pow(least/meanSquare, weightExponent) })
	floats.Scale(1/floats.Sum(weights), weights)
	combined := regression{make([]float64, columns.Rows), make([]float64, len(responses))}
	for k, fit := range fits {
		linalg.Axpy(weights[k], fit.coefficients, combined.coefficients)
		linalg.Axpy(weights[k], fit.residuals, combined.residuals)
	}
	return combined
}

// spectralFitter fits regressions that shrink each singular direction of the predictors by a factor.
// Their leave-one-out residuals have a closed form.
type spectralFitter struct {
	linalg.SVD                        // Left is components × predictors, and Right components × observations
	projections, responses, leverages []float64
}

func newSpectralFitter(columns linalg.Matrix, responses, leverages []float64) spectralFitter {
	const rankTolerance = 1e-7
	svd := linalg.Decompose(columns)
	rank := len(svd.Values)
	for rank > 0 && !(svd.Values[rank-1] > rankTolerance*svd.Values[0]) {
		rank--
	}
	f := spectralFitter{svd.Leading(rank), make([]float64, rank), responses, leverages}
	for k := range rank {
		f.projections[k] = linalg.Dot(f.Right.Row(k), responses)
	}
	return f
}

// selectBest returns the fit with the least leave-one-out error among candidateCount candidates, in
// which getFactor gives the shrinkage of each component.
func (f spectralFitter) selectBest(candidateCount int, getFactor func(candidate, component int) float64) regression {
	const minComplement = 1e-9 // of a leverage, so that an interpolating fit is rejected instead of dividing by 0
	var best regression
	for candidate := range candidateCount {
		fit, leverages := regression{make([]float64, f.Left.Cols), slices.Clone(f.responses)}, slices.Clone(f.leverages)
		for k, projection := range f.projections {
			factor := getFactor(candidate, k)
			if factor == 0 {
				continue
			}
			linalg.Axpy(factor*projection/f.Values[k], f.Left.Row(k), fit.coefficients)
			linalg.Axpy(-factor*projection, f.Right.Row(k), fit.residuals)
			for i, loading := range f.Right.Row(k) {
				leverages[i] += factor * loading * loading
			}
		}
		for i, leverage := range leverages {
			fit.residuals[i] /= max(1-leverage, minComplement)
		}
		if candidate == 0 || fit.computeMeanSquare() < best.computeMeanSquare() {
			best = fit
		}
	}
	return best
}

func (f spectralFitter) fitRidge() regression {
	// The penalty falls from 10 to 1e-6 times the largest eigenvalue, since some series are nearly identities.
	const maxPenalty, penaltiesPerDecade, decadeCount = 10, 3, 7
	return f.selectBest(penaltiesPerDecade*decadeCount+1, func(candidate, k int) float64 {
		ratio := f.Values[0] / f.Values[k]
		return 1 / (1 + maxPenalty*math.Pow(10, -float64(candidate)/penaltiesPerDecade)*ratio*ratio)
	})
}

// getMaxTermCount returns the most components or predictors that a fit to rowCount observations may select.
func getMaxTermCount(rowCount int) int {
	const maxTermCount, rowsPerTerm = 8, 6
	return min(maxTermCount, rowCount/rowsPerTerm)
}

func (f spectralFitter) fitPrincipalComponents() regression {
	return f.selectBest(getMaxTermCount(len(f.responses))+1, func(componentCount, k int) float64 {
		if k < componentCount {
			return 1
		}
		return 0
	})
}

// fitForwardSelection chooses the number of predictors by cross-validation, which repeats the selection in each fold.
func fitForwardSelection(columns linalg.Matrix, responses, leverages []float64) regression {
	const foldCount = 8
	termCount := getMaxTermCount(len(responses))
	residuals := linalg.New(termCount+1, len(responses))
	for fold := range foldCount {
		isHoldout := func(i int) bool { return i%foldCount == fold }
		for size, coefficients := range computeSelectionPath(columns, responses, termCount, isHoldout) {
			fitted := linalg.Mul(linalg.Matrix{Rows: 1, Cols: columns.Rows, Stride: columns.Rows, Data: coefficients}, columns)
			for i := fold; i < len(responses); i += foldCount {
				residuals.Set(size, i, (responses[i]-fitted.Data[i])/(1-min(leverages[i], 0.5)))
			}
		}
	}
	size := floats.MinIdx(list.Map(list.Range(0, residuals.Rows), func(size int) float64 { return linalg.Length(residuals.Row(size)) }))
	return regression{computeSelectionPath(columns, responses, size, func(int) bool { return false })[size], residuals.Row(size)}
}

// computeSelectionPath returns the least-squares coefficients on 0 to termCount predictors, each the
// one that most reduces the residual sum of squares outside the holdout.
func computeSelectionPath(columns linalg.Matrix, responses []float64, termCount int, isHoldout func(i int) bool) [][]float64 {
	const minSquaredNorm = 1e-8 // of what remains of a column with about unit norm
	training := columns.Clone()
	for i := range responses {
		for k := 0; isHoldout(i) && k < training.Rows; k++ {
			training.Set(k, i, 0)
		}
	}
	orthogonal, path := training.Clone(), [][]float64{make([]float64, columns.Rows)}
	var selected []int
	for range termCount {
		best, bestGain := -1, 0.0
		for k := range orthogonal.Rows {
			column := orthogonal.Row(k)
			product, squaredNorm := linalg.Dot(column, responses), linalg.Dot(column, column)
			if squaredNorm > minSquaredNorm && product*product/squaredNorm > bestGain {
				best, bestGain = k, product*product/squaredNorm
			}
		}
		if best >= 0 {
			selected = append(selected, best)
			direction := slices.Clone(orthogonal.Row(best))
			floats.Scale(1/linalg.Length(direction), direction)
			for k := range orthogonal.Rows {
				linalg.Axpy(-linalg.Dot(direction, orthogonal.Row(k)), direction, orthogonal.Row(k))
			}
		}
		path = append(path, solveLeastSquares(training, responses, selected))
	}
	return path
}

// solveLeastSquares returns a coefficient for each column, which is 0 unless the column is selected.
func solveLeastSquares(columns linalg.Matrix, responses []float64, selected []int) []float64 {
	gram, solution := linalg.New(len(selected), len(selected)), linalg.New(len(selected), 1)
	for a, i := range selected {
		solution.Data[a] = linalg.Dot(columns.Row(i), responses)
		for b, j := range selected {
			gram.Set(a, b, linalg.Dot(columns.Row(i), columns.Row(j)))
		}
	}
	linalg.Cholesky(gram, 0)
	linalg.SolveFactored(gram, solution)
	coefficients := make([]float64, columns.Rows)
	for a, i := range selected {
		coefficients[i] = solution.Data[a]
	}
	return coefficients
}
