package report

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/network"
)

// maxListedEdges bounds the table of edges, since a longer one makes the page slow to open.
const maxListedEdges = 20_000

// writeNetwork shows the Granger-causal network.
func (s *builder) writeNetwork(_ context.Context, out *section) error {
	const maxArrows = 60
	if len(s.names) == 1 {
		out.addParagraph("One series has no network.")
		return nil
	}
	results, err := s.waitForInference()
	if err != nil {
		return err
	}
	if results.graphError != nil {
		return results.graphError
	}
	g, analysis, limitation := results.graph, results.analysis, results.limitation
	isTested := limitation == ""
	out.Finding = describeNetwork(g, isTested)
	out.addParagraph("An edge from one series to another says that the first one's past helps to predict the second, "+
		"given all the others. That is Granger causality, which need not be cause and effect. %s", limitation)
	if isTested {
		out.addParagraph("The network and the spillovers are estimated for inference, and can differ from the forecasting model.")
		out.addNotes(slices.DeleteFunc(slices.Clone(analysis.Notes), func(note string) bool { return slices.Contains(s.Model.Notes, note) }))
	}
	if len(g.Edges) > 0 {
		s.addEdgeFacts(g)
		caption := "A blue arrow raises its target, and an orange one lowers it. Its width is the edge's strength in the table."
		if isTested {
			caption += " A dashed edge is not confirmed by its Granger test."
		}
		figure := BuildGraphFigure(g)
		figure.MaxEdges = maxArrows
		out.addFigures(renderFigure(figure, caption))
		out.addTable(buildEdgeTable("Edges", g.Names, takeFirst(g.Edges, maxListedEdges), isTested))
	} else if len(g.Candidates) > 0 {
		out.addTable(buildEdgeTable("The leading candidates, which are not edges", g.Names, g.Candidates, true))
	}
	if len(g.Edges) > maxListedEdges {
		out.addParagraph("The table has the first %d of %d edges; varfit network writes them all.", maxListedEdges, len(g.Edges))
	}
	if len(g.Edges)+len(g.Candidates) > 0 {
		explainEdgeTable(out, isTested)
	}
	s.showFactors(out, g.Factors)
	return nil
}

func explainEdgeTable(out *section, isTested bool) {
	const strength = "Weight is the effect over the lags, in transformed units. Strength is the size of the coefficients with each series in standard deviations of its innovations."
	if !isTested {
		out.addParagraph("The rank is by strength, the largest first. " + strength)
		return
	}
	out.addParagraph("The rank is by the overall evidence for an edge (the score of varfit network), the strongest first. " + strength +
		" The selection frequency is the share of half-samples in which stepwise regression selects the pair. " +
		"The q-value is the lowest false discovery rate at which its Granger test rejects.")
	out.addParagraph("An edge is confirmed if its q-value is at most %g; nonlinear if its product with a series predicts the target; "+
		"and stable if its selection frequency is at least %s and its p-value at most 0.01.", network.DefaultFDR, formatPercent(network.MinStability))
}

func describeNetwork(g *network.Graph, isTested bool) string {
	confirmed := slices.DeleteFunc(slices.Clone(g.Edges), func(e network.Edge) bool { return e.Status != network.Confirmed })
	formatLeading := func(edges []network.Edge) string {
		return joinItems(list.Map(takeFirst(edges, 3), func(e network.Edge) string {
			return isolateName(g.Names[e.From]) + " → " + isolateName(g.Names[e.To])
		}), 3)
	}
	rate := formatPercent(network.DefaultFDR)
	switch {
	case len(confirmed) > 0:
		return formatText("Granger tests confirm %s, at a false discovery rate of %s. Best supported: %s.", formatCount(len(confirmed), "edge"), rate, formatLeading(confirmed))
	case len(g.Edges) > 0 && isTested:
		return formatText("There is evidence of %s, but Granger tests confirm none at a false discovery rate of %s. Best supported: %s.", formatCount(len(g.Edges), "edge"), rate, formatLeading(g.Edges))
	case len(g.Edges) > 0:
		return formatText("The model has %s, untested. Strongest: %s.", formatCount(len(g.Edges), "edge"), formatLeading(g.Edges))
	case isTested:
		return formatText("No series clearly leads another: no edge is stable under resampling, and Granger tests confirm none at a false discovery rate of %s.", rate)
	}
	return "The model has no direct edge from one series to another."
}

// BuildGraphFigure returns the figure of a network, in which an edge that its test does not confirm is dashed.
func BuildGraphFigure(g *network.Graph) plot.Graph {
	return plot.Graph{Nodes: g.Names, IsUndirected: g.IsUndirected, Edges: list.Map(g.Edges, func(e network.Edge) plot.Edge {
		return plot.Edge{From: e.From, To: e.To, Weight: e.Strength, IsDashed: e.Status != network.Confirmed && !math.IsNaN(e.Q)}
	})}
}

func buildEdgeTable(caption string, names []string, edges []network.Edge, isTested bool) table {
	t := table{Caption: caption, TextColumnCount: 3, ByEdge: true, Head: []string{"From", "To", "Lags", "Rank", "Weight", "Strength"}}
	if isTested {
		t.Head = append(t.Head, "Selection frequency", "q-value", "Evidence")
	}
	for k, e := range edges {
		row := []string{names[e.From], names[e.To], e.LagText(), strconv.Itoa(k + 1), formatAtScale(e.Weight, e.Weight), formatFixed(e.Strength, 2),
			formatPercent(e.Stability), strconv.FormatFloat(e.Q, 'g', 2, 64), string(e.Status)}
		t.Rows = append(t.Rows, row[:len(t.Head)])
	}
	return t
}

// addEdgeFacts lists on each series' card all of its causes and effects.
func (s *builder) addEdgeFacts(g *network.Graph) {
	causes, effects := map[string][]string{}, map[string][]string{}
	for _, e := range takeFirst(g.Edges, maxListedEdges) {
		details := []string{"+"}
		if e.Sign() < 0 {
			details[0] = "−"
		}
		if e.Status != network.Fitted {
			details = append(details, string(e.Status))
		}
		from, to, suffix := g.Names[e.From], g.Names[e.To], " ("+strings.Join(details, ", ")+")"
		causes[to], effects[from] = append(causes[to], isolateName(from)+suffix), append(effects[from], isolateName(to)+suffix)
	}
	for j, name := range s.names {
		p := &s.series[j]
		if names := causes[name]; names != nil {
			p.Details = append(p.Details, "It is led by "+joinItems(names, len(names))+".")
		}
		if names := effects[name]; names != nil {
			p.Details = append(p.Details, "It leads "+joinItems(names, len(names))+".")
		}
	}
}

func (s *builder) showFactors(out *section, factors []network.Factor) {
	const maxFactors, maxBars = 3, 8
	if len(factors) == 0 {
		return
	}
	out.addParagraph("Beside any direct links, the model has %s: a blend of many series' past that moves many series at once. "+
		"Each series is measured in standard deviations of its innovations.", formatCount(len(factors), "common factor"))
	largest := func(title string, values []float64) figure {
		order := takeFirst(rankDescending(list.Map(values, math.Abs)), maxBars)
		return renderFigure(plot.Bars{Title: title, Names: list.Pick(s.names, order), Values: list.Pick(values, order), Width: halfWidth}, "")
	}
	for k, f := range takeFirst(factors, maxFactors) {
		weights := make([]float64, len(s.names))
		for _, lag := range f.Weights {
			floats.Add(weights, lag)
		}
		out.addFigures(largest(formatText("Factor %d is made mostly of", k+1), weights), largest(formatText("Factor %d mostly moves", k+1), f.Loadings))
	}
}
