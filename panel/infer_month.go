package panel

import (
	"slices"
	"time"

	"github.com/varfit/varfit/internal/list"
)

const (
	// maxRuleSample is how many of the latest dates choose a day-of-month rule: ten years of months.
	maxRuleSample = 120
	// minRuleSample is the minimum number of dates that are unlikely to fit one of the many special rules by chance.
	minRuleSample = 5
	// minRuleShare is the share of dates that a special rule must give exactly; holidays move the others.
	minRuleShare = 0.8
)

func sampleRecentDates(intervals []interval) []time.Time {
	return list.Map(intervals[max(0, len(intervals)-maxRuleSample):], func(i interval) time.Time { return i.to })
}

// selectBestRule returns the first of the rules that gives the most dates exactly, and the share that it gives.
func selectBestRule(rules []Calendar, dates []time.Time) (best Calendar, share float64) {
	maxMatches := -1
	for _, rule := range rules {
		matches := 0
		for _, date := range dates {
			if rule.getPeriodDate(rule.getPeriodNumber(date), date).YearDay() == date.YearDay() {
				matches++
			}
		}
		if matches > maxMatches {
			best, maxMatches = rule, matches
		}
	}
	return best, float64(maxMatches) / float64(len(dates))
}

// withInferredStep completes a day-of-month rule. It fails if two rows fall in one period.
func (c Calendar) withInferredStep(intervals []interval) (Calendar, bool) {
	steps := list.Map(intervals, func(i interval) float64 { return float64(c.getPeriodNumber(i.to) - c.getPeriodNumber(i.from)) })
	spacing := inferSpacing(c.Unit, steps)
	c.Step, c.Irregular = spacing.Step, spacing.Irregular
	return c, slices.Min(steps) >= 1
}

// inferMonthlyCalendar finds the calendar of rows that are one or more months apart.
func inferMonthlyCalendar(intervals []interval) (Calendar, bool) {
	dates := sampleRecentDates(intervals)
	medianDay := int(getLowerMedian(list.Map(dates, func(t time.Time) float64 { return float64(t.Day()) })))
	best, share := selectBestRule([]Calendar{
		{Unit: Months, MonthDay: 31}, {Unit: Months, MonthDay: medianDay},
		{Unit: Months, MonthDay: 31, Closed: weekend}, {Unit: Months, MonthDay: 1, Closed: weekend},
	}, dates)
	if share < 1 && len(dates) >= minRuleSample {
		special, specialShare := selectBestRule(listSpecialMonthlyRules(dates), dates)
		if specialShare > share && specialShare >= minRuleShare {
			best = special
		}
	}
	return best.withInferredStep(intervals)
}

// listSpecialMonthlyRules returns the rolled days of the month, nth weekdays and 52/53-week years that could give dates.
func listSpecialMonthlyRules(dates []time.Time) (rules []Calendar) {
	for _, roll := range []Roll{Preceding, Following} {
		rules = append(rules, Calendar{Unit: Months, MonthDay: getMode(list.Map(dates, time.Time.Day)), Closed: weekend, Roll: roll})
	}
	otherWeekdays := getOtherWeekdays(dates)
	for _, monthDay := range []int{1, 8, 15, 31, 28} { // the first, second, third, last and fourth
		rules = append(rules, Calendar{Unit: Months, MonthDay: monthDay, Closed: otherWeekdays})
	}
	rules = append(rules, Calendar{Unit: Months, MonthDay: 31, Closed: otherWeekdays, Roll: Nearest})
	for yearEnd := time.January; yearEnd <= time.December; yearEnd++ {
		for _, roll := range []Roll{Preceding, Nearest} {
			for _, weekCounts := range [][]int{{4, 4, 5}, {4, 5, 4}, {5, 4, 4}} {
				rules = append(rules, Calendar{Unit: Months, MonthDay: 31, Closed: otherWeekdays, Roll: roll, YearEnd: yearEnd, WeekCounts: weekCounts})
			}
		}
	}
	return rules
}

// inferSubmonthlyCalendar finds the two or three days of the month on which the rows fall.
// If isEvenlySpaced, the rows are a fixed number of days apart, which dekads are not for long.
func inferSubmonthlyCalendar(intervals []interval, isEvenlySpaced bool) (Calendar, bool) {
	dates := sampleRecentDates(intervals)
	rules := listSemiMonthlyRules(dates)
	if !isEvenlySpaced {
		for _, monthDay := range []int{1, 5, daysPerDekad} { // the start, the middle and the end
			rules = append(rules, Calendar{Unit: Dekads, MonthDay: monthDay})
		}
	}
	best, share := selectBestRule(rules, dates)
	if len(dates) < minRuleSample || share < minRuleShare {
		return Calendar{}, false
	}
	return best.withInferredStep(intervals)
}

// listSemiMonthlyRules returns the pairs of days of the month, and of nth weekdays, that could give dates.
func listSemiMonthlyRules(dates []time.Time) (rules []Calendar) {
	days := list.Map(dates, time.Time.Day)
	const minDaysApart = 10
	mode := getMode(days)
	otherDays := slices.DeleteFunc(days, func(monthDay int) bool { return max(monthDay-mode, mode-monthDay) < minDaysApart })
	if len(otherDays) == 0 {
		return nil
	}
	other := getMode(otherDays)
	for _, pair := range [][2]int{{15, 31}, {1, 15}, {1, 16}, {min(mode, other), 31}, {min(mode, other), max(mode, other)}} {
		rule := Calendar{Unit: HalfMonths, MonthDay: pair[0], SecondMonthDay: pair[1]}
		rules = append(rules, rule)
		rule.Closed = weekend
		for _, rule.Roll = range []Roll{Preceding, Following, WithinMonth} {
			rules = append(rules, rule)
		}
	}
	for _, monthDay := range []int{1, 8} { // the first and third, and the second and fourth
		rules = append(rules, Calendar{Unit: HalfMonths, MonthDay: monthDay, SecondMonthDay: monthDay + 14, Closed: getOtherWeekdays(dates), Roll: Following})
	}
	return rules
}

// getOtherWeekdays returns the set of all weekdays but the most frequent one among dates.
func getOtherWeekdays(dates []time.Time) uint8 {
	return allWeekdays &^ (1 << getMode(list.Map(dates, time.Time.Weekday)))
}

// getMode returns the most frequent of values, and the first to reach that count if several do.
func getMode[T comparable](values []T) (mode T) {
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
		if counts[value] > counts[mode] {
			mode = value
		}
	}
	return mode
}
