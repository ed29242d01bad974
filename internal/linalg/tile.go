package linalg

import "unsafe"

// tileRows is the height of a whole tile.
const tileRows = 6

// A tile is one call of the product kernel: c = alpha·ab + beta·c, for a height×width piece of c
// that fits in registers. Strides are in bytes.
type tile = struct {
	a, b, c              *float64
	aRow, aStep          int // from a's entry (i, k) to (i+1, k), and to (i, k+1)
	bStep                int // from b's row k to row k+1
	cRow                 int
	height, width, depth int // all positive
	alpha, beta          float64
}

const floatBytes = 8

func offset(p *float64, bytes int) *float64 {
	return (*float64)(unsafe.Add(unsafe.Pointer(p), bytes))
}

// multiplyGo works through a tile in pieces of two rows and four columns. At an edge it repeats
// the last row or column.
func multiplyGo(t *tile) {
	for i := 0; i < t.height; i += 2 {
		a0, a1 := offset(t.a, i*t.aRow), offset(t.a, min(i+1, t.height-1)*t.aRow)
		for j := 0; j < t.width; j += 4 {
			column := func(n int) *float64 { return offset(t.b, min(j+n, t.width-1)*floatBytes) }
			b0, b1, b2, b3 := column(0), column(1), column(2), column(3)
			var s0, s1, s2, s3, t0, t1, t2, t3 float64
			for k, inA, inB := t.depth, 0, 0; k > 0; k, inA, inB = k-1, inA+t.aStep, inB+t.bStep {
				x, y := *offset(a0, inA), *offset(a1, inA)
				v0, v1, v2, v3 := *offset(b0, inB), *offset(b1, inB), *offset(b2, inB), *offset(b3, inB)
				s0, s1, s2, s3 = s0+x*v0, s1+x*v1, s2+x*v2, s3+x*v3
				t0, t1, t2, t3 = t0+y*v0, t1+y*v1, t2+y*v2, t3+y*v3
			}
			storeSums(t, i, j, [4]float64{s0, s1, s2, s3})
			if i+1 < t.height {
				storeSums(t, i+1, j, [4]float64{t0, t1, t2, t3})
			}
		}
	}
}

func storeSums(t *tile, i, j int, sums [4]float64) {
	row := unsafe.Slice(offset(t.c, i*t.cRow), t.width)[j:]
	for n := range min(len(sums), len(row)) {
		row[n] = blend(t.alpha*sums[n], t.beta, row[n])
	}
}

// blend returns fresh + beta·old, where a beta of zero discards even a NaN.
func blend(fresh, beta, old float64) float64 {
	if beta == 0 {
		return fresh
	}
	return fresh + beta*old
}
