package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// Regressor describes one exogenous column.
type Regressor struct {
	// Targets lists the series that the column enters; nil is all of them.
	Targets []int
	// Group names the columns, one for each target, whose coefficients are shrunk toward their pooled value.
	Group string

	IsCalendar bool // a generated indicator, which has no lag
	IsShrunk   bool // its coefficient is shrunk toward zero
}

// Regressors describes the exogenous columns, in order.
type Regressors []Regressor

// NeedsEffects reports whether some column cannot be an ordinary term of every equation.
func (r Regressors) NeedsEffects() bool {
	return slices.ContainsFunc(r, func(one Regressor) bool { return one.Targets != nil || one.IsCalendar })
}

// estimate is one coefficient with its sampling variance, which is infinite if the data does not determine it.
type estimate struct {
	Effect
	variance float64
	unit     float64 // the size of the target, by which coefficients are compared across series
}

// maxRegressorLag is the longest lag of a regressor: a month of weeks, or a year of quarters.
const maxRegressorLag = 4

// ColumnsPerRegressor is the number of columns that AppendLags makes of each.
const ColumnsPerRegressor = 1 + maxRegressorLag

// AppendLags returns each row of values followed by the maxRegressorLag rows before it. previous is the
// row of the result that precedes the first, or nil. A missing lag is replaced by the next shorter one.
func AppendLags(values linalg.Matrix, previous []float64) linalg.Matrix {
	lagged := linalg.New(values.Rows, ColumnsPerRegressor*values.Cols)
	for t := 0; t < values.Rows && values.Cols > 0; t++ {
		row := lagged.Row(t)
		copy(row, values.Row(t))
		for k := range maxRegressorLag * values.Cols {
			row[values.Cols+k] = row[k]
			if previous != nil && isObserved(previous[k]) {
				row[values.Cols+k] = previous[k]
			}
		}
		previous = row
	}
	return lagged
}

// effectDesign holds what the regressions of all series share.
type effectDesign struct {
	regressors Regressors
	columns    linalg.Matrix // the transpose of Data.Exogenous
	times      []statespace.Time
	period     int
	logFloors  []float64  // by regressor, Effect.LogFloor if it has a logarithm, and otherwise 0
	terms      [][]Effect // by series, the candidates, without logarithms or values
}

func newEffectDesign(data statespace.Data, regressors Regressors, period int) *effectDesign {
	d := &effectDesign{regressors, data.Exogenous.Transposed(), data.Times, period, make([]float64, len(regressors)), make([][]Effect, data.Levels.Cols)}
	allSeries := list.Range(0, len(d.terms))
	for k, regressor := range regressors {
		if values := stats.DropMissing(d.columns.Row(k)); len(values) > 0 {
			d.logFloors[k] = max(0, slices.Min(values)/2)
		}
		targets := regressor.Targets
		if targets == nil {
			targets = allSeries
		}
		for _, j := range targets {
			d.terms[j] = append(d.terms[j], Effect{Column: k})
		}
	}
	// Lags beyond the first are tried only as far as the rows support them, and up to maxTermCount in all.
	const rowsPerTerm, maxTermCount = 8, 64
	for j, terms := range d.terms {
		laggable := slices.DeleteFunc(slices.Clone(terms), func(e Effect) bool { return regressors[e.Column].IsCalendar })
		lagCount := min(len(data.Times)/rowsPerTerm, maxTermCount)/max(1, len(laggable)) - 1
		for lag := 1; lag <= min(max(lagCount, 1), maxRegressorLag); lag++ {
			for _, term := range laggable {
				d.terms[j] = append(d.terms[j], Effect{Column: lag*len(regressors) + term.Column})
			}
		}
	}
	return d
}

// fitSeries regresses series j's linked levels on its candidates. If the link is a logarithm, positive
// regressors are logged too, so that their coefficients are elasticities, unless their levels fit better.
func (d *effectDesign) fitSeries(j int, levels []float64, isLogged bool) effectFit {
	const minLevelGain = 2 // in log-likelihood
	fit := d.fitWithAutoregressiveErrors(levels, d.terms[j])
	loggedTerms := list.Map(d.terms[j], func(e Effect) Effect {
		return Effect{Column: e.Column, LogFloor: d.logFloors[e.Column%len(d.regressors)]}
	})
	if !isLogged || slices.Equal(loggedTerms, d.terms[j]) {
		return fit
	}
	loggedFit := d.fitWithAutoregressiveErrors(levels, loggedTerms)
	if fit.computeLogLikelihood() > loggedFit.computeLogLikelihood()+minLevelGain {
		return fit
	}
	return loggedFit
}

// FitRegressorEffects regresses each series' linked levels on its regressors, with autoregressive errors
// (Cochrane and Orcutt, 1949). A regressor's lag is kept where it is significant, for the series or across
// the panel. period is the seasonal cycle, or 0.
func FitRegressorEffects(data statespace.Data, regressors Regressors, series []Series, period int) *Effects {
	design, estimates, factors := newEffectDesign(data, regressors, period), make([][]estimate, len(series)), make([]float64, len(series))
	ForEachColumn(data.Levels, func(_, j int, levels []float64) {
		fit := design.fitSeries(j, levels, series[j].Transform.Logged())
		estimates[j], factors[j] = fit.estimates, fit.computeShrinkageFactor()
	})
	dropInsignificantLags(design.terms, estimates, regressors)
	ForEachColumn(data.Levels, func(_, j int, levels []float64) {
		if len(design.terms[j]) < len(estimates[j]) {
			fit := design.fitWithAutoregressiveErrors(levels, design.terms[j])
			estimates[j], factors[j] = fit.estimates, fit.computeShrinkageFactor()
		}
		unit := measureUnit(levels, series[j].Transform.Logged())
		for k := range estimates[j] {
			e := &estimates[j][k]
			e.unit = unit
			if regressor := regressors[e.Column%len(regressors)]; regressor.Group == "" && !regressor.IsCalendar {
				e.Value *= factors[j]
			}
		}
	})
	shrinkTowardPooled(estimates, regressors)
	effects := &Effects{Coefficients: make([][]Effect, len(series))}
	for j, own := range estimates {
		for _, e := range own {
			if e.Value != 0 {
				effects.Coefficients[j] = append(effects.Coefficients[j], e.Effect)
			}
		}
	}
	return effects
}

// ReviseLinks follows [Series.ChooseLink], which sees a series alone. Where the regressors explain most of a
// positive series whose given transform is panel.Auto, it takes the link under which they clearly fit better.
func ReviseLinks(raw statespace.Data, regressors Regressors, series []Series, given []panel.Transform, period int) {
	const minGain, maxUnexplainedShare = 5, 0.5 // minGain is in log-likelihood
	if !slices.ContainsFunc(regressors, func(r Regressor) bool { return !r.IsCalendar }) {
		return
	}
	design := newEffectDesign(raw, regressors, period)
	ForEachColumn(raw.Levels, func(_, j int, values []float64) {
		observed := stats.DropMissing(values)
		if given[j] != panel.Auto || len(observed) == 0 || slices.Min(observed) <= 0 {
			return
		}
		fitLink := func(s Series) (effectFit, float64) {
			fit := design.fitSeries(j, list.Map(values, s.ApplyLink), s.Transform.Logged())
			logLikelihood := fit.computeLogLikelihood()
			if s.Transform.Logged() { // the Jacobian
				logLikelihood -= float64(fit.rowCount) * stat.Mean(list.Map(observed, s.ApplyLink), nil)
			}
			return fit, logLikelihood
		}
		current := series[j]
		fit, threshold := fitLink(current)
		threshold += max(minGain, logGainTolerance*float64(fit.rowCount))
		for _, transform := range []panel.Transform{panel.Diff, panel.LogDiff} {
			if transform == current.Transform && current.LogShift == 0 {
				continue
			}
			candidate := current
			candidate.Transform, candidate.LogShift, candidate.Reason = transform, 0, "the regressors fit better on this scale"
			fit, logLikelihood := fitLink(candidate)
			if logLikelihood > threshold && fit.residualSum < maxUnexplainedShare*fit.totalSum {
				series[j], threshold = candidate, logLikelihood
			}
		}
	})
}

// measureUnit returns the size of a series, such that an effect divided by it is a relative change.
func measureUnit(levels []float64, isLogged bool) float64 {
	total, count := 0.0, 0.0
	for _, level := range levels {
		if isObserved(level) {
			total += math.Abs(level)
			count++
		}
	}
	if isLogged || total == 0 {
		return 1
	}
	return total / count
}
