package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
)

// backtestFlags are the flags of the backtest command.
type backtestFlags struct {
	fit              fitFlags
	out              outputFlags
	options          backtest.Options
	refit, forecasts string
	benchmark        string
	data             []string
	eachStep         bool
}

func backtestCommand(a *app) *cobra.Command {
	var f backtestFlags
	cmd := &cobra.Command{
		Use:   "backtest MODEL|DATA...",
		Short: "Evaluate forecasts from a rolling origin against benchmarks",
		Long: `Forecast each of the last rows from the rows before it, and compare the forecasts with an
autoregression of each series, the mean, the random walk and the seasonal naive. No row after a
forecast's origin enters its transforms, scaling, tuning or benchmarks.

Each vs_ column is the model's mean squared error over a benchmark's: below 1 the model is better.
cw_p (Clark-West) and dm_p (Diebold-Mariano) test it against the autoregression, and best_dm_p
against the benchmark with the lowest error. A positive statistic favors the model.`,
		Example: `  varfit backtest macro.csv
  varfit backtest macro.csv --last 40 --steps 4 --refit 8 --forecasts forecasts.csv
  varfit backtest prices.csv --window 500 --refit 20
  varfit backtest sales.csv --steps 6 --benchmark current_method.csv
  varfit backtest model.json --data newer.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(args); err != nil {
				return err
			}
			result, err := a.backtest(cmd.Context(), &f, args)
			if err != nil {
				return err
			}
			return a.writeBacktest(&f, result)
		},
	}
	flags, o := cmd.Flags(), &f.options
	flags.IntVar(&o.Last, "last", 0, "`number` of last rows to forecast (default a fifth, or those that a model has not seen)")
	flags.IntVar(&o.Steps, "steps", 1, "`number` of steps ahead of each origin")
	flags.StringVar(&f.refit, "refit", "never", "number of `origins` between fits, or never")
	flags.IntVar(&o.Window, "window", 0, "fit on this `number` of latest rows (default all up to the origin)")
	flags.IntVar(&o.ARLags, "ar-lags", 4, "`order` of the benchmark autoregression")
	flags.Float64Var(&o.Level, "level", 0.95, "`coverage` of the prediction intervals")
	flags.StringVar(&f.forecasts, "forecasts", "", "write every forecast and its actual value to `FILE`")
	flags.StringVar(&f.benchmark, "benchmark", "", "also score your own forecasts in `FILE`, with the columns date, series, step and forecast")
	flags.StringSliceVar(&o.Series, "output-series", nil, "`names` of the series to score; all are still modeled (default all)")
	registerUnitsFlag(cmd, &o.Units)
	flags.StringSliceVar(&f.data, "data", nil, "`FILE` on which to backtest a saved model")
	flags.BoolVar(&f.eachStep, "each-step", false, "score each series at each step too")
	f.fit.register(cmd)
	f.fit.allowSmoothing(cmd)
	f.out.register(cmd)
	return cmd
}

// check completes the options, and rejects invalid ones before any work starts.
func (f *backtestFlags) check(args []string) (err error) {
	if f.refit != "never" {
		if f.options.Refit, err = strconv.Atoi(f.refit); err != nil || f.options.Refit < 1 {
			return usageError{fmt.Errorf("--refit %s: give never, or a number of origins from 1 up", f.refit)}
		}
	}
	if err := f.options.Check(); err != nil {
		return usageError{err}
	}
	if isModel(args[0]) != (f.data != nil) {
		return usageError{errors.New("a saved model holds no data: give either data files, or a model and --data FILE")}
	}
	if f.forecasts != "" && isSameOutput(f.forecasts, f.out.path) {
		return usageError{errors.New("the forecasts and the scores cannot go to the same output; give -o another file")}
	}
	if f.forecasts != "" {
		f.options.RetainedSteps = f.options.Steps
	}
	inputs := slices.Concat(args, f.data, []string{f.benchmark})
	return errors.Join(checkOutput(f.out.path, inputs), checkTableOutput(f.forecasts, inputs))
}

// isSameOutput reports whether two outputs name one file. An empty path is standard output.
func isSameOutput(a, b string) bool {
	a, _ = filepath.Abs(cmp.Or(a, "-"))
	b, _ = filepath.Abs(cmp.Or(b, "-"))
	return a == b
}

func (a *app) backtest(ctx context.Context, f *backtestFlags, paths []string) (result *backtest.Result, err error) {
	o := f.options
	o.Seed = a.seed
	var model *varfit.Model
	var data *panel.Panel
	if f.data == nil {
		o.Fit, data, err = a.prepare(ctx, &f.fit, paths)
	} else if model, _, err = a.modelOrFit(ctx, &f.fit, paths); err == nil {
		paths = f.data
		data, err = a.readPanel(ctx, &f.fit.input, paths...)
	}
	if err != nil {
		return nil, err
	}
	if f.benchmark != "" {
		if o.External, err = a.readExternalForecasts(ctx, f, data); err != nil {
			return nil, err
		}
	}
	var finish func()
	o.Progress, finish = a.progress()
	defer finish()
	o.Remote, _ = a.remotes(o.Progress)
	if model == nil {
		result, err = backtest.Run(ctx, data, o)
	} else {
		result, err = backtest.RunModel(ctx, model, data, o)
	}
	return result, about(paths, err)
}

// writeBacktest writes the forecasts and the scores. The verdict follows a table on the screen, and is otherwise a note.
func (a *app) writeBacktest(f *backtestFlags, r *backtest.Result) error {
	a.note(r.Notes...)
	if f.forecasts != "" {
		if err := a.writeTableTo(f.forecasts, buildBacktestForecastTable(r)); err != nil {
			return err
		}
	}
	if err := a.writeTable(&f.out, buildScoreTable(r, f.eachStep)); err != nil {
		return err
	}
	if format, _ := f.out.resolveFormat(); format != file.Aligned || !isSameOutput(f.out.path, "-") {
		a.note(r.Verdict())
		return nil
	}
	_, err := fmt.Fprintf(a.stdout, "\n%s\n", r.Verdict())
	return err
}
