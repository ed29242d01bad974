package solve

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// evaluation is the loss and its gradient at an iterate, from which the duality gap follows.
type evaluation struct {
	loss  float64
	parts []evaluatedPart // a low-rank part last
}

// evaluatedPart is a part and the negative gradient, both in any basis that preserves the part's norm.
type evaluatedPart struct {
	*regularizer
	x, negativeGradient linalg.Matrix
}

func (p evaluatedPart) computeDualNorm() float64 {
	return p.structure.(norm.Dualer).Dual(p.negativeGradient.Dense())
}

func (e evaluation) sumPenalties() (sum float64) {
	for _, part := range e.parts {
		sum += part.penalty
	}
	return sum
}

// computeGap returns the duality gap, or +Inf if the problem has none. It does not rely on a partial SVD.
//
// The spectral norm is expensive, so it is skipped if the other part already shows a gap above cutoff.
// The result is then only a lower bound.
func (e evaluation) computeGap(p *problem, cutoff float64) float64 {
	for _, part := range e.parts {
		if _, ok := part.structure.(norm.Dualer); !ok || part.size == 0 && !p.options.Radii {
			return math.Inf(1)
		}
	}
	if !p.options.Radii {
		return e.computePenalizedGap(cutoff)
	}
	// A huge radius would amplify the rounding error in a gradient that is otherwise zero.
	const rounding = 1e-14
	gradient := e.parts[0].negativeGradient
	if computeInnerProduct(gradient, gradient) <= rounding*rounding*p.baseline*p.loss.ComputeLipschitzConstant() {
		return 0
	}
	return e.computeConstrainedGap(cutoff)
}

// computeConstrainedGap returns the Frank-Wolfe gap, or the loss if that is smaller.
func (e evaluation) computeConstrainedGap(cutoff float64) (gap float64) {
	for _, part := range e.parts {
		if part.IsSpectral() && min(gap, e.loss) > cutoff {
			break
		}
		var support float64
		if conjugator, ok := part.structure.(norm.Conjugator); ok {
			support = conjugator.Support(part.negativeGradient.Dense(), part.size)
		} else {
			support = part.size * part.computeDualNorm()
		}
		if !isFiniteNonnegative(support) {
			return math.Inf(1)
		}
		gap += support - computeInnerProduct(part.negativeGradient, part.x)
	}
	return min(gap, e.loss)
}

// computePenalizedGap takes as the dual point the residual, scaled until every norm's dual is at most its λ.
// A structure that is not a norm either limits the scale too or adds its conjugate, whichever gives the smaller gap.
func (e evaluation) computePenalizedGap(cutoff float64) float64 {
	penalty, alignment := e.sumPenalties(), 0.0
	for _, part := range e.parts {
		alignment += computeInnerProduct(part.negativeGradient, part.x)
	}
	computeGapAt := func(scale float64) float64 { return computeScaledGap(scale, e.loss, penalty, alignment) }

	normScale, commonScale := 1.0, 1.0
	for _, part := range e.parts {
		if part.IsSpectral() && normScale > 0 && computeGapAt(normScale) > cutoff {
			return computeGapAt(normScale)
		}
		scale := part.size / part.computeDualNorm()
		commonScale = min(commonScale, scale)
		if _, ok := part.structure.(norm.Conjugator); !ok {
			normScale = min(normScale, scale)
		}
	}
	if normScale == 0 {
		return math.Inf(1)
	}
	gap := computeGapAt(normScale)
	for _, part := range e.parts {
		if conjugator, ok := part.structure.(norm.Conjugator); ok {
			gap += normScale * conjugator.Conjugate(part.negativeGradient.Dense(), part.size/normScale)
		}
	}
	if commonScale > 0 {
		gap = min(gap, computeGapAt(commonScale))
	}
	return gap
}

// computeScaledGap returns the penalty form's duality gap at the dual point scale·residual.
// alignment is the inner product of the coefficients with the negative gradient.
func computeScaledGap(scale, loss, penalty, alignment float64) float64 {
	return (1-scale)*(1-scale)*loss + penalty - scale*alignment
}

// certificate holds the terms of the duality gap for one norm, on all equations or on a subset.
type certificate struct {
	loss, baseline float64
	norm           float64 // R(Γ)
	alignment      float64 // ⟨D, Γ⟩, for the negative gradient D
	dualNorm       float64 // R°(D)
}

// add merges the certificate of a disjoint set of equations into c.
func (c *certificate) add(other certificate) {
	c.loss += other.loss
	c.baseline += other.baseline
	c.norm += other.norm
	c.alignment += other.alignment
	c.dualNorm = max(c.dualNorm, other.dualNorm)
}

func (c certificate) computeObjective(lambda float64) float64 { return c.loss + lambda*c.norm }

func (c certificate) computeGapAtScale(lambda, scale float64) float64 {
	return computeRelativeGap(computeScaledGap(scale, c.loss, lambda*c.norm, c.alignment), c.computeObjective(lambda), c.baseline)
}

// computeFeasibleScale returns the largest factor up to 1 that makes the residual dual feasible.
func (c certificate) computeFeasibleScale(lambda float64) float64 {
	return lambda / max(lambda, c.dualNorm)
}

// computePenalizedGap returns the relative duality gap of the penalty form.
func (c certificate) computePenalizedGap(lambda float64) float64 {
	return c.computeGapAtScale(lambda, c.computeFeasibleScale(lambda))
}

// computeConstrainedGap returns the relative Frank-Wolfe gap of a point within the radius.
func (c certificate) computeConstrainedGap(radius float64) float64 {
	return computeRelativeGap(radius*c.dualNorm-c.alignment, c.loss, c.baseline)
}

// computeSharedScale returns the dual scale that independent subproblems have to allow. The gap of the
// whole problem takes one scale for all of them, and is convex in it.
func computeSharedScale(tolerance float64) float64 { return 1 - 0.9*tolerance }

// certifiesSubproblem reports whether the gap is within the tolerance at every scale from the shared one
// to the largest feasible one. If all subproblems pass, so does the whole problem.
func (c certificate) certifiesSubproblem(lambda, tolerance float64) bool {
	shared := computeSharedScale(tolerance)
	return c.computeFeasibleScale(lambda) >= shared &&
		c.computePenalizedGap(lambda) <= tolerance && c.computeGapAtScale(lambda, shared) <= tolerance
}
