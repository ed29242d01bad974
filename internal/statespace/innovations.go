package statespace

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

func (p *Process) getInnovationDeviation(j int) float64 { return math.Sqrt(p.Innovations.At(j, j)) }

// computeInnovationDeviations returns the standard deviation of each series' innovations.
func (p *Process) computeInnovationDeviations() []float64 {
	return list.Map(list.Range(0, len(p.Names)), p.getInnovationDeviation)
}

// computeCorrelation returns the innovations' correlations, with the series in the given order.
// A series without innovations has zeros.
func (p *Process) computeCorrelation(order []int) linalg.Matrix {
	deviations, correlation := p.computeInnovationDeviations(), linalg.New(len(order), len(order))
	for a, i := range order {
		for b, j := range order[:a+1] {
			if product := deviations[i] * deviations[j]; product > 0 {
				correlation.Set(a, b, p.Innovations.At(i, j)/product)
				correlation.Set(b, a, correlation.At(a, b))
			}
		}
	}
	return correlation
}

// computeCorrelationRidge returns the addition to the diagonal that shrinks correlations which were
// estimated from few rows, and makes singular ones invertible.
func (p *Process) computeCorrelationRidge() float64 {
	return 0.01 + 2*float64(len(p.Names))/float64(max(p.Rows, 1))
}

// computePrecision returns the inverse of the regularized correlation matrix, or an empty matrix
// if the process keeps no full covariance.
func (p *Process) computePrecision() linalg.Matrix {
	if p.Innovations.Lower == nil {
		return linalg.Matrix{}
	}
	d := len(p.Names)
	ridge := p.computeCorrelationRidge()
	correlation, inverse := p.computeCorrelation(list.Range(0, d)), linalg.New(d, d)
	for j := range d {
		correlation.Row(j)[j] += ridge
		inverse.Set(j, j, 1)
	}
	linalg.Cholesky(correlation, 0)
	linalg.SolveFactored(correlation, inverse)
	return inverse
}

// RankNames returns the index of each name in alphabetical order. Random draws are tied to it, so
// that reordering the series changes nothing else.
func RankNames(names []string) []int {
	sorted := slices.Sorted(slices.Values(names))
	return list.Map(names, func(name string) int {
		rank, _ := slices.BinarySearch(sorted, name)
		return rank
	})
}

// Sampler draws normal innovations with a process's covariance. It is safe for concurrent use.
type Sampler struct {
	loadings linalg.Matrix // independent sources × series
	specific []float64     // by series, the standard deviation of a source of its own; nil if there are none
	ranks    []int
	seed     uint64
}

// NewSampler factors the innovation covariance.
func (p *Process) NewSampler(seed uint64) *Sampler {
	d := len(p.Names)
	s := &Sampler{seed: seed, ranks: RankNames(p.Names)}
	if p.Innovations.Lower == nil {
		s.loadings, s.specific = linalg.New(len(p.Innovations.Common), d), list.Map(p.Innovations.Specific, math.Sqrt)
		for k, common := range p.Innovations.Common {
			copy(s.loadings.Row(k), common)
		}
		return s
	}
	order := make([]int, d)
	for j, rank := range s.ranks {
		order[rank] = j
	}
	const rankTolerance = 1e-8 // a singular covariance has fewer sources than series
	root, deviations := p.computeCorrelation(order), p.computeInnovationDeviations()
	s.loadings = linalg.New(d-len(linalg.Cholesky(root, rankTolerance)), d)
	source := 0
	for a := range d {
		if root.At(a, a) > 0 {
			for b, j := range order {
				s.loadings.Set(source, j, root.At(a, b)*deviations[j])
			}
			source++
		}
	}
	return s
}

// NewStream returns the generator of one stream of draws.
func (s *Sampler) NewStream(stream uint64) *rand.Rand {
	const goldenRatio = 0x9e3779b97f4a7c15 // spreads neighboring streams over the generator's states
	return rand.New(rand.NewPCG(s.seed, stream*goldenRatio))
}

// Draw overwrites dst, series × draws, with innovations.
func (s *Sampler) Draw(dst linalg.Matrix, random *rand.Rand) {
	normals := linalg.New(s.loadings.Rows+len(s.specific), dst.Cols)
	for i := range normals.Data {
		normals.Data[i] = random.NormFloat64()
	}
	dst.Zero()
	for j, deviation := range s.specific {
		floats.ScaleTo(dst.Row(j), deviation, normals.Row(s.loadings.Rows+s.ranks[j]))
	}
	linalg.Gemm(dst, 1, s.loadings, true, normals.Slice(0, s.loadings.Rows, 0, dst.Cols), false, 1)
}

// buildImpulses returns at most maxCount innovations (series × count) whose outer products sum to a
// multiple of the covariance: exactly if it has no more sources than that, and otherwise in expectation.
func (s *Sampler) buildImpulses(maxCount int) linalg.Matrix {
	if s.countSources() <= maxCount {
		return s.buildSourceImpulses(0, s.countSources())
	}
	impulses := linalg.New(len(s.ranks), maxCount)
	s.Draw(impulses, s.NewStream(0))
	return impulses
}

func (s *Sampler) countSources() int { return s.loadings.Rows + len(s.specific) }

// buildSourceImpulses returns the innovations (series × sources) of a unit value of each of the sources [from, to).
func (s *Sampler) buildSourceImpulses(from, to int) linalg.Matrix {
	impulses := linalg.New(to-from, len(s.ranks))
	for source := from; source < to; source++ {
		if j := source - s.loadings.Rows; j >= 0 {
			impulses.Set(source-from, j, s.specific[j])
		} else {
			copy(impulses.Row(source-from), s.loadings.Row(source))
		}
	}
	return impulses.Transposed()
}

// rescale returns a sampler whose innovations are multiplied by each series' ratio.
func (s *Sampler) rescale(ratios []float64) *Sampler {
	scaled := &Sampler{s.loadings.Clone(), slices.Clone(s.specific), s.ranks, s.seed}
	for source := range scaled.loadings.Rows {
		floats.Mul(scaled.loadings.Row(source), ratios)
	}
	floats.Mul(scaled.specific, ratios[:len(s.specific)])
	return scaled
}
