package solve

import (
	"slices"
	"sync"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// gramForm is a quadraticForm held as second moments. Equation j's loss is
//
//	meanSquareⱼ/2 − crossⱼᵀx + xᵀ(G − UⱼᵀUⱼ)x/2.
type gramForm struct {
	*Moments
	unpenalizedSets
	downdates equationRows

	getCrossTransposed func() linalg.Matrix
	getEigensystem     func() (eigenvalues []float64, basis linalg.Matrix)
}

func newGramForm(moments *Moments, unpenalized unpenalizedSets, downdates equationRows) *gramForm {
	clearUnpenalized(moments.cross, unpenalized)
	getEigensystem := sync.OnceValues(func() ([]float64, linalg.Matrix) { return linalg.SymEigen(moments.gram) })
	return &gramForm{moments, unpenalized, downdates, sync.OnceValue(moments.cross.Transposed), getEigensystem}
}

// buildForm eliminates the predictors that all equations share from the Gram matrix, and the others through downdates.
func (m *Moments) buildForm(unpenalized unpenalizedSets) quadraticForm {
	predictorCount, equationCount := m.Dims()
	common := unpenalized.getCommonPrefix()
	getOwn := func(j int) []int32 { return unpenalized.getUnpenalized(j)[len(common):] }
	downdates := newEquationRows(equationCount, predictorCount, func(j int) int { return len(getOwn(j)) })
	if len(common) == 0 && downdates.Rows == 0 {
		return newGramForm(m, nil, downdates)
	}
	reduced := &Moments{gram: m.gram, cross: m.cross.Clone(), meanSquares: slices.Clone(m.meanSquares)}
	if len(common) > 0 {
		rows := linalg.New(len(common), predictorCount)
		reduced.eliminate(rows, common, 0, equationCount)
		reduced.gram = m.gram.Clone()
		linalg.Syrk(reduced.gram, -1, rows, 1)
		for _, i := range common { // removes the rounding error
			clear(reduced.gram.Row(int(i)))
			reduced.gram.Slice(0, predictorCount, int(i), int(i)+1).Zero()
		}
	}
	if downdates.Rows > 0 {
		bands.Each(equationCount, predictorCount, func(j int) { reduced.eliminate(downdates.getBlock(j), getOwn(j), j, j+1) })
	}
	return newGramForm(reduced, unpenalized, downdates)
}

// eliminate partials the given predictors out of the cross moments and mean squares of equations from to to-1,
// and sets downdates to the rows U by which their Gram matrix becomes G − UᵀU.
func (m *Moments) eliminate(downdates linalg.Matrix, predictors []int32, from, to int) {
	cross := m.cross.Slice(0, m.cross.Rows, from, to)
	root, explained := linalg.New(len(predictors), len(predictors)), linalg.New(len(predictors), to-from)
	gatherBlock(root, m.gram, predictors, predictors)
	for k, i := range predictors {
		copy(downdates.Row(k), m.gram.Row(int(i)))
		copy(explained.Row(k), cross.Row(int(i)))
	}
	linalg.Cholesky(root, 0)
	linalg.SolveUpperT(root, downdates)
	linalg.SolveUpperT(root, explained)
	linalg.Gemm(cross, -1, downdates, true, explained, false, 1)
	for k := range explained.Rows {
		for j, v := range explained.Row(k) {
			m.meanSquares[from+j] = max(0, m.meanSquares[from+j]-v*v)
		}
	}
}

func (f *gramForm) isFinite() bool {
	trace := 0.0
	for i := range f.gram.Rows {
		trace += max(f.gram.At(i, i), 0)
	}
	return isFiniteNonnegative(trace)
}

func (f *gramForm) getGramDiagonal(i int) float64     { return f.gram.At(i, i) }
func (f *gramForm) getCompressedCross() linalg.Matrix { return f.cross }
func (f *gramForm) getMaxRank() int                   { return f.gram.Rows }
func (f *gramForm) getBaseline(j int) float64         { return f.meanSquares[j] / 2 }
func (f *gramForm) sumBaselines() float64             { return f.Baseline() }
func (f *gramForm) getCross() linalg.Matrix           { return f.cross }
func (f *gramForm) hasAffordableDowndates() bool      { return true }

// getBatchSize is 1, which keeps an equation's rows of the Gram matrix in cache.
func (f *gramForm) getBatchSize() int { return 1 }

func (f *gramForm) computeGradients(dst linalg.Matrix, losses []float64, equations []int, columns []Column, s *scratch) {
	for k, j := range equations {
		gradient, cross, column := dst.Row(k), f.getCrossTransposed().Row(j), columns[k]
		copy(gradient, cross)
		linalg.AddRows(gradient, f.gram, column.Index, s.negate(column.Value))
		downdates := f.downdates.getBlock(j)
		for l := range downdates.Rows {
			linalg.Axpy(column.dot(downdates.Row(l)), downdates.Row(l), gradient)
		}
		losses[k] = max(0, f.getBaseline(j)-(column.dot(cross)+column.dot(gradient))/2)
	}
}

func (f *gramForm) gatherHessian(dst linalg.Matrix, j int, indices []int32, s *scratch) {
	gatherBlock(dst, f.gram, indices, indices)
	downdates := f.downdates.getBlock(j)
	if downdates.Rows == 0 {
		return
	}
	gathered := reshape(&s.long, downdates.Rows, len(indices))
	for l := range downdates.Rows {
		gatherEntries(gathered.Row(l), downdates.Row(l), indices)
	}
	linalg.Gemm(dst, -1, gathered, true, gathered, false, 1)
}

func (f *gramForm) diagonalize() *spectralForm {
	eigenvalues, basis := f.getEigensystem()
	downdates := equationRows{linalg.MulNT(f.downdates.Matrix, basis), f.downdates.starts}
	cross := linalg.New(f.cross.Cols, basis.Rows)
	linalg.Gemm(cross, 1, f.cross, true, basis, true, 0)
	return newSpectralForm(basis, slices.Clone(eigenvalues), cross, downdates, f.Baseline())
}
