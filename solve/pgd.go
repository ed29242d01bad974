package solve

import (
	"math"

	"github.com/varfit/varfit/norm"
)

// pgd is projected gradient descent, and with two parts AltPGD (Lv, Cui and Liu, 2021). It minimizes
// f(Σ parts) within each part's ball, or plus each part's penalty. Every part steps from the same gradient:
//
//	part ← prox(part − step·∇f(Σ parts))
type pgd struct {
	*gradientState
	accuracy float64 // of the next partial SVD
}

// The error allowed in a partial SVD: in proportion to the last step, so that the iterates are
// those of the exact iteration, and at most maxSVDError.
const (
	maxSVDError     = 1e-4
	svdErrorPerStep = 0.01
)

func (p *pgd) restart(sizes []float64) {
	p.setSizes(sizes)
	p.accuracy = maxSVDError
}

func (p *pgd) advance(exactProx bool) progress {
	if exactProx {
		p.accuracy = norm.Exact
	}
	var total displacement
	for _, part := range p.ordered {
		total.add(p.takeStep(part, p.accuracy))
	}
	p.updateGradient()

	p.accuracy = norm.Rough
	if total.squaredLength > 0 {
		p.accuracy = min(maxSVDError, svdErrorPerStep*math.Sqrt(total.squaredLength/total.squaredNorm))
	}
	return progress{p.computeObjective(), total}
}
