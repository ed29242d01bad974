package preprocess

import "math"

// groupKey identifies the coefficients that measure one effect on different series.
type groupKey struct {
	group    string
	column   int // of a regressor without a group
	lag      int
	isLogged bool
}

func (r Regressors) getGroupKey(e Effect) groupKey {
	key := groupKey{group: r[e.Column%len(r)].Group, lag: e.Column / len(r), isLogged: e.LogFloor > 0}
	if key.group == "" {
		key.column = e.Column
	}
	return key
}

// dropInsignificantLags removes from terms the lags that neither their own t-statistic nor their
// group's pooled one supports.
func dropInsignificantLags(terms [][]Effect, estimates [][]estimate, regressors Regressors) {
	const criticalScore = 3
	totals, counts := map[groupKey]float64{}, map[groupKey]float64{}
	computeScore := func(e estimate) float64 { return e.Value / math.Sqrt(max(e.variance, math.SmallestNonzeroFloat64)) }
	for _, list := range estimates {
		for _, e := range list {
			key := regressors.getGroupKey(e.Effect)
			totals[key] += min(max(computeScore(e), -2*criticalScore), 2*criticalScore)
			counts[key]++
		}
	}
	for j, list := range estimates {
		terms[j] = terms[j][:0]
		for _, e := range list {
			key := regressors.getGroupKey(e.Effect)
			isPooled := key.group != "" && math.Abs(totals[key]) > criticalScore*math.Sqrt(counts[key])
			if key.lag == 0 || isPooled || math.Abs(computeScore(e)) > criticalScore {
				terms[j] = append(terms[j], e.Effect)
			}
		}
	}
}

// shrinkTowardPooled replaces each grouped coefficient with its posterior mean in the random-effects
// model of DerSimonian and Laird (1986). A series whose regressor never varied gets the pooled effect.
func shrinkTowardPooled(estimates [][]estimate, regressors Regressors) {
	const minVariance = 1e-24 // of a relative effect; an exact fit must not get an infinite weight
	groups := map[groupKey][]*estimate{}
	for _, list := range estimates {
		for k, e := range list {
			if key := regressors.getGroupKey(e.Effect); key.group != "" {
				groups[key] = append(groups[key], &list[k])
			}
		}
	}
	for _, members := range groups {
		getVariance := func(e *estimate) float64 { return max(e.variance/(e.unit*e.unit), minVariance) }
		computeMean := func(between float64) (mean, weightSum float64) {
			for _, e := range members {
				weight := 1 / (getVariance(e) + between)
				mean, weightSum = mean+weight*e.Value/e.unit, weightSum+weight
			}
			return mean / weightSum, weightSum
		}
		mean, weightSum := computeMean(0)
		if weightSum == 0 {
			continue
		}
		heterogeneity, squaredWeights := 1.0, 0.0
		for _, e := range members {
			if weight := 1 / getVariance(e); weight > 0 {
				heterogeneity += weight*(e.Value/e.unit-mean)*(e.Value/e.unit-mean) - 1
				squaredWeights += weight * weight
			}
		}
		between := 0.0
		if scale := weightSum - squaredWeights/weightSum; scale > 0 {
			between = max(0, heterogeneity/scale)
		}
		mean, _ = computeMean(between)
		for _, e := range members {
			e.Value = e.unit * (mean + between/(between+getVariance(e))*(e.Value/e.unit-mean))
		}
	}
}
