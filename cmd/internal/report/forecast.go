package report

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/panel"
)

// writeForecasts gives each series its card. The cards are added even where there is no forecast.
func (s *builder) writeForecasts(ctx context.Context, out *section) error {
	defer func() { out.Blocks = append(out.Blocks, block{Cards: true}) }()
	m, fan, err := s.computeFan(ctx)
	if err != nil {
		return err
	}
	charts, err := FanCharts(m, s.Data, fan...)
	if err != nil {
		return err
	}
	f := fan[0]
	for j := range s.series {
		s.series[j].ForecastText = "It ended too long ago to forecast."
	}
	lowerFrequency := m.ListLowerFrequency()
	modeledNames := slices.DeleteFunc(slices.Clone(f.Names), func(name string) bool { return slices.Contains(lowerFrequency, name) })
	positions, err := panel.Find(s.names, modeledNames)
	if err != nil {
		return err
	}
	latest, err := s.findLatestValues(m, modeledNames, positions)
	if err != nil {
		return err
	}
	parallel.Do(len(positions), func(_, k int) {
		j, chart := positions[k], charts[k]
		s.describeForecast(&s.series[j], f, k, latest[k])
		chart.Title, chart.Width, chart.Height = "", thirdWidth+10, thirdHeight-10
		if k < maxSeriesWithCharts {
			s.series[j].Chart = renderFigure(chart, "").Chart
		}
	})

	out.Finding = formatText("The forecasts run %s ahead, to %s.", formatCount(len(f.Labels), "step"), s.formatLabel(f.Labels[len(f.Labels)-1]))
	const maxSeriesWithExample = 20
	switch example := s.series[positions[0]]; {
	case len(f.Names) > maxSeriesWithExample:
		out.Finding += formatText(" By then %d of the %d series are above their last observed value.", countIncreases(f, latest), len(latest))
	case math.IsNaN(latest[0].value):
		out.Finding += formatText(" By then %s is %s.", isolateName(example.Name), example.forecast)
	default:
		out.Finding += formatText(" By then %s goes from %s to %s.", isolateName(example.Name), example.latest, example.forecast)
	}
	out.addParagraph("Each chart is in the series' own units. The blue line is the forecast, and the bands are the 50%%, 80%% " +
		"and 95%% prediction intervals. Below it are the last forecast and its 95%% interval.")
	for k := len(modeledNames); k < len(f.Names); k++ {
		charts[k].Width, charts[k].Height = halfWidth, halfHeight
		out.addFigures(renderFigure(charts[k], "This series has a lower frequency, and is forecast from the others by a bridge equation."))
		out.addTable(*buildForecastTable(f, k))
	}
	if s.Data == nil {
		out.addParagraph("A saved model holds no history to draw; add --data FILE for it.")
	}
	if !s.hasForecastTables(f) {
		out.addParagraph("The forecast tables are omitted at this size; varfit forecast writes them.")
	}
	if len(f.Labels) < s.Steps {
		out.addParagraph("The forecasts stop at step %d of %d, where the future values of the exogenous series end.", len(f.Labels), s.Steps)
	}
	if len(f.Names) > maxSeriesWithCharts {
		out.addParagraph("The first %d series have charts; varfit forecast --plot draws any other.", maxSeriesWithCharts)
	}
	return nil
}

// observation is a series' last observed value, which is NaN if it is not known.
type observation struct {
	value float64
	label string // its date, if that precedes the forecast origin
}

// findLatestValues returns the last observed value of the named series, which have the indexes in the
// model. Without data, the model knows only those at its origin: it holds imputed values for the others.
func (s *builder) findLatestValues(m *varfit.Model, names []string, indexes []int) ([]observation, error) {
	latest := slices.Repeat([]observation{{value: nan}}, len(names))
	if s.Data == nil {
		for k, j := range indexes {
			if m.Origin.Missing[j] == 0 {
				latest[k].value = m.Origin.Levels[j][0]
			}
		}
		return latest, nil
	}
	columns, err := panel.Find(s.Data.Names, names)
	if err != nil {
		return nil, err
	}
	rowCount, _ := s.Data.Dims()
	for k, column := range columns {
		for row := rowCount - 1; row >= 0 && math.IsNaN(latest[k].value); row-- {
			latest[k] = observation{s.Data.Values.At(row, column), s.Data.Label(row)}
		}
		if latest[k].label == m.Origin.Clock.Label(0) {
			latest[k].label = ""
		}
	}
	return latest, nil
}

// countIncreases returns the number of series whose last forecast is above their last observed value.
func countIncreases(f *varfit.Forecast, latest []observation) (count int) {
	for k, observed := range latest {
		if f.Point.At(len(f.Labels)-1, k) > observed.value {
			count++
		}
	}
	return count
}

// computeFan returns the model at the end of the data, and its forecast followed by the bounds of its 80% and 50% intervals.
func (s *builder) computeFan(ctx context.Context) (m *varfit.Model, fan []*varfit.Forecast, err error) {
	m = s.Model
	if s.Data != nil && s.Fit == nil {
		if m, err = m.MovedTo(s.Data); err != nil {
			return nil, nil, err
		}
	}
	steps := s.Steps
	if known := len(m.Origin.Future); known > 0 && s.Future == nil {
		steps = min(steps, known)
	}
	f, err := m.Forecast(ctx, steps, varfit.ForecastOptions{Level: 0.95, Quantiles: []float64{0.1, 0.9, 0.25, 0.75}, Seed: s.Seed, Future: s.Future})
	if err != nil {
		return nil, nil, err
	}
	fan = append(fan, f)
	for bounds := range slices.Chunk(f.Quantiles, 2) {
		fan = append(fan, &varfit.Forecast{Lower: bounds[0], Upper: bounds[1]})
	}
	return m, fan, nil
}

// formatLabel formats a row's label for a sentence.
func (s *builder) formatLabel(label string) string {
	if s.isDated() {
		return label
	}
	return "period " + label
}

// describeForecast sets p's text and table from column k of a forecast.
func (s *builder) describeForecast(p *seriesSummary, f *varfit.Forecast, k int, latest observation) {
	forecasts := buildForecastTable(f, k)
	last := forecasts.Rows[len(forecasts.Rows)-1]
	p.latest, p.latestLabel, p.forecast = formatAtScale(latest.value, computeScale(f, 0, k)), latest.label, last[1]
	p.ForecastText = formatText("Ends at %s (%s to %s)", last[1], last[2], last[3])
	if s.hasForecastTables(f) {
		p.Forecasts = forecasts
	}
}

// buildForecastTable lists column k of a forecast, with the precision of its first interval.
func buildForecastTable(f *varfit.Forecast, k int) *table {
	steps := slices.DeleteFunc(list.Range(0, len(f.Labels)), func(step int) bool { return !f.HasValue(step, k) })
	return &table{Head: []string{"", "Forecast", "95%: from", "to"}, TextColumnCount: 1, Rows: list.Map(steps, func(step int) []string {
		scale := computeScale(f, steps[0], k)
		return []string{f.Labels[step], formatAtScale(f.Point.At(step, k), scale), formatAtScale(f.Lower.At(step, k), scale), formatAtScale(f.Upper.At(step, k), scale)}
	})}
}

// computeScale returns the half-width of an interval, or a small share of the forecast if that is 0.
func computeScale(f *varfit.Forecast, step, k int) float64 {
	return cmp.Or(f.Upper.At(step, k)-f.Lower.At(step, k), f.Point.At(step, k)/100) / 2
}

func (s *builder) hasForecastTables(f *varfit.Forecast) bool {
	return len(s.names) <= maxSeriesWithTables && len(s.names)*len(f.Labels) <= maxForecastTableRows
}
