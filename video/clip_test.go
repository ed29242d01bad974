package video

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newDirectory makes a directory of the given files.
func newDirectory(t *testing.T, files map[string][]byte) string {
	t.Helper()
	directory := t.TempDir()
	for name, data := range files {
		requireNoError(t, os.WriteFile(filepath.Join(directory, name), data, 0o666))
	}
	return directory
}

func encodeImage(t *testing.T, format string, img image.Image) []byte {
	t.Helper()
	var data bytes.Buffer
	if format == "jpeg" {
		requireNoError(t, jpeg.Encode(&data, img, &jpeg.Options{Quality: 95}))
	} else {
		requireNoError(t, png.Encode(&data, img))
	}
	return data.Bytes()
}

// readAll returns copies of the frames at path, with their names.
func readAll(t *testing.T, path string, options ClipOptions) (frames []image.Image, names []string, err error) {
	t.Helper()
	clip, err := Open(t.Context(), path, options)
	if err != nil {
		return nil, nil, err
	}
	defer clip.Close()
	for {
		chunk := []packedFrame{clip.newPackedFrame(), clip.newPackedFrame(), clip.newPackedFrame()}
		count, err := clip.readFrames(t.Context(), chunk)
		for i, f := range chunk[:count] {
			frames, names = append(frames, clip.getImage(f)), append(names, clip.getName(clip.position-count+i+1))
		}
		if errors.Is(err, io.EOF) {
			return frames, names, nil
		} else if err != nil {
			return frames, names, err
		}
	}
}

func expectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error should say %q, and is: %v", phrase, err)
		}
	}
}

func TestDirectoryIsReadInNaturalOrder(t *testing.T) {
	expected := []string{"a", "frame1", "Frame2", "frame2b", "frame03", "frame10", "frame99999999999999999999", "g1"}
	files := map[string][]byte{"notes.txt": nil, "._frame1.png": nil}
	for _, name := range expected {
		files[name+".PNG"] = encodeImage(t, "png", image.NewGray(image.Rect(0, 0, 3, 3)))
	}
	directory := newDirectory(t, files)
	for options, expected := range map[ClipOptions][]string{{}: expected, {First: 2, Last: 5}: expected[1:5], {First: 8, Last: 20}: expected[7:]} {
		if _, names, err := readAll(t, directory, options); err != nil || !slices.Equal(names, expected) {
			t.Errorf("%+v reads %v (%v), expected %v", options, names, err, expected)
		}
	}
	_, _, err := readAll(t, directory, ClipOptions{First: 9})
	expectError(t, err, "has 8 frames")
}

func TestDirectoryKeepsColorAfterGrayFrame(t *testing.T) {
	rgb, _ := shortClip.Draw(60, true)
	deep := image.NewGray16(rgb.Rect)
	deep.SetGray16(1, 1, color.Gray16{Y: 0x8080})
	directory := newDirectory(t, map[string][]byte{"1.png": encodeImage(t, "png", deep), "2.png": encodeImage(t, "png", rgb), "3.jpg": encodeImage(t, "jpeg", rgb)})
	frames, _, err := readAll(t, directory, ClipOptions{})
	requireNoError(t, err)
	if a, b, c := computeMeanError(frames[0], deep), computeMeanError(frames[1], rgb), computeMeanError(frames[2], rgb); a > 0 || b > 0.6 || c > 5 {
		t.Errorf("the frames are off by %.2f, %.2f and %.2f levels", a, b, c)
	}
}

func TestDirectoryErrorsNameTheFile(t *testing.T) {
	img, _ := shortClip.Draw(0, true)
	valid := encodeImage(t, "jpeg", img)
	oversized := encodeImage(t, "png", img)
	copy(oversized[16:], []byte{0, 1, 0, 0, 0, 1, 0, 0})
	binary.BigEndian.PutUint32(oversized[29:], crc32.ChecksumIEEE(oversized[12:29]))
	for name, c := range map[string]struct {
		data   []byte
		phrase string
	}{
		"empty.jpg":     {nil, "corrupt"},
		"text.png":      {[]byte("not an image"), "corrupt"},
		"cut.jpg":       {valid[:len(valid)/2], "corrupt"},
		"small.png":     {encodeImage(t, "png", image.NewGray(image.Rect(0, 0, 5, 4))), "is 5×4"},
		"oversized.png": {oversized, "65536×65536"},
		"A.png":         {encodeImage(t, "png", img), "would both be written"},
	} {
		_, _, err := readAll(t, newDirectory(t, map[string][]byte{"a.jpg": valid, name: c.data}), ClipOptions{})
		expectError(t, err, name, c.phrase)
	}
	empty := t.TempDir()
	_, _, err := readAll(t, empty, ClipOptions{})
	expectError(t, err, empty, "no JPEG or PNG")
}

func TestGIFFramesAreComposed(t *testing.T) {
	black, white, red := color.RGBA{A: 255}, color.RGBA{255, 255, 255, 255}, color.RGBA{R: 255, A: 255}
	patch := func(from int, colors ...color.Color) *image.Paletted {
		img := image.NewPaletted(image.Rect(from, 0, from+len(colors), 1), colors)
		for i := range img.Pix {
			img.Pix[i] = uint8(i)
		}
		return img
	}
	var data bytes.Buffer
	requireNoError(t, gif.EncodeAll(&data, &gif.GIF{
		Image:    []*image.Paletted{patch(0, white, white, white), patch(0, red, color.Transparent), patch(1, red), patch(2, red)},
		Disposal: []byte{gif.DisposalNone, gif.DisposalPrevious, gif.DisposalBackground, gif.DisposalNone},
		Delay:    make([]int, 4),
		Config:   image.Config{Width: 3, Height: 1, ColorModel: color.Palette(palette.WebSafe)},
	}))
	directory := newDirectory(t, map[string][]byte{"whole.gif": data.Bytes(), "cut.gif": data.Bytes()[:data.Len()-4]})
	frames, names, err := readAll(t, filepath.Join(directory, "whole.gif"), ClipOptions{First: 2})
	requireNoError(t, err)
	if !slices.Equal(names, []string{"frame000002", "frame000003", "frame000004"}) {
		t.Fatalf("read %v", names)
	}
	for i, expected := range []image.Image{patch(0, red, white, white), patch(0, white, red, white), patch(0, white, black, red)} {
		if e := computeMeanError(frames[i], expected); e > 0.5 {
			t.Errorf("%s is off by %.1f levels", names[i], e)
		}
	}
	_, _, err = readAll(t, filepath.Join(directory, "cut.gif"), ClipOptions{})
	expectError(t, err, "cut.gif", "corrupt")
}

// The lengths and ranges end before, within and after the prefetched part of a chunk.
func TestPrefetchPreservesFrameOrder(t *testing.T) {
	var images []image.Image
	for i := range 21 {
		images = append(images, &image.Gray{Pix: []uint8{uint8(i + 1)}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)})
	}
	for last := 9; last <= len(images); last++ {
		clip, err := FromImages(images, ClipOptions{First: 2, Last: last})
		requireNoError(t, err)
		expectedNumber := 2
		forEachResult(t, clip, Options{Chunk: 8}, func(r Result) {
			if r.Number != expectedNumber || int(r.frame[0]) != expectedNumber {
				t.Fatalf("with Last = %d, result %d holds frame %d, expected %d", last, r.Number, r.frame[0], expectedNumber)
			}
			expectedNumber++
		})
		if expectedNumber != last+1 {
			t.Errorf("with Last = %d, the last frame is %d", last, expectedNumber-1)
		}
	}
}
