package file

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
)

// dayGrid is a table whose rows and columns each give a part of a day's or a week's date.
type dayGrid struct {
	dateColumns  []int // the year, and then any month or day
	valueColumns []int
	// formatDate returns the date of the value column at position, given a row's numbers in dateColumns.
	formatDate func(parts []float64, position int) string
}

// stackDayColumns turns a table of months by days, of days by months or of years by weeks into a long one.
// It skips the cells of dates that do not exist, such as February 30, which publishers fill with any code.
func stackDayColumns(t *table, _ *Options) (*grid, error) {
	layout := t.findDayGrid()
	if layout == nil {
		return nil, nil
	}
	names := t.joinLabels(slices.DeleteFunc(list.Range(0, layout.valueColumns[0]), func(j int) bool {
		return slices.Contains(layout.dateColumns, j) || t.isConstant(j)
	}))
	var cells []datedCell
	for k, i := range t.body {
		parts := list.Map(layout.dateColumns, func(j int) float64 { return t.getNumber(t.getCell(i, j)) })
		for position, j := range layout.valueColumns {
			if date := t.newCell(layout.formatDate(parts, position)); getKind(date) == dateCell && getKind(t.getCell(i, j)) > missingCell {
				cells = append(cells, datedCell{coordinates{i, j}, date, layout.dateColumns[0], cmp.Or(names[k], "value")})
			}
		}
	}
	t.noteSkippedColumns("period", layout.valueColumns[0], layout.valueColumns)
	return t.stackCells(cells)
}

// findDayGrid returns the layout of t, or nil if it is no such table.
func (t *table) findDayGrid() *dayGrid {
	const minWidth, maxWidth = 14, 70
	if t.width < minWidth || t.width > maxWidth || t.typical.firstDate >= 0 {
		return nil
	}
	yearColumn, years := t.findRowYears(min(t.width-minWidth+2, 6))
	if years == nil {
		return nil
	}
	next, start := t.getColumn(yearColumn+1, t.body), yearColumn+2
	dateColumns := []int{yearColumn, yearColumn + 1}
	if weeks := t.findNumberedColumns(yearColumn+1, 52, 53, "w wk week"); weeks != nil {
		return &dayGrid{dateColumns[:1], weeks, func(parts []float64, k int) string { return fmt.Sprintf("%.0f-W%02d", parts[0], k+1) }}
	}
	if days := t.findNumberedColumns(start, 31, 31, "d day value"); days != nil && areIntegersIn(next, 1, 12) && isPartName(extractLetters(t.getTitle(yearColumn+1)), monthNames) {
		return &dayGrid{dateColumns, days, func(parts []float64, k int) string { return fmt.Sprintf("%.0f-%02.0f-%02d", parts[0], parts[1], k+1) }}
	}
	if !areIntegersIn(next, 1, 31) || slices.Max(next) != 31 || t.getExtent() < start+12 {
		return nil
	}
	hasMonths := len(t.header) == 0 && t.getExtent() == start+12 && classifySteps(next).even
	if isPartName(extractLetters(t.getTitle(yearColumn+1)), dayNames) {
		periods := t.findNamedPeriods()
		hasMonths = periods != nil && slices.Equal(periods.columns, list.Range(start, start+12)) && slices.IsSorted(periods.firstMonths)
	}
	if !hasMonths {
		return nil
	}
	return &dayGrid{dateColumns, list.Range(start, start+12), func(parts []float64, k int) string { return fmt.Sprintf("%.0f-%02d-%02.0f", parts[0], k+1, parts[1]) }}
}

// findNumberedColumns returns the columns from start on whose titles count from 1 to between minCount and
// maxCount, with no prefix or one of prefixes. It returns nil if there are none.
func (t *table) findNumberedColumns(start, minCount, maxCount int, prefixes string) (columns []int) {
	for j := start; j < t.width; j++ {
		title := t.getTitle(j)
		number, _ := parseLeadingNumber(title[len(strings.TrimRight(title, "0123456789")):])
		if prefix := extractLetters(title); number != len(columns)+1 || prefix != "" && !isAmong(prefix, prefixes) {
			break
		}
		columns = append(columns, j)
	}
	if len(columns) < minCount || len(columns) > maxCount {
		return nil
	}
	return columns
}
