package regress

import (
	"context"
	"slices"
)

// ridgeGrid holds the ridge parameters of a reduced-rank part: from almost none, for a few strong
// factors in a long sample, to heavy, for weak ones in a short sample.
var ridgeGrid = []float64{minRidge, 0.3, 3, 30}

const (
	maxRank = 24 // bounds the cost of the subspace iteration
	// rankLookahead is the number of consecutive ranks without a gain that ends a search.
	rankLookahead = 5
)

// fitConservativeFolds returns each fold's pruned conservative lasso, whose residuals keep any diffuse effect.
// It sets the fold's error factors from those residuals.
func (t *tuner) fitConservativeFolds(ctx context.Context, s Settings) ([]estimate, error) {
	return mapFolds(ctx, t.folds, func(_ int, f *fold) (estimate, error) {
		e, err := f.fitConservative(ctx, s, estimate{}, 1, true)
		if err != nil {
			return e, err
		}
		return e, f.estimateErrorFactors(ctx, e)
	})
}

// addReducedRankPart adds a reduced-rank part to tuned lasso settings, and tunes the lasso again on its
// residuals. It also returns the critical value that the result must reach. Unless isRequired, it
// returns 0 instead, and no candidate, if a first factor does not improve on the conservative estimates.
func (t *tuner) addReducedRankPart(ctx context.Context, s Settings, conservative []estimate, isRequired bool) (c candidate, criticalValue float64, err error) {
	t.options.Progress("validating the rank", 0, 1)
	s.Structure = SparseLowRank
	// A true factor gains much at once. A small gain from every component is only the sparse part's remainder.
	c, solvers, err := t.searchRidges(ctx, s, conservative, 1, nil)
	if err != nil || !isRequired && c.computePairedT(scoreEstimates(t.folds, s, conservative)) < criticalFactorScreen {
		return candidate{}, 0, err
	}
	decomposed, err := mapFolds(ctx, t.folds, func(k int, _ *fold) (estimate, error) { return solvers[k].decompose(ctx, s) })
	if err != nil {
		return c, 0, err
	}
	criticalValue = criticalUndetectedLowRank
	if decomposed[len(decomposed)-1].low.getRank() > 0 {
		criticalValue = criticalLowRank
	}
	if c, solvers, err = t.searchRidges(ctx, s, decomposed, maxRank, solvers); err != nil {
		return c, 0, err
	}
	if c.Rank > maxFactorRank {
		criticalValue = criticalUndetectedLowRank
	}
	lowRankParts, err := mapFolds(ctx, t.folds, func(k int, _ *fold) (lowRank, error) { return solvers[k].fitAtRank(ctx, c.Settings, decomposed[k]) })
	if err != nil {
		return c, 0, err
	}
	c, err = t.retuneLasso(ctx, c, lowRankParts)
	return c, criticalValue, err
}

// retuneLasso tunes the lasso on the residuals of the low-rank parts. Own lags may have been proxies
// for the factors, so they are validated again.
func (t *tuner) retuneLasso(ctx context.Context, parent candidate, lowRankParts []lowRank) (candidate, error) {
	s, choices := parent.Settings, []int{parent.OwnLags}
	if s.OwnLags > 0 && t.options.OwnLags == nil {
		choices = []int{0, s.OwnLags}
	}
	var byOwnLags alternatives
	for _, ownLags := range choices {
		s.OwnLags = ownLags
		c, err := t.newLassoSearch(lowRankParts)(ctx, s)
		if err != nil {
			return c, err
		}
		byOwnLags.add(ownLags, c.inheritDecisions(parent))
	}
	return t.selectSimplest(lowRankOwnLagsSubject, byOwnLags, criticalOwnLags), nil
}

// searchRidges selects the ridge, and the rank up to rankLimit, of a low-rank part beside each fold's sparse
// part. It returns the folds' solvers for that ridge, and reuses those of an earlier search if it gets them.
func (t *tuner) searchRidges(ctx context.Context, s Settings, sparse []estimate, rankLimit int, reusable []*reducedRankSolver) (best candidate, bestSolvers []*reducedRankSolver, err error) {
	ridges := ridgeGrid
	if t.Sources*s.Lags > t.folds[0].rows {
		ridges = ridges[1:] // the smallest would interpolate the rows
	}
	for _, ridge := range ridges {
		s.Ridge = ridge
		solvers := make([]*reducedRankSolver, len(t.folds))
		if reusable != nil && reusable[0].ridge == ridge {
			copy(solvers, reusable)
		}
		lowRankParts, err := mapFolds(ctx, t.folds, func(k int, f *fold) (low lowRank, err error) {
			if solvers[k] == nil {
				solvers[k], err = f.newReducedRankSolver(ctx, s.Lags, ridge)
			}
			if err != nil {
				return low, err
			}
			return solvers[k].fit(sparse[k].columns, rankLimit), nil
		})
		if err != nil {
			return best, nil, err
		}
		c := t.searchRanks(s, sparse, lowRankParts)
		if bestSolvers != nil && c.total >= best.total {
			break
		}
		best, bestSolvers = c, solvers
	}
	return best, bestSolvers, nil
}

// searchRanks keeps ever more components of the low-rank parts, until rankLookahead in a row bring no gain.
func (t *tuner) searchRanks(s Settings, sparse []estimate, lowRankParts []lowRank) candidate {
	var byRank alternatives
	estimates := slices.Clone(sparse)
	for s.Rank = 1; s.Rank == 1 || s.Rank <= min(lowRankParts[0].getRank(), byRank.findBest().Rank+rankLookahead); s.Rank++ {
		for k, part := range lowRankParts {
			estimates[k].low = part.truncate(s.Rank)
		}
		byRank.add(s.Rank, scoreEstimates(t.folds, s, estimates))
	}
	return t.selectSimplest(rankSubject, byRank, criticalSupport)
}
