package cli

import (
	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel/file"
)

func compareCommand(a *app) *cobra.Command {
	var flags fitFlags
	var out outputFlags
	cmd := &cobra.Command{
		Use:   "compare TRUTH MODEL|DATA...",
		Short: "Score a fit against a known model: error, true positives, false alarms and rank",
		Long: `Score a fit's coefficients against those of a saved model, such as the truth from 'varfit simulate'.
Data is fitted first, with no transform unless --transform gives one. Series are matched by name.`,
		Example: `  varfit simulate --series 100 -o data.csv --truth truth.json
  varfit compare truth.json data.csv
  varfit compare truth.json model.json --format json`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			truth, err := load(a, args[0], varfit.Load)
			if err != nil {
				return err
			}
			if flags.transforms == nil {
				flags.transforms = []string{"none"}
			}
			fit, _, err := a.modelOrFit(cmd.Context(), &flags, args[1:])
			if err != nil {
				return err
			}
			c, err := varfit.Compare(fit, truth)
			if err != nil {
				return about(args, err)
			}
			return a.writeTable(&out, comparisonTable(c, fit, truth))
		},
	}
	flags.register(cmd)
	out.register(cmd)
	return cmd
}

func comparisonTable(c varfit.Comparison, fit, truth *varfit.Model) file.Table {
	var names []string
	var values []float64
	add := func(name string, value float64) { names, values = append(names, name), append(values, value) }
	add("error", c.Error)
	add("relative error", c.Relative)
	if truth.Rank() > 0 && truth.Nonzeros() > 0 {
		add("relative error, sparse part", c.SparseRelative)
		add("relative error, low-rank part", c.LowRankRelative)
	}
	add("true-positive rate", c.TruePositiveRate)
	add("false-alarm rate", c.FalseAlarmRate)
	add("false-discovery rate", c.FalseDiscoveryRate)
	add("nonzeros", float64(fit.Nonzeros()))
	add("true nonzeros", float64(truth.Nonzeros()))
	add("rank", float64(fit.Rank()))
	add("true rank", float64(truth.Rank()))
	add("lags", float64(fit.Lags()))
	add("true lags", float64(truth.Lags()))
	return file.Table{Columns: []file.Column{file.Text("figure", names), file.Floats("value", values)}}
}
