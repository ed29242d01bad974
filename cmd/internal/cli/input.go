package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
)

// inputFlags say how to read data. The zero value infers everything from the file.
type inputFlags struct {
	options                     file.Options
	dayFirst, monthFirst        bool
	decimal, header, duplicates string

	notes []string // on what the last read skipped
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.StringSliceVar(&o.Columns, "columns", nil, "`names` of the series to use (default all)")
	flags.StringVar(&o.From, "from", "", "first `date` to use, such as 1980, 1980Q1 or 1980-01-31; a row number if undated")
	flags.StringVar(&o.To, "to", "", "last `date` to use")
	flags.StringSliceVar(&o.NA, "na", nil, "more `values` that mean missing, such as -999; none if a value that looks like one is real")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the text's encoding, such as windows-1252 (default UTF-8)")
	flags.StringVar(&o.Sheet, "sheet", "", "`name` or number of the worksheet (default the first with a table)")
	flags.BoolVar(&f.dayFirst, "day-first", false, "read 01/02/2024 as 1 February")
	flags.BoolVar(&f.monthFirst, "month-first", false, "read 01/02/2024 as 2 January")
	flags.StringVar(&f.decimal, "decimal", "", "decimal `mark`: point or comma (default inferred)")
	flags.StringVar(&f.header, "header", "", "`yes` or no: whether the first row names the columns (default inferred)")
	flags.StringVar(&o.Index, "index", "", "`column` of times, by name or number, or none (default inferred)")
	flags.StringVar(&o.Runs, "runs", "", "`column` that says which run or subject a row belongs to, or none (default inferred)")
	flags.BoolVar(&o.Transpose, "transpose", false, "each row of the file is a series")
	flags.StringSliceVar(&o.ID, "id", nil, "`columns` that identify the series of a long table, or none (default inferred)")
	flags.StringSliceVar(&o.Value, "value", nil, "`columns` that hold the values (default inferred)")
	flags.StringVar(&f.duplicates, "duplicates", "", "`method` that combines a series' values at one time: sum, mean or last (default an error)")
	cmd.MarkFlagsMutuallyExclusive("day-first", "month-first")
}

// readOptions returns the flags as the reader takes them.
func (f *inputFlags) readOptions() (file.Options, error) {
	o := f.options
	o.Duplicates, o.FormatOptionName = file.Duplicates(f.duplicates), getFlagName
	var known bool
	if o.Decimal, known = map[string]rune{"": 0, "point": '.', ".": '.', "comma": ',', ",": ','}[f.decimal]; !known {
		return o, fmt.Errorf("--decimal %s: choose point or comma", f.decimal)
	}
	if o.Header, known = map[string]file.Header{"": file.InferHeader, "yes": file.HasHeader, "no": file.NoHeader}[f.header]; !known {
		return o, fmt.Errorf("--header %s: choose yes or no", f.header)
	}
	if f.dayFirst {
		o.Dates = file.DayFirst
	} else if f.monthFirst {
		o.Dates = file.MonthFirst
	}
	return o, o.Validate()
}

// read reads files as the flags say, and keeps any output from replacing them.
func (a *app) read(ctx context.Context, f *inputFlags, paths []string) (*panel.Panel, file.Report, error) {
	o, err := f.readOptions()
	if err != nil {
		return nil, file.Report{}, usageError{err}
	}
	for _, path := range paths {
		a.markInput(path)
	}
	o.Stdin = a.stdin
	return file.Read(ctx, paths, o)
}

// readPanel reads series to fit, and says in a line what it skipped. It rejects a sentinel value.
func (a *app) readPanel(ctx context.Context, f *inputFlags, paths ...string) (*panel.Panel, error) {
	p, report, err := a.read(ctx, f, paths)
	if err != nil {
		return nil, err
	}
	if warning := f.describeMissingCodes(p); warning != "" {
		return nil, errors.New(file.Name(paths...) + ": " + warning)
	}
	f.notes = report.Notes
	const maxNotes = 4
	if notes := report.Notes; len(notes) > maxNotes {
		a.note(fmt.Sprintf("%s: %s; varfit inspect lists %d more", file.Name(paths...), strings.Join(notes[:maxNotes], "; "), len(notes)-maxNotes))
	} else if len(notes) > 0 {
		a.note(file.Name(paths...) + ": " + strings.Join(notes, "; "))
	}
	return p, nil
}

// describeMissingCodes describes the sentinel values in p, unless --na is none.
func (f *inputFlags) describeMissingCodes(p *panel.Panel) string {
	if slices.Contains(f.options.NA, "none") {
		return ""
	}
	var found, values []string
	for _, code := range file.MissingCodes(p) {
		value := strconv.FormatFloat(code.Value, 'g', -1, 64)
		values = append(values, value)
		found = append(found, fmt.Sprintf("%s looks like a code for a missing value (%d in %s)", value, code.Count, panel.List(code.Series)))
	}
	if found == nil {
		return ""
	}
	return fmt.Sprintf("%s: pass --na %s, or --na none if it is real", strings.Join(found, "; "), strings.Join(slices.Concat(f.options.NA, values), ","))
}

// readMatrix reads a matrix whose rows stay in the file's order. A column of dates or words only labels them.
func (a *app) readMatrix(ctx context.Context, f *inputFlags, path string) (*panel.Panel, error) {
	matrix := *f
	matrix.options.Matrix = true
	return a.readPanel(ctx, &matrix, path)
}

// readRecords reads a small table of text, with its header if it has one.
func (a *app) readRecords(ctx context.Context, path string) ([][]string, error) {
	a.markInput(path)
	return file.ReadRecords(ctx, path, file.Options{Stdin: a.stdin})
}

// markInput keeps any output from replacing the file at path.
func (a *app) markInput(path string) { a.inputs = append(a.inputs, path) }
