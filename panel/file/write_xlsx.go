package file

import (
	"fmt"
	"io"
	"math"

	"github.com/xuri/excelize/v2"
)

func (t Table) writeXLSX(w io.Writer) error {
	if t.Rows() >= excelize.TotalRows || len(t.Columns) > excelize.MaxColumns {
		return fmt.Errorf("%d rows by %d columns do not fit in a worksheet: write .csv or .parquet", t.Rows(), len(t.Columns))
	}
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	cells := make([]any, len(t.Columns)) // excelize stores a string as text, never as a formula
	const cellsPerCheck = 1 << 15        // tens of milliseconds of encoding
	rowsPerCheck := cellsPerCheck / max(1, len(t.Columns))
	for row := -1; row < t.Rows(); row++ {
		// The workbook reaches w only at the end. An empty write detects a cancellation before
		// that, so that Close removes excelize's temporary files.
		if (row+1)%rowsPerCheck == 0 {
			if _, err := w.Write(nil); err != nil {
				return err
			}
		}
		for j := range t.Columns {
			switch c := &t.Columns[j]; {
			case row < 0:
				cells[j] = c.Name
			case c.kind == textColumn:
				cells[j] = c.texts[row]
			case math.IsNaN(c.number(row)):
				cells[j] = nil
			case math.IsInf(c.number(row), 0):
				cells[j] = c.display(row)
			default:
				cells[j] = c.number(row)
			}
		}
		if err := sheet.SetRow(fmt.Sprint("A", row+2), cells); err != nil {
			return err
		}
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(w)
}
