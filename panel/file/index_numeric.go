package file

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// minEvenRows is how many rows must move evenly before that alone makes a column an index.
const minEvenRows = 8

// The range of numbers that may be a spreadsheet's dates: 1908 to 2119.
const minSerialDate, maxSerialDate = 3000, 80000

// findNumericIndex finds an index among columns of numbers.
func (r *reader) findNumericIndex(_ context.Context, candidates []int) (timeline, error) {
	line, err := r.buildNumericTimeline(candidates, r.options.Index != "")
	if err != nil || !line.isEmpty() || r.options.Matrix {
		return line, err
	}
	for _, j := range candidates { // any column may be dates by its values alone
		if first := r.getNumber(r.getCell(r.body[0], j)); len(r.body) >= minEvenRows && first >= minYear && first == math.Trunc(first) && parseNumericDates([]float64{first}, true) != nil {
			if timestamps := inferNumericDates(r.getColumn(j, r.body)); timestamps != nil && len(r.unassigned) > 1 {
				return r.buildDatedTimeline(r.titles[r.takeColumn(j)], timestamps, j)
			}
		}
	}
	return timeline{}, nil
}

// inferNumericDates returns the values of a column with no telling name as dates, if no series would
// plausibly have them: consecutive years that occur equally often, or steady dates such as 20240131 or 20241.
func inferNumericDates(values []float64) []timestamp {
	const minYearCount = 5
	if steps := classifySteps(values); !steps.steady || slices.Min(values) < minYear {
		return nil
	} else if !steps.whole {
		return inferDecimalYears(values)
	}
	if timestamps := parseAll(values, parseUnixTime); timestamps != nil && !slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.clock%time.Minute != 0 }) && classifySteps(values).even {
		return timestamps
	}
	levels, firsts := enumerate(len(values), func(k int) float64 { return values[k] })
	first, last := slices.Min(values), slices.Max(values)
	isYears := first >= 1800 && last <= 2100 && len(firsts) >= minYearCount && last-first+1 == float64(len(firsts)) && isBalanced(levels, len(firsts))
	quarterCount := 4*(math.Floor(last/10)-math.Floor(first/10)) + math.Mod(last, 10) - math.Mod(first, 10) + 1
	isQuarters := first >= 1800_1 && last <= 2100_4 && len(firsts) >= minEvenRows && quarterCount == float64(len(firsts))
	if timestamps := parseNumericDates(values, isYears || isQuarters); !isQuarters || timestamps != nil && timestamps[0].months == 3 {
		return timestamps
	}
	return nil
}

// inferDecimalYears returns values as dates if they are consecutive months or quarters, written as fractional years.
func inferDecimalYears(values []float64) []timestamp {
	timestamps := parseNumericDates(values, true)
	for k := 1; k < len(timestamps); k++ {
		s, previous := timestamps[k], timestamps[k-1]
		if step := 12*(s.year-previous.year) + s.month - previous.month; s.months == 0 || max(step, -step) != int32(s.months) {
			return nil
		}
	}
	return timestamps
}

// buildNumericTimeline finds an index among columns of numbers: by name, or in the first column by its values.
// A column that counts rows without keeping their order gives only labels.
func (r *reader) buildNumericTimeline(candidates []int, isRequested bool) (timeline, error) {
	named := slices.DeleteFunc(slices.Clone(candidates), func(j int) bool {
		name := r.plainTitles[j]
		return !isRequested && !isTimeName(name) && name != "t" && !mentionsTime(r.titles[j]) && !r.isUnnamedIndex(j)
	})
	slices.SortStableFunc(named, func(a, b int) int { return r.rankIndexName(a) - r.rankIndexName(b) })
	if len(candidates) > 0 && candidates[0] == 0 {
		named = append(named, 0)
	}
	for _, j := range named {
		if r.counts[j][numberCell] < len(r.body) {
			if err := r.checkMissingTimes(j, isRequested); err != nil {
				return timeline{}, err
			}
			continue
		}
		values := r.getColumn(j, r.body)
		if timestamps := r.parseAsDates(j, values, isRequested); timestamps != nil {
			return r.buildDatedTimeline(r.titles[r.takeColumn(j)], timestamps, j)
		}
		if line, ok := r.parseAsCount(j, values, isRequested); ok {
			if line.Name = r.titles[r.takeColumn(j)]; !isRequested && j == 0 && len(named) == 1 && !r.isUnnamedIndex(j) && line.Numbers != nil {
				r.report.addNote("took the first column as the index, because it moves evenly; setting %s to none makes it a series", option.Name("Index"))
			}
			return line, nil
		}
	}
	if isRequested && len(candidates) > 0 {
		j := r.takeColumn(candidates[0])
		return timeline{panel.Index{Name: r.titles[j], Texts: r.getKeys([]int{j}, r.body)}}, nil
	}
	return timeline{}, nil
}

// rankIndexName is lower for a name that speaks of time more surely.
func (r *reader) rankIndexName(j int) int {
	switch name := r.plainTitles[j]; {
	case isDateName(name) || isAmong(name, yearNames):
		return 0
	case mentionsTime(r.titles[j]):
		return 1
	case r.titles[j] != "":
		return 2
	default:
		return 3
	}
}

// checkMissingTimes rejects a column that would be the index but for a few cells.
func (r *reader) checkMissingTimes(j int, isRequested bool) error {
	if r.options.Matrix || !r.isMostly(j, numberCell) || !isRequested && !isIndexLabel(r.titles[j]) && (r.titles[j] != "" || len(r.header) == 0) {
		return nil
	}
	values := r.getColumn(j, r.body)
	missingRow := r.body[slices.IndexFunc(values, math.IsNaN)]
	if classifySteps(slices.DeleteFunc(values, math.IsNaN)).steady {
		return r.newCellError(missingRow, j, "is not a time")
	}
	return nil
}

// parseAsDates returns a column of numbers as dates, or nil if it is not plainly that.
func (r *reader) parseAsDates(j int, values []float64, isRequested bool) []timestamp {
	name, steps := r.plainTitles[j], classifySteps(values)
	if r.options.Matrix && !isDateName(name) && !isRequested {
		return nil
	}
	dated := isDateName(name) || strings.HasSuffix(name, "date") || isAmong(name, "month quarter week day")
	sure := isRequested || name != "data" && isDateName(name) || isAmong(name, yearNames)
	timed := dated || isTimeName(name) && !isAmong(name, "index row obs step sample frame") || mentionsTime(r.titles[j])
	if sure || timed && steps.steady || steps.steady && len(values) >= 4 {
		if timestamps := parseNumericDates(values, sure || timed && (dated || steps.monotone && steps.restarts == 0)); timestamps != nil {
			return timestamps
		}
	}
	if len(values) >= minEvenRows {
		if timestamps := inferNumericDates(values); timestamps != nil {
			return timestamps
		}
	}
	if slices.Min(values) < minSerialDate || slices.Max(values) > maxSerialDate {
		return nil
	}
	if timestamps := parseAll(values, r.parseGridSerial); dated && (sure || steps.monotone) || timed && steps.steady && hasIntradayStep(values) || steps.whole && followsCalendar(timestamps) {
		return timestamps
	}
	return nil
}

// parseNumericDates reads numbers as dates in the first format that fits them all, or returns nil.
// Unless they are known to be dates, only the formats that other numbers hardly fit are tried.
func parseNumericDates(values []float64, known bool) []timestamp {
	if timestamps := parseMonthsWithTotals(values); timestamps != nil {
		return timestamps
	}
	for _, format := range listNumericDates() {
		if format.distinct || known {
			if timestamps := parseAll(values, format.parse); timestamps != nil {
				return timestamps
			}
		}
	}
	return nil
}

// hasIntradayStep reports whether serial dates start an hour or some minutes apart. Such a
// fraction of a day has no short decimal form, so it is no count of seconds or steps.
func hasIntradayStep(days []float64) bool {
	const tolerance = 1e-3 // minutes
	minutes := math.Abs(days[1]-days[0]) * 24 * 60
	return slices.ContainsFunc([]float64{1, 5, 10, 15, 30, 60}, func(step float64) bool { return math.Abs(minutes-step) < tolerance })
}

// followsCalendar reports whether days are month starts, month ends or weekdays: too much to be chance.
func followsCalendar(timestamps []timestamp) bool {
	starts, ends, weekdays := true, true, len(timestamps) >= 30
	for k, s := range timestamps {
		t := s.toTime()
		starts, ends = starts && s.day == 1, ends && t.AddDate(0, 0, 1).Day() == 1
		if k > 0 {
			step := t.Sub(timestamps[k-1].toTime()).Abs()
			if step == 0 {
				return false
			}
			weekdays = weekdays && step <= 7*24*time.Hour && t.Weekday() != time.Saturday && t.Weekday() != time.Sunday
		}
	}
	return len(timestamps) >= minEvenRows && (starts || ends || weekdays)
}

// parseAsCount returns a column of numbers as an undated index, if it is one.
func (r *reader) parseAsCount(j int, values []float64, isRequested bool) (timeline, bool) {
	name, steps := r.plainTitles[j], classifySteps(values)
	numbers, labels := timeline{panel.Index{Numbers: values}}, func() timeline { return timeline{panel.Index{Texts: r.getKeys([]int{j}, r.body)}} }
	rising := slices.IsSorted(values) && len(slices.Compact(slices.Clone(values))) == len(values)
	switch {
	case r.options.Matrix:
		return labels(), isRequested || r.isUnnamedIndex(j) || rising && isAmong(name, "index row obs id")
	case isRequested:
		return numbers, true
	case r.isUnnamedIndex(j) && !rising && !(steps.even && values[1] > values[0]):
		return labels(), true
	case r.isUnnamedIndex(j):
		return numbers, true
	case isAmong(name, "quarter qtr month mon hour hr minute second weekday dayofweek") && steps.restarts > 0:
		return labels(), steps.whole && steps.steady // it cycles; time does not start again
	case isAmong(name, "time date timestamp"):
		return numbers, steps.steady || rising || steps.monotone && steps.restarts == 0
	case isTimeName(name) && name != "data" || mentionsTime(r.titles[j]):
		return numbers, steps.steady && (name != "index" || steps.whole && steps.restarts == 0 || steps.even)
	case name == "t":
		return numbers, steps.even && len(values) > 2 || steps.steady && (rising && len(values) >= minEvenRows || j == 0 && steps.whole && slices.IsSorted(values))
	default:
		return numbers, steps.even && len(values) >= minEvenRows*(1+steps.restarts) && len(r.unassigned) > 1 && !isAmong(name, "trend lineartrend")
	}
}

// isUnnamedIndex reports whether a column is the index that pandas and R write under an empty heading.
func (r *reader) isUnnamedIndex(j int) bool {
	if len(r.header) == 0 || r.titles[j] != "" || j > 0 && !r.named || r.counts[j][numberCell] < len(r.body) || r.width == 1 {
		return false
	}
	steps := classifySteps(r.getColumn(j, r.body))
	return steps.whole || steps.steady
}

// isCounter reports whether a column moves evenly for long enough to be an index.
func (r *reader) isCounter(j int) bool {
	return len(r.body) >= minEvenRows && classifySteps(r.getColumn(j, r.body[:3])).even && classifySteps(r.getColumn(j, r.body)).even
}
