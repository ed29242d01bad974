package network

import (
	"fmt"
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
)

// nyquistPeriod is the shortest period that a series can show, in rows.
const nyquistPeriod = 2

func checkPeriods(periods []float64) error {
	previous := float64(nyquistPeriod)
	for _, period := range periods {
		if !(period > previous) || math.IsInf(period, 1) {
			return &option.Error{Field: "FrequencyBands", Value: periods, Constraint: "must be ascending finite periods, each above 2 rows"}
		}
		previous = period
	}
	return nil
}

// frequencyBand integrates the squared Fourier transform of a response ψ over a range of frequencies. That is
// exactly ψᵀ·kernel·ψ, and by Parseval's theorem the bands sum to Σψ².
type frequencyBand struct {
	label  string
	kernel linalg.Matrix // steps × steps, Toeplitz
}

// buildFrequencyBands returns the bands that the periods delimit, or nil if there are no periods.
func buildFrequencyBands(periods []float64, stepCount int) (bands []frequencyBand) {
	shortest := float64(nyquistPeriod)
	for k := 0; k <= len(periods) && len(periods) > 0; k++ {
		band, longest := frequencyBand{fmt.Sprintf("over %g", shortest), linalg.New(stepCount, stepCount)}, math.Inf(1)
		if k < len(periods) {
			longest = periods[k]
			band.label = fmt.Sprintf("%g to %g", shortest, longest)
		}
		high, low := 2*math.Pi/shortest, 2*math.Pi/longest
		for lag := range stepCount {
			value := (high - low) / math.Pi
			if h := float64(lag); lag > 0 {
				value = (math.Sin(high*h) - math.Sin(low*h)) / (math.Pi * h)
			}
			for step := lag; step < stepCount; step++ {
				band.kernel.Set(step, step-lag, value)
				band.kernel.Set(step-lag, step, value)
			}
		}
		bands, shortest = append(bands, band), longest
	}
	return bands
}

// integrateSquares sets dst to the band's part of the sum of squares of each column of responses.
func (b frequencyBand) integrateSquares(dst []float64, responses linalg.Matrix) {
	filtered := linalg.Mul(b.kernel, responses)
	linalg.MulEach(filtered.Data, responses.Data)
	clear(dst)
	for step := range filtered.Rows {
		linalg.Axpy(1, filtered.Row(step), dst)
	}
}
