package rpca

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/solve"
)

// CrossValidate returns the radii at which AltPGD's low-rank part best predicts a held-out tenth of
// y's entries. It searches by factors from the radii start, so one that is zero stays zero.
// Of o it reads Seed, Progress, and Solver's Tolerance and MaxIterations, which bound each trial
// fit and by default are loose. It fails as [AltPGD] does, or if y has too few entries to hold any out.
func CrossValidate(ctx context.Context, y *mat.Dense, start Radii, o Options) (Radii, error) {
	p, err := newProblem(linalg.From(y))
	if err != nil {
		return Radii{}, err
	}
	return p.crossValidate(ctx, start, nil, o)
}

// crossValidate is a compass search on the logarithms of the radii. pilot may be nil.
func (p problem) crossValidate(ctx context.Context, start Radii, pilot *Result, o Options) (Radii, error) {
	const (
		firstStep, lastStep = 0.32, 0.01
		maxTrials           = 60
		minGain             = 1e-4 // the minimum relative fall in the error that counts
	)
	v, err := p.newValidation(pilot, o)
	if err != nil {
		return Radii{}, err
	}
	best, err := v.fitTrial(ctx, start, nil)
	directions := []Radii{{Sparse: -1}, {Sparse: 1}, {Low: -1}, {Low: 1}, {Sparse: -1, Low: 1}, {Sparse: 1, Low: -1}}
	step, direction, failures := firstStep, 0, 0
	for trials := 1; err == nil && step >= lastStep && trials < maxTrials; trials++ {
		if o.Progress != nil {
			o.Progress("validating radii", trials, maxTrials)
		}
		radii := Radii{best.Radii.Sparse * math.Exp(step*directions[direction].Sparse), best.Radii.Low * math.Exp(step*directions[direction].Low)}
		var next trial
		next, err = v.fitTrial(ctx, radii, &best.Result)
		if err == nil && next.loss < (1-minGain)*best.loss {
			best, failures = next, 0
			continue
		}
		direction, failures = (direction+1)%len(directions), failures+1
		if failures == len(directions) {
			step, failures = step/3, 0
		}
	}
	return best.Radii, err
}

// validation is a matrix with some of its entries held out.
type validation struct {
	y, training linalg.Matrix
	heldOut     [][2]int
	sparseShare float64 // of the sparse part's norm that the training entries hold
	solver      solve.Options
}

func (p problem) newValidation(pilot *Result, o Options) (*validation, error) {
	v := &validation{y: p.y, training: p.y.Clone(), sparseShare: 1 - holdoutShare}
	v.solver = solve.Options{Tolerance: cmp.Or(o.Solver.Tolerance, 1e-3), MaxIterations: cmp.Or(o.Solver.MaxIterations, 100)}
	rng := rand.New(rand.NewPCG(o.Seed, holdoutStream))
	for i := range p.y.Rows {
		for j, entry := range p.y.Row(i) {
			if p.isCovariance() && j <= i || math.IsNaN(entry) || rng.Float64() >= holdoutShare {
				continue
			}
			v.heldOut = append(v.heldOut, [2]int{i, j})
			if p.isCovariance() {
				v.heldOut = append(v.heldOut, [2]int{j, i})
			}
		}
	}
	if len(v.heldOut) == 0 {
		return nil, option.Errorf("the %d×%d matrix has too few entries to hold any out: set %s, or use the pilot's radii", p.y.Rows, p.y.Cols, option.Name("Radius"))
	}
	for _, entry := range v.heldOut {
		v.training.Set(entry[0], entry[1], math.NaN())
	}
	if pilot != nil && pilot.Outliers > 0 {
		heldOutNorm := 0.0
		for _, entry := range v.heldOut {
			heldOutNorm += math.Abs(pilot.Sparse.At(entry[0], entry[1]))
		}
		v.sparseShare = max(0, 1-heldOutNorm/norm.L1{}.Value(pilot.Sparse))
	}
	return v, nil
}

// trial is a fit to the training entries, under the radii that it stands for.
type trial struct {
	Result
	loss float64 // absolute, since the held-out entries include outliers that nothing can predict
}

func (v *validation) fitTrial(ctx context.Context, radii Radii, start *Result) (trial, error) {
	solution, err := minimize(ctx, v.training, Radii{v.sparseShare * radii.Sparse, radii.Low}, v.solver, start)
	if solution == nil { // a fit that is short of its tolerance can still be scored
		return trial{}, err
	}
	t := trial{Result: Result{Sparse: solution.Parts[0], Low: solution.Parts[1], Radii: radii}}
	for _, entry := range v.heldOut {
		t.loss += math.Abs(v.y.At(entry[0], entry[1]) - t.Low.At(entry[0], entry[1]))
	}
	return t, nil
}
