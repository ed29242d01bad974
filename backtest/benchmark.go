package backtest

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/internal/units"
	"github.com/varfit/varfit/panel"
)

// Benchmark is a forecasting method that the model is compared with.
type Benchmark int

// The benchmarks.
const (
	AR            Benchmark = iota // an autoregression of the transformed series
	Mean                           // the mean of the transformed series
	RandomWalk                     // the last observed value
	SeasonalNaive                  // the last observed value at the same phase of the cycle
	External                       // the forecasts in Options.External

	benchmarkCount = iota
)

// String returns the name that follows vs_ in the command's columns.
func (b Benchmark) String() string {
	names := [benchmarkCount]string{"ar", "mean", "walk", "seasonal_naive", "benchmark"}
	if b < 0 || b >= benchmarkCount {
		return "unknown"
	}
	return names[b]
}

// univariateModel forecasts one series by the benchmarks that are fitted to it.
type univariateModel struct {
	transform panel.Transform
	autoregression

	converter units.Converter

	// isLowerFrequency marks a series that is modeled on its own dates, without the rows between them.
	isLowerFrequency bool

	// The state at the latest row. A missing value is imputed by the autoregression, except in observed.
	levels   levelPair
	history  []float64  // the last converter.Lag levels, the oldest first
	lags     []float64  // transformed, the oldest first
	observed [3]float64 // the levels of the last three rows, NaN where missing
}

// levelPair is the last two levels of a series, which suffice to invert any transform.
type levelPair struct{ current, previous float64 }

// advance returns the pair after the next transformed value.
func (p levelPair) advance(transform panel.Transform, value float64) levelPair {
	if math.IsNaN(p.previous) {
		p.previous = p.current
	}
	return levelPair{transform.Undo(value, p.current, p.previous), p.current}
}

// fitBenchmarks fits a model to each of the columns of training, which holds the modeled series.
func fitBenchmarks(ctx context.Context, training *panel.Panel, columns []int, o Options) ([]*univariateModel, error) {
	transforms, schedules := selectTransforms(training, o.Fit), map[string]bridge.Schedule{}
	for _, target := range bridge.FindTargets(training) {
		schedules[target.Name] = target.GetSchedule()
	}
	models := make([]*univariateModel, len(columns))
	return models, parallel.Try(ctx, len(columns), func(_, k int) (err error) {
		m := &univariateModel{transform: transforms[columns[k]]}
		series := &panel.Panel{Names: training.Names[columns[k]:][:1], Runs: training.Runs}
		values, periodsPerYear := mat.Col(nil, columns[k], training.Values), units.CountPeriodsPerYear(training.Index.Calendar)
		if schedule, exists := schedules[series.Names[0]]; exists {
			m.isLowerFrequency, periodsPerYear = true, schedule.GetPeriodsPerYear()
			values, series.Runs = stats.DropMissing(values), nil
		}
		series.Values = mat.NewDense(len(values), 1, values)
		if m.isLowerFrequency {
			m.transform = panel.Suggest(series)[0].Transform
		}
		if m.converter, err = units.NewConverter(o.Units, periodsPerYear); err != nil {
			return err
		}
		models[k] = m
		return m.fitSeries(series, o.ARLags)
	})
}

// fitSeries fits the autoregression to a panel of one series, which it overwrites.
func (m *univariateModel) fitSeries(series *panel.Panel, order int) error {
	values := series.Values.RawMatrix().Data
	if slices.ContainsFunc(values, func(level float64) bool { return !math.IsNaN(level) && !isInDomain(m.transform, level) }) {
		m.transform = [...]panel.Transform{panel.None, panel.Diff, panel.Diff2}[m.transform.Order()]
	}
	for start, end := range series.Spans() {
		if err := m.transform.Apply(values[start:end], values[start:end]); err != nil {
			return err
		}
	}
	m.autoregression = fitAutoregression(values, series.Runs, order)
	return nil
}

// selectTransforms returns each series' transform for the benchmarks: the given one, else the file's
// code, else the result of a unit-root test. The model's own choice would tie them to the model.
func selectTransforms(training *panel.Panel, o varfit.Options) []panel.Transform {
	transforms := slices.Repeat([]panel.Transform{o.Transform}, len(training.Names))
	for name, transform := range o.Transforms {
		if columns, err := panel.Find(training.Names, []string{name}); err == nil { // the fit reports an unknown name
			transforms[columns[0]] = transform
		}
	}
	for column := range transforms {
		if o.Regression.Plain {
			transforms[column] = cmp.Or(transforms[column], panel.None)
		} else if training.Codes != nil {
			transforms[column] = cmp.Or(transforms[column], training.Codes[column])
		}
	}
	if slices.Contains(transforms, panel.Auto) {
		for column, suggestion := range panel.Suggest(training) {
			transforms[column] = cmp.Or(transforms[column], suggestion.Transform)
		}
	}
	return transforms
}

func isInDomain(transform panel.Transform, level float64) bool {
	switch {
	case transform.Logged():
		return level > 0
	case transform == panel.PercentDiff:
		return level > 0 || level < 0
	}
	return !math.IsNaN(level)
}

// resetState starts a run. The mean stands for the lags before it.
func (m *univariateModel) resetState() {
	nan := math.NaN()
	m.levels = levelPair{nan, nan}
	m.lags = slices.Repeat([]float64{m.mean}, len(m.coefficients))
	m.history = slices.Repeat([]float64{nan}, m.converter.Lag)
	m.observed = [3]float64{nan, nan, nan}
}

// updateState advances the state by one row, whose level is NaN if it is missing.
func (m *univariateModel) updateState(level float64) {
	if m.isLowerFrequency && math.IsNaN(level) {
		return
	}
	if !isInDomain(m.transform, level) {
		level = math.NaN()
	}
	m.observed = [3]float64{m.observed[1], m.observed[2], level}
	transformed := m.observed
	_ = m.transform.Apply(transformed[:], transformed[:]) // every level is in the domain or NaN
	value := transformed[2]
	if math.IsNaN(value) {
		value = m.predictNext(m.lags)
	}
	m.levels = m.levels.advance(m.transform, value)
	if !math.IsNaN(level) {
		m.levels.current = level
	}
	pushValue(m.lags, value)
	pushValue(m.history, m.levels.current)
}

// forecastPath writes the forecasts of AR or Mean from the latest row to path, in the converter's units.
// A lower-frequency series has them only at the steps for which hasValue is true.
func (m *univariateModel) forecastPath(path []float64, benchmark Benchmark, hasValue func(step int) bool) {
	levels, lags, history := m.levels, slices.Clone(m.lags), slices.Clone(m.history)
	for step := range path {
		if m.isLowerFrequency && !hasValue(step) {
			path[step] = math.NaN()
			continue
		}
		value := m.mean
		if benchmark == AR {
			value = m.predictNext(lags)
			pushValue(lags, value)
		}
		levels = levels.advance(m.transform, value)
		path[step] = levels.current
		if len(history) > 0 {
			path[step] = m.converter.Convert(levels.current, history[0])
			pushValue(history, levels.current)
		}
	}
}

// pushValue drops the first of values and appends value.
func pushValue(values []float64, value float64) {
	if len(values) > 0 {
		copy(values, values[1:])
		values[len(values)-1] = value
	}
}
