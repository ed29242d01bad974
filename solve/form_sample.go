package solve

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// sampleForm is a quadraticForm held as observations, for more predictors than rows or many missing responses.
// Equation j's loss is ‖yⱼ − PⱼXx‖²/2, where the projection Pⱼ removes its missing rows and its nuisance directions.
type sampleForm struct {
	unpenalizedSets
	x, y      linalg.Matrix // one variable a row, divided by √n; each response is projected already
	missing   [][]int32     // by equation
	nuisance  equationRows  // an orthonormal basis of the unpenalized predictors on the observed rows
	baselines []float64

	getScores      func() (linalg.SVD, linalg.Matrix)
	getRidgeInputs func() (linalg.Matrix, equationRows)
}

// buildForm returns a gramForm if that is smaller than the observations, and otherwise a sampleForm.
func (d *Data) buildForm(unpenalized unpenalizedSets) quadraticForm {
	f := newSampleForm(d, unpenalized)
	if f.x.Rows > f.x.Cols || !f.hasAffordableDowndates() {
		return f
	}
	transposed := f.x.Transposed()
	moments := &Moments{gram: linalg.New(f.x.Rows, f.x.Rows), cross: f.getCross(), meanSquares: slices.Clone(f.baselines)}
	linalg.Syrk(moments.gram, 1, transposed, 0)
	floats.Scale(2, moments.meanSquares)
	return newGramForm(moments, unpenalized, f.buildDowndates(transposed))
}

func newSampleForm(d *Data, unpenalized unpenalizedSets) *sampleForm {
	equationCount, rowCount := d.yt.Rows, d.yt.Cols
	f := &sampleForm{unpenalizedSets: unpenalized, x: d.xt.Clone(), y: d.yt.Clone(), missing: make([][]int32, equationCount)}
	linalg.Scale(1/math.Sqrt(float64(rowCount)), f.x.Data)
	linalg.Scale(1/math.Sqrt(float64(rowCount)), f.y.Data)
	f.getScores, f.getRidgeInputs = sync.OnceValues(f.computeScores), sync.OnceValues(f.buildRidgeInputs)
	common := unpenalized.getCommonPrefix()
	for j := range equationCount {
		for t, v := range f.y.Row(j) {
			if math.IsNaN(v) {
				f.missing[j] = append(f.missing[j], int32(t))
				f.y.Set(j, t, 0)
			}
		}
	}
	// An equation with missing rows keeps the common predictors as nuisance directions, so their values are needed.
	commonRows := gatherRows(new([]float64), f.x, common)
	f.eliminateCommon(common, commonRows.Clone())
	getNuisance := func(j int) []int32 {
		if f.missing[j] != nil {
			return unpenalized.getUnpenalized(j)
		}
		return unpenalized.getUnpenalized(j)[len(common):]
	}
	f.nuisance = newEquationRows(equationCount, rowCount, func(j int) int { return len(getNuisance(j)) })
	f.baselines = make([]float64, equationCount)
	bands.Each(equationCount, rowCount, func(j int) {
		basis := f.nuisance.getBlock(j)
		for k, i := range getNuisance(j) {
			if f.missing[j] != nil && k < len(common) {
				copy(basis.Row(k), commonRows.Row(k))
			} else {
				copy(basis.Row(k), f.x.Row(int(i)))
			}
			f.clearMissing(j, basis.Row(k))
		}
		if basis.Rows > 0 {
			linalg.Orthonormalize(basis)
		}
		f.project(j, f.y.Row(j))
		f.baselines[j] = linalg.Dot(f.y.Row(j), f.y.Row(j)) / 2
	})
	return f
}

// eliminateCommon projects the predictors that all equations leave unpenalized, whose values it overwrites, out of every variable.
func (f *sampleForm) eliminateCommon(common []int32, values linalg.Matrix) {
	if len(common) == 0 {
		return
	}
	linalg.Orthonormalize(values)
	for _, variables := range []linalg.Matrix{f.x, f.y} {
		linalg.Gemm(variables, -1, linalg.MulNT(variables, values), false, values, false, 1)
	}
	for _, i := range common {
		clear(f.x.Row(int(i)))
	}
}

func (f *sampleForm) clearMissing(j int, v []float64) {
	for _, t := range f.missing[j] {
		v[t] = 0
	}
}

// project sets v = Pⱼv.
func (f *sampleForm) project(j int, v []float64) {
	f.clearMissing(j, v)
	addProjection(v, -1, f.nuisance.getBlock(j), v)
}

func (f *sampleForm) countDowndates(j int) int { return f.nuisance.countRows(j) + len(f.missing[j]) }

// buildDowndates returns each direction that Pⱼ removes, times a matrix with one row for each observation.
func (f *sampleForm) buildDowndates(observations linalg.Matrix) equationRows {
	downdates := newEquationRows(f.y.Rows, observations.Cols, f.countDowndates)
	products := equationRows{linalg.Mul(f.nuisance.Matrix, observations), f.nuisance.starts}
	for j, missing := range f.missing {
		block, nuisanceCount := downdates.getBlock(j), products.countRows(j)
		sliceRows(block, 0, nuisanceCount).CopyFrom(products.getBlock(j))
		for k, t := range missing {
			copy(block.Row(nuisanceCount+k), observations.Row(int(t)))
		}
	}
	return downdates
}

// hasAffordableDowndates limits the memory and the factorization time that missing responses take as downdates.
func (f *sampleForm) hasAffordableDowndates() bool {
	const (
		maxEntries   = 1 << 24
		maxGradients = 20 // whose cost one factorization may have
	)
	width := float64(f.getMaxRank())
	entries, operations := 0.0, 0.0
	for _, missing := range f.missing {
		count := float64(len(missing))
		entries += count * width
		operations += count * count * (count/3 + width)
	}
	return entries <= maxEntries && operations <= maxGradients*4*float64(len(f.x.Data))*float64(f.y.Rows)
}

func (f *sampleForm) Dims() (predictors, responses int) { return f.x.Rows, f.y.Rows }
func (f *sampleForm) isFinite() bool                    { return isFiniteNonnegative(computeInnerProduct(f.x, f.x)) }
func (f *sampleForm) getGramDiagonal(i int) float64     { return linalg.Dot(f.x.Row(i), f.x.Row(i)) }
func (f *sampleForm) getMaxRank() int                   { return min(f.x.Rows, f.x.Cols) }
func (f *sampleForm) getBaseline(j int) float64         { return f.baselines[j] }
func (f *sampleForm) sumBaselines() float64             { return floats.Sum(f.baselines) }

func (f *sampleForm) getCross() linalg.Matrix {
	cross := linalg.MulNT(f.x, f.y)
	clearUnpenalized(cross, f.unpenalizedSets)
	return cross
}

// getBatchSize is large enough to make the gradients one efficient matrix product.
func (f *sampleForm) getBatchSize() int { return min(max(f.y.Rows/4, 8), 96) }

func (f *sampleForm) computeGradients(dst linalg.Matrix, losses []float64, equations []int, columns []Column, s *scratch) {
	residuals := reshape(&s.long, len(equations), f.x.Cols)
	for k, j := range equations {
		residual := residuals.Row(k)
		copy(residual, f.y.Row(j))
		linalg.AddRows(residual, f.x, columns[k].Index, s.negate(columns[k].Value))
		f.project(j, residual)
		losses[k] = linalg.Dot(residual, residual) / 2
	}
	linalg.Gemm(dst, 1, residuals, false, f.x, true, 0)
}

func (f *sampleForm) gatherHessian(dst linalg.Matrix, j int, indices []int32, s *scratch) {
	predictors := gatherRows(&s.long, f.x, indices)
	for k := range indices {
		f.project(j, predictors.Row(k))
	}
	linalg.ComputeRowGram(dst, predictors)
}

// computeScores returns the SVD of X, whose rank is at most the row count, and the observations in its basis.
func (f *sampleForm) computeScores() (svd linalg.SVD, scores linalg.Matrix) {
	svd = linalg.Decompose(f.x)
	scores = svd.Right.Transposed()
	scaleColumns(scores, svd.Values)
	return svd, scores
}

func (f *sampleForm) getCompressedCross() linalg.Matrix {
	_, scores := f.getScores()
	return linalg.Mul(f.y, scores)
}

func (f *sampleForm) diagonalize() *spectralForm {
	svd, scores := f.getScores()
	eigenvalues := slices.Clone(svd.Values)
	linalg.MulEach(eigenvalues, svd.Values)
	return newSpectralForm(svd.Left, eigenvalues, f.getCompressedCross(), f.buildDowndates(scores), f.sumBaselines())
}
