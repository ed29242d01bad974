package file

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// records are rows in any order, each with a time, an identifier and some values.
type records struct {
	line        timeline
	count       int
	identifiers []string // of each row; nil for a wide table
	names       []string // of the values
	columns     []int    // of the values in the slice from getRow
	getRow      func(k int) []float64
	describeRow func(k int) string
	// mayShareTimes is set if rows may have one time as long as they have values of different series.
	mayShareTimes bool
}

// pivot returns a series for each identifier and value column, oldest first.
func (rs *records) pivot(duplicates Duplicates, report *Report) (*piece, error) {
	times, firstOfTime := enumerate(rs.count, rs.line.getTimeKey)
	order := list.Range(0, len(firstOfTime))
	slices.SortFunc(order, func(a, b int) int { return rs.line.compare(firstOfTime[a], firstOfTime[b]) })
	rowsByTime := make([]int, len(order))
	for row, time := range order {
		rowsByTime[time] = row
	}
	p := &piece{rows: len(order), line: rs.line.pick(list.Pick(firstOfTime, order)), names: rs.names}
	series := make([]int, rs.count)
	if rs.identifiers != nil {
		unifyIdentifiers(rs.identifiers, times, report)
		var firstOfSeries []int
		series, firstOfSeries = enumerate(rs.count, func(k int) string { return rs.identifiers[k] })
		p.names, p.sources = nameSeries(list.Pick(rs.identifiers, firstOfSeries), rs.names)
	}
	if err := limit.Check(12*float64(p.rows)*float64(len(p.names)), fmt.Sprintf("a table of %d times by %d series", p.rows, len(p.names))); err != nil {
		return nil, err
	}
	p.values = slices.Repeat([]float64{math.NaN()}, p.rows*len(p.names))
	counts := make([]int32, len(p.values))
	var repeats []int
	for k := range rs.count {
		row, first := rs.getRow(k), rowsByTime[times[k]]*len(p.names)+series[k]*len(rs.columns)
		isRepeat := false
		for c, j := range rs.columns {
			if math.IsNaN(row[j]) && (rs.mayShareTimes || duplicates != RejectDuplicates) {
				continue
			}
			counts[first+c]++
			isRepeat = isRepeat || counts[first+c] > 1
			p.values[first+c] = duplicates.combine(p.values[first+c], row[j], counts[first+c])
		}
		if isRepeat {
			repeats = append(repeats, k)
		}
	}
	if repeats != nil && duplicates == RejectDuplicates {
		return nil, rs.newDuplicateError(repeats)
	} else if repeats != nil {
		report.addNote("combined %s with an earlier one of the same time (%s)", formatCount(len(repeats), "row"), duplicates)
	}
	return p, nil
}

// combine returns the aggregate of count values, given that of the earlier ones and the latest value.
func (d Duplicates) combine(aggregate, value float64, count int32) float64 {
	switch {
	case count > 1 && d == SumDuplicates:
		return aggregate + value
	case count > 1 && d == MeanDuplicates:
		return aggregate + (value-aggregate)/float64(count)
	default:
		return value
	}
}

func (rs *records) newDuplicateError(repeats []int) error {
	descriptions := list.Map(repeats, func(k int) string {
		if rs.identifiers == nil {
			return fmt.Sprintf("%s (%s)", rs.line.getLabel(k), rs.describeRow(k))
		}
		return fmt.Sprintf("%s for %s (%s)", rs.line.getLabel(k), shortenText(rs.identifiers[k]), rs.describeRow(k))
	})
	return newDuplicateError(&rs.line, formatList(descriptions))
}

func newDuplicateError(line *timeline, description string) error {
	return option.Errorf("duplicate %s: %s; set %s to sum, mean or last to combine the rows, or %s to the columns that tell them apart",
		line.getNoun(), description, option.Name("Duplicates"), option.Name("ID"))
}

// nameSeries returns the name and source of the series for each identifier and value column.
func nameSeries(identifiers, columnNames []string) (names []string, sources []panel.Source) {
	for _, identifier := range identifiers {
		for _, column := range columnNames {
			name := identifier
			if len(columnNames) > 1 {
				name += "_" + column
			}
			names, sources = append(names, name), append(sources, panel.Source{Identifier: identifier, Column: column})
		}
	}
	return names, sources
}

// unifyIdentifiers gives identifiers that differ only as msft and MSFT do their most frequent
// variant, unless both occur at one time.
func unifyIdentifiers(identifiers []string, times []int, report *Report) {
	variants, firsts := enumerate(len(identifiers), func(k int) string { return identifiers[k] })
	classes, representatives := enumerate(len(firsts), func(variant int) string {
		return strings.TrimSuffix(strings.ToLower(norm.NFKC.String(identifiers[firsts[variant]])), ".")
	})
	if len(representatives) == len(firsts) {
		return
	}
	counts, hasConflict, observed := make([]int, len(firsts)), make([]bool, len(representatives)), map[[2]int]int{}
	for k, variant := range variants {
		class := classes[variant]
		key := [2]int{class, times[k]}
		if other, ok := observed[key]; ok && other != variant {
			hasConflict[class] = true
		}
		observed[key] = variant
		counts[variant]++
		if counts[variant] > counts[representatives[class]] {
			representatives[class] = variant
		}
	}
	names := list.Pick(identifiers, firsts)
	for k, variant := range variants {
		if representative := representatives[classes[variant]]; representative != variant && !hasConflict[classes[variant]] {
			identifiers[k] = names[representative]
			if k == firsts[variant] {
				report.addNote("took %q as %q", shortenText(names[variant]), shortenText(names[representative]))
			}
		}
	}
}
