package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
)

// readXLSX reads the sheet that Options.Sheet names, or else the first visible one that holds data.
func readXLSX(ctx context.Context, src source, o *Options, report *Report) (*grid, error) {
	book, err := openWorkbook(src)
	if err != nil {
		return nil, err
	}
	sheets, err := book.listCandidateSheets(o.Sheet)
	if err != nil {
		return nil, err
	}
	var best sheetContent
	for _, sheet := range sheets {
		g, err := book.readSheet(ctx, sheet, o)
		if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", sheet.name, err)
		}
		if content := countSheetContent(sheet.name, g); best.grid == nil || best.yieldsTo(content) {
			best = content
		}
		if o.records || !best.isCover() && !best.isMostlyText() {
			break
		}
	}
	report.addFact("xlsx workbook, sheet %q", best.name)
	if len(sheets) > 1 {
		report.addNote("read sheet %q of %s; %s selects another", best.name, listSheetNames(sheets), option.Name("Sheet"))
	}
	if best.grid.hasMergedCells {
		report.addRule("merged cells")
	}
	return best.grid, nil
}

func listSheetNames(sheets []worksheet) string {
	return formatList(list.Map(sheets, func(sheet worksheet) string { return sheet.name }))
}

func (b *workbook) listCandidateSheets(requested string) ([]worksheet, error) {
	if requested == "" {
		visible := slices.DeleteFunc(slices.Clone(b.sheets), func(sheet worksheet) bool { return sheet.isHidden })
		if len(visible) == 0 {
			return nil, errors.New("it has no visible worksheet")
		}
		return visible, nil
	}
	if k := slices.IndexFunc(b.sheets, func(sheet worksheet) bool { return strings.EqualFold(sheet.name, requested) }); k >= 0 {
		return b.sheets[k : k+1], nil
	}
	if n, err := strconv.Atoi(requested); err == nil && n >= 1 && n <= len(b.sheets) {
		return b.sheets[n-1 : n], nil
	}
	return nil, fmt.Errorf("it has no sheet %q; there are %s", requested, listSheetNames(b.sheets))
}

// sheetContent is the evidence on whether a sheet holds data or only describes it.
type sheetContent struct {
	name                   string
	grid                   *grid
	numberCount, wordCount int
}

func countSheetContent(name string, g *grid) sheetContent {
	content := sheetContent{name: name, grid: g, numberCount: len(g.uncomputedCells)}
	for i := range g.fields {
		s := g.getShape(i)
		content.numberCount += s.count[numberCell]
		content.wordCount += s.count[wordCell]
	}
	return content
}

// isCover reports whether a sheet has too few numbers for a table, or the name of front matter.
func (c sheetContent) isCover() bool {
	const minNumberCount = 20
	return c.numberCount < minNumberCount ||
		isAmong(extractLetters(c.name), "index contents tableofcontents toc inhalt readme notes about info metadata cover summary legend")
}

// isMostlyText is true of a list of contents, but also of a long table.
func (c sheetContent) isMostlyText() bool { return c.wordCount > c.numberCount }

// yieldsTo reports whether a later sheet is more likely to hold the data.
func (c sheetContent) yieldsTo(later sheetContent) bool {
	const minRatio = 3 // a list of contents has a few numbers for each series, where the data has many
	return c.isCover() && later.numberCount > c.numberCount || later.numberCount > minRatio*c.numberCount
}

// checkFormulas rejects a formula without a stored value, unless it lies outside the data that is
// read. The table t is nil if none was found.
func (g *grid) checkFormulas(t *table, o *Options) error {
	selected := slices.Concat(o.Columns, o.Value)
	for _, cell := range g.uncomputedCells {
		if t != nil {
			title := t.getTitle(cell.column)
			isSelected := len(selected) == 0 || cell.column <= max(0, t.typical.firstDate) || len(o.Value) == 0 && t.typical.count[wordCell] > 0 ||
				slices.ContainsFunc(selected, func(name string) bool { return strings.EqualFold(name, title) })
			if len(t.header) > 0 && cell.row < t.header[0] || t.isSummaryRow(cell.row) || !isSelected {
				continue
			}
		}
		name, _ := excelize.CoordinatesToCellName(cell.column+1, cell.row+1) // the coordinates came from a valid name
		return fmt.Errorf("cell %s has a formula with no stored value: open the workbook in a spreadsheet program, recalculate and save it", name)
	}
	return nil
}
