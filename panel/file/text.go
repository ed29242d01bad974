package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/parallel"
)

// blockSize is how much text a worker takes at a time: little enough to stay in its cache.
const blockSize = 128 << 10

// block is a range of whole lines.
type block struct {
	from, to         int64
	firstLine, lines int
}

// read returns the block's text, reusing the buffer.
func (b block) read(src source, buffer *[]byte) ([]byte, error) {
	if err := limit.Check(4*float64(b.to-b.from), "one line or quoted field"); err != nil {
		return nil, err
	}
	*buffer = slices.Grow((*buffer)[:0], int(b.to-b.from))[:b.to-b.from]
	_, err := io.ReadFull(io.NewSectionReader(src, b.from, b.to-b.from), *buffer)
	return *buffer, withoutPath(err)
}

var (
	errEmpty      = errors.New("it is empty")
	errChanged    = errors.New("it changed while it was being read")
	errSplitQuote = errors.New("a quoted field runs into the next block")
)

// readText reads a text table in two passes over its blocks: one counts the lines, so that the other can
// put each number straight into the grid.
func readText(ctx context.Context, src source, o *Options) (*grid, error) {
	src, err := decodeToUTF8(ctx, src, o.Encoding)
	if err != nil {
		return nil, err
	}
	buffers := make([][]byte, parallel.Workers(math.MaxInt))
	blocks, err := findBlocks(ctx, src, buffers)
	if err != nil {
		return nil, err
	}
	sample, err := sampleLines(src, blocks)
	if err != nil {
		return nil, err
	}
	d, last := detectDialect(sample, o), blocks[len(blocks)-1]
	lines := last.firstLine + last.lines
	g, err := newGrid(lines, d.estimateWidth(sample, lines), len(blocks))
	if err != nil {
		return nil, err
	}
	g.dialect = d
	scan := func(worker, k int) error {
		text, err := blocks[k].read(src, &buffers[worker])
		if err != nil {
			return err
		}
		s := scanner{grid: g, dialect: d, options: o, store: k, last: k == len(blocks)-1}
		return s.scan(text, blocks[k])
	}
	if err = parallel.Try(ctx, len(blocks), scan); errors.Is(err, errSplitQuote) {
		blocks, g.stores = []block{{to: src.Size(), lines: lines}}, make([]textStore, 1)
		err = scan(0, 0)
	}
	return g, err
}

func findBlocks(ctx context.Context, src source, buffers [][]byte) ([]block, error) {
	size := max(blockSize, src.Size()/(maxStores/2))
	pieces := make([]block, (src.Size()+size-1)/size)
	err := parallel.Try(ctx, len(pieces), func(worker, k int) error {
		from := int64(k) * size
		text, err := block{from: from, to: min(from+size, src.Size())}.read(src, &buffers[worker])
		pieces[k] = block{to: from + int64(bytes.LastIndexByte(text, '\n')) + 1, lines: bytes.Count(text, []byte{'\n'})}
		return err
	})
	var blocks []block
	var next block
	for _, piece := range pieces {
		if piece.lines > 0 {
			next.to, next.lines = piece.to, piece.lines
			blocks, next = append(blocks, next), block{from: next.to, firstLine: next.firstLine + next.lines}
		}
	}
	if next.from < src.Size() { // the last line has no line feed
		next.to, next.lines = src.Size(), 1
		blocks = append(blocks, next)
	}
	return blocks, err
}

// sampleLines returns some lines that are not blank: the first few, and others from all through the
// first two blocks and the middle one.
func sampleLines(src source, blocks []block) (sample [][]byte, err error) {
	const first, spread = 12, 12
	if len(blocks) == 0 {
		return nil, errEmpty
	}
	for _, k := range slices.Compact([]int{0, min(1, len(blocks)-1), max(min(1, len(blocks)-1), len(blocks)/2)}) {
		text, err := blocks[k].read(src, new([]byte))
		if err != nil {
			return nil, err
		}
		wait := 0
		for line := range bytes.Lines(text) {
			if wait--; len(bytes.TrimSpace(line)) > 0 && (len(sample) < first || wait <= 0) {
				sample, wait = append(sample, bytes.TrimRight(line, "\r\n")), blocks[k].lines/spread
			}
		}
	}
	if len(sample) == 0 {
		return nil, errEmpty
	}
	return sample, nil
}

// estimateWidth returns how many columns a grid needs for lines like the sample's. In a large file, a long line
// of prose does not count.
func (d dialect) estimateWidth(sample [][]byte, lines int) int {
	const smallGrid = 1 << 20
	fields := make([]int, len(sample))
	for k, line := range sample {
		fields[k], _ = d.splitLine(line)
	}
	slices.Sort(fields)
	if maxValue := fields[len(fields)-1]; maxValue <= smallGrid/lines || maxValue <= 2*fields[len(fields)/2] {
		return maxValue
	}
	return fields[len(fields)*3/4]
}

// scanner puts the cells of one block into a grid.
type scanner struct {
	dialect
	grid    *grid
	options *Options
	store   int
	last    bool // no block follows
}

func (s *scanner) scan(text []byte, b block) error {
	if s.mark == s.separator || s.mark == 0 {
		s.mark = 0xff // in no valid text, so only integers are plain
	}
	line, end := b.firstLine, b.firstLine+b.lines
	for len(text) > 0 && line < end {
		rest, breaks, err := s.scanLine(text, line)
		if err != nil {
			return err
		}
		for line++; breaks > 0 && line < end; line, breaks = line+1, breaks-1 {
			fill(s.grid.getRow(line), math.NaN())
			s.grid.fields[line] = continued
		}
		text = rest
	}
	if len(text) > 0 || line != end {
		return errChanged
	}
	return nil
}

// continued stands for the count of fields of a line that a quoted field runs on into.
const continued = -1

// scanLine reads the line at the start of b, and returns what follows and how many line feeds were in quotes.
func (s *scanner) scanLine(b []byte, line int) (rest []byte, breaks int, err error) {
	row, fields := s.grid.getRow(line), 0
	for j, more := 0, true; more; j++ {
		if !s.options.records {
			j, b = scanPlain(row, j, b, s.separator, s.mark)
		}
		field, after, unclosed := s.cutField(b)
		if unclosed && !s.last {
			return nil, 0, errSplitQuote
		}
		if taken := b[:len(b)-len(after)]; len(taken) > len(field)+1 { // it had quotes
			breaks += bytes.Count(taken, []byte{'\n'})
		}
		cell, length := scanNumber(field, s.mark)
		if length == 0 || length < len(field) || isZeroPadded(field) || s.options.records {
			if !utf8.Valid(field) {
				return nil, 0, option.Errorf("line %d is not valid UTF-8: set %s to its encoding, such as windows-1252", line+1, option.Name("Encoding"))
			}
			cell = s.grid.storeText(s.store, field, s.options.NA)
		}
		if j < len(row) {
			row[j] = cell
		}
		if j < len(row) || len(field) > 0 && !s.isTrailingRemark(row, cell) {
			fields = j + 1
		}
		b, more = s.skipSeparator(after)
	}
	fill(row[min(fields, len(row)):], math.NaN())
	s.grid.fields[line] = int32(min(fields, math.MaxInt32))
	return b, breaks, nil
}

// isTrailingRemark reports whether a cell beyond the end of a space-separated row of numbers is a
// word such as Provisional.
func (s *scanner) isTrailingRemark(row []float64, cell float64) bool {
	return s.separator == anySpace && getKind(cell) == wordCell && getKind(row[len(row)-1]) == numberCell && getKind(row[0]) != wordCell
}

// scanPlain fills row from column j on for as long as b has plain numbers, each followed by the separator.
// Most of a large file passes through this loop.
func scanPlain(row []float64, j int, b []byte, separator, mark byte) (int, []byte) {
	for ; j < len(row)-1; j++ {
		v, length := scanNumber(b, mark)
		if length == 0 || length+1 >= len(b) || b[length] != separator || isZeroPadded(b) || separator == anySpace && b[length+1] <= ' ' {
			break
		}
		row[j], b = v, b[length+1:]
	}
	return j, b
}

// isZeroPadded reports whether b starts like 007, which may be an identifier whose zeros matter.
func isZeroPadded(b []byte) bool { return len(b) > 1 && (b[0]^'0')|(b[1]^'0')&0xf0 == 0 }
