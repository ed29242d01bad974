package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// balanceInterval is the minimum number of iterations between two changes of the steps.
const balanceInterval = 10

// balanceSteps rescales each step toward the one at which x and the subgradient take equal shares
// of z's steps. The rounding error of z = x + step·subgradient grows with the step, so a stalled iteration shortens it.
func (a *admm) balanceSteps() {
	const (
		minChange          = 1.3  // a smaller factor does not justify resetting Anderson acceleration
		minShare           = 0.01 // limits the factor to 5
		exponent           = 0.35 // 0.5 would equalize the shares at once, and overshoots
		minRatio, maxRatio = 1e-3, 1e14
	)
	largest := floats.Max(a.form.eigenvalues)
	for _, part := range a.parts {
		if part.primalShareCount > 0 && largest > 0 {
			share := min(max(part.primalShareSum/part.primalShareCount, minShare), 1-minShare)
			if a.isStalled {
				share = minShare
			}
			step := min(max(part.step*math.Pow(share/(1-share), exponent), minRatio/largest), maxRatio/largest)
			if step > minChange*part.step || step < part.step/minChange {
				part.setStep(step)
				a.anderson.reset()
				a.isFactorized = false
			}
			part.primalShareSum, part.primalShareCount = 0, 0
		}
	}
}

// setStep changes the step, keeping x and the subgradient (z − x)/step.
func (p *admmPart) setStep(step float64) {
	ratio := step / p.step
	bands.Each(p.z.Rows, p.z.Cols, func(i int) {
		linalg.Scale(ratio, p.z.Row(i))
		linalg.Axpy(1-ratio, p.x.Row(i), p.z.Row(i))
	})
	p.step = step
}

// factorizeResolvent factors the loss's prox for the parts' steps. A part on a working set steps only in the span of its predictors.
func (a *admm) factorizeResolvent() {
	totalStep, directions := 0.0, linalg.New(0, a.sum.Cols)
	for _, part := range a.parts {
		switch {
		case part.groupSet != nil:
			directions = part.basis.Transposed()
			linalg.Scale(math.Sqrt(part.step), directions.Data)
		case part.entrySet == nil:
			totalStep += part.step
		}
	}
	a.resolvent.factorize(a.form, totalStep, directions)
	for _, part := range a.parts {
		if part.entrySet != nil {
			part.entrySet.factorize(&a.resolvent, part.step)
		}
	}
	a.isFactorized = true
}
