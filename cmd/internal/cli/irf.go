package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel/file"
)

type irfFlags struct {
	source  sourceFlags
	out     outputFlags
	plot    plotFlag
	options network.ResponseOptions
}

func irfCommand(a *app) *cobra.Command {
	var f irfFlags
	cmd := &cobra.Command{
		Use:   "irf MODEL|DATA...",
		Short: "Compute impulse responses, with bootstrap confidence bands",
		Long: `Give each series' response to a shock in each, from the impact at step 0. A shock is one standard
deviation unless --shock-size is given. Responses are in the series' own units: a relative change in a
logged series is applied to its last level. The bands come from a block bootstrap or, for a saved
model without --data, from series that it simulates.`,
		Example: `  varfit irf macro.csv --shock tbilrate --shock-size 0.25 --steps 20 --units percent --plot irf.png
  varfit irf model.json --data macro.csv --order realgdp,cpi,tbilrate --cumulative
  varfit irf macro.csv surprises.csv --instrument surprise --shock tbilrate`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	flags, o := cmd.Flags(), &f.options
	flags.IntVar(&o.Steps, "steps", network.DefaultSteps, "`number` of steps after the impact")
	flags.StringSliceVar(&o.From, "shock", nil, "`series` to shock (default all)")
	flags.StringSliceVar(&o.To, "response", nil, "`series` whose responses to give (default all)")
	registerIdentification(cmd, &o.Identification, "generalized (default), orthogonal, or unit to move the shocked series alone by 1")
	registerInstrument(cmd, &o.Instrument)
	flags.Float64Var(&o.ShockSize, "shock-size", 0, "`amount` by which the shocked series moves on impact, in --units (default one standard deviation)")
	flags.StringVar((*string)(&o.Units), "units", "", "`scale` of the responses: own (default), percent for logged series, or transformed")
	flags.BoolVar(&o.Cumulative, "cumulative", false, "sum each response over the steps so far")
	flags.Float64Var(&o.Level, "level", network.DefaultLevel, "`coverage` of the bands")
	flags.IntVar(&o.Resamples, "resamples", network.DefaultBootstrap, "`number` of bootstrap samples; 0 gives no bands")
	f.source.register(cmd, "to estimate from")
	f.plot.register(cmd, "the largest responses")
	f.out.register(cmd)
	return cmd
}

func (f *irfFlags) run(a *app, cmd *cobra.Command, args []string) error {
	o := f.options
	o.Resamples, o.Seed = convertResamples(o.Resamples), a.seed
	if cmd.Flags().Changed("shock-size") && o.ShockSize == 0 {
		return usageError{errors.New("--shock-size is 0; it must be positive or negative")}
	}
	if err := o.Check(); err != nil {
		return usageError{err}
	}
	if err := f.source.requireData(args, "for the instrument"); err != nil && o.Instrument != "" {
		return err
	}
	analysis, err := a.loadAnalysis(cmd.Context(), &f.source, args, o.Instrument)
	if err != nil {
		return err
	}
	var finish func()
	o.Progress, finish = a.progress()
	r, err := analysis.ComputeResponses(cmd.Context(), o)
	finish()
	if err != nil {
		return f.source.about(args, err)
	}
	a.note(slices.Concat(r.Notes, describeFirstStage(r.FirstStage))...)
	if f.source.lacksData(args) && o.Resamples != network.NoResamples {
		a.note("give --data FILE to estimate the responses and their bands from the data")
	}
	if r.Order != nil {
		a.note(r.Shocks)
	}
	table, err := buildResponseTable(r)
	if err != nil {
		return err
	}
	if err := a.writePlot(&f.plot, func() plot.Figure { return buildResponseFigure(r, o) }); err != nil {
		return err
	}
	return a.writeTable(&f.out, table)
}

// appendPairValues appends one pair's entry of each of count matrices, or NaN if there are none.
func appendPairValues(values []float64, matrices []*mat.Dense, count, from, to int) []float64 {
	for k := range count {
		value := math.NaN()
		if matrices != nil {
			value = matrices[k].At(from, to)
		}
		values = append(values, value)
	}
	return values
}

// buildPairTable returns a table with a row for each cause, effect and value of index, and a column for each list of matrices.
func buildPairTable(from, to []string, index func(pairCount int) file.Column, count int, names []string, matrices ...[]*mat.Dense) (file.Table, error) {
	const bytesPerRow = 64
	rowCount := len(from) * len(to) * count
	if err := limit.Check(bytesPerRow*float64(rowCount), fmt.Sprintf("a table of %d rows", rowCount)); err != nil {
		return file.Table{}, err
	}
	columns := []file.Column{file.Text("from", repeatEach(from, len(to)*count)), file.Text("to", slices.Repeat(repeatEach(to, count), len(from))), index(len(from) * len(to))}
	for k, name := range names {
		values := make([]float64, 0, rowCount)
		for pair := range len(from) * len(to) {
			values = appendPairValues(values, matrices[k], count, pair/len(to), pair%len(to))
		}
		columns = append(columns, file.Floats(name, values))
	}
	return file.Table{Columns: columns}, nil
}

func buildResponseTable(r *network.Responses) (file.Table, error) {
	steps := func(pairCount int) file.Column {
		return file.Ints("step", slices.Repeat(list.Range(0, len(r.Point)), pairCount))
	}
	return buildPairTable(r.From, r.To, steps, len(r.Point), []string{"response", "lower", "upper"}, r.Point, r.Lower, r.Upper)
}

// buildResponseFigure draws a panel for each response or, if there are too many, for the largest.
func buildResponseFigure(r *network.Responses, o network.ResponseOptions) plot.Figure {
	pairs, columnCount, suffix := selectPanels(r.From, r.To, r.Sizes.RawMatrix().Data)
	grid := plot.Grid{Title: "Impulse responses", Columns: columnCount}
	if o.Cumulative {
		grid.Title = "Cumulative impulse responses"
	}
	if r.Lower != nil {
		grid.Title += fmt.Sprintf(", with %.4g%% bands", 100*o.Level)
	}
	grid.Title += suffix
	for _, pair := range pairs {
		i, j := pair/len(r.To), pair%len(r.To)
		getPath := func(byStep []*mat.Dense) []float64 { return appendPairValues(nil, byStep, len(r.Point), i, j) }
		grid.Panels = append(grid.Panels, plot.Chart{Title: r.From[i] + " → " + r.To[j], X: plot.Axis{Title: "step", Whole: true}, Y: plot.Axis{Title: r.Units[j], Zero: true},
			Series: []plot.Series{{Y: getPath(r.Point)}}, Bands: []plot.Band{{Lower: getPath(r.Lower), Upper: getPath(r.Upper)}}})
	}
	return plot.Captioned{Figure: grid, Caption: "Identification: " + r.Shocks + "."}
}
