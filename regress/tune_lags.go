package regress

import (
	"context"
	"errors"
	"slices"
)

const (
	// defaultLagLookahead is the number of consecutive lag orders without a gain that ends a search.
	defaultLagLookahead = 2
	// initialDecay is the decay at which the lag order is searched. It keeps long lags from adding much noise.
	initialDecay = 0.5
	// Own lags are penalized like the rest if they give less than this share of the lasso's gain over the mean.
	negligibleOwnLagShare = 0.05
	// Above this share they are dominant, and penalizing them may cost far more than it can gain.
	dominantOwnLagShare = 0.6
)

// buildLagGrid returns the lag orders to validate, up to maxLags.
func buildLagGrid(maxLags int) (orders []int) {
	for _, order := range []int{1, 2, 3, 4, 6, 8, 12, 18} {
		if order < maxLags {
			orders = append(orders, order)
		}
	}
	return append(orders, maxLags)
}

// searchLagSettings searches the lasso's lag order for each choice of own lags, then fewer own lags, then the decay if it is open.
func (t *tuner) searchLagSettings(ctx context.Context, s Settings, ownLagChoices []int, isDecayOpen bool) (candidate, error) {
	search := t.memoizeSearch(t.newLassoSearch(nil))
	if isDecayOpen {
		s.Decay = initialDecay
	}
	var byOwnLags alternatives
	for k, ownLags := range ownLagChoices {
		if k > 0 && t.getOwnLagGain() < negligibleOwnLagShare*(t.meanLoss-byOwnLags.candidates[0].total) {
			break
		}
		s.OwnLags = ownLags
		orders := slices.DeleteFunc(slices.Clone(t.lagGrid), func(order int) bool { return order < ownLags })
		c, err := t.searchLagOrders(ctx, search, s, orders, defaultLagLookahead)
		if err != nil {
			return c, err
		}
		byOwnLags.add(c.OwnLags, c)
	}
	if t.options.OwnLags == nil {
		if err := addFewerOwnLags(ctx, search, &byOwnLags); err != nil {
			return candidate{}, err
		}
	}
	c := t.selectOwnLags(byOwnLags)
	if !isDecayOpen {
		return c, nil
	}
	if c.Lags == 1 {
		c.Decay = 0
		return c, nil
	}
	return t.searchDecays(ctx, search, c)
}

// selectOwnLags selects the number of unpenalized own lags. A subsample has less power, and may lack
// the few equations that lose most by a penalty on dominant own lags. So there the critical value is
// lower, and penalizing all dominant own lags needs a significant gain.
func (t *tuner) selectOwnLags(byOwnLags alternatives) candidate {
	if !t.isSubsample {
		return t.selectSimplest(ownLagsSubject, byOwnLags, criticalOwnLags)
	}
	candidates, firstIndex := byOwnLags.candidates, 0
	isDominant := t.getOwnLagGain() > dominantOwnLagShare*(t.meanLoss-byOwnLags.findBest().total)
	if isDominant && len(candidates) > 1 && candidates[0].OwnLags == 0 && candidates[0].computePairedT(findBest(candidates[1:])) < criticalOwnLags {
		firstIndex = 1
	}
	return t.recordDecision(ownLagsSubject, byOwnLags, firstIndex+findSimplest(candidates[firstIndex:], criticalSetting))
}

// addFewerOwnLags lowers the number of own lags of the best alternative, which is the last if it has
// any, until the loss rises.
func addFewerOwnLags(ctx context.Context, search searchFunc, byOwnLags *alternatives) error {
	best, index := byOwnLags.findBest(), len(byOwnLags.names)-1
	grid := buildLagGrid(best.OwnLags)
	for _, ownLags := range slices.Backward(grid[:len(grid)-1]) {
		s := best.Settings
		s.OwnLags = ownLags
		c, err := search(ctx, s)
		if err != nil {
			return err
		}
		byOwnLags.insert(index, ownLags, c.inheritDecisions(best))
		if c.total > byOwnLags.candidates[index+1].total {
			break
		}
	}
	return nil
}

// searchLagOrders validates ascending lag orders until lookahead of them in a row bring no gain. With a
// lookahead above 1 it then validates the longest order, since an effect may be delayed, and continues if that gains.
func (t *tuner) searchLagOrders(ctx context.Context, search searchFunc, s Settings, orders []int, lookahead int) (candidate, error) {
	var byOrder alternatives
	for k, order := range orders {
		if k > lookahead && byOrder.findBest().Lags < orders[k-lookahead] {
			if lookahead == 1 {
				break
			}
			longest, err := search(ctx, s.withLags(t.Lags))
			if err != nil || longest.computePairedT(byOrder.findBest()) < criticalStructure { // a failed fit is no gain
				break
			}
		}
		c, err := search(ctx, s.withLags(order))
		if k > 0 && errors.As(err, new(*IllPosedError)) {
			break
		} else if err != nil {
			return c, err
		}
		byOrder.add(order, c)
	}
	criticalValue := criticalSetting
	if s.hasOnlyOwnLags() { // folds are shorter than the final fit, which already favors few lags
		criticalValue = 0
	} else if byOrder.findBest().Threshold > 0 { // pruned fits differ only by a few coefficients of the support
		criticalValue = criticalSupport
	}
	return t.selectSimplest(lagsSubject, byOrder, criticalValue), ctx.Err()
}

// searchDecays validates no decay and, while the loss falls, steeper ones.
func (t *tuner) searchDecays(ctx context.Context, search searchFunc, parent candidate) (candidate, error) {
	var byDecay alternatives
	for k, decay := range []float64{0, initialDecay, 1, 2} {
		if k > 1 && byDecay.candidates[k-1].total > byDecay.candidates[k-2].total {
			break
		}
		s := parent.Settings
		s.Decay = decay
		c, err := search(ctx, s)
		if err != nil {
			return c, err
		}
		byDecay.add(decay, c.inheritDecisions(parent))
	}
	return t.selectSimplest(decaySubject, byDecay, criticalSetting), nil
}

// penaltyWeights are the settings that determine each predictor's penalty, relative to lambda.
type penaltyWeights struct {
	ownLags int
	decay   float64
}

// memoizeSearch returns a search that repeats no work, and reports progress.
func (t *tuner) memoizeSearch(search searchFunc) searchFunc {
	type key struct {
		lags int
		penaltyWeights
	}
	cache := map[key]candidate{}
	return func(ctx context.Context, s Settings) (candidate, error) {
		k := key{s.Lags, penaltyWeights{s.OwnLags, s.Decay}}
		if c, ok := cache[k]; ok {
			return c, nil
		}
		t.searchCount++
		expectedCount := 2*len(t.lagGrid) + 4 // two choices of own lags, then the decays
		t.options.Progress("validating", t.searchCount, max(t.searchCount+2, expectedCount))
		c, err := search(ctx, s)
		if err == nil {
			cache[k] = c
		}
		return c, err
	}
}
