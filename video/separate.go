package video

import (
	"cmp"
	"context"
	"errors"
	"image"
	"image/draw"
	"io"
	"iter"

	"github.com/varfit/varfit/internal/option"
)

// A Method is a way to split a chunk of frames into low-rank and sparse parts.
type Method int

const (
	// Track carries a low-rank background from chunk to chunk and thresholds the residual.
	Track Method = iota
	// AltPGD is the estimator of Lv, Cui and Liu on each chunk, with radii from the temporal median.
	AltPGD
	// AltPGDValidated is AltPGD with radii cross-validated on held-out pixels, as published.
	AltPGDValidated
)

// Defaults of Options.
const (
	DefaultChunk = 200
	DefaultHold  = 5000
)

// MaxFrames is the largest value of the options that count frames: Chunk, Hold, First and Last.
const MaxFrames = 1_000_000_000

// Options configures Separate. The zero value is the recommended default.
type Options struct {
	Method Method
	// Chunk is how many frames are processed at once; a quarter as many more are read ahead. Zero means
	// DefaultChunk, or fewer of frames so large that this many would take over 256 MB.
	Chunk int
	// Hold is for how many frames Track keeps a stationary object in the foreground, before it
	// becomes background at the start of the next chunk. Zero means DefaultHold.
	Hold int
	// Seed picks the pixels that AltPGDValidated holds out.
	Seed uint64
}

// A separator splits each chunk of a clip in turn.
type separator interface {
	// separateChunk returns the decompositions of frames[:newCount], which stay valid until the next
	// call. In a short last chunk, the frames after those are the end of the previous chunk.
	separateChunk(ctx context.Context, frames []packedFrame, newCount int) ([]decomposition, error)
}

// A decomposition is the low-rank part of one frame, and the support of its sparse part.
type decomposition struct {
	renderBackground func() frame // safe for concurrent use
	mask             bitmap
}

// Separate splits a clip into background and foreground, and yields the results a chunk at a time.
// They are valid until the next chunk is requested. An error ends the sequence, and may follow
// results that were read before the fault.
func Separate(ctx context.Context, clip *Clip, options Options) iter.Seq2[[]Result, error] {
	return func(yield func([]Result, error) bool) {
		if err := clip.separateChunks(ctx, options, func(chunk []Result) bool { return yield(chunk, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (c *Clip) separateChunks(ctx context.Context, options Options, yield func([]Result) bool) error {
	if c.position > 0 {
		return errors.New("a clip can be read only once")
	}
	reader, err := c.newChunkReader(options)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer reader.prefetch.Wait()
	defer cancel()
	var method separator
	for filledCount := 0; ; {
		newCount, readErr := reader.readChunk(ctx)
		filledCount = max(filledCount, newCount)
		frames, firstNumber := reader.frames[:filledCount], c.position-newCount+1
		if newCount > 0 {
			if method == nil {
				c.sampleScale = c.estimateScale(frames)
				method = newSeparator(c.layout, options)
			}
			if readErr == nil {
				reader.startPrefetch(ctx)
			}
			parts, err := method.separateChunk(ctx, frames, newCount)
			if err != nil || !yield(c.newResults(firstNumber, frames, parts)) {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

func (o Options) validate() error {
	if o.Method < Track || o.Method > AltPGDValidated {
		return &option.Error{Field: "Method", Value: int(o.Method), Constraint: "must be Track, AltPGD or AltPGDValidated"}
	}
	return cmp.Or(checkFrameCount("Chunk", o.Chunk), checkFrameCount("Hold", o.Hold))
}

func newSeparator(l layout, options Options) separator {
	if options.Method == Track {
		return &tracker{layout: l, hold: cmp.Or(options.Hold, DefaultHold)}
	}
	return altPGD{layout: l, isValidated: options.Method == AltPGDValidated, seed: options.Seed}
}

// newResults numbers and names the frames of a chunk.
func (c *Clip) newResults(firstNumber int, frames []packedFrame, parts []decomposition) []Result {
	results := make([]Result, len(parts))
	for i, part := range parts {
		number := firstNumber + i
		results[i] = Result{Number: number, Name: c.getName(number), layout: c.layout, frame: frames[i], decomposition: part}
	}
	return results
}

// A Result is one frame and its parts. Its images are made on request, and have 16 bits a sample
// if the clip has more than 8.
type Result struct {
	Number int    // the frame's index in its directory or file, from 1
	Name   string // its file's name without the extension, or "frame000001" and so on

	layout layout
	frame  packedFrame
	decomposition
}

// Frame returns a view of the frame as it was read.
func (r Result) Frame() image.Image { return r.layout.getImage(r.frame) }

// Background returns the frame's low-rank part: the empty scene under the frame's illumination and camera motion.
func (r Result) Background() image.Image {
	return r.layout.getImage(r.layout.packFrame(r.renderBackground()))
}

// Mask returns an image that is 255 on the foreground and 0 elsewhere.
func (r Result) Mask() *image.Gray {
	mask := image.NewGray(r.layout.getBounds())
	r.mask.unpack(mask.Pix)
	return mask
}

// Foreground returns the frame where the mask is set, on black.
func (r Result) Foreground() image.Image {
	var dst draw.Image
	switch bounds := r.layout.getBounds(); {
	case r.layout.planes == 1 && r.layout.deep:
		dst = image.NewGray16(bounds)
	case r.layout.planes == 1:
		dst = image.NewGray(bounds)
	case r.layout.deep:
		dst = image.NewRGBA64(bounds)
	default:
		dst = image.NewRGBA(bounds)
	}
	if r.layout.planes > 1 {
		draw.Draw(dst, dst.Bounds(), image.Black, image.Point{}, draw.Src)
	}
	src := r.Frame()
	for _, run := range r.mask.getRuns() {
		strip := image.Rect(run.from, run.y, run.to, run.y+1)
		draw.Draw(dst, strip, src, strip.Min, draw.Src)
	}
	return dst
}
