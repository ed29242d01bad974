package file

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/varfit/varfit/internal/option"
)

// Options says how to read. The zero value infers everything from the file.
// A column is given by its name, or by its number counting from 1.
type Options struct {
	Columns    []string  // the series to keep, in this order; nil keeps all
	Regressors []string  // columns that are series even if they look like an index or a part of the date
	From, To   string    // first and last date to keep, or entry of the index, or row number; 1980 is all of 1980
	NA         []string  // more representations of a missing value, words or numbers
	Encoding   string    // of text that has no byte-order mark; "" is UTF-8
	Sheet      string    // of a workbook, by name or number; "" is the first that has a table
	Dates      DateOrder // of dates such as 01/02/2024
	Decimal    rune      // the decimal mark, '.' or ','
	Header     Header
	Index      string   // the column of times; "none" if there is none
	Runs       string   // the column that says which run or subject a row belongs to; "none" for a single run
	Transpose  bool     // each row is a series
	ID         []string // the columns that identify a series in a long table; "none" for a wide table
	Value      []string // the columns of values; the other columns are not series
	Duplicates Duplicates

	Matrix bool // rows stay in the file's order, and a column of dates or words only labels them
	// KeepEmptyRows, with Matrix, keeps each row below the header that has no values, as a row of NaN.
	KeepEmptyRows bool

	Stdin io.Reader // what the path "-" reads; nil is os.Stdin
	// FormatOptionName returns what the notes of a Report call a field of Options; nil keeps its Go name.
	FormatOptionName func(field string) string

	records        bool // keep the text of every cell
	isOneOfSeveral bool // another file may hold some of Columns
}

// none is the value of Index, Runs and ID that says there is no such column.
const none = "none"

func isNone(columns []string) bool { return len(columns) == 1 && columns[0] == none }

// Duplicates says how to combine several values of one series at one time. Missing values are ignored.
type Duplicates string

// The ways to treat duplicates.
const (
	RejectDuplicates Duplicates = ""
	SumDuplicates    Duplicates = "sum"
	MeanDuplicates   Duplicates = "mean"
	LastDuplicate    Duplicates = "last" // in the file's order
)

// Validate fails on options that no file could satisfy.
func (o *Options) Validate() error {
	switch {
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return &option.Error{Field: "Decimal", Value: strconv.QuoteRune(o.Decimal), Constraint: "must be a point or a comma"}
	case o.Dates < InferOrder || o.Dates > MonthFirst:
		return &option.Error{Field: "Dates", Value: int(o.Dates), Constraint: "must be InferOrder, DayFirst or MonthFirst"}
	case !slices.Contains([]Duplicates{RejectDuplicates, SumDuplicates, MeanDuplicates, LastDuplicate}, o.Duplicates):
		return &option.Error{Field: "Duplicates", Value: o.Duplicates, Constraint: "must be sum, mean or last"}
	}
	_, err := findEncoding(o.Encoding)
	return err
}

// Report says how files were read.
type Report struct {
	Facts []string // the format, and where the table and its columns were found
	Rules []string // the names of the layout rules that applied
	Notes []string // what was skipped, left out or put in order

	prefix           string
	formatOptionName func(field string) string
}

func (r *Report) addFact(format string, args ...any) {
	r.Facts = append(r.Facts, r.prefix+fmt.Sprintf(format, args...))
}

func (r *Report) addRule(name string) {
	if !slices.Contains(r.Rules, r.prefix+name) {
		r.Rules = append(r.Rules, r.prefix+name)
	}
}

// addNote adds a note once. Its arguments may include an [option.Name].
func (r *Report) addNote(format string, args ...any) {
	if note := r.prefix + r.formatError(option.Errorf(format, args...)); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

func (r *Report) formatError(err error) string {
	if r.formatOptionName == nil {
		return err.Error()
	}
	return option.FormatError(err, r.formatOptionName)
}
