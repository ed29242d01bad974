package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/cmd/internal/report"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

func pathCommand(a *app) *cobra.Command {
	var flags fitFlags
	var out outputFlags
	var grid regress.Grid
	var coefs string
	var picture plotFlag
	cmd := &cobra.Command{
		Use:   "path DATA...",
		Short: "Fit along a grid of lambdas",
		Long: `Fit the convex estimator along one geometric grid of lambdas for all equations, down from the
smallest lambda that leaves every penalized coefficient zero. gap is the worst relative duality gap.`,
		Example: `  varfit path macro.csv --lags 2 --plot path.svg
  varfit path series.npy --plain --lags 1 --lambdas 50 --min-ratio 0.01 --coefs path.npy`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format, _ := file.FormatOf(coefs); coefs != "" && (format != file.NPY || coefs == out.path) {
				return usageError{errors.New("--coefs needs a .npy file of its own")}
			}
			if grid.Count < 1 {
				return usageError{errors.New("--lambdas must be at least 1")}
			}
			if err := checkOutput(coefs, args); err != nil {
				return err
			}
			options, data, err := a.prepare(cmd.Context(), &flags, args)
			if err != nil {
				return err
			}
			const mostSeriesTraced = 500 // with more, every lambda's coefficients take too much memory to keep for a plot
			grid.KeepCoefficients = coefs != "" || picture.path != "" && len(data.Names) <= mostSeriesTraced
			var finish func()
			options.Regression.Progress, finish = a.progress()
			points, notes, err := varfit.Path(cmd.Context(), data, options, grid)
			if finish(); err != nil {
				return about(args, err)
			}
			a.note(notes...)
			if coefs != "" {
				if err := a.writeFile(coefs, func(w io.Writer) error { return writeStack(w, points) }); err != nil {
					return err
				}
			}
			if err := a.writePlot(&picture, func() plot.Figure { return report.PathCharts(points, modelled(data.Names, options.Exogenous)) }); err != nil {
				return err
			}
			return a.writeTable(&out, pathTable(points, options.Regression.Structure))
		},
	}
	cmd.Flags().IntVar(&grid.Count, "lambdas", 50, "`number` of lambdas")
	cmd.Flags().Float64Var(&grid.MinRatio, "min-ratio", 0, "`ratio` of the last lambda to the first (default 0.01, or 0.05 with more predictors than rows)")
	cmd.Flags().StringVar(&coefs, "coefs", "", "write every lambda's matrix Γ, stacked by rows, to `FILE`.npy")
	flags.register(cmd)
	out.register(cmd)
	picture.register(cmd, "the coefficients, their number and the objective against lambda")
	return cmd
}

// modelled returns the names that are not of exogenous series.
func modelled(names, exogenous []string) (series []string) {
	given, _ := panel.Find(names, exogenous) // the fit has accepted them
	for j, name := range names {
		if !slices.Contains(given, j) {
			series = append(series, name)
		}
	}
	return series
}

func writeStack(w io.Writer, points []regress.PathPoint) error {
	first := points[0].Coefficients
	if err := file.WriteNPYHeader(w, len(points)*first.Predictors, len(first.Intercept)); err != nil {
		return err
	}
	for _, point := range points {
		if err := file.WriteNPYRows(w, point.Coefficients.Total()); err != nil {
			return err
		}
	}
	return nil
}

func pathTable(points []regress.PathPoint, structure regress.Structure) file.Table {
	var first, last, objective, gap []float64
	var nonzeros, rank []int
	for _, p := range points {
		first, last = append(first, p.Lambda[0]), append(last, p.Lambda[len(p.Lambda)-1])
		nonzeros, rank = append(nonzeros, p.Nonzeros), append(rank, p.Rank)
		objective, gap = append(objective, p.Objective), append(gap, p.Gap)
	}
	columns := []file.Column{file.Floats("lambda", first), file.Ints("nonzeros", nonzeros), file.Floats("objective", objective), file.Floats("gap", gap)}
	if structure.CountParts() == 2 {
		columns = append(columns, file.Floats("lambda2", last))
	}
	if structure.GetDescriptor().HasLowRank {
		columns = append(columns, file.Ints("rank", rank))
	}
	return file.Table{Columns: columns}
}
