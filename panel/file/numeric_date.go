package file

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
)

// numericDate is a way to write dates as numbers.
type numericDate struct {
	parse    func(v float64) timestamp // invalid if v is no such date
	distinct bool                      // few other numbers fit, so a column needs no name to be read this way
}

// epoch1904Serial is the serial number, in the 1900 date system, of day 0 in the 1904 system.
const epoch1904Serial = 1462

// matlabSerialOffset is MATLAB's datenum of day 0 in a spreadsheet.
const matlabSerialOffset = 693960

// listNumericDates returns the formats in order of precedence.
var listNumericDates = sync.OnceValue(func() []numericDate {
	whole := func(from, to float64, parse func(n int64) timestamp) func(float64) timestamp {
		return func(v float64) timestamp {
			if v < from || v > to || v != math.Trunc(v) {
				return timestamp{}
			}
			return parse(int64(v))
		}
	}
	day := func(n int64) timestamp {
		return timestamp{year: int32(n / 10000), month: int32(n / 100 % 100), day: int32(n % 100)}
	}
	period := func(year, number int64, months uint8) timestamp {
		return timestamp{year: int32(year), month: int32(number-1)*int32(months) + 1, day: 1, months: months}
	}
	yearAfterPoint := func(parse func(year, number int64) timestamp) func(float64) timestamp {
		return func(v float64) timestamp {
			number, fraction := math.Modf(v)
			if number < 1 || number > 53 {
				return timestamp{}
			}
			return whole(1600, 2200, func(year int64) timestamp { return parse(year, int64(number)) })(math.Round(fraction*1e7) / 1e3)
		}
	}
	withClock := func(n int64) timestamp {
		s := day(n / 1e6)
		clock, ok := parseClock(fmt.Sprintf("%06d", n%1e6))
		if s.clock = clock.clock; !ok {
			return timestamp{}
		}
		return s
	}
	return []numericDate{
		{whole(1600_01_01, 2200_12_31, day), true},
		{whole(1600_01, 2200_12, func(n int64) timestamp {
			s := period(n/100, n%100, 1)
			s.mayBeQuarter = true
			return s
		}), true},
		{whole(10_01_01, 99_12_31, func(n int64) timestamp {
			s := day(n)
			s.shortYear = true
			return s
		}), false},
		{whole(700_000, 760_000, func(n int64) timestamp { return parseSerialDate(float64(n - matlabSerialOffset)) }), false},
		{whole(1600_1, 2200_4, func(n int64) timestamp { return period(n/10, n%10, 3) }), false},
		{whole(1600_01, 2200_53, func(n int64) timestamp { return newWeekTimestamp(int32(n/100), int32(n%100)) }), false},
		{whole(1600_001, 2200_366, func(n int64) timestamp { return newOrdinalTimestamp(int(n/1000), int(n%1000)) }), false},
		{whole(1900e6, 2200e6, func(n int64) timestamp { return withClock(n * 1e4) }), true},
		{whole(1900e8, 2200e8, func(n int64) timestamp { return withClock(n * 100) }), true},
		{whole(1900e10, 2200e10, withClock), true},
		{whole(1600, 2200, func(n int64) timestamp { return period(n, 1, 12) }), false},
		{newFractionalYearParser(func(f float64) float64 { return 4*f + 1 }, 3), false},                                 // 1980.25
		{newFractionalYearParser(func(f float64) float64 { return 10 * f }, 3), false},                                  // 1980.2
		{newFractionalYearParser(func(f float64) float64 { return 100 * f }, 1), false},                                 // 1980.04
		{newFractionalYearParser(func(f float64) float64 { return 12*f + 1 }, 1), false},                                // 1980.333
		{newFractionalYearParser(func(f float64) float64 { return 12*f + 0.5 }, 1), false},                              // 1980.042, the middle of January
		{newFractionalYearParser(func(f float64) float64 { return 4*f + 0.5 }, 3), false},                               // 1980.125
		{yearAfterPoint(func(year, month int64) timestamp { return period(year, month, 1) }), false},                    // 04.1980
		{yearAfterPoint(func(year, week int64) timestamp { return newWeekTimestamp(int32(year), int32(week)) }), false}, // 35.1980
		{parseUnixTime, false},
	}
})

// parseUnixTime reads seconds since 1970, or milli-, micro- or nanoseconds, for the years 1979 to 2128.
func parseUnixTime(v float64) timestamp {
	for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
		if seconds := v / perSecond; seconds >= 3e8 && seconds < 5e9 {
			return newTimestamp(time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC())
		}
	}
	return timestamp{}
}

// newFractionalYearParser reads numbers whose fraction gives the period of the year, counted from 1.
func newFractionalYearParser(period func(fraction float64) float64, months uint8) func(float64) timestamp {
	return func(v float64) timestamp {
		year, fraction := math.Modf(v)
		n := math.Round(period(fraction))
		const tolerance = 0.07 // of a period: two decimals are within 0.06 months
		if year < minYear || year > maxYear || math.Abs(period(fraction)-n) > tolerance {
			return timestamp{}
		}
		return timestamp{year: int32(year), month: int32(n-1)*int32(months) + 1, day: 1, months: months}
	}
}

// parseSerialDate reads a spreadsheet's count of days, to the millisecond.
func parseSerialDate(days float64) timestamp {
	const daysTo1970, firstDay, lastDay = 25569, -693593, 2958465 // years 1 to 9999
	if !(days >= firstDay && days <= lastDay) {
		return timestamp{}
	}
	return newTimestamp(time.UnixMilli(int64(math.Round((days - daysTo1970) * 24 * 3600 * 1000))).UTC())
}

// parseGridSerial is parseSerialDate in the date system of the file that g came from.
func (g *grid) parseGridSerial(days float64) timestamp { return parseSerialDate(days + g.serialOffset) }

// parseAll returns the values as dates, or nil if any is not one.
func parseAll(values []float64, parse func(float64) timestamp) []timestamp {
	if slices.ContainsFunc(values, func(v float64) bool { return !parse(v).isValid() }) {
		return nil
	}
	timestamps := make([]timestamp, len(values))
	for i, v := range values {
		timestamps[i] = parse(v)
	}
	return timestamps
}

// parseMonthsWithTotals reads YYYYMM where month 13 is the whole year, as at the US Energy Information
// Administration. Week numbers would pass 13 before the year changes. It returns nil for any other column.
func parseMonthsWithTotals(values []float64) []timestamp {
	isTotal := func(v float64) bool { return math.Mod(v, 100) == 13 }
	if !areIntegersIn(values, 100*minYear, 100*maxYear) || !slices.ContainsFunc(values, isTotal) || int(slices.Max(values)/100) == int(slices.Min(values)/100) {
		return nil
	}
	return parseAll(values, func(v float64) timestamp {
		if isTotal(v) {
			return newYearTimestamp(int32(v / 100))
		}
		return timestamp{year: int32(v / 100), month: int32(v) % 100, day: 1, months: 1}
	})
}
