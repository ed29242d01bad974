// Package lagvar estimates a vector autoregression of lags: it chooses transforms that make the
// series stationary, imputes short gaps and outliers, and hands the lagged rows to package regress.
package lagvar

import (
	"context"
	"fmt"
	"slices"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/text"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Options specify a VAR of lags.
type Options struct {
	Lags    int // the lag order; 0 validates it, and a negative one leaves only the mean
	MaxLags int // the longest order to validate; 0 suits it to the data

	Transforms     []panel.Transform // by series; panel.Auto leaves the choice open
	Terms          statespace.Terms
	ValidateSeason bool // add the calendar's cycle to the terms if it validates
	EqualWeights   bool
	Regression     regress.Options

	// Regressors are exogenous columns whose effects are on the levels, in place of Terms.Exogenous.
	Regressors preprocess.Regressors
}

// IsAutomatic reports whether the regularization is left to validation.
func IsAutomatic(o regress.Options) bool {
	return !o.Plain && o.Structure != regress.None && len(o.Lambda)+len(o.Radius) == 0
}

// Fit estimates the VAR, choosing by validation in time order whatever the options leave open.
func Fit(ctx context.Context, source *preprocess.Source, o Options) (*tune.Candidate, error) {
	j, err := newJob(ctx, source, o)
	if err != nil {
		return nil, err
	}
	result, err := regress.FitDesign(ctx, j.buildOpenDesign(), o.Regression)
	if err != nil {
		return nil, err
	}
	c := &tune.Candidate{Preprocessor: j.preprocessor, Result: result, Terms: j.terms, IsWeighted: j.weights != nil,
		Blocks: statespace.BuildLagBlocks(result.Predictors / len(source.Panel.Names)), MaxGap: preprocess.ComputeMaxGap(source.CountRows())}
	if err := j.refitAfterImputation(ctx, c); err != nil {
		return nil, err
	}
	c.Notes = slices.Concat(j.notes, j.describeImputation())
	c.SpectralRadius = c.BuildProcess().ComputeSpectralRadius()
	if IsAutomatic(o.Regression) && c.SpectralRadius > maxSpectralRadius {
		stabilize(c, j.computeRecentMeans(c))
	}
	if !o.Regression.Plain {
		c.Uncertainty = estimateUncertainty(c, source)
	}
	return c, nil
}

// estimateUncertainty gives the repeated innovation the sampling variance of an intercept and of an autoregressive root.
func estimateUncertainty(c *tune.Candidate, source *preprocess.Source) statespace.ParameterUncertainty {
	const parameterCount, uniformVariance = 2, 1.0 / 12
	n := float64(c.Result.Rows)
	u := statespace.ParameterUncertainty{Variance: parameterCount / n,
		DegreesOfFreedom: max(n-float64(1+c.Terms.Count())-float64(c.Result.Nonzeros()/len(c.Result.Intercept)), n/2)}
	if c.Terms.Trend {
		length := float64(source.Times[source.CountRows()-1].Position + 1)
		u.TrendVariance, u.TrendCenter = 1/(uniformVariance*n*length*length), length/2
	}
	return u
}

// FitPath fits the source along a grid of lambdas, and returns the points with notes. A lag order
// or transforms left open are chosen as in Fit.
func FitPath(ctx context.Context, source *preprocess.Source, o Options, grid regress.Grid) ([]regress.PathPoint, []string, error) {
	j, err := newJob(ctx, source, o)
	if err != nil {
		return nil, nil, err
	}
	lagCount := j.lagCount
	if o.Lags == 0 {
		settings, _, err := regress.Validate(ctx, j.buildOpenDesign(), o.Regression)
		if err != nil {
			return nil, nil, err
		}
		lagCount = max(1, settings.Lags)
		j.notes = append(j.notes, "validation chose "+text.FormatCount(lagCount, "lag"))
	}
	points, err := regress.Path(ctx, j.buildFullDesign(lagCount), o.Regression, grid)
	return points, slices.Concat(j.notes, j.describeImputation()), err
}

// job is a fit in progress.
type job struct {
	regression
	options  Options
	lagCount int // the order, or the longest to validate
	notes    []string
}

func newJob(ctx context.Context, source *preprocess.Source, o Options) (*job, error) {
	j := &job{options: o, lagCount: max(0, o.Lags)}
	series, inLevels := j.chooseTransforms(source)
	j.regression = j.prepare(source, series)
	longestRun := 0
	for from, to := range source.Panel.Spans() {
		longestRun = max(longestRun, to-from)
	}
	if o.Lags == 0 {
		j.lagCount = j.chooseMaxLags(o)
	} else if j.lagCount+j.lostRows >= longestRun {
		return nil, fmt.Errorf("too few rows: %s cannot carry %s", text.FormatCount(longestRun, "consecutive value"), text.FormatCount(j.lagCount, "lag"))
	}
	notes, err := j.checkPlainRows(j.lagCount)
	if err != nil {
		return nil, err
	}
	j.notes = append(j.notes, notes...)
	if !IsAutomatic(o.Regression) || j.lagCount == 0 {
		return j, nil
	}
	if err := j.validateWeightsAndSeason(ctx); err != nil {
		return nil, err
	}
	return j, j.validateLevels(ctx, inLevels)
}

// prepare fits the preprocessing of the series, and lays the source out for a regression on the options' terms.
func (j *job) prepare(source *preprocess.Source, series []preprocess.Series) regression {
	o, preprocessor := j.options, preprocess.Preprocessor{Series: series}
	// A regressor in the equation of a differenced series would act on its slope, so it is applied to the levels.
	isDifferenced := func(s preprocess.Series) bool { return s.Transform.Order() > 0 }
	isCompounded := func(s preprocess.Series) bool { return s.Transform == panel.PercentDiff }
	needsEffects := o.Regressors.NeedsEffects() || slices.ContainsFunc(series, isDifferenced) && !slices.ContainsFunc(series, isCompounded)
	if !o.Regression.Plain && len(o.Regressors) > 0 && needsEffects {
		preprocessor.Effects = preprocess.FitRegressorEffects(preprocessor.Apply(source.GetData()), o.Regressors, series, source.Panel.Index.Calendar.Period())
		o.Terms.Exogenous = nil
	}
	return newFrame(source, preprocessor, o.Regression.Plain).buildRegression(o.Terms, nil)
}

// buildOpenDesign returns the regression, with the lag order left open if the options leave it so.
func (j *job) buildOpenDesign() regress.Design {
	design := j.buildFullDesign(j.lagCount)
	if j.options.Lags == 0 {
		design.WithLags = j.buildFullDesign
	}
	return design
}

// refitAfterImputation replaces the pilot's imputed values with the model's and fits again, if there are enough to matter.
func (j *job) refitAfterImputation(ctx context.Context, c *tune.Candidate) error {
	const minImputedShare = 0.002
	if float64(j.countImputed()) <= minImputedShare*float64(j.values.Rows*j.values.Cols) {
		return nil
	}
	j.imputeFromModel(c.BuildFilter(nil))
	result, err := regress.Estimate(ctx, j.buildRegression(j.terms, j.weights).buildFullDesign(len(c.Blocks)), c.Result.Settings)
	if err != nil {
		return err
	}
	result.Options, result.Validation = c.Result.Options, c.Result.Validation
	result.Innovations.VarianceInflation = c.Result.Innovations.VarianceInflation
	c.Result = result
	return nil
}

// BuildSample lays a source out as a fitted VAR of lags sees it. It returns the regression, the
// transformed values with short gaps imputed, and the row of those that each row of the regression predicts.
func BuildSample(source *preprocess.Source, c *tune.Candidate) (design regress.Design, transformed *panel.Panel, rows []int) {
	isPlain := c.Result.Settings.Plain
	f := newFrame(source, c.Preprocessor, isPlain)
	if f.countImputed() > 0 {
		f.imputeFromModel(c.BuildFilter(nil))
	}
	var weights []float64
	if c.IsWeighted && !isPlain {
		weights = f.computeRowWeights(f.measureVolatility())
	}
	r, transformed := f.buildRegression(c.Terms, weights), new(*source.Panel)
	transformed.Values, transformed.Codes = f.values.Dense(), nil
	rows = r.selectRows(len(c.Blocks))
	return r.buildDesign(len(c.Blocks), rows), transformed, rows
}
