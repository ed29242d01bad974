package solve

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/norm"
)

// problem is a validated loss with the structures of its parts. The sizes vary along a path.
type problem struct {
	loss       Loss
	baseline   float64
	form       quadraticForm // the loss for the specialized solvers; nil if it has no such form
	structures []norm.Structure
	starts     []linalg.Matrix // by part; nil if all are zero
	options    Options
}

func newProblem(loss Loss, structures []norm.Structure, o Options) (*problem, error) {
	if loss == nil {
		return nil, errEmpty
	}
	if len(structures) != 1 && len(structures) != 2 {
		return nil, fmt.Errorf("a fit has one part or two, not %d", len(structures))
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	rows, cols := loss.Dims()
	if rows <= 0 || cols <= 0 {
		return nil, errEmpty
	}
	for _, structure := range structures {
		if checker, ok := structure.(norm.Checker); ok {
			if err := checker.Check(rows, cols); err != nil {
				return nil, err
			}
		}
		if _, err := norm.NewShrinker(structure, o.Radii); err != nil {
			return nil, err
		}
	}
	p := &problem{loss: loss, baseline: loss.Baseline(), structures: structures, options: o}
	if source, ok := loss.(formSource); ok && isDefinedHere(loss) {
		p.form = source.getForm()
	}
	if gram, ok := p.form.(*gramForm); ok && gram.downdates.Rows == 0 {
		p.loss = gram.Moments // the same loss, with the cheapest gradient
	}
	if !isFiniteNonnegative(p.baseline) || p.form != nil && !p.form.isFinite() {
		return nil, errNotFinite
	}
	return p, nil
}

// isDefinedHere reports whether the loss has one of this package's types. A type that embeds
// one inherits its form but may override ComputeNegativeGradient.
func isDefinedHere(loss Loss) bool {
	switch loss.(type) {
	case *Moments, *Data, *Profile:
		return true
	}
	return false
}

const finiteNonnegative = "must be finite and not negative"

func isFiniteNonnegative(v float64) bool { return v >= 0 && !math.IsInf(v, 0) }

func (o Options) check() error {
	switch {
	case !isFiniteNonnegative(o.Tolerance):
		return &option.Error{Field: "Tolerance", Value: o.Tolerance, Constraint: finiteNonnegative}
	case !isFiniteNonnegative(o.Step):
		return &option.Error{Field: "Step", Value: o.Step, Constraint: finiteNonnegative}
	case o.MaxIterations < 0:
		return &option.Error{Field: "MaxIterations", Value: o.MaxIterations, Constraint: "must be nonnegative"}
	}
	return nil
}

func (p *problem) checkSizes(sizes []float64) error {
	if len(sizes) != len(p.structures) {
		return fmt.Errorf("got %d lambdas or radii for %d parts", len(sizes), len(p.structures))
	}
	for _, size := range sizes {
		if !isFiniteNonnegative(size) {
			return fmt.Errorf("a lambda or radius %s, not %g", finiteNonnegative, size)
		}
	}
	return nil
}

// checkMemory fails if matrixCount dense matrices of Γ's shape exceed the available memory.
func (p *problem) checkMemory(matrixCount int) error {
	rows, cols := p.loss.Dims()
	return limit.Check(8*float64(matrixCount)*float64(rows)*float64(cols), fmt.Sprintf("a fit of %d × %d coefficients", rows, cols))
}

// getIterationLimit returns Options.MaxIterations or its default, which is larger for small problems.
func (p *problem) getIterationLimit() int {
	const minLimit, maxLimit, maxEntryUpdates = 20_000, 2_000_000, 200_000_000
	if p.options.MaxIterations > 0 {
		return p.options.MaxIterations
	}
	rows, cols := p.loss.Dims()
	return max(minLimit, min(maxLimit, maxEntryUpdates/(rows*cols)))
}

func (p *problem) newRegularizers() []regularizer {
	regularizers := make([]regularizer, len(p.structures))
	for i, structure := range p.structures {
		regularizers[i] = newRegularizer(structure, p.options.Radii)
	}
	return regularizers
}

// estimator is a solver that holds a value for each part.
type estimator interface {
	getEstimate(partIndex int) estimate
}

func (p *problem) getDenseParts(source estimator) []*mat.Dense {
	parts := make([]*mat.Dense, len(p.structures))
	for i := range parts {
		parts[i] = source.getEstimate(i).getDense(p.loss.Dims()).Dense()
	}
	return parts
}

// getStarts returns the source's parts as the starting point for another algorithm.
func (p *problem) getStarts(source estimator) (starts []linalg.Matrix) {
	for _, part := range p.getDenseParts(source) {
		starts = append(starts, linalg.From(part))
	}
	return starts
}
