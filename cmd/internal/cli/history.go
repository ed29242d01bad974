package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel/file"
)

type historyFlags struct {
	source  sourceFlags
	out     outputFlags
	plot    plotFlag
	options network.HistoryOptions
}

func historyCommand(a *app) *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "hd MODEL|DATA... --series NAME",
		Short: "Compute the historical decomposition of a series into shocks",
		Long: `Give what each shock has contributed to a series at each date. With the shock (baseline), which is the
path without any shocks, a date's rows sum to the series. Shocks are orthogonal by default. Generalized
shocks overlap, and an instrument identifies only one shock, so those add the row (remainder).`,
		Example: `  varfit hd macro.csv --series unemp --order realgdp,unemp,tbilrate --plot hd.png
  varfit hd macro.csv surprises.csv --series realgdp --instrument surprise --shock tbilrate`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	flags, o := cmd.Flags(), &f.options
	flags.StringSliceVar(&o.Series, "series", nil, "`series` to decompose")
	_ = cmd.MarkFlagRequired("series") // it was just defined
	registerIdentification(cmd, &o.Identification, "orthogonal (default), generalized, or unit for the reduced-form innovations")
	registerInstrument(cmd, &o.Instrument)
	flags.StringVar(&o.Shock, "shock", "", "`series` whose shock --instrument identifies")
	flags.StringVar((*string)(&o.Units), "units", "", "`scale` of the contributions: own (default), percent for 100 × log of logged series, or transformed")
	f.source.register(cmd, "to decompose")
	f.plot.register(cmd, "the largest contributions")
	f.out.register(cmd)
	return cmd
}

func (f *historyFlags) run(a *app, cmd *cobra.Command, args []string) error {
	if err := f.options.Check(); err != nil {
		return usageError{err}
	}
	if err := f.source.requireData(args, "to decompose"); err != nil {
		return err
	}
	analysis, err := a.loadAnalysis(cmd.Context(), &f.source, args, f.options.Instrument)
	if err != nil {
		return err
	}
	history, err := analysis.DecomposeHistory(cmd.Context(), f.options)
	if err != nil {
		return f.source.about(args, err)
	}
	a.note(history.Notes...)
	a.note(append(describeFirstStage(history.FirstStage), history.Shocks)...)
	if err := a.writePlot(&f.plot, func() plot.Figure { return buildHistoryFigure(history) }); err != nil {
		return err
	}
	return a.writeTable(&f.out, buildHistoryTable(history))
}

func buildHistoryTable(h *network.History) file.Table {
	var dates, names, shocks []string
	var contributions []float64
	for _, series := range h.Series {
		dates = append(dates, repeatEach(series.Dates, len(h.Components))...)
		names = append(names, slices.Repeat([]string{series.Name}, len(series.Dates)*len(h.Components))...)
		shocks = append(shocks, slices.Repeat(h.Components, len(series.Dates))...)
		contributions = append(contributions, series.Contributions.RawMatrix().Data...)
	}
	return file.Table{Columns: []file.Column{file.Text("date", dates), file.Text("series", names), file.Text("shock", shocks), file.Floats("contribution", contributions)}}
}

// buildHistoryFigure draws, for each series, the sum of all shocks and the contributions of the largest.
func buildHistoryFigure(h *network.History) plot.Figure {
	const maxLines, maxPanels = 6, 8
	grid, shockCount := plot.Grid{Title: "Historical decomposition", Columns: 1}, len(h.Components)-1
	for _, series := range h.Series[:min(len(h.Series), maxPanels)] {
		columns := list.Map(list.Range(0, shockCount), func(k int) []float64 { return mat.Col(nil, k, series.Contributions) })
		total := make([]float64, len(series.Dates))
		for _, column := range columns {
			floats.Add(total, column)
		}
		lines := list.Map(findLargest(list.Map(columns, func(column []float64) float64 { return floats.Norm(column, 2) }), maxLines),
			func(k int) plot.Series { return plot.Series{Name: h.Components[k], Y: columns[k]} })
		grid.Panels = append(grid.Panels, plot.Chart{Title: series.Name + ", less its baseline", X: plot.Axis{Labels: series.Dates},
			Y: plot.Axis{Title: series.Units, Zero: true}, Width: 900, Height: 360,
			Series: append(lines, plot.Series{Name: "all shocks", Y: total, Color: plot.Black, Style: plot.Dashed})})
	}
	return plot.Captioned{Figure: grid, Caption: "Identification: " + h.Shocks + "."}
}
