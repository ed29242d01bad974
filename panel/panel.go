// Package panel holds named time series on one time index: where their gaps are, which dates
// come next, and the transforms that make them stationary. Package panel/file reads them from files.
package panel

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/list"
)

// Panel is a set of series observed at the same times. Treat it as read-only: its methods
// return panels that share its memory. It survives encoding/gob.
type Panel struct {
	Names  []string    // distinct and not empty
	Values *mat.Dense  // rows × series, oldest first, NaN where missing
	Runs   []int       // first row of each run after the first; no lag crosses one
	Codes  []Transform // the file's own transform of each series (Auto where it gives none), or nil
	Index  Index

	// Sources has the origin of each series that was read from a long table; it is nil for a wide one.
	Sources []Source
}

// Source is the origin of a series in a long table.
type Source struct {
	Identifier string // the values of the identifier columns, joined by underscores
	Column     string // the name of the value column
}

// New returns an undated panel of values, rows × series, without copying them. Nil names become
// s1, s2 and so on. It fails on an empty matrix, an infinity, or names that are empty or repeated.
func New(values *mat.Dense, names []string) (*Panel, error) {
	return NewIndexed(values, names, Index{}, nil)
}

// NewDated is New with the time of each row. The times must increase; the frequency is inferred.
func NewDated(values *mat.Dense, names []string, times []time.Time) (*Panel, error) {
	if len(times) == 0 {
		return nil, errors.New("there are no times")
	}
	return NewIndexed(values, names, Index{Times: times}, nil)
}

// NewIndexed is New with any index, and the first row of each run after the first. The index must
// increase within a run. Its calendar is inferred, keeping a DateFormat or Zone that is already set.
func NewIndexed(values *mat.Dense, names []string, index Index, runs []int) (*Panel, error) {
	if values == nil || values.IsEmpty() {
		return nil, errors.New("there are no values")
	}
	if names == nil {
		names = DefaultNames(values.RawMatrix().Cols)
	}
	p := &Panel{Names: names, Values: values, Runs: runs, Index: index}
	for _, check := range []func() error{p.checkNames, p.checkIndex, p.checkFinite} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	p.Index.Calendar = p.inferCalendar()
	return p, nil
}

// DefaultNames returns s1, s2 and so on: the names of n series that have none.
func DefaultNames(n int) []string {
	names := make([]string, n)
	for j := range names {
		names[j] = "s" + strconv.Itoa(j+1)
	}
	return names
}

func (p *Panel) checkNames() error {
	if _, series := p.Dims(); len(p.Names) != series {
		return fmt.Errorf("there are %d names for %d series", len(p.Names), series)
	}
	seen := make(map[string]bool, len(p.Names))
	for j, name := range p.Names {
		if name == "" {
			return fmt.Errorf("series %d has an empty name", j+1)
		}
		if seen[name] {
			return fmt.Errorf("two series are named %q", name)
		}
		seen[name] = true
	}
	return nil
}

func (p *Panel) checkIndex() error {
	rows, _ := p.Dims()
	x := &p.Index
	for _, n := range []int{len(x.Times), len(x.Numbers), len(x.Texts)} {
		if n != 0 && n != rows {
			return fmt.Errorf("the index has %d entries for %d rows", n, rows)
		}
	}
	for from, to := range p.Spans() {
		if from >= to || to > rows {
			return fmt.Errorf("the runs %v do not start at increasing rows from 1 to %d", p.Runs, rows-1)
		}
		for _, i := range []int{from, to - 1} {
			if len(x.Times) > 0 && (x.Times[i].Year() < 0 || x.Times[i].Year() > 9999) || len(x.Numbers) > 0 && !(math.Abs(x.Numbers[i]) < 1e300) {
				return fmt.Errorf("the index is out of range in row %d", i+1)
			}
		}
		for i := from + 1; i < to; i++ {
			if len(x.Times) > 0 && !x.Times[i].After(x.Times[i-1]) || len(x.Numbers) > 0 && !(x.Numbers[i] > x.Numbers[i-1]) {
				return fmt.Errorf("the index does not increase from row %d to row %d", i, i+1)
			}
		}
	}
	return nil
}

func (p *Panel) checkFinite() error {
	const exponent = 0x7ff << 53 // of an infinity, once its sign is shifted out
	rows, _ := p.Dims()
	for i := range rows {
		for j, v := range p.Values.RawRowView(i) {
			if math.Float64bits(v)<<1 == exponent {
				return fmt.Errorf("series %q is infinite in row %d", p.Names[j], i+1)
			}
		}
	}
	return nil
}

// Dims returns the numbers of rows and of series.
func (p *Panel) Dims() (rows, series int) { return p.Values.Dims() }

// Spans yields the rows [from, to) of each run.
func (p *Panel) Spans() iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		rows, _ := p.Dims()
		from := 0
		for _, to := range p.Runs {
			if !yield(from, to) {
				return
			}
			from = to
		}
		yield(from, rows)
	}
}

// Slice returns rows [from, to), sharing their memory and keeping their labels and calendar.
// Like slicing a matrix, it panics unless 0 ≤ from < to ≤ rows.
func (p *Panel) Slice(from, to int) *Panel {
	_, series := p.Dims()
	part := *p
	part.Values = p.Values.Slice(from, to, 0, series).(*mat.Dense)
	part.Index = p.Index.slice(from, to)
	part.Runs = nil
	for _, start := range p.Runs {
		if from < start && start < to {
			part.Runs = append(part.Runs, start-from)
		}
	}
	return &part
}

// Select returns a copy of the named series, in the order given. It fails on no names, or on one
// that is unknown or repeated.
func (p *Panel) Select(names []string) (*Panel, error) {
	columns, err := Find(p.Names, names)
	if err != nil {
		return nil, err
	}
	rows, _ := p.Dims()
	part := *p
	part.Names, part.Codes, part.Sources = list.Pick(p.Names, columns), list.Pick(p.Codes, columns), list.Pick(p.Sources, columns)
	part.Values = mat.NewDense(rows, len(columns), nil)
	for i := range rows {
		source, target := p.Values.RawRowView(i), part.Values.RawRowView(i)
		for k, j := range columns {
			target[k] = source[j]
		}
	}
	return &part, part.checkNames()
}

// Find returns the position in names of each requested name. Letter case counts only where it tells
// two names apart. It fails if nothing is requested or a name is unknown.
func Find(names, requested []string) ([]int, error) {
	if len(requested) == 0 {
		return nil, errors.New("no series is selected")
	}
	position := make(map[string]int, len(names))
	for j, name := range names {
		position[name] = j
	}
	found := make([]int, len(requested))
	for k, target := range requested {
		j, ok := position[target]
		if !ok {
			alike := func(name string) bool { return strings.EqualFold(name, target) }
			if j = slices.IndexFunc(names, alike); j < 0 || slices.ContainsFunc(names[j+1:], alike) {
				return nil, fmt.Errorf("no series is named %q; there are %s", target, List(names))
			}
		}
		found[k] = j
	}
	return found, nil
}

// List formats the first few of some names for a message: "a, b, c, d, e and 7 more".
func List(names []string) string {
	const shown = 5
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Empty reports whether every series is missing in a row.
func (p *Panel) Empty(row int) bool {
	return !slices.ContainsFunc(p.Values.RawRowView(row), func(v float64) bool { return !math.IsNaN(v) })
}
