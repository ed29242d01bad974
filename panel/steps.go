package panel

import (
	"sort"
	"time"
)

// Step is a row after a clock's last one.
type Step struct {
	Label  string
	Time   time.Time // zero if the clock is undated
	Season int
}

// ListSteps returns the count rows after the last, in time linear in count.
func (c Clock) ListSteps(count int) []Step {
	steps := make([]Step, count)
	if c.Time == "" {
		for k := range steps {
			steps[k].Label = c.Label(k + 1)
		}
		return steps
	}
	t := c.getTime(0)
	for k := range steps {
		t = c.addSteps(t, 1)
		steps[k] = Step{c.DateFormat.Format(t), t, c.getSeason(t)}
	}
	return steps
}

// CountStepsTo returns how many rows t lies after a dated clock's last row, negative if it lies before.
// It returns false if they are more than maxCount rows apart.
func (c Clock) CountStepsTo(t time.Time, maxCount int) (count int, ok bool) {
	from, err := time.Parse(time.RFC3339Nano, c.Time)
	if err != nil {
		return 0, false
	}
	to, sign := t, 1
	if to.Before(from) {
		from, to, sign = to, from, -1
	}
	reaches := func(steps int) bool { return !c.addSteps(from, steps).Before(to) }
	bound := 1
	for bound <= maxCount && !reaches(bound) {
		bound *= 2
	}
	count = sort.Search(bound, reaches)
	return sign * count, count <= maxCount
}
