package video

// repairModel removes from the model the objects that have left the scene, adds those that have been
// stationary for longer than the hold, and reports whether there were any.
func (t *tracker) repairModel(keys []*keyFrame) bool {
	const (
		initialGhostRatio = 1.3 // in doubt, what was there when the clip began is the background
		certainGhostRatio = 0.3 // an error of the initialization, even if only one key frame shows it
	)
	repaired := t.newBitmap()
	absorbObjects := func(key *keyFrame, isBackground func(object) bool) {
		patch := t.newBitmap()
		for _, o := range key.objects {
			if repaired.computeOverlap(o.component) < 0.5 && isBackground(o) {
				patch.setRuns(o.component)
			}
		}
		if patch.getArea() > 0 {
			patch = patch.dilate(2 * t.getUnit()).subtract(repaired)
			t.model, t.history = t.model.absorbRuns(key, patch.getRuns()), nil
			repaired.unite(patch)
		}
	}
	absorbObjects(keys[0], t.exceedsHold)
	others := append([]*keyFrame{t.lastKey}, keys...)
	for k, key := range keys {
		absorbObjects(key, func(o object) bool {
			if t.lastKey == nil && t.isGhost(o, certainGhostRatio) {
				return true
			}
			if t.lastKey == nil && k == 1 && t.isGhost(o, initialGhostRatio) && key.isRepeated(o.component, maxRepeatChange, t.noise.deviations, keys[0]) {
				return true
			}
			if !t.isGhost(o, maxGhostRatio) || t.lastKey != nil && key.isFragment(o) {
				return false
			}
			return key.isRepeated(o.component, maxRepeatChange, t.noise.deviations, others...)
		})
	}
	if repaired.getArea() == 0 {
		return false
	}
	t.setModel(t.model)
	return true
}

func (t *tracker) isGhost(o object, maxRatio float64) bool {
	const minGhostArea = 40 // in square units; smaller components are mostly fragments of a camouflaged object
	return o.contourRatio < maxRatio && o.getArea() >= minGhostArea*t.getUnit()*t.getUnit()
}

// isFragment reports whether o lies next to a much larger object. Where an object crosses background of its
// own color it is cut in two, and the cut, being a contour of the background alone, makes the smaller part resemble a ghost.
func (k *keyFrame) isFragment(o object) bool {
	const maxGapUnits, minAreaRatio = 16, 4
	larger, minArea := k.newBitmap(), minAreaRatio*o.getArea()
	for _, other := range k.objects {
		if other.contourRatio >= maxGhostRatio && other.getArea() >= minArea {
			larger.setRuns(other.component)
		}
	}
	return larger.dilate(maxGapUnits*k.getUnit()).countOverlap(o.component) > 0
}

// exceedsHold reports whether most pixels of an object have been occluded for as long as the hold.
func (t *tracker) exceedsHold(o object) bool {
	count := 0
	for _, r := range o.component {
		for _, frameCount := range t.occlusionTimes[r.y*t.width:][r.from:r.to] {
			if frameCount >= t.hold {
				count++
			}
		}
	}
	return 2*count > o.getArea()
}

// updateOcclusionTimes adds frameCount to the time of the pixels that are occluded in all keys, and resets the others.
func (t *tracker) updateOcclusionTimes(keys []*keyFrame, frameCount int) {
	always := keys[0].occluded.clone()
	for _, key := range keys[1:] {
		always.intersect(key.occluded)
	}
	for _, r := range always.getRuns() {
		for x := r.from; x < r.to; x++ {
			t.occlusionTimes[r.y*t.width+x] += frameCount
		}
	}
	for _, r := range always.getComplement().getRuns() {
		clear(t.occlusionTimes[r.y*t.width:][r.from:r.to])
	}
}
