// Package backtest evaluates a model's forecasts from a rolling origin over the last rows of its
// data, and compares them with univariate benchmarks and with the caller's own forecasts.
//
// A forecast's origin is the last row that it may use. No later row enters its transforms, scaling,
// tuning or benchmarks. The one exception is an exogenous series, whose actual future values are used.
package backtest

import (
	"context"
	"fmt"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/panel"
)

// Options configures a backtest. The zero value fits automatically, once, and forecasts the last
// fifth of the rows one step ahead.
type Options struct {
	Fit varfit.Options

	Last   int // the number of last rows to forecast, not counting empty ones; 0 is a fifth of the rows
	Steps  int // the forecast horizon; 0 is 1
	Refit  int // the number of origins between fits; 0 fits once
	Window int // the maximum number of training rows, for a rolling window; 0 is an expanding window
	ARLags int // the order of the benchmark autoregression; 0 is 4

	Level  float64      // the coverage of the prediction intervals; 0 is 0.95
	Seed   uint64       // of any simulated paths
	Units  varfit.Units // of the quantity to score
	Series []string     // the series to score, while all are modeled; nil scores all

	// RetainedSteps is the number of leading steps of each origin that Result.Forecasts holds. With 0
	// it is nil, and memory does not grow with origins × steps × series.
	RetainedSteps int
	// External holds the caller's own forecasts, which are scored as the benchmark [External].
	External []ExternalForecast `json:"-"`

	// Progress, if not nil, receives progress reports from any goroutine.
	Progress func(stage string, done, total int) `json:"-"`
	// Remote, if not nil, runs the tasks instead of this process.
	Remote Remote `json:"-"`
}

// Remote runs each of a job's tasks elsewhere, by [Job.Run], and returns their parts in order.
type Remote func(ctx context.Context, job *Job) ([]Part, error)

// Check returns an error if an option is out of range or contradicts another.
func (o Options) Check() error {
	for _, field := range []struct {
		name  string
		value int
	}{{"Last", o.Last}, {"Steps", o.Steps}, {"Refit", o.Refit}, {"Window", o.Window}, {"ARLags", o.ARLags}, {"RetainedSteps", o.RetainedSteps}} {
		if field.value < 0 {
			return &option.Error{Field: field.name, Value: field.value, Constraint: "must not be negative"}
		}
	}
	if err := (varfit.ForecastOptions{Level: o.Level, Units: o.Units}).Check(max(1, o.Steps)); err != nil {
		return err
	}
	return o.Fit.Check()
}

// Run backtests the fit that the options describe. It fails on invalid options, on too few rows,
// and wherever varfit.Fit or a forecast fails at some origin.
func Run(ctx context.Context, p *panel.Panel, o Options) (*Result, error) {
	job, err := newJob(p, o)
	if err != nil {
		return nil, err
	}
	return job.computeResult(ctx)
}

func (j *Job) computeResult(ctx context.Context) (*Result, error) {
	if err := j.selectOrigins(); err != nil {
		return nil, err
	}
	if err := j.convertActuals(); err != nil {
		return nil, err
	}
	j.SeasonalPeriod = j.selectSeasonalPeriod()
	scores, err := newScorer(j)
	if err != nil {
		return nil, err
	}
	runTasks := j.runLocally
	if j.Options.Remote != nil {
		runTasks = j.runRemotely
	}
	fitNotes, err := runTasks(ctx, scores.addForecast)
	if err != nil {
		return nil, err
	}
	return scores.buildResult(fitNotes)
}

// runRemotely passes the forecasts of Options.Remote to consume, and returns the first fit's notes.
func (j *Job) runRemotely(ctx context.Context, consume func(Forecast)) (fitNotes []string, err error) {
	parts, err := j.Options.Remote(ctx, j)
	if err != nil {
		return nil, err
	}
	if len(parts) != j.Tasks() {
		return nil, fmt.Errorf("the remote returned %d parts for %d tasks", len(parts), j.Tasks())
	}
	for task, part := range parts {
		if expected := len(j.getTaskOrigins(task)); len(part.Forecasts) != expected {
			return nil, fmt.Errorf("task %d returned %d forecasts for %d origins", task, len(part.Forecasts), expected)
		}
		for _, forecast := range part.Forecasts {
			consume(forecast)
		}
	}
	return parts[0].Notes, nil
}

// maxSeriesForConcurrentFits is the width beyond which one fit uses every core and much of the memory.
const maxSeriesForConcurrentFits = 500

// runLocally passes each forecast to consume in order of origin, so that sums do not depend on the
// thread count, and returns the first fit's notes. Later tasks fit while an earlier one is consumed.
func (j *Job) runLocally(ctx context.Context, consume func(Forecast)) (fitNotes []string, err error) {
	concurrency := parallel.Workers(j.Tasks())
	if len(j.Data.Names) > maxSeriesForConcurrentFits {
		concurrency = 1
	}
	ctx, cancel := context.WithCancel(ctx)
	var pending []*stream
	defer func() {
		cancel()
		for _, s := range pending {
			s.drain(func(Forecast) {})
		}
	}()
	doneCount := 0
	for task := range j.Tasks() {
		for len(pending) < min(concurrency, j.Tasks()-task) {
			pending = append(pending, j.startTask(ctx, task+len(pending)))
		}
		current := pending[0]
		pending = pending[1:]
		current.drain(func(forecast Forecast) {
			consume(forecast)
			doneCount++
			if j.Options.Progress != nil {
				j.Options.Progress("backtesting", doneCount, len(j.Origins))
			}
		})
		if current.err != nil {
			return nil, current.err
		}
		if task == 0 {
			fitNotes = current.notes
		}
	}
	return fitNotes, nil
}

// stream is a running task. Its notes and err are set once forecasts is closed.
type stream struct {
	forecasts chan Forecast
	notes     []string
	err       error
}

func (j *Job) startTask(ctx context.Context, task int) *stream {
	const bufferSize = 4 // lets a task forecast while earlier origins are scored
	s := &stream{forecasts: make(chan Forecast, bufferSize)}
	go func() {
		defer close(s.forecasts)
		s.notes, s.err = j.runTask(ctx, task, func(forecast Forecast) { s.forecasts <- forecast })
	}()
	return s
}

func (s *stream) drain(consume func(Forecast)) {
	for forecast := range s.forecasts {
		consume(forecast)
	}
}
