package units

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// ConvertPanel returns p, which has one row a period, in the units. A lower-frequency series is
// converted over its own periods, and no base lies in an earlier run.
func ConvertPanel(p *panel.Panel, u Units) (*panel.Panel, error) {
	if u == "" || u == Level {
		return p, nil
	}
	converted, rowCount := *p, p.Values.RawMatrix().Rows
	converted.Values = mat.NewDense(rowCount, len(p.Names), nil)
	schedules := map[string]bridge.Schedule{}
	for _, target := range bridge.FindTargets(p) {
		schedules[target.Name] = target.GetSchedule()
	}
	for j, name := range p.Names {
		schedule, isLowerFrequency := schedules[name]
		periodsPerYear := CountPeriodsPerYear(p.Index.Calendar)
		if isLowerFrequency {
			periodsPerYear = schedule.GetPeriodsPerYear()
		}
		converter, err := NewConverter(u, periodsPerYear)
		if err != nil {
			return nil, err
		}
		column := mat.Col(nil, j, p.Values)
		for start, end := range p.Spans() {
			if isLowerFrequency {
				converter.convertPeriods(column[start:end], schedule.SplitRows(bridge.ListTimestamps(p.Slice(start, end), 0)))
			} else {
				converter.convertInPlace(column[start:end])
			}
		}
		converted.Values.SetCol(j, column)
	}
	return &converted, nil
}

func (c Converter) convertPeriods(column []float64, periods []bridge.Period) {
	values := list.Map(periods, func(p bridge.Period) float64 { return p.FindValue(column) })
	c.convertInPlace(values)
	for k, p := range periods {
		for row := p.Start; row < p.End; row++ {
			if !math.IsNaN(column[row]) {
				column[row] = values[k]
			}
		}
	}
}
