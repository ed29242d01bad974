package norm

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// Project replaces x with the nearest z for which s.Value(z) ≤ radius, given only a prox:
// the projection is the prox at the t that lies on the ball's boundary.
func Project(s Proxer, x *mat.Dense, radius float64) {
	s.Prox(x, (&proxSearch{Proxer: s}).findThreshold(x, radius, 0))
}

// proxSearch finds thresholds by trying the prox on a copy.
type proxSearch struct {
	Proxer
	trial mat.Dense
}

func (p *proxSearch) findThreshold(x *mat.Dense, radius, initialValue float64) float64 {
	if p.trial.IsEmpty() {
		p.trial.ReuseAs(x.Dims())
	}
	return findRoot(radius, initialValue, func(t float64) float64 {
		p.trial.Copy(x)
		p.Prox(&p.trial, t)
		return p.Value(&p.trial)
	})
}

// sample is a point t, and a function's value there minus its target.
type sample struct{ t, excess float64 }

// findRoot returns a t ≥ 0 at which the continuous, nonincreasing f equals target to rounding,
// or zero if f(0) is below it. The search starts at initialValue, unless that is zero.
func findRoot(target, initialValue float64, f func(t float64) float64) float64 {
	evaluate := func(t float64) sample { return sample{t, f(t) - target} }
	low, high := findBracket(evaluate, initialValue)
	if low.t == high.t {
		return high.t
	}
	// False position. An endpoint that is retained has its excess scaled down, as Anderson and Björck do.
	const rounding, maxSteps = 1e-14, 200
	var lastMoved *sample
	for range maxSteps {
		t := low.t + (high.t-low.t)*low.excess/(low.excess-high.excess)
		if high.t > 4*low.t && low.t > 0 {
			t = math.Sqrt(low.t) * math.Sqrt(high.t)
		} else if !(low.t < t && t < high.t) {
			t = (low.t + high.t) / 2
		}
		next := evaluate(t)
		if math.Abs(next.excess) <= rounding*target {
			return t
		}
		moved, retained := &high, &low
		if next.excess > 0 {
			moved, retained = &low, &high
		}
		if moved == lastMoved {
			factor := 1 - next.excess/moved.excess
			if !(factor > 0.01) {
				factor = 0.5
			}
			retained.excess *= factor
		}
		*moved, lastMoved = next, moved
		if high.t-low.t <= 1e-15*high.t {
			break
		}
	}
	return high.t
}

// maxThreshold is a threshold beyond any that data can need.
const maxThreshold = 1e200

// findBracket searches from initialValue, by growing factors, for samples above and below the target.
// Where it finds none on one side, both are the last that it evaluated.
func findBracket(evaluate func(t float64) sample, initialValue float64) (low, high sample) {
	stepFactor := 1.01
	if initialValue == 0 {
		if zero := evaluate(0); zero.excess <= 0 {
			return zero, zero
		}
		initialValue, stepFactor = 1, 2
	}
	low = evaluate(initialValue)
	high = low
	for high.excess > 0 {
		if high.t >= maxThreshold {
			return high, high
		}
		low, high = high, evaluate(min(high.t*stepFactor, maxThreshold))
		stepFactor *= stepFactor * stepFactor
	}
	for low.excess <= 0 {
		if low.t == 0 || low.excess == 0 {
			return low, low
		}
		low, high = evaluate(low.t/stepFactor), low
		stepFactor *= stepFactor * stepFactor
	}
	return low, high
}
