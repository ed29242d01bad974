package report

import (
	"context"
	"html/template"
	"math"
	"slices"
)

// seriesSummary is what the report knows of one series: its card, and its row in the last table.
type seriesSummary struct {
	Name         string
	Chart        template.HTML
	ForecastText string   // the forecast in a line
	Details      []string // from the other sections
	Forecasts    *table

	latest, forecast    string  // the last observed value and the last forecast
	latestLabel         string  // the date of latest, if it precedes the forecast origin
	versusAR, mase, net float64 // NaN where not known
	diagnostics
}

// Beyond these sizes, cards lose their tables and then their charts, to keep the page small.
const (
	maxSeriesWithTables  = 1000
	maxForecastTableRows = 200_000 // over all series
	maxSeriesWithCharts  = 2000
)

// writeSeriesTable shows the table of every series.
func (s *builder) writeSeriesTable(_ context.Context, out *section) error {
	columns := []struct {
		head string
		cell func(j int, p seriesSummary) string
	}{
		{"Series", func(_ int, p seriesSummary) string { return p.Name }},
		{"Transform", func(j int, _ seriesSummary) string { return s.Model.Series[j].Transform.String() }},
		{"Latest", func(_ int, p seriesSummary) string { return p.latest }},
		{"Observed on", func(_ int, p seriesSummary) string { return p.latestLabel }},
		{"Last forecast", func(_ int, p seriesSummary) string { return p.forecast }},
		{"R² in sample", func(j int, _ seriesSummary) string { return formatFixed(s.Model.RSquared[j], 2) }},
		{"Error ÷ AR's", func(_ int, p seriesSummary) string { return formatFixed(p.versusAR, 2) }},
		{"MASE", func(_ int, p seriesSummary) string { return formatFixed(p.mase, 2) }},
		{"Net spillover", func(_ int, p seriesSummary) string { return formatFixed(p.net, 1) }},
		{"Ljung-Box p", func(_ int, p seriesSummary) string { return formatPValue(p.ljungBoxP) }},
		{"McLeod-Li p", func(_ int, p seriesSummary) string { return formatPValue(p.mcLeodLiP) }},
		{"Excess kurtosis", func(_ int, p seriesSummary) string { return formatFixed(p.excessKurtosis, 1) }},
	}
	all := table{TextColumnCount: 2, BySeries: true, Rows: make([][]string, len(s.series))}
	for _, column := range columns {
		cells := make([]string, len(s.series))
		for j, p := range s.series {
			cells[j] = column.cell(j, p)
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && cell != formatFixed(math.NaN(), 0) }) {
			continue
		}
		all.Head = append(all.Head, column.head)
		for j, cell := range cells {
			all.Rows[j] = append(all.Rows[j], cell)
		}
	}
	out.addParagraph("Every series, with its figures from the sections above. The search box filters this table too.")
	out.addTable(all)
	return nil
}
