package statespace

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/linalg"
)

// Simulate draws rowCount rows of the transformed series (rows × series) after burnInCount more,
// with the terms at their means. It advances state, which has one path; getTime locates each row.
func (p *Process) Simulate(ctx context.Context, state *State, getTime func(row int) Time, burnInCount, rowCount int, seed uint64) (linalg.Matrix, error) {
	const rowsPerDraw = 256
	d, sampler := len(p.Names), p.NewSampler(seed)
	rows, innovations, values := linalg.New(rowCount, d), linalg.New(d, rowsPerDraw), linalg.New(d, 1)
	random, nu := sampler.NewStream(0), matchKurtosis(p.Innovations.Kurtosis)
	for t := range burnInCount + rowCount {
		if t%rowsPerDraw == 0 {
			if err := ctx.Err(); err != nil {
				return rows, err
			}
			sampler.Draw(innovations, random)
		}
		scale := drawTailScale(nu, random)
		for j := range d {
			values.Data[j] = scale * innovations.At(j, t%rowsPerDraw)
		}
		p.Predict(values, state, getTime(t), p.Means)
		p.Advance(state, values)
		if t >= burnInCount {
			copy(rows.Row(t-burnInCount), values.Data)
		}
	}
	return rows, nil
}

// ComputeBurnIn returns how many rows it takes a stable process to forget its start.
func ComputeBurnIn(spectralRadius float64) int {
	const minRows, maxRows, residualShare, minRadius = 50, 20_000, 1e-4, 0.1
	return int(min(minRows+math.Log(residualShare)/math.Log(max(spectralRadius, minRadius)), maxRows))
}

// simulateDeviations draws pathCount paths of the levels' deviations from their means, over the rows
// after origin. It returns a matrix, series × paths, for each step.
func (p *Predictor) simulateDeviations(ctx context.Context, origin *FilterState, times []Time, pathCount int) ([]linalg.Matrix, error) {
	d, maxMissing := len(p.Names), slices.Max(origin.MissingCounts)
	paths := make([]linalg.Matrix, len(times))
	for step := range paths {
		paths[step] = linalg.New(d, pathCount)
	}
	scales := linalg.New(d, maxMissing+len(times)) // of each row's innovations; 0 where the row was observed
	for j := range d {
		row := scales.Row(j)[maxMissing-origin.MissingCounts[j]:]
		p.Volatility.Project(row, &origin.Volatility, j)
		for k, variance := range row {
			row[k] = math.Sqrt(variance * p.GetBaseVariance(j) / max(p.Innovations.At(j, j), math.SmallestNonzeroFloat64))
		}
	}
	factors := p.computePathFactors(origin, times)
	nu, biasScale := p.computeDegreesOfFreedom(), math.Sqrt(p.Uncertainty.getVariance(times[len(times)/2]))
	p.forEachPathChunk(pathCount, func(chunk, from, to int) {
		random, state := p.Sampler.NewStream(uint64(1+chunk)), p.NewDeviation(origin.State, to-from)
		values, bias, tails := linalg.New(d, to-from), linalg.New(d, to-from), make([]float64, to-from)
		p.Sampler.Draw(bias, random)
		for path := range tails {
			tails[path] = drawTailScale(nu, random)
		}
		for k := 0; k < scales.Cols && ctx.Err() == nil; k++ {
			p.Sampler.Draw(values, random)
			linalg.Axpy(biasScale, bias.Data, values.Data)
			for j := range d {
				floats.Scale(scales.At(j, k), values.Row(j))
			}
			p.Predict(values, state, Time{Position: k}, nil)
			for j, missing := range origin.MissingCounts {
				if k < maxMissing-missing {
					clear(values.Row(j))
				}
			}
			p.Advance(state, values)
			for j := 0; k >= maxMissing && j < d; j++ {
				path := paths[k-maxMissing].Row(j)[from:to]
				floats.MulTo(path, state.Levels[0].Row(j), tails)
				floats.Scale(factors.At(k-maxMissing, j), path)
			}
		}
	})
	return paths, ctx.Err()
}

// computePathFactors returns, steps × series, the factors that give simulated deviations the part of
// the predictive variance that their innovations lack: that of the season and of extrapolation.
func (p *Predictor) computePathFactors(origin *FilterState, times []Time) linalg.Matrix {
	factors := p.computeVariances(origin, times, false)
	full := p.ComputeDistribution(origin, times, linalg.New(len(times), len(p.Terms.Exogenous))).Variance // no variance depends on the terms
	for i, variance := range factors.Data {
		if factors.Data[i] = math.Sqrt(full.Data[i] / variance); !(variance > 0 && full.Data[i] > 0) {
			factors.Data[i] = 1
		}
	}
	return factors
}

// drawTailScale draws the factor that turns a normal variable into Student's t with nu degrees of freedom and the same variance.
func drawTailScale(nu float64, random *rand.Rand) float64 {
	if math.IsInf(nu, 1) {
		return 1
	}
	return math.Sqrt((nu - 2) / distuv.ChiSquared{K: nu, Src: random}.Rand())
}
