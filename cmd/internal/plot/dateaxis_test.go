package plot

import (
	"slices"
	"testing"
	"time"

	"github.com/varfit/varfit/internal/list"
)

func TestTimestampAxisHasSeveralTicks(t *testing.T) {
	for _, c := range []struct {
		rowCount int
		step     time.Duration
		layout   string
		expected []string
	}{
		{36, time.Hour, time.DateTime, []string{"12:00", "18:00", "Mar 2", "06:00", "12:00", "18:00"}},
		{96, time.Hour, "2006-01-02 15:04:05-07:00", []string{"Mar 2", "Mar 3", "Mar 4", "Mar 5"}},
		{2400, time.Hour, time.DateTime, []string{"2024-04", "2024-05", "2024-06"}},
		{48, 5 * time.Minute, time.DateTime, []string{"10:00", "11:00", "12:00"}},
	} {
		labels := list.Map(list.Range(0, c.rowCount), func(row int) string {
			return time.Date(2024, 3, 1, 9, 0, 0, 0, time.UTC).Add(time.Duration(row) * c.step).Format(c.layout)
		})
		s := newScale(Axis{Labels: labels}, [][]float64{{0, float64(c.rowCount - 1)}}, 0)
		s.setPixelRange(0, 290) // the width of a report's fan chart
		if actual := list.Map(s.buildLabelTicks(), func(t tick) string { return t.label }); !slices.Equal(actual, c.expected) {
			t.Errorf("%d rows of %v: ticks are %q, expected %q", c.rowCount, c.step, actual, c.expected)
		}
	}
}
