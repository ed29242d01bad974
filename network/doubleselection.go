package network

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// After selection, a cause is tested given the predictors that were selected for it or for the effect (Belloni,
// Chernozhukov and Hansen, 2014). The debiased estimator approximates that regression for all effects in one matrix
// product. Only the pairs that it, or the effect's own selection, finds near significance are solved exactly.
// So are those of least squares in an equation with missing rows, where a cause is not orthogonal to the other predictors.

// selectControls returns the terms, the factors, and the other predictors that explain any of the targets.
// With autocorrelations, each t² is divided by its null expectation between autocorrelated series, so that
// spurious regressions do not use up a persistent target's variance.
func (p *projector) selectControls(fit *selector, targets []int) []int {
	forced, weights := slices.Concat(p.listTerms(), p.listFactors()), make([]float64, len(p.weights))
	controls := slices.Clone(forced)
	for _, i := range targets {
		copy(weights, p.weights)
		for k, autocorrelation := range p.autocorrelations {
			product := max(0, autocorrelation*p.autocorrelations[i])
			weights[k] = (1 - product) / (1 + product)
		}
		for _, target := range targets {
			weights[target] = 0
		}
		fit.selectPredictors(regression{gram: p.gram, cross: p.gram.Row(i), total: p.gram.At(i, i), rowCount: p.x.Rows,
			forced: forced, weights: weights, threshold: p.getThreshold()})
		for _, control := range fit.getSelected() {
			if !slices.Contains(controls, control) {
				controls = append(controls, control)
			}
		}
	}
	return controls[:min(len(controls), max(len(forced), p.x.Rows/2))]
}

// computeAutocorrelations returns each predictor's autocorrelation at lag 1.
func (s *system) computeAutocorrelations() []float64 {
	autocorrelations := make([]float64, s.predictors.Rows)
	for k := range autocorrelations {
		values := s.predictors.Row(k)
		autocorrelations[k] = linalg.Dot(values[1:], values) * invert(s.gram.At(k, k))
	}
	return autocorrelations
}

// needsExactFit reports whether cause c, with the given debiased χ², may be significant in equation j.
func (w *waldTester) needsExactFit(c *cause, j int, chiSquared float64) bool {
	const maxSeriesWithWideScreen = 500 // beyond it, only far smaller p-values can be discoveries
	if w.isFull && w.missingRows[j] == nil {
		return false
	}
	deviationCount := 2.0 // above the mean of a χ², which about 5% of null pairs pass
	if w.y.Cols > maxSeriesWithWideScreen {
		deviationCount = 5 // about 0.5%
	}
	tSquareSum := 0.0
	for _, predictor := range c.predictors {
		tSquareSum += w.tSquares.At(j, predictor)
	}
	return max(chiSquared, tSquareSum) > float64(c.rank)+deviationCount*math.Sqrt(2*float64(c.rank))
}

// fitExactly returns the least-squares fit of cause c in equation j, given its controls and the equation's other predictors.
func (w *waldTester) fitExactly(c *cause, j int) causeFit {
	predictors := append(make([]int, 0, len(c.controls)+len(w.columns[j].Index)+len(c.predictors)), c.controls...)
	for _, index := range w.columns[j].Index {
		if i := int(index); !slices.Contains(predictors, i) && !slices.Contains(c.allPredictors, i) {
			predictors = append(predictors, i)
		}
	}
	first := len(predictors)
	predictors = append(predictors, c.predictors...)
	size := len(predictors)
	var root linalg.Matrix
	if w.isFull {
		root = gatherSymmetric(w.getGrams[j](), predictors)
	} else {
		root = w.gatherGram(j, predictors)
	}
	projections := linalg.Matrix{Rows: size, Cols: 1, Stride: 1, Data: list.Pick(w.cross.Row(j), predictors)}
	dependent := linalg.Cholesky(root, rankTolerance)
	linalg.SolveUpperT(root, projections)
	exact := cause{predictors: c.predictors, root: root.Slice(first, size, first, size), controlled: w.listSourcesOf(predictors)}
	exact.rank = countPivots(exact.root)
	whitened := sliceRows(projections, first, size)
	w.setLevelDirections(&exact)
	fit := causeFit{rank: exact.rank, freedom: w.countRows(j) - size + len(dependent), squareSum: sumSquares(whitened.Data),
		levelExcess: exact.computeLevelExcess(whitened)[0], residualSum: sumSquares(w.responses.Row(j)) - sumSquares(projections.Data)}
	linalg.SolveUpper(exact.root, whitened)
	fit.coefficients = whitened.Data
	return fit
}

// gatherGram returns the Gram matrix of the predictors over the rows that have response j.
func (s *system) gatherGram(j int, predictors []int) linalg.Matrix {
	gram := gatherSymmetric(s.gram, predictors)
	if missing := s.missingRows[j]; missing != nil {
		rows := linalg.New(len(missing), len(predictors))
		for k, t := range missing {
			copy(rows.Row(k), list.Pick(s.design.Row(int(t)), predictors))
		}
		linalg.Syrk(gram, -1, rows, 1)
	}
	return gram
}

// gatherSymmetric returns the given rows and columns of a symmetric matrix.
func gatherSymmetric(m linalg.Matrix, indices []int) linalg.Matrix {
	gathered := linalg.New(len(indices), len(indices))
	for k, i := range indices {
		source := m.Row(i)
		for column := k; column < len(indices); column++ {
			value := source[indices[column]]
			gathered.Data[k*len(indices)+column], gathered.Data[column*len(indices)+k] = value, value
		}
	}
	return gathered
}
