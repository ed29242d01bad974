package rpca

import (
	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
)

// removeLineComponents removes the components that only fit the outliers of one line or a few, from a matrix
// without noise: those without which the fit is exact, and the description length shorter.
func (s *search) removeLineComponents(m *model) *model {
	for m.rank() > 0 && m.hasExactMajority() && s.ctx.Err() == nil {
		reduced := m.clone()
		if !reduced.rows.removeLeverageDirection() && !reduced.cols.removeLeverageDirection() {
			break
		}
		s.measureNoise(reduced, coarseSampleSize)
		s.fitCoarsely(reduced)
		s.fitPrecisely(reduced)
		if reduced.rank() >= m.rank() || !reduced.isExact() || s.computeCodeLengthSaving(reduced, reduced) <= s.computeCodeLengthSaving(m, reduced) {
			break
		}
		m = reduced
	}
	return m
}

// removeLeverageDirection finds the line of the greatest leverage, whatever its units. If that is far above
// the average, it removes the direction that the line alone spans, and reports true.
func (s *side) removeLeverageDirection() bool {
	lengths, leverages := computeColumnNorms(s.factor), s.computeLeverages()
	basis := computeWhitenedBasis(s.factor, lengths)
	line, average := floats.MaxIdx(leverages), float64(basis.Rows)/float64(basis.Cols)
	if leverages[line] < min(0.9, lowLeverage+3*average) {
		return false
	}
	// The line's column of the hat matrix is the pattern of lines that move with it.
	pattern := linalg.MulTN(basis.Slice(0, basis.Rows, line, line+1), basis)
	linalg.MulEach(pattern.Data, lengths)
	linalg.Orthonormalize(pattern)
	linalg.Gemm(s.factor, -1, linalg.MulNT(s.factor, pattern), false, pattern, false, 1)
	return true
}
