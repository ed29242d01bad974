package video

import (
	"image"
	"math"
)

// A shadowModel recognizes hard shadows. A shadow multiplies the background by an attenuation that is
// about the same everywhere in a scene, and preserves its texture. In one frame a gray object on a road
// looks much the same, so the attenuation is learned from the texture in many key frames, and nothing
// is removed from a scene that gives no such evidence.
type shadowModel struct {
	bins        [attenuationBins]shadowEvidence
	attenuation valueRange // of the umbra; empty until there is evidence
	tint        [3]float32 // by plane, what skylight adds to the attenuated chroma
}

const attenuationBins = 20 // from 0 to 1

// shadowEvidence counts the cells of one attenuation whose texture is that of the background, or its negative.
// An object gives both equally often.
type shadowEvidence struct {
	count, positive, negative float64
	tintSums                  [3]float64 // of the positive cells
}

// addKeyFrames updates the model from the cells that lie wholly in the objects of keys. A cell that
// repeats the previous key frame is no independent evidence.
func (m *shadowModel) addKeyFrames(keys []*keyFrame, deviations []float32) {
	const cellUnits, decay = 6, 0.8 // the weight of the evidence from earlier chunks
	for i := range m.bins {
		bin := &m.bins[i]
		bin.count, bin.positive, bin.negative = decay*bin.count, decay*bin.positive, decay*bin.negative
		for plane := range bin.tintSums {
			bin.tintSums[plane] *= decay
		}
	}
	g := keys[0].newGrid(cellUnits)
	var runs []run
	for k, key := range keys {
		for cell := range g.countCells() {
			if !key.occluded.contains(cell%g.columns*g.cellSize, cell/g.columns*g.cellSize) {
				continue
			}
			runs = g.appendRuns(runs[:0], cell)
			if key.occluded.computeOverlap(runs) == 1 && (k == 0 || !key.isRepeated(runs, maxRepeatChange, deviations, keys[k-1])) {
				m.addCell(&key.observation, runs)
			}
		}
	}
	m.estimateAttenuation()
}

// moments are the means and the central second moments of a frame and its background, in gray levels above the origin.
type moments struct{ frameMean, backgroundMean, frameVariance, backgroundVariance, covariance float64 }

func (o *observation) computeMoments(plane int, runs []run) moments {
	var count, frameSum, backgroundSum, frameSquares, backgroundSquares, products int
	for _, r := range runs {
		from, to := o.getRunRange(plane, r)
		for i := from; i < to; i++ {
			f, b := int(o.frame[i]), int(o.background[i])
			frameSum, backgroundSum = frameSum+f, backgroundSum+b
			frameSquares, backgroundSquares, products = frameSquares+f*f, backgroundSquares+b*b, products+f*b
		}
		count += to - from
	}
	n, level, origin := float64(count), float64(o.level), float64(o.getOrigin(plane))
	f, b := float64(frameSum)/n, float64(backgroundSum)/n
	return moments{
		(f - origin) / level, (b - origin) / level, (float64(frameSquares)/n - f*f) / (level * level),
		(float64(backgroundSquares)/n - b*b) / (level * level), (float64(products)/n - f*b) / (level * level),
	}
}

func (m *shadowModel) addCell(o *observation, runs []run) {
	const (
		maxTint        = 12 // gray levels
		maxVariance    = 16 // of the frame less the attenuated background
		minCorrelation = 0.4
	)
	luma := o.computeMoments(0, runs)
	attenuation := luma.frameMean / luma.backgroundMean
	if !(attenuation > 0 && attenuation < 1) {
		return
	}
	// The test is symmetric in the sign of the covariance, so that it does not favor either.
	if luma.frameVariance+attenuation*(attenuation*luma.backgroundVariance-2*math.Abs(luma.covariance)) > maxVariance {
		return
	}
	var tint [3]float64
	for plane := 1; plane < o.planes; plane++ {
		chroma := o.computeMoments(plane, runs)
		tint[plane] = chroma.frameMean - attenuation*chroma.backgroundMean
	}
	if math.Hypot(tint[1], tint[2]) > maxTint {
		return
	}
	bin := &m.bins[int(attenuation*attenuationBins)]
	bin.count++
	switch correlation := luma.covariance / math.Sqrt(luma.frameVariance*luma.backgroundVariance); {
	case correlation > minCorrelation:
		bin.positive++
		bin.tintSums[1] += tint[1]
		bin.tintSums[2] += tint[2]
	case correlation < -minCorrelation:
		bin.negative++
	}
}

// estimateAttenuation takes the bin with the greatest excess of positive cells, if a sign test finds that
// significant, and the adjacent bins whose excess is comparable.
func (m *shadowModel) estimateAttenuation() {
	const (
		minZScore         = 4
		minExcessFraction = 0.15 // of the cells in a bin
		minPeakFraction   = 0.25
	)
	getExcess := func(i int) float64 {
		if i < 0 || i >= attenuationBins || m.bins[i].positive-m.bins[i].negative < minExcessFraction*m.bins[i].count {
			return 0
		}
		return m.bins[i].positive - m.bins[i].negative
	}
	peak := 0
	for i := range m.bins {
		if getExcess(i) > getExcess(peak) {
			peak = i
		}
	}
	m.attenuation = valueRange{}
	if getExcess(peak) <= minZScore*math.Sqrt(m.bins[peak].positive+m.bins[peak].negative) {
		return
	}
	first, last := peak, peak
	for getExcess(first-1) > minPeakFraction*getExcess(peak) {
		first--
	}
	for getExcess(last+1) > minPeakFraction*getExcess(peak) {
		last++
	}
	m.attenuation = valueRange{float32(first) / attenuationBins, float32(last+1) / attenuationBins}
	for plane, sum := range m.bins[peak].tintSums {
		m.tint[plane] = float32(sum / m.bins[peak].positive)
	}
}

// classifyPixels returns the pixels of mask that have the color of the umbra, and those that have
// the color of the umbra or of the penumbra around it.
func (m *shadowModel) classifyPixels(o *observation, mask bitmap) (umbra, shaded bitmap) {
	const lumaTolerance, chromaTolerance = 3, 5 // gray levels
	umbra, shaded = o.newBitmap(), o.newBitmap()
	lumaMargin, maxChromaError, neutral := lumaTolerance*o.level, chromaTolerance*o.level, o.getOrigin(1)
	for _, r := range mask.getRuns() {
		umbraRow, shadedRow := umbra.getRow(r.y), shaded.getRow(r.y)
		chromaRows := [3]int{1: o.getIndex(1, 0, r.y), 2: o.getIndex(2, 0, r.y)}
		for x := r.from; x < r.to; x++ {
			luma, background := float32(o.frame[r.y*o.width+x])-o.black, float32(o.background[r.y*o.width+x])-o.black
			if luma < m.attenuation.low*background-lumaMargin || luma > background+lumaMargin {
				continue
			}
			attenuation, squaredError := luma/max(background, o.level), float32(0)
			for plane := 1; plane < o.planes; plane++ {
				i := chromaRows[plane] + x>>o.shift
				chromaError := float32(o.frame[i]) - neutral - attenuation*(float32(o.background[i])-neutral) - m.tint[plane]*o.level
				squaredError += chromaError * chromaError
			}
			if squaredError > maxChromaError*maxChromaError {
				continue
			}
			shadedRow[x>>6] |= 1 << (x & 63)
			if luma <= m.attenuation.high*background+lumaMargin {
				umbraRow[x>>6] |= 1 << (x & 63)
			}
		}
	}
	return umbra, shaded
}

// removeShadows returns mask without its hard shadows. A connected component of umbra is a shadow if
// much of its contour borders on the background, which a car's window does not, and it does not hide texture.
func (m *shadowModel) removeShadows(o *observation, mask bitmap) bitmap {
	const (
		penumbraUnits = 3
		minExposure   = 0.4
	)
	if m.attenuation.high == 0 {
		return mask
	}
	umbra, shaded := m.classifyPixels(o, mask)
	unit := o.getUnit()
	umbra = umbra.filterMedian().removeThinParts(unit)
	exterior, shadows := mask.getComplement().dilate((penumbraUnits+1)*unit), o.newBitmap()
	for _, c := range umbra.findComponents() {
		edgeCount, exposedCount := 0, 0
		umbra.forEachContourEdge(c, func(pixel, _ image.Point) {
			edgeCount++
			if exterior.contains(pixel.X, pixel.Y) {
				exposedCount++
			}
		})
		if float64(exposedCount) >= minExposure*float64(edgeCount) && !o.hidesTexture(c) {
			shadows.setRuns(c)
		}
	}
	if shadows.getArea() == 0 {
		return mask
	}
	vicinity := shadows.dilate(3 * penumbraUnits * unit)
	shadows.unite(shadows.dilate(penumbraUnits * unit).intersect(shaded))
	remainder := mask.clone().subtract(shadows)
	// What remains of a shadow's outline is thin.
	remainder.subtract(vicinity.subtract(remainder.removeThinParts(unit)))
	return remainder.fillHoles()
}

// hidesTexture reports whether the background has clear texture in c, and the frame shows too little of it for a shadow.
func (o *observation) hidesTexture(c component) bool {
	const minStepVariance, minSlope = 9, 0.35 // squared gray levels; of the attenuation
	distance := 2 * o.getUnit()
	var count, squares, products float64
	for _, r := range c {
		for i := r.y*o.width + r.from + distance; i < r.y*o.width+r.to-2*distance; i += 2 {
			observed, expected := o.getSteps(i, i+distance)
			count, squares, products = count+1, squares+expected*expected, products+observed*expected
		}
	}
	luma := o.computeMoments(0, c)
	return squares > minStepVariance*float64(o.level*o.level)*count && products*luma.backgroundMean < minSlope*luma.frameMean*squares
}
