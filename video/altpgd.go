package video

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/rpca"
	"github.com/varfit/varfit/solve"
)

// altPGD is the estimator of Lv, Cui and Liu (2021), appendix D.1: with a chunk's frames as the rows
// of Y, it minimizes ‖Y − S − L‖² with S in an l1 ball and L in a nuclear-norm ball.
//
// The columns of Y interact only through the two projections: a threshold, and a filter along time.
// A few thousand columns settle both, so the solver runs on those, and every column is then solved
// under the same projections. No matrix as large as the chunk is ever formed.
type altPGD struct {
	layout
	isValidated bool
	seed        uint64
}

const (
	solvedColumns = 4096
	// solverIterations brings the objective within a fraction of a percent of its minimum. Closing the
	// duality gap takes several times as many, and hardly changes the masks.
	solverIterations = 25
)

// separateChunk solves for the old frames too, so that a short last chunk has as much data as the others.
func (a altPGD) separateChunk(ctx context.Context, frames []packedFrame, newCount int) ([]decomposition, error) {
	y := a.newDataMatrix(frames)
	keys := y.selectRows(spaceEvenly(len(frames), maxKeyFrames))
	median := y.computeMedian(y.rowCount, a.countSamples())
	p := newPilot(y, median, solvedColumns)
	if a.isValidated {
		if err := p.validateRadii(ctx, newPilot(keys, median, solvedColumns), a.seed); err != nil {
			return nil, err
		}
	}
	steps, err := p.solve(ctx)
	if err != nil {
		return nil, err
	}
	factors, err := steps.solveAllColumns(ctx, y, median)
	if err != nil {
		return nil, err
	}
	d := a.estimateThresholds(keys, median)
	parts := make([]decomposition, newCount)
	return parts, parallel.Try(ctx, newCount, func(_, i int) error {
		parts[i].renderBackground = func() frame {
			return a.renderRows(a.newFrame(), func(row []float32, plane, rowIndex int) {
				from, _ := a.getRowRange(plane, rowIndex)
				copy(row, y.offsets[from:])
				for k, factor := range factors {
					linalg.AddScaled(row, a.level*float32(steps.timeCourses.At(i, k)), factor[from:])
				}
			})
		}
		o := &observation{layout: a.layout, frame: a.unpackFrame(a.newFrame(), frames[i]), background: parts[i].renderBackground()}
		parts[i].mask = d.detectChanges(o).mask
		return nil
	})
}

// estimateThresholds returns the detector for key frames that hold objects. Moving objects inflate the
// differences of the residuals, and stationary ones their magnitude, so the noise is the smaller estimate.
func (a altPGD) estimateThresholds(keys dataMatrix, median []float32) detector {
	residuals := keys.subtractImage(median)
	deviations := residuals.computeMedianMagnitude(keys.rowCount, len(median))
	if keys.rowCount > 1 {
		for i, difference := range residuals.getDifferences().computeMedianMagnitude(keys.rowCount-1, len(median)) {
			deviations[i] = a.level * min(deviations[i], difference/math.Sqrt2) / normalQuartile
		}
	}
	mean := make([]float32, len(median))
	linalg.AddScaled(mean, a.level, median)
	return newDetector(a.layout, deviations, mean)
}

// A dataMatrix is Y: a row for each frame, in gray levels, with neutral chroma at 128.
type dataMatrix struct {
	series
	rowCount int
	offsets  []float32 // by column, the sample at which Y is zero
}

func (l layout) newDataMatrix(frames []packedFrame) dataMatrix {
	offsets := slices.Repeat([]float32{l.black}, l.countSamples())
	for i := l.countPixels(); i < len(offsets); i++ {
		offsets[i] = l.getOrigin(1) - 128*l.level
	}
	return dataMatrix{rowCount: len(frames), offsets: offsets, series: func(dst []float32, weight float32, k, from int) {
		if !l.deep {
			linalg.AddScaledBytes(dst, weight, frames[k][from:])
			return
		}
		for i := range dst {
			dst[i] += weight * (float32(l.getSample(frames[k], from+i)) - offsets[from+i]) / l.level
		}
	}}
}

func (y dataMatrix) selectRows(indexes []int) dataMatrix {
	return dataMatrix{rowCount: len(indexes), offsets: y.offsets, series: func(dst []float32, weight float32, k, from int) {
		y.series(dst, weight, indexes[k], from)
	}}
}

// A pilot is some columns of Y, with the radii that their temporal median suggests.
type pilot struct {
	y, low linalg.Matrix // low starts with the median in every row
	radii  rpca.Radii
}

// newPilot takes up to count scattered columns. The low-rank radius is a little over the median's
// nuclear norm, and the sparse radius is the l1 norm of what the median leaves beyond the noise.
func newPilot(data dataMatrix, median []float32, count int) pilot {
	const radiusMargin = 1.05
	count = min(count, len(median))
	p := pilot{y: linalg.New(data.rowCount, count), low: linalg.New(data.rowCount, count)}
	columns := make([]int, count)
	for j := range columns {
		columns[j] = scatterIndex(j, count, len(median), j)
	}
	row := make([]float32, len(median))
	for i := range data.rowCount {
		clear(row)
		data.series(row, 1, i, 0)
		y, low := p.y.Row(i), p.low.Row(i)
		for j, column := range columns {
			y[j], low[j] = float64(row[column]), float64(median[column])
		}
	}
	residual := subtractMatrices(p.y, p.low)
	norm.L1{}.Prox(residual.Dense(), newHistogram(residual.Data).getQuantile(0.5)/normalQuartile)
	p.radii = rpca.Radii{Sparse: norm.L1{}.Value(residual.Dense()), Low: radiusMargin * linalg.Length(p.low.Data)}
	return p
}

func subtractMatrices(a, b linalg.Matrix) linalg.Matrix {
	d := a.Clone()
	linalg.Axpy(-1, b.Data, d.Data)
	return d
}

// validateRadii cross-validates the radii on a few frames that are far apart, and moves p's in proportion.
// In successive frames an object predicts its own held-out pixels, and the low-rank part would absorb it.
func (p *pilot) validateRadii(ctx context.Context, subset pilot, seed uint64) error {
	if subset.radii.Sparse == 0 || subset.radii.Low == 0 {
		return nil // nothing moves, or all is black
	}
	options := rpca.Options{Seed: seed, Solver: solve.Options{MaxIterations: solverIterations}}
	best, err := rpca.CrossValidate(ctx, subset.y.Dense(), subset.radii, options)
	if err != nil {
		return err
	}
	p.radii.Sparse *= best.Sparse / subset.radii.Sparse
	p.radii.Low *= best.Low / subset.radii.Low
	return nil
}

// projections are AltPGD's two projections at its solution, as they act on any one column.
type projections struct {
	threshold   float64       // the sparse part takes what exceeds it
	timeCourses linalg.Matrix // frames × rank: the low-rank part's singular vectors along time
	shrinkage   []float64     // the factor by which it keeps each of them
}

// solve runs AltPGD from the median. Radii that do not bind allow many exact fits, at which the
// projections do nothing and so say nothing about other columns. The sparse radius is then lowered
// until it binds, which picks the fit whose sparse part is about the smallest.
func (p *pilot) solve(ctx context.Context) (projections, error) {
	const maxRounds, minThreshold = 8, 0.25 // gray levels
	for round := 1; ; round++ {
		parts := p.radii.Parts()
		parts[1].Start = p.low.Dense()
		solution, err := solve.Minimize(ctx, rpca.Loss(p.y.Dense()), parts, solve.Options{Radii: true, Step: 1, MaxIterations: solverIterations})
		if err != nil && !errors.As(err, new(*solve.ConvergenceError)) {
			return projections{}, err
		}
		p.low = linalg.From(solution.Parts[1])
		residual := subtractMatrices(p.y, p.low)
		noise := computeProjectionResidual(residual, p.radii.Sparse)
		if (norm.L1{}).Dual(noise) >= minThreshold || round == maxRounds {
			return newProjections(solution.LowRank, noise), nil
		}
		p.radii.Sparse = 0.8 * min(p.radii.Sparse, norm.L1{}.Value(residual.Dense()))
	}
}

// computeProjectionResidual returns what the nearest matrix within an l1 ball leaves of m.
func computeProjectionResidual(m linalg.Matrix, radius float64) *mat.Dense {
	nearest := m.Clone()
	norm.L1{}.Project(nearest.Dense(), radius)
	return subtractMatrices(m, nearest).Dense()
}

// newProjections reads the projections off a solution: each lowers its part by the dual norm of the
// noise that is left. low is nil at rank zero.
func newProjections(low *solve.Factors, noise *mat.Dense) projections {
	steps := projections{threshold: norm.L1{}.Dual(noise), timeCourses: linalg.New(noise.RawMatrix().Rows, 0)}
	if low != nil {
		steps.timeCourses = linalg.From(low.Left)
		reduction := norm.Nuclear{}.Dual(noise)
		for _, value := range low.Values {
			steps.shrinkage = append(steps.shrinkage, value/(value+reduction))
		}
	}
	return steps
}

// solveAllColumns solves every column under the projections, starting from its median. It returns a spatial factor
// for each time course: the low-rank part is the product of the two.
func (s projections) solveAllColumns(ctx context.Context, y dataMatrix, median []float32) ([][]float32, error) {
	const width = 128 // columns at a time
	factors := make([][]float32, s.timeCourses.Cols)
	for k := range factors {
		factors[k] = make([]float32, len(median))
	}
	blocks := (len(median) + width - 1) / width
	scratch := make([]linalg.Matrix, parallel.Workers(blocks))
	return factors, parallel.Try(ctx, blocks, func(worker, b int) error {
		from, to := b*width, min((b+1)*width, len(median))
		if scratch[worker].Cols != to-from {
			scratch[worker] = linalg.New(y.rowCount, to-from)
		}
		low := scratch[worker]
		for i := range y.rowCount {
			for j, v := range median[from:to] {
				low.Set(i, j, float64(v))
			}
		}
		weights := s.solveBlock(low, y, from)
		for k, factor := range factors {
			for j, v := range weights.Row(k) {
				factor[from+j] = float32(v)
			}
		}
		return nil
	})
}

// solveBlock alternates the projections on the columns of low, which are the samples from the given one
// on, and returns their weights on the timeCourses.
func (s projections) solveBlock(low linalg.Matrix, y dataMatrix, from int) linalg.Matrix {
	const maxIterations = 100
	const tolerance = 0.01 // gray levels, root mean square
	weights, previous := linalg.New(s.timeCourses.Cols, low.Cols), linalg.New(s.timeCourses.Cols, low.Cols)
	block := make([]float32, len(low.Data))
	for i := range y.rowCount {
		y.series(block[i*low.Cols:][:low.Cols], 1, i, from)
	}
	for range maxIterations {
		for i := range y.rowCount { // low becomes Y − S
			row := low.Row(i)
			for j, v := range block[i*low.Cols:][:len(row)] {
				residual := float64(v) - row[j]
				row[j] += (math.Abs(residual+s.threshold) - math.Abs(residual-s.threshold)) / 2 // residual, clipped without a branch
			}
		}
		weights, previous = previous, weights
		linalg.Gemm(weights, 1, s.timeCourses, true, low, false, 0)
		for k, factor := range s.shrinkage {
			floats.Scale(factor, weights.Row(k))
		}
		linalg.Gemm(low, 1, s.timeCourses, false, weights, false, 0)
		if linalg.Length(subtractMatrices(weights, previous).Data) < tolerance*math.Sqrt(float64(len(low.Data))) {
			break
		}
	}
	return weights
}
