package video

import (
	"bytes"
	"image"
	"math/bits"
	"slices"
)

// A run is the pixels from..to-1 of row y.
type run struct{ y, from, to int }

// getRuns returns the set as runs, from top left to bottom right.
func (b bitmap) getRuns() []run {
	top, end := b.getRowSpan()
	maxCount := 0
	for _, word := range b.words[top*b.stride : end*b.stride] {
		maxCount += bits.OnesCount64(word &^ (word << 1))
	}
	runs := make([]run, 0, maxCount)
	for y := top; y < end; y++ {
		from, previous := -1, uint64(0)
		for i, word := range b.getRow(y) {
			for edges := word ^ (word<<1 | previous>>63); edges != 0; edges &= edges - 1 {
				if x := 64*i + bits.TrailingZeros64(edges); from < 0 {
					from = x
				} else {
					runs, from = append(runs, run{y, from, x}), -1
				}
			}
			previous = word
		}
		if from >= 0 {
			runs = append(runs, run{y, from, b.width})
		}
	}
	return runs
}

// unpack writes a byte for each pixel: 255 in the set, and 0 outside it.
func (b bitmap) unpack(dst []uint8) {
	clear(dst)
	white := bytes.Repeat([]byte{255}, b.width)
	for _, r := range b.getRuns() {
		copy(dst[r.y*b.width:][r.from:r.to], white)
	}
}

// getWordMask returns the bits of word i that the run covers.
func (r run) getWordMask(i int) uint64 {
	return ^uint64(0) << max(r.from-64*i, 0) & (^uint64(0) >> max(64*(i+1)-r.to, 0))
}

// setRuns puts the pixels of runs into b.
func (b bitmap) setRuns(runs []run) {
	for _, r := range runs {
		for i := r.from / 64; 64*i < r.to; i++ {
			b.words[r.y*b.stride+i] |= r.getWordMask(i)
		}
	}
}

// countOverlap returns how many pixels of runs are in b.
func (b bitmap) countOverlap(runs []run) (n int) {
	for _, r := range runs {
		for i := r.from / 64; 64*i < r.to; i++ {
			n += bits.OnesCount64(b.words[r.y*b.stride+i] & r.getWordMask(i))
		}
	}
	return n
}

// A component is a 4-connected set of pixels.
type component []run

func (c component) getArea() (n int) {
	for _, r := range c {
		n += r.to - r.from
	}
	return n
}

// findComponents splits the set into its connected components, by union-find over its runs.
func (b bitmap) findComponents() []component {
	runs := b.getRuns()
	parent := make([]int, len(runs)) // an earlier run of the same component, or the run itself
	root := func(i int) int {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	above := 0 // the first run that may touch this one from above
	for i, r := range runs {
		parent[i] = i
		for runs[above].y < r.y-1 || runs[above].y < r.y && runs[above].to <= r.from {
			above++
		}
		for j := above; runs[j].y < r.y && runs[j].from < r.to; j++ {
			current, other := root(i), root(j)
			parent[max(current, other)] = min(current, other)
		}
	}
	size := make([]int, len(runs)) // of each root's component, in runs
	for i := range runs {
		size[root(i)]++
	}
	var components []component
	index, storage := size, make(component, len(runs)) // once its size is used, a root's entry is its component's index
	for i, r := range runs {
		if parent[i] == i {
			components, storage = append(components, storage[:0:size[i]]), storage[size[i]:]
			index[i] = len(components) - 1
		}
		k := index[root(i)]
		components[k] = append(components[k], r)
	}
	return components
}

// computeOverlap returns the fraction of the pixels of c that are in b.
func (b bitmap) computeOverlap(c component) float64 {
	return float64(b.countOverlap(c)) / float64(c.getArea())
}

// fillHoles adds to b its holes of up to a hundredth of the image, and returns b.
func (b bitmap) fillHoles() bitmap {
	// A hole has pixels of the set above and below it, which most of the complement has not.
	top, end := b.getRowSpan()
	enclosed, exterior := b.newBitmap(), b.getComplement()
	for column := range b.stride {
		var above, below uint64
		for i := top*b.stride + column; i < end*b.stride; i += b.stride {
			enclosed.words[i] = above &^ b.words[i]
			above |= b.words[i]
		}
		for i := (end-1)*b.stride + column; i >= top*b.stride; i -= b.stride {
			enclosed.words[i] &= below
			below |= b.words[i]
		}
	}
	exterior.subtract(enclosed)
	isOpen := func(r run) bool {
		return r.from == 0 || r.to == b.width || exterior.contains(r.from-1, r.y) || exterior.contains(r.to, r.y)
	}
	for _, hole := range enclosed.findComponents() {
		if 100*hole.getArea() <= b.width*b.height && !slices.ContainsFunc(hole, isOpen) {
			b.setRuns(hole)
		}
	}
	return b
}

// forEachContourEdge visits each pixel of component c of b, with each direction in which its neighbor is outside b.
func (b bitmap) forEachContourEdge(c component, visit func(pixel, direction image.Point)) {
	for _, r := range c {
		visit(image.Pt(r.from, r.y), image.Pt(-1, 0))
		visit(image.Pt(r.to-1, r.y), image.Pt(1, 0))
		for dy := -1; dy <= 1; dy += 2 {
			for i := r.from / 64; 64*i < r.to; i++ {
				exposed := r.getWordMask(i)
				if r.y+dy >= 0 && r.y+dy < b.height {
					exposed &^= b.getRow(r.y + dy)[i]
				}
				for ; exposed != 0; exposed &= exposed - 1 {
					visit(image.Pt(64*i+bits.TrailingZeros64(exposed), r.y), image.Pt(0, dy))
				}
			}
		}
	}
}
