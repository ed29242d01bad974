// Package linalg holds the dense linear algebra that varfit's solvers spend their time in:
// products, factorizations, partial decompositions and a few vector kernels.
//
// Every algorithm is portable Go around a small set of kernels, which are generated assembly on
// amd64 and arm64. Results have the same bits at any thread count, but their rounding depends on
// the processor. Shapes that do not match are mistakes of the caller, and panic.
package linalg

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/parallel"
)

// Matrix is a row-major view of numbers: entry (i, j) is Data[i*Stride+j]. Copying a Matrix
// shares its entries. Either dimension may be zero.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float64
}

// New returns an r×c matrix of zeros.
func New(r, c int) Matrix {
	data := make([]float64, r*c)
	preferHugePages(data)
	return Matrix{Rows: r, Cols: c, Stride: c, Data: data}
}

// From returns a view of d's memory. Nil gives a 0×0 matrix.
func From(d *mat.Dense) Matrix {
	if d == nil {
		return Matrix{}
	}
	raw := d.RawMatrix()
	return Matrix{Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride, Data: raw.Data}
}

// Dense returns a gonum view of m's memory, or nil if m has no entries.
func (m Matrix) Dense() *mat.Dense {
	if m.empty() {
		return nil
	}
	var d mat.Dense
	d.SetRawMatrix(blas64.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Data: m.Data})
	return &d
}

func (m Matrix) empty() bool { return m.Rows == 0 || m.Cols == 0 }

// Row returns a view of row i.
func (m Matrix) Row(i int) []float64 {
	start := i * m.Stride
	return m.Data[start : start+m.Cols : start+m.Cols]
}

// At returns entry (i, j).
func (m Matrix) At(i, j int) float64 { return m.Data[i*m.Stride+j] }

// Set changes entry (i, j).
func (m Matrix) Set(i, j int, v float64) { m.Data[i*m.Stride+j] = v }

// Slice returns a view of rows r0 to r1-1 and columns c0 to c1-1.
func (m Matrix) Slice(r0, r1, c0, c1 int) Matrix {
	if r0 < 0 || r1 < r0 || r1 > m.Rows || c0 < 0 || c1 < c0 || c1 > m.Cols {
		panic("linalg: slice out of range")
	}
	if r0 == r1 || c0 == c1 {
		return Matrix{Rows: r1 - r0, Cols: c1 - c0}
	}
	return Matrix{Rows: r1 - r0, Cols: c1 - c0, Stride: m.Stride, Data: m.Data[r0*m.Stride+c0 : (r1-1)*m.Stride+c1]}
}

// rowRange returns a view of rows r0 to r1-1.
func (m Matrix) rowRange(r0, r1 int) Matrix { return m.Slice(r0, r1, 0, m.Cols) }

// Clone returns a copy of m whose rows are contiguous.
func (m Matrix) Clone() Matrix {
	clone := New(m.Rows, m.Cols)
	clone.CopyFrom(m)
	return clone
}

// CopyFrom overwrites m with src, which has the same shape.
func (m Matrix) CopyFrom(src Matrix) {
	mustMatch(m.Rows == src.Rows && m.Cols == src.Cols)
	for i := range m.Rows {
		copy(m.Row(i), src.Row(i))
	}
}

// Zero sets every entry to zero.
func (m Matrix) Zero() {
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

// Transposed returns a copy of mᵀ.
func (m Matrix) Transposed() Matrix {
	t := New(m.Cols, m.Rows)
	Transpose(t, m)
	return t
}

// Transpose sets dst = srcᵀ, on every core if it is large.
func Transpose(dst, src Matrix) {
	const band, large = 64, 1 << 18
	if src.Rows*src.Cols < large {
		transpose(dst, src)
		return
	}
	width := max(band, large/8/src.Rows)
	parallel.Do(ceilDiv(src.Cols, width), func(_, i int) {
		from, to := i*width, min((i+1)*width, src.Cols)
		transpose(dst.rowRange(from, to), src.Slice(0, src.Rows, from, to))
	})
}

// transpose sets dst = srcᵀ, four rows of src at a time.
func transpose(dst, src Matrix) {
	const band = 256 // rows of dst that stay cached
	for j0 := 0; j0 < src.Cols; j0 += band {
		n, i := min(band, src.Cols-j0), 0
		row := func(i int) []float64 { return src.Data[i*src.Stride+j0:][:n] }
		for ; i+4 <= src.Rows; i += 4 {
			r0, r1, r2, r3, to := row(i), row(i+1), row(i+2), row(i+3), j0*dst.Stride+i
			for j := range n {
				d := dst.Data[to : to+4 : to+4]
				d[0], d[1], d[2], d[3] = r0[j], r1[j], r2[j], r3[j]
				to += dst.Stride
			}
		}
		for ; i < src.Rows; i++ {
			for j, v := range row(i) {
				dst.Data[(j0+j)*dst.Stride+i] = v
			}
		}
	}
}

// MirrorUpper makes a square matrix symmetric by copying its upper triangle onto its lower one.
func MirrorUpper(m Matrix) {
	if n, half := m.Rows, m.Rows/2; n > 16 {
		MirrorUpper(m.Slice(0, half, 0, half))
		transpose(m.Slice(half, n, 0, half), m.Slice(0, half, half, n))
		MirrorUpper(m.Slice(half, n, half, n))
		return
	}
	for i := range m.Rows {
		for j := range i {
			m.Set(i, j, m.At(j, i))
		}
	}
}

// scale multiplies m by a factor, where zero discards even a NaN.
func (m Matrix) scale(factor float64) {
	for i := range m.Rows {
		row := m.Row(i)
		for j, v := range row {
			row[j] = blend(0, factor, v)
		}
	}
}

// inBounds reports whether Data holds every entry, which the kernels do not check.
func (m Matrix) inBounds() bool {
	return m.empty() || m.Stride >= 0 && (m.Rows-1)*m.Stride+m.Cols <= len(m.Data)
}

func mustMatch(shapesMatch bool) {
	if !shapesMatch {
		panic("linalg: shapes do not match")
	}
}
