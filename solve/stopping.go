package solve

import "math"

// stoppingRule decides when an algorithm has converged. The duality gap can cost more than an iteration, so it is
// computed only when the fixed-point residual predicts that it will pass, and at growing intervals besides.
type stoppingRule struct {
	problem        *problem
	iterationLimit int
	gapPerResidual float64 // at the last check, which may belong to the previous sizes

	tolerance      float64
	lastGap        float64
	nextCheck      int
	stalledCount   int // consecutive iterations whose step was rounding error
	exactIteration int // the iteration that has to compute its prox exactly
}

const (
	initialGapPerResidual = 0.5
	firstCheck            = 30 // iterations
	minCheckInterval      = 20
	maxStalledCount       = 200
	relativeRoundingStep  = 1e-15
)

func newStoppingRule(p *problem) stoppingRule {
	return stoppingRule{problem: p, iterationLimit: p.getIterationLimit(), gapPerResidual: initialGapPerResidual}
}

func (r *stoppingRule) restart(tolerance float64) {
	r.tolerance, r.lastGap, r.nextCheck = tolerance, math.Inf(1), firstCheck
	r.stalledCount, r.exactIteration = 0, 0
}

// check reports whether to stop after the given iteration, and if so returns its summary.
func (r *stoppingRule) check(a algorithm, iteration int, last progress) (summary Summary, done bool) {
	r.stalledCount++
	if last.squaredLength > relativeRoundingStep*relativeRoundingStep*last.squaredNorm {
		r.stalledCount = 0
	}
	baseline := r.problem.baseline
	residual := last.computeResidual(baseline)
	isFinal := iteration >= r.iterationLimit || r.stalledCount > maxStalledCount
	isDue := iteration >= r.nextCheck
	if !isFinal && !isDue && !(residual*r.gapPerResidual <= r.tolerance) {
		return summary, false
	}

	e := a.evaluate()
	objective := e.loss + e.sumPenalties()
	cutoff := r.tolerance * max(objective, objectiveFloor*baseline)
	if isFinal {
		cutoff = math.Inf(1)
	}
	gap := computeRelativeGap(e.computeGap(r.problem, cutoff), objective, baseline)

	// A direction that a partial SVD missed leaves the residual unchanged, but keeps the gap open.
	if math.IsInf(gap, 1) {
		gap = residual
		if gap <= r.tolerance && iteration != r.exactIteration && !isFinal {
			r.exactIteration, r.nextCheck = iteration+1, iteration+1
			return summary, false
		}
	} else if isDue && gap > r.lastGap/2 {
		r.exactIteration = iteration + 1
	}
	if gap > 0 && residual > 0 {
		r.gapPerResidual = gap / residual
	}
	r.lastGap = gap
	r.nextCheck = iteration + max(minCheckInterval, iteration/4)
	return Summary{Objective: objective, Gap: gap, Iterations: iteration}, isFinal || gap <= r.tolerance
}
