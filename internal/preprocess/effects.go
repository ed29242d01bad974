package preprocess

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/statespace"
)

// Effects are the effects of known regressors on the linked levels. The process models what remains,
// as in a regression with ARIMA errors, so a regressor is differenced along with its target.
type Effects struct {
	// YearLength is the number of rows in a year, and Harmonics holds the coefficients of the sine
	// and the cosine of each harmonic of that cycle, by series.
	YearLength float64
	Harmonics  linalg.Matrix

	// Coefficients holds, by series, the effects of the columns of Data.Exogenous; nil if there are none.
	Coefficients [][]Effect

	SeasonalIndexes linalg.Matrix  // phases × series; no rows if there are none
	Events          []EventEffects // of daily data
}

// Effect is the coefficient of one column of Data.Exogenous in the level of one series.
type Effect struct {
	Column int
	Value  float64

	// LogFloor, if positive, puts the regressor in logarithms. Below that value the logarithm
	// continues along its tangent, so that a future value of zero has a finite effect.
	LogFloor float64
}

// Transform returns the quantity that Value multiplies, given the regressor's value.
func (e Effect) Transform(regressor float64) float64 {
	switch {
	case e.LogFloor == 0:
		return regressor
	case regressor < e.LogFloor:
		return math.Log(e.LogFloor) + regressor/e.LogFloor - 1
	}
	return math.Log(regressor)
}

// AddTo adds sign times the effects to the levels of data. A nil receiver has no effects.
// A level becomes NaN where one of its regressors is missing.
func (e *Effects) AddTo(data statespace.Data, sign float64) {
	if e == nil || data.Levels.Rows == 0 {
		return
	}
	if e.Harmonics.Rows > 0 {
		linalg.Gemm(data.Levels, sign, evaluateHarmonics(data.Times, e.YearLength, e.Harmonics.Rows/2), false, e.Harmonics, false, 1)
	}
	for t := 0; t < data.Levels.Rows && e.SeasonalIndexes.Rows > 0; t++ {
		linalg.Axpy(sign, e.SeasonalIndexes.Row(data.Times[t].GetPhase(e.SeasonalIndexes.Rows)), data.Levels.Row(t))
	}
	e.forEachEventEffect(data.Times, func(t int, effect EventEffect) { data.Levels.Row(t)[effect.Series] += sign * effect.Value })
	for t := 0; t < data.Levels.Rows && e.Coefficients != nil; t++ {
		levels, exogenous := data.Levels.Row(t), data.Exogenous.Row(t)
		for j, effects := range e.Coefficients {
			for _, effect := range effects {
				levels[j] += sign * effect.Value * effect.Transform(exogenous[effect.Column])
			}
		}
	}
}

// MeasureIndexShare returns the share of the series that have seasonal indexes.
func (e *Effects) MeasureIndexShare() float64 {
	if e == nil || e.SeasonalIndexes.Rows == 0 {
		return 0
	}
	return float64(floats.Count(func(index float64) bool { return index != 0 }, e.SeasonalIndexes.Data)) / float64(len(e.SeasonalIndexes.Data))
}

// ComputeEventVariances returns the variance that events add to each level, times × series. It has no rows if there are no events.
func (e *Effects) ComputeEventVariances(times []statespace.Time, seriesCount int) (variances linalg.Matrix) {
	if e != nil && e.Events != nil {
		variances = linalg.New(len(times), seriesCount)
		e.forEachEventEffect(times, func(t int, effect EventEffect) { variances.Row(t)[effect.Series] += effect.Variance })
	}
	return variances
}

// forEachEventEffect calls visit with the effects of the events that fall on each of the times.
func (e *Effects) forEachEventEffect(times []statespace.Time, visit func(t int, effect EventEffect)) {
	if e.Events == nil {
		return
	}
	effectsByEvent := make(map[Event][]EventEffect, len(e.Events))
	for _, one := range e.Events {
		effectsByEvent[one.Event] = one.Effects
	}
	var events []Event
	for t, at := range times {
		if at.Date.IsZero() { // undated rows were given to a dated model
			continue
		}
		events = appendEvents(events[:0], at.Date)
		for _, event := range events {
			for _, effect := range effectsByEvent[event] {
				if effect.ClosedWeekdays>>at.Date.Weekday()&1 == 0 {
					visit(t, effect)
				}
			}
		}
	}
}

// evaluateHarmonics returns the sine and cosine of the first count harmonics of a cycle, at each time.
func evaluateHarmonics(times []statespace.Time, period float64, count int) linalg.Matrix {
	values := linalg.New(len(times), 2*count)
	for t, at := range times {
		sine, cosine := math.Sincos(2 * math.Pi * float64(at.GetIndex()) / period)
		row, power := values.Row(t), complex(1, 0)
		for k := range count {
			power *= complex(cosine, sine)
			row[2*k], row[2*k+1] = imag(power), real(power)
		}
	}
	return values
}
