package panel

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
)

const (
	// longBreak is the most skipped periods that become missing rows; more start a new run.
	longBreak = 60
	// longestClosure is the most days in a row that a market is taken to be shut, weekends
	// included. The lunar new year closes some for twelve.
	longestClosure = 12
)

// Regular returns the panel with one row a period, and notes on what that took. Skipped periods
// become rows of NaN, and a break of more than 60 periods starts a new run. Weekends and market
// closures in daily data, and nights in intraday data, are not gaps: an empty row that stands for
// one is dropped. The first and last rows of a run always stay. If there is nothing to change it returns p.
func (p *Panel) Regular() (*Panel, []string) {
	x := &p.Index
	if len(x.Times) == 0 && len(x.Numbers) == 0 {
		return p, nil
	}
	if x.Calendar.Irregular {
		return p, []string{"the rows are unevenly spaced in time; each is taken as one step"}
	}
	plan := p.planRows(longBreak)
	rows, series := p.Dims()
	if limit.Check(8*float64(len(plan.rows))*float64(series), "") != nil {
		plan = p.planRows(0) // runs keep the sides of a gap apart too, and need no memory
	}
	if len(plan.rows) == rows && len(plan.breaks) == 0 && plan.dropped == 0 {
		return p, nil
	}
	regular := p.arrange(plan)
	return regular, plan.notes(regular)
}

// rowPlan lays out the rows of a regular panel.
type rowPlan struct {
	rows    []plannedRow
	runs    []int // every run after the first
	breaks  []int // those that a long break starts
	added   []int // rows for skipped periods
	dropped int   // empty rows that are no period
}

// plannedRow is the row that lies some periods after a row of the original.
type plannedRow struct{ source, ahead int }

func (p *Panel) planRows(maxSkipped int) rowPlan {
	rows, _ := p.Dims()
	plan := rowPlan{rows: make([]plannedRow, 0, rows)}
	for from, to := range p.Spans() {
		if from > 0 {
			plan.runs = append(plan.runs, len(plan.rows))
		}
		plan.rows = append(plan.rows, plannedRow{source: from})
		for previous, i := from, from+1; i < to; i++ {
			if i < to-1 && p.Empty(i) {
				continue
			}
			skipped, empty := p.countSkippedPeriods(previous, i), i-previous-1
			switch {
			case skipped == empty || empty > 0 && p.Empty(i) || empty > 0 && p.Empty(previous):
				for row := previous + 1; row < i; row++ {
					plan.rows = append(plan.rows, plannedRow{source: row})
				}
			case skipped > max(empty, maxSkipped):
				plan.runs, plan.breaks = append(plan.runs, len(plan.rows)), append(plan.breaks, len(plan.rows))
			default:
				plan.dropped += max(0, empty-skipped)
				for ahead := 1; ahead <= skipped; ahead++ {
					if ahead > empty {
						plan.added = append(plan.added, len(plan.rows))
					}
					plan.rows = append(plan.rows, plannedRow{previous, ahead})
				}
			}
			plan.rows = append(plan.rows, plannedRow{source: i})
			previous = i
		}
	}
	return plan
}

// countSkippedPeriods returns how many periods lie between two rows.
func (p *Panel) countSkippedPeriods(from, to int) int {
	c := &p.Index.Calendar
	countPeriods := func(length float64) int {
		return int(min(max(0, math.Round(length/c.getNumericStep())-1), math.MaxInt32))
	}
	if c.Unit == Count {
		return countPeriods(p.Index.number(to) - p.Index.number(from))
	}
	j := interval{p.Index.Times[from], p.Index.Times[to]}
	switch {
	case c.Unit == Seconds && j.countSeconds() == c.Step:
		return 0
	case c.isMonthBased():
		return countPeriods(float64(c.getPeriodNumber(j.to) - c.getPeriodNumber(j.from)))
	case c.isClosure(j):
		return 0
	case c.Unit == Seconds && (c.Closed != 0 || len(c.Pauses) > 0) && j.countDays() > longestClosure:
		return math.MaxInt32
	case c.Unit == Seconds:
		return countPeriods(j.countSeconds())
	case c.Closed == 0:
		return countPeriods(j.countDays())
	}
	open := 0
	for t := c.getNextTime(j.from); (interval{t, j.to}).countDays() > 0; t = c.getNextTime(t) {
		open++
	}
	return open
}

// isClosure reports whether an interval passes over nothing but time when the market was shut.
func (c Calendar) isClosure(j interval) bool {
	switch {
	case c.Closed == 0 && len(c.Pauses) == 0 || j.countDays() > longestClosure+1:
		return false
	case c.Unit == Days:
		return true
	}
	length := j.to.Sub(j.from)
	for t := j.from.Add(day / 2); t.Before(j.to); t = t.Add(day / 2) {
		if c.isClosedOn(t) {
			return true
		}
	}
	return slices.ContainsFunc(c.Pauses, func(p Pause) bool { return p.isCenteredIn(getTimeOfDay(j.from), length) })
}

func (p *Panel) arrange(plan rowPlan) *Panel {
	_, series := p.Dims()
	missing := slices.Repeat([]float64{math.NaN()}, series)
	regular := *p
	regular.Values, regular.Runs = mat.NewDense(len(plan.rows), series, nil), plan.runs
	x := &regular.Index
	if len(x.Times) > 0 {
		x.Times = make([]time.Time, len(plan.rows))
	} else {
		x.Numbers = make([]float64, len(plan.rows))
	}
	for i, row := range plan.rows {
		if row.ahead > 0 {
			regular.Values.SetRow(i, missing)
		} else {
			regular.Values.SetRow(i, p.Values.RawRowView(row.source))
		}
		if len(x.Times) > 0 {
			x.Times[i] = x.Calendar.addSteps(p.Index.Times[row.source], row.ahead)
		} else {
			x.Numbers[i] = p.Index.Numbers[row.source] + float64(row.ahead)*x.Calendar.Step
		}
	}
	return &regular
}

func (plan rowPlan) notes(regular *Panel) (notes []string) {
	labels := func(rows []int) string {
		labels := make([]string, len(rows))
		for k, row := range rows {
			labels[k] = regular.Label(row)
		}
		return List(labels)
	}
	if len(plan.added) > 0 {
		notes = append(notes, "skipped periods are taken as missing: "+labels(plan.added))
	}
	if len(plan.breaks) > 0 {
		notes = append(notes, "a new run starts after a long break at "+labels(plan.breaks))
	}
	if plan.dropped > 0 {
		notes = append(notes, fmt.Sprintf("empty rows that stand for closures or lie between periods are dropped: %d", plan.dropped))
	}
	return notes
}
