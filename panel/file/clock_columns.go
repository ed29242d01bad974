package file

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/list"
)

// addClock adds to whole days the time of day from other columns.
func (r *reader) addClock(timestamps []timestamp) error {
	if slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.clock != 0 || s.months > 0 }) {
		return nil
	}
	isClock := func(j int) bool {
		c := r.counts[j]
		return c[clockCell] > 0 && 2*(c[clockCell]+c[dateCell]) > len(r.body) && !containsWord(r.titles[j], "duration elapsed length")
	}
	if position := slices.IndexFunc(r.unassigned, isClock); position >= 0 {
		j := r.takeColumn(r.unassigned[position])
		for k, i := range r.body {
			s, ok := parseTimeCell(r.getText(r.getCell(i, j)))
			if !ok {
				return r.newCellError(i, j, "is not a time of day")
			}
			timestamps[k].clock, timestamps[k].offset = s.clock, s.offset
		}
		return nil
	}
	if !r.addClockParts(timestamps) {
		r.addNumericClock(timestamps)
	}
	return nil
}

// addClockParts adds columns of hours, minutes and seconds, and reports whether there is one of hours.
func (r *reader) addClockParts(timestamps []timestamp) (hasHours bool) {
	for _, part := range []struct {
		names    string
		maxValue float64
		unit     time.Duration
	}{{hourNames, 24, time.Hour}, {"minute min mn mm", 59, time.Minute}, {"second sec ss", 60, time.Second}} {
		j, values := r.findPart(part.names, 0, part.maxValue)
		if values == nil {
			break
		}
		r.takeColumn(j)
		hasHours = true
		for k, v := range values {
			timestamps[k].clock += time.Duration(v) * part.unit
		}
	}
	return hasHours
}

// addNumericClock adds a column that divides each of the repeated dates: one named as a time or a
// period, or the first of a table without a header.
func (r *reader) addNumericClock(timestamps []timestamp) {
	for position, j := range r.unassigned {
		isNamed := isPartName(r.plainTitles[j], hourNames+" hours he time hhmm hhmmss period interval settlementperiod tradingperiod sp halfhour")
		if !isNamed && (position > 0 || len(r.header) > 0) || len(r.unassigned) == 1 {
			continue
		}
		clocks := parseNumericClocks(list.Map(r.body, func(i int) float64 { return r.getIntervalStart(r.getCell(i, j)) }), isNamed)
		if clocks == nil || findRepeat(timestamps) < 0 {
			continue
		}
		r.takeColumn(j)
		for k, clock := range clocks {
			timestamps[k].clock = clock
		}
		return
	}
}

// getIntervalStart returns the number in a cell, or the first of a range such as 00 - 01.
func (g *grid) getIntervalStart(cell float64) float64 {
	if getKind(cell) != wordCell {
		return g.getNumber(cell)
	}
	if start, length := parseLeadingNumber(g.getText(cell)); length > 0 && length <= 2 && countDigits(g.getText(cell)) <= 4 {
		return float64(start)
	}
	return math.NaN()
}

// parseNumericClocks reads numbers as hours, as the day's half or quarter hours counted from 1, or as
// HHMM or HHMMSS. Only hours are read unless the column isNamed as a time. It returns nil if none fits.
func parseNumericClocks(values []float64, isNamed bool) []time.Duration {
	if !areIntegersIn(values, 0, 24_00_00) {
		return nil
	}
	first, last := slices.Min(values), slices.Max(values)
	for _, perHour := range []float64{1, 2, 4} {
		if count := last - first + 1; first <= 1 && (count == 24*perHour || count == 25*perHour) && (isNamed || perHour == 1) { // a day may have 25 hours
			if perHour == 1 {
				first = 0 // hour 1 ends at 01:00, and keeps that label
			}
			return list.Map(values, func(v float64) time.Duration { return time.Duration((v - first) / perHour * float64(time.Hour)) })
		}
	}
	const minLastClock = 6_00 // earlier ones are more likely a count
	if !isNamed || last < minLastClock {
		return nil
	}
	scale := 1
	if last <= 24_00 {
		scale = 100
	}
	clocks := make([]time.Duration, len(values))
	for k, v := range values {
		s, ok := parseClock(fmt.Sprintf("%06d", int(v)*scale))
		if !ok {
			return nil
		}
		clocks[k] = s.clock
	}
	return clocks
}
