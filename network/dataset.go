package network

import (
	"math"
	"slices"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// dataset is the preprocessed data of an analysis, from which a table of any lag order is built.
type dataset struct {
	panel      *panel.Panel  // the transformed series, with short gaps imputed
	predictors linalg.Matrix // the same, with every missing value replaced
	errorScale []float64     // as in regress.Design

	// By observation, which is a row of the panel that has a response:
	panelRows        []int
	runs             []int // the number of its run
	maxLags          []int // the number of transformed rows before it in its run
	fixed, responses linalg.Matrix

	isPersistent []bool  // by series: it may have a unit root
	isRedundant  []bool  // by series: it is a linear combination of others, and so no predictor
	runEffectF   float64 // from measureRunEffects
}

// hasRunIntercepts reports whether the runs' intercepts differ more than by chance. Runs that settle to one steady
// state, as replicates of an experiment do, share an intercept, and their differences are then information.
func (s *dataset) hasRunIntercepts() bool { return s.runEffectF > 1 }

// newDataset prepares data with the model's transforms and terms.
func newDataset(m *varfit.Model, data *panel.Panel) (*dataset, error) {
	sample, err := m.Sample(data)
	if err != nil {
		return nil, err
	}
	design := sample.Design
	s := &dataset{panel: sample.Panel, panelRows: sample.Rows, errorScale: design.ErrorScale, isRedundant: make([]bool, design.Responses),
		fixed: linalg.New(design.Rows, design.Fixed), responses: linalg.New(design.Rows, design.Responses)}
	differenceOrder := 0
	for _, series := range m.Series {
		differenceOrder = max(differenceOrder, series.Transform.Order())
	}
	predictors, runStarts := make([]float64, design.Predictors()), append([]int{0}, s.panel.Runs...)
	for i, row := range sample.Rows {
		design.Row(i, predictors, s.responses.Row(i))
		copy(s.fixed.Row(i), predictors)
		next, _ := slices.BinarySearch(runStarts, row+1)
		s.runs = append(s.runs, next-1)
		s.maxLags = append(s.maxLags, row-runStarts[next-1]-differenceOrder)
	}
	s.isPersistent = findPersistent(s.panel)
	s.predictors = replaceMissing(s.panel, s.isPersistent)
	return s, nil
}

// findPersistent reports which series may have a unit root within their runs.
func findPersistent(p *panel.Panel) []bool {
	if len(p.Runs) > 0 {
		centered, values := *p, linalg.From(p.Values).Clone()
		for first, end := range p.Spans() {
			centerColumns(sliceRows(values, first, end))
		}
		centered.Values = values.Dense()
		p = &centered
	}
	return list.Map(panel.Suggest(p), func(s panel.Suggestion) bool { return s.Transform.Order() > 0 })
}

// computeMeans returns the mean of each column's values that are not NaN, or 0 if there are none.
func computeMeans(m linalg.Matrix) []float64 {
	means, counts := make([]float64, m.Cols), make([]float64, m.Cols)
	for t := range m.Rows {
		for j, value := range m.Row(t) {
			if !math.IsNaN(value) {
				means[j] += value
				counts[j]++
			}
		}
	}
	for j, count := range counts {
		means[j] /= max(1, count)
	}
	return means
}

func centerColumns(m linalg.Matrix) {
	means := computeMeans(m)
	for t := range m.Rows {
		linalg.Axpy(-1, means, m.Row(t))
	}
}

// replaceMissing returns the panel's values without NaN. A persistent series takes its last value in the
// run or else its next, because its mean would be a jump; any other takes its mean.
func replaceMissing(p *panel.Panel, isPersistent []bool) linalg.Matrix {
	values := linalg.From(p.Values).Clone()
	if !slices.ContainsFunc(values.Data, math.IsNaN) {
		return values
	}
	means := computeMeans(values)
	for first, end := range p.Spans() {
		for j, substitute := range means {
			for t := first; t < end && isPersistent[j]; t++ {
				if !math.IsNaN(values.At(t, j)) {
					substitute = values.At(t, j)
					break
				}
			}
			for t := first; t < end; t++ {
				if math.IsNaN(values.At(t, j)) {
					values.Set(t, j, substitute)
				} else if isPersistent[j] {
					substitute = values.At(t, j)
				}
			}
		}
	}
	return values
}

// listObservations returns the observations that have lagCount lags, from the panel's firstRow to its lastRow.
func (s *dataset) listObservations(lagCount, firstRow, lastRow int) []int {
	return selectIndices(len(s.panelRows), func(i int) bool {
		return s.maxLags[i] >= lagCount && firstRow <= s.panelRows[i] && s.panelRows[i] <= lastRow
	})
}
