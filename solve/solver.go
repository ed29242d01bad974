package solve

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/norm"
)

// Solver solves one problem at a sequence of sizes, such as a regularization path. It keeps its factorizations,
// extrapolates each start from the previous solutions, and forms no dense Γ where the structure allows.
// It is not safe for concurrent use.
type Solver struct {
	*problem
	profile *Profile // nil unless the loss has unpenalized predictors
	method  method   // nil before the first solve
}

// Summary describes a solution.
type Summary struct {
	Objective    float64 // the loss, plus the penalties unless Options.Radii
	Gap          float64 // the relative duality gap, or Iterate.Residual where there is none
	Iterations   int
	NonzeroCount int // of the penalized coefficients outside the low-rank part
	Rank         int // of the low-rank part
}

// method is an algorithm with its stopping rule.
type method interface {
	estimator
	// solve fills in the summary's objective, gap and iteration count.
	solve(ctx context.Context, sizes []float64, tolerance float64) (Summary, error)
}

// errStalled is returned by a specialized method that cannot reach the tolerance.
var errStalled = errors.New("the specialized solver stalled")

// NewSolver returns a solver for a sum of one or two parts with the given structures.
// It fails on the input that [Minimize] rejects.
func NewSolver(loss Loss, structures []norm.Structure, o Options) (*Solver, error) {
	p, err := newProblem(loss, slices.Clone(structures), o)
	if err != nil {
		return nil, err
	}
	s := &Solver{problem: p}
	s.profile, _ = loss.(*Profile)
	return s, nil
}

// selectMethod returns the fastest method that the loss, the structures and the options allow.
func (s *Solver) selectMethod() (method, error) {
	o := s.options
	if s.form == nil || s.starts != nil || o.Paper || o.NoMomentum || o.Step > 0 || o.Trace != nil {
		return newGradientMethod(s.problem, s.starts)
	}
	if grouped := s.newGroupSolver(); grouped != nil {
		return &groupMethod{groupSolver: grouped, isRadius: o.Radii, iterationLimit: s.getIterationLimit()}, nil
	}
	if s.prefersADMM() {
		return newADMMMethod(s.problem, nil)
	}
	return newGradientMethod(s.problem, nil)
}

// prefersADMM reports whether admm is faster than gradient steps. It is with a spectral part, unless the loss is plain
// moments and the other part is not a group norm: a gradient through its nonzeros then needs no eigendecomposition.
func (p *problem) prefersADMM() bool {
	hasSpectralPart, hasOtherPart := false, false
	for _, r := range p.newRegularizers() {
		_, isGroup := r.structure.(*norm.Group)
		hasSpectralPart = hasSpectralPart || r.IsSpectral()
		hasOtherPart = hasOtherPart || !isGroup && !r.IsSpectral()
	}
	_, isMoments := p.loss.(*Moments)
	return hasSpectralPart && (!hasOtherPart || !isMoments) && p.form.hasAffordableDowndates()
}

// newGroupSolver returns a solver for a single group or hierarchical norm, or nil if none applies.
func (p *problem) newGroupSolver() groupSolver {
	_, cols := p.loss.Dims()
	layout, ok := norm.GetGroupLayout(p.structures[0], cols)
	switch {
	case !ok || len(p.structures) > 1:
		return nil
	case len(layout.ColumnClasses) == cols:
		return newBlockDescent(p.form, layout.Chains)
	case p.form.hasAffordableDowndates():
		return newGroupNewton(p.form, layout)
	}
	return nil
}

// Solve minimizes the loss at the given λ or radius of each part. A tolerance of zero is that of the Options.
// It stops and fails as [Minimize] does. After a [*ConvergenceError] the results are those of the last iterate.
func (s *Solver) Solve(ctx context.Context, sizes []float64, tolerance float64) (summary Summary, err error) {
	if !isFiniteNonnegative(tolerance) {
		return summary, &option.Error{Field: "Tolerance", Value: tolerance, Constraint: finiteNonnegative}
	}
	if err := s.checkSizes(sizes); err != nil {
		return summary, err
	}
	if s.method == nil {
		s.method, err = s.selectMethod()
		if err != nil {
			return summary, err
		}
	}
	tolerance = cmp.Or(tolerance, s.options.Tolerance, FitTolerance)
	summary, err = s.method.solve(ctx, sizes, tolerance)
	if errors.Is(err, errStalled) {
		fallback, err := newGradientMethod(s.problem, s.getStarts(s.method))
		if err != nil {
			return Summary{}, err
		}
		s.method = fallback
		return s.Solve(ctx, sizes, tolerance)
	}
	if err != nil {
		return Summary{}, err
	}
	lowRank, others := s.splitEstimates()
	summary.Rank = lowRank.rank
	for _, part := range others {
		summary.NonzeroCount += part.countNonzeros()
	}
	if !(summary.Gap <= tolerance) {
		return summary, &ConvergenceError{summary.Gap, tolerance, summary.Iterations}
	}
	return summary, nil
}

// splitEstimates returns the first low-rank part that is not zero, and all other parts.
func (s *Solver) splitEstimates() (lowRank lowRankEstimate, others []entrywiseEstimate) {
	if s.method == nil {
		return lowRank, nil
	}
	for i := range s.structures {
		switch part := s.method.getEstimate(i).(type) {
		case entrywiseEstimate:
			others = append(others, part)
		case lowRankEstimate:
			if lowRank.rank == 0 {
				lowRank = part
			} else {
				others = append(others, newDenseEstimate(part.getDense(s.loss.Dims())))
			}
		}
	}
	return lowRank, others
}

// ExtractFactors returns the low-rank part of the last solution, or nil if there is none or it is zero.
func (s *Solver) ExtractFactors() *Factors {
	lowRank, _ := s.splitEstimates()
	if lowRank.rank == 0 {
		return nil
	}
	return new(lowRank.buildFactors())
}

// ExtractColumns returns, by equation, the last solution less its low-rank part, in no particular order.
// If the loss is a [Profile], it includes the coefficients of the unpenalized predictors.
func (s *Solver) ExtractColumns() []Column {
	_, cols := s.loss.Dims()
	columns := make([]Column, cols)
	_, others := s.splitEstimates()
	for i, part := range others {
		if i == 0 {
			columns = part.buildColumns()
		} else {
			columns = Combine(1, columns, 1, part.buildColumns())
		}
	}
	if s.profile != nil {
		s.profile.addUnpenalized(columns, s.ExtractFactors())
	}
	return columns
}

// ComputeLambdaMax returns for each part the smallest λ at which it is zero, given that the other is.
// It is +Inf for a structure that is not a [norm.Dualer].
func (s *Solver) ComputeLambdaMax() []float64 {
	lambdas := make([]float64, len(s.structures))
	for i, r := range s.newRegularizers() {
		lambdas[i] = math.Inf(1)
		if dualer, ok := r.structure.(norm.Dualer); ok {
			lambdas[i] = dualer.Dual(s.computeGradientAtZero(r.IsSpectral()).Dense())
		}
	}
	return lambdas
}

// computeGradientAtZero returns the negative gradient at zero or, if isSpectral, any matrix with its singular values.
func (p *problem) computeGradientAtZero(isSpectral bool) linalg.Matrix {
	switch {
	case p.form == nil:
		rows, cols := p.loss.Dims()
		gradient := linalg.New(rows, cols)
		p.loss.ComputeNegativeGradient(gradient.Dense(), linalg.New(rows, cols).Dense())
		return gradient
	case isSpectral:
		return p.form.getCompressedCross()
	}
	return p.form.getCross()
}
