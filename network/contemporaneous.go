package network

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// partialCorrelations are those of the innovations, from each one's regression on the others (Liu, 2013).
// The regressions are least squares where rows allow, and otherwise stepwise, given the principal components.
type partialCorrelations struct {
	*estimate               // of those regressions, as a system with one lag
	values    linalg.Matrix // symmetric
}

// computePartialCorrelations returns the partial correlations of the estimate's residuals.
func (e *estimate) computePartialCorrelations(ctx context.Context) (*partialCorrelations, error) {
	const rowsPerSeries = 4
	seriesCount, x := e.y.Cols, e.residuals.Transposed()
	t := &table{x: x, y: x.Clone(), lagCount: 1, interceptCount: e.interceptCount, isPersistent: make([]bool, seriesCount), isRedundant: e.isRedundant}
	for j, rows := range e.missingRows {
		for _, row := range rows {
			t.y.Set(int(row), j, math.NaN())
		}
	}
	isFull, findFactors := t.x.Rows >= rowsPerSeries*seriesCount, findPrincipalComponents
	if isFull {
		findFactors = nil
	}
	s := newSystem(t, findFactors)
	nodewise := s.allocateEstimate(isFull)
	forced, selectors := slices.Concat(s.listTerms(), s.listFactors()), make([]selector, parallel.Workers(seriesCount))
	err := parallel.Try(ctx, seriesCount, func(worker, j int) error {
		r := s.buildRegression(j, forced)
		r.weights = slices.Clone(r.weights)
		r.weights[s.getLagIndex(j, 0)] = 0
		nodewise.selectEquation(&selectors[worker], j, r)
		nodewise.tSquares.Set(j, s.getLagIndex(j, 0), 0)
		return nil
	})
	if err != nil {
		return nil, err
	}
	coefficients := s.expandColumns(nodewise.columns)
	nodewise.residuals = s.computeErrors(nodewise.columns)
	if isFull { // the dual of a variable is its residual on the others, over that residual's sum of squares
		nodewise.residuals = sliceRows(computeDual(s.predictors), 1, 1+seriesCount)
	}
	products := computeGram(nodewise.residuals)
	values := linalg.New(seriesCount, seriesCount)
	for i := range seriesCount {
		for j := range i {
			sum := -products.At(i, j)
			if !isFull {
				sum = products.At(i, j) + products.At(i, i)*coefficients.At(s.getLagIndex(i, 0), j) + products.At(j, j)*coefficients.At(s.getLagIndex(j, 0), i)
			}
			value := min(max(sum*invert(math.Sqrt(products.At(i, i)*products.At(j, j))), -1), 1)
			values.Set(i, j, value)
			values.Set(j, i, value)
		}
	}
	return &partialCorrelations{nodewise, values}, nil
}

// testCorrelation returns the classical test that the partial correlation of series i and j is zero.
// usedFreedom is the number of coefficients in an equation of the VAR.
func (p *partialCorrelations) testCorrelation(i, j, usedFreedom int) fTest {
	controlCount := p.y.Cols
	if !p.isFull {
		controlCount = len(p.columns[i].Index) + len(p.columns[j].Index)
	}
	freedom := min(p.countRows(i), p.countRows(j)) - usedFreedom - controlCount + 1
	if freedom < 1 || !p.isTested(i, j) || p.responseScales[i] == 0 || p.responseScales[j] == 0 {
		return fTest{}
	}
	square := p.values.At(i, j) * p.values.At(i, j)
	statistic := float64(freedom) * square / max(1-square, rankTolerance)
	return newFTest(statistic, 1, float64(freedom))
}

// countUsedFreedom returns the mean number of coefficients in an equation.
func (e *estimate) countUsedFreedom() (count int) {
	for _, column := range e.columns {
		count += len(column.Index)
	}
	return count / len(e.columns)
}

// gatherContemporaneousEvidence returns the evidence on each unordered pair, in the upper triangle.
func (e *estimate) gatherContemporaneousEvidence(ctx context.Context, o Options) (*evidence, error) {
	p, err := e.computePartialCorrelations(ctx)
	if err != nil {
		return nil, err
	}
	seriesCount, usedFreedom := e.y.Cols, e.countUsedFreedom()
	v := &evidence{scores: linalg.New(seriesCount, seriesCount), pValues: linalg.New(seriesCount, seriesCount),
		isListed:   func(i, j int) bool { return i < j },
		isSelected: func(i, j int) bool { return p.isSelected(i, j) || p.isSelected(j, i) },
		setSize: func(edge *Edge) {
			edge.Weight, edge.Strength = p.values.At(edge.From, edge.To), p.values.At(edge.From, edge.To)
		}}
	squares := squareEntries(p.residuals)
	for i := range seriesCount { // to mean 1
		scale := float64(squares.Cols) * invert(sumSquares(p.residuals.Row(i)))
		for t := range squares.Row(i) {
			squares.Row(i)[t] *= scale
		}
	}
	fourthMoments := computeGram(squares)
	parallel.Do(seriesCount, func(_, i int) {
		for j := i + 1; j < seriesCount; j++ {
			test := p.testCorrelation(i, j, usedFreedom)
			v.scores.Set(i, j, test.chiSquared/2)
			// The variance of a product of normal variables with correlation ρ has the factor 1 + 2ρ² by itself.
			rowCount, value := float64(squares.Cols), p.values.At(i, j)
			test.correctVariance(fourthMoments.At(i, j)/rowCount/(1+2*value*value), rowCount*rowCount/fourthMoments.At(i, i), 1, 1)
			v.pValues.Set(i, j, test.computePValue())
		}
	})
	v.qValues = adjustPairs(v.pValues, func(i, j int) bool { return i < j && e.isTested(i, j) })
	if o.Resamples == NoResamples {
		return v, nil
	}
	if v.frequencies, err = p.measureStability(ctx, o.Resamples, o.Seed, o.Progress); err != nil {
		return nil, err
	}
	for i := range seriesCount {
		for j := i + 1; j < seriesCount; j++ {
			v.frequencies.Set(i, j, (v.frequencies.At(i, j)+v.frequencies.At(j, i))/2)
		}
	}
	return v, nil
}
