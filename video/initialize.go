package video

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// initialKeyFrames is how many frames a model is initialized from.
const initialKeyFrames = 32

// initializeModel starts a new model from frames that may all hold objects.
func (t *tracker) initializeModel(packed []packedFrame) {
	l := t.layout
	var frames []frame
	for _, index := range spaceEvenly(len(packed), initialKeyFrames) {
		frames = append(frames, l.unpackFrame(l.newFrame(), packed[index]))
	}
	frames = l.alignFrames(frames)
	median := newBackgroundModel(l, l.subtractOrigins(newSeries(frames).computeMedian(len(frames), l.countSamples())), nil)
	backgrounds := make([]frame, len(frames))
	parallel.Do(len(frames), func(_, k int) {
		backgrounds[k] = median.renderBackground(l.newFrame(), median.probe.fitIllumination(frames[k]))
	})
	correction, deviations := l.findConsensus(frames, backgrounds)
	linalg.AddScaled(median.mean, 1, correction)
	*t = tracker{
		layout: l, hold: t.hold, workspaces: t.workspaces, noise: noiseModel{deviations: deviations}, clutter: newClutterModel(l),
		stationary: l.newBitmap(), occlusionTimes: make([]int, l.countPixels()),
	}
	t.setModel(newBackgroundModel(l, median.mean, nil))
	t.updateAligner()
}

// alignFrames returns frames warped to a common view. The first reference is their median, which has
// few objects but is blurred by jitter, or the frame nearest to that, whichever more features match.
func (l layout) alignFrames(frames []frame) []frame {
	computeMedian := func(frames []frame) frame {
		return l.addImage(l.newFrame(), newSeries(frames).computeMedian(len(frames), l.countSamples()))
	}
	alignTo := func(reference frame) (aligned []frame, matchSum float64) {
		a, fractions := newAligner(l, reference), make([]float64, len(frames))
		aligned = slices.Clone(frames)
		parallel.Do(len(frames), func(_, k int) {
			var motion transform
			motion, fractions[k] = a.estimateMotion(frames[k])
			if motion != (transform{}) {
				aligned[k] = l.warpFrame(l.newFrame(), frames[k], motion)
			}
		})
		if !a.hasFeatures() {
			return aligned, 0
		}
		for _, fraction := range fractions {
			matchSum += fraction * float64(len(a.features[0]))
		}
		return aligned, matchSum
	}
	median := computeMedian(frames)
	aligned, matchSum := alignTo(median)
	if other, otherSum := alignTo(l.findNearestFrame(frames, median)); otherSum > matchSum {
		aligned = other
	}
	if slices.EqualFunc(aligned, frames, slices.Equal) {
		return frames
	}
	aligned, _ = alignTo(computeMedian(aligned))
	return aligned
}

// findNearestFrame returns the frame whose luma is nearest to that of target.
func (l layout) findNearestFrame(frames []frame, target frame) (nearest frame) {
	const stride = 13
	minDistance := math.MaxInt
	for _, f := range frames {
		distance := 0
		for i := 0; i < l.countPixels(); i += stride {
			distance += int(max(f[i], target[i]) - min(f[i], target[i]))
		}
		if distance < minDistance {
			nearest, minDistance = f, distance
		}
	}
	return nearest
}

// findConsensus returns, by sample, the median and the standard deviation of the residual frames − backgrounds
// over the frames in which the sample's cell shows the scene. A temporal median fails where objects
// cover the scene for over half of the time. But only the scene repeats to within the noise, so
// each cell takes the frames that agree most closely, however few they are.
func (l layout) findConsensus(frames, backgrounds []frame) (median, deviations []float32) {
	const cellUnits = 8
	g := l.newGrid(cellUnits)
	selected := selectConsistentFrames(g, l.computePairDistances(g, frames, backgrounds))
	// Rejected frames become −∞ and +∞ alternately, which leaves the median of the others.
	residuals := newSeries(frames).subtractSeries(newSeries(backgrounds))
	cells, offsets := l.getSampleCells(g), make([][]float32, len(frames))
	rejectedCounts := make([]int, g.countCells())
	for k := range offsets {
		offsets[k] = make([]float32, g.countCells())
		for cell, isSelected := range selected[k] {
			if !isSelected {
				offsets[k][cell] = float32(2*(rejectedCounts[cell]%2)-1) * math.MaxFloat32 / 2
				rejectedCounts[cell]++
			}
		}
	}
	rejectFrames := func(dst []float32, k, from int) {
		frameOffsets := offsets[k]
		for i, cell := range cells[from:][:len(dst)] {
			dst[i] += frameOffsets[cell]
		}
	}
	median = computeBlockMedians(len(frames), l.countSamples(), func(dst, _ []float32, k, from int) {
		residuals(dst, 1, k, from)
		rejectFrames(dst, k, from)
	})
	centered := residuals.subtractImage(median)
	deviations = computeBlockMedians(len(frames), l.countSamples(), func(dst, scratch []float32, k, from int) {
		centered(dst, 1/normalQuartile, k, from)
		replaceByMagnitudes(dst, scratch)
		rejectFrames(dst, k, from)
	})
	return median, deviations
}

// getSampleCells returns the cell of each sample.
func (l layout) getSampleCells(g grid) []int32 {
	cells := make([]int32, l.countSamples())
	var runs []run
	for cell := range g.countCells() {
		runs = g.appendRuns(runs[:0], cell)
		l.forEachRange(runs, func(from, to int) {
			for i := from; i < to; i++ {
				cells[i] = int32(cell)
			}
		})
	}
	return cells
}

// computePairDistances returns, for frames j and k, the logarithm of each cell's mean absolute difference
// of luma residuals. It is averaged over a small and a large neighborhood, because the interior of a
// textureless object changes only at its contour.
func (l layout) computePairDistances(g grid, frames, backgrounds []frame) [][][]float32 {
	const (
		sampleCount              = 16 // in a cell
		noiseFloor               = 2  // gray levels; smaller differences tell nothing more
		smallRadius, largeRadius = 1, 4
	)
	cellCount := g.countCells()
	indexes := make([]int, sampleCount*cellCount) // by sample, then by cell
	for cell := range cellCount {
		runs := g.appendRuns(nil, cell)
		for i := range sampleCount {
			r := runs[i*len(runs)/sampleCount]
			indexes[i*cellCount+cell] = r.y*l.width + r.from + scatterIndex(0, 1, r.to-r.from, i)
		}
	}
	descriptors, distances := make([][]uint16, len(frames)), make([][][]float32, len(frames))
	for k := range frames {
		descriptors[k], distances[k] = make([]uint16, len(indexes)), make([][]float32, len(frames))
		for i, index := range indexes {
			const zeroResidual = 1 << 15
			descriptors[k][i] = uint16(min(max(zeroResidual+int(frames[k][index])-int(backgrounds[k][index]), 0), math.MaxUint16))
		}
	}
	parallel.Do(len(frames), func(_, k int) {
		local, counts := make([]float32, cellCount), make([]float32, cellCount)
		for j := range k {
			clear(local)
			clear(counts)
			for from := 0; from < len(indexes); from += cellCount {
				linalg.AddAbsoluteResiduals(local, counts, descriptors[k][from:], descriptors[j][from:])
			}
			for cell, sum := range local {
				local[cell] = float32(math.Log(float64(sum/(counts[cell]*l.level)+noiseFloor))) / 2
			}
			distances[k][j] = g.applyBoxFilter(local, smallRadius)
			linalg.AddScaled(distances[k][j], 1, g.applyBoxFilter(local, largeRadius))
			distances[j][k] = distances[k][j]
		}
	})
	return distances
}

// selectConsistentFrames returns, by frame and cell, whether the frame is near the cell's mode: the frame
// with the highest kernel density of distances. Frames close in time count less, as slow objects agree there too.
func selectConsistentFrames(g grid, distances [][][]float32) [][]bool {
	const (
		kernelExponent = 5   // one frame at a distance outweighs 32 at twice that distance
		fullWeightLag  = 4   // frames
		maxLogRatio    = 0.4 // a selected frame is within 1.5 times the distance of the mode's nearest
	)
	selected := make([][]bool, len(distances))
	for k := range selected {
		selected[k] = make([]bool, g.countCells())
	}
	parallel.Do(g.countCells(), func(_, cell int) {
		densities := make([]float64, len(distances))
		for k := range distances {
			for j := range k {
				weight := float64(min(k-j, fullWeightLag)) * math.Exp(-kernelExponent*float64(distances[k][j][cell]))
				densities[k], densities[j] = densities[k]+weight, densities[j]+weight
			}
		}
		mode, nearest := slices.Index(densities, slices.Max(densities)), float32(math.MaxFloat32)
		for k := range distances {
			if k != mode {
				nearest = min(nearest, distances[mode][k][cell])
			}
		}
		for k := range distances {
			selected[k][cell] = k == mode || distances[mode][k][cell] <= nearest+maxLogRatio
		}
	})
	return selected
}
