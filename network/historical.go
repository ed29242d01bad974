package network

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/statespace"
)

// The components of a historical decomposition that are not one shock.
const (
	// Baseline is the path without any shock: that of the initial values, the intercept and the other terms.
	Baseline = "(baseline)"
	// Remainder is the effect of all innovations less that of the listed shocks. It holds the shocks that an
	// instrument leaves unidentified, or the overlap of generalized shocks.
	Remainder = "(remainder)"
)

// HistoryOptions configure [Analysis.DecomposeHistory].
type HistoryOptions struct {
	Series []string // to decompose; nil for all
	// Identification is Orthogonal by default, since only those shocks are uncorrelated and add up.
	Identification
	// Instrument names an unmodeled column of the data that identifies the one shock to the series Shock.
	Instrument, Shock string
	Units             Units
}

// Check returns a *regress.OptionError if the options contradict each other.
func (o HistoryOptions) Check() error {
	if o.Shock != "" && o.Instrument == "" {
		return &option.Error{Field: "Shock", Value: o.Shock, Constraint: "needs {Instrument}"}
	}
	return cmp.Or(o.check(), o.Units.check(), checkInstrument(o.Instrument, o.Identification, o.listShocked()))
}

func (o HistoryOptions) listShocked() []string {
	if o.Shock == "" {
		return nil
	}
	return []string{o.Shock}
}

// History is a historical decomposition: what each shock contributed to a series at each date.
type History struct {
	Components []string // the shocks by their series' names, then any Remainder, and then Baseline
	Series     []SeriesHistory
	Shocks     string      // describes their identification
	FirstStage *FirstStage // nil without an instrument
	Notes      []string    // say if the VAR is not the analysis' own
}

// SeriesHistory is the decomposition of one series, at the dates where it is observed.
type SeriesHistory struct {
	Name, Units   string
	Dates         []string
	Contributions *mat.Dense // dates × components; a row sums to the series
}

// DecomposeHistory attributes each series' values to the estimated shocks. In its own units a logged series
// is not additive, so its distance from the baseline is divided in proportion to the logarithmic contributions.
// If the default estimator's VAR in levels is explosive, the decomposition is of a VAR in differences.
//
// It fails on bad options (*regress.OptionError), without data, on a result too large for memory, or on cancellation.
func (a *Analysis) DecomposeHistory(ctx context.Context, o HistoryOptions) (*History, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if a.table == nil {
		return nil, errNoData
	}
	series, err := findSeries(a.names, o.Series, "Series")
	if err != nil {
		return nil, err
	}
	if o.Instrument == "" {
		o.Method = cmp.Or(o.Method, Orthogonal)
	}
	s, err := newShocks(o.Identification, a.names, o.listShocked())
	if err != nil {
		return nil, err
	}
	cellCount := float64(len(series)) * float64(a.table.x.Rows) * float64(len(s.shocked)+2)
	if err := limit.Check(16*cellCount, fmt.Sprintf("a historical decomposition of %d series", len(series))); err != nil {
		return nil, err
	}
	if _, err := a.getResult(ctx); err != nil {
		return nil, err
	}
	explosiveSeries, err := a.findExplosiveSeries()
	if err != nil {
		return nil, err
	}
	if explosiveSeries != nil {
		return a.decomposeDifferences(ctx, o, explosiveSeries)
	}
	history := &History{Components: list.Pick(a.names, s.shocked)}
	if o.Instrument != "" {
		if err := s.useInstrument(a, o.Instrument); err != nil {
			return nil, err
		}
		history.FirstStage = s.instrument.fitFirstStage(s.shocked[0])
	}
	hasRemainder := s.method == external || s.method == Generalized
	if hasRemainder {
		history.Components = append(history.Components, Remainder)
	}
	history.Components, history.Shocks = append(history.Components, Baseline), s.describeMethod()
	effects, err := a.accumulateShocks(ctx, s, series, hasRemainder, o.Units == Transformed)
	if err != nil {
		return nil, err
	}
	raw := a.getRawSeries()
	for k, j := range series {
		history.Series = append(history.Series, a.completeHistory(j, effects[k], raw, o.Units))
	}
	return history, nil
}

// recoverShocks returns the shocks' values (shocks × rows), which multiply their impacts.
func (s shocks) recoverShocks(m moments, impacts, residuals linalg.Matrix) linalg.Matrix {
	switch s.method {
	case Orthogonal:
		ordered := gatherRows(residuals, s.order)
		linalg.SolveUpperT(factorCovariance(m.getCovariance(s.order), s.order), ordered)
		return gatherRows(ordered, list.Map(s.shocked, func(i int) int { return slices.Index(s.order, i) }))
	case external:
		weights := linalg.New(1, m.seriesCount)
		copy(weights.Data, solveCovariance(m, impacts.Data))
		return linalg.Mul(weights, residuals)
	}
	values := gatherRows(residuals, s.shocked)
	for k, i := range s.shocked {
		floats.Scale(invert(impacts.At(i, k)), values.Row(k))
	}
	return values
}

// accumulateShocks returns, for each of the series, the effects of all shocks so far in the run, as table
// rows × components. The last column, for the baseline, is zero.
func (a *Analysis) accumulateShocks(ctx context.Context, s shocks, series []int, hasRemainder, isTransformed bool) ([]linalg.Matrix, error) {
	m := getMoments(a.result)
	impacts := s.computeImpacts(m)
	shockValues := s.recoverShocks(m, impacts, a.residuals).Transposed()
	const shocksPerTask = 32 // a task's state then fits the L2 cache
	shockTaskCount, remainderCount := (len(s.shocked)+shocksPerTask-1)/shocksPerTask, 0
	if hasRemainder {
		remainderCount = 1
	}
	effects := list.Map(series, func(int) linalg.Matrix { return linalg.New(a.table.x.Rows, len(s.shocked)+remainderCount+1) })
	process := a.getProcess(a.result)
	return effects, parallel.Try(ctx, shockTaskCount+remainderCount, func(_, task int) error {
		first := min(task*shocksPerTask, len(s.shocked))
		pathCount := min(shocksPerTask, len(s.shocked)-first)
		addInnovations := func(paths []float64, j, row int) {
			weights, values := impacts.Row(j)[first:][:len(paths)], shockValues.Row(row)[first:][:len(paths)]
			for k := range paths {
				paths[k] += weights[k] * values[k]
			}
		}
		if task == shockTaskCount { // the remainder
			pathCount = 1
			addInnovations = func(paths []float64, j, row int) {
				paths[0] += a.residuals.At(j, row) - linalg.Dot(impacts.Row(j), shockValues.Row(row))
			}
		}
		return a.propagateRuns(ctx, process, pathCount, addInnovations, func(row int, values, levels linalg.Matrix) {
			if isTransformed {
				levels = values
			}
			for k, j := range series {
				copy(effects[k].Row(row)[first:], levels.Row(j))
			}
		})
	})
}

// propagateRuns follows pathCount deviations from zero through each run. addInnovations adds to the paths of
// series j their innovations in a row of the table. visit is as in propagate, but gets each row of the table.
func (a *Analysis) propagateRuns(ctx context.Context, process *statespace.Process, pathCount int,
	addInnovations func(paths []float64, j, row int), visit func(row int, values, levels linalg.Matrix)) error {
	row := 0
	for _, length := range a.table.listRunLengths() {
		// A step is a row of the panel, which may have no row in the table.
		first, last := a.table.panelRows[row], a.table.panelRows[row+length-1]
		hasStarted := make([]bool, len(a.names))
		addInput := func(step int, values linalg.Matrix) {
			for j := 0; j < values.Rows && a.table.panelRows[row] == first+step; j++ {
				hasStarted[j] = hasStarted[j] || !math.IsNaN(a.table.y.At(row, j))
				if hasStarted[j] {
					addInnovations(values.Row(j), j, row)
				} else { // its first value is an initial value, and part of the baseline
					clear(values.Row(j))
				}
			}
		}
		err := propagate(ctx, process, linalg.New(len(a.names), pathCount), last-first+1, addInput, func(step int, values, levels linalg.Matrix) {
			if a.table.panelRows[row] == first+step {
				visit(row, values, levels)
				row++
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// completeHistory converts series j's effects to the units, and adds the baseline.
func (a *Analysis) completeHistory(j int, effects, raw linalg.Matrix, units Units) SeriesHistory {
	history := SeriesHistory{Name: a.names[j], Units: a.getUnitScale(j, units).label}
	if history.Units == percentLabel {
		history.Units = "100 × log"
	}
	var observedRows []int
	for row, panelRow := range a.table.panelRows {
		value, contributions := raw.At(panelRow, j), effects.Row(row)
		total := floats.Sum(contributions)
		switch {
		case units == Transformed:
			value = a.dataset.panel.Values.At(panelRow, j)
		case !isRelative(a.transforms[j]):
		case units == Percent:
			value = 100 * math.Log(value)
			floats.Scale(100, contributions)
		default:
			floats.Scale(-value*math.Expm1(-total)*invert(total), contributions)
		}
		if isFinite(value) {
			contributions[len(contributions)-1] = value - floats.Sum(contributions)
			observedRows, history.Dates = append(observedRows, row), append(history.Dates, a.dataset.panel.Label(panelRow))
		}
	}
	history.Contributions = gatherRows(effects, observedRows).Dense()
	return history
}
