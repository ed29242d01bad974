package regress

import (
	"context"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/solve"
)

// relax moves a convex estimate toward least squares on its support (the relaxed lasso) and, at a
// relaxation of 1, toward reduced-rank regression at its rank.
func (f *fold) relax(ctx context.Context, s Settings, e estimate) (estimate, error) {
	if s.Relax == 0 {
		return e, nil
	}
	if s.usesLasso() && len(s.Radius) == 0 {
		return f.fitLasso(ctx, s, f.getLosses(s.Lags), e.columns)
	}
	postSelection, err := f.fitPostSelection(ctx, s.Lags, e)
	if err != nil {
		return e, err
	}
	relaxer := relaxer{fold: f, lags: s.Lags}
	return relaxer.relaxToward(ctx, e, postSelection, s.Relax)
}

// relaxer relaxes a fold's estimates at one lag order.
type relaxer struct {
	fold   *fold
	lags   int
	solver *reducedRankSolver // created on first use
}

// relaxToward applies a relaxation to an estimate, given its post-selection least squares.
func (r *relaxer) relaxToward(ctx context.Context, penalized, postSelection estimate, relaxation float64) (_ estimate, err error) {
	if relaxation < 1 || penalized.low.getRank() == 0 {
		penalized.columns = interpolateColumns(penalized.columns, postSelection.columns, relaxation)
		return penalized, nil
	}
	if r.solver == nil {
		r.solver, err = r.fold.newReducedRankSolver(ctx, r.lags, minRidge)
	}
	if err != nil {
		return estimate{}, err
	}
	return r.solver.relaxBothParts(ctx, postSelection)
}

// fitPostSelection replaces the sparse part of e with least squares on its support, given its low-rank part.
func (f *fold) fitPostSelection(ctx context.Context, lags int, e estimate) (_ estimate, err error) {
	supports := list.Map(e.columns, func(c solve.Column) []int32 { return c.Index })
	e.columns, err = f.fitSupports(ctx, lags, supports, e.low)
	return e, err
}

// relaxBothParts alternates reduced-rank regression at e's rank with least squares on e's support.
func (r *reducedRankSolver) relaxBothParts(ctx context.Context, e estimate) (_ estimate, err error) {
	const alternationCount = 3 // more no longer change the validation error
	rank := e.low.getRank()
	for range alternationCount {
		e.low = r.fit(e.columns, rank)
		if e, err = r.fitPostSelection(ctx, r.lags, e); err != nil {
			break
		}
	}
	return e, err
}

// interpolateColumns returns (1 − weight)·penalized + weight·postSelection.
func interpolateColumns(penalized, postSelection []solve.Column, weight float64) []solve.Column {
	switch weight {
	case 0:
		return penalized
	case 1:
		return postSelection
	}
	return solve.Combine(1-weight, penalized, weight, postSelection)
}
