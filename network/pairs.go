package network

import (
	"context"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

// pairTests has a test for each cause (row) and effect (column). A pair that is not tested has p = q = 1.
type pairTests struct {
	pValues, qValues, chiSquared linalg.Matrix
	coefficients                 linalg.Matrix // debiased, as Γ in the table's units
	estimate                     *estimate     // from buildTestEstimate
}

// isTested reports whether the effect of series i on series j is a hypothesis.
func (t *table) isTested(i, j int) bool { return i != j && !t.isRedundant[i] && !t.isRedundant[j] }

// testPairs tests every series on every other, once.
func (e *estimate) testPairs(ctx context.Context, progress Progress) (*pairTests, error) {
	if e.pairs != nil {
		return e.pairs, nil
	}
	const causesPerBatch = 48 // enough rows for a fast matrix product
	seriesCount := len(e.columns)
	w, err := e.newWaldTester(ctx)
	if err != nil {
		return nil, err
	}
	pairs := &pairTests{estimate: w.estimate, pValues: linalg.New(seriesCount, seriesCount), chiSquared: linalg.New(seriesCount, seriesCount)}
	debiased := linalg.New(e.gram.Rows, seriesCount)
	batches := slices.Collect(slices.Chunk(list.Range(0, seriesCount), max(1, causesPerBatch/e.lagCount)))
	advance := progress.newCounter("testing", len(batches))
	err = parallel.Try(ctx, len(batches), func(worker, b int) error {
		defer advance()
		var causes []cause
		for _, i := range batches[b] {
			causes = append(causes, w.listNestedCauses(worker, i)...)
		}
		tests, coefficients := w.testCauses(causes)
		nested := make([]fTest, len(causes)/len(batches[b]))
		for k, i := range batches[b] {
			first := k * len(nested)
			for j := range seriesCount {
				pairs.pValues.Set(i, j, 1)
				if !e.isTested(i, j) {
					continue
				}
				for part := range nested {
					nested[part] = tests[first+part][j]
				}
				pairs.pValues.Set(i, j, combineTests(nested...))
				pairs.chiSquared.Set(i, j, nested[0].chiSquared)
			}
			for row, predictor := range causes[first].predictors {
				floats.MulTo(debiased.Row(predictor), coefficients[first].Row(row), e.responseScales)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	pairs.coefficients, pairs.qValues = e.convertToLags(debiased), adjustPairs(pairs.pValues, e.isTested)
	e.pairs = pairs
	return pairs, nil
}

// adjustPairs returns the Benjamini-Hochberg q-values of the pairs that are tested, and 1 for the others.
func adjustPairs(pValues linalg.Matrix, isTested func(i, j int) bool) linalg.Matrix {
	size := pValues.Rows
	// Sorting the values alone, and looking each up in parallel, is several times faster than sorting a million indices.
	sorted := make([]float64, 0, size*size)
	for i := range size {
		for j, p := range pValues.Row(i) {
			if isTested(i, j) {
				sorted = append(sorted, p)
			}
		}
	}
	slices.Sort(sorted)
	// The q-value is a step function of p, and its few steps stay in the cache.
	var stepEnds, stepValues []float64
	adjusted := stats.AdjustPValues(sorted)
	for k, q := range adjusted {
		if k+1 == len(adjusted) || adjusted[k+1] != q {
			stepEnds, stepValues = append(stepEnds, sorted[k]), append(stepValues, q)
		}
	}
	qValues := linalg.New(size, size)
	parallel.Do(size, func(_, i int) {
		for j, p := range pValues.Row(i) {
			qValues.Set(i, j, 1)
			if isTested(i, j) {
				qValues.Set(i, j, stepValues[sort.SearchFloat64s(stepEnds, p)])
			}
		}
	})
	return qValues
}
