package file

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/varfit/varfit/panel"
)

// coordinates locate a cell in a grid, counting from 0.
type coordinates struct{ row, column int }

// sheetReader turns a worksheet's XML into cells.
type sheetReader struct {
	book    *workbook
	options *Options
	texts   *grid // holds the text stores

	cells        []sheetCell
	mergedRanges []string
	sharedCells  map[int]float64 // by index of the shared string
	lastSerials  map[int]float64 // by column, its latest date as a serial number
	uncomputed   []coordinates   // formulas with no value
	zeroFormulas []coordinates   // formulas whose value is 0
	formulaCount int
}

type sheetCell struct {
	coordinates
	value float64
}

// cellElement is the content of a c element.
type cellElement struct {
	coordinates
	cellType   string
	style      int
	value      []byte
	hasFormula bool
}

func (b *workbook) readSheet(ctx context.Context, sheet worksheet, o *Options) (*grid, error) {
	s := sheetReader{book: b, options: o, texts: &grid{stores: make([]textStore, 1)}, sharedCells: map[int]float64{}, lastSerials: map[int]float64{}}
	err := b.readPart(sheet.path, func(decoder *xml.Decoder) error { return s.decodeSheet(ctx, decoder) })
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	if b.needsCalculation && len(s.zeroFormulas) == s.formulaCount { // XlsxWriter's placeholder
		s.uncomputed = s.zeroFormulas
	}
	g, err := s.buildGrid()
	if err == nil && b.isEpoch1904 {
		g.serialOffset = epoch1904Serial
	}
	return g, err
}

func (s *sheetReader) decodeSheet(ctx context.Context, decoder *xml.Decoder) error {
	cell := cellElement{coordinates: coordinates{row: -1}}
	isInValue := false
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		switch token := token.(type) {
		case xml.StartElement:
			isInValue = token.Name.Local == "v"
			if token.Name.Local == "row" && ctx.Err() != nil {
				return ctx.Err()
			}
			err = s.startElement(decoder, token, &cell)
		case xml.CharData:
			if isInValue {
				cell.value = append(cell.value, token...)
			}
		case xml.EndElement:
			isInValue = false
			if token.Name.Local == "c" {
				err = s.addCell(&cell)
			}
		}
		if err != nil {
			return err
		}
	}
}

func getAttribute(element xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

// startElement updates cell from an opening tag. A row or cell without a reference follows the previous one.
func (s *sheetReader) startElement(decoder *xml.Decoder, element xml.StartElement, cell *cellElement) error {
	switch element.Name.Local {
	case "row":
		cell.row, cell.column = cell.row+1, -1
		if number, err := strconv.Atoi(getAttribute(element, "r")); err == nil {
			cell.row = number - 1
		}
	case "c":
		cell.column++
		cell.cellType, cell.value, cell.hasFormula = getAttribute(element, "t"), cell.value[:0], false
		cell.style, _ = parseLeadingNumber(getAttribute(element, "s"))
		if reference := getAttribute(element, "r"); reference != "" {
			column, row, err := excelize.CellNameToCoordinates(reference)
			cell.coordinates = coordinates{row - 1, column - 1}
			return err
		}
	case "f":
		cell.hasFormula = true
	case "is":
		var text richText
		err := decoder.DecodeElement(&text, &element)
		cell.value = append(cell.value, text.String()...)
		return err
	case "mergeCell":
		s.mergedRanges = append(s.mergedRanges, getAttribute(element, "ref"))
	}
	return nil
}

func (s *sheetReader) addCell(cell *cellElement) error {
	if cell.row < 0 || cell.row >= excelize.TotalRows || cell.column < 0 || cell.column >= excelize.MaxColumns {
		return fmt.Errorf("row %d, column %d is outside a worksheet", cell.row+1, cell.column+1)
	}
	text := bytes.TrimSpace(cell.value)
	if cell.hasFormula {
		s.formulaCount++
		if string(text) == "0" {
			s.zeroFormulas = append(s.zeroFormulas, cell.coordinates)
		} else if len(text) == 0 && cell.cellType != "str" {
			s.uncomputed = append(s.uncomputed, cell.coordinates)
		}
	}
	if len(text) == 0 {
		return nil
	}
	value, err := s.convertCell(cell, text)
	if getKind(value) != emptyCell {
		s.cells = append(s.cells, sheetCell{cell.coordinates, value})
	}
	return err
}

// convertCell returns the grid cell for a value of the stored type. Text stays text, so that the
// decimal mark of the whole sheet decides what 19.690 is.
func (s *sheetReader) convertCell(cell *cellElement, text []byte) (float64, error) {
	switch cell.cellType {
	case "s":
		index, err := strconv.Atoi(string(text))
		if err != nil || index < 0 || index >= len(s.book.sharedStrings) {
			return 0, fmt.Errorf("row %d refers to the shared string %q, which does not exist", cell.row+1, shortenText(string(text)))
		}
		if _, ok := s.sharedCells[index]; !ok {
			s.sharedCells[index] = s.texts.storeText(0, []byte(strings.TrimSpace(s.book.sharedStrings[index])), s.options.NA)
		}
		return s.sharedCells[index], nil
	case "e":
		return s.texts.storeText(0, text, []string{string(text)}), nil
	case "", "n", "b":
		if number, length := scanNumber(text, '.'); length == len(text) && !s.options.records {
			return s.convertNumber(cell, number), nil
		}
	}
	return s.texts.storeText(0, text, s.options.NA), nil
}

// convertNumber returns a date or time cell if the style says that number is one.
func (s *sheetReader) convertNumber(cell *cellElement, number float64) float64 {
	const (
		maxYear       = 3000 // as a serial number it is a day of 1908
		maxDateStep   = 366
		fictitiousDay = 60 // 29 February 1900, which spreadsheets count
	)
	format := plainFormat
	if cell.style < len(s.book.numberFormats) {
		format = s.book.numberFormats[cell.style]
	}
	if last, ok := s.lastSerials[cell.column]; ok && cell.style == 0 && cell.column == 0 && last > maxYear && math.Abs(number-last) <= maxDateStep {
		format = dateFormat // the style ends partway down the column of dates
	}
	if format == plainFormat || format == yearFormat && number <= maxYear {
		return number
	}
	if format == timeFormat && number >= 0 && number <= maxYear {
		milliseconds := int64(math.Round(number * 24 * 3600 * 1000))
		return s.texts.storeText(0, fmt.Appendf(nil, "%02d:%02d:%06.3f", milliseconds/3600_000, milliseconds/60_000%60, float64(milliseconds%60_000)/1000), nil)
	}
	days := number
	if s.book.isEpoch1904 {
		days += epoch1904Serial
	} else if number >= 1 && number < fictitiousDay {
		days++
	}
	date := parseSerialDate(days)
	if !date.isValid() {
		return number
	}
	s.lastSerials[cell.column] = number
	return s.texts.storeText(0, []byte(panel.AsTime.Format(date.toTime())), nil)
}

func (s *sheetReader) buildGrid() (*grid, error) {
	rowCount, width := 0, 1
	for _, cell := range s.cells {
		rowCount, width = max(rowCount, cell.row+1), max(width, cell.column+1)
	}
	for _, cell := range s.uncomputed {
		rowCount, width = max(rowCount, cell.row+1), max(width, cell.column+1)
	}
	g, err := newFullGrid(rowCount, width, 0)
	if err != nil {
		return nil, err
	}
	for _, cell := range s.cells {
		g.getRow(cell.row)[cell.column] = cell.value
	}
	g.stores, g.dialect.mark, g.uncomputedCells = s.texts.stores, byte(s.options.Decimal), s.uncomputed
	for _, reference := range s.mergedRanges {
		g.fillMergedRange(reference)
	}
	return g, nil
}

// fillMergedRange repeats a date, a label or a number in the first column down a merged range such
// as A2:A5. Any other number is a value, which belongs to one row.
func (g *grid) fillMergedRange(reference string) {
	topLeft, bottomRight, _ := strings.Cut(reference, ":")
	column, top, topErr := excelize.CellNameToCoordinates(topLeft)
	right, bottom, bottomErr := excelize.CellNameToCoordinates(bottomRight)
	if topErr != nil || bottomErr != nil || right != column || column > g.width || top > len(g.fields) {
		return
	}
	value := g.getCell(top-1, column-1)
	if getKind(value) == emptyCell || getKind(value) == numberCell && column > 1 {
		return
	}
	for i := top; i < min(bottom, len(g.fields)) && getKind(g.getCell(i, column-1)) == emptyCell; i++ {
		g.getRow(i)[column-1] = value
		g.hasMergedCells = true
	}
}
