package solve

import (
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// regularizer is one part's structure with its current size.
type regularizer struct {
	*norm.Shrinker
	structure norm.Structure
	size      float64 // λ, or the radius
	penalty   float64 // λ·R at the last prox; zero in the radius form
}

// newRegularizer returns the regularizer of a structure that newProblem has validated for the form.
func newRegularizer(structure norm.Structure, isRadius bool) regularizer {
	shrinker, _ := norm.NewShrinker(structure, isRadius)
	return regularizer{Shrinker: shrinker, structure: structure}
}

// applyProx replaces x with its prox or projection.
func (r *regularizer) applyProx(x linalg.Matrix, step, accuracy float64) {
	r.penalty = r.Shrink(x.Dense(), r.size, step, accuracy)
}
