package video

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// sampleTexture returns smooth noise from −1 to 1, whose features are about one unit wide.
func sampleTexture(x, y float64, seed uint64) float64 {
	left, top, sum := math.Floor(x), math.Floor(y), 0.0
	for corner := range 4 {
		u, v := left+float64(corner%2), top+float64(corner/2)
		hash := (uint64(int64(u))*0x9E3779B97F4A7C15 ^ uint64(int64(v))*0xC2B2AE3D27D4EB4F) + seed*0x165667B19E3779F9
		hash = (hash ^ hash>>29) * 0xBF58476D1CE4E5B9
		sum += (1 - math.Abs(x-u)) * (1 - math.Abs(y-v)) * (float64(hash>>40)/(1<<23) - 1)
	}
	return sum
}

func computeGround(x, y float64) float64 {
	return 130 + 45*sampleTexture(x/14, y/14, 1) + 22*sampleTexture(x/3, y/3, 2)
}

// groundTable holds computeGround at whole pixels.
var groundTable = func() (table [96][256]float64) {
	for y := range table {
		for x := range table[y] {
			table[y][x] = computeGround(float64(x), float64(y))
		}
	}
	return table
}()

// sampleGround returns the luma of a textured background.
func sampleGround(x, y float64) float64 {
	if column, row := uint8(int(x)), uint8(int(y))%96; float64(column) == x && float64(row) == y {
		return groundTable[row][column]
	}
	return computeGround(x, y)
}

// A shader returns the luma of pixel (x, y) in frame t, and whether it is foreground.
type shader func(t int, x, y float64) (luma float64, isForeground bool)

// renderScene returns gray frames of 128×96 with sensor noise, and their true masks.
func renderScene(frameCount int, shade shader) (frames, masks []image.Image) {
	return renderImages(image.Rect(0, 0, 128, 96), frameCount, shade)
}

// noiseTable is sensor noise, from which each frame takes a different range.
var noiseTable = func() (table [1 << 16]float64) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range table {
		table[i] = 1.5 * random.NormFloat64()
	}
	return table
}()

func renderImages(bounds image.Rectangle, frameCount int, shade shader) (frames, masks []image.Image) {
	const noiseStride = 20011 // a prime
	for t := range frameCount {
		frame, mask := image.NewGray(bounds), image.NewGray(bounds)
		for i := range frame.Pix {
			luma, isForeground := shade(t, float64(uint32(i)%uint32(bounds.Max.X)), float64(uint32(i)/uint32(bounds.Max.X)))
			frame.Pix[i] = uint8(min(max(int(luma+noiseTable[uint16(t*noiseStride+i)]+0.5), 0), 255))
			if isForeground {
				mask.Pix[i] = 255
			}
		}
		frames, masks = append(frames, frame), append(masks, mask)
	}
	return frames, masks
}

func isInBox(x, y, left, top, width, height float64) bool {
	return x >= left && x < left+width && y >= top && y < top+height
}

// addCar puts in front of a background a bright 24×16 box that crosses the frame repeatedly.
func addCar(background func(t int, x, y float64) float64) shader {
	return func(t int, x, y float64) (float64, bool) {
		if isInBox(x, y, float64(3*t%150-22), 60, 24, 16) {
			return 235, true
		}
		return background(t, x, y), false
	}
}

// addJitter shifts each frame by up to amplitude pixels, and rotates it by up to angle radians.
func addJitter(amplitude, angle float64, shade shader) shader {
	var motions [101]transform
	random := rand.New(rand.NewPCG(3, 4))
	for i := range motions {
		rotation := angle * (2*random.Float64() - 1)
		motions[i] = transform{amplitude*(2*random.Float64()-1) + 48*rotation, 0, -rotation, amplitude*(2*random.Float64()-1) - 64*rotation, rotation, 0}
	}
	return func(t int, x, y float64) (float64, bool) {
		x, y = motions[t%len(motions)].mapPoint(x, y)
		return shade(t, x, y)
	}
}

func TestTrackHandlesHardScenes(t *testing.T) {
	ground := func(_ int, x, y float64) float64 { return sampleGround(x, y) }
	for name, test := range map[string]struct {
		shade       shader
		minFMeasure float64
	}{
		"slight jitter":        {addJitter(1.5, 0, addCar(ground)), 0.93},
		"jitter with rotation": {addJitter(6, 0.02, addCar(ground)), 0.93},
		"camera shift": {func(t int, x, y float64) (float64, bool) {
			return addCar(ground)(t, x+7*float64(min(t/45, 1)), y)
		}, 0.93},
		"foliage in rising wind": {addCar(func(t int, x, y float64) float64 {
			if y > 45 {
				return sampleGround(x, y)
			}
			sway := min(float64(t)/15, 5) * sampleTexture(x/30+float64(t)/3, y/30, 3)
			return 120 + min(max(400*sampleTexture((x+sway)/5, (y+sway/2)/5, 4), -80), 80)
		}), 0.93},
		"water": {addCar(func(t int, x, y float64) float64 {
			return 100 + 45*sampleTexture(x/9+float64(t)/2, y/2.5+float64(t)/5, 5)
		}), 0.93},
		"hard shadow": {addCar(func(t int, x, y float64) float64 {
			if isInBox(x, y, float64(3*t%150-22), 36, 24, 24) {
				return 0.47 * sampleGround(x, y)
			}
			return sampleGround(x, y)
		}), 0.93},
		"dark object without a shadow": {func(t int, x, y float64) (float64, bool) {
			if isInBox(x, y, float64(3*t%150-22), 36, 24, 24) {
				return 55, true
			}
			return 110 + 4*sampleTexture(x/3, y/3, 1), false
		}, 0.97},
		"object that covers 70% and stops": {func(t int, x, y float64) (float64, bool) {
			if left := float64(min(4*(t-55), 0)); isInBox(x, y, left, 0, 90, 96) {
				return 40 + 12*sampleTexture((x-left)/4, y/4, 6), true
			}
			return sampleGround(x, y), false
		}, 0.97},
		"large object on a textureless background": {func(t int, x, y float64) (float64, bool) {
			if t >= 70 && t < 110 && isInBox(x, y, float64(t-70), 0, 80, 96) {
				return 60, true
			}
			return 140, false
		}, 0.97},
		"textured object on a textureless background": {func(t int, x, y float64) (float64, bool) {
			if left := 44 + 42*math.Sin(float64(t)/16-1.2); isInBox(x, y, left, 10, 36, 76) {
				return 70 + 50*sampleTexture((x-left)/4, y/4, 6), true
			}
			return 190, false
		}, 0.97},
		"object cut in two by background of its color": {func(t int, x, y float64) (float64, bool) {
			left := 50 + 3*float64(min(t-75, 0))
			switch isObject := isInBox(x, y, left, 4, 16, 92); {
			case isObject || y >= 78 && y < 86:
				return 40, isObject
			case y >= 86 && (x < 51 || x > 64):
				return 75, false
			}
			return 150 + sampleGround(x, y)/4, false
		}, 0.94},
		"object with a blurred contour": {func(t int, x, y float64) (float64, bool) {
			excess := min(max(5*(32-math.Hypot(x-float64(3*t%200-36), y-48)), 0), 130)
			return 70 + excess, excess > 20
		}, 0.93},
		"lamp switched on late in a chunk": {addCar(func(t int, x, y float64) float64 {
			if t > 108 && x < 50 && y < 50 {
				return 1.4 * sampleGround(x, y)
			}
			return sampleGround(x, y)
		}), 0.93},
		"slow pan": {func(t int, x, y float64) (float64, bool) {
			_, isForeground := addCar(ground)(t, x, y)
			if isForeground {
				return 235, true
			}
			return sampleGround(x+float64(t)/12, y), false
		}, 0.9},
		"pan beyond the range of alignment": {func(t int, x, y float64) (float64, bool) {
			return addCar(func(_ int, x, y float64) float64 { return sampleGround(x+float64(t/3), y) })(t, x, y)
		}, 0.9},
		"exposure change over a clipped highlight": {addCar(func(t int, x, y float64) float64 {
			if isInBox(x, y, 40, 10, 30, 25) {
				return 255
			}
			return (1 - 0.25*float64(t%40/37)) * sampleGround(x, y)
		}), 0.97},
		"object that lingers from the first frame": {func(t int, x, y float64) (float64, bool) {
			if left := 30 + 6*math.Sin(float64(t)/2) + 9*float64(max(t-36, 0)); isInBox(x, y, left, 10, 55, 86) {
				return 45 + 25*sampleTexture((x-left)/4, y/4, 6), true
			}
			return sampleGround(x, y), false
		}, 0.97},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			frames, masks := renderScene(120, test.shade)
			if score := scoreFrom(t, 1, newClip(t, frames), masks, Options{Chunk: 60}); !(score.FMeasure() > test.minFMeasure) {
				t.Errorf("F-measure is %.3f (recall %.3f), expected over %v", score.FMeasure(), score.Recall(), test.minFMeasure)
			}
		})
	}
}

// Over the offsets, the object is in key frames and in others, at the start of a chunk and at its end.
func TestObjectInSingleFrameIsFound(t *testing.T) {
	empty, emptyMasks := renderScene(48, func(_ int, x, y float64) (float64, bool) { return sampleGround(x, y), false })
	for _, side := range []float64{8, 40, 90} {
		occupied, occupiedMasks := renderScene(1, func(_ int, x, y float64) (float64, bool) {
			if isInBox(x, y, 20, 3, side, side) {
				return 20, true
			}
			return sampleGround(x, y), false
		})
		for _, index := range []int{0, 12, 24, 31, 47} {
			frames, masks := slices.Clone(empty), slices.Clone(emptyMasks)
			frames[index], masks[index] = occupied[0], occupiedMasks[0]
			if score := scoreFrom(t, 1, newClip(t, frames), masks, Options{Chunk: 24}); !(score.FMeasure() > 0.97) {
				t.Errorf("a square of side %v in frame %d gives an F-measure of %.3f", side, index+1, score.FMeasure())
			}
		}
	}
}

func TestMotionEstimateMatchesTrueTransform(t *testing.T) {
	l := layout{width: 128, height: 96, planes: 1}
	l.sampleScale = l.estimateScale(nil)
	render := func(motion transform, gain float64) frame {
		frames, _ := renderScene(1, addCar(func(_ int, x, y float64) float64 { return gain * sampleGround(motion.mapPoint(x, y)) }))
		return l.unpackFrame(l.newFrame(), frames[0].(*image.Gray).Pix)
	}
	a := newAligner(l, render(transform{}, 1))
	for _, expected := range []transform{{}, {0: 1.3}, {0: -5.5, 3: 4.2}, {2, 0.01, -0.02, -3, 0.02, 0.01}} {
		actual, _ := a.estimateMotion(render(expected.getInverse(), 0.7))
		for i := range actual {
			actual[i] -= expected[i]
		}
		if distance := l.getMaxDisplacement(actual); distance > 0.3 {
			t.Errorf("the estimate of %v is off by %.2f pixels", expected, distance)
		}
	}
}

// mapToGray16 returns frames as 16-bit gray, with luma 0 at offset and scale samples in each 8-bit level.
func mapToGray16(frames []image.Image, offset, scale float64) (deep []image.Image) {
	for _, src := range frames {
		dst := image.NewGray16(src.Bounds())
		for y := range dst.Rect.Dy() {
			for x := range dst.Rect.Dx() {
				luma := float64(color.Gray16Model.Convert(src.At(x, y)).(color.Gray16).Y) / 257
				dst.SetGray16(x, y, color.Gray16{Y: uint16(offset + scale*luma)})
			}
		}
		deep = append(deep, dst)
	}
	return deep
}

func TestSixteenBitFramesKeepTheirDepth(t *testing.T) {
	frames, masks := renderScene(40, addCar(func(_ int, x, y float64) float64 { return sampleGround(x, y) }))
	for name, scale := range map[string][2]float64{"12-bit": {0, 16}, "thermal": {29000, 1.7}, "full range": {0, 257}} {
		deep := mapToGray16(frames, scale[0], scale[1])
		var total Score
		forEachResult(t, newClip(t, deep), Options{}, func(r Result) {
			score, err := r.scoreMask(masks[r.Number-1])
			requireNoError(t, err)
			total.add(score)
			if r.Number != 11 { // the car covers (20, 70)
				return
			}
			background, expected := r.Background().(*image.Gray16).Gray16At(20, 70), scale[0]+scale[1]*sampleGround(20, 70)
			if math.Abs(float64(background.Y)-expected) > 2*scale[1] {
				t.Errorf("%s: the background is %d, expected %.0f", name, background.Y, expected)
			}
			if actual := r.Foreground().At(20, 70); actual != deep[10].At(20, 70) {
				t.Errorf("%s: the foreground is %v, expected %v", name, actual, deep[10].At(20, 70))
			}
		})
		if !(total.FMeasure() > 0.97) {
			t.Errorf("%s: F-measure is %.3f", name, total.FMeasure())
		}
	}
	frames, masks = drawPassingTraffic(13)
	if score := scoreFrom(t, 1, newClip(t, mapToGray16(frames, 29000, 1.7)), masks, Options{Method: AltPGD}); !(score.FMeasure() > 0.97) {
		t.Errorf("AltPGD's F-measure on thermal frames is %.3f", score.FMeasure())
	}
}

func TestHotRegionDoesNotHideThermalObjects(t *testing.T) {
	frames, masks := renderScene(24, addCar(func(_ int, x, y float64) float64 { return sampleGround(x, y) }))
	deep := mapToGray16(frames, 2000, 3)
	for _, img := range deep {
		draw.Draw(img.(*image.Gray16), image.Rect(0, 0, 30, 20), image.NewUniform(color.Gray16{Y: 40000}), image.Point{}, draw.Src)
	}
	if score := scoreFrom(t, 1, newClip(t, deep), masks, Options{}); !(score.FMeasure() > 0.97) {
		t.Errorf("F-measure is %.3f, expected over 0.97", score.FMeasure())
	}
}

func TestTwelveBitColorKeepsItsDepth(t *testing.T) {
	frames, masks := briefClip.Images()
	expectedScore := scoreFrom(t, 1, newClip(t, frames), masks, Options{}).FMeasure()
	for i, src := range frames {
		dst := image.NewRGBA64(src.Bounds())
		for j, sample := range src.(*image.RGBA).Pix {
			packedFrame(dst.Pix).setSample(j, float32(16*int(sample)+j%4/3*math.MaxUint16))
		}
		frames[i] = dst
	}
	if score := scoreFrom(t, 1, newClip(t, frames), masks, Options{}); !(score.FMeasure() > expectedScore-0.01) {
		t.Errorf("F-measure is %.3f, and %.3f at 8 bits", score.FMeasure(), expectedScore)
	}
	forEachResult(t, newClip(t, frames), Options{}, func(r Result) {
		actual, expected := r.Frame().(*image.RGBA64).RGBA64At(9, 9), frames[r.Number-1].(*image.RGBA64).RGBA64At(9, 9)
		if max(math.Abs(float64(actual.R)-float64(expected.R)), math.Abs(float64(actual.B)-float64(expected.B))) > 1 {
			t.Errorf("frame %d has %v, expected %v", r.Number, actual, expected)
		}
	})
}
