package solve

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/nested"
)

// blockProblem is one equation restricted to its working set. It is solved by proximal block coordinate descent
// with momentum (Tseng and Yun, 2009), and by Newton steps on the support where that converges slowly.
type blockProblem struct {
	lambda, tolerance float64
	blocks            []descentBlock
	indices           []int32 // the predictors, block by block
	hessian           linalg.Matrix

	// The coefficients and the negative gradient, end to end, now and after the last sweep.
	state, lastState []float64
	x, gradient      []float64

	initial      certificate
	initialState []float64

	sequence                []int32 // 0, 1, 2, …
	hessianBuffer           []float64
	proposal, step, squares []float64
	newton                  newtonWorkspace
}

// descentBlock is the leading levels of one chain.
type descentBlock struct {
	start, end int // in the problem's vectors
	levels     nested.Levels
	weight     float64
	stepSize   float64 // the inverse of a bound on its Hessian block's largest eigenvalue
}

func (p *blockProblem) reset(initial certificate, lambda, tolerance float64) {
	p.initial, p.lambda, p.tolerance = initial, lambda, tolerance
	p.blocks, p.indices = p.blocks[:0], p.indices[:0]
}

func (p *blockProblem) addBlock(rows []int32, levels nested.Levels, weight float64) {
	p.blocks = append(p.blocks, descentBlock{start: len(p.indices), end: len(p.indices) + len(rows), levels: levels, weight: weight})
	p.indices = append(p.indices, rows...)
}

// load gathers the working set's entries of the coefficients and the negative gradient, and sizes the Hessian.
func (p *blockProblem) load(x, gradient []float64) {
	size := len(p.indices)
	resize(&p.state, 2*size)
	p.x, p.gradient = p.state[:size], p.state[size:]
	gatherEntries(p.x, x, p.indices)
	gatherEntries(p.gradient, gradient, p.indices)
	p.initialState = append(p.initialState[:0], p.state...)
	p.hessian = reshape(&p.hessianBuffer, size, size)
	for len(p.sequence) < size {
		p.sequence = append(p.sequence, int32(len(p.sequence)))
	}
	resize(&p.proposal, size)
	resize(&p.step, size)
	resize(&p.squares, size)
}

// clearRows removes the rounding error from the Hessian's rows and columns of unpenalized predictors, which are zero.
func (p *blockProblem) clearRows(unpenalized []int32) {
	for _, i := range unpenalized {
		if k := slices.Index(p.indices, i); k >= 0 {
			clear(p.hessian.Row(k))
			p.hessian.Slice(0, p.hessian.Rows, k, k+1).Zero()
		}
	}
}

// computeStepSizes bounds each block's largest eigenvalue by its Frobenius norm and by Gershgorin's theorem.
func (p *blockProblem) computeStepSizes() {
	for index := range p.blocks {
		b := &p.blocks[index]
		frobenius, gershgorin := 0.0, 0.0
		for k := b.start; k < b.end; k++ {
			rowSum := 0.0
			for _, v := range p.hessian.Row(k)[b.start:b.end] {
				rowSum += math.Abs(v)
				frobenius += v * v
			}
			gershgorin = max(gershgorin, rowSum)
		}
		if bound := min(math.Sqrt(frobenius), gershgorin); bound > 0 {
			b.stepSize = 1 / bound
		}
	}
}

// solve iterates until the working set is certified, or for a limited number of Newton phases.
func (p *blockProblem) solve() {
	const maxPhases, firstSweeps, laterSweeps = 10, 12, 2
	const variablesPerSweep = 10 // so that the sweeps cost about as much as a Newton phase
	p.computeStepSizes()
	sweepLimit := firstSweeps + len(p.x)/variablesPerSweep
	for range maxPhases {
		if p.runSweeps(sweepLimit) {
			return
		}
		p.runNewtonSteps()
		sweepLimit = laterSweeps + len(p.x)/variablesPerSweep
	}
}

// runSweeps reports whether it certified the working set within the given number of sweeps.
func (p *blockProblem) runSweeps(limit int) bool {
	const (
		momentumGrowth, maxMomentum = 0.1, 0.6
		checkRatio                  = 5   // of the largest gradient mapping to tolerance·λ, below which the gap may pass
		toleranceShare              = 0.9 // allows for the rounding error of the full gradient
	)
	p.lastState = append(p.lastState[:0], p.state...)
	momentum, lastResidual := 0.0, math.Inf(1)
	for sweep := 1; ; sweep++ {
		residual := p.sweep()
		if residual <= checkRatio*p.tolerance*p.lambda && p.certify().certifiesSubproblem(p.lambda, toleranceShare*p.tolerance) {
			return true
		}
		if sweep >= limit {
			return false
		}
		momentum = min(momentum+momentumGrowth, maxMomentum)
		if residual > lastResidual {
			momentum = 0
		}
		lastResidual = residual
		// The gradient is affine in the coefficients, so it is extrapolated with them.
		linalg.Scale(-momentum, p.lastState)
		linalg.Axpy(1+momentum, p.state, p.lastState)
		p.state, p.lastState = p.lastState, p.state
		p.x, p.gradient = p.state[:len(p.x)], p.state[len(p.x):]
	}
}

// sweep takes a proximal gradient step on each block in turn, and returns the largest gradient mapping over its weight.
func (p *blockProblem) sweep() float64 {
	largestSquare := 0.0
	for index := range p.blocks {
		b := &p.blocks[index]
		x, gradient := p.x[b.start:b.end], p.gradient[b.start:b.end]
		proposal := p.proposal[:len(x)]
		if b.stepSize == 0 { // the loss does not depend on the block
			clear(x)
			continue
		}
		for k, v := range x {
			proposal[k] = v + b.stepSize*gradient[k]
		}
		b.levels.ApplyProx(proposal, b.stepSize*p.lambda*b.weight, p.squares)
		square := 0.0
		for k, v := range proposal {
			negatedStep := x[k] - v
			x[k], proposal[k] = v, negatedStep
			square += negatedStep * negatedStep
		}
		if square > 0 {
			linalg.AddRows(p.gradient, p.hessian, p.sequence[b.start:b.end], proposal)
			if scale := b.stepSize * b.weight; square > largestSquare*scale*scale {
				largestSquare = square / (scale * scale)
			}
		}
	}
	return math.Sqrt(largestSquare)
}

func (p *blockProblem) computeNorm(x []float64) (sum float64) {
	for _, b := range p.blocks {
		sum += b.weight * b.levels.ComputeNorm(x[b.start:b.end])
	}
	return sum
}

// certify returns the certificate of the restricted problem.
func (p *blockProblem) certify() certificate {
	c := certificate{baseline: p.initial.baseline, norm: p.computeNorm(p.x), alignment: linalg.Dot(p.x, p.gradient)}
	decrease := 0.0
	for k, v := range p.x {
		decrease += (v - p.initialState[k]) * (p.gradient[k] + p.initialState[len(p.x)+k]) / 2
	}
	c.loss, c.dualNorm = max(0, p.initial.loss-decrease), p.lambda // a smaller dual norm gives the same gap
	for _, b := range p.blocks {
		squares := b.levels.SumSquares(p.squares, p.gradient[b.start:b.end])
		c.dualNorm = max(c.dualNorm, nested.ComputeDualNorm(squares, 1, b.weight*c.dualNorm)/b.weight)
	}
	return c
}
