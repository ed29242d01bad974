package preprocess

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
)

// ListShiftedSeries names the series whose last values, more than a run of outliers, all lie far to one side of
// the first three quarters. Such a level shift is too recent for a unit-root test or for validation to show it.
func (s *Source) ListShiftedSeries() (names []string) {
	const runLength, minScore, minValueCount = statespace.MaxOutlierRun + 1, 4, 20
	isShifted := make([]bool, len(s.Panel.Names))
	ForEachColumn(s.SliceLastRun().GetData().Levels, func(_, j int, column []float64) {
		if values := stats.DropMissing(column); len(values) >= minValueCount {
			mean, deviation := stat.MeanStdDev(values[:len(values)*3/4], nil)
			last := values[len(values)-runLength:]
			isShifted[j] = slices.Min(last) > mean+minScore*deviation || slices.Max(last) < mean-minScore*deviation
		}
	})
	for j, name := range s.Panel.Names {
		if isShifted[j] {
			names = append(names, name)
		}
	}
	return names
}
