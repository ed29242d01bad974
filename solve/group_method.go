package solve

import (
	"context"
	"math"
)

// groupSolver solves the penalty form of a single group or hierarchical norm.
type groupSolver interface {
	estimator
	// solvePenalized solves at a positive λ to the relative duality gap tolerance, or until the iteration limit.
	// It returns errStalled if it cannot make progress.
	solvePenalized(ctx context.Context, lambda, tolerance float64, iterationLimit int) (c certificate, iterations int, err error)
}

// groupMethod serves both forms with a groupSolver.
type groupMethod struct {
	groupSolver
	isRadius       bool
	iterationLimit int
}

func (m *groupMethod) solve(ctx context.Context, sizes []float64, tolerance float64) (Summary, error) {
	if m.isRadius {
		return m.solveConstrained(ctx, sizes[0], tolerance)
	}
	lambda := sizes[0]
	if lambda == 0 {
		return Summary{}, errStalled
	}
	c, iterations, err := m.solvePenalized(ctx, lambda, tolerance, m.iterationLimit)
	return Summary{Objective: c.computeObjective(lambda), Gap: c.computePenalizedGap(lambda), Iterations: iterations}, err
}

// normSample is the norm of the penalty form's solution at one λ.
type normSample struct{ logLambda, norm float64 }

// solveConstrained searches for the λ whose solution lies just inside the ball, by the secant method in log λ.
// The inner tolerance follows the distance from the radius. The norms are inexact, so the search keeps no
// bracket; it stalls if the radius is slack or the secant steps do not converge.
func (m *groupMethod) solveConstrained(ctx context.Context, radius, tolerance float64) (Summary, error) {
	const (
		maxRounds      = 50
		minLambdaRatio = 1e-8 // to λmax
		maxTolerance   = 1e-3
		errorShare     = 0.003 // of the norm's distance from the target that an inner solve may leave
		slackMultiple  = 30    // keeps the last inner tolerance at a tenth of the outer one
	)
	c, iterations, err := m.solvePenalized(ctx, InfiniteLambda, tolerance, m.iterationLimit)
	lambdaMax := c.dualNorm
	last := normSample{math.Log(lambdaMax), 0}
	previous, maxLogStep := last, 1.0
	for round := 0; err == nil; round++ {
		gap := c.computeConstrainedGap(radius)
		if c.norm <= radius && (gap <= tolerance || iterations >= m.iterationLimit) {
			return Summary{Objective: c.loss, Gap: gap, Iterations: iterations}, nil
		}
		// The tolerance allows the norm to fall short of the radius by about slack.
		scale := max(c.loss, objectiveFloor*c.baseline)
		slack := min(tolerance*scale/c.dualNorm, radius)
		shortfall := radius - slack/3 - last.norm
		logStep := math.Copysign(maxLogStep, -shortfall)
		if slope := (last.norm - previous.norm) / (last.logLambda - previous.logLambda); slope < 0 {
			logStep = min(max(shortfall/slope, -maxLogStep), maxLogStep)
		}
		lambda := math.Exp(last.logLambda + logStep)
		if round == maxRounds || !(lambda > minLambdaRatio*lambdaMax) {
			return Summary{}, errStalled
		}
		innerTolerance := errorShare * lambda * max(math.Abs(shortfall), slack*slackMultiple) / (scale + lambda*radius)
		var count int
		c, count, err = m.solvePenalized(ctx, lambda, min(innerTolerance, maxTolerance), max(1, m.iterationLimit-iterations))
		iterations += count
		if (last.norm > radius) != (c.norm > radius) {
			maxLogStep = min(maxLogStep, max(math.Abs(logStep), maxLogStep/4)) // the root lies within that step
		}
		previous, last = last, normSample{last.logLambda + logStep, c.norm}
	}
	return Summary{}, err
}
