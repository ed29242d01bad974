package regress

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/solve"
)

// Fit regresses y (n×d) on x (n×m) with an intercept, choosing by K-fold validation whatever the
// options leave open. NaN marks a missing value, as in [Design].
//
// It fails with an *OptionError on bad options, an *IllPosedError where least squares has no unique
// solution, a *solve.ConvergenceError, or because the data is too small, too large or not finite.
func Fit(ctx context.Context, x, y *mat.Dense, o Options) (*Result, error) {
	d, err := NewDesign(x, y)
	if err != nil {
		return nil, err
	}
	return FitDesign(ctx, d, o)
}

// FitDesign is Fit for any design.
func FitDesign(ctx context.Context, d Design, o Options) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	result, err := tuneAndFit(ctx, d, o.withDefaults())
	if err != nil {
		return nil, err
	}
	result.Options = o.withoutCallbacks()
	return result, nil
}

func tuneAndFit(ctx context.Context, d Design, o Options) (*Result, error) {
	isLambdaOpen := o.Structure.CountParts() > 0 && !o.hasRegularization()
	if d.Lags == 0 || d.WithLags == nil && !isLambdaOpen {
		o.Progress("fitting", 0, 1)
		return fitSettings(ctx, d, o.toSettings(d.Lags), o.Remote)
	}
	p, err := newValidationProblem(ctx, d, o)
	if err != nil {
		return nil, err
	}
	tunedResponses := p.sampleForTuning(o).responses
	selected, validation, err := p.selectSettings(ctx, o)
	if err != nil {
		return nil, err
	}
	if p.WithLags != nil && selected.Lags < d.Lags {
		if p, err = newProblem(ctx, d.WithLags(selected.Lags), o.Plain); err != nil {
			return nil, err
		}
	}
	o.Progress("fitting", 0, 1)
	result, e, err := p.fit(ctx, selected.Settings, o.Remote)
	if err != nil {
		return nil, err
	}
	result.Validation = validation
	result.Innovations.VarianceInflation, err = p.estimateVarianceInflation(ctx, e, selected, tunedResponses)
	return result, err
}

// Validate makes FitDesign's choices and scores them, without the final fit.
func Validate(ctx context.Context, d Design, o Options) (Settings, *Validation, error) {
	if err := o.Check(); err != nil {
		return Settings{}, nil, err
	}
	o = o.withDefaults()
	p, err := newValidationProblem(ctx, d, o)
	if err != nil {
		return Settings{}, nil, err
	}
	selected, validation, err := p.selectSettings(ctx, o)
	return selected.Settings, validation, err
}

func newValidationProblem(ctx context.Context, d Design, o Options) (*problem, error) {
	if d.Rows < minValidationRows {
		return nil, fmt.Errorf("too few rows: %d can be used, and choosing a model by validation needs %d; "+
			"supply more, or fix the lags and the lambda", d.Rows, minValidationRows)
	}
	if err := d.check(o.toSettings(d.Lags)); err != nil {
		return nil, err
	}
	if !d.Ordered {
		d = d.shuffleRows(o.Seed)
	}
	return newProblem(ctx, d, o.Plain)
}

// Estimate fits a design with settings from an earlier result, and validates nothing.
func Estimate(ctx context.Context, d Design, s Settings) (*Result, error) {
	return fitSettings(ctx, d, s, nil)
}

func fitSettings(ctx context.Context, d Design, s Settings, remote Remote) (*Result, error) {
	p, err := newCheckedProblem(ctx, d, s)
	if err != nil {
		return nil, err
	}
	result, _, err := p.fit(ctx, s, remote)
	return result, err
}

// Convergence returns the objective at each of PGD's or AltPGD's iterations, from zero, on the
// convex stage of the settings: at most limit values. It is empty for settings with no penalty.
func Convergence(ctx context.Context, d Design, s Settings, limit int) ([]float64, error) {
	if s.Lags == 0 || s.Structure.CountParts() == 0 {
		return nil, nil
	}
	p, err := newCheckedProblem(ctx, d, s)
	if err != nil {
		return nil, err
	}
	f, err := p.newFullFold(ctx)
	if err != nil {
		return nil, err
	}
	if s.Rank > 0 {
		s.Structure = Sparse
	}
	var objectives []float64
	solver, err := f.newConvexSolver(ctx, s, func(o *solve.Options) {
		o.MaxIterations = limit
		o.Trace = func(i solve.Iterate) { objectives = append(objectives, i.Objective) }
	})
	if err != nil {
		return nil, err
	}
	if _, err := solver.solveAt(ctx, s); err != nil && len(objectives) < limit {
		return nil, err
	}
	return objectives, nil
}

func newCheckedProblem(ctx context.Context, d Design, s Settings) (*problem, error) {
	if err := s.check(d.Lags); err != nil {
		return nil, err
	}
	if err := d.check(s); err != nil {
		return nil, err
	}
	return newProblem(ctx, d, s.Plain)
}

func (p *problem) fit(ctx context.Context, s Settings, remote Remote) (*Result, estimate, error) {
	e, err := p.solve(ctx, s, remote)
	if err != nil {
		return nil, e, err
	}
	r, err := p.newResult(ctx, s, e)
	return r, e, err
}

func (p *problem) newResult(ctx context.Context, s Settings, e estimate) (r *Result, err error) {
	r = &Result{Coefficients: p.unscaleCoefficients(e), Settings: s, Rows: p.Rows, Gap: e.gap}
	for _, x := range p.x {
		r.Means = append(r.Means, x.mean)
	}
	r.Innovations, r.RSquared, err = p.estimateInnovations(ctx, e, s)
	return r, err
}
