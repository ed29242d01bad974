package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
)

func grangerCommand(a *app) *cobra.Command {
	var source sourceFlags
	var out outputFlags
	var causes, effects []string
	cmd := &cobra.Command{
		Use:   "granger MODEL|DATA...",
		Short: "Test whether some series Granger-cause others",
		Long: `Test whether the past of the causes helps to predict the effects, given the past of all other series.
A side that is left out is all the other series. The test is a Wald test that allows for
heteroskedasticity and unit roots, after least squares or, with many series, after double selection.
With --plain --structure none it is the classical F test. 'varfit network' applies the same test to
every pair, and controls the false discovery rate.`,
		Example: `  varfit granger macro.csv --cause tbilrate --effect unemp
  varfit granger macro.csv --cause m1,tbilrate --plain --structure none --lags 2`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := source.requireData(args, "to test"); err != nil {
				return err
			}
			analysis, err := a.loadAnalysis(cmd.Context(), &source, args, "")
			if err != nil {
				return err
			}
			test, err := analysis.TestGranger(cmd.Context(), causes, effects)
			if err != nil {
				return source.about(args, err)
			}
			if test.DF1 == 0 {
				a.note("nothing could be tested: a series is constant or redundant, or has too few rows")
			} else if test.Parts > 1 {
				a.note(fmt.Sprintf("p combines %d tests by Simes's rule, and F is the most significant one's", test.Parts))
			}
			joinNames := func(names []string) string { return strings.Join(names, ", ") }
			if format, _ := out.resolveFormat(); format == file.Aligned {
				joinNames = panel.List
			}
			return a.writeTable(&out, buildGrangerTable(test, joinNames))
		},
	}
	cmd.Flags().StringSliceVar(&causes, "cause", nil, "`series` whose past is tested (default all but the effects)")
	cmd.Flags().StringSliceVar(&effects, "effect", nil, "`series` that it may help to predict (default all but the causes)")
	cmd.MarkFlagsOneRequired("cause", "effect")
	source.register(cmd, "to test on")
	out.register(cmd)
	return cmd
}

func buildGrangerTable(t *network.Test, joinNames func([]string) string) file.Table {
	method := "classical"
	if t.Selected {
		method = "double selection"
	} else if t.Robust {
		method = "robust"
	}
	return file.Table{Columns: []file.Column{
		file.Text("from", []string{joinNames(t.From)}), file.Text("to", []string{joinNames(t.To)}),
		file.Floats("F", []float64{t.F}), file.Ints("df1", []int{t.DF1}), file.Ints("df2", []int{t.DF2}),
		file.Floats("p", []float64{t.P}), file.Text("method", []string{method})}}
}
