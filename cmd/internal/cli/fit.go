package cli

import (
	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/summary"
)

func fitCommand(a *app) *cobra.Command {
	var flags fitFlags
	var out summaryFlags
	cmd := &cobra.Command{
		Use:   "fit DATA...",
		Short: "Fit a model, and say what was chosen and why",
		Long: `Fit a vector autoregression, of lags or of exponential-smoothing states, to a file of series.
Files of different series are joined by date, and files of the same series are separate runs.
Whatever the flags leave open is chosen by validation in time order.`,
		Example: `  varfit fit macro.csv -o model.json
  varfit fit prices.csv --transform logdiff --lags 2 --structure sparse+lowrank
  varfit fit series.npy --plain --structure sparse --lags 1 --lambda 0.1`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := out.check(args); err != nil {
				return err
			}
			model, _, err := a.fit(cmd.Context(), &flags, args)
			if err != nil {
				return err
			}
			return a.finishFit(&out, model.Save, summary.DescribeModel(model))
		},
	}
	flags.register(cmd)
	flags.allowSmoothing(cmd)
	out.register(cmd)
	return cmd
}
