package video

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/draw"
	"io"
	"math"
	"os"
	"path/filepath"
)

// sideBySide has ffmpeg encode frame, background and foreground in a row. The video gets its name
// only once it is complete.
type sideBySide struct {
	path, temporaryPath string
	encoder             *ffmpeg
	pipe                io.WriteCloser
	canvas              *image.RGBA
}

func startSideBySide(ctx context.Context, path string, clip *Clip) (s *sideBySide, err error) {
	s = &sideBySide{
		path:          path,
		temporaryPath: fmt.Sprintf("%s.%d.part", path, os.Getpid()),
		canvas:        image.NewRGBA(image.Rect(0, 0, 3*clip.width, clip.height)),
	}
	s.encoder, err = newFFmpeg(ctx,
		"-f", "rawvideo", "-pixel_format", "rgba", "-video_size", fmt.Sprintf("%dx%d", 3*clip.width, clip.height),
		"-framerate", clip.rate, "-i", "pipe:0",
		"-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,format=yuv420p", // what every player can show
		"-threads", "4", // the encoder's bytes depend on this number
		"-colorspace", "smpte170m", "-f", "mp4", "-y", "file:"+s.temporaryPath)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	s.pipe, err = s.encoder.StdinPipe()
	if err != nil {
		return nil, err
	}
	return s, s.encoder.Start()
}

func (s *sideBySide) addFrame(r Result) error {
	for i, panel := range []image.Image{r.Frame(), r.Background(), r.Foreground()} {
		if r.layout.deep {
			panel = stretchContrast(panel, r.layout.sampleScale)
		}
		draw.Draw(s.canvas, panel.Bounds().Add(image.Pt(i*r.layout.width, 0)), panel, image.Point{}, draw.Src)
	}
	if _, err := s.pipe.Write(s.canvas.Pix); err != nil {
		return fmt.Errorf("writing %s: %w", s.path, cmp.Or(s.encoder.waitForExit(), err))
	}
	return nil
}

// stretchContrast maps the range of a 16-bit image's content to 8 bits. Unscaled, 12-bit data would look black.
func stretchContrast(img image.Image, scale sampleScale) image.Image {
	src, dst := image.NewRGBA64(img.Bounds()), image.NewRGBA(img.Bounds())
	draw.Draw(src, src.Rect, img, image.Point{}, draw.Src)
	gain := math.MaxUint8 / (min(scale.white, math.MaxUint16) - scale.black)
	for i := range dst.Pix {
		dst.Pix[i] = uint8(min(max(gain*(float32(binary.BigEndian.Uint16(src.Pix[2*i:]))-scale.black)+0.5, 0), math.MaxUint8))
	}
	return dst
}

func (s *sideBySide) commit() error {
	if err := cmp.Or(s.pipe.Close(), s.encoder.waitForExit()); err != nil {
		return fmt.Errorf("writing %s: %w", s.path, err)
	}
	return os.Rename(s.temporaryPath, s.path)
}

// discard drops the video, unless it was committed.
func (s *sideBySide) discard() {
	s.encoder.killProcess()
	os.Remove(s.temporaryPath)
}
