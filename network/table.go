package network

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/regress"
)

var errTooFewRows = errors.New("the data has too few rows")

// table is a VAR's regression in the units of the transformed series, one observation a row.
type table struct {
	x, y                 linalg.Matrix // x has the fixed terms and then the lags; only y has NaN
	fixedCount, lagCount int
	order                lagOrder
	panelRows, runs      []int // by row
	interceptCount       int   // the number of runs if each has an intercept, and otherwise 1

	isPersistent, isRedundant []bool // by series
}

// buildTable returns the regression on lagCount lags. With an intercept for each run, it is centered within runs.
func (s *dataset) buildTable(lagCount int) (*table, error) {
	observations, seriesCount := s.listObservations(lagCount, 0, math.MaxInt), s.responses.Cols
	width := s.fixed.Cols + lagCount*seriesCount
	if minRows := 2 * (4 + s.fixed.Cols); len(observations) < minRows {
		return nil, fmt.Errorf("%w: %d are usable at lag order %d, and the analysis needs %d", errTooFewRows, len(observations), lagCount, minRows)
	}
	// The table, its standardized copy and the tests each hold the predictors, and the Gram matrix has a factor.
	cellCount := float64(width+seriesCount) * (5*float64(len(observations)) + 3*float64(width))
	if err := limit.Check(8*cellCount, fmt.Sprintf("a regression of %d rows on %d predictors", len(observations), width)); err != nil {
		return nil, err
	}
	t := s.gatherTable(observations, lagCount)
	if s.hasRunIntercepts() {
		t.centerRuns()
	}
	return t, nil
}

// gatherTable returns the regression of the given observations on lagCount lags, with one intercept.
func (s *dataset) gatherTable(observations []int, lagCount int) *table {
	seriesCount := s.responses.Cols
	t := &table{x: linalg.New(len(observations), s.fixed.Cols+lagCount*seriesCount), y: gatherRows(s.responses, observations), fixedCount: s.fixed.Cols, lagCount: lagCount, order: newLagOrder(lagCount),
		panelRows: list.Pick(s.panelRows, observations), runs: list.Pick(s.runs, observations), interceptCount: 1,
		isPersistent: s.isPersistent, isRedundant: s.isRedundant}
	values := linalg.From(s.panel.Values)
	for row, i := range observations {
		copy(t.x.Row(row), s.fixed.Row(i))
		for lag := range lagCount {
			source := s.panelRows[i] - 1 - lag
			copy(t.x.Row(row)[t.fixedCount+lag*seriesCount:], s.predictors.Row(source))
			for j, value := range values.Row(source) {
				if math.IsNaN(value) { // an equation needs its own lags
					t.y.Set(row, j, value)
				}
			}
		}
	}
	return t
}

// selectRows returns a copy of the given rows.
func (t *table) selectRows(rows []int) *table {
	selected := *t
	selected.x, selected.y = gatherRows(t.x, rows), gatherRows(t.y, rows)
	selected.panelRows, selected.runs = list.Pick(t.panelRows, rows), list.Pick(t.runs, rows)
	selected.interceptCount = min(t.interceptCount, len(selected.listRunLengths()))
	return &selected
}

// listCompleteRows returns the rows that have every response.
func (t *table) listCompleteRows() []int {
	return selectIndices(t.y.Rows, func(row int) bool { return !slices.ContainsFunc(t.y.Row(row), math.IsNaN) })
}

// buildDesign returns the regression of every series on the lags of the sources.
func (t *table) buildDesign(sources []int) regress.Design {
	seriesCount := t.y.Cols
	return regress.Design{Rows: t.x.Rows, Responses: seriesCount, Fixed: t.fixedCount, Sources: len(sources), Lags: t.lagCount,
		Own: len(sources) == seriesCount, Ordered: true,
		Row: func(row int, x, y []float64) {
			copy(y, t.y.Row(row))
			values := t.x.Row(row)
			copy(x, values)
			for lag := 0; lag < t.lagCount && len(sources) < seriesCount; lag++ {
				for k, i := range sources {
					x[t.fixedCount+lag*len(sources)+k] = values[t.fixedCount+lag*seriesCount+i]
				}
			}
		}}
}

// computeResiduals returns a fit's errors as series × rows, with 0 where a response is missing.
func (t *table) computeResiduals(fit *regress.Result) linalg.Matrix {
	residuals := linalg.New(t.y.Rows, t.y.Cols)
	for row := range t.y.Rows {
		errors := residuals.Row(row)
		fit.PredictRow(errors, t.x.Row(row)[:t.fixedCount+fit.Predictors])
		for j, actual := range t.y.Row(row) {
			errors[j] = actual - errors[j]
			if math.IsNaN(actual) {
				errors[j] = 0
			}
		}
	}
	return residuals.Transposed()
}
