package video

import (
	"iter"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// A transform is an affine displacement: the pixel (x, y) of the model is at
// (x + t[0] + t[1]·x + t[2]·y, y + t[3] + t[4]·x + t[5]·y) in a frame. The zero value is the identity.
type transform [6]float64

func (t transform) mapPoint(x, y float64) (float64, float64) {
	return x + t[0] + t[1]*x + t[2]*y, y + t[3] + t[4]*x + t[5]*y
}

func (t transform) getInverse() transform {
	determinant := (1+t[1])*(1+t[5]) - t[2]*t[4]
	xx, xy, yx, yy := (1+t[5])/determinant, -t[2]/determinant, -t[4]/determinant, (1+t[1])/determinant
	return transform{-xx*t[0] - xy*t[3], xx - 1, xy, -yx*t[0] - yy*t[3], yx, yy - 1}
}

// rescale returns t for an image that is resized by factor.
func (t transform) rescale(factor float64) transform {
	origin := (1/factor - 1) / 2 // the position of the resized image's first pixel
	x, y := t.mapPoint(origin, origin)
	t[0], t[3] = (x-origin)*factor, (y-origin)*factor
	return t
}

// getMaxDisplacement returns how far t moves a corner of the frame, in pixels.
func (l layout) getMaxDisplacement(t transform) (distance float64) {
	for corner := range 4 {
		x, y := float64(corner%2*l.width), float64(corner/2*l.height)
		mappedX, mappedY := t.mapPoint(x, y)
		distance = max(distance, math.Hypot(mappedX-x, mappedY-y))
	}
	return distance
}

// A planeView is one plane of a frame.
type planeView struct {
	samples       []uint16
	width, height int
}

func (l layout) getPlaneView(f frame, plane int) planeView {
	from, to := l.getPlaneRange(plane)
	width, height := l.getPlaneSize(plane)
	return planeView{f[from:to], width, height}
}

// The precision of fixed-point coordinates.
const (
	fractionBits = 24
	fixedOne     = 1 << fractionBits
)

func convertToFixed(coordinate float64) int64 { return int64(coordinate * fixedOne) }

// countSteps returns for how many steps a fixed-point coordinate keeps its integer part, counting its start.
func countSteps(coordinate, step int64) int {
	switch fraction := coordinate & (fixedOne - 1); {
	case step > 0:
		return int((fixedOne-1-fraction)/step) + 1
	case step < 0:
		return int(fraction/-step) + 1
	}
	return maxPixels
}

// A segment is pixels from..to-1 of a row, over which a displacement has constant integer parts.
type segment struct {
	from, to             int
	x, y                 int     // the integer position that pixel from is mapped to
	fractionX, fractionY float32 // and the fractional parts
}

// splitRow yields the segments of row y of the given width under t. A camera's motion is nearly a translation,
// so the segments are long, and each maps to consecutive pixels of one row.
func (t transform) splitRow(y, width int) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		startX, startY := t.mapPoint(0, float64(y))
		stepX, stepY := convertToFixed(t[1]), convertToFixed(t[4])
		for from := 0; from < width; {
			u, v := convertToFixed(startX)+int64(from)*(fixedOne+stepX), convertToFixed(startY)+int64(from)*stepY
			to := min(width, from+countSteps(u, stepX), from+countSteps(v, stepY))
			if !yield(segment{from, to, int(u >> fractionBits), int(v >> fractionBits), float32(u&(fixedOne-1)) / fixedOne, float32(v&(fixedOne-1)) / fixedOne}) {
				return
			}
			from = to
		}
	}
}

// getClampedRow returns row y, or the nearest if that is beyond the border.
func (p planeView) getClampedRow(y int) []uint16 {
	return p.samples[min(max(y, 0), p.height-1)*p.width:][:p.width]
}

// interpolateRow fills dst with the bilinear samples of p at t(x, y), for each x.
// Beyond the border the nearest sample is repeated.
func (p planeView) interpolateRow(dst []uint16, y int, t transform) {
	stepX, stepY := float32(t[1]), float32(t[4])
	for s := range t.splitRow(y, p.width) {
		top, bottom := p.getClampedRow(s.y), p.getClampedRow(s.y+1)
		for i := 0; i < s.to-s.from; {
			x, weightY := s.x+i, s.fractionY+float32(i)*stepY
			if x < 0 || x >= p.width-1 {
				x = min(max(x, 0), p.width-1)
				dst[s.from+i] = uint16(float32(top[x]) + weightY*float32(int(bottom[x])-int(top[x])) + 0.5)
				i++
				continue
			}
			length := min(s.to-s.from-i, p.width-1-x)
			linalg.InterpolateSamples(dst[s.from+i:][:length], top[x:], bottom[x:], s.fractionX+float32(i)*stepX, weightY, stepX, stepY)
			i += length
		}
	}
}

// warpFrame returns the frame whose pixel p is that of src at t(p): src itself for the identity, otherwise dst.
func (l layout) warpFrame(dst, src frame, t transform) frame {
	if t == (transform{}) {
		return src
	}
	for plane := range l.planes {
		view, scaled := l.getPlaneView(src, plane), t.rescale(1/float64(1+l.getShift(plane)))
		for y := range view.height {
			from, to := l.getRowRange(plane, y)
			view.interpolateRow(dst[from:to], y, scaled)
		}
	}
	return dst
}

// warpBitmap returns the pixels p for which b contains t(p), or the border pixel nearest to it.
func warpBitmap(b bitmap, t transform) bitmap {
	if t == (transform{}) || b.getArea() == 0 {
		return b
	}
	dst := b.newBitmap()
	t[0] += 0.5 // rounds to the nearest pixel
	t[3] += 0.5
	for y := range b.height {
		for s := range t.splitRow(y, b.width) {
			source := b.getRow(min(max(s.y, 0), b.height-1))
			if slices.Max(source) == 0 {
				continue
			}
			row := dst.getRow(y)
			for x := s.from; x < s.to; x++ {
				sourceX := min(max(s.x+x-s.from, 0), b.width-1)
				row[x>>6] |= source[sourceX>>6] >> (sourceX & 63) & 1 << (x & 63)
			}
		}
	}
	return dst
}

// findOutOfView returns the pixels of the model that t maps outside the frame.
func (l layout) findOutOfView(t transform) (runs []run) {
	if t == (transform{}) {
		return nil
	}
	isOutside := func(x, y int) bool {
		u, v := t.mapPoint(float64(x), float64(y))
		return u < -0.5 || v < -0.5 || u > float64(l.width)-0.5 || v > float64(l.height)-0.5
	}
	for y := range l.height {
		from, to := 0, l.width
		for from < to && isOutside(from, y) {
			from++
		}
		for from < to && isOutside(to-1, y) {
			to--
		}
		if from > 0 {
			runs = append(runs, run{y, 0, from})
		}
		if to < l.width {
			runs = append(runs, run{y, to, l.width})
		}
	}
	return runs
}
