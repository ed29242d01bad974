package panel

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel/internal/timezone"
)

// interval is the time from one row that has values to the next in its run.
type interval struct{ from, to time.Time }

func (i interval) countSeconds() float64 {
	return float64(i.to.Unix()-i.from.Unix()) + float64(i.to.Nanosecond()-i.from.Nanosecond())/1e9
}

func (i interval) countDays() float64 { return math.Round(i.countSeconds() / day.Seconds()) }

// inferCalendar finds the rule behind the index. Rows that are empty in every series count only if the others follow
// no rule, so that daily prices with blank weekends are business daily, and a sparse monthly series is monthly.
func (p *Panel) inferCalendar() Calendar {
	c := p.inferCalendarWithout(p.Empty)
	if !c.Irregular {
		return c
	}
	if complete := p.inferCalendarWithout(func(int) bool { return false }); !complete.Irregular {
		return complete
	}
	return c
}

func (p *Panel) inferCalendarWithout(isSkipped func(row int) bool) Calendar {
	x := &p.Index
	if len(x.Times) == 0 && len(x.Numbers) == 0 {
		return Calendar{}
	}
	intervals, steps := make([]interval, 0, len(x.Times)), make([]float64, 0, len(x.Numbers))
	for from, to := range p.Spans() {
		previous := -1
		for i := from; i < to; i++ {
			switch {
			case isSkipped(i):
				continue
			case previous < 0:
			case len(x.Times) > 0:
				intervals = append(intervals, interval{x.Times[previous], x.Times[i]})
			default:
				steps = append(steps, x.Numbers[i]-x.Numbers[previous])
			}
			previous = i
		}
	}
	if len(x.Times) == 0 {
		return inferSpacing(Count, steps)
	}
	format := x.Calendar.DateFormat
	if format == "" {
		format = inferDateFormat(x.Times)
	}
	c := inferDatedCalendar(intervals, format)
	c.DateFormat, c.Zone = format, x.Calendar.Zone
	if c.Zone == "" && format == AsZoned {
		c.Zone = inferZone(x.Times)
	}
	return c
}

// inferZone returns the name of a time zone that has the UTC offset of every time. It returns ""
// if none is known, or if the times neither name a zone nor show a clock change.
func inferZone(times []time.Time) string {
	var candidates []*time.Location
	if name := times[0].Location().String(); strings.Contains(name, "/") {
		if location, err := timezone.Load(name); err == nil {
			candidates = append(candidates, location)
		}
	}
	if slices.ContainsFunc(times, func(t time.Time) bool { return getUTCOffset(t) != getUTCOffset(times[0]) }) {
		candidates = append(candidates, timezone.ListCandidates()...)
	}
	for _, location := range candidates {
		if !slices.ContainsFunc(times, func(t time.Time) bool { return getUTCOffset(t) != getUTCOffset(t.In(location)) }) {
			return location.String()
		}
	}
	return ""
}

func inferDatedCalendar(intervals []interval, format DateFormat) Calendar {
	if len(intervals) == 0 {
		if months := map[DateFormat]float64{AsYear: 12, AsQuarter: 3, AsMonth: 1}[format]; months > 0 {
			return Calendar{Unit: Months, Step: months, MonthDay: 1}
		}
		return Calendar{Unit: Days, Step: 1}
	}
	seconds := list.Map(intervals, interval.countSeconds)
	medianDays := getLowerMedian(seconds) / day.Seconds()
	if medianDays <= 0.9 { // a day with a clock change has 23 hours
		c := inferSpacing(Seconds, seconds)
		if seconds[len(seconds)-1] > c.Step { // sorted; with no longer interval there is no closure
			c.Closed, c.Pauses = inferClosedWeekdays(intervals), inferPauses(intervals, c.getStepDuration())
		}
		return c
	}
	days := list.Map(intervals, func(j interval) float64 { return max(1, j.countDays()) })
	isWholeWeeks := len(days) >= minRuleSample && slices.Min(days) == slices.Max(days) && math.Mod(days[0], 7) == 0
	var c Calendar
	found := false
	switch {
	case isWholeWeeks && days[0] < 7*weeksPerQuarter:
	case medianDays > 27:
		c, found = inferMonthlyCalendar(intervals)
	case medianDays > 8 && medianDays < 22:
		c, found = inferSubmonthlyCalendar(intervals, slices.Min(days) == slices.Max(days))
	case medianDays > 1.5 && medianDays < 7:
		c, found = inferWeekdayCalendar(intervals)
	}
	if found {
		return c
	}
	c = inferSpacing(Days, days)
	if c.Step == 1 {
		c.Closed = inferClosedWeekdays(intervals)
		if weekdays, found := inferWeekdayCalendar(intervals); found {
			return weekdays
		}
	}
	return c
}

// inferWeekdayCalendar finds a fixed set of two or more weekdays on which the rows fall.
func inferWeekdayCalendar(intervals []interval) (Calendar, bool) {
	c := Calendar{Unit: Days, Step: 1, Closed: inferClosedWeekdays(intervals)}
	if c.Closed == 0 || c.countOpenWeekdays() < 2 {
		return c, false
	}
	matches := 0
	for _, j := range intervals {
		if (interval{c.getNextTime(j.from), j.to}).countDays() == 0 {
			matches++
		}
	}
	return c, float64(matches) >= minRuleShare*float64(len(intervals))
}

// getLowerMedian returns the lower median of x, which it sorts.
func getLowerMedian(x []float64) float64 {
	slices.Sort(x)
	return x[(len(x)-1)/2]
}

// inferSpacing returns the calendar whose step is the usual one among steps. It is irregular if too
// few steps are near that, or too many are no multiple of it.
func inferSpacing(unit Unit, steps []float64) Calendar {
	if len(steps) == 0 {
		return Calendar{Unit: unit, Step: 1}
	}
	const jitter = 0.2 // of a step: a week that ends on Thursday, a sensor's late clock
	medianStep := getLowerMedian(steps)
	for _, step := range []float64{medianStep, steps[len(steps)/4]} { // the second, where half the periods are skipped
		single, stray := 0, 0
		for _, s := range steps {
			if n := s / step; math.Abs(n-1) <= jitter {
				single++
			} else if n < 1 || n < 4 && math.Abs(n-math.Round(n)) > jitter {
				stray++
			}
		}
		if 3*single >= len(steps) && 10*stray <= len(steps) {
			return Calendar{Unit: unit, Step: step}
		}
	}
	return Calendar{Unit: unit, Step: medianStep, Irregular: true}
}

// inferClosedWeekdays returns the days of the week that the rows nearly always pass over.
func inferClosedWeekdays(intervals []interval) (closed uint8) {
	var observed, passed [7]int
	for _, j := range intervals {
		from, to := j.from.Weekday(), j.to.Weekday()
		if from == to || j.countDays() > 7 {
			continue
		}
		observed[to]++
		for w := (from + 1) % 7; w != to; w = (w + 1) % 7 {
			passed[w]++
		}
	}
	for w := range passed {
		needed := 3 // one missing Tuesday is a gap; one missing weekend is a weekend
		if weekday := time.Weekday(w); (weekday == time.Saturday || weekday == time.Sunday) && observed[time.Saturday]+observed[time.Sunday] == 0 {
			needed = 1
		}
		if passed[w] >= needed && passed[w] > 4*observed[w] {
			closed |= 1 << w
		}
	}
	if closed == 1<<7-1 {
		return 0
	}
	return closed
}

// inferPauses returns the closures that recur on most of the last few days. Only those days count,
// because opening hours move with daylight saving.
func inferPauses(intervals []interval, step time.Duration) []Pause {
	const recentDays, night = 10, 8 * time.Hour
	counts, days := map[Pause]int{}, 0
	for i := len(intervals) - 1; i >= 0 && days < recentDays; i-- {
		j := intervals[i]
		if j.from.YearDay() != j.to.YearDay() {
			days++
		}
		if length := j.to.Sub(j.from) % day; length > step*3/2 {
			counts[Pause{getTimeOfDay(j.from), length}]++
		}
	}
	compareByCount := func(a, b Pause) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.From, b.From), cmp.Compare(a.Length, b.Length))
	}
	var found []Pause
	for _, p := range slices.SortedFunc(maps.Keys(counts), compareByCount) {
		recurs := 5*counts[p] >= 2*days && (counts[p] > 1 || p.Length >= night && days > 0)
		if recurs && !slices.ContainsFunc(found, func(q Pause) bool { return q.isCenteredIn(p.From, p.Length) }) {
			found = append(found, p)
		}
	}
	return found
}

// isCenteredIn reports whether the middle of the pause falls in the range that starts at a time of day.
func (p Pause) isCenteredIn(from, length time.Duration) bool {
	return (p.From+p.Length/2-from+day)%day < length
}
