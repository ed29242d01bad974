package backtest

import (
	"fmt"
	"math"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// ExternalForecast is one point forecast that the caller made by another method.
type ExternalForecast struct {
	Date   string // of the row forecast, as panel.Panel.Label spells it
	Series string
	Step   int     // the number of rows from its origin to Date, from 1
	Value  float64 // NaN if there is no forecast
}

// cellKey identifies a forecast by its origin's row, its step from 0, and its index in Job.Columns.
type cellKey struct{ origin, step, index int }

// indexExternalForecasts returns the values of Options.External that the backtest covers. It fails on
// an unknown series, on two values for one cell, on an ambiguous date, and if it covers none.
func (j *Job) indexExternalForecasts() (map[cellKey]float64, error) {
	if len(j.Options.External) == 0 {
		return nil, nil
	}
	columns, err := panel.Find(j.Data.Names, list.Map(j.Options.External, func(f ExternalForecast) string { return f.Series }))
	if err != nil {
		return nil, fmt.Errorf("the benchmark forecasts: %w", err)
	}
	indexes := map[int]int{}
	for index, column := range j.Columns {
		indexes[column] = index
	}
	firstRow, rowCount := j.Origins[0]+1, j.Data.Values.RawMatrix().Rows
	rowsByDate := map[string][]int{}
	for row := firstRow; row < rowCount; row++ {
		date := j.Data.Label(row)
		rowsByDate[date] = append(rowsByDate[date], row)
	}
	values := map[cellKey]float64{}
	for k, f := range j.Options.External {
		rows := rowsByDate[f.Date]
		index, isScored := indexes[columns[k]]
		switch {
		case f.Step < 1:
			return nil, fmt.Errorf("the benchmark forecast of %s for %s has step %d; it must be at least 1", f.Series, f.Date, f.Step)
		case len(rows) > 1:
			return nil, fmt.Errorf("the benchmark forecasts' date %s is ambiguous: %d runs have it", f.Date, len(rows))
		case !isScored || rows == nil || f.Step > j.Options.Steps || rows[0]-f.Step < j.Origins[0] || math.IsNaN(f.Value):
			continue
		}
		key := cellKey{rows[0] - f.Step, f.Step - 1, index}
		if previous, exists := values[key]; exists && previous != f.Value {
			return nil, fmt.Errorf("there are two benchmark forecasts of %s for %s at step %d: %g and %g", f.Series, f.Date, f.Step, previous, f.Value)
		}
		values[key] = f.Value
	}
	if len(values) == 0 {
		first := j.Options.External[0]
		return nil, option.Errorf("no benchmark forecast is in the backtest, which covers %s to %s (%s) up to step %d (%s); the first is for %s at step %d",
			j.Data.Label(firstRow), j.Data.Label(rowCount-1), option.Name("Last"), j.Options.Steps, option.Name("Steps"), first.Date, first.Step)
	}
	return values, nil
}
