package regress

import (
	"context"
	"math"

	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

const (
	// maxEquationsTuned bounds the cost of tuning. Equations share their settings, so a sample suffices.
	maxEquationsTuned = 600
	// rankingTolerance is a relative duality gap that suffices to rank candidates. The gap is of first
	// order in the coefficients' error, and the validation loss of second order.
	rankingTolerance = 1e-2
	// plainRankingTolerance ranks the candidates of a plain convex fit, which should match an exact solver's selection.
	plainRankingTolerance = 1e-3
)

// tuner validates settings on a problem's folds.
type tuner struct {
	*problem
	options Options
	folds   []*fold
	lagGrid []int // the lag orders to consider, ascending

	mean, autoregression candidate // the two benchmarks; without own lags, both are the mean
	meanLoss             float64   // mean.total, kept positive

	isSubsample bool // the problem has a subsample of the tuned equations
	searchCount int
	lambdaHints map[penaltyWeights]float64 // the lasso's last best lambda
}

// searchFunc returns the best candidate that keeps the lags, own lags and decay of the settings.
type searchFunc func(context.Context, Settings) (candidate, error)

// selectSettings makes the choices that the options leave open, on at most maxEquationsTuned equations.
func (p *problem) selectSettings(ctx context.Context, o Options) (candidate, *Validation, error) {
	o.Progress("validating", 0, 1)
	sample := p.sampleForTuning(o)
	folds, err := sample.newFolds(ctx, o.Folds)
	if err != nil {
		return candidate{}, nil, err
	}
	t, err := newTuner(ctx, o, folds)
	if err != nil {
		return candidate{}, nil, err
	}
	c, err := t.selectCandidate(ctx)
	if err != nil {
		return c, nil, err
	}
	c.Tolerance, c.PGD = o.Tolerance, o.PGD
	t.extrapolateLambda(&c, len(p.responses))
	return c, &Validation{Folds: len(folds), Rows: len(c.byRow), Error: c.total / t.meanLoss, Decisions: c.decisions, Curve: c.curve, ByRow: c.byRow}, nil
}

// sampleForTuning returns the problem on the equations that validation scores.
func (p *problem) sampleForTuning(o Options) *problem {
	if o.Norm != nil { // a custom norm may depend on the number of equations in any way
		return p
	}
	return p.sampleEquations(maxEquationsTuned)
}

func newTuner(ctx context.Context, o Options, folds []*fold) (t *tuner, err error) {
	p := folds[0].problem
	t = &tuner{problem: p, options: o, folds: folds, lagGrid: []int{p.Lags}, lambdaHints: map[penaltyWeights]float64{}}
	if p.WithLags != nil {
		t.lagGrid = buildLagGrid(p.Lags)
	}
	t.mean, err = t.scoreSettings(ctx, Settings{Structure: None, Plain: o.Plain})
	t.meanLoss, t.autoregression = max(t.mean.total, math.SmallestNonzeroFloat64), t.mean
	return t, err
}

func (t *tuner) selectCandidate(ctx context.Context) (candidate, error) {
	s := t.options.toSettings(t.Lags)
	s.PGD = false // every solver reaches the same optimum
	s.Tolerance = max(s.Tolerance, solve.PathTolerance)
	switch {
	case t.Lags == 0:
		return t.mean, nil
	case s.Structure.CountParts() == 0 || t.options.hasRegularization():
		return t.searchLagOrders(ctx, t.scoreSettings, s, t.lagGrid, defaultLagLookahead)
	}
	if err := t.fitAutoregression(ctx); err != nil {
		return candidate{}, err
	}
	if !t.plain {
		s.Tolerance = max(s.Tolerance, rankingTolerance)
	}
	switch {
	case s.Structure == Auto:
		return t.selectStructure(ctx, s)
	case s.usesLasso():
		return t.tuneLasso(ctx, s, t.listOwnLagChoices())
	}
	return t.tuneStructure(ctx, s)
}

// scoreSettings validates settings that leave nothing open.
func (t *tuner) scoreSettings(ctx context.Context, s Settings) (candidate, error) {
	estimates, err := mapFolds(ctx, t.folds, func(_ int, f *fold) (estimate, error) { return f.computeEstimate(ctx, s) })
	if err != nil {
		return candidate{}, err
	}
	return scoreEstimates(t.folds, s, estimates), nil
}

// mapFolds returns compute's result for each fold. The folds run concurrently.
func mapFolds[T any](ctx context.Context, folds []*fold, compute func(index int, f *fold) (T, error)) ([]T, error) {
	results := make([]T, len(folds))
	err := parallel.Try(ctx, len(folds), func(_, k int) (err error) {
		results[k], err = compute(k, folds[k])
		return err
	})
	return results, err
}

func (t *tuner) getLastFold() *fold { return t.folds[len(t.folds)-1] }

// fitAutoregression sets t.autoregression to the best model of each series on its own lags.
func (t *tuner) fitAutoregression(ctx context.Context) (err error) {
	if !t.Own || t.plain {
		return nil
	}
	orders := buildLagGrid(t.Lags)
	t.autoregression, err = t.searchLagOrders(ctx, t.scoreSettings, Settings{Structure: OwnLags}, orders, len(orders))
	return err
}

// getOwnLagGain returns the reduction in validation loss from the mean to the autoregression.
func (t *tuner) getOwnLagGain() float64 { return t.mean.total - t.autoregression.total }

// countUsefulOwnLags returns the autoregression's lag order, or 0 if it does not improve on the mean.
func (t *tuner) countUsefulOwnLags() int {
	if t.getOwnLagGain() <= 0 {
		return 0
	}
	return t.autoregression.OwnLags
}

// listOwnLagChoices returns the numbers of unpenalized own lags to start a search from, ascending.
func (t *tuner) listOwnLagChoices() []int {
	if requested := t.options.OwnLags; requested != nil {
		return []int{min(*requested, t.Lags)}
	}
	if count := t.countUsefulOwnLags(); count > 0 {
		return []int{0, count}
	}
	return []int{0}
}
