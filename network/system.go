package network

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

// system is a table in standardized form, with its sums of products. Its predictors are a constant,
// the fixed terms, the lags (lag 1 of every series first) and any factors.
//
// A persistent series enters in error-correction form: its level at lag 1, and then its first
// differences. That leaves least squares unchanged, and makes selection among its lags well conditioned.
type system struct {
	*table
	predictors, responses           linalg.Matrix // one variable a row; a missing response is 0
	predictorScales, responseScales []float64     // standard deviations; 0 for a constant or redundant variable
	missingRows                     [][]int32     // by response
	design                          linalg.Matrix // predictors, transposed; empty unless a response is missing
	gram, cross                     linalg.Matrix // cross is responses × predictors

	factors       []commonFactor
	weights       []float64 // by predictor, as in regression
	varianceRatio float64   // by which volatility clustering inflates a t²
	localRoots    []float64 // by series, from measureLocalRoot; nil until fitOwnLags has run
}

// commonFactor is a predictor that combines many series.
type commonFactor struct {
	lag     int       // from 0
	weights []float64 // of that lag's standardized predictors; nil if the scores were given
	scores  []float64 // by row
}

// levelWeight scales the t² of another series' persistent level. Between independent random walks
// that statistic is about twice as large as a χ² variable.
const levelWeight = 0.5

// newSystem standardizes a table. findFactors, if not nil, is called with the standardized system, to add predictors.
func newSystem(t *table, findFactors func(*system) []commonFactor) *system {
	s := &system{table: t, varianceRatio: 1}
	s.standardizePredictors()
	s.responses = t.y.Transposed()
	s.responseScales, s.missingRows = make([]float64, t.y.Cols), make([][]int32, t.y.Cols)
	parallel.Do(t.y.Cols, func(_, j int) { s.responseScales[j], s.missingRows[j] = standardize(s.responses.Row(j)) })
	if findFactors != nil {
		s.factors = findFactors(s)
	}
	for _, factor := range s.factors {
		s.predictors.Data = append(s.predictors.Data, factor.scores...)
		s.predictors.Rows++
	}
	s.computeMoments()
	s.weights = slices.Repeat([]float64{1}, s.gram.Rows)
	for i, isPersistent := range t.isPersistent {
		if isPersistent {
			s.weights[s.getLagIndex(i, 0)] = levelWeight
		}
	}
	return s
}

// computeMoments sets the sums of products of the predictors and the responses.
func (s *system) computeMoments() {
	byRow := s.predictors.Transposed()
	s.gram = linalg.New(byRow.Cols, byRow.Cols)
	linalg.Syrk(s.gram, 1, byRow, 0)
	s.cross = linalg.Mul(s.responses, byRow)
	if slices.ContainsFunc(s.missingRows, func(rows []int32) bool { return rows != nil }) {
		s.design = byRow
	}
}

func (s *system) standardizePredictors() {
	s.predictors = linalg.New(1+s.x.Cols, s.x.Rows)
	floats.AddConst(1, s.predictors.Row(0))
	linalg.Transpose(sliceRows(s.predictors, 1, s.predictors.Rows), s.x)
	for i := range s.y.Cols {
		for lag := s.lagCount - 1; lag >= 0; lag-- {
			values := s.predictors.Row(s.getLagIndex(i, lag))
			if s.isRedundant[i] {
				clear(values)
			} else if s.isPersistent[i] && lag > 0 {
				floats.SubTo(values, s.predictors.Row(s.getLagIndex(i, lag-1)), values)
			}
		}
	}
	s.predictorScales = make([]float64, s.predictors.Rows)
	parallel.Do(s.x.Cols, func(_, k int) { s.predictorScales[1+k], _ = standardize(s.predictors.Row(1 + k)) })
}

// findPrincipalComponents returns, for each lag, the principal components that explain far more than
// they would among unrelated series. Among few series a component is no simpler than its parts, so there are none.
func findPrincipalComponents(s *system) (factors []commonFactor) {
	const minSeries, margin = 20, 2
	for lag := 0; lag < s.lagCount && s.y.Cols >= minSeries; lag++ {
		block := sliceRows(s.predictors, s.getLagIndex(0, lag), s.getLagIndex(0, lag+1))
		components := findStrongComponents(block, margin)
		for k := range components.Values {
			factor := commonFactor{lag, components.Left.Row(k), make([]float64, block.Cols)}
			for i, weight := range factor.weights {
				linalg.Axpy(weight, block.Row(i), factor.scores)
			}
			factors = append(factors, factor)
		}
	}
	return factors
}

// findStrongComponents returns the leading singular triplets of standardized variables whose variance
// exceeds the largest that unrelated variables show (the Marchenko-Pastur edge) by the factor margin.
func findStrongComponents(variables linalg.Matrix, margin float64) linalg.SVD {
	const maxCount, tolerance = 8, 0.05
	top := new(linalg.Subspace).Top(variables, min(maxCount, variables.Rows/4, variables.Cols/8), tolerance)
	edge := math.Sqrt(float64(variables.Rows)) + math.Sqrt(float64(variables.Cols))
	count := 0
	for count < len(top.Values) && top.Values[count] > math.Sqrt(margin)*edge {
		count++
	}
	return top.Leading(count)
}

// getLagIndex returns the predictor that is a series at a lag, counted from 0.
func (s *system) getLagIndex(series, lag int) int { return 1 + s.fixedCount + lag*s.y.Cols + series }

// getSource returns the series that a predictor is a lag of, or −1.
func (s *system) getSource(predictor int) int {
	if predictor < s.getLagIndex(0, 0) || predictor >= s.getLagIndex(0, s.lagCount) {
		return -1
	}
	return (predictor - s.getLagIndex(0, 0)) % s.y.Cols
}

// listLags returns the predictors that are lags of the series.
func (s *system) listLags(series ...int) (predictors []int) {
	for _, i := range series {
		for lag := range s.lagCount {
			predictors = append(predictors, s.getLagIndex(i, lag))
		}
	}
	return predictors
}

// listTerms returns the constant and the fixed terms.
func (s *system) listTerms() []int { return list.Range(0, 1+s.fixedCount) }

func (s *system) listFactors() []int { return list.Range(s.getLagIndex(0, s.lagCount), s.gram.Rows) }

// countRows returns the number of rows that have response j, less the intercepts beyond the first.
func (s *system) countRows(j int) int {
	return s.x.Rows - len(s.missingRows[j]) - (s.interceptCount - 1)
}

// getThreshold returns the t² that selects a predictor: the universal threshold, which admits about
// one irrelevant predictor in five equations.
func (s *system) getThreshold() float64 {
	return 2 * s.varianceRatio * math.Log(float64(max(s.gram.Rows, 8)))
}

// buildRegression returns equation j, with the given predictors forced in.
func (s *system) buildRegression(j int, forced []int) regression {
	return regression{gram: s.gram, cross: s.cross.Row(j), total: sumSquares(s.responses.Row(j)), rowCount: s.countRows(j),
		missingRows: s.missingRows[j], design: s.design, forced: forced, weights: s.weights, threshold: s.getThreshold()}
}

// computeErrors returns the standardized residuals of one column of coefficients for each response, with 0 where it is missing.
func (s *system) computeErrors(columns []solve.Column) linalg.Matrix {
	residuals := linalg.New(s.responses.Rows, s.responses.Cols)
	parallel.Do(len(columns), func(_, j int) {
		row := residuals.Row(j)
		linalg.AddRows(row, s.predictors, columns[j].Index, columns[j].Value)
		floats.SubTo(row, s.responses.Row(j), row)
		for _, t := range s.missingRows[j] {
			row[t] = 0
		}
	})
	return residuals
}

// convertToLags maps rows that are coefficients of the system's predictors to coefficients of the
// table's lags: the sparse part of Γ, still for standardized responses.
func (s *system) convertToLags(coefficients linalg.Matrix) linalg.Matrix {
	seriesCount, first := s.y.Cols, s.getLagIndex(0, 0)
	converted := linalg.New(s.lagCount*seriesCount, coefficients.Cols)
	for k := range converted.Rows {
		scale := s.predictorScales[first+k]
		if scale == 0 {
			continue
		}
		if k >= seriesCount && s.isPersistent[k%seriesCount] {
			linalg.Axpy(1/scale, coefficients.Row(first+k), converted.Row(k-seriesCount))
			scale = -scale
		}
		linalg.Axpy(1/scale, coefficients.Row(first+k), converted.Row(k))
	}
	return converted
}

// convertFactorWeights returns the factors' weights on the table's lags, one factor a column.
func (s *system) convertFactorWeights() linalg.Matrix {
	weights := linalg.New(s.gram.Rows, len(s.factors))
	for k, factor := range s.factors {
		for i, weight := range factor.weights {
			weights.Set(s.getLagIndex(i, factor.lag), k, weight)
		}
	}
	return s.convertToLags(weights)
}

// expandColumns returns one column of coefficients for each response as a full matrix.
func (s *system) expandColumns(columns []solve.Column) linalg.Matrix {
	expanded := linalg.New(s.gram.Rows, len(columns))
	for j, column := range columns {
		for k, i := range column.Index {
			expanded.Set(int(i), j, column.Value[k])
		}
	}
	return expanded
}
