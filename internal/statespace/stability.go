package statespace

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// buildCompanion returns the size of the companion matrix of Γ's blocks, and its product with a vector.
// Each series is measured in its own innovations, which balances the matrix and keeps its eigenvalues.
func (p *Process) buildCompanion() (size int, multiply func(dst, x []float64)) {
	d, lags := len(p.Names), *p
	lags.Smoothing = nil
	units := list.Map(p.computeInnovationDeviations(), func(deviation float64) float64 {
		if deviation == 0 {
			return 1
		}
		return deviation
	})
	units = slices.Repeat(units, len(p.Blocks))
	state, values := lags.NewDeviation(nil, 1), linalg.New(d, 1)
	return p.Predictors, func(dst, x []float64) {
		floats.MulTo(state.Predictors.Data, x, units)
		clear(values.Data)
		lags.Predict(values, state, Time{}, nil)
		lags.advancePredictors(state, values)
		floats.DivTo(dst, state.Predictors.Data, units)
	}
}

// ComputeSpectralRadius returns the largest modulus of the eigenvalues of Γ's companion matrix.
// It leaves out any smoothing states.
func (p *Process) ComputeSpectralRadius() float64 {
	if p.Nonzeros()+p.Rank() == 0 {
		return 0
	}
	return linalg.SpectralRadius(p.buildCompanion())
}

// ComputeDominantShares returns each series' share in the dominant eigenvectors, scaled to a maximum of 1.
func (p *Process) ComputeDominantShares() []float64 {
	const burnInSteps, measuredSteps = 600, 60 // of the power iteration
	size, multiply := p.buildCompanion()
	state, next, shares := make([]float64, size), make([]float64, size), make([]float64, len(p.Names))
	for j, rank := range RankNames(p.Names) {
		state[j] = rand.New(rand.NewPCG(1, uint64(rank))).NormFloat64()
	}
	for step := range burnInSteps + measuredSteps {
		multiply(next, state)
		floats.ScaleTo(state, 1/floats.Norm(next, 2), next)
		for j := 0; step >= burnInSteps && j < len(shares); j++ {
			shares[j] += state[j] * state[j]
		}
	}
	floats.Scale(1/slices.Max(shares), shares)
	return shares
}

// ComputeLagMatrix returns the first lagCount lags of the process's autoregressive form, laid out as
// Γ is in a VAR of lags. The averages have the rates that they have at origin.
func (p *Process) ComputeLagMatrix(origin *State, lagCount int) linalg.Matrix {
	d := len(p.Names)
	gamma := linalg.New(lagCount*d, d)
	p.forEachPathChunk(d, func(_, from, to int) {
		state, values, predictions := p.NewDeviation(origin, to-from), linalg.New(d, to-from), linalg.New(d, to-from)
		for j := from; j < to; j++ {
			values.Set(j, j-from, 1)
		}
		for lag := range lagCount + 1 {
			clear(predictions.Data)
			p.Predict(predictions, state, Time{Position: lag}, nil)
			if lag > 0 {
				linalg.Transpose(gamma.Slice((lag-1)*d+from, (lag-1)*d+to, 0, d), predictions)
			}
			p.Advance(state, values)
			clear(values.Data)
		}
	})
	return gamma
}
