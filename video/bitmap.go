package video

import (
	"math/bits"
	"slices"
)

// A bitmap is a set of pixels, 64 to a word, so that one instruction treats 64 pixels.
// Pixel x of a row is bit x%64 of its word x/64. Bits beyond the width are zero.
type bitmap struct {
	width, height, stride int
	words                 []uint64
	arena                 *bitmapArena // allocates the bitmaps that are computed from this one; nil for the heap
}

// A bitmapArena reuses the memory of bitmaps of one size, of which each frame needs about twenty.
type bitmapArena struct {
	buffers   [][]uint64
	usedCount int
}

// newBitmap returns an empty set, which is valid until the next reset. A nil arena allocates it on the heap.
func (a *bitmapArena) newBitmap(width, height int) bitmap {
	stride := (width + 63) / 64
	if a == nil {
		return bitmap{width, height, stride, make([]uint64, stride*height), nil}
	}
	if a.usedCount == len(a.buffers) {
		a.buffers = append(a.buffers, make([]uint64, stride*height))
	}
	words := a.buffers[a.usedCount]
	a.usedCount++
	clear(words)
	return bitmap{width, height, stride, words, a}
}

func (a *bitmapArena) reset() { a.usedCount = 0 }

// newBitmap returns an empty set on the heap.
func newBitmap(width, height int) bitmap { return (*bitmapArena)(nil).newBitmap(width, height) }

func (b bitmap) newBitmap() bitmap { return b.arena.newBitmap(b.width, b.height) }

func (b bitmap) getRow(y int) []uint64 { return b.words[y*b.stride:][:b.stride] }

// contains reports whether the set holds pixel (x, y), which may lie outside the image.
func (b bitmap) contains(x, y int) bool {
	return x >= 0 && x < b.width && y >= 0 && y < b.height && b.words[y*b.stride+x>>6]>>(x&63)&1 != 0
}

func (b bitmap) getArea() (n int) {
	for _, word := range b.words {
		n += bits.OnesCount64(word)
	}
	return n
}

// getCoverage returns the fraction of the image that the set covers.
func (b bitmap) getCoverage() float64 { return float64(b.getArea()) / float64(b.width*b.height) }

// clearPadding clears the bits beyond the width, and returns b.
func (b bitmap) clearPadding() bitmap {
	for i := b.stride - 1; i < len(b.words); i += b.stride {
		b.words[i] &= ^uint64(0) >> (-b.width & 63)
	}
	return b
}

func (b bitmap) getComplement() bitmap {
	out := b.newBitmap()
	for i, word := range b.words {
		out.words[i] = ^word
	}
	return out.clearPadding()
}

func (b bitmap) clone() bitmap {
	out := b.newBitmap()
	copy(out.words, b.words)
	return out
}

// copyToHeap returns a copy that outlives the next reset of b's arena.
func (b bitmap) copyToHeap() bitmap {
	b.words, b.arena = slices.Clone(b.words), nil
	return b
}

// getRowSpan returns the range of rows outside which the set is empty.
func (b bitmap) getRowSpan() (top, end int) {
	words := b.words
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	for i, word := range words {
		if word != 0 {
			return i / b.stride, (len(words)-1)/b.stride + 1
		}
	}
	return 0, 0
}

// intersect takes out of b the pixels that other lacks, and returns b.
func (b bitmap) intersect(other bitmap) bitmap {
	for i, word := range other.words {
		b.words[i] &= word
	}
	return b
}

// subtract takes the pixels of other out of b, and returns b.
func (b bitmap) subtract(other bitmap) bitmap {
	for i, word := range other.words {
		b.words[i] &^= word
	}
	return b
}

// unite puts the pixels of other into b.
func (b bitmap) unite(other bitmap) {
	for i, word := range other.words {
		b.words[i] |= word
	}
}

// getNeighbors returns word i of a row with each pixel replaced by its left neighbor, and by its right.
func getNeighbors(row []uint64, i int) (left, right uint64) {
	left, right = row[i]<<1, row[i]>>1
	if i > 0 {
		left |= row[i-1] >> 63
	}
	if i+1 < len(row) {
		right |= row[i+1] << 63
	}
	return left, right
}

// dilate returns the pixels within radius of the set, across and down.
func (b bitmap) dilate(radius int) bitmap {
	const maxShift = 63 // within one word
	if radius > maxShift {
		return b.dilate(maxShift).dilate(radius - maxShift)
	}
	out := b.newBitmap()
	top, end := b.getRowSpan()
	for y := top; y < end; y++ {
		row, before := b.getRow(y), uint64(0)
		nearRows := out.words[max(y-radius, 0)*b.stride : min(y+radius+1, b.height)*b.stride]
		for i, word := range row {
			var after uint64
			if i+1 < len(row) {
				after = row[i+1]
			}
			if before|word|after != 0 {
				wide := dilateWord(before, word, after, radius)
				for j := i; j < len(nearRows); j += len(row) {
					nearRows[j] |= wide
				}
			}
			before = word
		}
	}
	return out.clearPadding()
}

// dilateWord returns word dilated along its row, given the words before and after it.
func dilateWord(before, word, after uint64, radius int) uint64 {
	left, right := word, word
	for range radius {
		left, before = left<<1|before>>63, before<<1
		right, after = right>>1|after<<63, after>>1
		word |= left | right
	}
	return word
}

// closeGaps returns the morphological closing: the set with its gaps of up to twice the radius bridged.
func (b bitmap) closeGaps(radius int) bitmap {
	dilated := b.dilate(radius)
	boundary := dilated.dilate(1).subtract(dilated) // all of the outside that matters, and far less of it
	return dilated.subtract(boundary.dilate(radius))
}

// addBits adds three bits in each of 64 positions.
func addBits(a, b, c uint64) (ones, twos uint64) { return a ^ b ^ c, a&b | c&(a^b) }

// filterMedian returns the pixels of which the 3×3 neighborhood is mostly in the set.
func (b bitmap) filterMedian() bitmap {
	out := b.newBitmap()
	counts := make([]uint64, 2*b.stride)
	ones, twos := counts[:b.stride], counts[b.stride:]
	top, end := b.getRowSpan()
	for y := top; y < end; y++ {
		above, row, below := b.getRow(max(y-1, 0)), b.getRow(y), b.getRow(min(y+1, b.height-1))
		var occupied uint64
		for i := range row {
			ones[i], twos[i] = addBits(above[i], row[i], below[i])
			occupied |= twos[i]
		}
		if occupied == 0 {
			continue
		}
		dst := out.getRow(y)
		for i := range dst {
			left, right := getNeighbors(ones, i)
			one, carry := addBits(left, ones[i], right)
			left, right = getNeighbors(twos, i)
			two, four := addBits(left, twos[i], right)
			dst[i] = four&(one|carry|two) | one&carry&two // five or more
		}
	}
	return out.clearPadding()
}

// getWordSpan returns the range of word indexes outside which rows top and bottom are empty.
func (b bitmap) getWordSpan(top, bottom int) (first, end int) {
	upper, lower := b.getRow(top), b.getRow(bottom)
	end = b.stride
	for first < end && upper[first]|lower[first] == 0 {
		first++
	}
	for first < end && upper[end-1]|lower[end-1] == 0 {
		end--
	}
	return first, end
}

// removeThinParts returns the morphological opening: the set without its parts thinner than twice the radius plus one.
func (b bitmap) removeThinParts(radius int) bitmap {
	boundary := b.dilate(1).subtract(b)
	return b.clone().subtract(boundary.dilate(radius)).dilate(radius)
}
