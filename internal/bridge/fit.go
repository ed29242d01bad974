package bridge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// Target is a lower-frequency series.
type Target struct {
	Name      string
	Transform panel.Transform // the file's code, or Auto; the caller may replace it

	column    []float64 // by row
	schedules []Schedule
}

// GetSchedule returns the conventional schedule for the target's dates.
func (t Target) GetSchedule() Schedule { return t.schedules[0] }

// sliceLastRun returns p's last run, with timestamps for it and for the row after it.
func sliceLastRun(p *panel.Panel) (*panel.Panel, []Timestamp) {
	p = p.Slice(getLastRunStart(p), p.Values.RawMatrix().Rows)
	timestamps := ListTimestamps(p, 0)
	return p, append(timestamps, NewTimestamp(len(timestamps), p.Clock().ListSteps(1)[0].Time))
}

// FindTargets returns the series that have a lower frequency in the last run of p, which has one row a period.
func FindTargets(p *panel.Panel) (targets []Target) {
	p, timestamps := sliceLastRun(p)
	values := linalg.From(p.Values)
	for j, name := range p.Names {
		if last := values.Rows - 1; last > 0 && !math.IsNaN(values.At(last, j)+values.At(last-1, j)) {
			continue
		}
		column := mat.Col(nil, j, p.Values)
		observed := slices.DeleteFunc(list.Range(0, len(column)), func(row int) bool { return math.IsNaN(column[row]) })
		if schedules := detectSchedules(observed, timestamps, p.Index.Calendar); schedules != nil {
			targets = append(targets, Target{Name: name, column: column, schedules: schedules})
			if p.Codes != nil {
				targets[len(targets)-1].Transform = p.Codes[j]
			}
		}
	}
	return targets
}

// Fit fits an equation to each target. indicators has the rows of the panel that the targets are from.
func Fit(ctx context.Context, indicators *panel.Panel, targets []Target) (*Model, error) {
	indicators, timestamps := sliceLastRun(indicators)
	m := &Model{Equations: make([]Equation, len(targets))}
	m.Transforms = list.Map(panel.Suggest(indicators), func(s panel.Suggestion) panel.Transform { return s.Transform })
	x := m.NewIndicators(linalg.From(indicators.Values))
	for _, target := range targets {
		for _, period := range target.GetSchedule().SplitRows(timestamps) {
			m.MaxPeriodRows = max(m.MaxPeriodRows, period.End-period.Start)
		}
	}
	return m, parallel.Try(ctx, len(targets), func(_, k int) error {
		m.Equations[k] = fitTarget(targets[k], x, timestamps)
		return nil
	})
}

// maxErrorRatio is the ratio of validation errors below which another alignment or aggregation
// replaces the conventional one.
const maxErrorRatio = 0.9

// fitTarget fits each aggregation on each of the target's schedules, and returns the equation with the least validation error.
func fitTarget(target Target, x Indicators, timestamps []Timestamp) Equation {
	observed := stats.DropMissing(target.column)
	template := Equation{Name: target.Name, Transform: selectTransform(observed, target.Transform), IsNonnegative: slices.Min(observed) >= 0}
	var best Equation
	var bestError float64
	for _, schedule := range target.schedules {
		for _, aggregation := range aggregations {
			if aggregation == Sum && hasEqualLengths(schedule.SplitRows(timestamps)) {
				continue
			}
			e := template
			e.Schedule, e.Aggregation = schedule, aggregation
			validationError := e.estimateCoefficients(e.buildSample(target.column, x, timestamps, maxSelectionPeriods), x.levels.Cols)
			if best.Name == "" || validationError < maxErrorRatio*bestError {
				best, bestError = e, validationError
			}
		}
	}
	if len(observed) > maxSelectionPeriods {
		best.estimateCoefficients(best.buildSample(target.column, x, timestamps, maxTrainingPeriods), x.levels.Cols)
	}
	return best
}

// hasEqualLengths ignores the first and the last period, which may be incomplete.
func hasEqualLengths(periods []Period) bool {
	return len(slices.Compact(list.Map(periods[1:max(1, len(periods)-1)], Period.getLength))) <= 1
}

// selectTransform returns the given transform with at most one difference, or else chooses one.
func selectTransform(observed []float64, given panel.Transform) panel.Transform {
	switch {
	case given == panel.Auto:
	case given.Order() == 0 && (!given.Logged() || slices.Min(observed) > 0):
		return given
	case given == panel.Diff || given == panel.Diff2 || slices.Min(observed) <= 0:
		return panel.Diff
	default:
		return panel.LogDiff
	}
	suggested := panel.Suggest(&panel.Panel{Names: []string{""}, Values: mat.NewDense(len(observed), 1, observed)})[0].Transform
	changes := list.Map(list.Range(1, len(observed)), func(k int) float64 { return observed[k] - observed[k-1] })
	if suggested == panel.None && stat.Variance(changes, nil) < stat.Variance(observed, nil) { // a unit-root test has little power on few values
		return panel.Diff
	}
	return suggested
}

// sample is the training data of one equation.
type sample struct {
	predictors linalg.Matrix // periods × (the own lag, then the current and the lagged aggregates); NaN where missing
	responses  []float64
	periods    []Period
}

// A fit costs the cube of the number of periods. These bound the latest ones that select the schedule
// and the aggregation, and that the selected equation is fitted to.
const maxSelectionPeriods, maxTrainingPeriods = 80, 300

func (e *Equation) buildSample(column []float64, x Indicators, timestamps []Timestamp, maxPeriodCount int) (s sample) {
	periods := e.Schedule.SplitRows(timestamps)
	periods = periods[:len(periods)-1] // it holds the row after the last
	responses, previous := make([]float64, len(periods)), math.NaN()
	var indexes []int
	for index, p := range periods {
		current := p.FindValue(column)
		responses[index], previous = applyTransform(e.Transform, current, previous), current
		if !math.IsNaN(responses[index]) {
			indexes = append(indexes, index)
		}
	}
	// aggregates[1+index] belongs to periods[index], and aggregates[index] to the period before it.
	aggregates := list.Map(list.Range(-1, len(periods)), func(index int) []float64 { return x.computeAggregates(e.Aggregation, periods, index) })
	isObserved := func(v float64) bool { return !math.IsNaN(v) }
	// A period before the indicators start would only add its whole change to the errors.
	covered := slices.DeleteFunc(slices.Clone(indexes), func(index int) bool {
		return !slices.ContainsFunc(aggregates[index], isObserved) || !slices.ContainsFunc(aggregates[1+index], isObserved)
	})
	if len(covered) >= minRegressionRows {
		indexes = covered
	}
	indexes = indexes[max(0, len(indexes)-maxPeriodCount):]
	count := x.levels.Cols
	s = sample{linalg.New(len(indexes), 1+2*count), list.Pick(responses, indexes), list.Pick(periods, indexes)}
	for i, index := range indexes {
		predictors := s.predictors.Row(i)
		predictors[0] = math.NaN()
		if index > 0 {
			predictors[0] = responses[index-1]
		}
		copy(predictors[1:], aggregates[1+index])
		copy(predictors[1+count:], aggregates[index])
	}
	return s
}
