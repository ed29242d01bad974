package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel/file"
)

type spectrumFlags struct {
	source  sourceFlags
	out     outputFlags
	plot    plotFlag
	options network.SpectrumOptions
}

func spectrumCommand(a *app) *cobra.Command {
	var f spectrumFlags
	cmd := &cobra.Command{
		Use:   "spectrum MODEL|DATA...",
		Short: "Compute partial directed coherence, the directed transfer function and coherence",
		Long: `Give the VAR's connectivity at frequencies from 0 to 0.5 cycles a row. Multiply by the sampling rate for hertz.

  pdc        partial directed coherence, not squared: the direct effects
  dtf        the directed transfer function, normalized and not squared: direct and indirect effects
  coherence  magnitude-squared coherence, which has no direction`,
		Example: `  varfit spectrum eeg.csv --plot spectrum.png
  varfit spectrum model.json --cause Fz --frequencies 257 -o spectrum.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.options.Frequencies, "frequencies", network.DefaultFrequencies, "`number` of equally spaced frequencies")
	flags.StringSliceVar(&f.options.From, "cause", nil, "`series` for the column from (default all)")
	flags.StringSliceVar(&f.options.To, "effect", nil, "`series` for the column to (default all)")
	f.source.register(cmd, "to estimate from")
	f.plot.register(cmd, "the strongest pairs")
	f.out.register(cmd)
	return cmd
}

func (f *spectrumFlags) run(a *app, cmd *cobra.Command, args []string) error {
	analysis, err := a.loadAnalysis(cmd.Context(), &f.source, args, "")
	if err != nil {
		return err
	}
	s, err := analysis.ComputeSpectrum(cmd.Context(), f.options)
	if err != nil {
		return f.source.about(args, err)
	}
	frequencies := func(pairCount int) file.Column {
		return file.Floats("frequency", slices.Repeat(s.Frequencies, pairCount))
	}
	table, err := buildPairTable(s.From, s.To, frequencies, len(s.Frequencies), []string{"pdc", "dtf", "coherence"}, s.PDC, s.DTF, s.Coherence)
	if err != nil {
		return err
	}
	if err := a.writePlot(&f.plot, func() plot.Figure { return buildSpectrumFigure(s) }); err != nil {
		return err
	}
	return a.writeTable(&f.out, table)
}

// buildSpectrumFigure draws a panel for each pair or, if there are too many, for those with the largest mean PDC.
func buildSpectrumFigure(s *network.Spectrum) plot.Figure {
	sizes := make([]float64, len(s.From)*len(s.To))
	for _, pdc := range s.PDC {
		floats.Add(sizes, pdc.RawMatrix().Data)
	}
	pairs, columnCount, suffix := selectPanels(s.From, s.To, sizes)
	grid := plot.Grid{Title: "Connectivity by frequency" + suffix, Columns: columnCount}
	for _, pair := range pairs {
		i, j := pair/len(s.To), pair%len(s.To)
		buildLine := func(name string, matrices []*mat.Dense) plot.Series {
			return plot.Series{Name: name, X: s.Frequencies, Y: appendPairValues(nil, matrices, len(matrices), i, j)}
		}
		grid.Panels = append(grid.Panels, plot.Chart{Title: s.From[i] + " → " + s.To[j], X: plot.Axis{Title: "cycles a row"}, Y: plot.Axis{Zero: true},
			Series: []plot.Series{buildLine("PDC", s.PDC), buildLine("DTF", s.DTF), buildLine("coherence", s.Coherence)}})
	}
	return plot.Captioned{Figure: grid, Caption: "From 0 to 1. PDC and DTF are not squared; coherence is magnitude-squared."}
}
