package regress

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

const (
	lassoGridRatio = 0.8 // of successive lambdas
	// The range of the first lambda, as a t-statistic. A larger one only shrinks effects that are
	// certain, and a smaller λmax may be rounding error.
	minInitialT, maxInitialT = 0.5, 12
)

// pruningThresholds are the |t| values at which post-selection least squares may be pruned.
var pruningThresholds = []float64{1.5, 2, 2.5, 3, 3.25, 3.5, 4, 4.5, 5}

// tuneLasso selects every open setting of the lasso or the elastic net.
func (t *tuner) tuneLasso(ctx context.Context, s Settings, ownLagChoices []int) (candidate, error) {
	isDecayOpen := t.isDecayOpen(s.Structure)
	hasOneOwnLagChoice := t.options.OwnLags != nil || slices.Max(ownLagChoices) == 0
	if len(t.lagGrid) == 1 && hasOneOwnLagChoice && (t.Lags == 1 || !isDecayOpen) { // one search, which a subsample cannot shorten
		return t.searchLagSettings(ctx, s, ownLagChoices, isDecayOpen)
	}
	subsample, preliminary, err := t.selectLagSettings(ctx, s, ownLagChoices, isDecayOpen)
	if err != nil || subsample == t {
		return preliminary, err
	}
	t.lambdaHints[penaltyWeights{preliminary.OwnLags, preliminary.Decay}] = lassoGridRatio * preliminary.getBestCurveLambda()
	c, err := t.newLassoSearch(nil)(ctx, preliminary.Settings)
	return c.inheritDecisions(preliminary), err
}

// selectLagSettings returns the lasso's best candidate on a subsample of the equations, and that subsample's tuner.
func (t *tuner) selectLagSettings(ctx context.Context, s Settings, ownLagChoices []int, isDecayOpen bool) (*tuner, candidate, error) {
	subsample, err := t.newSubsampleTuner(ctx)
	if err != nil {
		return nil, candidate{}, err
	}
	c, err := subsample.searchLagSettings(ctx, s, ownLagChoices, isDecayOpen)
	return subsample, c, err
}

func (t *tuner) isDecayOpen(structure Structure) bool {
	return structure.GetDescriptor().HasDecay && !t.plain && t.options.Decay == nil
}

// getBestCurveLambda returns the lambda with the lowest error on the candidate's curve.
func (c candidate) getBestCurveLambda() float64 {
	return slices.MinFunc(c.curve, func(a, b CurvePoint) int { return cmp.Compare(a.Error, b.Error) }).Lambda
}

// newLassoSearch returns the search over the lasso's lambda and relaxation, on the residuals of each
// fold's low-rank part. lowRankParts may be nil.
func (t *tuner) newLassoSearch(lowRankParts []lowRank) searchFunc {
	if lowRankParts == nil {
		lowRankParts = make([]lowRank, len(t.folds))
	}
	return func(ctx context.Context, s Settings) (candidate, error) {
		search := lassoSearch{tuner: t, settings: s, lowRankParts: lowRankParts, starts: make(foldColumns, len(t.folds))}
		search.settings.Relax, search.settings.Threshold = 0, 0
		for k, f := range t.folds {
			search.losses = append(search.losses, f.getLosses(s.Lags).subtractLowRank(lowRankParts[k]))
		}
		return search.findBestCandidate(ctx)
	}
}

// foldColumns are sparse coefficients, by fold and then by equation.
type foldColumns [][]solve.Column

// lassoSearch is the state of one search over lambda.
type lassoSearch struct {
	*tuner
	settings     Settings
	lowRankParts []lowRank
	losses       []losses // by fold
	starts       foldColumns
}

func (s *lassoSearch) findBestCandidate(ctx context.Context) (candidate, error) {
	curve := s.newLambdaCurve(0, 0.5)
	bestColumns, err := s.traceCurve(ctx, curve)
	if err != nil {
		return candidate{}, err
	}
	s.lambdaHints[penaltyWeights{s.settings.OwnLags, s.settings.Decay}] = curve.best[0].Lambda[0]
	var pruned []candidate
	if s.shouldPrune(curve) {
		s.starts = bestColumns
		pruned, err = s.scorePruned(ctx, curve.best[0].Lambda[0])
	}
	return s.selectRelaxation(curve, pruned), err
}

// shouldPrune reports whether pruned least squares may be selected. It is not if even a relaxation of
// one half is significantly worse than none.
func (s *lassoSearch) shouldPrune(curve *lambdaCurve) bool {
	if len(curve.best) == 1 {
		return curve.relaxations[0] == 1
	}
	return curve.best[0].computePairedT(curve.best[1]) < criticalStructure
}

// traceCurve descends the grid of lambdas until the curve is finished, and returns the lasso's solutions at the best one.
func (s *lassoSearch) traceCurve(ctx context.Context, curve *lambdaCurve) (bestColumns foldColumns, err error) {
	const penalized, postSelection = 0, 1
	lambda, err := s.computeInitialLambda(ctx)
	if err != nil {
		return nil, err
	}
	isRelaxed := slices.Max(curve.relaxations) > 0
	for !curve.isFinished() {
		lambdas := s.planLambdas(lambda, len(curve.points))
		lambda = lassoGridRatio * lambdas[len(lambdas)-1]
		solutions, err := s.solveFolds(ctx, lambdas, 2, func(p solve.Point, _ int) []solve.Column {
			if isRelaxed {
				return []solve.Column{penalized: p.Column(), postSelection: p.SolveLeastSquares()}
			}
			return []solve.Column{penalized: p.Column()}
		})
		if curve.isEndOfGrid(err) {
			break
		} else if err != nil {
			return nil, err
		}
		for step := 0; step < len(lambdas) && !curve.isFinished(); step++ {
			s.starts = solutions[step][penalized]
			for index, relaxation := range curve.relaxations {
				relaxed := make(foldColumns, len(s.folds))
				for k := range relaxed {
					relaxed[k] = interpolateColumns(s.starts[k], solutions[step][postSelection][k], relaxation)
				}
				isBest := curve.add(index, s.scoreColumns(relaxed, lambdas[step], relaxation, 0))
				if isBest && index == 0 {
					bestColumns = s.starts
				}
			}
		}
	}
	return bestColumns, nil
}

func (s *lassoSearch) computeInitialLambda(ctx context.Context) (float64, error) {
	last := s.getLastFold()
	lambda, err := last.computeLambdaMax(ctx, s.settings, s.losses[len(s.losses)-1])
	if !s.plain {
		_, l1Share := last.newLasso(s.settings)
		lambdaPerT := 1 / (math.Sqrt(float64(s.Rows)) * l1Share)
		lambda = min(max(lambda, minInitialT*lambdaPerT), maxInitialT*lambdaPerT)
	}
	return max(lambda, s.getMinLambda()), err
}

// planLambdas returns the lambdas, from first down, to solve before the curve is examined again. Each
// restart refactors every support, but a step past the minimum costs more once the supports are large.
// So a batch runs to the previous search's best lambda, and later batches are short.
func (s *lassoSearch) planLambdas(first float64, doneCount int) []float64 {
	const initialBatchSize = 3
	hint, hasHint := s.lambdaHints[penaltyWeights{s.settings.OwnLags, s.settings.Decay}]
	count := max(1, initialBatchSize-doneCount/initialBatchSize)
	if hasHint && !s.plain {
		count = min(max(1, 1+int(math.Round(math.Log(hint/first)/math.Log(lassoGridRatio)))), plateauStart)
	}
	lambdas := []float64{first}
	for k := 1; k < count; k++ {
		lambdas = append(lambdas, lassoGridRatio*lambdas[k-1])
	}
	return lambdas
}

// scorePruned scores pruned least squares at each threshold. The lasso at its best lambda screens the
// predictors: it selects generously, and misses few.
func (s *lassoSearch) scorePruned(ctx context.Context, lambda float64) (pruned []candidate, err error) {
	solutions, err := s.solveFolds(ctx, []float64{lambda}, len(pruningThresholds), func(p solve.Point, rowCount int) []solve.Column {
		return p.Prune(pruningThresholds, firmThresholdWidth, rowCount)
	})
	if err != nil {
		return nil, err
	}
	for k, threshold := range pruningThresholds {
		pruned = append(pruned, s.scoreColumns(solutions[0][k], lambda, 1, threshold))
	}
	return pruned, nil
}

// solveFolds solves every fold along the lambdas. extract returns up to variantCount columns of each
// solution. The result is indexed by lambda and then by variant.
func (s *lassoSearch) solveFolds(ctx context.Context, lambdas []float64, variantCount int, extract func(p solve.Point, rowCount int) []solve.Column) ([][]foldColumns, error) {
	solutions := make([][]foldColumns, len(lambdas))
	for step := range solutions {
		solutions[step] = make([]foldColumns, variantCount)
		for variant := range variantCount {
			for range s.folds {
				solutions[step][variant] = append(solutions[step][variant], make([]solve.Column, len(s.responses)))
			}
		}
	}
	err := parallel.Try(ctx, len(s.folds), func(_, k int) error {
		f := s.folds[k]
		lasso, l1Share := f.newLasso(s.settings)
		lasso.Start = s.starts[k]
		return s.losses[k].solvePath(ctx, lasso, scaleValues(list.Map(lambdas, f.scaleLambda), l1Share), func(p solve.Point) {
			for variant, column := range extract(p, f.observedCount[p.Equation]) {
				solutions[p.Step][variant][k][p.Equation] = column
			}
		})
	})
	return solutions, err
}

func (s *lassoSearch) scoreColumns(columns foldColumns, lambda, relaxation, threshold float64) candidate {
	settings, estimates := s.settings, make([]estimate, len(s.folds))
	settings.Lambda, settings.Relax, settings.Threshold = []float64{lambda}, relaxation, threshold
	for k := range estimates {
		estimates[k] = estimate{columns: columns[k], low: s.lowRankParts[k]}
	}
	return scoreEstimates(s.folds, settings, estimates)
}
