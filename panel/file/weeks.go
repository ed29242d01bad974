package file

import (
	"slices"
	"time"
)

// weekSystem is a way to number the weeks of a year.
type weekSystem struct {
	name string
	// getStart returns the first day of a week.
	getStart func(year, week int) time.Time
}

// getWeekStart returns the start of a week in a system whose first week holds January 4.
func getWeekStart(year, week int, firstWeekday time.Weekday) time.Time {
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	return fourth.AddDate(0, 0, 7*(week-1)-int(fourth.Weekday()+7-firstWeekday)%7)
}

var (
	isoWeeks  = weekSystem{"ISO weeks", func(year, week int) time.Time { return getWeekStart(year, week, time.Monday) }}
	mmwrWeeks = weekSystem{"epidemiological (MMWR) weeks", func(year, week int) time.Time { return getWeekStart(year, week, time.Sunday) }}
	// A year in these may have 52 or 53 weeks, and its last week is longer or shorter than the others.
	januaryWeeks = weekSystem{"weeks counted from January 1", func(year, week int) time.Time {
		return time.Date(year, time.January, 1+7*(week-1), 0, 0, 0, 0, time.UTC)
	}}
	// As strftime's %W: week 0 is the days before the first Monday.
	mondayWeeks = weekSystem{"weeks counted from the first Monday", func(year, week int) time.Time {
		start := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC)
		if week == 0 {
			return start
		}
		return start.AddDate(0, 0, int(8-start.Weekday())%7+7*(week-1))
	}}
)

// newWeekTimestamp returns the Monday of an ISO week, until dateWeeks has seen the whole column.
func newWeekTimestamp(year, week int32) timestamp {
	if week > 53 || year < 1 || year > 9998 {
		return timestamp{}
	}
	s := newTimestamp(isoWeeks.getStart(int(year), int(week)))
	s.weekYear, s.week = int16(year), uint8(week)
	return s
}

// dateWeeks dates a column of year and week numbers in the first system that has exactly its
// 53-week years, and returns that system's name. It returns "" for any other column.
func dateWeeks(timestamps []timestamp) string {
	resolveKwartaal(timestamps)
	resolveUnmarkedWeeks(timestamps)
	if slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.weekYear == 0 }) {
		return ""
	}
	observed := map[[2]int]bool{}
	for _, s := range timestamps {
		observed[[2]int{int(s.weekYear), int(s.week)}] = true
	}
	system := januaryWeeks
	for _, candidate := range []weekSystem{mmwrWeeks, isoWeeks} {
		if candidate.matches(observed) {
			system = candidate
		}
	}
	if slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.week == 0 }) {
		system = mondayWeeks
	}
	for k, s := range timestamps {
		timestamps[k] = newTimestamp(system.getStart(int(s.weekYear), int(s.week)))
	}
	return system.name
}

// resolveKwartaal rereads 2010KW01 to 2010KW04 as quarters, as Statistics Netherlands writes them,
// unless the column has a higher number or is one year's weeks.
func resolveKwartaal(timestamps []timestamp) {
	isMarked := func(s timestamp) bool { return s.weekYear != 0 && s.mayBeQuarter }
	if !slices.ContainsFunc(timestamps, isMarked) {
		return
	}
	areWeeks := slices.ContainsFunc(timestamps, func(s timestamp) bool { return isMarked(s) && (s.week < 1 || s.week > 4) }) ||
		!slices.ContainsFunc(timestamps, func(s timestamp) bool { return s.weekYear != timestamps[0].weekYear })
	for k, s := range timestamps {
		if isMarked(s) && areWeeks {
			timestamps[k].mayBeQuarter = false
		} else if isMarked(s) {
			timestamps[k] = timestamp{year: int32(s.weekYear), month: 3*int32(s.week) - 2, day: 1, months: 3}
		}
	}
}

// resolveUnmarkedWeeks decides a column like 2020-12, 2020-13, whose entries were parsed as months,
// fiscal years or weeks. If few are weeks, those are corrupt months and become invalid.
func resolveUnmarkedWeeks(timestamps []timestamp) {
	weekCount := 0
	for _, s := range timestamps {
		if s.weekYear != 0 {
			weekCount++
		} else if !s.mayBeQuarter && !s.isFiscal {
			return
		}
	}
	areWeeks := 4*weekCount >= len(timestamps) && weekCount > 1
	for k, s := range timestamps {
		switch {
		case weekCount == len(timestamps):
		case areWeeks && s.isFiscal:
			timestamps[k] = newWeekTimestamp(s.year, (s.year+1)%100)
		case areWeeks && s.mayBeQuarter:
			timestamps[k] = newWeekTimestamp(s.year, s.month)
		case !areWeeks && s.weekYear != 0:
			timestamps[k] = timestamp{}
		}
	}
}

// dateSeasonWeeks moves weeks into their calendar years where the year labels a season that spans
// New Year, such as weeks 40 to 20 of 2016/17. The rows must be oldest first.
func dateSeasonWeeks(timestamps []timestamp) {
	var firstWeeks []uint8 // of the seasons after the first, which may be partial
	hasWrap := false
	for k := 1; k < len(timestamps); k++ {
		s, previous := timestamps[k], timestamps[k-1]
		if s.weekYear != previous.weekYear {
			firstWeeks = append(firstWeeks, s.week)
		}
		hasWrap = hasWrap || s.weekYear == previous.weekYear && previous.week >= 52 && s.week == 1
	}
	if !hasWrap || firstWeeks == nil {
		return
	}
	firstWeek := slices.Min(firstWeeks)
	for k, s := range timestamps {
		if s.weekYear != 0 && s.week < firstWeek {
			timestamps[k] = newWeekTimestamp(int32(s.weekYear)+1, int32(s.week))
		}
	}
}

// matches reports whether the observed years and weeks have a week 53 exactly where the system has one.
func (w weekSystem) matches(observed map[[2]int]bool) bool {
	for entry := range observed {
		year, week := entry[0], entry[1]
		hasWeek53 := w.getStart(year, 53).Before(w.getStart(year+1, 1))
		isWeek53Skipped := week == 52 && observed[[2]int{year + 1, 1}] && !observed[[2]int{year, 53}]
		if week == 53 && !hasWeek53 || isWeek53Skipped && hasWeek53 {
			return false
		}
	}
	return true
}
