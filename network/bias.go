package network

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// biasCorrector estimates the first-order bias of least squares in a VAR with companion matrix A and
// innovation covariance Σ. That bias is −(XᵀX)⁻¹ Σ_h w_h Aʰ Σ, for weights w that depend on its source.
type biasCorrector struct {
	gamma, covariance, inverseGram linalg.Matrix
	innovations                    regress.Innovations
	horizon                        int // the number of terms of the sum
}

func newBiasCorrector(s *system, fit *regress.Result) *biasCorrector {
	const maxHorizon = 300 // at which a root of 0.99 has decayed to 5%
	seriesCount := len(fit.Intercept)
	return &biasCorrector{gamma: linalg.From(fit.Total()), inverseGram: computeGram(s.computeExactInfluence()), innovations: fit.Innovations, horizon: min(maxHorizon, s.x.Rows),
		covariance: getCovarianceRows(&fit.Innovations, list.Range(0, seriesCount), seriesCount)}
}

// buildCorrected returns the VAR with coefficients Γ + correction.
func (b *biasCorrector) buildCorrected(correction linalg.Matrix) *statespace.Process {
	sum := b.gamma.Clone()
	floats.Add(sum.Data, correction.Data)
	fit := &regress.Result{Coefficients: regress.NewCoefficients(sum.Dense(), nil), Innovations: b.innovations}
	return newLagProcess(fit, panel.DefaultNames(sum.Cols), slices.Repeat([]panel.Transform{panel.None}, sum.Cols))
}

// computeCorrection returns the negative bias at Γ + previous. As Kilian (1998) proposes, it is shrunk until
// the corrected VAR's spectral radius is below maxRadius, and is zero if the uncorrected one's is not.
func (b *biasCorrector) computeCorrection(ctx context.Context, previous linalg.Matrix, weights []float64, maxRadius float64) (linalg.Matrix, error) {
	const shrinkage, maxAttempts = 0.8, 12
	seriesCount := b.gamma.Cols
	sum := linalg.New(b.gamma.Rows, seriesCount)
	if b.buildCorrected(sum).ComputeSpectralRadius() >= maxRadius {
		return sum, nil
	}
	err := propagate(ctx, b.buildCorrected(previous), linalg.NewIdentity(seriesCount), len(weights), nil, func(step int, values, _ linalg.Matrix) {
		for lag := 0; lag*seriesCount < sum.Rows && step+lag < len(weights); lag++ {
			linalg.Axpy(weights[step+lag], values.Data, sum.Data[lag*seriesCount*seriesCount:])
		}
	})
	correction := linalg.Mul(b.inverseGram, linalg.Mul(sum, b.covariance))
	for range maxAttempts {
		if b.buildCorrected(correction).ComputeSpectralRadius() < maxRadius {
			return correction, err
		}
		floats.Scale(shrinkage, correction.Data)
	}
	correction.Zero()
	return correction, err
}

// computeSampleCorrection returns the correction for the bias in one run of rowCount rows (Pope, 1990), whose
// weights are 1 + [h is odd] + trace(Aʰ⁺¹).
func (b *biasCorrector) computeSampleCorrection(ctx context.Context, rowCount int) (linalg.Matrix, error) {
	seriesCount := b.gamma.Cols
	none, weights := linalg.New(b.gamma.Rows, seriesCount), make([]float64, b.horizon)
	process := b.buildCorrected(none)
	// Estimates of several unit roots scatter about 1 by a few times 1/n, and a limit of 1 would undo their correction.
	const unitRootScatter = 10
	maxRadius := 1 + unitRootScatter/float64(rowCount)
	if process.ComputeSpectralRadius() >= maxRadius {
		return none, nil
	}
	// By Newton's identities, trace(Aᵏ) is the sum over lags l of l·trace(A_l Ψ_{k−l}).
	err := propagate(ctx, process, linalg.NewIdentity(seriesCount), b.horizon, nil, func(step int, values, _ linalg.Matrix) {
		for lag := 0; lag*seriesCount < b.gamma.Rows && step+lag < b.horizon; lag++ {
			weights[step+lag] += float64(lag+1) * linalg.Dot(values.Data, b.gamma.Data[lag*seriesCount*seriesCount:])
		}
	})
	if err != nil {
		return none, err
	}
	for step := range weights {
		weights[step] = (weights[step] + float64(1+step%2)) * (1 - float64(step)/float64(rowCount))
	}
	return b.computeCorrection(ctx, none, weights, maxRadius)
}

// addEffects adds the lags times coefficients to the responses, which adds coefficients to least squares.
func (t *table) addEffects(coefficients linalg.Matrix) {
	linalg.Gemm(t.y, 1, t.x.Slice(0, t.x.Rows, t.fixedCount, t.x.Cols), false, coefficients, false, 1)
}
