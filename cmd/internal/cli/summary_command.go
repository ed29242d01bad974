package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/cmd/internal/summary"
	"github.com/varfit/varfit/internal/modelfile"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

func summaryCommand(a *app) *cobra.Command {
	var out outputFlags
	cmd := &cobra.Command{
		Use:     "summary MODEL",
		Short:   "Print the summary of a saved model",
		Long:    "Print the summary that fit or regress printed when it saved the model: what was selected, and the validation scores.",
		Example: "  varfit summary model.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			lines, err := a.loadSummary(args[0])
			if err != nil {
				return err
			}
			var items, values []string
			for _, line := range lines {
				items, values = append(items, line.Item), append(values, line.Value)
			}
			return a.writeTable(&out, file.Table{Columns: []file.Column{file.Text("item", items), file.Text("value", values)}})
		},
	}
	out.register(cmd)
	return cmd
}

// loadSummary returns the summary of the VAR or the regression that is saved at path.
func (a *app) loadSummary(path string) ([]summary.Line, error) {
	model, err := load(a, path, varfit.Load)
	if err == nil {
		return summary.DescribeModel(model), nil
	}
	if !errors.As(err, new(*modelfile.KindError)) {
		return nil, err
	}
	regression, err := load(a, path, regress.Load)
	if err != nil {
		return nil, err
	}
	return summary.DescribeRegression(regression), nil
}
