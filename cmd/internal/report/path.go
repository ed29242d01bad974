package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/regress"
)

// PathCharts draws a path against its first lambda: the model's size and its objective and, if the
// points keep their coefficients, the first of those to enter. names are the series'.
func PathCharts(points []regress.PathPoint, names []string) plot.Grid {
	lambdas := list.Map(points, func(p regress.PathPoint) float64 { return p.Lambda[0] })
	var grid plot.Grid
	add := func(title string, y plot.Axis, series ...plot.Series) {
		for i := range series {
			series[i].X = lambdas
		}
		grid.Panels = append(grid.Panels, plot.Chart{Title: title, Width: halfWidth, Height: halfHeight + 40,
			X: plot.Axis{Title: "penalty λ", Log: true, Reverse: true}, Y: y, Series: series})
	}
	measure := func(title string, y plot.Axis, of func(regress.PathPoint) float64) {
		if values := list.Map(points, of); slices.Max(values) > 0 {
			add(title, y, plot.Series{Y: values, Style: plot.LinePoints})
		}
	}
	if activeEntries := buildFirstActivePaths(points, names); activeEntries != nil {
		add("The first coefficients to enter", plot.Axis{Zero: true}, activeEntries...)
	}
	measure("Nonzero coefficients", plot.Axis{Zero: true, Whole: true}, func(p regress.PathPoint) float64 { return float64(p.Nonzeros) })
	measure("Rank of the low-rank part", plot.Axis{Zero: true, Whole: true}, func(p regress.PathPoint) float64 { return float64(p.Rank) })
	measure("Objective", plot.Axis{}, func(p regress.PathPoint) float64 { return p.Objective })
	if len(grid.Panels) == 3 {
		grid.Columns = 3 // a square would have an empty corner
	}
	return grid
}

// buildFirstActivePaths returns the paths of the first sparse coefficients to leave zero.
func buildFirstActivePaths(points []regress.PathPoint, names []string) (paths []plot.Series) {
	const maxCount = 8
	if points[0].Coefficients == nil || len(points[0].Coefficients.Sparse) != len(names) {
		return nil
	}
	type entry struct{ predictor, to int }
	value := func(p regress.PathPoint, e entry) float64 {
		column := p.Coefficients.Sparse[e.to]
		if k, ok := slices.BinarySearch(column.Index, int32(e.predictor)); ok {
			return column.Value[k]
		}
		return 0
	}
	var activeEntries []entry
	for _, p := range points {
		var newEntries []entry
		for to, column := range p.Coefficients.Sparse {
			for _, i := range column.Index {
				if e := (entry{int(i), to}); len(activeEntries) < maxCount && value(points[0], e) == 0 && !slices.Contains(activeEntries, e) {
					newEntries = append(newEntries, e)
				}
			}
		}
		slices.SortStableFunc(newEntries, func(a, b entry) int { return cmp.Compare(math.Abs(value(p, b)), math.Abs(value(p, a))) })
		activeEntries = takeFirst(append(activeEntries, newEntries...), maxCount)
	}
	for _, e := range activeEntries {
		paths = append(paths, plot.Series{Y: list.Map(points, func(p regress.PathPoint) float64 { return value(p, e) }),
			Name: formatText("%s → %s, lag %d", isolateName(names[e.predictor%len(names)]), isolateName(names[e.to]), e.predictor/len(names)+1)})
	}
	return paths
}
