package regress

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/varfit/varfit/solve"
)

const (
	maxLambdaSteps = 48
	// A loss must exceed another by this factor to count as different.
	minLossRatio = 1.002
	// After plateauStart steps, a search ends if the last plateauLength steps brought no gain.
	plateauStart, plateauLength = 16, 3
	// A search ends after this many losses above the minimum.
	maxRiseCount = 2
)

// lambdaCurve tracks a search down a geometric grid of lambdas, with the best candidate at each relaxation.
type lambdaCurve struct {
	relaxations  []float64
	best         []candidate // by relaxation
	points       []CurvePoint
	meanLoss     float64
	initialError float64 // where every penalized coefficient is zero; 0 until it is known
	riseCount    int
}

// newLambdaCurve considers the given relaxations, unless the options fix one.
func (t *tuner) newLambdaCurve(relaxations ...float64) *lambdaCurve {
	if t.plain {
		relaxations = []float64{0}
	} else if t.options.Relax != nil {
		relaxations = []float64{*t.options.Relax}
	}
	return &lambdaCurve{relaxations: relaxations, best: make([]candidate, len(relaxations)), meanLoss: t.meanLoss}
}

// add records a candidate with the relaxation at the index, and reports whether it is the best with that relaxation.
func (l *lambdaCurve) add(index int, c candidate) bool {
	isBest := l.best[index].byRow == nil || c.total < l.best[index].total
	if isBest {
		l.best[index] = c
	}
	if index == 0 {
		l.points = append(l.points, CurvePoint{c.Lambda[0], c.total / l.meanLoss})
		l.initialError = cmp.Or(l.initialError, l.points[0].Error)
		switch {
		case isBest:
			l.riseCount = 0
		case minLossRatio*l.best[0].total < l.initialError*l.meanLoss:
			l.riseCount = maxRiseCount // after a clear fall, any rise marks the minimum
		case c.total > minLossRatio*l.best[0].total:
			l.riseCount++
		}
	}
	return isBest
}

// isFinished reports whether the loss has passed its minimum or reached a plateau.
func (l *lambdaCurve) isFinished() bool {
	count := len(l.points)
	return l.riseCount >= maxRiseCount || count >= maxLambdaSteps ||
		count > plateauStart && l.points[count-1-plateauLength].Error < minLossRatio*l.points[count-1].Error
}

// isEndOfGrid reports whether err is a failure to converge after other lambdas did. Smaller ones would be harder still.
func (l *lambdaCurve) isEndOfGrid(err error) bool {
	return len(l.points) > 0 && errors.As(err, new(*solve.ConvergenceError))
}

// getMinLambda returns a lambda that is negligible, yet above rounding error.
func (p *problem) getMinLambda() float64 {
	const relativeLambda = 1e-8 // about the square root of the machine epsilon
	getMaxScale := func(columns []scaling) (scale float64) {
		for _, c := range columns {
			scale = max(scale, c.standardDeviation*c.inverseScale)
		}
		return scale
	}
	return max(relativeLambda*getMaxScale(p.x)*getMaxScale(p.y), minScale)
}

// selectRelaxation selects among the curve's best candidates and the pruned ones, which ascend by threshold.
func (t *tuner) selectRelaxation(l *lambdaCurve, pruned []candidate) candidate {
	var byRelaxation alternatives // the sparsest first
	if len(pruned) > 0 {
		slices.Reverse(pruned)
		c := pruned[findSimplest(pruned, criticalSupport)]
		byRelaxation.add(fmt.Sprintf("1 with |t| > %g", c.Threshold), c)
	}
	for _, c := range slices.Backward(l.best) {
		if c.byRow != nil {
			byRelaxation.add(c.Relax, c)
		}
	}
	if t.Weight != nil { // under heteroskedasticity t-statistics are too large, and shrinkage is the safer default
		slices.Reverse(byRelaxation.names)
		slices.Reverse(byRelaxation.candidates)
	}
	c := t.selectSimplest(relaxationSubject, byRelaxation, criticalSetting)
	c.curve = l.points
	return c
}
