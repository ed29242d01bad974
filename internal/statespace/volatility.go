package statespace

import (
	"math"
	"slices"
)

// Volatility is the time-varying part of the innovation variance. Series j's variance at a row is
//
//	Variances[j] × seasonal factor × (Weights · (1, slow, fast, slow × pooled)),
//
// where slow and fast are exponential averages of the series' own normalized squared errors, and
// pooled is one of all series' squared errors relative to their slow averages.
type Volatility struct {
	Variances []float64
	Weights   [4]float64

	Period   int       // of the seasonal factors; 0 if there are none
	Seasonal []float64 // by series, then by phase; they average 1
}

const (
	// The rates of the averages.
	slowRate, fastRate, pooledRate = 0.02, 0.15, 0.3
	// MaxVarianceRatio bounds a squared error, as a multiple of its expected value.
	MaxVarianceRatio = 25
	// persistence is the share of the fast and pooled averages' excess that remains after a row.
	persistence = 0.9
)

// VolatilityState holds the averages.
type VolatilityState struct {
	Slow, Fast []float64
	Pooled     float64
}

// NewVolatilityState returns the state in which every series has its unconditional variance.
func NewVolatilityState(seriesCount int) VolatilityState {
	return VolatilityState{slices.Repeat([]float64{1}, seriesCount), slices.Repeat([]float64{1}, seriesCount), 1}
}

// Clone returns an independent copy.
func (s VolatilityState) Clone() VolatilityState {
	return VolatilityState{slices.Clone(s.Slow), slices.Clone(s.Fast), s.Pooled}
}

// GetComponents returns the quantities that Volatility.Weights multiply, for series j.
func (s *VolatilityState) GetComponents(j int) [4]float64 {
	return [4]float64{1, s.Slow[j], s.Fast[j], s.Slow[j] * s.Pooled}
}

// GetMaxSquare returns the bound on series j's next normalized squared error.
func (s *VolatilityState) GetMaxSquare(j int) float64 {
	return MaxVarianceRatio * selectLarger(1, selectLarger(s.Slow[j], s.Fast[j]))
}

// GetSeasonalFactor returns the factor of series j's variance at a time.
func (v *Volatility) GetSeasonalFactor(j int, at Time) float64 {
	if v == nil || v.Period == 0 {
		return 1
	}
	return v.Seasonal[j*v.Period+at.GetPhase(v.Period)]
}

// Update advances the state by a row of one-step errors, in which NaN is skipped. It does not use the weights.
func (v *Volatility) Update(s *VolatilityState, errors []float64, at Time) {
	const minRatio = 1e-4 // keeps an average that has seen only zeros able to grow
	if at.Position == 0 {
		*s = NewVolatilityState(len(errors))
	}
	total, count, offset := 0.0, 0, 0
	if v.Period > 0 {
		offset = at.GetPhase(v.Period)
	}
	for j, e := range errors {
		variance := v.Variances[j]
		if v.Period > 0 {
			variance *= v.Seasonal[j*v.Period+offset]
		}
		if math.IsNaN(e) || variance == 0 {
			continue
		}
		square := selectLarger(e*e/variance, minRatio)
		if bound := s.GetMaxSquare(j); square > bound {
			square = bound
		}
		total += min(square/s.Slow[j], MaxVarianceRatio)
		count++
		s.Slow[j] += slowRate * (square - s.Slow[j])
		s.Fast[j] += fastRate * (square - s.Fast[j])
	}
	if count > 0 {
		s.Pooled += pooledRate * (total/float64(count) - s.Pooled)
	}
}

// Project overwrites dst with series j's variance at each step ahead, relative to Variances[j] and
// without its seasonal factor. The fast and pooled averages decay toward the slow one.
func (v *Volatility) Project(dst []float64, s *VolatilityState, j int) {
	limit, excess := 1.0, 0.0
	if v != nil {
		w, slow := v.Weights, s.Slow[j]
		limit, excess = w[0]+(w[1]+w[2]+w[3])*slow, w[2]*(s.Fast[j]-slow)+w[3]*slow*(s.Pooled-1)
	}
	for step := range dst {
		dst[step] = limit + excess
		excess *= persistence
	}
}
