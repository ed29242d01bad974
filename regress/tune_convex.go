package regress

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	convexGridRatio = 0.75 // of successive lambdas
	// Beyond this many coefficients in an equation, or this rank, relaxation is slow and rarely helps.
	maxRelaxedSupport, maxRelaxedRank = 200, 50
)

// Two lambdas descend together, along a ray. A ray's slope is their ratio, over the ratio at which
// pure noise would enter both parts at once.
const lowRankSlope, initialSlope, sparseSlope = 0.7, 1.3, 2.4 // named for the part that they favor

// tuneStructure selects the open settings of a structure that the lasso does not solve. The lasso is
// faster, so a preliminary lasso selects the minimum lag order and the decay.
func (t *tuner) tuneStructure(ctx context.Context, s Settings) (candidate, error) {
	descriptor, lassoSettings := s.Structure.GetDescriptor(), s
	lassoSettings.Structure, lassoSettings.Groups, lassoSettings.Labels = Sparse, "", nil
	lassoSettings.Alpha, lassoSettings.Norm = 0, nil
	subsample, preliminary := t, candidate{Settings: lassoSettings}
	if ownLagChoices := t.listOwnLagChoices(); t.Lags > 1 || len(ownLagChoices) > 1 {
		var err error
		subsample, preliminary, err = t.selectLagSettings(ctx, lassoSettings, ownLagChoices, t.isDecayOpen(s.Structure))
		if err != nil {
			return preliminary, err
		}
	}
	isFullyRelaxed := t.options.Relax == nil || *t.options.Relax == 1
	if descriptor.isLasso && descriptor.HasLowRank && !t.plain && !t.options.PGD && isFullyRelaxed {
		conservative, err := t.fitConservativeFolds(ctx, preliminary.Settings)
		if err != nil {
			return preliminary, err
		}
		c, _, err := t.addReducedRankPart(ctx, preliminary.Settings, conservative, true)
		return c.inheritDecisions(preliminary), err
	}
	ownLagChoices := subsample.narrowOwnLagChoices(preliminary)
	if descriptor.selectsOwnLags {
		ownLagChoices = []int{preliminary.OwnLags}
	}
	s.Lags, s.Decay = preliminary.Lags, preliminary.Decay
	// Effects too diffuse for the lasso may need more lags than it selected.
	return t.tuneConvex(ctx, s, ownLagChoices, t.lagGrid[slices.Index(t.lagGrid, s.Lags):])
}

// narrowOwnLagChoices returns the own lags to validate for a group or low-rank structure, which cannot
// select them by itself. It drops a choice that the tuned lasso shows to be clearly worse.
func (t *tuner) narrowOwnLagChoices(lasso candidate) []int {
	choices := t.listOwnLagChoices()
	if len(choices) == 1 {
		return choices
	}
	switch lassoGain := t.mean.total - lasso.total; {
	case t.getOwnLagGain() < negligibleOwnLagShare*lassoGain:
		return choices[:1]
	case lasso.OwnLags > 0 && t.getOwnLagGain() > dominantOwnLagShare*lassoGain:
		return choices[1:]
	}
	return choices
}

// tuneConvex selects the own lags at the settings' lag order, then the lag order, and then the slope of two lambdas.
func (t *tuner) tuneConvex(ctx context.Context, s Settings, ownLagChoices, orders []int) (candidate, error) {
	s.Tolerance = max(s.Tolerance, plainRankingTolerance)
	search := t.memoizeSearch(func(ctx context.Context, s Settings) (candidate, error) {
		return t.searchRay(ctx, s, initialSlope, nil)
	})
	var byOwnLags alternatives
	for _, ownLags := range ownLagChoices {
		s.OwnLags = min(ownLags, s.Lags)
		c, err := search(ctx, s)
		if err != nil {
			return c, err
		}
		byOwnLags.add(s.OwnLags, c)
	}
	parent := t.selectSimplest(ownLagsSubject, byOwnLags, criticalOwnLags)
	s.OwnLags = parent.OwnLags
	c, err := t.searchLagOrders(ctx, search, s, orders, 1)
	if err != nil {
		return c, err
	}
	c = c.inheritDecisions(parent)
	if s.Structure.CountParts() == 1 {
		return c, nil
	}
	var slopes []float64 // a higher penalty on a part that is already zero changes nothing
	if c.hasSparsePart || !c.hasLowRankPart {
		slopes = append(slopes, lowRankSlope)
	}
	if c.hasLowRankPart || !c.hasSparsePart {
		slopes = append(slopes, sparseSlope)
	}
	for _, slope := range slopes {
		other, err := t.searchRay(ctx, c.Settings, slope, &c)
		if err != nil || other.total < c.total { // the loss is unimodal in the slope, so the opposite side is worse
			return other.inheritDecisions(c), err
		}
	}
	return c, nil
}

// extrapolateLambda converts the lambdas that were validated on a sample of the equations to a fit of
// equationCount. A norm that couples equations needs a larger lambda to exclude the noise of more of them.
func (t *tuner) extrapolateLambda(c *candidate, equationCount int) {
	sampleCount := len(t.responses)
	if sampleCount == equationCount || len(c.Lambda) == 0 || c.Rank > 0 || t.options.hasRegularization() {
		return
	}
	rootSample, rootAll := math.Sqrt(float64(sampleCount)), math.Sqrt(float64(equationCount))
	factors := slices.Repeat([]float64{1}, len(c.Lambda))
	if t.plain && (c.Groups == BySource || c.Groups == ByLabel) { // other fits weight a group by the root of its size
		factors[0] = rootAll / rootSample
	}
	if c.Structure.GetDescriptor().HasLowRank {
		// The spectral norm of XᵀE is about √trace(G) + √(λmax(G)·equations), times a constant.
		rootRank := math.Sqrt(t.getLastFold().computeStableRank(c.Lags))
		factors[len(factors)-1] = (rootRank + rootAll) / (rootRank + rootSample)
	}
	c.Lambda = floats.MulTo(factors, factors, c.Lambda)
}

// computeStableRank returns the trace of the Gram matrix over its largest eigenvalue.
func (f *fold) computeStableRank(lags int) float64 {
	trace := 0.0
	for i := range f.countPredictors(lags) {
		trace += f.getGramEntry(i, i)
	}
	return trace / f.getJointLoss(lags).ComputeLipschitzConstant()
}
