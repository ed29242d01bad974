package regress

import (
	"context"
	"math"
)

// computeUniversalThreshold returns √(2 log count), about the largest of count t-statistics under the null hypothesis.
func computeUniversalThreshold(count int) float64 { return math.Sqrt(2 * math.Log(float64(count))) }

// getEquationThreshold returns the universal threshold of one equation's predictors.
func (p *problem) getEquationThreshold(lags int) float64 {
	const minPredictorCount = 30 // the asymptotic formula is too permissive for fewer
	return computeUniversalThreshold(max(p.countPredictors(lags), minPredictorCount))
}

// getConservativeLambda returns the lambda of fitConservative for errors of unit scale.
func (p *problem) getConservativeLambda(lags int) float64 {
	const screeningShare = 0.85 // the lasso only screens; pruning applies the full threshold
	return screeningShare * p.getEquationThreshold(lags) / math.Sqrt(float64(p.Rows))
}

// fitConservative fits a sparse part that keeps only effects above the universal threshold, for errors
// of the given scale. A tuned lasso would absorb a diffuse low-rank effect; this fit leaves it in the residuals.
// It keeps start's low-rank part, and starts the lasso from its columns unless they are nil.
func (f *fold) fitConservative(ctx context.Context, s Settings, start estimate, errorScale float64, isPruned bool) (estimate, error) {
	s.Structure, s.Relax, s.Threshold, s.Tolerance = Sparse, 0, 0, rankingTolerance
	s.Lambda = []float64{errorScale * f.getConservativeLambda(s.Lags)}
	if isPruned {
		s.Relax, s.Threshold = 1, f.getEquationThreshold(s.Lags)+firmThresholdWidth
	}
	e, err := f.fitLasso(ctx, s, f.getLosses(s.Lags).subtractLowRank(start.low), start.columns)
	e.low = start.low
	return e, err
}

// decompose splits the effects into a sparse and a low-rank part of unknown rank. It runs block
// coordinate descent on the convex problem with continuation: both parts are first shrunk as for
// large errors and then ever less, so that whatever fits a factor moves into the factor. Least squares
// would keep each large entry of the factor in the sparse part. It then relaxes both parts.
func (r *reducedRankSolver) decompose(ctx context.Context, s Settings) (e estimate, err error) {
	const (
		continuationRatio = 0.7 // of successive error scales
		finalRoundCount   = 3   // at the estimated error scale
		relaxedRoundCount = 2
	)
	s.Structure, r.errorFactors = Sparse, errorFactors{}
	lambdaMax, err := r.computeLambdaMax(ctx, s, r.getLosses(s.Lags))
	if err != nil {
		return e, err
	}
	// Errors of unit scale give singular values up to the Marchenko-Pastur edge.
	edge := (math.Sqrt(r.countEffectivePredictors(s.Lags, r.ridge)) + math.Sqrt(float64(len(r.responses)))) / math.Sqrt(float64(r.rows))
	e.residualScale = minResidualScale
	errorScale := lambdaMax / r.getConservativeLambda(s.Lags)
	for remainingRounds := finalRoundCount; remainingRounds > 0; {
		errorScale = max(continuationRatio*errorScale, e.residualScale)
		if errorScale == e.residualScale {
			remainingRounds--
		}
		if e, err = r.fitConservative(ctx, s, e, errorScale, false); err != nil {
			return e, err
		}
		e.low = r.fit(e.columns, maxRank).softThreshold(r.singularValues, errorScale*edge)
	}
	for rank, round := e.low.getRank(), 0; rank > 0 && round < relaxedRoundCount && err == nil; round++ {
		e.low = r.fit(e.columns, rank)
		e, err = r.fitConservative(ctx, s, e, e.residualScale, true)
	}
	if err == nil && e.low.getRank() == 0 {
		e, err = r.fitConservative(ctx, s, e, e.residualScale, true)
	}
	if err != nil {
		return e, err
	}
	return e, r.estimateErrorFactors(ctx, e)
}

// softThreshold lowers the singular values of the components by the threshold, in place, and returns those that stay positive.
func (l lowRank) softThreshold(singularValues []float64, threshold float64) lowRank {
	rank := 0
	for ; rank < len(singularValues) && singularValues[rank] > threshold; rank++ {
		for j := range l.right.Rows {
			l.right.Row(j)[rank] *= 1 - threshold/singularValues[rank]
		}
	}
	return l.truncate(rank)
}

// fitAtRank returns the low-rank part of a decomposed estimate at the settings' rank, after one more alternation with the sparse part.
func (r *reducedRankSolver) fitAtRank(ctx context.Context, s Settings, e estimate) (lowRank, error) {
	e.low = r.fit(e.columns, s.Rank)
	e, err := r.fitConservative(ctx, s, e, e.residualScale, true)
	if err != nil {
		return lowRank{}, err
	}
	return r.fit(e.columns, s.Rank), nil
}

// fitSparsePlusReducedRank fits a reduced-rank part, and the lasso to its residuals.
func (f *fold) fitSparsePlusReducedRank(ctx context.Context, s Settings) (estimate, error) {
	solver, err := f.newReducedRankSolver(ctx, s.Lags, s.Ridge)
	if err != nil {
		return estimate{}, err
	}
	e, err := solver.decompose(ctx, s)
	if err != nil {
		return e, err
	}
	low, err := solver.fitAtRank(ctx, s, e)
	if err != nil {
		return e, err
	}
	e, err = f.fitLasso(ctx, s, f.getLosses(s.Lags).subtractLowRank(low), e.columns)
	e.low = low
	return e, err
}
