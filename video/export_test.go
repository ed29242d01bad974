package video

import (
	"errors"
	"image"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/varfit/varfit/video/internal/street"
)

var briefClip = street.Clip{Width: 65, Height: 49, Frames: 41, StopFrame: 100, LeaveFrame: 100, Noise: 1}

func exportPath(t *testing.T, path string, options ExportOptions) (Summary, error) {
	t.Helper()
	clip, err := Open(t.Context(), path, ClipOptions{})
	requireNoError(t, err)
	defer clip.Close()
	return Export(t.Context(), clip, options)
}

func TestExportWritesWhatSeparateFinds(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, briefClip.Save("."))
	options := ExportOptions{Folder: "out/parts", Options: Options{Chunk: 40}}
	summary, err := exportPath(t, "input", options)
	requireNoError(t, err)
	clip, err := Open(t.Context(), "input", ClipOptions{})
	requireNoError(t, err)
	covered := 0
	forEachResult(t, clip, options.Options, func(r Result) {
		covered += r.mask.getArea()
		for part, expected := range map[Part]image.Image{Masks: r.Mask(), Background: r.Background(), Foreground: r.Foreground()} {
			actual, err := readImage(filepath.Join("out/parts", string(part), r.Name+".png"), clip.Size())
			if requireNoError(t, err); computeMeanError(actual, expected) != 0 {
				t.Errorf("%s of %s differs on disk", part, r.Name)
			}
		}
	})
	if expected := float64(covered) / (41 * 65 * 49); summary.Frames != 41 || covered == 0 || math.Abs(summary.Foreground-expected) > 1e-12 {
		t.Errorf("summary %+v, expected 41 frames and a share of %v", summary, expected)
	}
}

func TestExportDoesNotOverwriteInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	img, _ := briefClip.Draw(0, true)
	requireNoError(t, street.SavePNG("a/masks/1.png", img))
	requireNoError(t, street.SavePNG("frames/1.png", img))
	truth, err := OpenTruth("a/masks")
	requireNoError(t, err)
	assertRejected := func(input string, options ExportOptions) {
		t.Helper()
		if _, err := exportPath(t, input, options); !errors.Is(err, ErrOverwrite) {
			t.Errorf("reading %s and writing %s gives %v", input, options.Folder, err)
		}
	}
	assertRejected("a/masks", ExportOptions{Folder: "a"})
	assertRejected("frames", ExportOptions{Folder: "a", Truth: truth})

	requireNoError(t, errors.Join(os.Mkdir("links", 0o777), os.MkdirAll("b/masks", 0o777)))
	if err := errors.Join(os.Symlink("../a/masks/1.png", "links/1.png"), os.Symlink("../../frames/1.png", "b/masks/1.png")); err != nil {
		t.Skip(err)
	}
	assertRejected("links", ExportOptions{Folder: "a"})
	_, err = exportPath(t, "frames", ExportOptions{Folder: "b"})
	requireNoError(t, err)
	if kept, err := readImage("frames/1.png", img.Rect.Max); err != nil || computeMeanError(kept, img) != 0 {
		t.Errorf("a link among the outputs let an input be overwritten (%v)", err)
	}
}

func TestSideBySideShowsEveryFrame(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("ffmpeg is not installed")
	}
	t.Chdir(t.TempDir())
	requireNoError(t, briefClip.Save("."))
	options := ExportOptions{Folder: "-out %d", Parts: []Part{Video}, Options: Options{Chunk: 20}}
	_, err := exportPath(t, "input", options)
	requireNoError(t, err)
	movie := filepath.Join(options.Folder, "side-by-side.mp4")
	_, err = exportPath(t, movie, options)
	expectError(t, err, "overwrite")

	requireNoError(t, os.Truncate("input/in000030.jpg", 900))
	_, err = exportPath(t, "input", options)
	expectError(t, err, "in000030.jpg")
	frames, _, err := readAll(t, movie, ClipOptions{})
	requireNoError(t, err)
	if entries, _ := os.ReadDir(options.Folder); len(entries) != 1 || len(frames) != 41 || frames[0].Bounds().Max != image.Pt(196, 50) {
		t.Errorf("after a failed run there are %d files, and the video has %d frames of %v", len(entries), len(frames), frames[0].Bounds())
	}
}

func TestScoreFollowsCDnet(t *testing.T) {
	labels := &image.Gray{Pix: []uint8{0, 50, 85, 170, 255, 255, 255, 0, 0, 50, 85, 170, 255}, Stride: 13, Rect: image.Rect(0, 0, 13, 1)}
	r := Result{layout: layout{width: 13, height: 1, planes: 1}, mask: newBitmap(13, 1)}
	r.mask.setRuns([]run{{0, 0, 7}})
	s, err := r.scoreMask(labels)
	requireNoError(t, err)
	if expected := (Score{Frames: 1, TruePositives: 3, FalsePositives: 2, FalseNegatives: 1, TrueNegatives: 3}); s != expected {
		t.Fatalf("actual %+v, expected %+v", s, expected)
	}
	actual := [...]float64{s.Recall(), s.Precision(), s.Specificity(), s.FMeasure(), math.Round(s.PercentWrong())}
	if expected := [...]float64{0.75, 0.6, 0.6, 2.0 / 3, 33}; actual != expected {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}

func TestTruthScoresOnlyTemporalROI(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, briefClip.Save("."))
	countScored := func(directory, span string) (int, error) {
		requireNoError(t, os.WriteFile("temporalROI.txt", []byte(span), 0o666))
		truth, err := OpenTruth(directory)
		if err != nil {
			return 0, err
		}
		summary, err := exportPath(t, "input", ExportOptions{Truth: truth})
		return summary.Score.Frames, err
	}
	for _, directory := range []string{".", "groundtruth"} {
		if n, err := countScored(directory, "11 30\r\n"); n != 20 {
			t.Errorf("%s scores %d frames (%v), expected 20", directory, n, err)
		}
	}
	_, err := countScored(".", "50 60")
	expectError(t, err, "no frame was scored", "50 to 60")
	_, err = countScored(".", "all")
	expectError(t, err, "temporalROI.txt")
	requireNoError(t, street.SavePNG("groundtruth/gt000005.png", image.NewGray(image.Rect(0, 0, 2, 2))))
	_, err = countScored(".", "1 41")
	expectError(t, err, "gt000005.png", "2×2")
}
