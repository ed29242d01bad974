package rpca

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
)

// A model is a low-rank fit, rows.factorᵀ·cols.factor, and the noise around it: entry (i, j) has the
// standard deviation noise·rows.noiseScales[i]·cols.noiseScales[j]. Rows and columns are treated
// alike, and either is called a line.
type model struct {
	rows, cols      side
	noise           float64
	floor           float64 // the minimum noise, at which the fit counts as exact
	isFastStart     bool    // the fast start reached the exact fit, so outliers are a minority of every line
	omitsComponents bool    // the residual has components above the noise, which the search found but did not keep
}

// side holds a model's parameters for the rows, or for the columns.
type side struct {
	y           linalg.Matrix // the data, one line a row
	order       []int         // the entries of a line, shuffled for sampling
	factor      linalg.Matrix // rank × lines
	noiseScales []float64     // each line's noise, relative to the median line's
	noiseLevels []float64     // each line's noise at the last measurement
	noiseDecays []float64     // the previous measurement over the last
}

// newModel returns the model of rank zero. Its cols.y is unset, since the fast start needs no transpose.
func newModel(y linalg.Matrix) *model {
	m := &model{rows: newSide(y.Rows, y.Cols), cols: newSide(y.Cols, y.Rows), floor: exactTolerance * estimateTypicalSize(y)}
	m.rows.y = y
	return m
}

func newSide(lineCount, lineLength int) side {
	return side{
		order: rand.New(rand.NewPCG(1, 2)).Perm(lineLength), factor: linalg.New(0, lineCount), noiseScales: newOnes(lineCount).Data,
		noiseLevels: make([]float64, lineCount), noiseDecays: make([]float64, lineCount),
	}
}

// transposeData sets cols.y, unless it is set.
func (m *model) transposeData() {
	if m.cols.y.Data == nil {
		m.cols.y = m.rows.y.Transposed()
	}
}

func (m *model) rank() int { return m.rows.factor.Rows }

// orderByLength returns the side with the longer lines, and the other.
func (m *model) orderByLength() (long, short *side) {
	if m.rows.y.Cols < m.cols.y.Cols {
		return &m.cols, &m.rows
	}
	return &m.rows, &m.cols
}

// countParameters returns the degrees of freedom of a matrix of y's shape and the given rank.
func countParameters(rank int, y linalg.Matrix) float64 {
	return float64(rank * (y.Rows + y.Cols - rank))
}

func (m *model) clone() *model {
	c := *m
	for _, s := range []*side{&c.rows, &c.cols} {
		s.factor, s.noiseScales = s.factor.Clone(), slices.Clone(s.noiseScales)
		s.noiseLevels, s.noiseDecays = slices.Clone(s.noiseLevels), slices.Clone(s.noiseDecays)
	}
	return &c
}

// computeResidual sets dst to the data less the fit, for as many lines as it has rows, from the first.
func computeResidual(dst linalg.Matrix, own, other *side, first int) {
	dst.CopyFrom(own.y.Slice(first, first+dst.Rows, 0, dst.Cols))
	linalg.Gemm(dst, -1, own.factor.Slice(0, own.factor.Rows, first, first+dst.Rows), true, other.factor, false, 1)
}

// computeWeights returns each line's weight in a fit. It is at most 1, since a higher
// weight would lower a line's residuals and so raise its weight again.
func (s *side) computeWeights() []float64 {
	weights := make([]float64, len(s.noiseScales))
	for i, scale := range s.noiseScales {
		weights[i] = 1 / max(1, scale)
	}
	return weights
}

// balanceFactors rewrites the fit so that other's factor, weighted by computeWeights, is orthonormal. It drops
// the components whose singular value is below minValue, and returns the weighted singular values of the rest.
func balanceFactors(own, other *side, minValue float64) []float64 {
	ownWeights, otherWeights := own.computeWeights(), other.computeWeights()
	svd := computeFactoredSVD(scaleColumns(own.factor, ownWeights), scaleColumns(other.factor, otherWeights))
	rank := 0
	for ; rank < len(svd.Values) && svd.Values[rank] > max(minValue, 1e-13*svd.Values[0]); rank++ {
		floats.Scale(svd.Values[rank], svd.Left.Row(rank))
	}
	svd = svd.Leading(rank)
	own.factor, other.factor = scaleColumns(svd.Left, computeReciprocals(ownWeights)), scaleColumns(svd.Right, computeReciprocals(otherWeights))
	return svd.Values
}

// addTriplets appends components to the fit. It overwrites their left vectors.
func (m *model) addTriplets(components linalg.SVD) {
	m.rows.factor = stackRows(m.rows.factor, scaleRows(components.Left, components.Values))
	m.cols.factor = stackRows(m.cols.factor, components.Right)
}
