package video

import (
	"bytes"
	"cmp"
	"errors"
	"image"
	"image/color"
	"image/png"
	"io/fs"
	"os"
)

// An imageWriter writes PNG files of one size, and keeps its buffers from one to the next.
type imageWriter struct {
	file      bytes.Buffer
	encoder   *png.EncoderBuffer
	mask      *image.Paletted
	emptyMask []byte // the file of a mask without foreground, which many frames share
}

// Get and Put make an imageWriter its own png.EncoderBufferPool.
func (w *imageWriter) Get() *png.EncoderBuffer  { return w.encoder }
func (w *imageWriter) Put(b *png.EncoderBuffer) { w.encoder = b }

func (w *imageWriter) writePart(path string, r Result, part Part) error {
	isEmptyMask := part == Masks && r.mask.getArea() == 0
	if isEmptyMask && w.emptyMask != nil {
		return replaceFile(path, w.emptyMask)
	}
	w.file.Reset()
	encoder := png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: w}
	if err := encoder.Encode(&w.file, w.getImage(r, part)); err != nil {
		return err
	}
	if isEmptyMask {
		w.emptyMask = bytes.Clone(w.file.Bytes())
	}
	return replaceFile(path, w.file.Bytes())
}

// replaceFile writes a new file at path. It removes any old one first, which preserves the target of a link.
func replaceFile(path string, data []byte) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := os.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrExist) {
		if err := os.Remove(path); err != nil {
			return err
		}
		file, err = os.OpenFile(path, flags, 0o666)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// getImage returns a part in the form that package png encodes fastest.
func (w *imageWriter) getImage(r Result, part Part) image.Image {
	switch {
	case part == Foreground:
		return r.Foreground()
	case part == Background && (r.layout.planes == 1 || r.layout.deep):
		return r.Background()
	case part == Background:
		return convertToRGBA(r.Background())
	}
	// With a palette of every gray in order, a mask's bytes read as 0 and 255 whether or not a reader
	// applies the palette, and the encoder skips its search for the best filter of each row.
	if w.mask == nil {
		grays := make(color.Palette, 256)
		for level := range grays {
			grays[level] = color.NRGBA{uint8(level), uint8(level), uint8(level), 255}
		}
		w.mask = image.NewPaletted(r.layout.getBounds(), grays)
	}
	r.mask.unpack(w.mask.Pix)
	return w.mask
}
