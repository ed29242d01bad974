package rpca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
)

// A verdict says how well a factorization's assumptions hold on its matrix.
type verdict int

const (
	rejected    verdict = iota // an assumption fails
	plausible                  // none fails, but another estimator may predict better
	provisional                // conclusive, unless a restart from the convex solution fits better
	conclusive                 // the fit is exact, or its components are far above white noise
)

// maxSafeOutlierShare is the share of outliers above which a few lines may have converged to their outliers.
const maxSafeOutlierShare = 0.2

// assessFit checks a factorization against the assumptions of robust PCA: a rank that the observed
// entries determine, incoherent factors, and centered noise.
func (s *search) assessFit(m *model) verdict {
	const (
		maxParameterShare = 0.5 // of the observed entries
		minConclusiveSize = 100 // rows and columns that give the tests enough power
	)
	if m.isExact() {
		return s.assessExactFit(m)
	}
	if s.getFittedShare(m) > maxParameterShare || !m.isIncoherent() {
		return rejected
	}
	counts, isLarge := s.countResiduals(m), min(m.rows.y.Rows, m.rows.y.Cols) >= minConclusiveSize
	switch {
	case !counts.isCentered() || s.countWeakComponents(m) > 0:
		return rejected
	case !counts.isSeriallyIndependent():
		return plausible
	case counts.outliers > maxSafeOutlierShare*s.observed && (isLarge || counts.getOutlierSign() != 0 && !hasManyTies(m.rows.y)):
		return provisional // validation is biased toward this many outliers of one sign
	case !isLarge || counts.hasLightTails() || m.omitsComponents:
		return plausible
	default:
		return conclusive
	}
}

// countWeakComponents counts the components that are not far above the noise.
func (s *search) countWeakComponents(m *model) int {
	const minGap = 2.5 // a strong component over the largest singular value of the noise
	noiseEdge := m.noise * (math.Sqrt(float64(m.rows.y.Rows)) + math.Sqrt(float64(m.rows.y.Cols))) / math.Sqrt(s.observedShare)
	whitenedRows := scaleColumns(m.rows.factor.Clone(), computeReciprocals(m.rows.noiseScales))
	whitenedColumns := scaleColumns(m.cols.factor.Clone(), computeReciprocals(m.cols.noiseScales))
	isWeak := func(value float64) bool { return value < minGap*noiseEdge }
	return floats.Count(isWeak, computeFactoredSVD(whitenedRows, whitenedColumns).Values)
}

// assessExactFit checks that a fit without noise is the only one.
func (s *search) assessExactFit(m *model) verdict {
	const maxCountOutlierShare = 0.02
	y := m.rows.y
	if isSparseCounts(y) && s.countResiduals(m).outliers > maxCountOutlierShare*s.observed {
		return rejected // the fit matches the zeros, and calls the counts outliers
	}
	minObserved := float64(min(y.Rows, y.Cols))
	if s.observedShare < 1 {
		m.transposeData()
		minObserved = min(slices.Min(countObservedByRow(y)), slices.Min(countObservedByRow(m.cols.y)))
	}
	isOverdetermined := float64(2*m.rank()) < minObserved && m.isIncoherent()
	if isOverdetermined && m.isFastStart {
		return conclusive
	}
	switch outliers := s.countResiduals(m).outliers; {
	case isOverdetermined && outliers > maxSafeOutlierShare*s.observed:
		return provisional
	case isOverdetermined || s.observedShare == 1 && outliers == 0:
		return conclusive
	default:
		return plausible
	}
}

// isSparseCounts reports whether y holds nonnegative integers, of which a quarter or more are zero.
func isSparseCounts(y linalg.Matrix) bool {
	var zeros, observed int
	for i := range y.Rows {
		for _, value := range y.Row(i) {
			switch {
			case math.IsNaN(value):
				continue
			case value < 0 || value != math.Floor(value):
				return false
			case value == 0:
				zeros++
			}
			observed++
		}
	}
	return 4*zeros >= observed
}

// residualCounts counts a fit's outliers, and the signs of its other residuals in each column.
type residualCounts struct {
	outliers           float64
	outlierImbalance   float64 // the positive less the negative outliers
	tails              float64 // the residuals in the tails, short of the outliers
	positive, negative []float64
	signChanges        []float64 // between consecutive residuals
	tailImbalance      float64   // the positive less the negative residuals in the tails, short of the outliers
}

func (s *search) countResiduals(m *model) residualCounts {
	m.transposeData()
	y := m.cols.y
	counts := residualCounts{positive: make([]float64, y.Rows), negative: make([]float64, y.Rows), signChanges: make([]float64, y.Rows)}
	const tailStart = 1.5 // in standard deviations
	outliers, outlierImbalances := make([]float64, y.Rows), make([]float64, y.Rows)
	tails, tailImbalances := make([]float64, y.Rows), make([]float64, y.Rows)
	cutoff := s.getDefaultThreshold()
	s.visitBlocks(&m.cols, &m.rows, func(b block) {
		for k := range b.residual.Rows {
			j := b.first + k
			noise := m.noise * m.cols.noiseScales[j]
			var signs, tailSigns, outlierSigns [2]float64
			var previousSign, signChanges uint64
			for i, value := range b.residual.Row(k) {
				if size := math.Abs(value); size > cutoff*noise*m.rows.noiseScales[i] {
					outlierSigns[math.Float64bits(value)>>63]++
				} else if size > m.floor {
					sign := math.Float64bits(value) >> 63
					signs[sign]++
					signChanges += sign ^ previousSign
					previousSign = sign
					if size > tailStart*noise*m.rows.noiseScales[i] {
						tailSigns[sign]++
					}
				}
			}
			counts.positive[j], counts.negative[j], counts.signChanges[j] = signs[0], signs[1], float64(signChanges)
			outliers[j], outlierImbalances[j] = outlierSigns[0]+outlierSigns[1], outlierSigns[0]-outlierSigns[1]
			tails[j], tailImbalances[j] = tailSigns[0]+tailSigns[1], tailSigns[0]-tailSigns[1]
		}
	})
	counts.outliers, counts.outlierImbalance = floats.Sum(outliers), floats.Sum(outlierImbalances)
	counts.tails, counts.tailImbalance = floats.Sum(tails), floats.Sum(tailImbalances)
	return counts
}

// isCentered applies the sign test to each column and to the whole matrix. It fails where a column's
// offset, or a mass of one-signed outliers, has been taken for noise.
func (c residualCounts) isCentered() bool {
	const (
		criticalValue = 5
		minImbalance  = 0.03 // a smaller share is harmless, however significant
	)
	isBalanced := func(positive, negative float64) bool {
		total := positive + negative
		return math.Abs(positive-negative) <= max(criticalValue*math.Sqrt(total), minImbalance*total)
	}
	positive, negative := floats.Sum(c.positive), floats.Sum(c.negative)
	middle := (positive + negative) / 2
	return slices.EqualFunc(c.positive, c.negative, isBalanced) && isBalanced(positive, negative) && isBalanced(middle+c.tailImbalance/2, middle-c.tailImbalance/2)
}

// getOutlierSign returns the sign of most outliers, or zero if they have both signs.
func (c residualCounts) getOutlierSign() float64 {
	const minImbalance = 0.4 // lines that follow their outliers have outliers of the opposite sign
	if math.Abs(c.outlierImbalance) <= minImbalance*c.outliers {
		return 0
	}
	return math.Copysign(1, c.outlierImbalance)
}

// hasLightTails reports whether the residuals are far more concentrated than Gaussian noise. They are
// if the fit lies between the inliers and about as many outliers.
func (c residualCounts) hasLightTails() bool {
	const minTailShare = 0.06 // Gaussian noise has 0.13
	return c.tails < minTailShare*(floats.Sum(c.positive)+floats.Sum(c.negative))
}

// isSeriallyIndependent applies the Wald–Wolfowitz runs test to each column. It fails on a lasting
// fault, and on time series whose residuals the adjacent rows predict.
func (c residualCounts) isSeriallyIndependent() bool {
	const (
		criticalValue = 5
		minDeficit    = 0.1 // of the expected sign changes; a smaller one is harmless, however significant
	)
	for j, changes := range c.signChanges {
		total := c.positive[j] + c.negative[j]
		expected := 2 * c.positive[j] * c.negative[j] / max(total, 1)
		if expected-changes > max(criticalValue*math.Sqrt(total)/2, minDeficit*expected) {
			return false
		}
	}
	return true
}

// isIncoherent reports whether every component is shared by several rows and several columns.
func (m *model) isIncoherent() bool {
	const maxLeverage = 0.8
	return max(floats.Max(m.rows.computeLeverages()), floats.Max(m.cols.computeLeverages())) <= maxLeverage
}

// lowLeverage is a leverage too small to matter to any test of incoherence.
const lowLeverage = 0.2

// computeLeverages returns each line's leverage on the factor. A value near 1 means that a
// component fits that line alone.
func (s *side) computeLeverages() []float64 {
	leverages := sumColumnSquares(computeWhitenedBasis(s.factor, newOnes(s.factor.Cols).Data))
	if floats.Max(leverages) < lowLeverage {
		return leverages
	}
	// Large units raise a line's leverage, and normalizing raises a short line's, so take the minimum.
	for i, normalized := range sumColumnSquares(computeWhitenedBasis(s.factor, computeColumnNorms(s.factor))) {
		leverages[i] = min(leverages[i], normalized)
	}
	return leverages
}
