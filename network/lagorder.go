package network

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// isPlentiful reports whether rowCount rows suffice for least squares. It takes three rows for each
// coefficient of an equation. Every coefficient and correlation adds noise to the responses, so with
// d series it also takes d rows a series, up to 50.
func isPlentiful(rowCount, seriesCount, coefficientCount int) bool {
	const rowsPerCoefficient, maxRowsPerSeries = 3, 50
	return rowCount >= rowsPerCoefficient*coefficientCount && rowCount >= seriesCount*min(seriesCount, maxRowsPerSeries)
}

// allowsLeastSquares reports whether the table's complete rows, or windowLength if that is fewer, suffice at a lag order.
func (t *table) allowsLeastSquares(lagCount, windowLength int) bool {
	rowCount := min(len(t.listCompleteRows())-(t.interceptCount-1), windowLength)
	return isPlentiful(rowCount, t.y.Cols, 1+t.fixedCount+lagCount*t.y.Cols)
}

// getMaxLagCount returns the longest lag order to compare: maxLags if it is positive, and otherwise
// a year of months or a day of hours, as far as the rows and the cost of their Gram matrix allow.
func (s *dataset) getMaxLagCount(maxLags int) int {
	const (
		defaultMax, maxPeriod         = 12, 24
		maxPredictors, maxGramProduct = 2000, 2e10
		rowsPerLag, runRowsPerLag     = 12, 6
	)
	rowCount := len(s.panelRows)
	runLength := rowCount/(len(s.panel.Runs)+1) + 1
	if maxLags > 0 {
		return max(1, min(maxLags, runLength/3))
	}
	lagCount := defaultMax
	if period := s.panel.Index.Calendar.Period(); period <= maxPeriod {
		lagCount = max(lagCount, period)
	}
	predictorCount := min(maxPredictors, int(math.Sqrt(maxGramProduct/float64(rowCount+1))))
	return max(1, min(lagCount, max(2, predictorCount/s.responses.Cols), rowCount/rowsPerLag, runLength/runRowsPerLag))
}

// lagOrder describes the lags of a VAR. Granger tests restrict a cause's first cross lags, and control for
// later lags only of the extended series.
type lagOrder struct {
	total, cross   int
	extendedSeries []int // those whose own past matters beyond the cross effects
	isChosen       bool  // from the data, and not by the options
}

func newLagOrder(lagCount int) lagOrder { return lagOrder{total: lagCount, cross: lagCount} }

// chooseLagOrder returns the lag order, from 1 to maxLagCount, for fits of at most windowLength rows.
func (s *dataset) chooseLagOrder(ctx context.Context, maxLagCount, windowLength int) (lagOrder, error) {
	if maxLagCount == 1 {
		return newLagOrder(1), nil
	}
	t, err := s.buildTable(maxLagCount)
	if err != nil {
		return lagOrder{}, err
	}
	if err := t.correctRunBias(ctx); err != nil { // or the bias at every lag would be mistaken for dynamics
		return lagOrder{}, err
	}
	if t.allowsLeastSquares(1, windowLength) {
		for !t.allowsLeastSquares(maxLagCount, windowLength) {
			maxLagCount--
		}
		complete := newSystem(t.selectRows(t.listCompleteRows()), nil)
		lagCount := 1 + floats.MinIdx(computeAICc(complete, maxLagCount, windowLength))
		return complete.extendLagOrder(lagCount, maxLagCount, windowLength), nil
	}
	criteria, err := computeStepwiseCriteria(ctx, newSystem(t, findPrincipalComponents), windowLength)
	if err != nil {
		return lagOrder{}, err
	}
	return newLagOrder(1 + floats.MinIdx(criteria)), nil
}

// computeAICc returns the corrected Akaike criterion (Hurvich and Tsai, 1993) of least squares at lag
// orders 1 to maxLagCount, as expected in a sample of at most windowLength rows.
func computeAICc(s *system, maxLagCount, windowLength int) (criteria []float64) {
	varying := selectIndices(s.y.Cols, func(j int) bool { return !s.isRedundant[j] && s.responseScales[j] > 0 })
	width := s.getLagIndex(0, maxLagCount)
	responses := gatherRows(s.responses, varying)
	root, projections := s.gram.Slice(0, width, 0, width).Clone(), gatherRows(s.cross, varying).Slice(0, len(varying), 0, width).Transposed()
	linalg.Cholesky(root, rankTolerance)
	linalg.SolveUpperT(root, projections)
	rowCount, seriesCount := float64(s.countRows(0)), float64(len(varying))
	length := min(rowCount, float64(windowLength))
	products, first := computeGram(responses), 0
	for lagCount := 1; lagCount <= maxLagCount; lagCount++ {
		end := s.getLagIndex(0, lagCount)
		linalg.Syrk(products, -1, sliceRows(projections, first, end), 1)
		first = end
		factor, logDeterminant := products.Clone(), 0.0
		linalg.Cholesky(factor, rankTolerance)
		for j := range varying {
			logDeterminant += math.Log(max(factor.At(j, j)*factor.At(j, j)/rowCount, rankTolerance))
		}
		coefficientCount := float64(1+s.fixedCount) + float64(lagCount)*seriesCount
		logDeterminant += seriesCount * math.Log((1-coefficientCount/length)/(1-coefficientCount/rowCount))
		criteria = append(criteria, logDeterminant+seriesCount*(length+coefficientCount)/max(1, length-coefficientCount-seriesCount-1))
	}
	return criteria
}

// extendLagOrder returns the order, from lagCount to maxLagCount, beyond which no series predicts a residual by a robust
// score test at a familywise level of 5%. An information criterion charges for all d² coefficients of a lag, and so misses
// a few strong effects there. Each round controls for the effects found so far, which would otherwise recur at later lags.
func (s *system) extendLagOrder(lagCount, maxLagCount, windowLength int) lagOrder {
	const level = 0.05
	order, seriesCount := newLagOrder(lagCount), s.y.Cols
	if lagCount == maxLagCount {
		return order
	}
	first, end := s.getLagIndex(0, lagCount), s.getLagIndex(0, maxLagCount)
	critical := distuv.UnitNormal.Quantile(level / 2 / float64((end-first)*seriesCount))
	threshold := critical * critical * max(1, float64(s.x.Rows)/float64(windowLength)) // a statistic grows with the rows
	variables := stackRows(sliceRows(s.predictors, first, end), s.responses)
	controls := sliceRows(s.predictors, 0, first)
	for order.total < maxLagCount {
		remaining := sliceRows(variables, (order.total-lagCount)*seriesCount, variables.Rows)
		partialOut(remaining, controls)
		statistics := computeScoreStatistics(sliceRows(remaining, 0, remaining.Rows-seriesCount), sliceRows(remaining, remaining.Rows-seriesCount, remaining.Rows))
		best := floats.MaxIdx(statistics.Data)
		if statistics.Data[best] <= threshold {
			break
		}
		addedCount := 1 + best/(seriesCount*seriesCount)
		var significant []int
		for predictor := range addedCount * seriesCount {
			equations := selectIndices(seriesCount, func(j int) bool { return statistics.At(predictor, j) > threshold })
			if equations == nil {
				continue
			}
			significant = append(significant, predictor)
			if source := predictor % seriesCount; slices.Equal(equations, []int{source}) {
				order.extendedSeries = append(order.extendedSeries, source)
			} else {
				order.cross = order.total + 1 + predictor/seriesCount
			}
		}
		order.total += addedCount
		controls = gatherRows(remaining, significant)
	}
	return order
}

// computeScoreStatistics returns the heteroskedasticity-robust χ² of each predictor (row) in each equation (column).
func computeScoreStatistics(predictors, residuals linalg.Matrix) linalg.Matrix {
	statistics := squareEntries(linalg.MulNT(predictors, residuals))
	for k, variance := range linalg.MulNT(squareEntries(predictors), squareEntries(residuals)).Data {
		statistics.Data[k] *= invert(variance)
	}
	return statistics
}

// computeStepwiseCriteria returns an information criterion of stepwise regression at each lag order,
// summed over a sample of the equations. An own lag has the cost that it has in BIC, and a selected
// predictor costs the selection threshold.
func computeStepwiseCriteria(ctx context.Context, s *system, windowLength int) (criteria []float64, err error) {
	const maxEquations, maxOrdersWithoutGain = 64, 3
	_, autoregressions := s.fitOwnLags()
	s = s.winsorizeResponses(autoregressions)
	equationCount := min(s.y.Cols, maxEquations)
	selectors, terms := make([]selector, parallel.Workers(equationCount)), make([]float64, equationCount)
	for lagCount := 1; lagCount <= s.lagCount; lagCount++ {
		weights := slices.Clone(s.weights)
		clear(weights[s.getLagIndex(0, lagCount):s.getLagIndex(0, s.lagCount)])
		for k, i := range s.listFactors() {
			if s.factors[k].lag >= lagCount {
				weights[i] = 0
			}
		}
		err := parallel.Try(ctx, equationCount, func(worker, k int) error {
			j, fit := k*s.y.Cols/equationCount, &selectors[worker]
			r := s.buildRegression(j, slices.Concat(s.listTerms(), s.listLags(j)[:lagCount]))
			r.weights = weights
			fit.selectPredictors(r)
			length := float64(max(1, min(r.rowCount, windowLength)))
			terms[k] = length*math.Log(fit.estimateVariance(fit.residualSum, 0)) + float64(lagCount)*math.Log(length) + r.threshold*float64(len(fit.getSelected()))
			return nil
		})
		if err != nil {
			return nil, err
		}
		criteria = append(criteria, floats.Sum(terms))
		if len(criteria)-1-floats.MinIdx(criteria) == maxOrdersWithoutGain {
			break
		}
	}
	return criteria, nil
}
