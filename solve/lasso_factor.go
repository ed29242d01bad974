package solve

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// factor is the Cholesky factor R of a working set's Gram block, G = RᵀR, kept up to date as members come and go.
type factor struct {
	size     int
	upper    linalg.Matrix // R, in the leading size × size corner
	inverse  []float64     // 1/R_kk
	diagonal []float64     // G_kk

	sign, residual, direction []float64            // working vectors of the Newton step
	partial                   [panelHeight]float64 // of a triangular solve
}

// damping is the share of a penalized member's variance that is added to its diagonal. Collinear
// members then still factor: a step along their common direction is long, and ends where one leaves.
const damping = 1e-12

// panelHeight is how many rows a triangular solve finishes before it applies them with a vector kernel.
const panelHeight = 8

var panelRows = [panelHeight]int32{0, 1, 2, 3, 4, 5, 6, 7}

// extend appends a member, given its Gram entries with the earlier ones and itself, which it overwrites.
func (f *factor) extend(products []float64, onlyIndependent bool) bool {
	k := f.size
	column, variance := products[:k], products[k]
	f.substituteForward(column)
	pivot := variance - linalg.Dot(column, column)
	if !onlyIndependent {
		pivot = max(pivot, 0) + damping*variance
	} else if !(pivot > 100*damping*variance) {
		return false
	}
	if k == f.upper.Rows {
		wider := linalg.New(k*3/2+24, k*3/2+24)
		wider.Slice(0, k, 0, k).CopyFrom(f.upper)
		f.upper = wider
	}
	for row, v := range column {
		f.upper.Set(row, k, v)
	}
	root := math.Sqrt(max(pivot, math.SmallestNonzeroFloat64))
	f.upper.Set(k, k, root)
	f.inverse, f.diagonal = append(f.inverse[:k], 1/root), append(f.diagonal[:k], variance)
	f.size++
	return true
}

// remove deletes member k, and restores the triangle by plane rotations.
func (f *factor) remove(k int) {
	n := f.size - 1
	for i := range f.size {
		row := f.upper.Row(i)[max(k, i-1):f.size]
		copy(row, row[1:])
	}
	for i := k; i < n; i++ {
		top, below := f.upper.Row(i)[i:n], f.upper.Row(i + 1)[i:n]
		root := math.Sqrt(top[0]*top[0] + below[0]*below[0])
		f.inverse[i] = 1 / root
		linalg.Rotate(top, below, top[0]*f.inverse[i], below[0]*f.inverse[i])
	}
	f.diagonal = slices.Delete(f.diagonal, k, k+1)
	f.size = n
}

// solve sets x = G⁻¹x.
func (f *factor) solve(x []float64) {
	f.substituteForward(x)
	f.substituteBackward(x)
}

// substituteForward sets x = R⁻ᵀx.
func (f *factor) substituteForward(x []float64) {
	negated := &f.partial
	for from := 0; from < len(x); from += panelHeight {
		to := min(from+panelHeight, len(x))
		for i := from; i < to; i++ {
			v := x[i] * f.inverse[i]
			x[i], negated[i-from] = v, -v
			rest := x[i+1 : to]
			for j, r := range f.upper.Data[i*f.upper.Stride+i+1:][:len(rest)] {
				rest[j] -= v * r
			}
		}
		if to < len(x) {
			linalg.AddRows(x[to:], f.upper.Slice(from, to, to, len(x)), panelRows[:], negated[:])
		}
	}
}

// substituteBackward sets x = R⁻¹x, for the leading len(x) members.
func (f *factor) substituteBackward(x []float64) {
	known := &f.partial
	clear(known[:])
	for to := len(x); to > 0; to -= panelHeight {
		from := max(to-panelHeight, 0)
		if to < len(x) {
			linalg.MulVec(known[:to-from], f.upper.Slice(from, to, to, len(x)), x[to:])
		}
		for i := to - 1; i >= from; i-- {
			v, rest := x[i]-known[i-from], x[i+1:to]
			row := f.upper.Data[i*f.upper.Stride+i+1:][:len(rest)]
			for j := len(rest) - 1; j >= 0; j-- {
				v -= row[j] * rest[j]
			}
			x[i] = v * f.inverse[i]
		}
	}
}
