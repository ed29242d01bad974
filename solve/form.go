package solve

import (
	"github.com/varfit/varfit/internal/linalg"
)

// quadraticForm is a least-squares loss after its unpenalized predictors and missing responses have been
// eliminated, in a representation that the specialized solvers can factor: a gramForm or a sampleForm.
// Equation j's Hessian is G − UⱼᵀUⱼ, for a shared Gram matrix G and a few downdate rows Uⱼ.
// It is safe for concurrent use.
type quadraticForm interface {
	Dims() (predictors, responses int)
	// getGramDiagonal returns G's i-th diagonal entry.
	getGramDiagonal(i int) float64
	// getMaxRank returns the dimension of the eigenbasis.
	getMaxRank() int
	// isFinite reports whether the predictors are finite.
	isFinite() bool
	// getBaseline returns equation j's loss at zero.
	getBaseline(j int) float64
	sumBaselines() float64
	// getUnpenalized returns the predictors that were eliminated from equation j.
	getUnpenalized(j int) []int32
	// getCross returns the negative gradient at zero, which is read-only.
	getCross() linalg.Matrix
	// getCompressedCross returns a matrix with the same singular values as getCross, which is read-only.
	getCompressedCross() linalg.Matrix
	// hasAffordableDowndates reports whether diagonalize and newRidgeSystem may be called.
	hasAffordableDowndates() bool

	// diagonalize returns the loss in G's eigenbasis.
	diagonalize() *spectralForm
	// newRidgeSystem returns the ridge regression of the given equations.
	newRidgeSystem(equations []int) ridgeSystem

	// getBatchSize returns the number of equations whose gradients should be computed together.
	getBatchSize() int
	// computeGradients sets row k of dst to the negative gradient of equations[k] at columns[k], and losses[k] to its loss.
	computeGradients(dst linalg.Matrix, losses []float64, equations []int, columns []Column, s *scratch)
	// gatherHessian sets dst to the given rows and columns of equation j's Hessian.
	gatherHessian(dst linalg.Matrix, j int, indices []int32, s *scratch)
}

// formSource is the optional interface of a Loss that has a quadraticForm.
type formSource interface{ getForm() quadraticForm }

func (m *Moments) getForm() quadraticForm { return m.buildForm(nil) }
func (d *Data) getForm() quadraticForm    { return d.buildForm(nil) }

// equationRows holds a block of rows for each equation.
type equationRows struct {
	linalg.Matrix
	starts []int // of each equation's block, and the total row count
}

// newEquationRows returns zero blocks of the given width, with countRows(j) rows for equation j.
func newEquationRows(equationCount, width int, countRows func(j int) int) equationRows {
	starts := make([]int, equationCount+1)
	for j := range equationCount {
		starts[j+1] = starts[j] + countRows(j)
	}
	return equationRows{linalg.New(starts[equationCount], width), starts}
}

func (r equationRows) countRows(j int) int { return r.starts[j+1] - r.starts[j] }

func (r equationRows) getBlock(j int) linalg.Matrix {
	return sliceRows(r.Matrix, r.starts[j], r.starts[j+1])
}

// addProjection adds weight·UᵀU·x to dst, for the given rows U. dst may be x if the rows are orthogonal.
func addProjection(dst []float64, weight float64, rows linalg.Matrix, x []float64) {
	for k := range rows.Rows {
		linalg.Axpy(weight*linalg.Dot(rows.Row(k), x), rows.Row(k), dst)
	}
}

// unpenalizedSets lists each equation's unpenalized predictors. It is nil if there are none.
type unpenalizedSets [][]int32

func (u unpenalizedSets) getUnpenalized(j int) []int32 {
	if u == nil {
		return nil
	}
	return u[j]
}

// getCommonPrefix returns the predictors with which every equation's list starts.
func (u unpenalizedSets) getCommonPrefix() []int32 {
	prefix := u.getUnpenalized(0)
	for _, indices := range u {
		length := 0
		for length < min(len(prefix), len(indices)) && prefix[length] == indices[length] {
			length++
		}
		prefix = prefix[:length]
	}
	return prefix
}
