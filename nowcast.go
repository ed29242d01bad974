package varfit

import (
	"context"
	"errors"
	"math"
	"slices"
)

// Nowcast holds estimates of values that are not yet observed, though their periods have begun.
type Nowcast struct {
	Estimates []Estimate // by date, then by series
	Notes     []string
}

// Estimate is the distribution of one unobserved value, in the requested units.
type Estimate struct {
	Label, Series       string
	Point, Lower, Upper float64
	Quantiles           []float64 // one for each of ForecastOptions.Quantiles
}

// Nowcast estimates the ragged edge at the model's origin: each cell after a series' last value, and each
// lower-frequency series' unobserved periods up to the one that holds the last row. Every estimate is
// conditional on all observed values of the rows' own frequency.
// It ignores o.PathCount, and fails as [Model.Forecast] does.
func (m *Model) Nowcast(ctx context.Context, o ForecastOptions) (*Nowcast, error) {
	o.PathCount = 0
	f, err := m.Forecaster(1, o)
	if err != nil {
		return nil, err
	}
	if len(m.Origin.tail.Times) == 0 && slices.Max(m.Origin.Missing) > 0 {
		return nil, errors.New("the model does not hold its last rows of data, which a nowcast needs; give it the data")
	}
	j, err := f.computeConditionalJoint(ctx, &m.Origin, 0, true)
	if err != nil {
		return nil, err
	}
	var cells []pathCell
	for _, column := range f.columns {
		cells = append(cells, j.listRaggedCells(column)...)
	}
	slices.SortStableFunc(cells, func(a, b pathCell) int { return a.row - b.row })
	summary, err := j.summarizeCells(ctx, cells, f.options)
	if err != nil {
		return nil, err
	}
	result, names := &Nowcast{Notes: j.listNotes()}, m.listForecastNames()
	for k, cell := range cells {
		quantiles := summary.quantiles.Row(k)
		result.Estimates = append(result.Estimates, Estimate{j.rows[cell.row].Label, names[cell.column], summary.points.Data[k], quantiles[0], quantiles[1], quantiles[2:]})
	}
	return result, nil
}

// listRaggedCells returns a column's cells after its last observed one, whose periods start by the origin.
func (j *jointForecast) listRaggedCells(column int) (cells []pathCell) {
	if !j.isActive(column) {
		return nil
	}
	for _, cell := range j.listCells(column) {
		firstRow := cell.row
		if d := len(j.model.Series); column >= d {
			s := j.series[column-d]
			firstRow = s.periods[cell.index-s.firstIndex].Start
		}
		if !math.IsNaN(j.observed[cell.index]) {
			cells = nil
		} else if firstRow < j.pastCount {
			cells = append(cells, cell)
		}
	}
	return cells
}

// listNotes returns what a caller must know about the distribution.
func (j *jointForecast) listNotes() (notes []string) {
	if j.posterior.IsApproximate {
		notes = append(notes, "the ragged edge is too large to solve jointly: each missing value is conditioned only on its own row and earlier ones")
	}
	for _, s := range j.series {
		if s.periods == nil {
			notes = append(notes, s.Name+" ended too long ago to forecast")
		}
	}
	return notes
}
