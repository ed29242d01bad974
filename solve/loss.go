package solve

import (
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/option"
)

// Loss is a convex quadratic f(Γ) = ‖Y − XΓ‖²/2n of a predictors × responses matrix Γ.
// X may be any linear map, so a masked identity is a Loss too.
type Loss interface {
	// Dims returns the shape of Γ.
	Dims() (predictors, responses int)
	// ComputeNegativeGradient sets dst = −∇f(x) and returns f(x). dst and x share no memory.
	ComputeNegativeGradient(dst, x *mat.Dense) float64
	// Baseline returns f(0).
	Baseline() float64
	// ComputeLipschitzConstant returns that of ∇f, which is the largest eigenvalue of f's Hessian, or an upper bound on it.
	ComputeLipschitzConstant() float64
}

// Default bounds on the duality gap, relative to the objective.
const (
	PathTolerance = 1e-4 // along a path and while tuning
	FitTolerance  = 1e-6 // for a final fit
)

// objectiveFloor is the share of the baseline below which an objective counts as an exact fit.
const objectiveFloor = 1e-6

// computeRelativeGap measures a duality gap against the objective. An exact fit has objective zero,
// so the objective has a floor.
func computeRelativeGap(gap, objective, baseline float64) float64 {
	if gap <= 0 {
		return 0
	}
	return gap / max(objective, objectiveFloor*baseline)
}

// ConvergenceError reports a solver that stopped before it met its tolerance.
type ConvergenceError struct {
	Gap, Tolerance float64 // relative to the objective
	Iterations     int
}

func (e *ConvergenceError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the message in a form whose option names a front end can replace.
func (e *ConvergenceError) Unwrap() error {
	return option.Errorf("the fit has not converged after %d iterations: its relative gap is %.3g and the tolerance is %.3g; "+
		"use a larger %s, a larger lambda or a smaller radius, or difference trending series and rescale them to similar sizes",
		e.Iterations, e.Gap, e.Tolerance, option.Name("Tolerance"))
}
