package rpca

import (
	"iter"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/varfit/varfit/internal/linalg"
)

// With few entries for each parameter, singular values cannot tell signal from noise, and a robust
// regression can converge to the wrong entries. This file holds the costlier searches for that case.

// maxSmallSize is the number of observed entries up to which a matrix is always searched further.
const maxSmallSize = 20_000

// needsFurtherSearch reports whether m has noise left, and too few entries for each parameter to be sure of its rank.
func (s *search) needsFurtherSearch(m *model) bool {
	const maxParameterShare = 0.2 // of the observed entries, at the next rank
	parameterCount := countParameters(m.rank(), m.rows.y) + float64(m.rows.y.Rows+m.rows.y.Cols)
	return !m.isExact() && (s.observed <= maxSmallSize || parameterCount >= maxParameterShare*s.observed)
}

// searchHigherRanks tries the next few ranks, and keeps the model with the minimum description length.
func (s *search) searchHigherRanks(m *model) *model {
	if !s.needsFurtherSearch(m) {
		return m
	}
	maxFailures := 3
	if s.observed > maxSmallSize {
		maxFailures = 1
	}
	best := m
	for failures := 0; failures < maxFailures && !best.isExact() && s.ctx.Err() == nil; {
		m = m.clone()
		if !s.addComponents(m, true) {
			break
		}
		s.fitCoarsely(m)
		s.fitPrecisely(m)
		failures++
		if m.rank() > best.rank() && s.isBetterModel(m, best) {
			best, failures = m, 0
		}
	}
	return s.tryTruncatedSVD(best)
}

// isBetterModel reports whether candidate describes the data more briefly than current.
func (s *search) isBetterModel(candidate, current *model) bool {
	// Correlations that sampling cannot explain need no other evidence.
	return s.samplingNoise > 0 && current.noise > 3*s.samplingNoise && candidate.noise < current.noise/2 ||
		s.computeCodeLengthSaving(candidate, current) > s.computeCodeLengthSaving(current, current)+1
}

// tryTruncatedSVD returns the data's truncated SVD, refined, if that is better than m, and otherwise m.
func (s *search) tryTruncatedSVD(m *model) *model {
	truncated := s.fitTruncatedSVD(m)
	// The description length overcharges for weak components beside a large mean, so the fit must be close too.
	if truncated == nil || !(truncated.noise < 2*m.noise) || !s.isBetterModel(truncated, m) {
		return m
	}
	s.fitPrecisely(truncated)
	// The widest gap can be that below a large mean, with significant components beneath it.
	if truncated.rank() < m.rank() && s.addComponents(truncated.clone(), false) {
		return m
	}
	truncated.omitsComponents = m.omitsComponents && truncated.rank() == m.rank()
	return truncated
}

// fitTruncatedSVD returns the data's own singular triplets, up to the widest gap between their
// values, or nil if entries are missing or m needs no further search.
func (s *search) fitTruncatedSVD(m *model) *model {
	if s.observedShare < 1 || s.maxRank == 0 || !s.needsFurtherSearch(m) {
		return nil
	}
	svd := linalg.Decompose(m.rows.y)
	gap := func(rank int) float64 { return svd.Values[rank-1] / max(svd.Values[rank], m.floor) }
	rank := 1
	for r := 2; r <= s.maxRank; r++ {
		if gap(r) > gap(rank) {
			rank = r
		}
	}
	truncated := newModel(m.rows.y)
	truncated.cols.y = m.cols.y
	truncated.addTriplets(svd.Leading(rank))
	s.measureNoise(truncated, fineSampleSize)
	return truncated
}

// computeCodeLengthSaving returns how many nats shorter the data is to describe with a model than entry by entry.
// Models are comparable only under the same noise scales, so those of base measure the noise.
func (s *search) computeCodeLengthSaving(m, base *model) float64 {
	e := s.work
	computeResidual(e, &m.rows, &m.cols, 0)
	var entries []float64
	var inliers, squares float64
	for i := range e.Rows {
		for j, r := range e.Row(i) {
			if math.IsNaN(r) {
				continue
			}
			scale := base.rows.noiseScales[i] * base.cols.noiseScales[j]
			entries = append(entries, m.rows.y.At(i, j)/scale)
			if math.Abs(r) <= s.getDefaultThreshold()*m.noise*m.rows.noiseScales[i]*m.cols.noiseScales[j] {
				inliers++
				squares += r * r / (scale * scale)
			}
		}
	}
	residualDegrees := inliers - countParameters(m.rank(), m.rows.y)
	if residualDegrees < 1 {
		return math.Inf(-1)
	}
	noise := max(math.Sqrt(squares/residualDegrees), m.floor)
	sizes := newHistogram(m.floor)
	sizes.add(entries)
	size := max(sizes.estimateDeviation(0), m.floor)
	outliers := s.observed - inliers
	positions := outliers * (1 + math.Log(s.observed/max(outliers, 1)))
	return residualDegrees*math.Log(size/noise) - positions - countParameters(m.rank(), m.rows.y)
}

// refitShortLines refits each short line that has so many outliers that another fit could have fewer, and
// reports whether any improved.
func (s *search) refitShortLines(m *model) bool {
	return s.refitSideByRANSAC(m, &m.rows, &m.cols)+s.refitSideByRANSAC(m, &m.cols, &m.rows) > 0
}

// refitSideByRANSAC tries exact fits to random subsets of a line's entries, and counts the lines improved.
func (s *search) refitSideByRANSAC(m *model, own, other *side) int {
	const trialCount = 40
	rank := m.rank()
	if rank == 0 || rank > maxShortLineLength/2 || s.observed/float64(own.y.Rows) > 2*maxShortLineLength {
		return 0
	}
	var improved atomic.Int64
	basis := other.factor.Transposed()
	s.visitBlocks(own, other, func(b block) {
		var observed []int
		for i := range b.residual.Rows {
			line, residual := b.first+i, b.residual.Row(i)
			limit := s.getDefaultThreshold() * m.noise * own.noiseScales[line]
			observed = observed[:0]
			for j, r := range residual {
				if !math.IsNaN(r) {
					observed = append(observed, j)
				}
			}
			// countOutliers counts the outliers after a step, with fractions for the entries within the limit.
			countOutliers := func(step []float64) (count float64) {
				for _, j := range observed {
					z := (residual[j] - linalg.Dot(step, basis.Row(j))) / (limit * other.noiseScales[j])
					count += min(1, z*z)
				}
				return count
			}
			var best []float64
			minCount, residualDegrees := countOutliers(nil), float64(len(observed)-rank)
			if residualDegrees < 1 || minCount < max(1, residualDegrees/2) {
				continue
			}
			rng := rand.New(rand.NewPCG(uint64(s.iterations), uint64(line)))
			for step := range drawMinimalFits(basis, residual, observed, trialCount, rng) {
				if count := countOutliers(step); count < minCount-0.5 {
					best, minCount = step, count
				}
			}
			for k, v := range best {
				own.factor.Set(k, line, own.factor.At(k, line)+v)
			}
			if best != nil {
				improved.Add(1)
			}
		}
	})
	return int(improved.Load())
}

// drawMinimalFits yields count exact fits to random subsets of y's entries at indexes, which it reorders.
func drawMinimalFits(basis linalg.Matrix, y []float64, indexes []int, count int, rng *rand.Rand) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		for range count {
			rng.Shuffle(len(indexes), func(a, b int) { indexes[a], indexes[b] = indexes[b], indexes[a] })
			if !yield(interpolate(basis, y, indexes[:basis.Cols])) {
				return
			}
		}
	}
}

// interpolate returns the coefficients on basis's columns that best match y's entries at indexes.
func interpolate(basis linalg.Matrix, y []float64, indexes []int) []float64 {
	return solveWeighted(basis, y, indexes, newOnes(len(indexes)).Data)
}

// solveWeighted is weighted least squares on y's entries at indexes, with one weight for each index.
func solveWeighted(basis linalg.Matrix, y []float64, indexes []int, weights []float64) []float64 {
	normal, x := linalg.New(basis.Cols, basis.Cols), linalg.New(basis.Cols, 1)
	for position, j := range indexes {
		row, weight := basis.Row(j), weights[position]
		linalg.Axpy(weight*y[j], row, x.Data)
		for k, v := range row {
			linalg.Axpy(weight*v, row, normal.Row(k))
		}
	}
	linalg.Cholesky(normal, 1e-12)
	linalg.SolveFactored(normal, x)
	return x.Data
}
