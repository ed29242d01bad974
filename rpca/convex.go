package rpca

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// convexSolution is the result of principal component pursuit on a standardized matrix. That problem
// is convex, so it has no local minimum to converge to.
type convexSolution struct {
	y           linalg.Matrix
	residual    linalg.Matrix // y less the low-rank part
	maxLow      float64       // the low-rank part's largest absolute entry
	noise       float64       // the robust standard deviation of residual
	outlierSign float64       // 1 or −1 under a quantile loss, and otherwise 0
}

// solveConvex solves principal component pursuit. One-signed outliers bias its absolute loss, so if
// the residual is skewed it solves again with a quantile loss that charges less for their sign.
func solveConvex(ctx context.Context, y linalg.Matrix) convexSolution {
	const (
		minSkewness   = 0.12 // the mean residual over the mean absolute residual
		outlierWeight = 0.5
	)
	c := solvePursuit(ctx, y, 1, 1)
	observed := stats.DropMissing(c.residual.Data)
	if skewness := floats.Sum(observed) / floats.Norm(observed, 1); math.Abs(skewness) > minSkewness {
		return solveQuantilePursuit(ctx, y, math.Copysign(1, skewness), outlierWeight)
	}
	return c
}

// solveQuantilePursuit solves principal component pursuit for outliers of one sign, whose residuals have outlierWeight.
func solveQuantilePursuit(ctx context.Context, y linalg.Matrix, sign, outlierWeight float64) convexSolution {
	const oppositeWeight = 3
	negativeWeight, positiveWeight := float64(oppositeWeight), outlierWeight
	if sign < 0 {
		negativeWeight, positiveWeight = positiveWeight, negativeWeight
	}
	c := solvePursuit(ctx, y, negativeWeight, positiveWeight)
	c.outlierSign = sign
	return c
}

// boundsFit reports whether a factorization's entries stay near the range of the convex solution's,
// in column scales. A line with too few inliers can diverge without raising the validation loss.
func (c convexSolution) boundsFit(m *model, columns standardization) bool {
	const rangeFactor, rangeMargin = 2, 3
	low := linalg.MulTN(m.rows.factor, m.cols.factor)
	for i := range low.Rows {
		for j, value := range low.Row(i) {
			if math.Abs(value-columns.offsets[j]) > (rangeFactor*c.maxLow+rangeMargin)*columns.scales[j] {
				return false
			}
		}
	}
	return true
}

// findOutliers returns the row-major indexes of the residuals that exceed both the noise and minResidual.
func (c convexSolution) findOutliers(minResidual float64) (indexes []int) {
	const cutoff = 4 // in standard deviations
	for k, value := range c.residual.Data {
		if math.Abs(value) > max(cutoff*c.noise, minResidual) {
			indexes = append(indexes, k)
		}
	}
	return indexes
}

// solvePursuit approximately minimizes L's nuclear norm plus λ times the weighted sum of the negative
// and positive parts of y − L, with λ = 1/√max(rows, columns), by the inexact augmented Lagrange
// multiplier method (Lin, Chen and Ma, 2010).
func solvePursuit(ctx context.Context, y linalg.Matrix, negativeWeight, positiveWeight float64) convexSolution {
	const (
		firstShrinkage = 1    // in column scales
		lastShrinkage  = 1e-3 // small enough to classify the entries
		penaltyGrowth  = 1.25 // faster growth recovers fewer matrices
		maxResidual    = 10   // bounds a gross outlier's effect on the skewness
	)
	low, multiplier, target := linalg.New(y.Rows, y.Cols), linalg.New(y.Rows, y.Cols), linalg.New(y.Rows, y.Cols)
	var subspace linalg.Subspace
	// Beyond maxRank the solution is fitting noise.
	maxRank := min(y.Rows, y.Cols, 2*maxPartialRank) / 2
	rank, shrinkage := 0, float64(firstShrinkage)
	for ; shrinkage > lastShrinkage && rank <= maxRank && ctx.Err() == nil; shrinkage /= penaltyGrowth {
		bands.Each(y.Rows, y.Cols, func(i int) {
			lowRow, multiplierRow, targetRow := low.Row(i), multiplier.Row(i), target.Row(i)
			for j, value := range y.Row(i) {
				step := value - lowRow[j] + multiplierRow[j]
				switch {
				case math.IsNaN(step):
					step = 0
				case step > positiveWeight*shrinkage:
					step = positiveWeight * shrinkage
				case step < -negativeWeight*shrinkage:
					step = -negativeWeight * shrinkage
				}
				targetRow[j] = lowRow[j] + step
			}
		})
		threshold := shrinkage * math.Sqrt(float64(max(y.Rows, y.Cols)))
		svd := subspace.Above(target, func([]float64) float64 { return threshold }, 1)
		for k := range svd.Values {
			svd.Values[k] -= threshold
		}
		rank = len(svd.Values)
		svd.Compose(low)
		multiplier.Zero()
		linalg.Axpy(1/penaltyGrowth, target.Data, multiplier.Data)
		linalg.Axpy(-1/penaltyGrowth, low.Data, multiplier.Data)
	}
	for k, value := range y.Data {
		target.Data[k] = clamp(value-low.Data[k], -maxResidual, maxResidual)
	}
	sizes := newHistogram(shrinkage)
	sizes.add(target.Data)
	return convexSolution{y: y, residual: target, maxLow: floats.Norm(low.Data, math.Inf(1)), noise: max(sizes.estimateDeviation(0), shrinkage)}
}
