package file

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
)

// maxHeaderRow is the last row in which a header of years is sought.
const maxHeaderRow = 30

// mergeYearAndPeriodRows finds a header row of years next to one of months or quarters, writes
// complete dates into the latter and clears the former. A year applies until the next one.
func mergeYearAndPeriodRows(g *grid) bool {
	for i := range min(maxHeaderRow, len(g.fields)-1) {
		for _, rows := range [][2]int{{i, i + 1}, {i + 1, i}} {
			dates := g.combineYearsWithPeriods(rows[0], rows[1])
			for j, date := range dates {
				if date != "" {
					g.getRow(rows[1])[j] = g.newCell(date)
				}
			}
			if dates != nil {
				fill(g.getRow(rows[0]), math.NaN())
				return true
			}
		}
	}
	return false
}

// combineYearsWithPeriods returns for each column the date that two rows give it, or "". It
// returns nil unless one row has only years after its labels, and the other periods in sequence.
func (g *grid) combineYearsWithPeriods(yearRow, periodRow int) []string {
	const minDateCount = 4
	first := slices.IndexFunc(g.getRow(yearRow), func(cell float64) bool { return getKind(cell) == numberCell })
	if first < 1 {
		return nil
	}
	var dates []string
	var months []int32 // since year 0
	year := 0.0
	for j := first; j < g.width; j++ {
		if cell := g.getCell(yearRow, j); getKind(cell) != emptyCell {
			if year = g.getNumber(cell); !isYear(year) {
				return nil
			}
		}
		date := formatPeriod(year, g.getText(g.getCell(periodRow, j)))
		if period, ok := parseTimestamp(date); ok && period.months > 0 && period.months < 12 {
			months = append(months, 12*period.year+period.month)
		} else {
			date = "" // such as the year's total
		}
		dates = append(dates, date)
	}
	if len(months) < minDateCount || 2*len(months) < g.getShape(periodRow).extent-first || !isStrictlyMonotone(months) {
		return nil
	}
	if g.countNumberedColumns(periodRow) > 0 && g.getShape(yearRow).count[numberCell] == len(dates) && findRepeat(g.getRow(yearRow)[first:]) < 0 {
		return nil // each year's column has a number
	}
	return append(make([]string, first), dates...)
}

// formatPeriod joins a year to the name or number of one of its months or quarters.
func formatPeriod(year float64, period string) string {
	if strings.ContainsAny(period, ".,") && startsWithDigit(period) { // a value, not a month and a day
		return ""
	}
	return fmt.Sprintf("%.0f-%s", year, period)
}

// fillDownDates repeats a date that a long table has only on the first row of each group, where
// the next column holds the identifier or the time of day.
func fillDownDates(g *grid) bool {
	const sampleSize, maxColumn, minGroupCount = 500, 2, 2
	for j := range min(maxColumn+1, g.width-2) {
		hasKey := func(i int) bool { k := getKind(g.getCell(i, j+1)); return k == wordCell || k == clockCell }
		isContinuation := func(i int) bool {
			return getKind(g.getCell(i, j)) == emptyCell && hasKey(i) && getKind(g.getCell(i-1, j)) == dateCell && hasKey(i-1)
		}
		dateCount, groupCount := 0, 0
		for i := 1; i < min(sampleSize, len(g.fields)); i++ {
			if getKind(g.getCell(i, j)) == dateCell {
				dateCount++
			} else if isContinuation(i) {
				groupCount++
			}
		}
		if groupCount < minGroupCount || 2*groupCount < dateCount {
			continue
		}
		for i := 1; i < len(g.fields); i++ {
			if isContinuation(i) {
				g.getRow(i)[j] = g.getCell(i-1, j)
			}
		}
		return true
	}
	return false
}

// fillDownYears completes the months or quarters of a column that names each year only once: with its
// first period, as in 2015 Jan, Feb, Mar, or on a row of its own, as in a pivot table.
func fillDownYears(g *grid) bool {
	const sampleSize, maxColumn, minPeriodCount = 100, 2, 4
	for j := range min(maxColumn+1, g.width-1) {
		if len(g.completePeriods(j, min(sampleSize, len(g.fields)))) < minPeriodCount {
			continue
		}
		for i, date := range g.completePeriods(j, len(g.fields)) {
			g.getRow(i)[j] = g.newCell(date)
		}
		return true
	}
	return false
}

// completePeriods returns, by row before end, the date of each month or quarter that column j has without a year.
func (g *grid) completePeriods(j, end int) map[int]string {
	dates := map[int]string{}
	var previous timestamp
	for i := range end {
		cell := g.getCell(i, j)
		switch kind := getKind(cell); {
		case isYear(g.getNumber(cell)):
			previous = newYearTimestamp(int32(g.getNumber(cell)))
		case kind == dateCell:
			previous, _ = parseTimestamp(g.getText(cell))
		case kind == wordCell && previous.months > 0 && !previous.shortYear:
			period, ok := parseTimestamp(formatPeriod(float64(previous.year), g.getText(cell)))
			if !ok || period.months != 1 && period.months != 3 {
				continue
			}
			if previous.months < 12 && previous.month+int32(previous.months) > 12 && period.month == 1 {
				period.year++
			}
			dates[i], previous = getDateFormat(period.months).Format(period.toTime()), period
		}
	}
	return dates
}

// joinSplitDates joins the leading fields of each line, as in Jan 2020 or 1 Mar 2020, in a space-separated
// table whose header has one name for them, or none as when R prints a ts.
func joinSplitDates(g *grid) bool {
	if g.dialect.separator != anySpace {
		return false
	}
	names := g.getShape(0)
	if names.filled == 0 || names.count[wordCell] < names.filled {
		return false
	}
	partCount := g.width - names.filled
	if isTimeName(g.getText(g.getCell(0, 0))) {
		partCount++
	}
	if partCount < 2 {
		return false
	}
	rows := slices.DeleteFunc(list.Range(1, len(g.fields)), func(i int) bool { return int(g.fields[i]) != g.width })
	dates := make([]float64, len(rows))
	for k, i := range rows {
		parts := g.getRow(i)[:partCount]
		dates[k] = g.newCell(strings.Join(list.Map(parts, g.getText), " "))
		if getKind(dates[k]) != dateCell || getCellsShape(parts).count[numberCell] == partCount {
			return false
		}
	}
	for k, i := range rows {
		row := g.getRow(i)
		length := copy(row, append([]float64{dates[k]}, row[partCount:]...))
		fill(row[length:], math.NaN())
		g.fields[i] = int32(length)
	}
	return len(rows) > 0
}

// expandShortFiscalYears rewrites 95/96 as 1995/96 in a leading column or a header row. Only the whole
// sequence tells such labels from a month and a day.
func expandShortFiscalYears(g *grid) bool {
	const maxColumn = 2
	for j := range min(maxColumn+1, g.width) {
		if g.expandFiscalSequence(g.cells[j:], g.width) {
			return true
		}
	}
	return slices.ContainsFunc(list.Range(0, min(maxHeaderRow, len(g.fields))), func(i int) bool { return g.expandFiscalSequence(g.getRow(i), 1) })
}

// expandFiscalSequence rewrites every stride-th of cells, if those that look like 95/96 are all
// pairs of consecutive years and are not hours of the day, such as 00-01.
func (g *grid) expandFiscalSequence(cells []float64, stride int) bool {
	const minYearCount, lastHour = 3, 24
	var positions []int
	var years []timestamp
	areHours := true
	for k := 0; k < len(cells) && (years != nil || k < maxHeaderRow*stride); k += stride {
		if getKind(cells[k]) != wordCell {
			continue
		}
		text := g.getText(cells[k])
		if len(text) != len("95/96") || countDigits(text) != 4 || text[2] != '/' && text[2] != '-' {
			continue
		}
		year, _ := parseLeadingNumber(text)
		if end, _ := parseLeadingNumber(text[3:]); end != (year+1)%100 {
			return false
		}
		positions, years = append(positions, k), append(years, timestamp{year: int32(year), month: 1, day: 1, shortYear: true})
		areHours = areHours && text[2] == '-' && year < lastHour
	}
	if _, firsts := enumerate(len(years), func(k int) int32 { return years[k].year }); len(firsts) < minYearCount || areHours {
		return false
	}
	for k, start := range convertToTimes(years, InferOrder) {
		cells[positions[k]] = g.newCell(fmt.Sprintf("%d/%d", start.Year(), start.Year()+1))
	}
	return true
}
