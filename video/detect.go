package video

import (
	"math/bits"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// A tolerance sets a plane's thresholds, in gray levels. Each adds to the noise in quadrature.
type tolerance struct {
	deviations float32 // how many standard deviations of the noise to allow
	weak       float32 // what compression and rounding may do to a clean image
	strong     float32 // what a soft shadow or a reflection may do
	perLevel   float32 // and how much more for each level of the background
}

var tolerances = [2]tolerance{ // for luma and chroma
	{deviations: 2.5, weak: 10, strong: 17, perLevel: 0.05},
	{deviations: 3.5, weak: 7, strong: 13},
}

// A detector finds the support of the sparse part of a frame, given its background.
type detector struct {
	layout
	highlights                 bitmap    // the pixels at which the background's mean is clipped
	weakWeights, strongWeights []float32 // by sample, 1/threshold²
}

// newDetector sets the thresholds from each sample's standard deviation, and its mean above black.
// A standard deviation below its plane's median is mostly sampling error, and is raised to that.
func newDetector(l layout, deviations, mean []float32) detector {
	const sampleCount = 997
	d := detector{l, l.newBitmap(), make([]float32, len(mean)), make([]float32, len(mean))}
	minClippedMean := l.getMinClippedLuma() - l.black
	for i, luma := range mean[:l.countPixels()] {
		if luma >= minClippedMean {
			d.highlights.setRuns([]run{{i / l.width, i % l.width, i%l.width + 1}})
		}
	}
	for plane := range l.planes {
		from, to := l.getPlaneRange(plane)
		var samples []float64
		for i := from; i < to; i += 1 + (to-from)/sampleCount {
			samples = append(samples, float64(deviations[i]))
		}
		median, allowed := float32(stats.Median(samples)), tolerances[min(plane, 1)]
		weak := allowed.weak * l.level
		for i := from; i < to; i++ {
			noise, strong := allowed.deviations*max(deviations[i], median), allowed.strong*l.level+allowed.perLevel*getMagnitude(mean[i])
			d.weakWeights[i] = 1 / (weak*weak + noise*noise)
			d.strongWeights[i] = 1 / (strong*strong + noise*noise)
		}
	}
	return d
}

// An observation is a frame in the model's coordinates, with its background.
type observation struct {
	layout
	frame, background frame
	arena             *bitmapArena // allocates the bitmaps that are computed from it; nil for the heap
}

func (o *observation) newBitmap() bitmap { return o.arena.newBitmap(o.width, o.height) }

func (o *observation) getResidual(i int) float32 {
	return float32(o.frame[i]) - float32(o.background[i])
}

// thresholdResiduals sets in the empty bitmap outliers[k] the pixels whose weighted squared residual, summed over the
// planes, exceeds thresholds[k]. If within is not nil, only the words that its rows span are computed.
func (o *observation) thresholdResiduals(outliers []bitmap, thresholds, weights []float32, within *bitmap) {
	stride := outliers[0].stride
	rows := make([]float32, 2*o.width)
	chromaSums, pixelSums := rows[:o.width], rows[o.width*o.shift:][:o.width] // the same unless chroma is subsampled
	for top := 0; top < o.height; top += 1 + o.shift {
		bottom, firstWord, endWord := min(top+o.shift, o.height-1), 0, stride
		if within != nil {
			firstWord, endWord = within.getWordSpan(top, bottom)
		}
		if firstWord >= endWord {
			continue
		}
		left, right := 64*firstWord, min(64*endWord, o.width)
		sums := chromaSums[:(right-left+o.shift)>>o.shift]
		clear(sums)
		for plane := 1; plane < o.planes; plane++ {
			from := o.getIndex(plane, left, top)
			linalg.AddSquaredResiduals(sums, o.frame[from:], o.background[from:], weights[from:])
		}
		if o.shift == 1 {
			linalg.Stretch(pixelSums[:right-left], sums)
		}
		for y := top; y <= bottom; y++ {
			from, to := y*o.width+left, y*o.width+right
			for k, threshold := range thresholds {
				linalg.MarkResiduals(outliers[k].getRow(y)[firstWord:], o.frame[from:to], o.background[from:], weights[from:], pixelSums, threshold)
			}
		}
	}
}

// Areas of connected components, in square units.
const (
	minArea     = 12  // a smaller component is noise
	minWeakArea = 100 // a smaller one is noise too, unless it exceeds the strong threshold
)

// A detection is the result of thresholding an observation.
type detection struct {
	outliers bitmap // the pixels that differ from the background by more than noise
	salient  bitmap // those of the mask that differ by twice as much as a soft shadow
	mask     bitmap // the outliers as solid shapes
}

// detectChanges applies hysteresis thresholds to each connected component. Weak outliers around a
// salient object are its blur, soft shadow or reflection; the same weak difference alone is an object.
func (d detector) detectChanges(o *observation) detection {
	const minSalientFraction, minStrongFraction = 0.3, 0.5
	weak, strong, salient := o.newBitmap(), o.newBitmap(), o.newBitmap()
	o.thresholdResiduals([]bitmap{weak}, []float32{1}, d.weakWeights, nil)
	clipped := d.findClippedHighlights(o, weak)
	unit, smooth := d.getUnit(), weak.subtract(clipped)
	for range unit + 1 {
		smooth = smooth.filterMedian()
	}
	o.thresholdResiduals([]bitmap{strong, salient}, []float32{1, 2 * 2}, d.strongWeights, new(smooth.dilate(1)))
	strong.subtract(clipped)
	weakObjects, salientObjects := o.newBitmap(), o.newBitmap()
	for _, c := range smooth.findComponents() {
		switch area := c.getArea(); {
		case area < minArea*unit*unit:
		case salient.computeOverlap(c) >= minSalientFraction:
			salientObjects.setRuns(c)
		case strong.computeOverlap(c) >= minStrongFraction || area >= minWeakArea*unit*unit:
			weakObjects.setRuns(c)
		}
	}
	// Dilation restores the corners that the median filter removed.
	mask := salientObjects.dilate(1).intersect(strong)
	mask.unite(weakObjects.dilate(1).intersect(weak))
	return detection{weak, salient, mask.closeGaps(2 * unit).fillHoles()}
}

// getMinClippedLuma returns the luma from which a pixel counts as clipped.
func (s sampleScale) getMinClippedLuma() float32 {
	const margin = 20 // gray levels below the saturation, since one color channel clips before luma does
	return s.saturation - margin*s.level
}

// findClippedHighlights returns the outliers that the sensor's saturation explains. A clipped sample is
// only a lower bound, so under a change of exposure it does not follow the gain.
func (d detector) findClippedHighlights(o *observation, outliers bitmap) bitmap {
	clipped, minLuma := o.newBitmap(), uint16(d.getMinClippedLuma())
	for i, word := range outliers.words {
		if word == 0 {
			continue
		}
		first := i/outliers.stride*d.width + i%outliers.stride*64
		lumas, backgrounds := o.frame[first:], o.background[first:]
		for remaining := word & d.highlights.words[i]; remaining != 0; remaining &= remaining - 1 {
			if bit := bits.TrailingZeros64(remaining); lumas[bit] >= backgrounds[bit] {
				clipped.words[i] |= 1 << bit
			}
		}
		for remaining := word; remaining != 0; remaining &= remaining - 1 {
			if bit := bits.TrailingZeros64(remaining); backgrounds[bit] >= minLuma && lumas[bit] >= minLuma {
				clipped.words[i] |= 1 << bit
			}
		}
	}
	return clipped
}
