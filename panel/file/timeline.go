package file

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// timeline is when each of some rows was observed, in any order. With no entries, rows are only counted.
type timeline struct{ panel.Index }

// isOrdered reports whether the entries say which row comes first.
func (l *timeline) isOrdered() bool { return len(l.Times) > 0 || len(l.Numbers) > 0 }

func (l *timeline) isEmpty() bool { return !l.isOrdered() && l.Texts == nil }

func (l *timeline) compare(a, b int) int {
	if len(l.Times) > 0 {
		return l.Times[a].Compare(l.Times[b])
	}
	return cmp.Compare(l.Numbers[a], l.Numbers[b])
}

// timeKey is an entry as the key of a map.
type timeKey [2]int64

func (l *timeline) getTimeKey(k int) timeKey {
	if len(l.Times) > 0 {
		return timeKey{l.Times[k].Unix(), int64(l.Times[k].Nanosecond())}
	}
	return timeKey{int64(math.Float64bits(l.Numbers[k] + 0))} // adding 0 turns -0 into 0
}

func (l *timeline) getLabel(k int) string {
	if len(l.Times) == 0 {
		return strconv.FormatFloat(l.Numbers[k], 'f', -1, 64)
	}
	if newTimestamp(l.Times[k]).clock == 0 {
		return cmp.Or(l.Calendar.DateFormat, panel.AsDay).Format(l.Times[k])
	}
	return panel.AsTime.Format(l.Times[k])
}

// pick returns the given entries.
func (l timeline) pick(positions []int) timeline {
	l.Times, l.Numbers, l.Texts = list.Pick(l.Times, positions), list.Pick(l.Numbers, positions), list.Pick(l.Texts, positions)
	return l
}

// selectWithin returns the positions, among n, of the entries from one bound to another, both included.
// A bound is a date, which stands for all of its year, quarter, month or day; or else an entry of
// the index, or a row's number.
func (l *timeline) selectWithin(n int, from, to string, order DateOrder) ([]int, error) {
	positions := list.Range(0, n)
	for side, bound := range []string{from, to} {
		if bound == "" {
			continue
		}
		locate, err := l.newBoundComparer(bound, order)
		if err != nil {
			return nil, &option.Error{Field: []string{"From", "To"}[side], Value: bound, Constraint: err.Error()}
		}
		positions = slices.DeleteFunc(positions, func(k int) bool { return locate(k) == 2*side-1 })
	}
	if len(positions) == 0 {
		return nil, option.Errorf("no row lies between %s and %s", option.Name("From"), option.Name("To"))
	}
	return positions, nil
}

// newBoundComparer returns a function that gives -1, 0 or 1 as an entry is before, in or after a bound.
func (l *timeline) newBoundComparer(bound string, order DateOrder) (func(k int) int, error) {
	number, isNumber := parseNumber(bound, '.')
	if at := slices.Index(l.Texts, bound); at >= 0 && !isNumber {
		return func(k int) int { return cmp.Compare(k, at) }, nil
	}
	if len(l.Times) == 0 {
		if !isNumber {
			return nil, errors.New("must be a number, because the rows have no dates")
		}
		if len(l.Numbers) > 0 {
			return func(k int) int { return cmp.Compare(l.Numbers[k], number) }, nil
		}
		return func(k int) int { return cmp.Compare(float64(k+1), number) }, nil
	}
	timestamps := parseNumericDates([]float64{number}, true)
	if s, ok := parseTimestamp(bound); ok {
		timestamps = []timestamp{s}
	}
	if timestamps == nil {
		return nil, errors.New("must be a date, such as 1980, 1980Q1, 1980-01 or 1980-01-31")
	}
	times, _, err := resolveTimestamps(timestamps, order)
	if err != nil {
		return nil, errors.New("must be a date whose day and month are unambiguous, such as 1980-01-31")
	}
	s, start := timestamps[0], times[0]
	// A bound without a zone is in the file's local time, and a day is the same day in any zone.
	_, clock := cutClock(bound)
	hasZone := s.offset != 0 || strings.ContainsAny(clock, "+-ZT") // such as +00:00, Z, UTC or GMT
	isInstant := hasZone && slices.ContainsFunc(l.Times, func(t time.Time) bool { return t.Unix()%secondsPerDay != 0 })
	if isInstant && s.clock == 0 { // resolveTimestamps took it for a day
		start = start.Add(-time.Duration(s.offset) * time.Second)
	}
	end := start.Add(1)
	if s.months > 0 {
		end = start.AddDate(0, int(s.months), 0)
	} else if clock == "" {
		end = start.AddDate(0, 0, 1)
	}
	return func(k int) int {
		t := l.Times[k]
		if _, offset := t.Zone(); !isInstant {
			t = t.Add(time.Duration(offset) * time.Second)
		}
		if t.Before(end) {
			return min(0, t.Compare(start))
		}
		return 1
	}, nil
}

// stepPattern is how a column of numbers moves.
type stepPattern struct {
	whole    bool // every entry is an integer
	monotone bool // it rises or falls, but for a few restarts
	steady   bool // and most of its moves are alike
	even     bool // it never stays, and every move is the same but for restarts from its first entry
	restarts int
}

func classifySteps(values []float64) (s stepPattern) {
	if len(values) == 0 || slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
		return s
	}
	s.whole = !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })
	steps, fallCount := make([]float64, 0, len(values)), 0
	for k := 1; k < len(values); k++ {
		if step := values[k] - values[k-1]; step != 0 {
			steps = append(steps, step)
			fallCount += int(math.Float64bits(step) >> 63)
		}
	}
	s.restarts = min(fallCount, len(steps)-fallCount)
	s.monotone = len(steps) > 0 && 4*s.restarts <= len(steps)
	if !s.monotone {
		return s
	}
	slices.Sort(steps)
	usual, alike := steps[len(steps)/2], 0
	s.even = true
	for k := 1; k < len(values); k++ {
		ratio := (values[k] - values[k-1]) / usual
		if math.Abs(ratio-1) < 0.2 {
			alike++
		}
		s.even = s.even && (math.Abs(ratio-1) < 1e-6 || ratio < 0 && values[k] == values[0])
	}
	s.steady = 3*alike >= 2*(len(steps)-s.restarts)
	return s
}

// asLabels returns the n entries as texts, which put rows in no order.
func (l *timeline) asLabels(n int) timeline {
	texts := make([]string, n)
	for k := range texts {
		texts[k] = l.getLabel(k)
	}
	return timeline{panel.Index{Name: l.Name, Texts: texts}}
}
