package statespace

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// ParameterUncertainty approximates the effect of estimation error on a forecast: an error in the
// drift, the unit root or the damping acts like an innovation that repeats at every step.
type ParameterUncertainty struct {
	// Variance is that of the repeated innovation, relative to the innovation variance.
	Variance float64
	// TrendVariance is the same for the slope of a trend, per squared row of distance from TrendCenter.
	TrendVariance, TrendCenter float64
	// ExtrapolationVariance is the relative variance of a forecast's distance from the last level.
	ExtrapolationVariance float64
	// DegreesOfFreedom is that of the variance estimate; 0 if the variance counts as known.
	DegreesOfFreedom float64
}

func (u ParameterUncertainty) getVariance(at Time) float64 {
	distance := float64(at.GetIndex()) - u.TrendCenter
	return u.Variance + u.TrendVariance*distance*distance
}

// Predictor computes predictive distributions of a fixed number of steps, from any origin.
type Predictor struct {
	*Filter
	Uncertainty ParameterUncertainty
	Sampler     *Sampler

	// By series and step, relative to the series' innovation variance: the variance of the level's
	// response to one row's innovations, and to innovations that repeat at every row.
	impulseVariance, stepVariance linalg.Matrix

	precision precisionCache
}

// NewPredictor computes the error variances of stepCount steps, with the rates that the averages have at origin.
func NewPredictor(ctx context.Context, f *Filter, u ParameterUncertainty, origin *State, stepCount int, seed uint64) (*Predictor, error) {
	// Beyond these numbers of series the cross effects' share of the variance is estimated from random impulses.
	const maxLagImpulses, maxSmoothingImpulses = 512, 32
	p, d := &Predictor{Filter: f, Uncertainty: u, Sampler: f.NewSampler(seed)}, len(f.Names)
	maxImpulses := maxLagImpulses
	if f.Smoothing != nil {
		maxImpulses = maxSmoothingImpulses
	}
	impulses, length := p.Sampler.buildImpulses(maxImpulses), stepCount+max(f.MaxGap, 1)
	chunkSize := f.getChunkSize()
	sums := make([]linalg.Matrix, (impulses.Cols+chunkSize-1)/chunkSize)
	f.forEachPathChunk(impulses.Cols, func(chunk, from, to int) {
		if ctx.Err() != nil {
			return
		}
		sum, cumulative := linalg.New(2*d, length), linalg.New(d, to-from)
		f.Respond(origin, impulses.Slice(0, d, from, to), length, func(step int, _, levels linalg.Matrix) {
			linalg.Axpy(1, levels.Data, cumulative.Data)
			for j := range d {
				sum.Set(j, step, linalg.Dot(levels.Row(j), levels.Row(j)))
				sum.Set(d+j, step, linalg.Dot(cumulative.Row(j), cumulative.Row(j)))
			}
		})
		sums[chunk] = sum
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	total := linalg.New(2*d, length)
	for _, sum := range sums {
		linalg.Axpy(1, sum.Data, total.Data)
	}
	p.impulseVariance, p.stepVariance = total.Slice(0, d, 0, length), total.Slice(d, 2*d, 0, length)
	for j := range d {
		if impact := total.At(j, 0); impact > 0 {
			floats.Scale(1/impact, p.impulseVariance.Row(j))
			floats.Scale(1/impact, p.stepVariance.Row(j))
		}
	}
	return p, nil
}

// Distribution holds the marginal distributions of future levels, steps × series. For a series
// whose difference is PercentDiff, Variance is that of the logarithm.
type Distribution struct {
	Mean, Variance linalg.Matrix // NaN for an inactive series
	// DegreesOfFreedom gives the tails: those of Student's t, or normal ones if it is infinite.
	DegreesOfFreedom float64
}

// ComputeStandardQuantile returns a quantile of any of the distributions, scaled to zero mean and unit variance.
func (d Distribution) ComputeStandardQuantile(probability float64) float64 {
	return d.getStandard().Quantile(probability)
}

// ComputeStandardProbability is the inverse of ComputeStandardQuantile.
func (d Distribution) ComputeStandardProbability(score float64) float64 {
	const maxProbability = 1 - 1e-12 // keeps a count's quantile finite
	return min(d.getStandard().CDF(score), maxProbability)
}

type univariate interface {
	CDF(x float64) float64
	Quantile(probability float64) float64
}

func (d Distribution) getStandard() univariate {
	if nu := d.DegreesOfFreedom; !math.IsInf(nu, 1) {
		return distuv.StudentsT{Sigma: math.Sqrt(1 - 2/nu), Nu: nu}
	}
	return distuv.UnitNormal
}

// ComputeDistribution returns the distribution of the rows after origin, whose times and exogenous values are given.
func (p *Predictor) ComputeDistribution(origin *FilterState, times []Time, exogenous linalg.Matrix) Distribution {
	d := Distribution{Mean: p.Project(origin, times, exogenous), DegreesOfFreedom: p.computeDegreesOfFreedom()}
	d.Variance = p.computeVariances(origin, times, true)
	if p.Uncertainty.ExtrapolationVariance > 0 {
		p.addExtrapolationVariance(d, origin.Levels[0].Data)
	}
	return d
}

// addExtrapolationVariance adds the effect of an error in the weights, which is in proportion to how far they move the forecast
// from the last levels. It falls where the forecast changes are large beside the innovations, since such weights are precise.
func (p *Predictor) addExtrapolationVariance(d Distribution, lastLevels []float64) {
	const minSignalToNoise, maxVarianceRatio = 2, 16
	const minRelativeVariance = 0.0005 // the model is an approximation even where its weights are precise
	for j, last := range lastLevels {
		previous, signal, noise := last, 0.0, 0.0
		for step := range d.Mean.Rows {
			mean, variance := d.Mean.At(step, j), d.Variance.At(step, j)
			signal += (mean - previous) * (mean - previous)
			noise += minSignalToNoise * p.GetBaseVariance(j)
			previous = mean
			if signal > 0 {
				relativeVariance := minRelativeVariance + p.Uncertainty.ExtrapolationVariance*min(1, noise/signal)
				extrapolation := relativeVariance * (mean - last) * (mean - last)
				d.Variance.Set(step, j, variance+min(extrapolation, maxVarianceRatio*variance))
			}
		}
	}
}

// computeVariances returns the variance of the innovations' effects on each level, steps × series.
// With isSeasonal, half of a phase's factor (its root) scales the innovations of that phase, as in an
// additive model. The other half scales the whole error at that phase, as in a multiplicative one,
// except that a phase of low volatility does not damp the earlier innovations.
func (p *Predictor) computeVariances(origin *FilterState, times []Time, isSeasonal bool) linalg.Matrix {
	variances := linalg.New(len(times), len(p.Names))
	if len(times) == 0 { // a nowcast has no steps
		return variances
	}
	scratch := linalg.New(2*parallel.Workers(len(p.Names)), p.impulseVariance.Cols)
	parallel.Do(len(p.Names), func(worker, j int) {
		missing := origin.MissingCounts[j] // imputed rows carry errors too
		innovations, factors := scratch.Row(2 * worker)[:missing+len(times)], scratch.Row(2*worker+1)
		p.Volatility.Project(innovations, &origin.Volatility, j)
		limit := innovations[len(innovations)-1]
		for step, at := range times {
			factors[step] = 1
			if isSeasonal {
				factors[step] = math.Sqrt(p.Volatility.GetSeasonalFactor(j, at))
			}
			innovations[missing+step] *= factors[step]
		}
		slices.Reverse(innovations)
		for step, at := range times {
			length := missing + step + 1
			responses, latestFirst := p.impulseVariance.Row(j)[:length], innovations[len(innovations)-length:]
			variance := factors[step]*responses[0]*latestFirst[0] + max(factors[step], 1)*linalg.Dot(responses[1:], latestFirst[1:])
			variance += p.Uncertainty.getVariance(at) * p.stepVariance.At(j, length-1) * limit
			variances.Set(step, j, p.GetBaseVariance(j)*variance)
		}
	})
	return variances
}

// GetBaseVariance returns the variance of series j's innovations on new rows, before any volatility.
func (p *Predictor) GetBaseVariance(j int) float64 {
	inflation := max(1, p.Innovations.VarianceInflation)
	if nu := p.Uncertainty.DegreesOfFreedom; nu > 2 { // the variance of Student's t
		inflation *= nu / (nu - 2)
	}
	return inflation * p.Innovations.At(j, j)
}

// computeDegreesOfFreedom matches Student's t to the kurtosis of the innovations and of the variance estimate.
func (p *Predictor) computeDegreesOfFreedom() float64 {
	kurtosis := p.Innovations.Kurtosis
	if nu := p.Uncertainty.DegreesOfFreedom; nu > 0 {
		kurtosis += 6 / max(nu-4, 1)
	}
	return matchKurtosis(kurtosis)
}

// matchKurtosis returns the degrees of freedom at which Student's t has the excess kurtosis.
func matchKurtosis(kurtosis float64) float64 {
	const minKurtosis = 0.05 // below it the tails are normal
	if kurtosis < minKurtosis {
		return math.Inf(1)
	}
	return 4 + 6/kurtosis
}
