package panel

import (
	"fmt"
	"math"
	"math/bits"
	"strings"
	"time"
)

// Period returns the number of rows in the calendar's cycle: 12 months, 4 quarters or 52 weeks
// in a year, the open days in a week, 24 hours in a day. It is 0 if there is no cycle.
func (c Calendar) Period() int {
	const minutesPerDay = 1440
	period := 0
	switch step := int(c.Step); {
	case c.Irregular:
	case c.isMonthBased() && step > 0 && c.getUnitsPerYear()%step == 0:
		period = c.getUnitsPerYear() / step
	case c.Unit == Days && step == 1:
		period = c.countOpenWeekdays()
	case c.Unit == Days && (step == 7 || step == 14 || step == 28):
		period = 364 / step
	case c.Unit == Seconds && c.getStepDuration() > 0 && c.getOpenDuration(day)%c.getStepDuration() == 0:
		period = int(c.getOpenDuration(day) / c.getStepDuration())
	}
	if period < 2 || period > minutesPerDay {
		return 0
	}
	return period
}

// getOpenDuration returns how much of a day before timeOfDay lies outside the pauses.
func (c Calendar) getOpenDuration(timeOfDay time.Duration) time.Duration {
	open := timeOfDay
	for _, p := range c.Pauses {
		from, to := p.From+c.getStepDuration(), p.From+p.Length
		open -= max(0, min(timeOfDay, to)-from) + max(0, min(timeOfDay, to-day)-max(0, from-day))
	}
	return max(0, open)
}

// getSeason returns the index of t in the calendar's cycle. Week 53 shares the season of week 52.
func (c Calendar) getSeason(t time.Time) int {
	period := c.Period()
	switch {
	case period == 0:
		return 0
	case c.isMonthBased():
		return max(0, c.getPeriodNumber(t)) % c.getUnitsPerYear() / int(c.Step)
	case c.Unit == Seconds:
		return int(c.getOpenDuration(getTimeOfDay(t))/c.getStepDuration()) % period
	case c.Step == 1: // open days since Monday
		sinceMonday := (t.Weekday() + 6) % 7
		return (int(sinceMonday) - bits.OnesCount8(c.Closed>>1&(1<<sinceMonday-1))) % period
	default:
		return min((t.YearDay()-1)/int(c.Step), period-1)
	}
}

// Frequency names the calendar: "monthly", "business daily", "on Mon, Wed, Fri", "every 5 minutes", "undated".
func (c Calendar) Frequency() string {
	const minBusinessDays = 5
	switch {
	case c.Unit == Count:
		return "undated"
	case c.Irregular:
		return "irregular"
	case c.Unit == HalfMonths:
		return "semi-monthly"
	case c.Unit == Dekads:
		return "dekadal"
	case c.Unit == Days && c.countOpenWeekdays() < minBusinessDays:
		return "on " + c.formatOpenWeekdays()
	case c.Unit == Days && c.Closed != 0:
		return "business daily"
	}
	step, unit := c.Step, string(c.Unit)
	for _, larger := range []struct {
		from, to string
		size     float64
	}{{"seconds", "minutes", 60}, {"minutes", "hours", 60}, {"days", "weeks", 7}, {"months", "quarters", 3}, {"quarters", "years", 4}} {
		if unit == larger.from && math.Mod(step, larger.size) == 0 {
			step, unit = step/larger.size, larger.to
		}
	}
	switch singular := unit[:len(unit)-1]; {
	case step != 1:
		return fmt.Sprintf("every %g %s", step, unit)
	case unit == "days":
		return "daily"
	case unit == "seconds" || unit == "minutes":
		return "every " + singular
	default:
		return singular + "ly"
	}
}

func (c Calendar) formatOpenWeekdays() string {
	var names []string
	for sinceMonday := range time.Weekday(7) {
		if weekday := (sinceMonday + 1) % 7; c.Closed>>weekday&1 == 0 {
			names = append(names, weekday.String()[:3])
		}
	}
	return strings.Join(names, ", ")
}
