package file

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/panel"
)

// findTimeline finds the columns that say when each row was observed, and takes them out of the unassigned ones.
func (r *reader) findTimeline(ctx context.Context) (line timeline, err error) {
	candidates, err := r.listIndexCandidates()
	if err != nil {
		return line, err
	}
	for _, rule := range listIndexRules() {
		if line, err = rule.find(r, ctx, candidates); err != nil {
			return line, err
		}
		if !line.isEmpty() {
			if r.locateCell == nil { // a reshape rule has already said where the index is
				r.report.addRule(rule.name)
			}
			break
		}
	}
	if len(candidates) > 0 {
		r.dropOtherIndexes(line.Times)
	}
	return line, nil
}

func (r *reader) listIndexCandidates() ([]int, error) {
	switch r.options.Index {
	case none:
		return nil, nil
	case "":
		return slices.DeleteFunc(slices.Clone(r.unassigned), func(j int) bool { return r.isRequestedSeries(j) && r.isMostly(j, numberCell) }), nil
	default:
		j, err := r.findColumn("Index", r.options.Index)
		return []int{j}, err
	}
}

// findMetadataIndex reads the columns that the format marks as the index. Unless they hold dates,
// they give way to a date or time in another column: a pandas index may be an identifier or a row number.
func (r *reader) findMetadataIndex(ctx context.Context, candidates []int) (timeline, error) {
	marked := slices.DeleteFunc(slices.Clone(r.indexColumns), func(j int) bool { return !slices.Contains(candidates, j) })
	if r.options.Index != "" || len(marked) == 0 {
		return timeline{}, nil
	}
	for _, find := range []func(context.Context, []int) (timeline, error){r.findDateColumn, r.findDateParts, r.findTimeOfDayColumn} {
		if line, err := find(ctx, marked); err != nil || !line.isEmpty() {
			return line, err
		}
	}
	isTime := func(j int) bool {
		return isTimeName(r.titles[j]) || r.isMostly(j, dateCell) && !isSecondaryDateName(r.titles[j])
	}
	if !slices.ContainsFunc(marked, isTime) && slices.ContainsFunc(candidates, isTime) {
		return timeline{}, nil
	}
	line, err := r.buildNumericTimeline(marked, false)
	if last := marked[len(marked)-1]; err == nil && line.isEmpty() && r.titles[last] != "" && classifySteps(r.getColumn(last, r.body)).monotone {
		return r.buildNumericTimeline([]int{last}, true)
	}
	return line, err
}

// findDateColumn reads the column of dates that is most likely the time of observation. A date that
// is constant, or named like a release date, gives way to a numeric column named as a date or year.
func (r *reader) findDateColumn(ctx context.Context, candidates []int) (timeline, error) {
	const named, unnamed, secondary = 0, 1, 2
	getRank := func(j int) int {
		switch {
		case isSecondaryDateName(r.titles[j]) || r.isConstant(j):
			return secondary
		case isDateName(r.plainTitles[j]):
			return named
		default:
			return unnamed
		}
	}
	dateColumns := slices.DeleteFunc(slices.Clone(candidates), func(j int) bool { return !r.isMostly(j, dateCell) })
	if len(dateColumns) == 0 {
		return timeline{}, nil
	}
	best := slices.MinFunc(dateColumns, func(a, b int) int { return getRank(a) - getRank(b) })
	isNumericDate := func(j int) bool {
		name := r.plainTitles[j]
		return (isDateName(name) || isAmong(name, yearNames) || name == "time") && r.isMostly(j, numberCell) && parseNumericDates(r.getColumn(j, r.body), true) != nil && !r.isConstant(j)
	}
	if getRank(best) == secondary && slices.ContainsFunc(candidates, isNumericDate) {
		return timeline{}, nil
	}
	return r.readDateColumn(ctx, best)
}

// isConstant reports whether column j has the same text in each of several rows.
func (t *table) isConstant(j int) bool {
	first := t.getText(t.getCell(t.body[0], j))
	return len(t.body) > 1 && !slices.ContainsFunc(t.body, func(i int) bool { return t.getText(t.getCell(i, j)) != first })
}

// readDateColumn reads a column of dates, with the time of day from another column if there is one.
func (r *reader) readDateColumn(ctx context.Context, j int) (timeline, error) {
	r.takeColumn(j)
	if r.options.Matrix && r.options.From == "" && r.options.To == "" {
		return timeline{panel.Index{Name: r.titles[j], Texts: r.getKeys([]int{j}, r.body)}}, nil
	}
	timestamps := make([]timestamp, len(r.body))
	err := r.forEachRow(ctx, func(k, i int) error {
		var ok bool
		if timestamps[k], ok = parseTimestamp(r.getText(r.getCell(i, j))); ok {
			return nil
		}
		year := r.getNumber(r.getCell(i, j))
		if !isYear(year) {
			return r.newCellError(i, j, "is not a date")
		}
		timestamps[k] = newYearTimestamp(int32(year))
		return nil
	})
	if err != nil {
		return timeline{}, err
	}
	line, err := r.buildDatedTimeline(r.titles[j], timestamps, j)
	if err == nil && slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.clock != 0 }) {
		line.Calendar.Zone = r.zonesByColumn[j]
	}
	return line, err
}

// forEachRow calls f on every core with each position in the body and its row in the grid.
func (t *table) forEachRow(ctx context.Context, f func(k, i int) error) error {
	const cellsInTask = 1 << 15
	size := max(1, cellsInTask/t.width)
	return parallel.Try(ctx, (len(t.body)+size-1)/size, func(_, task int) error {
		for k := task * size; k < min(len(t.body), (task+1)*size); k++ {
			if err := f(k, t.body[k]); err != nil {
				return err
			}
		}
		return nil
	})
}

// buildDatedTimeline completes the timestamps that came from column j, and resolves them.
func (r *reader) buildDatedTimeline(name string, timestamps []timestamp, j int) (timeline, error) {
	if system := dateWeeks(timestamps); system != "" {
		r.report.addRule(system)
	}
	if dateFiscalYears(timestamps) {
		r.report.addRule("fiscal years, labeled by the year in which they start")
		r.addFiscalPeriods(timestamps, j)
	}
	if err := r.addClock(timestamps); err != nil {
		return timeline{}, err
	}
	line := timeline{panel.Index{Name: name, Calendar: panel.Calendar{DateFormat: resolvePeriods(timestamps)}}}
	r.recordPeriodLengths(timestamps)
	var err error
	line.Times, r.order, err = resolveTimestamps(timestamps, r.options.Dates)
	if bad, ok := errors.AsType[*timestampError](err); ok {
		return line, r.newCellError(r.body[bad.position], j, bad.format, bad.args...)
	}
	if r.order != InferOrder && slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.isOrderAmbiguous }) {
		r.report.addFact("dates are read %s first", []string{DayFirst: "day", MonthFirst: "month", yearFirst: "year"}[r.order])
	}
	return line, err
}

// findTimeOfDayColumn reads times of day without dates, or elapsed times, as seconds. Times of day count on through midnight.
func (r *reader) findTimeOfDayColumn(_ context.Context, candidates []int) (timeline, error) {
	position := slices.IndexFunc(candidates, func(j int) bool { return r.isMostly(j, clockCell) })
	if position < 0 {
		return timeline{}, nil
	}
	j := r.takeColumn(candidates[position])
	seconds := make([]float64, len(r.body))
	for k, i := range r.body {
		s, ok := parseTimeCell(r.getText(r.getCell(i, j)))
		if !ok {
			return timeline{}, r.newCellError(i, j, "is not a time of day")
		}
		seconds[k] = s.clock.Seconds()
	}
	if isElapsed := slices.Max(seconds) > secondsPerDay; !isElapsed {
		for k := 1; k < len(seconds); k++ {
			seconds[k] += secondsPerDay * math.Round((seconds[k-1]-seconds[k])/secondsPerDay)
		}
	}
	return timeline{panel.Index{Name: r.titles[j], Numbers: seconds}}, nil
}

// findStartDate dates the rows from the first one's period, where a line above the table gives that.
func (r *reader) findStartDate(context.Context, []int) (timeline, error) {
	s, ok := parseTimestamp(r.start)
	if year, length := parseLeadingNumber(r.start); length == 4 && len(r.start) == 4 {
		s, ok = newYearTimestamp(int32(year)), true
	}
	if !ok || r.options.Matrix || s.months == 0 || s.shortYear || int(s.year)+len(r.body)*int(s.months)/12 > 9998 {
		return timeline{}, nil
	}
	line := timeline{panel.Index{Times: make([]time.Time, len(r.body)), Calendar: panel.Calendar{DateFormat: getDateFormat(s.months)}}}
	for k := range line.Times {
		line.Times[k] = s.toTime().AddDate(0, k*int(s.months), 0)
	}
	return line, nil
}

// dropOtherIndexes leaves out the columns that only count rows, or repeat the times or a part of them.
func (r *reader) dropOtherIndexes(times []time.Time) {
	var dropped []string
	for _, j := range slices.Clone(r.unassigned) {
		name := r.plainTitles[j]
		switch {
		case r.isRequestedSeries(j):
		case r.isUnnamedIndex(j):
			r.takeColumn(j)
		case r.options.Matrix:
		case len(times) > 0 && (isPartName(name, yearNames) || isPartName(name, partNames)) && areIntegersIn(r.getColumn(j, r.body), 0, 2999),
			(isDateName(name) || mentionsTime(r.titles[j]) || containsWord(r.titles[j], "jd mjd elapsed") || isAmong(name, countNames) || isAmong(name, vagueNames) || r.precedesDates(j)) && r.isCounter(j),
			len(times) > 0 && name == "dow" && areIntegersIn(r.getColumn(j, r.body), 0, 7), // not the stock index
			len(times) > 0 && r.isPeriodCode(j),
			r.encodesTimes(j, times):
			dropped = append(dropped, r.titles[r.takeColumn(j)])
		}
	}
	if len(dropped) > 0 {
		r.report.addNote("left out as another index: %s", formatList(dropped))
	}
}

// isPeriodCode reports whether column j numbers the periods of a year, as wm_yr_wk or fiscal_year_month does:
// its title names both, and it holds monotone integers.
func (r *reader) isPeriodCode(j int) bool {
	const maxWordCount = 3 // a longer title, such as sales_month_last_year, names a quantity
	if title := r.titles[j]; len(splitWords(title)) > maxWordCount || !containsWord(title, yearNames) || !containsWord(title, monthNames+" "+quarterNames+" "+weekNames) {
		return false
	}
	codes := r.getColumn(j, r.body)
	if !areIntegersIn(codes, 0, math.MaxInt32) {
		return false
	}
	isAscending := slices.IsSorted(codes)
	slices.Reverse(codes)
	return isAscending || slices.IsSorted(codes)
}

// precedesDates reports whether column j lies to the left of a column of dates, where a count is a row number.
func (r *reader) precedesDates(j int) bool {
	return j < r.typical.firstDate && !containsWord(r.titles[j], "trend")
}

// encodesTimes reports whether column j holds dates as numbers that stay near times in every row:
// a decimal year, a serial number, a Unix time, or a date such as 20240131.
func (r *reader) encodesTimes(j int, times []time.Time) bool {
	const minRows, daysPerYear = 3, 365.2425
	if len(times) < minRows || !(r.getNumber(r.getCell(r.body[0], j)) >= minYear) || r.isConstant(j) {
		return false
	}
	isNear := func(maxDays float64, toUnixDays func(v float64) float64) bool {
		for k, i := range r.body {
			if !(math.Abs(toUnixDays(r.getNumber(r.getCell(i, j)))-float64(times[k].Unix())/secondsPerDay) <= maxDays) {
				return false
			}
		}
		return true
	}
	const yearDays = daysPerYear + 2 // a period may be dated at either end
	if isNear(yearDays, func(v float64) float64 { return (v - 1970) * daysPerYear }) {
		return true
	}
	latestYear := int32(max(times[0].Year(), times[len(times)-1].Year()))
	return slices.ContainsFunc(slices.Concat(listNumericDates(), []numericDate{{parse: r.parseGridSerial}}), func(format numericDate) bool {
		maxDays := 1.0
		if format.distinct {
			maxDays = yearDays
		}
		return isNear(maxDays, func(v float64) float64 {
			s := format.parse(v)
			if s.shortYear {
				s.year = latestYear - (latestYear-s.year)%100
			}
			if !s.isValid() {
				return math.NaN()
			}
			return float64(s.toTime().Unix()) / secondsPerDay
		})
	})
}
