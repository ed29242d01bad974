package file

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
)

// mergeYearAndVariableRows finds a header row of recurring years next to one of variables, such as
// men and women under each year. It writes headings such as "men 1995" into the latter and clears the former.
func mergeYearAndVariableRows(g *grid) bool {
	for i := range min(maxHeaderRow, len(g.fields)-2) {
		for _, rows := range [][2]int{{i, i + 1}, {i + 1, i}} {
			start, headings := g.combineYearsWithVariables(rows[0], rows[1])
			if headings == nil {
				continue
			}
			merged := slices.Clone(g.getRow(i + 1))
			copy(merged[start:], list.Map(headings, g.newCell))
			copy(g.getRow(i+1), merged)
			fill(g.getRow(i), math.NaN())
			return true
		}
	}
	return false
}

// combineYearsWithVariables returns the headings that two rows give the columns from start on. It
// returns nil unless they are distinct, and each has a year and a word that recur. An empty cell repeats the one on its left.
func (g *grid) combineYearsWithVariables(yearRow, variableRow int) (start int, headings []string) {
	start = slices.IndexFunc(g.getRow(yearRow), func(cell float64) bool { return getKind(cell) == numberCell })
	if start < 1 || !isYear(g.getCell(yearRow, start)) {
		return 0, nil
	}
	year, variable := math.NaN(), math.NaN()
	years, variables := map[float64]bool{}, map[string]bool{}
	for j := start; j < max(g.getShape(yearRow).extent, g.getShape(variableRow).extent); j++ {
		if cell := g.getCell(yearRow, j); getKind(cell) != emptyCell {
			year = cell
		}
		if cell := g.getCell(variableRow, j); getKind(cell) != emptyCell {
			variable = cell
		}
		if !isYear(year) || getKind(variable) != wordCell {
			return 0, nil
		}
		years[year], variables[g.getText(variable)] = true, true
		headings = append(headings, g.getText(variable)+" "+g.getText(year))
	}
	if len(years) < minHeaderDates || len(variables) < 2 || len(headings) != len(years)*len(variables) || findRepeat(headings) >= 0 {
		return 0, nil
	}
	return start, headings
}

// datedHeading matches a variable's name and then a date that starts with its year: gdp_1995, Index 2015M01.
var datedHeading = compileLazily(`^(.*\pL.*?)[_ .]((?:1[89]|20)\d\d(?:\D.{1,5})?)$`)

// stackDatedHeadings turns a table with a row for each unit, and a column for each variable and date, into a long one.
func stackDatedHeadings(t *table, o *Options) (*grid, error) {
	if len(t.header) != 1 || t.typical.firstDate >= 0 || getKind(t.getCell(t.body[0], 0)) != wordCell || t.isTimeColumn(0) {
		return nil, nil
	}
	var columns []int
	var variables, dates []string
	for _, j := range t.listNumericColumns(1, t.width) {
		match := datedHeading().FindStringSubmatch(t.getTitle(j))
		if match != nil && classifyText(match[2]) != wordCell {
			columns, variables, dates = append(columns, j), append(variables, match[1]), append(dates, match[2])
		} else if j > maxLabelCount+2*len(columns) {
			return nil, nil
		}
	}
	_, firstDates := enumerate(len(dates), func(k int) string { return dates[k] })
	_, firstVariables := enumerate(len(dates), func(k int) string { return variables[k] })
	if len(firstDates) < minEvenRows || len(columns) != len(firstDates)*len(firstVariables) || !areEvenlySpaced(list.Pick(dates, firstDates)) {
		return nil, nil
	}
	names, err := t.nameRows(o, list.Range(0, columns[0]))
	if err != nil {
		return nil, err
	}
	dateCells := list.Map(dates, t.newCell)
	var cells []datedCell
	for position, i := range t.body {
		for k, j := range columns {
			series := names[position]
			if len(firstVariables) > 1 {
				series += "_" + variables[k]
			}
			cells = append(cells, datedCell{coordinates{i, j}, dateCells[k], j, series})
		}
	}
	t.noteSkippedColumns("date", columns[0], columns)
	return t.stackCells(cells)
}

// areEvenlySpaced reports whether dates, if they are years, have a usual step. The codes of a brain atlas's regions have none.
func areEvenlySpaced(dates []string) bool {
	years := list.Map(dates, func(date string) float64 {
		year, _ := parseLeadingNumber(date)
		return float64(year)
	})
	return len(dates[0]) > len("1995") || classifySteps(years).steady
}
