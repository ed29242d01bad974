package linalg

import "math"

// unblocked is the number of rows below which triangular work no longer splits into products.
const unblocked = 6

// split returns where to halve n rows so that the first part is whole tiles.
func split(n int) int { return roundUp(n/2, tileRows) }

// Cholesky overwrites the symmetric a, of which it reads the upper triangle, with an upper
// triangular R such that a = RᵀR. A column whose pivot is at most tol times its diagonal entry
// depends on those before it: it is reported, and its row of R is zero.
func Cholesky(a Matrix, tol float64) (dependent []int) {
	mustMatch(a.Rows == a.Cols)
	floors := make([]float64, a.Rows)
	for i := range floors {
		floors[i] = max(0, tol*a.At(i, i))
	}
	factorRows(a, floors)
	for i := range a.Rows {
		clear(a.Row(i)[:i])
		if a.At(i, i) == 0 {
			dependent = append(dependent, i)
		}
	}
	return dependent
}

// factorRows factors the rows of a trapezoid whose first entry is on the diagonal.
func factorRows(a Matrix, floors []float64) {
	if a.Rows > unblocked {
		half := split(a.Rows)
		factorRows(a.rowRange(0, half), floors)
		rest, done := a.Slice(half, a.Rows, half, a.Cols), a.Slice(0, half, half, a.Cols)
		weights := operand{done.Slice(0, half, 0, rest.Rows), true}
		product{c: rest, a: weights, b: operand{done, false}, alpha: -1, beta: 1, upper: true}.compute()
		factorRows(rest, floors[half:])
		return
	}
	for i := range a.Rows {
		row := a.Row(i)[i:]
		for k := range i {
			Axpy(-a.At(k, i), a.Row(k)[i:], row)
		}
		if row[0] > floors[i] {
			divide(row, math.Sqrt(row[0]))
		} else {
			clear(row)
		}
	}
}

// halves cuts the triangle r into two triangles and the rectangle between them.
func halves(r Matrix) (first, between, second Matrix) {
	n, half := r.Rows, split(r.Rows)
	return r.Slice(0, half, 0, half), r.Slice(0, half, half, n), r.Slice(half, n, half, n)
}

// isVector reports whether m is one contiguous column.
func (m Matrix) isVector() bool { return m.Cols == 1 && m.Stride == 1 }

// SolveUpper sets b = R⁻¹b for an upper triangular R. A zero row of r gives a zero row of b.
func SolveUpper(r, b Matrix) {
	mustMatch(r.Rows == r.Cols && r.Rows == b.Rows)
	if r.Rows > unblocked && !b.isVector() {
		first, between, second := halves(r)
		top, bottom := b.rowRange(0, first.Rows), b.rowRange(first.Rows, b.Rows)
		SolveUpper(second, bottom)
		Gemm(top, -1, between, false, bottom, false, 1)
		SolveUpper(first, top)
		return
	}
	for i := r.Rows - 1; i >= 0; i-- {
		if b.isVector() {
			b.Data[i] -= Dot(r.Row(i)[i+1:], b.Data[i+1:])
		} else {
			for k := i + 1; k < r.Rows; k++ {
				Axpy(-r.At(i, k), b.Row(k), b.Row(i))
			}
		}
		divide(b.Row(i), r.At(i, i))
	}
}

// SolveUpperT sets b = R⁻ᵀb for an upper triangular R. A zero row of r gives a zero row of b.
func SolveUpperT(r, b Matrix) {
	mustMatch(r.Rows == r.Cols && r.Rows == b.Rows)
	if r.Rows > unblocked && !b.isVector() {
		first, between, second := halves(r)
		top, bottom := b.rowRange(0, first.Rows), b.rowRange(first.Rows, b.Rows)
		SolveUpperT(first, top)
		Gemm(bottom, -1, between, true, top, false, 1)
		SolveUpperT(second, bottom)
		return
	}
	for i := range r.Rows {
		divide(b.Row(i), r.At(i, i))
		if b.isVector() {
			Axpy(-b.Data[i], r.Row(i)[i+1:], b.Data[i+1:])
			continue
		}
		for k := i + 1; k < r.Rows; k++ {
			Axpy(-r.At(i, k), b.Row(i), b.Row(k))
		}
	}
}

// SolveFactored sets b = (RᵀR)⁻¹b, for a factor R from Cholesky.
func SolveFactored(r, b Matrix) {
	SolveUpperT(r, b)
	SolveUpper(r, b)
}
