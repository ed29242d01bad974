package statespace

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/panel"
)

// Posterior is the joint distribution of the levels in the last rows of data and in the steps after
// them, given every observed value and any constraints passed to [Posterior.Condition].
//
// Its random vector has a cell for each series in each row from FirstRow on, and then ExtraCount
// independent standard normal variables, which stand for the errors of equations outside the process.
// A cell's value is the deviation of the level from Mean.
type Posterior struct {
	Distribution     // (rows of data + steps) × series
	FirstRow     int // the rows before it have no random cell
	ExtraCount   int
	ExtraMeans   []float64

	// IsApproximate reports that the ragged edge was too large to solve jointly, so that each of its
	// rows was imputed given only that row and earlier ones.
	IsApproximate bool

	predictor *Predictor
	origin    *FilterState // after the data; its MissingCounts are those that loadings does not cover
	times     []Time       // of the steps

	loadings   linalg.Matrix // independent sources × cells: the part of the cells due to missing values
	noise      linalg.Matrix // steps × series: the variances of independent errors; it has no rows if there are none
	projection *projection   // nil without constraints
}

// getCell returns the index of a series' cell in a row from FirstRow on.
func (p *Posterior) getCell(row, series int) int { return (row-p.FirstRow)*p.Mean.Cols + series }

// GetExtraCell returns the index of an extra variable.
func (p *Posterior) GetExtraCell(index int) int { return p.getCell(p.Mean.Rows, index) }

// CountCells returns the length of the random vector.
func (p *Posterior) CountCells() int { return p.GetExtraCell(p.ExtraCount) }

func (p *Posterior) getFirstStepRow() int { return p.Mean.Rows - len(p.times) }

// IsActive reports whether a series is forecast.
func (p *Posterior) IsActive(series int) bool { return !p.origin.Inactive[series] }

// AddDeviation returns a level of series j after a deviation, which is relative under PercentDiff.
func (p *Process) AddDeviation(j int, level, deviation float64) float64 {
	if p.Differences[j] == panel.PercentDiff {
		return level * math.Exp(deviation)
	}
	return level + deviation
}

// MeasureDeviation is the inverse of AddDeviation: the deviation that takes level to target.
func (p *Process) MeasureDeviation(j int, level, target float64) float64 {
	if p.Differences[j] == panel.PercentDiff {
		return math.Log(target / level)
	}
	return target - level
}

// shiftMeans adds a vector of cells to the means.
func (p *Posterior) shiftMeans(deviations []float64) {
	for row := p.FirstRow; row < p.Mean.Rows; row++ {
		means := p.Mean.Row(row)
		for j, deviation := range deviations[p.getCell(row, 0):][:len(means)] {
			means[j] = p.predictor.AddDeviation(j, means[j], deviation)
		}
	}
	linalg.Axpy(1, deviations[p.GetExtraCell(0):], p.ExtraMeans)
}

// ComputePosterior filters data from the state before it, which it does not change, and returns the
// distribution of its missing values and of the steps in future, whose Levels are not read.
func (p *Predictor) ComputePosterior(before *FilterState, data, future Data, extraCount int) *Posterior {
	pastCount, d := len(data.Times), len(p.Names)
	pass := p.filterWithInnovations(before.Clone(), data)
	posterior := &Posterior{ExtraCount: extraCount, ExtraMeans: make([]float64, extraCount), predictor: p, origin: pass.state, times: future.Times}
	window := pass.selectWindow(len(future.Times))
	posterior.FirstRow, posterior.IsApproximate = window.firstRow, window.isApproximate

	pastVariance := linalg.New(pastCount, d)
	for j, missingCount := range pass.state.MissingCounts {
		if _, isInWindow := slices.BinarySearch(window.series, j); isInWindow {
			pass.state.MissingCounts[j] = 0
			continue
		}
		variance := 0.0
		for step := range min(missingCount, pastCount) {
			variance += p.GetBaseVariance(j) * p.impulseVariance.At(j, step)
			pastVariance.Set(pastCount-min(missingCount, pastCount)+step, j, variance)
		}
	}
	steps := p.ComputeDistribution(pass.state, future.Times, future.Exogenous)
	posterior.Distribution = Distribution{stackRows(pass.levels, steps.Mean), stackRows(pastVariance, steps.Variance), steps.DegreesOfFreedom}
	posterior.loadings = linalg.New(0, posterior.CountCells())
	if len(window.unknowns) > 0 {
		posterior.smoothWindow(pass, window, data.Times)
	}
	return posterior
}

// AddNoise adds independent errors, of the given variances, to the levels of the steps (steps × series, or no rows).
func (p *Posterior) AddNoise(variances linalg.Matrix) {
	p.noise = variances
	linalg.Axpy(1, variances.Data, p.Variance.Data[len(p.Variance.Data)-len(variances.Data):])
}

// Draw returns pathCount draws of the random vector, one a row.
func (p *Posterior) Draw(ctx context.Context, pathCount int) (linalg.Matrix, error) {
	draws := linalg.New(pathCount, p.CountCells())
	if len(p.times) > 0 {
		steps, err := p.predictor.simulateDeviations(ctx, p.origin, p.times, pathCount)
		if err != nil {
			return draws, err
		}
		for step, deviations := range steps {
			first := p.getCell(p.getFirstStepRow()+step, 0)
			linalg.Transpose(draws.Slice(0, pathCount, first, first+deviations.Rows), deviations)
		}
	}
	random, sources := p.predictor.Sampler.NewStream(math.MaxUint32), linalg.New(pathCount, p.loadings.Rows)
	for path := range pathCount {
		for _, normals := range [][]float64{sources.Row(path), draws.Row(path)[p.GetExtraCell(0):]} {
			for k := range normals {
				normals[k] = random.NormFloat64()
			}
		}
		for k, variance := range p.noise.Data {
			draws.Row(path)[p.getCell(p.getFirstStepRow(), k)] += math.Sqrt(variance) * random.NormFloat64()
		}
	}
	linalg.Gemm(draws, 1, sources, false, p.loadings, false, 1)
	if p.projection != nil {
		p.projection.constrainDraws(draws)
	}
	return draws, nil
}

// computeInnovationScales returns each series' innovation standard deviation on new rows, at the
// origin's volatility averaged over stepCount steps, and without any seasonal factor.
func (p *Predictor) computeInnovationScales(origin *FilterState, stepCount int) []float64 {
	scales, variances := make([]float64, len(p.Names)), make([]float64, stepCount)
	for j := range scales {
		p.Volatility.Project(variances, &origin.Volatility, j)
		for _, variance := range variances {
			scales[j] += variance / float64(stepCount)
		}
		scales[j] = math.Sqrt(scales[j] * p.GetBaseVariance(j))
	}
	return scales
}
