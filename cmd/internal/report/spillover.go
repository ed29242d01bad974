package report

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/network"
)

// writeSpillovers shows the Diebold-Yilmaz table, and its largest entries.
func (s *builder) writeSpillovers(_ context.Context, out *section) error {
	d := len(s.names)
	if d == 1 {
		out.addParagraph("One series has no spillovers.")
		return nil
	}
	results, err := s.waitForInference()
	if err != nil {
		return err
	}
	if results.spilloverError != nil {
		return results.spilloverError
	}
	analysis, table := results.analysis, results.spillover
	order := rankDescending(table.Net)
	out.Finding = formatText("On average, %s%% of a series' forecast error variance %d steps ahead is due to shocks in the others", formatFixed(table.Total, 0), network.DefaultHorizon)
	if null := analysis.EstimateNullTotal(0); null >= 1 {
		out.Finding += formatText("; unrelated series would show about %s%% from estimation error", formatFixed(null, 0))
	}
	out.Finding += "."
	const minNet = 0.5 // percentage points; less would print as 0
	if table.Net[order[0]] >= minNet {
		out.Finding += formatText(" The largest net source is %s.", isolateName(s.names[order[0]]))
	}
	out.addParagraph("This is the generalized variance decomposition of Diebold and Yilmaz, for the transformed series. "+
		"Their spillover index, the share above, is %s%%.", formatFixed(table.Total, 1))

	crossShares := mat.DenseCopyOf(table.Shares)
	for j := range d {
		crossShares.Set(j, j, 0)
	}
	const barsPerEnd = 7
	order = takeEnds(order, barsPerEnd)
	out.addFigures(
		renderFigure(plot.Bars{Title: "Net spillover: given minus received (points)", Names: list.Pick(s.names, order), Values: list.Pick(table.Net, order), Width: halfWidth},
			"The largest net sources of shocks, and the largest net receivers."),
		renderFigure(s.plotLargestSpillovers(crossShares, len(order)), "The share of the second series' variance that is due to the first."))
	out.addFigures(renderFigure(s.buildHeatMap("Share of each column's variance that is due to each row (%)", crossShares), "A series' own share is left blank."))
	for j := range s.series {
		p, source := &s.series[j], floats.MaxIdx(mat.Col(nil, j, crossShares))
		p.net = table.Net[j]
		if crossShares.At(source, j) > 0 {
			p.Details = append(p.Details, formatText("Others account for %s%% of its variance, most of all %s (%s%%).",
				formatFixed(table.From[j], 0), isolateName(s.names[source]), formatFixed(crossShares.At(source, j), 1)))
		}
	}
	return nil
}

// plotLargestSpillovers draws the largest shares between two series.
func (s *builder) plotLargestSpillovers(crossShares *mat.Dense, count int) plot.Bars {
	shares, size := crossShares.RawMatrix().Data, len(s.names)
	cutoff := stats.OrderStatistic(slices.Clone(shares), len(shares)-count)
	var pairs []int
	for k, share := range shares {
		if share >= cutoff && share > 0 {
			pairs = append(pairs, k)
		}
	}
	pairs = list.Pick(pairs, takeFirst(rankDescending(list.Pick(shares, pairs)), count))
	names := list.Map(pairs, func(k int) string { return isolateName(s.names[k/size]) + " → " + isolateName(s.names[k%size]) })
	return plot.Bars{Title: "The largest spillovers (%)", Names: names, Values: list.Pick(shares, pairs), Width: halfWidth}
}
