package statespace

import (
	"math"
	"slices"
	"sync"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/panel"
)

// Data holds consecutive rows as a process sees them.
type Data struct {
	Levels    linalg.Matrix // rows × series of z; NaN where missing
	Exogenous linalg.Matrix // rows × exogenous series
	Times     []Time
}

// Slice returns a view of the rows [from, to).
func (d Data) Slice(from, to int) Data {
	return Data{d.Levels.Slice(from, to, 0, d.Levels.Cols), d.Exogenous.Slice(from, to, 0, d.Exogenous.Cols), d.Times[from:to]}
}

// Concatenate returns a copy of the rows of d followed by those of next.
func (d Data) Concatenate(next Data) Data {
	return Data{stackRows(d.Levels, next.Levels), stackRows(d.Exogenous, next.Exogenous), slices.Concat(d.Times, next.Times)}
}

func stackRows(top, bottom linalg.Matrix) linalg.Matrix {
	stacked := linalg.New(top.Rows+bottom.Rows, bottom.Cols)
	for t := range top.Rows {
		copy(stacked.Row(t), top.Row(t))
	}
	for t := range bottom.Rows {
		copy(stacked.Row(top.Rows+t), bottom.Row(t))
	}
	return stacked
}

// Filter follows a process through data: it imputes missing values, and keeps outliers out of the state.
type Filter struct {
	*Process
	Rules      []OutlierRule // by series
	MaxGap     int           // the most consecutive missing rows after which a series is still active
	Volatility *Volatility   // nil for a constant innovation variance

	getPrecision, getOwnResponses func() linalg.Matrix
}

// NewFilter returns a filter, which is safe for concurrent use.
func NewFilter(p *Process, rules []OutlierRule, maxGap int, volatility *Volatility) *Filter {
	getOwnResponses := sync.OnceValue(func() linalg.Matrix { return p.computeOwnResponses(maxGap + 1) })
	return &Filter{p, rules, maxGap, volatility, sync.OnceValue(p.computePrecision), getOwnResponses}
}

// FilterState is the state of a filter after some row.
type FilterState struct {
	*State

	// By series: the consecutive last rows that were imputed, the consecutive last outliers, and
	// the levels known since the series became active, up to the number that its differences need.
	MissingCounts, OutlierCounts, LevelCounts []int

	// Offsets holds, by series, a level shift at the end of the data of a stationary series.
	Offsets []float64
	// Excess holds, like Predictors, the part of recent outliers that acts only on their own series.
	Excess []float64

	Volatility VolatilityState
}

// NewFilterState returns the state before the first row.
func (p *Process) NewFilterState() *FilterState {
	d := len(p.Names)
	return &FilterState{State: p.NewState(), MissingCounts: make([]int, d), OutlierCounts: make([]int, d), LevelCounts: make([]int, d),
		Offsets: make([]float64, d), Excess: make([]float64, p.Predictors), Volatility: NewVolatilityState(d)}
}

// Clone returns an independent copy.
func (s *FilterState) Clone() *FilterState {
	return &FilterState{s.State.Clone(), slices.Clone(s.MissingCounts), slices.Clone(s.OutlierCounts), slices.Clone(s.LevelCounts),
		slices.Clone(s.Offsets), slices.Clone(s.Excess), s.Volatility.Clone()}
}

// FilteredRow is the outcome of one row. Its slices are by series, and are valid until the next row.
type FilteredRow struct {
	Index    int
	Values   []float64 // transformed, with missing values and outliers imputed; meaningless for an inactive series
	Expected []float64 // the one-step predictions of Values
	Errors   []float64 // one-step errors, with outliers clipped; NaN where there is none
	Outliers []int     // series
}

// Run advances the state through the rows [from, to) of the data, and calls visit, unless it is nil,
// after each. It looks up to MaxOutlierRun rows further to classify an outlier, and up to MaxGap to impute a missing value.
func (f *Filter) Run(s *FilterState, data Data, from, to int, visit func(FilteredRow)) {
	r := f.newRowFilter(s, data)
	for t := from; t < to; t++ {
		if data.Times[t].Position == 0 {
			*s = *f.NewFilterState()
		}
		r.filterRow(t, r.conditionGaps(t))
		if visit != nil {
			visit(FilteredRow{t, r.values.Data, r.expected.Data, r.errors, r.outliers})
		}
	}
}

// treatment is what a filter does with one cell.
type treatment uint8

const (
	observe   treatment = iota // take the value as it is
	impute                     // replace it with its conditional mean
	skip                       // the series is inactive
	winsorize                  // take the level, but only a bounded part of the error in the smoothing states
	anchor                     // take the level, but there are too few before it for a difference
)

// rowFilter holds the scratch space of a run.
type rowFilter struct {
	*Filter
	state                *FilterState
	data                 Data
	unmasked             Data // the same rows and any later ones, for backcasts
	period               int  // the longest cycle of the smoothing states
	expected, values     linalg.Matrix
	errors, terms        []float64
	treatments           []treatment
	outliers             []int
	imputed              []int
	amplified, warmingUp []int
	hasExcess            bool
	ahead                *rowFilter // of predictAcrossGaps
}

func (f *Filter) newRowFilter(s *FilterState, data Data) *rowFilter {
	d := len(f.Names)
	period := 0
	if f.Smoothing != nil {
		period = f.Smoothing.Own.GetMaxPeriod()
	}
	return &rowFilter{Filter: f, state: s, data: data, unmasked: data, period: period, expected: linalg.New(d, 1), values: linalg.New(d, 1), errors: make([]float64, d),
		terms: make([]float64, len(f.Fixed)), treatments: make([]treatment, d), hasExcess: slices.ContainsFunc(s.Excess, isNonzero)}
}

func (r *rowFilter) filterRow(t int, gaps []gap) {
	s, at := r.state, r.data.Times[t]
	r.Terms.Evaluate(r.terms, r.data.Exogenous.Row(t), at)
	clear(r.expected.Data)
	r.Predict(r.expected, s.State, at, r.terms)
	r.outliers, r.imputed, r.amplified, r.warmingUp = r.outliers[:0], r.imputed[:0], r.amplified[:0], r.warmingUp[:0]
	levels := r.data.Levels.Row(t)
	for j, level := range levels {
		r.treatments[j] = r.classifyCell(t, j, level-s.Offsets[j])
	}
	corrections := r.classifyOutliers(t)
	r.imputeRow()
	corrections = r.winsorizeMomentum(t, corrections)
	for _, j := range r.warmingUp {
		r.errors[j] = math.NaN() // it is no error of the model
	}
	for _, g := range gaps {
		r.values.Data[g.series] += g.innovation
	}
	r.Advance(s.State, r.values)
	for j, level := range levels {
		if r.treatments[j] == observe || r.treatments[j] == anchor { // exactly, so that rounding does not accumulate
			s.Levels[0].Data[j] = level - s.Offsets[j]
		}
		if r.treatments[j] == anchor {
			s.Inactive[j] = false
			if s.LevelCounts[j] == 1 {
				s.Levels[1].Data[j] = level
			}
		}
	}
	r.applyCorrections(corrections)
	if r.Smoothing != nil && r.Predictors > 0 {
		r.winsorizePredictors()
	}
	if r.Volatility != nil {
		r.Volatility.Update(&s.Volatility, r.errors, at)
	}
}

// countRequiredLevels returns how many earlier levels series j's transformed value depends on.
func (p *Process) countRequiredLevels(j int) int {
	if p.Smoothing != nil {
		return 1
	}
	return p.Differences[j].Order()
}

// classifyCell sets series j's value and error, and updates its counts.
func (r *rowFilter) classifyCell(t, j int, level float64) treatment {
	s, isWarmingUp, hasPrediction := r.state, r.isWarmingUp(j), true
	if isWarmingUp {
		r.warmingUp, hasPrediction = append(r.warmingUp, j), r.backcast(t, j)
	}
	r.values.Data[j], r.errors[j] = r.expected.Data[j], math.NaN()
	if math.IsNaN(level) {
		if s.MissingCounts[j]++; s.MissingCounts[j] > r.MaxGap || s.Inactive[j] {
			s.Inactive[j], s.LevelCounts[j], s.MissingCounts[j] = true, 0, 0
			return skip
		}
		r.imputed = append(r.imputed, j)
		return impute
	}
	required := r.countRequiredLevels(j)
	followsGap := required > 0 && s.MissingCounts[j] > 0
	s.MissingCounts[j] = 0
	if s.Inactive[j] = s.LevelCounts[j] < required; s.Inactive[j] {
		s.LevelCounts[j]++
		return anchor
	}
	r.values.Data[j] = r.Differences[j].ApplyToLevel(level, s.Levels[0].Data[j], s.Levels[1].Data[j])
	if followsGap || !hasPrediction { // after a gap the error spans several rows
		return observe
	}
	r.errors[j] = r.values.Data[j] - r.expected.Data[j]
	isOutlier := r.exceedsThreshold(j)
	if !isOutlier && (isWarmingUp || !r.isAmplified(j)) {
		s.OutlierCounts[j] = 0
		return observe
	}
	switch s.OutlierCounts[j]++; {
	case s.OutlierCounts[j] > MaxOutlierRun: // a new regime
	case isOutlier:
		r.outliers = append(r.outliers, j)
	default:
		r.amplified = append(r.amplified, j)
	}
	return observe
}

// imputeRow adds to each imputed value its expected error given the errors of the observed series:
// with precision matrix P, that is −P_mm⁻¹·P_mo·e_o.
func (r *rowFilter) imputeRow() {
	const maxStandardizedError = 5 // bounds the influence of any one series
	if len(r.imputed) == 0 || len(r.imputed) == len(r.Names) || r.getPrecision().Rows == 0 {
		return
	}
	precision, standardized := r.getPrecision(), make([]float64, len(r.Names))
	for j, e := range r.errors {
		if deviation := r.getInnovationDeviation(j); r.treatments[j] == observe && deviation > 0 && !math.IsNaN(e) {
			standardized[j] = clamp(e/deviation, maxStandardizedError)
		}
	}
	block, implied := linalg.New(len(r.imputed), len(r.imputed)), linalg.New(len(r.imputed), 1)
	for a, i := range r.imputed {
		implied.Set(a, 0, -linalg.Dot(precision.Row(i), standardized))
		for b, j := range r.imputed {
			block.Set(a, b, precision.At(i, j))
		}
	}
	linalg.Cholesky(block, 0)
	linalg.SolveFactored(block, implied)
	for a, j := range r.imputed {
		r.values.Data[j] += implied.At(a, 0) * r.getInnovationDeviation(j)
	}
}

// Project returns the expected levels (steps × series) of the rows after the state, whose times and
// exogenous values are given. An inactive series has NaN.
func (p *Process) Project(origin *FilterState, times []Time, exogenous linalg.Matrix) linalg.Matrix {
	d := len(p.Names)
	state, levels := origin.State.Clone(), linalg.New(len(times), d)
	values, terms := linalg.New(d, 1), make([]float64, len(p.Fixed))
	for step, at := range times {
		p.Terms.Evaluate(terms, exogenous.Row(step), at)
		clear(values.Data)
		p.Predict(values, state, at, terms)
		p.Advance(state, values)
		for j, level := range state.Levels[0].Data {
			if levels.Set(step, j, level+origin.Offsets[j]); state.Inactive[j] {
				levels.Set(step, j, math.NaN())
			}
		}
	}
	if slices.ContainsFunc(origin.Excess, isNonzero) {
		p.addExcessEffects(levels, origin)
	}
	return levels
}

// addExcessEffects adds to each series' levels what its own lags make of its excess.
func (p *Process) addExcessEffects(levels linalg.Matrix, origin *FilterState) {
	d := len(p.Names)
	for j := range d {
		own := p.selectOwnProcess(j)
		state, value := own.NewDeviation(nil, 1), linalg.New(1, 1)
		for k := range p.Blocks {
			state.Predictors.Data[k] = origin.Excess[k*d+j]
		}
		if !slices.ContainsFunc(state.Predictors.Data, isNonzero) {
			continue
		}
		for step := range levels.Rows {
			value.Data[0] = 0
			own.Predict(value, state, Time{}, nil)
			own.Advance(state, value)
			effect := state.Levels[0].Data[0]
			if p.Differences[j] == panel.PercentDiff {
				effect = levels.At(step, j) * math.Expm1(effect)
			}
			levels.Row(step)[j] += effect
		}
	}
}

func isNonzero(v float64) bool { return v != 0 }

// clamp limits v to [−bound, bound].
func clamp(v, bound float64) float64 { return min(max(v, -bound), bound) }
