package file

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/stats"
)

// periodGrid locates the values of a table with a row for each year and a column for each month or quarter.
type periodGrid struct {
	columns     []int // in the file's order
	firstMonths []int // of each column's period, from 1
	monthCount  uint8 // in a period
}

// stackPeriodColumns turns a table with a row for each year and a column for each month or quarter
// into one with a row for each period. The other columns before the periods are kept, as identifiers.
func stackPeriodColumns(t *table, o *Options) (*grid, error) {
	const maxWidth = 40 // twelve months, with seasons, totals and labels
	if t.width > maxWidth {
		return nil, nil
	}
	periods, err := t.findPeriodGrid(o)
	if periods == nil || slices.ContainsFunc(periods.columns, func(j int) bool { return slices.Contains(o.Columns, t.getTitle(j)) }) {
		return nil, err
	}
	yearColumn, years := t.findRowYears(periods.columns[0])
	if years == nil {
		return nil, nil
	}
	for k, i := range t.body {
		if int(t.fields[i]) <= slices.Max(periods.columns) && years[k] != slices.Max(years) { // only the current year may end early
			return nil, t.newRaggedRowError(i)
		}
	}
	labels := slices.DeleteFunc(list.Range(0, periods.columns[0]), func(j int) bool {
		return j == yearColumn || len(slices.Compact(t.getKeys([]int{j}, t.body))) == 1
	})
	periodCount := len(periods.columns)
	g, err := newNamedGrid(len(t.body)*periodCount, append(list.Map(labels, t.getTitle), "date", "value"), t.grid)
	if err != nil {
		return nil, err
	}
	dateColumn, valueColumn := len(labels), len(labels)+1
	g.valueColumns = []int{valueColumn}
	g.locateCell = func(i, j int) (*table, int, int) {
		sourceColumns := slices.Concat(labels, []int{yearColumn, periods.columns[(i-1)%periodCount]})
		return t, t.body[(i-1)/periodCount], sourceColumns[j]
	}
	fiscal := t.newFiscalYear(yearColumn, periods.getFirstMonth())
	for k, i := range t.body {
		for p, j := range periods.columns {
			date := fiscal.toCalendar(timestamp{year: int32(years[k]), month: int32(periods.firstMonths[p]), day: 1})
			row := g.getRow(1 + k*periodCount + p)
			copy(row, list.Pick(t.getRow(i), labels))
			row[dateColumn] = g.newCell(getDateFormat(periods.monthCount).Format(date.toTime()))
			row[valueColumn] = t.getCell(i, j)
		}
	}
	t.noteSkippedColumns("period", periods.columns[0], periods.columns)
	return g, nil
}

// noteSkippedColumns lists the titled columns from start on that are not among kept, which each hold one noun.
func (t *table) noteSkippedColumns(noun string, start int, kept []int) {
	var skipped []string
	for j := start; j < t.width; j++ {
		if !containsSorted(kept, j) && t.getTitle(j) != "" {
			skipped = append(skipped, t.getTitle(j))
		}
	}
	if skipped != nil {
		t.report.addNote("left out as not a %s: %s", noun, formatList(skipped))
	}
}

// getFirstMonth returns the month in which a row starts: January, unless the columns are the months of a fiscal year in order.
func (p *periodGrid) getFirstMonth() int {
	for k, month := range p.firstMonths {
		if p.monthCount != 1 || (month-1) != (p.firstMonths[0]-1+k)%12 {
			return 1
		}
	}
	return p.firstMonths[0]
}

// findRowYears returns the first column before end with a year or a fiscal year in each row, and those years.
func (t *table) findRowYears(end int) (column int, years []float64) {
	for j := range end {
		getYear := func(i int) float64 {
			if s, ok := parseFiscalPeriod(t.getText(t.getCell(i, j))); ok && s.months == 12 {
				return float64(s.year)
			}
			return t.getNumber(t.getCell(i, j))
		}
		if !isYear(getYear(t.body[0])) {
			continue
		}
		years = list.Map(t.body, getYear)
		if areIntegersIn(years, minYear, maxYear) {
			return j, years
		}
	}
	return -1, nil
}

// findPeriodGrid returns the columns of the months or quarters, or nil if there are none.
func (t *table) findPeriodGrid(o *Options) (*periodGrid, error) {
	switch titles := list.Map(list.Range(1, t.width), t.getTitle); {
	case len(t.header) == 0:
		return t.findUntitledMonths(o)
	case slices.Equal(titles, []string{"1", "2", "3", "4"}):
		return t.confirmPeriods(&periodGrid{columns: list.Range(1, 5), firstMonths: []int{1, 4, 7, 10}, monthCount: 3}, o)
	default:
		return t.findNamedPeriods(), nil
	}
}

// findNamedPeriods returns the columns named for the twelve months or else the four quarters, or nil
// if there are none or they do not make up most of the table.
func (t *table) findNamedPeriods() *periodGrid {
	titles := list.Map(list.Range(0, t.width), t.getTitle)
	if start := findMonthInitials(titles); start >= 0 {
		return newMonthGrid(start)
	}
	for _, monthCount := range []uint8{1, 3} {
		periods := &periodGrid{monthCount: monthCount}
		for j, title := range titles {
			if period, ok := parseTimestamp(formatPeriod(minYear, title)); ok && period.months == monthCount {
				periods.columns, periods.firstMonths = append(periods.columns, j), append(periods.firstMonths, int(period.month))
			}
		}
		count := len(periods.columns)
		if count*int(monthCount) == 12 && findRepeat(periods.firstMonths) < 0 && t.width-periods.columns[0] < 2*count {
			return periods
		}
	}
	return nil
}

// newMonthGrid returns January to December in the columns from start on.
func newMonthGrid(start int) *periodGrid {
	return &periodGrid{columns: list.Range(start, start+12), firstMonths: list.Range(1, 13), monthCount: 1}
}

// overlappingSeasons are the three-month seasons that are centered on January to December.
const overlappingSeasons = "DJF JFM FMA MAM AMJ MJJ JJA JAS ASO SON OND NDJ"

// findMonthInitials returns the index of the first of twelve titles that are the months' initials, or
// overlappingSeasons. It returns -1 if there are none.
func findMonthInitials(titles []string) int {
	for start := range len(titles) - 11 {
		switch strings.ToUpper(strings.Join(titles[start:start+12], " ")) {
		case "J F M A M J J A S O N D", overlappingSeasons:
			return start
		}
	}
	return -1
}

// findUntitledMonths finds the months in a table without a header: twelve numbers after a year, and perhaps their mean or sum.
func (t *table) findUntitledMonths(o *Options) (*periodGrid, error) {
	start := t.getExtent() - 12
	if start > 1 && t.hasAnnualSummary(start-1) {
		start--
	}
	if start < 1 {
		return nil, nil
	}
	return t.confirmPeriods(newMonthGrid(start), o)
}

// confirmPeriods returns periods if its columns follow a column of years and hold one series. No name
// says that they do, so they could be annual series, and only their values can tell.
func (t *table) confirmPeriods(periods *periodGrid, o *Options) (*periodGrid, error) {
	start, count := periods.columns[0], len(periods.columns)
	yearColumn, years := t.findRowYears(start)
	if yearColumn != start-1 || !classifySteps(years).steady {
		return nil, nil
	}
	noun := map[int]string{12: "months", 4: "quarters"}[count]
	// Adjacent periods differ little more than adjacent years do, unless the series is seasonal.
	const maxPeriodRatio, minSeriesRatio = 1.5, 20
	alongRows, downColumns := t.measureDifferences(periods.columns)
	switch {
	case o.Index != "" || alongRows <= maxPeriodRatio*downColumns || count == 12 && t.hasSmoothSeason(periods.columns):
		t.report.addNote("took the %d numbers after each year as its %s; setting %s to %d makes them series", count, noun, option.Name("Index"), start)
		return periods, nil
	case alongRows > minSeriesRatio*downColumns:
		return nil, nil
	default:
		return nil, option.Errorf("the %d numbers after each year may be %s or series: set %s to date if they are %s, or to %d if they are series",
			count, noun, option.Name("Index"), noun, start)
	}
}

// hasAnnualSummary reports whether, in most rows, the twelve values from column start on are followed by their mean or sum.
func (t *table) hasAnnualSummary(start int) bool {
	matchCount := 0
	for _, i := range t.body {
		sum, magnitude := 0.0, 0.0
		for _, cell := range t.getRow(i)[start : start+12] {
			sum += t.getNumber(cell)
			magnitude += math.Abs(t.getNumber(cell))
		}
		const relativeTolerance = 0.02 // months differ in length
		summary := t.getNumber(t.getCell(i, start+12))
		_, decimals, _ := strings.Cut(strconv.FormatFloat(summary, 'f', -1, 64), ".")
		tolerance := relativeTolerance*magnitude + 12*math.Pow10(-max(1, len(decimals)))/2
		if math.Abs(summary-sum) <= tolerance || math.Abs(12*summary-sum) <= tolerance {
			matchCount++
		}
	}
	return 4*matchCount > 3*len(t.body)
}

// hasSmoothSeason reports whether the medians of the columns rise and fall with the year, so that
// their circular autocorrelation is high. It is 0.87 for a sine wave, and about -0.1 ± 0.27 for unrelated series.
func (t *table) hasSmoothSeason(columns []int) bool {
	const minAutocorrelation = 0.55
	medians := list.Map(columns, func(j int) float64 {
		return stats.Median(slices.DeleteFunc(t.getColumn(j, t.body), math.IsNaN))
	})
	return stat.Correlation(medians, append(slices.Clone(medians[1:]), medians[0]), nil) > minAutocorrelation
}

// clearYearRangeLines handles NOAA's layout of monthly indexes: a line with the first and last year,
// a row for each year, a line with the missing value's code, and remarks. It applies the code and clears those lines.
func clearYearRangeLines(g *grid) bool {
	const rowLength = 13
	if len(g.fields) < 3 || g.width < rowLength || g.getShape(0).extent != 2 || !areIntegersIn(g.getRow(0)[:2], minYear, maxYear) {
		return false
	}
	firstYear, lastYear := g.getCell(0, 0), g.getCell(0, 1)
	end := 2 + int(lastYear-firstYear)
	if end < 2 || end > len(g.fields) || g.getCell(1, 0) != firstYear || g.getCell(end-1, 0) != lastYear || g.getShape(1).extent != rowLength {
		return false
	}
	if end < len(g.fields) && g.getShape(end).extent == 1 {
		code := g.getCell(end, 0)
		for k, cell := range g.cells {
			if cell == code {
				g.cells[k] = g.newCell("NA")
			}
		}
	}
	fill(g.getRow(0), math.NaN())
	fill(g.cells[end*g.width:], math.NaN())
	return true
}
