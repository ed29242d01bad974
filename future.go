package varfit

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/holiday"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/text"
	"github.com/varfit/varfit/panel"
)

// listSteps returns the rows after an origin. Business-day dates skip the model's holidays.
func (m *Model) listSteps(origin *Origin, count int) []panel.Step {
	clock := origin.Clock
	if m.Options.Holidays != "" && clock.Closed != 0 {
		const minRowsPerYear = 40 // of a calendar with one open weekday
		year := clock.ListSteps(1)[0].Time.Year()
		clock.Calendar = clock.WithHolidays(holiday.Lookup(m.Options.Holidays).ListDates(year, year+1+count/minRowsPerYear))
	}
	return clock.ListSteps(count)
}

// locateSteps returns the times of the steps after the origin.
func (o *Origin) locateSteps(steps []panel.Step) []statespace.Time {
	times := slices.Clone(o.tail.Times[max(0, len(o.tail.Times)-1):]) // the last row precedes the first step
	first, period := len(times), o.Clock.Period()
	for k, step := range steps {
		times = append(times, statespace.Time{Position: o.Position + k + 1, Offset: o.offset, Period: period, Season: step.Season})
		times[first+k].SetDate(step.Time, &o.Clock.Calendar)
	}
	statespace.CountSkips(times)
	return times[first:]
}

// buildFuture returns the times and regressors of the steps after an origin, without levels. future
// holds the exogenous values; nil takes those that came with the data.
func (m *Model) buildFuture(origin *Origin, steps []panel.Step, future *panel.Panel) (statespace.Data, error) {
	data := statespace.Data{Times: origin.locateSteps(steps)}
	values := linalg.New(len(steps), len(m.listRegressors()))
	if m.Options.Holidays != "" {
		indicators := holiday.Lookup(m.Options.Holidays).BuildIndicators(list.Map(steps, func(s panel.Step) time.Time { return s.Time }), origin.Clock.Calendar)
		values.Slice(0, len(steps), len(m.Exogenous), values.Cols).CopyFrom(indicators)
	}
	rows, err := m.selectFutureRows(origin, steps, future)
	if err != nil {
		return data, err
	}
	for k, row := range rows {
		copy(values.Row(k), row)
	}
	var previous []float64
	if tail := origin.tail.Exogenous; tail.Rows > 0 {
		previous = tail.Row(tail.Rows - 1)
	}
	data.Exogenous = preprocess.AppendLags(values, previous)
	return data, nil
}

// selectFutureRows returns the exogenous values at each step. It fails unless every column that an active series needs has them.
func (m *Model) selectFutureRows(origin *Origin, steps []panel.Step, future *panel.Panel) ([][]float64, error) {
	if len(m.Exogenous) == 0 || len(steps) == 0 {
		return nil, nil
	}
	rows, required := origin.Future, m.listRequiredColumns(origin)
	if future != nil {
		columns, err := panel.Find(qualifyNames(future, m.Exogenous), list.Pick(m.Exogenous, required))
		if err != nil && len(required) > 0 {
			return nil, fmt.Errorf("the future values: %w", err)
		}
		indexes, err := origin.matchSteps(steps, future)
		if err != nil {
			return nil, err
		}
		rows = list.Map(indexes, func(row int) []float64 {
			values := slices.Repeat([]float64{math.NaN()}, len(m.Exogenous))
			for k, column := range columns {
				values[required[k]] = future.Values.At(row, column)
			}
			return values
		})
	}
	count := slices.IndexFunc(rows, func(row []float64) bool { return preprocess.HasMissing(list.Pick(row, required)) })
	if count < 0 {
		count = len(rows)
	} else {
		required = slices.DeleteFunc(required, func(column int) bool { return !math.IsNaN(rows[count][column]) })
	}
	if count < len(steps) {
		return nil, option.Errorf("the forecast needs %s of %s and has %d; add last rows that hold only the exogenous series, or give %s",
			text.FormatCount(len(steps), "future value"), panel.List(list.Pick(m.Exogenous, required)), count, option.Name("Future"))
	}
	return rows[:len(steps)], nil
}

// matchSteps returns the row of a table of future values for each step. Undated rows start at the
// first step, and may be too few. On an irregular calendar the steps are the rows after the origin.
func (o *Origin) matchSteps(steps []panel.Step, table *panel.Panel) ([]int, error) {
	times, rowCount := table.Index.Times, table.Values.RawMatrix().Rows
	if times == nil || o.Clock.Time == "" {
		return list.Range(0, min(rowCount, len(steps))), nil
	}
	if o.Clock.Irregular {
		last, _ := time.Parse(time.RFC3339Nano, o.Clock.Time) // Clock.Validate has parsed it
		return slices.DeleteFunc(list.Range(0, rowCount), func(row int) bool { return !times[row].After(last) }), nil
	}
	rowsByKey, indexes := map[string][]int{}, make([]int, len(steps))
	for row, t := range times {
		key := o.formatRowIdentifier(t)
		rowsByKey[key] = append(rowsByKey[key], row)
	}
	for k, step := range steps {
		rows := rowsByKey[o.formatRowIdentifier(step.Time)]
		if len(rows) != 1 {
			return nil, fmt.Errorf("the future values have %s for %s, which is step %d; it needs one", text.FormatCount(len(rows), "row"), step.Label, k+1)
		}
		indexes[k] = rows[0]
	}
	return indexes, nil
}

// listRequiredColumns returns, ascending, the exogenous columns that enter a series which has not ended.
func (m *Model) listRequiredColumns(origin *Origin) (columns []int) {
	if m.effects == nil || m.effects.Coefficients == nil {
		return list.Range(0, len(m.Exogenous))
	}
	regressorCount := len(m.listRegressors())
	for j, coefficients := range m.effects.Coefficients {
		for _, effect := range coefficients {
			if column := effect.Column % regressorCount; column < len(m.Exogenous) && origin.Missing[j] != Ended {
				columns = append(columns, column)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// qualifyNames returns a table's names. A long table with one value column names its series by their
// identifiers alone, so each takes the column's name as a suffix where that gives one of known.
func qualifyNames(table *panel.Panel, known []string) []string {
	names, indexes := slices.Clone(table.Names), indexNames(known)
	for j, source := range table.Sources {
		qualified := source.Identifier + "_" + source.Column
		if _, isKnown := indexes[qualified]; isKnown {
			names[j] = qualified
		}
	}
	return names
}
