package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/units"
	"github.com/varfit/varfit/panel"
)

// A fan chart shows this many past rows for each step, within these bounds.
const pastRowsPerStep, minPastRows, maxPastRows = 3, 24, 240

// FanCharts draws each forecast series after its recent past, with a band for each of the fan's
// forecasts; of those after the first it uses only Lower and Upper. The model's origin is the end of data; with nil data the
// past is the model's last observed value. It fails if the data lacks a modeled series.
func FanCharts(m *varfit.Model, data *panel.Panel, fan ...*varfit.Forecast) ([]plot.Chart, error) {
	f := fan[0]
	past, err := selectPast(m, data, f)
	if err != nil {
		return nil, err
	}
	pastCount, _ := past.Dims()
	axis, lowerFrequency := plot.Axis{Labels: slices.Concat(past.Labels(), f.Labels)}, m.ListLowerFrequency()
	charts := make([]plot.Chart, len(f.Names))
	for k, name := range f.Names {
		history, rows := slices.Repeat([]float64{nan}, pastCount), list.Range(0, len(axis.Labels))
		if found, err := panel.Find(past.Names, []string{name}); err == nil {
			mat.Col(history, found[0], past.Values)
		}
		appendToHistory := func(forecasts *mat.Dense) []float64 { return slices.Concat(history, mat.Col(nil, k, forecasts)) }
		if points := appendToHistory(f.Point); slices.Contains(lowerFrequency, name) {
			rows = slices.DeleteFunc(rows, func(row int) bool { return math.IsNaN(points[row]) })
		}
		split, _ := slices.BinarySearch(rows, pastCount)
		pastRows, fanRows := rows[:split], rows[max(0, split-1):] // the fan opens at the last past value
		fanX := list.Map(fanRows, convertToFloat)
		charts[k] = plot.Chart{Title: name, X: axis, Series: []plot.Series{
			{X: fanX, Y: list.Pick(appendToHistory(f.Point), fanRows), Color: plot.Blue},
			{X: list.Map(pastRows, convertToFloat), Y: list.Pick(history, pastRows), Color: plot.Black}}}
		for _, level := range fan {
			charts[k].Bands = append(charts[k].Bands,
				plot.Band{X: fanX, Lower: list.Pick(appendToHistory(level.Lower), fanRows), Upper: list.Pick(appendToHistory(level.Upper), fanRows)})
		}
	}
	return charts, nil
}

func convertToFloat(row int) float64 { return float64(row) }

// selectPast returns the rows that a fan chart shows, up to the model's origin, in the forecast's units.
func selectPast(m *varfit.Model, data *panel.Panel, f *varfit.Forecast) (*panel.Panel, error) {
	if data == nil {
		latest := slices.Repeat([]float64{nan}, len(m.Series))
		for j, missingCount := range m.Origin.Missing {
			if missingCount == 0 && (f.Units == "" || f.Units == varfit.UnitsLevel) {
				latest[j] = m.Origin.Levels[j][0]
			}
		}
		return &panel.Panel{Names: m.Names(), Values: mat.NewDense(1, len(latest), latest), Index: panel.Index{Texts: []string{m.Origin.Clock.Label(0)}}}, nil
	}
	if !m.Settings.Plain {
		data, _ = data.Regular()
	}
	modeled, err := data.Select(m.Names())
	if err != nil {
		return nil, err
	}
	end, _ := data.Dims()
	for end > 1 && modeled.Empty(end-1) {
		end--
	}
	if data, err = units.ConvertPanel(data, f.Units); err != nil {
		return nil, err
	}
	rowCount := min(max(pastRowsPerStep*len(f.Labels), minPastRows), maxPastRows, m.Origin.Position+1)
	return data.Slice(max(0, end-rowCount), end), nil
}
