package network

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/regress"
)

// Equations that select their predictors separately can form an explosive VAR although the data does not explode.
// The explosive combination of the lags is then a predictor that they omit. Adding it to every equation by least squares
// replaces its root with the one that the data shows, and leaves the other roots unchanged (Brauer, 1952).

// stabilizeResult adds such predictors, as factors, until the result's spectral radius is within sampling error of 1.
// It updates the residuals, and sets stabilizerCount.
func (a *Analysis) stabilizeResult() {
	const maxRounds, minMargin, unitRootScatter = 8, 0.01, 5
	maxRadius := 1 + max(minMargin, unitRootScatter/float64(a.table.x.Rows))
	lags := a.table.x.Slice(0, a.table.x.Rows, a.table.fixedCount, a.table.x.Cols)
	previousRadius := math.Inf(1)
	for range maxRounds {
		radius := a.getProcess(a.result).ComputeSpectralRadius()
		if radius <= maxRadius || radius >= previousRadius { // in the second case the data itself explodes
			return
		}
		previousRadius = radius
		weights := findDominantModes(a.result)
		modes := linalg.MulNT(weights, lags)
		partialOut(modes, gatherRows(a.estimate.predictors, a.estimate.listTerms()))
		loadings := linalg.MulNT(computeDual(modes), a.residuals)
		linalg.Gemm(a.residuals, -1, loadings, true, modes, false, 1)
		for j, missing := range a.estimate.missingRows {
			for _, t := range missing {
				a.residuals.Set(j, int(t), 0)
			}
		}
		for k := range weights.Rows {
			a.result.Factors = append(a.result.Factors, regress.Factor{Weights: weights.Row(k), Loadings: loadings.Row(k)})
		}
		a.stabilizerCount += weights.Rows
	}
}

// findDominantModes returns, one a row, weights on the lags that span the left eigenvectors of the companion
// matrix's largest roots. It uses subspace iteration, with each series in standard deviations of its innovations.
func findDominantModes(fit *regress.Result) linalg.Matrix {
	const modeCount, iterationCount = 4, 150 // two complex pairs; a root of 1.03 then exceeds unit roots 80-fold
	gamma, deviations := linalg.From(fit.Total()), computeDeviations(fit)
	seriesCount, precisions := len(deviations), list.Map(deviations, invert)
	scaleColumns(gamma, precisions)
	modes, rng := linalg.New(min(modeCount, gamma.Rows), gamma.Rows), newStream(0, 0)
	for k := range gamma.Rows {
		floats.Scale(deviations[k%seriesCount], gamma.Row(k))
		for mode := range modes.Rows {
			modes.Set(mode, k, rng.NormFloat64())
		}
	}
	for range iterationCount {
		next := linalg.MulNT(modes.Slice(0, modes.Rows, 0, seriesCount), gamma)
		for mode := range modes.Rows {
			linalg.Axpy(1, modes.Row(mode)[seriesCount:], next.Row(mode))
		}
		root, _ := factorGram(next)
		linalg.SolveUpperT(root, next)
		modes = next
	}
	scaleColumns(modes, slices.Repeat(precisions, gamma.Rows/seriesCount))
	return modes
}
