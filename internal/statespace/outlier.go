package statespace

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// MaxOutlierRun is the most consecutive extreme values that are outliers rather than a new regime.
const MaxOutlierRun = 3

// OutlierRule says which values of a series are outliers. In a VAR of lags it measures the
// transformed value's distance from Center, and with smoothing states the one-step error.
type OutlierRule struct {
	Center    float64
	Threshold float64 // 0 if no value is an outlier

	// CarryThreshold, which is larger for a series with heavy tails, bounds the outliers at the end
	// of the data that still affect the series' own forecast.
	CarryThreshold float64
}

// measureDistance returns the quantity that series j's rule applies to.
func (r *rowFilter) measureDistance(j int) float64 {
	if r.Smoothing != nil {
		return math.Abs(r.errors[j])
	}
	return math.Abs(r.values.Data[j] - r.Rules[j].Center)
}

func (r *rowFilter) exceedsThreshold(j int) bool {
	return r.Rules[j].Threshold > 0 && r.measureDistance(j) > r.Rules[j].Threshold
}

// correction is what an outlier leaves in the state after its value was imputed.
type correction struct {
	series     int
	level      float64 // observed
	value      float64 // observed, transformed
	shiftShare float64 // of the distance from the imputed level to the observed one, by which the level shifts
	isCarried  bool    // the series' own lags act on the outlier
}

// classifyOutliers decides whether each outlier of row t is an additive outlier, a level shift or a new regime.
func (r *rowFilter) classifyOutliers(t int) (corrections []correction) {
	// Outliers in this many series at once, and in this share of them, are an event rather than errors in the data.
	const minCommonCount, minCommonShare = 3, 0.05
	isCommon := float64(len(r.outliers)) >= max(minCommonCount, minCommonShare*float64(len(r.Names)))
	outliers := r.outliers[:0]
	for _, j := range r.outliers {
		c := correction{series: j, level: r.data.Levels.At(t, j) - r.state.Offsets[j], value: r.values.Data[j]}
		isPlausible := isCommon || r.measureDistance(j) <= r.Rules[j].CarryThreshold
		isIntegrated := r.countRequiredLevels(j) > 0
		laterCount, returns := r.examineLaterRows(t, j)
		switch {
		case returns: // an integrated series continues from the imputed level, so its outlier is gone
			c.isCarried = isPlausible && !isIntegrated
		case laterCount == MaxOutlierRun && !isIntegrated:
			r.state.OutlierCounts[j] = MaxOutlierRun
			continue
		case laterCount > 0:
			c.shiftShare, c.isCarried = 1, isIntegrated && isPlausible
		case !isPlausible:
			r.state.MissingCounts[j] = 1
		case r.Smoothing != nil && !isCommon:
			c.shiftShare = min(max(r.computePersistence(j), 0), 1)
		case isIntegrated:
			c.shiftShare, c.isCarried = 1, true
		default:
			c.isCarried = true
		}
		r.errors[j] = clamp(r.errors[j], r.Rules[j].Threshold)
		r.values.Data[j], r.treatments[j] = r.expected.Data[j], impute
		outliers, r.imputed, corrections = append(outliers, j), append(r.imputed, j), append(corrections, c)
	}
	r.outliers = outliers
	return corrections
}

// examineLaterRows counts series j's values in the MaxOutlierRun rows after row t, and reports
// whether one of them is nearer to the continuation of the level that was expected at t than to that of the observed one.
func (r *rowFilter) examineLaterRows(t, j int) (count int, returns bool) {
	s := r.state
	expected := r.Differences[j].Undo(r.expected.Data[j], s.Levels[0].Data[j], s.Levels[1].Data[j]) + s.Offsets[j]
	observed := r.data.Levels.At(t, j)
	for later := t + 1; later <= t+MaxOutlierRun && later < len(r.data.Times) && r.data.Times[later].Position > 0; later++ {
		change := r.getTypicalChange(later, j)
		expected, observed = expected+change, observed+change
		if level := r.data.Levels.At(later, j); !math.IsNaN(level) {
			count++
			returns = returns || math.Abs(level-expected) < math.Abs(level-observed)
		}
	}
	return count, returns
}

// computePersistence returns the multiple of an innovation to series j that its own states leave in its level a few rows later.
func (r *rowFilter) computePersistence(j int) float64 {
	own := r.Smoothing.Own
	state, weights := make([]float64, own.Size), r.Smoothing.Weights.Row(j)[:len(own.Blocks)]
	state[0] = float64(GetCount(r.Smoothing.getOwnState(r.state.Smoothers.Data, j)))
	level, change, phases := 1.0, 1.0, own.ComputePhases(nil, Time{})
	for step := 1; step <= MaxOutlierRun; step++ {
		own.Update(state, phases, change)
		phases = own.ComputePhases(phases, Time{Position: step})
		change = linalg.Dot(own.GetPredictors(state, phases), weights)
		level += change
	}
	return level
}

// maxMomentumScore is the largest error, in standard deviations, that states which amplify an innovation take whole.
const maxMomentumScore = 3

// isAmplified reports whether nonseasonal series j has an error beyond maxMomentumScore that its states would amplify.
func (r *rowFilter) isAmplified(j int) bool {
	return r.Smoothing != nil && r.period == 0 && r.Differences[j] != panel.None &&
		math.Abs(r.errors[j]) > maxMomentumScore*r.getInnovationDeviation(j) && r.computePersistence(j) > 1
}

// winsorizeMomentum bounds the amplified errors. The excess shifts the level only, so that a crash is not extrapolated as a trend.
func (r *rowFilter) winsorizeMomentum(t int, corrections []correction) []correction {
	for _, j := range r.amplified {
		r.values.Data[j] = r.expected.Data[j] + clamp(r.errors[j], maxMomentumScore*r.getInnovationDeviation(j))
		r.treatments[j] = winsorize
		corrections = append(corrections, correction{series: j, level: r.data.Levels.At(t, j) - r.state.Offsets[j], shiftShare: 1})
	}
	return corrections
}

// applyCorrections follows Advance. It shifts levels, and moves the excess back by one lag.
func (r *rowFilter) applyCorrections(corrections []correction) {
	s, d := r.state, len(r.Names)
	if r.hasExcess {
		copy(s.Excess[d:], s.Excess)
		clear(s.Excess[:d])
	}
	for _, c := range corrections {
		j := c.series
		shift := c.shiftShare * (c.level - s.Levels[0].Data[j])
		if r.countRequiredLevels(j) > 0 {
			s.Levels[0].Data[j] += shift
			s.Levels[1].Data[j] += shift
		} else {
			s.Offsets[j] += shift
		}
		if c.isCarried && r.Smoothing == nil && len(s.Excess) > 0 {
			s.Excess[j], r.hasExcess = c.value-r.values.Data[j], true
		}
	}
}

// selectOwnLags returns the autoregression that series j's own lags form within a VAR of seriesCount series.
func selectOwnLags(result *regress.Result, j, seriesCount int) *regress.Result {
	own := make([]float64, result.Predictors/seriesCount)
	for k := range own {
		own[k] = result.At(k*seriesCount+j, j)
	}
	return &regress.Result{Coefficients: regress.NewCoefficients(mat.NewDense(len(own), 1, own), nil)}
}

// MaxCrossScore bounds, in units of a series' scale, the changes that act on other series through smoothing states' cross effects.
const MaxCrossScore = 3

// winsorizePredictors follows Advance. It takes back from Γ's predictors whatever of the row's changes exceeds MaxCrossScore.
func (r *rowFilter) winsorizePredictors() {
	d := len(r.Names)
	for j, value := range r.values.Data {
		if r.state.Inactive[j] || r.Differences[j] == panel.None {
			continue
		}
		distance := value - r.Means[j]
		excess := distance - clamp(distance, MaxCrossScore*r.Smoothing.Scales[j])
		for k, block := range r.Blocks {
			if block.Lag == 1 {
				r.state.Predictors.Data[k*d+j] -= excess
			} else {
				r.state.Predictors.Data[k*d+j] -= block.Rate * excess
			}
		}
	}
}
