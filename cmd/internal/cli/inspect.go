package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
)

func inspectCommand(a *app) *cobra.Command {
	var in inputFlags
	var out outputFlags
	cmd := &cobra.Command{
		Use:   "inspect DATA...",
		Short: "Show how a file is read, and what each series looks like",
		Long: `Inspect reads data as every other command does, and says what it found: the format, the layout rules
that applied, the frequency, what it skipped, and for each series its span, gaps, range and transform.

With -o or --format it writes the data as read instead: the index, then each series in the file's order.`,
		Example: `  varfit inspect data.xlsx --sheet Monthly
  varfit inspect raw.csv --na -200 -o clean.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			p, report, err := a.read(cmd.Context(), &in, paths)
			if err != nil {
				return err
			}
			description := describeReading(file.Name(paths...), p, report)
			if warning := in.describeMissingCodes(p); warning != "" {
				description = append(description, "warning: "+warning)
			}
			if out.path == "" && out.format == "" {
				fmt.Fprintf(a.stdout, "%s\n\n", strings.Join(description, "\n  "))
				return a.writeTable(&out, describeSeries(p))
			}
			a.note(strings.Join(description, "\n  "))
			if format, _ := out.resolveFormat(); format == file.NPY {
				return a.writeMatrix(out.path, p.Values, nil, nil)
			}
			return a.writeTable(&out, buildDataTable(p))
		},
	}
	in.register(cmd)
	out.register(cmd)
	return cmd
}

func describeReading(name string, p *panel.Panel, report file.Report) []string {
	rows, series := p.Dims()
	headline := fmt.Sprintf("%s: %d series, %d rows, %s, %s to %s", name, series, rows, p.Clock().Frequency(), p.Label(0), p.Label(rows-1))
	if len(p.Runs) > 0 {
		headline += fmt.Sprintf(", in %d runs", len(p.Runs)+1)
	}
	var rules []string
	if len(report.Rules) > 0 {
		rules = []string{"rules: " + strings.Join(report.Rules, "; ")}
	}
	_, gaps := p.Regular()
	return slices.Concat([]string{headline, strings.Join(report.Facts, "; ")}, rules, report.Notes, gaps)
}

// buildDataTable lays a panel out under a title that marks its first column as the index when it is read back.
func buildDataTable(p *panel.Panel) file.Table {
	title := "index"
	if len(p.Index.Times) > 0 {
		title = "date"
	} else if len(p.Index.Numbers) > 0 {
		title = "time"
	}
	return buildLabeledTable(title, p.Labels(), p.Values, p.Names)
}

func describeSeries(p *panel.Panel) file.Table {
	_, n := p.Dims()
	first, last, transform, reasons := make([]string, n), make([]string, n), make([]string, n), make([]string, n)
	values, gaps := make([]int, n), make([]int, n)
	mean, standardDeviation, minimum, maximum := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	regular, _ := p.Regular()
	suggestions := panel.Suggest(regular)
	for j, s := range regular.Summaries() {
		if s.Count > 0 {
			first[j], last[j], gaps[j] = regular.Label(s.First), regular.Label(s.Last), s.Last-s.First+1-s.Count
		}
		values[j], mean[j], standardDeviation[j], minimum[j], maximum[j] = s.Count, s.Mean, s.Deviation, s.Min, s.Max
		transform[j], reasons[j] = suggestions[j].Transform.String(), suggestions[j].Reason
		if p.Codes != nil && p.Codes[j] != panel.Auto {
			transform[j], reasons[j] = p.Codes[j].String(), "the file's code"
		}
	}
	return file.Table{Columns: []file.Column{
		file.Text("series", p.Names), file.Text("first", first), file.Text("last", last), file.Ints("values", values), file.Ints("holes", gaps),
		file.Floats("mean", mean), file.Floats("sd", standardDeviation), file.Floats("min", minimum), file.Floats("max", maximum),
		file.Text("transform", transform), file.Text("why", reasons),
	}}
}
