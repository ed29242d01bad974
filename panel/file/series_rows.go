package file

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
)

// transposeSeriesRows makes each row a series if the table is undated, its rows have names, its
// columns are only numbered, and its values continue along the rows.
func transposeSeriesRows(t *table, o *Options) (*grid, error) {
	const minLength = 12
	hasNamedRows := getKind(t.getCell(t.body[0], 0)) == wordCell
	hasNumberedRows := len(t.body) < t.width && t.width > 1 && isAmong(extractLetters(t.getTitle(0)), identifierNames) && t.getTitle(1) == "1"
	if t.typical.firstDate >= 0 || t.width <= minLength || len(o.ID)+len(o.Value) > 0 || !hasNamedRows && !hasNumberedRows {
		return nil, nil
	}
	if label := t.getLabel(t.body[0]); isTimeName(t.getTitle(0)) || isTimeName(label) || strings.TrimRight(label, "_0123456789") == "t" {
		return nil, nil
	}
	labels, columns := t.splitLabelColumns()
	if start := slices.IndexFunc(columns, func(j int) bool { return t.getTitle(j) == "1" }); start > 0 && !t.hasSequenceHeader(columns) && t.hasSequenceHeader(columns[start:]) {
		labels, columns = slices.Concat(labels, columns[:start]), columns[start:] // such as the length and start of each series
	}
	if len(columns) < minLength || findRepeat(t.getKeys(labels, t.body)) >= 0 {
		return nil, nil
	}
	if periods := t.findNamedPeriods(); periods != nil && !startsWithDigit(t.getTitle(periods.columns[0])) {
		t.noteSkippedColumns("period", periods.columns[0], periods.columns)
		return t.transpose(o, labels, periods.columns, "", nil)
	}
	if !t.hasSequenceHeader(columns) {
		return nil, nil
	}
	// Neighbors in time are much closer than neighboring series. For white noise the ratio is near 1.
	const decisiveRatio = 2
	alongRows, downColumns := t.measureDifferences(columns)
	hasIdentifiers := isAmong(extractLetters(t.getTitle(0)), identifierNames) || containsWord(t.getTitle(0), identifierNames) && !containsWord(t.getTitle(0), countNames)
	countsTime := isAmong(extractLetters(t.getTitle(columns[0])), "d day w week month period step t time")
	switch {
	case downColumns > decisiveRatio*alongRows || len(t.body) == 1 || hasIdentifiers && countsTime:
		return t.transposeNumberedColumns(o, labels, columns)
	case alongRows > decisiveRatio*downColumns || len(t.body) >= len(columns) && !hasIdentifiers:
		return nil, nil
	default:
		return nil, option.Errorf("its %d named rows may be series or times: set %s if each row is a series, or %s to 1 if each is a time",
			len(t.body), option.Name("Transpose"), option.Name("Index"))
	}
}

// transposeNumberedColumns transposes columns whose titles end in consecutive numbers, which date them if they are years: gdp_1995.
func (t *table) transposeNumberedColumns(o *Options, labels, columns []int) (*grid, error) {
	years := list.Map(columns, func(j int) float64 {
		title := t.getTitle(j)
		year, _ := parseLeadingNumber(title[len(strings.TrimRight(title, "0123456789")):])
		return float64(year)
	})
	const firstYear, lastYear = 1800, 2100
	if areIntegersIn(years, firstYear, lastYear) {
		return t.transpose(o, labels, columns, "date", years)
	}
	return t.transpose(o, labels, columns, "", nil)
}

// getExtent returns the number of columns up to the last that has a cell in the body.
func (t *table) getExtent() (extent int) {
	for _, i := range t.body {
		extent = max(extent, t.getShape(i).extent)
	}
	return extent
}

// splitLabelColumns returns the leading columns that hold text, and the others that are not empty.
func (t *table) splitLabelColumns() (labels, columns []int) {
	extent := t.getExtent()
	labelCount := 0
	for j, cell := range t.getRow(t.body[0])[:extent] {
		if k := getKind(cell); k == wordCell || k == dateCell {
			labelCount = j + 1
		} else if k == numberCell && (j > 0 || len(t.header) == 0 || t.getTitle(0) != "" && !isAmong(extractLetters(t.getTitle(0)), identifierNames)) {
			break
		} else if k == numberCell {
			labelCount = 1
		}
	}
	labels = t.listLabelsBefore(labelCount)
	return labels, slices.DeleteFunc(list.Range(labelCount, extent), func(j int) bool { return slices.Contains(labels, j) })
}

// hasSequenceHeader reports whether the columns have no names, or only consecutive numbers after one prefix: V2, V3.
func (t *table) hasSequenceHeader(columns []int) bool {
	if len(t.header) == 0 || len(columns) == 0 {
		return true
	}
	first := t.getTitle(columns[0])
	prefix := strings.TrimRight(first, "0123456789")
	start, _ := parseLeadingNumber(first[len(prefix):])
	for k, j := range columns {
		digits, hasPrefix := strings.CutPrefix(t.getTitle(j), prefix)
		if number, err := strconv.Atoi(digits); !hasPrefix || err != nil || number != start+k {
			return false
		}
	}
	return true
}

// measureDifferences returns the mean absolute difference between adjacent values in a row, and in a column.
func (t *table) measureDifferences(columns []int) (alongRows, downColumns float64) {
	const maxRows = 200
	count := 0.0
	for k := 1; k < min(len(t.body), maxRows); k++ {
		for _, j := range columns[1:] {
			value := t.getNumber(t.getCell(t.body[k], j))
			left, above := math.Abs(value-t.getNumber(t.getCell(t.body[k], j-1))), math.Abs(value-t.getNumber(t.getCell(t.body[k-1], j)))
			if !math.IsNaN(left + above) {
				alongRows, downColumns, count = alongRows+left, downColumns+above, count+1
			}
		}
	}
	return alongRows / count, downColumns / count
}
