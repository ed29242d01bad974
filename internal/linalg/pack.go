package linalg

import (
	"sync"
	"unsafe"
)

// panels locates the operands of successive tiles: tile n's starts at data[n*stride].
type panels struct {
	data   []float64
	stride int
}

// A workspace is one thread's tile and packing buffers.
type workspace struct {
	tile
	left, right, result []float64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// leftPanels prepares rows i0 to i1-1 of a from column k. Only a transposed a gains from packing.
func (w *workspace) leftPanels(a operand, k, i0, i1 int, reused bool) panels {
	switch {
	case !a.transposed:
		w.aRow, w.aStep = a.Stride*floatBytes, floatBytes
		return panels{a.Data[i0*a.Stride+k:], tileRows * a.Stride}
	case !reused || w.depth <= streamDepth || len(a.Data) <= cachedSize:
		w.aRow, w.aStep = floatBytes, a.Stride*floatBytes
		return panels{a.Data[k*a.Stride+i0:], tileRows}
	}
	w.aRow, w.aStep = floatBytes, tileRows*floatBytes
	packed := panels{aligned(&w.left, roundUp(i1-i0, tileRows)*w.depth), tileRows * w.depth}
	const together = 8 // rows of the source read at once, so that whole cache lines are written
	for step := 0; step < w.depth; step += together {
		steps := min(together, w.depth-step)
		for i, to := i0, step*tileRows; i < i1; i, to = i+tileRows, to+packed.stride {
			for s := range steps {
				from, dst := a.Data[(k+step+s)*a.Stride+i:], (*[tileRows]float64)(packed.data[to+s*tileRows:])
				if i+tileRows <= i1 {
					piece := [tileRows]float64(from) // through a local, the copy is a few vector moves
					*dst = piece
				} else {
					copy(dst[:], from[:i1-i])
				}
			}
		}
	}
	return packed
}

// narrowTileCols is the width of a tile in every kernel set but AVX-512.
const narrowTileCols = 8

// rightPanels prepares columns j0 to j1-1 of b from row k.
func (w *workspace) rightPanels(b operand, k, j0, j1 int, pack bool) panels {
	cols := kernels.tileCols
	if !pack {
		w.bStep = b.Stride * floatBytes
		return panels{b.Data[k*b.Stride+j0:], cols}
	}
	cols = min(cols, roundUp(j1-j0, narrowTileCols))
	w.bStep = cols * floatBytes
	packed := panels{aligned(&w.right, roundUp(j1-j0, cols)*w.depth), cols * w.depth}
	if b.transposed {
		for j, to := j0, 0; j < j1; j, to = j+cols, to+packed.stride {
			from := b.Slice(j, min(j+cols, j1), k, k+w.depth)
			transpose(Matrix{Rows: w.depth, Cols: from.Rows, Stride: cols, Data: packed.data[to:]}, from)
		}
		return packed
	}
	for step := range w.depth {
		row := b.Row(k + step)
		for j, to := j0, step*cols; j < j1; j, to = j+cols, to+packed.stride {
			if cols == narrowTileCols && j+cols <= j1 {
				piece := [narrowTileCols]float64(row[j:]) // through a local, the copy needs no call
				*(*[narrowTileCols]float64)(packed.data[to:]) = piece
			} else {
				copy(packed.data[to:], row[j:min(j+cols, j1)])
			}
		}
	}
	return packed
}

// aligned returns n entries of a buffer, grown if need be, that start on a cache line.
func aligned(buffer *[]float64, n int) []float64 {
	const line = 64
	if len(*buffer) < n+line/floatBytes {
		*buffer = make([]float64, n+line/floatBytes)
	}
	skip := -uintptr(unsafe.Pointer(&(*buffer)[0])) % line / floatBytes
	return (*buffer)[skip:][:n]
}
