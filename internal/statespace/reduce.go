package statespace

// This file keeps the cost of a scenario linear in the number of series. Constraints on a few series depend on
// only a few combinations of the independent sources. The transposed process finds those, and the other
// combinations, which affect only the variances, are sampled.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/solve"
)

const (
	// maxUnreducedSources is the number of sources up to which each is followed exactly.
	maxUnreducedSources = 256
	// complementImpulseCount is the number of random impulses that stand for the sources on which no constraint depends.
	complementImpulseCount = 32
)

// findConstrainedSources returns an orthonormal basis, vectors × sources, of the combinations of sources
// on which the constraints depend. It has no rows if that would save little.
func (p *Posterior) findConstrainedSources(sampler *Sampler, constraints []Constraint) linalg.Matrix {
	d, stepCount, process := p.Mean.Cols, len(p.times), p.predictor.Process
	var series []int
	for _, c := range constraints {
		for _, cell := range c.Cells {
			if cell >= p.getCell(p.getFirstStepRow(), 0) && cell < p.GetExtraCell(0) {
				series = append(series, cell%d)
			}
		}
	}
	series = slices.Compact(slices.Sorted(slices.Values(series)))
	pooled := process.listPooledDirections(p.origin.Inactive)
	startCount := len(series) + len(pooled)
	if sampler.countSources() <= max(maxUnreducedSources, 2*(startCount*stepCount+complementImpulseCount)) || startCount == 0 {
		return linalg.Matrix{}
	}
	starts := linalg.New(startCount, d)
	for k, j := range series {
		starts.Set(k, j, 1)
	}
	for k, direction := range pooled {
		copy(starts.Row(len(series)+k), direction)
	}
	gradients := linalg.New(stepCount*startCount, d) // with respect to the innovations of one step
	process.transpose().Respond(p.origin.State, starts.Transposed(), stepCount, func(lag int, values, _ linalg.Matrix) {
		linalg.Transpose(gradients.Slice(lag*startCount, (lag+1)*startCount, 0, d), values)
	})
	basis := sampler.computeSourceGradients(gradients)
	linalg.Orthonormalize(basis)
	return basis
}

// listPooledDirections returns the weights by which the series enter the pooled state, one vector for each kind of difference.
func (p *Process) listPooledDirections(inactive []bool) (directions [][]float64) {
	if p.Smoothing == nil || len(p.Smoothing.Pooled.Blocks) == 0 {
		return nil
	}
	for _, difference := range slices.Compact(slices.Sorted(slices.Values(p.Differences))) {
		direction := make([]float64, len(p.Names))
		for j, scale := range p.Smoothing.Scales {
			if p.Differences[j] == difference && scale > 0 && !inactive[j] {
				direction[j] = 1 / scale
			}
		}
		directions = append(directions, direction)
	}
	return directions
}

// transpose returns a process, for deviations, in which each of Γ's blocks is transposed and the pooled
// blocks have no weight. Its responses are the transposes of p's, but for multiples of those to the pooled directions.
func (p *Process) transpose() *Process {
	d, transposed := len(p.Names), *p
	c := regress.Coefficients{Predictors: p.Predictors, Sparse: make([]solve.Column, d)}
	for j, column := range p.Sparse {
		for k, index := range column.Index {
			i := int(index) % d
			c.Sparse[i].Index = append(c.Sparse[i].Index, index+int32(j-i))
			c.Sparse[i].Value = append(c.Sparse[i].Value, column.Value[k])
		}
	}
	for _, factor := range p.Factors {
		for first := 0; first < p.Predictors; first += d {
			weights := make([]float64, p.Predictors)
			copy(weights[first:], factor.Loadings)
			c.Factors = append(c.Factors, regress.Factor{Weights: weights, Loadings: factor.Weights[first : first+d]})
		}
	}
	transposed.Result = &regress.Result{Coefficients: c}
	if m := p.Smoothing; m != nil {
		transposed.Smoothing = &Smoothing{m.Own, NewSmoother(nil), m.Scales, m.Weights}
	}
	return &transposed
}

// computeSourceGradients turns gradients with respect to the innovations, vectors × series, into those with respect to the sources.
func (s *Sampler) computeSourceGradients(gradients linalg.Matrix) linalg.Matrix {
	result := linalg.New(gradients.Rows, s.countSources())
	linalg.Gemm(result.Slice(0, result.Rows, 0, s.loadings.Rows), 1, gradients, false, s.loadings, true, 0)
	for k := range result.Rows {
		floats.MulTo(result.Row(k)[s.loadings.Rows:], gradients.Row(k)[:len(s.specific)], s.specific)
	}
	return result
}

// combineSources returns the innovations, vectors × series, of combinations of the sources, vectors × sources.
func (s *Sampler) combineSources(combinations linalg.Matrix) linalg.Matrix {
	innovations := linalg.New(combinations.Rows, len(s.ranks))
	for k := range combinations.Rows {
		floats.MulTo(innovations.Row(k)[:len(s.specific)], combinations.Row(k)[s.loadings.Rows:], s.specific)
	}
	linalg.Gemm(innovations, 1, combinations.Slice(0, combinations.Rows, 0, s.loadings.Rows), false, s.loadings, false, 1)
	return innovations
}

// drawComplement returns impulses, series × complementImpulseCount, whose outer products sum to the covariance
// due to the sources outside basis: exactly on the diagonal, and otherwise in expectation.
func (s *Sampler) drawComplement(basis linalg.Matrix) linalg.Matrix {
	random, normals := s.NewStream(0), linalg.New(complementImpulseCount, s.countSources())
	for k := range normals.Rows {
		row := normals.Row(k)
		for source := range row {
			row[source] = random.NormFloat64()
		}
		copy(row[s.loadings.Rows:], list.Pick(row[s.loadings.Rows:], s.ranks[:len(s.specific)]))
	}
	linalg.Gemm(normals, -1, linalg.MulNT(normals, basis), false, basis, false, 1)
	impulses, explained, loadings := s.combineSources(normals).Transposed(), s.combineSources(basis).Transposed(), s.loadings.Transposed()
	for j := range impulses.Rows {
		variance := linalg.Dot(loadings.Row(j), loadings.Row(j)) - linalg.Dot(explained.Row(j), explained.Row(j))
		if s.specific != nil {
			variance += s.specific[j] * s.specific[j]
		}
		if length := linalg.Length(impulses.Row(j)); length > 0 {
			floats.Scale(math.Sqrt(max(0, variance))/length, impulses.Row(j))
		}
	}
	return impulses
}
