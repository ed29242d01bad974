package file

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
)

// columnBlock is a range of columns between empty ones.
type columnBlock struct {
	start, end int
	// The numbers of rows that have any cell, a number and a date in the block.
	filledRowCount, numberRowCount, dateRowCount int
}

// clearSideTables clears the notes and small tables that an empty column separates from the data.
// A block of series after an empty column is kept, as is any block with a column that o names.
func clearSideTables(g *grid, o *Options, report *Report) {
	blocks := g.findColumnBlocks()
	if blocks == nil {
		return
	}
	maxRowCount := slices.Max(list.Map(blocks, func(b columnBlock) int { return b.numberRowCount }))
	position := slices.IndexFunc(blocks, func(b columnBlock) bool {
		return 2*b.numberRowCount >= maxRowCount || min(b.dateRowCount, b.numberRowCount) >= minEvenRows
	})
	main, isRightmost := blocks[position], true
	t, err := findTable(g.copyColumns(main.end), o.Header, new(Report))
	if err != nil { // the whole grid gives the same error, or a table that needs the other blocks
		return
	}
	for k, b := range slices.Backward(blocks) {
		isLeftTable := k < position && b.end-b.start > 1 && b.numberRowCount > 0 && b.dateRowCount == 0 && 2*b.filledRowCount < len(t.body)
		if isSideTable := isLeftTable || k > position && g.isSideTable(b, t); !isSideTable || g.hasRequestedColumn(b, t.header, o) {
			isRightmost = false
			continue
		}
		report.addRule("a table or notes beside the data")
		report.addNote("ignored another table from column %d on", b.start+1)
		for i := range g.fields {
			fill(g.getRow(i)[b.start:b.end], math.NaN())
			if isRightmost && int(g.fields[i]) <= g.width {
				g.fields[i] = min(g.fields[i], int32(b.start-1))
			}
		}
		isCleared := func(cell coordinates) bool { return cell.column >= b.start && (cell.column < b.end || isRightmost) }
		g.uncomputedCells = slices.DeleteFunc(g.uncomputedCells, isCleared)
	}
}

// findColumnBlocks returns the blocks of a grid, or nil if it has one, or only blocks of series.
func (g *grid) findColumnBlocks() (blocks []columnBlock) {
	for j := range g.width {
		switch {
		case g.isEmptyColumn(j):
		case len(blocks) > 0 && blocks[len(blocks)-1].end == j:
			blocks[len(blocks)-1].end++
		default:
			blocks = append(blocks, columnBlock{start: j, end: j + 1})
		}
	}
	if len(blocks) < 2 || !slices.ContainsFunc(blocks[1:], g.mayHaveLabels) {
		return nil
	}
	for k := range blocks {
		b := &blocks[k]
		for i := range g.fields {
			s := getCellsShape(g.getRow(i)[b.start:b.end])
			b.filledRowCount += min(1, s.filled)
			b.numberRowCount += min(1, s.count[numberCell])
			b.dateRowCount += min(1, s.count[dateCell])
		}
	}
	return blocks
}

// mayHaveLabels reports whether the first column of b could hold an index or labels: it is
// not mostly numbers, or has the name of a time near the top.
func (g *grid) mayHaveLabels(b columnBlock) bool {
	numberCount := 0
	for i := range g.fields {
		if cell := g.getCell(i, b.start); getKind(cell) == numberCell {
			numberCount++
		} else if i < maxHeaderRow && isTimeName(g.getText(cell)) {
			return true
		}
	}
	return 2*numberCount <= len(g.fields)
}

func (g *grid) isEmptyColumn(j int) bool {
	for i := range g.fields {
		if getKind(g.getCell(i, j)) != emptyCell {
			return false
		}
	}
	return true
}

// copyColumns returns a grid of the columns before end.
func (g *grid) copyColumns(end int) *grid {
	left := &grid{width: end, cells: make([]float64, 0, end*len(g.fields)), fields: slices.Clone(g.fields), stores: g.stores, dialect: g.dialect}
	for i := range g.fields {
		left.cells = append(left.cells, g.getRow(i)[:end]...)
		left.fields[i] = min(g.fields[i], int32(end))
	}
	return left
}

// isSideTable reports whether block b, to the right of table t, does not share its rows. It has times of
// its own, or has labels of its own and ends elsewhere.
func (g *grid) isSideTable(b columnBlock, t *table) bool {
	isFilled := func(i int) bool { return i < len(g.fields) && getCellsShape(g.getRow(i)[b.start:b.end]).filled > 0 }
	rows := slices.DeleteFunc(slices.Clone(t.body), func(i int) bool { return !isFilled(i) })
	firstCells := getCellsShape(list.Map(rows, func(i int) float64 { return g.getCell(i, b.start) }))
	both := &table{grid: g, header: t.header, body: t.body}
	title, key, last := both.getTitle(b.start), max(0, t.typical.firstDate), t.body[len(t.body)-1]
	switch {
	case len(rows) == 0:
		return false
	case 2*firstCells.count[dateCell] > len(rows) || b.end-b.start > 1 && isTimeName(title) && firstCells.count[numberCell] > 0:
		isJoinable := t.hasIndex(t.body) && b.numberRowCount > 0 && b.end-b.start > 1 && both.hasSameDateTitle(b.start, key)
		hasOtherTime := func(i int) bool { return !g.isSameTime(g.getCell(i, key), g.getCell(i, b.start)) }
		return !isJoinable && (len(rows) < len(t.body) || t.hasIndex(t.body) && slices.ContainsFunc(rows, hasOtherTime))
	case 2*firstCells.count[wordCell] > len(rows):
		const minRecurrence = 3 // of the labels that describe a series' values, such as their source
		_, labels := enumerate(len(rows), func(k int) string { return g.getText(g.getCell(rows[k], b.start)) })
		endsElsewhere := !isFilled(last) || isFilled(last+1) && t.getShape(last+1).filled == 0
		return endsElsewhere && minRecurrence*len(labels) > len(rows)
	default:
		return false
	}
}

// isSameTime reports whether two cells could label one row: they are equal, or one is a period or a part of a date that the other may lie in.
func (g *grid) isSameTime(a, b float64) bool {
	getTimestamp := func(cell float64) timestamp {
		if isYear(cell) {
			return newYearTimestamp(int32(cell))
		}
		s, _ := parseTimestamp(g.getText(cell))
		return s
	}
	first, second := getTimestamp(a), getTimestamp(b)
	if !first.isValid() || !second.isValid() {
		return getKind(a) != getKind(b) || g.getText(a) == g.getText(b)
	}
	return first.year%100 == second.year%100 && (first.months > 0 || second.months > 0 || first.month*first.day == second.month*second.day)
}

// hasRequestedColumn reports whether o names a column that has a heading in block b.
func (g *grid) hasRequestedColumn(b columnBlock, header []int, o *Options) bool {
	names := slices.Concat(o.Columns, o.Regressors, o.Value, o.ID, []string{o.Index, o.Runs})
	return slices.ContainsFunc(header, func(i int) bool {
		isRequested := func(cell float64) bool {
			heading := g.getText(cell)
			return heading != "" && slices.Contains(names, heading) && slices.Index(g.getTexts(i), heading) >= b.start
		}
		return slices.ContainsFunc(g.getRow(i)[b.start:b.end], isRequested)
	})
}
