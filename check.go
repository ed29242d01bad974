package varfit

import (
	"errors"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Check fails on a model whose parts do not fit together, such as one from a corrupt file.
func (m *Model) Check() error {
	for _, check := range []func() error{m.Result.Check, m.checkSeries, m.checkRegressors, m.checkSmoothing, m.checkVolatility, m.checkOrigin, m.checkDerived} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) checkSeries() error {
	d := len(m.Series)
	switch {
	case d != len(m.Intercept) || m.Predictors%d != 0:
		return errors.New("the coefficients do not match the number of series")
	case len(indexNames(m.Names())) != d:
		return errors.New("two series have one name")
	case slices.ContainsFunc(m.Series, func(s Series) bool { return s.Name == "" || s.Transform == panel.Auto }):
		return errors.New("a series lacks its name or its transform")
	case slices.ContainsFunc(m.Series, func(s Series) bool { return min(s.Outliers.Threshold, s.LogShift, s.Maximum, s.Ceiling) < 0 }):
		return errors.New("a series has a negative outlier threshold, shift, maximum or ceiling")
	case m.maxGap < 0 || m.maxGap > preprocess.MaxGap:
		return errors.New("the longest gap to impute is out of range")
	case slices.ContainsFunc(m.Selection, func(d regress.Decision) bool {
		return len(d.Errors) != len(d.Alternatives) || d.Chosen < 0 || d.Chosen >= len(d.Errors)
	}):
		return errors.New("the record of the selection is inconsistent")
	}
	return nil
}

func (m *Model) checkRegressors() error {
	if m.Terms.Season < 0 || m.Terms.Season == 1 || m.Terms.Count() != len(m.Fixed) || len(m.Terms.Exogenous) > 0 && !slices.Equal(m.Terms.Exogenous, m.Exogenous) {
		return errors.New("the exogenous, trend and seasonal terms do not match their coefficients")
	}
	if m.Options.Holidays != "" && (m.Origin.Clock.Time == "" || Options{Holidays: m.Options.Holidays}.Check() != nil) {
		return errors.New("the holidays are of an unknown country, or the model is undated")
	}
	e, columnCount := m.effects, preprocess.ColumnsPerRegressor*len(m.listRegressors())
	if e == nil {
		return nil
	}
	isInvalid := func(effect preprocess.Effect) bool {
		return effect.Column < 0 || effect.Column >= columnCount || effect.LogFloor < 0
	}
	if e.Coefficients != nil && len(e.Coefficients) != len(m.Series) || slices.ContainsFunc(slices.Concat(e.Coefficients...), isInvalid) ||
		e.Harmonics.Rows%2 != 0 || e.Harmonics.Rows > 0 && !(e.YearLength > 0) {
		return errors.New("the effects of the regressors do not match the series")
	}
	for _, event := range e.Events {
		if slices.ContainsFunc(event.Effects, func(e preprocess.EventEffect) bool {
			return e.Series < 0 || e.Series >= len(m.Series) || e.Variance < 0
		}) {
			return errors.New("the effect of an event has an unknown series or a negative variance")
		}
	}
	return nil
}

func (m *Model) checkSmoothing() error {
	if m.smoothing == nil {
		return nil
	}
	if len(m.smoothing.Scales) != len(m.Series) || len(m.crossBlocks) != m.Lags() || slices.ContainsFunc(m.Series, func(s Series) bool { return s.Transform.Order() > 1 }) {
		return errors.New("the smoothing states do not match the series")
	}
	return statespace.CheckBlocks(m.crossBlocks, m.smoothing.GetBlocks())
}

func (m *Model) checkVolatility() error {
	if u := m.uncertainty; min(u.Variance, u.TrendVariance, u.ExtrapolationVariance, u.DegreesOfFreedom) < 0 {
		return errors.New("a variance of the parameters is negative")
	}
	v, d := m.volatility, len(m.Series)
	if v == nil {
		return nil
	}
	if len(v.Variances) != d || v.Period < 0 || v.Period > statespace.MaxPeriod || len(v.Seasonal) != d*v.Period ||
		slices.Min(slices.Concat(v.Variances, v.Weights[:])) < 0 || slices.ContainsFunc(v.Seasonal, isNonpositive) {
		return errors.New("the volatility does not match the series, or is negative")
	}
	return nil
}

func isNonpositive(v float64) bool { return !(v > 0) }

func (m *Model) checkOrigin() error {
	o, d := &m.Origin, len(m.Series)
	s, isOutOfRange := o.checkpoint, func(count int) bool { return count < Ended || count > max(m.maxGap, 1) }
	if s == nil || len(o.Levels) != d || len(o.Missing) != d || o.Position < 0 || o.Position > math.MaxInt32 || o.offset < math.MinInt32 || o.offset > math.MaxInt32 ||
		slices.ContainsFunc(o.Missing, isOutOfRange) || slices.ContainsFunc(o.Future, func(row []float64) bool { return len(row) != len(m.Exogenous) }) {
		return errors.New("the last rows of data do not match the coefficients")
	}
	lengths := []int{len(s.Inactive), len(s.MissingCounts), len(s.OutlierCounts), len(s.LevelCounts), len(s.Offsets),
		s.Levels[0].Rows, s.Levels[1].Rows, len(s.Volatility.Slow), len(s.Volatility.Fast)}
	if slices.Min(lengths) != d || slices.Max(lengths) != d || s.Predictors.Rows != m.Predictors || len(s.Excess) != m.Predictors ||
		s.Smoothers.Cols != m.smoothing.CountStates() || slices.Min(s.MissingCounts) < 0 || slices.ContainsFunc(s.MissingCounts, isOutOfRange) ||
		slices.ContainsFunc(slices.Concat(s.Volatility.Slow, s.Volatility.Fast, []float64{s.Volatility.Pooled}), isNonpositive) {
		return errors.New("the state at the last rows does not match the coefficients")
	}
	if err := o.Clock.Validate(); err != nil {
		return err
	}
	if len(o.tail.Times) > o.Position+1 || slices.ContainsFunc(o.tail.Times, func(t statespace.Time) bool { return t.Season < 0 || t.Season >= max(t.Period, 1) }) {
		return errors.New("the seasons of the last rows do not match the calendar")
	}
	return nil
}
