package network

import (
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// waldTester is the package's one Granger test: the Wald test of a cause's debiased coefficients.
type waldTester struct {
	*estimate
	projector    *projector
	coefficients linalg.Matrix // predictors × equations, standardized
	squares      linalg.Matrix // of the residuals
	residualSums []float64     // by equation, of squares
	priorRatios  []float64     // by equation, the variance ratio of a typical cause, which a common volatility raises
	minRatios    []float64     // by equation, the variance ratio of a cause that has no leverage at any outlier
	leverages    []float64     // by row, of all predictors; nil after selection
	// getGrams has, for least squares, a function for each equation that returns the Gram matrix of the rows that have its response.
	getGrams []func() linalg.Matrix
}

func (e *estimate) newWaldTester(ctx context.Context) (*waldTester, error) {
	e, err := e.buildTestEstimate(ctx)
	if err != nil {
		return nil, err
	}
	w := &waldTester{estimate: e, projector: newProjector(e.system, e.isFull),
		coefficients: e.expandColumns(e.columns), squares: squareEntries(e.residuals)}
	w.projector.autocorrelations = e.computeAutocorrelations()
	for j := range e.columns {
		w.residualSums = append(w.residualSums, sumSquares(e.residuals.Row(j)))
		w.minRatios = append(w.minRatios, computeInlierShare(w.squares.Row(j), e.x.Rows-len(e.missingRows[j])))
	}
	w.priorRatios = computeVarianceRatios(w.squares)
	if e.isFull {
		w.getGrams = list.Map(list.Range(0, e.y.Cols), func(j int) func() linalg.Matrix {
			return sync.OnceValue(func() linalg.Matrix { return e.gatherGram(j, list.Range(0, e.gram.Rows)) })
		})
		w.leverages = make([]float64, e.x.Rows)
		for k := range e.predictors.Rows {
			floats.Add(w.leverages, floats.MulTo(make([]float64, e.x.Rows), e.predictors.Row(k), w.projector.dual.Row(k)))
		}
	}
	return w, nil
}

// buildTestEstimate returns the estimate that tests use. It is e itself, unless some later lags are left out of tests,
// or the rows are weighted for volatility clustering.
func (e *estimate) buildTestEstimate(ctx context.Context) (*estimate, error) {
	if e.isClassical {
		return e, nil
	}
	rowScales := e.computeRowScales()
	if rowScales == nil && e.order.cross == e.lagCount {
		return e, nil
	}
	s := *e.original
	s.predictors, s.responses = e.predictors.Clone(), s.responses.Clone()
	for i := range s.y.Cols {
		if !slices.Contains(s.order.extendedSeries, i) {
			for _, predictor := range s.listLags(i)[s.order.cross:] {
				clear(s.predictors.Row(predictor))
			}
		}
	}
	if rowScales != nil {
		scaleColumns(s.predictors, rowScales)
		scaleColumns(s.responses, rowScales)
	}
	s.computeMoments()
	s.varianceRatio = 1
	return newEstimate(ctx, &s, e.isFull)
}

// causeFit is the fit of a cause in one equation.
type causeFit struct {
	rank, freedom int
	squareSum     float64 // that the cause explains
	levelExcess   float64 // the part of it that the Bartlett correction removes
	residualSum   float64
	coefficients  []float64 // nil unless the fit is exact
}

// listNestedCauses returns the causes whose tests make up that of the given series. An order that was chosen, and is long,
// mostly serves the series' own memory, and would dilute an effect at short lags. Then those lags are tested alone too.
func (w *waldTester) listNestedCauses(worker int, series ...int) []cause {
	const shortLagCount, minLongLagCount = 2, 4
	c := w.projector.projectCause(worker, w.order.cross, series...)
	if !w.order.isChosen || w.order.cross < minLongLagCount {
		return []cause{c}
	}
	return []cause{c, w.truncateCause(c, shortLagCount*len(series))}
}

// testCauses returns the tests of each cause, by equation, and its debiased coefficients (its predictors × equations, standardized).
func (w *waldTester) testCauses(causes []cause) (tests [][]fTest, coefficients []linalg.Matrix) {
	leverages, rowWeights := linalg.New(len(causes), w.x.Rows), linalg.New(len(causes), w.x.Rows)
	for k, c := range causes {
		c.computeLeverages(leverages.Row(k))
		w.computeRowWeights(rowWeights.Row(k), leverages.Row(k))
	}
	scores := linalg.MulNT(stackRows(list.Map(causes, func(c cause) linalg.Matrix { return c.basis })...), w.residuals)
	weightedSquares := linalg.MulNT(rowWeights, w.squares)
	tests, coefficients = make([][]fTest, len(causes)), make([]linalg.Matrix, len(causes))
	first := 0
	for k, c := range causes {
		tests[k], coefficients[k] = w.testCause(&c, sliceRows(scores, first, first+c.basis.Rows), leverages.Row(k), weightedSquares.Row(k))
		first += c.basis.Rows
	}
	return tests, coefficients
}

// testCause is testCauses for one cause, given the products of its basis with the residuals, its leverages, and the
// sum of each equation's squared residuals with its row weights.
func (w *waldTester) testCause(c *cause, scores linalg.Matrix, leverages, weightedSquares []float64) ([]fTest, linalg.Matrix) {
	tests, leverageSquares := make([]fTest, len(w.columns)), sumSquares(leverages)
	coverages, coveredSquares := make([]float64, len(tests)), make([]float64, len(tests))
	for j := range tests {
		coverages[j], coveredSquares[j] = w.measureCoverage(j, leverages, c.rank, leverageSquares)
	}
	scaleColumns(scores, list.Map(coverages, invert))
	whitened := linalg.Mul(c.loadings, gatherRows(w.coefficients, c.allPredictors))
	for row := range whitened.Rows {
		floats.Add(whitened.Row(row), scores.Row(row))
	}
	levelExcess, coefficients := c.computeLevelExcess(whitened), whitened.Clone()
	linalg.SolveUpper(c.root, coefficients)
	whitened, scores = whitened.Transposed(), scores.Transposed()
	for j, coverage := range coverages {
		if coverage == 0 || w.responseScales[j] == 0 {
			continue
		}
		fit := causeFit{rank: c.rank, freedom: w.countFreedom(j, w.columns[j]), squareSum: coverage * sumSquares(whitened.Row(j)),
			levelExcess: coverage * levelExcess[j], residualSum: w.residualSums[j]}
		if w.needsExactFit(c, j, fit.squareSum*float64(fit.freedom)/fit.residualSum) {
			fit = w.fitExactly(c, j)
			for row, value := range fit.coefficients {
				coefficients.Set(row, j, value)
			}
		}
		observedCount, leverageSum := float64(w.x.Rows-len(w.missingRows[j])), coverage*float64(c.rank)
		varianceRatio := weightedSquares[j] / leverageSum * observedCount * invert(w.residualSums[j])
		tests[j] = w.testFit(fit, j, varianceRatio, leverageSum*leverageSum/coveredSquares[j])
		tests[j].minPValue = w.boundSingleEvent(c, j, whitened.Row(j), scores.Row(j), tests[j])
	}
	return tests, coefficients
}

// testFit returns the F test of a cause's fit in equation j. varianceRatio and ratioFreedom are as in correctVariance.
func (w *waldTester) testFit(fit causeFit, j int, varianceRatio, ratioFreedom float64) fTest {
	if fit.rank == 0 || fit.freedom < 1 {
		return fTest{}
	}
	precision := float64(fit.freedom) / max(fit.residualSum, rankTolerance*float64(w.x.Rows))
	test := newFTest(precision*fit.squareSum, fit.rank, float64(fit.freedom))
	if !w.isClassical {
		test.statistic = precision * max(0, fit.squareSum-fit.levelExcess) / float64(fit.rank)
		test.correctVariance(varianceRatio, ratioFreedom, w.priorRatios[j], w.minRatios[j])
	}
	return test
}

// computeRowWeights sets dst to the weight of each row's squared residual in the variance of a cause that has the
// given leverages. A residual with leverage h keeps about 1 − h of its error variance, which is restored as in HC2.
func (w *waldTester) computeRowWeights(dst, causeLeverages []float64) {
	const maxLeverage = 0.9
	leverages := w.leverages
	if leverages == nil {
		leverages = causeLeverages
	}
	meanRemainder := 1 - floats.Sum(leverages)/float64(len(dst))
	for t, leverage := range leverages {
		dst[t] = causeLeverages[t] * meanRemainder / (1 - min(leverage, maxLeverage))
	}
}

// measureCoverage returns the fraction of a cause's leverage that lies in rows which have response j, or 0 if
// it is negligible, and the sum of those rows' squared leverages.
func (w *waldTester) measureCoverage(j int, leverages []float64, rank int, squareSum float64) (coverage, coveredSquares float64) {
	const minCoverage = 1e-3
	sum := float64(rank)
	for _, t := range w.missingRows[j] {
		sum -= leverages[t]
		squareSum -= leverages[t] * leverages[t]
	}
	if sum <= minCoverage*float64(rank) {
		return 0, 0
	}
	return sum / float64(rank), squareSum
}

// testJointly is the classical test that a cause has no effect in several equations (Lütkepohl, 2005,
// section 3.6.1), with the degrees of freedom of the whole system, as in R's vars and statsmodels.
// An equation whose error is collinear with the others' adds nothing.
func (w *waldTester) testJointly(c cause, effects []int) fTest {
	freedom := float64(w.countFreedom(effects[0], w.columns[effects[0]]))
	root, rank := factorGram(gatherRows(w.residuals, effects))
	whitened := gatherColumns(linalg.Mul(c.root, gatherRows(w.coefficients, c.predictors)), effects).Transposed()
	linalg.SolveUpperT(root, whitened)
	if c.rank*rank == 0 {
		return fTest{}
	}
	return newFTest(freedom*sumSquares(whitened.Data), c.rank*rank, freedom*float64(len(w.columns)))
}
