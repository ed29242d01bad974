package lagvar

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/regress"
)

// maxSpectralRadius is the spectral radius to which an explosive automatic fit is damped.
const maxSpectralRadius = 0.999

// stabilize damps explosive dynamics, and moves the intercepts so that the forecast from the lags in
// reference is unchanged. It first damps only the equations that explode, so that one explosive
// series costs the others nothing. Damping all alike is sure to work, and comes last.
func stabilize(c *tune.Candidate, reference []float64) {
	const selectiveRounds, marginPerRound = 12, 0.001
	result, process, original := c.Result, c.BuildProcess(), c.SpectralRadius
	result.AddEffect(result.Intercept, reference)
	for round := 1; round <= selectiveRounds && c.SpectralRadius > maxSpectralRadius; round++ {
		dampEquations(result, (maxSpectralRadius-marginPerRound*float64(round))/c.SpectralRadius, process.ComputeDominantShares())
		c.SpectralRadius = process.ComputeSpectralRadius()
	}
	if c.SpectralRadius > maxSpectralRadius {
		DampUniformly(result, maxSpectralRadius/c.SpectralRadius)
		c.SpectralRadius = maxSpectralRadius
	}
	damped := make([]float64, len(result.Intercept))
	result.AddEffect(damped, reference)
	floats.Sub(result.Intercept, damped)
	c.Notes = append(c.Notes, fmt.Sprintf("damped the dynamics from a spectral radius of %.4f to %.4f", original, c.SpectralRadius))
}

// dampEquations multiplies lag k in equation j by factor^(k·shares[j]); in the low-rank part, every lag as the first.
func dampEquations(result *regress.Result, factor float64, shares []float64) {
	for j, column := range result.Sparse {
		for k, i := range column.Index {
			column.Value[k] *= math.Pow(factor, shares[j]*float64(int(i)/len(shares)+1))
		}
		for _, component := range result.Factors {
			component.Loadings[j] *= math.Pow(factor, shares[j])
		}
	}
}

// DampUniformly multiplies lag k by factorᵏ everywhere, which multiplies every eigenvalue by factor.
func DampUniformly(result *regress.Result, factor float64) {
	d := len(result.Intercept)
	dampEquations(result, factor, slices.Repeat([]float64{1}, d))
	for _, component := range result.Factors {
		for i := range component.Weights {
			component.Weights[i] *= math.Pow(factor, float64(i/d))
		}
	}
}

// computeRecentMeans returns the mean of the lagged predictors over the last tenth of the rows: near
// the mean of a stationary series, and near the end of a trending one.
func (r regression) computeRecentMeans(c *tune.Candidate) []float64 {
	const maxRows = 200
	rows := r.selectRows(len(c.Blocks))
	rows = rows[len(rows)-min(max(len(rows)/10, 1), maxRows):]
	means, x := make([]float64, len(c.Result.Means)), make([]float64, len(c.Result.Means))
	for _, t := range rows {
		r.writePredictors(x, t)
		for i, v := range x {
			if math.IsNaN(v) {
				v = c.Result.Means[i]
			}
			means[i] += v / float64(len(rows))
		}
	}
	return means[len(c.Result.Fixed):]
}
