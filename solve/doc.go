// Package solve minimizes a convex quadratic loss over structured coefficient matrices.
//
// A problem is a [Loss], usually ‖Y − XΓ‖²/2n held as [Moments] or as raw [Data], and one or two
// structures from package norm, each with a penalty weight λ or a radius.
// [Minimize] solves one problem, a [Solver] a regularization path, and [Lasso] is faster for the l1 norm.
// Each stops on the duality gap, which bounds the distance of its objective from the optimum.
package solve
