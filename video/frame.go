package video

import (
	"encoding/binary"
	"fmt"
	"image"
	"math"

	"github.com/varfit/varfit/internal/linalg"
)

// maxPixels is the size of the largest frame that is read: a little over 8K.
const maxPixels = 8192 * 4320

// A frame is the samples of one image: the luma plane row by row, then any Cb and Cr planes.
// JPEG and video store images this way, so most input needs no color conversion.
type frame []uint16

// A packedFrame is a frame as a chunk stores it: one byte a sample, or two, big-endian, if the layout is deep.
type packedFrame []uint8

// A layout says how a frame's samples are arranged, and what their values mean.
type layout struct {
	width, height int
	planes        int  // 1 for gray, 3 for color
	shift         int  // 1 if a chroma sample covers 2×2 pixels, otherwise 0
	deep          bool // samples have 16 bits, not 8
	sampleScale        // set from the first chunk
}

// checkSize rejects a declared size before anything is allocated for it.
func checkSize(width, height int) error {
	if width < 1 || height < 1 || width > maxPixels/height {
		return fmt.Errorf("declares a size of %d×%d, but a frame has from 1 to %d pixels", width, height, maxPixels)
	}
	return nil
}

func (l layout) getBounds() image.Rectangle { return image.Rect(0, 0, l.width, l.height) }

func (l layout) countPixels() int { return l.width * l.height }

func (l layout) countSamples() int {
	width, height := l.getPlaneSize(1)
	return l.countPixels() + (l.planes-1)*width*height
}

// getSampleSize returns the bytes of one packed sample.
func (l layout) getSampleSize() int {
	if l.deep {
		return 2
	}
	return 1
}

func (l layout) getMaxSample() int { return 1<<(8*l.getSampleSize()) - 1 }

// getNeutralChroma returns the chroma of a gray pixel.
func (l layout) getNeutralChroma() int { return l.getMaxSample()/2 + 1 }

// getOrigin returns the value of a plane's samples at zero illumination.
func (l layout) getOrigin(plane int) float32 {
	if plane == 0 {
		return l.black
	}
	return float32(l.getNeutralChroma())
}

// getUnit returns the length, in pixels, of the smallest detail that matters: 1 at 320×240, and at most 16.
func (l layout) getUnit() int { return min(max(1, (min(l.width, l.height)+120)/240), 16) }

// getShift returns how far to shift a pixel's coordinates to find its sample in a plane.
func (l layout) getShift(plane int) int { return min(plane, l.shift) }

func (l layout) getPlaneSize(plane int) (width, height int) {
	shift := l.getShift(plane)
	return (l.width + shift) >> shift, (l.height + shift) >> shift
}

// getRowRange returns the range of samples that make row y of a plane.
func (l layout) getRowRange(plane, y int) (from, to int) {
	if plane == 0 {
		return y * l.width, (y + 1) * l.width
	}
	width, height := (l.width+l.shift)>>l.shift, (l.height+l.shift)>>l.shift
	from = l.width*l.height + ((plane-1)*height+y)*width
	return from, from + width
}

// getPlaneRange returns the range of samples that make a plane.
func (l layout) getPlaneRange(plane int) (from, to int) {
	width, height := l.getPlaneSize(plane)
	from, _ = l.getRowRange(plane, 0)
	return from, from + width*height
}

// getIndex returns the index of the sample that a plane holds for pixel (x, y).
func (l layout) getIndex(plane, x, y int) int {
	shift := l.getShift(plane)
	from, _ := l.getRowRange(plane, y>>shift)
	return from + x>>shift
}

// getRunRange returns the range of samples that a plane holds for a run.
func (l layout) getRunRange(plane int, r run) (from, to int) {
	return l.getIndex(plane, r.from, r.y), l.getIndex(plane, r.to-1, r.y) + 1
}

// newBitmap returns the empty set of a frame's pixels.
func (l layout) newBitmap() bitmap { return newBitmap(l.width, l.height) }

func (l layout) newFrame() frame { return make(frame, l.countSamples()) }

func (l layout) newPackedFrame() packedFrame {
	return make(packedFrame, l.countSamples()*l.getSampleSize())
}

// forEachRange visits, plane by plane, the ranges of samples that hold the pixels of runs.
// A range of chroma may be visited twice.
func (l layout) forEachRange(runs []run, visit func(from, to int)) {
	for plane := range l.planes {
		for _, r := range runs {
			visit(l.getRunRange(plane, r))
		}
	}
}

// copyRuns copies the pixels of runs from src to dst.
func (l layout) copyRuns(dst, src frame, runs []run) {
	l.forEachRange(runs, func(from, to int) { copy(dst[from:to], src[from:to]) })
}

// getSample returns sample i of a packed frame.
func (l layout) getSample(src packedFrame, i int) uint16 {
	if l.deep {
		return binary.BigEndian.Uint16(src[2*i:])
	}
	return uint16(src[i])
}

// setSample sets sample i of a deep packed frame to the integer nearest value, clamped to 16 bits.
func (p packedFrame) setSample(i int, value float32) {
	binary.BigEndian.PutUint16(p[2*i:], uint16(min(max(value, 0), math.MaxUint16)+0.5))
}

// unpackFrame fills dst with the first samples of src, and returns dst.
func (l layout) unpackFrame(dst frame, src packedFrame) frame {
	if !l.deep {
		linalg.WidenBytes(dst, src)
		return dst
	}
	for i := range dst {
		dst[i] = binary.BigEndian.Uint16(src[2*i:])
	}
	return dst
}

func (l layout) packFrame(src frame) packedFrame {
	dst := l.newPackedFrame()
	for i, sample := range src {
		if l.deep {
			binary.BigEndian.PutUint16(dst[2*i:], sample)
		} else {
			dst[i] = uint8(sample)
		}
	}
	return dst
}
