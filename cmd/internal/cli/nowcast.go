package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel/file"
)

type nowcastFlags struct {
	source  sourceFlags
	horizon horizonFlags
	options varfit.ForecastOptions
	out     outputFlags
}

func nowcastCommand(a *app) *cobra.Command {
	var flags nowcastFlags
	cmd := &cobra.Command{
		Use:   "nowcast MODEL|DATA...",
		Short: "Estimate the values that are not yet published",
		Long: `Estimate the ragged edge: each cell after a series' last value, and each lower-frequency series'
periods up to the one that holds the last row. Every estimate is conditional on all published values
of the rows' own frequency.`,
		Example: `  varfit nowcast monthly.csv quarterly.csv --units annualized --output-series gdp
  varfit nowcast model.json --data latest.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runNowcast(cmd.Context(), &flags, args) },
	}
	registerDistributionFlags(cmd, &flags.options)
	flags.horizon.registerFuture(cmd)
	flags.source.register(cmd, "to estimate its ragged edge without fitting again")
	flags.source.allowSmoothing(cmd)
	flags.out.register(cmd)
	return cmd
}

func (a *app) runNowcast(ctx context.Context, f *nowcastFlags, paths []string) error {
	options := f.options
	options.Seed = a.seed
	if err := options.Check(1); err != nil {
		return err
	}
	model, _, err := a.loadModelAtEnd(ctx, &f.source, paths)
	if err != nil {
		return err
	}
	if options.Future, err = a.readFuture(ctx, &f.horizon, &f.source.input, model); err != nil {
		return err
	}
	nowcast, err := model.Nowcast(ctx, options)
	if err != nil {
		return about(paths, err)
	}
	a.note(nowcast.Notes...)
	if len(nowcast.Estimates) == 0 {
		a.note("there is nothing to estimate: every series has a value up to " + model.Origin.Clock.Label(0))
	}
	return a.writeTable(&f.out, buildNowcastTable(nowcast.Estimates, options.Quantiles))
}

func buildNowcastTable(estimates []varfit.Estimate, probabilities []float64) file.Table {
	type estimate = varfit.Estimate
	return file.Table{Columns: append([]file.Column{
		file.Text("date", list.Map(estimates, func(e estimate) string { return e.Label })),
		file.Text("series", list.Map(estimates, func(e estimate) string { return e.Series })),
		file.Floats("estimate", list.Map(estimates, func(e estimate) float64 { return e.Point })),
		file.Floats("lower", list.Map(estimates, func(e estimate) float64 { return e.Lower })),
		file.Floats("upper", list.Map(estimates, func(e estimate) float64 { return e.Upper })),
	}, buildQuantileColumns(probabilities, func(k int) []float64 {
		return list.Map(estimates, func(e estimate) float64 { return e.Quantiles[k] })
	})...)}
}
