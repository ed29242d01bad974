package statespace

// This file conditions on constraints, of which there are few. It solves in constraint space: with
// z the cells and Cz the constrained quantities, z moves by Cov(z, Cz)·Var(Cz)⁻¹ times their residuals.
// The covariances come from the impulse responses, so the cost is one path for each series,
// or in a wide process for each constrained series and step: see reduce.go.

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// Constraint requires a function of a posterior's cells to equal Target.
type Constraint struct {
	Cells   []int
	Weights []float64 // the function's gradient in those cells
	Target  float64

	// Evaluate, if not nil, is the function, which is then not linear. Otherwise it is the weighted sum of the cells.
	Evaluate func(cells []float64) float64
}

func (c *Constraint) computeWeightedSum(cells []float64) (sum float64) {
	for k, cell := range c.Cells {
		sum += c.Weights[k] * cells[cell]
	}
	return sum
}

// InfeasibleError lists the constraints, by index, that the process cannot satisfy together with the others.
type InfeasibleError struct{ Constraints []int }

func (e *InfeasibleError) Error() string {
	return fmt.Sprintf("the constraints %v are infeasible", e.Constraints)
}

// projection maps residuals of constraints to the deviations of the cells that remove them.
type projection struct {
	constraints []Constraint
	factor      linalg.Matrix // R, where RᵀR = Var(Cz)
	gains       linalg.Matrix // R⁻ᵀ·Cov(Cz, z), constraints × cells
}

// addCorrections adds to each row of cells the correction for the same column of residuals, which it overwrites.
func (p *projection) addCorrections(cells, residuals linalg.Matrix) {
	linalg.SolveUpperT(p.factor, residuals)
	linalg.Gemm(cells, 1, residuals, true, p.gains, false, 1)
}

// constrainDraws turns unconditional draws into conditional ones, by Matheron's rule.
func (p *projection) constrainDraws(draws linalg.Matrix) {
	residuals := linalg.New(len(p.constraints), draws.Rows)
	for k := range p.constraints {
		for path := range draws.Rows {
			residuals.Set(k, path, -p.constraints[k].computeWeightedSum(draws.Row(path)))
		}
	}
	p.addCorrections(draws, residuals)
}

// dependenceTolerance is the share of a constraint's variance below which the earlier constraints determine it.
const dependenceTolerance = 1e-10

// Condition conditions the posterior on the constraints; call it at most once. Every innovation may
// move to satisfy them, as in Waggoner and Zha (1999). It fails with an *InfeasibleError, on a lack of
// memory, or on cancellation.
func (p *Posterior) Condition(ctx context.Context, constraints []Constraint) error {
	count := len(constraints)
	if err := limit.Check(8*float64(count)*float64(count+2*p.CountCells()), "the scenario"); err != nil {
		return err
	}
	gains, priorVariances, err := p.computeCovariances(ctx, constraints)
	if err != nil {
		return err
	}
	factor, scales := linalg.New(count, count), make([]float64, count)
	for a := range count {
		for b := a; b < count; b++ {
			factor.Set(a, b, constraints[b].computeWeightedSum(gains.Row(a)))
		}
		scales[a] = math.Sqrt(factor.At(a, a))
	}
	linalg.Cholesky(factor, dependenceTolerance)
	linalg.SolveUpperT(factor, gains)
	p.projection = &projection{constraints, factor, gains}
	shift, err := p.projection.solveConstraints(scales)
	if err != nil {
		return err
	}
	p.shiftMeans(shift)

	// The marginals include time-varying volatility and parameter uncertainty, which the covariances
	// omit. So each is reduced by the share of its variance that the constraints explain.
	variances := p.Variance.Data[p.FirstRow*p.Variance.Cols:]
	remaining := slices.Clone(priorVariances[:len(variances)])
	for k := range count {
		for cell, gain := range gains.Row(k)[:len(remaining)] {
			remaining[cell] -= gain * gain
		}
	}
	for cell, variance := range remaining {
		if prior := priorVariances[cell]; variance > dependenceTolerance*prior {
			variances[cell] *= variance / prior
		} else if prior > 0 {
			variances[cell] = 0
		}
	}
	return nil
}

// solveConstraints returns the conditional mean of the cells. For constraints that are not linear it
// iterates the chord method. scales holds each constraint's standard deviation.
func (p *projection) solveConstraints(scales []float64) ([]float64, error) {
	const maxIterations = 200
	// In standard deviations: the residual at which the iteration stops, and that of an infeasible constraint.
	const tolerance, infeasibleResidual = 1e-10, 1e-3
	cells, residuals := linalg.New(1, p.gains.Cols), linalg.New(len(scales), 1)
	stepSize, previousNorm := 1.0, math.Inf(1)
	for range maxIterations {
		norm := 0.0
		for k, residual := range p.computeResiduals(cells.Data) {
			residuals.Data[k] = stepSize * residual
			if p.factor.At(k, k) > 0 {
				norm = math.Hypot(norm, residual/scales[k])
			}
		}
		if !(norm > tolerance) {
			break
		}
		if norm >= previousNorm {
			stepSize /= 2
			floats.Scale(0.5, residuals.Data)
		}
		previousNorm = norm
		p.addCorrections(cells, residuals)
	}
	residualValues := p.computeResiduals(cells.Data)
	infeasible := slices.DeleteFunc(list.Range(0, len(scales)), func(k int) bool {
		return math.Abs(residualValues[k]) <= max(infeasibleResidual*scales[k], tolerance)
	})
	if len(infeasible) > 0 {
		return nil, &InfeasibleError{infeasible}
	}
	return cells.Data, nil
}

func (p *projection) computeResiduals(cells []float64) []float64 {
	return list.Map(p.constraints, func(c Constraint) float64 {
		if c.Evaluate != nil {
			return c.Target - c.Evaluate(cells)
		}
		return c.Target - c.computeWeightedSum(cells)
	})
}

// computeCovariances returns Cov(Cz, z), constraints × cells, and the variance of each cell.
func (p *Posterior) computeCovariances(ctx context.Context, constraints []Constraint) (covariances linalg.Matrix, variances []float64, err error) {
	covariances, variances = linalg.New(len(constraints), p.CountCells()), make([]float64, p.CountCells())
	sourceWeights := linalg.New(len(constraints), p.loadings.Rows)
	for source := range p.loadings.Rows {
		loadings := p.loadings.Row(source)
		for k := range constraints {
			sourceWeights.Set(k, source, constraints[k].computeWeightedSum(loadings))
		}
		for cell, loading := range loadings {
			variances[cell] += loading * loading
		}
	}
	linalg.Gemm(covariances, 1, sourceWeights, false, p.loadings, false, 0)
	for k, c := range constraints {
		for i, cell := range c.Cells {
			if cell >= p.GetExtraCell(0) {
				covariances.Row(k)[cell] += c.Weights[i]
			}
		}
	}
	if len(p.times) == 0 {
		return covariances, variances, nil
	}
	const maxBatchCells = 1 << 22 // bounds the responses to 32 MB
	sampler := p.predictor.Sampler.rescale(p.computeScaleRatios())
	if basis := p.findConstrainedSources(sampler, constraints); basis.Rows > 0 {
		p.addInnovationCovariances(linalg.New(0, covariances.Cols), variances, nil, sampler.drawComplement(basis))
		sampler = &Sampler{loadings: sampler.combineSources(basis), ranks: sampler.ranks}
	}
	batchSize := max(1, maxBatchCells/(len(p.times)*max(p.Mean.Cols, len(constraints))))
	for first := 0; first < sampler.countSources(); first += batchSize {
		if err := ctx.Err(); err != nil {
			return covariances, nil, err
		}
		impulses := sampler.buildSourceImpulses(first, min(first+batchSize, sampler.countSources()))
		p.addInnovationCovariances(covariances, variances, constraints, impulses)
	}
	return covariances, variances, nil
}

// computeScaleRatios returns each series' innovation standard deviation over the steps, relative to that in the fit.
func (p *Posterior) computeScaleRatios() []float64 {
	ratios := p.predictor.computeInnovationScales(p.origin, len(p.times))
	for j, deviation := range p.predictor.computeInnovationDeviations() {
		if deviation > 0 {
			ratios[j] /= deviation
		}
	}
	return ratios
}

// addInnovationCovariances adds the part due to some independent sources, whose impulses (series ×
// sources) recur at every step.
func (p *Posterior) addInnovationCovariances(covariances linalg.Matrix, variances []float64, constraints []Constraint, impulses linalg.Matrix) {
	d, width, stepCount, firstCell := impulses.Rows, impulses.Cols, len(p.times), p.getCell(p.getFirstStepRow(), 0)
	// The responses are stored by descending lag. The last (step+1)·width of a series are then its
	// loadings, at that step, on the sources of steps 0, 1 and so on.
	responses := linalg.New(d, stepCount*width)
	getLoadings := func(step int) linalg.Matrix { return responses.Slice(0, d, (stepCount-1-step)*width, responses.Cols) }
	p.predictor.forEachPathChunk(width, func(_, from, to int) {
		p.predictor.Respond(p.origin.State, impulses.Slice(0, d, from, to), stepCount, func(lag int, _, levels linalg.Matrix) {
			getLoadings(lag).Slice(0, d, from, to).CopyFrom(levels)
		})
	})
	constraintLoadings, usedCount := linalg.New(len(constraints), responses.Cols), 0
	for k, c := range constraints {
		for i, cell := range c.Cells {
			if cell >= firstCell && cell < p.GetExtraCell(0) {
				loadings := getLoadings((cell - firstCell) / d).Row((cell - firstCell) % d)
				linalg.Axpy(c.Weights[i], loadings, constraintLoadings.Row(k))
				usedCount = max(usedCount, len(loadings))
			}
		}
	}
	for step := range stepCount {
		loadings, cell := getLoadings(step), firstCell+step*d
		sharedCount := min(usedCount, loadings.Cols)
		linalg.Gemm(covariances.Slice(0, len(constraints), cell, cell+d), 1,
			constraintLoadings.Slice(0, len(constraints), 0, sharedCount), false, loadings.Slice(0, d, 0, sharedCount), true, 1)
		for j := range d {
			variances[cell+j] += linalg.Dot(loadings.Row(j), loadings.Row(j))
		}
	}
}
