package solve

import (
	"cmp"
	"context"
	"fmt"

	"github.com/varfit/varfit/internal/option"
)

// lassoSolution is the coefficients of all equations with their certificate.
type lassoSolution struct {
	certificate
	columns []Column
	lambda  float64
}

// Within minimizes f(Γ) subject to Σ w_i·|Γ_ij| ≤ radius, and returns the coefficients by equation
// and the gap relative to the loss.
//
// The two forms share their solutions, and these are piecewise linear in λ. So it brackets the λ
// whose solution has that norm, and interpolates between the bracket's ends to the ball's surface.
func (l Lasso) Within(ctx context.Context, radius float64) (columns []Column, gap float64, err error) {
	const (
		maxSearchRounds = 100
		lambdaDivisor   = 3    // until the radius is bracketed
		minShare        = 0.03 // of the bracket that a step removes, so that both ends converge
		maxTolerance    = 0.01
	)
	if !isFiniteNonnegative(radius) {
		return nil, 0, fmt.Errorf("the radius is %g; it %s", radius, finiteNonnegative)
	}
	if l.Ridge != 0 {
		return nil, 0, &option.Error{Field: "Ridge", Value: l.Ridge, Constraint: "must be zero with a radius"}
	}
	tolerance := cmp.Or(l.Tolerance, FitTolerance)
	l.Start = nil
	inner, err := l.solveAndCertify(ctx, InfiniteLambda)
	inner.lambda = inner.dualNorm
	best, outer := inner, lassoSolution{}
	interpolate := func() float64 { return (radius - inner.norm) / (outer.norm - inner.norm) }
	for round := 0; err == nil && best.computeConstrainedGap(radius) > tolerance; round++ {
		if round == maxSearchRounds {
			return nil, 0, &ConvergenceError{Gap: best.computeConstrainedGap(radius), Tolerance: tolerance, Iterations: round}
		}
		lambda := inner.lambda / lambdaDivisor
		if outer.columns != nil {
			lambda = inner.lambda + min(max(interpolate(), minShare), 1-minShare)*(outer.lambda-inner.lambda)
		}
		l.Start = best.columns
		l.Tolerance = min(maxTolerance, tolerance/4*max(best.loss, objectiveFloor*best.baseline)/(best.loss+lambda*radius))
		best, err = l.solveAndCertify(ctx, lambda)
		if best.norm > radius {
			outer = best
		} else {
			inner = best
		}
		if err == nil && outer.columns != nil {
			l.Start = Combine(1-interpolate(), inner.columns, interpolate(), outer.columns)
			best, err = l.certifyStart(ctx)
		}
	}
	return best.columns, best.computeConstrainedGap(radius), err
}

func (l Lasso) solveAndCertify(ctx context.Context, lambda float64) (solution lassoSolution, err error) {
	l.Start, _, err = l.Solve(ctx, lambda)
	if err != nil {
		return solution, err
	}
	solution, err = l.certifyStart(ctx)
	solution.lambda = lambda
	return solution, err
}

// certifyStart evaluates the starting coefficients without changing them.
func (l Lasso) certifyStart(ctx context.Context) (lassoSolution, error) {
	certificates := make([]certificate, len(l.Start))
	err := l.forEachBatch(ctx, 0, func(_ *lassoWorker, batch []*equation) error {
		for _, e := range batch {
			certificates[e.id] = e.certificate
		}
		return nil
	})
	total := lassoSolution{columns: l.Start}
	for _, c := range certificates {
		total.add(c)
	}
	return total, err
}
