package smoothing

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/regress"
)

// crossBlocks are the predictors of the cross effects: each series' last transformed value, and their average.
var crossBlocks = []statespace.Block{
	{Kind: statespace.Lag, Scope: statespace.AllSeries, Lag: 1},
	{Kind: statespace.Average, Scope: statespace.AllSeries, Rate: 0.25},
}

const (
	// crossShare halves the cross effects, which hedges against their instability over time.
	crossShare = 0.5
	// The cross effects and the covariance are estimated on the last maxCrossRows rows, and the former only from minCrossRows.
	minCrossRows, maxCrossRows = 60, 1000
	// maxValidationError is the validation error, relative to that without cross effects, below which they are kept.
	maxValidationError = 0.998
	// shortSeriesParameters is the estimation error of a series with few responses, in parameters.
	shortSeriesParameters = 12
)

// fitCrossEffects regresses the residuals (series × rows) on crossBlocks of the transformed values
// (series × rows), by the validated estimator of package regress. With hasCross false, or where the
// effects do not validate, the result has the residuals' covariance and no predictors.
func fitCrossEffects(ctx context.Context, t *training, values, residuals linalg.Matrix, hasCross bool, o regress.Options) (*regress.Result, error) {
	design, scales := buildCrossDesign(t, values, residuals)
	var result *regress.Result
	var err error
	if hasCross && design.Rows >= minCrossRows {
		o.Structure, o.Decay, o.Relax = regress.Sparse, new(0.0), new(0.0)
		if result, err = regress.FitDesign(ctx, design, o); err != nil {
			return nil, err
		}
	}
	if result == nil || result.Validation.Error > maxValidationError || result.Nonzeros() == 0 {
		design.Lags = 0
		if result, err = regress.Estimate(ctx, design, regress.Settings{Structure: regress.None}); err != nil {
			return nil, err
		}
	}
	// The smoothing states already follow the mean, so the predictors are centered and no intercept is added.
	for j, column := range result.Sparse {
		floats.Scale(crossShare/scales[j], column.Value)
	}
	clear(result.Intercept)
	result.AddEffect(result.Intercept, result.Means)
	floats.Scale(-1, result.Intercept)
	return result, nil
}

// buildCrossDesign returns the regression of the last residuals. A missing residual is zero, and each
// series' others are multiplied by its entry of scales, which restores their variance and adds that of estimation from fewer rows.
func buildCrossDesign(t *training, values, residuals linalg.Matrix) (design regress.Design, scales []float64) {
	d, n := values.Rows, values.Cols
	first := max(0, n-maxCrossRows)
	for first < n-2 && !hasResponse(residuals, first) {
		first++
	}
	predictors, responses := linalg.New(2*d, n-first), linalg.New(d, n-first)
	scales, errorScales := make([]float64, d), make([]float64, d)
	volatility, counts := make([]float64, n-first), make([]float64, n-first)
	for j := range d {
		last, average, rate := math.NaN(), math.NaN(), crossBlocks[1].Rate
		for row, value := range values.Row(j) {
			if row >= first {
				predictors.Set(j, row-first, last)
				predictors.Set(d+j, row-first, average)
			}
			if last = value; math.IsNaN(average) {
				average = value
			}
			average += rate * (value - average)
		}
		dst, count := responses.Row(j), 0
		for row, residual := range residuals.Row(j)[first:] {
			if !math.IsNaN(residual) {
				dst[row] = residual
				count++
			}
		}
		rowRatio := float64(len(dst)) / float64(max(count, 1))
		scales[j] = math.Sqrt(rowRatio * (1 + shortSeriesParameters*(rowRatio-1)/float64(len(dst))))
		floats.Scale(scales[j], dst)
		errorScales[j] = linalg.Length(dst) / math.Sqrt(float64(len(dst)))
		if weights := t.weights.Row(j)[first:]; count > 0 {
			mean := floats.Sum(weights) / float64(count)
			for row, weight := range weights {
				if weight > 0 {
					volatility[row] += mean / weight
					counts[row]++
				}
			}
		}
	}
	weights := make([]float64, len(counts))
	for row, count := range counts {
		weights[row] = (count + 1) / (volatility[row] + 1)
	}
	floats.Scale(float64(len(weights))/floats.Sum(weights), weights)
	x, y := predictors.Transposed(), responses.Transposed()
	return regress.Design{Rows: y.Rows, Responses: d, Sources: d, Lags: len(crossBlocks), Ordered: true, ErrorScale: errorScales,
		Weight: func(i int) float64 { return weights[i] },
		Row: func(i int, xs, ys []float64) {
			copy(xs, x.Row(i))
			copy(ys, y.Row(i))
		}}, scales
}

func hasResponse(residuals linalg.Matrix, row int) bool {
	for j := range residuals.Rows {
		if !math.IsNaN(residuals.At(j, row)) {
			return true
		}
	}
	return false
}
