package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// Part is the output of one task. It survives encoding/gob.
type Part struct {
	Forecasts []Forecast // one for each of the task's origins
	Notes     []string   // of the fit
}

// Forecast holds the forecasts from one origin. Row h of each matrix is for row Origin+1+h of the
// data, as far as its run goes, and there is a column for each scored series. NaN marks a series that
// was not forecast, such as one that had ended, and a step that lacks an exogenous value.
type Forecast struct {
	Origin              int
	Actual              *mat.Dense
	Point, Lower, Upper *mat.Dense   // the model's
	CRPS                *mat.Dense   // of the model's predictive distribution
	Benchmarks          []*mat.Dense // indexed by Benchmark, up to SeasonalNaive
}

// newForecast returns a forecast whose matrices are all NaN.
func newForecast(origin, stepCount, seriesCount int) Forecast {
	f := Forecast{Origin: origin, Benchmarks: make([]*mat.Dense, External)}
	for _, matrix := range f.listMatrices() {
		*matrix = mat.NewDense(stepCount, seriesCount, slices.Repeat([]float64{math.NaN()}, stepCount*seriesCount))
	}
	return f
}

func (f *Forecast) listMatrices() []**mat.Dense {
	matrices := []**mat.Dense{&f.Actual, &f.Point, &f.Lower, &f.Upper, &f.CRPS}
	for k := range f.Benchmarks {
		matrices = append(matrices, &f.Benchmarks[k])
	}
	return matrices
}

// truncateSteps returns the forecast's first stepCount steps, without a reference to any later one.
func (f Forecast) truncateSteps(stepCount int) Forecast {
	rowCount, seriesCount := f.Point.Dims()
	if rowCount <= stepCount {
		return f
	}
	f.Benchmarks = slices.Clone(f.Benchmarks)
	for _, matrix := range f.listMatrices() {
		*matrix = mat.DenseCopyOf((*matrix).Slice(0, stepCount, 0, seriesCount))
	}
	return f
}

// Run runs one task, numbered from 0: it fits at the task's first origin, and forecasts from each
// of its origins. The same job and task give the same part.
func (j *Job) Run(ctx context.Context, task int) (part Part, err error) {
	if task < 0 || task >= j.Tasks() {
		return Part{}, fmt.Errorf("task is %d; it must be from 0 to %d", task, j.Tasks()-1)
	}
	job := *j
	if err := job.convertActuals(); err != nil {
		return Part{}, err
	}
	part.Notes, err = job.runTask(ctx, task, func(f Forecast) { part.Forecasts = append(part.Forecasts, f) })
	return part, err
}

// runTask passes each of the task's forecasts to consume, and returns the fit's notes.
func (j *Job) runTask(ctx context.Context, task int, consume func(Forecast)) ([]string, error) {
	origins := j.getTaskOrigins(task)
	runner, err := j.newTaskRunner(ctx, task)
	if err != nil {
		return nil, fmt.Errorf("fitting the rows up to %s: %w", j.Data.Label(origins[0]), err)
	}
	for _, origin := range origins {
		forecast, err := runner.forecastFrom(ctx, origin)
		if err != nil {
			return nil, fmt.Errorf("forecasting from %s: %w", j.Data.Label(origin), err)
		}
		consume(forecast)
	}
	return runner.model.Notes, nil
}

// taskRunner forecasts from a task's origins, in order, with one fit.
type taskRunner struct {
	*Job
	model        *varfit.Model
	forecaster   *varfit.Forecaster
	firstRow     int            // of the training window
	modelColumns []int          // of Data: the series that the model includes
	scoreIndexes map[string]int // by name, a scored series' index in Columns
	future       *panel.Panel   // the forecaster's exogenous values, overwritten at each origin

	benchmarks       []*univariateModel // in the order of Columns
	nextBenchmarkRow int                // the first row that the benchmarks' states do not include
}

func (j *Job) newTaskRunner(ctx context.Context, task int) (r *taskRunner, err error) {
	o, endRow := j.Options, j.getTaskOrigins(task)[0]+1
	r = &taskRunner{Job: j, model: j.Model, scoreIndexes: map[string]int{}}
	if task > 0 || r.model == nil {
		if o.Window > 0 {
			r.firstRow = max(0, endRow-o.Window)
		}
		if j.Tasks() == 1 {
			o.Fit.Regression.Progress = o.Progress
		}
		if r.model, err = varfit.Fit(ctx, j.Data.Slice(r.firstRow, endRow), o.Fit); err != nil {
			return nil, err
		}
	}
	if r.modelColumns, err = panel.Find(j.Data.Names, r.model.Names()); err != nil {
		return nil, err
	}
	for index, name := range list.Pick(j.Data.Names, j.Columns) {
		r.scoreIndexes[name] = index
	}
	if exogenous := j.Data.Names[j.ModeledCount:]; len(exogenous) > 0 {
		r.future = &panel.Panel{Names: exogenous, Values: mat.NewDense(o.Steps, len(exogenous), nil)}
	}
	options := varfit.ForecastOptions{Level: o.Level, Quantiles: crpsProbabilities, Units: o.Units, Seed: o.Seed, Future: r.future}
	if o.Series != nil {
		options.Series = slices.DeleteFunc(slices.Concat(r.model.Names(), r.model.ListLowerFrequency()), func(name string) bool {
			_, isScored := r.scoreIndexes[name]
			return !isScored
		})
		if len(options.Series) == 0 { // the fit left them all out, for too few values
			options.Series = r.model.Names()[:1]
		}
	}
	if r.forecaster, err = r.model.Forecaster(o.Steps, options); err != nil {
		return nil, err
	}
	training := j.Data.Slice(r.firstRow, endRow)
	if r.future != nil {
		if training, err = training.Select(j.Data.Names[:j.ModeledCount]); err != nil {
			return nil, err
		}
	}
	r.nextBenchmarkRow = r.firstRow
	r.benchmarks, err = fitBenchmarks(ctx, training, j.Columns, o)
	return r, err
}

func (r *taskRunner) forecastFrom(ctx context.Context, origin int) (Forecast, error) {
	if err := ctx.Err(); err != nil {
		return Forecast{}, err
	}
	_, end := r.findRun(origin)
	stepCount := min(r.Options.Steps, end-origin-1)
	f := newForecast(origin, stepCount, len(r.Columns))
	for step := range stepCount {
		f.Actual.SetRow(step, list.Pick(r.actuals.Values.RawRowView(origin+1+step), r.Columns))
	}
	r.forecastBenchmarks(f)
	stepCount = r.setFuture(origin, stepCount)
	// Where the origin's row lacks every series of the model, it would forecast from an earlier row.
	if stepCount == 0 || !slices.ContainsFunc(list.Pick(r.Data.Values.RawRowView(origin), r.modelColumns), isFinite) {
		return f, nil
	}
	predicted, err := r.forecaster.From(ctx, r.Data.Slice(r.firstRow, origin+1))
	if errors.Is(err, varfit.ErrSeriesEnded) {
		return f, nil
	} else if err != nil {
		return f, err
	}
	for column, name := range predicted.Names {
		index, isScored := r.scoreIndexes[name]
		for step := 0; isScored && step < stepCount; step++ {
			f.Point.Set(step, index, predicted.Point.At(step, column))
			f.Lower.Set(step, index, predicted.Lower.At(step, column))
			f.Upper.Set(step, index, predicted.Upper.At(step, column))
			f.CRPS.Set(step, index, computeCRPS(predicted, step, column, f.Actual.At(step, index)))
		}
	}
	return f, nil
}

// forecastBenchmarks advances the benchmarks to f's origin and sets f.Benchmarks.
func (r *taskRunner) forecastBenchmarks(f Forecast) {
	for row := r.nextBenchmarkRow; row <= f.Origin; row++ {
		start, _ := r.findRun(row)
		for index, model := range r.benchmarks {
			if row == max(start, r.firstRow) {
				model.resetState()
			}
			model.updateState(r.Data.Values.At(row, r.Columns[index]))
		}
	}
	r.nextBenchmarkRow = f.Origin + 1
	path := make([]float64, f.Point.RawMatrix().Rows)
	for index, model := range r.benchmarks {
		for benchmark, matrix := range f.Benchmarks {
			switch Benchmark(benchmark) {
			case RandomWalk:
				r.forecastNaive(path, r.Columns[index], f.Origin, 1)
			case SeasonalNaive:
				r.forecastNaive(path, r.Columns[index], f.Origin, r.SeasonalPeriod)
			default:
				model.forecastPath(path, Benchmark(benchmark), func(step int) bool { return !math.IsNaN(r.Data.Values.At(f.Origin+1+step, r.Columns[index])) })
			}
			matrix.SetCol(index, path)
		}
	}
}

// setFuture gives the forecaster the exogenous values after an origin, and returns the number of
// steps, up to stepCount, for which they are known.
func (r *taskRunner) setFuture(origin, stepCount int) int {
	for step := 0; r.future != nil && step < stepCount; step++ {
		row := r.Data.Values.RawRowView(origin + 1 + step)
		for k, value := range row[r.ModeledCount:] {
			if math.IsNaN(value) {
				if r.affectsObservedSeries(r.ModeledCount+k, row) {
					return step
				}
				value = 0
			}
			r.future.Values.Set(step, k, value)
		}
	}
	return stepCount
}

// affectsObservedSeries reports whether an exogenous column may enter a series that has a value in a row of Data.
// In a long table it does not if its identifier has series, and all of those are missing, as after an item's last sale.
func (r *taskRunner) affectsObservedSeries(column int, row []float64) bool {
	sources, hasOwnSeries := r.Data.Sources, false
	for j := 0; sources != nil && j < r.ModeledCount; j++ {
		if sources[j].Identifier == sources[column].Identifier {
			if !math.IsNaN(row[j]) {
				return true
			}
			hasOwnSeries = true
		}
	}
	return !hasOwnSeries
}
