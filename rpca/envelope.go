package rpca

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

// A robust regression breaks down on a line of which about half is outliers: it leaves the line with a large
// noise, or fits the outliers instead. Given the other side's factor, such a line can still be recovered.
// One-signed outliers leave its inliers on an envelope of its entries, and without noise, a fit that
// matches more entries than it has parameters is right.

// hasExactMajority reports whether the typical line has no noise.
func (m *model) hasExactMajority() bool { return m.noise <= maxExactNoise*m.floor }

// findNoisyLines returns the indexes of own's lines whose noise is far above the typical line's.
func (m *model) findNoisyLines(own *side) (lines []int) {
	const minNoiseScale = 3
	for line, scale := range own.noiseScales {
		if scale > minNoiseScale && m.noise*scale > maxExactNoise*m.floor {
			lines = append(lines, line)
		}
	}
	return lines
}

// recoverLines refits the lines that have broken down, if the others are exact or have many one-signed outliers.
func (s *search) recoverLines(m *model) {
	const passCount = 3 // a recovered line can determine another
	if m.rank() == 0 || m.isFastStart {
		return
	}
	sign := 0.0
	if counts := s.countResiduals(m); counts.outliers > maxSafeOutlierShare*s.observed {
		sign = counts.getOutlierSign()
	}
	if sign == 0 && (m.isExact() || !m.hasExactMajority()) {
		return
	}
	for range passCount {
		s.recoverSide(m, &m.rows, &m.cols, sign)
		s.recoverSide(m, &m.cols, &m.rows, sign)
	}
}

// recoverSide refits own's noisy lines, and those with outliers whose sign is opposite to a nonzero sign.
// It ignores their entries in other's noisy lines.
func (s *search) recoverSide(m *model, own, other *side, sign float64) {
	const (
		minSurplus, minMatchShare = 2, 0.15 // matches beyond the rank, and among the entries
		maxMedianResidual         = 1.3     // of the matches, in standard deviations; Gaussian noise has 0.67
	)
	basis, noisyLines, ignored := other.factor.Transposed(), m.findNoisyLines(own), m.findNoisyLines(other)
	current := own.factor.Transposed()
	noise := max(m.noise, maxExactNoise*m.floor)
	tolerance := s.getDefaultThreshold() * noise
	parallel.Do(own.y.Rows, func(_, line int) {
		r := lineRegression{basis: basis, values: own.y.Row(line), tolerance: tolerance}
		for j, value := range r.values {
			if _, isIgnored := slices.BinarySearch(ignored, j); isObserved(value) && !isIgnored {
				r.observed = append(r.observed, j)
			}
		}
		minMatches := max(m.rank()+minSurplus, int(minMatchShare*float64(len(r.observed))))
		_, isNoisy := slices.BinarySearch(noisyLines, line)
		violations := r.countOutliers(current.Row(line), -sign)
		if !isNoisy && violations == 0 || len(r.observed) < minMatches || s.ctx.Err() != nil {
			return
		}
		candidates := [][]float64{r.fitEnvelope(cmp.Or(sign, 1))}
		if isNoisy && m.hasExactMajority() {
			candidates = append(candidates, r.fitEnvelope(-cmp.Or(sign, 1)), r.sampleConsensus(uint64(line)))
		}
		for _, candidate := range candidates {
			coefficients, residuals := r.refitMatches(candidate)
			// The matches of a line that is truly noisy spread over the whole tolerance.
			isTight := computeAbsoluteQuantile(residuals, 0.5) <= maxMedianResidual*noise
			if len(residuals) >= minMatches && isTight && (isNoisy || r.countOutliers(coefficients, -sign) < violations) {
				for component, value := range coefficients {
					own.factor.Set(component, line, value)
				}
				own.noiseScales[line], minMatches = 1, len(residuals)+1
			}
		}
	})
}

// lineRegression is the regression of one line's entries on the other side's factor.
type lineRegression struct {
	basis     linalg.Matrix // entries × rank
	values    []float64
	observed  []int   // the indexes of the entries to fit
	tolerance float64 // the largest residual that is a match
}

func (r lineRegression) computeResidual(coefficients []float64, j int) float64 {
	return r.values[j] - linalg.Dot(coefficients, r.basis.Row(j))
}

// findMatches returns the indexes of the entries that the coefficients fit within the tolerance.
func (r lineRegression) findMatches(coefficients []float64) []int {
	return slices.DeleteFunc(slices.Clone(r.observed), func(j int) bool { return !(math.Abs(r.computeResidual(coefficients, j)) <= r.tolerance) })
}

// countOutliers counts the residuals of the given sign beyond the tolerance. It is zero if sign is.
func (r lineRegression) countOutliers(coefficients []float64, sign float64) (count int) {
	for _, j := range r.observed {
		if sign*r.computeResidual(coefficients, j) > r.tolerance {
			count++
		}
	}
	return count
}

// refitMatches returns the least-squares fit to the entries that the coefficients match, and the residuals of its own matches.
func (r lineRegression) refitMatches(coefficients []float64) (refitted []float64, residuals []float64) {
	refitted = interpolate(r.basis, r.values, r.findMatches(coefficients))
	for _, j := range r.findMatches(refitted) {
		residuals = append(residuals, r.computeResidual(refitted, j))
	}
	return refitted, residuals
}

// fitEnvelope is expectile regression in which the weight of the residuals of the given sign falls to zero.
func (r lineRegression) fitEnvelope(sign float64) []float64 {
	const weightDecay, minWeight = 0.3, 1e-11
	coefficients, weights := interpolate(r.basis, r.values, r.observed), make([]float64, len(r.observed))
	for outlierWeight := weightDecay; outlierWeight > minWeight; outlierWeight *= weightDecay {
		for k, j := range r.observed {
			weights[k] = 1
			if sign*r.computeResidual(coefficients, j) > r.tolerance {
				weights[k] = outlierWeight
			}
		}
		coefficients = solveWeighted(r.basis, r.values, r.observed, weights)
	}
	return coefficients
}

// sampleConsensus returns the fit to a random minimal subset of the entries that matches the most (RANSAC).
func (r lineRegression) sampleConsensus(seed uint64) (best []float64) {
	const trialCount = 200
	maxMatches := -1
	for coefficients := range drawMinimalFits(r.basis, r.values, slices.Clone(r.observed), trialCount, rand.New(rand.NewPCG(1, seed))) {
		if count := len(r.findMatches(coefficients)); count > maxMatches {
			best, maxMatches = coefficients, count
		}
	}
	return best
}

// isEvidentlyExact reports whether the typical line is fitted exactly, and neither by interpolation nor through ties.
func (s *search) isEvidentlyExact(m *model) bool {
	const maxParameterShare = 0.2 // of the observed entries
	return m.rank() > 0 && m.hasExactMajority() && s.getFittedShare(m) < maxParameterShare && !hasManyTies(m.rows.y)
}

// checkBreakdown returns an error if the matrix is evidently low-rank without noise, but has so many
// outliers that some of its lines could not be recovered.
func (s *search) checkBreakdown(m *model) error {
	const minOutlierShare = 1.0 / 3
	rowCount, columnCount := len(m.findNoisyLines(&m.rows)), len(m.findNoisyLines(&m.cols))
	if rowCount+columnCount == 0 || !s.isEvidentlyExact(m) {
		return nil
	}
	share := s.countResiduals(m).outliers / s.observed
	if share < minOutlierShare {
		return nil
	}
	return fmt.Errorf("the decomposition broke down: %.0f%% of the entries are outliers around a matrix of rank %d, "+
		"and the remaining entries do not determine %d of its rows and %d of its columns",
		100*share, m.rank(), rowCount, columnCount)
}

// hasManyTies reports whether many entries repeat a value of their column, as in discrete or censored
// data, on which an exact fit is no evidence of a low rank.
func hasManyTies(y linalg.Matrix) bool {
	const maxTiedShare = 0.1
	columns, observed, distinct := y.Transposed(), 0, 0
	for j := range columns.Rows {
		values := stats.DropMissing(columns.Row(j))
		slices.Sort(values)
		observed, distinct = observed+len(values), distinct+len(slices.Compact(values))
	}
	return float64(observed-distinct) > maxTiedShare*float64(observed)
}
