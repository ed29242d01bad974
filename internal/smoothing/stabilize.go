package smoothing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/statespace"
)

// stabilize shrinks the weights of each series whose response to a shock explodes: its changes in the last
// third of a long horizon outgrow those in the first, and faster than its own changes (series × rows of the last run) have
// grown. It shrinks toward a random walk with the fitted drift and seasonal steps, and then shrinks those too.
func stabilize(process *statespace.Process, changes linalg.Matrix) {
	const roundsPerStage, firstShrinkage, shrinkageGrowth = 15, 0.01, 1.4 // the last round of a stage sets the weights to zero
	const minSteps, stepsPerPeriod, maxGrowth = 120, 3, 1.5
	smoothing, d := process.Smoothing, len(process.Names)
	stepCount := max(minSteps, stepsPerPeriod*smoothing.Own.GetMaxPeriod())
	impulses := linalg.Matrix{Rows: d, Cols: 1, Stride: 1, Data: smoothing.Scales}
	origin, blocks := process.NewStateAfter(changes.Cols), smoothing.GetBlocks()
	bounds := make([]float64, d)
	for j := range bounds {
		bounds[j] = maxGrowth * math.Exp(measureGrowthRate(changes.Row(j))*2*float64(stepCount)/3)
	}
	for round := range 2 * roundsPerStage {
		early, late, previous := slices.Clone(smoothing.Scales), make([]float64, d), make([]float64, d)
		process.Respond(origin, impulses, stepCount+1, func(step int, _, levels linalg.Matrix) {
			for j, level := range levels.Data {
				if change := math.Abs(level - previous[j]); 3*step <= stepCount {
					early[j] = max(early[j], change)
				} else if 3*step > 2*stepCount {
					late[j] = max(late[j], change)
				}
				previous[j] = level
			}
		})
		isStable, factor := true, max(0, 1-firstShrinkage*math.Pow(shrinkageGrowth, float64(round%roundsPerStage)))
		for j := range d {
			if late[j] <= bounds[j]*early[j] {
				continue
			}
			isStable = false
			shrinkWeights(smoothing.Weights.Row(j), blocks, factor, round < roundsPerStage, changes.Cols)
		}
		if isStable {
			return
		}
	}
}

// shrinkWeights multiplies one series' weights by factor, but for any seasonal steps that it keeps. The drift
// then makes up the response to a linear trend of rowCount rows, up to the whole slope.
func shrinkWeights(weights []float64, blocks []statespace.Block, factor float64, keepsSteps bool, rowCount int) {
	response, keptResponse, driftIndex := 0.0, 0.0, 0
	for k, block := range blocks {
		weight := weights[k]
		if block.Kind != statespace.SeasonalStep || !keepsSteps {
			weights[k] *= factor
		} else if block.Scope == statespace.OwnSeries {
			keptResponse += weight
		}
		switch {
		case block.Scope != statespace.OwnSeries || block.Kind == statespace.AdjustedLevel:
		case block.Kind == statespace.LevelGap: // the average lags by this many rows
			response += weight * min((1-block.Rate)/block.Rate, float64(rowCount)/2)
		case block.Kind == statespace.Drift:
			response, driftIndex = response+weight, k
		default:
			response += weight
		}
	}
	weights[driftIndex] += (1 - factor) * (min(max(response, 0), 1) - keptResponse)
}

// measureGrowthRate returns the rate per row at which the last half of the changes has grown throughout,
// or 0 unless they all have one sign.
func measureGrowthRate(changes []float64) float64 {
	const minLength = 4
	length := len(changes) / 6 // of each third of that half
	half := changes[len(changes)-3*length:]
	if length < minLength || slices.ContainsFunc(half, func(change float64) bool { return !(change*half[0] > 0) }) {
		return 0
	}
	first, second, third := floats.Sum(half[:length]), floats.Sum(half[length:2*length]), floats.Sum(half[2*length:])
	return math.Log(max(1, min(second/first, third/second))) / float64(length)
}
