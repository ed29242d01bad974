package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel/file"
)

type networkFlags struct {
	source  sourceFlags
	out     outputFlags
	plot    plotFlag
	windows windowFlags
	options network.Options

	graphPath, graphFormat string // what -o and --format give, if they request GraphML or DOT
	factorsPath            string
	listsAll               bool
	minStability           float64
}

func networkCommand(a *app) *cobra.Command {
	var f networkFlags
	cmd := &cobra.Command{
		Use:   "network MODEL|DATA...",
		Short: "List the Granger-causal network, with each edge's q-value and selection frequency",
		Long: `List directed edges, from → to, by descending score. An edge is confirmed if its Granger test passes at
the false discovery rate; nonlinear if its product with a series predicts the effect; and stable if
p ≤ 0.01 and its stability, the selection frequency over half-samples, is at least 0.6. Other pairs are
only candidates, which --all ranks too. Without data, the edges are the model's coefficients, and are
called fitted.`,
		Example: `  varfit network macro.csv
  varfit network macro.csv --all -o ranking.csv
  varfit network fmri.csv --contemporaneous --plot network.svg
  varfit network volatility.csv --window 200 --every 20 -o edges.csv
  varfit network model.json --data macro.csv -o network.graphml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Contemporaneous, "contemporaneous", false, "give the undirected network of the innovations' partial correlations")
	flags.IntVar(&f.options.Resamples, "resamples", network.DefaultHalves, "`number` of half-samples; 0 measures no stability")
	flags.Float64Var(&f.options.FDR, "fdr", network.DefaultFDR, "false discovery `rate` at which edges are confirmed")
	flags.BoolVar(&f.options.NoTests, "no-tests", false, "leave out the tests")
	flags.BoolVar(&f.listsAll, "all", false, "rank every pair, candidates included")
	flags.Float64Var(&f.minStability, "min-stability", 0, "leave out pairs whose stability is under this `share`")
	flags.StringVar(&f.factorsPath, "factors", "", "write the latent factors' weights and loadings to `FILE`")
	f.windows.register(cmd)
	f.source.register(cmd, "for stability and tests")
	f.plot.register(cmd, "the network")
	f.out.register(cmd)
	f.acceptGraphFormats(cmd)
	return cmd
}

// acceptGraphFormats lets -o and --format name GraphML and DOT, and keeps those from the checks of a table's output.
func (f *networkFlags) acceptGraphFormats(cmd *cobra.Command) {
	cmd.Flag("output").Usage += "; or .graphml or .dot"
	cmd.Flag("format").Usage += "; or graphml or dot"
	formats, next := map[string]string{"graphml": "graphml", "dot": "dot", "gv": "dot"}, cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		named, requested := formats[strings.ToLower(strings.TrimPrefix(filepath.Ext(f.out.path), "."))], formats[f.out.format]
		_, notTable := file.FormatOf(f.out.path)
		if named != "" && f.out.format != "" && requested != named || requested != "" && notTable == nil {
			return usageError{fmt.Errorf("--format %s contradicts the extension of %s", f.out.format, f.out.path)}
		}
		if f.graphFormat = cmp.Or(named, requested); f.graphFormat != "" {
			f.graphPath, f.out = cmp.Or(f.out.path, "-"), outputFlags{}
		}
		return cmp.Or(checkOutput(f.graphPath, args), checkTableOutput(f.factorsPath, args), next(cmd, args))
	}
}

func (f *networkFlags) check(cmd *cobra.Command, args []string) error {
	switch err := f.windows.check(cmd, &f.source, args); {
	case err != nil:
		return err
	case f.source.lacksData(args) && (f.listsAll || f.minStability > 0 || f.options.Contemporaneous):
		return errors.New("--all, --min-stability and --contemporaneous need data: give --data FILE with a saved model")
	case f.options.Resamples == network.NoResamples && f.minStability > 0:
		return errors.New("--resamples 0 measures no stability for --min-stability")
	case f.graphFormat != "" && (f.listsAll || f.windows.isRolling):
		return errors.New("--all and --window give a table; a graph file holds only the edges of one network")
	case f.factorsPath != "" && (f.windows.isRolling || f.options.Contemporaneous):
		return errors.New("--factors excludes --window and --contemporaneous")
	}
	return f.options.Check()
}

func (f *networkFlags) run(a *app, cmd *cobra.Command, args []string) error {
	f.options.Resamples, f.options.Seed = convertResamples(f.options.Resamples), a.seed
	if !f.listsAll {
		f.options.MaxCandidates = maxCandidatesShown
	}
	if err := f.check(cmd, args); err != nil {
		return usageError{err}
	}
	analysis, err := a.loadAnalysis(cmd.Context(), &f.source, args, "")
	if err != nil {
		return err
	}
	var finish func()
	f.options.Progress, finish = a.progress()
	windows := make([]network.WindowGraph, 1)
	if f.windows.isRolling {
		windows, err = analysis.RollNetwork(cmd.Context(), f.windows.length, f.windows.every, f.options)
	} else {
		windows[0].Graph, err = analysis.FindEdges(cmd.Context(), f.options)
	}
	finish()
	if err != nil {
		return f.source.about(args, err)
	}
	isUnstable := func(e network.Edge) bool { return e.Stability < f.minStability }
	for _, w := range windows {
		w.Edges, w.Candidates = slices.DeleteFunc(w.Edges, isUnstable), slices.DeleteFunc(w.Candidates, isUnstable)
	}
	if !f.windows.isRolling {
		a.note(f.summarize(windows[0].Graph, !f.source.lacksData(args))...)
	}
	return f.writeResults(a, windows)
}

func (f *networkFlags) writeResults(a *app, windows []network.WindowGraph) error {
	g := windows[0].Graph
	if f.factorsPath != "" {
		if err := a.writeTableTo(f.factorsPath, buildFactorTable(g)); err != nil {
			return err
		}
	}
	if err := a.writePlot(&f.plot, func() plot.Figure { return f.buildFigure(windows) }); err != nil {
		return err
	}
	if f.graphFormat != "" {
		return a.writeFile(f.graphPath, map[string]func(io.Writer) error{"graphml": g.WriteGraphML, "dot": g.WriteDOT}[f.graphFormat])
	}
	return a.writeTable(&f.out, f.buildTable(windows))
}
