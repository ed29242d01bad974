package video

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/parallel"
)

const (
	keyFrameSpacing = 12 // frames from one key frame to the next, once the model is initialized
	maxKeyFrames    = 24 // that a model is learned from
	initialPasses   = 3  // the minimum number of passes over the key frames of a new model; later chunks need one
	maxPasses       = 7
	maxRepairPasses = 3 // how many of the passes may be spent on ghosts
)

// A tracker is the default method. It carries a background model from chunk to chunk and refits it to
// each chunk's key frames, in which the objects are first inpainted. So a person who stands still
// never enters the low-rank part, though nothing within the chunk tells the two apart.
type tracker struct {
	layout
	hold       int // frames after which a stationary object becomes background
	workspaces []workspace

	model    *backgroundModel // nil before the first frame and after a cut
	aligner  *aligner
	noise    noiseModel
	clutter  clutterModel
	shadows  shadowModel
	detector detector

	history        []frame   // the last key frames, with their objects inpainted
	lastKey        *keyFrame // the last of them as it was observed; nil while the model is new
	stationary     bitmap    // the objects in it that had not moved since the one before
	occlusionTimes []int     // by pixel, for how many consecutive frames it has been occluded

	unmatchedLength int // for how many consecutive frames the scene has not been recognized
	driftLength     int // and for how many the camera has been far from the model's view
}

// A workspace is one worker's buffers.
type workspace struct {
	unpacked, aligned, background frame
	arena                         *bitmapArena
}

func (t *tracker) separateChunk(ctx context.Context, frames []packedFrame, newCount int) ([]decomposition, error) {
	for len(t.workspaces) < parallel.Workers(newCount) {
		t.workspaces = append(t.workspaces, workspace{t.newFrame(), t.newFrame(), t.newFrame(), new(bitmapArena)})
	}
	parts := make([]decomposition, newCount)
	for start := 0; start < newCount; {
		if start > 0 {
			t.model = nil
		}
		shot := frames[start:][:t.findShotEnd(frames[start:newCount])]
		if err := t.updateModel(ctx, shot); err != nil {
			return nil, err
		}
		err := parallel.Try(ctx, len(shot), func(worker, i int) error {
			parts[start+i] = t.separateFrame(shot[i], t.workspaces[worker])
			return nil
		})
		if err != nil {
			return nil, err
		}
		start += len(shot)
	}
	return parts, nil
}

// separateFrame aligns a frame to the model, finds its objects there, and warps the mask back.
func (t *tracker) separateFrame(packed packedFrame, w workspace) decomposition {
	model := t.model
	w.arena.reset()
	motion, _ := t.aligner.estimateMotion(t.unpackFrame(w.unpacked, packed))
	o := &observation{layout: t.layout, frame: t.warpFrame(w.aligned, w.unpacked, motion), arena: w.arena}
	c := model.probe.fitIllumination(o.frame)
	o.background = model.renderBackground(w.background, c)
	t.copyRuns(o.frame, o.background, t.findOutOfView(motion))
	mask := t.clutter.removeClutter(o, t.detector.detectChanges(o))
	mask = t.shadows.removeShadows(o, mask)
	inverse := motion.getInverse()
	return decomposition{
		mask: warpBitmap(mask, inverse).copyToHeap(),
		renderBackground: func() frame {
			return model.warpFrame(model.newFrame(), model.renderBackground(model.newFrame(), c), inverse)
		},
	}
}

// spaceEvenly returns up to maxCount evenly spaced indexes below length, including the last.
func spaceEvenly(length, maxCount int) []int {
	indexes := make([]int, min(length, maxCount))
	for k := range indexes {
		indexes[k] = ((k+1)*length - 1) / len(indexes)
	}
	return indexes
}

// newKeyFrames aligns the frames at indexes to the model, and compares them with it.
func (t *tracker) newKeyFrames(frames []packedFrame, indexes []int) []*keyFrame {
	keys := make([]*keyFrame, len(indexes))
	parallel.Do(len(keys), func(_, k int) {
		key := &keyFrame{observation: observation{layout: t.layout, frame: t.unpackFrame(t.newFrame(), frames[indexes[k]]), background: t.newFrame()}}
		key.motion, key.matchFraction = t.aligner.estimateMotion(key.frame)
		if key.motion != (transform{}) {
			key.frame, key.outOfView = t.warpFrame(t.newFrame(), key.frame, key.motion), t.findOutOfView(key.motion)
		}
		keys[k] = key
	})
	t.compareKeyFrames(keys)
	return keys
}

// compareKeyFrames fits the background of each key frame, and classifies the differences.
func (t *tracker) compareKeyFrames(keys []*keyFrame) {
	parallel.Do(len(keys), func(_, k int) {
		key := keys[k]
		key.illumination = t.model.probe.fitIllumination(key.frame)
		t.model.renderBackground(key.background, key.illumination)
		t.classifyChanges(key)
	})
	t.relabelSoftObjects(keys)
}

// selectKeyFrames returns the key frames of a shot, after initializing the model if there is none that fits.
// Where a change of illumination shows in too few of them, it adds the frames around those.
func (t *tracker) selectKeyFrames(frames []packedFrame) []*keyFrame {
	var keys []*keyFrame
	indexes := spaceEvenly(len(frames), min(maxKeyFrames, max(minRelitKeyFrames, (len(frames)+keyFrameSpacing-1)/keyFrameSpacing)))
	if t.model != nil {
		keys = t.newKeyFrames(frames, indexes)
	}
	if t.model == nil || t.checkModelLost(keys, len(frames)) {
		t.initializeModel(frames)
		indexes = spaceEvenly(len(frames), maxKeyFrames)
		indexes[0] = 0 // many clips start with the empty scene
		keys = t.newKeyFrames(frames, indexes)
	}
	var extra []int
	for k, key := range keys {
		if key.hasNewIllumination(t.stationary) {
			for _, offset := range []int{-2, -1, 1, 2} {
				extra = append(extra, min(max(indexes[k]+offset*keyFrameSpacing/4, 0), len(frames)-1))
			}
		}
	}
	if len(extra) == 0 || len(extra) >= 4*minRelitKeyFrames {
		return keys
	}
	return t.newKeyFrames(frames, slices.Compact(slices.Sorted(slices.Values(append(extra, indexes...)))))
}

// updateModel fits the model to the key frames of a shot, in passes until they hold no unexplained illumination.
func (t *tracker) updateModel(ctx context.Context, frames []packedFrame) error {
	const maxRelitCoverage, minProgress = 0.01, 0.8 // a further pass needs the last to have reduced the coverage
	keys := t.selectKeyFrames(frames)
	hasTwoStates, previousCoverage := false, math.Inf(1)
	for pass := 1; ctx.Err() == nil; pass++ {
		if pass > 1 {
			t.compareKeyFrames(keys)
		}
		stationary, isRelit := t.compensateIllumination(keys)
		hasTwoStates = hasTwoStates || isRelit
		if hasTwoStates {
			for _, key := range keys { // a ghost belongs to one state, and a repair would change both
				key.relabelGhosts()
			}
		} else if pass <= maxRepairPasses && t.repairModel(keys) {
			continue
		}
		coverage := 0.0
		for _, key := range keys {
			coverage = max(coverage, key.relit.getCoverage())
		}
		isRelit = isRelit || coverage > maxRelitCoverage && coverage < minProgress*previousCoverage
		if coverage > maxRelitCoverage {
			previousCoverage = coverage
		}
		isFinal := pass == maxPasses || !isRelit && (t.lastKey != nil || pass >= initialPasses)
		t.refitModel(keys, isFinal)
		if isFinal {
			t.lastKey, t.stationary = keys[len(keys)-1], stationary
			t.shadows.addKeyFrames(keys, t.noise.deviations)
			t.updateOcclusionTimes(keys, len(frames))
			t.updateAligner()
			return nil
		}
	}
	return ctx.Err()
}

// refitModel fits the model to the key frames with their objects inpainted. The rank grows by at most
// one a pass, so that illumination is explained, and the objects in it found, before they can be learned.
// The final pass over a shot also adds its key frames to the history and to the noise and clutter models.
func (t *tracker) refitModel(keys []*keyFrame, isFinal bool) {
	const marginUnits = 3 // around an object, for its blur and soft shadow
	clutter := t.clutter.addKeyFrames(keys, t.noise.deviations)
	inpainted, excluded := make([]frame, len(keys)), make([]bitmap, len(keys))
	parallel.Do(len(keys), func(_, k int) {
		key, dynamic := keys[k], t.newBitmap()
		for _, o := range key.objects {
			if o.shape != notClutter && clutter.isDynamic(o.component) {
				dynamic.setRuns(o.component)
			}
		}
		excluded[k] = key.occluded.clone().subtract(dynamic).dilate(marginUnits * t.getUnit())
		inpainted[k] = slices.Clone(key.frame)
		t.copyRuns(inpainted[k], key.background, excluded[k].getRuns())
		excluded[k].unite(key.relit) // which is not noise either
		excluded[k].setRuns(key.outOfView)
	})
	inpainted = slices.Concat(t.history[min(len(t.history), max(0, len(t.history)+len(inpainted)-maxKeyFrames)):], inpainted)
	if isFinal {
		t.history, t.noise, t.clutter = inpainted, t.noise.addKeyFrames(t.layout, keys, excluded), clutter
		t.noise.limitDeviations(t.layout, keys)
	} else if t.lastKey == nil {
		t.noise.deviations = t.noise.addKeyFrames(t.layout, keys, excluded).deviations
	}
	t.setModel(fitModel(t.layout, inpainted, len(t.model.patterns)+1))
}

// setModel sets the model, and the thresholds that depend on it and on the noise.
func (t *tracker) setModel(model *backgroundModel) {
	t.model = model
	t.detector = newDetector(t.layout, t.noise.deviations, model.mean)
	t.clutter.setBackground(t.layout, model.mean, t.noise.deviations)
}

// updateAligner makes the model's mean the reference of alignment.
func (t *tracker) updateAligner() {
	t.aligner = newAligner(t.layout, t.model.renderBackground(t.newFrame(), t.model.probe.newIllumination(0)))
}
