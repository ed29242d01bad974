package smoothing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/statespace"
)

// huberShare is the share of the Huber fit beside least squares. The former suits the typical row, and the latter the large changes.
const huberShare = 2.0 / 3

// fitWeights sets the smoothing's weights. With isRobust, least squares is followed by one reweighted step for the Huber loss.
func (d *design) fitWeights(isRobust bool) {
	p, all := newPrior(d.smoothing.GetBlocks()), d.computeMoments(d.weights)
	floats.Scale(computeRidgeFactor(all, p), p.ridgeRows)
	groups := d.groupSeries(all)
	for _, group := range groups {
		d.fitPooledWeights(all, group, p)
	}
	if !isRobust {
		return
	}
	weights := d.smoothing.Weights.Data
	leastSquares := slices.Clone(weights)
	all = d.computeMoments(d.computeHuberWeights())
	for _, group := range groups {
		d.fitPooledWeights(all, group, p)
	}
	floats.Scale(huberShare, weights)
	linalg.Axpy(1-huberShare, leastSquares, weights)
}

// resetShortSeries gives each series that has less than a cycle the mean of a random walk and simple exponential
// smoothing. Its profile holds only some of the cycle's steps, such as the fall from a peak without the rise to it.
func (d *design) resetShortSeries() {
	gapIndex := slices.IndexFunc(d.smoothing.Own.Blocks, func(b statespace.Block) bool { return b.Kind == statespace.LevelGap })
	for j := 0; len(d.periods) > 0 && j < d.changes.Rows; j++ {
		if missingCount := floats.Count(math.IsNaN, d.changes.Row(j)); d.changes.Cols-missingCount < d.periods[0] {
			clear(d.smoothing.Weights.Row(j))
			d.smoothing.Weights.Set(j, gapIndex, -0.5)
		}
	}
}

// computeHuberWeights returns the rows' weights, each reduced in proportion to its residual's excess over the Huber threshold.
// The threshold is low, so the loss is nearly the absolute error, and it follows the size of the earlier residuals.
func (d *design) computeHuberWeights() linalg.Matrix {
	const thresholdRatio = 0.6 // to the mean absolute residual
	const localRate, localShare = 0.05, 0.8
	weights := d.computeResiduals()
	parallel.Do(weights.Rows, func(_, j int) {
		row, mean, count := weights.Row(j), 0.0, 0.0
		for _, residual := range row {
			if !math.IsNaN(residual) {
				count++
				mean += (math.Abs(residual) - mean) / count
			}
		}
		local := mean
		for t, weight := range d.weights.Row(j) {
			size, threshold := math.Abs(row[t]), thresholdRatio*(localShare*local+(1-localShare)*mean)
			if row[t] = weight; math.IsNaN(size) {
				continue
			}
			if size > threshold {
				row[t] *= threshold / size
			}
			local += localRate * (size - local)
		}
	})
	return weights
}

// Each series' weights average four regressions, which borrow more and more of the panel's moments: none, one
// row's worth for each predictor, borrowedRows' worth, and all of them. borrowingShares are their prior shares.
var borrowingShares = [...]float64{0.05, 0.3, 0.45, 0.2}

const (
	borrowedRows = 500
	// maxDeviancePerPredictor is the loss of fit to a series' own rows, as a likelihood-ratio statistic
	// for each predictor, at which a regression's share is halved. So a series unlike the others borrows little.
	maxDeviancePerPredictor = 5
)

// groupSeries returns the indexes of the series that are pooled together. Without a season, those whose changes
// mostly reverse, as white noise's do, are kept apart from those whose changes persist.
func (d *design) groupSeries(all []moments) (groups [][]int) {
	const minReversal = 0.3 // the negated autocorrelation of the changes, which is 0.5 for white noise
	var reversing, persistent []int
	for j, m := range all {
		if len(d.periods) == 0 && m.At(m.Rows-1, 0) < -minReversal*m.getTotal() { // the first predictor is the last change
			reversing = append(reversing, j)
		} else {
			persistent = append(persistent, j)
		}
	}
	return slices.DeleteFunc([][]int{reversing, persistent}, func(group []int) bool { return group == nil })
}

// fitPooledWeights sets the weights of a group of series from their moments, which it rescales.
func (d *design) fitPooledWeights(all []moments, group []int, p prior) {
	size := len(p.ridgeRows)
	pooled := poolMoments(list.Map(group, func(j int) moments { return all[j] }), min(float64(len(group)), d.effectiveSeriesCount))
	common := p.computePosteriorMean(pooled)
	parallel.Do(len(group), func(_, member int) {
		j := group[member]
		m, weights := all[j], d.smoothing.Weights.Row(j)
		if d.scales[j] == 0 || pooled.rowCount == 0 {
			return
		}
		own := p.computePosteriorMean(m)
		solveBorrowing := func(rowCount float64) []float64 {
			if rowCount = min(rowCount, pooled.rowCount-m.rowCount); rowCount <= 0 {
				return own
			}
			mixed := moments{m.Clone(), m.rowCount + rowCount}
			linalg.Axpy(rowCount/pooled.rowCount, pooled.Data, mixed.Data)
			return p.computePosteriorMean(mixed)
		}
		clear(weights)
		parameterCount := max(1, float64(size)*m.rowCount/(m.rowCount+p.ridgeRows[0])) // effective, under the ridge
		totalShare, ownLoss := 0.0, m.computeLoss(own)
		for k, fit := range [][]float64{own, solveBorrowing(float64(size)), solveBorrowing(borrowedRows), common} {
			excess := max(0, m.rowCount*math.Log(m.computeLoss(fit)/ownLoss)) / (maxDeviancePerPredictor * parameterCount)
			share := borrowingShares[k] * math.Exp2(-excess*excess)
			linalg.Axpy(share, fit, weights)
			totalShare += share
		}
		floats.Scale(1/totalShare, weights)
	})
}

// poolMoments rescales each series' moments so that it counts alike, whatever its units, and returns their sum.
// That counts for effectiveSeriesCount series, since correlated ones repeat one another.
func poolMoments(all []moments, effectiveSeriesCount float64) moments {
	pooled, share := moments{Matrix: linalg.New(all[0].Rows, all[0].Cols)}, effectiveSeriesCount/float64(len(all))
	for _, m := range all {
		if total := m.getTotal(); total > 0 {
			floats.Scale(m.rowCount/total, m.Data)
			linalg.Axpy(share, m.Data, pooled.Data)
			pooled.rowCount += share * m.rowCount
		}
	}
	return pooled
}

// computeRidgeFactor returns the empirical Bayes multiple of the penalties. A penalty of r rows is the prior
// that each predictor explains 1/r of the response, so it grows where the series' own fits explain little
// more than chance, as for asset prices.
func computeRidgeFactor(all []moments, p prior) float64 {
	const maxFactor, minRowsPerPredictor = 1000, 10
	size := len(p.ridgeRows)
	p.centers = p.centers.Slice(0, 1, 0, size)
	excess, counts := make([]float64, len(all)), make([]float64, len(all))
	parallel.Do(len(all), func(_, j int) {
		if m := all[j]; m.getTotal() > 0 && m.rowCount >= float64(minRowsPerPredictor*size) {
			explained := linalg.Dot(p.computePosteriorMean(m), m.Row(size)[:size]) / m.getTotal()
			excess[j], counts[j] = explained-float64(size)/(m.rowCount+baseRidgeRows), 1
		}
	})
	if floats.Sum(counts) == 0 {
		return 1
	}
	// About this many directions of the collinear predictors carry the signal.
	const signalRank = 3
	signal := max(0, floats.Sum(excess)/floats.Sum(counts))
	return min(max(1, signalRank/(baseRidgeRows*signal)), maxFactor)
}
