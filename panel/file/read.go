// Package file reads panels from files as people have them, and writes tables of results.
//
// Reading has four steps. A format (text, xlsx, Parquet, .tsf) gives a grid of cells, with whatever
// its metadata says of the columns. The table and its header are located in the grid. A table whose
// rows are not times is reshaped. Then each column gets its role: time, run, identifier, label or
// series. Each layout is a named rule, which [Report] lists when it applies; rules.go has their order.
package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// Read reads series from text tables, xlsx workbooks, Parquet files, .tsf files or .npy arrays, any of them gzipped.
// The format is told from the content. The path "-" is standard input, and several paths are several runs,
// unless the files are dated and have no series in common: then they are joined by [panel.Merge].
// Rows come back oldest first, with skipped periods not yet inserted: see Panel.Regular.
// An error names the file, the location and the cause. Numbers that stand for missing values are read as
// numbers unless NA lists them: see MissingCodes.
func Read(ctx context.Context, paths []string, o Options) (*panel.Panel, Report, error) {
	report := Report{formatOptionName: o.FormatOptionName}
	if len(paths) == 0 {
		return nil, report, errors.New("there is no file to read")
	}
	if err := o.Validate(); err != nil {
		return nil, report, err
	}
	o.isOneOfSeveral = len(paths) > 1
	files := make([]*piece, len(paths))
	for k, path := range paths {
		if len(paths) > 1 {
			report.prefix = Name(path) + ": "
		}
		var err error
		if files[k], err = readFile(ctx, path, &o, &report); err != nil {
			return nil, report, fmt.Errorf("%s: %w", Name(path), err)
		}
	}
	report.prefix = ""
	p, err := combineFiles(files, &o, &report)
	if err == nil {
		p, err = selectSeries(p, &o, &report)
	}
	if err != nil {
		return nil, report, fmt.Errorf("%s: %w", Name(paths...), err)
	}
	return p, report, nil
}

func readFile(ctx context.Context, path string, o *Options, report *Report) (*piece, error) {
	var pieces []*piece
	err := withSource(ctx, path, o.Stdin, func(src source) (err error) {
		pieces, err = readPieces(ctx, src, o, report)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, p := range pieces {
		p.path = Name(path)
	}
	return stackRuns(pieces, report)
}

// Name is what messages call the files at some paths.
func Name(paths ...string) string {
	if len(paths) == 1 && paths[0] == "-" {
		return "standard input"
	}
	return panel.List(paths)
}

func readPieces(ctx context.Context, src source, o *Options, report *Report) ([]*piece, error) {
	if readPrefix(src, len(npyMagic)) == npyMagic {
		report.addFact("NumPy array")
		p, err := readNPY(ctx, src, o)
		return []*piece{p}, err
	}
	g, err := readGrid(ctx, src, o, report)
	if err != nil {
		return nil, err
	}
	at := len(report.Facts)
	pieces, err := readTable(ctx, g, o, report)
	if g.dialect.separator != 0 { // its decimal mark may be known only now
		report.Facts = slices.Insert(report.Facts, at, report.prefix+g.dialect.String())
	}
	return pieces, err
}

// ReadRecords reads a small table of text, such as each series' sector, with its header if it has one.
// Blank rows, comments and titles are left out, and every record has the same length.
func ReadRecords(ctx context.Context, path string, o Options) (records [][]string, err error) {
	o.records = true
	err = withSource(ctx, path, o.Stdin, func(src source) error {
		g, err := readGrid(ctx, src, &o, new(Report))
		if err != nil {
			return err
		}
		width := 0
		for i := range g.fields {
			if record := g.getTexts(i); len(record) > 0 && !strings.HasPrefix(record[0], "# ") {
				for j, text := range record {
					record[j] = g.unescapeName(text)
				}
				records, width = append(records, record), max(width, len(record))
			}
		}
		if width == 0 {
			return errEmpty
		}
		records = trimTitles(records)
		for k, record := range records {
			records[k] = append(record, make([]string, width-len(record))...)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Name(path), err)
	}
	return records, nil
}

// trimTitles removes the leading records that have at most half as many entries as the median one.
func trimTitles(records [][]string) [][]string {
	counts := list.Map(records, func(record []string) int {
		return len(slices.DeleteFunc(slices.Clone(record), func(text string) bool { return text == "" }))
	})
	median := slices.Sorted(slices.Values(counts))[len(counts)/2]
	return records[max(0, slices.IndexFunc(counts, func(count int) bool { return 2*count > median })):]
}
