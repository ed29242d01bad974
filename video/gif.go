package video

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/gif"
	"io"
	"os"
)

// The bytes that open the blocks of a GIF.
const (
	gifExtension = 0x21
	gifImage     = 0x2C
	gifTrailer   = 0x3B
)

// gifSource is a GIF read a frame at a time. Package gif decodes only whole files, whose frames
// would all be in memory at once, so each frame's blocks are handed to it as a GIF of their own.
type gifSource struct {
	*os.File
	reader       *bufio.Reader
	blocks       bytes.Buffer // the file's header, then one frame
	headerLength int
	canvas       *image.RGBA
}

func (c *Clip) openGIF() (err error) {
	if c.layout, err = readHeader(c.path); err != nil {
		return err
	}
	file, err := os.Open(c.path)
	if err != nil {
		return err
	}
	a := &gifSource{File: file, reader: bufio.NewReader(file), canvas: image.NewRGBA(c.getBounds())}
	if err := a.copyDescriptor(13, 10); err != nil {
		return errors.Join(newCorruptError(c.path, err), file.Close())
	}
	a.headerLength, c.source = a.blocks.Len(), a
	return nil
}

func (a *gifSource) readFrames(ctx context.Context, l layout, frames []packedFrame) (int, error) {
	return readSequentially(ctx, frames, func(dst packedFrame) error {
		single, err := a.decodeFrame()
		if err != nil {
			return newCorruptError(a.Name(), err)
		}
		if single == nil {
			return io.EOF
		}
		patch := single.Image[0]
		restored := image.NewRGBA(patch.Rect) // clear, which is what gif.DisposalBackground leaves
		if single.Disposal[0] == gif.DisposalPrevious {
			draw.Draw(restored, patch.Rect, a.canvas, patch.Rect.Min, draw.Src)
		}
		draw.Draw(a.canvas, patch.Rect, patch, patch.Rect.Min, draw.Over)
		if dst != nil {
			l.storeImage(dst, a.canvas)
		}
		if single.Disposal[0] == gif.DisposalPrevious || single.Disposal[0] == gif.DisposalBackground {
			draw.Draw(a.canvas, patch.Rect, restored, patch.Rect.Min, draw.Src)
		}
		return nil
	})
}

// decodeFrame returns the next frame as a GIF of one image, or nil after the last.
func (a *gifSource) decodeFrame() (*gif.GIF, error) {
	a.blocks.Truncate(a.headerLength)
	for {
		kind, err := a.copyBytes(1)
		if err != nil {
			return nil, err
		}
		switch kind[0] {
		case gifTrailer:
			return nil, nil
		case gifExtension:
			if err := a.copySubBlocks(); err != nil {
				return nil, err
			}
		case gifImage:
			if err := cmp.Or(a.copyDescriptor(9, 8), a.copySubBlocks()); err != nil {
				return nil, err
			}
			return gif.DecodeAll(bytes.NewReader(append(a.blocks.Bytes(), gifTrailer)))
		default:
			return nil, fmt.Errorf("unknown block %#x", kind[0])
		}
	}
}

// copyBytes copies n bytes from the file to the blocks, and returns them.
func (a *gifSource) copyBytes(n int) ([]byte, error) {
	if _, err := io.CopyN(&a.blocks, a.reader, int64(n)); err != nil {
		return nil, err
	}
	return a.blocks.Bytes()[a.blocks.Len()-n:], nil
}

// copyDescriptor copies n bytes, and the palette that the flags among them may announce.
func (a *gifSource) copyDescriptor(n, flags int) error {
	fields, err := a.copyBytes(n)
	if err == nil && fields[flags]&0x80 != 0 {
		_, err = a.copyBytes(3 * (2 << (fields[flags] & 7)))
	}
	return err
}

// copySubBlocks copies one byte, then sub-blocks that each begin with their length, up to an empty one.
func (a *gifSource) copySubBlocks() error {
	for length := 1; length > 0; {
		subBlock, err := a.copyBytes(length + 1) // with the next one's length
		if err != nil {
			return err
		}
		length = int(subBlock[length])
	}
	return nil
}
