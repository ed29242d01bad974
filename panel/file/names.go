package file

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/panel"
)

// getHeading returns what a row of the header says of a column.
func (t *table) getHeading(i, j int) string {
	if t.short {
		j--
	}
	if j < 0 {
		return ""
	}
	name := t.unescapeName(t.getText(t.getCell(i, j)))
	if j == 0 && t.dialect.separator != 0 && !strings.HasPrefix(name, "# of ") {
		name = strings.TrimSpace(strings.TrimPrefix(name, "#"))
	}
	if strings.ContainsAny(name, "\r\n") {
		name = strings.Join(strings.Fields(name), " ")
	}
	if strings.HasPrefix(name, "Unnamed: ") || strings.HasPrefix(name, "__index_level_") {
		return ""
	}
	return name
}

// getTitle returns the heading of a column that says it is the time, or that is in the row that names
// the dates, or else the lowest that is no unit.
func (t *table) getTitle(j int) (title string) {
	for _, i := range t.header {
		if heading := t.getHeading(i, j); heading != "" && (title == "" || !isIndexLabel(title) && !isUnit(heading)) {
			title = heading
			if key := t.typical.firstDate; len(t.header) > 1 && key >= 0 && isTimeName(t.getHeading(i, key)) {
				break
			}
		}
	}
	return title
}

// getNames returns the names of the given columns. Of several header rows it takes one that tells them
// all apart: that which names the time or has the codes, or else the lowest that is not of attributes.
// If none tells them apart it joins them, as in AAPL_Close.
func (t *table) getNames(columns []int) ([]string, error) {
	var rows [][]string
	var complete, identifiers []string
	for _, i := range t.header {
		row := make([]string, len(columns))
		for k, j := range columns {
			row[k] = t.getHeading(i, j)
		}
		if len(t.header) > 1 && !slices.Contains(row, "") && findRepeat(row) < 0 {
			if isIndexLabel(t.getLabel(i)) {
				return row, nil
			}
			if isSeriesIDLabel(t.getLabel(i)) && identifiers == nil {
				identifiers = row
			}
			isAttribute := (t.hasAttributeRows || len(t.header) > 2) && t.getLabel(i) != "" || t.getShape(i).count[dateCell] > 0
			if complete == nil || !isAttribute && !slices.ContainsFunc(row, isUnit) {
				complete = row
			}
		}
		if len(t.header) == 1 || slices.ContainsFunc(row, func(name string) bool { return name != row[0] }) {
			rows = append(rows, row)
		}
	}
	if identifiers != nil {
		return identifiers, nil
	}
	if complete != nil {
		return complete, nil
	}
	names := joinHeadings(rows, len(columns), isGroupRow)
	if findRepeat(names) >= 0 {
		names = joinHeadings(rows, len(columns), func([]string) bool { return true })
	}
	if k := findRepeat(names); k >= 0 {
		return nil, fmt.Errorf("columns %d and %d are both named %q", columns[slices.Index(names, names[k])]+1, columns[k]+1, shortenText(names[k]))
	}
	return names, nil
}

func isUnit(text string) bool {
	return strings.IndexAny(text, "([%$-") == 0 || strings.ContainsAny(text, "°€£=") || strings.HasPrefix(text, "in ") ||
		isAmong(strings.ToLower(text), "m s g kg km cm mm ms mv uv hz pa hpa kw kwh m/s ppm usd eur percent pct units degc degf days hours")
}

// isGroupRow reports whether a header row labels groups of columns, each in its first: it starts
// in the first column and is at least half empty. Otherwise its words belong to one column each.
func isGroupRow(row []string) bool {
	return row[0] != "" && 2*len(slices.DeleteFunc(slices.Clone(row), func(text string) bool { return text == "" })) <= len(row)+1
}

// joinHeadings joins the header rows in each column. A heading in an upper row that spansColumns
// accepts also applies to the empty cells on its right.
func joinHeadings(rows [][]string, columnCount int, spansColumns func(row []string) bool) []string {
	parts := make([][]string, columnCount)
	for level, row := range rows {
		isSpanning := level < len(rows)-1 && spansColumns(row)
		heading := ""
		for k, text := range row {
			if text != "" || !isSpanning {
				heading = text
			}
			if heading != "" {
				parts[k] = append(parts[k], heading)
			}
		}
	}
	names := panel.DefaultNames(columnCount)
	for k := range names {
		if len(parts[k]) > 0 {
			names[k] = strings.Join(slices.Compact(parts[k]), "_")
		}
	}
	return names
}

// findRepeat returns the position of the first entry that equals an earlier one, or -1.
func findRepeat[T comparable](entries []T) int {
	observed := make(map[T]bool, len(entries))
	for k, entry := range entries {
		if observed[entry] {
			return k
		}
		observed[entry] = true
	}
	return -1
}

// getCodes returns the file's own transform of the given columns, or nil if it has none.
func (t *table) getCodes(columns []int) []panel.Transform {
	if t.codeRow < 0 {
		return nil
	}
	codes := make([]panel.Transform, len(columns))
	for k, j := range columns {
		if v := t.getNumber(t.getCell(t.codeRow, j)); v >= float64(panel.None) && v <= float64(panel.PercentDiff) && v == math.Trunc(v) {
			codes[k] = panel.Transform(v)
		}
	}
	return codes
}
