package linalg

import (
	"github.com/varfit/varfit/internal/parallel"
)

// Mul returns ab.
func Mul(a, b Matrix) Matrix {
	c := New(a.Rows, b.Cols)
	Gemm(c, 1, a, false, b, false, 0)
	return c
}

// MulTN returns aᵀb.
func MulTN(a, b Matrix) Matrix {
	c := New(a.Cols, b.Cols)
	Gemm(c, 1, a, true, b, false, 0)
	return c
}

// MulNT returns abᵀ.
func MulNT(a, b Matrix) Matrix {
	c := New(a.Rows, b.Rows)
	Gemm(c, 1, a, false, b, true, 0)
	return c
}

// Gemm sets c = alpha·op(a)·op(b) + beta·c, where op transposes a matrix whose flag is set.
// When beta is zero, c's old entries are not read. c shares no entry with a or b.
func Gemm(c Matrix, alpha float64, a Matrix, transA bool, b Matrix, transB bool, beta float64) {
	product{c: c, a: operand{a, transA}, b: operand{b, transB}, alpha: alpha, beta: beta}.compute()
}

// Syrk sets c = alpha·aᵀa + beta·c with half the work of Gemm. It reads only c's upper triangle,
// and the result is exactly symmetric.
func Syrk(c Matrix, alpha float64, a Matrix, beta float64) {
	product{c: c, a: operand{a, true}, b: operand{a, false}, alpha: alpha, beta: beta, upper: true}.compute()
	MirrorUpper(c)
}

// ComputeRowGram sets c = aaᵀ with half the work of Gemm.
func ComputeRowGram(c, a Matrix) { computeGram(c, operand{a, false}) }

func computeGram(c Matrix, a operand) {
	product{c: c, a: a, b: a.t(), alpha: 1, upper: true}.compute()
	MirrorUpper(c)
}

// gram returns the inner products of a's rows, aaᵀ.
func gram(a operand) Matrix {
	c := New(a.rows(), a.rows())
	computeGram(c, a)
	return c
}

// An operand is a matrix, or its transpose without a copy.
type operand struct {
	Matrix
	transposed bool
}

func (o operand) t() operand { return operand{o.Matrix, !o.transposed} }
func (o operand) cols() int  { return o.t().rows() }

func (o operand) rows() int {
	if o.transposed {
		return o.Cols
	}
	return o.Rows
}

// A product is the job c = alpha·ab + beta·c.
type product struct {
	c           Matrix
	a, b        operand
	alpha, beta float64
	upper       bool // entries below c's diagonal are not needed, and end up meaningless
	depth       int  // terms of a sum that one tile adds up
	packB       bool
}

const (
	blockDepth  = 256     // keeps a tile's rows of a in the first-level cache
	streamDepth = 16      // rows of an unpacked b that the prefetcher can follow at once
	packedRows  = 1026    // rows of a transposed a that are packed together
	cachedSize  = 1 << 14 // entries of a matrix that is cheap to read in any order
	skinny      = 36      // rows of c that are too few to repay packing b
	threadWork  = 1 << 21 // multiply-adds that repay waking a thread
)

// compute plans the product from its shape alone, so that the order of every sum is the same at
// any thread count, and shares blocks of c among the threads.
func (p product) compute() {
	m, n, k := p.c.Rows, p.c.Cols, p.a.cols()
	mustMatch(p.a.rows() == m && p.b.rows() == k && p.b.cols() == n)
	mustMatch(p.a.inBounds() && p.b.inBounds() && p.c.inBounds())
	switch {
	case p.c.empty():
		return
	case k == 0:
		if p.beta != 1 {
			p.c.scale(p.beta)
		}
		return
	case p.b.transposed && !p.upper && m <= skinny && n > 2*m && k > 2*m:
		p.computeTransposed()
		return
	}
	p.depth = ceilDiv(k, ceilDiv(k, blockDepth))
	p.packB = p.b.transposed || m > skinny && (k*n > cachedSize/4 || m > 8*skinny)
	if !p.packB && k*n > cachedSize && n > 2*kernels.tileCols {
		p.depth = streamDepth
	}
	if p.a.transposed && n <= skinny && k*m > cachedSize && m > 2*skinny {
		p.depth = streamDepth
	}
	if work := max(m, 16) * max(n, 16) * max(k, 16); work >= 2*threadWork {
		if workers := parallel.Workers(work / threadWork); workers > 1 {
			p.computeInParallel(workers)
			return
		}
	}
	p.block(0, m, 0, n)
}

// computeTransposed forms cᵀ = bᵀaᵀ, which reads a large transposed b in place.
func (p product) computeTransposed() {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	t := Matrix{Rows: p.c.Cols, Cols: p.c.Rows, Stride: p.c.Rows, Data: aligned(&w.result, p.c.Rows*p.c.Cols)}
	product{c: t, a: p.b.t(), b: p.a.t(), alpha: p.alpha}.compute()
	if p.beta == 0 {
		transpose(p.c, t)
		return
	}
	for i := range p.c.Rows {
		row := p.c.Row(i)
		for j := range row {
			row[j] = t.At(j, i) + p.beta*row[j]
		}
	}
}

// computeInParallel cuts c into a grid of blocks that keeps the workers evenly busy.
func (p product) computeInParallel(workers int) {
	m, n := p.c.Rows, p.c.Cols
	down, across := 1, ceilDiv(n, kernels.blockCols)
	if !p.packB || p.a.transposed && !p.upper { // every block packs its own copy of a
		across = 1
	}
	for down*across < 4*workers && (p.upper || down*across%workers != 0) {
		if m/down > n/across {
			down++
		} else {
			across++
		}
	}
	height, width := computeChunkSize(m, down, tileRows), computeChunkSize(n, across, kernels.tileCols)
	down, across = ceilDiv(m, height), ceilDiv(n, width)
	parallel.Do(down*across, func(_, task int) {
		i, j := task%down*height, (across-1-task/down)*width // a triangle's longest columns go first
		p.block(i, min(i+height, m), j, min(j+width, n))
	})
}

// block computes rows i0 to i1-1 and columns j0 to j1-1 of c.
func (p *product) block(i0, i1, j0, j1 int) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	maxWidth := kernels.blockCols * blockDepth / max(p.depth, streamDepth) // shallow blocks can be wide
	width := computeChunkSize(j1-j0, ceilDiv(j1-j0, maxWidth), kernels.tileCols)
	w.tile = tile{alpha: p.alpha, cRow: p.c.Stride * floatBytes}
	if p.upper {
		i1 = min(i1, j1)
	}
	for i, height := i0, i1-i0; i < i1; i += height {
		if p.a.transposed {
			height = min(height, packedRows)
		}
		bottom := min(i+height, i1)
		w.beta = p.beta
		for k, terms := 0, p.a.cols(); k < terms; k += p.depth {
			w.depth = min(p.depth, terms-k)
			left := w.leftPanels(p.a, k, i, bottom, j1-j0 > skinny)
			for j := j0; j < j1; j += width {
				if end := min(j+width, j1); !p.upper || end > i {
					p.tiles(&w.tile, left, w.rightPanels(p.b, k, j, end, p.packB), i, bottom, j, end)
				}
			}
			w.beta = 1
		}
	}
	w.tile = tile{} // lets the matrices be collected
}

// tiles runs the kernel along the rows of a block, reusing each panel of a while it is cached.
func (p *product) tiles(t *tile, left, right panels, i0, i1, j0, j1 int) {
	multiply, cols := kernels.multiply, kernels.tileCols
	for i, inA := i0, 0; i < i1; i, inA = i+tileRows, inA+left.stride {
		t.a, t.height = &left.data[inA], min(tileRows, i1-i)
		row := p.c.Row(i)
		for j, inB := j0, 0; j < j1; j, inB = j+cols, inB+right.stride {
			if p.upper && j+cols <= i {
				continue
			}
			t.b, t.c, t.width = &right.data[inB], &row[j], min(cols, j1-j)
			multiply(t)
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// computeChunkSize returns the size, a multiple of unit, that cuts n into at most the given pieces.
func computeChunkSize(n, pieces, unit int) int { return roundUp(ceilDiv(n, pieces), unit) }
