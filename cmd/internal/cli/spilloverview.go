package cli

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel/file"
)

// splitBands returns each window's frequency bands as windows of their own, or the windows if there are no bands.
func splitBands(windows []network.Window) (parts []network.Window) {
	if windows[0].Bands == nil {
		return windows
	}
	for _, w := range windows {
		parts = append(parts, list.Map(w.Bands, func(band *network.Spillover) network.Window { return network.Window{Date: w.Date, Spillover: band} })...)
	}
	return parts
}

// computeNetPairs returns the share from i to j less the share from j to i.
func computeNetPairs(s *network.Spillover) *mat.Dense {
	var net mat.Dense
	net.Sub(s.Shares, s.Shares.T())
	return &net
}

// buildTable lays the windows out in the chosen view. Any frequency band precedes the values, and any date follows them.
func (f *spilloverFlags) buildTable(windows []network.Window) file.Table {
	parts, names := splitBands(windows), windows[0].Names
	gather := func(name string, getValues func(network.Window) []float64) file.Column {
		return file.Floats(name, slices.Concat(list.Map(parts, getValues)...))
	}
	var keys, values []file.Column
	pairs := list.Range(0, len(names)*len(names))
	switch f.view {
	case "table":
		return buildDieboldYilmazTable(windows[0].Spillover)
	case "total":
		values = []file.Column{file.Floats("total", listTotals(parts))}
	case "net":
		keys = []file.Column{file.Text("series", slices.Repeat(names, len(parts)))}
		values = []file.Column{gather("to", func(w network.Window) []float64 { return w.To }),
			gather("from", func(w network.Window) []float64 { return w.From }), gather("net", func(w network.Window) []float64 { return w.Net })}
	case "pairs":
		pairs = slices.DeleteFunc(pairs, func(k int) bool { return k/len(names) == k%len(names) })
		values = []file.Column{gather("net", func(w network.Window) []float64 {
			return list.Pick(computeNetPairs(w.Spillover).RawMatrix().Data, pairs)
		})}
	default:
		values = []file.Column{gather("share", func(w network.Window) []float64 { return w.Shares.RawMatrix().Data })}
	}
	if f.listsPairs() {
		keys = []file.Column{file.Text("from", slices.Repeat(list.Map(pairs, func(k int) string { return names[k/len(names)] }), len(parts))),
			file.Text("to", slices.Repeat(list.Map(pairs, func(k int) string { return names[k%len(names)] }), len(parts)))}
	}
	rowsPerPart := values[0].Len() / len(parts)
	if f.options.FrequencyBands != nil {
		keys = append(keys, file.Text("band", repeatEach(list.Map(parts, func(w network.Window) string { return w.Band }), rowsPerPart)))
	}
	if f.windows.isRolling {
		values = append(values, file.Text("date", repeatEach(listDates(parts), rowsPerPart)))
	}
	return file.Table{Columns: append(keys, values...)}
}

func listTotals(windows []network.Window) []float64 {
	return list.Map(windows, func(w network.Window) float64 { return w.Total })
}

func listDates(windows []network.Window) []string {
	return list.Map(windows, func(w network.Window) string { return w.Date })
}

// buildDieboldYilmazTable lays a table out as those authors do. The total is in the last corner.
func buildDieboldYilmazTable(s *network.Spillover) file.Table {
	n := len(s.Names)
	cells := mat.NewDense(n+3, n+1, slices.Repeat([]float64{math.NaN()}, (n+3)*(n+1)))
	cells.Copy(s.Shares.T())
	for j := range n {
		cells.Set(j, n, s.From[j])
	}
	cells.SetRow(n, append(slices.Clone(s.To), floats.Sum(s.To)))
	copy(cells.RawRowView(n+1), s.Net)
	cells.Set(n+2, n, s.Total)
	return buildLabeledTable("to \\ from", slices.Concat(s.Names, []string{"(to others)", "(net)", "(total)"}), cells, slices.Concat(s.Names, []string{"(from others)"}))
}

func (f *spilloverFlags) buildFigure(windows []network.Window) plot.Figure {
	grid := f.buildStaticFigure
	if f.windows.isRolling {
		grid = f.buildRollingFigure
	}
	return plot.Captioned{Figure: grid(windows),
		Caption: fmt.Sprintf("Percent of the %d-step forecast error variance. Identification: %s.", f.options.Steps, windows[0].Shocks)}
}

// buildStaticFigure draws, for the whole or for each band, the shares or net pairwise spillovers beside the largest net spillovers.
func (f *spilloverFlags) buildStaticFigure(windows []network.Window) plot.Grid {
	const maxBars = 20
	grid := plot.Grid{Title: fmt.Sprintf("Total spillover: %.1f%%", windows[0].Total), Columns: 2}
	for _, s := range splitBands(windows) {
		title, values := "Shares", mat.DenseCopyOf(s.Shares.T())
		if f.view == "pairs" {
			title, values = "Net pairwise spillover", mat.DenseCopyOf(computeNetPairs(s.Spillover).T())
		}
		for j := range s.Names {
			values.Set(j, j, math.NaN()) // a series' own share would dominate the color scale
		}
		if s.Band != "" {
			title += fmt.Sprintf(", periods %s (total %.1f%%)", s.Band, s.Total)
		}
		grid.Panels = append(grid.Panels, plot.HeatMap{Title: title, Values: values, Rows: s.Names, Columns: s.Names, RowTitle: "to", ColumnTitle: "from"},
			buildLargestBars("Net spillover", s.Names, s.Net, maxBars))
	}
	return grid
}

// buildRollingFigure draws the total, with any bands', and the largest net spillovers of series or of pairs through time.
func (f *spilloverFlags) buildRollingFigure(windows []network.Window) plot.Grid {
	totals := []plot.Series{{Y: listTotals(windows)}}
	for k, band := range windows[0].Bands {
		totals[0].Name = "all periods"
		totals = append(totals, plot.Series{Name: band.Band, Y: list.Map(windows, func(w network.Window) float64 { return w.Bands[k].Total })})
	}
	names := windows[0].Names
	labels, nets := names, list.Map(windows, func(w network.Window) []float64 { return w.Net })
	if f.view == "pairs" {
		pairs := slices.DeleteFunc(list.Range(0, len(names)*len(names)), func(k int) bool { return k/len(names) >= k%len(names) })
		labels = list.Map(pairs, func(k int) string { return names[k/len(names)] + " → " + names[k%len(names)] })
		nets = list.Map(windows, func(w network.Window) []float64 {
			return list.Pick(computeNetPairs(w.Spillover).RawMatrix().Data, pairs)
		})
	}
	dates := listDates(windows)
	return plot.Grid{Columns: 1, Panels: []plot.Figure{buildTimeChart("Total spillover", "percent", dates, totals),
		buildTimeChart("Net spillover", "percent", dates, buildLargestLines(labels, nets))}}
}

func buildTimeChart(title, units string, dates []string, lines []plot.Series) plot.Chart {
	return plot.Chart{Title: title, X: plot.Axis{Labels: dates}, Y: plot.Axis{Title: units, Zero: true}, Series: lines, Width: 900, Height: 320}
}

// buildLargestLines returns a line for each of the columns of rows that have the largest sums of squares.
func buildLargestLines(names []string, rows [][]float64) []plot.Series {
	const maxLines = 6
	sizes := make([]float64, len(names))
	for _, row := range rows {
		for k, value := range row {
			sizes[k] += value * value
		}
	}
	return list.Map(findLargest(sizes, maxLines), func(k int) plot.Series {
		return plot.Series{Name: names[k], Y: list.Map(rows, func(row []float64) float64 { return row[k] })}
	})
}
