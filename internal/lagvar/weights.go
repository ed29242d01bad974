package lagvar

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/parallel"
)

// measureVolatility returns, for each row, the mean over the series of the pilot's squared errors, in
// units of their variance. A row without errors gets 1.
func (f *frame) measureVolatility() []float64 {
	const maxSquare, rowsPerTask = 16, 64
	rowCount := f.values.Rows
	volatility := make([]float64, rowCount)
	parallel.Do((rowCount+rowsPerTask-1)/rowsPerTask, func(_, task int) {
		for t := task * rowsPerTask; t < min(rowCount, (task+1)*rowsPerTask); t++ {
			total, count, position := 0.0, 0, f.data.Times[t].Position
			for j, v := range f.values.Row(t) {
				p := &f.pilots[j]
				if e := v - p.predict(f.values.Data, t*f.values.Stride+j, f.values.Stride, min(t, position)); p.errorScale > 0 && !math.IsNaN(e) {
					total += min(e*e/(p.errorScale*p.errorScale), maxSquare)
					count++
				}
			}
			volatility[t] = 1
			if count > 0 && position >= f.lostRows+pilotLags {
				volatility[t] = total / float64(count)
			}
		}
	})
	return volatility
}

// hasVolatilityClustering reports whether the volatility's autocorrelation is significant, and its
// autocovariance large enough for weights to gain a few percent.
func hasVolatilityClustering(volatility []float64) bool {
	const criticalScore, minAutocovariance = 3.5, 0.04
	n := len(volatility) - 1
	later, earlier := volatility[1:], volatility[:n]
	return stat.Correlation(later, earlier, nil)*math.Sqrt(float64(n)) > criticalScore && stat.Covariance(later, earlier, nil) > minAutocovariance
}

// computeRowWeights returns weights that average 1: the inverse of the volatility of the rows before
// each, as in weighted least squares. A weight that saw its own row's error would bias the effects
// toward zero. In a single run the last row also counts e times as much as the first, since dynamics drift where volatility does.
func (f *frame) computeRowWeights(volatility []float64) []float64 {
	const minVolatility, minWindow, windowSeries = 0.05, 2, 20
	// Few series say little about one row's volatility, so the average spans more rows.
	rate := 1 / (minWindow + windowSeries/float64(f.values.Cols))
	n, average := len(volatility), 1.0
	weights := make([]float64, n)
	for t, v := range volatility {
		weights[t] = 1 / max(average, minVolatility)
		if len(f.source.Panel.Runs) == 0 {
			weights[t] *= math.Exp(float64(t) / float64(n))
		}
		average += rate * (v - average)
	}
	floats.Scale(float64(n)/floats.Sum(weights), weights)
	return weights
}
