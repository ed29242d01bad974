package solve

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// fista solves pgd's problem by accelerated proximal gradient steps (Beck and Teboulle, 2009) with adaptive
// restart (O'Donoghue and Candès, 2015). Two parts step in turn, each from the gradient after the other's step.
type fista struct {
	*gradientState
	hasMomentum, hasAdaptiveStep bool
	objectiveNoise               float64 // an increase of the objective up to this is rounding error

	previousGradient linalg.Matrix // the negative gradient at the previous iterate; only with momentum
	trialGradient    linalg.Matrix // the negative gradient at a trial step; only with adaptive steps
	momentum         float64       // Nesterov's t, which is 1 after a restart
	pastSizes        []float64     // of the first part at the last two solutions, newest first
	objective        float64
	accuracy         float64 // of the next partial SVD
}

func newFISTA(state *gradientState, o Options, baseline float64) *fista {
	const relativeNoise = 1e-11
	return &fista{gradientState: state, hasMomentum: !o.NoMomentum, hasAdaptiveStep: o.Step == 0, objectiveNoise: relativeNoise * baseline}
}

func (f *fista) restart(sizes []float64) {
	if f.hasMomentum && f.pastSizes != nil {
		f.extrapolatePath(sizes[0])
	}
	f.pastSizes = pushNewest(f.pastSizes, sizes[0], 2)
	f.setSizes(sizes)
	f.momentum, f.objective, f.accuracy = 1, math.Inf(1), norm.Rough
	if last := f.ordered[len(f.ordered)-1]; last.IsSpectral() && last.x.terms == nil && last.GetRank() == 0 {
		f.accuracy = maxSVDError // a given start, whose rank a rough SVD would truncate
	}
}

// extrapolatePath continues the line through the last two solutions to the first part's new size.
func (f *fista) extrapolatePath(size float64) {
	coefficient := computeExtrapolationWeights(f.pastSizes, size)[0] - 1
	for _, part := range f.parts {
		part.x, part.lastSolution = part.x.extrapolate(part.lastSolution, coefficient), part.x
	}
	if coefficient != 0 {
		f.updateGradient()
	}
}

func (f *fista) advance(exactProx bool) progress {
	if exactProx {
		f.accuracy = norm.Exact
	}
	if f.hasMomentum {
		f.extrapolate()
	}
	var total displacement
	for i, part := range f.ordered {
		if f.hasAdaptiveStep {
			total.add(f.takeAdaptiveStep(i))
		} else {
			total.add(f.takeStep(part, f.accuracy))
			f.updateGradient()
		}
	}
	objective := f.computeObjective()
	if total.restartScore > 0 || objective > f.objective+f.objectiveNoise {
		f.momentum = 1
	}
	f.objective, f.accuracy = objective, norm.Rough
	return progress{objective, total}
}

// extrapolate applies the momentum. The gradient is affine in the parts, so it is extrapolated too.
func (f *fista) extrapolate() {
	next := (1 + math.Sqrt(1+4*f.momentum*f.momentum)) / 2
	coefficient := (f.momentum - 1) / next
	f.momentum = next
	for _, part := range f.ordered {
		part.x, part.previous = part.x.extrapolate(part.previous, coefficient), part.x
	}
	f.negativeGradient, f.previousGradient = extrapolateMatrix(f.negativeGradient, f.previousGradient, coefficient), f.negativeGradient
}

// takeAdaptiveStep moves one part, backtracking until the step length suits the curvature along the step.
func (f *fista) takeAdaptiveStep(index int) displacement {
	if f.trialGradient.Rows == 0 {
		f.trialGradient = linalg.New(f.trial.Rows, f.trial.Cols)
	}
	part, points := f.ordered[index], f.getPoints()
	for {
		points[index] = f.proposeStep(part, f.accuracy)
		computeLoss := f.evaluator.evaluate(f.trialGradient, points, index)
		moved := part.measureDisplacement(points[index], f.negativeGradient, f.trialGradient)
		accepted := part.adapt(moved.curvature / moved.squaredLength)
		if !accepted {
			continue
		}
		if index == len(points)-1 {
			f.loss = computeLoss()
		}
		part.x, f.trial = points[index], part.x.Matrix
		f.negativeGradient, f.trialGradient = f.trialGradient, f.negativeGradient
		return moved
	}
}
