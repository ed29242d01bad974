package solve

import (
	"context"
	"fmt"
	"iter"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// Part is one structured term of the sum Γ = Σ parts.
type Part struct {
	Norm  norm.Structure
	Size  float64    // λ, or the radius
	Start *mat.Dense // the initial value, of Γ's shape; it is copied, and nil is zero
}

// Options configures [Minimize], [Iterates] and a [Solver]. The zero value is the recommended default.
// Step, Paper, NoMomentum and Trace each select a proximal gradient method over a specialized one.
type Options struct {
	// Radii makes each Size a radius, R(part) ≤ Size, and not the weight of a penalty Size·R(part).
	Radii bool
	// Tolerance bounds the duality gap, relative to the objective. Zero is FitTolerance.
	Tolerance float64
	// MaxIterations is the iteration limit. Zero is 20,000, or up to 2 million for a small problem.
	MaxIterations int
	// Step fixes the length of the gradient step, safe or not. Zero derives it from the loss.
	Step float64
	// Paper selects the paper's iteration: no momentum, a fixed step, and both parts stepping from one
	// gradient. Unless given, the step is the inverse Lipschitz constant, halved for two parts, which is safe for any radii.
	// If that step still converges slowly after 500 iterations, Minimize adds momentum.
	Paper bool
	// NoMomentum disables all acceleration: momentum, and the fallback to ADMM.
	NoMomentum bool
	// Trace, if not nil, is called with each iterate.
	Trace func(Iterate)
}

// Factors is a matrix of rank r, held as Left·diag(Values)·Rightᵀ.
type Factors = norm.Factors

// Solution is the result of [Minimize].
type Solution struct {
	Parts      []*mat.Dense // in the order given; Γ is their sum
	LowRank    *Factors     // the nuclear part, factored; nil without one, or at rank zero
	Objective  float64      // the loss, plus the penalties unless Options.Radii
	Gap        float64      // the relative duality gap, or Iterate.Residual where there is none
	Iterations int
}

// Iterate is the state of PGD or AltPGD after an iteration.
type Iterate struct {
	Iteration int          // from 1
	Parts     []*mat.Dense // read-only, and overwritten by later iterations
	Objective float64      // the loss, plus the penalties unless Options.Radii
	// Residual is the fixed-point residual on the scale of a relative duality gap:
	// ‖displacement/step‖·‖parts‖/objective, in Frobenius norms. It is zero only at an optimum.
	Residual float64
}

// Minimize finds the one or two parts whose sum minimizes the loss, under their penalties or within their
// radii. It selects an algorithm as [NewSolver] does, except that a Start selects a proximal gradient method.
//
// It stops when the relative duality gap is within the tolerance. There is no gap if a structure is not
// a [norm.Dualer], or if λ or a weight is zero, and then it stops on [Iterate.Residual].
//
// If it reaches the iteration limit, or rounding stops its progress, it returns a [*ConvergenceError] along with
// the last iterate. It also fails on invalid input, when a given step diverges, and when ctx is canceled.
func Minimize(ctx context.Context, loss Loss, parts []Part, o Options) (*Solution, error) {
	p, sizes, err := newProblemFromParts(loss, parts, o)
	if err != nil {
		return nil, err
	}
	solver := &Solver{problem: p}
	summary, err := solver.Solve(ctx, sizes, 0)
	if summary.Iterations == 0 {
		return nil, err
	}
	return &Solution{p.getDenseParts(solver.method), solver.ExtractFactors(), summary.Objective, summary.Gap, summary.Iterations}, err
}

// Iterates returns the iterates of PGD or AltPGD with no stopping rule: they end only if they diverge.
// It fails on the input that [Minimize] rejects. A second loop over the sequence resumes where the first stopped.
func Iterates(loss Loss, parts []Part, o Options) (iter.Seq[Iterate], error) {
	p, sizes, err := newProblemFromParts(loss, parts, o)
	if err != nil {
		return nil, err
	}
	algorithm, err := p.newGradientAlgorithm(p.starts)
	if err != nil {
		return nil, err
	}
	algorithm.restart(sizes)
	iteration := 0
	return func(yield func(Iterate) bool) {
		for {
			iteration++
			last := algorithm.advance(false)
			if last.hasDiverged() {
				return
			}
			iterate := Iterate{iteration, p.getDenseParts(algorithm), last.objective, last.computeResidual(p.baseline)}
			if o.Trace != nil {
				o.Trace(iterate)
			}
			if !yield(iterate) {
				return
			}
		}
	}, nil
}

func newProblemFromParts(loss Loss, parts []Part, o Options) (p *problem, sizes []float64, err error) {
	structures := make([]norm.Structure, len(parts))
	for i, part := range parts {
		structures[i] = part.Norm
		sizes = append(sizes, part.Size)
	}
	p, err = newProblem(loss, structures, o)
	if err != nil {
		return nil, nil, err
	}
	rows, cols := loss.Dims()
	for i, part := range parts {
		if part.Start == nil {
			continue
		}
		if r, c := part.Start.Dims(); r != rows || c != cols {
			return nil, nil, fmt.Errorf("a start is %d×%d and the coefficients are %d×%d", r, c, rows, cols)
		}
		if p.starts == nil {
			p.starts = make([]linalg.Matrix, len(parts))
		}
		p.starts[i] = linalg.From(part.Start)
	}
	return p, sizes, p.checkSizes(sizes)
}
