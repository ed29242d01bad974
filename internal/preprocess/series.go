package preprocess

import (
	"math"

	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// Series is how one modeled series is treated.
type Series struct {
	Name      string
	Transform panel.Transform
	Reason    string  // for the transform; empty if the caller chose it
	LogShift  float64 // added to the series before its logarithm

	Outliers statespace.OutlierRule

	// The range of the training values, which bounds forecasts. A plain fit leaves these zero.
	IsNonnegative bool
	IsCount       bool // every value is a nonnegative integer
	Maximum       float64
	Ceiling       float64 // the upper bound of a share or a percentage; 0 if there is none
}

// ApplyLink returns the linked level of a value, or NaN if the transform cannot take the value.
// Only a row that arrives after the transform was chosen can hold such a value.
func (s *Series) ApplyLink(value float64) float64 {
	switch {
	case s.Transform.Logged() && value+s.LogShift > 0:
		return math.Log(value + s.LogShift)
	case s.Transform.Logged(), s.Transform == panel.PercentDiff && value == 0:
		return math.NaN()
	}
	return value
}

// applyLinkToObservation is ApplyLink for data. A value that a logarithm cannot take counts as a very small one, so that
// a lone zero in new rows is an outlier, and a run of them a level shift. A plain fit has no Maximum, and leaves it missing.
func (s *Series) applyLinkToObservation(value float64) float64 {
	const floorShare = 1e-6
	if value+s.LogShift <= 0 && s.Transform.Logged() && s.Maximum > 0 {
		return math.Log(floorShare * s.Maximum)
	}
	return s.ApplyLink(value)
}

// InvertLink returns the value of a linked level, within the series' range.
func (s *Series) InvertLink(level float64) float64 {
	if s.Transform.Logged() {
		level = math.Exp(level) - s.LogShift
	}
	switch {
	case s.IsNonnegative && level < 0:
		return 0
	case s.Ceiling > 0 && level > s.Ceiling:
		return s.Ceiling
	}
	return level
}

// Marginal is the predictive distribution of one value, in the data's units.
type Marginal struct {
	series          *Series
	mean, deviation float64 // of the linked level
}

// NewMarginal returns the distribution of a value whose linked level has the given mean and variance.
func (s *Series) NewMarginal(mean, variance float64) Marginal {
	return Marginal{s, mean, math.Sqrt(variance)}
}

// GetPoint returns the point forecast: the median through a logarithm, and otherwise the mean.
func (m Marginal) GetPoint() float64 { return m.series.InvertLink(m.mean) }

// MaxDiscreteMean is the expected count below which the mass at zero matters.
const MaxDiscreteMean = 10

// IsDiscrete reports whether the distribution is that of a small count.
func (m Marginal) IsDiscrete() bool {
	return m.series.IsCount && !m.series.Transform.Logged() && m.mean < MaxDiscreteMean && m.deviation > 0
}

// ComputeQuantile returns the quantile at a probability, at which the standardized linked level is score.
func (m Marginal) ComputeQuantile(probability, score float64) float64 {
	s := m.series
	switch {
	case m.IsDiscrete():
		return s.InvertLink(computeCountQuantile(m.mean, m.deviation*m.deviation, probability))
	case s.Transform == panel.PercentDiff:
		return s.InvertLink(m.mean * math.Exp(math.Copysign(1, m.mean)*score*m.deviation))
	}
	value := s.InvertLink(m.mean + score*m.deviation)
	// The exponential of a wide interval reaches values that no data supports, so far beyond both
	// the record and the point forecast the upper tail grows only logarithmically.
	const maxExtrapolation = 3
	if knot := maxExtrapolation * max(s.Maximum, m.GetPoint()); s.Maximum > 0 && s.Transform.Logged() && value > knot {
		return knot * (1 + math.Log1p(m.mean+score*m.deviation-math.Log(knot+s.LogShift)))
	}
	return value
}

// computeCountQuantile returns a quantile of the negative binomial distribution with the given
// moments, or of the rounded normal one if the variance is too small for it.
func computeCountQuantile(mean, variance, probability float64) float64 {
	const minDispersion, maxCount = 1.0001, 1e5
	// A mean near zero with this variance would put nearly all of the mass at zero, and the rest far out.
	const minMeanPerDeviation = 0.2
	if variance < mean/2 {
		return max(0, math.Round(mean+math.Sqrt(2*variance)*math.Erfinv(2*probability-1)))
	}
	mean = max(mean, minMeanPerDeviation*math.Sqrt(variance))
	success := mean / max(variance, minDispersion*mean)
	size := mean * success / (1 - success)
	mass, count := math.Pow(success, size), 0.0
	for total := mass; total < probability && count < maxCount; total += mass {
		mass *= (count + size) / (count + 1) * (1 - success)
		count++
	}
	return count
}
