package file

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

const (
	// minHeaderDates is the minimum number of dates in a header that make it a time axis.
	minHeaderDates = 3
	// maxLabelCount is the most columns of labels that precede the dates or values.
	maxLabelCount = 30
)

// transposeTable makes each row a series, as Options.Transpose requests.
func transposeTable(t *table, o *Options) (*grid, error) {
	if columns, dates := t.findHeaderDates(); columns != nil {
		return t.transpose(o, t.listLabelsBefore(columns[0]), columns, "date", dates)
	}
	labels, columns := t.splitLabelColumns()
	if len(o.ID) > 0 && !isNone(o.ID) {
		identifiers, err := t.findColumns("ID", o.ID)
		if err != nil {
			return nil, err
		}
		columns = slices.DeleteFunc(columns, func(j int) bool { return slices.Contains(identifiers, j) })
	}
	if len(t.header) == 0 || t.hasSequenceHeader(columns) {
		return t.transpose(o, labels, columns, "", nil)
	}
	return t.transpose(o, labels, columns, "index", list.Map(columns, func(j int) float64 { return t.newCell(t.getTitle(j)) }))
}

// transposeDatedHeader makes each row a series if the header holds dates and the rows do not.
func transposeDatedHeader(t *table, o *Options) (*grid, error) {
	columns, dates := t.findHeaderDates()
	if columns == nil {
		return nil, nil
	}
	labels := t.listLabelsBefore(columns[0])
	if len(labels) == 0 && !t.hasYearSequence(t.header[0]) || slices.ContainsFunc(labels, t.isTimeColumn) { // then the dates name series, such as vintages
		return nil, nil
	}
	t.noteSkippedColumns("date", columns[0], slices.Sorted(slices.Values(slices.Concat(columns, labels))))
	return t.transpose(o, labels, columns, "date", dates)
}

// hasYearSequence reports whether row i holds only consecutive years, too many to be measurements.
func (t *table) hasYearSequence(i int) bool {
	years := list.Map(t.getRow(i)[:t.getShape(i).extent], t.getNumber)
	return len(years) >= minEvenRows && areIntegersIn(years, minYear, maxYear) && classifySteps(years).even && math.Abs(years[1]-years[0]) == 1
}

// listLabelsBefore returns the columns before end, and the later ones that the metadata marks as an index.
func (t *table) listLabelsBefore(end int) []int {
	return append(list.Range(0, end), slices.DeleteFunc(slices.Clone(t.indexColumns), func(j int) bool { return j < end })...)
}

// isTimeColumn reports whether a column that labels the rows gives each a time.
func (t *table) isTimeColumn(j int) bool {
	first, title := getKind(t.getCell(t.body[0], j)), t.getTitle(j)
	isIndex := j == 0 || slices.Contains(t.indexColumns, j)
	return first == dateCell && !isSecondaryDateName(title) || isIndex && first != wordCell && isTimeName(title) && !isPeriodName(title)
}

// findHeaderDates returns the columns that have a date in the header row with the most dates, and those dates as cells.
func (t *table) findHeaderDates() (columns []int, dates []float64) {
	if t.short {
		return nil, nil
	}
	for _, i := range t.header {
		if rowColumns, rowDates := t.parseHeaderDates(i); len(rowColumns) >= len(columns) && findRepeat(list.Map(rowDates, t.getText)) < 0 || columns == nil {
			columns, dates = rowColumns, rowDates
		}
	}
	return columns, dates
}

// decoratedDate matches a date that R, Stata or a data bank has made into a name: X1995, 1995 [YR1995].
var decoratedDate = compileLazily(`^(?:(?i:[xyf]|yr|year)[_ ]?(\d.{3,})|(\d.{3,}) \[\w+\])$`)

// parseHeaderDates returns the columns in which row i has dates, and those dates as cells. It
// returns nil unless they make up most of the row after a few labels.
func (g *grid) parseHeaderDates(i int) (columns []int, dates []float64) {
	otherCount := 0
	for j, cell := range g.getRow(i) {
		if len(columns) == 0 && j > maxLabelCount {
			break
		}
		if len(columns) > 0 && g.isFlagHeading(i, j, columns[len(columns)-1]) {
			continue
		}
		if getKind(cell) == wordCell {
			if match := decoratedDate().FindStringSubmatch(g.getText(cell)); match != nil {
				cell = g.newCell(match[1] + match[2])
			}
		}
		if v := g.getNumber(cell); getKind(cell) == dateCell || isYear(v) || parseNumericDates([]float64{v}, false) != nil && v > 1e5 {
			columns, dates = append(columns, j), append(dates, cell)
		} else if len(columns) > 0 && getKind(cell) != emptyCell {
			otherCount++
		}
	}
	if columns == nil {
		return g.parseSerialHeader(i)
	}
	if len(columns) < minHeaderDates || 2*otherCount > len(columns) {
		return nil, nil
	}
	return columns, dates
}

// parseSerialHeader returns the columns after the labels of row i, and their cells, if those are a
// spreadsheet's serial numbers of dates on a calendar. Otherwise it returns nil.
func (g *grid) parseSerialHeader(i int) (columns []int, dates []float64) {
	row := g.getRow(i)[:g.getShape(i).extent]
	start := slices.IndexFunc(row, func(cell float64) bool { return getKind(cell) == numberCell })
	if start < 1 || !areIntegersIn(row[start:], minSerialDate, maxSerialDate) || !followsCalendar(parseAll(row[start:], g.parseGridSerial)) {
		return nil, nil
	}
	return list.Range(start, len(row)), slices.Clone(row[start:])
}

// isFlagHeading reports whether the heading in row i of column j extends that of dateColumn, as Y1995F does Y1995.
func (g *grid) isFlagHeading(i, j, dateColumn int) bool {
	if getKind(g.getCell(i, j)) != wordCell {
		return false
	}
	suffix, isExtension := strings.CutPrefix(g.getText(g.getCell(i, j)), g.getText(g.getCell(i, dateColumn)))
	return isExtension && countDigits(suffix) == 0
}

// transpose returns a grid with a row for each of columns, and a series for each row of t, named
// from the columns labels. If indexTitle is not empty, a first column holds the cells of index.
func (t *table) transpose(o *Options, labels, columns []int, indexTitle string, index []float64) (*grid, error) {
	if len(columns) == 0 {
		return nil, errNoTable
	}
	isBlank := func(i int) bool { // such as a row of dashes for units
		return t.getShape(i).count[numberCell]+t.getShape(i).count[wordCell] == 0
	}
	if len(labels) > 0 && isBlank(t.body[0]) && len(t.body) > 1 {
		t.body = t.body[1:]
	}
	names, err := t.nameRows(o, labels)
	if err != nil {
		return nil, err
	}
	for k, name := range panel.DefaultNames(len(names)) {
		names[k] = cmp.Or(names[k], name)
	}
	offset := 0
	if indexTitle != "" {
		names, offset = slices.Insert(names, 0, indexTitle), 1
	}
	g, err := newNamedGrid(len(columns), names, t.grid)
	if err != nil {
		return nil, err
	}
	g.isTransposed, g.indexColumns = true, list.Range(0, offset)
	g.locateCell = func(i, j int) (*table, int, int) {
		if j < offset {
			return t, t.header[len(t.header)-1], columns[i-1]
		}
		return t, t.body[j-offset], columns[i-1]
	}
	for k, cell := range index {
		g.getRow(k + 1)[0] = cell
	}
	for series, i := range t.body {
		for k, j := range columns {
			g.getRow(k + 1)[offset+series] = t.getCell(i, j)
		}
	}
	return g, nil
}

// nameRows returns a series name for each row: from the columns of Options.ID, or else from the first
// of labels that is complete and unique, or else from all that vary. Coordinates come last.
func (t *table) nameRows(o *Options, labels []int) ([]string, error) {
	if len(o.ID) > 0 && !isNone(o.ID) {
		identifiers, err := t.findColumns("ID", o.ID)
		return t.joinLabels(identifiers), err
	}
	varying := slices.DeleteFunc(slices.Clone(labels), func(j int) bool {
		return len(t.body) > 1 && len(slices.Compact(t.getKeys([]int{j}, t.body))) == 1
	})
	nonFractional := slices.DeleteFunc(slices.Clone(varying), func(j int) bool {
		return slices.ContainsFunc(t.body, func(i int) bool { return t.isFractional(t.getCell(i, j)) })
	})
	for _, candidates := range [][]int{nonFractional, varying} {
		for _, j := range candidates {
			if names := t.joinLabels([]int{j}); !slices.Contains(names, "") && findRepeat(names) < 0 {
				return names, nil
			}
		}
		if names := t.joinLabels(candidates); len(candidates) > 0 && findRepeat(names) < 0 {
			return names, nil
		}
	}
	for _, j := range labels[:max(0, len(labels)-1)] { // an outer label may stand only on the first row of its group
		for k := 1; k < len(t.body); k++ {
			if getKind(t.getCell(t.body[k], j)) == emptyCell {
				t.getRow(t.body[k])[j] = t.getCell(t.body[k-1], j)
			}
		}
	}
	return t.joinLabels(labels), nil
}

// joinLabels returns for each row the texts of the given columns that are not empty, joined.
func (t *table) joinLabels(columns []int) []string {
	return list.Map(t.body, func(i int) string {
		texts := list.Map(columns, func(j int) string { return t.unescapeName(t.getText(t.getCell(i, j))) })
		return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "_")
	})
}
