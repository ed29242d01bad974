package video

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// A clutterModel recognizes dynamic background, such as foliage and water. Its motion gives
// connected components whose colors the background has nearby. One such component could be a small
// object, so it is removed only in the cells where they recur.
type clutterModel struct {
	grid
	envelopes [3][]valueRange // by plane and cell: the values of the background in and around the cell
	mean      []float32
	rates     []float32 // by cell: the fraction of recent key frames with a new such component nearby
	keyCount  float32   // how many key frames the rates are estimated from
	dynamic   bitmap    // the cells whose rate is high
}

type valueRange struct{ low, high float32 }

var emptyRange = valueRange{math.MaxFloat32, -math.MaxFloat32}

func (r valueRange) includeRange(other valueRange) valueRange {
	return valueRange{min(r.low, other.low), max(r.high, other.high)}
}

func newClutterModel(l layout) clutterModel {
	const cellUnits = 4
	g := l.newGrid(cellUnits)
	return clutterModel{grid: g, rates: make([]float32, g.countCells()), dynamic: l.newBitmap()}
}

// setBackground computes the envelopes from the background's mean and standard deviations.
func (m *clutterModel) setBackground(l layout, mean, deviations []float32) {
	const deviationCount, margin = 1.5, 3 // gray levels
	m.mean = mean
	for plane := range l.planes {
		ranges := slices.Repeat([]valueRange{emptyRange}, m.countCells())
		width, height := l.getPlaneSize(plane)
		size := m.cellSize >> l.getShift(plane)
		lows, highs, bounds := make([]float32, width), make([]float32, width), make([]float32, width) // by column, over a row of cells
		for y := range height {
			from, to := l.getRowRange(plane, y)
			if y%size == 0 {
				copy(lows, mean[from:to])
				copy(highs, mean[from:to])
			}
			copy(bounds, mean[from:to])
			linalg.AddScaled(bounds, -deviationCount, deviations[from:])
			linalg.Order(lows, bounds)
			copy(bounds, mean[from:to])
			linalg.AddScaled(bounds, deviationCount, deviations[from:])
			linalg.Order(bounds, highs)
			if (y+1)%size != 0 && y+1 < height {
				continue
			}
			for column := range m.columns {
				r := &ranges[y/size*m.columns+column]
				for x := column * size; x < min((column+1)*size, width); x++ {
					*r = r.includeRange(valueRange{lows[x] - margin*l.level, highs[x] + margin*l.level})
				}
			}
		}
		m.envelopes[plane] = slices.Clone(ranges)
		for cell := range ranges {
			m.forEachNeighbor(cell, func(neighbor int) {
				m.envelopes[plane][cell] = m.envelopes[plane][cell].includeRange(ranges[neighbor])
			})
		}
	}
}

// A clutterShape says how a component resembles dynamic background.
type clutterShape int

const (
	notClutter   clutterShape = iota
	thinClutter               // few of its pixels are far from its contour
	mixedClutter              // its residuals cancel locally, as those of displaced texture do
)

// classifyShape returns notClutter if many pixels of component c of mask are outside the envelope.
func (m *clutterModel) classifyShape(o *observation, mask bitmap, c component) clutterShape {
	const maxDepthUnits, maxFraction, maxCoherence = 4, 0.25, 0.4
	depth, maxCount := maxDepthUnits*o.getUnit(), int(maxFraction*float64(c.getArea()))
	novelCount, interiorCount := 0, 0
	for _, r := range c {
		for x := r.from; x < r.to; x++ {
			if m.isNovel(o, x, r.y) {
				novelCount++
			} else if mask.contains(x-depth, r.y) && mask.contains(x+depth, r.y) && mask.contains(x, r.y-depth) && mask.contains(x, r.y+depth) {
				interiorCount++
			}
		}
		if novelCount > maxCount {
			return notClutter
		}
	}
	switch {
	case o.computeCoherence(c) < maxCoherence:
		return mixedClutter
	case novelCount+interiorCount <= maxCount:
		return thinClutter
	}
	return notClutter
}

// isNovel reports whether pixel (x, y), corrected for the illumination, is outside the envelope.
func (m *clutterModel) isNovel(o *observation, x, y int) bool {
	cell := m.getCell(x, y)
	for plane := range o.planes {
		i, envelope := o.getIndex(plane, x, y), m.envelopes[plane][cell]
		if value := m.mean[i] + o.getResidual(i); value < envelope.low || value > envelope.high {
			return true
		}
	}
	return false
}

// computeCoherence returns |Σ residual| / Σ |residual| of luma in windows centered on a sample of the pixels of c.
func (o *observation) computeCoherence(c component) float32 {
	const radiusUnits, maxWindowCount = 7, 24
	unit := o.getUnit()
	var netSum, magnitudeSum float32
	for k, index := range spaceEvenly(len(c), min(maxWindowCount, 1+len(c)/4)) {
		r, sum := c[index], float32(0)
		centerX := r.from + scatterIndex(0, 1, r.to-r.from, k+1)
		for y := max(r.y-radiusUnits*unit, 0); y <= min(r.y+radiusUnits*unit, o.height-1); y += unit {
			for x := max(centerX-radiusUnits*unit, 0); x <= min(centerX+radiusUnits*unit, o.width-1); x += unit {
				residual := o.getResidual(y*o.width + x)
				sum += residual
				magnitudeSum += float32(r.to-r.from) * getMagnitude(residual)
			}
		}
		netSum += float32(r.to-r.from) * getMagnitude(sum)
	}
	return netSum / magnitudeSum
}

// isDynamic reports whether most of c is in cells where clutter recurs.
func (m *clutterModel) isDynamic(c component) bool { return m.dynamic.computeOverlap(c) > 0.5 }

// removeClutter clears the connected components of found.mask that are dynamic background, and returns it.
func (m *clutterModel) removeClutter(o *observation, found detection) bitmap {
	const maxSalientFraction = 0.75
	if m.dynamic.getArea() == 0 {
		return found.mask
	}
	clutter := o.newBitmap()
	for _, c := range found.mask.findComponents() {
		if m.isDynamic(c) && found.salient.computeOverlap(c) < maxSalientFraction && m.classifyShape(o, found.mask, c) != notClutter {
			clutter.setRuns(c)
		}
	}
	return found.mask.subtract(clutter)
}

// addKeyFrames returns the model with its rates updated from keys. A component that the previous
// key frame has too is not counted: it may be an object that is slow or stationary.
func (m clutterModel) addKeyFrames(keys []*keyFrame, deviations []float32) clutterModel {
	const (
		maxHistory = 2 * maxKeyFrames
		radius     = 3   // cells
		minRate    = 0.1 // in a dynamic cell
		minCount   = 3.5 // key frames, in a dynamic cell; an object that passes once gives fewer
	)
	history := min(m.keyCount, maxHistory)
	counts := make([]float32, len(m.rates))
	for cell, rate := range m.rates {
		counts[cell] = history * rate
	}
	for k := 1; k < len(keys); k++ {
		occupied := make([]float32, len(counts))
		for _, object := range keys[k].objects {
			if object.shape == thinClutter && keys[k-1].changed.computeOverlap(object.component) < 0.5 ||
				object.shape == mixedClutter && !keys[k].isRepeated(object.component, maxRepeatChange, deviations, keys[k-1]) {
				for _, r := range object.component {
					occupied[m.getCell(r.from, r.y)], occupied[m.getCell(r.to-1, r.y)] = 1, 1
				}
			}
		}
		for cell, fraction := range m.applyBoxFilter(occupied, radius) {
			if fraction > 0 {
				counts[cell]++
			}
		}
	}
	m.keyCount, m.rates, m.dynamic = history+float32(len(keys)), counts, m.dynamic.newBitmap()
	var runs []run
	for cell, count := range counts {
		m.rates[cell] = count / m.keyCount
		if count > minCount && m.rates[cell] > minRate {
			runs = m.appendRuns(runs[:0], cell)
			m.dynamic.setRuns(runs)
		}
	}
	return m
}
