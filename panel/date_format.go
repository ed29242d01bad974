package panel

import (
	"fmt"
	"slices"
	"time"
)

// DateFormat is the precision of a time's label.
type DateFormat string

// The date formats, from coarse to fine.
const (
	AsYear    DateFormat = "year"    // 1980
	AsQuarter DateFormat = "quarter" // 1980 Q1
	AsMonth   DateFormat = "month"   // 1980-01
	AsDay     DateFormat = "day"     // 1980-01-31
	AsTime    DateFormat = "time"    // 1980-01-31 09:30:00
	AsZoned   DateFormat = "zoned"   // 1980-01-31 09:30:00-05:00
)

// Format returns the label of t.
func (f DateFormat) Format(t time.Time) string {
	switch f {
	case AsYear:
		return t.Format("2006")
	case AsQuarter:
		return fmt.Sprintf("%04d Q%d", t.Year(), (t.Month()+2)/3)
	case AsMonth:
		return t.Format("2006-01")
	case AsDay:
		return t.Format(time.DateOnly)
	case AsZoned:
		return t.Format("2006-01-02 15:04:05.999999999-07:00")
	default:
		return t.Format("2006-01-02 15:04:05.999999999")
	}
}

// inferDateFormat returns the coarsest format that shows the day, time of day and UTC offset of all times.
func inferDateFormat(times []time.Time) DateFormat {
	switch {
	case !slices.ContainsFunc(times, func(t time.Time) bool { return getTimeOfDay(t) != 0 }):
		return AsDay
	case slices.ContainsFunc(times, func(t time.Time) bool { return getUTCOffset(t) != 0 }):
		return AsZoned
	default:
		return AsTime
	}
}

func getTimeOfDay(t time.Time) time.Duration {
	hour, minute, second := t.Clock()
	return time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(t.Nanosecond())
}

func getUTCOffset(t time.Time) int {
	_, offset := t.Zone()
	return offset
}

// replaceLocation returns the time in location that has the same date and time of day as t.
func replaceLocation(t time.Time, location *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), location)
}
