package units

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/panel"
)

// A monthly series that grows by 1% a month, and a quarterly one that samples it.
func TestConvertPanelUsesEachSeriesOwnPeriods(t *testing.T) {
	const rowCount = 24
	values, times := mat.NewDense(rowCount, 2, nil), make([]time.Time, rowCount)
	for row := range rowCount {
		level := 100 * math.Pow(1.01, float64(row))
		times[row] = time.Date(2000, time.Month(1+row), 1, 0, 0, 0, 0, time.UTC)
		values.SetRow(row, []float64{level, level})
		if row%3 != 2 {
			values.Set(row, 1, math.NaN())
		}
	}
	p, err := panel.NewDated(values, nil, times)
	if err != nil {
		t.Fatal(err)
	}
	const yearlyGrowth = 12.682503013197
	last := values.At(rowCount-1, 0)
	for u, expected := range map[Units][2]float64{
		Change: {last - last/1.01, last - last/1.030301}, Growth: {1, 3.0301},
		Annualized: {yearlyGrowth, yearlyGrowth}, YearOverYear: {yearlyGrowth, yearlyGrowth},
	} {
		converted, err := ConvertPanel(p, u)
		if err != nil {
			t.Fatal(err)
		}
		for j, actual := range converted.Values.RawRowView(rowCount - 1) {
			if !(math.Abs(actual-expected[j]) < 1e-9) {
				t.Errorf("%s of series %d is %v, expected %v", u, j, actual, expected[j])
			}
		}
	}
}

func TestYearlyUnitsNeedCalendar(t *testing.T) {
	if _, err := NewConverter(YearOverYear, CountPeriodsPerYear(panel.Calendar{})); err == nil {
		t.Error("an undated series has a year-over-year growth rate")
	}
}
