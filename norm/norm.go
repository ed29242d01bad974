// Package norm holds the convex penalties that give a coefficient matrix its structure:
// sparse ([L1], [ElasticNet]), sparse by groups ([Group]), short in its lags ([Hierarchy])
// or of low rank ([Nuclear]).
//
// A [Structure] is a convex function R ≥ 0 of a matrix. What else it can do is optional, and
// decides how solvers use it:
//
//   - A [Proxer] serves a penalty λ·R(x), and a radius too, through [Project].
//   - A [Projector] serves a radius: the constraint R(x) ≤ radius.
//   - A [Dualer] or a [Conjugator] gives a duality gap, which certifies a solution.
//   - A [Checker] says which shapes it fits.
//
// The structures here hold no state and are safe for concurrent use. Their methods expect finite
// matrices of a shape that passes Check, which solvers call first.
package norm

import "gonum.org/v1/gonum/mat"

// Structure is a convex, nonnegative function R that is small on matrices with a certain structure.
type Structure interface {
	// Value returns R(x).
	Value(x *mat.Dense) float64
}

// Projector is a Structure that can project onto its balls.
type Projector interface {
	Structure
	// Project replaces x with the nearest z for which R(z) ≤ radius.
	Project(x *mat.Dense, radius float64)
}

// Proxer is a Structure with a proximal operator.
type Proxer interface {
	Structure
	// Prox replaces x with the z that minimizes ‖z − x‖²/2 + t·R(z), for t ≥ 0.
	Prox(x *mat.Dense, t float64)
}

// Dualer is a Structure that knows its dual norm. Unless it is also a [Conjugator], it must be a norm.
type Dualer interface {
	Structure
	// Dual returns the smallest t for which the prox of g is zero, or +Inf if there is none.
	// For a norm that is the dual norm of g, and for g = XᵀY/n it is λmax.
	Dual(g *mat.Dense) float64
}

// Conjugator is a Structure that is not a norm, yet can certify a solution. Either method may return +Inf.
type Conjugator interface {
	Dualer
	// Conjugate returns the largest ⟨g, x⟩ − t·R(x) over all x.
	Conjugate(g *mat.Dense, t float64) float64
	// Support returns the largest ⟨g, x⟩ over R(x) ≤ radius.
	Support(g *mat.Dense, radius float64) float64
}

// Checker is a Structure that fits only some matrices.
type Checker interface {
	Structure
	// Check says why the structure cannot serve a rows × cols matrix, or returns nil.
	Check(rows, cols int) error
}
