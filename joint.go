package varfit

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// jointForecast is the joint distribution, in the data's units, of an origin's last rows and the steps after them.
//
// A path is one outcome of it: the modeled series row by row, and then each lower-frequency series
// period by period. From the posterior's first row on, a path's indexes are the posterior's cells, shifted.
type jointForecast struct {
	model     *Model
	posterior *statespace.Posterior // whose means include the effects of the regressors
	process   *statespace.Process
	pastCount int          // of rows up to the origin
	rows      []panel.Step // those rows, then the steps
	series    []periodSeries
	given     []float64 // the path of observed and conditioned values; NaN elsewhere
	observed  []float64 // the same without the conditioned values
}

// periodSeries is the part of a path that holds one lower-frequency series.
type periodSeries struct {
	*bridge.Equation
	periods    []bridge.Period // nil if the series has ended
	firstIndex int
}

// computeJoint returns the distribution of at least stepCount steps after origin. It adds the steps
// that complete a period whose value is dated within them, or with completesPeriods any period that has begun.
func (f *Forecaster) computeJoint(ctx context.Context, origin *Origin, stepCount int, completesPeriods bool) (*jointForecast, error) {
	m := f.model.widenRanges(origin)
	j := &jointForecast{model: m, process: f.filter.Process, pastCount: len(origin.tail.Times)}
	j.layOutRows(origin, stepCount, completesPeriods)
	steps := j.rows[j.pastCount:]
	future, err := m.buildFuture(origin, steps, f.options.Future)
	if err != nil {
		return nil, err
	}
	if f.predictor == nil || len(steps) > f.predictorStepCount {
		f.predictorStepCount = max(1, len(steps))
		f.predictor, err = statespace.NewPredictor(ctx, f.filter, m.uncertainty, m.computeState(f.filter, origin).State, f.predictorStepCount, f.options.Seed)
		if err != nil {
			return nil, err
		}
	}
	j.observed = slices.Repeat([]float64{math.NaN()}, len(j.rows)*len(m.Series))
	j.getRows(j.observed).Slice(0, j.pastCount, 0, len(m.Series)).CopyFrom(origin.tail.Levels)
	for k := range j.series {
		j.series[k].firstIndex = len(j.observed)
		for _, period := range j.series[k].periods {
			j.observed = append(j.observed, origin.histories[k].GetValue(period.Number))
		}
	}
	j.given = j.observed
	j.posterior = f.predictor.ComputePosterior(origin.checkpoint, m.getPreprocessor().Apply(origin.tail), future, len(j.observed)-len(j.rows)*len(m.Series))
	past := origin.tail
	past.Levels, future.Levels = j.posterior.Mean.Slice(0, j.pastCount, 0, len(m.Series)), j.posterior.Mean.Slice(j.pastCount, len(j.rows), 0, len(m.Series))
	m.effects.AddTo(past, 1)
	m.effects.AddTo(future, 1)
	j.posterior.AddNoise(m.effects.ComputeEventVariances(future.Times, len(m.Series)))
	return j, nil
}

// layOutRows sets rows and series.
func (j *jointForecast) layOutRows(origin *Origin, stepCount int, completesPeriods bool) {
	m, rowCount := j.model, j.pastCount+stepCount
	if m.bridges == nil {
		j.rows = slices.Concat(origin.listTailRows(), m.listSteps(origin, stepCount))
		return
	}
	j.rows = slices.Concat(origin.listTailRows(), m.listSteps(origin, stepCount+2*m.bridges.MaxPeriodRows))
	timestamps := make([]bridge.Timestamp, len(j.rows))
	for row, step := range j.rows {
		timestamps[row] = bridge.NewTimestamp(origin.Position+origin.offset+1-j.pastCount+row, step.Time)
	}
	end := rowCount
	for k := range m.bridges.Equations {
		e := &m.bridges.Equations[k]
		periods := slices.DeleteFunc(origin.histories[k].Align(e.Schedule, timestamps, max(0, j.pastCount-1)), func(p bridge.Period) bool {
			return p.Start >= rowCount || !completesPeriods && e.Schedule.GetValueRow(p) >= rowCount
		})
		if len(periods) > 0 {
			end = max(end, periods[len(periods)-1].End)
		}
		j.series = append(j.series, periodSeries{Equation: e, periods: periods})
	}
	j.rows = j.rows[:end]
}

// listTailRows returns the label and the time of each of the origin's last rows.
func (o *Origin) listTailRows() []panel.Step {
	if o.dates != nil {
		return list.Map(o.dates, func(t time.Time) panel.Step { return panel.Step{Label: o.Clock.DateFormat.Format(t), Time: t} })
	}
	return list.Map(list.Range(1-len(o.tail.Times), 1), func(ahead int) panel.Step { return panel.Step{Label: o.Clock.Label(ahead)} })
}

// getRows returns a view of a path's modeled series, rows × series.
func (j *jointForecast) getRows(path []float64) linalg.Matrix {
	d := len(j.model.Series)
	return linalg.Matrix{Rows: len(j.rows), Cols: d, Stride: d, Data: path[:len(j.rows)*d]}
}

// getCell returns the posterior's cell of a path's index, which is negative if the value is not random.
func (j *jointForecast) getCell(index int) int {
	return index - j.posterior.FirstRow*len(j.model.Series)
}

// isActive reports whether a column, numbered as in listForecastNames, is forecast.
func (j *jointForecast) isActive(column int) bool {
	if d := len(j.model.Series); column >= d {
		return j.series[column-d].periods != nil
	}
	return j.posterior.IsActive(column)
}

// getMarginal returns the distribution of a modeled series' value at an index.
func (j *jointForecast) getMarginal(index int) preprocess.Marginal {
	return j.model.Series[index%len(j.model.Series)].NewMarginal(j.posterior.Mean.Data[index], j.posterior.Variance.Data[index])
}

// computeShiftedValue returns a modeled series' point forecast at an index, after a deviation of its linked level.
func (j *jointForecast) computeShiftedValue(index int, deviation float64) float64 {
	column := index % len(j.model.Series)
	return j.model.Series[column].InvertLink(j.process.AddDeviation(column, j.posterior.Mean.Data[index], deviation))
}

// computeDrawnValue takes a drawn deviation through the marginal's quantile function, so that paths agree with the intervals.
func (j *jointForecast) computeDrawnValue(index int, deviation float64) float64 {
	marginal := j.getMarginal(index)
	score, probability := 0.0, 0.0
	if variance := j.posterior.Variance.Data[index]; variance > 0 {
		score = deviation / math.Sqrt(variance)
	}
	if marginal.IsDiscrete() {
		probability = j.posterior.ComputeStandardProbability(score)
	}
	return marginal.ComputeQuantile(probability, score)
}

// computePointPath returns the path of point forecasts.
func (j *jointForecast) computePointPath() []float64 {
	return j.computePath(make([]float64, j.posterior.CountCells()), j.computeShiftedValue)
}

// computePath returns the path for a value of the posterior's cells. computeValue converts a modeled series' cell.
func (j *jointForecast) computePath(cells []float64, computeValue func(index int, deviation float64) float64) []float64 {
	path := slices.Clone(j.given)
	rows := j.getRows(path)
	for index, value := range rows.Data {
		if cell := j.getCell(index); math.IsNaN(value) && cell >= 0 {
			path[index] = computeValue(index, cells[cell])
		} else if math.IsNaN(value) {
			path[index] = j.computeShiftedValue(index, 0)
		}
	}
	for _, identity := range j.model.identities {
		for row := j.posterior.FirstRow; row < rows.Rows; row++ {
			if total := identity.Evaluate(rows.Row(row)); math.IsNaN(j.given[row*rows.Cols+identity.Series]) && !math.IsNaN(total) {
				rows.Set(row, identity.Series, total)
			}
		}
	}
	if j.series != nil {
		j.predictPeriods(path, cells)
	}
	return path
}

// predictPeriods sets a path's lower-frequency series from its modeled ones.
func (j *jointForecast) predictPeriods(path, cells []float64) {
	rows := j.getRows(path)
	indicators, errors := j.model.bridges.NewIndicators(rows), slices.Clone(cells[j.posterior.GetExtraCell(0):])
	linalg.Axpy(1, j.posterior.ExtraMeans, errors)
	for _, s := range j.series {
		values := path[s.firstIndex:][:len(s.periods)]
		copy(values, j.observed[s.firstIndex:])
		s.Predict(values, s.periods, indicators, errors[s.firstIndex-len(rows.Data):])
		for k, value := range j.given[s.firstIndex:][:len(values)] {
			if !math.IsNaN(value) {
				values[k] = value
			}
		}
	}
}

// pathCell is one value of a series in a path.
type pathCell struct {
	column int // as in listForecastNames
	row    int // at which the value is dated
	index  int // in a path
}

// listCells returns a column's cells in the order of their rows.
func (j *jointForecast) listCells(column int) (cells []pathCell) {
	d := len(j.model.Series)
	if column < d {
		return list.Map(list.Range(0, len(j.rows)), func(row int) pathCell { return pathCell{column, row, row*d + column} })
	}
	s := j.series[column-d]
	for k, period := range s.periods {
		if period.End > 0 {
			cells = append(cells, pathCell{column, s.Schedule.GetValueRow(period), s.firstIndex + k})
		}
	}
	return cells
}
