package panel

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
)

func at(text string) time.Time {
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	panic(text)
}

// dated returns one series at the given times; it is missing at those that end in "?".
func dated(t *testing.T, times ...string) *Panel {
	t.Helper()
	values, stamps := mat.NewDense(len(times), 1, nil), make([]time.Time, len(times))
	for i, text := range times {
		text, missing := strings.CutSuffix(text, "?")
		if stamps[i] = at(text); missing {
			values.Set(i, 0, math.NaN())
		}
	}
	p, err := NewDated(values, nil, stamps)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// every lists the times from first to last, a step apart, that keep accepts.
func every(first, last string, step time.Duration, keep func(time.Time) bool) (times []string) {
	for t := at(first); !t.After(at(last)); t = t.Add(step) {
		if keep(t) {
			times = append(times, t.Format("2006-01-02T15:04"))
		}
	}
	return times
}

func always(time.Time) bool    { return true }
func weekday(t time.Time) bool { return t.Weekday() != time.Saturday && t.Weekday() != time.Sunday }
func trading(t time.Time) bool { return weekday(t) && t.Hour() >= 9 && t.Hour() < 16 && t.Hour() != 12 }

func without(times []string, prefixes ...string) []string {
	return slices.DeleteFunc(times, func(text string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	})
}

func TestClock(t *testing.T) {
	for expected, times := range map[string][]string{ // frequency, period, the next two labels and their seasons
		"monthly 12 2024-01-31 2024-02-29 0 1":                              {"2023-10-31", "2023-11-30", "2023-12-31"},
		"monthly 12 2024-03-29 2024-04-30 2 3":                              {"2023-09-29", "2023-10-31", "2023-11-30", "2023-12-29", "2024-01-31", "2024-02-29"},
		"monthly 12 2024-09-02 2024-10-01 8 9":                              {"2024-05-01", "2024-06-03", "2024-07-01", "2024-08-01"},
		"monthly 12 2024-03-15 2024-04-15 2 3":                              {"2023-12-15", "2024-01-15", "2024-02-15"},
		"quarterly 4 2024-12-31 2025-03-31 3 0":                             {"2024-03-31", "2024-06-30", "2024-09-30"},
		"yearly 0 2024-01-01 2025-01-01 0 0":                                {"2021-01-01", "2022-01-01", "2023-01-01"},
		"weekly 52 2024-04-12 2024-04-19 14 15":                             {"2024-03-15", "2024-03-22", "2024-03-28", "2024-04-05"},
		"every 4 weeks 13 2025-01-27 2025-02-24 0 1":                        every("2024-01-01", "2024-12-31", 28*day, always),
		"daily 7 2024-01-21 2024-01-22 6 0":                                 every("2024-01-01", "2024-01-20", day, always),
		"business daily 5 2024-01-19 2024-01-22 4 0":                        without(every("2024-01-02", "2024-01-18", day, weekday), "2024-01-15"),
		"hourly 24 2024-01-03 23:00:00 2024-01-04 00:00:00 23 0":            every("2024-01-01", "2024-01-03T22:00", time.Hour, always),
		"every 30 minutes 12 2024-01-12 15:30:00 2024-01-15 09:00:00 11 0":  every("2024-01-02", "2024-01-12T15:00", time.Hour/2, trading),
		"hourly 24 2020-11-01 03:00:00-05:00 2020-11-01 04:00:00-05:00 3 4": {"2020-11-01T01:00-04:00", "2020-11-01T01:00-05:00", "2020-11-01T02:00-05:00"},
	} {
		p := dated(t, times...)
		c := p.Clock()
		if got := fmt.Sprintf("%s %d %s %s %d %d", c.Frequency(), c.Period(), c.Label(1), c.Label(2), c.Season(1), c.Season(2)); got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
		if last := len(times) - 1; c.Label(0) != p.Label(last) || c.Season(0) != p.Season(last) {
			t.Errorf("%s: the clock is at %s, not at the last row", expected, c.Label(0))
		}
		if regular, notes := p.Regular(); regular != p || notes != nil {
			t.Errorf("%s: found gaps: %v", expected, notes)
		}
		var again Clock
		text, _ := json.Marshal(c)
		if err := errors.Join(json.Unmarshal(text, &again), again.Validate()); err != nil || !reflect.DeepEqual(again, c) {
			t.Errorf("%s came back as %+v, %v", text, again, err)
		}
	}
}

func TestCorruptClocksAreRejected(t *testing.T) {
	const now = `"time":"2020-01-01T00:00:00Z"`
	for _, fields := range []string{
		now, `"unit":"days","step":1`, `"unit":"days","step":1,"time":"soon"`, `"unit":"eons","step":1,` + now, `"step":-1`,
		`"unit":"days","step":1,"closed":127,` + now, `"unit":"months","step":0.5,"monthDay":1,` + now, `"unit":"seconds","step":1,"pauses":[{}],` + now,
	} {
		var c Clock
		if err := json.Unmarshal([]byte("{"+fields+"}"), &c); err != nil || c.Validate() == nil {
			t.Errorf("%s passed: %v", fields, err)
		}
	}
}

func TestRegular(t *testing.T) {
	january := func() []string { return every("2024-01-01", "2024-01-31", day, always) }
	blankWeekends := january()
	for i, text := range blankWeekends {
		if !weekday(at(text)) || i == 14 {
			blankWeekends[i] += "?"
		}
	}
	for name, c := range map[string]struct {
		times         []string
		rows, missing int
		runs          []int
	}{
		"skipped months":   {[]string{"2020-01-31", "2020-02-29", "2020-05-31", "2020-06-30", "2020-07-31"}, 7, 2, nil},
		"an empty month":   {[]string{"2020-01-01", "2020-02-01?", "2020-03-01", "2020-04-01", "2020-05-01"}, 5, 1, nil},
		"a long break":     {[]string{"2000-01-01", "2000-02-01", "2020-01-01", "2020-02-01"}, 4, 0, []int{2}},
		"a skipped day":    {without(january(), "2024-01-13"), 31, 1, nil},
		"blank closures":   {blankWeekends, 22, 0, nil},
		"a month unquoted": {without(every("2024-01-01", "2024-03-29", day, weekday), "2024-02"), 65, 21, nil},
		"a skipped bar":    {without(every("2024-01-02", "2024-01-13", time.Hour/2, trading), "2024-01-04T10:30"), 108, 1, nil},
		"an early close":   {without(every("2024-01-02", "2024-01-13", time.Hour, trading), "2024-01-04T14", "2024-01-04T15", "2024-01-08"), 46, 0, nil},
		"events":           {[]string{"2020-01-01", "2020-01-04", "2020-01-15", "2020-01-20", "2020-02-19", "2020-02-27", "2020-03-15"}, 7, 0, nil},
	} {
		regular, _ := dated(t, c.times...).Regular()
		rows, _ := regular.Dims()
		if missing := rows - regular.Summaries()[0].Count; rows != c.rows || missing != c.missing || !slices.Equal(regular.Runs, c.runs) {
			t.Errorf("%s: got %d rows, %d missing, runs %v", name, rows, missing, regular.Runs)
		}
		if _, err := NewIndexed(regular.Values, nil, regular.Index, regular.Runs); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for to := 1; to <= rows; to++ { // a backtest relies on this
			part := regular.Slice(rows-to, rows).Slice(0, (to+1)/2)
			if again, _ := part.Regular(); again != part {
				t.Errorf("%s: rows of a regular panel from %d are not regular", name, rows-to)
			}
		}
	}
}

func TestUndatedIndex(t *testing.T) {
	p, err := NewIndexed(mat.NewDense(5, 1, nil), nil, Index{Numbers: []float64{0.1, 0.2, 0.3, 0.5, 0.6}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	regular, notes := p.Regular()
	if got := fmt.Sprint(regular.Labels(), regular.Clock().Label(1), notes); got != "[0.1 0.2 0.3 0.4 0.5 0.6]0.7[skipped periods are taken as missing: 0.4]" {
		t.Errorf("got %s", got)
	}
	counted := (&Panel{Names: p.Names, Values: p.Values, Runs: []int{1, 3}}).Slice(1, 4)
	if got := fmt.Sprint(counted.Labels(), counted.Runs, counted.Clock().Label(1)); got != "[2 3 4] [2]5" {
		t.Errorf("got %s", got)
	}
}

func TestNewRejectsInvalidInput(t *testing.T) {
	values := mat.NewDense(2, 2, nil)
	failure := func(_ *Panel, err error) error { return err }
	for expected, err := range map[string]error{
		"no values":         failure(New(nil, nil)),
		"1 names for 2":     failure(New(values, []string{"a"})),
		"two series":        failure(New(values, []string{"a", "a"})),
		"empty name":        failure(New(values, []string{"a", ""})),
		"infinite in row 1": failure(New(mat.NewDense(1, 1, []float64{math.Inf(-1)}), nil)),
		"does not increase": failure(NewDated(values, nil, make([]time.Time, 2))),
		"out of range":      failure(NewIndexed(values, nil, Index{Numbers: []float64{0, math.Inf(1)}}, nil)),
		"3 entries":         failure(NewDated(values, nil, make([]time.Time, 3))),
		"runs":              failure(NewIndexed(values, nil, Index{}, []int{2})),
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestPanelGobRoundTrip(t *testing.T) {
	p := dated(t, "2020-01-01T09:00+01:00", "2020-01-01T10:00+01:00?", "2020-01-01T11:00+01:00", "2020-01-01T12:00+01:00").Slice(1, 4)
	p.Codes, p.Runs = []Transform{LogDiff}, []int{2}
	var b bytes.Buffer
	var got Panel
	if err := errors.Join(gob.NewEncoder(&b).Encode(p), gob.NewDecoder(&b).Decode(&got)); err != nil {
		t.Fatal(err)
	}
	spell := func(p *Panel) string {
		return fmt.Sprint(p.Names, p.Codes, p.Runs, p.Labels(), p.Clock(), mat.Col(nil, 0, p.Values))
	}
	if spell(&got) != spell(p) {
		t.Errorf("got %s, expected %s", spell(&got), spell(p))
	}
}

func TestTransforms(t *testing.T) {
	x, nan, log := []float64{1, 2, 6, 3}, math.NaN(), math.Log
	for code, expected := range map[Transform][]float64{ // McCracken and Ng's definitions, by their codes
		1: x, 2: {nan, 1, 4, -3}, 3: {nan, nan, 3, -7}, 4: {0, log(2), log(6), log(3)},
		5: {nan, log(2), log(3), log(0.5)}, 6: {nan, nan, log(1.5), log(1.0 / 6)}, 7: {nan, nan, 1, -2.5},
	} {
		got := slices.Clone(x)
		if err := code.Apply(got, got); err != nil || fmt.Sprintf("%.12f", got) != fmt.Sprintf("%.12f", expected) {
			t.Errorf("%v: got %v, %v; expected %v", code, got, err, expected)
		}
		if level := code.Undo(expected[3], x[2], x[1]); math.Abs(level-x[3]) > 1e-12 {
			t.Errorf("%v is undone to %v", code, level)
		}
		if parsed, err := ParseTransform(code.String()); err != nil || parsed != code {
			t.Errorf("%v is parsed as %v, %v", code, parsed, err)
		}
	}
	for _, code := range []Transform{Log, LogDiff2, PercentDiff} {
		var bad *DomainError
		if err := code.Apply(make([]float64, 4), []float64{1, nan, 0, 2}); !errors.As(err, &bad) || bad.Position != 2 {
			t.Errorf("%v met a zero with %v", code, err)
		}
	}
}
