package file

import (
	"cmp"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// datedColumn is a column of values, and the column of their dates.
type datedColumn struct {
	values, dates int
	name          string
}

// stackDatedBlocks turns a table in which each block of columns has its own dates, as market data
// terminals export it, into a long table. Its rows do not align: the blocks have different holidays or starts.
func stackDatedBlocks(t *table, _ *Options) (*grid, error) {
	columns := t.findDatedColumns()
	if columns == nil {
		return nil, nil
	}
	var cells []datedCell
	for _, column := range columns {
		for _, i := range t.body {
			if date := t.getCell(i, column.dates); getKind(date) > missingCell || getKind(t.getCell(i, column.values)) > missingCell {
				cells = append(cells, datedCell{coordinates{i, column.values}, date, column.dates, column.name})
			}
		}
	}
	return t.stackCells(cells)
}

// findDatedColumns returns the value columns of a table with several date columns that have one
// title, differ, and are each followed by numbers. It returns nil for any other table.
func (t *table) findDatedColumns() (columns []datedColumn) {
	starts := slices.DeleteFunc(list.Range(0, t.width), func(j int) bool {
		cell := t.getCell(t.body[0], j)
		if !(cell >= minYear) || t.isFractional(cell) {
			return getKind(cell) != dateCell
		}
		title := extractLetters(t.getTitle(j))
		return !strings.HasPrefix(title, "date") && !isAmong(title, yearNames)
	})
	if len(starts) < 2 || slices.ContainsFunc(t.getRow(t.body[0])[:starts[0]], func(cell float64) bool { return getKind(cell) == wordCell }) {
		return nil
	}
	isAligned := true
	for k, start := range starts {
		end := t.width
		if k+1 < len(starts) {
			end = starts[k+1]
		}
		values := t.listNumericColumns(start+1, end)
		if len(values) == 0 || !t.hasSameDateTitle(start, starts[0]) {
			return nil
		}
		isAligned = isAligned && slices.Equal(t.getKeys([]int{start}, t.body), t.getKeys(starts[:1], t.body))
		for _, j := range values {
			columns = append(columns, datedColumn{j, start, t.nameDatedColumn(j, start, len(columns))})
		}
	}
	if isAligned {
		return nil
	}
	return columns
}

// hasSameDateTitle reports whether the titles of columns a and b differ only in digits, punctuation
// and the names of their series, or both are the names of their blocks.
func (t *table) hasSameDateTitle(a, b int) bool {
	isBlockName := func(j int) bool { return t.getTitle(j+1) == "" }
	getStem := func(j int) string {
		series := extractLetters(t.getTitle(j + 1))
		return strings.TrimSuffix(strings.TrimPrefix(extractLetters(t.getTitle(j)), series), series)
	}
	return extractLetters(t.getTitle(a)) == extractLetters(t.getTitle(b)) || getStem(a) == getStem(b) || isBlockName(a) && isBlockName(b)
}

// nameDatedColumn joins the headings over value column j, and those over its dates that do not say "date".
func (t *table) nameDatedColumn(j, dateColumn, position int) string {
	var parts []string
	for _, i := range t.header {
		heading := t.getHeading(i, j)
		if heading == "" && !isTimeName(t.getHeading(i, dateColumn)) {
			heading = t.getHeading(i, dateColumn)
		}
		if heading != "" && (parts == nil || !isUnit(heading)) {
			parts = append(parts, heading)
		}
	}
	return cmp.Or(strings.Join(parts, "_"), panel.DefaultNames(position + 1)[position])
}
