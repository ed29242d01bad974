package network

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
)

// FirstStage is the regression of the shocked series' innovation on an external instrument.
type FirstStage struct {
	F, RobustF float64 // the classical and the heteroskedasticity-robust (HC1) statistic
	Rows       int     // in which the instrument is observed
}

// WeakInstrumentF is the first-stage F statistic below which Staiger and Stock (1997) call an instrument weak.
const WeakInstrumentF = 10

// instrument is a series that is correlated with one structural shock and with no other (Stock and
// Watson, 2012; Mertens and Ravn, 2013).
type instrument struct {
	name      string
	rows      []int         // of the table, in which it is observed
	values    []float64     // by entry of rows
	residuals linalg.Matrix // series × entries of rows
}

func checkInstrument(name string, id Identification, shocked []string) error {
	switch {
	case name == "":
		return nil
	case id.Method != "" || len(id.Order) > 0:
		return &option.Error{Field: "Instrument", Value: name, Constraint: "identifies the shock, so it excludes {Method} and {Order}"}
	case len(shocked) != 1:
		return &option.Error{Field: "Instrument", Value: name, Constraint: "needs exactly one series in {Shock}"}
	}
	return nil
}

// useInstrument makes the named column identify the shock. The analysis' result must have been computed.
func (s *shocks) useInstrument(a *Analysis, name string) error {
	const minRows = 10
	if a.table == nil {
		return errNoData
	}
	found, err := findNamedSeries(a.source.Names, []string{name}, "Instrument")
	if err != nil {
		return err
	}
	column := found[0]
	name = a.source.Names[column]
	if slices.Contains(a.names, name) {
		return &option.Error{Field: "Instrument", Value: name, Constraint: "must not be a modeled series"}
	}
	values := list.Map(a.table.panelRows, func(row int) float64 { return a.source.Values.At(row, column) })
	rows := selectIndices(len(values), func(t int) bool { return !math.IsNaN(values[t] + a.table.y.At(t, s.shocked[0])) })
	values = list.Pick(values, rows)
	if scale, _ := standardize(values); len(rows) < minRows || scale == 0 {
		return fmt.Errorf("the instrument %s must vary over at least %d rows of the sample, and is observed in %d", name, minRows, len(rows))
	}
	s.method, s.instrument = external, &instrument{name, rows, values, gatherColumns(a.residuals, rows)}
	return nil
}

// computeImpact returns the effects of a shock of one standard deviation that raises the shocked series.
func (z *instrument) computeImpact(m moments, shocked int) []float64 {
	weights := slices.Repeat([]float64{1}, len(z.rows))
	if m.rowWeights != nil {
		weights = list.Pick(m.rowWeights, z.rows)
	}
	centered := slices.Clone(z.values)
	floats.AddConst(-linalg.Dot(weights, centered)*invert(floats.Sum(weights)), centered)
	floats.Mul(centered, weights)
	impact := make([]float64, m.seriesCount)
	linalg.MulVec(impact, z.residuals, centered)
	floats.Scale(math.Copysign(invert(math.Sqrt(linalg.Dot(impact, solveCovariance(m, impact)))), impact[shocked]), impact)
	return impact
}

// solveCovariance returns Σ⁻¹b.
func solveCovariance(m moments, b []float64) []float64 {
	all, solution := list.Range(0, m.seriesCount), linalg.New(m.seriesCount, 1)
	copy(solution.Data, b)
	linalg.SolveFactored(factorCovariance(m.getCovariance(all), all), solution)
	return solution.Data
}

func (z *instrument) fitFirstStage(shocked int) *FirstStage {
	rowCount, errors := float64(len(z.rows)), slices.Clone(z.residuals.Row(shocked))
	standardize(errors)
	slope := linalg.Dot(z.values, errors) / rowCount
	linalg.Axpy(-slope, z.values, errors)
	scaled := slope * slope * rowCount * (rowCount - 2)
	stage := &FirstStage{F: scaled / sumSquares(errors), Rows: len(z.rows)}
	floats.Mul(errors, z.values)
	stage.RobustF = scaled / sumSquares(errors)
	return stage
}
