package network

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// Defaults of [ResponseOptions].
const (
	DefaultSteps     = 12
	DefaultLevel     = 0.95
	DefaultBootstrap = 200
)

// ResponseOptions configure impulse responses. The zero value gives every generalized response, with 95% bands.
type ResponseOptions struct {
	Steps int // the last step, after the impact at step 0; 0 is DefaultSteps
	Identification
	From, To []string // the series that are shocked, and those that respond; nil for all

	// Instrument names an unmodeled column of the data that identifies the shock to the one series in From.
	Instrument string
	// ShockSize, if not 0, scales each shock so that its series moves by this much on impact, in Units.
	ShockSize  float64
	Units      Units
	Cumulative bool // sum each response over the steps so far

	Level     float64 // the bands' coverage; 0 is DefaultLevel
	Resamples int     // 0 is DefaultBootstrap, and NoResamples gives no bands
	Seed      uint64
	Progress  Progress
}

// Check returns a *regress.OptionError if the options are out of range.
func (o ResponseOptions) Check() error {
	switch {
	case !(o.Level >= 0 && o.Level < 1):
		return &option.Error{Field: "Level", Value: o.Level, Constraint: "must be between 0 and 1"}
	case !isFinite(o.ShockSize):
		return &option.Error{Field: "ShockSize", Value: o.ShockSize, Constraint: "must be finite"}
	}
	return cmp.Or(checkSteps(o.Steps), o.Units.check(), checkResamples(o.Resamples), o.check(), checkInstrument(o.Instrument, o.Identification, o.From))
}

// maxSteps bounds a horizon.
const maxSteps = 100_000

func checkSteps(steps int) error {
	if steps < 0 || steps > maxSteps {
		return &option.Error{Field: "Steps", Value: steps, Constraint: fmt.Sprintf("must be between 1 and %d", maxSteps)}
	}
	return nil
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Responses are impulse responses: one From × To matrix for each step, the impact first.
type Responses struct {
	From, To []string
	Order    []string // of orthogonal shocks, in full; otherwise nil
	Point    []*mat.Dense
	// Lower and Upper are nil without bands, and NaN for a response that the model's structure excludes.
	Lower, Upper []*mat.Dense
	// Sizes compares responses across series: each is the root of the sum over the steps of the squared
	// transformed response, in standard deviations of the responding series' innovations.
	Sizes *mat.Dense

	Shocks     string      // describes their identification and size
	Units      []string    // by entry of To
	FirstStage *FirstStage // nil without an instrument
	Notes      []string    // on what the responses or their bands lack
}

// ComputeResponses returns impulse responses, with pointwise bands from a block bootstrap of the rows. Without data
// the bands come from series that the model simulates, if it is stable.
//
// It fails on bad options (*regress.OptionError), a result too large for memory, responses that overflow, or cancellation.
func (a *Analysis) ComputeResponses(ctx context.Context, o ResponseOptions) (*Responses, error) {
	p, err := a.newResponder(ctx, o)
	if err != nil {
		return nil, err
	}
	r := &Responses{From: list.Pick(a.names, p.shocked), To: list.Pick(a.names, p.responding), Order: p.orderNames, Shocks: p.describeShocks(),
		Units: list.Map(p.scales, func(u unitScale) string { return u.label })}
	if p.instrument != nil {
		r.FirstStage = p.instrument.fitFirstStage(p.shocked[0])
	}
	if ended := selectIndices(len(r.To), func(k int) bool { return o.Units != Percent && r.Units[k] == percentLabel }); ended != nil {
		r.Notes = append(r.Notes, "responses are in percent for lack of a recent level: "+panel.List(list.Pick(r.To, ended)))
	}
	if err := p.setPointResponses(ctx, r); err != nil {
		return nil, err
	}
	if o.Resamples != NoResamples {
		if err := p.addBands(ctx, r); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// responder computes the requested responses for any fit of an analysis' series.
type responder struct {
	ResponseOptions
	shocks
	*Analysis
	responding []int
	scales     []unitScale // by entry of responding
	shockSizes []float64   // by shock, its series' transformed move on impact; nil to leave the impacts unscaled
}

func (a *Analysis) newResponder(ctx context.Context, o ResponseOptions) (p *responder, err error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.Steps, o.Level, o.Resamples = cmp.Or(o.Steps, DefaultSteps), cmp.Or(o.Level, DefaultLevel), cmp.Or(o.Resamples, DefaultBootstrap)
	p = &responder{ResponseOptions: o, Analysis: a}
	if p.shocks, err = newShocks(o.Identification, a.names, o.From); err != nil {
		return nil, err
	}
	if p.responding, err = findSeries(a.names, o.To, "Response"); err != nil {
		return nil, err
	}
	p.scales = list.Map(p.responding, func(j int) unitScale { return a.getUnitScale(j, o.Units) })
	if o.ShockSize != 0 {
		p.shockSizes = list.Map(p.shocked, func(i int) float64 { return a.getUnitScale(i, o.Units).invert(o.ShockSize) })
		if k := slices.IndexFunc(p.shockSizes, func(size float64) bool { return !isFinite(size) }); k >= 0 {
			return nil, &option.Error{Field: "ShockSize", Value: o.ShockSize, Constraint: "must leave the logged series " + a.names[p.shocked[k]] + " positive"}
		}
	}
	copyCount, pairCount := 1, len(p.shocked)*len(p.responding)
	if o.Resamples != NoResamples {
		copyCount = 3 + 2*getTailLength(o.Level, o.Resamples)
	}
	if err := limit.Check(8*float64(copyCount)*float64(pairCount)*float64(o.Steps+1), fmt.Sprintf("computing %d responses over %d steps", pairCount, o.Steps)); err != nil {
		return nil, err
	}
	if _, err = a.getResult(ctx); err == nil && o.Instrument != "" {
		err = p.useInstrument(a, o.Instrument)
	}
	return p, err
}

func (p *responder) describeShocks() string {
	switch {
	case p.ShockSize != 0:
		return fmt.Sprintf("%s, of %g on impact", p.describeMethod(), p.ShockSize)
	case p.method == Unit:
		return "shocks of one transformed unit to one series"
	}
	return p.describeMethod() + ", of one standard deviation"
}

// computeImpulses returns the impacts, at the requested size.
func (p *responder) computeImpulses(m moments) linalg.Matrix {
	impacts := p.computeImpacts(m)
	if p.shockSizes != nil {
		multipliers := list.Map(list.Range(0, len(p.shocked)), func(k int) float64 { return p.shockSizes[k] * invert(impacts.At(p.shocked[k], k)) })
		for j := range impacts.Rows {
			linalg.MulEach(impacts.Row(j), multipliers)
		}
	}
	return impacts
}

// newConverter returns a visitor for propagate that calls visit with each step's responses, as
// responding × shocked, in the requested units.
func (p *responder) newConverter(visit func(step int, responses linalg.Matrix)) func(int, linalg.Matrix, linalg.Matrix) {
	responses := linalg.New(len(p.responding), len(p.shocked))
	return func(step int, values, levels linalg.Matrix) {
		if !p.Cumulative {
			responses.Zero()
		}
		if p.Units == Transformed {
			levels = values
		}
		for k, j := range p.responding {
			row := responses.Row(k)
			for i, deviation := range levels.Row(j) {
				row[i] += p.scales[k].convert(deviation)
			}
		}
		visit(step, responses)
	}
}

func (p *responder) setPointResponses(ctx context.Context, r *Responses) error {
	convert := p.newConverter(func(_ int, responses linalg.Matrix) { r.Point = append(r.Point, responses.Transposed().Dense()) })
	squares := linalg.New(len(p.names), len(p.shocked))
	err := propagate(ctx, p.getProcess(p.result), p.computeImpulses(getMoments(p.result)), p.Steps+1, nil, func(step int, values, levels linalg.Matrix) {
		convert(step, values, levels)
		addSquares(squares, values)
	})
	if err != nil {
		return err
	}
	if !isFinite(mat.Sum(r.Point[p.Steps])) {
		return errExplosive
	}
	r.Sizes = mat.NewDense(len(p.shocked), len(p.responding), nil)
	deviations := computeDeviations(p.result)
	for k, j := range p.responding {
		for i, square := range squares.Row(j) {
			r.Sizes.Set(i, k, math.Sqrt(square)/deviations[j])
		}
	}
	return nil
}

// addSquares adds the square of each entry of values to sums. Both are contiguous.
func addSquares(sums, values linalg.Matrix) {
	for k, value := range values.Data[:len(sums.Data)] {
		sums.Data[k] += value * value
	}
}
