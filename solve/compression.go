package solve

import (
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// compressResponses rotates the equations so that only as many remain as the Gram matrix has eigenvalues, if there are
// many more, all have one Hessian and the rotation preserves every norm. It changes the form and the regularizers,
// and returns the orthonormal rows Q for which Γ is the compressed solution times Q. Q is empty if nothing changed.
func compressResponses(form *spectralForm, regularizers []regularizer, isRadius bool) (responseBasis linalg.Matrix) {
	const minResponsesPerEigenvalue = 2 // the rotation costs about as much as three iterations
	rank := form.cross.Cols
	if form.downdates.Rows > 0 || form.cross.Rows < minResponsesPerEigenvalue*rank {
		return responseBasis
	}
	compressed := slices.Clone(regularizers)
	for i, r := range regularizers {
		if r.IsSpectral() {
			continue
		}
		group, ok := r.structure.(*norm.Group)
		if ok {
			group, ok = group.CompressColumns(rank)
		}
		if !ok {
			return responseBasis
		}
		compressed[i] = newRegularizer(group, isRadius)
	}
	copy(regularizers, compressed)
	responseBasis = form.cross.Transposed()
	linalg.Orthonormalize(responseBasis)
	form.cross = linalg.Mul(responseBasis, form.cross)
	form.downdates.starts = form.downdates.starts[:rank+1]
	return responseBasis
}

// expandResponses returns x, which has a column for each compressed equation, with one for each original equation.
func (a *admm) expandResponses(x linalg.Matrix) linalg.Matrix {
	if a.responseBasis.Rows == 0 {
		return x
	}
	return linalg.Mul(x, a.responseBasis)
}

// compressedEstimate is a group part of compressed equations, whose rows are zero or dense.
type compressedEstimate struct {
	denseEstimate // the nonzero rows
	responseBasis linalg.Matrix
}

func newCompressedEstimate(part denseEstimate, responseBasis linalg.Matrix) compressedEstimate {
	var indices, rows []int32
	for k, i := range part.rows {
		if slices.ContainsFunc(part.Row(k), func(v float64) bool { return v != 0 }) {
			indices, rows = append(indices, int32(k)), append(rows, i)
		}
	}
	return compressedEstimate{denseEstimate{gatherRows(new([]float64), part.Matrix, indices), rows}, responseBasis}
}

func (e compressedEstimate) expand() denseEstimate {
	return denseEstimate{linalg.Mul(e.Matrix, e.responseBasis), e.rows}
}

func (e compressedEstimate) getDense(rows, cols int) linalg.Matrix {
	return e.expand().getDense(rows, cols)
}
func (e compressedEstimate) countNonzeros() int     { return e.Rows * e.responseBasis.Cols }
func (e compressedEstimate) buildColumns() []Column { return e.expand().buildColumns() }
