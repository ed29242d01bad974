package solve

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
)

// newtonWorkspace is the memory of a blockProblem's Newton steps.
type newtonWorkspace struct {
	support                   []int32
	tails                     []supportTail
	system, direction, change []float64
}

// supportTail is a nonzero group: a range of the support on which the penalty is a smooth l2 norm.
type supportTail struct {
	start, end int
	weight     float64
	crossing   float64 // the step length at which its radial component reaches zero
}

// runNewtonSteps takes Newton steps on the support, on which the objective is smooth, until one
// neither removes a group nor is cut short.
func (p *blockProblem) runNewtonSteps() {
	const maxSteps = 20
	for range maxSteps {
		p.computeNewtonDirection()
		if !p.searchNewtonLine() {
			return
		}
	}
}

func (p *blockProblem) listSupport() {
	n := &p.newton
	n.support, n.tails = n.support[:0], n.tails[:0]
	for _, b := range p.blocks {
		levels := b.levels[:b.levels.CountNonzero(p.x[b.start:b.end])+1]
		offset := len(n.support)
		n.support = append(n.support, p.sequence[b.start:b.start+levels.CountEntries()]...)
		for _, start := range levels[:levels.Count()] {
			n.tails = append(n.tails, supportTail{start: offset + start, end: len(n.support), weight: b.weight})
		}
	}
}

func (p *blockProblem) computeNewtonDirection() {
	p.listSupport()
	n := &p.newton
	size := len(n.support)
	system, direction, x := reshape(&n.system, size, size), resize(&n.direction, size), p.proposal[:size]
	for k, i := range n.support { // only the upper triangle is read
		gatherEntries(system.Row(k)[k:], p.hessian.Row(int(i)), n.support[k:])
		system.Row(k)[k] *= 1 + damping
	}
	gatherEntries(direction, p.gradient, n.support)
	gatherEntries(x, p.x, n.support)
	for _, tail := range n.tails {
		entries := x[tail.start:tail.end]
		square := linalg.Dot(entries, entries)
		curvature := p.lambda * tail.weight / math.Sqrt(square)
		for k, v := range entries {
			direction[tail.start+k] -= curvature * v
			row := system.Row(tail.start + k)[tail.start+k : tail.end]
			row[0] += curvature * (1 - v*v/square)
			for l := 1; l < len(row); l++ {
				row[l] -= curvature * v * entries[k+l] / square
			}
		}
	}
	linalg.Cholesky(system, 0)
	linalg.SolveFactored(system, viewAsColumn(direction))
	for k := range n.tails {
		tail := &n.tails[k]
		entries := x[tail.start:tail.end]
		tail.crossing = math.Inf(1)
		if slope := linalg.Dot(entries, direction[tail.start:]); slope < 0 {
			tail.crossing = -linalg.Dot(entries, entries) / slope
		}
	}
}

// searchNewtonLine tries the full step, then the one to the first crossing, then shorter ones.
// It reports whether it took a step that calls for another.
func (p *blockProblem) searchNewtonLine() (repeat bool) {
	const maxBacktracks = 8
	firstCrossing := math.Inf(1)
	for _, tail := range p.newton.tails {
		firstCrossing = min(firstCrossing, tail.crossing)
	}
	if p.tryNewtonStep(1) {
		return firstCrossing <= 1
	}
	length := 0.5
	if firstCrossing < 1 {
		length = firstCrossing
	}
	for range maxBacktracks {
		if p.tryNewtonStep(length) {
			return true
		}
		length /= 2
	}
	return false
}

// tryNewtonStep takes the step of the given length, with each group that crosses zero set to zero,
// unless that increases the objective.
func (p *blockProblem) tryNewtonStep(length float64) (accepted bool) {
	const relativeNoise = 1e-14 // of the penalty
	n := &p.newton
	copy(p.proposal, p.x)
	for k, i := range n.support {
		p.proposal[i] += length * n.direction[k]
	}
	for _, tail := range n.tails {
		if tail.crossing <= length {
			clear(p.proposal[n.support[tail.start] : n.support[tail.end-1]+1])
		}
	}
	step, change := p.step[:len(n.support)], resize(&n.change, len(p.x))
	for k, i := range n.support {
		step[k] = p.proposal[i] - p.x[i]
	}
	clear(change)
	linalg.AddRows(change, p.hessian, n.support, step)
	penalty := p.lambda * p.computeNorm(p.x)
	increase := p.lambda*p.computeNorm(p.proposal) - penalty
	for k, i := range n.support {
		increase += step[k] * (change[i]/2 - p.gradient[i])
	}
	if !(increase <= relativeNoise*penalty) {
		return false
	}
	copy(p.x, p.proposal)
	linalg.Axpy(-1, change, p.gradient)
	return true
}
