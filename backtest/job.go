package backtest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/units"
	"github.com/varfit/varfit/panel"
)

// Job is a backtest split into independent tasks, one for each fit. To send it to another process,
// encode Data with encoding/gob and the rest with encoding/json.
type Job struct {
	Data           *panel.Panel `json:"-"` // one row a period: the modeled series, then the exogenous ones
	ModeledCount   int          // the number of modeled series
	Columns        []int        // of Data: the series to score
	Origins        []int        // rows of Data, ascending
	SeasonalPeriod int          // of the seasonal naive benchmark, in rows; 0 if there is none
	Options        Options      // with the defaults filled in

	// Model, if not nil, was fitted before the first origin, and serves the first task.
	Model *varfit.Model

	notes   []string
	actuals *panel.Panel // Data in Options.Units
}

// The defaults of Options.
const (
	defaultARLags      = 4
	defaultLevel       = 0.95
	defaultTestDivisor = 5 // the last fifth of the rows is forecast
)

// newJob returns a job that has no origins yet.
func newJob(p *panel.Panel, o Options) (*Job, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.Steps = cmp.Or(o.Steps, 1)
	o.ARLags = cmp.Or(o.ARLags, defaultARLags)
	o.Level = cmp.Or(o.Level, defaultLevel)
	j := &Job{Options: o}
	if err := j.setData(p); err != nil {
		return nil, err
	}
	return j, j.selectColumns()
}

// setData sets Data and ModeledCount.
func (j *Job) setData(p *panel.Panel) (err error) {
	if p == nil || p.Values == nil {
		return errors.New("there is no data")
	}
	if !j.Options.Fit.Regression.Plain {
		p, j.notes = p.Regular()
	}
	j.Data, j.ModeledCount = p, len(p.Names)
	if len(j.Options.Fit.Exogenous) == 0 {
		return nil
	}
	exogenous, err := j.Options.Fit.ResolveExogenous(p)
	if err != nil {
		return err
	}
	modeled := slices.DeleteFunc(slices.Clone(p.Names), func(name string) bool { return slices.Contains(exogenous, name) })
	if len(modeled) == 0 {
		return errors.New("there is no series to forecast: every column is exogenous")
	}
	j.notes = append(j.notes, "the model is given the actual future values of "+panel.List(exogenous)+", and the benchmarks are not")
	j.ModeledCount = len(modeled)
	j.Data, err = p.Select(slices.Concat(modeled, exogenous))
	return err
}

// convertActuals sets actuals, which a decoded job lacks.
func (j *Job) convertActuals() (err error) {
	j.actuals, err = units.ConvertPanel(j.Data, j.Options.Units)
	return err
}

// selectColumns sets Columns from Options.Series.
func (j *Job) selectColumns() error {
	if j.Options.Series == nil {
		j.Columns = list.Range(0, j.ModeledCount)
		return nil
	}
	columns, err := panel.Find(j.Data.Names[:j.ModeledCount], j.Options.Series)
	if err != nil {
		return fmt.Errorf("the series to score: %w", err)
	}
	for _, column := range columns {
		if !slices.Contains(j.Columns, column) {
			j.Columns = append(j.Columns, column)
		}
	}
	return nil
}

// listObservedRows returns the rows that hold a value of some modeled series.
func (j *Job) listObservedRows() (rows []int) {
	for row := range j.Data.Values.RawMatrix().Rows {
		if slices.ContainsFunc(j.Data.Values.RawRowView(row)[:j.ModeledCount], isFinite) {
			rows = append(rows, row)
		}
	}
	return rows
}

// selectOrigins puts an origin before each of the last rows, except those that start a run.
func (j *Job) selectOrigins() error {
	rows := j.listObservedRows()
	testCount := cmp.Or(j.Options.Last, max(1, len(rows)/defaultTestDivisor))
	if testCount >= len(rows) {
		return option.Errorf("too few rows: %s is %d, and it must be less than the %d rows that hold a value", option.Name("Last"), testCount, len(rows))
	}
	rows = rows[len(rows)-testCount-1:]
	j.Options.Last = testCount
	j.Options.Steps = min(j.Options.Steps, rows[testCount]-rows[0])
	for k, origin := range rows[:testCount] {
		if _, end := j.findRun(origin); rows[k+1] < end {
			j.Origins = append(j.Origins, origin)
		}
	}
	if j.Origins == nil {
		return errors.New("there is nothing to forecast: each of the last rows starts a run")
	}
	return nil
}

// findRun returns the rows [start, end) of the run that holds a row.
func (j *Job) findRun(row int) (start, end int) {
	runs := j.Data.Runs
	end, _ = j.Data.Dims()
	next, _ := slices.BinarySearch(runs, row+1)
	if next > 0 {
		start = runs[next-1]
	}
	if next < len(runs) {
		end = runs[next]
	}
	return start, end
}

// Tasks returns the number of tasks.
func (j *Job) Tasks() int { return (len(j.Origins)-1)/j.getTaskSize() + 1 }

// getTaskSize returns the number of origins of each task but the last.
func (j *Job) getTaskSize() int { return min(cmp.Or(j.Options.Refit, len(j.Origins)), len(j.Origins)) }

func (j *Job) getTaskOrigins(task int) []int {
	origins := j.Origins[task*j.getTaskSize():]
	return origins[:min(len(origins), j.getTaskSize())]
}

func isFinite(value float64) bool { return !math.IsNaN(value - value) }
