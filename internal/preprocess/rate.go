package preprocess

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// maxRateMedian is the largest median of a series that may be a rate in percent.
const maxRateMedian = 25

// ResemblesRate reports whether the positive series j may be a rate in percent, which a model in levels states in
// percentage points rather than logarithms: its values are small, and their logarithm has no significant drift.
func ResemblesRate(p *panel.Panel, j int) bool {
	const criticalT = 2
	values := stats.DropMissing(mat.Col(nil, j, p.Values))
	return math.Abs(computeLogDriftT(values)) < criticalT && stats.Median(values) <= maxRateMedian
}
