package video

import (
	"slices"

	"github.com/varfit/varfit/internal/parallel"
)

// minRelitKeyFrames is the minimum number of key frames whose median removes the moving objects.
const minRelitKeyFrames = 3

// hasNewIllumination reports whether so much of key has changed, while keeping its texture, that
// objects merge with the change. The pixels of stationary objects do not count.
func (k *keyFrame) hasNewIllumination(stationary bitmap) bool {
	const (
		minRelitCoverage, minChangedCoverage = 0.05, 0.1
		minTexture                           = 0.65 // an object keeps about 0.3 by chance
	)
	if k.relit.getCoverage() > minRelitCoverage {
		return true
	}
	changed := k.changed.clone().subtract(stationary)
	return changed.getCoverage() > minChangedCoverage && k.measureTexture(changed.getRuns()) > minTexture
}

// compensateIllumination gives each unbroken sequence of key frames under a new illumination its own
// median as background, so that the model can learn the illumination without the objects. It returns
// the stationary objects of the last key frame, and whether there was such a sequence.
func (t *tracker) compensateIllumination(keys []*keyFrame) (stationary bitmap, found bool) {
	stationary, previous := t.stationary, t.lastKey
	for len(keys) > 0 {
		count := 0
		for count < len(keys) && keys[count].hasNewIllumination(stationary) {
			count++
		}
		if count >= minRelitKeyFrames {
			t.addMedianResidual(keys[:count], stationary)
			found = true
		}
		count = max(count, 1)
		for _, key := range keys[:count] {
			stationary, previous = key.findStationary(previous), key
		}
		keys = keys[count:]
	}
	return stationary, found
}

// findStationary returns the pixels of the objects that the previous key frame, if any, has too.
func (k *keyFrame) findStationary(previous *keyFrame) bitmap {
	const minOverlap = 0.75
	stationary := k.newBitmap()
	for _, o := range k.objects {
		if previous != nil && previous.occluded.computeOverlap(o.component) > minOverlap {
			stationary.setRuns(o.component)
		}
	}
	return stationary
}

// addMedianResidual adds to the backgrounds of keys the median of their residuals, without the moving
// objects that are already distinct. Behind stationary objects the residual is interpolated along the row.
func (t *tracker) addMedianResidual(keys []*keyFrame, stationary bitmap) {
	frames, backgrounds := splitKeyFrames(keys)
	for k, key := range keys {
		frames[k] = slices.Clone(key.frame)
		for _, o := range key.objects {
			if !(o.texture > maxHiddenTexture) && !key.isRepeated(o.component, maxStaticChange, t.noise.deviations, keys...) {
				t.copyRuns(frames[k], key.background, o.component)
			}
		}
	}
	change := newSeries(frames).subtractSeries(newSeries(backgrounds)).computeMedian(len(keys), t.countSamples())
	t.forEachRange(stationary.dilate(t.getUnit()).getRuns(), func(from, to int) {
		left, right := change[max(from-1, 0)], change[min(to, len(change)-1)]
		for i := from; i < to; i++ {
			change[i] = left + (right-left)*float32(i-from+1)/float32(to-from+1)
		}
	})
	parallel.Do(len(keys), func(_, k int) {
		keys[k].background = t.addImage(keys[k].background, change)
		t.classifyChanges(keys[k])
	})
	t.relabelSoftObjects(keys)
}

func splitKeyFrames(keys []*keyFrame) (frames, backgrounds []frame) {
	for _, key := range keys {
		frames, backgrounds = append(frames, key.frame), append(backgrounds, key.background)
	}
	return frames, backgrounds
}
