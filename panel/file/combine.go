package file

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

var errAllMissing = errors.New("every value is missing")

// combineFiles joins dated files of distinct series on their dates, and stacks any others as runs.
func combineFiles(files []*piece, o *Options, report *Report) (*panel.Panel, error) {
	isDated := func(p *piece) bool { return len(p.line.Times) > 0 }
	for _, other := range files[1:] {
		if isDated(other) != isDated(files[0]) {
			return nil, fmt.Errorf("only one of %s and %s has dates", files[0].path, other.path)
		}
	}
	if len(files) == 1 || !isDated(files[0]) {
		return stackFiles(files, o, report)
	}
	var panels []*panel.Panel
	for _, group := range groupBySharedSeries(files) {
		if err := checkSameFrequency(group); err != nil {
			return nil, err
		}
		p, err := stackFiles(group, o, report)
		if err != nil {
			return nil, err
		}
		panels = append(panels, p)
	}
	if len(panels) == 1 {
		return panels[0], nil
	}
	report.addRule("files joined on their dates")
	return panel.Merge(panels...)
}

func stackFiles(files []*piece, o *Options, report *Report) (*panel.Panel, error) {
	all, err := stackRuns(files, report)
	if err != nil {
		return nil, err
	}
	if o.Runs == none && (len(files) > 1 || all.runs != nil) {
		if all, err = all.joinRuns(o.Duplicates, report); err != nil {
			return nil, err
		}
	}
	return all.buildPanel()
}

// joinRuns returns the piece as one run. Dated rows are put in order; an undated index that starts again becomes labels.
func (p *piece) joinRuns(duplicates Duplicates, report *Report) (*piece, error) {
	if len(p.line.Times) == 0 {
		if slices.ContainsFunc(p.runs, func(start int) bool { return p.line.isOrdered() && p.line.compare(start, start-1) <= 0 }) {
			p.line = p.line.asLabels(p.rows)
		}
		p.runs = nil
		return p, nil
	}
	width := len(p.names)
	rs := records{
		line: p.line, count: p.rows, names: p.names, columns: list.Range(0, width), mayShareTimes: true,
		getRow:      func(k int) []float64 { return p.values[k*width : (k+1)*width] },
		describeRow: func(int) string { return "in more than one file" },
	}
	joined, err := rs.pivot(duplicates, report)
	if err != nil {
		return nil, err
	}
	joined.codes, joined.sources = p.codes, p.sources
	return joined, nil
}

// groupBySharedSeries puts each file in the group of the first file that has one of its series.
func groupBySharedSeries(files []*piece) (groups [][]*piece) {
	groupsByName := map[string]int{}
	for _, p := range files {
		group := len(groups)
		for _, name := range p.names {
			if known, ok := groupsByName[name]; ok {
				group = min(group, known)
			}
		}
		if group == len(groups) {
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], p)
		for _, name := range p.names {
			groupsByName[name] = group
		}
	}
	return groups
}

// checkSameFrequency rejects runs of one series whose rows are steps of different lengths.
func checkSameFrequency(files []*piece) error {
	const minRows = 6 // fewer may show another step only because some periods are missing
	var first *piece
	var expected panel.Calendar
	for _, p := range files {
		if len(files) == 1 || p.rows < minRows {
			continue
		}
		built, err := p.buildPanel()
		if err != nil {
			return err
		}
		switch actual := built.Index.Calendar; {
		case actual.Irregular:
		case first == nil:
			first, expected = p, actual
		case actual.Unit != expected.Unit || max(actual.Step, expected.Step) > 1.5*min(actual.Step, expected.Step):
			return fmt.Errorf("%s is %s and %s is %s, but they have series names in common; rename those in one file to join the files on their dates",
				first.path, expected.Frequency(), p.path, actual.Frequency())
		}
	}
	return nil
}

// selectSeries returns the series that Options.Columns names, or else all that have values.
func selectSeries(p *panel.Panel, o *Options, report *Report) (*panel.Panel, error) {
	selected := o.Columns
	if selected == nil {
		var empty []string
		for j, name := range p.Names {
			if o.Matrix || hasValues(p, j) {
				selected = append(selected, name)
			} else {
				empty = append(empty, name)
			}
		}
		if selected == nil {
			return nil, errAllMissing
		}
		if empty != nil {
			report.addNote("left out as empty: %s", formatList(empty))
		}
	}
	if slices.Equal(selected, p.Names) {
		return p, nil
	}
	return p.Select(selected)
}

func hasValues(p *panel.Panel, column int) bool {
	rows, _ := p.Dims()
	for i := range rows {
		if !math.IsNaN(p.Values.At(i, column)) {
			return true
		}
	}
	return false
}
