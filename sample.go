package varfit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/lagvar"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Sample is data as a model sees it. It serves what refits or checks a model: with
// regress.Estimate, Design.Resample and the model's Settings it gives bootstrap and rolling fits.
type Sample struct {
	// Design regresses the transformed series on the terms and lags of a VAR of lags. It is zero with smoothing states.
	Design regress.Design
	// Panel holds the transformed series, one row a period, with short gaps and outliers imputed.
	Panel *panel.Panel
	// Rows gives, for each row of the design, the panel's row that it predicts.
	Rows []int

	errors *mat.Dense // of the filter, with smoothing states
}

// Sample prepares data with the model's transforms, terms and lags. It fails if the panel lacks one of the model's series.
func (m *Model) Sample(p *panel.Panel) (*Sample, error) {
	source, err := m.readSource(p)
	if err != nil {
		return nil, err
	}
	if m.smoothing != nil {
		return m.filterSample(source), nil
	}
	s := &Sample{}
	s.Design, s.Panel, s.Rows = lagvar.BuildSample(source, m.getCandidate())
	return s, nil
}

func (m *Model) filterSample(source *preprocess.Source) *Sample {
	s := &Sample{Panel: new(*source.Panel), errors: newMissingMatrix(source.Panel.Dims())}
	s.Panel.Values, s.Panel.Codes = newMissingMatrix(source.Panel.Dims()), nil
	filter := m.buildFilter()
	state := filter.NewFilterState()
	filter.Run(state, m.getPreprocessor().Apply(source.GetData()), 0, source.CountRows(), func(row statespace.FilteredRow) {
		s.errors.SetRow(row.Index, row.Errors)
		for j, value := range row.Values {
			if !state.Inactive[j] && source.Times[row.Index].Position > 0 {
				s.Panel.Values.Set(row.Index, j, value)
			}
		}
		if slices.ContainsFunc(row.Errors, func(e float64) bool { return !math.IsNaN(e) }) {
			s.Rows = append(s.Rows, row.Index)
		}
	})
	return s
}

// Residuals returns the model's one-step errors on the sample, in transformed units: a panel like
// the sample's, with NaN where a row is no part of an equation.
func (m *Model) Residuals(s *Sample) *panel.Panel {
	residuals := *s.Panel
	if s.errors != nil {
		residuals.Values = mat.DenseCopyOf(s.errors)
		return &residuals
	}
	residuals.Values = newMissingMatrix(s.Panel.Dims())
	x, fitted := make([]float64, len(m.Means)), make([]float64, len(m.Series))
	for i, t := range s.Rows {
		row := residuals.Values.RawRowView(t)
		s.Design.Row(i, x, row)
		m.PredictRow(fitted, x)
		floats.Sub(row, fitted)
	}
	return &residuals
}

func newMissingMatrix(rowCount, columnCount int) *mat.Dense {
	return mat.NewDense(rowCount, columnCount, slices.Repeat([]float64{math.NaN()}, rowCount*columnCount))
}
