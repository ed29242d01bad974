package video

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// A noiseModel says how much each sample of the background varies: sensor noise, foliage, water.
type noiseModel struct {
	deviations []float32 // standard deviations
	counts     []float32 // how many key frames each is estimated from; nil for the initial estimate
}

// normalQuartile is the median of |x| for a standard normal x.
const normalQuartile = 0.6745

func getMagnitude(value float32) float32 {
	return math.Float32frombits(math.Float32bits(value) &^ (1 << 31))
}

// addKeyFrames returns the model updated with the residuals of keys, except in the excluded pixels of each.
func (n noiseModel) addKeyFrames(l layout, keys []*keyFrame, excluded []bitmap) noiseModel {
	const maxHistory = 2 * maxKeyFrames // the maximum weight of the past, in key frames
	sums, counts := make([]float32, len(n.deviations)), make([]float32, len(n.deviations))
	included := make([][]run, len(keys))
	for k := range included {
		included[k] = excluded[k].getComplement().getRuns()
	}
	parallel.Do(l.planes, func(_, plane int) {
		for k, key := range keys {
			for _, r := range included[k] {
				if r.y&l.getShift(plane) != 0 {
					continue // the row above had this chroma
				}
				from, to := l.getRunRange(plane, r)
				linalg.AddAbsoluteResiduals(sums[from:to], counts[from:], key.frame[from:], key.background[from:])
			}
		}
	})
	normalFactor := float32(math.Sqrt(math.Pi / 2)) // a normal's standard deviation over its mean magnitude
	for i, previous := range n.deviations {
		history := float32(1)
		if n.counts != nil {
			history = min(n.counts[i], maxHistory)
		}
		counts[i] += history
		sums[i] = (history*previous + normalFactor*sums[i]) / counts[i]
	}
	return noiseModel{sums, counts}
}

// limitDeviations lowers the standard deviations that are far above what the differences of successive
// key frames show. Where dense traffic once passed for noise, the thresholds would otherwise hide later
// objects, whose residuals would sustain the estimate.
func (n noiseModel) limitDeviations(l layout, keys []*keyFrame) {
	const minKeyCount, maxRatio = 8, 3
	if len(keys) < minKeyCount {
		return
	}
	frames, backgrounds := splitKeyFrames(keys)
	differences := newSeries(frames).subtractSeries(newSeries(backgrounds)).getDifferences()
	for i, magnitude := range differences.computeMedianMagnitude(len(keys)-1, len(n.deviations)) {
		if limit := maxRatio * (magnitude + l.level) / (math.Sqrt2 * normalQuartile); limit < n.deviations[i] {
			n.deviations[i] = limit
		}
	}
}
