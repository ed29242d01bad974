package regress

import (
	"context"
	"math"
	"slices"
)

// minFactorDimension is the number of predictors and of equations below which a low-rank part saves no parameters.
const minFactorDimension = 3

// structureComparison is a sequence of ever more complex candidates, with the one selected so far.
type structureComparison struct {
	alternatives
	selected int
}

// compare adds a candidate. It moves the selection if the candidate's paired t-statistic against the selected
// one exceeds the critical value and, if it is the best so far, half of that against the previous best.
func (s *structureComparison) compare(c candidate, criticalValue float64) {
	best := s.findBest()
	isSignificant := c.computePairedT(s.candidates[s.selected]) > criticalValue &&
		(c.total > best.total || c.computePairedT(best) > criticalValue/2)
	s.add(c.Structure, c)
	if isSignificant {
		s.selected = slices.IndexFunc(s.candidates, func(simpler candidate) bool { return simpler.total <= c.total })
	}
}

// selectStructure compares the mean, own lags, the lasso, the group lasso and a low-rank part, in that order.
func (t *tuner) selectStructure(ctx context.Context, s Settings) (candidate, error) {
	var comparison structureComparison
	comparison.add("mean", t.mean)
	if t.Own {
		comparison.compare(t.autoregression, criticalStructure)
	}
	lasso, criticalValue, err := t.tuneCrossEffects(ctx, s)
	if err != nil {
		return lasso, err
	}
	comparison.compare(lasso, criticalValue)
	if min(len(t.responses), t.Sources*lasso.Lags) >= minFactorDimension {
		if err := t.compareSharedStructures(ctx, lasso, &comparison); err != nil {
			return lasso, err
		}
	}
	return t.recordDecision(structureSubject, comparison.alternatives, comparison.selected), nil
}

// tuneCrossEffects returns the tuned lasso and the critical value that it must reach. The more the
// training rows show of cross effects, the less validation has to.
func (t *tuner) tuneCrossEffects(ctx context.Context, s Settings) (c candidate, criticalValue float64, err error) {
	const (
		criticalValuePerExcess = 2
		minExcess              = 0.5 // below it, a gain could come only from a sparser selection of own lags
	)
	excess, err := t.computeExcessT(ctx)
	if err != nil {
		return c, 0, err
	}
	ownLagChoices := t.listOwnLagChoices()
	if excess < minExcess {
		ownLagChoices = ownLagChoices[len(ownLagChoices)-1:]
	}
	s.Structure = Sparse
	c, err = t.tuneLasso(ctx, s, ownLagChoices)
	return c, min(max(criticalCrossEffectsMax-criticalValuePerExcess*excess, criticalCrossEffectsMin), criticalCrossEffectsMax), err
}

// computeExcessT returns the largest t-statistic of any predictor beyond the own lags, minus the universal threshold.
func (t *tuner) computeExcessT(ctx context.Context) (float64, error) {
	s, f := Settings{Structure: Sparse, Lags: t.Lags, OwnLags: t.countUsefulOwnLags()}, t.getLastFold()
	lambdaMax, err := f.computeLambdaMax(ctx, s, f.getLosses(s.Lags))
	if t.Weight != nil { // weights that favor low-volatility rows shrink the predictors and the errors alike
		inverseSum := 0.0
		for i := range t.Rows {
			inverseSum += 1 / t.Weight(i)
		}
		lambdaMax *= inverseSum / float64(t.Rows)
	}
	return lambdaMax*math.Sqrt(float64(t.Rows)) - computeUniversalThreshold(len(t.responses)*t.Sources*t.Lags), err
}

// compareSharedStructures adds the structures that share information between equations, each only if its screen passes.
func (t *tuner) compareSharedStructures(ctx context.Context, lasso candidate, comparison *structureComparison) error {
	conservative, err := t.fitConservativeFolds(ctx, lasso.Settings)
	if err != nil {
		return err
	}
	acceptsGroups := t.options.Decay == nil || *t.options.Decay == 0
	if acceptsGroups && t.getLastFold().hasSharedSources(lasso.Settings, conservative[len(conservative)-1]) {
		s := Settings{Structure: Group, Groups: BySource, Lags: lasso.Lags, Tolerance: lasso.Tolerance}
		group, err := t.tuneConvex(ctx, s, t.narrowOwnLagChoices(lasso), []int{s.Lags})
		if err != nil {
			return err
		}
		comparison.compare(group.inheritDecision(lasso, lagsSubject), criticalStructure)
	}
	withFactors, criticalValue, err := t.addReducedRankPart(ctx, lasso.Settings, conservative, false)
	if err == nil && criticalValue > 0 {
		comparison.compare(withFactors.inheritDecisions(lasso), criticalValue)
	}
	return err
}
