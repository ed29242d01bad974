package network

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/solve"
)

// estimate is a system with its unshrunk fit, on which every test is based.
type estimate struct {
	*system
	// original is the system before selection winsorized its responses. It is often the same.
	original    *system
	isFull      bool // the fit is least squares on all predictors, and not on a selection
	isClassical bool // tests assume constant variance and no unit root

	forced    [][]int        // by equation, the predictors that selection must include
	selected  [][]int        // by equation, the others that it chose
	tSquares  linalg.Matrix  // equations × predictors: t² given the selection
	columns   []solve.Column // by equation, standardized
	residuals linalg.Matrix  // equations × rows, standardized

	pairs *pairTests // nil until testPairs has run
}

// newEstimate selects each equation's predictors, and fits either those or all. It first sets the system's variance
// ratio from each series' autoregression, since selection would overfit the most volatile rows.
func newEstimate(ctx context.Context, s *system, isFull bool) (*estimate, error) {
	e, selectors := s.allocateEstimate(isFull), make([]selector, parallel.Workers(s.y.Cols))
	e.forced, e.columns = s.fitOwnLags()
	s.varianceRatio = stats.Median(computeVarianceRatios(squareEntries(s.computeErrors(e.columns))))
	if !isFull {
		e.system = s.winsorizeResponses(e.columns)
	}
	err := parallel.Try(ctx, s.y.Cols, func(worker, j int) error {
		e.selectEquation(&selectors[worker], j, e.buildRegression(j, e.forced[j]))
		return nil
	})
	if err == nil && isFull {
		e.columns, err = s.solveLeastSquares(ctx)
	}
	if err != nil {
		return nil, err
	}
	e.residuals = e.computeErrors(e.columns)
	return e, nil
}

// fitOwnLags returns the predictors and the coefficients of each series' autoregression, and sets the local roots from them.
func (s *system) fitOwnLags() (predictors [][]int, columns []solve.Column) {
	const maxOwnFraction = 0.125 // of the rows, which own lags may use
	seriesCount := s.y.Cols
	predictors, columns, s.localRoots = make([][]int, seriesCount), make([]solve.Column, seriesCount), make([]float64, seriesCount)
	selectors := make([]selector, parallel.Workers(seriesCount))
	parallel.Do(seriesCount, func(worker, j int) {
		ownCount := min(s.lagCount, max(1, int(maxOwnFraction*float64(s.countRows(j)))))
		predictors[j] = slices.Concat(s.listTerms(), s.listLags(j)[:ownCount])
		r := s.buildRegression(j, predictors[j])
		r.weights = nil
		selectors[worker].selectPredictors(r)
		columns[j] = selectors[worker].copyColumn()
		s.localRoots[j] = s.measureLocalRoot(j, columns[j])
	})
	return predictors, columns
}

func (s *system) allocateEstimate(isFull bool) *estimate {
	seriesCount := s.y.Cols
	return &estimate{system: s, original: s, isFull: isFull, forced: make([][]int, seriesCount), selected: make([][]int, seriesCount),
		tSquares: linalg.New(seriesCount, s.gram.Rows), columns: make([]solve.Column, seriesCount)}
}

// selectEquation runs stepwise regression r, and records it as equation j.
func (e *estimate) selectEquation(fit *selector, j int, r regression) {
	fit.selectPredictors(r)
	fit.copyTSquares(e.tSquares.Row(j))
	e.forced[j], e.selected[j], e.columns[j] = r.forced, slices.Clone(fit.getSelected()), fit.copyColumn()
}

// isSelected reports whether stepwise regression chose a lag of series i for equation j.
func (e *estimate) isSelected(i, j int) bool {
	return slices.ContainsFunc(e.selected[j], func(predictor int) bool { return e.getSource(predictor) == i })
}

// solveLeastSquares returns every equation's coefficients on all predictors, less any that are collinear.
func (s *system) solveLeastSquares(ctx context.Context) ([]solve.Column, error) {
	root, coefficients := s.gram.Clone(), s.cross.Transposed()
	dependent := linalg.Cholesky(root, rankTolerance)
	linalg.SolveFactored(root, coefficients)
	independent := selectIndices(root.Rows, func(i int) bool { return !slices.Contains(dependent, i) })
	indices, byEquation := list.Map(independent, func(i int) int32 { return int32(i) }), gatherRows(coefficients, independent).Transposed()
	columns := make([]solve.Column, s.y.Cols)
	return columns, parallel.Try(ctx, len(columns), func(_, j int) error {
		columns[j] = solve.Column{Index: indices, Value: byEquation.Row(j)}
		if s.missingRows[j] != nil {
			columns[j] = s.solveEquation(j, independent)
		}
		return nil
	})
}

// solveEquation returns equation j's least-squares coefficients on the given predictors.
func (s *system) solveEquation(j int, predictors []int) solve.Column {
	r := s.buildRegression(j, predictors)
	r.weights = nil
	var fit selector
	fit.selectPredictors(r)
	return fit.copyColumn()
}

// countFreedom returns the residual degrees of freedom of equation j with the given coefficients.
func (s *system) countFreedom(j int, column solve.Column) int {
	return s.countRows(j) - len(column.Index)
}

// addConfirmedEdges returns the selected fit, refitted to the original responses with the best lag of each confirmed cause that it lacks.
func (e *estimate) addConfirmedEdges(ctx context.Context, qValues linalg.Matrix) ([]solve.Column, error) {
	columns := slices.Clone(e.columns)
	return columns, parallel.Try(ctx, len(columns), func(_, j int) error {
		predictors, tSquares := slices.Concat(e.forced[j], e.selected[j]), e.tSquares.Row(j)
		count := len(predictors)
		for i := range columns {
			if qValues.At(i, j) <= DefaultFDR && !e.isSelected(i, j) {
				lags := e.listLags(i)
				predictors = append(predictors, lags[floats.MaxIdx(list.Pick(tSquares, lags))])
			}
		}
		if len(predictors) > count || e.original != e.system {
			columns[j] = e.original.solveEquation(j, predictors)
		}
		return nil
	})
}

// buildResult returns the VAR's lag coefficients and innovation covariance, and its residuals (series × rows),
// in the table's units. The intercepts and the fixed terms' coefficients, which no analysis needs, are left out.
func (e *estimate) buildResult(ctx context.Context) (result *regress.Result, residuals linalg.Matrix, err error) {
	columns := e.columns
	if !e.isFull { // with the tests' row weights, or selection would fit the rows of a crisis
		pairs, err := e.testPairs(ctx, nil)
		if err != nil {
			return nil, residuals, err
		}
		if columns, err = pairs.estimate.addConfirmedEdges(ctx, pairs.qValues); err != nil {
			return nil, residuals, err
		}
	}
	result = &regress.Result{Coefficients: e.convertCoefficients(columns), Rows: e.x.Rows}
	residuals = e.original.computeErrors(columns)
	standardized, deviations := residuals.Clone(), make([]float64, len(columns))
	for j, column := range columns {
		length := linalg.Length(residuals.Row(j))
		if length > 0 {
			floats.Scale(math.Sqrt(float64(e.x.Rows))/length, standardized.Row(j))
		}
		deviations[j] = e.responseScales[j] * length / math.Sqrt(float64(max(1, e.countFreedom(j, column))))
		floats.Scale(e.responseScales[j], residuals.Row(j))
	}
	var correlation linalg.Matrix
	if e.isFull {
		correlation = computeGram(standardized)
		floats.Scale(1/float64(e.x.Rows), correlation.Data)
	} else {
		correlation = shrinkCorrelation(standardized)
	}
	result.Innovations = packCovariance(correlation, deviations)
	return result, residuals, nil
}

// convertCoefficients returns standardized columns as Γ, in the table's units.
func (s *system) convertCoefficients(columns []solve.Column) regress.Coefficients {
	expanded := s.expandColumns(columns)
	for i := range expanded.Rows {
		linalg.MulEach(expanded.Row(i), s.responseScales)
	}
	var factors []regress.Factor
	weights := s.convertFactorWeights().Transposed()
	for k, i := range s.listFactors() {
		if loadings := expanded.Row(i); sumSquares(loadings) > 0 {
			factors = append(factors, regress.Factor{Weights: weights.Row(k), Loadings: slices.Clone(loadings)})
		}
	}
	return regress.NewCoefficients(s.convertToLags(expanded).Dense(), factors)
}
