package smoothing

import "github.com/varfit/varfit/internal/statespace"

// The rates of the averages. Each list spans its time scales roughly geometrically, and the regression
// mixes them, so no rate has to be optimized. A rate of 0 is the running mean.
var (
	levelRates    = [...]float64{0.2, 1.0 / 15, 0.02, 0}
	cycleRates    = [...]float64{0.6, 0.15, 0.02}
	adjustedRates = [...]float64{0.75, 0.35, 0.1, 0.02, 0.004}
)

const (
	changeLags = 3
	// minPooledSeries is the number of series from which their mean adds to each one's own past.
	minPooledSeries = 4
)

// buildBlocks returns the predictors of a series' next first difference, for the given seasonal periods.
// With hasIndexes the slowest profile is left out: the indexes hold it, and its residual predicts their own estimation error.
func buildBlocks(periods []int, seriesCount int, hasIndexes bool) (blocks []statespace.Block) {
	cycleRates := cycleRates[:]
	if hasIndexes {
		cycleRates = cycleRates[:len(cycleRates)-1]
	}
	scope := statespace.OwnSeries
	add := func(block statespace.Block) {
		block.Scope = scope
		blocks = append(blocks, block)
	}
	addCycle := func(period int, cycleRate float64, rates []float64) {
		add(statespace.Block{Kind: statespace.SeasonalStep, Period: period, CycleRate: cycleRate})
		for _, rate := range rates {
			add(statespace.Block{Kind: statespace.AdjustedLevel, Period: period, CycleRate: cycleRate, Rate: rate})
		}
	}
	for lag := 1; lag <= changeLags; lag++ {
		add(statespace.Block{Kind: statespace.Change, Lag: lag})
	}
	for _, rate := range levelRates {
		add(statespace.Block{Kind: statespace.LevelGap, Rate: rate})
	}
	add(statespace.Block{Kind: statespace.Drift})
	for _, period := range periods {
		for _, cycleRate := range cycleRates {
			addCycle(period, cycleRate, adjustedRates[:])
		}
	}
	if seriesCount < minPooledSeries {
		return blocks
	}
	scope = statespace.Pooled
	add(statespace.Block{Kind: statespace.Change, Lag: 1})
	if len(periods) > 0 {
		add(statespace.Block{Kind: statespace.LevelGap, Rate: levelRates[0]})
	}
	for _, period := range periods {
		addCycle(period, cycleRates[len(cycleRates)-1], adjustedRates[:2])
	}
	return blocks
}
