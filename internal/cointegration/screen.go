package cointegration

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/regress"
)

// Evidence is the result of [Screen].
type Evidence int

// The grades of evidence for cointegration.
const (
	NoEvidence Evidence = iota
	Suggestive          // the levels predict the last rows' changes
	Decisive            // they do so by a wide margin, or Johansen's trace test rejects rank 0 by one
)

// Screen is a cheap check of whether error correction is worth fitting to levels (rows × series, without NaN).
// It finds no evidence in series with a clear cycle of one of the periods, which the model lacks.
func Screen(levels linalg.Matrix, periods []int) Evidence {
	const (
		decisiveP      = 1e-4
		decisiveT      = 3
		testLags       = 4   // enough that noise around a random walk does not pass for mean reversion
		minPersistence = 0.9 // the median autocorrelation of levels that may have unit roots
		screenFactors  = 2
		maxCorrelation = 0.2 // of the changes, at a seasonal period
	)
	if computeMedianAutocorrelation(levels, 1) < minPersistence {
		return NoEvidence
	}
	lagged := sliceRows(levels, 0, levels.Rows-1)
	changes := sliceRows(levels, 1, levels.Rows).Clone()
	floats.Sub(changes.Data, lagged.Clone().Data)
	for _, period := range periods {
		if 2*period > changes.Rows || computeMedianAutocorrelation(changes, period) > maxCorrelation {
			return NoEvidence
		}
	}
	if levels.Cols <= maxJohansenSeries {
		if s, err := newSample(buildLagDesign(levels, testLags)); err == nil && s.suitsJohansen() {
			if canonical, err := s.analyzeCanonically(); err == nil && canonical.testRanks(false)[0].P < decisiveP {
				return Decisive
			}
		}
	}
	removeOwnReversion(changes)
	rank, t := selectRank(lagged, changes, screenFactors)
	if t > decisiveT {
		return Decisive
	}
	if rank > 0 {
		return Suggestive
	}
	return NoEvidence
}

func buildLagDesign(levels linalg.Matrix, lagCount int) regress.Design {
	return regress.Design{Rows: levels.Rows - lagCount, Responses: levels.Cols, Sources: levels.Cols, Lags: lagCount, Own: true, Ordered: true,
		Row: func(i int, x, y []float64) {
			copy(y, levels.Row(i+lagCount))
			for lag := range lagCount {
				copy(x[lag*levels.Cols:], levels.Row(i+lagCount-1-lag))
			}
		}}
}

func computeMedianAutocorrelation(m linalg.Matrix, lag int) float64 {
	m = centerColumns(m)
	return stats.Median(divideEach(sumColumnProducts(sliceRows(m, lag, m.Rows), m), sumColumnProducts(m, m)))
}

// removeOwnReversion subtracts from each series' changes what its distance from its own exponential average
// predicts, which is how noise around a random walk reverts.
func removeOwnReversion(changes linalg.Matrix) {
	const rate = 0.3
	gaps := linalg.New(changes.Rows, changes.Cols)
	for i := 1; i < gaps.Rows; i++ {
		floats.AddScaledTo(gaps.Row(i), changes.Row(i-1), 1-rate, gaps.Row(i-1))
	}
	gaps = centerColumns(gaps)
	scaleColumns(gaps, divideEach(sumColumnProducts(gaps, changes), sumColumnProducts(gaps, gaps)))
	floats.Sub(changes.Data, gaps.Data)
}

// divideEach divides sums of products by sums of squares in place, with 0 for 0/0.
func divideEach(products, squares []float64) []float64 {
	for j, square := range squares {
		products[j] /= max(square, math.SmallestNonzeroFloat64)
	}
	return products
}
