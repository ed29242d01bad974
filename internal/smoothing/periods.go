package smoothing

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/panel"
)

// Seasonality describes the cycles of a panel.
type Seasonality struct {
	Periods  []int // ascending
	IsCommon bool  // most series have them, rather than a few
}

// getLongestPeriod returns the last period, or 0 if there is none.
func (s Seasonality) getLongestPeriod() int {
	if len(s.Periods) == 0 {
		return 0
	}
	return s.Periods[len(s.Periods)-1]
}

// DetectSeasonality returns the cycles that the source's last run repeats: the calendar's own, or for
// undated rows an evident one, and for intraday data also the week.
func DetectSeasonality(source *preprocess.Source) (s Seasonality) {
	const hoursPerDay, daysPerWeek, minWeeks = 24, 7, 3
	// minPairs is the number of pairs of changes, one cycle apart, that a test needs.
	const minPairs = 6
	const criticalMeanScore, criticalMaxScore, minMeanScore = 2.3, 6, -1
	source = source.SliceLastRun()
	calendar, n := source.Panel.Index.Calendar, source.CountRows()
	source = source.SampleSeries(tune.MaxSampledSeries)
	period, isIntraday := calendar.Period(), calendar.Unit == panel.Seconds
	if len(source.Panel.Index.Times) == 0 {
		period = findUndatedPeriod(source)
		isIntraday = period > 0 && period%hoursPerDay == 0
	}
	if period == 0 || n < period+max(period/2, minPairs) {
		return s
	}
	periods := []int{period}
	if week := period * (daysPerWeek - bits.OnesCount8(calendar.Closed)); isIntraday && week > period && n >= minWeeks*week {
		periods = append(periods, week)
	}
	for _, period := range periods {
		test := correlateCycles(source, period)
		mean, factor := stat.Mean(test.scores, nil), math.Sqrt(test.seriesCount)
		if mean*factor > criticalMeanScore || test.maxScore > criticalMaxScore && mean*factor > minMeanScore {
			s.Periods, s.IsCommon = append(s.Periods, period), s.IsCommon || stats.Median(test.scores)*factor > criticalMeanScore
		}
	}
	return s
}

// usualPeriods are the rows in a year, a week or a day at common sampling frequencies.
var usualPeriods = [...]int{4, 5, 7, 12, 24, 48, 52, 96, 144, 288}

// findUndatedPeriod returns the period that the series repeat most, or 0 if none is plain: a usual one, or the peak of their autocorrelation.
// Without a calendar the evidence must be strong, so that an autoregressive oscillation does not pass for a season.
func findUndatedPeriod(source *preprocess.Source) (best int) {
	const minCycles, minCorrelation, criticalScore = 3, 0.2, 4
	const minGain = 1.15 // of a longer period, since a multiple of the true one repeats too
	bestCorrelation := minCorrelation / minGain
	for _, period := range append(usualPeriods[:], findAutocorrelationPeak(source)) {
		if period == 0 || source.CountRows() < minCycles*period {
			continue
		}
		test := correlateCycles(source, period)
		correlation := stats.Median(test.correlations)
		if correlation > minGain*bestCorrelation && stats.Median(test.scores)*math.Sqrt(test.seriesCount) > criticalScore {
			best, bestCorrelation = period, correlation
		}
	}
	return best
}

// findAutocorrelationPeak returns the lag at whose first multiples the series' first differences are most
// autocorrelated, beyond the first lag at which they are not. It returns 0 if there is none.
func findAutocorrelationPeak(source *preprocess.Source) (peak int) {
	const minPeriod, maxPeriod, multipleCount, maxRows, maxSeries = 6, 400, 3, 2000, 16
	n := source.CountRows()
	values := source.Slice(max(0, n-maxRows), n).SampleSeries(maxSeries).GetData().Levels
	bySeries := linalg.New(values.Cols, min(multipleCount*maxPeriod+1, values.Rows-1))
	preprocess.ForEachColumn(values, func(_, j int, column []float64) {
		changes := clipChanges(column)
		total := linalg.Dot(changes, changes)
		for lag := 0; lag < bySeries.Cols && total > 0; lag++ {
			bySeries.Set(j, lag, linalg.Dot(changes[lag:], changes[:len(changes)-lag])/total)
		}
	})
	autocorrelations := make([]float64, bySeries.Cols)
	for j := range bySeries.Rows {
		floats.Add(autocorrelations, bySeries.Row(j))
	}
	highest, first := 0.0, slices.IndexFunc(autocorrelations, func(v float64) bool { return v < 0 })
	for lag := max(first+1, minPeriod); first > 0 && multipleCount*lag < len(autocorrelations); lag++ {
		sum := 0.0
		for multiple := 1; multiple <= multipleCount; multiple++ {
			sum += autocorrelations[multiple*lag]
		}
		if sum > highest {
			peak, highest = lag, sum
		}
	}
	return peak
}

// cycleTest is the evidence that a panel repeats a cycle.
type cycleTest struct {
	correlations []float64 // by series, of its first differences with those of the cycles before
	scores       []float64 // the correlations in units of their standard deviations without seasonality
	maxScore     float64   // the largest after Fisher's transformation, by which a short series can be significant too
	// Series are correlated, so they count for their effective number, and for at most the root of their number.
	seriesCount float64
}

// correlateCycles tests the last rows of the source for a cycle of the given period.
func correlateCycles(source *preprocess.Source, period int) (test cycleTest) {
	const maxCycles, maxTestedCycles, minTestedRows = 4, 60, 1000
	const maxCorrelation = 0.95 // an estimate from few pairs can exceed 1
	n := source.CountRows()
	values := alignPhases(source.Slice(max(0, n-max(maxTestedCycles*period, minTestedRows)), n).GetData(), period)
	all := linalg.New(values.Cols, values.Rows-1)
	maxLag := min(maxCycles*period, all.Cols-1)
	test.correlations, test.scores = make([]float64, values.Cols), make([]float64, values.Cols)
	fisherScores := make([]float64, values.Cols)
	preprocess.ForEachColumn(values, func(_, j int, column []float64) {
		changes, observed := all.Row(j), make([]float64, all.Cols) // observed is 1 where there is a change
		for t := range observed {
			if !math.IsNaN(column[t] + column[t+1]) {
				observed[t] = 1
			}
		}
		copy(changes, removeLocalMean(clipChanges(column), period))
		floats.Mul(changes, observed)
		covariance, pairCount := 0.0, 0.0
		for lag := period; lag <= maxLag; lag += period {
			covariance += linalg.Dot(changes[lag:], changes[:len(changes)-lag])
			pairCount += linalg.Dot(observed[lag:], observed[:len(observed)-lag])
		}
		if variance := linalg.Dot(changes, changes) / floats.Sum(observed); variance > 0 && pairCount > 0 {
			correlation := covariance / pairCount / variance
			test.correlations[j], test.scores[j] = correlation, correlation*math.Sqrt(pairCount)
			fisherScores[j] = math.Atanh(min(max(correlation, 0), maxCorrelation)) * math.Sqrt(pairCount)
		}
	})
	test.maxScore = slices.Max(fisherScores)
	test.seriesCount = min(countEffectiveSeries(all), math.Sqrt(float64(values.Cols)))
	return test
}

// alignPhases returns the levels with one row for each phase: a missing one where the calendar skips a phase, and the later of two that share one.
func alignPhases(data statespace.Data, period int) linalg.Matrix {
	rows := make([]int, len(data.Times))
	for t := 1; t < len(rows); t++ {
		rows[t] = rows[t-1] + data.Times[t].GetSpan(period).Count%period
	}
	aligned := linalg.New(rows[len(rows)-1]+1, data.Levels.Cols)
	floats.AddConst(math.NaN(), aligned.Data)
	for t, row := range rows {
		copy(aligned.Row(row), data.Levels.Row(t))
	}
	return aligned
}

// clipChanges overwrites a column with its centered first differences, zero where missing. They are
// clipped at a high quantile, so that one outlier does not hide a cycle while a recurring peak shows it.
func clipChanges(column []float64) []float64 {
	const clippedShare = 0.02
	changes := column[:len(column)-1]
	for t := range changes {
		changes[t] = column[t+1] - column[t]
	}
	sizes := stats.DropMissing(changes)
	center := stats.Median(sizes)
	for t, change := range sizes {
		sizes[t] = math.Abs(change - center)
	}
	if len(sizes) < 3 {
		return nil
	}
	bound := stats.OrderStatistic(sizes, len(sizes)-1-max(2, int(clippedShare*float64(len(sizes)))))
	for t, change := range changes {
		if changes[t] = min(max(change-center, -bound), bound); math.IsNaN(change) {
			changes[t] = 0
		}
	}
	return changes
}

// removeLocalMean subtracts from each value the mean of the cycle around it, so that persistence does not pass for seasonality.
func removeLocalMean(values []float64, period int) []float64 {
	window := min(period, len(values))
	sums := floats.CumSum(make([]float64, len(values)+1), append([]float64{0}, values...))
	for t := range values {
		from := min(max(0, t-window/2), len(values)-window)
		values[t] -= (sums[from+window] - sums[from]) / float64(window)
	}
	return values
}
