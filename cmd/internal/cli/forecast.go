package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/cmd/internal/report"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
)

// horizonFlags say how far a command forecasts, and with what exogenous values.
type horizonFlags struct {
	steps  int
	future string
}

func (f *horizonFlags) register(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.steps, "steps", 12, "`number` of steps ahead")
	f.registerFuture(cmd)
}

func (f *horizonFlags) registerFuture(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.future, "future", "", "`FILE` of the exogenous series' future values")
}

func (f *horizonFlags) check(options varfit.ForecastOptions) error {
	if err := options.Check(f.steps); err != nil {
		return usageError{err}
	}
	return nil
}

// readFuture reads --future for a model, and returns nil if it was not given. Dates have the order that input gives the data's.
func (a *app) readFuture(ctx context.Context, f *horizonFlags, input *inputFlags, model *varfit.Model) (*panel.Panel, error) {
	if f.future == "" {
		return nil, nil
	}
	options := file.Options{Regressors: slices.Concat(model.Options.Exogenous, model.Exogenous)}
	return a.readPanel(ctx, &inputFlags{options: options, dayFirst: input.dayFirst, monthFirst: input.monthFirst}, f.future)
}

type forecastFlags struct {
	source  sourceFlags
	horizon horizonFlags
	options varfit.ForecastOptions
	out     outputFlags
	plot    plotFlag
	plotted []string

	conditions string
	pathsFile  string
	pathCount  int
}

const defaultPathCount = 1000

// maxFanCharts is the number of series that --plot draws unless they are named.
const maxFanCharts = 36

func forecastCommand(a *app) *cobra.Command {
	var flags forecastFlags
	cmd := &cobra.Command{
		Use:   "forecast MODEL|DATA...",
		Short: "Forecast every series, with intervals",
		Long: `Forecast every series in its own units, with prediction intervals. Data is fitted first.
Through a log, the forecast is the median.`,
		Example: `  varfit forecast macro.csv --steps 8 --plot forecasts.png
  varfit forecast model.json --level 0.8 -o forecasts.xlsx
  varfit forecast model.json --conditions scenario.csv --units yoy
  varfit forecast model.json --data newer.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.forecast(cmd.Context(), &flags, args) },
	}
	registerDistributionFlags(cmd, &flags.options)
	cmd.Flags().StringVar(&flags.conditions, "conditions", "", "`FILE` of future values to condition on, by date; an empty cell is unconstrained")
	cmd.Flags().StringVar(&flags.pathsFile, "sample-paths", "", "write draws from the joint predictive distribution to `FILE`")
	cmd.Flags().IntVar(&flags.pathCount, "path-count", defaultPathCount, "`number` of draws for --sample-paths")
	cmd.Flags().StringSliceVar(&flags.plotted, "plot-series", nil, fmt.Sprintf("`names` of the series that --plot draws (default the first %d)", maxFanCharts))
	flags.horizon.register(cmd)
	flags.source.register(cmd, "to forecast from its end without fitting again")
	flags.source.allowSmoothing(cmd)
	flags.out.register(cmd)
	flags.plot.register(cmd, "each forecast after the series' recent past")
	return cmd
}

// registerDistributionFlags adds the flags that say what to report of a predictive distribution.
func registerDistributionFlags(cmd *cobra.Command, o *varfit.ForecastOptions) {
	cmd.Flags().Float64Var(&o.Level, "level", 0.95, "`coverage` of the intervals")
	cmd.Flags().Float64SliceVar(&o.Quantiles, "quantiles", nil, "`probabilities` of further quantiles, which become columns such as q0.1")
	cmd.Flags().Lookup("quantiles").DefValue = "" // or the help shows []
	cmd.Flags().StringSliceVar(&o.Series, "output-series", nil, "`names` of the series to print; all are still modeled")
	registerUnitsFlag(cmd, &o.Units)
}

func registerUnitsFlag(cmd *cobra.Command, units *varfit.Units) {
	cmd.Flags().StringVar((*string)(units), "units", string(varfit.UnitsLevel), "`quantity` to report: level, change, or in percent growth, annualized or yoy")
}

// loadModelAtEnd returns the fitted or saved model with its origin at the end of any --data, and the data, which is nil for a saved model alone.
func (a *app) loadModelAtEnd(ctx context.Context, f *sourceFlags, paths []string) (*varfit.Model, *panel.Panel, error) {
	if !isModel(paths[0]) {
		return a.modelAndData(ctx, f, paths)
	}
	model, data, err := a.modelOrFit(ctx, &f.fitFlags, paths)
	if err != nil {
		return nil, nil, err
	}
	if f.data != nil {
		if data, err = a.readModelData(ctx, f.input, model, f.data); err != nil {
			return nil, nil, err
		}
		if model, err = model.MovedTo(data); err != nil {
			return nil, nil, about(f.data, err)
		}
	}
	if ended := model.DescribeEnded(); ended != "" {
		a.note(ended)
	}
	return model, data, nil
}

// readModelData reads a saved model's data. It requests the model's series by name, because the reader
// otherwise drops one that has no value yet, as in a file of only the newest row. If that fails, as
// where a lower-frequency series is absent, it reads all series. A stream can be read only once.
func (a *app) readModelData(ctx context.Context, input inputFlags, model *varfit.Model, paths []string) (*panel.Panel, error) {
	if input.options.Columns == nil && !slices.ContainsFunc(paths, isStream) {
		named := input
		named.options.Columns = slices.Concat(model.Names(), model.ListLowerFrequency(), model.Exogenous)
		if data, err := a.readPanel(ctx, &named, paths...); err == nil {
			return data, nil
		}
	}
	return a.readPanel(ctx, &input, paths...)
}

// isStream reports whether path is anything but a regular file, such as standard input or a pipe.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err != nil || !info.Mode().IsRegular()
}

func (a *app) forecast(ctx context.Context, f *forecastFlags, paths []string) error {
	options := f.options
	options.Seed = a.seed
	if f.pathsFile != "" {
		options.PathCount = f.pathCount
		if err := checkTableOutput(f.pathsFile, slices.Concat(paths, f.source.data)); err != nil {
			return err
		}
		if f.pathsFile == f.out.path {
			return usageError{errors.New("--sample-paths and -o name the same file")}
		}
	}
	if err := f.horizon.check(options); err != nil {
		return err
	}
	if f.plotted != nil && f.plot.path == "" {
		return usageError{errors.New("--plot-series goes with --plot")}
	}
	var err error
	if f.conditions != "" {
		input := inputFlags{dayFirst: f.source.input.dayFirst, monthFirst: f.source.input.monthFirst}
		if options.Conditions, err = a.readPanel(ctx, &input, f.conditions); err != nil {
			return err
		}
	}
	model, data, err := a.loadModelAtEnd(ctx, &f.source, paths)
	if err != nil {
		return err
	}
	if options.Future, err = a.readFuture(ctx, &f.horizon, &f.source.input, model); err != nil {
		return err
	}
	forecast, err := model.Forecast(ctx, f.horizon.steps, options)
	if err != nil {
		return about(paths, err)
	}
	a.note(forecast.Notes...)
	if err := a.plotForecast(f, model, data, forecast); err != nil {
		return err
	}
	if f.pathsFile != "" {
		if err := a.writeTableTo(f.pathsFile, buildPathTable(forecast)); err != nil {
			return err
		}
	}
	return a.writeTable(&f.out, buildForecastTable(forecast, options.Quantiles))
}

func (a *app) plotForecast(f *forecastFlags, model *varfit.Model, data *panel.Panel, forecast *varfit.Forecast) error {
	if f.plot.path == "" {
		return nil
	}
	names := f.plotted
	if names == nil {
		if names = forecast.Names; len(names) > maxFanCharts {
			a.note(fmt.Sprintf("the plot shows the first %d of %d series; --plot-series names others", maxFanCharts, len(names)))
			names = names[:maxFanCharts]
		}
	}
	chosen, err := panel.Find(forecast.Names, names)
	if err != nil {
		return usageError{fmt.Errorf("--plot-series: %w", err)}
	}
	charts, err := report.FanCharts(model, data, forecast)
	if err != nil {
		return err
	}
	grid := plot.Grid{Title: fmt.Sprintf("Forecasts with %.6g%% intervals", 100*forecast.Level)}
	if forecast.Units != varfit.UnitsLevel {
		grid.Title += fmt.Sprintf(" (%s)", forecast.Units)
	}
	for _, k := range chosen {
		grid.Panels = append(grid.Panels, charts[k])
	}
	return a.writePlot(&f.plot, func() plot.Figure { return grid })
}

// buildKeyColumns returns the date, series and step of each cell of a forecast, series by series, each repeated count times.
func buildKeyColumns(f *varfit.Forecast, count int) []file.Column {
	var dates, names []string
	var steps []int
	for column, name := range f.Names {
		for step, date := range f.Labels {
			for k := 0; k < count && f.HasValue(step, column); k++ {
				dates, names, steps = append(dates, date), append(names, name), append(steps, step+1)
			}
		}
	}
	return []file.Column{file.Text("date", dates), file.Text("series", names), file.Ints("step", steps)}
}

// flattenBySeries returns the cells of matrices (steps × series) in the order of buildKeyColumns.
func flattenBySeries(f *varfit.Forecast, matrices ...*mat.Dense) (values []float64) {
	stepCount, seriesCount := matrices[0].Dims()
	for j := range seriesCount {
		for step := range stepCount {
			for k := 0; k < len(matrices) && f.HasValue(step, j); k++ {
				values = append(values, matrices[k].At(step, j))
			}
		}
	}
	return values
}

func buildForecastTable(f *varfit.Forecast, probabilities []float64) file.Table {
	columns := append(buildKeyColumns(f, 1),
		file.Floats("forecast", flattenBySeries(f, f.Point)), file.Floats("lower", flattenBySeries(f, f.Lower)), file.Floats("upper", flattenBySeries(f, f.Upper)))
	return file.Table{Columns: append(columns, buildQuantileColumns(probabilities, func(k int) []float64 { return flattenBySeries(f, f.Quantiles[k]) })...)}
}

// buildQuantileColumns returns a column for each distinct probability. getValues takes its index.
func buildQuantileColumns(probabilities []float64, getValues func(k int) []float64) (columns []file.Column) {
	for k, probability := range probabilities {
		if !slices.Contains(probabilities[:k], probability) {
			columns = append(columns, file.Floats("q"+strconv.FormatFloat(probability, 'f', -1, 64), getValues(k)))
		}
	}
	return columns
}

func buildPathTable(f *varfit.Forecast) file.Table {
	values := flattenBySeries(f, f.Paths...)
	numbers := slices.Repeat(list.Range(1, len(f.Paths)+1), len(values)/len(f.Paths))
	return file.Table{Columns: append(buildKeyColumns(f, len(f.Paths)), file.Ints("path", numbers), file.Floats("value", values))}
}
