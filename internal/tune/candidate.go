// Package tune is the outer model selection. It fits whole specifications, preprocessing included, on
// the earlier rows, and compares their forecasts of the later rows at several horizons. The inner
// search for λ, decay and relaxation belongs to package regress, where it shares Gram matrices.
package tune

import (
	"context"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/regress"
)

// Candidate is a fitted specification.
type Candidate struct {
	Preprocessor preprocess.Preprocessor
	Result       *regress.Result
	Terms        statespace.Terms
	Blocks       []statespace.Block    // Γ's rows
	Smoothing    *statespace.Smoothing // nil in a VAR of lags

	MaxGap         int
	IsWeighted     bool
	SpectralRadius float64 // of Γ's blocks
	Uncertainty    statespace.ParameterUncertainty
	Notes          []string
}

// BuildProcess returns the candidate's process, which shares its coefficients.
func (c *Candidate) BuildProcess() *statespace.Process {
	return &statespace.Process{Result: c.Result, Names: c.Preprocessor.GetNames(), Differences: c.Preprocessor.GetDifferences(),
		Terms: c.Terms, Blocks: c.Blocks, Smoothing: c.Smoothing}
}

// BuildFilter returns the filter of the candidate's process. volatility may be nil.
func (c *Candidate) BuildFilter(volatility *statespace.Volatility) *statespace.Filter {
	return statespace.NewFilter(c.BuildProcess(), c.Preprocessor.GetOutlierRules(), c.MaxGap, volatility)
}

// Specification is one way to fit a source.
type Specification struct {
	Name string
	Fit  func(ctx context.Context, source *preprocess.Source) (*Candidate, error)

	// CriticalValue is the paired t-statistic by which it must beat the best of those listed before it.
	CriticalValue float64
	// MinGain is the share of that one's error that it must also remove.
	MinGain float64
}

// The critical values of the outer selection, as paired t-statistics.
const (
	// CriticalSmoothing is for smoothing states against a VAR of lags, on stationary series.
	CriticalSmoothing = 1.0
	// CriticalLags is for a VAR of lags against smoothing states, where cross effects are strong.
	CriticalLags = 2.0
	// CriticalWeights, CriticalSeason and CriticalLevels are for the row weights, the seasonal terms
	// and the levels of persistent series, in a VAR of lags.
	CriticalWeights = 0.5
	CriticalSeason  = 2.0
	CriticalLevels  = 2.0
)

// MinSmoothingGain is for smoothing states on stationary series. They are compared without cross effects,
// of which a VAR of lags makes more use, so a smaller gain does not carry over to the whole model.
const MinSmoothingGain = 0.03

// MaxSampledSeries is the number of series that suffices for a decision that concerns them all.
const MaxSampledSeries = 128
