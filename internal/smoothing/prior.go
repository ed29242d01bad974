package smoothing

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
)

// prior is a mixture of normal distributions of the weights, with a common covariance. Each is centered on
// a classical method, so a short series is shrunk toward whichever of those describes it best.
type prior struct {
	ridgeRows []float64     // the penalty on each standardized predictor, in rows
	centers   linalg.Matrix // methods × blocks; the first is the random walk
}

// newPrior returns the prior that is centered on the random walk, with and without drift, on the
// repetition of the last change or of a seasonal step, and on exponential smoothing at each rate.
func newPrior(blocks []statespace.Block) prior {
	centers, count, stepIndex := linalg.New(1+len(blocks), len(blocks)), 1, 0
	for k, block := range blocks {
		if block.Scope != statespace.OwnSeries || block.Lag > 1 {
			continue
		}
		center := centers.Row(count)
		count++
		switch block.Kind {
		case statespace.LevelGap:
			center[k] = -1
		case statespace.AdjustedLevel:
			center[stepIndex], center[k] = 1, -1
		case statespace.SeasonalStep:
			stepIndex, center[k] = k, 1
		default:
			center[k] = 1
		}
	}
	return prior{list.Map(blocks, getRidgeRows), centers.Slice(0, count, 0, len(blocks))}
}

// baseRidgeRows is the smallest ridge penalty on a standardized predictor, in rows.
const baseRidgeRows = 45

// getRidgeRows returns the ridge penalty on a block. The slowest averages, the seasonal blocks and the pooled ones get
// twice the base: a sample holds few independent values of them, and their errors grow most with the horizon.
func getRidgeRows(block statespace.Block) float64 {
	if block.Scope == statespace.Pooled || block.Period > 0 || block.Kind == statespace.LevelGap && block.Rate <= levelRates[2] {
		return 2 * baseRidgeRows
	}
	return baseRidgeRows
}

// computePosteriorMean returns the ridge regressions toward each center, averaged by their marginal likelihoods.
// The penalty is proportional to the share of the response that stays unexplained, so an almost exact pattern is hardly shrunk.
func (p prior) computePosteriorMean(m moments) []float64 {
	const maxIterations, convergedRatio = 30, 0.9
	weights := make([]float64, len(p.ridgeRows))
	if m.getTotal() == 0 {
		return weights
	}
	var solutions linalg.Matrix
	var losses []float64
	unexplained := 1.0
	for range maxIterations {
		previous := unexplained
		solutions, losses = p.solveRidge(m, unexplained)
		if unexplained = floats.Min(losses); unexplained > convergedRatio*previous {
			break
		}
	}
	likelihoods := list.Map(losses, func(loss float64) float64 { return math.Pow(unexplained/loss, m.rowCount/2) })
	floats.Scale(1/floats.Sum(likelihoods), likelihoods)
	linalg.MulVec(weights, solutions, likelihoods)
	return weights
}

// solveRidge returns the ridge regression toward each center (blocks × centers), and its penalized residual sum as a
// share of the total. That sum is the posterior's estimate of the error variance, and allows for overfitting.
func (p prior) solveRidge(m moments, unexplained float64) (solutions linalg.Matrix, losses []float64) {
	const collinearityTolerance = 1e-13
	// minPriorPrecision keeps a weight within about ±0.3 of its center where its predictor is small beside a strongly seasonal response.
	const minPriorPrecision = 10
	size, total, minUnexplained := len(p.ridgeRows), m.getTotal(), m.getMinUnexplained()
	gram, targets := m.Slice(0, size, 0, size).Clone(), linalg.New(size, p.centers.Rows)
	losses = make([]float64, p.centers.Rows)
	for k, rows := range p.ridgeRows {
		penalty := unexplained / m.rowCount * max(rows*m.At(k, k), minPriorPrecision*total)
		gram.Row(k)[k] += penalty
		for c := range losses {
			center := p.centers.At(c, k)
			targets.Set(k, c, m.At(size, k)+penalty*center)
			losses[c] += penalty * center * center
		}
	}
	solutions = targets.Clone()
	linalg.Cholesky(gram, collinearityTolerance)
	linalg.SolveFactored(gram, solutions)
	for c := range losses {
		for k := range size {
			losses[c] -= solutions.At(k, c) * targets.At(k, c)
		}
		losses[c] = max(1+losses[c]/total, minUnexplained)
	}
	return solutions, losses
}
