package rpca

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// A block is a few lines, small enough to stay in the cache while they are worked on.
type block struct {
	first                                        int
	residual, weights, scratch                   linalg.Matrix // lines × length
	steps, negativeGradients, directions, images linalg.Matrix // lines × rank, and contiguous
}

// getBlockHeight returns the number of lines in a block: whole tiles of a matrix product that fit the second-level cache.
func getBlockHeight(lineLength int) int {
	const blockEntries, tileRows, maxHeight = 24 << 10, 6, 96
	return min(maxHeight, max(1, blockEntries/lineLength/tileRows)*tileRows)
}

// visitBlocks visits the residuals of all of own's lines, in parallel.
func (s *search) visitBlocks(own, other *side, visit func(block)) {
	lines, length := own.y.Rows, own.y.Cols
	height := getBlockHeight(length)
	blocks := (lines + height - 1) / height
	for len(s.buffers) < parallel.Workers(blocks) {
		s.buffers = append(s.buffers, nil)
	}
	parallel.Do(blocks, func(worker, i int) {
		rows, stride := min(height, lines-i*height), (length+7)/8*8
		rank := own.factor.Rows
		if size := rows * (3*stride + 4*rank); len(s.buffers[worker]) < size {
			s.buffers[worker] = make([]float64, size)
		}
		remaining := s.buffers[worker]
		allocate := func(cols, stride int) (m linalg.Matrix) {
			m, remaining = linalg.Matrix{Rows: rows, Cols: cols, Stride: stride, Data: remaining[:rows*stride]}, remaining[rows*stride:]
			return m
		}
		b := block{
			first: i * height, residual: allocate(length, stride), weights: allocate(length, stride), scratch: allocate(length, stride),
			steps: allocate(rank, rank), negativeGradients: allocate(rank, rank), directions: allocate(rank, rank), images: allocate(rank, rank),
		}
		computeResidual(b.residual, own, other, b.first)
		visit(b)
	})
}

// downweight weighs a block's entries, so that those beyond the cutoff lose their influence.
func (b block) downweight(m *model, own, other *side, st stage) {
	for i := range b.residual.Rows {
		linalg.Downweight(b.weights.Row(i), b.residual.Row(i), other.noiseScales, st.cutoff*m.getCutoffScale(own, b.first+i))
		if st.squaresWeights {
			linalg.MulEach(b.residual.Row(i), b.weights.Row(i))
			linalg.MulEach(b.weights.Row(i), b.weights.Row(i))
		}
	}
}

// updateSide regresses each of own's lines on other's factor, by one step of reweighted least squares.
// It returns the root mean square of the change in the fit.
func (s *search) updateSide(m *model, own, other *side, st stage) float64 {
	lines, length := float64(own.y.Rows), float64(own.y.Cols)
	values := balanceFactors(own, other, m.noise*(math.Sqrt(lines)+math.Sqrt(length))/2)
	if len(values) == 0 {
		return 0
	}
	r := regression{basis: other.factor, ridge: make([]float64, len(values))}
	weights := other.computeWeights()
	weighted := scaleColumns(other.factor.Clone(), weights)
	r.isIncoherent = floats.Max(sumColumnSquares(weighted)) < 0.05
	r.weighted = scaleColumns(weighted, weights).Transposed()
	for k, value := range values {
		// A tight cutoff lowers the weights, and the ridge falls with them or it would erase weak components.
		r.ridge[k] = lines * (m.noise / value) * (m.noise / value) * min(1, st.cutoff)
	}
	stepNorms := own.computeWeights()
	s.visitBlocks(own, other, func(b block) {
		b.downweight(m, own, other, st)
		r.solve(b, own.factor.Slice(0, len(values), b.first, b.first+b.steps.Rows), stepNorms[b.first:])
	})
	return linalg.Length(stepNorms) / math.Sqrt(lines*length)
}

// regression is what the weighted least-squares problems of all the lines share.
type regression struct {
	basis    linalg.Matrix // rank × length
	weighted linalg.Matrix // its transpose, times the squares of the other side's weights
	// ridge is the noise's variance over each coefficient's. It regularizes lines with few good
	// entries, and vanishes with the noise.
	ridge        []float64
	isIncoherent bool // no entry has much leverage
}

// solve improves the coefficients of a block's lines, which are its columns, and multiplies each
// line's entry of stepNorms by the length of its step.
func (r *regression) solve(b block, coefficients linalg.Matrix, stepNorms []float64) {
	for k, ridge := range r.ridge {
		for i, v := range coefficients.Row(k) {
			b.negativeGradients.Set(i, k, -ridge*v)
		}
	}
	linalg.Gemm(b.negativeGradients, 1, b.residual, false, r.weighted, false, 1)
	if !r.isIncoherent || !r.stepByDiagonal(b) {
		r.stepByConjugateGradients(b)
	}
	for i := range b.steps.Rows {
		step := b.steps.Row(i)
		stepNorms[i] *= math.Sqrt(linalg.Dot(step, step))
		for k, v := range step {
			coefficients.Set(k, i, coefficients.At(k, i)+v)
		}
	}
}

// stepByDiagonal finds the steps without iterating, if no entry has much leverage and most have full
// weight: each line's normal equations are then nearly a multiple of the identity.
func (r *regression) stepByDiagonal(b block) bool {
	for i := range b.steps.Rows {
		share := floats.Sum(b.weights.Row(i)) / float64(b.weights.Cols)
		if share < 0.6 {
			return false
		}
		for k, negativeGradient := range b.negativeGradients.Row(i) {
			b.steps.Set(i, k, negativeGradient/(share+r.ridge[k]))
		}
	}
	return true
}

// stepByConjugateGradients finds the steps by conjugate gradients. Each line has its own problem, but they
// advance together, so that the work is matrix products.
func (r *regression) stepByConjugateGradients(b block) {
	steps, negativeGradients, directions, images := b.steps, b.negativeGradients, b.directions, b.images
	accuracy := 0.05
	if b.residual.Cols <= maxShortLineLength { // its problem can be ill-conditioned, and is cheap
		accuracy = 1e-4
	}
	steps.Zero()
	directions.CopyFrom(negativeGradients)
	squares, targetSquares := make([]float64, steps.Rows), make([]float64, steps.Rows)
	for i := range squares {
		squares[i] = linalg.Dot(negativeGradients.Row(i), negativeGradients.Row(i))
		targetSquares[i] = accuracy * accuracy * squares[i]
	}
	for round, unconverged := 0, steps.Rows; round < min(steps.Cols, 12) && unconverged > steps.Rows/8; round++ {
		linalg.Gemm(b.scratch, 1, directions, false, r.basis, false, 0)
		for i := range steps.Rows {
			linalg.MulEach(b.scratch.Row(i), b.weights.Row(i))
		}
		images.CopyFrom(directions)
		linalg.Gemm(scaleColumns(images, r.ridge), 1, b.scratch, false, r.weighted, false, 1)
		unconverged = 0
		for i, square := range squares {
			direction, negativeGradient := directions.Row(i), negativeGradients.Row(i)
			curvature := linalg.Dot(direction, images.Row(i))
			if !(curvature > 0) {
				continue
			}
			linalg.Axpy(square/curvature, direction, steps.Row(i))
			linalg.Axpy(-square/curvature, images.Row(i), negativeGradient)
			squares[i] = linalg.Dot(negativeGradient, negativeGradient)
			if squares[i] > targetSquares[i] {
				unconverged++
			}
			for k, v := range negativeGradient {
				direction[k] = v + squares[i]/square*direction[k]
			}
		}
	}
}
