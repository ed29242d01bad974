package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
)

// effectFit is a regression of one series on some columns of the regressors.
type effectFit struct {
	estimates             []estimate
	rowCount              int
	residualSum, totalSum float64 // of squares
}

// computeLogLikelihood returns the Gaussian log-likelihood, up to a constant.
func (f effectFit) computeLogLikelihood() float64 {
	const minUnexplainedShare = 1e-14 // below it the residuals are rounding error
	return -float64(f.rowCount) / 2 * math.Log(max(f.residualSum, minUnexplainedShare*f.totalSum))
}

// computeShrinkageFactor returns the positive-part James-Stein factor 1 − 1/F, which removes effects that are jointly no larger than noise.
func (f effectFit) computeShrinkageFactor() float64 {
	if !(f.totalSum > f.residualSum) {
		return 0
	}
	termCount := len(f.estimates)
	noiseSum := max(0, f.residualSum) * float64(termCount) / float64(max(1, f.rowCount-1-termCount))
	return max(0, 1-noiseSum/(f.totalSum-f.residualSum))
}

// fitWithAutoregressiveErrors alternates the regression of the filtered levels with the autoregression
// of its residuals. It starts from first and seasonal differences, so that a shared trend or season is not
// taken for an effect; the autoregression can keep or drop those unit roots.
// The values of terms are not read.
func (d *effectDesign) fitWithAutoregressiveErrors(levels []float64, terms []Effect) effectFit {
	const iterations, rowsPerLag = 3, 8
	// shrinkageRows is the ridge on a shrunk indicator, in occurrences of its event.
	const shrinkageRows = 2
	times, period := d.times, d.period
	columns := list.Map(terms, func(term Effect) []float64 { return list.Map(d.columns.Row(term.Column), term.Transform) })
	lags := []int{1, 2, 3}[:min(3, max(1, len(levels)/(2*rowsPerLag)))]
	roots := make([]float64, len(lags))
	roots[0] = 1
	if period > 3 && len(levels) >= max(3*period, 5*rowsPerLag) {
		lags, roots = append(lags, period, period+1), append(roots, 1, -1)
	}
	variables, penalties := linalg.New(len(columns)+1, len(levels)), make([]float64, len(columns))
	lagged := linalg.New(len(lags)+1, len(levels))
	for iteration := 1; ; iteration++ {
		for k, column := range columns {
			applyLagPolynomial(variables.Row(k), column, lags, roots, times)
			if d.regressors[terms[k].Column%len(d.regressors)].IsShrunk {
				penalties[k] = shrinkageRows * (1 + linalg.Dot(roots, roots))
			}
		}
		applyLagPolynomial(variables.Row(len(columns)), levels, lags, roots, times)
		fit := regressLastOnOthers(variables, penalties)
		residuals := lagged.Row(len(lags))
		copy(residuals, levels)
		for k, column := range columns {
			e := &fit.estimates[k]
			e.Column, e.LogFloor = terms[k].Column, terms[k].LogFloor
			linalg.Axpy(-e.Value, column, residuals)
		}
		if iteration == iterations {
			return fit
		}
		for k, lag := range lags {
			for t := range residuals {
				lagged.Set(k, t, math.NaN())
				if min(t, times[t].Position) >= lag {
					lagged.Set(k, t, residuals[t-lag])
				}
			}
		}
		for k, e := range regressLastOnOthers(lagged, make([]float64, len(lags))).estimates {
			roots[k] = e.Value
		}
	}
}

// applyLagPolynomial sets dst[t] = x[t] − Σ roots[k]·x[t − lags[k]], or NaN where a lag precedes the run.
func applyLagPolynomial(dst, x []float64, lags []int, roots []float64, times []statespace.Time) {
	copy(dst, x)
	for k, lag := range lags {
		if lag < len(x) {
			linalg.Axpy(-roots[k], x[:len(x)-lag], dst[lag:])
		}
	}
	for t, at := range times {
		if min(t, at.Position) < lags[len(lags)-1] {
			dst[t] = math.NaN()
		}
	}
}

// regressLastOnOthers regresses the last of the variables (one a row) on the others and an intercept, over the
// complete observations, with a ridge penalty for each. It overwrites the variables.
func regressLastOnOthers(variables linalg.Matrix, penalties []float64) effectFit {
	const collinearityTolerance = 1e-9
	m, n := variables.Rows-1, 0
	for t := range variables.Cols {
		total := 0.0
		for k := range variables.Rows {
			total += variables.At(k, t)
			variables.Set(k, n, variables.At(k, t))
		}
		if isObserved(total) {
			n++
		}
	}
	estimates := slices.Repeat([]estimate{{variance: math.Inf(1)}}, m)
	if n < 2 {
		return effectFit{estimates: estimates}
	}
	complete := variables.Slice(0, m+1, 0, n)
	magnitudes := make([]float64, m)
	for k := range complete.Rows {
		if k < m {
			magnitudes[k] = linalg.Dot(complete.Row(k), complete.Row(k))
		}
		floats.AddConst(-floats.Sum(complete.Row(k))/float64(n), complete.Row(k))
	}
	moments := linalg.MulNT(complete, complete)
	gram, solution := moments.Slice(0, m, 0, m).Clone(), linalg.New(m, m+1)
	for k := range m {
		if gram.At(k, k) <= collinearityTolerance*collinearityTolerance*magnitudes[k] { // constant, to rounding
			gram.Set(k, k, 0)
		}
		gram.Row(k)[k] += penalties[k]
		solution.Set(k, k, 1)
		solution.Set(k, m, moments.At(k, m))
	}
	dependent := linalg.Cholesky(gram, collinearityTolerance)
	linalg.SolveFactored(gram, solution)
	residualSum := moments.At(m, m)
	for k := range m {
		residualSum -= solution.At(k, m) * moments.At(k, m)
	}
	variance := max(0, residualSum) / float64(max(1, n-1-m+len(dependent)))
	for k := range m {
		if !slices.Contains(dependent, k) {
			estimates[k] = estimate{Effect: Effect{Value: solution.At(k, m)}, variance: variance * solution.At(k, k)}
		}
	}
	return effectFit{estimates, n, residualSum, moments.At(m, m)}
}
