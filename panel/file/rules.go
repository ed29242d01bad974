package file

import (
	"context"
	"slices"
)

// gridRule completes the cells that a layout leaves implicit, before the table is located.
// Its apply function reports whether the rule matched.
type gridRule struct {
	name  string
	apply func(g *grid) bool
}

var gridRules = []gridRule{
	{"dates split by a space", joinSplitDates},
	{"fiscal years of two digits", expandShortFiscalYears},
	{"years above periods in the header", mergeYearAndPeriodRows},
	{"years and variables in the header", mergeYearAndVariableRows},
	{"date on the first row of each group", fillDownDates},
	{"year on the first row of each year", fillDownYears},
	{"first and last year above the rows", clearYearRangeLines},
}

// reshapeRule rearranges a table whose rows are not times. Its apply function returns the
// rearranged grid, or nil if the rule does not match.
type reshapeRule struct {
	name            string
	apply           func(t *table, o *Options) (*grid, error)
	allowsShortRows bool // a row is a series, which may end early
}

// Each reshape rule is tried once, in this order, on the result of those before it.
var (
	requestedReshapeRules = []reshapeRule{{"transposed as requested", transposeTable, true}}
	inferredReshapeRules  = []reshapeRule{
		{"dates along the header", transposeDatedHeader, false},
		{"a variable and a date in each heading", stackDatedHeadings, false},
		{"a column for each day, month or week of a row", stackDayColumns, true},
		{"a row for each year and a column for each period", stackPeriodColumns, true},
		{"a column of dates for each block", stackDatedBlocks, true},
		{"a series in each row", transposeSeriesRows, true},
	}
)

// indexRule finds the time of each row in some candidate columns, and takes those columns.
// Its find function returns an empty timeline if the rule does not match.
type indexRule struct {
	name string
	find func(r *reader, ctx context.Context, candidates []int) (timeline, error)
}

// listIndexRules returns the rules in order of precedence. The first that matches decides.
func listIndexRules() []indexRule {
	return []indexRule{
		{"index from the file's metadata", (*reader).findMetadataIndex},
		{"a column of dates", (*reader).findDateColumn},
		{"date in several columns", (*reader).findDateParts},
		{"times of day", (*reader).findTimeOfDayColumn},
		{"numeric index", (*reader).findNumericIndex},
		{"start date above the table", (*reader).findStartDate},
	}
}

// readTable turns the first table of a grid into one piece for each run. It overwrites the grid.
func readTable(ctx context.Context, g *grid, o *Options, report *Report) ([]*piece, error) {
	if !g.named {
		clearSideTables(g, o, report)
	}
	for _, rule := range gridRules {
		if !g.named && !o.Matrix && rule.apply(g) {
			report.addRule(rule.name)
		}
	}
	t, err := findTable(g, o.Header, report)
	if formulaErr := g.checkFormulas(t, o); formulaErr != nil {
		return nil, formulaErr
	} else if err != nil {
		return nil, err
	}
	if err := g.inferDecimalMark(t.body); err != nil {
		return nil, err
	}
	if t, err = reshapeTable(t, o); err != nil {
		return nil, err
	}
	r := newReader(t, o)
	p, err := r.findRoles(ctx)
	if err != nil {
		return nil, err
	}
	r.describeRoles(&p)
	return r.readRows(ctx, &p)
}

// reshapeTable applies the reshape rules that match, and checks the lengths of the rows.
func reshapeTable(t *table, o *Options) (*table, error) {
	var rules []reshapeRule
	switch _, indexErr := t.findColumn("Index", o.Index); {
	case o.Transpose:
		rules = requestedReshapeRules
	case !o.Matrix && (o.Index == "" || indexErr != nil): // naming one of the columns as the index keeps the shape
		rules = inferredReshapeRules
	}
	t.describeTable()
	raggedErr := t.checkFields()
	for _, rule := range rules {
		reshaped, err := rule.apply(t, o)
		if err != nil {
			return nil, err
		} else if reshaped == nil {
			continue
		}
		isTruncated := slices.ContainsFunc(t.body, func(i int) bool { return int(t.fields[i]) > t.width })
		if raggedErr != nil && (!rule.allowsShortRows || isTruncated) {
			return nil, raggedErr
		}
		t.report.addRule(rule.name)
		raggedErr = nil
		if t, err = findTable(reshaped, InferHeader, t.report); err != nil {
			return nil, err
		}
	}
	return t, raggedErr
}
