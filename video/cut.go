package video

import (
	"cmp"
	"math"
)

// minViewLength is the minimum number of frames of a new view. A cut nearer to the end of a chunk is found in the next.
const minViewLength = 8

// findShotEnd returns the number of leading frames that one model can cover.
func (l layout) findShotEnd(frames []packedFrame) int {
	return l.findPan(frames[:l.findCut(frames)])
}

// findPan returns the index at which the camera has moved halfway out of the aligner's range around the
// first frame, if it then leaves that range, or len(frames) otherwise.
func (l layout) findPan(frames []packedFrame) int {
	const (
		stride        = 4    // frames
		maxDistance   = 0.06 // of the frame's shorter side
		minLostLength = 24   // frames; a blurred or jolted frame is lost too, but briefly
	)
	buffer := make(frame, l.countPixels()) // alignment uses only luma
	reference, start, lostLength := newAligner(l, l.unpackFrame(buffer, frames[0])), 0, 0
	for i := minViewLength; i < len(frames); i += stride {
		motion, matchFraction := reference.estimateMotion(l.unpackFrame(buffer, frames[i]))
		switch distance := l.getMaxDisplacement(motion) / float64(min(l.width, l.height)); {
		case matchFraction < minMatchFraction || start > 0 && distance > 2*maxDistance:
			lostLength += stride
		case distance > maxDistance:
			start, lostLength = cmp.Or(start, i), 0
		default:
			start, lostLength = 0, 0
		}
		if start > 0 && (lostLength >= minLostLength || lostLength >= minViewLength && i+stride >= len(frames)) {
			return start
		}
	}
	return len(frames)
}

// findCut returns the index of the first frame that starts a new view, or len(frames) if there is none.
// A cut changes the image between two frames, leaves no edge in position, and lasts; an object that
// fills the view enters gradually, or keeps moving.
func (l layout) findCut(frames []packedFrame) int {
	const (
		lookahead       = 24 // frames
		minJumpFraction = 0.25
	)
	previousFraction := 0.0
	for i := 1; i+minViewLength <= len(frames); i++ {
		fraction := l.computeJumpFraction(frames[i-1], frames[i])
		if fraction > minJumpFraction && fraction > 2*previousFraction {
			later := frames[min(i+lookahead, len(frames)-1)]
			if l.isDifferentView(frames[i-1], frames[i]) && l.isDifferentView(frames[i-1], later) && !l.isDifferentView(frames[i], later) {
				return i
			}
		}
		previousFraction = fraction
	}
	return len(frames)
}

// computeJumpFraction estimates the fraction of pixels whose luma differs between two frames by more than noise.
func (l layout) computeJumpFraction(a, b packedFrame) float64 {
	const pixelCount, minJump = 128, 15 // gray levels
	count := 0
	for i := range pixelCount {
		pixel := scatterIndex(i, pixelCount, l.countPixels(), i)
		if math.Abs(float64(l.getSample(a, pixel))-float64(l.getSample(b, pixel))) > minJump*float64(l.level) {
			count++
		}
	}
	return float64(count) / pixelCount
}

// maxOcclusion is the fraction of a featureless view that may change before it counts as another view.
const maxOcclusion = 0.9

// isDifferentView reports whether the scene of frame a cannot be found in frame b.
func (l layout) isDifferentView(a, b packedFrame) bool {
	reference := newAligner(l, l.unpackFrame(l.newFrame(), a))
	if !reference.hasFeatures() {
		return l.computeJumpFraction(a, b) > maxOcclusion
	}
	_, matchFraction := reference.estimateMotion(l.unpackFrame(l.newFrame(), b))
	return matchFraction < minMatchFraction
}

// checkModelLost reports whether the model must be initialized again: for long enough, no key frame has shown
// its scene, or the camera has moved so far that much of the view is outside it. keys span frameCount frames.
func (t *tracker) checkModelLost(keys []*keyFrame, frameCount int) bool {
	const (
		maxDrift       = 0.03 // of the frame's size, in every aligned key frame and in the same direction
		minDriftLength = 48   // frames; jitter can stay on one side for fewer
	)
	isUnmatched, minimum, maximum := true, [2]float64{1, 1}, [2]float64{-1, -1}
	for _, key := range keys {
		isUnmatched = isUnmatched && (key.matchFraction < minMatchFraction || !t.aligner.hasFeatures() && key.changed.getCoverage() > maxOcclusion)
		if key.matchFraction < minMatchFraction {
			continue
		}
		x, y := key.motion.mapPoint(float64(t.width)/2, float64(t.height)/2)
		for axis, drift := range [2]float64{x/float64(t.width) - 0.5, y/float64(t.height) - 0.5} {
			minimum[axis], maximum[axis] = min(minimum[axis], drift), max(maximum[axis], drift)
		}
	}
	t.unmatchedLength += frameCount
	if !isUnmatched {
		t.unmatchedLength = 0
	}
	t.driftLength += frameCount
	if max(minimum[0], minimum[1], -maximum[0], -maximum[1]) <= maxDrift {
		t.driftLength = 0
	}
	return t.unmatchedLength >= minViewLength || t.driftLength >= minDriftLength
}
