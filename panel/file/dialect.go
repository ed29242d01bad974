package file

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/option"
)

const (
	anySpace  = ' '    // as a separator, any run of spaces and tabs
	oneColumn = '\x1f' // a separator that no line has
)

// dialect is how a text table is written.
type dialect struct {
	separator byte
	mark      byte // decimal mark; 0 until a cell shows which it is
}

func (d dialect) String() string {
	separated := map[byte]string{',': "commas", ';': "semicolons", '\t': "tabs", '|': "bars", anySpace: "spaces"}[d.separator]
	text := "text separated by " + separated
	if separated == "" {
		text = "text in one column"
	}
	if d.mark == ',' {
		text += ", with decimal commas"
	}
	return text
}

// cutField returns the field at the start of b without its quotes and padding, and the rest of b from
// the separator or line feed after it. A quote that nothing closes is taken literally, and reported.
func (d dialect) cutField(b []byte) (field, rest []byte, unclosed bool) {
	b = d.skipPadding(b)
	if len(b) > 0 && b[0] == '"' {
		end := findClosingQuote(b)
		if unclosed = end < 0; !unclosed {
			if rest = b[end+1:]; d.separator != anySpace {
				rest = d.skipPadding(rest)
			}
			if len(rest) == 0 || d.endsField(rest[0]) {
				if field = b[1:end]; bytes.IndexByte(field, '"') >= 0 {
					field = bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
				}
				return bytes.TrimSpace(field), rest, false
			}
		}
	}
	end := 0
	if d.separator == anySpace && bytes.HasPrefix(b, []byte("# ")) { // as in NumPy's header, # a b c
		end = len(b) - len(d.skipPadding(b[1:]))
	}
	for end < len(b) && !d.endsField(b[end]) {
		end++
	}
	return bytes.TrimSpace(b[:end]), b[end:], unclosed
}

func findClosingQuote(b []byte) int {
	for i := 1; ; i += 2 {
		next := bytes.IndexByte(b[i:], '"')
		if next < 0 {
			return -1
		}
		if i += next; i+1 == len(b) || b[i+1] != '"' {
			return i
		}
	}
}

func (d dialect) endsField(c byte) bool {
	return c == d.separator || c == '\n' || d.separator == anySpace && (c == '\t' || c == '\r')
}

func (d dialect) skipPadding(b []byte) []byte {
	const endOfFile = 0x1a // which DOS programs append
	for len(b) > 0 && (b[0] == ' ' || b[0] == '\r' || b[0] == endOfFile || b[0] == '\t' && d.separator != '\t') {
		b = b[1:]
	}
	return b
}

// skipSeparator steps over what ends a field, and reports whether the line has another.
func (d dialect) skipSeparator(b []byte) (rest []byte, more bool) {
	if d.separator == anySpace {
		if b = d.skipPadding(b); len(b) > 0 && b[0] != '\n' {
			return b, true
		}
	}
	if len(b) == 0 {
		return b, false
	}
	return b[1:], b[0] != '\n'
}

// splitLine returns the number of fields in a line, and the first few of them.
func (d dialect) splitLine(line []byte) (fields int, first []string) {
	const few = 24
	for more := true; more; fields++ {
		if fields == few && d.separator != anySpace && bytes.IndexByte(line, '"') < 0 {
			return fields + 1 + bytes.Count(line, []byte{d.separator}), first
		}
		var field []byte
		if field, line, _ = d.cutField(line); fields < few {
			first = append(first, string(field))
		}
		line, more = d.skipSeparator(line)
	}
	return fields, first
}

// trial is what a separator makes of some lines.
type trial struct {
	fields        int // on most lines
	lines, digits int // lines with that many fields, and the digits in their numbers and dates
	allDigits     int // the digits in any of their cells
	votes         markVotes
}

func trySeparator(separator byte, lines [][]byte) (best trial) {
	trials := map[int]*trial{}
	for _, line := range lines {
		fields, first := dialect{separator: separator}.splitLine(line)
		if trials[fields] == nil {
			trials[fields] = &trial{fields: fields}
		}
		t := trials[fields]
		t.lines++
		for _, text := range first {
			digits := countDigits(text)
			if t.allDigits += digits; digits > 0 && classifyText(text) != wordCell && !strings.HasSuffix(text, ",") {
				t.digits += digits
				t.votes.add(text)
			}
		}
		if t.lines > best.lines || t.lines == best.lines && t.fields >= best.fields {
			best = *t
		}
	}
	return best
}

func countDigits(text string) (digits int) {
	for i := range len(text) {
		if startsWithDigit(text[i:]) {
			digits++
		}
	}
	return digits
}

// getScore is high if most lines split alike, into cells that make sense.
func (t trial) getScore() float64 {
	return float64(t.lines) * (float64(t.digits) + 0.1) / (float64(t.allDigits) + 0.1)
}

// detectDialect chooses the separator that makes the most sense of a sample of lines, which starts
// with the file's first, and the decimal mark if the sample shows it.
func detectDialect(sample [][]byte, o *Options) dialect {
	lines := slices.DeleteFunc(slices.Clone(sample), func(line []byte) bool { return !isDataLine(line) })
	if len(lines) == 0 || o.records {
		lines = sample
	}
	d, best := dialect{separator: oneColumn}, trial{}
	for _, separator := range []byte{'\t', ';', '|', ',', anySpace} {
		if !slices.ContainsFunc(lines, func(line []byte) bool { return bytes.IndexByte(line, separator) >= 0 }) {
			continue
		}
		if t := trySeparator(separator, lines); t.fields > 1 && (best.fields == 0 || t.getScore() > 1.1*best.getScore() && !o.records) {
			d.separator, best = separator, t
		}
	}
	if best.fields <= 3 && d.separator != '\t' && d.separator != ';' { // perhaps one column of 1,5 or 1 000
		single := trySeparator(oneColumn, lines)
		header, _ := d.splitLine(sample[0])
		if best.fields == 0 || single.digits > 0 && single.getScore() >= best.getScore() && (header == 1 || o.Decimal == ',') {
			d.separator, best = oneColumn, single
		}
	}
	if d.mark = byte(o.Decimal); d.mark == 0 {
		d.mark = best.votes.getWinner()
	}
	if d.mark == 0 && d.separator != ';' && (d.separator == ',' || best.votes.openComma == "") {
		d.mark = '.'
	}
	return d
}

// isDataLine reports whether a line has digits and is no comment.
func isDataLine(line []byte) bool { return bytes.ContainsAny(line, "0123456789") && line[0] != '#' }

// markVotes is the evidence for each decimal mark.
type markVotes struct {
	point, comma         int
	openPoint, openComma string // numbers that can be read either way
}

func (v *markVotes) add(text string) {
	switch point, comma := tryDecimalMarks(text); {
	case point && !comma:
		v.point++
	case comma && !point:
		v.comma++
	case !isAmbiguousNumber(text):
	case strings.Contains(text, ","):
		v.openComma = text
	default:
		v.openPoint = text
	}
}

func (v *markVotes) getWinner() byte {
	switch {
	case v.comma > v.point:
		return ','
	case v.point > 0:
		return '.'
	default:
		return 0
	}
}

// inferDecimalMark chooses the decimal mark from all the given rows, where a sample did not show it.
func (g *grid) inferDecimalMark(rows []int) error {
	if g.dialect.mark != 0 {
		return nil
	}
	var votes markVotes
	var openRow int
	var open string
	for _, i := range rows {
		for _, cell := range g.getRow(i) {
			if getKind(cell) == numberCell && math.IsNaN(cell) {
				votes.add(g.getText(cell))
			}
		}
		if open == "" {
			openRow, open = i, cmp.Or(votes.openPoint, votes.openComma)
		}
	}
	switch g.dialect.mark = votes.getWinner(); {
	case g.dialect.mark != 0:
	case open == "" || votes.openComma == "" && g.dialect.separator != ';':
		g.dialect.mark = '.'
	case votes.openPoint == "" && g.dialect.separator == ';':
		g.dialect.mark = ','
	default:
		return option.Errorf("%s: %q may have a decimal mark or a thousands separator, and no other number tells which: set %s to point or comma", g.describeRow(openRow), open, option.Name("Decimal"))
	}
	return nil
}
