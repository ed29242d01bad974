package preprocess

import (
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// HasCalendarEffects reports whether over a quarter of the series have events or a marked yearly
// cycle, in a sample of those and of the last rows. Neither shows in a unit-root test.
func (s *Source) HasCalendarEffects() bool {
	const maxRows, maxSeries, minYearlyShare = 1500, 16, 0.25 // that share is of the variance
	run, hasEffect := s.SliceLastRun(), map[int]bool{}
	data := run.Slice(max(0, run.CountRows()-maxRows), run.CountRows()).SampleSeries(maxSeries).GetData()
	if s.IsDaily() {
		for _, event := range FitEvents(data, false) {
			for _, effect := range event.Effects {
				hasEffect[effect.Series] = true
			}
		}
	}
	if yearly := FitYearlyCycle(data, run.MeasureYearLength(), 0); yearly != nil {
		harmonics := yearly.Harmonics.Transposed()
		for j := range harmonics.Rows {
			variance := stat.Variance(stats.DropMissing(mat.Col(nil, j, data.Levels.Dense())), nil)
			if linalg.Dot(harmonics.Row(j), harmonics.Row(j))/2 > minYearlyShare*variance {
				hasEffect[j] = true
			}
		}
	}
	return 4*len(hasEffect) > data.Levels.Cols
}
