package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/example"
)

func exampleCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "example",
		Short: "Print the example data: nine quarterly US series",
		Long: `Print the data set that ships with varfit, as CSV: nine quarterly US macroeconomic series from
1959 Q1 to 2009 Q3. It is an extract of statsmodels' public-domain macrodata.csv, which Skipper
Seabold compiled from FRED and the US Bureau of Labor Statistics.`,
		Example: "  varfit example | varfit forecast - --steps 4",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.stdout, example.Macro)
			return err
		},
	}
}
