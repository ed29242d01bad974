package video

import (
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// A series is a few images that are computed on demand. It adds weight times part of image k to dst,
// starting at sample from.
type series func(dst []float32, weight float32, k, from int)

func newSeries(frames []frame) series {
	return func(dst []float32, weight float32, k, from int) {
		linalg.AddScaledSamples(dst, weight, frames[k][from:])
	}
}

func (s series) subtractSeries(other series) series {
	return func(dst []float32, weight float32, k, from int) {
		s(dst, weight, k, from)
		other(dst, -weight, k, from)
	}
}

func (s series) subtractImage(samples []float32) series {
	return s.subtractSeries(func(dst []float32, weight float32, _, from int) { linalg.AddScaled(dst, weight, samples[from:]) })
}

// getDifferences returns the differences of successive images, which are one fewer.
func (s series) getDifferences() series {
	return s.subtractSeries(func(dst []float32, weight float32, k, from int) { s(dst, weight, k+1, from) })
}

// blockLength is how many samples of a series are processed at once, so that they stay in the L1 cache.
const blockLength = 256

// fillBlocks returns an image of sampleCount samples, each block of which fill writes.
func fillBlocks(sampleCount int, fill func(worker int, dst []float32, from int)) []float32 {
	samples := make([]float32, sampleCount)
	parallel.Do((sampleCount+blockLength-1)/blockLength, func(worker, block int) {
		from := block * blockLength
		fill(worker, samples[from:min(sampleCount, from+blockLength)], from)
	})
	return samples
}

// combineImages returns Σ weights[k]·image k.
func (s series) combineImages(weights []float64, sampleCount int) []float32 {
	return fillBlocks(sampleCount, func(_ int, dst []float32, from int) {
		for k, weight := range weights {
			s(dst, float32(weight), k, from)
		}
	})
}

// computeMedian returns each sample's median over imageCount images; of two middle values, the greater.
func (s series) computeMedian(imageCount, sampleCount int) []float32 {
	return computeBlockMedians(imageCount, sampleCount, func(dst, _ []float32, k, from int) { s(dst, 1, k, from) })
}

// computeMedianMagnitude is computeMedian of the absolute values.
func (s series) computeMedianMagnitude(imageCount, sampleCount int) []float32 {
	return computeBlockMedians(imageCount, sampleCount, func(dst, scratch []float32, k, from int) {
		s(dst, 1, k, from)
		replaceByMagnitudes(dst, scratch)
	})
}

// replaceByMagnitudes replaces values by their absolute values. scratch has the same length.
func replaceByMagnitudes(values, scratch []float32) {
	clear(scratch)
	linalg.AddScaled(scratch, -1, values)
	linalg.Order(scratch, values)
}

// computeBlockMedians is computeMedian for images that fill writes, a block at a time, over zeros.
func computeBlockMedians(imageCount, sampleCount int, fill func(dst, scratch []float32, k, from int)) []float32 {
	network := newSortingNetwork(imageCount)
	scratch := make([][blockLength]float32, (imageCount+1)*parallel.Workers(sampleCount))
	return fillBlocks(sampleCount, func(worker int, dst []float32, from int) {
		rows := scratch[worker*(imageCount+1):][:imageCount+1]
		clear(rows)
		for k := range imageCount {
			fill(rows[k][:len(dst)], rows[imageCount][:len(dst)], k, from)
		}
		for _, pair := range network {
			linalg.Order(rows[pair[0]][:], rows[pair[1]][:])
		}
		copy(dst, rows[imageCount/2][:])
	})
}

// newSortingNetwork returns the comparators of Batcher's odd-even merge sort. They sort any n values,
// so many samples can be sorted at once.
func newSortingNetwork(n int) (pairs [][2]int) {
	for sorted := 1; sorted < n; sorted *= 2 {
		for gap := sorted; gap > 0; gap /= 2 {
			for start := gap % sorted; start+gap < n; start += 2 * gap {
				for i := start; i < min(start+gap, n-gap); i++ {
					if i/(2*sorted) == (i+gap)/(2*sorted) {
						pairs = append(pairs, [2]int{i, i + gap})
					}
				}
			}
		}
	}
	return pairs
}
