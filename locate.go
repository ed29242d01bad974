package varfit

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/panel"
)

// rowKey identifies a row by its time, or if that is zero by its number of steps after an origin.
type rowKey struct {
	time time.Time
	step int
}

// newRowKey returns the key of a panel's row. A number is an entry of the origin's own index if that is
// undated and the panel's numbers run past its end, and is otherwise a step.
func (o *Origin) newRowKey(p *panel.Panel, row int) (rowKey, error) {
	switch x := p.Index; {
	case x.Times != nil && o.Clock.Time == "":
		return rowKey{}, fmt.Errorf("the row %s is dated, and the model is not", p.Label(row))
	case x.Times != nil:
		return rowKey{time: x.Times[row]}, nil
	case x.Numbers == nil:
		return rowKey{step: row + 1}, nil
	case o.Clock.Time == "" && x.Numbers[len(x.Numbers)-1] > o.Clock.Number && x.Numbers[0] > 1:
		return o.newNumberKey(x.Numbers[row]), nil
	default:
		return rowKey{step: clampStep(x.Numbers[row])}, nil
	}
}

// newNumberKey returns the key of an entry of an undated index.
func (o *Origin) newNumberKey(number float64) rowKey {
	step := o.Clock.Step
	if step == 0 {
		step = 1
	}
	return rowKey{step: clampStep((number - o.Clock.Number) / step)}
}

func clampStep(step float64) int { return int(math.Round(min(max(step, -2*maxSteps), 2*maxSteps))) }

func (o *Origin) formatKey(key rowKey) string {
	switch {
	case !key.time.IsZero():
		return o.Clock.DateFormat.Format(key.time)
	case o.Clock.Time == "":
		return o.Clock.Label(key.step)
	}
	return "step " + strconv.Itoa(key.step)
}

// countStepsTo returns a number of steps that reaches the key's row. It fails if that is too many.
func (o *Origin) countStepsTo(key rowKey) (int, error) {
	count, ok := key.step, true
	if !key.time.IsZero() {
		count, ok = o.Clock.CountStepsTo(key.time, maxSteps)
	}
	if !ok || count > maxSteps {
		return 0, fmt.Errorf("%s is more than %d rows from the last row, %s", o.formatKey(key), maxSteps, o.Clock.Label(0))
	}
	return max(0, count), nil
}

// findRow returns the row of a key, or -1. On a calendar of months, any date in a row's month, quarter or year finds it.
func (j *jointForecast) findRow(key rowKey) int {
	if key.time.IsZero() {
		if row := j.pastCount - 1 + key.step; row >= 0 && row < len(j.rows) {
			return row
		}
		return -1
	}
	origin := &j.model.Origin
	identifier := origin.formatRowIdentifier(key.time)
	return slices.IndexFunc(j.rows, func(r panel.Step) bool {
		return r.Label == identifier || origin.Clock.Unit == panel.Months && origin.formatRowIdentifier(r.Time) == identifier
	})
}

// formatRowIdentifier returns a text that is equal for all dates of one row: its label, or on a calendar of months its period's number.
func (o *Origin) formatRowIdentifier(t time.Time) string {
	if o.Clock.Unit != panel.Months {
		return o.Clock.DateFormat.Format(t)
	}
	months := bridge.Schedule{Unit: bridge.Months, Length: int(o.Clock.Step)}
	return "period " + strconv.Itoa(months.GetPeriodNumber(bridge.NewTimestamp(0, t)))
}

// findCell returns a column's cell at a key, whose row findRow gave. For a lower-frequency series it is that of the period which holds the key.
func (j *jointForecast) findCell(column int, key rowKey, row int) (cell pathCell, ok bool) {
	d := len(j.model.Series)
	if column < d {
		return pathCell{column, row, row*d + column}, row >= 0
	}
	s := j.series[column-d]
	k := slices.IndexFunc(s.periods, func(p bridge.Period) bool {
		if key.time.IsZero() || s.Schedule.Unit == bridge.Rows {
			return p.Start <= row && row < p.End
		}
		return p.End > 0 && p.Number == s.Schedule.GetPeriodNumber(bridge.NewTimestamp(0, key.time))
	})
	if k < 0 {
		return cell, false
	}
	return pathCell{column, s.Schedule.GetValueRow(s.periods[k]), s.firstIndex + k}, true
}

// describeCell returns "series at date".
func (j *jointForecast) describeCell(cell pathCell) string {
	return j.model.listForecastNames()[cell.column] + " at " + j.rows[cell.row].Label
}
