// Package statespace is the one recursion behind every model. Forecasts, filtering, simulation,
// impulse responses and stability are all written against [Process.Predict] and [Process.Advance].
//
// A process works on linked levels z, which are the data after any logarithm. With w the transformed
// series (z, Δz or Δ²z), a row is
//
//	w_t = intercept + terms_t·Fixed + x_t·Γ + own-past effects + e_t,
//
// where x_t holds the blocks of AllSeries. Γ stays sparse plus low-rank, and no companion matrix is formed.
package statespace

import (
	"errors"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Process is a linear process with fixed coefficients. Its methods do not change it.
type Process struct {
	*regress.Result // the intercepts, the terms' coefficients, Γ and the innovation covariance

	Names       []string          // of the series; random draws are tied to them
	Differences []panel.Transform // by series, the transform of z: None, Diff, Diff2 or PercentDiff
	Terms       Terms
	Blocks      []Block    // Γ's rows
	Smoothing   *Smoothing // nil in a VAR of lags
}

// Smoothing holds the effects of each series' own past, and of the panel's mean, on its next first difference.
type Smoothing struct {
	Own, Pooled *Smoother
	Scales      []float64     // by series, the typical first difference; 0 for a constant series
	Weights     linalg.Matrix // series × blocks, those of Own first; a pooled predictor is multiplied by the series' scale
}

// NewSmoothing returns the smoothing of blocks that are ordered by scope, OwnSeries first, with zero weights.
func NewSmoothing(blocks []Block, scales []float64) *Smoothing {
	ownCount := len(blocks)
	for ownCount > 0 && blocks[ownCount-1].Scope == Pooled {
		ownCount--
	}
	return &Smoothing{NewSmoother(blocks[:ownCount]), NewSmoother(blocks[ownCount:]), scales, linalg.New(len(scales), len(blocks))}
}

// GetBlocks returns the blocks that the columns of Weights belong to.
func (s *Smoothing) GetBlocks() []Block { return slices.Concat(s.Own.Blocks, s.Pooled.Blocks) }

// CountStates returns the length of one path's smoothing states.
func (s *Smoothing) CountStates() int {
	if s == nil {
		return 0
	}
	return len(s.Scales)*s.Own.Size + s.Pooled.Size
}

// getOwnState returns the state of series j within one path's smoothing states.
func (s *Smoothing) getOwnState(states []float64, j int) []float64 {
	return states[j*s.Own.Size:][:s.Own.Size]
}

func (s *Smoothing) getPooledState(states []float64) []float64 {
	return states[len(s.Scales)*s.Own.Size:]
}

// State is all that a process remembers of the past, for several paths at once.
type State struct {
	Predictors linalg.Matrix    // Γ's rows × paths
	Levels     [2]linalg.Matrix // z at the last row and at the one before, each series × paths
	Smoothers  linalg.Matrix    // paths × smoothing states

	// Inactive marks the series that have not started or have ended. As predictors they stay at their means.
	Inactive []bool
	// IsDeviation marks paths that are differences from a forecast, so that intercepts, terms and means cancel.
	IsDeviation bool

	ownPhases, pooledPhases Phases
}

// NewState returns one path at the start of a run: no series is active.
func (p *Process) NewState() *State {
	s := p.allocateState(1)
	copy(s.Predictors.Data, p.Means[len(p.Fixed):])
	for j := range s.Inactive {
		s.Inactive[j] = true
	}
	return s
}

// NewStateAfter returns an origin for NewDeviation in which every series has been active for rowCount rows.
func (p *Process) NewStateAfter(rowCount int) *State {
	s := p.allocateState(1)
	for j := 0; p.Smoothing != nil && j <= len(p.Names); j++ { // the pooled state follows the last series'
		s.Smoothers.Set(0, j*p.Smoothing.Own.Size, float64(rowCount))
	}
	return s
}

// NewDeviation returns pathCount paths of differences from the forecast that starts at origin, all zero.
// With a nil origin every series is active, and every average has its limiting rate.
func (p *Process) NewDeviation(origin *State, pathCount int) *State {
	const longHistory = 1 << 30
	s := p.allocateState(pathCount)
	s.IsDeviation = true
	if origin != nil {
		copy(s.Inactive, origin.Inactive)
	}
	for path := 0; p.Smoothing != nil && path < pathCount; path++ {
		for j := range len(p.Names) + 1 { // the pooled state follows the last series'
			index := j * p.Smoothing.Own.Size
			s.Smoothers.Set(path, index, longHistory)
			if origin != nil {
				s.Smoothers.Set(path, index, origin.Smoothers.At(0, index))
			}
		}
	}
	return s
}

func (p *Process) allocateState(pathCount int) *State {
	seriesCount := len(p.Names)
	return &State{
		Predictors: linalg.New(p.Predictors, pathCount),
		Levels:     [2]linalg.Matrix{linalg.New(seriesCount, pathCount), linalg.New(seriesCount, pathCount)},
		Smoothers:  linalg.New(pathCount, p.Smoothing.CountStates()),
		Inactive:   make([]bool, seriesCount),
	}
}

// Clone returns an independent copy.
func (s *State) Clone() *State {
	return &State{Predictors: s.Predictors.Clone(), Levels: [2]linalg.Matrix{s.Levels[0].Clone(), s.Levels[1].Clone()},
		Smoothers: s.Smoothers.Clone(), Inactive: slices.Clone(s.Inactive), IsDeviation: s.IsDeviation}
}

// Predict adds to values (series × paths) the expected transformed values of the next row, which
// is at the given time. terms holds that row's terms; a deviation needs none.
func (p *Process) Predict(values linalg.Matrix, s *State, at Time, terms []float64) {
	if !s.IsDeviation {
		linalg.Axpy(1, p.Intercept, values.Data)
		for k, effects := range p.Fixed {
			term := terms[k]
			if math.IsNaN(term) {
				term = p.Means[k]
			}
			linalg.Axpy(term, effects, values.Data)
		}
	}
	if values.Cols == 1 {
		p.AddEffect(values.Data, s.Predictors.Data)
	} else {
		p.AddEffects(values.Dense(), s.Predictors.Dense())
	}
	if m := p.Smoothing; m != nil {
		s.ownPhases, s.pooledPhases = m.Own.ComputePhases(s.ownPhases, at), m.Pooled.ComputePhases(s.pooledPhases, at)
		for path := range values.Cols {
			p.addSmoothingEffects(values, s, path)
		}
	}
}

func (p *Process) addSmoothingEffects(values linalg.Matrix, s *State, path int) {
	m, states := p.Smoothing, s.Smoothers.Row(path)
	pooled := m.Pooled.GetPredictors(m.getPooledState(states), s.pooledPhases)
	for j, scale := range m.Scales {
		own, weights := m.Own.GetPredictors(m.getOwnState(states, j), s.ownPhases), m.Weights.Row(j)
		effect := linalg.Dot(own, weights[:len(own)])
		for k, predictor := range pooled {
			effect += scale * predictor * weights[len(own)+k]
		}
		if p.Differences[j] == panel.None { // the effects are on the first difference, and w is the level
			effect += s.Levels[0].At(j, path)
		}
		values.Row(j)[path] += effect
	}
}

// Advance appends a row of transformed values (series × paths) to the state. It follows Predict for the same row.
func (p *Process) Advance(s *State, values linalg.Matrix) {
	s.Levels[0], s.Levels[1] = s.Levels[1], s.Levels[0]
	for j, difference := range p.Differences {
		if s.IsDeviation && difference == panel.PercentDiff { // linearized, as a relative deviation
			difference = panel.Diff2
		}
		levels, previous := s.Levels[0].Row(j), s.Levels[1].Row(j)
		for path, value := range values.Row(j) {
			if levels[path] = difference.Undo(value, previous[path], levels[path]); s.Inactive[j] {
				levels[path] = previous[path]
			}
		}
	}
	p.advancePredictors(s, values)
	for path := 0; p.Smoothing != nil && path < values.Cols; path++ {
		p.advanceSmoothers(s, path)
	}
}

func (p *Process) advancePredictors(s *State, values linalg.Matrix) {
	size := len(values.Data)
	for k, block := range slices.Backward(p.Blocks) {
		rows := s.Predictors.Data[k*size:][:size]
		switch {
		case block.Lag > 1:
			copy(rows, s.Predictors.Data[(k-1)*size:])
			continue
		case block.Kind == Lag:
			copy(rows, values.Data)
		default:
			for i, value := range values.Data {
				rows[i] += block.Rate * (value - rows[i])
			}
		}
		for j, inactive := range s.Inactive {
			if inactive && s.IsDeviation {
				clear(rows[j*values.Cols:][:values.Cols])
			} else if inactive {
				rows[j] = p.Means[len(p.Fixed)+k*size+j]
			}
		}
	}
}

func (p *Process) advanceSmoothers(s *State, path int) {
	m, states := p.Smoothing, s.Smoothers.Row(path)
	total, activeCount := 0.0, 0
	for j, scale := range m.Scales {
		if s.Inactive[j] {
			continue
		}
		change := s.Levels[0].At(j, path) - s.Levels[1].At(j, path)
		m.Own.Update(m.getOwnState(states, j), s.ownPhases, change)
		if scale > 0 {
			total += change / scale
			activeCount++
		}
	}
	if activeCount > 0 {
		m.Pooled.Update(m.getPooledState(states), s.pooledPhases, total/float64(activeCount))
	}
}

// Respond follows impulses (series × paths), which are innovations of step 0, through stepCount steps
// of deviation from the forecast at origin, which may be nil. It calls visit with each step's
// deviations of the transformed values and of the levels, both series × paths and valid during the call.
func (p *Process) Respond(origin *State, impulses linalg.Matrix, stepCount int, visit func(step int, values, levels linalg.Matrix)) {
	state, values := p.NewDeviation(origin, impulses.Cols), impulses.Clone()
	for step := range stepCount {
		p.Predict(values, state, Time{Position: step}, nil)
		p.Advance(state, values)
		visit(step, values, state.Levels[0])
		clear(values.Data)
	}
}

// forEachPathChunk divides pathCount paths into chunks whose states have a bounded size, and runs task on each.
// The chunks depend on the process's shape alone.
func (p *Process) forEachPathChunk(pathCount int, task func(chunk, from, to int)) {
	size := p.getChunkSize()
	parallel.Do((pathCount+size-1)/size, func(_, chunk int) { task(chunk, chunk*size, min(pathCount, (chunk+1)*size)) })
}

func (p *Process) getChunkSize() int {
	const maxCells, maxSmoothingPaths, maxLagPaths = 1 << 22, 16, 512
	cellsPerPath := p.Predictors + 3*len(p.Names) + p.Smoothing.CountStates()
	if p.Smoothing != nil { // smoothers are updated a path at a time, so only Γ gains from a wide chunk
		return min(max(1, maxCells/cellsPerPath), maxSmoothingPaths)
	}
	return min(max(1, maxCells/cellsPerPath), maxLagPaths)
}

// MaxPeriod is the longest seasonal cycle, in rows: a week of minutes.
const MaxPeriod = 7 * 1440

// CheckBlocks fails unless Γ's blocks and the smoothing blocks are in an order that a process can update.
func CheckBlocks(gamma, smoothing []Block) error {
	isRate := func(rate float64) bool { return rate >= 0 && rate <= 1 }
	for k, b := range gamma {
		if b.Scope != AllSeries || !(b.Kind == Lag && b.Lag == k+1 && (k == 0 || gamma[k-1].Kind == Lag) || b.Kind == Average && b.Lag == 0 && isRate(b.Rate)) {
			return errors.New("the blocks of Γ must be ascending lags and then averages")
		}
	}
	previous := Block{Scope: OwnSeries}
	for _, b := range smoothing {
		if b.Scope == Pooled && previous.Scope == OwnSeries {
			previous = Block{Scope: Pooled}
		}
		isValid := b.Kind == Drift || b.Kind == LevelGap ||
			b.Kind == Change && b.Lag == previous.Lag+1 ||
			b.Kind == SeasonalStep && b.Period >= 2 && b.Period <= MaxPeriod ||
			b.Kind == AdjustedLevel && b.Period == previous.Period && (previous.Kind == SeasonalStep || previous.Kind == AdjustedLevel)
		if !isValid || b.Scope != previous.Scope || !isRate(b.Rate) || !isRate(b.CycleRate) {
			return errors.New("a smoothing block is out of order or out of range")
		}
		previous = b
	}
	return nil
}
