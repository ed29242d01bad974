package file

import (
	"slices"

	"github.com/varfit/varfit/internal/list"
)

// datedCell locates a value in a table whose dates are not one to a row.
type datedCell struct {
	coordinates
	date       float64 // a cell of the table's grid
	dateColumn int     // that a message blames for an invalid date
	series     string
}

// stackCells returns a long table with a row for each of cells.
func (t *table) stackCells(cells []datedCell) (*grid, error) {
	g, err := newNamedGrid(len(cells), []string{"series", "date", "value"}, t.grid)
	if err != nil {
		return nil, err
	}
	g.identifierColumns, g.valueColumns, g.isTransposed = []int{0}, []int{2}, true
	g.locateCell = func(i, j int) (*table, int, int) {
		cell := cells[i-1]
		return t, cell.row, []int{cell.column, cell.dateColumn, cell.column}[j]
	}
	for k, cell := range cells {
		copy(g.getRow(k+1), []float64{g.newCell(cell.series), cell.date, t.getCell(cell.row, cell.column)})
	}
	return g, nil
}

// listNumericColumns returns the columns in [start, end) that have a number in the body.
func (t *table) listNumericColumns(start, end int) []int {
	return slices.DeleteFunc(list.Range(start, end), func(j int) bool {
		return !slices.ContainsFunc(t.body, func(i int) bool { return getKind(t.getCell(i, j)) == numberCell })
	})
}
