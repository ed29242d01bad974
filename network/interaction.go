package network

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
)

// interaction is a product of two series at lag 1 that predicts an equation's residual. The two may be one series.
type interaction struct {
	first, second int
	chiSquared    float64
}

// findInteractions returns, by equation, the products that stepwise regression selects and that pass a
// heteroskedasticity-robust score test, at a familywise error rate over all products and equations. A linear
// test cannot detect an effect whose sign depends on a third series, as in advection or mass-action kinetics.
// The search is skipped where it would cost more than the rest of the analysis.
func (e *estimate) findInteractions(ctx context.Context, errorRate float64) ([][]interaction, error) {
	const maxOperations = 4e9
	seriesCount := e.y.Cols
	interactions, productCount := make([][]interaction, seriesCount), float64(seriesCount)*float64(seriesCount+1)/2
	if productCount*float64(seriesCount)*float64(e.x.Rows) > maxOperations {
		return interactions, nil
	}
	critical := distuv.UnitNormal.Quantile(errorRate / (2 * productCount * float64(seriesCount)))
	lags := sliceRows(e.predictors, e.getLagIndex(0, 0), e.getLagIndex(0, 1)).Clone()
	for i, isPersistent := range e.isPersistent {
		if isPersistent { // products of trends fit any slow movement of the residuals
			clear(lags.Row(i))
		}
	}
	productSquares := computeGram(squareEntries(lags))
	return interactions, parallel.Try(ctx, seriesCount, func(_, j int) error {
		if !e.isRedundant[j] {
			interactions[j] = e.confirmProducts(j, screenProducts(lags, productSquares, e.residuals.Row(j)), lags, critical*critical)
		}
		return nil
	})
}

// screenProducts returns the products that have the largest correlations with the residuals.
func screenProducts(lags, productSquares linalg.Matrix, residuals []float64) (products []interaction) {
	const maxCount = 24
	weighted := lags.Clone()
	for i := range weighted.Rows {
		linalg.MulEach(weighted.Row(i), residuals)
	}
	cross := linalg.MulNT(weighted, lags)
	for i := range lags.Rows {
		for k := range i + 1 {
			product := interaction{k, i, cross.At(i, k) * cross.At(i, k) * invert(productSquares.At(i, k))}
			index, _ := slices.BinarySearchFunc(products, product, func(a, b interaction) int { return cmp.Compare(b.chiSquared, a.chiSquared) })
			if index < maxCount && product.chiSquared > 0 {
				products = slices.Insert(products[:min(len(products), maxCount-1)], index, product)
			}
		}
	}
	return products
}

// confirmProducts selects among the candidates for equation j, and returns those whose robust statistic exceeds the threshold.
func (e *estimate) confirmProducts(j int, candidates []interaction, lags linalg.Matrix, threshold float64) (confirmed []interaction) {
	const maxFullControls = 150 // beyond it, partialling out every predictor costs more than it gains
	controlIndices := slices.Concat(e.forced[j], e.selected[j])
	if e.isFull && e.gram.Rows <= maxFullControls {
		controlIndices = list.Range(0, e.gram.Rows)
	}
	products, controls := linalg.New(len(candidates), lags.Cols), gatherRows(e.predictors, controlIndices)
	for k, c := range candidates {
		floats.MulTo(products.Row(k), lags.Row(c.first), lags.Row(c.second))
	}
	for _, m := range []linalg.Matrix{products, controls} {
		for k := range m.Rows {
			for _, t := range e.missingRows[j] {
				m.Set(k, int(t), 0)
			}
		}
	}
	partialOut(products, controls)
	residuals, cross := slices.Clone(e.residuals.Row(j)), make([]float64, len(candidates))
	linalg.MulVec(cross, products, residuals)
	var fit selector
	fit.selectPredictors(regression{gram: computeGram(products), cross: cross, total: sumSquares(residuals), rowCount: e.countFreedom(j, e.columns[j]),
		weights: slices.Repeat([]float64{1}, len(candidates)), threshold: threshold})
	for k, i := range fit.support {
		linalg.Axpy(-fit.coefficients[k], products.Row(i), residuals)
	}
	dual := computeDual(gatherRows(products, fit.support))
	for k, i := range fit.support {
		// The scores are the product's own part times the residuals of the fit without it.
		scores := floats.AddScaledTo(make([]float64, len(residuals)), residuals, fit.coefficients[k]/sumSquares(dual.Row(k)), dual.Row(k))
		floats.Mul(scores, dual.Row(k))
		candidate, sum := candidates[i], floats.Sum(scores)
		if candidate.chiSquared = sum * sum / sumSquares(scores); candidate.chiSquared > threshold {
			confirmed = append(confirmed, candidate)
		}
	}
	return confirmed
}
