package file

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// Table is a result to write: columns of equal length.
type Table struct{ Columns []Column }

// Column is a named list of texts, real numbers or integers.
type Column struct {
	Name   string
	kind   columnKind
	texts  []string
	floats []float64
	ints   []int
}

type columnKind int

const (
	textColumn columnKind = iota
	floatColumn
	intColumn
)

// Text returns a column that stays text in every format.
func Text(name string, v []string) Column { return Column{Name: name, kind: textColumn, texts: v} }

// Floats returns a column of real numbers. NaN is written as the format's missing value.
func Floats(name string, v []float64) Column { return Column{Name: name, kind: floatColumn, floats: v} }

// Ints returns a column of integers.
func Ints(name string, v []int) Column { return Column{Name: name, kind: intColumn, ints: v} }

// Len returns the number of values.
func (c *Column) Len() int { return len(c.texts) + len(c.floats) + len(c.ints) }

// number returns a value of a column that is not text.
func (c *Column) number(row int) float64 {
	if c.kind == intColumn {
		return float64(c.ints[row])
	}
	return c.floats[row]
}

// appendNumber appends the shortest digits that read back as a value of a column that is not text.
func (c *Column) appendNumber(b []byte, row int) []byte {
	if c.kind == intColumn {
		return strconv.AppendInt(b, int64(c.ints[row]), 10)
	}
	return appendFloat(b, c.floats[row])
}

func appendFloat(b []byte, v float64) []byte {
	if size := math.Abs(v); size != 0 && (size < 1e-5 || size >= 1e16) {
		return strconv.AppendFloat(b, v, 'e', -1, 64)
	}
	return strconv.AppendFloat(b, v, 'f', -1, 64)
}

// MatrixColumns returns the columns of m under the given names, one for each.
func MatrixColumns(m *mat.Dense, names []string) []Column {
	columns := make([]Column, len(names))
	for j, name := range names {
		columns[j] = Floats(name, mat.Col(nil, j, m))
	}
	return columns
}

// Rows returns the length of the columns.
func (t Table) Rows() int {
	if len(t.Columns) == 0 {
		return 0
	}
	return t.Columns[0].Len()
}

// Format is a way to write a table.
type Format string

// The formats of a table.
const (
	Aligned Format = "table" // for reading on a terminal, to six significant digits
	CSV     Format = "csv"
	TSV     Format = "tsv"
	JSON    Format = "json" // an array with an object for each row
	XLSX    Format = "xlsx"
	Parquet Format = "parquet"
	NPY     Format = "npy" // the columns that are not text, as a matrix
)

// FormatOf returns the format that a path's extension names, in any letter case; .txt is Aligned.
func FormatOf(path string) (Format, error) {
	switch f := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); f {
	case CSV, TSV, JSON, XLSX, Parquet, NPY:
		return f, nil
	case "txt":
		return Aligned, nil
	default:
		return "", fmt.Errorf("%s: end the name with .csv, .tsv, .json, .xlsx, .parquet, .npy or .txt to choose a format", path)
	}
}

// Write writes the table. It fails if the columns differ in length or the format cannot hold them.
func (t Table) Write(w io.Writer, format Format) error {
	for _, c := range t.Columns {
		if c.Len() != t.Rows() {
			return fmt.Errorf("column %q has %d rows, not %d", c.Name, c.Len(), t.Rows())
		}
	}
	switch format {
	case Aligned:
		return t.writeAligned(w)
	case CSV:
		return t.writeSeparated(w, ',')
	case TSV:
		return t.writeSeparated(w, '\t')
	case JSON:
		return t.writeJSON(w)
	case XLSX:
		return t.writeXLSX(w)
	case Parquet:
		return t.writeParquet(w)
	case NPY:
		return t.writeNPY(w)
	default:
		return fmt.Errorf("unknown format %q", format)
	}
}
