package video

import (
	"image"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/rpca"
	"github.com/varfit/varfit/solve"
	"github.com/varfit/varfit/video/internal/street"
)

// drawPassingTraffic returns small frames in which a bright box never stays in one position.
func drawPassingTraffic(frameCount int) (frames, masks []image.Image) {
	return renderImages(image.Rect(0, 0, 48, 28), frameCount, func(t int, x, y float64) (float64, bool) {
		if isInBox(x, y, float64(5+10*(t%4)), float64(5+10*(t/4%2)), 8, 8) {
			return 235, true
		}
		return sampleGround(x, y) / 2, false
	})
}

func TestAltPGDSolvesTheWholeProblem(t *testing.T) {
	for name, scene := range map[string]street.Clip{
		"radii that bind":        {Width: 150, Height: 112, Frames: 12, StopFrame: 1000, Noise: 20},
		"radii that fit exactly": {Width: 150, Height: 112, Frames: 12, StopFrame: 1000, Noise: 1, Illumination: street.ComputeCloudIllumination},
	} {
		images, _ := scene.Images()
		clip, err := FromImages(images, ClipOptions{Grey: true})
		requireNoError(t, err)
		frames := make([]packedFrame, len(images))
		for i, img := range images {
			frames[i] = clip.newPackedFrame()
			clip.storeImage(frames[i], img)
		}
		y := clip.newDataMatrix(frames)
		whole := newPilot(y, y.computeMedian(len(frames), clip.countSamples()), clip.countSamples())
		optimum, err := rpca.AltPGD(t.Context(), whole.y.Dense(), whole.radii, solve.Options{Tolerance: 1e-2})
		requireNoError(t, err)
		// As 16-bit frames the background is not rounded to whole gray levels.
		low := linalg.New(whole.y.Rows, whole.y.Cols)
		clip.deep, clip.sampleScale = true, sampleScale{level: 256, saturation: math.MaxUint16}
		for i, src := range frames {
			frames[i] = clip.newPackedFrame()
			for j, sample := range src {
				frames[i].setSample(j, clip.level*float32(sample))
			}
		}
		parts, err := altPGD{layout: clip.layout}.separateChunk(t.Context(), frames, len(frames))
		requireNoError(t, err)
		for i, part := range parts {
			for j, sample := range part.renderBackground() {
				low.Set(i, j, float64(sample)/float64(clip.level))
			}
		}
		computeLoss := func(low linalg.Matrix) float64 { // with the best sparse part
			return math.Pow(mat.Norm(computeProjectionResidual(subtractMatrices(whole.y, low), whole.radii.Sparse), 2), 2)
		}
		minLoss := computeLoss(linalg.From(optimum.Low))
		excessShare := (computeLoss(low) - minLoss) / (computeLoss(whole.low) - minLoss)
		size := norm.Nuclear{}.Value(low.Dense()) / whole.radii.Low
		if !(excessShare < 0.05 && size < 1.01) || clip.countSamples() < 4*solvedColumns {
			t.Errorf("%s: %.3f of the median's excess loss is left, at %.3f of the low-rank radius", name, excessShare, size)
		}
	}
}

func TestAltPGDFindsMovingObjects(t *testing.T) {
	frames, masks := drawPassingTraffic(13)
	for _, method := range []Method{AltPGD, AltPGDValidated} {
		if score := scoreFrom(t, 1, newClip(t, frames), masks, Options{Method: method}); !(score.FMeasure() > 0.9) {
			t.Errorf("method %d has an F-measure of %.3f", method, score.FMeasure())
		}
	}
	if score := scoreFrom(t, 13, newClip(t, frames), masks, Options{Method: AltPGD, Chunk: 12}); !(score.FMeasure() > 0.9) {
		t.Errorf("a last chunk of one frame has an F-measure of %.3f", score.FMeasure())
	}
}
