package network

import (
	"context"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// listRunLengths returns the number of rows in each of the table's runs.
func (t *table) listRunLengths() (lengths []int) {
	for row, run := range t.runs {
		if row == 0 || run != t.runs[row-1] {
			lengths = append(lengths, 0)
		}
		lengths[len(lengths)-1]++
	}
	return lengths
}

// centerRuns applies the within transformation, which is least squares with an intercept for each run.
func (t *table) centerRuns() {
	lengths, first := t.listRunLengths(), 0
	for _, length := range lengths {
		centerColumns(sliceRows(t.x, first, first+length))
		centerColumns(sliceRows(t.y, first, first+length))
		first += length
	}
	t.interceptCount = len(lengths)
}

// measureRunEffects returns the mean, over the series, of the F statistic of the runs' intercepts in each one's
// autoregression. It is 0 where there are too few runs, or too few rows in each.
func (s *dataset) measureRunEffects() (float64, error) {
	if len(s.panel.Runs) == 0 {
		return 0, nil
	}
	const maxLagCount, minRowsPerRun = 2, 3
	t, err := s.buildTable(min(maxLagCount, s.getMaxLagCount(0)))
	if err != nil {
		return 0, err
	}
	pooledSums, _ := t.fitAutoregressions()
	t.centerRuns()
	if t.interceptCount < 2 || t.x.Rows < minRowsPerRun*t.interceptCount {
		return 0, nil
	}
	withinSums, variances := t.fitAutoregressions()
	var sum, count float64
	for j, variance := range variances {
		if variance > 0 {
			sum += (pooledSums[j] - withinSums[j]) / float64(t.interceptCount-1) / variance
			count++
		}
	}
	return sum * invert(count), nil
}

// fitAutoregressions returns each series' residual sum of squares and error variance, given the terms and its own lags.
func (t *table) fitAutoregressions() (residualSums, variances []float64) {
	s := newSystem(t, nil)
	var fit selector
	for j, scale := range s.responseScales {
		r := s.buildRegression(j, append(s.listTerms(), s.listLags(j)...))
		r.weights = nil
		fit.selectPredictors(r)
		residualSums = append(residualSums, scale*scale*fit.residualSum)
		variances = append(variances, scale*scale*fit.estimateVariance(fit.residualSum, len(fit.support)))
	}
	return residualSums, variances
}

// correctRunBias removes the bias of Nickell (1981), which is about −(1 + ρ)/T for an autoregression in runs of T rows,
// by the iteration of Bun and Carree (2005). It adds the correction's fitted values to the responses, so that
// every estimator and test on the table is corrected. With too few rows for least squares it does nothing.
func (t *table) correctRunBias(ctx context.Context) error {
	const iterationCount, rowsPerCoefficient = 5, 2
	if t.interceptCount == 1 || t.x.Rows-t.interceptCount < rowsPerCoefficient*t.x.Cols {
		return nil
	}
	e, err := newEstimate(ctx, newSystem(t, nil), true)
	if err != nil {
		return err
	}
	biased, _, err := e.buildResult(ctx)
	if err != nil {
		return err
	}
	corrector := newBiasCorrector(e.system, biased)
	// A run's mean of the predictors holds each error's effects over the rest of the run.
	lengths := t.listRunLengths()
	weights := list.Map(list.Range(0, corrector.horizon), func(step int) (weight float64) {
		for _, length := range lengths {
			weight += float64(max(0, length-1-step)) / float64(length)
		}
		return weight
	})
	for len(weights) > 0 && weights[len(weights)-1] == 0 {
		weights = weights[:len(weights)-1]
	}
	// Estimates of unit roots scatter about 1 by a few times 1/T, and a limit of 1 would undo their correction.
	const unitRootScatter = 2
	maxRadius := 1 + unitRootScatter/float64(slices.Max(lengths))
	correction := linalg.New(biased.Predictors, t.y.Cols)
	for range iterationCount {
		if correction, err = corrector.computeCorrection(ctx, correction, weights, maxRadius); err != nil {
			return err
		}
	}
	t.addEffects(correction)
	return nil
}
