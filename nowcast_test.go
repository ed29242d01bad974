package varfit_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

func computeLastEstimate(t testing.TB, data *panel.Panel) varfit.Estimate {
	estimates := must(fitModel(t, data, varfit.Options{}).Nowcast(t.Context(), varfit.ForecastOptions{}))(t).Estimates
	return estimates[len(estimates)-1]
}

// The monthly totals start a year before the daily series, and the last month is a February.
func TestNowcastRecoversSumOverMonthsOfUnequalLength(t *testing.T) {
	const firstDailyRow = 365
	start, end := time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2019, 3, 1, 0, 0, 0, 0, time.UTC)
	rng, times := rand.New(rand.NewPCG(3, 3)), make([]time.Time, end.Sub(start)/(24*time.Hour))
	values, total := buildMissingMatrix(len(times), 2), 0.0
	for row := range times {
		times[row] = start.AddDate(0, 0, row)
		if times[row].Day() == 1 {
			total = 0
		}
		sales := 100 + 20*rng.NormFloat64()
		total += sales
		if row >= firstDailyRow {
			values.Set(row, 0, sales)
		}
		if times[row].AddDate(0, 0, 1).Day() == 1 && row < len(times)-1 {
			values.Set(row, 1, total)
		}
	}
	e := computeLastEstimate(t, must(panel.NewDated(values, nil, times))(t))
	checkNear(t, "the lower bound", e.Lower, total, 1e-3*total)
	checkNear(t, "the upper bound", e.Upper, total, 1e-3*total)
}

func TestNowcastIntervalWidensWithIndicators(t *testing.T) {
	const rowCount, indicatorCount = 240, 12
	measureWidth := func(lastScale float64) float64 {
		rng := rand.New(rand.NewPCG(4, 4))
		values := mat.NewDense(rowCount, 1+indicatorCount, nil)
		values.Apply(func(row, j int, _ float64) float64 {
			noise := rng.NormFloat64()
			switch {
			case j == indicatorCount && (row%3 != 2 || row == rowCount-1):
				return math.NaN()
			case row >= rowCount-3:
				return lastScale * noise
			}
			return noise
		}, values)
		e := computeLastEstimate(t, newMonthlyPanel(t, values))
		return e.Upper - e.Lower
	}
	ordinary := measureWidth(1)
	checkNear(t, "the width for standard normal noise", ordinary, 2*1.96, 1)
	if crisis := measureWidth(10); crisis < 3*ordinary {
		t.Errorf("the width is %v after shocks of 10 standard deviations, and %v without", crisis, ordinary)
	}
}
