package holiday

import (
	"slices"
	"testing"
	"time"

	"github.com/varfit/varfit/panel"
)

// Christmas of 2016 was a Sunday, and was observed on the Monday.
func TestHolidayOnWeekendCountsOnBothDays(t *testing.T) {
	holidays, calendar := Lookup("us"), panel.Calendar{Unit: panel.Days, Step: 1}
	names := holidays.ListRegressors(calendar)
	for day, expected := range map[int][]string{
		23: nil,
		24: {"(Christmas Day, before)"},
		25: {"(holiday, weekend)", "(Christmas Day)"},
		26: {"(holiday)", "(Christmas Day)"},
		27: {"(Christmas Day, after)"},
	} {
		var actual []string
		for column, value := range holidays.BuildIndicators([]time.Time{time.Date(2016, 12, day, 0, 0, 0, 0, time.UTC)}, calendar).Row(0) {
			if value == 1 {
				actual = append(actual, names[column])
			}
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("December %d has the indicators %q, expected %q", day, actual, expected)
		}
	}
}
