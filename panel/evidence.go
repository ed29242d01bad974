package panel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
)

// minLogGain is the Box-Cox log-likelihood gain per row below which a series stays in levels. It is negative because
// prices are most volatile after a fall, which over a narrow range hides that their variance grows with their level.
const minLogGain = -0.1

// evidence holds one series' statistics for the choice of its transform.
type evidence struct {
	stationaryReason string // if not empty, why it stays in levels regardless of the other series
	test             dickeyFuller
	likelihoodRatio  float64 // likelihood of a random walk over that of a stationary series; 0 if unknown
	isMeanReverting  bool    // it crosses its mean repeatedly, and does not merely converge to it
	isLogged         bool    // it is persistent, and was analyzed in logs
}

// analyzer holds the scratch space for analyzing one series at a time.
type analyzer struct {
	differences
	sample []float64
}

// analyzeSeries computes the evidence in x, which it overwrites except for its NaNs.
func (a *analyzer) analyzeSeries(x []float64) evidence {
	e := evidence{test: dickeyFuller{p: 1}}
	a.removeSpikes(x)
	a.collectDifferences(x)
	if len(a.change) < 4 {
		e.stationaryReason = "too few values to test"
		return e
	}
	if hasAtMostTwoValues(x) {
		e.stationaryReason = "constant, or an indicator"
		return e
	}
	logRatio := a.standardize().computeLogLikelihoodRatio(0, 0.5, maxStationaryRoot)
	if logRatio > -10 && !slices.ContainsFunc(x, func(v float64) bool { return v <= 0 }) {
		if e.isLogged = a.computeLogGain(x) > minLogGain; !e.isLogged {
			a.collectDifferences(x)
		}
		logRatio = a.standardize().computeLogLikelihoodRatio(0, 0.5, maxStationaryRoot)
	}
	const maxLogRatio = 200 // its exponential stays finite in sums
	if !math.IsNaN(logRatio) {
		e.likelihoodRatio = math.Exp(min(max(logRatio, -maxLogRatio), maxLogRatio))
	}
	if logRatio < -20 && a.hasShortMemory() { // the test would reject
		e.stationaryReason, e.test.p = "stationary", 0
		return e
	}
	const criticalBias = 14.1 // of Dickey and Fuller's coefficient test, at 5%
	e.test = a.testUnitRoot()
	e.isMeanReverting = float64(len(a.change))*(1-e.test.root) > criticalBias && (e.test.lags > 0 || a.computeLogLikelihoodRatio(max(e.test.root, -0.99)) < 0)
	return e
}

// removeSpikes replaces each value that is far from both its neighbors by the nearer of them.
// One additive outlier would make a random walk appear mean-reverting.
func (a *analyzer) removeSpikes(x []float64) {
	const sampleSize, outlierMultiple = 40, 5 // five times the 90th percentile of absolute differences is about eight standard deviations
	a.sample = a.sample[:0]
	for stride := len(x)/sampleSize | 1; len(a.sample) < sampleSize/2 && stride > 0; stride /= 8 {
		a.sample = a.sample[:0]
		for t := 1; t < len(x); t += stride {
			if change := math.Abs(x[t] - x[t-1]); change > 0 {
				a.sample = append(a.sample, change)
			}
		}
	}
	if len(a.sample) < 8 {
		return
	}
	slices.Sort(a.sample)
	limit := outlierMultiple * a.sample[min(len(a.sample)*9/10, len(a.sample)-3)]
	before := math.NaN()
	for t, v := range x {
		if !(math.Abs(v-before) <= limit) && !math.IsNaN(v) {
			after := before // at the edge of a gap, the only neighbor is used twice
			if t+1 < len(x) && !math.IsNaN(x[t+1]) {
				after = x[t+1]
			}
			if math.IsNaN(before) {
				before = after
			}
			if nearer := min(max(v, min(before, after)), max(before, after)); math.Abs(v-nearer) > limit {
				x[t] = nearer
			}
		}
		before = x[t]
	}
}

// collectDifferences stores the levels and first differences of x.
func (a *analyzer) collectDifferences(x []float64) {
	level, change := slices.Grow(a.level[:0], len(x))[:len(x)], slices.Grow(a.change[:0], len(x))[:len(x)]
	n := 0
	for t := 1; t < len(x); t++ {
		if difference := x[t] - x[t-1]; !math.IsNaN(difference) {
			level[n], change[n] = x[t-1], difference
			n++
		}
	}
	a.level, a.change = level[:n], change[:n]
}

// standardize shifts the levels to start at zero, and scales them so that sums of squares do not overflow.
func (s differences) standardize() differences {
	floats.AddConst(-s.level[0], s.level)
	if size := floats.Norm(s.change, 1) / float64(len(s.change)); size > 0 {
		floats.Scale(1/size, s.level)
		floats.Scale(1/size, s.change)
	}
	return s
}

// computeLogGain compares the dispersion of the first differences of a positive x in levels and in logs, as Box and Cox
// (1964) do but with absolute deviations. It leaves the differences of log x stored.
func (a *analyzer) computeLogGain(x []float64) float64 {
	a.collectDifferences(x)
	inLevels := a.sumAbsoluteDeviations()
	a.sample = slices.Grow(a.sample[:0], len(x))[:len(x)]
	for t, v := range x {
		a.sample[t] = math.Log(v)
	}
	a.collectDifferences(a.sample)
	logTypical := (floats.Sum(a.level) + floats.Sum(a.change)/2) / float64(len(a.level))
	return math.Log(inLevels) - math.Log(a.sumAbsoluteDeviations()) - logTypical
}

// hasShortMemory reports whether the level is nearly uncorrelated with itself 24 rows later.
func (s differences) hasShortMemory() bool {
	const lag = 24
	if len(s.level) < 2*lag {
		return false
	}
	early, late := s.level[:len(s.level)-lag], s.level[lag:]
	common := floats.Sum(early) * floats.Sum(late) / float64(len(late))
	return linalg.Dot(early, late)-common < 0.25*(linalg.Dot(late, late)-common)
}

// sumAbsoluteDeviations returns the total absolute deviation of the changes from their mean.
func (s differences) sumAbsoluteDeviations() (total float64) {
	mean := floats.Sum(s.change) / float64(len(s.change))
	for _, change := range s.change {
		total += math.Abs(change - mean)
	}
	return total
}

func hasAtMostTwoValues(x []float64) bool {
	distinct := make([]float64, 0, 2)
	for _, v := range x {
		if !math.IsNaN(v) && !slices.Contains(distinct, v) {
			if len(distinct) == 2 {
				return false
			}
			distinct = append(distinct, v)
		}
	}
	return true
}
