package file

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
)

// maxMetadataRowCount is the most rows between the names and the data that are examined as codes.
const maxMetadataRowCount = 10

// isAttributeRow reports whether a row lies under the names and describes the series: it has a label
// such as Unit or Decimals, or is a space-separated row of units that omits some columns.
func (t *table) isAttributeRow(i int, s shape, above []int) bool {
	if t.isComment(i) || !containsSorted(above, i-1) || t.isComment(i-1) {
		return false
	}
	if t.dialect.separator == anySpace && int(t.fields[i]) < t.fieldsInRow {
		return len(t.header) == 0 && int(t.fields[i-1]) >= t.typical.extent-1 && s.count[numberCell] == 0 && slices.ContainsFunc(t.getTexts(i), isUnit)
	}
	mayNameIndex := mentionsTime(t.getLabel(i)) || containsWord(t.getLabel(i), "start end obs")
	if t.typical.firstDate < 0 || !isAttributeLabel(t.getLabel(i)) || mayNameIndex && s.count[wordCell] > 1 {
		return false
	}
	top := i - 1
	for containsSorted(above, top-1) && isAttributeLabel(t.getLabel(top)) {
		top--
	}
	names := t.getShape(top)
	return t.fields[top] == t.fields[i] && names.extent >= t.typical.extent && 2*names.count[wordCell] >= t.typical.count[numberCell] && !isAttributeLabel(t.getLabel(top))
}

// hasIndex reports whether the rows have dates, or a first column that counts or holds numeric dates.
func (t *table) hasIndex(rows []int) bool {
	return t.typical.firstDate >= 0 || len(rows) > 2 && classifySteps(t.getColumn(0, rows)).steady
}

// isUnderIndexName reports whether a row shortly above row i names a first column of years or other
// times. Years in row i are then base years, and not a time axis.
func (t *table) isUnderIndexName(i int) bool {
	hasNames := func(row int) bool {
		return isIndexLabel(t.getLabel(row)) && t.getShape(row).count[wordCell] >= t.typical.filled
	}
	return slices.ContainsFunc(list.Range(max(0, i-maxMetadataRowCount), i), hasNames) && t.hasIndex(t.body)
}

// isCodeRow reports whether the numbers in row i, above the body of a table with an index, describe
// the series. The row has words in place of an index, or has no entry of the index and only codes.
func (t *table) isCodeRow(i int) bool {
	if !t.hasIndex(t.body) {
		return false
	}
	if label := t.getLeadingCell(i); getKind(label) == wordCell {
		return countDigits(t.getText(label)) == 0 || isAttributeLabel(t.getText(label))
	}
	return t.hasOnlyCodes(i)
}

// hasOnlyCodes reports whether row i numbers the columns, or has integers where a typical row has
// fractions, and starts with no entry of the index.
func (t *table) hasOnlyCodes(i int) bool {
	const minCount = 3
	first, typicalFirst := t.getLeadingCell(i), t.getLeadingCell(t.typicalRow)
	hasNoIndex := getKind(first) == emptyCell || first == 0 && typicalFirst >= 100*minYear
	return t.countNumberedColumns(i) >= minCount ||
		hasNoIndex && !slices.ContainsFunc(t.getRow(i), t.isFractional) && slices.ContainsFunc(t.getRow(t.typicalRow), t.isFractional)
}

// countNumberedColumns returns n if row i has only the numbers 1 to n or (1) to (n), or 0 to n-1, and otherwise 0.
func (g *grid) countNumberedColumns(i int) int {
	numbers := slices.DeleteFunc(list.Map(g.getRow(i), g.getNumber), math.IsNaN)
	if len(numbers) < g.getShape(i).filled || !areIntegersIn(numbers[:min(1, len(numbers))], -1, 1) {
		return 0
	}
	for k, number := range numbers {
		if math.Abs(number) != math.Abs(numbers[0])+float64(k) {
			return 0
		}
	}
	return len(numbers)
}

// trimCodeRows removes from the start of the body the rows of codes that are no part of a numeric index.
// They then lie above the body, where the header is sought.
func (t *table) trimCodeRows() {
	count := slices.IndexFunc(t.body[:min(len(t.body), maxMetadataRowCount+1)], func(i int) bool { return !t.hasOnlyCodes(i) })
	if t.typical.firstDate >= 0 || count < 1 || !t.hasIndex(t.body[count:]) {
		return
	}
	const sampleSize = 3 // the last row of codes and the first two of the index
	hasHeader := t.body[0] > 0 || len(t.body) > minEvenRows && getKind(t.getCell(t.body[0], 0)) == emptyCell
	if hasHeader && !classifySteps(t.getColumn(0, t.body[count-1:][:sampleSize])).even {
		t.body = t.body[count:]
	}
}

// trimColumnNumbers removes a row that numbers the columns from between the header and the rows of a table without an index.
func (t *table) trimColumnNumbers() {
	const minCount = 6 // small counts may start 1, 2, 3 by chance
	if len(t.header) > 0 && len(t.body) > 1 && t.countNumberedColumns(t.body[0]) >= minCount && getKind(t.getCell(t.body[1], 0)) == wordCell {
		t.noteCodeRow(t.body[0])
		t.body = t.body[1:]
	}
}

func (t *table) noteCodeRow(i int) {
	t.hasAttributeRows = true
	t.report.addRule("codes under the header")
	t.report.addNote("skipped %s, which describes the series", t.describeRow(i))
}

// dropCodeRows removes the rows of numbers from a header whose upper rows tell the columns apart without them.
func (t *table) dropCodeRows() {
	if len(t.header) < 2 {
		return
	}
	hasNames := false
	t.header = slices.DeleteFunc(t.header, func(i int) bool {
		s := t.getShape(i)
		headings := slices.DeleteFunc(slices.Clone(t.getRow(i)[1:]), func(cell float64) bool { return getKind(cell) == emptyCell })
		isCodes := hasNames && s.count[numberCell] > 0 && t.isCodeRow(i)
		if isCodes {
			t.noteCodeRow(i)
		}
		hasNames = hasNames || s.count[numberCell] == 0 && s.filled >= t.typical.filled-1 && s.extent >= t.typical.extent && findRepeat(list.Map(headings, t.getText)) < 0
		return isCodes
	})
}

// checkLeadingCodes rejects a table with no index whose first rows may be codes or base years:
// integers above fractions, with a jump to the next row that is far larger than any later one.
func (r *reader) checkLeadingCodes(columns []int) error {
	const minRowCount, minJumpRatio = 20, 5
	count := slices.IndexFunc(r.body[:min(len(r.body), maxMetadataRowCount+1)], func(i int) bool { return slices.ContainsFunc(r.getRow(i), r.isFractional) })
	if len(r.header) == 0 && (count > 1 || r.options.Header == NoHeader) || r.named || len(columns) < 2 || count < 1 || len(r.body) < count+minRowCount {
		return nil
	}
	last := r.body[count-1]
	for _, j := range columns {
		code, values := r.getNumber(r.getCell(last, j)), r.getColumn(j, r.body[count:])
		maxStep := 0.0
		for k := 1; k < len(values); k++ {
			if step := math.Abs(values[k] - values[k-1]); step > maxStep {
				maxStep = step
			}
		}
		if code == 0 || !(math.Abs(code-values[0]) > minJumpRatio*maxStep) {
			return nil
		}
	}
	if len(r.header) == 0 {
		return option.Errorf("%s may hold the series' codes, not data: set %s to yes or no", r.describeRow(last), option.Name("Header"))
	}
	return option.Errorf("%s may hold codes or base years, not data: set %s to %d to start below it, or to 1 to keep every row", r.describeRow(last), option.Name("From"), count+1)
}
