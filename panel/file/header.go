package file

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
)

// Header says whether a table's first row names its columns.
type Header int

// The choices of a header.
const (
	InferHeader Header = iota
	HasHeader          // even if the names are numbers
	NoHeader
)

// findHeader sorts the rows above the body into names, codes and titles.
func (t *table) findHeader(choice Header) error {
	above := slices.DeleteFunc(list.Range(0, t.body[0]), func(i int) bool { return t.getShape(i).filled == 0 })
	used := 0
	var err error
	if choice != NoHeader && t.takeDateHeader(above) {
		if slices.Contains(above, t.header[0]) {
			used = 1
		}
	} else if choice != NoHeader {
		if used, err = t.collectHeaderRows(above, choice); err != nil {
			return err
		}
		t.dropCodeRows()
	}
	if len(t.header) == 0 && len(t.body) > 1 && (choice == HasHeader || choice == InferHeader && t.hasNumberedColumns()) {
		t.header, t.body = t.body[:1:1], t.body[1:]
	}
	if len(t.header) == 0 && len(above) > 0 && choice == InferHeader {
		if err := t.checkMissingHeader(above[len(above)-1]); err != nil {
			return err
		}
	}
	for _, i := range above {
		if line := strings.Join(t.getTexts(i), " "); strings.HasPrefix(line, "<") && strings.HasSuffix(line, ">") {
			t.start = line[1 : len(line)-1] // JMulTi's layout
		}
	}
	if len(above) > used {
		t.report.addNote("skipped %s above the table", formatCount(len(above)-used, "line"))
	}
	return nil
}

// hasNumericDates reports whether a row has labels, and then years or other numeric dates in order.
func (t *table) hasNumericDates(i int) bool {
	columns, dates := t.parseHeaderDates(i)
	values := list.Map(dates, t.getNumber)
	return t.typical.firstDate != 0 && columns != nil && (columns[0] > 0 || t.hasYearSequence(i)) && !slices.ContainsFunc(values, math.IsNaN) && isStrictlyMonotone(values)
}

func isStrictlyMonotone[T cmp.Ordered](values []T) bool {
	return findRepeat(values) < 0 && (slices.IsSorted(values) || slices.IsSortedFunc(values, func(a, b T) int { return cmp.Compare(b, a) }))
}

// takeDateHeader takes a row of numeric dates as the only header row: one just above the body, or
// the first of the body if no row of names precedes it and the next row has no such dates.
func (t *table) takeDateHeader(above []int) bool {
	const maxDistance = 3 // rows of units or headings may come between
	for _, i := range slices.Backward(above[max(0, len(above)-maxDistance):]) {
		if t.fields[i] >= int32(t.typical.extent) && !t.isComment(i) && t.hasNumericDates(i) && !t.isUnderIndexName(i) {
			t.header = []int{i}
			return true
		}
	}
	first := t.body[0]
	hasNamesAbove := first > 0 && 2*t.getShape(first - 1).count[wordCell] > t.typical.filled+t.typical.count[wordCell]
	if len(t.body) > 1 && !hasNamesAbove && t.hasNumericDates(first) && !t.hasNumericDates(t.body[1]) {
		t.header, t.body = t.body[:1:1], t.body[1:]
	}
	return t.header != nil
}

// collectHeaderRows takes rows into the header, from the body upward, and returns how many it used.
func (t *table) collectHeaderRows(above []int, choice Header) (used int, err error) {
	below, indexName, isLastComment := t.body[0], -1, true
	for _, i := range slices.Backward(above) {
		label, s := extractLetters(t.getLabel(i)), t.getShape(i)
		adjacent := !slices.ContainsFunc(t.fields[i+1:below], func(fields int32) bool { return fields != continued })
		switch {
		case t.isAttributeRow(i, s, above) && (adjacent || len(t.header) == 0):
			t.hasAttributeRows = true
			used++
		case len(t.header) > 0 && (!adjacent || t.isComment(i) || !t.fitsHeader(i, s)):
			return used, t.checkHeader(choice)
		case isAmong(label, "transform tcode tcodes transformation transformations") && s.count[numberCell] > 0:
			t.codeRow, used = i, used+1
		case label == "factors" && s.count[numberCell] > 0: // FRED-QD's, which is no use here
			used++
		case strings.HasSuffix(t.getLabel(i), ":") && s.count[numberCell] > 0 && i != above[0]: // a row of attributes
		case t.isComment(i):
			if strings.Trim(strings.Join(t.getTexts(i), ""), "#/-= ") == "" { // an empty comment or a horizontal rule
				break
			}
			isUnderComment := i > 0 && t.isComment(i-1) && t.fields[i-1] == t.fields[i]
			if used == 0 && isUnderComment && slices.ContainsFunc(t.getTexts(i), isUnit) && findRepeat(t.getTexts(i)) >= 0 {
				break // units under the names
			}
			if isLastComment && used == 0 && s.count[numberCell] == 0 && t.fitsHeader(i, s) && !t.hasUncommentedHeader(above) {
				t.header = []int{i}
				return 1, nil
			}
			isLastComment = false
		case s.filled == 1 && s.extent == 1 && t.typical.extent > 1 && i == above[len(above)-1] && i > 0 && t.fitsHeader(i-1, t.getShape(i-1)):
			indexName = i // as pandas writes it under several rows of names
		case t.fitsHeader(i, s):
			if len(t.header) == 0 && indexName >= 0 {
				t.header, used = []int{indexName}, used+1
			}
			t.header, used = slices.Insert(t.header, 0, i), used+1
		default:
			return used, t.checkHeader(choice)
		}
		below = i
	}
	return used, t.checkHeader(choice)
}

// hasUncommentedHeader reports whether the nearest row that is no comment could be the header.
func (t *table) hasUncommentedHeader(above []int) bool {
	rows := t.listContentRows(0, above[len(above)-1])
	return len(rows) > 0 && t.fitsHeader(rows[len(rows)-1], t.getShape(rows[len(rows)-1]))
}

// fitsHeader reports whether a row has the fields of a header, or of the header rows found so far.
func (t *table) fitsHeader(i int, s shape) bool {
	fields, first := int(t.fields[i]), len(t.header) == 0
	lacksIndexName := fields == t.fieldsInRow-1 && first && t.startsWithIndex()
	switch {
	case t.typical.extent == 1 && s.extent == 1:
		return first
	case fields > t.width || s.extent == 1 && !lacksIndexName:
		return false
	case !first:
		return t.fields[i] == t.fields[t.header[len(t.header)-1]]
	case fields == t.fieldsInRow || lacksIndexName || fields >= t.typical.extent && s.extent <= t.fieldsInRow:
		return true
	default: // the header may be right, and the typical row ragged
		return t.dialect.separator != anySpace && t.bodyHasFields(t.fields[i])
	}
}

func containsSorted(rows []int, i int) bool {
	_, found := slices.BinarySearch(rows, i)
	return found
}

func (t *table) bodyHasFields(fields int32) bool {
	return slices.ContainsFunc(t.body, func(i int) bool { return t.fields[i] == fields })
}

// startsWithIndex reports whether the first column holds labels, dates or a count.
func (t *table) startsWithIndex() bool {
	return getKind(t.getCell(t.typicalRow, 0)) > numberCell || getKind(t.getCell(t.typicalRow, min(1, t.width-1))) == wordCell ||
		areIntegersIn(t.getColumn(0, t.body), minYear, maxYear) || len(t.body) > 2 && classifySteps(t.getColumn(0, t.body)).even
}

// checkHeader rejects a header that is really a corrupt row of data, and aligns a short one.
func (t *table) checkHeader(choice Header) error {
	if len(t.header) == 0 {
		return nil
	}
	top, bottom := t.header[0], t.header[len(t.header)-1]
	if numbers := t.getShape(bottom).count[numberCell]; top != bottom && !t.isCodeRow(bottom) && (t.isCorruptDataRow(bottom) || numbers > 0 && 2*numbers >= t.typical.count[numberCell]) {
		return t.newNonDataRowError(bottom)
	}
	if top == bottom && t.isCorruptDataRow(top) && choice != HasHeader {
		t.header = nil
		return option.Errorf("%s; if the row is the header, set %s to yes", t.report.formatError(t.newNonDataRowError(top)), option.Name("Header"))
	}
	if t.bodyHasFields(t.fields[bottom]) {
		t.fieldsInRow = int(t.fields[bottom])
	} else {
		t.short = int(t.fields[bottom]) == t.fieldsInRow-1 && t.typical.extent == t.fieldsInRow
	}
	return nil
}

// isCorruptDataRow reports whether a row above the body has numbers that are more like data than like names.
func (t *table) isCorruptDataRow(i int) bool {
	lead := t.getText(t.getLeadingCell(i))
	if t.getShape(i).count[numberCell] == 0 || isTimeName(lead) {
		return false
	}
	return startsWithDigit(lead) || getKind(t.getLeadingCell(i)) == numberCell || t.typical.firstDate < 0 && slices.ContainsFunc(t.getRow(i), t.isFractional)
}

func (g *grid) isFractional(cell float64) bool {
	v := g.getNumber(cell)
	return v != math.Trunc(v) && !math.IsNaN(v)
}

// checkMissingHeader rejects to pass over a row that looks like a header with the wrong number of names.
func (t *table) checkMissingHeader(i int) error {
	if s := t.getShape(i); i == t.body[0]-1 && s.filled > 1 && t.dialect.separator != anySpace && !t.isComment(i) && i != t.codeRow {
		return option.Errorf("%s has %s, but the rows below have %d; if it is not the header, set %s to no",
			t.describeRow(i), formatCount(int(t.fields[i]), "field"), t.fieldsInRow, option.Name("Header"))
	}
	return nil
}

// hasNumberedColumns reports whether the first row of the body numbers the columns, or gives each a year.
func (t *table) hasNumberedColumns() bool {
	row := t.getRow(t.body[0])
	row = row[:t.getShape(t.body[0]).extent]
	labels := slices.IndexFunc(row, func(cell float64) bool { return getKind(cell) == numberCell })
	if labels < 0 || t.typical.firstDate >= 0 {
		return false
	}
	first := t.getNumber(row[labels])
	for k, cell := range row[labels:] {
		if t.getNumber(cell) != first+float64(k) {
			return false
		}
	}
	if first != 0 && first != 1 {
		return false
	}
	// Small counts may start 0, 1, 2 by chance; measurements do not.
	const beyondChance = 6
	fractions := 0
	sample := t.body[1:min(len(t.body), 20)]
	for _, i := range sample {
		for _, cell := range t.getRow(i)[labels:len(row)] {
			if t.isFractional(cell) || math.Abs(t.getNumber(cell)) > 1000 {
				fractions++
			}
		}
	}
	measured := 4*fractions > 3*len(sample)*(len(row)-labels)
	unnamedIndex := labels == 1 && getKind(row[0]) == emptyCell && classifySteps(t.getColumn(0, t.body[1:])).even
	countsOn := t.getNumber(t.getCell(sample[0], labels)) == first+float64(len(row)-labels)
	return measured && len(row) > 1 || unnamedIndex || len(row)-labels >= beyondChance && !countsOn
}
