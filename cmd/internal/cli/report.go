package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/cmd/internal/report"
	"github.com/varfit/varfit/panel/file"
)

type reportFlags struct {
	source        sourceFlags
	horizon       horizonFlags
	output, title string
}

func reportCommand(a *app) *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report MODEL|DATA... -o FILE.html",
		Short: "Write a model up as one HTML page",
		Long: `Write one HTML file that works offline: what was read and chosen, forecasts, a backtest against an
autoregression, the network, the coefficients, spillovers, residual checks and how the model was tuned.
Data is fitted first. A saved model holds no data, so give it --data for the whole report.`,
		Example: `  varfit report macro.csv -o report.html
  varfit report model.json --data macro.csv --title "US outlook" -o outlook.html`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.report(cmd.Context(), &flags, args) },
	}
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "write the page to `FILE`.html, or - for standard output")
	cmd.Flags().StringVar(&flags.title, "title", "", "`text` of the page's heading (default the file's name)")
	_ = cmd.MarkFlagRequired("output") // it was just defined
	flags.horizon.register(cmd)
	flags.source.register(cmd, "for its history, backtest, tests and residuals")
	flags.source.allowSmoothing(cmd)
	return cmd
}

func (a *app) report(ctx context.Context, f *reportFlags, paths []string) error {
	if err := f.check(paths); err != nil {
		return err
	}
	in, err := a.reportInput(ctx, f, paths)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	var finish func()
	in.Progress, finish = a.progress()
	notes, err := report.Write(ctx, &page, in)
	if finish(); err != nil {
		return f.source.about(paths, err)
	}
	a.note(notes...)
	return a.writeFile(f.output, func(w io.Writer) error { _, err := page.WriteTo(w); return err })
}

func (f *reportFlags) check(paths []string) error {
	if extension := strings.ToLower(filepath.Ext(f.output)); f.output != "-" && extension != ".html" && extension != ".htm" {
		return usageError{fmt.Errorf("-o %s: a report is written to an .html file", f.output)}
	}
	if err := f.horizon.check(varfit.ForecastOptions{}); err != nil {
		return err
	}
	return checkOutput(f.output, slices.Concat(paths, f.source.data))
}

// reportInput loads or fits the model, and reads its data.
func (a *app) reportInput(ctx context.Context, f *reportFlags, paths []string) (in report.Input, err error) {
	in = report.Input{Title: f.title, Steps: f.horizon.steps, Seed: a.seed}
	if in.Title == "" {
		in.Title = filepath.Base(file.Name(paths[0]))
	}
	if in.Model, in.Data, err = a.modelAndData(ctx, &f.source, paths); err != nil {
		return in, err
	}
	in.Future, err = a.readFuture(ctx, &f.horizon, &f.source.input, in.Model)
	in.Fit, in.ReadNotes = f.source.parsed, f.source.input.notes
	return in, err
}
