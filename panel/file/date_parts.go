package file

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/varfit/varfit/internal/list"
)

// The range of numbers that may be years.
const minYear, maxYear = 1600, 2200

func isYear(v float64) bool { return v >= minYear && v <= maxYear && v == math.Trunc(v) }

func areIntegersIn(values []float64, minValue, maxValue float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(v >= minValue && v <= maxValue && v == math.Trunc(v)) })
}

// findDateParts reads a date from a column of years and others of quarters, months, weeks or days.
func (r *reader) findDateParts(_ context.Context, candidates []int) (timeline, error) {
	if r.options.Matrix {
		return timeline{}, nil
	}
	if timestamps := r.takeDatesEndingInYear(candidates); timestamps != nil {
		return r.buildDatedTimeline("date", timestamps, candidates[0])
	}
	yearColumn, years := r.findYearColumn(candidates)
	if years == nil {
		return timeline{}, nil
	}
	timestamps := r.takeDaysOfYear(years, yearColumn, dayOfYearNames, 1)
	if timestamps == nil {
		timestamps = r.takeDekadsOfYear(years)
	}
	if timestamps == nil {
		timestamps = r.takePeriods(years, yearColumn)
	}
	if timestamps == nil {
		timestamps = r.takeDaysOfYear(years, yearColumn, dayNames, 32)
	}
	if timestamps == nil {
		return timeline{}, r.checkMonthNames()
	}
	return r.buildDatedTimeline("date", timestamps, r.takeColumn(yearColumn))
}

// checkMonthNames rejects a column of months' names in which a few are misspelled. It would otherwise identify series.
func (r *reader) checkMonthNames() error {
	for _, j := range r.unassigned {
		if !isPartName(r.plainTitles[j], monthNames) || !r.isMostly(j, wordCell) {
			continue
		}
		invalidRows := slices.DeleteFunc(slices.Clone(r.body), func(i int) bool {
			_, ok := parsePeriod(minYear, r.getText(r.getCell(i, j)), "M")
			return ok
		})
		if len(invalidRows) > 0 && 4*len(invalidRows) <= len(r.body) {
			return r.newCellError(invalidRows[0], j, "is not a month")
		}
	}
	return nil
}

// findYearColumn returns the candidate that holds years, and its values: one that is named so, or is
// first and has no name, or stands beside months' names, or is followed by a column that cycles with it.
func (r *reader) findYearColumn(candidates []int) (column int, years []float64) {
	for position, j := range candidates {
		isNamed := isPartName(r.plainTitles[j], yearNames)
		if !isNamed && (position > maxLabelCount || !isYear(r.getNumber(r.getCell(r.body[0], j)))) {
			continue
		}
		years = r.getYears(j)
		isUntitled := isAmong(r.plainTitles[j]+"_", "_ y_")
		hasMonths := (isUntitled || isTimeName(r.titles[j])) && slices.ContainsFunc(candidates, r.hasMonthNames)
		if areIntegersIn(years, 1000, 2999) && (isNamed || isUntitled && position == 0 || hasMonths || j+1 < r.width && r.cyclesWith(years, j+1)) {
			return j, years
		}
	}
	return -1, nil
}

// hasMonthNames reports whether column j starts with the name of a month.
func (r *reader) hasMonthNames(j int) bool {
	symbol, _ := classifyDateWord(strings.ToLower(r.getText(r.getCell(r.body[0], j))))
	return symbol == 'M'
}

// getYears returns the numbers in column j, where a year may stand only on its first row or have two digits.
func (r *reader) getYears(j int) []float64 {
	years := r.getColumn(j, r.body)
	for k := 1; k < len(years); k++ {
		if getKind(r.getCell(r.body[k], j)) == emptyCell {
			years[k] = years[k-1]
		}
	}
	if !isAmong(r.plainTitles[j], "yy yr") || !areIntegersIn(years, 0, 99) {
		return years
	}
	timestamps := list.Map(years, func(year float64) timestamp { return timestamp{year: int32(year), month: 1, day: 1, shortYear: true} })
	return list.Map(convertToTimes(timestamps, InferOrder), func(t time.Time) float64 { return float64(t.Year()) })
}

// takeDatesEndingInYear reads three leading columns of day and month, in either order, and year, whose titles are at most a letter.
func (r *reader) takeDatesEndingInYear(candidates []int) []timestamp {
	if len(candidates) <= 3 || slices.ContainsFunc(candidates[:3], func(j int) bool { return !isAmong(r.plainTitles[j]+"_", "_ d_ m_ y_") }) {
		return nil
	}
	first, second, years := r.getColumn(candidates[0], r.body), r.getColumn(candidates[1], r.body), r.getColumn(candidates[2], r.body)
	if !areIntegersIn(first, 1, 31) || !areIntegersIn(second, 1, 31) || !areIntegersIn(years, minYear, maxYear) {
		return nil
	}
	timestamps := make([]timestamp, len(years))
	for k := range timestamps {
		timestamps[k] = timestamp{year: int32(years[k]), month: int32(first[k]), day: int32(second[k]), isOrderAmbiguous: true}
		if title := r.plainTitles[candidates[0]]; title != "" {
			timestamps[k] = timestamps[k].inOrder(map[string]DateOrder{"d": DayFirst, "m": MonthFirst}[title])
			timestamps[k].isOrderAmbiguous = false
		}
	}
	for _, j := range candidates[:3] {
		r.takeColumn(j)
	}
	return timestamps
}

// findPart returns the first unassigned column that has one of the names and only integers in a range, and its values.
func (r *reader) findPart(names string, minValue, maxValue float64) (column int, values []float64) {
	for _, j := range r.unassigned {
		if isPartName(r.plainTitles[j], names) {
			if values := r.getColumn(j, r.body); areIntegersIn(values, minValue, maxValue) {
				return j, values
			}
		}
	}
	return -1, nil
}

// takeDaysOfYear joins years to a column of days from 1 to 366: one that has one of the names and
// reaches minLastDay, or else the next column if it cycles with them through a whole year.
func (r *reader) takeDaysOfYear(years []float64, yearColumn int, names string, minLastDay float64) []timestamp {
	j, days := r.findPart(names, 1, 366)
	if days == nil && slices.Contains(r.unassigned, yearColumn+1) && r.cyclesWith(years, yearColumn+1) && years[0] != years[len(years)-1] {
		j, days, minLastDay = yearColumn+1, r.getColumn(yearColumn+1, r.body), 365
	}
	if days == nil || slices.Max(days) < minLastDay || slices.Max(days) > 366 {
		return nil
	}
	r.takeColumn(j)
	timestamps := make([]timestamp, len(years))
	for k, day := range days {
		timestamps[k] = newOrdinalTimestamp(int(years[k]), int(day))
	}
	return timestamps
}

// takeDekadsOfYear joins years to a column of dekads from 1 to 36.
func (r *reader) takeDekadsOfYear(years []float64) []timestamp {
	j, dekads := r.findPart(dekadNames, 1, 36)
	if dekads == nil || slices.Max(dekads) <= 3 {
		return nil
	}
	r.takeColumn(j)
	timestamps := make([]timestamp, len(years))
	for k, dekad := range dekads {
		timestamps[k] = timestamp{year: int32(years[k]), month: int32(dekad+2) / 3, day: int32(dekad-1)%3*10 + 1}
	}
	return timestamps
}

// takePeriods joins years to the column that divides them: one named for that, one of months' names, or the next if it cycles.
func (r *reader) takePeriods(years []float64, yearColumn int) []timestamp {
	type part struct{ names, mark string }
	parts := []part{{monthNames, "M"}, {quarterNames, "Q"}, {weekNames, "W"}, {halfNames, "H"}, {"period seas", ""}, {"", ""}, {"", "W"}}
	if findRepeat(years) >= 0 { // in annual data these are more likely series
		parts = slices.Insert(parts, 3, part{"m", "M"}, part{"q", "Q"})
	}
	const maxWeekOfMonth = 6
	if _, weeks := r.findPart(weekNames, 0, 53); weeks != nil && slices.Max(weeks) > maxWeekOfMonth {
		if _, days := r.findPart(dayNames, 1, 31); days == nil {
			parts = slices.Insert(parts, 0, part{weekNames, "W"})
		}
	}
	for _, part := range parts {
		for _, j := range r.unassigned {
			isUnnamed := part.names == "" && (j == yearColumn+1 && (r.isMostly(j, wordCell) || r.cyclesWith(years, j)) || r.hasMonthNames(j))
			if !isUnnamed && !isPartName(r.plainTitles[j], part.names) {
				continue
			}
			if timestamps := r.parsePeriods(years, j, part.mark); timestamps != nil && (!isUnnamed || !r.isMostly(j, wordCell) || dividesYears(timestamps)) {
				fiscal := r.newFiscalYear(yearColumn, inferFirstMonth(timestamps))
				timestamps = list.Map(timestamps, fiscal.toCalendar)
				dateSeasonWeeks(timestamps)
				r.addDays(timestamps, r.takeColumn(j))
				return timestamps
			}
		}
	}
	return nil
}

// dividesYears reports whether periods lie in one year or reach the second half of one. Identifiers
// such as M1, M2 and M3 in annual data do neither.
func dividesYears(timestamps []timestamp) bool {
	const lastMonthOfHalf = 6
	return !slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.year != timestamps[0].year }) ||
		slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.month > lastMonthOfHalf })
}

// parsePeriods joins years to the names or numbers in column j, or returns nil if one is no period.
// Mark is the letter that says what a number counts.
func (r *reader) parsePeriods(years []float64, j int, mark string) []timestamp {
	timestamps := make([]timestamp, len(years))
	previous := ""
	for k, i := range r.body {
		text := r.getText(r.getCell(i, j))
		if k > 0 && text == previous && years[k] == years[k-1] {
			timestamps[k] = timestamps[k-1]
			continue
		}
		previous = text
		var ok bool
		if timestamps[k], ok = parsePeriod(years[k], text, mark); !ok {
			return nil
		}
	}
	if !slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.months != 12 }) {
		return nil
	}
	return timestamps
}

// parsePeriod reads the name or number of a period of year. A summary row, such as Total, is the whole year.
func parsePeriod(year float64, text, mark string) (timestamp, bool) {
	if isAmong(extractLetters(text), "total annual year average annualaverage") {
		return newYearTimestamp(int32(year)), true
	}
	if position := strings.Index(overlappingSeasons, text); len(text) == 3 && position%4 == 0 {
		text = time.Month(1 + position/4).String()
	}
	number := strings.TrimPrefix(text, "P") // an accounting period
	isNumber := startsWithDigit(number) && len(number) <= 2
	if isNumber {
		text = mark + number
	}
	s, ok := parseTimestamp(fmt.Sprintf("%.0f-%s", year, text))
	isUnmarkedWeek := isNumber && mark == "" && s.weekYear != 0
	return s, ok && !s.isFiscal && !isUnmarkedWeek
}

// addDays completes months with a column of days: one named for that or for dekads, or the one after monthColumn if it counts days.
func (r *reader) addDays(timestamps []timestamp, monthColumn int) {
	if timestamps[0].months != 1 {
		return
	}
	j, days := r.findPart(dayNames, 1, 31)
	if column, dekads := r.findPart(dekadNames, 1, 3); days == nil && dekads != nil {
		j, days = column, list.Map(dekads, func(dekad float64) float64 { return 10*dekad - 9 })
	}
	if days == nil && r.countsDays(monthColumn+1) {
		j, days = monthColumn+1, r.getColumn(monthColumn+1, r.body)
	}
	if days == nil {
		return
	}
	r.takeColumn(j)
	for k, day := range days {
		timestamps[k].day, timestamps[k].months, timestamps[k].mayBeQuarter = int32(day), 0, false
	}
}

// countsDays reports whether column j is unassigned and steps through the days of the months.
func (r *reader) countsDays(j int) bool {
	if !slices.Contains(r.unassigned, j) {
		return false
	}
	days := r.getColumn(j, r.body)
	return areIntegersIn(days, 1, 31) && classifySteps(days).steady && (slices.Max(days) >= 28 || r.plainTitles[j] == "d")
}

// cyclesWith reports whether column j counts up within each year and starts again with the next.
// It may repeat a value if the next column counts days.
func (r *reader) cyclesWith(years []float64, j int) bool {
	values, mayRepeat := r.getColumn(j, r.body), r.countsDays(j+1)
	for k := 1; k < len(years); k++ {
		step := values[k] - values[k-1]
		if !(years[k] == years[k-1] && (step == 1 || step == 0 && mayRepeat) || years[k] == years[k-1]+1 && values[k] == 1) {
			return false
		}
	}
	return len(years) > 4 && slices.Max(values) > 1
}
