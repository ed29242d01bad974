package video

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/varfit/varfit/video/internal/street"
)

// encodeMovie has ffmpeg store frames in the current directory, losslessly unless args say otherwise.
func encodeMovie(t *testing.T, name string, frames []image.Image, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("ffmpeg is not installed")
	}
	var images bytes.Buffer
	for _, img := range frames {
		images.Write(encodeImage(t, "png", img))
	}
	cmd := exec.Command("ffmpeg", slices.Concat([]string{"-loglevel", "error", "-f", "image2pipe", "-i", "pipe:0", "-c:v", "ffv1"}, args, []string{"file:" + name})...)
	cmd.Stdin = &images
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestMovieKeepsFramesAndColors(t *testing.T) {
	t.Chdir(t.TempDir())
	expected, _ := street.Clip{Width: 47, Height: 35, Frames: 9}.Images()
	encodeMovie(t, "plain.mkv", expected)
	// Each name resembles an option, a pattern or a protocol.
	names := []string{"plain.mkv", "-clip%03d é.mkv"}
	if filepath.Separator == '/' {
		names = append(names, "concat:a.mkv|b.mkv", "pipe:0")
	}
	for i, name := range names[1:] {
		requireNoError(t, os.Rename(names[i], name))
		options := []ClipOptions{{First: 3}, {First: 3, Last: 4, Grey: true}}[i%2]
		frames, _, err := readAll(t, name, options)
		requireNoError(t, err)
		if options.Grey && (len(frames) != 2 || frames[0].ColorModel() != color.GrayModel) {
			t.Errorf("%s gives %d frames, expected 2 gray ones", name, len(frames))
		} else if !options.Grey && (len(frames) != 7 || computeMeanError(frames[6], expected[8]) > 1.5) {
			t.Errorf("%s gives %d frames, expected the last 7", name, len(frames))
		}
	}
}

func TestMovieErrorsNameTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	frames, _ := street.Clip{Width: 48, Height: 36, Frames: 9, Noise: 2}.Images()
	encodeMovie(t, "whole.mkv", frames)
	whole, err := os.ReadFile("whole.mkv")
	requireNoError(t, err)
	requireNoError(t, os.WriteFile("still1.pgm", []byte("P2 2 2 255 1 2 3 4\n"), 0o666))
	for name, data := range map[string][]byte{"cut.mkv": whole[:len(whole)/2], "text.mp4": []byte("no video"), "still%d.pgm": nil} {
		requireNoError(t, os.WriteFile(name, data, 0o666))
		_, _, err := readAll(t, name, ClipOptions{})
		expectError(t, err, name, "corrupt")
	}
	const silentWAV = "RIFF\x26\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00data\x02\x00\x00\x00\x80\x80"
	requireNoError(t, os.WriteFile("audio.wav", []byte(silentWAV), 0o666))
	_, _, err = readAll(t, "audio.wav", ClipOptions{})
	expectError(t, err, "audio.wav has no video stream")
	t.Setenv("PATH", "")
	_, _, err = readAll(t, "whole.mkv", ClipOptions{})
	expectError(t, err, "whole.mkv", "install")
}

func TestMovieColorsFollowRangeAndMatrix(t *testing.T) {
	t.Chdir(t.TempDir())
	expected := image.NewRGBA(image.Rect(0, 0, 16, 16))
	copy(expected.Pix, bytes.Repeat([]byte{200, 40, 90, 255}, 16*16))
	encodeMovie(t, "full.avi", []image.Image{expected}, strings.Fields(`-pix_fmt yuv420p bt601.mkv
		-c:v ffv1 -vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p bt709.mkv
		-c:v ffv1 -vf scale=out_color_matrix=bt2020 -colorspace bt2020nc -pix_fmt yuv422p10le bt2020.mkv
		-c:v mjpeg -q:v 1`)...)
	for _, name := range []string{"bt601.mkv", "bt709.mkv", "bt2020.mkv", "full.avi"} {
		frames, _, err := readAll(t, name, ClipOptions{})
		requireNoError(t, err)
		if meanError := computeMeanError(frames[0], expected); meanError > 1.5 {
			t.Errorf("%s is off by %.1f levels", name, meanError)
		}
	}
}

func TestMovieKeepsSixteenBits(t *testing.T) {
	t.Chdir(t.TempDir())
	source, _ := street.Clip{Width: 47, Height: 35, Frames: 3, Noise: 2}.Images()
	expected := mapToGray16(source, 29000, 1.7)
	encodeMovie(t, "thermal.mkv", expected)
	frames, _, err := readAll(t, "thermal.mkv", ClipOptions{})
	requireNoError(t, err)
	if actual, ok := frames[2].(*image.Gray16); !ok || !bytes.Equal(actual.Pix, expected[2].(*image.Gray16).Pix) {
		t.Errorf("the frame is a %T, or its samples changed", frames[2])
	}
}

// encodeCutStreams writes 36 frames, with a key frame every 12, with each codec's arguments. It writes
// all but the start of stream i as cut<i>.ts, and returns the frames.
func encodeCutStreams(t *testing.T, codecs ...string) []image.Image {
	t.Helper()
	const packetSize = 188
	var args []string
	for i, codec := range codecs {
		args = append(args, strings.Fields(fmt.Sprintf("-g 12 -bf 2 -pix_fmt yuv420p -c:v %s whole%d.ts", codec, i))...)
	}
	frames, _ := street.Clip{Width: 96, Height: 64, Frames: 36, StopFrame: 40, Noise: 2}.Images()
	encodeMovie(t, args[len(args)-1], frames, args[:len(args)-1]...)
	for i := range codecs {
		whole, err := os.ReadFile(fmt.Sprintf("whole%d.ts", i))
		requireNoError(t, err)
		requireNoError(t, os.WriteFile(fmt.Sprintf("cut%d.ts", i), whole[len(whole)/packetSize/6*packetSize:], 0o666))
	}
	return frames
}

func TestStreamIsReadFromFirstKeyFrame(t *testing.T) {
	t.Chdir(t.TempDir())
	codecs := []string{"libx264 -qp 8", "mpeg2video -q:v 2", "mpeg4 -q:v 2", "libx264 -qp 8 -bf 0 -intra-refresh 1"}
	source := encodeCutStreams(t, codecs...)
	for i, codec := range codecs {
		frames, _, err := readAll(t, fmt.Sprintf("cut%d.ts", i), ClipOptions{})
		requireNoError(t, err)
		// Under intra refresh the first intact frame is within one period after the recovery point.
		firstIndex, isRefreshed := len(source)-len(frames), strings.Contains(codec, "intra-refresh")
		if firstIndex < 12 || firstIndex > 24 || firstIndex != 12 && !isRefreshed {
			t.Fatalf("%s starts at index %d, expected the key frame at 12", codec, firstIndex)
		}
		const maxError = 6.5 // levels; chroma subsampling alone gives about 5
		meanError := computeMeanError(frames[0], source[firstIndex])
		if meanError > min(maxError, computeMeanError(frames[0], source[firstIndex+1])) {
			t.Errorf("%s: the first frame is off by %.1f levels", codec, meanError)
		}
	}
}

func TestFFmpegUsageErrorIsNotCorruption(t *testing.T) {
	if filepath.Separator != '/' {
		t.Skip("the mock is a shell script")
	}
	directory := newDirectory(t, map[string][]byte{"valid.mp4": nil})
	mock := "#!/bin/sh\necho \"[error] Unrecognized option 'fps_mode'.\" >&2\nexit 1\n"
	requireNoError(t, os.WriteFile(filepath.Join(directory, "ffmpeg"), []byte(mock), 0o777))
	t.Setenv("PATH", directory)
	_, _, err := readAll(t, filepath.Join(directory, "valid.mp4"), ClipOptions{})
	expectError(t, err, "Unrecognized option 'fps_mode'", "version 5.1 or later")
	if err != nil && strings.Contains(err.Error(), "corrupt") {
		t.Errorf("the error reports a corrupt file: %v", err)
	}
}

// TestFFmpegVersionsGiveSameMasks compares the ffmpeg on PATH with the one in the directory VARFIT_OTHER_FFMPEG.
func TestFFmpegVersionsGiveSameMasks(t *testing.T) {
	directories := []string{os.Getenv("PATH"), os.Getenv("VARFIT_OTHER_FFMPEG")}
	if directories[1] == "" {
		t.Skip("VARFIT_OTHER_FFMPEG is not set")
	}
	t.Chdir(t.TempDir())
	frames, _ := street.Clip{Width: 96, Height: 64, Frames: 30, StopFrame: 40, Noise: 2}.Images()
	encodeCutStreams(t, "libx264", "mpeg4 -bf 0 -q:v 8")
	names := []string{"cut0.ts", "cut1.ts"}
	for _, format := range []string{
		"libx264:yuv420p", "libx264:yuv422p", "libx264:yuv420p10le", "libx264:yuv422p10le", "mpeg4:yuv420p", "msmpeg4:yuv420p", "mjpeg:yuvj422p",
		"ffv1:yuv411p", "ffv1:bgr0", "ffv1:gbrp16le", "ffv1:gray", "ffv1:gray12le", "png:pal8", "rawvideo:yuyv422", "rawvideo:nv12",
	} {
		codec, pixelFormat, _ := strings.Cut(format, ":")
		names = append(names, codec+"-"+pixelFormat+".mkv")
		encodeMovie(t, names[len(names)-1], frames, "-c:v", codec, "-pix_fmt", pixelFormat, "-colorspace", "bt709")
	}
	for _, name := range names {
		var outputs [2][]byte
		area := 0
		for i, directory := range directories {
			t.Setenv("PATH", directory)
			clip, err := Open(t.Context(), name, ClipOptions{})
			requireNoError(t, err)
			forEachResult(t, clip, Options{}, func(r Result) {
				outputs[i] = slices.Concat(outputs[i], r.frame, r.Mask().Pix)
				area += r.mask.getArea()
			})
			requireNoError(t, clip.Close())
		}
		if !bytes.Equal(outputs[0], outputs[1]) || area == 0 {
			t.Errorf("%s: the frames or the masks differ, or the masks are empty (area %d)", name, area)
		}
	}
}
