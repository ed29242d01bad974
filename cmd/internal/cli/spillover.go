package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel/file"
)

type spilloverFlags struct {
	source           sourceFlags
	out              outputFlags
	plot             plotFlag
	windows          windowFlags
	options          network.SpilloverOptions
	groupsPath, view string
}

func spilloverCommand(a *app) *cobra.Command {
	var f spilloverFlags
	cmd := &cobra.Command{
		Use:   "spillover MODEL|DATA...",
		Short: "Compute the forecast error variance decomposition: the Diebold-Yilmaz table",
		Long: `Give the percent of each series' forecast error variance that is due to shocks in each, for the whole
sample or for rolling windows, and optionally by frequency band. The views are:

  shares  from, to and share, which sums to 100 for each to (the default for files)
  table   the Diebold-Yilmaz table: a row receives from the columns
  pairs   from, to and net: the share from → to, less the share to → from
  net     what each series gives to others, what it receives from them, and the difference
  total   the spillover index`,
		Example: `  varfit spillover volatility.csv --plain --structure none --lags 4
  varfit spillover stocks.csv --by sectors.csv --plot sectors.png
  varfit spillover volatility.csv --window 200 --view total -o index.csv
  varfit spillover volatility.csv --steps 100 --frequency-bands 5,20 --view total`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.options.Steps, "steps", network.DefaultHorizon, "forecast `horizon` H; the error has terms 0 to H-1")
	registerIdentification(cmd, &f.options.Identification, "generalized (default) or orthogonal")
	flags.StringVar(&f.groupsPath, "by", "", "`FILE` that gives each series a group, for a table of groups")
	flags.Float64SliceVar(&f.options.FrequencyBands, "frequency-bands", nil, "split the spillovers at these `periods`, in rows")
	flags.Lookup("frequency-bands").DefValue = "" // or the help shows []
	flags.StringVar(&f.view, "view", "", "`what` to give: shares, table, pairs, net or total")
	f.windows.register(cmd)
	f.source.register(cmd, "to estimate from")
	f.plot.register(cmd, "the view")
	f.out.register(cmd)
	return cmd
}

func (f *spilloverFlags) check(cmd *cobra.Command, args []string) error {
	switch err := f.windows.check(cmd, &f.source, args); {
	case err != nil:
		return err
	case !slices.Contains([]string{"", "shares", "table", "pairs", "net", "total"}, f.view):
		return fmt.Errorf("--view is %s; it must be shares, table, pairs, net or total", f.view)
	case f.view == "table" && (f.windows.isRolling || f.options.FrequencyBands != nil):
		return errors.New("--view table shows one table; for windows or frequency bands choose shares, pairs, net or total")
	}
	return f.options.Check()
}

func (f *spilloverFlags) run(a *app, cmd *cobra.Command, args []string) (err error) {
	ctx := cmd.Context()
	if err := f.check(cmd, args); err != nil {
		return usageError{err}
	}
	if f.groupsPath != "" {
		if f.options.Groups, err = a.readGroups(ctx, f.groupsPath); err != nil {
			return err
		}
	}
	analysis, err := a.loadAnalysis(ctx, &f.source, args, "")
	if err != nil {
		return err
	}
	f.chooseView(len(analysis.Names()))
	windows := make([]network.Window, 1)
	if f.windows.isRolling {
		progress, finish := a.progress()
		windows, err = analysis.RollSpillover(ctx, network.RollingOptions{SpilloverOptions: f.options, Length: f.windows.length, Every: f.windows.every,
			NoShares: !f.listsPairs(), Progress: progress})
		finish()
	} else {
		windows[0].Spillover, err = analysis.ComputeSpillover(ctx, f.options)
	}
	if err = cmp.Or(err, f.checkTableSize(windows)); err != nil {
		return f.source.about(args, err)
	}
	a.note(f.listNotes(analysis, windows[0].Spillover)...)
	if err := a.writePlot(&f.plot, func() plot.Figure { return f.buildFigure(windows) }); err != nil {
		return err
	}
	return a.writeTable(&f.out, f.buildTable(windows))
}

func (f *spilloverFlags) listsPairs() bool { return f.view == "shares" || f.view == "pairs" }

// checkTableSize rejects a table of pairs that memory cannot hold.
func (f *spilloverFlags) checkTableSize(windows []network.Window) error {
	const bytesPerRow = 88
	if len(windows) == 0 || windows[0].Spillover == nil || !f.listsPairs() {
		return nil
	}
	size := float64(len(windows[0].Names))
	rowCount := size * size * float64(len(windows)*max(1, len(windows[0].Bands)))
	if err := limit.Check(bytesPerRow*rowCount, fmt.Sprintf("a table of %.0f shares", rowCount)); err != nil {
		return fmt.Errorf("%w; choose --view net or total", err)
	}
	return nil
}

// chooseView sets the default: the shares for a program, and what fits on a screen for a reader.
func (f *spilloverFlags) chooseView(seriesCount int) {
	const maxTableColumns = 12
	isSmall := seriesCount <= maxTableColumns || f.groupsPath != ""
	switch format, _ := f.out.resolveFormat(); {
	case f.view != "":
	case format != file.Aligned:
		f.view = "shares"
	case f.windows.isRolling:
		f.view = "total"
	case !isSmall:
		f.view = "net"
	case f.options.FrequencyBands != nil:
		f.view = "shares"
	default:
		f.view = "table"
	}
}

func (f *spilloverFlags) listNotes(analysis *network.Analysis, s *network.Spillover) (notes []string) {
	const notableTotal = 10 // percent
	if !f.windows.isRolling && f.view != "total" {
		notes = append(notes, fmt.Sprintf("total spillover: %.6f%%", s.Total))
	}
	if s.Order != nil {
		notes = append(notes, s.Shocks)
	} else if total := analysis.EstimateNullTotal(f.windows.length); total > notableTotal && f.groupsPath == "" {
		notes = append(notes, fmt.Sprintf("from estimation error alone, as many unrelated series would show a total of about %.0f%%", total))
	}
	if periods := f.options.FrequencyBands; periods != nil && float64(f.options.Steps) < 2*slices.Max(periods) {
		notes = append(notes, fmt.Sprintf("--steps %d cannot resolve a period of %g rows; 100 steps or more are usual", f.options.Steps, slices.Max(periods)))
	}
	return notes
}
