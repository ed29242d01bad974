package network

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/regress"
)

// draw is one bootstrap replicate of the responses, as the arguments of propagate.
type draw struct {
	fit      *regress.Result
	moments  moments
	addInput func(step int, values linalg.Matrix)
}

// A sampler returns the k-th draw. It is called concurrently.
type sampler func(ctx context.Context, k int) (draw, error)

func isIllPosed(err error) bool {
	_, ok := errors.AsType[*regress.IllPosedError](err)
	return ok
}

// addBands gives r the bands of the first kind of bootstrap that the estimator and the data allow.
func (p *responder) addBands(ctx context.Context, r *Responses) error {
	if p.table == nil {
		return p.addSimulatedBands(ctx, r)
	}
	if p.model != nil || p.usesLeastSquares() {
		sample, err := p.newRefitSampler(ctx)
		if err == nil {
			err = p.runBootstrap(ctx, r, sample)
		}
		if err == nil && p.model != nil && (p.model.Lags() == 0 || p.model.Settings.Structure == regress.OwnLags) {
			p.removeExcludedBands(r)
		}
		if !isIllPosed(err) {
			return err
		}
		r.Notes = append(r.Notes, "resamples have too few distinct rows for least squares, so the bands are a first-order approximation")
	}
	sample, err := p.newLinearizedSampler(ctx)
	if err != nil {
		return err
	}
	return p.runBootstrap(ctx, r, sample)
}

func (p *responder) addSimulatedBands(ctx context.Context, r *Responses) error {
	if canSimulate(p.model) {
		err := p.runBootstrap(ctx, r, p.simulateDraw)
		if err == nil {
			r.Notes = append(r.Notes, "there is no data to resample, so the bands come from series that the model simulates")
			p.removeExcludedBands(r)
		}
		if !isIllPosed(err) {
			return err
		}
	}
	r.Notes = append(r.Notes, "no bands: there is no data to resample, and the model cannot be refitted to a stable simulation")
	return nil
}

// runBootstrap sets r's bands to percentiles of the draws' responses, widened if necessary to hold the estimate.
// Ill-posed draws are skipped, unless they are the majority.
func (p *responder) runBootstrap(ctx context.Context, r *Responses, sample sampler) error {
	level := p.getNominalLevel()
	byStep := make([]*tails, len(r.Point))
	for step := range byStep {
		byStep[step] = newTails(len(r.From)*len(r.To), getTailLength(level, p.Resamples))
	}
	var failureCount atomic.Int64
	advance := p.Progress.newCounter("bootstrap", p.Resamples)
	err := parallel.Try(ctx, p.Resamples, func(_, k int) error {
		defer advance()
		d, err := sample(ctx, k)
		if isIllPosed(err) && int(failureCount.Add(1)) <= p.Resamples/2 {
			return nil
		}
		if err != nil {
			return err
		}
		collect := p.newConverter(func(step int, responses linalg.Matrix) { byStep[step].addValues(responses.Data) })
		return propagate(ctx, p.getProcess(d.fit), p.computeImpulses(d.moments), p.Steps+1, d.addInput, collect)
	})
	if err != nil {
		return err
	}
	rank := getTailRank(level, p.Resamples-int(failureCount.Load()))
	for step, point := range r.Point {
		lower, upper := linalg.From(point).Clone(), linalg.From(point).Clone()
		for i := range r.From {
			for j := range r.To {
				low, high := byStep[step].getLimits(j*len(r.From)+i, rank)
				lower.Set(i, j, min(low, lower.At(i, j)))
				upper.Set(i, j, max(high, upper.At(i, j)))
			}
		}
		r.Lower, r.Upper = append(r.Lower, lower.Dense()), append(r.Upper, upper.Dense())
		byStep[step] = nil
	}
	return nil
}

// getNominalLevel returns the level whose percentile interval has the requested coverage. A bootstrap of few blocks
// underestimates a variance, and its estimate is itself noisy (the expanded interval of Hesterberg, 2015).
func (p *responder) getNominalLevel() float64 {
	if p.table == nil {
		return p.Level
	}
	blockCount := float64(p.table.x.Rows / getBlockLength(p.table.x.Rows))
	quantile := distuv.StudentsT{Sigma: 1, Nu: blockCount - 1}.Quantile((1 + p.Level) / 2)
	return 2*distuv.UnitNormal.CDF(quantile*math.Sqrt(blockCount/(blockCount-1))) - 1
}

// removeExcludedBands removes the bands, after the impact, of each pair that no path of coefficients connects.
// Such a band would express the model's assumption, and not the data's evidence.
func (p *responder) removeExcludedBands(r *Responses) {
	successors, excludedCount := listSuccessors(p.result), 0
	for k, i := range p.shocked {
		isReached, queue := make([]bool, len(successors)), slices.Clone(successors[i])
		for ; len(queue) > 0; queue = queue[1:] {
			if node := queue[0]; !isReached[node] {
				isReached[node] = true
				queue = append(queue, successors[node]...)
			}
		}
		for column, j := range p.responding {
			if isReached[j] {
				continue
			}
			excludedCount++
			for step := 1; step <= p.Steps; step++ {
				r.Lower[step].Set(k, column, math.NaN())
				r.Upper[step].Set(k, column, math.NaN())
			}
		}
	}
	if excludedCount > 0 {
		r.Notes = append(r.Notes, "where the model's structure excludes a lagged effect, the response has no band after the impact")
	}
}

// listSuccessors returns the graph of a fit's nonzero coefficients. Its nodes are the series, and then the factors.
func listSuccessors(p *regress.Result) [][]int {
	seriesCount := len(p.Intercept)
	successors := make([][]int, seriesCount)
	for j, column := range p.Sparse {
		for _, i := range column.Index {
			successors[int(i)%seriesCount] = append(successors[int(i)%seriesCount], j)
		}
	}
	for _, factor := range p.Factors {
		for i, weight := range factor.Weights {
			if weight != 0 {
				successors[i%seriesCount] = append(successors[i%seriesCount], len(successors))
			}
		}
		successors = append(successors, selectIndices(seriesCount, func(j int) bool { return factor.Loadings[j] != 0 }))
	}
	return successors
}
