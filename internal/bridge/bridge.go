// Package bridge forecasts series of a lower frequency than their panel's, such as quarterly GDP among
// monthly indicators, by bridge equations.
//
// An equation regresses one series' change over a period on its own previous change, and on each
// indicator's temporal aggregate over that period and the one before. The caller supplies the
// indicators' future values.
package bridge

import (
	"errors"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/panel"
)

// Model holds the equations of a panel's lower-frequency series.
type Model struct {
	Transforms []panel.Transform // by indicator: None, Diff or LogDiff
	Equations  []Equation

	MaxPeriodRows int // the length of the longest period
}

// Equation is the bridge equation of one series.
type Equation struct {
	Name        string
	Transform   panel.Transform // None, Log, Diff or LogDiff
	Schedule    Schedule
	Aggregation Aggregation

	Intercepts      []float64 // by period number, modulo their count
	OwnLag          float64
	Current, Lagged []float64 // by indicator, the coefficients of this period's aggregate and of the previous one's

	// By indicator, the median and the robust standard deviation of its aggregates. The median replaces a missing one.
	Centers, Scales []float64
	// ErrorScale is the errors' cross-validated standard deviation, before the factor of computeVarianceFactor.
	ErrorScale float64

	IsNonnegative bool
}

// Check fails unless the model's parts agree with each other and with indicatorCount.
func (m *Model) Check(indicatorCount int) error {
	const maxLength = 1 << 20
	isInvalid := func(e Equation) bool {
		s := e.Schedule
		lengths := []int{len(e.Current), len(e.Lagged), len(e.Centers), len(e.Scales)}
		return e.Name == "" || slices.Min(lengths) != indicatorCount || slices.Max(lengths) != indicatorCount || !slices.Contains(aggregations, e.Aggregation) ||
			len(e.Intercepts) == 0 || e.Transform.Order() > 1 ||
			!slices.Contains([]Unit{Rows, Days, Months}, s.Unit) || s.Length < 1 || s.Length > maxLength || !(s.Phase >= 0 && s.Phase <= 1)
	}
	if len(m.Transforms) != indicatorCount || m.MaxPeriodRows < 1 || m.MaxPeriodRows > maxLength ||
		slices.ContainsFunc(m.Equations, isInvalid) {
		return errors.New("the bridge equations do not match the series")
	}
	return nil
}

// CountRequiredRows returns the number of last rows that a prediction reads: the periods up to the
// current one after the longest delay, and the two before them. A nil model needs none.
func (m *Model) CountRequiredRows() int {
	if m == nil {
		return 0
	}
	return (maxDelay + 2) * m.MaxPeriodRows
}

// Predict fills in values, which has an entry for each of the consecutive periods, after the last one
// that is not NaN. standardErrors holds a standardized error for each period.
func (e *Equation) Predict(values []float64, periods []Period, x Indicators, standardErrors []float64) {
	last := len(values) - 1
	for last >= 0 && math.IsNaN(values[last]) {
		last--
	}
	if last < 0 {
		return
	}
	response := math.NaN()
	if last > 0 || e.Transform.Order() == 0 {
		response = applyTransform(e.Transform, values[last], values[max(0, last-1)])
	}
	lagged := e.imputeAggregates(x.computeAggregates(e.Aggregation, periods, last))
	for index := last + 1; index < len(values); index++ {
		intercept := e.Intercepts[getSeason(periods[index], len(e.Intercepts))]
		if math.IsNaN(response) { // its approximate mean
			response = (intercept + linalg.Dot(e.Current, e.Centers) + linalg.Dot(e.Lagged, e.Centers)) / (1 - min(e.OwnLag, maxOwnLag))
		}
		current := e.imputeAggregates(x.computeAggregates(e.Aggregation, periods, index))
		response = intercept + e.OwnLag*response + linalg.Dot(e.Current, current) + linalg.Dot(e.Lagged, lagged)
		response += e.ErrorScale * math.Sqrt(e.computeVarianceFactor(current, lagged)) * standardErrors[index]
		lagged = current
		values[index] = e.Transform.Undo(response, values[index-1], values[index-1])
		if e.IsNonnegative {
			values[index] = max(0, values[index])
		}
	}
}

// imputeAggregates replaces each NaN with the indicator's center, and returns aggregates.
func (e *Equation) imputeAggregates(aggregates []float64) []float64 {
	for j, aggregate := range aggregates {
		if math.IsNaN(aggregate) {
			aggregates[j] = e.Centers[j]
		}
	}
	return aggregates
}

// maxOwnLag bounds the magnitude of an equation's autoregressive coefficient, so that it is stable.
const maxOwnLag = 0.98

func getSeason(p Period, seasonCount int) int {
	return (p.Number%seasonCount + seasonCount) % seasonCount
}
