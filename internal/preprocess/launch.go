package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// RemoveLeadingZeros marks as missing the zeros that precede a series' start, such as a product's launch.
// Left in, they would bias its averages, and the start would count as an innovation. The caller's values are not changed.
func (s *Source) RemoveLeadingZeros() {
	values := linalg.From(s.Panel.Values)
	var names []string
	for j, first := range values.Row(0) {
		if first != 0 {
			continue
		}
		count := countZerosBeforeStart(mat.Col(nil, j, s.Panel.Values))
		if count == 0 {
			continue
		}
		if names == nil {
			values, s.Panel = values.Clone(), new(*s.Panel)
			s.Panel.Values = values.Dense()
		}
		for t := range count {
			values.Set(t, j, math.NaN())
		}
		names = append(names, s.Panel.Names[j])
	}
	if names != nil {
		s.Notes = append(s.Notes, "left out the zeros before the start of "+panel.List(names))
	}
}

// countZerosBeforeStart returns the number of leading zeros if a series that is zero as often as the later values
// would hardly begin with so many, and otherwise 0. The later values must vary, as an indicator's do not.
func countZerosBeforeStart(column []float64) int {
	const maxProbability, minLaterCount = 1e-6, 6
	start := 0
	for start < len(column) && column[start] == 0 {
		start++
	}
	later := stats.DropMissing(column[start:])
	nonzero := slices.DeleteFunc(slices.Clone(later), func(v float64) bool { return v == 0 })
	if len(nonzero) < minLaterCount || slices.Min(nonzero) == slices.Max(nonzero) {
		return 0
	}
	zeroProbability := float64(len(later)-len(nonzero)+1) / float64(len(later)+2) // Laplace's rule of succession
	if math.Pow(zeroProbability, float64(start)) > maxProbability {
		return 0
	}
	return start
}
