package file

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// reader gives each column of a table its role: time, identifier, label or series.
type reader struct {
	*table
	options     *Options
	titles      []string     // of every column
	plainTitles []string     // their letters
	counts      [][kinds]int // of each column's cells in the body
	unassigned  []int        // the columns that have no role yet
	order       DateOrder    // that the dates turned out to have
	monthsByRow []uint8      // by row of the grid, the length of its period; nil if all are equal
}

func (t *table) describeTable() {
	switch len(t.header) {
	case 0:
		t.report.addFact("no header")
	case 1:
		if !t.named {
			t.report.addFact("names on %s", t.describeRow(t.header[0]))
		}
	default:
		t.report.addFact("%d header rows from %s", len(t.header), t.describeRow(t.header[0]))
	}
	if t.codeRow >= 0 {
		t.report.addFact("transform codes on %s", t.describeRow(t.codeRow))
	}
	t.report.addFact("data from %s to %s", t.describeRow(t.body[0]), t.describeRow(t.body[len(t.body)-1]))
}

func newReader(t *table, o *Options) *reader {
	r := &reader{table: t, options: o, counts: make([][kinds]int, t.width), titles: make([]string, t.width), plainTitles: make([]string, t.width)}
	for _, i := range t.body {
		for j, cell := range t.getRow(i) {
			if math.IsNaN(cell) {
				r.counts[j][getKind(cell)]++
				r.counts[j][numberCell]--
			}
		}
	}
	for j := range t.width {
		r.counts[j][numberCell] += len(t.body)
		r.titles[j] = t.getTitle(j)
		if r.plainTitles[j] = extractLetters(r.titles[j]); countDigits(r.titles[j]) > 0 { // x1 and t2 are series
			r.plainTitles[j] += "#"
		}
		if r.titles[j] != "" || r.counts[j][emptyCell] < len(t.body) || o.Matrix && j < t.typical.extent {
			r.unassigned = append(r.unassigned, j)
		}
	}
	return r
}

// takeColumn gives column j a role, and returns it.
func (r *reader) takeColumn(j int) int {
	r.unassigned = slices.DeleteFunc(r.unassigned, func(free int) bool { return free == j })
	return j
}

// isRequestedSeries reports whether the options name column j as a series, so that it gets no other role.
func (r *reader) isRequestedSeries(j int) bool {
	return slices.Contains(r.options.Columns, r.titles[j]) || slices.Contains(r.options.Regressors, r.titles[j])
}

// isMostly reports whether most of the cells of a column that are not missing are of a kind.
func (r *reader) isMostly(j int, k kind) bool {
	return 2*r.counts[j][k] > len(r.body)-r.counts[j][emptyCell]-r.counts[j][missingCell]
}

// getColumn returns the numbers in some rows of a column, and NaN for other cells.
func (t *table) getColumn(j int, rows []int) []float64 {
	values := make([]float64, len(rows))
	for k, i := range rows {
		values[k] = t.getNumber(t.getCell(i, j))
	}
	return values
}

// findColumn returns the column that the option field names by its title or its number.
func (t *table) findColumn(field, name string) (int, error) {
	if name != "" {
		titles := list.Map(list.Range(0, t.width), t.getTitle)
		if found, err := panel.Find(titles, []string{name}); err == nil {
			return found[0], nil
		}
	}
	if n, length := parseLeadingNumber(name); length == len(name) && n >= 1 && n <= t.width {
		return n - 1, nil
	}
	return 0, &option.Error{Field: field, Value: strconv.Quote(name), Constraint: fmt.Sprintf("must be the name of a column, or its number from 1 to %d", t.width)}
}

func (t *table) findColumns(field string, names []string) (columns []int, err error) {
	for _, name := range names {
		j, err := t.findColumn(field, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(columns, j) {
			columns = append(columns, j)
		}
	}
	return columns, nil
}

// columnRoles is what each column of a table is for.
type columnRoles struct {
	line        timeline
	runColumns  []int
	identifiers []int // of the series, in a long table
	columns     []int // of values
	names       []string
}

// isUnmarked reports whether nothing but their order tells the rows apart.
func (p *columnRoles) isUnmarked() bool {
	return p.line.isEmpty() && p.runColumns == nil
}

func (r *reader) findRoles(ctx context.Context) (p columnRoles, err error) {
	if err = r.takeStatedColumns(&p); err != nil {
		return p, err
	}
	if p.line, err = r.findTimeline(ctx); err != nil {
		return p, err
	}
	isIdentifierStated := p.identifiers != nil || isNone(r.options.ID)
	if !r.options.Matrix {
		if p.runColumns, err = r.findRunColumns(&p.line); err != nil {
			return p, err
		}
		if !isIdentifierStated {
			p.identifiers = r.findIdentifiers(&p)
		} else if p.identifiers != nil && !p.line.isOrdered() {
			p.line = r.numberRowsBySeries(&p)
		}
	}
	if p.isUnmarked() {
		p.line = r.takeLabels()
	}
	if p.columns == nil {
		p.columns = r.findValueColumns(p.identifiers)
	}
	if len(p.line.Times) == 0 && len(p.columns) > 1 && p.runColumns == nil && !isIdentifierStated && r.options.Runs != none {
		p.runColumns, p.identifiers = p.identifiers, nil // subjects, each on its own clock
	}
	if len(p.columns) == 0 {
		return p, option.Errorf("it has no columns of numbers beside its index; if that is a series, set %s to none", option.Name("Index"))
	}
	if p.names, err = r.getNames(p.columns); err == nil && p.identifiers == nil && r.options.Columns != nil {
		// Selecting before the cells are checked lets the other columns hold anything.
		p.columns, p.names, err = r.selectColumns(p.columns, p.names)
	}
	return p, err
}

// takeStatedColumns takes the identifier and value columns that the options or else the metadata state.
func (r *reader) takeStatedColumns(p *columnRoles) (err error) {
	p.identifiers, p.columns = r.identifierColumns, r.valueColumns
	if j := slices.Index(r.plainTitles, "obsvalue"); j >= 0 && !r.options.Matrix {
		r.report.addRule("SDMX")
		p.columns = []int{j}
	}
	if len(r.options.ID) > 0 && !isNone(r.options.ID) && !r.isTransposed {
		if p.identifiers, err = r.findColumns("ID", r.options.ID); err != nil {
			return err
		}
	}
	if len(r.options.Value) > 0 {
		if p.columns, err = r.findColumns("Value", r.options.Value); err != nil {
			return err
		}
		slices.Sort(p.columns)
	}
	for _, j := range slices.Concat(p.identifiers, p.columns) {
		if !slices.Contains(r.unassigned, j) && slices.Contains(p.identifiers, j) && slices.Contains(p.columns, j) {
			return &option.Error{Field: "Value", Value: strconv.Quote(r.titles[j]), Constraint: "must not be in {ID} too"}
		}
		r.takeColumn(j)
	}
	if r.options.Matrix { // its rows are not pivoted
		p.identifiers = nil
	}
	return nil
}

// selectColumns returns the columns that Options.Columns names, and their names, in the file's order.
func (r *reader) selectColumns(columns []int, names []string) ([]int, []string, error) {
	requested := r.options.Columns
	if r.options.isOneOfSeveral {
		requested = slices.DeleteFunc(slices.Clone(requested), func(name string) bool {
			_, err := panel.Find(names, []string{name})
			return err != nil
		})
		if len(requested) == 0 {
			return columns, names, nil
		}
	}
	found, err := panel.Find(names, requested)
	slices.Sort(found)
	found = slices.Compact(found)
	return list.Pick(columns, found), list.Pick(names, found), err
}

func (r *reader) describeRoles(p *columnRoles) {
	if p.line.Name != "" {
		r.report.addFact("index in column %s", shortenText(p.line.Name))
	}
	if p.runColumns != nil {
		r.report.addRule("runs marked by a column")
		r.report.addFact("a run for each %s", formatList(list.Pick(r.titles, p.runColumns)))
	}
	if p.identifiers != nil {
		r.report.addFact("long layout, with series named by %s", formatList(list.Pick(r.titles, p.identifiers)))
		r.report.addRule("long table")
	} else if r.locateCell == nil {
		r.report.addRule("a series in each column")
	}
}

// takeLabels takes a first column of words as the rows' labels.
func (r *reader) takeLabels() timeline {
	if len(r.unassigned) == 0 || r.unassigned[0] != 0 || !r.isText(0) {
		return timeline{}
	}
	if !r.options.Matrix {
		r.report.addNote("the first column holds no dates that are known (%s), so rows are taken in the file's order", shortenText(r.getText(r.getCell(r.body[0], 0))))
	}
	return timeline{panel.Index{Name: r.titles[r.takeColumn(0)], Texts: r.getKeys([]int{0}, r.body)}}
}

// isText reports whether a column is plainly not a series. One with a fair share of numbers is a series with corrupt cells.
func (r *reader) isText(j int) bool {
	c := r.counts[j]
	return c[wordCell]+c[dateCell]+c[clockCell] > 9*c[numberCell]
}

// isLabel reports whether a column of numbers only labels the rows: the metadata says so, or it is constant and
// is named as an identifier or stands beside a column named value, or it marks runs that are to be ignored.
func (r *reader) isLabel(j int) bool {
	if r.isRequestedSeries(j) || r.options.Index == none || r.counts[j][numberCell] == 0 {
		return false
	}
	isAttribute := func() bool {
		return r.hasIdentifierName(j) || isSiteAttributeName(r.titles[j]) || r.plainTitles[j] != "value" && slices.Contains(r.plainTitles, "value")
	}
	return slices.Contains(r.indexColumns, j) ||
		!r.options.Matrix && (r.isConstant(j) && isAttribute() || r.hasRunName(j) && r.options.Runs == none && r.mayIdentify(j))
}

// isMarginal reports whether column j lies beyond the header and is mostly empty, like a calculation beside the data.
func (r *reader) isMarginal(j int) bool {
	return r.titles[j] == "" && len(r.header) > 0 && !r.named && 2*r.counts[j][emptyCell] > len(r.body) &&
		!slices.ContainsFunc(r.titles[j:], func(title string) bool { return title != "" })
}

// findValueColumns returns the unassigned columns that hold series, given the identifiers of a long table.
func (r *reader) findValueColumns(identifiers []int) (columns []int) {
	var texts, labels, marginal []string
	for _, j := range r.unassigned {
		title := cmp.Or(r.titles[j], fmt.Sprint("column ", j+1))
		switch {
		case r.isText(j):
			texts = append(texts, title)
		case r.isLabel(j):
			labels = append(labels, title)
		case r.isMarginal(j):
			marginal = append(marginal, title)
		default:
			columns = append(columns, j)
		}
	}
	if texts != nil && r.options.Columns == nil {
		r.report.addNote("left out as text: %s", formatList(texts))
	}
	if labels != nil && r.options.Columns == nil {
		r.report.addNote("left out as labels: %s", formatList(labels))
	}
	if marginal != nil {
		r.report.addNote("left out as unnamed and mostly empty: %s", formatList(marginal))
	}
	if identifiers != nil {
		return r.dropAttributes(identifiers, columns)
	}
	return columns
}
