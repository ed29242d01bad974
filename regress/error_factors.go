package regress

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// errorFactors are the leading principal components of the errors. A reduced-rank regression would
// mistake their spurious correlation with the predictors for a predictable factor, so it whitens
// them first, as canonical correlation analysis does.
type errorFactors struct {
	directions linalg.Matrix // orthonormal rows, over the equations
	scales     []float64     // what reduces each component to the Marchenko-Pastur edge
}

// estimateErrorFactors sets the fold's errorFactors from the residuals of a lasso's estimate.
func (f *fold) estimateErrorFactors(ctx context.Context, e estimate) error {
	const maxRowCount, maxFactorCount = 1000, 6 // enough for the components that matter, at a bounded cost
	rows := slices.MaxFunc(f.ranges, func(a, b rowRange) int { return a.countRows() - b.countRows() })
	rows.start = max(rows.start, rows.end-maxRowCount)
	data, err := f.readVariables(ctx, forFitting, rows)
	if err != nil {
		return err
	}
	residuals, fitted := linalg.New(data.y.Rows, data.y.Cols), e.bindData(data.x)
	for j := range residuals.Rows {
		fitted.computeErrors(residuals.Row(j), data.y.Row(j), j)
	}
	top := new(linalg.Subspace).Top(residuals, min(maxFactorCount, residuals.Rows, residuals.Cols), subspaceTolerance)
	edge := e.residualScale * (math.Sqrt(float64(residuals.Rows)) + math.Sqrt(float64(residuals.Cols)))
	f.errorFactors = errorFactors{directions: top.Left}
	for _, value := range top.Values {
		f.errorFactors.scales = append(f.errorFactors.scales, edge/max(value, edge))
	}
	return nil
}

// scaleColumns multiplies m, whose columns are the equations, by the whitening matrix raised to a power.
func (e errorFactors) scaleColumns(m linalg.Matrix, power float64) {
	if e.scales == nil {
		return
	}
	projections := linalg.MulNT(m, e.directions)
	for k, scale := range e.scales {
		change := math.Pow(scale, power) - 1
		for i := range projections.Rows {
			projections.Row(i)[k] *= change
		}
	}
	linalg.Gemm(m, 1, projections, false, e.directions, false, 1)
}
