package solve

import (
	"context"
	"errors"
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
)

// algorithm is a first-order iteration that needs only each part's prox: pgd, fista or admm.
type algorithm interface {
	estimator
	// restart begins the problem with the given sizes, from the current point.
	restart(sizes []float64)
	// advance makes one iteration. With exactProx, a partial SVD is recomputed to full accuracy.
	advance(exactProx bool) progress
	// evaluate returns the loss and the gradient at the current parts. It is valid until the next iteration.
	evaluate() evaluation
}

// progress is the outcome of one iteration.
type progress struct {
	objective float64
	displacement
}

func (p progress) hasDiverged() bool {
	const overflowMargin = 1e250
	return !(p.objective < overflowMargin && p.squaredNorm < overflowMargin)
}

// computeResidual returns [Iterate.Residual].
func (p progress) computeResidual(baseline float64) float64 {
	return computeRelativeGap(p.estimateSuboptimality(), p.objective, baseline)
}

// iterativeMethod runs an algorithm until its stopping rule holds, and replaces it if it converges slowly.
type iterativeMethod struct {
	algorithm
	problem *problem
	rule    stoppingRule

	newFallback func() (algorithm, error) // nil if there is none, or it is in use
	window      int                       // the iterations over which the convergence rate is measured
}

// newGradientAlgorithm returns the proximal gradient method that the options select.
func (p *problem) newGradientAlgorithm(starts []linalg.Matrix) (algorithm, error) {
	state, err := newGradientState(p, starts)
	if err != nil {
		return nil, err
	}
	step := computeSafeStep(p.loss, len(p.structures), p.options)
	if !(step > 0) {
		return nil, errNotFinite
	}
	state.setSteps(step)
	if p.options.Paper {
		return &pgd{gradientState: state}, nil
	}
	return newFISTA(state, p.options, p.baseline), nil
}

// newGradientMethod returns a proximal gradient method. Unless the options fix the iteration, the fallback
// of pgd is fista, and that of fista is admm.
func newGradientMethod(p *problem, starts []linalg.Matrix) (method, error) {
	first, err := p.newGradientAlgorithm(starts)
	if err != nil {
		return nil, err
	}
	m := &iterativeMethod{algorithm: first, problem: p, rule: newStoppingRule(p)}
	switch o := p.options; {
	case o.NoMomentum || o.Step > 0:
	case o.Paper:
		m.window = 250
		m.newFallback = func() (algorithm, error) { return newFISTA(first.(*pgd).gradientState, o, p.baseline), nil }
	case p.form != nil && p.form.hasAffordableDowndates():
		rows, cols := p.loss.Dims()
		m.window = 8 + 4*rows/cols // two windows cost about as much as admm's eigendecomposition
		m.newFallback = func() (algorithm, error) { return newADMM(p, p.getStarts(m)) }
	}
	return m, nil
}

func newADMMMethod(p *problem, starts []linalg.Matrix) (method, error) {
	first, err := newADMM(p, starts)
	if err != nil {
		return nil, err
	}
	return &iterativeMethod{algorithm: first, problem: p, rule: newStoppingRule(p)}, nil
}

func (m *iterativeMethod) solve(ctx context.Context, sizes []float64, tolerance float64) (Summary, error) {
	m.restart(sizes)
	m.rule.restart(tolerance)
	windowStart := math.Inf(1) // the residual at the start of the current window
	for iteration := 1; ; iteration++ {
		if err := ctx.Err(); err != nil {
			return Summary{}, err
		}
		last := m.advance(iteration == m.rule.exactIteration)
		if last.hasDiverged() {
			return Summary{}, m.explainDivergence()
		}
		residual := last.computeResidual(m.problem.baseline)
		if trace := m.problem.options.Trace; trace != nil {
			trace(Iterate{iteration, m.problem.getDenseParts(m), m.computeObjective(), residual})
		}
		summary, done := m.rule.check(m.algorithm, iteration, last)
		if done {
			return summary, nil
		}
		if m.newFallback == nil || iteration%m.window != 0 {
			continue
		}
		const maxRemainingWindows = 3
		if residual*math.Pow(residual/windowStart, maxRemainingWindows) > tolerance {
			if err := m.switchToFallback(sizes); err != nil {
				return Summary{}, err
			}
		}
		windowStart = residual
	}
}

func (m *iterativeMethod) computeObjective() float64 {
	e := m.evaluate()
	return e.loss + e.sumPenalties()
}

func (m *iterativeMethod) switchToFallback(sizes []float64) error {
	fallback, err := m.newFallback()
	if err != nil {
		return err
	}
	m.algorithm, m.newFallback = fallback, nil
	m.restart(sizes)
	m.rule.gapPerResidual = initialGapPerResidual
	return nil
}

func (m *iterativeMethod) explainDivergence() error {
	if step := m.problem.options.Step; step > 0 {
		return option.Errorf("the iteration diverged: decrease %s from %g, or rescale the data", option.Name("Step"), step)
	}
	return errors.New("the iteration diverged: rescale the data")
}
