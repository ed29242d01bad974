package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
)

// priorWeights are the weights of the volatility's components before any data, and priorCells how many errors they count for.
var priorWeights = [4]float64{0.4, 0.35, 0.2, 0.05}

const priorCells = 300

// FitVolatility fits the time-varying variance of a process's one-step errors (rows × series, NaN where
// there is none) at the given times. It also returns the excess kurtosis of the standardized errors.
func FitVolatility(process *statespace.Process, errors linalg.Matrix, times []statespace.Time) (v *statespace.Volatility, kurtosis float64) {
	const maxCells, minSampledRows, iterations = 20_000, 20, 20
	variances, period := make([]float64, errors.Cols), process.Terms.Season
	for j := range variances {
		variances[j] = process.Innovations.At(j, j)
	}
	if process.Smoothing != nil {
		period = process.Smoothing.Own.GetMaxPeriod()
	}
	v = &statespace.Volatility{Variances: variances}
	fitSeasonalFactors(v, errors, times, period)
	type cell struct {
		components [4]float64
		square     float64
	}
	var cells []cell
	state, stride := statespace.NewVolatilityState(errors.Cols), min(len(errors.Data)/maxCells, errors.Rows/minSampledRows)+1
	for t, at := range times {
		for j := 0; j < errors.Cols && t%stride == 0; j++ {
			if e := errors.At(t, j); !math.IsNaN(e) && variances[j] > 0 {
				// Unbounded, one series whose errors far exceed its variance would raise the weights of all.
				square := min(e*e/(variances[j]*v.GetSeasonalFactor(j, at)), state.GetMaxSquare(j))
				cells = append(cells, cell{state.GetComponents(j), square})
			}
		}
		v.Update(&state, errors.Row(t), at)
	}
	// Multiplicative updates keep the weights positive, and climb the Gaussian quasi-likelihood.
	weights := priorWeights
	var second, fourth float64
	for range iterations {
		var observed, expected [4]float64
		second, fourth = 0, 0
		for _, c := range cells {
			inverse := 1 / (weights[0] + weights[1]*c.components[1] + weights[2]*c.components[2] + weights[3]*c.components[3])
			ratio := min(c.square*inverse, statespace.MaxVarianceRatio)
			second, fourth = second+ratio, fourth+ratio*ratio
			for k, component := range c.components {
				observed[k] += component * inverse * ratio
				expected[k] += component * inverse
			}
		}
		for k := range weights {
			if observed[k] > 0 {
				weights[k] *= observed[k] / expected[k]
			}
		}
	}
	share := float64(len(cells)) / (float64(len(cells)) + priorCells)
	for k, weight := range weights {
		v.Weights[k] = share*weight + (1-share)*priorWeights[k]
	}
	if second > 0 {
		kurtosis = max(0, fourth*float64(len(cells))/(second*second)-3)
	}
	return v, kurtosis
}

// fitSeasonalFactors estimates the mean absolute error at each phase. It shrinks the panel's profile
// toward 1, and each series' toward the panel's, by the share of their variance that sampling explains.
func fitSeasonalFactors(v *statespace.Volatility, errors linalg.Matrix, times []statespace.Time, period int) {
	// A standard deviation stays within these multiples of its mean, since a few events can dominate one phase.
	const minCycles, minFactor, maxFactor = 3, 0.1, 4
	if period == 0 || errors.Rows < minCycles*period {
		return
	}
	d := errors.Cols
	profiles, counts := linalg.New(d, period), linalg.New(d, period)
	totals, squares, sizes := make([]float64, d), make([]float64, d), make([]float64, d)
	for t, at := range times {
		phase := at.GetPhase(period)
		for j, e := range errors.Row(t) {
			if !math.IsNaN(e) {
				profiles.Row(j)[phase] += math.Abs(e)
				counts.Row(j)[phase]++
				totals[j], squares[j], sizes[j] = totals[j]+math.Abs(e), squares[j]+e*e, sizes[j]+1
			}
		}
	}
	pooled, samplingVariances := make([]float64, period), make([]float64, d)
	for j := range d {
		profile := profiles.Row(j)
		for phase, count := range counts.Row(j) {
			if profile[phase] *= sizes[j] / (count * totals[j]); count == 0 || totals[j] == 0 {
				profile[phase] = 1
			}
		}
		if totals[j] > 0 {
			samplingVariances[j] = (squares[j]*sizes[j]/(totals[j]*totals[j]) - 1) * float64(period) / sizes[j]
		}
		linalg.Axpy(1/float64(d), profile, pooled)
	}
	ones := slices.Repeat([]float64{1}, period)
	// Errors are correlated across series, so the panel counts for only the root of their number.
	shrinkToward(pooled, ones, stats.Median(slices.Clone(samplingVariances))/math.Sqrt(float64(d)))
	v.Period, v.Seasonal = period, profiles.Data
	for j := range d {
		profile := profiles.Row(j)
		shrinkToward(profile, pooled, samplingVariances[j])
		for phase, factor := range profile {
			profile[phase] = min(max(factor, minFactor), maxFactor)
		}
		meanSquare := linalg.Dot(profile, profile) / float64(period)
		floats.Mul(profile, profile)
		floats.Scale(1/meanSquare, profile)
	}
}

// shrinkToward moves estimates toward target by the share of their mean squared distance from it that samplingVariance explains.
func shrinkToward(estimates, target []float64, samplingVariance float64) {
	distance := 0.0
	for k, estimate := range estimates {
		distance += (estimate - target[k]) * (estimate - target[k]) / float64(len(estimates))
	}
	share := 0.0
	if distance > samplingVariance {
		share = 1 - samplingVariance/distance
	}
	for k, estimate := range estimates {
		estimates[k] = target[k] + share*(estimate-target[k])
	}
}
