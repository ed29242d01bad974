package file

import (
	"bufio"
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/varfit/varfit/internal/parallel"
)

// writeRows spells blocks of rows on every core and writes them in order.
func (t Table) writeRows(w io.Writer, appendRow func(b []byte, row int) []byte) error {
	const cellsInBlock = 1 << 15
	size := max(1, cellsInBlock/max(1, len(t.Columns)))
	blocks := make([][]byte, 4*parallel.Workers(t.Rows()/size))
	for first := 0; first < t.Rows(); first += size * len(blocks) {
		n := min(len(blocks), (t.Rows()-first+size-1)/size)
		parallel.Do(n, func(_, k int) {
			block := blocks[k][:0]
			for row := first + k*size; row < min(first+(k+1)*size, t.Rows()); row++ {
				block = appendRow(block, row)
			}
			blocks[k] = block
		})
		for _, block := range blocks[:n] {
			if _, err := w.Write(block); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t Table) writeSeparated(w io.Writer, separator byte) error {
	var header []byte
	for j, c := range t.Columns {
		if j > 0 {
			header = append(header, separator)
		}
		header = appendField(header, c.Name)
	}
	if _, err := w.Write(append(header, '\n')); err != nil {
		return err
	}
	return t.writeRows(w, func(b []byte, row int) []byte {
		for j := range t.Columns {
			if j > 0 {
				b = append(b, separator)
			}
			if c := &t.Columns[j]; c.kind == textColumn {
				b = appendField(b, c.texts[row])
			} else if !math.IsNaN(c.number(row)) {
				b = c.appendNumber(b, row)
			} else if len(t.Columns) == 1 {
				b = append(b, `""`...) // readers skip a blank line
			}
		}
		return append(b, '\n')
	})
}

// appendField appends text as a CSV field. Text that a spreadsheet would run as a formula gets
// the leading apostrophe that keeps it text; Read takes that off again.
func appendField(b []byte, text string) []byte {
	if formulaLike(text) {
		text = "'" + text
	}
	for i := range len(text) {
		switch text[i] {
		case ',', ';', '\t', '"', '\n', '\r':
			return append(append(append(b, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
		}
	}
	return append(b, text...)
}

func formulaLike(text string) bool {
	text = strings.TrimLeft(text, "' ")
	if text == "" || strings.IndexByte("=+-@\t\r", text[0]) < 0 {
		return false
	}
	_, length := scanNumber([]byte(text), '.')
	return length != len(text)
}

func (t Table) writeJSON(w io.Writer) error {
	keys := make([][]byte, len(t.Columns))
	for j, c := range t.Columns {
		keys[j] = append(appendJSONText(nil, c.Name), ':')
	}
	if _, err := io.WriteString(w, "["); err != nil {
		return err
	}
	err := t.writeRows(w, func(b []byte, row int) []byte {
		if row > 0 {
			b = append(b, ',')
		}
		b = append(b, "\n{"...)
		for j := range t.Columns {
			if j > 0 {
				b = append(b, ',')
			}
			b = append(b, keys[j]...)
			if c := &t.Columns[j]; c.kind == textColumn {
				b = appendJSONText(b, c.texts[row])
			} else if v := c.number(row); math.IsNaN(v) || math.IsInf(v, 0) {
				b = append(b, "null"...)
			} else {
				b = c.appendNumber(b, row)
			}
		}
		return append(b, '}')
	})
	if err == nil {
		_, err = io.WriteString(w, "\n]\n")
	}
	return err
}

func appendJSONText(b []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // every string has an encoding
	return append(b, quoted...)
}

func (t Table) writeAligned(w io.Writer) error {
	widths := make([]int, len(t.Columns))
	for j := range t.Columns {
		for row := -1; row < t.Rows(); row++ {
			widths[j] = max(widths[j], runewidth.StringWidth(t.Columns[j].display(row)))
		}
	}
	out := bufio.NewWriter(w)
	cells := make([]string, len(t.Columns))
	for row := -1; row < t.Rows(); row++ {
		for j := range t.Columns {
			if c := &t.Columns[j]; c.kind == textColumn {
				cells[j] = runewidth.FillRight(c.display(row), widths[j])
			} else {
				cells[j] = runewidth.FillLeft(c.display(row), widths[j])
			}
		}
		if _, err := out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n"); err != nil {
			return err
		}
	}
	return out.Flush()
}

// display spells a value for a terminal. Row -1 is the column's name.
func (c *Column) display(row int) string {
	switch {
	case row < 0:
		return printable(c.Name)
	case c.kind == textColumn:
		return printable(c.texts[row])
	case c.kind == intColumn:
		return strconv.Itoa(c.ints[row])
	}
	switch v := c.floats[row]; {
	case math.IsNaN(v):
		return "-"
	case math.Abs(v) >= 1e5 && math.Abs(v) < 1e15:
		return strconv.FormatFloat(v, 'f', 0, 64)
	default:
		return strconv.FormatFloat(v, 'g', 6, 64)
	}
}

// printable replaces the control characters that would break a line or command a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
