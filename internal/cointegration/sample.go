package cointegration

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/regress"
)

// sample is a design in error-correction form, one observation a row.
type sample struct {
	source          regress.Design
	levels, changes linalg.Matrix // x_{t−1} and Δx_t
	shortRun        linalg.Matrix // the fixed terms, and then Δx_{t−1} and the earlier changes
	means           []float64     // of the source's predictors
	avoidsJohansen  bool
}

func newSample(d regress.Design) (*sample, error) {
	const minRows = 8
	seriesCount := d.Responses
	s := &sample{source: d, levels: linalg.New(d.Rows, seriesCount), changes: linalg.New(d.Rows, seriesCount),
		shortRun: linalg.New(d.Rows, d.Predictors()-seriesCount), means: make([]float64, d.Predictors())}
	x, rowCount := make([]float64, d.Predictors()), 0
	for i := range d.Rows {
		change, lags := s.changes.Row(rowCount), x[d.Fixed:]
		d.Row(i, x, change)
		if math.IsNaN(floats.Sum(x) + floats.Sum(change)) {
			continue
		}
		floats.Sub(change, lags[:seriesCount])
		copy(s.levels.Row(rowCount), lags)
		copy(s.shortRun.Row(rowCount), x[:d.Fixed])
		floats.SubTo(s.shortRun.Row(rowCount)[d.Fixed:], lags[:len(lags)-seriesCount], lags[seriesCount:])
		floats.Add(s.means, x)
		rowCount++
	}
	if rowCount < minRows {
		return nil, fmt.Errorf("too few rows: %d have every series and its lags, and error correction needs %d", rowCount, minRows)
	}
	floats.Scale(1/float64(rowCount), s.means)
	s.levels, s.changes, s.shortRun = sliceRows(s.levels, 0, rowCount), sliceRows(s.changes, 0, rowCount), sliceRows(s.shortRun, 0, rowCount)
	return s, nil
}

// maxJohansenSeries is the number of series up to which the trace test is tabulated, and reliable.
const maxJohansenSeries = 12

// rowsPerCoefficient is the number of rows that canonical correlations need for each coefficient of an equation.
const rowsPerCoefficient = 4

// suitsJohansen reports whether the series are few enough, and the rows many enough, for the asymptotic rank test.
func (s *sample) suitsJohansen() bool {
	return !s.avoidsJohansen && s.levels.Cols <= maxJohansenSeries && s.levels.Rows >= rowsPerCoefficient*(1+s.source.Predictors())
}

// buildShortRunDesign returns the regression of responses on the terms and the lagged changes.
func (s *sample) buildShortRunDesign(responses linalg.Matrix) regress.Design {
	return regress.Design{Rows: responses.Rows, Responses: responses.Cols, Fixed: s.source.Fixed, Sources: responses.Cols, Lags: s.source.Lags - 1,
		Own: true, Ordered: true, Name: s.source.Name,
		Row: func(i int, x, y []float64) {
			copy(x, s.shortRun.Row(i))
			copy(y, responses.Row(i))
		}}
}

func sliceRows(m linalg.Matrix, first, end int) linalg.Matrix { return m.Slice(first, end, 0, m.Cols) }

// computeMeans returns the mean of each column.
func computeMeans(m linalg.Matrix) []float64 {
	means := make([]float64, m.Cols)
	for i := range m.Rows {
		linalg.Axpy(1/float64(m.Rows), m.Row(i), means)
	}
	return means
}

// subtractMeans returns a copy of m with means subtracted from each row.
func subtractMeans(m linalg.Matrix, means []float64) linalg.Matrix {
	centered := m.Clone()
	for i := range m.Rows {
		floats.Sub(centered.Row(i), means)
	}
	return centered
}

func centerColumns(m linalg.Matrix) linalg.Matrix { return subtractMeans(m, computeMeans(m)) }
