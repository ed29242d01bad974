package statespace

import "slices"

// Smoother computes the exponential-smoothing predictors of one series from its first differences.
// Its state is a flat slice of Size values, whose zero value precedes the series' first difference.
// The predictors are linear in the differences, and do not depend on the level.
//
// The state holds the number of differences so far, then the predictors in the order of the blocks,
// then each seasonal profile: its phases, and their mean.
type Smoother struct {
	Blocks []Block
	Size   int

	changes  []int // state indexes of the Change blocks, the longest lag first
	drifts   []average
	gaps     []average
	profiles []profile
}

// average is a state that is updated at a rate.
type average struct {
	index int
	rate  float64
}

// profile is the average first difference at each phase of a cycle, with the states that depend on it.
type profile struct {
	period    int
	cycleRate float64
	offset    int // of phase 0 in the state
	meanIndex int // of the mean over the phases
	stepIndex int // of its SeasonalStep block
	// driftIndex is that of the mean which replaces the profile's own: the mean of the last, slowest profile of
	// its period. A fast profile would otherwise repeat the last cycle's net change for ever.
	driftIndex int
	gaps       []average
}

// maxNormalizedPeriod is the longest cycle whose profiles share one drift. A longer one averages enough rows by itself.
const maxNormalizedPeriod = 100

// getStep returns the expected first difference over a span.
func (p *profile) getStep(state []float64, span Span) float64 {
	return span.SumSteps(state[p.offset:p.meanIndex], state[p.meanIndex]) + state[p.driftIndex]
}

// NewSmoother returns the smoother of the blocks. Change blocks must ascend from lag 1, and a
// SeasonalStep must precede the AdjustedLevel blocks of its period and cycle rate: see checkBlocks.
func NewSmoother(blocks []Block) *Smoother {
	s := &Smoother{Blocks: blocks, Size: 1 + len(blocks)}
	for k, block := range blocks {
		state := average{1 + k, block.Rate}
		switch block.Kind {
		case Change:
			s.changes = slices.Insert(s.changes, 0, state.index)
		case Drift:
			s.drifts = append(s.drifts, state)
		case LevelGap:
			s.gaps = append(s.gaps, state)
		case SeasonalStep:
			s.profiles = append(s.profiles, profile{period: block.Period, cycleRate: block.CycleRate, offset: s.Size, meanIndex: s.Size + block.Period, stepIndex: state.index})
			s.Size += block.Period + 1
			for i := range s.profiles {
				if p := &s.profiles[i]; p.period == block.Period && (p.period <= maxNormalizedPeriod || i == len(s.profiles)-1) {
					p.driftIndex = s.Size - 1
				}
			}
		case AdjustedLevel:
			last := &s.profiles[len(s.profiles)-1]
			last.gaps = append(last.gaps, state)
		}
	}
	return s
}

// GetCount returns the number of differences that the state has seen.
func GetCount(state []float64) int { return int(state[0]) }

// Phases holds a row's span in each of a smoother's profiles.
type Phases []Span

// ComputePhases overwrites dst with the phases of a row.
func (s *Smoother) ComputePhases(dst Phases, at Time) Phases {
	dst = dst[:0]
	for k := range s.profiles {
		if k > 0 && s.profiles[k].period == s.profiles[k-1].period {
			dst = append(dst, dst[k-1])
		} else {
			dst = append(dst, at.GetSpan(s.profiles[k].period))
		}
	}
	return dst
}

// GetPredictors returns the predictors of the row with the given phases, as a view of the state.
func (s *Smoother) GetPredictors(state []float64, phases Phases) []float64 {
	for k := range s.profiles {
		p := &s.profiles[k]
		state[p.stepIndex] = p.getStep(state, phases[k])
	}
	return state[1 : 1+len(s.Blocks)]
}

// getSlowestStep returns the first difference that the last profile, which has the longest cycle and memory, expects at a time.
func (s *Smoother) getSlowestStep(state []float64, at Time) float64 {
	p := &s.profiles[len(s.profiles)-1]
	return p.getStep(state, at.GetSpan(p.period))
}

// Update advances the state by the first difference of the row with the given phases.
func (s *Smoother) Update(state []float64, phases Phases, change float64) {
	state[0]++
	count := state[0]
	for k, index := range s.changes {
		if k+1 < len(s.changes) {
			state[index] = state[s.changes[k+1]]
		} else {
			state[index] = change
		}
	}
	minRate := 1 / count
	for _, drift := range s.drifts {
		state[drift.index] += selectLarger(drift.rate, minRate) * (change - state[drift.index])
	}
	updateGaps(state, s.gaps, change, 1/(count+1))
	var period int
	var inversePeriod, minCycleRate, minGapRate float64
	for k := range s.profiles {
		p := &s.profiles[k]
		if p.period != period {
			period, inversePeriod = p.period, 1/float64(p.period)
			minCycleRate = 1 / float64(uint32(count-1)/uint32(period)+1)
			minGapRate = 1 / selectLarger(1, count+1-float64(period)) // no gap is defined in the first cycle
		}
		updateGaps(state, p.gaps, change-p.getStep(state, phases[k]), minGapRate)
		if phases[k].Count != 1 {
			continue
		}
		step := &state[p.offset+phases[k].Phase]
		increment := selectLarger(p.cycleRate, minCycleRate) * (change - *step)
		*step += increment
		state[p.meanIndex] += increment * inversePeriod
	}
}

// updateGaps advances each distance of a level from its average by the level's change.
func updateGaps(state []float64, gaps []average, change, minRate float64) {
	for _, gap := range gaps {
		state[gap.index] = (1 - selectLarger(gap.rate, minRate)) * (state[gap.index] + change)
	}
}

// selectLarger is max without its handling of NaN and signed zeros, which would double Update's time.
func selectLarger(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

// GetMaxPeriod returns the length of the longest cycle, or 0 if there is none.
func (s *Smoother) GetMaxPeriod() (period int) {
	for _, p := range s.profiles {
		period = max(period, p.period)
	}
	return period
}
