package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/summary"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

func regressCommand(a *app) *cobra.Command {
	var flags regressionFlags
	var input inputFlags
	var out summaryFlags
	cmd := &cobra.Command{
		Use:   "regress X Y",
		Short: "Fit a multi-task regression of Y's columns on X's",
		Long: `Regress every column of Y on the columns of X, whose rows are independent cases. Whatever the
flags leave open is chosen by K-fold validation. --columns selects among the predictors.`,
		Example: `  varfit regress genes.csv traits.csv -o model.json
  varfit regress x.npy y.npy --structure lowrank --folds 10`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, groups, err := flags.parse(cmd.Context(), a)
			if err != nil {
				return err
			}
			if err := options.Check(); err != nil {
				return usageError{err}
			}
			if err := out.check(args); err != nil {
				return err
			}
			x, y, err := a.readCases(cmd.Context(), input, args[0], args[1])
			if err != nil {
				return err
			}
			if groups != nil {
				if options.Labels, err = regress.LookupLabels(x.Names, groups); err != nil {
					return about([]string{flags.groups}, err)
				}
			}
			design, err := regress.NewDesign(x.Values, y.Values)
			if err != nil {
				return about(args, err)
			}
			design.Name = func(i int) string { return x.Names[i] }
			var finish func()
			options.Progress, finish = a.progress()
			result, err := regress.FitDesign(cmd.Context(), design, options)
			if finish(); err != nil {
				return about(args, err)
			}
			result.PredictorNames, result.ResponseNames = x.Names, y.Names
			return a.finishFit(&out, result.Save, summary.DescribeRegression(result))
		},
	}
	flags.define()
	cmd.Flags().AddFlagSet(flags.set)
	input.register(cmd)
	out.register(cmd)
	return cmd
}

// readCases reads predictors and responses, and rejects them if their row labels differ.
func (a *app) readCases(ctx context.Context, input inputFlags, xPath, yPath string) (x, y *panel.Panel, err error) {
	x, err = a.readMatrix(ctx, &input, xPath)
	if err != nil {
		return nil, nil, err
	}
	input.options.Columns = nil
	y, err = a.readMatrix(ctx, &input, yPath)
	if err != nil {
		return nil, nil, err
	}
	if caseCount := x.Values.RawMatrix().Rows; y.Values.RawMatrix().Rows < caseCount && yPath != "-" {
		input.options.KeepEmptyRows = true // the first or last cases may have no observed response
		padded, err := a.readMatrix(ctx, &input, yPath)
		if err == nil && padded.Values.RawMatrix().Rows == caseCount {
			y = padded
		}
	}
	if xs, ys := rowLabels(x), rowLabels(y); len(xs) == len(ys) && !slices.Equal(xs, ys) {
		t := 0
		for xs[t] == ys[t] {
			t++
		}
		return nil, nil, fmt.Errorf("row %d is %s in %s and %s in %s; the files must list the same cases in the same order", t+1, xs[t], xPath, ys[t], yPath)
	}
	return x, y, nil
}

// rowLabels returns the labels of a matrix's rows, or nil if its file had none.
func rowLabels(p *panel.Panel) []string {
	if p.Index.Times == nil && p.Index.Texts == nil && p.Index.Numbers == nil {
		return nil
	}
	return p.Labels()
}

func predictCommand(a *app) *cobra.Command {
	var input inputFlags
	var out outputFlags
	cmd := &cobra.Command{
		Use:     "predict MODEL X",
		Short:   "Predict the responses for new rows, from a model that regress saved",
		Long:    "Predict the responses for new rows of predictors, which are matched to the model's by name.",
		Example: "  varfit predict model.json new.csv -o predictions.csv",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := load(a, args[0], regress.Load)
			if err != nil {
				return err
			}
			input.options.KeepEmptyRows = true // so that each input row has its output row
			x, err := a.readMatrix(cmd.Context(), &input, args[1])
			if err != nil {
				return err
			}
			predictors, responses := getRegressionNames(result)
			if unnamed := slices.Equal(x.Names, panel.DefaultNames(len(x.Names))); !unnamed {
				if x, err = x.Select(predictors); err != nil {
					return about(args[1:], err)
				}
			}
			y, err := result.Predict(x.Values)
			if err != nil {
				return about(args[1:], err)
			}
			return a.writeTable(&out, buildLabeledTable("index", rowLabels(x), y, responses))
		},
	}
	input.register(cmd)
	out.register(cmd)
	return cmd
}
