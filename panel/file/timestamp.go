package file

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/varfit/varfit/panel"
)

// timestamp is a date as one cell gives it. What only the whole column can tell is left open.
type timestamp struct {
	year, month, day int32
	offset           int32         // seconds east of UTC
	clock            time.Duration // time of day
	months           uint8         // that it spans: 12, 3 or 1; 0 for a day or an instant
	shortYear        bool          // the year has two digits
	isOrderAmbiguous bool          // month and day are in the order written, and may be the other way round
	mayBeQuarter     bool          // as in 1980:1 or 1980KW01, the month or week may be a quarter
	isFiscal         bool          // labeled like FY2020 or 2020-21
	week             uint8         // its number as written, if weekYear is not 0
	weekYear         int16
}

func (s timestamp) isValid() bool {
	return s.month >= 1 && s.month <= 12 && s.day >= 1 && s.year >= 0 && s.year <= 9999 &&
		(s.day <= 28 || time.Date(int(s.year), time.Month(s.month), int(s.day), 0, 0, 0, 0, time.UTC).Day() == int(s.day) && s.day <= 31)
}

func (s timestamp) swapDayAndMonth() timestamp {
	s.month, s.day = s.day, s.month
	return s
}

func (s timestamp) toTime() time.Time {
	t := time.Date(int(s.year), time.Month(s.month), int(s.day), 0, 0, 0, 0, time.UTC).Add(s.clock)
	if s.offset == 0 {
		return t
	}
	return t.Add(-time.Duration(s.offset) * time.Second).In(time.FixedZone("", int(s.offset)))
}

func newTimestamp(t time.Time) timestamp {
	year, month, day := t.Date()
	return timestamp{year: int32(year), month: int32(month), day: int32(day), clock: t.Sub(t.Truncate(24 * time.Hour))}
}

// getDateFormat returns how to label dates that span the given months, or "" to leave it to their values.
func getDateFormat(months uint8) panel.DateFormat {
	switch months {
	case 12:
		return panel.AsYear
	case 3:
		return panel.AsQuarter
	case 1:
		return panel.AsMonth
	default:
		return ""
	}
}

// parseTimestamp reads a date with or without a time of day. Nothing that is also a number, such as
// 3.14 or 192607, is a date here: parseNumericDates judges those by the column.
func parseTimestamp(text string) (s timestamp, ok bool) {
	if len(text) < 4 || len(text) > 80 || text[len(text)-1] == '%' {
		return s, false
	}
	if s, ok := parseISO(text); ok {
		return s, true
	}
	if text[len(text)-4] == ',' && len(text) < len("1/1/20 0:00:00,000") { // a thousands separator
		return s, false
	}
	if s, ok := parseDate(text); ok || !strings.ContainsAny(text, "0123456789") {
		return s, ok
	}
	if value, hasFlag := cutFlag(text); hasFlag {
		return parseTimestamp(value)
	}
	if (startsWithDigit(text) || text[0] == 'F' || text[0] == 'Q') && strings.ContainsAny(text, "F-/–o") {
		if s, ok := parseFiscalPeriod(text); ok {
			return s, true
		}
	}
	if s, ok := parseNumberedDate(text); ok {
		return s, true
	}
	if len(text) < len("Jan-Mar 2020") {
		return timestamp{}, false
	}
	if s, ok := parseMonthRange(text); ok {
		return s, true
	}
	if s, ok := parseDateString(text); ok {
		return s, true
	}
	return parseInterval(text)
}

// parseDateString reads a time as C, Java, Ruby and JavaScript print it, with the weekday first.
func parseDateString(text string) (timestamp, bool) {
	if len(text) < len(time.ANSIC) || text[3] != ' ' || text[7] != ' ' {
		return timestamp{}, false
	}
	text, _, _ = strings.Cut(text, " (") // JavaScript's name of the zone
	for _, layout := range []string{time.ANSIC, time.RubyDate, time.UnixDate, "Mon Jan 02 2006 15:04:05 GMT-0700"} {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			_, offset := t.Zone()
			s := newTimestamp(t.UTC().Add(time.Duration(offset) * time.Second))
			s.offset = int32(offset)
			return s, true
		}
	}
	return timestamp{}, false
}

// numberedDate matches a year with a week (2020-35), a week and a weekday (2020-W35-5), a day of the year (2020-241)
// or the last year of a range (2020-2025).
var numberedDate = compileLazily(`^((?:19|20)\d\d)[-/](?:(\d\d)|W(\d\d)-([1-7])|(\d{3})|((?:19|20)\d\d))$`)

func parseNumberedDate(text string) (s timestamp, ok bool) {
	if len(text) < len("2020-35") || text[4] != '-' && text[4] != '/' {
		return s, false
	}
	match := numberedDate().FindStringSubmatch(text)
	if match == nil {
		return s, false
	}
	year, _ := parseLeadingNumber(match[1])
	week, _ := parseLeadingNumber(match[2] + match[3])
	day, _ := parseLeadingNumber(match[4] + match[5])
	switch {
	case match[2] != "" && week > 0:
		s = newWeekTimestamp(int32(year), int32(week))
	case match[3] != "" && week > 0 && week <= 53:
		s = newTimestamp(isoWeeks.getStart(year, week).AddDate(0, 0, day-1))
	case match[5] != "":
		s = newOrdinalTimestamp(year, day)
	case match[6] > match[1]:
		s = newYearTimestamp(int32(year))
	}
	return s, s.isValid()
}

// newOrdinalTimestamp returns a day of year, counted from 1. It is invalid if the year has no such day.
func newOrdinalTimestamp(year, day int) timestamp {
	if s := newTimestamp(time.Date(year, time.January, day, 0, 0, 0, 0, time.UTC)); int(s.year) == year {
		return s
	}
	return timestamp{}
}

// monthRange matches two months' names, with a year before or after them.
var monthRange = compileLazily(`^(\d{4}[ -])?(\pL{3,})(?: ?[-–] ?| to )(\pL{3,})([ -]\d{4})?$`)

// parseMonthRange reads the start of a range of months whose year is that of the last: Dec-Feb 2020 starts in 2019.
func parseMonthRange(text string) (timestamp, bool) {
	match := monthRange().FindStringSubmatch(text)
	if match == nil {
		return timestamp{}, false
	}
	first, isFirstValid := parseDate(match[1] + match[2] + match[4])
	last, isLastValid := parseDate(match[1] + match[3] + match[4])
	if first.month > last.month {
		first.year--
	}
	return first, isFirstValid && isLastValid && first.months == 1 && first.isValid()
}

// parseInterval reads the start of an interval, such as 2022-05-02/2022-05-08 or 01.02.2022 00:00 - 01:00,
// or pandas' [2022-05-02, 2022-05-09).
func parseInterval(text string) (timestamp, bool) {
	if strings.IndexAny(text, "([") == 0 {
		text = strings.Replace(strings.Trim(text, "([])"), ", ", " - ", 1)
	}
	for _, separator := range []string{" - ", " – ", " to ", "/"} {
		start, end, found := strings.Cut(text, separator)
		if !found || len(start) < len("1/1/20") {
			continue
		}
		// Only the rows around a clock change carry these, so the clock change rule dates them.
		zoneNames := strings.NewReplacer(" (CET)", "", " (CEST)", "")
		start, end = zoneNames.Replace(start), zoneNames.Replace(end)
		s, ok := parseDate(start)
		_, endsWithDate := parseDate(end)
		_, endsWithTime := parseClock(end)
		return s, ok && (endsWithDate || endsWithTime)
	}
	return timestamp{}, false
}

// parseDate reads one day, week, month or quarter in any format, and the time of day after a day.
func parseDate(text string) (s timestamp, ok bool) {
	date, clock := cutClock(cutPeriodPrefix(normalizeSpaces(text)))
	var buffer [8]byte
	pattern, n := extractDatePattern(buffer[:0], date)
	switch s.day = 1; string(pattern) {
	case "Ynn", "YMn":
		s.year, s.month, s.day = n[0], n[1], n[2]
		if len(date) == len("2020 1/4") && date[4] == ' ' && strings.HasSuffix(date, "/4") { // a quarter, in Korea
			s.month, s.day, s.months = 3*n[1]-2, 1, 3
		}
	case "nnY", "nnn":
		s.month, s.day, s.year, s.isOrderAmbiguous = n[0], n[1], n[2], true
	case "MnY", "Mnn":
		s.month, s.day, s.year = n[0], n[1], n[2]
	case "nMY", "nMn":
		s.day, s.month, s.year = n[0], n[1], n[2]
	case "8":
		s.year, s.month, s.day = n[0]/10000, n[0]/100%100, n[0]%100
	case "Yn", "YM", "Ymn":
		s.year, s.month, s.months, s.mayBeQuarter = n[0], n[1], 1, string(pattern) == "Yn"
		if string(pattern) == "Ymn" && n[1] == 13 { // the annual average, at the US Bureau of Labor Statistics
			s = newYearTimestamp(n[0])
		}
	case "Yqn", "Ynq", "Ytn":
		s.year, s.month, s.months = n[0], 3*n[1]-2, 3
	case "Y":
		return newYearTimestamp(n[0]), strings.HasSuffix(text, "年")
	case "YR":
		s.year, s.month, s.months = n[0], 3*n[1]-2, 3
	case "RY", "RqY", "RtY", "qnY", "nqY", "qnn", "nqn", "tnY", "ntY":
		if string(pattern) == "nqn" && startsWithDigit(date[1:]) { // 08Q1, not 1Q08
			n[0], n[1] = n[1], n[0]
		}
		s.month, s.year, s.months = 3*n[0]-2, n[1], 3
	case "nY":
		s.month, s.year, s.months, s.mayBeQuarter = n[0], n[1], 1, true
		if n[0] > 12 && strings.Contains(date, "/") {
			s = newWeekTimestamp(n[1], n[0])
		}
	case "MY", "Mn":
		if string(pattern) == "Mn" && isNumberedName(date) {
			return s, false
		}
		s.month, s.year, s.months = n[0], n[1], 1
	case "Yhn":
		s.year, s.month, s.months = n[0], 6*n[1]-5, 1
	case "hnY", "nhY":
		s.month, s.year, s.months = 6*n[0]-5, n[1], 1
	case "Ywn", "Ykn":
		s = newWeekTimestamp(n[0], n[1])
		s.mayBeQuarter = pattern[1] == 'k'
	case "wnY", "knY", "nwY", "nkY":
		s = newWeekTimestamp(n[1], n[0])
	case "Yjn":
		s = newYearTimestamp(n[0])
	default:
		return s, false
	}
	s.shortYear = s.year < 100 && !slices.Contains(pattern, 'Y') && pattern[0] != '8'
	if clock != "" {
		c, ok := parseClock(clock)
		if s.clock, s.offset = c.clock, c.offset; !ok || s.months > 0 {
			return s, false
		}
	} else if len(pattern) <= 2 {
		if point, comma := tryDecimalMarks(text); point || comma {
			return s, false
		}
	}
	return s, s.isValid() || s.isOrderAmbiguous && (s.swapDayAndMonth().isValid() || s.shortYear && s.readYearFirst().isValid())
}

// isNumberedName reports whether a month's abbreviation and a short number are more likely a name, such
// as gen1 or out_12: the month is not English, and no hyphen or slash joins it to two digits.
func isNumberedName(text string) bool {
	_, err := time.Parse("Jan", text[:3])
	return err != nil && (countDigits(text) < 2 || !strings.ContainsAny(text, "-/.'") && utf8.RuneCountInString(text) <= len("gen 12"))
}

// parseISO is a short cut for the commonest dates: 2024-01-31, with or without a time of day.
func parseISO(text string) (s timestamp, ok bool) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return s, false
	}
	if ok = len(text) == 10; !ok && (text[10] == ' ' || text[10] == 'T') {
		s, ok = parseClock(text[11:])
	}
	year, a := parseLeadingNumber(text)
	month, b := parseLeadingNumber(text[5:])
	day, c := parseLeadingNumber(text[8:])
	s.year, s.month, s.day = int32(year), int32(month), int32(day)
	return s, ok && a+b+c == 8 && s.isValid()
}

// readYearFirst rereads a timestamp such as 99-12-31.
func (s timestamp) readYearFirst() timestamp {
	s.year, s.month, s.day = s.month, s.day, s.year
	return s
}
