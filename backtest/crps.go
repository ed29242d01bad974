package backtest

import (
	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/list"
)

// crpsQuantileCount is the number of nodes of the midpoint rule, which then gives the expected CRPS of a normal distribution to within 0.5%.
const crpsQuantileCount = 20

var crpsProbabilities = list.Map(list.Range(0, crpsQuantileCount), func(k int) float64 { return (float64(k) + 0.5) / crpsQuantileCount })

// computeCRPS returns the continuous ranked probability score of one cell of a forecast that has the
// quantiles at crpsProbabilities. It is twice the integral of the pinball loss over the probability.
func computeCRPS(f *varfit.Forecast, step, column int, actual float64) float64 {
	total := 0.0
	for k, probability := range crpsProbabilities {
		difference := actual - f.Quantiles[k].At(step, column)
		if difference < 0 {
			probability--
		}
		total += probability * difference
	}
	return 2 * total / crpsQuantileCount
}
