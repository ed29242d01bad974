package report

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
)

// writeCoefficients draws the smoothing weights, and Γ's sparse and low-rank parts.
func (s *builder) writeCoefficients(_ context.Context, out *section) error {
	m, d := s.Model, float64(len(s.names))
	if err := limit.Check(24*d*d, "the heat maps"); err != nil {
		return err
	}
	const colorKey = "Blue is positive, orange is negative, and white is exactly zero."
	switch {
	case m.HasSmoothing():
		out.addParagraph("Each series' next change is a weighted sum of these smoothing states. %s", colorKey)
		out.addFigures(renderFigure(s.plotSmoothingWeights(), ""))
	case m.Nonzeros() == 0 && m.Rank() == 0:
		out.addParagraph("The model uses no lags, so it has no coefficients to draw.")
	case !s.hasCrossEffects():
		out.addParagraph("Each series depends only on its own past. %s", colorKey)
		out.addFigures(renderFigure(s.plotOwnLags(), ""))
	}
	if !s.hasCrossEffects() {
		return nil
	}
	out.addParagraph("Below, a cell is the effect of the row's past on the column, summed over Γ's blocks, with each series measured in "+
		"standard deviations of its innovations. %s", colorKey)
	sparse, lowRank := s.sumEffects()
	var figures []figure
	if m.Nonzeros() > 0 {
		figures = append(figures, renderFigure(s.buildHeatMap("The sparse part: direct effects", sparse),
			formatText("%d of %d coefficients are not zero. The diagonal is each series' own past.", m.Nonzeros(), m.Predictors*len(s.names))))
	}
	if m.Rank() > 0 {
		figures = append(figures, renderFigure(s.buildHeatMap("The low-rank part: effects through common factors", lowRank), formatText("Its rank is %d.", m.Rank())))
	}
	out.addFigures(figures...)
	return nil
}

// buildHeatMap draws a matrix from series to series.
func (s *builder) buildHeatMap(title string, values mat.Matrix) plot.HeatMap {
	return plot.HeatMap{Title: title, Values: values, Rows: s.names, Columns: s.names, RowTitle: "from", ColumnTitle: "to", Side: 760}
}

// sumEffects returns the two parts, from × to, summed over the blocks and standardized.
func (s *builder) sumEffects() (sparse, lowRank *mat.Dense) {
	m, d := s.Model, len(s.names)
	sparse, lowRank = mat.NewDense(d, d, nil), mat.NewDense(d, d, nil)
	for to, column := range m.Sparse {
		for k, i := range column.Index {
			sparse.RawRowView(int(i) % d)[to] += column.Value[k]
		}
	}
	for _, f := range m.Factors {
		for i, weight := range f.Weights {
			linalg.Axpy(weight, f.Loadings, lowRank.RawRowView(i%d))
		}
	}
	scales := make([]float64, d)
	for j := range scales {
		scales[j] = cmp.Or(math.Sqrt(m.Innovations.At(j, j)), 1)
	}
	for _, part := range []*mat.Dense{sparse, lowRank} {
		part.Apply(func(from, to int, v float64) float64 { return v * scales[from] / scales[to] }, part)
	}
	return sparse, lowRank
}

// plotSmoothingWeights draws the weights of the smoothing states, blocks × series.
func (s *builder) plotSmoothingWeights() plot.HeatMap {
	smoothing := s.Model.Process().Smoothing
	labels := s.Model.ListSmoothingBlocks()
	for k, block := range smoothing.GetBlocks() {
		if block.Lag > 0 {
			labels[k] += formatText(", lag %d", block.Lag)
		}
	}
	return plot.HeatMap{Title: "Weights of the smoothing states", Values: smoothing.Weights.Transposed().Dense(), Rows: labels, Columns: s.names, Side: 900}
}

// plotOwnLags draws the coefficients of a model without cross effects, lags × series.
func (s *builder) plotOwnLags() plot.HeatMap {
	m, d := s.Model, len(s.names)
	values, total := mat.NewDense(m.Lags(), d, nil), m.Total()
	var lags []string
	for lag := range m.Lags() {
		lags = append(lags, formatText("lag %d", lag+1))
		for j := range d {
			values.Set(lag, j, total.At(lag*d+j, j))
		}
	}
	return plot.HeatMap{Title: "Each series' coefficients on its own past", Values: values, Rows: lags, Columns: s.names, Side: 900}
}
