package video

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/option"
)

// ClipOptions says what to read of a clip. The zero value reads all of it as it is.
type ClipOptions struct {
	Grey        bool // drop the color
	First, Last int  // the frames to read, counted from 1; zero leaves that end open
}

// A Clip is a sequence of frames of one size, which can be read once.
type Clip struct {
	layout
	source      source
	path        string
	files       []string // every file that the clip is read from
	names       []string // the frames' names, if they have their own
	rate        string   // frames a second, as a ratio such as 30000:1001
	length      int      // frames in the source, or zero if unknown
	first, last int      // as in ClipOptions, but first is at least 1
	position    int      // frames of the source read or skipped
}

// A source delivers frames in order.
type source interface {
	// readFrames fills frames, and returns how many it filled: all, unless there is an error,
	// which is io.EOF at the end. A nil frame is skipped.
	readFrames(ctx context.Context, l layout, frames []packedFrame) (int, error)
	io.Closer
}

// defaultRate is the frame rate of a clip that states none.
const defaultRate = "25:1"

// Open opens a directory of JPEG or PNG frames, which are read in natural order (frame2 before
// frame10), an animated GIF, or a video that the ffmpeg program can read. Errors, here or when
// the clip is read, name the file that caused them. The caller closes the clip.
func Open(ctx context.Context, path string, options ClipOptions) (*Clip, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	clip := &Clip{path: path, files: []string{path}, rate: defaultRate}
	switch {
	case info.IsDir():
		err = clip.openDirectory(ctx)
	case isFrameFile(path):
		err = fmt.Errorf("%s is a single image: give the directory that holds the frames", path)
	case strings.EqualFold(filepath.Ext(path), ".gif"):
		err = clip.openGIF()
	default:
		err = clip.openMovie(ctx, info.Mode().IsRegular())
	}
	if err != nil {
		return nil, err
	}
	clip.applyOptions(options)
	return clip, nil
}

// FromImages returns a clip of images held in memory. It fails unless there is at least one
// and all have the same size.
func FromImages(images []image.Image, options ClipOptions) (*Clip, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if len(images) == 0 || slices.Contains(images, nil) {
		return nil, errors.New("a clip needs at least one image, and none that is nil")
	}
	l := getLayout(images[0])
	if err := checkSize(l.width, l.height); err != nil {
		return nil, fmt.Errorf("image 1 %w", err)
	}
	for i, img := range images {
		if size := img.Bounds().Size(); size != l.getBounds().Max {
			return nil, fmt.Errorf("image %d is %d×%d, but image 1 is %d×%d", i+1, size.X, size.Y, l.width, l.height)
		}
		l.includeFormat(getLayout(img))
	}
	load := func(i int) (image.Image, error) { return images[i], nil }
	clip := &Clip{layout: l, source: &imageSource{count: len(images), load: load}, path: "the clip", rate: defaultRate, length: len(images)}
	clip.applyOptions(options)
	return clip, nil
}

func (o ClipOptions) validate() error {
	if o.Last > 0 && o.Last < o.First {
		return &option.Error{Field: "Last", Value: o.Last, Constraint: fmt.Sprintf("must be at least {First}, which is %d", o.First)}
	}
	return cmp.Or(checkFrameCount("First", o.First), checkFrameCount("Last", o.Last))
}

// checkFrameCount checks an option that counts frames, and for which zero selects the default.
func checkFrameCount(field string, value int) error {
	if value < 0 || value > MaxFrames {
		return &option.Error{Field: field, Value: value, Constraint: fmt.Sprintf("must be between 1 and %d", MaxFrames)}
	}
	return nil
}

func (c *Clip) applyOptions(options ClipOptions) {
	c.first, c.last = max(1, options.First), options.Last
	if options.Grey {
		c.planes = 1
	}
}

// Size returns the width and height of the frames.
func (c *Clip) Size() image.Point { return c.getBounds().Max }

// Len returns how many frames will be read, or zero if only reading them will tell.
func (c *Clip) Len() int {
	last := c.length
	if c.last > 0 {
		last = min(last, c.last)
	}
	return max(0, last-c.first+1)
}

// Close releases the clip's file or decoder.
func (c *Clip) Close() error { return c.source.Close() }

// getName returns the name of a frame, counted from 1.
func (c *Clip) getName(number int) string {
	if c.names != nil {
		return c.names[number-1]
	}
	return fmt.Sprintf("frame%06d", number)
}

// readFrames is source.readFrames within the range of frames that was requested.
func (c *Clip) readFrames(ctx context.Context, frames []packedFrame) (n int, err error) {
	for c.position < c.first-1 && err == nil {
		n, err = c.source.readFrames(ctx, c.layout, []packedFrame{nil})
		c.position += n
	}
	if c.last > 0 {
		frames = frames[:min(len(frames), c.last-c.position)]
	}
	n = 0
	if err == nil {
		n, err = c.source.readFrames(ctx, c.layout, frames)
		c.position += n
	}
	switch {
	case errors.Is(err, io.EOF) && c.position < c.first:
		return 0, fmt.Errorf("%s has %d frames, so there is no frame %d", c.path, c.position, c.first)
	case err == nil && c.position == c.last:
		return n, io.EOF
	}
	return n, err
}

// readSequentially is source.readFrames for a source that must be decoded one frame after another.
func readSequentially(ctx context.Context, frames []packedFrame, next func(dst packedFrame) error) (int, error) {
	for i, f := range frames {
		if err := ctx.Err(); err != nil {
			return i, err
		}
		if err := next(f); err != nil {
			return i, err
		}
	}
	return len(frames), nil
}
