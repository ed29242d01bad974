package varfit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// condition is one value that a scenario fixes: that of a cell, or the mean of a column's cells over a longer period.
type condition struct {
	cells       []pathCell
	value       float64
	description string // "series at date"
}

func (c condition) getColumn() int { return c.cells[0].column }

func (c condition) evaluate(path []float64) (mean float64) {
	for _, cell := range c.cells {
		mean += path[cell.index] / float64(len(c.cells))
	}
	return mean
}

// computeConditionalJoint is computeJoint, conditioned on the options' scenario if there is one.
func (f *Forecaster) computeConditionalJoint(ctx context.Context, origin *Origin, stepCount int, completesPeriods bool) (*jointForecast, error) {
	table := f.options.Conditions
	if table == nil || table.Values == nil {
		return f.computeJoint(ctx, origin, stepCount, completesPeriods)
	}
	keys, lastStep, err := origin.locateRows(table)
	if err != nil {
		return nil, fmt.Errorf("the conditions: %w", err)
	}
	j, err := f.computeJoint(ctx, origin, max(stepCount, lastStep), true)
	if err != nil {
		return nil, err
	}
	conditions, err := j.listConditions(origin, table, keys)
	if err == nil {
		err = j.applyConditions(ctx, conditions)
	}
	if err != nil {
		return nil, fmt.Errorf("the conditions: %w", err)
	}
	return j, nil
}

// locateRows returns the key of each row of a table, and the number of steps that covers those that hold a value.
func (o *Origin) locateRows(table *panel.Panel) (keys []rowKey, stepCount int, err error) {
	keys = make([]rowKey, table.Values.RawMatrix().Rows)
	lastRow := 0
	for row := range keys {
		if keys[row], err = o.newRowKey(table, row); err != nil {
			return nil, 0, err
		}
		if !table.Empty(row) {
			lastRow = row
		}
	}
	monthCount := o.countSpannedMonths(table)
	if monthCount == 0 {
		stepCount, err = o.countStepsTo(keys[lastRow])
		return keys, stepCount, err
	}
	last := keys[lastRow].time
	nextMonth := time.Month(int(last.Month()-1)/monthCount*monthCount + monthCount + 1)
	stepCount, err = o.countStepsTo(rowKey{time: time.Date(last.Year(), nextMonth, 1, 0, 0, 0, 0, last.Location())})
	return keys, max(0, stepCount-1), err
}

// countSpannedMonths returns the length of a table's rows if they are named as years, quarters or months
// and are longer than the origin's rows. Otherwise it returns 0.
func (o *Origin) countSpannedMonths(table *panel.Panel) int {
	monthCount := map[panel.DateFormat]int{panel.AsYear: 12, panel.AsQuarter: 3, panel.AsMonth: 1}[table.Index.Calendar.DateFormat]
	if table.Index.Times == nil || o.Clock.Unit == panel.Months && o.Clock.Step >= float64(monthCount) {
		return 0
	}
	return monthCount
}

// listConditions returns the table's values that are not observed already.
func (j *jointForecast) listConditions(origin *Origin, table *panel.Panel, keys []rowKey) (conditions []condition, err error) {
	names := j.model.listForecastNames()
	tableNames := qualifyNames(table, slices.Concat(names, j.model.Exogenous))
	for _, name := range tableNames {
		if slices.Contains(j.model.Exogenous, name) {
			return nil, option.Errorf("%s is exogenous; give its values in %s", name, option.Name("Future"))
		}
	}
	columns, err := panel.Find(names, tableNames)
	if err != nil {
		return nil, err
	}
	for tableRow, key := range keys {
		row := j.findRow(key)
		for k, value := range table.Values.RawRowView(tableRow) {
			if math.IsNaN(value) {
				continue
			}
			if !j.isActive(columns[k]) {
				return nil, fmt.Errorf("%s ended too long ago to forecast", names[columns[k]])
			}
			c := condition{value: value}
			if cell, ok := j.findCell(columns[k], key, row); ok {
				c.cells, c.description = []pathCell{cell}, j.describeCell(cell)
			}
			if origin.countSpannedMonths(table) > 0 {
				j.extendToPeriod(&c, columns[k], table.Index.Calendar.DateFormat, key.time)
			}
			isPastGap := func(cell pathCell) bool { return j.getCell(cell.index) < 0 && math.IsNaN(j.observed[cell.index]) }
			switch observed := c.evaluate(j.observed); {
			case c.cells == nil || slices.ContainsFunc(c.cells, isPastGap):
				return nil, fmt.Errorf("%s has a value at %s, which is not a row of the forecast; the data is %s and ends at %s",
					names[columns[k]], origin.formatKey(key), origin.Clock.Frequency(), origin.Clock.Label(0))
			case math.IsNaN(observed):
				conditions = append(conditions, c)
			case math.Abs(value-observed) > roundingTolerance*math.Abs(observed):
				return nil, fmt.Errorf("%s is %.12g, and the data has %.12g", c.description, value, observed)
			}
		}
	}
	return conditions, nil
}

// roundingTolerance is the relative difference within which a condition equals the data.
const roundingTolerance = 1e-12

// extendToPeriod makes a condition one on the mean of a column's cells in the year, quarter or month of a
// date, if there are several. It leaves no cells if the period may start before the origin's last rows.
func (j *jointForecast) extendToPeriod(c *condition, column int, format panel.DateFormat, date time.Time) {
	label := format.Format(date)
	cells := slices.DeleteFunc(j.listCells(column), func(cell pathCell) bool { return format.Format(j.rows[cell.row].Time) != label })
	switch {
	case format.Format(j.rows[0].Time) == label && j.pastCount > 0:
		c.cells = nil
	case len(cells) > 1:
		c.cells, c.description = cells, fmt.Sprintf("the mean of %s in %s", j.model.listForecastNames()[column], label)
	}
}

// applyConditions conditions the posterior, and records the values as given.
func (j *jointForecast) applyConditions(ctx context.Context, conditions []condition) error {
	if len(conditions) == 0 {
		return nil
	}
	// A derived value comes after its terms, so that it is the one that an infeasible scenario names.
	slices.SortStableFunc(conditions, func(a, b condition) int { return j.rankColumn(a.getColumn()) - j.rankColumn(b.getColumn()) })
	constraints, err := j.buildConstraints(ctx, conditions)
	if err != nil {
		return err
	}
	err = j.posterior.Condition(ctx, constraints)
	if infeasible, ok := errors.AsType[*statespace.InfeasibleError](err); ok {
		cells := list.Map(infeasible.Constraints, func(k int) string { return conditions[k].description })
		return fmt.Errorf("the scenario is infeasible: in the model, the data and the other conditions determine another value of %s", panel.List(cells))
	}
	j.given = slices.Clone(j.observed)
	for _, c := range conditions {
		if len(c.cells) == 1 {
			j.given[c.cells[0].index] = c.value
		}
	}
	return err
}

// The kinds of column, in the order in which their conditions are imposed.
const (
	modeledColumn = iota
	identityColumn
	lowerFrequencyColumn
)

func (j *jointForecast) rankColumn(column int) int {
	switch {
	case column >= len(j.model.Series):
		return lowerFrequencyColumn
	case j.model.findIdentity(column) != nil:
		return identityColumn
	}
	return modeledColumn
}
