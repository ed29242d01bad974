package theory

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/solve"
)

// MinRowCount is the smallest sample size that a Simulation fits.
const MinRowCount = 30

// SimulationOptions configure a Simulation. The zero value measures the default fit.
type SimulationOptions struct {
	// Paper measures the paper's estimator, which is given the true radii, instead of the validated
	// fit. Both are given the structure and the lag order.
	Paper bool
	Seed  uint64
	// Progress, if not nil, is called for each fit, from any goroutine.
	Progress func(stage string, done, total int)
}

// Simulation measures the error of fits to data drawn from a model. Errors are relative, in the
// Frobenius norm, and in the units of [Analysis].
type Simulation struct {
	SimulationOptions
	truth   *varfit.Model
	fit     varfit.Options
	minRows int // rows
}

// NewSimulation takes the model as the truth. It fails unless the model is stable and has a nonzero coefficient.
func NewSimulation(m *varfit.Model, o SimulationOptions) (*Simulation, error) {
	truth, err := standardizeModel(m)
	if err != nil {
		return nil, err
	}
	if err := truth.CheckStable(); err != nil {
		return nil, err
	}
	if truth.Nonzeros()+truth.Rank() == 0 {
		return nil, errors.New("the model has no lagged coefficient to estimate")
	}
	s := &Simulation{SimulationOptions: o, truth: truth, minRows: MinRowCount + truth.Lags()}
	s.fit = varfit.Options{Lags: truth.Lags(), Transform: panel.None, Season: varfit.NoSeason, Regression: buildEstimatorOptions(truth, o.Paper)}
	if truth.Settings.Structure.GetDescriptor().Support == regress.FullSupport {
		s.minRows += truth.Predictors
	}
	return s, nil
}

// buildEstimatorOptions returns the options of a fit that knows the truth's structure and, for the paper's, its radii.
func buildEstimatorOptions(truth *varfit.Model, paper bool) regress.Options {
	s := truth.Settings
	o := regress.Options{Structure: s.Structure, Norm: s.Norm, Groups: s.Groups, Labels: s.Labels, Alpha: s.Alpha, Tolerance: solve.PathTolerance, Plain: paper || s.Plain}
	if !paper || s.Structure.CountParts() == 0 {
		return o
	}
	penalized := *truth
	penalized.Settings.OwnLags = 0
	for _, part := range ListParts(&penalized) {
		o.Radius = append(o.Radius, part.Radius())
	}
	switch {
	case len(o.Radius) < s.Structure.CountParts():
		o.Radius = append(o.Radius, 0)
	case len(o.Radius) > s.Structure.CountParts(): // own lags beside a low-rank part, or no structure named
		o.Structure = regress.SparseLowRank
	}
	return o
}

// Error returns the root mean square of the relative error of fits to samples of length rows. A small model
// is sampled several times, and a large one, whose error has a low variance, once. It fails on too few rows,
// as a fit does, and when ctx ends.
func (s *Simulation) Error(ctx context.Context, rows int) (float64, error) {
	if rows < s.minRows {
		return 0, fmt.Errorf("rows is %d; a fit of this model needs at least %d", rows, s.minRows)
	}
	parameters := s.truth.Nonzeros() + s.truth.Rank()*(s.truth.Predictors+len(s.truth.Series))
	errs := make([]float64, min(1+600/parameters, 16))
	err := parallel.Try(ctx, len(errs), func(_, draw int) (err error) {
		if s.Progress != nil {
			s.Progress(fmt.Sprintf("simulating %d rows", rows), draw, len(errs))
		}
		// A separate seed keeps each draw independent of the data that the caller's seed simulated.
		errs[draw], err = s.measureSampleError(ctx, rows, s.Seed+uint64(draw+1)<<32)
		return err
	})
	return linalg.Length(errs) / math.Sqrt(float64(len(errs))), err
}

// measureSampleError returns the relative error of a fit to one sample.
func (s *Simulation) measureSampleError(ctx context.Context, rows int, seed uint64) (float64, error) {
	data, err := s.truth.Simulate(ctx, rows+s.truth.Lags(), seed)
	if err != nil {
		return 0, err
	}
	fit, err := varfit.Fit(ctx, data, s.fit)
	if err != nil {
		return 0, fmt.Errorf("fitting %d simulated rows: %w", rows, err)
	}
	c, err := varfit.Compare(fit, s.truth)
	return c.Relative, err
}

// Trial is the relative error of fits to samples of length Rows.
type Trial struct {
	Rows  int
	Error float64
}

// RowEstimate is the sample size at which the relative error reaches a target.
type RowEstimate struct {
	Rows float64
	// Extrapolated marks a number beyond the trials, which follows from the last one by the
	// theorems' law that the error falls as 1/√rows.
	Extrapolated bool
	Trials       []Trial // in the order of the search
}

// RowsFor searches, starting at initialRows, for the number of rows at which the relative error falls to
// the target, between 0 and 1. It fails as Error does, or if the error has stopped decreasing at the
// largest sample that can be simulated.
func (s *Simulation) RowsFor(ctx context.Context, target float64, initialRows int) (RowEstimate, error) {
	const maxTrials, errorRatioTolerance, maxRowRatio = 10, 1.03, 16
	if !(target > 0 && target < 1) {
		return RowEstimate{}, fmt.Errorf("target is %g; it must be between 0 and 1, exclusive", target)
	}
	maxRows := max(min(4_000_000/len(s.truth.Series), 50_000), initialRows, 4*s.minRows)
	var estimate RowEstimate
	var insufficient, sufficient Trial // the nearest trials on each side of the target
	for rows := max(initialRows, s.minRows); len(estimate.Trials) < maxTrials; {
		e, err := s.Error(ctx, rows)
		if err != nil {
			return RowEstimate{}, err
		}
		trial := Trial{rows, e}
		if estimate.Trials = append(estimate.Trials, trial); e > target {
			insufficient = trial
		} else {
			sufficient = trial
		}
		excess := e / target
		estimate.Rows = max(float64(rows)*excess*excess, float64(s.minRows))
		if insufficient.Rows > 0 && sufficient.Rows > 0 {
			estimate.Rows = interpolateRows(insufficient, sufficient, target)
		}
		next := int(min(max(estimate.Rows, float64(rows)/maxRowRatio), float64(rows)*maxRowRatio, float64(maxRows)))
		if estimate.Extrapolated = rows == maxRows && sufficient.Rows == 0; estimate.Extrapolated {
			return estimate, checkErrorDecreases(estimate.Trials)
		}
		if max(excess, 1/excess) <= errorRatioTolerance || next == rows || insufficient.Rows > 0 && sufficient.Rows > 0 && float64(sufficient.Rows) <= 1.1*float64(insufficient.Rows) {
			return estimate, nil
		}
		rows = next
	}
	estimate.Extrapolated = insufficient.Rows == 0 || sufficient.Rows == 0
	return estimate, nil
}

// interpolateRows returns where the line through two trials, on log scales, meets the target.
func interpolateRows(insufficient, sufficient Trial, target float64) float64 {
	share := math.Log(insufficient.Error/target) / math.Log(insufficient.Error/max(sufficient.Error, target/1e3))
	return float64(insufficient.Rows) * math.Pow(float64(sufficient.Rows)/float64(insufficient.Rows), share)
}

// checkErrorDecreases rejects extrapolation from trials whose error decreases far more slowly than 1/√rows.
func checkErrorDecreases(trials []Trial) error {
	first, last := trials[0], trials[len(trials)-1]
	if growth := float64(last.Rows) / float64(first.Rows); growth >= 2 && last.Error > first.Error*math.Pow(growth, -0.1) {
		return fmt.Errorf("the error does not decrease as 1/√rows (%.3g at %d rows, %.3g at %d), so the sample size cannot be extrapolated: "+
			"the coefficients are too weak, or the series too collinear, to be identified", first.Error, first.Rows, last.Error, last.Rows)
	}
	return nil
}
