package varfit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// ForecastOptions are the choices in a forecast. The zero value gives 95% prediction intervals for every series.
type ForecastOptions struct {
	Level     float64   // the coverage of the prediction intervals, between 0 and 1; 0 is 0.95
	Quantiles []float64 // the probabilities of further quantiles, each between 0 and 1
	PathCount int       // the number of sample paths to draw
	Seed      uint64    // of the sample paths, and of the impulses that estimate a wide model's variances
	Series    []string  // the series to return, in this order; nil is all that have not ended

	// Future holds the exogenous series, by name, for at least every step. Nil uses the future
	// values that came with the data.
	Future *panel.Panel

	// Conditions makes the forecast conditional on a scenario. It holds future values of any of the
	// model's series, in their own units, and NaN where they are free. Undated rows are steps.
	Conditions *panel.Panel
	// Units is the quantity to report, with its own prediction interval.
	Units Units
}

// Forecast is the predictive distribution of the next steps, in the requested units. Each matrix is steps × series.
type Forecast struct {
	Names               []string   // the series; those that ended long ago are left out
	Labels              []string   // the date or number of each step
	Point, Lower, Upper *mat.Dense // through a logarithm, Point is the median
	Level               float64

	Quantiles []*mat.Dense // one for each of ForecastOptions.Quantiles
	Paths     []*mat.Dense // ForecastOptions.PathCount draws from the joint distribution

	Units Units
	Notes []string

	valueSteps map[int][]int // by column, the steps at which a lower-frequency series has a value
}

// HasValue reports whether a column's series has a value at a step, counted from 0. A lower-frequency
// series has one only on its own dates, and NaN elsewhere.
func (f *Forecast) HasValue(step, column int) bool {
	steps, isLowerFrequency := f.valueSteps[column]
	_, found := slices.BinarySearch(steps, step)
	return found || !isLowerFrequency
}

// ErrSeriesEnded reports that every requested series has had no value for too many rows.
var ErrSeriesEnded = errors.New("every series ended too long ago to forecast")

const (
	defaultLevel = 0.95
	maxSteps     = 100_000
	maxPathCount = 1_000_000
)

// Check returns an *OptionError if the options or the number of steps are out of range.
func (o ForecastOptions) Check(steps int) error {
	const probabilityConstraint = "must be above 0 and below 1"
	switch {
	case steps < 1 || steps > maxSteps:
		return &OptionError{Field: "Steps", Value: steps, Constraint: fmt.Sprintf("must be between 1 and %d", maxSteps)}
	case !(o.Level >= 0 && o.Level < 1):
		return &OptionError{Field: "Level", Value: o.Level, Constraint: probabilityConstraint + ", such as 0.95"}
	case o.PathCount < 0 || o.PathCount > maxPathCount:
		return &OptionError{Field: "PathCount", Value: o.PathCount, Constraint: fmt.Sprintf("must be between 0 and %d", maxPathCount)}
	}
	for _, probability := range o.Quantiles {
		if !(probability > 0 && probability < 1) {
			return &OptionError{Field: "Quantiles", Value: probability, Constraint: probabilityConstraint}
		}
	}
	return o.Units.Check()
}

// Forecast forecasts from the model's origin. It fails on bad options, on missing future values of
// exogenous series, on an infeasible scenario, and where explosive dynamics overflow.
func (m *Model) Forecast(ctx context.Context, steps int, o ForecastOptions) (*Forecast, error) {
	f, err := m.Forecaster(steps, o)
	if err != nil {
		return nil, err
	}
	return f.forecast(ctx, &m.Origin)
}

// Forecaster forecasts with one model from many origins. It is not safe for concurrent use.
type Forecaster struct {
	model     *Model
	stepCount int
	options   ForecastOptions
	columns   []int // of the series to return
	filter    *statespace.Filter

	predictor          *statespace.Predictor // built at the first origin, and again for a longer horizon
	predictorStepCount int

	// The panel of the last call of From, and the origin at its end.
	previous       *panel.Panel
	previousOrigin Origin
}

// Forecaster returns a forecaster of the given number of steps. It fails on bad options.
func (m *Model) Forecaster(steps int, o ForecastOptions) (*Forecaster, error) {
	if err := o.Check(steps); err != nil {
		return nil, err
	}
	if o.Future != nil && len(m.Exogenous) == 0 {
		return nil, &OptionError{Field: "Future", Constraint: "holds future values of exogenous series, and the model has none"}
	}
	o.Level = cmp.Or(o.Level, defaultLevel)
	names := m.listForecastNames()
	f := &Forecaster{model: m, stepCount: steps, options: o, columns: list.Range(0, len(names)), filter: m.buildFilter()}
	if o.Series != nil {
		var err error
		if f.columns, err = panel.Find(names, o.Series); err != nil {
			return nil, err
		}
	}
	const workingMatrices = 12
	matrixCount := float64(workingMatrices + len(o.Quantiles) + 2*o.PathCount)
	return f, limit.Check(8*matrixCount*float64(steps)*float64(len(m.Series)), "the forecasts")
}

// From forecasts from the end of a panel, with the coefficients as they are, and fails as [Model.MovedTo]
// does. Where the panel is a longer slice of the previous call's, only its new rows are filtered.
func (f *Forecaster) From(ctx context.Context, p *panel.Panel) (*Forecast, error) {
	origin, isExtended := f.extendPrevious(p)
	var err error
	if isExtended {
		err = f.model.recordPeriods(&origin, &f.previousOrigin, p)
	} else {
		origin, err = f.model.moveOrigin(f.filter, p)
	}
	if err != nil {
		return nil, err
	}
	f.previous, f.previousOrigin = p, origin
	return f.forecast(ctx, &origin)
}

// extendPrevious returns the origin at the end of p, if p continues the previous panel within one run.
func (f *Forecaster) extendPrevious(p *panel.Panel) (Origin, bool) {
	if f.previous == nil || p == nil || p.Values == nil {
		return Origin{}, false
	}
	before, after := linalg.From(f.previous.Values), linalg.From(p.Values)
	if &before.Data[0] != &after.Data[0] || before.Cols != after.Cols || before.Rows > after.Rows {
		return Origin{}, false
	}
	// The previous last row anchors the new ones, so it must have been the origin's.
	source, err := f.model.readSource(p.Slice(before.Rows-1, after.Rows))
	if err != nil || len(source.Panel.Runs) > 0 || source.Panel.Empty(0) {
		return Origin{}, false
	}
	rows := source.GetData().Slice(1, source.CountRows())
	return f.model.extendOrigin(f.filter, &f.previousOrigin, f.previousOrigin.Position+1, rows, source), true
}

func (f *Forecaster) forecast(ctx context.Context, origin *Origin) (*Forecast, error) {
	j, err := f.computeConditionalJoint(ctx, origin, f.stepCount, false)
	if err != nil {
		return nil, err
	}
	columns := slices.DeleteFunc(slices.Clone(f.columns), func(column int) bool { return !j.isActive(column) })
	if len(columns) == 0 {
		return nil, ErrSeriesEnded
	}
	result := &Forecast{Names: list.Pick(f.model.listForecastNames(), columns), Level: f.options.Level, Units: f.options.Units, Notes: j.listNotes(),
		Labels: list.Map(j.rows[j.pastCount:][:f.stepCount], func(s panel.Step) string { return s.Label }), valueSteps: map[int][]int{}}
	cells, offsets := make([]pathCell, 0, len(columns)*f.stepCount), make([]int, 0, len(columns)*f.stepCount)
	for k, column := range columns {
		own := slices.DeleteFunc(j.listCells(column), func(c pathCell) bool { return c.row < j.pastCount || c.row >= j.pastCount+f.stepCount })
		for _, cell := range own {
			offsets = append(offsets, (cell.row-j.pastCount)*len(columns)+k)
		}
		cells = append(cells, own...)
		if column >= len(f.model.Series) {
			result.valueSteps[k] = list.Map(own, func(c pathCell) int { return c.row - j.pastCount })
		}
	}
	summary, err := j.summarizeCells(ctx, cells, f.options)
	if err != nil {
		return nil, err
	}
	// buildMatrices returns a steps × series matrix for each of the first count columns of values, which has a row for each cell.
	buildMatrices := func(values linalg.Matrix, count int) []*mat.Dense {
		return list.MapOrNil(list.Range(0, count), func(column int) *mat.Dense {
			matrix := newMissingMatrix(f.stepCount, len(columns))
			data := matrix.RawMatrix().Data
			for k, offset := range offsets {
				data[offset] = values.At(k, column)
			}
			return matrix
		})
	}
	quantiles := buildMatrices(summary.quantiles, summary.quantiles.Cols)
	result.Point, result.Lower, result.Upper, result.Quantiles = buildMatrices(summary.points, 1)[0], quantiles[0], quantiles[1], quantiles[2:]
	result.Paths = buildMatrices(summary.draws, f.options.PathCount)
	return result, nil
}
