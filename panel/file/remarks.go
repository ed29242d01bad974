package file

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// isYearAmongPeriods reports whether a row has a year where the table has months or quarters.
func (t *table) isYearAmongPeriods(i int, s shape) bool {
	key := t.typical.firstDate
	if !t.hasPeriods || !isYear(t.getNumber(t.getCell(i, key))) {
		return false
	}
	return s.count[numberCell] > 1 || i+1 < len(t.fields) && (isYear(t.getNumber(t.getCell(i+1, key))) || getKind(t.getCell(i+1, key)) == dateCell)
}

// isFootnote reports whether a row is a small number and a sentence, where the table's first column has something else.
func (t *table) isFootnote(i int, s shape) bool {
	const maxFootnoteNumber = 99
	if s.filled != 2 || s.extent != 2 || getKind(t.getCell(i, 1)) != wordCell || !strings.Contains(t.getText(t.getCell(i, 1)), " ") {
		return false
	}
	number, typicalFirst := t.getNumber(t.getCell(i, 0)), t.getCell(t.typicalRow, 0)
	return number >= 1 && number <= maxFootnoteNumber && (getKind(typicalFirst) != numberCell || isYear(math.Trunc(t.getNumber(typicalFirst))))
}

// isUnlabeledTotal reports whether row i has no entry of the index, and only the sums of the given rows.
func (t *table) isUnlabeledTotal(i int, rows []int) bool {
	const relativeTolerance = 1e-3 // for rounding
	if len(rows) < 2 || getKind(t.getLeadingCell(i)) != emptyCell || t.getShape(i).count[numberCell] == 0 || !t.hasIndex(rows) {
		return false
	}
	for j, cell := range t.getRow(i) {
		total := t.getNumber(cell)
		sum := floats.Sum(slices.DeleteFunc(t.getColumn(j, rows), math.IsNaN))
		if math.Abs(sum-total) > relativeTolerance*math.Abs(total) {
			return false
		}
	}
	return true
}

// isColumnRemark reports whether a row has no index, and only sentences under some of the columns.
func (t *table) isColumnRemark(i int, s shape) bool {
	isSentence := func(cell float64) bool { return getKind(cell) == wordCell && strings.Contains(t.getText(cell), " ") }
	return getKind(t.getLeadingCell(i)) == emptyCell && s.filled == s.count[wordCell] && slices.ContainsFunc(t.getRow(i), isSentence)
}

// hasOnlyLabels reports whether a row of an undated table has the labels of a typical row, and no values.
func (t *table) hasOnlyLabels(i int, s shape) bool {
	if t.typical.firstDate >= 0 || t.typical.count[wordCell] == 0 || s.filled != s.count[wordCell] || int(t.fields[i]) != t.fieldsInRow {
		return false
	}
	for j, cell := range t.getRow(i) {
		if getKind(cell) == wordCell && getKind(t.getCell(t.typicalRow, j)) == numberCell {
			return false
		}
	}
	return true
}

// clearTrailingRemarks removes the words, such as Provisional, that follow the last column in rows
// of a space-separated table.
func (t *table) clearTrailingRemarks() {
	if t.dialect.separator != anySpace || len(t.header) == 0 || t.short {
		return
	}
	columnCount := int(t.fields[t.header[0]])
	for _, i := range t.body {
		if int(t.fields[i]) <= columnCount || int(t.fields[i]) > t.width {
			continue
		}
		extra := t.getRow(i)[columnCount:t.fields[i]]
		if getKind(t.getCell(i, columnCount-1)) != wordCell && !slices.ContainsFunc(extra, func(cell float64) bool { return getKind(cell) != wordCell }) {
			fill(extra, math.NaN())
			t.fields[i] = int32(columnCount)
			t.report.addNote("ignored remarks after the last column")
		}
	}
}
