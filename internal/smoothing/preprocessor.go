package smoothing

import (
	"cmp"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// fitPreprocessor chooses each series' link, and fits in turn the effects of the regressors, the events, the
// yearly cycle and the seasonal indexes, each on what the earlier ones leave. It returns the levels that remain.
func fitPreprocessor(source *preprocess.Source, o *Options) (preprocess.Preprocessor, statespace.Data) {
	raw, period := source.GetData(), o.getLongestPeriod()
	p := preprocess.Preprocessor{Series: chooseLinks(source, o)}
	data := p.Apply(raw)
	if len(o.Regressors) > 0 {
		p.Effects = preprocess.FitRegressorEffects(data, o.Regressors, p.Series, period)
		data = p.Apply(raw)
	}
	if o.NoCalendarEffects {
		return p, data
	}
	lastRun, effects := source.SliceLastRun(), cmp.Or(p.Effects, &preprocess.Effects{})
	firstRow, rowCount := source.CountRows()-lastRun.CountRows(), source.CountRows()
	applyEffects := func() {
		p.Effects = effects
		data = p.Apply(raw)
	}
	if source.IsDaily() {
		if effects.Events = preprocess.FitEvents(data.Slice(firstRow, rowCount), o.IsCommon); effects.Events != nil {
			applyEffects()
		}
	}
	if yearly := preprocess.FitYearlyCycle(data.Slice(firstRow, rowCount), lastRun.MeasureYearLength(), period); yearly != nil {
		effects.YearLength, effects.Harmonics = yearly.YearLength, yearly.Harmonics
		applyEffects()
	}
	if len(o.Periods) == 1 && needsIndexes(source, period) {
		pilot := newTraining(data, p.Series, o.Seasonality, false, o.EqualWeights, preprocess.NewImputationLog(source))
		if effects.SeasonalIndexes = pilot.fitSeasonalIndexes(data.Levels); effects.SeasonalIndexes.Rows > 0 {
			applyEffects()
		}
	}
	return p, data
}

// chooseLinks returns each series with its range and its transform.
func chooseLinks(source *preprocess.Source, o *Options) []preprocess.Series {
	raw, period := source.GetData(), o.getLongestPeriod()
	preferLog := o.Regressors.NeedsEffects() // promotions and holidays act in proportion
	all := make([]preprocess.Series, raw.Levels.Cols)
	preprocess.ForEachColumn(raw.Levels, func(_, j int, column []float64) {
		series := &all[j]
		series.Name, series.Transform = source.Panel.Names[j], o.Transforms[j]
		series.SetRange(column)
		if series.Transform == panel.Auto {
			series.ChooseLink(column, period, preferLog)
		}
	})
	preprocess.ReviseLinks(raw, o.Regressors, all, o.Transforms, period)
	return all
}
