package network

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// newLinearizedSampler returns the block bootstrap of the debiased responses, to first order in the
// coefficients (Krampe, Paparoditis and Trenkler, 2023). It gives a band to the effects that selection left
// out, and refits nothing: the coefficients' error enters as an input to the estimated recursion.
func (p *responder) newLinearizedSampler(ctx context.Context) (sampler, error) {
	e, err := p.getEstimate(ctx)
	if err != nil {
		return nil, err
	}
	seriesCount, rowCount, shockCount := len(p.names), e.x.Rows, len(p.shocked)
	if err := limit.Check(16*float64(p.Steps*shockCount)*float64(rowCount+2*seriesCount), fmt.Sprintf("bands of %d shocks over %d steps", shockCount, p.Steps)); err != nil {
		return nil, err
	}
	influence, levelInflations, err := e.computeInfluence(ctx, e.isFull, computeDeviations(p.result))
	if err != nil {
		return nil, err
	}
	estimated := getMoments(p.result)
	sensitivities, err := p.computeSensitivities(ctx, influence, make([]float64, seriesCount))
	if err != nil {
		return nil, err
	}
	widened, err := p.computeSensitivities(ctx, influence, list.Map(levelInflations, computeLevelGain))
	residuals := p.residuals.Clone()
	for j := range seriesCount { // to the variance that is corrected for degrees of freedom
		floats.Scale(math.Sqrt(float64(rowCount)*p.result.Innovations.At(j, j)*invert(sumSquares(residuals.Row(j)))), residuals.Row(j))
	}
	return func(_ context.Context, k int) (draw, error) {
		weights, weighted := countDraws(drawRows(newStream(p.Seed, k), rowCount)), sensitivities.Clone()
		for t, weight := range weights {
			linalg.Axpy(weight-1, widened.Row(t), weighted.Row(t))
		}
		inputs := linalg.Mul(residuals, weighted)
		addInput := func(step int, values linalg.Matrix) {
			for j := 0; j < seriesCount && step > 0; j++ {
				floats.Add(values.Row(j), inputs.Row(j)[(step-1)*shockCount:][:shockCount])
			}
		}
		return draw{p.result, p.reweightMoments(estimated, residuals, weights), addInput}, nil
	}, err
}

// computeSensitivities returns, in column block h, each row's weight in the coefficients' error when that is applied
// to the lags of the responses at step h + 1. The error in each series' level coefficient is scaled by 1 + its gain.
func (p *responder) computeSensitivities(ctx context.Context, influence linalg.Matrix, levelGains []float64) (linalg.Matrix, error) {
	seriesCount, rowCount, shockCount := len(p.names), influence.Cols, len(p.shocked)
	sensitivities, lags := linalg.New(rowCount, p.Steps*shockCount), linalg.New(influence.Rows, shockCount)
	err := propagate(ctx, p.getProcess(p.result), p.computeImpulses(getMoments(p.result)), p.Steps, nil, func(step int, values, _ linalg.Matrix) {
		copy(lags.Data[seriesCount*shockCount:], lags.Data)
		sliceRows(lags, 0, seriesCount).CopyFrom(values)
		widened := lags.Clone()
		for k := range widened.Rows {
			linalg.Axpy(levelGains[k%seriesCount], values.Row(k%seriesCount), widened.Row(k))
		}
		linalg.Gemm(sensitivities.Slice(0, rowCount, step*shockCount, (step+1)*shockCount), 1, influence, true, widened, false, 0)
	})
	return sensitivities, err
}

// reweightMoments returns the moments of the residuals with the given row weights. Where identification
// factors a block of the covariance that is too large for the rows, they are blended with the estimated ones.
func (p *responder) reweightMoments(estimated moments, residuals linalg.Matrix, weights []float64) moments {
	const rowsPerSeries = 4
	rowCount := float64(len(weights))
	return moments{estimated.seriesCount, func(series []int) linalg.Matrix {
		share := min(1, rowCount/float64(rowsPerSeries*len(series)))
		if p.method == Generalized {
			share = 1
		}
		weighted, rows := gatherRows(residuals, series), estimated.getCovariance(series)
		for k := range series {
			linalg.MulEach(weighted.Row(k), weights)
		}
		linalg.Gemm(rows, share/rowCount, weighted, false, residuals, true, 1-share)
		return rows
	}, weights}
}
