package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel/file"
)

type newsFlags struct {
	input             inputFlags
	horizon           horizonFlags
	options           varfit.NewsOptions
	out               outputFlags
	previous, current []string
	date              string
}

func newsCommand(a *app) *cobra.Command {
	var f newsFlags
	cmd := &cobra.Command{
		Use:   "news MODEL --previous-data OLD --data NEW --series NAME --date DATE",
		Short: "Attribute a forecast's revision to new and revised values",
		Long: `Decompose the revision of one forecast or nowcast between two vintages of the data. There is a row
for each new or revised value. Its impact is its weight in the forecast times its surprise, actual
less expected, and the impacts sum to the revision.`,
		Example: `  varfit news model.json --previous-data may.csv --data june.csv --series gdp --date 2024Q2 --units annualized`,
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.runNews(cmd.Context(), &f, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.previous, "previous-data", nil, "data `FILE` of the earlier vintage")
	flags.StringSliceVar(&f.current, "data", nil, "data `FILE` of the later vintage")
	flags.StringVar(&f.options.Series, "series", "", "`name` of the series that is forecast")
	flags.StringVar(&f.date, "date", "", "`date` that is forecast; a row number if undated")
	for _, name := range []string{"previous-data", "data", "series", "date"} {
		_ = cmd.MarkFlagRequired(name) // it was just defined
	}
	registerUnitsFlag(cmd, &f.options.Units)
	f.horizon.registerFuture(cmd)
	f.input.register(cmd)
	f.out.register(cmd)
	return cmd
}

func (a *app) runNews(ctx context.Context, f *newsFlags, path string) error {
	if !isModel(path) {
		return usageError{fmt.Errorf("%s is not a model; news compares two vintages under one model, which 'varfit fit' saves", path)}
	}
	model, err := load(a, path, varfit.Load)
	if err != nil {
		return err
	}
	options := f.options
	f.input.options.Regressors = model.Exogenous
	if err := f.parseDate(ctx, model, &options); err != nil {
		return usageError{err}
	}
	if options.Future, err = a.readFuture(ctx, &f.horizon, &f.input, model); err != nil {
		return err
	}
	previous, err := a.readModelData(ctx, f.input, model, f.previous)
	if err != nil {
		return err
	}
	current, err := a.readModelData(ctx, f.input, model, f.current)
	if err != nil {
		return err
	}
	news, err := model.ComputeNews(ctx, previous, current, options)
	if err != nil {
		return about(slices.Concat([]string{path}, f.current), err)
	}
	a.note(news.Notes...)
	a.note(fmt.Sprintf("the forecast of %s at %s moves from %.6g to %.6g", options.Series, news.Label, news.Previous, news.Current))
	return a.writeTable(&f.out, buildNewsTable(news.Releases))
}

// parseDate sets the options' Date, or their Number if the model is undated.
func (f *newsFlags) parseDate(ctx context.Context, model *varfit.Model, o *varfit.NewsOptions) (err error) {
	if model.Origin.Clock.Time == "" {
		if o.Number, err = strconv.ParseFloat(f.date, 64); err != nil {
			return fmt.Errorf("--date is %s; it must be a row number, since the model is undated", f.date)
		}
		return nil
	}
	read, err := f.input.readOptions()
	if err != nil {
		return err
	}
	parsed, err := parseCells(ctx, []string{f.date}, file.Options{Index: "cell", Dates: read.Dates})
	if err != nil || parsed.Index.Times == nil {
		return fmt.Errorf("--date is %s; it must be a date, such as %s", f.date, model.Origin.Clock.Label(1))
	}
	o.Date = parsed.Index.Times[0]
	return nil
}

func buildNewsTable(releases []varfit.Release) file.Table {
	type release = varfit.Release
	return file.Table{Columns: []file.Column{
		file.Text("date", list.Map(releases, func(r release) string { return r.Label })),
		file.Text("series", list.Map(releases, func(r release) string { return r.Series })),
		file.Floats("actual", list.Map(releases, func(r release) float64 { return r.Actual })),
		file.Floats("expected", list.Map(releases, func(r release) float64 { return r.Expected })),
		file.Floats("impact", list.Map(releases, func(r release) float64 { return r.Impact })),
	}}
}
