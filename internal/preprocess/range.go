package preprocess

import (
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/varfit/varfit/internal/stats"
)

// getSignedNamePattern matches the name of a quantity that can be negative whatever its sample shows, such as "gdp_growth" or "CPI YoY".
var getSignedNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[^a-z])(growth|change|chg|inflation|anomaly|yoy|qoq)($|[^a-z])`)
})

// isSignedQuantity reports whether a series has a signed name and the size of a rate, unlike the price of a growth fund.
func isSignedQuantity(name string, column []float64) bool {
	return getSignedNamePattern().MatchString(name) && stats.Median(stats.DropMissing(column)) <= maxRateMedian
}

// SetRange records the sign, integrality, maximum and ceiling of a column of values. The series' name comes first.
func (s *Series) SetRange(column []float64) {
	isNonnegative, isCount, maximum := true, true, 0.0
	for _, v := range column {
		if v < 0 {
			isNonnegative = false
			break
		}
		if v > maximum {
			maximum = v
		}
		if v > math.Floor(v) {
			isCount = false
		}
	}
	s.IsNonnegative, s.IsCount, s.Maximum, s.Ceiling = false, false, 0, 0
	if isNonnegative && (isCount || !isSignedQuantity(s.Name, column)) {
		s.IsNonnegative, s.IsCount, s.Maximum = true, isCount, maximum
		s.Ceiling = s.findCeiling(column)
	}
}

// WidenRange drops the sign or the ceiling that a later value contradicts.
func (s *Series) WidenRange(value float64) {
	if value < 0 {
		s.IsNonnegative, s.IsCount = false, false
	}
	if value > s.Ceiling {
		s.Ceiling = 0
	}
}

// findCeiling returns 1 for a share, 100 for a percentage, and otherwise 0. Values below such a bound do not show it,
// since a price can rise through it. They must have reached it repeatedly, or have slowed as they came near.
func (s *Series) findCeiling(column []float64) float64 {
	const minShareOfCeiling, minTouchCount = 0.5, 3
	ceiling := 1.0
	if s.Maximum > 1 {
		ceiling = 100
	}
	if s.Maximum > ceiling || s.Maximum < minShareOfCeiling*ceiling {
		return 0
	}
	values, touchCount := stats.DropMissing(column), 0
	for _, v := range values {
		if v == ceiling {
			touchCount++
		}
	}
	if s.IsCount && ceiling == 1 || touchCount >= minTouchCount && touchCount < len(values) || touchCount == 0 && isSlowedByCeiling(values, ceiling) {
		return ceiling
	}
	return 0
}

// isSlowedByCeiling reports whether the changes of positive values are far steadier in logits than in levels or logarithms.
func isSlowedByCeiling(values []float64, ceiling float64) bool {
	const minGain, minTotalGain = 0.1, 8 // in log-likelihood, per row and in all
	if slices.Min(values) <= 0 {
		return false
	}
	logit := func(v float64) (level, logSlope float64) {
		logValue, logRest := math.Log(v), math.Log(ceiling-v)
		return logValue - logRest, math.Log(ceiling) - logValue - logRest
	}
	gain := computeLinkGain(values, 1, logit) - max(0, computeLogGain(values, 0, 1))
	return gain > max(minGain, minTotalGain/float64(len(values)))
}
