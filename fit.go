package varfit

import (
	"context"
	"slices"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/holiday"
	"github.com/varfit/varfit/internal/lagvar"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Fit fits a model to the panel, choosing by validation in time order whatever the options leave
// open. Model.Notes says what it skipped or imputed.
//
// It fails on bad options (*OptionError), too few rows, a value that a requested transform cannot
// take, least squares without a unique answer (*regress.IllPosedError), a problem too large for
// memory, a fit that has not converged (*solve.ConvergenceError), or cancellation.
func Fit(ctx context.Context, p *panel.Panel, o Options) (*Model, error) {
	j, err := newJob(p, o)
	if err != nil {
		return nil, err
	}
	candidate, err := j.fitBestSpecification(ctx)
	if err != nil {
		return nil, err
	}
	m := newModel(candidate)
	m.Options, m.Exogenous, m.Selection = o, j.exogenous, j.decisions
	m.Options.Regression.Progress, m.Options.Regression.Remote = nil, nil
	m.Notes = slices.Concat(j.source.Notes, candidate.Notes)
	if err := m.fitDerived(ctx, j, p); err != nil {
		return nil, err
	}
	m.fitOrigin(j.source)
	if err := m.recordPeriods(&m.Origin, nil, p); err != nil {
		return nil, err
	}
	if note := m.DescribeEnded(); note != "" {
		m.Notes = append(m.Notes, note)
	}
	return m, nil
}

// Path fits a VAR of lags along a grid of lambdas, as regress.Path does, and returns the points with
// notes on what was skipped or imputed. A lag order or transforms left open are chosen as in Fit.
func Path(ctx context.Context, p *panel.Panel, o Options, grid regress.Grid) ([]regress.PathPoint, []string, error) {
	if err := o.Regression.CheckPath(grid); err != nil {
		return nil, nil, err
	}
	o.NoSmoothing = true
	j, err := newJob(p, o)
	if err != nil {
		return nil, nil, err
	}
	points, notes, err := lagvar.FitPath(ctx, j.source, j.buildLagOptions(j.source), grid)
	return points, slices.Concat(j.source.Notes, notes), err
}

// job is a fit in progress: the options, resolved against the data.
type job struct {
	options    Options
	source     *preprocess.Source
	exogenous  []string
	regressors preprocess.Regressors
	transforms map[string]panel.Transform // the given one of each series, or Auto
	decisions  []regress.Decision
	targets    []bridge.Target // the lower-frequency series, which source lacks
}

func newJob(p *panel.Panel, o Options) (j *job, err error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if p == nil || p.Values == nil {
		return nil, preprocess.ErrNoData
	}
	j = &job{options: o, transforms: map[string]panel.Transform{}}
	if j.exogenous, err = o.ResolveExogenous(p); err != nil {
		return nil, err
	}
	if p, err = j.separateLowerFrequency(p); err != nil {
		return nil, err
	}
	names, notes, err := preprocess.SelectSeries(p, j.exogenous)
	if err != nil {
		return nil, err
	}
	if j.source, err = newSource(p, names, j.exogenous, o); err != nil {
		return nil, err
	}
	j.source.Notes = append(j.source.Notes, notes...)
	if !o.requiresLags() {
		j.source.RemoveLeadingZeros()
	}
	j.regressors = describeRegressors(p, names, j.exogenous, holiday.Lookup(o.Holidays))
	if o.Groups != nil {
		if j.options.Regression.Labels, err = regress.LookupLabels(names, o.Groups); err != nil {
			return nil, err
		}
	}
	transforms, err := j.source.ResolveTransforms(o.Transform, j.options.Transforms)
	for k, transform := range transforms {
		j.transforms[names[k]] = transform
	}
	return j, err
}

// listTransforms returns the given transforms of a source that has some of the job's series.
func (j *job) listTransforms(source *preprocess.Source) []panel.Transform {
	transforms := make([]panel.Transform, len(source.Panel.Names))
	for k, name := range source.Panel.Names {
		transforms[k] = j.transforms[name]
	}
	return transforms
}

func (j *job) buildLagOptions(source *preprocess.Source) lagvar.Options {
	o := j.options
	return lagvar.Options{Lags: o.Lags, MaxLags: o.MaxLags, Transforms: j.listTransforms(source), Regressors: j.regressors,
		Terms:          statespace.Terms{Exogenous: j.exogenous, Trend: o.Trend, Season: max(0, o.Season)},
		ValidateSeason: o.Season == 0, EqualWeights: o.EqualWeights, Regression: o.Regression}
}
