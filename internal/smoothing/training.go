package smoothing

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
)

// training holds the first differences that the weights are fitted on, one series a row.
type training struct {
	times   []statespace.Time
	periods []int

	// changes is NaN where a series is inactive. Short gaps and outliers are imputed.
	changes linalg.Matrix
	// weights is 0 where a change is no response: it is imputed, or in the series' first cycle.
	weights linalg.Matrix
	scales  []float64 // the typical change

	effectiveSeriesCount float64 // given the correlation of the pilot's errors
}

// newTraining differences the linked levels, and fits each series' outlier rule.
func newTraining(data statespace.Data, series []preprocess.Series, seasonality Seasonality, hasIndexes, equalWeights bool, log *preprocess.ImputationLog) *training {
	n, d := data.Levels.Rows, data.Levels.Cols
	t := &training{times: data.Times, periods: seasonality.Periods, changes: linalg.New(d, n), weights: linalg.New(d, n), scales: make([]float64, d)}
	period := seasonality.getLongestPeriod()
	tailMultiple, recencyGain := nonseasonalTailMultiple, nonseasonalRecencyGain
	if seasonality.IsCommon {
		tailMultiple, recencyGain = preprocess.DefaultTailMultiple, seasonalRecencyGain
	}
	if hasIndexes && seasonality.IsCommon {
		recencyGain = min(max(math.Log(float64(n*d)/minWeightedValues), nonseasonalRecencyGain), recencyGain)
	}
	spans := list.Map(data.Times, func(at statespace.Time) statespace.Span { return at.GetSpan(max(period, 1)) })
	allErrors := linalg.New(d, n) // of the pilots
	preprocess.ForEachColumn(data.Levels, func(_, j int, levels []float64) {
		changes, weights := t.changes.Row(j), t.weights.Row(j)
		changes[0] = math.NaN()
		for row := 1; row < n; row++ {
			if changes[row] = levels[row] - levels[row-1]; data.Times[row].Position == 0 {
				changes[row] = math.NaN()
			}
		}
		pilot := fitPilot(changes, spans, period)
		errors := allErrors.Row(j)
		for row, change := range changes {
			errors[row] = change - pilot.predictChange(row)
		}
		series[j].Outliers = preprocess.FitOutlierRule(errors, tailMultiple)
		rule := &series[j].Outliers
		rule.CarryThreshold = max(rule.CarryThreshold, minCarryRatio*rule.Threshold)
		for _, row := range removeOutliers(errors, changes, *rule, pilot.isTestable) {
			log.AddOutlier(row, j)
		}
		t.scales[j] = computeRowWeights(weights, errors, changes, period, recencyGain, equalWeights)
		imputeGaps(changes, levels, data.Times, pilot.predictChange, func() { log.AddMissing(j) })
		for row, e := range errors {
			if math.IsNaN(e) {
				errors[row] = 0
			}
		}
	})
	t.effectiveSeriesCount = countEffectiveSeries(allErrors)
	return t
}

// pilot predicts the median change at a row's phase, over the last cycles. Without a period there is one phase.
type pilot struct {
	spans  []statespace.Span // by row
	steps  []float64         // by phase
	counts []int             // by phase, of the changes behind its step
	drift  float64           // the mean step
}

func fitPilot(changes []float64, spans []statespace.Span, period int) pilot {
	const maxCycles, minCycles = 31, 3
	phaseCount := max(period, 1)
	p, samples := pilot{spans: spans, steps: make([]float64, phaseCount), counts: make([]int, phaseCount)}, linalg.New(phaseCount, maxCycles)
	for row := len(changes) - 1; row >= 0 && row >= len(changes)-maxCycles*phaseCount; row-- {
		if phase := spans[row].Phase; spans[row].Count == 1 && !math.IsNaN(changes[row]) && p.counts[phase] < maxCycles {
			samples.Set(phase, p.counts[phase], changes[row])
			p.counts[phase]++
		}
	}
	for phase, count := range p.counts {
		if count >= minCycles || period > 0 && count == 2 {
			p.steps[phase] = stats.Median(samples.Row(phase)[:count])
		}
	}
	p.drift = stat.Mean(p.steps, nil)
	return p
}

func (p pilot) predictChange(row int) float64 {
	if span := p.spans[row]; span.Count != 1 {
		return span.SumSteps(p.steps, p.drift) + p.drift
	}
	return p.steps[p.spans[row].Phase] // exactly, so that an exact pattern has errors of zero
}

// isTestable reports whether a row's change can be an outlier. The only change at a phase may be its season.
func (p pilot) isTestable(row int) bool { return len(p.steps) == 1 || p.counts[p.spans[row].Phase] > 1 }

// removeOutliers takes the outliers out of the pilot's errors, and returns their rows. A jump that the
// next rows reverse is an additive outlier: the changes then bridge it. Any other is a level shift,
// and its change becomes the pilot's.
func removeOutliers(errors, changes []float64, rule statespace.OutlierRule, isTestable func(row int) bool) (rows []int) {
	runLength := 0
	for row := 0; row < len(errors) && rule.Threshold > 0; row++ {
		jump := errors[row]
		if !(math.Abs(jump-rule.Center) > rule.Threshold) || !isTestable(row) {
			runLength = 0
			continue
		}
		if runLength++; runLength > statespace.MaxOutlierRun {
			continue
		}
		rows = append(rows, row)
		end, net, total := row+1, 0.0, jump
		for later := row + 1; later <= row+statespace.MaxOutlierRun && later < len(errors); later++ {
			if total += errors[later]; math.Abs(total) < math.Abs(jump)/2 {
				end, net = later+1, total
				break
			}
		}
		if math.Abs(net) > rule.Threshold {
			net = 0
		}
		for bridged := row; bridged < end; bridged++ {
			changes[bridged] += net/float64(end-row) - errors[bridged]
			errors[bridged] = math.NaN()
		}
		row = end - 1
	}
	return rows
}

const (
	// nonseasonalTailMultiple is lower than the default: without a season an extreme change is
	// seldom a recurring peak, and left in the states it would become momentum.
	nonseasonalTailMultiple = 1.5
	// minCarryRatio makes a final jump of up to about 80 standard deviations plausible, such as a stock
	// split. It counts only as far as the series' shocks persist. A misplaced decimal point is larger.
	minCarryRatio = 6
	// A recency gain is the logarithm of the last row's weight over the first's. It is larger with a
	// season, because early rows have profiles of few cycles, which call for other weights.
	nonseasonalRecencyGain, seasonalRecencyGain = 0.5, 5.0
	// With seasonal indexes early rows are as good as any, and a small sample needs them. The gain is
	// then at most the logarithm of the number of values over minWeightedValues.
	minWeightedValues = 25

	// varianceRate is the rate of the average of squared errors that the weights invert, and
	// minVarianceShare the share of the overall variance that is added to it.
	varianceRate, minVarianceShare = 0.25, 0.1
)

// computeRowWeights sets each row's weight to its recency over the standard deviation of the pilot's errors in
// the rows before it. It returns the root mean square of those errors.
func computeRowWeights(weights, errors, changes []float64, period int, recencyGain float64, equalWeights bool) (scale float64) {
	variance, count := 0.0, 0
	for _, e := range errors {
		if !math.IsNaN(e) {
			variance += e * e
			count++
		}
	}
	if variance == 0 { // the pilot is exact
		for _, change := range changes {
			if !math.IsNaN(change) {
				variance += change * change
			}
		}
	}
	if variance == 0 {
		return 0
	}
	variance /= float64(count)
	warmUp := 1
	if count > period {
		warmUp = max(period, min(statespace.MaxWarmUpRows, count/(2*statespace.MaxWarmUpRows)))
	}
	local, recency, growth := variance, 1.0, math.Exp(recencyGain/float64(len(errors)))
	for row, e := range errors {
		if recency *= growth; math.IsNaN(e) {
			continue
		}
		if warmUp--; warmUp < 0 {
			weights[row] = recency * math.Sqrt(variance/(local+minVarianceShare*variance))
			if equalWeights {
				weights[row] = 1
			}
		}
		local += varianceRate * (e*e - local)
	}
	return math.Sqrt(variance)
}

// imputeGaps fills the changes across each short gap with the pilot's, adjusted equally to reach the
// level after the gap. It calls onMissing for each level that it imputes so. The start of a
// longer gap gets the pilot's changes, because a filter too advances the states until the series is inactive.
func imputeGaps(changes, levels []float64, times []statespace.Time, getPilot func(row int) float64, onMissing func()) {
	maxGap := preprocess.ComputeMaxGap(len(levels))
	for row := 1; row < len(levels); row++ {
		if !math.IsNaN(levels[row]) || math.IsNaN(levels[row-1]) || times[row].Position == 0 {
			continue
		}
		end, total := row, 0.0
		for ; end < len(levels) && times[end].Position > 0 && math.IsNaN(levels[end]); end++ {
			total += getPilot(end)
		}
		adjustment, last := 0.0, end-1
		isShort := end-row <= maxGap
		if !isShort {
			last = row + maxGap - 1
		} else if end < len(levels) && times[end].Position > 0 {
			adjustment, last = (levels[end]-levels[row-1]-total-getPilot(end))/float64(end-row+1), end
		}
		for missing := row; missing <= last; missing++ {
			if changes[missing] = getPilot(missing) + adjustment; isShort && missing < end {
				onMissing()
			}
		}
		row = end
	}
}
