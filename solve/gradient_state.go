package solve

import (
	"errors"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// gradientState is the state that the proximal gradient methods, pgd and fista, have in common.
type gradientState struct {
	evaluator gradientEvaluator
	parts     []*gradientPart // in the caller's order
	ordered   []*gradientPart // in update order: a low-rank part last

	negativeGradient linalg.Matrix // at the sum of the parts
	trial            linalg.Matrix // a part after a trial step
	loss             float64
}

// gradientPart is one part's iterate.
type gradientPart struct {
	regularizer
	x, previous  point // previous is only kept with momentum
	lastSolution point // at the previous sizes; only kept along a path
	stepSize
}

var errNotFinite = errors.New("the loss is not finite: the data or the start holds NaN, an infinity or a huge number")

// newGradientState returns the state at the given starts, where an empty matrix is zero.
func newGradientState(p *problem, starts []linalg.Matrix) (*gradientState, error) {
	const matricesPerPart = 5 // an upper bound, reached along a path with momentum and adaptive steps
	if err := p.checkMemory(1 + matricesPerPart*len(p.structures)); err != nil {
		return nil, err
	}
	rows, cols := p.loss.Dims()
	s := &gradientState{evaluator: newGradientEvaluator(p.loss), negativeGradient: linalg.New(rows, cols), trial: linalg.New(rows, cols)}
	for i, r := range p.newRegularizers() {
		part := &gradientPart{regularizer: r, x: point{Matrix: linalg.New(rows, cols)}}
		if starts != nil && starts[i].Rows > 0 {
			copyMatrix(part.x.Matrix, starts[i])
		} else {
			// Fresh memory that is read before it is written costs two page faults.
			bands.Each(rows, cols, func(i int) { clear(part.x.Row(i)) })
			if part.IsSpectral() {
				part.x.terms = []term{{factored: &factored{}}}
			}
		}
		s.parts = append(s.parts, part)
	}
	s.ordered = slices.Clone(s.parts)
	if s.ordered[0].IsSpectral() {
		slices.Reverse(s.ordered)
	}
	s.updateGradient()
	if !isFiniteNonnegative(s.loss) {
		return nil, errNotFinite
	}
	return s, nil
}

// setSteps gives every part the same step length.
func (s *gradientState) setSteps(step float64) {
	for _, part := range s.parts {
		part.stepSize = newStepSize(step)
	}
}

func (s *gradientState) setSizes(sizes []float64) {
	for i, part := range s.parts {
		part.size = sizes[i]
	}
}

func (s *gradientState) getPoints() []point {
	points := make([]point, len(s.ordered))
	for i, part := range s.ordered {
		points[i] = part.x
	}
	return points
}

// updateGradient evaluates the negative gradient and the loss at the parts, with trial as scratch space.
func (s *gradientState) updateGradient() {
	evaluator := s.evaluator
	evaluator.scratch = s.trial
	s.loss = evaluator.evaluate(s.negativeGradient, s.getPoints(), 0)()
}

// proposeStep returns prox(x + step·negativeGradient) for one part, in trial's memory.
func (s *gradientState) proposeStep(part *gradientPart, accuracy float64) point {
	addScaled(s.trial, part.x.Matrix, part.step, s.negativeGradient)
	part.applyProx(s.trial, part.step, accuracy)
	proposal := point{Matrix: s.trial}
	if part.IsSpectral() && s.evaluator.moments != nil {
		proposal.terms = []term{{1, &factored{Factors: part.Factors()}}}
	}
	return proposal
}

// takeStep moves one part by a proximal gradient step, without updating the gradient.
func (s *gradientState) takeStep(part *gradientPart, accuracy float64) displacement {
	proposal := s.proposeStep(part, accuracy)
	moved := part.measureDisplacement(proposal, s.negativeGradient, s.negativeGradient)
	part.x, s.trial = proposal, part.x.Matrix
	return moved
}

func (s *gradientState) computeObjective() float64 {
	objective := s.loss
	for _, part := range s.parts {
		objective += part.penalty
	}
	return objective
}

func (s *gradientState) evaluate() evaluation {
	e := evaluation{loss: s.loss}
	for _, part := range s.ordered {
		e.parts = append(e.parts, evaluatedPart{&part.regularizer, part.x.Matrix, s.negativeGradient})
	}
	return e
}

func (s *gradientState) getEstimate(index int) estimate {
	part := s.parts[index]
	if part.IsSpectral() {
		return lowRankEstimate{part.GetRank(), part.Factors, part.x.Matrix}
	}
	return newDenseEstimate(part.x.Matrix)
}

// displacement describes a step Δ = next − current, or the steps of several parts together.
type displacement struct {
	squaredLength   float64 // ‖Δ‖²
	squaredResidual float64 // ‖Δ/step‖², the gradient mapping
	squaredNorm     float64 // ‖next‖²
	curvature       float64 // ⟨Δ, Hessian·Δ⟩
	restartScore    float64 // ⟨Δ/step, previous iterate − next⟩, positive if momentum opposes the step
}

// measureDisplacement describes the part's step to next, given the negative gradients before and after it.
func (p *gradientPart) measureDisplacement(next point, before, after linalg.Matrix) (total displacement) {
	previous := p.previous
	if previous.Rows == 0 {
		previous = p.x
	}
	for _, band := range bands.Map(next.Rows, next.Cols, func(from, to int) (d displacement) {
		delta := make([]float64, next.Cols)
		for i := from; i < to; i++ {
			copy(delta, next.Row(i))
			linalg.Axpy(-1, p.x.Row(i), delta)
			d.squaredLength += linalg.Dot(delta, delta)
			d.squaredNorm += linalg.Dot(next.Row(i), next.Row(i))
			d.curvature += linalg.Dot(delta, before.Row(i)) - linalg.Dot(delta, after.Row(i))
			d.restartScore += linalg.Dot(delta, previous.Row(i)) - linalg.Dot(delta, next.Row(i))
		}
		return d
	}) {
		total.add(band)
	}
	total.squaredResidual = total.squaredLength / p.step / p.step
	total.restartScore /= p.step
	return total
}

func (d *displacement) add(other displacement) {
	d.squaredLength += other.squaredLength
	d.squaredResidual += other.squaredResidual
	d.squaredNorm += other.squaredNorm
	d.curvature += other.curvature
	d.restartScore += other.restartScore
}

// estimateSuboptimality bounds the objective's distance from the optimum, provided that the optimum is
// within the parts' own norm of them.
func (d displacement) estimateSuboptimality() float64 {
	return math.Sqrt(d.squaredResidual) * math.Sqrt(max(d.squaredNorm, d.squaredLength))
}
