package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Dot returns Σ x[i]·y[i]. y is at least as long as x.
func Dot(x, y []float64) float64 { return kernels.dot(x, y[:len(x)]) }

// Axpy adds alpha·x to y, which is at least as long as x.
func Axpy(alpha float64, x, y []float64) { kernels.axpy(alpha, x, y[:len(x)]) }

// Scale multiplies x by alpha.
func Scale(alpha float64, x []float64) { kernels.scale(alpha, x) }

// MulVec sets dst = a·x.
func MulVec(dst []float64, a Matrix, x []float64) {
	for i := range a.Rows {
		dst[i] = Dot(a.Row(i), x)
	}
}

// AddRows adds Σ coef[k]·a.Row(rows[k])[:len(dst)] to dst.
func AddRows(dst []float64, a Matrix, rows []int32, coef []float64) {
	if len(dst) == 0 {
		return
	}
	for _, i := range rows {
		mustMatch(i >= 0 && int(i)*a.Stride+len(dst) <= len(a.Data))
	}
	for ; len(rows) >= 8; rows, coef = rows[8:], coef[8:] {
		kernels.add8Rows(dst, a.Data, a.Stride, rows[:8], coef[:8])
	}
	if len(rows) >= 4 {
		kernels.add4Rows(dst, a.Data, a.Stride, rows[:4], coef[:4])
		rows, coef = rows[4:], coef[4:]
	}
	for k, i := range rows {
		kernels.axpy(coef[k], a.Row(int(i))[:len(dst)], dst)
	}
}

// MaxAbsProduct returns the largest |x[i]·w[i]|, or zero if x is empty. It passes over a product
// that is NaN.
func MaxAbsProduct(x, w []float64) float64 { return kernels.maxAbsProduct(x, w[:len(x)]) }

// AppendAbove appends to dst each i with |x[i]·w[i]| > t, in ascending order.
func AppendAbove(dst []int32, x, w []float64, t float64) []int32 {
	w = w[:len(x)]
	for i := kernels.firstAbove(x, w, t); i < len(x); i += 1 + kernels.firstAbove(x[i+1:], w[i+1:], t) {
		dst = append(dst, int32(i))
	}
	return dst
}

// Rotate sets (x, y) = (c·x + s·y, c·y − s·x).
func Rotate(x, y []float64, c, s float64) { kernels.rotate(x, y[:len(x)], c, s) }

// MulEach multiplies each x[i] by w[i].
func MulEach(x, w []float64) { kernels.mulEach(x, w[:len(x)]) }

// SoftThreshold moves each x[i] by t·w[i] toward zero, stopping there, and returns the new Σ w[i]·|x[i]|.
// t and w are not negative.
func SoftThreshold(x, w []float64, t float64) float64 { return kernels.softThreshold(x, w[:len(x)], t) }

// Downweight sets weights[i] = min(1, (t·limits[i]/x[i])²), and multiplies x[i] by it: the step
// that makes least squares robust. Where x[i] is NaN, both become zero.
func Downweight(weights, x, limits []float64, t float64) {
	kernels.downweight(weights[:len(x)], x, limits[:len(x)], t)
}

// Length returns the Euclidean norm of x, also where its square is out of range.
func Length(x []float64) float64 {
	if square := Dot(x, x); square > 1e-280 && square < 1e280 {
		return math.Sqrt(square)
	}
	return floats.Norm(x, 2)
}

// divide divides x by a number, or clears it if that is zero.
func divide(x []float64, by float64) {
	switch {
	case by == 0:
		clear(x)
	case math.Abs(by) < 1e-300: // the reciprocal may overflow
		for i := range x {
			x[i] /= by
		}
	default:
		Scale(1/by, x)
	}
}
