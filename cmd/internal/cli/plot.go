package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/panel"
)

// plotFlag is --plot FILE, which draws a command's result beside printing it.
type plotFlag struct{ path string }

// register adds --plot, and has cmd check the path before it runs. what completes "draw …".
// Set cmd.PreRunE first, if at all.
func (f *plotFlag) register(cmd *cobra.Command, what string) {
	cmd.Flags().StringVar(&f.path, "plot", "", "draw "+what+" to `FILE`: .png or .svg")
	next := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if _, err := plot.FormatOf(f.path); err != nil && cmd.Flags().Changed("plot") {
			return usageError{fmt.Errorf("--plot %w", err)}
		}
		if err := checkOutput(f.path, args); err != nil || next == nil {
			return err
		}
		return next(cmd, args)
	}
}

// writePlot writes the figure that draw returns, if --plot was given.
func (a *app) writePlot(f *plotFlag, draw func() plot.Figure) error {
	if f.path == "" {
		return nil
	}
	format, err := plot.FormatOf(f.path)
	if err != nil {
		return usageError{err}
	}
	return a.writeFile(f.path, func(w io.Writer) error {
		imperfect, err := plot.Write(w, draw(), format)
		if len(imperfect) > 0 {
			a.note(fmt.Sprintf("%s cannot show %s properly, because a font or the ligatures of its script are missing. "+
				"A plot to an .svg file keeps names as text.", f.path, panel.List(imperfect)))
		}
		return err
	})
}
