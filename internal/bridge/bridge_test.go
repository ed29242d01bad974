package bridge

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

func getMonth(row int) time.Time { return time.Date(1990, time.Month(1+row), 1, 0, 0, 0, 0, time.UTC) }
func getDay(row int) time.Time   { return time.Date(1990, 1, 1+row, 0, 0, 0, 0, time.UTC) }

func buildTimestamps(rowCount int, getTime func(int) time.Time) []Timestamp {
	return list.Map(list.Range(0, rowCount), func(row int) Timestamp { return NewTimestamp(row, getTime(row)) })
}

func TestDetectSchedules(t *testing.T) {
	for name, c := range map[string]struct {
		unit       panel.Unit
		getTime    func(int) time.Time
		isObserved func(row int) bool
		expected   Schedule // without its Offset
	}{
		"quarter ends":     {panel.Months, getMonth, func(row int) bool { return row%3 == 2 }, Schedule{Months, 3, 0, 1}},
		"quarter starts":   {panel.Months, getMonth, func(row int) bool { return row%3 == 0 && row != 30 }, Schedule{Months, 3, 0, 0}},
		"month ends":       {panel.Days, getDay, func(row int) bool { return getDay(row+1).Day() == 1 }, Schedule{Months, 1, 0, 1}},
		"Fridays":          {panel.Days, getDay, func(row int) bool { return row%7 == 4 }, Schedule{Days, 7, 0, 1}},
		"every fifth row":  {panel.Count, func(int) time.Time { return time.Time{} }, func(row int) bool { return row%5 == 0 }, Schedule{Rows, 5, 0, 1}},
		"monthly of late":  {panel.Months, getMonth, func(row int) bool { return row%3 == 0 || row > 390 }, Schedule{}},
		"irregular values": {panel.Months, getMonth, func(row int) bool { return row*row%17 == 2 }, Schedule{}},
	} {
		var observed []int
		for row := range 400 {
			if c.isObserved(row) {
				observed = append(observed, row)
			}
		}
		var actual Schedule
		if schedules := detectSchedules(observed, buildTimestamps(400, c.getTime), panel.Calendar{Unit: c.unit}); schedules != nil {
			actual = schedules[0]
			actual.Offset = 0
		}
		if actual != c.expected {
			t.Errorf("%s: the schedule is %+v, expected %+v", name, actual, c.expected)
		}
	}
}

// A quarterly series that is an exact aggregate of one of 20 random walks is recovered, whatever its kind and dating.
func TestEquationRecoversExactAggregate(t *testing.T) {
	const rowCount, indicatorCount = 240, 20
	rng, indicators := rand.New(rand.NewPCG(1, 2)), mat.NewDense(rowCount, indicatorCount, nil)
	for row := 1; row < rowCount; row++ {
		for j := range indicatorCount {
			indicators.Set(row, j, indicators.At(row-1, j)+rng.NormFloat64())
		}
	}
	source, timestamps := mat.Col(nil, 3, indicators), buildTimestamps(rowCount+1, getMonth)
	for name, c := range map[string]struct {
		firstRow, valueRow int // of the first period
		isStock            bool
		seasonalEffect     float64
	}{"flow at the end": {0, 2, false, 0}, "flow at the start": {0, 0, false, 0}, "stock": {0, 2, true, 0}, "fiscal quarters": {1, 3, false, 0}, "seasonal": {0, 2, false, 30}} {
		column, expected := make([]float64, rowCount), 0.0
		floats.AddConst(math.NaN(), column)
		for start := c.firstRow; start+3 <= rowCount; start += 3 {
			expected = floats.Sum(source[start:start+3]) + c.seasonalEffect*float64(start/3%4)
			if c.isStock {
				expected = source[start+2]
			}
			if start+6 <= rowCount {
				column[start-c.firstRow+c.valueRow] = expected
			}
		}
		dates := list.Map(list.Range(0, rowCount), getMonth)
		target, _ := panel.NewDated(mat.NewDense(rowCount, 1, column), nil, dates)
		monthly, _ := panel.NewDated(indicators, nil, dates)
		targets := FindTargets(target)
		targets[0].Transform = panel.Diff
		m, err := Fit(t.Context(), monthly, targets)
		if err != nil {
			t.Fatal(err)
		}
		e := &m.Equations[0]
		periods := e.Schedule.SplitRows(timestamps)
		periods = periods[:len(periods)-1]
		values := list.Map(periods, func(p Period) float64 { return p.FindValue(column) })
		e.Predict(values, periods, m.NewIndicators(linalg.From(indicators)), make([]float64, len(periods)))
		if actual := values[len(values)-1]; (e.Aggregation == Stock) != c.isStock || !(math.Abs(actual-expected) < 0.05) {
			t.Errorf("%s: the estimate is %v, expected %v; Aggregation is %s", name, actual, expected, e.Aggregation)
		}
	}
}
