package solve

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// Data is the least-squares loss of m predictors and d responses, held as n observations of each.
// It suits problems with many more predictors than rows, and those with missing responses.
// It is safe for concurrent use.
type Data struct {
	xt linalg.Matrix // Xᵀ, m×n
	yt linalg.Matrix // Yᵀ, d×n; NaN where unobserved

	lipschitzOnce sync.Once
	lipschitz     float64
}

// NewData returns the loss ‖Y − XΓ‖²/2n of xt = Xᵀ (m×n) and yt = Yᵀ (d×n), which hold one variable a row.
// NaN in yt is an unobserved response: its residual is zero, and the divisor stays n.
// NewData shares their memory, which must not change while it is in use, and fails if their lengths differ.
func NewData(xt, yt *mat.Dense) (*Data, error) {
	x, y := linalg.From(xt), linalg.From(yt)
	if err := checkSample(x.Cols, y.Cols); err != nil {
		return nil, err
	}
	return &Data{xt: x, yt: y}, nil
}

// Dims returns the numbers of predictors and responses.
func (d *Data) Dims() (predictors, responses int) { return d.xt.Rows, d.yt.Rows }

// ComputeNegativeGradient sets dst = Xᵀ(Y − Xx)/n and returns the loss at x.
func (d *Data) ComputeNegativeGradient(dst, x *mat.Dense) float64 {
	residual := multiplyTransposed(linalg.From(x), d.xt)
	squares := 0.0
	for j := range residual.Rows {
		row := residual.Row(j)
		for t, y := range d.yt.Row(j) {
			if row[t] = y - row[t]; math.IsNaN(y) {
				row[t] = 0
			}
		}
		squares += linalg.Dot(row, row)
	}
	n := float64(d.xt.Cols)
	linalg.Gemm(linalg.From(dst), 1/n, d.xt, false, residual, true, 0)
	return squares / (2 * n)
}

// Baseline returns ‖Y‖²/2n over the observed responses.
func (d *Data) Baseline() float64 {
	squares := 0.0
	for j := range d.yt.Rows {
		for _, y := range d.yt.Row(j) {
			if !math.IsNaN(y) {
				squares += y * y
			}
		}
	}
	return squares / float64(2*d.yt.Cols)
}

// ComputeLipschitzConstant returns the largest eigenvalue of XᵀX/n. The first call computes it.
func (d *Data) ComputeLipschitzConstant() float64 {
	d.lipschitzOnce.Do(func() {
		singular := linalg.SpectralNorm(d.xt)
		d.lipschitz = singular * singular / float64(d.xt.Cols)
	})
	return d.lipschitz
}
