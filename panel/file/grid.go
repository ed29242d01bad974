package file

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
)

// A cell is a float64. A plain number is itself, so that a grid of them is already the matrix.
// Anything else is a NaN whose spare bits give its kind and the index of its text.
type kind uint64

const (
	emptyCell   kind = iota
	missingCell      // NA, null and the like
	numberCell       // plain, or as text: $1,200.50
	dateCell
	clockCell // a time of day
	wordCell
	kinds
)

// The bits of a NaN cell, from high to low: those that make it a NaN, its kind, its store, its entry.
const (
	nanBits    = 0x7ff8 << 48
	kindShift  = 48
	storeShift = 28
	maxStores  = 1 << (kindShift - storeShift)
)

func getKind(cell float64) kind {
	if !math.IsNaN(cell) {
		return numberCell
	}
	return kind(math.Float64bits(cell) >> kindShift & 7)
}

// grid is every cell of a file, before it is known which of them are the table.
type grid struct {
	width  int
	cells  []float64 // row by row
	fields []int32   // that each line has; more than width only if those beyond it are not all empty
	stores []textStore
	// dialect is how the text was written; its separator is 0 for a format that is not text.
	dialect dialect
	named   bool // the first row is the format's own list of names, and all the others are data

	metadata
}

// metadata is what a format or a reshape rule says of a grid. It takes precedence over inference.
type metadata struct {
	indexColumns      []int // never series
	identifierColumns []int
	valueColumns      []int
	zonesByColumn     map[int]string
	uncomputedCells   []coordinates // formulas without a stored value
	serialOffset      float64       // days to add to a serial date, for a workbook's date system
	hasMergedCells    bool
	isTransposed      bool // a reshape rule has named the series, so Options.ID no longer applies
	// locateCell returns the table and the coordinates that a data cell of a reshaped grid came from.
	locateCell func(i, j int) (source *table, row, column int)
}

func newGrid(rows, width, stores int) (*grid, error) {
	const perRow = 64 // bytes for a row's number, time and count of fields
	if err := limit.Check(float64(rows)*(8*float64(width)+perRow), fmt.Sprintf("a table of %d rows by %d columns", rows, width)); err != nil {
		return nil, err
	}
	return &grid{width: width, cells: linalg.New(rows, width).Data, fields: make([]int32, rows), stores: make([]textStore, stores)}, nil
}

// newFullGrid returns an empty grid for a format in which every row has every field.
func newFullGrid(rows, width, stores int) (*grid, error) {
	g, err := newGrid(rows, width, stores)
	if err != nil {
		return nil, err
	}
	fill(g.cells, math.NaN())
	fill(g.fields, int32(width))
	return g, nil
}

// newNamedGrid returns a grid with a row of names and rowCount empty rows. Cells of source, if it
// is not nil, may be copied into it.
func newNamedGrid(rowCount int, names []string, source *grid) (*grid, error) {
	g, err := newFullGrid(rowCount+1, len(names), 1)
	if err != nil {
		return nil, err
	}
	g.named = true
	if source != nil {
		g.stores, g.dialect, g.serialOffset = source.stores, source.dialect, source.serialOffset
	}
	for j, name := range names {
		g.getRow(0)[j] = g.newCell(name)
	}
	return g, nil
}

// newCell returns the cell for a trimmed text that a rule has made.
func (g *grid) newCell(text string) float64 { return g.storeText(0, []byte(text), nil) }

func fill[T any](s []T, v T) {
	for i := range s {
		s[i] = v
	}
}

func (g *grid) getRow(i int) []float64 { return g.cells[i*g.width : (i+1)*g.width] }

func (g *grid) getCell(i, j int) float64 { return g.cells[i*g.width+j] }

// getText returns what a cell says.
func (g *grid) getText(cell float64) string {
	switch bits := math.Float64bits(cell); {
	case !math.IsNaN(cell):
		return strconv.FormatFloat(cell, 'f', -1, 64)
	case getKind(cell) == emptyCell:
		return ""
	default:
		return g.stores[bits>>storeShift%maxStores].texts[bits%(1<<storeShift)]
	}
}

// unescapeName removes the apostrophe that keeps a name in a text file from being run as a formula.
func (g *grid) unescapeName(name string) string {
	if g.dialect.separator != 0 && strings.HasPrefix(name, "'") && formulaLike(name) {
		return name[1:]
	}
	return name
}

// getTexts returns what the cells of a row say, up to the last that is not empty.
func (g *grid) getTexts(i int) []string {
	texts := make([]string, g.getShape(i).extent)
	for j := range texts {
		texts[j] = g.getText(g.getCell(i, j))
	}
	return texts
}

// getNumber returns the value of a cell, or NaN if it is not a number.
func (g *grid) getNumber(cell float64) float64 {
	if !math.IsNaN(cell) {
		return cell
	}
	if getKind(cell) == numberCell {
		if v, ok := parseNumber(g.getText(cell), g.dialect.mark); ok {
			return v
		}
	}
	return math.NaN()
}

// describeRow names a row as the user would look for it.
func (g *grid) describeRow(i int) string {
	switch {
	case g.named:
		return fmt.Sprint("row ", i)
	case g.dialect.separator == 0:
		return fmt.Sprint("row ", i+1)
	default:
		return fmt.Sprint("line ", i+1)
	}
}

// shape is what a row holds, whatever its values.
type shape struct {
	count     [kinds]int
	filled    int // cells that are not empty
	extent    int // columns up to the last of those
	firstDate int // its column, or -1
}

func (g *grid) getShape(i int) shape { return getCellsShape(g.getRow(i)) }

func getCellsShape(row []float64) shape {
	s := shape{firstDate: -1, extent: len(row)}
	s.count[numberCell] = len(row)
	for j, cell := range row {
		if math.IsNaN(cell) {
			s.count[numberCell]--
			s.count[getKind(cell)]++
			if s.firstDate < 0 && getKind(cell) == dateCell {
				s.firstDate = j
			}
		}
	}
	for s.extent > 0 && getKind(row[s.extent-1]) == emptyCell {
		s.extent--
	}
	s.filled = len(row) - s.count[emptyCell]
	return s
}

// textStore keeps the texts of the cells that one goroutine makes.
type textStore struct {
	texts []string
	known map[string]float64 // cells for texts that tend to recur: identifiers, NA
}

// storeText returns the cell for a trimmed text, which goes in the given store. The texts in na are missing.
func (g *grid) storeText(store int, text []byte, na []string) float64 {
	const maxKnown = 1 << 12
	if len(text) == 0 {
		return math.NaN()
	}
	s := &g.stores[store]
	if cell, ok := s.known[string(text)]; ok {
		return cell
	}
	kept := string(text)
	k := classifyText(kept)
	if k != numberCell && slices.Contains(na, kept) {
		k = missingCell
	}
	cell := g.storeClassified(store, k, kept)
	if (k == wordCell || k == missingCell) && len(s.known) < maxKnown {
		if s.known == nil {
			s.known = map[string]float64{}
		}
		s.known[kept] = cell
	}
	return cell
}

// storeClassified returns the cell for a text whose kind is known, which goes in the given store.
func (g *grid) storeClassified(store int, k kind, text string) float64 {
	s := &g.stores[store]
	s.texts = append(s.texts, text)
	return math.Float64frombits(nanBits | uint64(k)<<kindShift | uint64(store)<<storeShift | uint64(len(s.texts)-1))
}
