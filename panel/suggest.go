package panel

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

const (
	// maxStationaryRoot is the largest root that still counts as far from 1.
	maxStationaryRoot = 0.85
	// falseDiscoveryRate is the share of the series declared stationary that may have a unit root.
	falseDiscoveryRate = 0.01
	// minUnitRootProbability is the posterior probability of a unit root above which a series is differenced.
	minUnitRootProbability = 0.75
)

// Suggestion is a transform chosen from a series' values.
type Suggestion struct {
	Transform Transform // None, Diff or LogDiff
	Level     Transform // the same choice without differencing: None or Log
	Reason    string

	// IsStationary reports evidence of stationarity, rather than only a lack of evidence for a unit root.
	IsStationary bool
}

// Suggest chooses a transform for each series from its values; it does not look at p.Codes.
//
// A series stays in levels if the augmented Dickey-Fuller test finds it stationary, at a false
// discovery rate of 1% over all series. Otherwise it is differenced only if a root near 1 is
// much more probable than one of 0.85 or less, given how many of the other series have one. A positive
// series is differenced in logs unless its first differences are clearly more homoskedastic in levels, as a
// rate's are near zero. Missing values, runs and isolated outliers do not affect the choice, and neither do the units or
// the order of the series.
func Suggest(p *Panel) []Suggestion {
	all := gatherEvidence(p)
	threshold, unitRootShare := findDiscoveryThreshold(all), estimateUnitRootShare(all)
	criticalValue := distuv.UnitNormal.Quantile(1 - falseDiscoveryRate/float64(len(all)))
	suggestions := make([]Suggestion, len(all))
	for j, e := range all {
		isPersistent := e.getUnitRootProbability(unitRootShare) > minUnitRootProbability ||
			e.test.lags > 0 && e.test.root-criticalValue*e.test.rootError > maxStationaryRoot // a random walk plus noise or seasonality
		switch {
		case e.stationaryReason != "":
			suggestions[j] = Suggestion{None, None, e.stationaryReason, true}
		case e.test.p <= threshold && e.isMeanReverting:
			suggestions[j] = Suggestion{None, None, fmt.Sprintf("stationary (unit-root p = %.2g)", e.test.p), true}
		case !isPersistent:
			suggestions[j] = Suggestion{None, None, "no clear evidence of a unit root", false}
		case e.isLogged:
			suggestions[j] = Suggestion{LogDiff, Log, fmt.Sprintf("persistent (unit-root p = %.2g), positive, and homoskedastic in logs", e.test.p), false}
		default:
			suggestions[j] = Suggestion{Diff, None, fmt.Sprintf("persistent (unit-root p = %.2g)", e.test.p), false}
		}
	}
	return suggestions
}

// gatherEvidence analyzes the series in blocks, so that each row's memory is fetched once.
func gatherEvidence(p *Panel) []evidence {
	const blockWidth = 8
	rows, series := p.Dims()
	length, blocks := rows+len(p.Runs), (series+blockWidth-1)/blockWidth
	all := make([]evidence, series)
	analyzers, columns := make([]analyzer, parallel.Workers(blocks)), make([][]float64, parallel.Workers(blocks))
	parallel.Do(blocks, func(worker, block int) {
		if columns[worker] == nil { // a NaN stays between each two runs
			columns[worker] = slices.Repeat([]float64{math.NaN()}, min(series, blockWidth)*length)
		}
		buffer, first, last, run := columns[worker], block*blockWidth, min(series, (block+1)*blockWidth), 0
		for from, to := range p.Spans() {
			for i := from; i < to; i++ {
				for k, v := range p.Values.RawRowView(i)[first:last] {
					buffer[k*length+i+run] = v
				}
			}
			run++
		}
		for k := range last - first {
			all[first+k] = analyzers[worker].analyzeSeries(buffer[k*length : (k+1)*length])
		}
	})
	return all
}

// findDiscoveryThreshold returns the largest p-value that the procedure of Benjamini and Hochberg
// (1995) accepts, or -1 if it accepts none.
func findDiscoveryThreshold(all []evidence) float64 {
	pValues, threshold := list.Map(all, func(e evidence) float64 { return e.test.p }), -1.0
	for j, q := range stats.AdjustPValues(pValues) {
		if q <= falseDiscoveryRate {
			threshold = max(threshold, pValues[j])
		}
	}
	return threshold
}

// estimateUnitRootShare estimates the share of the series that have a unit root, by expectation-maximization.
func estimateUnitRootShare(all []evidence) float64 {
	const priorUnitRoots, priorSeries, iterationCount = 0.5, 2, 50
	share := 0.5
	for range iterationCount {
		randomWalks, series := priorUnitRoots, float64(priorSeries)
		for j := range all {
			if e := &all[j]; e.likelihoodRatio > 0 {
				randomWalks, series = randomWalks+e.getUnitRootProbability(share), series+1
			}
		}
		share = randomWalks / series
	}
	return share
}

func (e *evidence) getUnitRootProbability(share float64) float64 {
	return share * e.likelihoodRatio / (share*e.likelihoodRatio + 1 - share)
}
