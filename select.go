package varfit

import (
	"context"
	"fmt"
	"slices"

	"github.com/varfit/varfit/internal/lagvar"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/smoothing"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// selectionSteps is the longest horizon on which specifications are compared.
const selectionSteps = 8

// maxCrossError is the one-step validation error, relative to that without cross effects, below which
// those effects are strong enough for a search over lags to be worth its time.
const maxCrossError = 0.85

// fitBestSpecification chooses between smoothing states and a VAR of lags, and fits the choice on all rows.
//
// Seasonal or persistent series start from smoothing states, and stationary ones from lags. The other
// specification is fitted only where a cheap comparison suggests that it could win.
func (j *job) fitBestSpecification(ctx context.Context) (*tune.Candidate, error) {
	if j.options.Cointegration != nil {
		return j.fitErrorCorrection(ctx, j.source)
	}
	if rowCount := j.source.CountRows(); rowCount < smoothing.MinRows && !j.options.requiresLags() {
		return nil, fmt.Errorf("too few rows: there are %d, and a default fit needs %d", rowCount, smoothing.MinRows)
	}
	lags := j.specifyLags(j.options.Regression.Structure)
	lastRun := j.source.SliceLastRun().CountRows()
	if j.options.requiresLags() || lastRun < smoothing.MinRows || 2*lastRun < j.source.CountRows() {
		return lags.Fit(ctx, j.source)
	}
	var seasonality smoothing.Seasonality
	if j.options.Season == 0 {
		seasonality = smoothing.DetectSeasonality(j.source)
	} else if j.options.Season != NoSeason {
		seasonality = smoothing.Seasonality{Periods: j.options.listSeasons(), IsCommon: true}
	}
	canValidate := j.source.CountRows() >= tune.MinRows
	if len(seasonality.Periods) == 0 && canValidate && j.isMostlyStationary() && !j.needsEffects() {
		if len(j.regressors) == 0 && tune.HasShortMemory(j.source) { // only smoothing states give a regressor lags
			return lags.Fit(ctx, j.source)
		}
		sample := j.source.SampleSeries(tune.MaxSampledSeries)
		chosen, err := j.selectAmong(ctx, sample, j.specifyLags(regress.OwnLags), j.specifySmoothing(seasonality, false))
		if err != nil {
			return nil, err
		}
		if chosen == 0 {
			return lags.Fit(ctx, j.source)
		}
	}
	states := j.specifySmoothing(seasonality, true)
	if candidate, err := j.preferErrorCorrection(ctx, states, seasonality.Periods); candidate != nil || err != nil {
		return candidate, err
	}
	candidate, err := states.Fit(ctx, j.source)
	if err != nil || !canValidate {
		return candidate, err
	}
	if v := candidate.Result.Validation; v == nil || v.Error > maxCrossError {
		return candidate, nil
	}
	if chosen, err := j.selectAmong(ctx, j.source, states, lags); err != nil || chosen == 0 {
		return candidate, err
	}
	return lags.Fit(ctx, j.source)
}

// needsEffects reports whether the regressors or the calendar have effects that only smoothing states model.
func (j *job) needsEffects() bool {
	return j.regressors.NeedsEffects() || j.options.Season != NoSeason && j.source.HasCalendarEffects()
}

// selectAmong returns the index of the best specification, and records the decision.
func (j *job) selectAmong(ctx context.Context, source *preprocess.Source, specifications ...tune.Specification) (int, error) {
	chosen, decision, err := tune.Select(ctx, source, selectionSteps, specifications...)
	if len(decision.Errors) > 1 {
		j.decisions = append(j.decisions, decision)
	}
	return chosen, err
}

func (j *job) specifyLags(structure regress.Structure) tune.Specification {
	name := "lags"
	if structure == regress.OwnLags {
		name = "own lags"
	}
	return tune.Specification{Name: name, CriticalValue: tune.CriticalLags,
		Fit: func(ctx context.Context, source *preprocess.Source) (*tune.Candidate, error) {
			o := j.buildLagOptions(source)
			o.Regression.Structure = structure
			return lagvar.Fit(ctx, source, o)
		}}
}

func (j *job) specifySmoothing(seasonality smoothing.Seasonality, hasCrossEffects bool) tune.Specification {
	return tune.Specification{Name: "smoothing states", CriticalValue: tune.CriticalSmoothing, MinGain: tune.MinSmoothingGain,
		Fit: func(ctx context.Context, source *preprocess.Source) (*tune.Candidate, error) {
			return smoothing.Fit(ctx, source, smoothing.Options{Seasonality: seasonality, Transforms: j.listTransforms(source), Regressors: j.regressors,
				NoCalendarEffects: j.options.Season == NoSeason, NoCrossEffects: !hasCrossEffects, EqualWeights: j.options.EqualWeights, Regression: j.options.Regression})
		}}
}

// isMostlyStationary reports whether unit-root tests find over three quarters of the series stationary, and without a recent
// level shift. If so it differences the series that have one, since a VAR in levels would return to their former means.
func (j *job) isMostlyStationary() bool {
	sample := j.source.SampleSeries(tune.MaxSampledSeries).Panel
	shifted := slices.DeleteFunc(j.source.ListShiftedSeries(), func(name string) bool { return j.transforms[name] != panel.Auto })
	stationaryCount := 0
	for k, suggestion := range panel.Suggest(sample) {
		if suggestion.IsStationary && !slices.Contains(shifted, sample.Names[k]) {
			stationaryCount++
		}
	}
	if 4*stationaryCount <= 3*len(sample.Names) {
		return false
	}
	if columns, err := j.source.Panel.Select(shifted); err == nil && len(shifted) > 0 {
		for k, suggestion := range panel.Suggest(columns) {
			if suggestion.Transform == panel.None {
				j.transforms[shifted[k]] = panel.Diff
			}
		}
	}
	return true
}
