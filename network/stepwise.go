package network

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/solve"
)

// rankTolerance is the fraction of a variance below which its remainder is rounding error.
const rankTolerance = 1e-10

// regression is one least-squares problem, given by its sums of products.
type regression struct {
	gram     linalg.Matrix // XᵀX
	cross    []float64     // Xᵀy
	total    float64       // yᵀy
	rowCount int

	// The response is missing in missingRows of design (rows × predictors), which gram includes.
	missingRows []int32
	design      linalg.Matrix

	forced    []int     // predictors that are always included
	weights   []float64 // by predictor, the multiplier of its t²; 0 excludes it
	threshold float64   // that a weighted t² must exceed
}

// selector runs stepwise regression (forward selection with backward elimination; Zhang, 2011) by
// extending a Cholesky factor one row at a time. Its zero value is ready, and it reuses its memory.
type selector struct {
	regression
	support      []int
	forcedCount  int       // of support's first entries
	residualSum  float64   // of squares
	coefficients []float64 // by entry of support
	tSquares     []float64 // by entry of support

	factor      []float64 // a row of the Cholesky factor, over all predictors, for each entry of support
	projections []float64 // the response's column of that factor
	// By predictor: its sum of squares, and its sums of products after partialling out the support.
	squares, partialSquares, partialCross []float64
	scratch                               []float64
}

// selectPredictors sets the support, and its least-squares coefficients and t statistics.
func (s *selector) selectPredictors(r regression) {
	s.regression = r
	s.squares = resize(s.squares, r.gram.Rows)
	for i := range s.squares {
		s.squares[i] = r.gram.At(i, i)
	}
	for _, row := range r.missingRows {
		for i, value := range r.design.Row(int(row)) {
			s.squares[i] -= value * value
		}
	}
	s.restart(nil)
	// The selected predictors may use this fraction of the rows that the forced ones leave.
	const maxRowFraction = 0.25
	maxSize := s.forcedCount + int(maxRowFraction*float64(r.rowCount-s.forcedCount))
	for range maxSize + 1 { // every round lowers the penalized loss; the bound guards against rounding
		for len(s.support) < maxSize {
			if !s.addBest() {
				break
			}
		}
		s.solveSupport()
		weakest := s.findWeakest()
		if weakest < 0 {
			return
		}
		s.restart(slices.Concat(s.support[s.forcedCount:weakest], s.support[weakest+1:]))
	}
	s.solveSupport()
}

// restart makes the support the forced predictors and the selected ones, less any that are collinear.
func (s *selector) restart(selected []int) {
	s.support, s.factor, s.projections = s.support[:0], s.factor[:0], s.projections[:0]
	s.partialSquares = append(s.partialSquares[:0], s.squares...)
	s.partialCross = append(s.partialCross[:0], s.cross...)
	s.residualSum = s.total
	for _, i := range s.forced {
		s.addPredictor(i)
	}
	s.forcedCount = len(s.support)
	for _, i := range selected {
		s.addPredictor(i)
	}
}

func (s *selector) isIndependent(i int) bool {
	return s.partialSquares[i] > rankTolerance*s.gram.At(i, i)
}

// addPredictor extends the support and the factor, unless predictor i is collinear with the support.
func (s *selector) addPredictor(i int) {
	if !s.isIndependent(i) || len(s.support)+1 >= s.rowCount {
		return
	}
	width, start := s.gram.Rows, len(s.factor)
	s.factor = append(s.factor, s.gram.Row(i)[:width]...)
	row := s.factor[start:]
	for _, t := range s.missingRows {
		missing := s.design.Row(int(t))
		linalg.Axpy(-missing[i], missing, row)
	}
	for previous := range slices.Chunk(s.factor[:start], width) {
		linalg.Axpy(-previous[i], previous, row)
	}
	scale := 1 / math.Sqrt(s.partialSquares[i])
	projection := s.partialCross[i] * scale
	partialSquares, partialCross := s.partialSquares[:width], s.partialCross[:width]
	for k, value := range row {
		value *= scale
		row[k] = value
		partialSquares[k] -= value * value
		partialCross[k] -= value * projection
	}
	partialSquares[i] = 0
	s.residualSum = max(0, s.residualSum-projection*projection)
	s.support, s.projections = append(s.support, i), append(s.projections, projection)
}

// addBest adds the predictor with the largest weighted t², and reports whether that exceeded the threshold.
func (s *selector) addBest() bool {
	best, bestGain := -1, 0.0
	for i, weight := range s.weights {
		cross := s.partialCross[i]
		if gain := weight * cross * cross; gain > bestGain*s.partialSquares[i] && s.isIndependent(i) {
			best, bestGain = i, gain/s.partialSquares[i]
		}
	}
	if best < 0 || s.weights[best]*s.computeEntryTSquare(best) <= s.threshold {
		return false
	}
	s.addPredictor(best)
	return true
}

// computeEntryTSquare returns the t² that predictor i would have if it joined the support.
func (s *selector) computeEntryTSquare(i int) float64 {
	if !s.isIndependent(i) {
		return 0
	}
	gain := s.partialCross[i] * s.partialCross[i] / s.partialSquares[i]
	return gain / s.estimateVariance(s.residualSum-gain, len(s.support)+1)
}

// estimateVariance returns the error variance of a fit, which is positive even if the fit is exact.
func (s *selector) estimateVariance(residualSum float64, coefficientCount int) float64 {
	return max(residualSum, rankTolerance*s.total, math.SmallestNonzeroFloat32) / float64(max(1, s.rowCount-coefficientCount))
}

// solveSupport sets the coefficients and their t² from the inverse of the support's triangular factor.
func (s *selector) solveSupport() {
	size, width := len(s.support), s.gram.Rows
	s.coefficients, s.tSquares, s.scratch = resize(s.coefficients, size), resize(s.tSquares, size), resize(s.scratch, size)
	variance := s.estimateVariance(s.residualSum, size)
	for a := range size {
		inverseRow, coefficient, squareSum := s.scratch, 0.0, 0.0
		for b := a; b < size; b++ {
			value, column := 0.0, s.support[b]
			if b == a {
				value = 1
			}
			for c := a; c < b; c++ {
				value -= inverseRow[c] * s.factor[c*width+column]
			}
			value /= s.factor[b*width+column]
			inverseRow[b] = value
			coefficient += value * s.projections[b]
			squareSum += value * value
		}
		s.coefficients[a], s.tSquares[a] = coefficient, coefficient*coefficient/(squareSum*variance)
	}
}

// findWeakest returns the entry of the support whose weighted t² is furthest below the threshold, or −1 if none is.
func (s *selector) findWeakest() int {
	weakest, minimum := -1, s.threshold*(1-1e-9) // so that rounding cannot remove what was just added
	for k := s.forcedCount; k < len(s.support); k++ {
		if weighted := s.weights[s.support[k]] * s.tSquares[k]; weighted < minimum {
			weakest, minimum = k, weighted
		}
	}
	return weakest
}

// getSelected returns the support without the forced predictors. It is valid until the next selection.
func (s *selector) getSelected() []int { return s.support[s.forcedCount:] }

// copyColumn returns the support's coefficients.
func (s *selector) copyColumn() solve.Column {
	column := solve.Column{Index: make([]int32, len(s.support)), Value: slices.Clone(s.coefficients)}
	for k, i := range s.support {
		column.Index[k] = int32(i)
	}
	return column
}

// copyTSquares sets dst to each predictor's t², given the rest of the support.
func (s *selector) copyTSquares(dst []float64) {
	for i := range dst {
		dst[i] = s.computeEntryTSquare(i)
	}
	for k, i := range s.support {
		dst[i] = s.tSquares[k]
	}
}

// resize returns a slice of the given length with arbitrary contents, in buffer's memory if that is large enough.
func resize(buffer []float64, length int) []float64 {
	return slices.Grow(buffer[:0], length)[:length]
}
