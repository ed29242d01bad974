package regress

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/solve"
)

// convexSolver solves a fold's convex problem for any structure. Each solve starts from the last.
type convexSolver struct {
	*solve.Solver
	fold *fold
}

// convexLossKey holds the settings that determine a two-part structure's loss.
type convexLossKey struct{ lags, ownLags int }

// getConvexLoss is newConvexLoss with a cache for two parts, whose rays of lambdas then share one eigendecomposition.
func (f *fold) getConvexLoss(ctx context.Context, s Settings) (solve.Loss, error) {
	if s.Structure.CountParts() < 2 {
		return f.newConvexLoss(ctx, s)
	}
	key := convexLossKey{s.Lags, s.OwnLags}
	if loss, ok := f.convexLosses[key]; ok {
		return loss, nil
	}
	loss, err := f.newConvexLoss(ctx, s)
	if err != nil {
		return nil, err
	}
	if f.convexLosses == nil {
		f.convexLosses = map[convexLossKey]solve.Loss{}
	}
	f.convexLosses[key] = loss
	return loss, nil
}

// newConvexLoss returns the fold's loss for the settings, with the unpenalized predictors partialled out.
func (f *fold) newConvexLoss(ctx context.Context, s Settings) (solve.Loss, error) {
	separable, isValidation := f.getJointLoss(s.Lags), f.rows < f.Rows
	if isValidation { // mean imputation is faster, and ranks candidates just as well
		separable = f.getImputedLoss(s.Lags)
	}
	if f.prefersKernel(s) {
		if err := f.loadRows(ctx); err != nil {
			return nil, err
		}
		data := f.data
		if isValidation && f.hasMissingResponses() {
			data.y = data.y.Clone()
			zeroMissing(data.y.Data)
		}
		separable = data.newLoss(f.countPredictors(s.Lags))
	}
	if unpenalized := f.getUnpenalized(s.OwnLags); unpenalized != nil {
		return solve.NewProfile(separable, unpenalized), nil
	}
	return separable, nil
}

// prefersKernel reports whether the solver is faster on the rows, from which it forms XXᵀ, than on the fold's Gram matrix.
func (f *fold) prefersKernel(s Settings) bool {
	switch {
	case f.isWide(): // the fold has only rows
		return false
	case s.Structure.GetDescriptor().HasLowRank:
		return f.countPredictors(s.Lags) > f.rows
	}
	return (s.Groups == BySource || s.Groups == ByLabel) && f.hasManyPredictors(s.Lags)
}

// newConvexSolver returns the solver for the settings. adjust, if not nil, changes the solver's options.
func (f *fold) newConvexSolver(ctx context.Context, s Settings, adjust func(*solve.Options)) (convexSolver, error) {
	loss, err := f.getConvexLoss(ctx, s)
	if err != nil {
		return convexSolver{}, err
	}
	options := solve.Options{Radii: len(s.Radius) > 0, Paper: s.PGD}
	if adjust != nil {
		adjust(&options)
	}
	solver, err := solve.NewSolver(loss, f.newNorms(s), options)
	return convexSolver{solver, f}, err
}

// computeLambdaMax returns, for each part, the smallest lambda at which it is zero.
func (c convexSolver) computeLambdaMax() []float64 {
	return scaleValues(c.ComputeLambdaMax(), 1/c.fold.scaleLambda(1))
}

// solveAt minimizes the objective at the settings' lambdas or radii.
func (c convexSolver) solveAt(ctx context.Context, s Settings) (solve.Summary, error) {
	return c.Solve(ctx, slices.Concat(s.Radius, list.Map(s.Lambda, c.fold.scaleLambda)), s.Tolerance)
}

// computeEstimate returns the convex estimate at the settings' lambdas or radii.
func (c convexSolver) computeEstimate(ctx context.Context, s Settings) (estimate, error) {
	summary, err := c.solveAt(ctx, s)
	if err != nil {
		return estimate{}, err
	}
	return c.extractEstimate(summary), nil
}

// extractEstimate returns the last solution, whose summary is given.
func (c convexSolver) extractEstimate(summary solve.Summary) estimate {
	e := estimate{columns: c.ExtractColumns(), gap: summary.Gap, selectedCount: summary.NonzeroCount}
	if factors := c.ExtractFactors(); factors != nil {
		e.low = lowRank{linalg.From(factors.Left).Clone(), linalg.From(factors.Right).Clone()}
		for i := range e.low.left.Rows {
			floats.Mul(e.low.left.Row(i), factors.Values)
		}
	}
	return e
}
