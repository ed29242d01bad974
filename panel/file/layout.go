package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
)

// table is the part of a grid that holds the data.
type table struct {
	*grid
	body     []int  // its rows in the grid
	restarts []int  // rows of the grid that follow a repeat of the header
	header   []int  // rows of the grid that name the columns, top first
	short    bool   // the header has no field for the first column, as R writes it
	codeRow  int    // of FRED's transform codes, or -1
	start    string // date of the first row, where only a line above the table gives it

	typical          shape // of a row of the body
	typicalRow       int
	fieldsInRow      int
	hasAttributeRows bool // rows such as Unit or Decimals were skipped in the header
	hasPeriods       bool // the typical date is a month, a quarter or a year
	report           *Report
}

var errNoTable = errors.New("it has no rows of numbers")

// findTable finds the first table in a grid, among titles, comments, notes and other tables.
func findTable(g *grid, header Header, report *Report) (*table, error) {
	t := &table{grid: g, codeRow: -1, report: report}
	if g.named {
		t.header, t.body, t.fieldsInRow = []int{0}, list.Range(1, len(g.fields)), g.width
		if len(t.body) == 0 {
			return nil, errNoTable
		}
		t.typicalRow, t.typical = 1, t.getShape(1)
		if key := t.typical.firstDate; key >= 0 { // such as a sheet's empty rows, which pandas keeps
			t.body = slices.DeleteFunc(t.body, func(i int) bool { return getKind(t.getCell(i, key)) == emptyCell && t.getShape(i).filled == 0 })
		}
		return t, nil
	}
	if !t.findTypical() {
		return nil, errNoTable
	}
	if key := t.typical.firstDate; key >= 0 {
		date, _ := parseTimestamp(t.getText(t.getCell(t.typicalRow, key)))
		t.hasPeriods = date.months > 0
	}
	dataRanges := t.findDataRanges()
	if len(dataRanges) == 0 {
		return nil, errNoTable
	}
	if len(dataRanges) > 1 && len(dataRanges[0]) == 1 && header != NoHeader && t.hasNumericDates(dataRanges[0][0]) {
		dataRanges = dataRanges[1:] // a header of years, with a row of units below it
	}
	t.body = dataRanges[0]
	if units := t.getTexts(t.body[0]); len(t.body) > 1 && t.body[0] > 0 && strings.Trim(strings.Join(units, ""), "-–—") == "" {
		t.body = t.body[1:] // a rule under the header, or a row of units that are all dashes
	}
	if header != NoHeader {
		t.trimCodeRows()
	}
	if err := t.findHeader(header); err != nil {
		return nil, err
	}
	t.trimColumnNumbers()
	if last := len(t.body) - 1; t.isUnlabeledTotal(t.body[last], t.body[:last]) {
		t.body = t.body[:last]
	}
	if err := t.extendBody(dataRanges[1:]); err != nil {
		return nil, err
	}
	t.clearTrailingRemarks()
	return t, nil
}

// findTypical finds a row of the kind that holds most of the numbers near the top of the grid.
func (t *table) findTypical() bool {
	const enoughRows, enoughCells = 1000, 50_000
	type form struct{ fields, words, firstDate int }
	var best form
	weights, maxWeight, rows, cells := map[form]int{}, 0, 0, 0
	for i := 0; i < len(t.fields) && (rows < 10 || rows < enoughRows && cells < enoughCells); i++ {
		s := t.getShape(i)
		if s.count[numberCell] == 0 || t.startsComment(i) && s.firstDate < 0 && s.count[wordCell] > 1 {
			continue
		}
		f := form{int(t.fields[i]), s.count[wordCell], s.firstDate}
		weights[f] += s.count[numberCell] + s.count[missingCell] + 2*min(1, s.count[dateCell])
		rows, cells = rows+1, cells+s.filled
		if weights[f] < maxWeight {
			continue
		}
		isSparse := f == best && 2*s.filled <= t.typical.filled // such as a footnote
		if !isSparse {
			t.typical, t.typicalRow, t.fieldsInRow = s, i, f.fields
		}
		maxWeight, best = weights[f], f
	}
	return rows > 0
}

// getLeadingCell returns the cell of a row where its date would be, unless that is empty; otherwise its first.
func (t *table) getLeadingCell(i int) float64 {
	if key := t.typical.firstDate; key > 0 && getKind(t.getCell(i, key)) != emptyCell {
		return t.getCell(i, key)
	}
	return t.getCell(i, 0)
}

// getLabel returns the text of a row's leading cell, unless that is a number.
func (t *table) getLabel(i int) string {
	if getKind(t.getLeadingCell(i)) == numberCell {
		return ""
	}
	return t.getText(t.getLeadingCell(i))
}

func (t *table) startsComment(i int) bool {
	first := t.getCell(i, 0)
	return getKind(first) == wordCell && (strings.HasPrefix(t.getText(first), "#") || strings.HasPrefix(t.getText(first), "//"))
}

// isComment reports whether a row is a comment, and not data under an identifier such as #1.
func (t *table) isComment(i int) bool {
	return t.startsComment(i) && (getKind(t.getCell(t.typicalRow, 0)) != wordCell || !t.isDataRow(i, t.getShape(i)))
}

// isSummaryRow reports whether a row holds a statistic of the others.
func (t *table) isSummaryRow(i int) bool {
	label := splitWords(t.getLabel(i))
	return len(label) > 0 && isAmong(label[0], "total totals subtotal grand sum summe gesamt mean average avg median min max minimum maximum std stdev sd count")
}

// isDataRow reports whether a row is data, sound or not.
func (t *table) isDataRow(i int, s shape) bool {
	if key := t.typical.firstDate; key >= 0 {
		isLaterBlock := getKind(t.getCell(i, key)) == emptyCell && t.typical.count[dateCell] > 1 && s.count[dateCell] > 0 && s.count[numberCell] > 0
		return (getKind(t.getCell(i, key)) == dateCell || t.isYearAmongPeriods(i, s) || isLaterBlock) && (s.filled > 1 || int(t.fields[i]) == t.fieldsInRow)
	}
	first, typicalFirst := getKind(t.getCell(i, 0)), getKind(t.getCell(t.typicalRow, 0))
	isOptionalLabel := typicalFirst == emptyCell && (t.typical.count[wordCell] > 0 || s.count[numberCell] == t.typical.count[numberCell]) && !t.isSummaryRow(i)
	if first == wordCell && typicalFirst != wordCell && !isOptionalLabel || t.isFootnote(i, s) {
		return false
	}
	extra := s.count[wordCell] + s.count[dateCell] - t.typical.count[wordCell]
	return extra < s.count[numberCell] && s.count[numberCell] > 0 || extra <= 0 && s.count[missingCell] > 0
}

// findDataRanges returns the unbroken sets of rows that belong. Blank lines and comments break none.
// Stray rows, such as a title with a year in it, are left out.
func (t *table) findDataRanges() (all [][]int) {
	rows, start, hasTypicalRow := make([]int, 0, len(t.fields)), 0, false
	var pending []int // rows with only labels, which belong if data follows
	end := func() {
		if hasTypicalRow || len(rows)-start >= 5 {
			all = append(all, rows[start:len(rows):len(rows)])
		}
		start, hasTypicalRow, pending = len(rows), false, nil
	}
	for i := range t.fields {
		switch s := t.getShape(i); {
		case s.filled == 0 || t.isComment(i):
		case len(rows) > start && rows[len(rows)-1] == i-1-len(pending) && t.hasOnlyLabels(i, s):
			pending = append(pending, i)
		case t.isDataRow(i, s):
			rows, pending = append(append(rows, pending...), i), nil
			hasTypicalRow = hasTypicalRow || 2*s.count[numberCell] > t.typical.count[numberCell] && s.count[wordCell] <= t.typical.count[wordCell] && int(t.fields[i]) >= t.typical.extent
		default:
			end()
		}
	}
	end()
	return all
}

// listContentRows returns the rows in [from, to) that are neither blank nor comments.
func (t *table) listContentRows(from, to int) []int {
	return slices.DeleteFunc(list.Range(from, to), func(i int) bool { return t.getShape(i).filled == 0 || t.isComment(i) })
}

// extendBody adds the later ranges that continue the table, and judges what comes after it.
func (t *table) extendBody(dataRanges [][]int) error {
	var above [][]string
	if len(dataRanges) > 0 {
		for _, i := range t.listContentRows(0, t.body[0]) {
			above = append(above, t.getTexts(i))
		}
	}
	isNew := func(i int) bool {
		return !slices.ContainsFunc(above, func(row []string) bool { return slices.Equal(row, t.getTexts(i)) })
	}
	isHeader := func(i int) bool {
		s := t.getShape(i)
		return s.count[wordCell] >= min(2, t.typical.filled) && s.filled >= t.typical.filled-1
	}
	interrupts := func(i int) bool { // where rows are dated, a remark among them hides nothing
		return !t.isSummaryRow(i) && (t.typical.firstDate < 0 || t.getShape(i).filled > 1 || startsWithDigit(t.getText(t.getLeadingCell(i))))
	}
	for _, dataRange := range dataRanges {
		end := t.body[len(t.body)-1] + 1
		switch rows := t.listContentRows(end, dataRange[0]); {
		case !slices.ContainsFunc(rows, isNew):
			t.restarts = append(t.restarts, dataRange[0])
		case slices.ContainsFunc(rows, isHeader) && (rows[0] > end || len(rows) > 1 && !t.resemblesData(rows[0])):
			t.report.addNote("ignored another table from %s on", t.describeRow(rows[0]))
			return nil
		case slices.ContainsFunc(rows, interrupts):
			return t.newNonDataRowError(rows[slices.IndexFunc(rows, interrupts)])
		default:
			t.report.addNote("skipped %s (%s)", t.describeRow(rows[0]), shortenText(t.getLabel(rows[0])))
		}
		t.body = append(t.body, dataRange...)
	}
	end := t.body[len(t.body)-1] + 1
	below := t.listContentRows(end, len(t.fields))
	if len(below) > 0 && below[0] == end && t.resemblesData(end) {
		return t.newNonDataRowError(end)
	}
	if len(below) > 0 {
		t.report.addNote("skipped %s below the table", formatCount(len(below), "line"))
	}
	return nil
}

// resemblesData reports whether a row that does not belong is more like corrupt data than like a note.
func (t *table) resemblesData(i int) bool {
	label, s := t.getLabel(i), t.getShape(i)
	if t.isFootnote(i, s) || t.isColumnRemark(i, s) || t.hasOnlyLabels(i, s) || t.isUnlabeledTotal(i, t.body) {
		return false
	}
	if startsWithDigit(t.getText(t.getLeadingCell(i))) && s.count[numberCell] > 0 && s.count[wordCell] <= 1 && s.filled > 1 {
		return true
	}
	if s.count[numberCell] == 0 && countDigits(label) == 0 && t.hasIndex(t.body) { // such as the source of each series
		return false
	}
	prose := strings.ContainsAny(label, " :*©") && (!startsWithDigit(label) || s.filled == 1)
	return !prose && !t.isSummaryRow(i) && int(t.fields[i]) == t.fieldsInRow && s.filled >= min(2, t.typical.filled)
}

// newNonDataRowError explains why a row among the data is not data.
func (t *table) newNonDataRowError(i int) error {
	if key := t.typical.firstDate; key >= 0 && getKind(t.getCell(i, key)) != dateCell {
		return t.newCellError(i, key, "is not a date")
	}
	for j, cell := range t.getRow(i) {
		if k := getKind(cell); k > numberCell && k != getKind(t.getCell(t.typicalRow, j)) {
			return t.newNotNumberError(i, j)
		}
	}
	return t.newRaggedRowError(i)
}

func (t *table) newRaggedRowError(i int) error {
	return fmt.Errorf("%s has %s, where the table has %d", t.describeRow(i), formatCount(int(t.fields[i]), "field"), t.fieldsInRow)
}

// checkFields rejects a row with too many or too few fields, other than empty ones at the end.
func (t *table) checkFields() error {
	if !slices.ContainsFunc(t.body, func(i int) bool { return int(t.fields[i]) != t.fieldsInRow }) {
		return nil
	}
	needed := 0
	for _, i := range slices.Concat(t.header, t.body) {
		needed = max(needed, min(t.getShape(i).extent, t.fieldsInRow))
	}
	for _, i := range t.body {
		if fields := int(t.fields[i]); fields < needed || fields > t.width || t.getShape(i).extent > t.fieldsInRow {
			return t.newRaggedRowError(i)
		}
	}
	return nil
}
