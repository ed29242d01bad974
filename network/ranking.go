package network

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// A pair's score approximates the log odds of an edge, up to a constant. It only orders the pairs; tests decide
// which are edges. The weights of its terms were chosen on the benchmarks that docs/networks.md lists.

// frequencyWeight is the log odds of a pair that is selected in every half-sample.
const frequencyWeight = 8

// lagEvidence is what one VAR says about each cause (row) and effect (column).
type lagEvidence struct {
	logRatios   linalg.Matrix // the log likelihood ratio of the cause's lags, less its null mean beyond one lag
	frequencies linalg.Matrix // empty if stability was not measured
	lagCount    int
}

// measureLagEvidence returns the evidence given each equation's selected predictors.
func (e *estimate) measureLagEvidence(ctx context.Context, o Options) (v lagEvidence, err error) {
	seriesCount, tSquares := e.y.Cols, e.tSquares.Transposed()
	v = lagEvidence{logRatios: linalg.New(seriesCount, seriesCount), lagCount: e.lagCount}
	for i := range seriesCount {
		for _, predictor := range e.listLags(i) {
			linalg.Axpy(e.weights[predictor]/2, tSquares.Row(predictor), v.logRatios.Row(i))
		}
	}
	floats.AddConst(-float64(e.lagCount-1)/2, v.logRatios.Data)
	if o.Resamples != NoResamples {
		v.frequencies, err = e.measureStability(ctx, o.Resamples, o.Seed, o.Progress)
	}
	return v, err
}

// averageWithTests replaces each log ratio with its mean with the ratio given all predictors.
func (v lagEvidence) averageWithTests(chiSquared linalg.Matrix, testedLagCount int) {
	for k, statistic := range chiSquared.Data {
		v.logRatios.Data[k] = (v.logRatios.Data[k] + (statistic-float64(testedLagCount-1))/2) / 2
	}
}

func (v lagEvidence) getLogOdds(i, j int) float64 {
	if v.frequencies.Rows == 0 {
		return v.logRatios.At(i, j)
	}
	return v.logRatios.At(i, j) + frequencyWeight*v.frequencies.At(i, j)
}

// buildFirstLagEstimate returns the VAR(1) on the analysis' rows, or nil if that is the analysis' own estimate or the
// options specify the estimator. Noisy or smooth series need many lags of their own, while the evidence for an
// edge is clearest at the first. Runs whose means differ little share an intercept here: that bias would
// invalidate a test, but their differences, such as perturbations of genes, help to rank.
func (a *Analysis) buildFirstLagEstimate(ctx context.Context) (*estimate, error) {
	const maxPooledF = 4
	hasRunIntercepts := a.dataset.runEffectF > maxPooledF
	if a.model != nil || a.table.lagCount == 1 && hasRunIntercepts == a.dataset.hasRunIntercepts() {
		return nil, nil
	}
	firstRow, lastRow := a.table.panelRows[0]-a.table.lagCount+1, a.table.panelRows[a.table.x.Rows-1]
	t := a.dataset.gatherTable(a.dataset.listObservations(1, firstRow, lastRow), 1)
	if hasRunIntercepts {
		t.centerRuns()
	}
	if err := t.correctRunBias(ctx); err != nil {
		return nil, err
	}
	findFactors := findPrincipalComponents
	if t.allowsLeastSquares(1, math.MaxInt) {
		findFactors = nil
	}
	return newEstimate(ctx, newSystem(t, findFactors), false)
}

// rankPairs returns the score of each cause (row) and effect (column), which is NaN for a pair that is no hypothesis,
// and their selection frequencies if o requests them. The estimate's pairs must have been tested.
func (a *Analysis) rankPairs(ctx context.Context, e *estimate, interactions [][]interaction, o Options) (scores, frequencies linalg.Matrix, err error) {
	own, err := e.measureLagEvidence(ctx, o)
	if err != nil {
		return scores, frequencies, err
	}
	if e.isFull {
		own.averageWithTests(e.pairs.chiSquared, e.order.cross)
	}
	firstLag := own
	firstLagEstimate, err := a.buildFirstLagEstimate(ctx)
	if firstLagEstimate != nil {
		firstLag, err = firstLagEstimate.measureLagEvidence(ctx, o)
	}
	if err != nil {
		return scores, frequencies, err
	}
	frequencies = own.frequencies
	if own.lagCount == 1 { // no longer lag is lost
		own = firstLag
	}
	scores = e.combineEvidence(own, firstLag)
	if err := e.addContemporaneousOdds(ctx, scores); err != nil {
		return scores, frequencies, err
	}
	e.addHubOdds(scores, own, firstLag)
	for j, products := range interactions { // a product counts as always selected
		for _, product := range products {
			scores.Row(product.first)[j] += frequencyWeight + product.chiSquared/2
			if product.second != product.first {
				scores.Row(product.second)[j] += frequencyWeight + product.chiSquared/2
			}
		}
	}
	return scores, frequencies, nil
}

// combineEvidence averages two VARs' odds at a high temperature. That is near the mean of weak log odds, which
// cancels noise, and near the larger of strong ones, which keeps an effect at a long lag.
func (e *estimate) combineEvidence(own, firstLag lagEvidence) linalg.Matrix {
	const temperature = 10
	scores := linalg.New(e.y.Cols, e.y.Cols)
	parallel.Do(scores.Rows, func(_, i int) {
		for j := range scores.Cols {
			score, other := own.getLogOdds(i, j), firstLag.getLogOdds(i, j)
			if score != other {
				score = max(score, other) + temperature*math.Log((1+math.Exp(-math.Abs(score-other)/temperature))/2)
			}
			if !e.isTested(i, j) || e.responseScales[i] == 0 || e.responseScales[j] == 0 {
				score = math.NaN()
			}
			scores.Set(i, j, score)
		}
	})
	return scores
}

// computeNullOdds returns the odds against an effect with the given degrees of freedom and a likelihood
// ratio of 1, if a series has about one effect.
func (s *system) computeNullOdds(freedom float64) float64 {
	const priorRows = 10 // the prior on a coefficient has the information of this many rows
	return float64(s.y.Cols) * math.Pow(1+float64(s.x.Rows)/priorRows, math.Sqrt(freedom)/2)
}

// addHubOdds adds a multiple of the log of the cause's expected number of other effects, since real networks have hubs.
func (e *estimate) addHubOdds(scores linalg.Matrix, own, firstLag lagEvidence) {
	const hubWeight, priorEffects = 0.5, 0.5
	nullOdds := e.computeNullOdds(float64(own.lagCount+firstLag.lagCount) / 2)
	parallel.Do(scores.Rows, func(_, i int) {
		probabilities := make([]float64, scores.Cols)
		for j := range probabilities {
			if e.isTested(i, j) {
				probabilities[j] = 1 / (1 + nullOdds*math.Exp(-(own.logRatios.At(i, j)+firstLag.logRatios.At(i, j))/2))
			}
		}
		expectedEffects := floats.Sum(probabilities)
		for j, probability := range probabilities {
			scores.Row(i)[j] += hubWeight * math.Log(priorEffects+expectedEffects-probability)
		}
	})
}

// addContemporaneousOdds adds the evidence of the innovations' partial correlations, which are all that remains of an
// effect that is faster than the sampling interval. It counts for more where it agrees with the scores, as in fMRI.
func (e *estimate) addContemporaneousOdds(ctx context.Context, scores linalg.Matrix) error {
	const (
		certainOdds     = 20   // the factor by which a certain partial correlation raises the odds
		agreementWeight = 6    // of its t statistic, if that is perfectly correlated with the root of the score
		minProbability  = 0.01 // of a partial correlation, below which its direction is not worth computing
	)
	correlations, err := e.computePartialCorrelations(ctx)
	if err != nil {
		return err
	}
	statistics, usedFreedom := linalg.New(scores.Rows, scores.Cols), e.countUsedFreedom()
	pairStatistics, pairRoots := make([]float64, 0, len(scores.Data)), make([]float64, 0, len(scores.Data))
	for k, score := range scores.Data {
		if !math.IsNaN(score) {
			statistics.Data[k] = math.Sqrt(correlations.testCorrelation(k/scores.Cols, k%scores.Cols, usedFreedom).chiSquared)
			pairStatistics, pairRoots = append(pairStatistics, statistics.Data[k]), append(pairRoots, math.Sqrt(max(0, score)))
		}
	}
	slope, nullOdds, skewSign := 0.0, e.computeNullOdds(1), e.findSkewSign()
	if agreement := stat.Correlation(pairStatistics, pairRoots, nil); agreement > 0 {
		slope = agreementWeight * agreement
	}
	parallel.Do(scores.Rows, func(_, i int) {
		row := scores.Row(i)
		for j, statistic := range statistics.Row(i) {
			probability := 1 / (1 + nullOdds*math.Exp(-statistic*statistic/2))
			row[j] += slope*statistic + math.Log1p(certainOdds*probability)
			if probability > minProbability && !e.isPersistent[i] && !e.isPersistent[j] {
				row[j] += probability * skewSign * testSkewDirection(e.responses.Row(i), e.responses.Row(j))
			}
		}
	})
	return nil
}

// findSkewSign returns the sign of the series' mean skewness.
func (s *system) findSkewSign() float64 {
	return math.Copysign(1, linalg.Dot(squareEntries(s.responses).Data, s.responses.Data))
}

// testSkewDirection returns a bounded z statistic that is positive if x, rather than y, is the cause among two
// standardized, positively skewed series (Hyvärinen and Smith, 2013). It is 0 unless they are positively correlated.
func testSkewDirection(x, y []float64) float64 {
	const bound = 3
	if linalg.Dot(x, y) <= 0 {
		return 0
	}
	var sum, squareSum float64
	for t, value := range x {
		term := value * y[t] * (value - y[t])
		sum += term
		squareSum += term * term
	}
	return min(max(sum*invert(math.Sqrt(squareSum)), -bound), bound)
}
