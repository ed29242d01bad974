package statespace

import (
	"math"
	"testing"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// A weight of −1 on the level gap is simple exponential smoothing. After its impact, a shock then
// leaves the smoothing rate in the level for ever, and the weights on past changes decay geometrically.
func TestSmoothingStatesReproduceExponentialSmoothing(t *testing.T) {
	const rate = 0.3
	p := &Process{Result: &regress.Result{}, Names: []string{"x"}, Differences: []panel.Transform{panel.Diff},
		Smoothing: NewSmoothing([]Block{{Kind: LevelGap, Scope: OwnSeries, Rate: rate}}, []float64{1})}
	p.Smoothing.Weights.Set(0, 0, -1)
	impulse := linalg.New(1, 1)
	impulse.Set(0, 0, 1)
	p.Respond(nil, impulse, 6, func(step int, _, levels linalg.Matrix) {
		if step > 0 && math.Abs(levels.At(0, 0)-rate) > 1e-12 {
			t.Errorf("the response at step %d is %v, expected %v", step, levels.At(0, 0), rate)
		}
	})
	for lag, actual := range p.ComputeLagMatrix(nil, 5).Data {
		if expected := -math.Pow(1-rate, float64(lag+1)); math.Abs(actual-expected) > 1e-12 {
			t.Errorf("the coefficient of lag %d is %v, expected %v", lag+1, actual, expected)
		}
	}
}
