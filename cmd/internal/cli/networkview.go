package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/cmd/internal/report"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel/file"
)

// maxCandidatesShown is the number of candidates that a summary lists where there are few edges.
const maxCandidatesShown = 10

// summarize says what was found, and what is missing.
func (f *networkFlags) summarize(g *network.Graph, hasData bool) []string {
	const fewEdges, maxFactorsShown = 5, 5
	notes := []string{"a saved model holds no data, so its edges have no stability or tests, and some may be noise; give --data FILE"}
	if hasData {
		notes[0] = fmt.Sprintf("edges: %d", len(g.Edges))
	}
	if hasData && !f.options.NoTests && len(g.Edges) > 0 {
		confirmed := slices.DeleteFunc(slices.Clone(g.Edges), func(e network.Edge) bool { return e.Status != network.Confirmed })
		notes[0] += fmt.Sprintf(", with %d confirmed at a false discovery rate of %g", len(confirmed), f.options.FDR)
	}
	if !f.listsAll && len(g.Edges) < fewEdges && len(g.Candidates) > 0 {
		notes = append(notes, "the leading candidates, which may be noise (--all ranks every pair):")
		for _, e := range g.Candidates {
			measures := strings.NewReplacer("  stability NaN", "", "  p NaN", "").Replace(fmt.Sprintf("  stability %.2f  p %.2g", e.Stability, e.P))
			notes = append(notes, "  "+formatPair(g, e)+measures)
		}
	}
	for k, factor := range g.Factors[:min(len(g.Factors), maxFactorsShown)] {
		notes = append(notes, fmt.Sprintf("factor %d: %s → %s", k+1, formatLargest(g.Names, factor.Weights...), formatLargest(g.Names, factor.Loadings)))
	}
	if len(g.Factors) > 0 && f.factorsPath == "" {
		notes = append(notes, fmt.Sprintf("the edges leave out a low-rank part of rank %d; --factors FILE writes it", len(g.Factors)))
	}
	return notes
}

func formatPair(g *network.Graph, e network.Edge) string {
	if g.IsUndirected {
		return g.Names[e.From] + " – " + g.Names[e.To]
	}
	return g.Names[e.From] + " → " + g.Names[e.To]
}

// formatLargest names the few series with the largest values in any of the lists.
func formatLargest(names []string, lists ...[]float64) string {
	const maxShown = 3
	sizes := make([]float64, len(names))
	for _, values := range lists {
		for i, value := range values {
			sizes[i] = math.Hypot(sizes[i], value)
		}
	}
	shown := list.Pick(names, findLargest(sizes, maxShown))
	if len(names) > maxShown {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// buildTable lists each window's edges, and with --all its candidates among them, with any dates last.
func (f *networkFlags) buildTable(windows []network.WindowGraph) file.Table {
	type edge = network.Edge
	var edges []edge
	var dates []string
	for _, w := range windows {
		first := len(edges)
		edges = append(edges, w.Edges...)
		if f.listsAll {
			edges = append(edges, w.Candidates...)
			slices.SortFunc(edges[first:], edge.Compare)
		}
		dates = append(dates, slices.Repeat([]string{w.Date}, len(edges)-first)...)
	}
	names := windows[0].Names
	columns := []file.Column{
		file.Text("from", list.Map(edges, func(e edge) string { return names[e.From] })),
		file.Text("to", list.Map(edges, func(e edge) string { return names[e.To] })),
		file.Floats("weight", list.Map(edges, func(e edge) float64 { return e.Weight })),
		file.Floats("stability", list.Map(edges, func(e edge) float64 { return e.Stability })),
		file.Ints("sign", list.Map(edges, edge.Sign)),
		file.Text("lags", list.Map(edges, edge.LagText)),
		file.Floats("strength", list.Map(edges, func(e edge) float64 { return e.Strength })),
		file.Floats("p", list.Map(edges, func(e edge) float64 { return e.P })),
		file.Floats("q", list.Map(edges, func(e edge) float64 { return e.Q })),
		file.Text("status", list.Map(edges, func(e edge) string { return string(e.Status) })),
		file.Floats("score", list.Map(edges, func(e edge) float64 { return e.Score })),
		file.Text("interacts_with", list.Map(edges, func(e edge) string { return strings.Join(list.Pick(names, e.Interactions), ", ") })),
	}
	if f.windows.isRolling {
		columns = append(columns, file.Text("date", dates))
	}
	return file.Table{Columns: columns}
}

// buildFactorTable returns a row for each factor and series, with a column of weights for each lag.
func buildFactorTable(g *network.Graph) file.Table {
	var numbers []int
	var series []string
	var loadings []float64
	var weights [][]float64
	for k, factor := range g.Factors {
		numbers, series = append(numbers, slices.Repeat([]int{k + 1}, len(g.Names))...), append(series, g.Names...)
		loadings = append(loadings, factor.Loadings...)
		if weights == nil {
			weights = make([][]float64, len(factor.Weights))
		}
		for lag, values := range factor.Weights {
			weights[lag] = append(weights[lag], values...)
		}
	}
	columns := []file.Column{file.Ints("factor", numbers), file.Text("series", series), file.Floats("loading", loadings)}
	for lag, values := range weights {
		columns = append(columns, file.Floats(fmt.Sprintf("weight_lag%d", lag+1), values))
	}
	return file.Table{Columns: columns}
}

// buildFigure draws the edges, beside the leading factors' loadings if there are any, or the windows through time.
func (f *networkFlags) buildFigure(windows []network.WindowGraph) plot.Figure {
	const maxFactors, maxBars = 3, 20
	g, title, units := windows[0].Graph, "Granger-causal network", "coefficients in standard deviations of the innovations"
	if g.IsUndirected {
		title, units = "Contemporaneous network", "partial correlations of the innovations"
	}
	if f.windows.isRolling {
		return plot.Captioned{Figure: buildRollingNetworkFigure(title, windows), Caption: "Strengths are " + units + ", and 0 where a pair is no edge."}
	}
	graph := report.BuildGraphFigure(g)
	graph.Title = title
	figure := plot.Captioned{Figure: graph, Caption: "Widths are " + units + ". A dashed edge is not confirmed by its test."}
	if len(g.Factors) > 0 {
		grid := plot.Grid{Panels: []plot.Figure{graph}}
		for k, factor := range g.Factors[:min(len(g.Factors), maxFactors)] {
			grid.Panels = append(grid.Panels, buildLargestBars(fmt.Sprintf("Loadings of factor %d", k+1), g.Names, factor.Loadings, maxBars))
		}
		figure.Figure = grid
	}
	return figure
}

// buildRollingNetworkFigure draws the number of edges, and the strengths of the largest, through time.
func buildRollingNetworkFigure(title string, windows []network.WindowGraph) plot.Figure {
	var labels []string
	columns := map[[2]int]int{}
	for _, w := range windows {
		for _, e := range w.Edges {
			if _, ok := columns[[2]int{e.From, e.To}]; !ok {
				columns[[2]int{e.From, e.To}] = len(labels)
				labels = append(labels, formatPair(w.Graph, e))
			}
		}
	}
	strengths := list.Map(windows, func(w network.WindowGraph) []float64 {
		row := make([]float64, len(labels))
		for _, e := range w.Edges {
			row[columns[[2]int{e.From, e.To}]] = e.Strength
		}
		return row
	})
	dates := list.Map(windows, func(w network.WindowGraph) string { return w.Date })
	counts := list.Map(windows, func(w network.WindowGraph) float64 { return float64(len(w.Edges)) })
	return plot.Grid{Title: title + " in rolling windows", Columns: 1, Panels: []plot.Figure{
		buildTimeChart("Edges", "count", dates, []plot.Series{{Y: counts}}),
		buildTimeChart("The strongest edges", "strength", dates, buildLargestLines(labels, strengths))}}
}
