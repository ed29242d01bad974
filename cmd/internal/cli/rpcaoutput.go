package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/rpca"
)

// decomposition is the result of the rpca command with its labels, for tables and plots.
type decomposition struct {
	*rpca.Result
	data                   *mat.Dense
	indexName              string
	rowLabels, columnNames []string // rowLabels is nil if the file gave none
}

// getRowLabel counts rows from 1 if they have no labels.
func (d decomposition) getRowLabel(i int) string {
	if d.rowLabels == nil {
		return strconv.Itoa(i + 1)
	}
	return d.rowLabels[i]
}

// visitOutliers calls visit on each nonzero entry of the sparse part, in row-major order.
func (d decomposition) visitOutliers(visit func(i, j int)) {
	for i := range d.Sparse.RawMatrix().Rows {
		for j, value := range d.Sparse.RawRowView(i) {
			if value != 0 {
				visit(i, j)
			}
		}
	}
}

func (d decomposition) countOutliersByColumn() []int {
	counts := make([]int, len(d.columnNames))
	d.visitOutliers(func(_, j int) { counts[j]++ })
	return counts
}

func (d decomposition) buildSummary() file.Table {
	rowCount, columnCount := d.Low.Dims()
	integer := func(name string, value int) file.Column { return file.Ints(name, []int{value}) }
	float := func(name string, value float64) file.Column { return file.Floats(name, []float64{value}) }
	return file.Table{Columns: []file.Column{
		integer("rows", rowCount), integer("columns", columnCount), integer("missing", d.Missing), integer("rank", d.Rank()),
		integer("outliers", d.Outliers), float("noise", d.Noise), float("sparse_radius", d.Radii.Sparse),
		float("low_radius", d.Radii.Low), integer("iterations", d.Iterations), float("threshold", d.Threshold),
		float("regularization", d.Regularization), integer("unchecked_columns", len(d.FindUncheckedColumns())),
	}}
}

func (d decomposition) buildOutlierTable() file.Table {
	var rows, columns []string
	var low, sparse, scores []float64
	d.visitOutliers(func(i, j int) {
		rows = append(rows, d.getRowLabel(i))
		columns = append(columns, d.columnNames[j])
		low = append(low, d.Low.At(i, j))
		sparse = append(sparse, d.Sparse.At(i, j))
		scores = append(scores, d.GetScore(i, j))
	})
	return file.Table{Columns: []file.Column{
		file.Text("row", rows), file.Text("column", columns), file.Floats("low", low), file.Floats("sparse", sparse), file.Floats("score", scores),
	}}
}

func (d decomposition) buildColumnReport() file.Table {
	checked := slices.Repeat([]string{"yes"}, len(d.columnNames))
	for _, j := range d.FindUncheckedColumns() {
		checked[j] = "no"
	}
	return file.Table{Columns: []file.Column{
		file.Text("column", d.columnNames), file.Ints("outliers", d.countOutliersByColumn()),
		file.Floats("r_squared", d.Predictability), file.Text("checked", checked),
	}}
}

// The size of a panel of the outlier plot, in CSS pixels.
const outlierPanelWidth, outlierPanelHeight = 560, 250

// drawOutliers draws every outlier's score against its row, and the columns with the most outliers.
func (d decomposition) drawOutliers() plot.Figure {
	const maxColumnPanels = 5
	labels := make([]string, d.data.RawMatrix().Rows)
	for i := range labels {
		labels[i] = d.getRowLabel(i)
	}
	counts := d.countOutliersByColumn()
	order := make([]int, len(counts))
	for j := range order {
		order[j] = j
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(counts[b], counts[a]) })
	panels := []plot.Figure{d.drawScores(labels)}
	for _, j := range order[:min(len(order), maxColumnPanels)] {
		panels = append(panels, d.drawColumn(j, labels))
	}
	return plot.Grid{Title: fmt.Sprintf("Rank %d, %s", d.Rank(), formatOutlierCount(d.Outliers)), Panels: panels, Columns: 2}
}

func (d decomposition) drawScores(labels []string) plot.Figure {
	const maxPoints = 5000 // more points only overlap, so each range of rows keeps its largest score
	rowsPerPoint := 1 + len(labels)/maxPoints
	scores := plot.Series{X: plot.Steps(0, len(labels)), Y: slices.Repeat([]float64{math.NaN()}, len(labels)), Color: plot.Orange, Style: plot.Points}
	d.visitOutliers(func(i, j int) {
		if k, score := i-i%rowsPerPoint, math.Abs(d.GetScore(i, j)); !(score <= scores.Y[k]) {
			scores.Y[k] = score
		}
	})
	series := []plot.Series{scores}
	if d.Threshold > 0 {
		series = append(series, plot.Series{
			Name: "threshold", X: []float64{0, float64(len(labels) - 1)}, Y: []float64{d.Threshold, d.Threshold}, Color: plot.Grey, Style: plot.Dashed,
		})
	}
	return plot.Chart{
		Title: "Largest absolute outlier score in each row", X: plot.Axis{Labels: labels}, Y: plot.Axis{Log: true},
		Series: series, Width: outlierPanelWidth, Height: outlierPanelHeight,
	}
}

func (d decomposition) drawColumn(j int, labels []string) plot.Figure {
	data := mat.Col(nil, j, d.data)
	outliers := plot.Series{Name: "outlier", Color: plot.Orange, Style: plot.Points}
	for i, value := range data {
		if d.Sparse.At(i, j) != 0 {
			outliers.X = append(outliers.X, float64(i))
			outliers.Y = append(outliers.Y, value)
		}
	}
	title := d.columnNames[j] + ": " + formatOutlierCount(len(outliers.X))
	if slices.Contains(d.FindUncheckedColumns(), j) {
		title += " (unchecked)"
	}
	return plot.Chart{
		Title: title, X: plot.Axis{Labels: labels}, Width: outlierPanelWidth, Height: outlierPanelHeight,
		Series: []plot.Series{buildDecimatedLine("data", data, plot.Grey), buildDecimatedLine("low-rank part", mat.Col(nil, j, d.Low), plot.Blue), outliers},
	}
}

// buildDecimatedLine keeps the minimum and the maximum of each range of values that a pixel covers.
// The rasterizer's time is quadratic in the number of segments that cross a row of pixels.
func buildDecimatedLine(name string, values []float64, color plot.Color) plot.Series {
	line := plot.Series{Name: name, Color: color}
	rangeLength := 1 + len(values)/outlierPanelWidth
	for first := 0; first < len(values); first += rangeLength {
		part := values[first:min(first+rangeLength, len(values))]
		minIndex, maxIndex := floats.MinIdx(part), floats.MaxIdx(part)
		for _, index := range slices.Compact([]int{min(minIndex, maxIndex), max(minIndex, maxIndex)}) {
			line.X = append(line.X, float64(first+index))
			line.Y = append(line.Y, part[index])
		}
	}
	return line
}

func formatOutlierCount(count int) string {
	if count == 1 {
		return "1 outlier"
	}
	return fmt.Sprintf("%d outliers", count)
}

// drawCovariance draws both parts of a covariance matrix.
func (d decomposition) drawCovariance() plot.Figure {
	const side = 420 // CSS pixels
	return plot.Grid{Panels: []plot.Figure{
		plot.HeatMap{Title: fmt.Sprintf("Low-rank part, rank %d", d.Rank()), Values: d.Low, Rows: d.columnNames, Columns: d.columnNames, Side: side},
		plot.HeatMap{Title: "Sparse part", Values: d.Sparse, Rows: d.columnNames, Columns: d.columnNames, Side: side},
	}}
}
