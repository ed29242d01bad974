package panel

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
)

func newTestPanel(t *testing.T, name string, times []time.Time) *Panel {
	t.Helper()
	values := mat.NewDense(len(times), 1, nil)
	for i := range times {
		values.Set(i, 0, float64(i+1))
	}
	p, err := NewDated(values, []string{name}, times)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func filterDays(first, last string, keep func(time.Time) bool) (days []time.Time) {
	for t := at(first); !t.After(at(last)); t = t.AddDate(0, 0, 1) {
		if keep(t) {
			days = append(days, t)
		}
	}
	return days
}

func isMonthEnd(t time.Time) bool { return t.AddDate(0, 0, 1).Day() == 1 }

// rollPreceding returns the predicate for the last business day on or before each date that isDue accepts.
func rollPreceding(isDue func(time.Time) bool) func(time.Time) bool {
	return func(t time.Time) bool {
		return weekday(t) && (isDue(t) || t.Weekday() == time.Friday && (isDue(t.AddDate(0, 0, 1)) || isDue(t.AddDate(0, 0, 2))))
	}
}

// isRetailPeriodEnd reports whether t ends one of the given weeks, or the last, of a year that ends
// on the Saturday nearest January 31.
func isRetailPeriodEnd(t time.Time, weeks ...int) bool {
	isYearEnd := func(t time.Time) bool { return t.Weekday() == time.Saturday && t.YearDay() >= 28 && t.YearDay() <= 34 }
	return isYearEnd(t) || slices.ContainsFunc(weeks, func(week int) bool { return isYearEnd(t.AddDate(0, 0, -7*week)) })
}

func TestCalendarContinuesItsRule(t *testing.T) {
	isOn := func(weekdays ...time.Weekday) func(time.Time) bool {
		return func(t time.Time) bool { return slices.Contains(weekdays, t.Weekday()) }
	}
	isPayday := func(t time.Time) bool { return t.Day() == 15 || isMonthEnd(t) }
	for name, test := range map[string]struct {
		frequency string
		period    int
		keep      func(time.Time) bool
	}{
		"three weekdays":     {"on Mon, Wed, Fri", 3, isOn(time.Monday, time.Wednesday, time.Friday)},
		"two weekdays":       {"on Tue, Fri", 2, isOn(time.Tuesday, time.Friday)},
		"weekends":           {"on Sat, Sun", 2, isOn(time.Saturday, time.Sunday)},
		"Sunday to Thursday": {"business daily", 5, isOn(0, 1, 2, 3, 4)},
		"every other day":    {"every 2 days", 0, func(t time.Time) bool { return t.Unix()/86400%2 == 0 }},
		"every other week":   {"every 2 weeks", 26, func(t time.Time) bool { return t.Unix()/86400%14 == 0 }},
		"15th and last":      {"semi-monthly", 24, isPayday},
		"1st and 16th":       {"semi-monthly", 24, func(t time.Time) bool { return t.Day() == 1 || t.Day() == 16 }},
		"5th and 20th":       {"semi-monthly", 24, func(t time.Time) bool { return t.Day() == 5 || t.Day() == 20 }},
		"1st and 3rd Friday": {"semi-monthly", 24, func(t time.Time) bool { return t.Weekday() == time.Friday && (t.Day()-1)/7%2 == 0 && t.Day() < 22 }},
		"dekad starts":       {"dekadal", 36, func(t time.Time) bool { return t.Day() == 1 || t.Day() == 11 || t.Day() == 21 }},
		"dekad ends":         {"dekadal", 36, func(t time.Time) bool { return t.Day() == 10 || t.Day() == 20 || isMonthEnd(t) }},
		"every 10 days":      {"every 10 days", 0, func(t time.Time) bool { return t.Unix()/86400%10 == 0 }},
		"rolled paydays":     {"semi-monthly", 24, rollPreceding(isPayday)},
		"rolled 1st":         {"monthly", 12, rollPreceding(func(t time.Time) bool { return t.Day() == 1 })},
		"first Monday":       {"monthly", 12, func(t time.Time) bool { return t.Weekday() == time.Monday && t.Day() <= 7 }},
		"fourth Thursday":    {"monthly", 12, func(t time.Time) bool { return t.Weekday() == time.Thursday && (t.Day()-1)/7 == 3 }},
		"last Friday":        {"monthly", 12, func(t time.Time) bool { return t.Weekday() == time.Friday && t.AddDate(0, 0, 7).Day() <= 7 }},
		"IMM dates":          {"quarterly", 4, func(t time.Time) bool { return t.Weekday() == time.Wednesday && (t.Day()-1)/7 == 2 && t.Month()%3 == 0 }},
		"52/53-week years":   {"yearly", 0, func(t time.Time) bool { return isRetailPeriodEnd(t) }},
		"13-week quarters":   {"quarterly", 4, func(t time.Time) bool { return isRetailPeriodEnd(t, 13, 26, 39) }},
		"4-5-4 months":       {"monthly", 12, func(t time.Time) bool { return isRetailPeriodEnd(t, 4, 9, 13, 17, 22, 26, 30, 35, 39, 43, 48) }},
	} {
		t.Run(name, func(t *testing.T) {
			p := newTestPanel(t, "x", filterDays("2005-01-01", "2021-06-30", test.keep))
			if regular, notes := p.Regular(); regular != p {
				t.Errorf("Regular found gaps: %v", notes)
			}
			clock := checkJSONRoundTrip(t, p.Clock())
			if clock.Frequency() != test.frequency || clock.Period() != test.period {
				t.Fatalf("frequency %q with period %d, expected %q with %d", clock.Frequency(), clock.Period(), test.frequency, test.period)
			}
			future := filterDays("2021-07-01", "2031-01-01", test.keep)
			for k, expected := range future[:min(len(future), 100)] {
				if actual := clock.Label(k + 1); actual != expected.Format(time.DateOnly) {
					t.Fatalf("step %d is %s, expected %s", k+1, actual, expected.Format(time.DateOnly))
				}
				if test.period > 0 && test.period != 26 && clock.Season(k+1) != (clock.Season(k)+1)%test.period {
					t.Fatalf("season %d follows %d at step %d", clock.Season(k+1), clock.Season(k), k+1)
				}
			}
		})
	}
}

func checkJSONRoundTrip(t *testing.T, clock Clock) (decoded Clock) {
	t.Helper()
	text, err := json.Marshal(clock)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil || decoded.Validate() != nil || !reflect.DeepEqual(decoded, clock) {
		t.Fatalf("%s was decoded as %+v: %v, %v", text, decoded, err, decoded.Validate())
	}
	return decoded
}

func TestReleasedClockDecodes(t *testing.T) {
	var clock Clock
	err := json.Unmarshal([]byte(`{"unit":"months","step":3,"spelling":"quarter","monthDay":1,"time":"2020-10-01T00:00:00Z"}`), &clock)
	if err != nil || clock.Validate() != nil || clock.Label(1) != "2021 Q1" {
		t.Errorf("decoded %+v with error %v", clock, err)
	}
}

func TestFutureTimesFollowClockChange(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	var times []time.Time
	for utc := at("2022-03-20"); !utc.After(at("2022-10-30")); utc = utc.Add(time.Hour) {
		times = append(times, utc.In(time.FixedZone("", getUTCOffset(utc.In(berlin)))))
	}
	clock := checkJSONRoundTrip(t, newTestPanel(t, "x", times).Clock())
	const expected = "2022-10-30 02:00:00+02:00, 2022-10-30 02:00:00+01:00, season 3"
	if actual := fmt.Sprintf("%s, %s, season %d", clock.Label(0), clock.Label(1), clock.Season(2)); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestHolidaysAreSkippedInBusinessDaysOnly(t *testing.T) {
	for expected, keep := range map[string]func(time.Time) bool{"2024-12-26": weekday, "2024-12-25": always} {
		clock := newTestPanel(t, "x", filterDays("2024-11-01", "2024-12-24", keep)).Clock()
		clock.Calendar = clock.WithHolidays([]time.Time{at("2025-01-01"), at("2024-12-25")})
		if actual := checkJSONRoundTrip(t, clock).Label(1); actual != expected {
			t.Errorf("the next date is %s, expected %s", actual, expected)
		}
	}
}

func TestMergeAlignsLowerFrequency(t *testing.T) {
	isMonthStart := func(t time.Time) bool { return t.Day() == 1 }
	isQuarterStart := func(t time.Time) bool { return t.Day() == 1 && t.Month()%3 == 1 }
	isFriday := func(t time.Time) bool { return t.Weekday() == time.Friday }
	for expected, test := range map[string]struct{ fine, coarse func(time.Time) bool }{
		"monthly: 2019-10-31 2020-01-31 2020-04-30 2020-07-31":        {isMonthEnd, isQuarterStart},
		"monthly: 2019-12-01 2020-03-01 2020-06-01":                   {isMonthStart, func(t time.Time) bool { return isMonthEnd(t) && t.Month()%3 == 0 }},
		"weekly: 2019-10-04 2020-01-03 2020-04-03 2020-07-03":         {isFriday, isQuarterStart},
		"business daily: 2019-11-29 2020-02-28 2020-05-29 2020-08-31": {weekday, func(t time.Time) bool { return isMonthEnd(t) && t.Month()%3 == 2 }},
	} {
		fine := newTestPanel(t, "fine", filterDays("2020-01-01", "2020-05-31", test.fine))
		merged, err := Merge(newTestPanel(t, "coarse", filterDays("2019-10-01", "2020-08-31", test.coarse)), fine)
		if err != nil {
			t.Fatal(err)
		}
		var dates []string
		for row, label := range merged.Labels() {
			if merged.Values.At(row, 0) == float64(len(dates)+1) {
				dates = append(dates, label)
			}
		}
		if actual := merged.Clock().Frequency() + ": " + strings.Join(dates, " "); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
		if count := merged.Summaries()[1].Count; count != len(fine.Index.Times) {
			t.Errorf("%s: the finer series has %d values, expected %d", expected, count, len(fine.Index.Times))
		}
	}
}

func TestSelectAndSliceKeepSources(t *testing.T) {
	p := &Panel{Names: []string{"a_x", "b_x"}, Values: mat.NewDense(2, 2, nil), Sources: []Source{{"a", "x"}, {"b", "x"}}}
	selected, err := p.Slice(0, 1).Select([]string{"b_x"})
	if err != nil || !slices.Equal(selected.Sources, []Source{{"b", "x"}}) {
		t.Errorf("got %+v with error %v", selected, err)
	}
}
