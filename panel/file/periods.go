package file

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

func newYearTimestamp(year int32) timestamp {
	return timestamp{year: year, month: 1, day: 1, months: 12}
}

// fiscalPeriod matches FY2020, FY20, 2020-21 and 2020/2021, each with an optional quarter before or after it.
var fiscalPeriod = compileLazily(`^(?:Q([1-4])[ -]?)?(FYE? ?)?(\d{4}|\d\d)(?:(?:[-/–]| to )(\d{4}|\d\d))?(?:[ -]?Q([1-4]))?$`)

// parseFiscalPeriod reads a fiscal year or quarter, and dates it by the first year in its label.
func parseFiscalPeriod(text string) (s timestamp, ok bool) {
	match := fiscalPeriod().FindStringSubmatch(text)
	if match == nil {
		return s, false
	}
	hasPrefix, hasEnd := match[2] != "", match[4] != ""
	year, _ := parseLeadingNumber(match[3])
	end, _ := parseLeadingNumber(match[4])
	s = newYearTimestamp(int32(year))
	s.shortYear, s.isFiscal = len(match[3]) == 2, true
	if quarter, err := strconv.Atoi(match[1] + match[5]); err == nil {
		s.month, s.months = int32(3*quarter-2), 3
	}
	isConsecutive := end == year+1 || end == (year+1)%100
	return s, s.isValid() && (hasPrefix || hasEnd && !s.shortYear) && (isConsecutive || !hasEnd)
}

// dateFiscalYears reports whether a column holds fiscal periods. Those from 2000-01 to 2011-12
// were parsed as months, and become years.
func dateFiscalYears(timestamps []timestamp) bool {
	if slices.ContainsFunc(timestamps, func(s timestamp) bool { return !s.isFiscal && (!s.mayBeQuarter || s.month != (s.year+1)%100) }) ||
		!slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.isFiscal || s.year != timestamps[0].year }) {
		return false
	}
	for k, s := range timestamps {
		if s.mayBeQuarter {
			timestamps[k] = newYearTimestamp(s.year)
		}
	}
	return true
}

// addFiscalPeriods completes column yearColumn's fiscal years with a column of quarters or months, if there is one.
func (r *reader) addFiscalPeriods(timestamps []timestamp, yearColumn int) {
	if slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.months != 12 || s.shortYear }) {
		return
	}
	years := list.Map(timestamps, func(s timestamp) float64 { return float64(s.year) })
	copy(timestamps, r.takePeriods(years, yearColumn))
}

// fiscalYear relates a year's label to the calendar.
type fiscalYear struct {
	firstMonth     int32
	isLabeledByEnd bool
}

// newFiscalYear returns the years of yearColumn, which start in firstMonth. A year that is called fiscal
// or a water year and has a single number ends in that year, as in the US. Any other starts in it.
func (t *table) newFiscalYear(yearColumn, firstMonth int) fiscalYear {
	label := t.getText(t.getCell(t.body[0], yearColumn))
	isFiscal := containsWord(t.getTitle(yearColumn)+" "+label, "fy fiscal fiscalyear water wateryear wy")
	year := fiscalYear{int32(firstMonth), isFiscal && countDigits(label) == 4 && firstMonth > 1}
	if firstMonth > 1 {
		example, _ := parseLeadingNumber(strings.TrimLeft(label, "FYE "))
		start := year.toCalendar(timestamp{year: int32(example), month: int32(firstMonth), day: 1})
		t.report.addNote("took the year %s to start in %s", shortenText(label), panel.AsMonth.Format(start.toTime()))
	}
	return year
}

// toCalendar returns s, whose year is a label, in its calendar year.
func (y fiscalYear) toCalendar(s timestamp) timestamp {
	if s.month < y.firstMonth {
		s.year++
	}
	if y.isLabeledByEnd {
		s.year--
	}
	return s
}

// inferFirstMonth returns the month at which the year's label advances, if the months run on in order,
// oldest or newest first, and that is always the same month. Otherwise it returns 1.
func inferFirstMonth(timestamps []timestamp) int {
	for _, direction := range []int{1, -1} {
		var firstMonths []int32
		hasWrap := false
		for k := 1; k < len(timestamps); k++ {
			earlier, later := timestamps[k-1], timestamps[k]
			if direction < 0 {
				earlier, later = later, earlier
			}
			switch {
			case earlier.months != 1 || later.months != 1:
			case later.year == earlier.year:
				hasWrap = hasWrap || earlier.month == 12 && later.month == 1
			case later.year == earlier.year+1:
				firstMonths = append(firstMonths, later.month, earlier.month+1)
			}
		}
		if hasWrap && len(slices.Compact(firstMonths)) == 1 {
			return int(firstMonths[0])
		}
	}
	return 1
}

// recordPeriodLengths records the months in each row's period, if one column mixes years, quarters and months.
func (r *reader) recordPeriodLengths(timestamps []timestamp) {
	if slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.months == 0 }) ||
		!slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.months != timestamps[0].months }) {
		return
	}
	r.monthsByRow = make([]uint8, len(r.fields))
	for k, i := range r.body {
		r.monthsByRow[i] = timestamps[k].months
	}
}

// keepHighestFrequency clears the values of each series other than those of its shortest period,
// and returns positions without the rows that this leaves empty.
func (r *reader) keepHighestFrequency(p *columnRoles, positions []int) []int {
	if r.monthsByRow == nil || r.options.Matrix {
		return positions
	}
	r.report.addRule("several frequencies in one column")
	series, firsts := r.getLevels(p.identifiers...)
	clearedCount := 0
	for _, j := range p.columns {
		minMonths := slices.Repeat([]uint8{math.MaxUint8}, len(firsts))
		for k, i := range r.body {
			if !math.IsNaN(r.getCell(i, j)) {
				minMonths[series[k]] = min(minMonths[series[k]], r.monthsByRow[i])
			}
		}
		for k, i := range r.body {
			if r.monthsByRow[i] > minMonths[series[k]] && !math.IsNaN(r.getCell(i, j)) {
				r.getRow(i)[j] = math.NaN()
				clearedCount++
			}
		}
	}
	if clearedCount > 0 {
		r.report.addNote("skipped %s for longer periods than the same series has elsewhere", formatCount(clearedCount, "value"))
	}
	return slices.DeleteFunc(positions, func(k int) bool { return !r.hasValues(r.body[k], p.columns) })
}
