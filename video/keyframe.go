package video

import (
	"image"
	"math"
	"slices"
)

// A keyFrame is one of the few frames of a chunk that the model is learned from, with the connected
// components in which it differs from the background classified by their cause.
type keyFrame struct {
	observation
	motion        transform
	matchFraction float64 // of the aligner's features
	outOfView     []run
	illumination  illumination
	outliers      bitmap   // the pixels that differ from the background by more than noise
	changed       bitmap   // those as solid shapes: all of the components
	relit         bitmap   // the components that are the background under an illumination not yet learned
	occluded      bitmap   // the components that are objects
	objects       []object // those, one by one
}

// An object is a connected component that is not a change of illumination.
type object struct {
	component
	// contourRatio is the contrast of its contour in the frame over that in the background. Well below 1,
	// the object is a ghost: it is in the model, and has left the frame.
	contourRatio float64
	texture      float64 // as measureTexture returns it
	isSoft       bool    // it has no sharp contour, and hides no texture
	shape        clutterShape
}

// maxGhostRatio is the contour ratio below which an object is a ghost.
const maxGhostRatio = 0.7

// maxHiddenTexture is the texture below which a component hides the background.
const maxHiddenTexture = 0.5

// classifyChanges finds and classifies the components in which key differs from its background.
func (t *tracker) classifyChanges(key *keyFrame) {
	const (
		minRelitTexture  = 0.8
		maxSoftContour   = 0.25 // the step at a soft contour, over the component's mean residual
		maxGhostCoverage = 0.05
	)
	t.copyRuns(key.frame, key.background, key.outOfView)
	found := t.detector.detectChanges(&key.observation)
	key.outliers, key.changed = found.outliers, found.mask
	key.occluded, key.relit, key.objects = t.newBitmap(), t.newBitmap(), nil
	for _, c := range key.changed.findComponents() {
		contour := key.measureContour(c)
		ratio := contour.frame / contour.background
		// A partly learned ghost keeps the texture of the background.
		isGhost := ratio < maxGhostRatio && float64(c.getArea()) < maxGhostCoverage*float64(t.countPixels())
		texture := key.measureTexture(c)
		if !isGhost && texture > minRelitTexture {
			key.relit.setRuns(c)
			continue
		}
		isSoft := !isGhost && !(texture < maxHiddenTexture) && contour.residual < maxSoftContour*key.computeMeanResidual(c)
		key.occluded.setRuns(c)
		key.objects = append(key.objects, object{c, ratio, texture, isSoft, t.clutter.classifyShape(&key.observation, key.changed, c)})
	}
}

// contrast is the mean step across a contour in a frame, its background, and their difference.
type contrast struct{ frame, background, residual float64 }

// measureContour measures the steps from just inside a component to just outside. An object shows its
// contour in the frame, a ghost in the background, and the soft edge of a lamp's illumination in neither.
func (k *keyFrame) measureContour(c component) (sum contrast) {
	distance, count := 2*k.getUnit(), 0
	addStep := func(pixel, direction image.Point) {
		inner, outer := pixel.Sub(direction.Mul(distance)), pixel.Add(direction.Mul(distance))
		if !outer.In(k.getBounds()) {
			return
		}
		if !k.changed.contains(inner.X, inner.Y) {
			inner = pixel
		}
		count++
		for plane := range k.planes {
			observed, expected := k.getSteps(k.getIndex(plane, inner.X, inner.Y), k.getIndex(plane, outer.X, outer.Y))
			sum.frame += math.Abs(observed)
			sum.background += math.Abs(expected)
			sum.residual += math.Abs(observed - expected)
		}
	}
	k.changed.forEachContourEdge(c, addStep)
	divisor := float64(max(count, 1))
	return contrast{sum.frame / divisor, sum.background / divisor, sum.residual / divisor}
}

// getSteps returns sample i less sample j, in the frame and in its background.
func (o *observation) getSteps(i, j int) (observed, expected float64) {
	return float64(int(o.frame[i]) - int(o.frame[j])), float64(int(o.background[i]) - int(o.background[j]))
}

// computeMeanResidual returns the mean absolute residual of a component's luma.
func (o *observation) computeMeanResidual(c component) float64 {
	sum := 0.0
	for _, r := range c {
		for x := r.from; x < r.to; x++ {
			sum += float64(getMagnitude(o.getResidual(r.y*o.width + x)))
		}
	}
	return sum / float64(c.getArea())
}

// measureTexture returns the fraction of the background's edges that remain visible in a component, or NaN
// if there are too few to tell. Illumination preserves edges, and an object hides them.
func (k *keyFrame) measureTexture(c component) float64 {
	const (
		minStep          = 8 // gray levels
		minEdgeCount     = 40
		minGain, maxGain = 0.2, 4
	)
	distance, edgeCount, visibleCount := 3*k.getUnit(), 0, 0
	for _, r := range c {
		for x := r.from; x < r.to; x++ {
			other := image.Pt(x+distance*(x&1), r.y+distance*(1-x&1)) // horizontal and vertical alternately
			if !k.outliers.contains(x, r.y) || !k.outliers.contains(other.X, other.Y) {
				continue
			}
			observed, expected := k.getSteps(r.y*k.width+x, other.Y*k.width+other.X)
			if math.Abs(expected) >= minStep*float64(k.level) {
				edgeCount++
				if gain := observed / expected; gain > minGain && gain < maxGain {
					visibleCount++
				}
			}
		}
	}
	if edgeCount < max(minEdgeCount, c.getArea()/8) {
		return math.NaN()
	}
	return float64(visibleCount) / float64(edgeCount)
}

// Relative changes of a component's residual from one key frame to another.
const (
	maxRepeatChange = 0.25 // of one that is in about the same position
	maxStaticChange = 0.08 // of one that has not moved at all
)

// measureChange returns how much the residual of a component differs in another key frame, beyond
// the noise and relative to its magnitude.
func (k *keyFrame) measureChange(c component, other *keyFrame, deviations []float32) float32 {
	var change, magnitude int
	var noiseSum float32
	k.forEachRange(c, func(from, to int) {
		backgrounds, otherFrame, otherBackgrounds := k.background[from:to], other.frame[from:to], other.background[from:to]
		var noise float32
		for i, sample := range k.frame[from:to] {
			residual := int(sample) - int(backgrounds[i])
			difference := residual - int(otherFrame[i]) + int(otherBackgrounds[i])
			change += max(difference, -difference)
			magnitude += max(residual, -residual)
			noise += deviations[from+i]
		}
		noiseSum += noise
	})
	return (float32(change) - noiseSum) / float32(magnitude)
}

// relabelSoftObjects classifies as illumination the soft objects that an adjacent key frame has in the
// same position, such as a lamp's illumination of a wall. One that moves is a blurred or thermal object.
func (t *tracker) relabelSoftObjects(keys []*keyFrame) {
	for k, key := range keys {
		neighbors := keys[max(k-1, 0):min(k+2, len(keys))]
		key.objects = slices.DeleteFunc(key.objects, func(o object) bool {
			isRelit := o.isSoft && key.isRepeated(o.component, maxStaticChange, t.noise.deviations, neighbors...)
			if isRelit {
				key.relit.setRuns(o.component)
			}
			return isRelit
		})
		key.occluded.subtract(key.relit)
	}
}

// isRepeated reports whether the residual of c changes by less than maxChange in one of others,
// which may include k itself or nil.
func (k *keyFrame) isRepeated(c component, maxChange float32, deviations []float32, others ...*keyFrame) bool {
	return slices.ContainsFunc(others, func(other *keyFrame) bool {
		return other != nil && other != k && k.measureChange(c, other, deviations) < maxChange
	})
}

// relabelGhosts classifies ghosts as changes of illumination, which the model will learn.
func (k *keyFrame) relabelGhosts() {
	for _, o := range k.objects {
		if o.contourRatio < maxGhostRatio {
			k.relit.setRuns(o.component)
		}
	}
	k.occluded.subtract(k.relit)
}
