package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/summary"
	"github.com/varfit/varfit/panel/file"
)

// summaryFlags are the output of a command that saves a model and prints a summary.
type summaryFlags struct {
	model string
	table outputFlags
}

func (f *summaryFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.model, "output", "o", "", "save the model to `FILE`, as JSON")
	f.table.registerFormat(cmd)
}

func (f *summaryFlags) check(inputs []string) error {
	if _, err := f.table.resolveFormat(); err != nil {
		return usageError{err}
	}
	return checkModelOutput(f.model, inputs)
}

// finishFit saves the model, if asked, and prints the summary unless the model went to standard output.
func (a *app) finishFit(f *summaryFlags, save func(io.Writer) error, lines []summary.Line) error {
	if f.model != "" {
		if err := a.writeFile(f.model, save); err != nil || f.model == "-" {
			return err
		}
	}
	var items, values []string
	var text strings.Builder
	for _, line := range lines {
		items, values = append(items, line.Item), append(values, line.Value)
		fmt.Fprintf(&text, "%-23s %s\n", line.Item, line.Value)
	}
	if format, _ := f.table.resolveFormat(); format != file.Aligned {
		return a.writeTable(&f.table, file.Table{Columns: []file.Column{file.Text("item", items), file.Text("value", values)}})
	}
	_, err := io.WriteString(a.stdout, text.String())
	return err
}
