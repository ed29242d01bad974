package regress

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/solve"
)

const (
	// firmThresholdWidth is the range of |t| above a threshold over which a coefficient grows to its
	// least-squares value (firm thresholding).
	firmThresholdWidth = 0.5
	// minResidualScale replaces the residual scale of an exact fit, in scaled units.
	minResidualScale = 1e-4
)

// newLasso returns the solver for the settings, and the factor that converts their lambda to the solver's.
func (f *fold) newLasso(s Settings) (lasso solve.Lasso, l1Share float64) {
	lasso = solve.Lasso{Weights: f.computeLagWeights(s.Lags, s.Decay), Unpenalized: f.getUnpenalized(s.OwnLags), Tolerance: s.Tolerance}
	if s.Alpha == 0 {
		return lasso, 1
	}
	lasso.Ridge = (1 - s.Alpha) / s.Alpha
	return lasso, s.Alpha
}

// fitLasso fits the lasso or the elastic net to the losses, from start if that is not nil, and relaxes it.
func (f *fold) fitLasso(ctx context.Context, s Settings, l losses, start []solve.Column) (e estimate, err error) {
	lasso, l1Share := f.newLasso(s)
	if len(s.Radius) > 0 {
		lasso.Loss = f.getJointLoss(s.Lags)
		if e.columns, e.gap, err = lasso.Within(ctx, s.Radius[0]); err != nil {
			return e, err
		}
		return f.relax(ctx, s, e)
	}
	lasso.Start = start
	d := len(f.responses)
	penalized, postSelection := make([]solve.Column, d), make([]solve.Column, d)
	gaps, lossValues := make([]float64, d), make([]float64, d)
	err = l.solvePath(ctx, lasso, []float64{l1Share * f.scaleLambda(s.Lambda[0])}, func(p solve.Point) {
		j := p.Equation
		penalized[j], gaps[j], lossValues[j] = p.Column(), p.Gap, p.Loss
		if s.Threshold > 0 {
			postSelection[j] = p.Prune([]float64{s.Threshold}, firmThresholdWidth, f.observedCount[j])[0]
		} else if s.Relax > 0 {
			postSelection[j] = p.SolveLeastSquares()
		}
	})
	e.columns, e.gap = interpolateColumns(penalized, postSelection, s.Relax), slices.Max(gaps)
	e.residualScale = max(math.Sqrt(2*stats.Median(lossValues)), minResidualScale)
	return e, err
}

// computeLambdaMax returns the smallest lambda at which the lasso selects nothing, in the settings' units.
func (f *fold) computeLambdaMax(ctx context.Context, s Settings, l losses) (float64, error) {
	lasso, l1Share := f.newLasso(s)
	lasso.Ridge = 0
	duals := make([]float64, len(f.responses))
	err := l.solvePath(ctx, lasso, []float64{solve.InfiniteLambda}, func(p solve.Point) { duals[p.Equation] = p.Dual })
	return slices.Max(duals) / l1Share / f.scaleLambda(1), err
}
