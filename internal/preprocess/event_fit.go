package preprocess

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// EventEffect is the effect of an event on the linked level of one series.
type EventEffect struct {
	Series   int
	Value    float64
	Variance float64 // of the next occurrence's effect around Value

	ClosedWeekdays uint8 // bit w is set if the series is constant on time.Weekday(w), so that the event has no effect then
}

// EventEffects holds the effects of one event, by ascending series.
type EventEffects struct {
	Event
	Effects []EventEffect
}

// The false discovery rates of a series' events. A weekly cycle shows that a series follows the calendar, so it probably has holidays.
const monthlyDiscoveryRate, yearlyDiscoveryRate, holidayDiscoveryRate = 0.005, 0.05, 0.2

// minEventRows is the number of rows, about three months, from which events are tested.
const minEventRows = 85

// IsDaily reports whether each row is one date.
func (s *Source) IsDaily() bool {
	index := s.Panel.Index
	return index.Times != nil && index.Calendar.Unit == panel.Days && index.Calendar.Step == 1
}

// FitEvents returns the effects of the events on whose dates the daily linked levels of one run
// differ significantly from those of the dates around them. It returns nil if there are none.
func FitEvents(data statespace.Data, hasWeeklyCycle bool) (all []EventEffects) {
	if data.Levels.Rows < minEventRows {
		return nil
	}
	events, occurrences := listOccurrences(data.Times)
	var monthly, yearly []int
	for k, event := range events {
		if event.isMonthly() {
			monthly = append(monthly, k)
		} else if len(occurrences[k]) > 1 {
			yearly = append(yearly, k)
		}
	}
	yearlyRate := yearlyDiscoveryRate
	if hasWeeklyCycle {
		yearlyRate = holidayDiscoveryRate
	}
	effectsBySeries := make([]map[int]EventEffect, data.Levels.Cols)
	ForEachColumn(data.Levels, func(_, j int, levels []float64) {
		fit := &eventFit{occurrences: occurrences, effects: map[int]EventEffect{}}
		fit.closedWeekdays = maskClosedWeekdays(levels, data.Times)
		fit.deviations, fit.scales = computeDeviations(levels, data.Times)
		fit.fitMonthlyProfile(events)
		fit.selectEvents(monthly, monthlyDiscoveryRate)
		fit.selectEvents(yearly, yearlyRate)
		effectsBySeries[j] = fit.effects
	})
	for k, event := range events {
		var effects []EventEffect
		for j, own := range effectsBySeries {
			if effect, isSelected := own[k]; isSelected {
				effect.Series = j
				effects = append(effects, effect)
			}
		}
		if effects != nil {
			all = append(all, EventEffects{event, effects})
		}
	}
	return all
}

// listOccurrences returns the events that fall on any of the times, and the rows of each.
func listOccurrences(times []statespace.Time) (events []Event, rows [][]int) {
	indexes := map[Event]int{}
	var own []Event
	for row, at := range times {
		own = appendEvents(own[:0], at.Date)
		for _, event := range own {
			if _, isKnown := indexes[event]; !isKnown {
				indexes[event] = len(events)
				events, rows = append(events, event), append(rows, nil)
			}
			rows[indexes[event]] = append(rows[indexes[event]], row)
		}
	}
	return events, rows
}

// eventFit is the search for one series' events.
type eventFit struct {
	occurrences        [][]int   // by event, its rows
	deviations, scales []float64 // by row; the effects found so far have been subtracted
	effects            map[int]EventEffect
	closedWeekdays     uint8

	reference, scores []float64 // the sorted standardized deviations, and each row's score among them
	isRanked          bool      // reference holds the present deviations
}

// listObservedRows returns the rows of event k at which the series has a value.
func (f *eventFit) listObservedRows(k int) []int {
	return slices.DeleteFunc(slices.Clone(f.occurrences[k]), func(row int) bool { return !isObserved(f.deviations[row]) })
}

func (f *eventFit) standardize(row int) float64 { return f.deviations[row] / f.scales[row] }

// rankDeviations sets reference to the present deviations, and scores every row. It does nothing unless an effect has changed them.
func (f *eventFit) rankDeviations() {
	if f.isRanked {
		return
	}
	rows := list.Range(0, len(f.scales))
	f.reference, f.isRanked = stats.DropMissing(list.Map(rows, f.standardize)), true
	slices.Sort(f.reference)
	f.scores = list.Map(rows, f.computeScore)
}

// computeScore returns a row's deviation as a normal score (van der Waerden's) within the reference.
// Tests of those scores keep their size under heavy tails.
func (f *eventFit) computeScore(row int) float64 {
	value, count := f.standardize(row), len(f.reference)
	if !isObserved(value) {
		return value
	}
	below := sort.SearchFloat64s(f.reference, value)
	notAbove := min(below+1, count)
	if notAbove < count && f.reference[notAbove] == value { // ties share their middle rank
		notAbove = sort.SearchFloat64s(f.reference, math.Nextafter(value, math.Inf(1)))
	}
	return distuv.UnitNormal.Quantile(float64(below+notAbove+1) / float64(2*count+2))
}

// computeStatistic returns the sum of the scores of event k, standardized.
func (f *eventFit) computeStatistic(k int) float64 {
	total, count := 0.0, 0.0
	for _, row := range f.occurrences[k] {
		if isObserved(f.scores[row]) {
			total += f.scores[row]
			count++
		}
	}
	if count < 2 {
		return 0
	}
	return total / math.Sqrt(count)
}

// fitMonthlyProfile gives every day of the month an effect if many of them differ. The effects are
// shrunk by the James-Stein factor. A single peak is left to selectEvents.
func (f *eventFit) fitMonthlyProfile(events []Event) {
	// A persistent series has few independent days in a month, so the critical mean square is far above 1.
	const maxSquare, criticalMeanSquare = 16, 3.5
	f.rankDeviations()
	days := slices.DeleteFunc(list.Range(0, len(events)), func(k int) bool {
		return events[k].Rule != OnDay || !events[k].isMonthly() || events[k].Day == lastInMonth
	})
	meanSquare := stat.Mean(list.Map(days, func(k int) float64 { return min(math.Pow(f.computeStatistic(k), 2), maxSquare) }), nil)
	if meanSquare < criticalMeanSquare {
		return
	}
	for _, k := range days {
		factor := 1 - 1/max(meanSquare, math.Pow(f.computeStatistic(k), 2))
		f.addEffect(k, factor)
	}
}

// selectEvents adds the candidates' effects in order of significance, while that exceeds the
// Benjamini-Hochberg threshold of the given false discovery rate. Events overlap, so each is tested again after every addition.
func (f *eventFit) selectEvents(candidates []int, discoveryRate float64) {
	f.rankDeviations()
	getSize := func(k int) float64 { return math.Abs(f.computeStatistic(k)) }
	pValues := list.Map(candidates, func(k int) float64 { return 2 * distuv.UnitNormal.Survival(getSize(k)) })
	var discovered []int
	threshold := math.Inf(1)
	for index, adjusted := range stats.AdjustPValues(pValues) {
		if k := candidates[index]; adjusted <= discoveryRate {
			discovered, threshold = append(discovered, k), min(threshold, getSize(k))
		}
	}
	for len(discovered) > 0 {
		sizes := list.Map(discovered, getSize)
		best := slices.Index(sizes, slices.Max(sizes))
		k := discovered[best]
		if sizes[best] < threshold {
			return
		}
		f.addEffect(k, 1)
		for _, row := range f.occurrences[k] {
			f.scores[row] = f.computeScore(row)
		}
		discovered = slices.Delete(discovered, best, best+1)
	}
}

// addEffect adds factor times the median deviation of event k to its effect, and subtracts that from its rows.
func (f *eventFit) addEffect(k int, factor float64) {
	rows := f.listObservedRows(k)
	if len(rows) < 2 {
		return
	}
	// Of two middle values the one nearer zero is taken, so that a single outlier is not repeated.
	deviations := slices.Sorted(slices.Values(list.Pick(f.deviations, rows)))
	value := factor * min(max(0, deviations[(len(rows)-1)/2]), deviations[len(rows)/2])
	for _, row := range rows {
		f.deviations[row] -= value
	}
	// The variance of the occurrences beyond that of ordinary rows, and that of their median.
	const maxScore = 3
	ordinaryVariance := math.Pi / 2 * math.Pow(stat.Mean(list.Pick(f.scales, rows), nil), 2)
	variance, count, maxSquare := 0.0, float64(len(rows)), max(value*value, maxScore*maxScore*ordinaryVariance)
	for _, row := range rows {
		variance += min(f.deviations[row]*f.deviations[row], maxSquare) / count
	}
	effect := f.effects[k]
	effect.Value, effect.Variance = effect.Value+value, max(0, variance-ordinaryVariance)+math.Pi/2*max(variance, ordinaryVariance)/count
	effect.ClosedWeekdays = f.closedWeekdays
	f.effects[k], f.isRanked = effect, false
}
