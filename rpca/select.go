package rpca

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
)

// selector chooses between the default method's two estimators on one matrix, which has no empty
// row or column.
type selector struct {
	ctx        context.Context
	problem    problem
	options    Options
	iterations int
}

func (s *selector) reportStep() {
	const expectedRemaining = 10
	s.iterations++
	s.options.Progress("decomposing", s.iterations, s.iterations+expectedRemaining)
}

// factorization is a fitted model, with the search that produced it and its diagnosis.
type factorization struct {
	search  *search
	model   *model
	verdict verdict
	masked  []int // the row-major indexes of the entries that the search started without
}

// selectResult returns the factorization if it is conclusive, from a cold start or from the convex
// solution. Otherwise it returns the validated result. y is the problem's matrix over unit.
func (s *selector) selectResult(y linalg.Matrix, unit float64) (result *Result, isConclusive bool, err error) {
	var f factorization
	f.search, f.model = s.factorize(y)
	f.verdict = f.search.assessFit(f.model)
	if f.verdict < conclusive && s.ctx.Err() == nil {
		f.search.recoverLines(f.model)
		f.verdict = f.search.assessFit(f.model)
		standardized, columns := standardizeColumns(y)
		convex := solveConvex(s.ctx, standardized)
		if convex.outlierSign != 0 {
			f = s.restartFactorization(f, convex.findOutliers(0))
		}
		f = s.restartFromEnvelopes(f, standardized)
		if err := f.search.checkBreakdown(f.model); err != nil && s.ctx.Err() == nil {
			return nil, false, err
		}
		if f.verdict < provisional && s.ctx.Err() == nil {
			result, err = s.validateEstimators(f, convex, columns, unit)
			return result, false, err
		}
	}
	result, err = s.buildFactorizationResult(f.search, f.model, unit)
	return result, true, err
}

// validateEstimators returns the factor model, unless a plausible factorization predicts held-out entries about as well.
func (s *selector) validateEstimators(f factorization, convex convexSolution, columns standardization, unit float64) (*Result, error) {
	const (
		minValidatedCount = 100  // observed entries, below which validation cannot tell estimators apart
		minGain           = 0.05 // the relative fall in the loss that justifies the factor model's higher rank
	)
	if f.verdict == plausible && f.search.observed < minValidatedCount {
		return s.buildFactorizationResult(f.search, f.model, unit)
	}
	folds := drawFolds(convex.y, s.options.Seed)
	view := orientMatrix(convex.y, columns)
	point := s.validateFactorModel(view, convex, folds)
	point = validateSerialCorrection(s.ctx, view.y, point, view.orientIndexes(folds[0]))
	if f.verdict == plausible && !point.isSerial && convex.boundsFit(f.model, columns) && !isSignificantlyLower(point.losses, s.validateFactorization(f, folds, view), minGain) {
		return s.buildFactorizationResult(f.search, f.model, unit)
	}
	defaultThreshold := f.search.getDefaultThreshold()
	fit := refitPoint(s.ctx, view.y, point, defaultThreshold, s.reportStep)
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if !view.isTransposed {
		fit.dropInsignificantOffset(columns, point.regularization)
	}
	result := s.problem.buildFactorModelResult(fit, view, unit, cmp.Or(s.options.Threshold, defaultThreshold))
	result.Regularization, result.Iterations = point.regularization, s.iterations
	return result, nil
}

// restartFromEnvelopes restarts from quantile solutions of both signs, if f shows that about half of the
// entries may be outliers. The residual's skewness then no longer gives their sign.
func (s *selector) restartFromEnvelopes(f factorization, standardized linalg.Matrix) factorization {
	const (
		maxMinorityShare = 0.5
		outlierWeight    = 0.3 // below ½·√((1 − share)/share), which recovery needs, up to a share of 0.7
	)
	for _, sign := range []float64{1, -1} {
		counts := f.search.countResiduals(f.model)
		share := counts.outliers / f.search.observed
		isRecovered := f.verdict >= provisional && share < maxMinorityShare
		isSuspect := share > maxSafeOutlierShare || !f.model.hasExactMajority() && counts.hasLightTails()
		if isRecovered || !isSuspect || s.ctx.Err() != nil || hasManyTies(standardized) {
			break
		}
		f = s.restartFactorization(f, solveQuantilePursuit(s.ctx, standardized, sign, outlierWeight).findOutliers(0))
	}
	return f
}

// restartFactorization fits the matrix without the convex solution's outliers, refines that fit on
// every entry, and returns the better of it and f.
func (s *selector) restartFactorization(f factorization, outliers []int) factorization {
	y := f.model.rows.y
	_, m := s.factorize(maskEntries(y, outliers))
	f.model.transposeData()
	m.rows.y, m.cols.y = y, f.model.cols.y
	f.search.refineModel(m)
	f.search.recoverLines(m)
	restarted := factorization{search: f.search, model: m, verdict: f.search.assessFit(m), masked: outliers}
	if restarted.isBetterThan(f) {
		return restarted
	}
	return f
}

// isBetterThan reports whether a restarted factorization should replace the current one.
func (f factorization) isBetterThan(current factorization) bool {
	s, m := f.search, f.model
	if max(f.verdict, current.verdict) < provisional {
		if isEvident := s.isEvidentlyExact(m); isEvident != s.isEvidentlyExact(current.model) {
			return isEvident
		}
	}
	if min(f.verdict, provisional) != current.verdict {
		return f.verdict > current.verdict
	}
	// Each model's own noise scales favor it, so the comparison uses both.
	sumSavings := func(candidate *model) float64 {
		return s.computeCodeLengthSaving(candidate, m) + s.computeCodeLengthSaving(candidate, current.model)
	}
	return m.isExact() && !current.model.isExact() || sumSavings(m) > sumSavings(current.model)
}

// validateFactorModel returns the best point of the regularization path. A burst of errors in a
// column is either a fault, or a regime that the model should learn, so it validates both.
func (s *selector) validateFactorModel(view orientation, convex convexSolution, folds [][]int) pathPoint {
	const (
		minGrossError = 1   // in column scales
		selectionBias = 0.5 // the relative fall in the loss that is required, per share of entries masked
	)
	p := path{y: view.y, outliers: view.orientIndexes(convex.findOutliers(minGrossError)), reportStep: s.reportStep}
	for _, heldOut := range folds {
		p.folds = append(p.folds, view.orientIndexes(heldOut))
	}
	best := p.findBestPoint(s.ctx, nil)
	if faults := view.orientIndexes(convex.findWidespreadOutliers()); len(faults) > 0 {
		// The held-out entries had a part in selecting these, which biases the loss downward.
		minGain := selectionBias * float64(len(faults)) / float64(len(view.y.Data))
		if point := p.findBestPoint(s.ctx, faults); isSignificantlyLower(point.losses, best.losses, minGain) {
			return point
		}
	}
	fit := allocateFactorFit(view.y, best.model, slices.Clone(best.isOutlier))
	fit.runExpectationStep()
	if faults := findErrorBursts(fit.errors, findDiscreteColumns(view.y)); len(faults) > 0 {
		if point := p.findBestPoint(s.ctx, faults); floats.Sum(point.losses) < floats.Sum(best.losses) {
			return point
		}
	}
	return best
}

// factorize runs the factorization on y from rank zero.
func (s *selector) factorize(y linalg.Matrix) (*search, *model) {
	search := newSearch(s.ctx, y, s.problem.samples, s.reportStep)
	return search, search.fitModel(y)
}

// validateFactorization returns the factorization's loss at each held-out entry. Each fold starts
// from rank zero, since f was fitted to those entries.
func (s *selector) validateFactorization(f factorization, folds [][]int, view orientation) (losses []float64) {
	y := f.model.rows.y
	for _, heldOut := range folds {
		_, m := s.factorize(maskEntries(y, slices.Concat(heldOut, f.masked)))
		low := linalg.MulTN(m.rows.factor, m.cols.factor)
		for _, index := range heldOut {
			i, j := index/y.Cols, index%y.Cols
			losses = append(losses, computeLoss((y.At(i, j)-low.At(i, j))/view.getScale(i, j)))
		}
	}
	return losses
}

func (s *selector) buildFactorizationResult(search *search, m *model, unit float64) (*Result, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	result := s.problem.buildResult(search, m, unit, cmp.Or(s.options.Threshold, search.getDefaultThreshold()))
	result.Iterations = s.iterations
	return result, nil
}
