package file

import (
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// mayIdentify reports whether a column could say whose row each is: words or integers that recur.
func (r *reader) mayIdentify(j int) bool {
	c := r.counts[j]
	if c[emptyCell] > 0 || c[wordCell] == 0 && !areIntegersIn(r.getColumn(j, r.body), math.Inf(-1), math.Inf(1)) {
		return false
	}
	_, firsts := r.getLevels(j)
	return 2*len(firsts) <= len(r.body) || c[wordCell] > 0 && len(firsts) < len(r.body)
}

func (r *reader) hasRunName(j int) bool {
	return isAmong(strings.TrimSuffix(r.plainTitles[j], "id"), runNames)
}

func (r *reader) hasIdentifierName(j int) bool {
	return isAmong(r.plainTitles[j], identifierNames) || r.hasRunName(j) || slices.Contains(r.indexColumns, j)
}

// findRunColumns takes the columns that say which run or subject a row belongs to.
func (r *reader) findRunColumns(line *timeline) (columns []int, err error) {
	if r.options.Runs == none {
		return nil, nil
	} else if r.options.Runs != "" {
		j, err := r.findColumn("Runs", r.options.Runs)
		return []int{r.takeColumn(j)}, err
	}
	for _, j := range slices.Clone(r.unassigned) {
		isNamed := r.hasRunName(j) && !r.isTopicColumn(j, line)
		if !isNamed && (line.isOrdered() || !r.isMostly(j, wordCell)) || r.isRequestedSeries(j) || !r.mayIdentify(j) {
			continue
		}
		levels, firsts := r.getLevels(j)
		blocks := countBlocks(levels)
		if 3*blocks <= len(r.body) && (isNamed || blocks == len(firsts) && blocks > 1) || isNamed && line.isOrdered() && line.hasRepeats(list.Range(0, len(r.body))) {
			columns = append(columns, r.takeColumn(j))
		}
	}
	return columns, nil
}

// isTopicColumn reports whether a column named subject says what is measured, as in the OECD's
// tables, and not who: the table is dated, and has other such dimensions or is in months or longer periods.
func (r *reader) isTopicColumn(j int, line *timeline) bool {
	if r.plainTitles[j] != "subject" || len(line.Times) == 0 || !r.isMostly(j, wordCell) {
		return false
	}
	isOfficial := slices.ContainsFunc(r.plainTitles, func(name string) bool { return isAmong(name, dimensionNames) })
	return slices.ContainsFunc(r.plainTitles, func(name string) bool { return isAmong(name, "value obsvalue") }) && (isOfficial || line.Calendar.DateFormat != "")
}

// findIdentifiers takes the columns that tell apart the series of a long table. It finds none in a wide table.
func (r *reader) findIdentifiers(p *columnRoles) []int {
	if !p.line.isOrdered() {
		return nil
	}
	if p.line.hasRepeats(list.Range(0, len(r.body))) {
		r.fillDownIdentifiers()
		if columns := r.takeDistinguishingColumns(p); columns != nil {
			return columns
		}
	}
	return r.takeBlockIdentifier(p)
}

// takeDistinguishingColumns takes, one at a time, the column that tells apart most rows of one time and run.
func (r *reader) takeDistinguishingColumns(p *columnRoles) (columns []int) {
	refine := func(groups []int, by ...int) ([]int, int) {
		levels, firsts := r.getLevels(by...)
		return crossLevels(groups, levels, len(firsts))
	}
	groups, times := enumerate(len(r.body), p.line.getTimeKey)
	distinct := len(times)
	if p.runColumns != nil {
		groups, distinct = refine(groups, p.runColumns...)
	}
	candidates := slices.DeleteFunc(slices.Clone(r.unassigned), func(j int) bool {
		isFrequency := r.monthsByRow != nil && isAmong(r.plainTitles[j], "freq frequency")
		return isFrequency || !r.mayIdentify(j) || !r.isMostly(j, wordCell) && !r.isIntegerKey(j, &p.line, len(times))
	})
	slices.SortStableFunc(candidates, func(a, b int) int { return min(1, r.counts[b][wordCell]) - min(1, r.counts[a][wordCell]) })
	hasCoordinates := false
	for 10*(len(r.body)-distinct) >= len(r.body) || distinct < len(r.body) && columns != nil {
		best, bestGroups, maxDistinct := -1, groups, distinct+distinct/20
		for _, j := range candidates {
			if slices.Contains(columns, j) || len(r.unassigned)+len(p.columns) <= 1 {
				continue
			}
			if refined, count := refine(groups, j); count > maxDistinct {
				best, bestGroups, maxDistinct = j, refined, count
			}
			if maxDistinct >= len(r.body) {
				break
			}
		}
		if best < 0 && hasCoordinates {
			break
		} else if best < 0 {
			candidates = slices.DeleteFunc(slices.Clone(r.unassigned), func(j int) bool { return !r.isCoordinate(j, len(times)) })
			hasCoordinates = true
			continue
		}
		columns, groups, distinct = append(columns, r.takeColumn(best)), bestGroups, maxDistinct
	}
	slices.Sort(columns)
	return columns
}

// isCoordinate reports whether a column of fractions or dates, such as a maturity or a latitude, is a
// dimension of a complete table: each of its values occurs equally often, and at all of timeCount times.
func (r *reader) isCoordinate(j, timeCount int) bool {
	if r.counts[j][numberCell] < len(r.body) && r.counts[j][dateCell] < len(r.body) || timeCount < 2 {
		return false
	}
	levels, firsts := r.getLevels(j)
	return len(levels)%(len(firsts)*timeCount) == 0 && isBalanced(levels, len(firsts))
}

// takeBlockIdentifier takes the identifier of series that share few times or none. Each has one block
// of rows. The column is named as an identifier, or holds words and time restarts with some block.
func (r *reader) takeBlockIdentifier(p *columnRoles) []int {
	const minBlockLength = 3
	for _, j := range r.unassigned {
		isNamed := r.hasIdentifierName(j)
		if !isNamed && !r.isMostly(j, wordCell) || r.isRequestedSeries(j) || len(r.unassigned)+len(p.columns) <= 1 || p.runColumns != nil || !r.mayIdentify(j) {
			continue
		}
		levels, firsts := r.getLevels(j)
		if len(firsts) == 1 || countBlocks(levels) != len(firsts) || minBlockLength*len(firsts) > len(r.body) {
			continue
		}
		direction := p.line.compare(1, 0)
		isRestart := func(k int) bool { return p.line.compare(k, k-1) != direction }
		if isNamed && !r.hasRunName(j) || slices.ContainsFunc(firsts[1:], isRestart) {
			return []int{r.takeColumn(j)}
		}
	}
	return nil
}

// fillDownIdentifiers repeats the identifiers before the index that are written only on their first row.
func (r *reader) fillDownIdentifiers() {
	end := r.typical.firstDate
	if end < 0 {
		end = slices.IndexFunc(r.getRow(r.typicalRow), func(cell float64) bool { return getKind(cell) == numberCell })
	}
	for _, j := range r.unassigned {
		if j >= end || !r.isText(j) || getKind(r.getCell(r.body[0], j)) != wordCell {
			continue
		}
		for k, i := range r.body {
			if getKind(r.getCell(i, j)) == emptyCell {
				r.getRow(i)[j] = r.getCell(r.body[k-1], j)
				r.counts[j][emptyCell]--
				r.counts[j][wordCell]++
			}
		}
	}
}

// isIntegerKey reports whether a column of integers is an identifier rather than a measurement: it
// is named so, or has one block for each value, or changes only where time restarts, or has each
// value equally often and at every time, or orders the rows of each time.
func (r *reader) isIntegerKey(j int, line *timeline, timeCount int) bool {
	if name := r.plainTitles[j]; r.hasIdentifierName(j) || strings.HasSuffix(name, "id") || strings.HasSuffix(name, "code") {
		return true
	}
	levels, firsts := r.getLevels(j)
	direction := line.compare(1, 0)
	changesAtRestarts := direction != 0
	for k := 1; k < len(levels) && changesAtRestarts; k++ {
		changesAtRestarts = levels[k] == levels[k-1] || line.compare(k, k-1) != direction
	}
	return changesAtRestarts || countBlocks(levels) == len(firsts) || isBalanced(levels, len(firsts)) && len(levels)%(len(firsts)*timeCount) == 0 ||
		r.isSortKeyWithinTime(j, line)
}

// isSortKeyWithinTime reports whether column j never falls, and often rises, between adjacent rows
// that agree in their time and in the unassigned columns before j.
func (r *reader) isSortKeyWithinTime(j int, line *timeline) bool {
	const minRiseCount = 10
	earlier, riseCount := r.unassigned[:slices.Index(r.unassigned, j)], 0
	for k := 1; k < len(r.body); k++ {
		if line.compare(k, k-1) != 0 || !r.hasSameCells(earlier, r.body[k], r.body[k-1]) {
			continue
		}
		if step := r.getNumber(r.getCell(r.body[k], j)) - r.getNumber(r.getCell(r.body[k-1], j)); step < 0 {
			return false
		} else if step > 0 {
			riseCount++
		}
	}
	return riseCount >= minRiseCount
}

// dropAttributes leaves out the columns of a long table that are empty or only describe each identifier, such as a latitude.
func (r *reader) dropAttributes(identifiers, columns []int) []int {
	if len(columns) == 1 {
		return columns
	}
	levels, firsts := r.getLevels(identifiers...)
	var dropped []string
	varying := slices.DeleteFunc(slices.Clone(columns), func(j int) bool {
		for k, i := range r.body {
			if r.counts[j][numberCell] > 0 && r.getNumber(r.getCell(i, j)) != r.getNumber(r.getCell(r.body[firsts[levels[k]]], j)) {
				return false
			}
		}
		dropped = append(dropped, r.titles[j])
		return true
	})
	if len(varying) == 0 || len(dropped) == 0 {
		return columns
	}
	r.report.addNote("left out as empty or constant for each series: %s", formatList(dropped))
	return varying
}

// numberRowsBySeries returns the timeline of a long table without times: each series' rows count from 1.
func (r *reader) numberRowsBySeries(p *columnRoles) timeline {
	levels, firsts := r.getLevels(slices.Concat(p.runColumns, p.identifiers)...)
	counts, numbers := make([]float64, len(firsts)), make([]float64, len(levels))
	for k, level := range levels {
		counts[level]++
		numbers[k] = counts[level]
	}
	return timeline{panel.Index{Numbers: numbers}}
}
