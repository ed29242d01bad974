package bridge

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/panel"
)

// Aggregation is how an indicator's rows combine into one predictor for a period.
type Aggregation string

// The aggregations. Flow and Stock weight the transformed rows, and Mean and Sum transform the aggregated levels.
const (
	// Flow has the weights of Mariano and Murasawa (2003), such as (1, 2, 3, 2, 1)/3 for a quarter of
	// months, which turn first differences into the change in the period's mean.
	Flow Aggregation = "flow"
	// Stock adds the period's rows, which turns first differences into the change between the periods' ends.
	Stock Aggregation = "stock"
	// Mean is exact where Flow is not: for a stationary indicator, or one in logarithms that varies much within a period.
	Mean Aggregation = "mean"
	// Sum differs from Mean where the periods differ in length, as months of days do.
	Sum Aggregation = "sum"
)

var aggregations = []Aggregation{Flow, Stock, Mean, Sum}

// Indicators holds the higher-frequency series, rows × indicators, with NaN where there is no value.
type Indicators struct {
	levels, transformed linalg.Matrix
	transforms          []panel.Transform
}

// NewIndicators transforms the levels, which it retains.
func (m *Model) NewIndicators(levels linalg.Matrix) Indicators {
	x := Indicators{levels, linalg.New(levels.Rows, levels.Cols), m.Transforms}
	previous := newMissingVector(levels.Cols)
	for row := range levels.Rows {
		x.transformRow(x.transformed.Row(row), levels.Row(row), previous)
		previous = levels.Row(row)
	}
	return x
}

func (x Indicators) transformRow(dst, current, previous []float64) {
	for j, transform := range x.transforms {
		dst[j] = applyTransform(transform, current[j], previous[j])
	}
}

func newMissingVector(length int) []float64 { return slices.Repeat([]float64{math.NaN()}, length) }

// applyTransform returns a transform of order 0 or 1, or NaN if it is not defined.
func applyTransform(transform panel.Transform, current, previous float64) float64 {
	switch {
	case transform == panel.Diff:
		return current - previous
	case transform == panel.LogDiff && current > 0 && previous > 0:
		return math.Log(current / previous)
	case transform == panel.Log && current > 0:
		return math.Log(current)
	case transform.Logged():
		return math.NaN()
	}
	return current
}

// computeAggregates returns each indicator's predictor for periods[index], or NaN where rows are missing.
func (x Indicators) computeAggregates(aggregation Aggregation, periods []Period, index int) []float64 {
	// The first period is taken to be incomplete if it has under this share of the second's rows.
	const minFirstLengthShare = 0.9
	if index < 1 || periods[index-1].Start == 0 && periods[index-1].getLength() < minFirstLengthShare*max(1, periods[index].getLength()) {
		return newMissingVector(x.levels.Cols)
	}
	current, previous, aggregates := periods[index], periods[index-1], make([]float64, x.levels.Cols)
	switch aggregation {
	case Flow:
		for row := previous.Start + 1; row < previous.End; row++ {
			linalg.Axpy(float64(row-previous.Start)/previous.getLength(), x.transformed.Row(row), aggregates)
		}
		for row := current.Start; row < current.End; row++ {
			linalg.Axpy(float64(current.End-row)/current.getLength(), x.transformed.Row(row), aggregates)
		}
	case Stock:
		for row := current.Start; row < current.End; row++ {
			linalg.Axpy(1, x.transformed.Row(row), aggregates)
		}
	default:
		x.transformRow(aggregates, x.aggregateLevels(aggregation, current), x.aggregateLevels(aggregation, previous))
	}
	return aggregates
}

// aggregateLevels returns each indicator's Mean or Sum over a period. A few missing rows, such as holidays, count as the others' mean.
func (x Indicators) aggregateLevels(aggregation Aggregation, period Period) []float64 {
	const minObservedShare = 0.8
	aggregates, counts := make([]float64, x.levels.Cols), make([]float64, x.levels.Cols)
	for row := period.Start; row < period.End; row++ {
		for j, level := range x.levels.Row(row) {
			if !math.IsNaN(level) {
				aggregates[j] += level
				counts[j]++
			}
		}
	}
	for j, count := range counts {
		aggregates[j] /= count
		if count < minObservedShare*period.getLength() {
			aggregates[j] = math.NaN()
		}
		if aggregation == Sum {
			aggregates[j] *= period.getLength()
		}
	}
	return aggregates
}
