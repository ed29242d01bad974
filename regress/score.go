package regress

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

// candidate is a choice of settings with its losses on the holdout rows.
type candidate struct {
	Settings
	byRow, byEquation []float64
	weightedByRow     []float64 // byRow times the row weights, which separates candidates more precisely
	total             float64   // of weightedByRow

	hasSparsePart, hasLowRankPart bool // from a raySearch: whether the part is nonzero in any fold

	decisions []Decision
	curve     []CurvePoint
}

// scoreEstimates validates the settings by their estimate on each fold.
func scoreEstimates(folds []*fold, s Settings, estimates []estimate) candidate {
	c := candidate{Settings: s, byEquation: make([]float64, len(folds[0].responses))}
	for k, f := range folds {
		c.byRow = append(c.byRow, f.computeRowLosses(estimates[k], f.holdout, c.byEquation)...)
	}
	c.weightedByRow = c.byRow
	if p := folds[0].problem; p.Weight != nil {
		c.weightedByRow = make([]float64, len(c.byRow))
		for k, v := range c.byRow { // the folds hold out the last rows, in order
			c.weightedByRow[k] = v * p.Weight(p.Rows-len(c.byRow)+k)
		}
	}
	c.total = floats.Sum(c.weightedByRow)
	return c
}

// computeRowLosses returns the estimate's loss on each row of the data, and adds each equation's to byEquation.
func (p *problem) computeRowLosses(e estimate, data variables, byEquation []float64) []float64 {
	const equationsPerTask = 64
	d, fitted := len(e.columns), e.bindData(data.x)
	sums := linalg.New((d+equationsPerTask-1)/equationsPerTask, data.x.Cols)
	parallel.Do(sums.Rows, func(_, task int) {
		errors := make([]float64, sums.Cols)
		for j := task * equationsPerTask; j < min(d, (task+1)*equationsPerTask); j++ {
			fitted.computeErrors(errors, data.y.Row(j), j)
			byEquation[j] += p.applyHuberLoss(errors, j)
			linalg.Axpy(1, errors, sums.Row(task))
		}
	})
	for task := 1; task < sums.Rows; task++ {
		linalg.Axpy(1, sums.Row(task), sums.Row(0))
	}
	return sums.Row(0)
}

// huberThreshold is the δ of the validation loss, in error scales. It bounds the influence of one outlier.
const huberThreshold = 4.0

// applyHuberLoss replaces equation j's errors with their Huber losses, or with their squares if the
// fit is plain, and returns the sum.
func (p *problem) applyHuberLoss(errors []float64, j int) (sum float64) {
	threshold, scale := huberThreshold, math.Sqrt(float64(p.getResponseScaling(j).observedCount)/float64(p.Rows))
	if p.plain {
		threshold, scale = math.Inf(1), 1
	}
	for t, v := range errors {
		v = math.Abs(v * scale)
		errors[t] = v * v
		if v > threshold {
			errors[t] = threshold * (2*v - threshold)
		}
		sum += errors[t]
	}
	return sum
}

// computePairedT returns the paired t-statistic of the reduction in loss from other to c.
func (c candidate) computePairedT(other candidate) float64 {
	return computePairedT(c.weightedByRow, other.weightedByRow)
}

func computePairedT(rowLosses, otherLosses []float64) float64 {
	const (
		// A few high-volatility rows would supply all of the variance and hide any gain, so a row's
		// losses are scaled down to at most this multiple of the median row's.
		maxLossRatio = 8
		// A relative gain below this is rounding error.
		minRelativeGain = 1e-9
		// Bounds the statistic where every row gains the same amount.
		minVariationCoefficient = 1e-3
	)
	gains := floats.SubTo(make([]float64, len(rowLosses)), otherLosses, rowLosses)
	sums := floats.AddTo(make([]float64, len(rowLosses)), otherLosses, rowLosses)
	maxSum := maxLossRatio * stats.Median(slices.Clone(sums))
	for k, sum := range sums {
		if maxSum > 0 && sum > maxSum {
			gains[k] *= maxSum / sum
		}
	}
	mean, standardDeviation := stat.MeanStdDev(gains, nil)
	if math.Abs(mean) <= minRelativeGain*stat.Mean(otherLosses, nil) || len(gains) < 2 {
		return 0
	}
	return mean * math.Sqrt(float64(len(gains))) / max(standardDeviation, minVariationCoefficient*math.Abs(mean))
}

// findBest returns the candidate with the lowest total loss, the first of equals.
func findBest(candidates []candidate) candidate {
	return slices.MinFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.total, b.total) })
}

// findSimplest returns the index of the first candidate against which the best one's paired t-statistic
// does not exceed the critical value. A critical value of 0 selects the best.
func findSimplest(candidates []candidate, criticalValue float64) int {
	best := findBest(candidates)
	return slices.IndexFunc(candidates, func(c candidate) bool {
		return c.total == best.total || criticalValue > 0 && !(best.computePairedT(c) > criticalValue)
	})
}
