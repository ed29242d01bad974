package solve

// computeSafeStep returns Options.Step if it is set, and otherwise a step length that converges for any
// structures and sizes. Parts that step from the same gradient multiply the Lipschitz constant by their count.
func computeSafeStep(loss Loss, partCount int, o Options) float64 {
	if o.Step > 0 {
		return o.Step
	}
	lipschitz := loss.ComputeLipschitzConstant()
	switch {
	case lipschitz == 0:
		return 1
	case o.Paper:
		return 1 / (lipschitz * float64(partCount))
	default:
		return 1 / lipschitz
	}
}

// stepSize adapts a step length to the curvature along the steps taken. For sparse steps that is often
// a small fraction of the Lipschitz constant.
type stepSize struct {
	step, safeStep float64
	growth         float64
}

const (
	initialGrowth = 2    // of the step in each iteration, until the first backtrack
	laterGrowth   = 1.15 // after it
	maxStepRatio  = 1e8  // to the safe step
)

func newStepSize(safeStep float64) stepSize {
	return stepSize{step: safeStep, safeStep: safeStep, growth: initialGrowth}
}

// adapt reports whether the step was short enough for the given curvature, which is NaN for a zero step,
// and chooses the next length. Its target is half the longest acceptable one.
func (s *stepSize) adapt(curvature float64) (accepted bool) {
	target := 0.5 / curvature
	if curvature*s.step > 1 && s.step > s.safeStep {
		s.step, s.growth = max(s.safeStep, target), laterGrowth
		return false
	}
	if curvature > 0 {
		s.step = max(s.step, min(s.step*s.growth, target, maxStepRatio*s.safeStep))
	}
	return true
}
