package file

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// readRows gathers the values into pieces, one for each run that the layout marks.
func (r *reader) readRows(ctx context.Context, p *columnRoles) (pieces []*piece, err error) {
	if r.options.KeepEmptyRows && r.options.Matrix {
		r.restoreAllEmptyRows(p)
	} else if p.isUnmarked() {
		r.keepEmptyRows()
	}
	if p.isUnmarked() && !r.options.Matrix && r.options.From == "" {
		if err := r.checkLeadingCodes(p.columns); err != nil {
			return nil, err
		}
	}
	codes := r.getCodes(p.columns)
	if err := r.convertCells(ctx, p.columns); err != nil {
		return nil, err
	}
	positions, err := r.selectRows(p)
	if err != nil {
		return nil, err
	}
	positions = r.keepHighestFrequency(p, r.resolveClockChanges(p, positions))
	if len(positions) == 0 {
		return nil, errAllMissing
	}
	groups := r.splitRuns(p, positions)
	for _, group := range groups {
		rows, line := r.body, p.line
		if len(group) < len(r.body) {
			rows, line = list.Pick(r.body, group), line.pick(group)
			line.Offset = group[0]
		}
		var next *piece
		if needsPivot := p.identifiers != nil || r.monthsByRow != nil || r.options.Duplicates != RejectDuplicates; needsPivot && line.isOrdered() && !r.options.Matrix {
			next, err = r.newRecords(rows, line, p).pivot(r.options.Duplicates, r.report)
		} else {
			next, err = r.gatherRows(rows, line, p.columns, len(groups) == 1)
		}
		if err != nil {
			return nil, err
		}
		if p.identifiers == nil {
			next.names, next.codes = p.names, codes
		}
		pieces = append(pieces, next)
	}
	return pieces, nil
}

func (r *reader) newRecords(rows []int, line timeline, p *columnRoles) *records {
	rs := &records{
		line: line, count: len(rows), names: p.names, columns: p.columns, mayShareTimes: r.monthsByRow != nil,
		getRow:      func(k int) []float64 { return r.getRow(rows[k]) },
		describeRow: func(k int) string { return r.describeRow(rows[k]) },
	}
	if p.identifiers != nil {
		rs.identifiers = r.getKeys(p.identifiers, rows)
	}
	return rs
}

// keepEmptyRows returns to the body the rows of empty fields. Where nothing else marks time, each
// may be a step at which every series is missing, and its two sides must not be joined.
func (r *reader) keepEmptyRows() {
	first, last := r.body[0], r.body[len(r.body)-1]
	if last-first+1 == len(r.body) {
		return
	}
	empty := slices.DeleteFunc(list.Range(first, last), func(i int) bool {
		_, nextIsRestart := slices.BinarySearch(r.restarts, i+2)
		return int(r.fields[i]) != r.fieldsInRow || r.getShape(i).filled > 0 || nextIsRestart
	})
	if len(empty) > 0 && len(empty) < len(r.body)-1 { // else the file is double-spaced
		r.body = slices.Concat(r.body, empty)
		slices.Sort(r.body)
		r.report.addNote("took %s as missing values, from %s", formatCount(len(empty), "empty row"), r.describeRow(empty[0]))
	}
}

// restoreAllEmptyRows returns to the body of a matrix every row without values, from the header to
// the next row of other content. Blank lines count only between rows of a table that is not double-spaced.
func (r *reader) restoreAllEmptyRows(p *columnRoles) {
	first, last := r.body[0], r.body[len(r.body)-1]
	isDoubleSpaced := len(r.body) > 2 && last-first+1 == 2*len(r.body)-1 && int(r.fields[first+1]) != r.fieldsInRow
	isEmptyRow := func(i int) bool {
		s := r.getShape(i)
		if int(r.fields[i]) != r.fieldsInRow {
			return s.filled == 0 && r.fields[i] != continued && first < i && i < last && !isDoubleSpaced
		}
		return s.filled == 0 || i >= first && s.extent == 1 && p.line.Texts != nil && p.columns[0] > 0 && !r.isSummaryRow(i) && !r.isComment(i) && !strings.Contains(r.getLabel(i), ": ")
	}
	start := first
	for start > 0 && len(r.header) > 0 && isEmptyRow(start-1) {
		start--
	}
	labels := p.line.Texts
	if p.line.isOrdered() {
		labels = p.line.asLabels(len(r.body)).Texts
	}
	var rows []int
	var texts []string
	for i := start; i <= last || i < len(r.fields) && isEmptyRow(i); i++ {
		k, isInBody := slices.BinarySearch(r.body, i)
		if !isInBody && !isEmptyRow(i) {
			continue
		}
		rows = append(rows, i)
		if labels != nil && isInBody {
			texts = append(texts, labels[k])
		} else if labels != nil {
			texts = append(texts, r.getText(r.getCell(i, 0)))
		}
	}
	if len(rows) > len(r.body) {
		r.body, p.line = rows, timeline{panel.Index{Name: p.line.Name, Texts: texts}}
	}
}

// convertCells makes every cell of the given columns a finite number or a plain NaN.
func (r *reader) convertCells(ctx context.Context, columns []int) error {
	codes := r.options.parseNumericNA(r.dialect.mark)
	var flagCount atomic.Int64
	err := r.forEachRow(ctx, func(_, i int) error {
		row := r.getRow(i)
		for _, j := range columns {
			v := row[j]
			if !(math.Abs(v) <= math.MaxFloat64) {
				missing := getKind(v) <= missingCell
				if _, hasFlag := cutFlag(r.getText(v)); hasFlag && !missing {
					flagCount.Add(1)
				}
				if v = r.getNumber(v); !missing && !(math.Abs(v) <= math.MaxFloat64) && !slices.Contains(codes, v) {
					return r.newNotNumberError(i, j)
				}
				row[j] = v
			}
			if codes != nil && isCode(codes, v) {
				row[j] = math.NaN()
			}
		}
		return nil
	})
	if count := int(flagCount.Load()); count > 0 {
		r.report.addNote("ignored the flags after %s", formatCount(count, "value"))
	}
	return err
}

// hasValues reports whether row i has a value in one of the columns, which have been converted.
func (g *grid) hasValues(i int, columns []int) bool {
	return slices.ContainsFunc(columns, func(j int) bool { return !math.IsNaN(g.getCell(i, j)) })
}

// selectRows returns the positions in the body that lie within the requested bounds, less any dated rows
// with no values at either end.
func (r *reader) selectRows(p *columnRoles) ([]int, error) {
	positions, err := p.line.selectWithin(len(r.body), r.options.From, r.options.To, r.order)
	if err != nil || len(p.line.Times) == 0 || r.options.Matrix {
		return positions, err
	}
	if !slices.ContainsFunc(positions, func(k int) bool { return !r.hasValues(r.body[k], p.columns) }) {
		return positions, nil
	}
	first, last := -1, -1
	for _, k := range positions {
		if !r.hasValues(r.body[k], p.columns) {
			continue
		}
		if first < 0 || p.line.compare(k, first) < 0 {
			first = k
		}
		if last < 0 || p.line.compare(k, last) > 0 {
			last = k
		}
	}
	if first < 0 { // another file may have values
		return positions[:1], nil
	}
	count := len(positions)
	positions = slices.DeleteFunc(positions, func(k int) bool { return p.line.compare(k, first) < 0 || p.line.compare(k, last) > 0 })
	if len(positions) < count {
		r.report.addNote("skipped %s with no values at the ends", formatCount(count-len(positions), "row"))
	}
	return positions, nil
}

// splitRuns splits positions in the body into the runs that a column or a repeated header marks.
func (r *reader) splitRuns(p *columnRoles, positions []int) (groups [][]int) {
	if p.runColumns == nil && (p.line.isOrdered() || r.restarts == nil || r.options.Matrix || r.options.Runs == none) {
		return [][]int{positions}
	}
	levels, _ := r.getLevels(p.runColumns...)
	numbers, _ := enumerate(len(positions), func(k int) int { return levels[positions[k]] })
	for k, position := range positions {
		group := numbers[k]
		if !p.line.isOrdered() { // only neighbors are known to follow each other
			group = len(groups)
			if _, restart := slices.BinarySearch(r.restarts, r.body[position]); k > 0 && !restart && numbers[k] == numbers[k-1] {
				group--
			}
		}
		if group == len(groups) {
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], position)
	}
	return groups
}

// gatherRows copies rows of a wide table into a piece, oldest first. If they are all that is needed of the
// grid and are in order already, it closes them up in the grid's own memory.
func (r *reader) gatherRows(rows []int, line timeline, columns []int, only bool) (*piece, error) {
	p := &piece{rows: len(rows), line: line}
	var order []int
	if line.isOrdered() && r.options.Matrix {
		p.line = line.asLabels(len(rows))
	} else if line.isOrdered() {
		isSame := func(a, b int) bool { return r.hasSameCells(columns, rows[a], rows[b]) }
		var err error
		if order, p.runs, err = line.putInOrder(len(rows), r.options.Runs != none || len(line.Times) == 0, r.report, func(k int) string { return r.describeRow(rows[k]) }, isSame); err != nil {
			return nil, err
		}
	}
	if order != nil {
		rows, p.line = list.Pick(rows, order), line.pick(order)
	}
	n, first := len(columns), columns[0]
	switch {
	case !only || order != nil:
		p.values = make([]float64, len(rows)*n)
	case n == r.width && rows[len(rows)-1]-rows[0] == len(rows)-1:
		p.values = r.cells[rows[0]*n:][:len(rows)*n]
		return p, nil
	default:
		p.values = r.cells[:len(rows)*n]
	}
	for k, i := range rows {
		source, target := r.getRow(i), p.values[k*n:(k+1)*n]
		if columns[n-1]-first == n-1 {
			copy(target, source[first:])
			continue
		}
		for c, j := range columns {
			target[c] = source[j]
		}
	}
	return p, nil
}
