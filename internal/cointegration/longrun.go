package cointegration

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
)

// longRun is Π = diag(diagonal) + weightsᵀ·loadings, with a row for each cause and a column for each effect.
type longRun struct {
	diagonal          []float64
	weights, loadings linalg.Matrix // factors × series
}

// subtractEffects returns changes − levels·Π.
func (pi longRun) subtractEffects(changes, levels linalg.Matrix) linalg.Matrix {
	remainder := changes.Clone()
	linalg.Gemm(remainder, -1, linalg.MulNT(levels, pi.weights), false, pi.loadings, false, 1)
	for i := range remainder.Rows {
		row := remainder.Row(i)
		for j, level := range levels.Row(i) {
			row[j] -= pi.diagonal[j] * level
		}
	}
	return remainder
}

// standardized is centered levels and changes, with each series in standard deviations of its changes.
type standardized struct {
	levels, changes linalg.Matrix
	inverseScales   []float64 // 0 for a series whose changes are constant
}

func standardize(levels, changes linalg.Matrix) standardized {
	s := standardized{centerColumns(levels), centerColumns(changes), make([]float64, levels.Cols)}
	for j, square := range sumColumnProducts(s.changes, s.changes) {
		if scale := math.Sqrt(square / float64(changes.Rows)); scale > math.Sqrt(collinearityTolerance)*math.Abs(changes.At(0, j)) {
			s.inverseScales[j] = 1 / scale
		}
	}
	scaleColumns(s.levels, s.inverseScales)
	scaleColumns(s.changes, s.inverseScales)
	return s
}

func scaleColumns(m linalg.Matrix, scales []float64) {
	for i := range m.Rows {
		linalg.MulEach(m.Row(i), scales)
	}
}

// sumColumnProducts returns the inner product of each column of a with that of b.
func sumColumnProducts(a, b linalg.Matrix) []float64 {
	sums := make([]float64, a.Cols)
	for i := range a.Rows {
		other := b.Row(i)
		for j, value := range a.Row(i) {
			sums[j] += value * other[j]
		}
	}
	return sums
}

// hasFewTrends reports whether Π of the given rank has fewer parameters as a diagonal less common trends.
func hasFewTrends(rank, seriesCount int) bool { return 2*rank > seriesCount }

// estimateLongRun returns Π of the given rank for many series, in their own units.
func estimateLongRun(levels, changes linalg.Matrix, rank int) longRun {
	s := standardize(levels, changes)
	var pi longRun
	if hasFewTrends(rank, levels.Cols) {
		pi = s.fitCommonTrends(s.findTrends(levels.Cols - rank))
	} else {
		pi = s.fitReducedRank(rank)
	}
	scales := make([]float64, levels.Cols)
	for j, inverse := range s.inverseScales {
		if inverse > 0 {
			scales[j] = 1 / inverse
		}
	}
	scaleColumns(pi.weights, s.inverseScales)
	scaleColumns(pi.loadings, scales)
	return pi
}

// subspaceTolerance is the accuracy of singular vectors, relative to the largest singular value.
const subspaceTolerance = 1e-4

// findTrends returns orthonormal directions of the common trends. The principal components of the levels estimate
// them (Bai, 2004), and give the mean rate α at which the spreads revert. Those of Δx − αx, in which the
// spreads are white noise, are then the maximum-likelihood estimate.
func (s standardized) findTrends(count int) linalg.Matrix {
	if count == 0 {
		return linalg.New(0, s.levels.Cols)
	}
	var subspace linalg.Subspace
	rate := stat.Mean(s.fitCommonTrends(subspace.Top(s.levels, count, subspaceTolerance).Right).diagonal, nil)
	whitened := s.changes.Clone()
	linalg.Axpy(-rate, s.levels.Data, whitened.Data)
	top := subspace.Top(whitened, count, subspaceTolerance)
	if count == 1 {
		s.shrinkLoadings(top.Right.Row(0), top.Values[0], sumColumnProducts(whitened, whitened))
	}
	return top.Right
}

// shrinkLoadings moves the direction of a single trend toward equal loadings in the series' own units, which yields
// and prices of one good have, by the James-Stein rule. squares has each series' sum of squares, and
// singularValue is the trend's. Loadings that differ by more than their sampling error barely move.
func (s standardized) shrinkLoadings(direction []float64, singularValue float64, squares []float64) {
	trendSquare := singularValue * singularValue
	target := floats.ScaleTo(make([]float64, len(direction)), linalg.Dot(direction, s.inverseScales)/linalg.Dot(s.inverseScales, s.inverseScales), s.inverseScales)
	samplingError := (floats.Sum(squares) - trendSquare) / float64(s.levels.Rows) / trendSquare
	distance := floats.Distance(direction, target, 2)
	if share := min(1, samplingError/(distance*distance)); share > 0 {
		floats.Scale(1-share, direction)
		floats.AddScaled(direction, share, target)
		floats.Scale(1/linalg.Length(direction), direction)
	}
}

// fitCommonTrends returns Π = (I − P)·diag(α), where P projects on the trends: each series corrects its own distance
// from them at the rate α. The rates are shrunk toward their pooled value by empirical Bayes, and kept stable.
func (s standardized) fitCommonTrends(trends linalg.Matrix) longRun {
	seriesCount := s.levels.Cols
	spreads, spreadChanges := s.levels.Clone(), s.changes.Clone()
	for _, m := range []linalg.Matrix{spreads, spreadChanges} {
		linalg.Gemm(m, -1, linalg.MulNT(m, trends), false, trends, false, 1)
	}
	squares, cross, changeSquares := sumColumnProducts(spreads, spreads), sumColumnProducts(spreads, spreadChanges), sumColumnProducts(spreadChanges, spreadChanges)
	rates, variances := make([]float64, seriesCount), make([]float64, seriesCount)
	for j, square := range squares {
		square = max(square, collinearityTolerance)
		rates[j], variances[j] = cross[j]/square, changeSquares[j]/square/float64(spreads.Rows)
	}
	pooled := floats.Sum(cross) / max(floats.Sum(squares), collinearityTolerance)
	priorVariance := max(collinearityTolerance, stat.MomentAbout(2, rates, pooled, nil)-stat.Mean(variances, nil))
	pi := longRun{rates, trends.Clone(), trends.Clone()}
	for j, rate := range rates {
		rates[j] = min(0, max(-1, pooled+priorVariance/(priorVariance+variances[j])*(rate-pooled)))
	}
	scaleColumns(pi.loadings, floats.ScaleTo(make([]float64, seriesCount), -1, rates))
	return pi
}

// fitReducedRank returns the reduced-rank regression of the changes on the levels. A ridge makes it unique with more
// series than rows, and damps the combinations of many random walks that look stationary by chance, whose variance is a fraction of a change's.
func (s standardized) fitReducedRank(rank int) longRun {
	const ridge = 0.25
	seriesCount := s.levels.Cols
	if rank == 0 {
		return longRun{make([]float64, seriesCount), linalg.New(0, seriesCount), linalg.New(0, seriesCount)}
	}
	root, whitened := linalg.New(seriesCount, seriesCount), linalg.MulTN(s.levels, s.changes)
	linalg.Syrk(root, 1, s.levels, 0)
	for j := range seriesCount {
		root.Row(j)[j] += ridge * float64(s.levels.Rows)
	}
	linalg.Cholesky(root, 0)
	linalg.SolveUpperT(root, whitened)
	directions := new(linalg.Subspace).Top(whitened, rank, subspaceTolerance).Left
	weights := directions.Transposed()
	linalg.SolveUpper(root, weights)
	return longRun{make([]float64, seriesCount), weights.Transposed(), linalg.Mul(directions, whitened)}
}
