package video

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/draw"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/video/internal/street"
)

// shortClip is a clip in which the person stands still for over three of shortChunkOptions' chunks.
var (
	shortClip         = street.Clip{Width: 96, Height: 72, Frames: 181, StopFrame: 27, LeaveFrame: 150, Noise: 2}
	shortChunkOptions = Options{Chunk: 36}
)

// TestMain collects garbage less often, since the tests allocate many times their small live heap.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}

// forEachResult separates a clip, and calls visit with each frame's result.
func forEachResult(t *testing.T, clip *Clip, options Options, visit func(Result)) {
	t.Helper()
	for chunk, err := range Separate(t.Context(), clip, options) {
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range chunk {
			visit(r)
		}
	}
}

func newClip(t *testing.T, frames []image.Image) *Clip {
	t.Helper()
	clip, err := FromImages(frames, ClipOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return clip
}

// scoreFrom scores a clip's masks from the frame numbered first.
func scoreFrom(t *testing.T, first int, clip *Clip, masks []image.Image, options Options) (total Score) {
	t.Helper()
	forEachResult(t, clip, options, func(r Result) {
		score, err := r.scoreMask(masks[r.Number-1])
		if err != nil {
			t.Fatal(err)
		}
		if r.Number >= first {
			total.add(score)
		}
	})
	return total
}

func TestTrackFindsTheTrueForeground(t *testing.T) {
	withIllumination := func(illumination street.Illumination) func(*street.Clip) {
		return func(c *street.Clip) { c.Illumination = illumination }
	}
	getStepGain := func(t, frame int, brightness float64) float64 {
		if t >= frame {
			return brightness
		}
		return 1
	}
	cases := map[string]func(*street.Clip){
		"constant illumination": func(*street.Clip) {},
		"no noise":              func(c *street.Clip) { c.Noise = 0 },
		"heavy noise":           func(c *street.Clip) { c.Noise = 12 },
		"odd size":              func(c *street.Clip) { c.Width, c.Height = 131, 77 },
		"an early stop":         func(c *street.Clip) { c.StopFrame = 14 },
		"drifting illumination": withIllumination(func(t int, x, y float64) float64 { return street.ComputeCloudIllumination(5*t, x, y) }),
		"flicker":               withIllumination(func(t int, _, _ float64) float64 { return 1 + 0.25*math.Sin(float64(t*t)) }),
		"illumination step":     withIllumination(func(t int, _, _ float64) float64 { return getStepGain(t, 84, 0.55) }),
		"a lamp on one side": withIllumination(func(t int, x, _ float64) float64 {
			return getStepGain(t, 84, 1+0.4*math.Floor(x+0.7))
		}),
	}
	for name, change := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scene := shortClip
			change(&scene)
			frames, masks := scene.Images()
			score := scoreFrom(t, 1, newClip(t, frames), masks, shortChunkOptions)
			if score.Frames != scene.Frames || !(score.FMeasure() > 0.95) {
				t.Errorf("F-measure %.3f over %d frames", score.FMeasure(), score.Frames)
			}
		})
	}
}

func TestBackgroundIsTheEmptySceneUnderFrameIllumination(t *testing.T) {
	scene := shortClip
	scene.Illumination = street.ComputeCloudIllumination
	frames, _ := scene.Images()
	scene.Noise = 0
	forEachResult(t, newClip(t, frames), shortChunkOptions, func(r Result) {
		if r.Number%30 != 0 {
			return
		}
		empty, _ := scene.Draw(r.Number-1, false)
		if e := computeMeanError(r.Background(), empty); e > 1 {
			t.Errorf("background %d is off by %.2f levels", r.Number, e)
		}
		expected := image.NewRGBA(empty.Rect)
		mask := r.Mask()
		draw.Draw(expected, expected.Rect, image.Black, image.Point{}, draw.Src)
		draw.DrawMask(expected, expected.Rect, r.Frame(), image.Point{}, (*image.Alpha)(mask), image.Point{}, draw.Over)
		if e := computeMeanError(r.Foreground(), expected); e > 0.01 {
			t.Errorf("foreground %d is off by %.2f levels", r.Number, e)
		}
	})
}

// computeMeanError returns the mean difference of two images' red, green and blue.
func computeMeanError(a, b image.Image) float64 {
	x, y, sum := convertToRGBA(a), convertToRGBA(b), 0
	for i := range x.Pix {
		sum += int(max(x.Pix[i], y.Pix[i]) - min(x.Pix[i], y.Pix[i]))
	}
	return float64(sum) / float64(3*len(x.Pix)/4)
}

func TestInitiallyStationaryObjectLeavesNoGhost(t *testing.T) {
	scene := shortClip
	scene.StopFrame, scene.LeaveFrame = -1, 78
	frames, masks := scene.Images()
	if score := scoreFrom(t, 73, newClip(t, frames), masks, shortChunkOptions); !(score.FMeasure() > 0.95) {
		t.Errorf("F-measure %.3f from the chunk in which the person leaves", score.FMeasure())
	}
}

func TestModelIsReinitializedAfterCut(t *testing.T) {
	scene := shortClip
	scene.Frames, scene.StopFrame, scene.LeaveFrame = 240, 1000, 1000
	frames, masks := scene.Images()
	for i := 150; i < len(frames); i++ {
		pix := frames[i].(*image.RGBA).Pix
		slices.Reverse(pix)
		for pixel := range slices.Chunk(pix, 4) {
			slices.Reverse(pixel)
		}
		slices.Reverse(masks[i].(*image.Gray).Pix)
	}
	if score := scoreFrom(t, 1, newClip(t, frames), masks, Options{Chunk: 60}); !(score.FMeasure() > 0.95) {
		t.Errorf("F-measure %.3f across a cut", score.FMeasure())
	}
}

func TestHoldTurnsStationaryObjectIntoBackground(t *testing.T) {
	scene := shortClip
	scene.Frames, scene.StopFrame, scene.LeaveFrame = 301, 45, 250
	frames, _ := scene.Images()
	forEachResult(t, newClip(t, frames), Options{Chunk: 60, Hold: 100}, func(r Result) {
		// Two whole chunks end at frame 180. The chunk after 240 sees the person leave, and undoes it.
		expected := r.Number <= 180 || r.Number > 240
		if actual := r.mask.contains(47, 32); r.Number > scene.StopFrame && r.Number < scene.LeaveFrame && actual != expected {
			t.Errorf("in frame %d, that the person is foreground is %v", r.Number, actual)
		}
	})
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	scene := shortClip
	scene.Frames, scene.Illumination = 45, street.ComputeCloudIllumination
	frames, _ := scene.Images()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var outputs [2][]byte
	for i, threads := range []int{1, 5} {
		runtime.GOMAXPROCS(threads)
		for _, options := range []Options{shortChunkOptions, {Method: AltPGD}} {
			clipFrames := frames
			if options.Method == AltPGD {
				clipFrames = frames[:6]
			}
			forEachResult(t, newClip(t, clipFrames), options, func(r Result) {
				outputs[i] = append(append(outputs[i], r.Mask().Pix...), r.layout.packFrame(r.renderBackground())...)
			})
		}
	}
	if !bytes.Equal(outputs[0], outputs[1]) {
		t.Error("one thread and five give different results")
	}
}

func TestSeparateAcceptsAnySizeAndLength(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		bounds := image.Rect(0, 0, rapid.IntRange(1, 70).Draw(t, "width"), rapid.IntRange(1, 20).Draw(t, "height")).
			Add(image.Pt(rapid.IntRange(0, 3).Draw(t, "origin"), 2))
		ratio := image.YCbCrSubsampleRatio(rapid.IntRange(0, 5).Draw(t, "ratio"))
		rng, levels := rand.New(rand.NewPCG(1, 2)), rapid.SampledFrom([]int{1, 2, 256}).Draw(t, "levels")
		frames := make([]image.Image, rapid.IntRange(1, 9).Draw(t, "frames"))
		for i := range frames {
			img, floor := image.NewYCbCr(bounds, ratio), rng.IntN(257-levels)
			for j := range img.Y {
				img.Y[j] = uint8(floor + rng.IntN(levels))
			}
			frames[i] = img
		}
		clip, err := FromImages(frames, ClipOptions{Grey: rapid.Bool().Draw(t, "grey")})
		if err != nil {
			t.Fatal(err)
		}
		count, options := 0, Options{Chunk: rapid.IntRange(0, 4).Draw(t, "chunk"), Method: Method(rapid.IntRange(0, 1).Draw(t, "method"))}
		for chunk, err := range Separate(context.Background(), clip, options) {
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range chunk {
				if count++; r.Number != count || r.Background().Bounds().Size() != bounds.Size() || r.Foreground().Bounds() != r.Mask().Rect {
					t.Fatalf("result %d is numbered %d, or has the wrong size", count, r.Number)
				}
			}
		}
		if count != len(frames) {
			t.Fatalf("%d results for %d frames", count, len(frames))
		}
	})
}

func TestMemoryDoesNotGrowWithLength(t *testing.T) {
	frames, _ := renderScene(50, addCar(func(_ int, x, y float64) float64 { return sampleGround(x, y) }))
	live := map[int]uint64{}
	forEachResult(t, newClip(t, slices.Repeat(frames, 12)), shortChunkOptions, func(r Result) {
		if r.Number == 180 || r.Number == 540 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			live[r.Number] = stats.HeapAlloc
		}
	})
	if live[540] > live[180]+100_000 { // the masks alone of the frames between would take 550 kB
		t.Errorf("live memory grew from %d to %d bytes", live[180], live[540])
	}
}

func TestSeparateRejectsInvalidUse(t *testing.T) {
	frames := []image.Image{image.NewGray(image.Rect(0, 0, 4, 4))}
	getLastError := func(ctx context.Context, clip *Clip, options Options) (last error) {
		for _, last = range Separate(ctx, clip, options) { //nolint:revive // only the last matters
		}
		return last
	}
	for _, options := range []Options{{Chunk: -1}, {Chunk: MaxFrames + 1}, {Hold: -1}, {Hold: MaxFrames + 1}, {Method: 9}} {
		if getLastError(t.Context(), newClip(t, frames), options) == nil {
			t.Errorf("%+v is accepted", options)
		}
	}
	clip := newClip(t, frames)
	if getLastError(t.Context(), clip, Options{}) != nil || getLastError(t.Context(), clip, Options{}) == nil {
		t.Error("a clip should be read once, and only once")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := getLastError(ctx, newClip(t, frames), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled run gives %v", err)
	}
	for _, bad := range [][]image.Image{nil, {nil}, {image.NewGray(image.Rectangle{})}, {frames[0], image.NewGray(image.Rect(0, 0, 4, 5))}} {
		if _, err := FromImages(bad, ClipOptions{}); err == nil {
			t.Errorf("FromImages accepts %v", bad)
		}
	}
}
