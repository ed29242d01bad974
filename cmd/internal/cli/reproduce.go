package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/experiment"
	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/panel/file"
)

func reproduceCommand(a *app) *cobra.Command {
	var out outputFlags
	var directory, images string
	var list strings.Builder
	var names []string
	for _, e := range experiment.List() {
		names = append(names, e.Name)
		fmt.Fprintf(&list, "\n  %-23s %s", e.Name, e.Claim)
	}
	cmd := &cobra.Command{
		Use:   "reproduce [EXPERIMENT...]",
		Short: "Run the paper's theorems as experiments, and write their tables and plots",
		Long: `Run seeded experiments that check the theorems of Lv, Cui and Liu (2021): all of them, or those named.
Each writes NAME.csv and NAME.png to the output directory, and prints each measurement beside its expected value.
` + list.String(),
		Example: `  varfit reproduce
  varfit reproduce transition rpca-rate -o figures --images svg --seed 1`,
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if k := slices.IndexFunc(args, func(arg string) bool { return !slices.Contains(names, arg) }); k >= 0 {
				return usageError{fmt.Errorf("there is no experiment %q; choose from %s", args[k], strings.Join(names, ", "))}
			}
			if _, err := out.resolveFormat(); err != nil {
				return usageError{err}
			}
			if format := plot.Format(images); format != plot.PNG && format != plot.SVG {
				return usageError{fmt.Errorf("--images is %s; it must be png or svg", images)}
			}
			if err := os.MkdirAll(directory, 0o777); err != nil {
				return usageError{fmt.Errorf("-o %s: %w", directory, err)}
			}
			var results findings
			for _, e := range experiment.List() {
				if len(args) > 0 && !slices.Contains(args, e.Name) {
					continue
				}
				a.note(e.Name + ": " + e.Claim)
				result, err := e.Run(cmd.Context(), a.seed)
				if err != nil {
					return fmt.Errorf("%s: %w", e.Name, err)
				}
				if err := a.writeExperiment(filepath.Join(directory, e.Name), plot.Format(images), result); err != nil {
					return err
				}
				results.add(e.Name, result.Findings)
			}
			a.note("wrote the tables and plots to " + directory)
			return a.writeTable(&out, results.buildTable())
		},
	}
	cmd.Flags().StringVarP(&directory, "output", "o", "varfit-experiments", "write the tables and plots into `DIR`")
	cmd.Flags().StringVar(&images, "images", "png", "`format` of the plots: png or svg")
	out.registerFormat(cmd)
	return cmd
}

func (a *app) writeExperiment(stem string, format plot.Format, r *experiment.Result) error {
	if err := a.writeTableTo(stem+".csv", r.Table); err != nil {
		return err
	}
	return a.writeFile(stem+"."+string(format), func(w io.Writer) error {
		_, err := plot.Write(w, r.Figure, format) // the built-in font has every character of these plots
		return err
	})
}

// findings is the table of what the experiments found.
type findings struct {
	experiments, cases, figures, expected []string
	values                                []float64
}

func (f *findings) add(name string, results []experiment.Finding) {
	for _, finding := range results {
		f.experiments, f.cases, f.figures = append(f.experiments, name), append(f.cases, finding.Case), append(f.figures, finding.Figure)
		f.values, f.expected = append(f.values, finding.Value), append(f.expected, finding.Expected)
	}
}

func (f *findings) buildTable() file.Table {
	return file.Table{Columns: []file.Column{file.Text("experiment", f.experiments), file.Text("case", f.cases),
		file.Text("figure", f.figures), file.Floats("value", f.values), file.Text("expected", f.expected)}}
}
