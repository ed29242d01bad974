package tune

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/stats"
)

// HasShortMemory reports whether the series' autocorrelations have died out, on average, beyond the
// lags that a VAR reaches. Smoothing states then have nothing to add, and need not be compared.
func HasShortMemory(source *preprocess.Source) bool {
	const firstLag, lastLag, minRows, maxRows = 13, 24, 150, 5000
	// The bound on the mean squared autocorrelation: a negligible one, plus the sampling variance of a moderately persistent series.
	const negligibleSquare, samplingFactor = 0.0004, 3
	n := source.CountRows()
	if n < minRows {
		return false
	}
	values := source.Slice(max(0, n-maxRows), n).SampleSeries(MaxSampledSeries).GetData().Levels
	squares := make([]float64, values.Cols)
	preprocess.ForEachColumn(values, func(_, j int, column []float64) {
		mean := stat.Mean(stats.DropMissing(column), nil)
		for t, v := range column {
			if column[t] = v - mean; math.IsNaN(column[t]) {
				column[t] = 0
			}
		}
		variance := linalg.Dot(column, column)
		for lag := firstLag; lag <= lastLag && variance > 0; lag++ {
			autocorrelation := linalg.Dot(column[lag:], column[:len(column)-lag]) / variance
			squares[j] += autocorrelation * autocorrelation / (lastLag - firstLag + 1)
		}
	})
	return stat.Mean(squares, nil) < negligibleSquare+samplingFactor/float64(values.Rows)
}
