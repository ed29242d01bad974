package preprocess

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

const (
	// maxCollapse is the ratio by which a series may fall from an earlier level and still be modeled
	// in logarithms. One that falls further, as a policy rate does, is bounded rather than multiplicative.
	maxCollapse = 30
	// maxTrough bounds the ratio of a peak to a later trough, after the shift.
	maxTrough = 20
	// logGainTolerance is the log-likelihood per row within which two links are tied.
	logGainTolerance = 0.05
)

// ChooseLink sets the series' transform to the first difference of its values or of their logarithms,
// whichever has the steadier changes. period is the longest seasonal cycle, or 0. SetRange comes first.
// With preferLog a near tie goes to logarithms.
func (s *Series) ChooseLink(column []float64, period int, preferLog bool) {
	s.Transform, s.LogShift = panel.Diff, 0
	floor := 0.0
	if s.IsCount { // 0 and 1 are not far apart
		floor = 1
	}
	recent, collapse := measureLevel(column, max(period, 1), floor)
	switch {
	case !s.IsNonnegative || s.Maximum == 0:
		s.Reason = "can be negative"
	case s.IsCount && recent < MaxDiscreteMean:
		s.Reason = "small counts"
	case collapse > maxTrough && isDecaying(column):
		s.Transform, s.Reason = panel.LogDiff, "decays at a steady rate"
	case collapse > maxCollapse:
		s.Reason = "has fallen to near zero"
	default:
		shift, minGain := computeLogShift(column, floor), 0.0
		if preferLog {
			minGain = -logGainTolerance
		}
		if s.Reason = "changes are no steadier in logs"; computeLogGain(column, shift, max(period, 1)) > minGain {
			s.Transform, s.LogShift, s.Reason = panel.LogDiff, shift, "changes are steadier in logs"
		}
	}
}

// isDecaying reports whether the column is positive and its logarithm has a highly significant downward drift.
func isDecaying(column []float64) bool {
	const criticalT = 5
	values := stats.DropMissing(column)
	return slices.Min(values) > 0 && computeLogDriftT(values) < -criticalT && computeLogGain(column, 0, 1) > 0
}

// computeLogDriftT returns the t-statistic of the mean change in the logarithm of positive values.
func computeLogDriftT(values []float64) float64 {
	changes := list.Map(list.Range(1, max(1, len(values))), func(t int) float64 { return math.Log(values[t] / values[t-1]) })
	mean, deviation := stat.MeanStdDev(changes, nil)
	return mean / deviation * math.Sqrt(float64(len(changes)))
}

// measureLevel follows an exponential average of the column over about window rows. It returns its
// final value, and the largest ratio by which it fell from an earlier value, both raised by floor.
// Without a season, a fall also counts in full once minWindow values in a row confirm it.
func measureLevel(column []float64, window int, floor float64) (final, collapse float64) {
	const minWindow = 3 // so that one stray zero is no collapse
	rate, peak, count := 1/float64(max(window, minWindow)), 0.0, 0.0
	var last [minWindow]float64
	for _, v := range column {
		if math.IsNaN(v) {
			continue
		}
		last[int(count)%minWindow] = v
		count++
		final += max(rate, 1/count) * (v - final)
		if final > peak && count >= float64(window) {
			peak = final
		}
		trough := final
		if window == 1 {
			trough = min(trough, slices.Max(last[:]))
		}
		if peak+floor > collapse*(trough+floor) {
			collapse = (peak + floor) / (trough + floor)
		}
	}
	return final, collapse
}

// computeLogShift returns the smallest shift that makes every value positive, and keeps each peak within maxTrough of later values.
func computeLogShift(column []float64, floor float64) (shift float64) {
	const leadingZeroShare = 0.01 // of the maximum
	peak, hasZero := 0.0, false
	for _, v := range column {
		if v > peak {
			peak = v
		}
		if needed := (peak - maxTrough*v) / (maxTrough - 1); needed > shift {
			shift = needed
		}
		hasZero = hasZero || v == 0
	}
	switch {
	case hasZero && floor > 0:
		return max(shift, floor)
	case hasZero:
		return max(shift, leadingZeroShare*peak)
	}
	return shift
}

// computeLogGain is computeLinkGain for the logarithm of the shifted column.
func computeLogGain(column []float64, shift float64, lag int) float64 {
	const minRelativeRange = 1e-3
	// Over a narrow range the logarithm is linear, and would only lose digits.
	if values := stats.DropMissing(column); len(values) == 0 || slices.Max(values)-slices.Min(values) <= minRelativeRange*(slices.Max(values)+shift) {
		return math.Inf(-1)
	}
	return computeLinkGain(column, lag, func(v float64) (level, logSlope float64) {
		level = math.Log(v + shift)
		return level, -level
	})
}

// computeLinkGain returns the log-likelihood per row that the column's differences at the given lag gain through a link,
// as Box and Cox (1964) do, but with the Laplace likelihood. It reads a sample of the rows.
func computeLinkGain(column []float64, lag int, link func(value float64) (level, logSlope float64)) float64 {
	const minPairs, maxPairs = 5, 1000
	if len(column) < 3*lag {
		lag = 1
	}
	var changes, linkedChanges []float64
	logJacobian := 0.0
	for t, stride := lag, len(column)/maxPairs|1; t < len(column); t += stride {
		if change := column[t] - column[t-lag]; !math.IsNaN(change) {
			before, slopeBefore := link(column[t-lag])
			after, slopeAfter := link(column[t])
			changes, linkedChanges = append(changes, change), append(linkedChanges, after-before)
			logJacobian += (slopeBefore + slopeAfter) / 2
		}
	}
	if len(changes) < minPairs {
		return math.Inf(-1)
	}
	return math.Log(sumAbsoluteDeviations(changes)/sumAbsoluteDeviations(linkedChanges)) + logJacobian/float64(len(changes))
}

// sumAbsoluteDeviations overwrites the values with their distances from the median, and returns the sum of those.
// Each is bounded by a multiple of a high quantile, so that an outlier or a level shift does not choose the link.
func sumAbsoluteDeviations(values []float64) (total float64) {
	const tailShare, minTailCount, tailMultiple = 0.1, 2, 3
	median := stats.Median(values)
	for k, v := range values {
		values[k] = math.Abs(v - median)
	}
	tail := stats.OrderStatistic(values, max(0, len(values)-1-max(minTailCount, int(tailShare*float64(len(values))))))
	bound := cmp.Or(tailMultiple*tail, math.Inf(1))
	for _, v := range values {
		total += min(v, bound)
	}
	return total
}
