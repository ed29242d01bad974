package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// spectralForm is a quadraticForm in the eigenbasis of its Gram matrix, where each equation's Hessian Hⱼ is diagonal
// less its downdates. Its matrices have one row for each equation: Γ corresponds to Γᵀ·basisᵀ.
type spectralForm struct {
	basis       linalg.Matrix // orthonormal rows that span the Gram matrix's range
	eigenvalues []float64     // descending
	cross       linalg.Matrix
	downdates   equationRows
	baseline    float64
}

// machineEpsilon is the spacing of float64 values at 1.
const machineEpsilon = 0x1p-52

func newSpectralForm(basis linalg.Matrix, eigenvalues []float64, cross linalg.Matrix, downdates equationRows, baseline float64) *spectralForm {
	for k, value := range eigenvalues {
		eigenvalues[k] = math.Abs(value) // a negative value is rounding error
	}
	return &spectralForm{basis: basis, eigenvalues: eigenvalues, cross: cross, downdates: downdates, baseline: baseline}
}

// computeInitialStep returns an ADMM step of twice the inverse curvature that a part is expected to meet: along the
// gradient for a spectral part, and along the average coordinate for any other.
func (f *spectralForm) computeInitialStep(isSpectral bool) float64 {
	curvature := floats.Sum(f.eigenvalues) / float64(f.basis.Cols)
	if isSpectral {
		weighted := make([]float64, len(f.eigenvalues))
		sum := 0.0
		for j := range f.cross.Rows {
			copy(weighted, f.cross.Row(j))
			linalg.MulEach(weighted, f.eigenvalues)
			sum += linalg.Dot(weighted, f.cross.Row(j))
		}
		curvature = sum / computeInnerProduct(f.cross, f.cross)
	}
	if !(curvature > 0) {
		return 1
	}
	return 2 / curvature
}

// replaceByGradient replaces x with the negative gradient at x, and returns the loss at x.
func (f *spectralForm) replaceByGradient(x linalg.Matrix) (loss float64) {
	explained := floats.Sum(bands.Map(x.Rows, x.Cols, func(from, to int) (sum float64) {
		point := make([]float64, x.Cols)
		for j := from; j < to; j++ {
			row := x.Row(j)
			copy(point, row)
			linalg.MulEach(row, f.eigenvalues)
			linalg.Scale(-1, row)
			linalg.Axpy(1, f.cross.Row(j), row)
			addProjection(row, 1, f.downdates.getBlock(j), point)
			sum += linalg.Dot(point, f.cross.Row(j)) + linalg.Dot(point, row)
		}
		return sum
	}))
	return max(0, f.baseline-explained/2)
}

// addRotated adds x to dst, which is in the eigenbasis. x has a row for each of the basis's columns.
func addRotated(dst, basis, x linalg.Matrix) { linalg.Gemm(dst, 1, x, true, basis, true, 1) }

// rotateBack sets dst to x, which is in the eigenbasis. dst has a row for each of the basis's columns.
func rotateBack(dst, basis, x linalg.Matrix) { linalg.Gemm(dst, 1, basis, true, x, true, 0) }
