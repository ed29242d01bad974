package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// ComputeLjungBox returns the p-value of the Ljung-Box test for autocorrelation at lags 1 to lagCount,
// and those autocorrelations. values has mean 0 and mean square 1, with NaN where missing; each lag
// is weighted by its number of observed pairs. The p-value is NaN if degreesOfFreedom is below 1 or
// a lag has no pair.
func ComputeLjungBox(values []float64, lagCount, degreesOfFreedom int) (pValue float64, autocorrelations []float64) {
	zeroFilled, observed := make([]float64, len(values)), make([]float64, len(values))
	for t, value := range values {
		if !math.IsNaN(value) {
			zeroFilled[t], observed[t] = value, 1
		}
	}
	count, statistic := floats.Sum(observed), 0.0
	for lag := 1; lag <= lagCount; lag++ {
		correlation := sumLaggedProducts(zeroFilled, lag) / count
		autocorrelations = append(autocorrelations, correlation)
		statistic += count * (count + 2) * correlation * correlation / sumLaggedProducts(observed, lag)
	}
	if math.IsNaN(statistic) || degreesOfFreedom < 1 {
		return math.NaN(), autocorrelations
	}
	return distuv.ChiSquared{K: float64(degreesOfFreedom)}.Survival(statistic), autocorrelations
}

// sumLaggedProducts returns Σ x[t]·x[t−lag].
func sumLaggedProducts(x []float64, lag int) float64 {
	lag = min(lag, len(x))
	return floats.Dot(x[lag:], x[:len(x)-lag])
}
