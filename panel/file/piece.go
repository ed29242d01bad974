package file

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/panel"
)

// piece is the series of one file, or of one subject in it, oldest first.
type piece struct {
	path    string
	names   []string
	codes   []panel.Transform
	sources []panel.Source
	rows    int
	values  []float64 // row by row
	line    timeline
	runs    []int
}

// stackRuns stacks pieces as runs, matching their series by name. A series that a piece lacks is missing there.
func stackRuns(pieces []*piece, report *Report) (*piece, error) {
	first := pieces[0]
	if len(pieces) == 1 {
		return first, nil
	}
	all := &piece{path: first.path, line: timeline{panel.Index{Name: first.line.Name, Calendar: first.line.Calendar}}}
	column := map[string]int{}
	for _, p := range pieces {
		var fresh []string
		for _, name := range p.names {
			if _, ok := column[name]; !ok {
				column[name], all.names, fresh = len(all.names), append(all.names, name), append(fresh, name)
			}
		}
		if p.path != first.path && len(fresh) == len(p.names) {
			return nil, fmt.Errorf("%s and %s have no series in common; files without dates must be runs of the same series", first.path, p.path)
		}
		all.rows += p.rows
	}
	if err := limit.Check(16*float64(all.rows)*float64(len(all.names)), "joining the runs"); err != nil {
		return nil, err
	}
	all.values = slices.Repeat([]float64{math.NaN()}, all.rows*len(all.names))
	start, noted := 0, false
	for _, p := range pieces {
		if len(p.names) < len(all.names) && !noted {
			absent := slices.DeleteFunc(slices.Clone(all.names), func(name string) bool { return slices.Contains(p.names, name) })
			report.addNote("a run in %s lacks %s, taken as missing there", p.path, formatList(absent))
			noted = true
		}
		all.addPart(p, start, column)
		start += p.rows
	}
	all.line.Numbers, all.line.Texts = completeOrNil(all.line.Numbers, all.rows), completeOrNil(all.line.Texts, all.rows)
	return all, nil
}

// addPart copies part into the rows from start on.
func (p *piece) addPart(part *piece, start int, column map[string]int) {
	if start > 0 {
		p.runs = append(p.runs, start)
	}
	for _, run := range part.runs {
		p.runs = append(p.runs, start+run)
	}
	if part.codes != nil && p.codes == nil {
		p.codes = make([]panel.Transform, len(p.names))
	}
	if part.sources != nil && p.sources == nil {
		p.sources = make([]panel.Source, len(p.names))
	}
	for c, name := range part.names {
		j := column[name]
		if part.sources != nil {
			p.sources[j] = part.sources[c]
		}
		for i := range part.rows {
			p.values[(start+i)*len(p.names)+j] = part.values[i*len(part.names)+c]
		}
		if part.codes != nil && p.codes[j] == panel.Auto {
			p.codes[j] = part.codes[c]
		}
	}
	l := &p.line
	l.Times, l.Numbers, l.Texts = append(l.Times, part.line.Times...), append(l.Numbers, part.line.Numbers...), append(l.Texts, part.line.Texts...)
	if l.Calendar.DateFormat != part.line.Calendar.DateFormat {
		l.Calendar.DateFormat = ""
	}
}

func completeOrNil[T any](entries []T, n int) []T {
	if len(entries) < n {
		return nil
	}
	return entries
}

func (p *piece) buildPanel() (*panel.Panel, error) {
	result, err := panel.NewIndexed(mat.NewDense(p.rows, len(p.names), p.values), p.names, p.line.Index, p.runs)
	if err != nil {
		return nil, err
	}
	result.Codes, result.Sources = p.codes, p.sources
	return result, nil
}
