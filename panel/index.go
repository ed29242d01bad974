package panel

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/varfit/varfit/panel/internal/timezone"
)

// Index says when each row was observed. At most one of Times, Numbers and Texts is set; with
// none, rows are numbered from 1.
type Index struct {
	Name     string      // of the file's column, if it had one
	Times    []time.Time // dates or instants
	Numbers  []float64   // steps, seconds or any other count
	Texts    []string    // labels that say nothing of time
	Offset   int         // rows sliced off the top, which row numbers still count
	Calendar Calendar
}

func (x Index) slice(from, to int) Index {
	x.Times, x.Numbers, x.Texts = cut(x.Times, from, to), cut(x.Numbers, from, to), cut(x.Texts, from, to)
	x.Offset += from
	return x
}

func cut[T any](entries []T, from, to int) []T {
	if len(entries) == 0 {
		return nil
	}
	return entries[from:to:to]
}

// number returns a row's position on an undated index.
func (x *Index) number(row int) float64 {
	if len(x.Numbers) > 0 {
		return x.Numbers[row]
	}
	return float64(x.Offset + row + 1)
}

// Label returns a row's date, or else its index entry or its number, counting from 1.
func (p *Panel) Label(row int) string {
	switch x := &p.Index; {
	case len(x.Times) > 0:
		return x.Calendar.DateFormat.Format(x.Times[row])
	case len(x.Texts) > 0:
		return x.Texts[row]
	default:
		return formatNumber(x.number(row))
	}
}

// Labels returns the label of every row.
func (p *Panel) Labels() []string {
	rows, _ := p.Dims()
	labels := make([]string, rows)
	for i := range labels {
		labels[i] = p.Label(i)
	}
	return labels
}

// Season returns a row's position in the calendar's cycle, from 0 to Clock().Period()-1; 0 if there is no cycle.
func (p *Panel) Season(row int) int {
	if len(p.Index.Times) == 0 {
		return 0
	}
	return p.Index.Calendar.getSeason(p.Index.Times[row])
}

// formatNumber formats an index entry without the rounding error that adding steps leaves.
func formatNumber(v float64) string {
	if v != math.Trunc(v) {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 14, 64), 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// Clock is a calendar and a position on it: all that is needed to label forecasts.
// It round-trips through JSON exactly.
type Clock struct {
	Calendar
	Time   string  `json:"time,omitempty"`   // of the last row, in RFC 3339, if it is dated
	Number float64 `json:"number,omitempty"` // of the last row, if it is not
}

// Clock returns the clock at the last row.
func (p *Panel) Clock() Clock {
	rows, _ := p.Dims()
	if x := &p.Index; len(x.Times) > 0 {
		return Clock{Calendar: x.Calendar, Time: x.Times[rows-1].Format(time.RFC3339Nano)}
	}
	return Clock{Calendar: p.Index.Calendar, Number: p.Index.number(rows - 1)}
}

// Label returns the label of the row that is ahead steps after the last: 0 is the last row and
// 1 the first forecast. It has the format of Panel.Label. It skips only the holidays in the calendar.
func (c Clock) Label(ahead int) string {
	if c.Time == "" {
		return formatNumber(c.Number + float64(ahead)*c.getNumericStep())
	}
	return c.DateFormat.Format(c.getTime(ahead))
}

// Season is Panel.Season for the row that is ahead steps after the last.
func (c Clock) Season(ahead int) int {
	if c.Time == "" {
		return 0
	}
	return c.getSeason(c.getTime(ahead))
}

func (c Clock) getTime(ahead int) time.Time {
	last, _ := time.ParseInLocation(time.RFC3339Nano, c.Time, time.UTC) // Validate reports a bad one
	if location, err := timezone.Load(c.Zone); err == nil && c.Zone != "" {
		if c.DateFormat == AsZoned {
			last = last.In(location)
		} else {
			last = replaceLocation(last, location)
		}
	}
	return c.addSteps(last, ahead)
}

// Validate fails on a clock that no panel gives, such as one from a corrupt file.
func (c Clock) Validate() error {
	if (c.Time == "") != (c.Unit == Count) {
		return errors.New("the clock's time does not match its unit")
	}
	if _, err := time.Parse(time.RFC3339Nano, c.Time); c.Time != "" && err != nil {
		return fmt.Errorf("the clock's time %q is not a time", c.Time)
	}
	if math.IsNaN(c.Number) || math.IsInf(c.Number, 0) {
		return errors.New("the clock's index is not finite")
	}
	return c.validate()
}
