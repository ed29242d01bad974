package statespace

import "fmt"

// Kind is the quantity that a block of predictors holds.
type Kind string

// The kinds of predictor. Every average is exponentially weighted at the block's Rate, or at
// 1/(values so far) while that is larger; a Rate of 0 is therefore the running mean.
const (
	Lag           Kind = "lag"            // the transformed value, Lag rows back
	Average       Kind = "average"        // the average of the transformed values
	Change        Kind = "change"         // the first difference, Lag rows back
	LevelGap      Kind = "level gap"      // the level less its average
	Drift         Kind = "drift"          // the average of the first differences
	SeasonalStep  Kind = "seasonal step"  // the average, over past cycles, of the first difference at the next phase
	AdjustedLevel Kind = "adjusted level" // the level gap of the series less its seasonal steps
)

// Scope says which series a block reads, for the equation of one series.
type Scope string

// The scopes.
const (
	AllSeries Scope = "all"    // one predictor for each series, with coefficients in Γ
	OwnSeries Scope = "own"    // the equation's own series
	Pooled    Scope = "pooled" // the mean of all series, each divided by its scale
)

// Block describes a group of predictors. Blocks of AllSeries are Γ's rows, in order, each as wide
// as there are series. The others have width 1, and are the columns of Smoothing.Weights.
type Block struct {
	Kind  Kind
	Scope Scope
	Lag   int     // of Lag and Change; 0 otherwise
	Rate  float64 // of an average over rows

	// Period is the length of the cycle of SeasonalStep and AdjustedLevel, and CycleRate the rate of their average over cycles.
	Period    int
	CycleRate float64
}

// BuildLagBlocks returns the blocks of a VAR of the given order.
func BuildLagBlocks(lagCount int) []Block {
	var blocks []Block
	for lag := 1; lag <= lagCount; lag++ {
		blocks = append(blocks, Block{Kind: Lag, Scope: AllSeries, Lag: lag})
	}
	return blocks
}

// FormatLabel describes the block's quantity, such as "level gap, rate 0.2". It is empty for Lag.
func (b Block) FormatLabel() string {
	label := string(b.Kind)
	switch b.Kind {
	case Lag:
		return ""
	case Change:
	case SeasonalStep:
		label += fmt.Sprintf(", period %d, cycle rate %.2g", b.Period, b.CycleRate)
	case AdjustedLevel:
		label += fmt.Sprintf(", period %d, cycle rate %.2g, rate %.2g", b.Period, b.CycleRate, b.Rate)
	default:
		label += fmt.Sprintf(", rate %.2g", b.Rate)
	}
	if b.Scope == Pooled {
		return "pooled " + label
	}
	return label
}
