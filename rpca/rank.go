package rpca

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// addComponents adds the components of the residual that exceed the noise, and reports whether there
// were any. If isForced, it adds the strongest whatever their size.
//
// With outliers downweighted and every line scaled to the same length, noise has no singular value
// much above 1 + √(rows/columns), the edge of the Marchenko–Pastur law.
func (s *search) addComponents(m *model, isForced bool) bool {
	const (
		minValueShare = 0.5  // a share of the strongest component, below which one may be an artifact of the downweighting
		tolerance     = 0.03 // of the subspace iteration
	)
	e := s.work
	rowLengths, colLengths := s.whitenResidual(m)
	rows, cols := countPositive(rowLengths)-float64(m.rank()), countPositive(colLengths)-float64(m.rank())
	if min(rows, cols) < 1 || m.rank() == s.maxRank {
		return false
	}
	edge := (1 + math.Sqrt(cols/rows)) * math.Sqrt(countPositive(colLengths)/cols) * s.edgeFactor
	// The margin covers the Tracy–Widom fluctuation of the largest singular value.
	edge *= 1.03 + 1.5*math.Pow(rows*cols, -1.0/6)/(math.Sqrt(rows)+math.Sqrt(cols))*math.Pow(math.Sqrt(rows)+math.Sqrt(cols), 1.0/3)

	// Errors in the factors leave patterns along them, which are no new components.
	left, right := computeWhitenedBasis(m.rows.factor, rowLengths), computeWhitenedBasis(m.cols.factor, colLengths)
	linalg.Gemm(e, -1, linalg.MulNT(e, right), false, right, false, 1)
	linalg.Gemm(e, -1, left, true, linalg.Mul(left, e), false, 1)

	var subspace linalg.Subspace
	threshold := func(values []float64) float64 { return max(edge, minValueShare*values[0]) }
	var svd linalg.SVD
	if isForced {
		svd = subspace.Top(e, 1+m.rank()/8, tolerance)
	} else {
		svd = subspace.Above(e, threshold, 1)
		if len(svd.Values) == 0 || floats.Min(svd.Values) < 1.5*edge {
			svd = subspace.Above(e, threshold, tolerance) // unconverged values are too low, so more may lie beyond the edge
		}
	}
	svd = svd.Leading(min(len(svd.Values), s.maxRank-m.rank()))
	scaleColumns(svd.Left, rowLengths)
	scaleColumns(svd.Right, colLengths)
	m.addTriplets(svd)
	if len(svd.Values) == 0 {
		return false
	}
	s.measureNoise(m, coarseSampleSize)
	return true
}

// whitenResidual fills s.work with the downweighted residual, over the lengths of its rows and then of
// its columns, which it returns. Lines that are fitted exactly are left out.
func (s *search) whitenResidual(m *model) (rowLengths, colLengths []float64) {
	e := s.work
	clear(m.rows.noiseDecays) // so that no cutoff is widened
	rowLengths = make([]float64, e.Rows)
	inverseScales := computeReciprocals(m.cols.noiseScales)
	s.visitBlocks(&m.rows, &m.cols, func(b block) {
		b.downweight(m, &m.rows, &m.cols, stage{cutoff: wideCutoff})
		for i := range b.residual.Rows {
			row, line := b.residual.Row(i), b.first+i
			linalg.MulEach(row, inverseScales)
			if m.noise*m.rows.noiseScales[line] > m.floor {
				rowLengths[line] = linalg.Length(row)
			}
			clear(e.Row(line))
			if rowLengths[line] > 0 {
				linalg.Axpy(1/rowLengths[line], row, e.Row(line))
			}
		}
	})
	colLengths = computeColumnNorms(e)
	inverse := computeReciprocals(colLengths)
	bands.Each(e.Rows, e.Cols, func(i int) { linalg.MulEach(e.Row(i), inverse) })
	linalg.MulEach(colLengths, m.cols.noiseScales)
	return rowLengths, colLengths
}

// computeWhitenedBasis returns an orthonormal basis for a factor, on the scale of the whitened residual.
func computeWhitenedBasis(factor linalg.Matrix, lengths []float64) linalg.Matrix {
	basis := scaleColumns(factor.Clone(), computeReciprocals(lengths))
	linalg.Orthonormalize(basis)
	return basis
}

// countPositive counts the lines of positive length.
func countPositive(lengths []float64) float64 {
	return float64(floats.Count(func(v float64) bool { return v > 0 }, lengths))
}
