package rpca

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// sampleNoise measures the noise on a few evenly spaced rows.
func (f *jointFit) sampleNoise() {
	const sampledRows = 8
	sizes, residual := newHistogram(f.floor), linalg.New(1, f.y.Cols)
	for k := range sampledRows {
		i := k * f.y.Rows / sampledRows
		copy(residual.Data, f.y.Row(i))
		linalg.Gemm(residual, -1, f.rowFactor.Slice(0, f.rowFactor.Rows, i, i+1), true, f.columnFactor, false, 1)
		sizes.add(residual.Data)
	}
	f.noise = max(sizes.estimateDeviation(0), f.floor)
}

// initializeFactors takes the components of the downweighted matrix that exceed its noise, and
// reports whether their number is small enough to be sure of. It overwrites work.
func (f *jointFit) initializeFactors(work linalg.Matrix) bool {
	const (
		firstSketchSize, sketchGrowth = 16, 3
		sketchCutoff                  = 4    // in standard deviations of an entry
		minSketchRatio                = 6    // of the shorter side to the sketch's size
		edgeMargin                    = 1.15 // over the largest singular value of the noise
		minValueShare                 = 0.25 // of the largest value; a smaller one may be an artifact of the weights
	)
	y := f.y
	f.sampleNoise()
	if f.noise <= maxExactNoise*f.floor { // most entries are zero
		return false
	}
	limits := newOnes(y.Cols).Data
	sumSquares := floats.Sum(bands.Map(y.Rows, y.Cols, func(from, to int) (sum float64) {
		weights := make([]float64, y.Cols)
		for i := from; i < to; i++ {
			copy(work.Row(i), y.Row(i))
			linalg.Downweight(weights, work.Row(i), limits, sketchCutoff*f.noise)
			sum += linalg.Dot(work.Row(i), work.Row(i))
		}
		return sum
	}))
	for size := firstSketchSize; size == firstSketchSize || minSketchRatio*size <= min(y.Rows, y.Cols); size *= sketchGrowth {
		svd := sketchSVD(work, size)
		rank, remainder := 0, sumSquares
		for k, value := range svd.Values {
			remainder -= value * value
			rows, columns := float64(y.Rows-k-1), float64(y.Cols-k-1)
			noiseEdge := math.Sqrt(max(0, remainder)/(rows*columns)) * (math.Sqrt(rows) + math.Sqrt(columns))
			if value > max(edgeMargin*noiseEdge, minValueShare*svd.Values[0]) {
				rank = k + 1
			}
		}
		// A flat spectrum may be that of more components than the sketch holds.
		const oversampling, maxFlatRatio = 2, 1.25
		if rank > 0 && rank <= size-oversampling && svd.Values[rank-1] > maxFlatRatio*svd.Values[rank] {
			svd = svd.Leading(rank)
			f.rowFactor, f.columnFactor = scaleRows(svd.Left, svd.Values), svd.Right
			return true
		}
		if size > firstSketchSize && rank < size-oversampling {
			break
		}
	}
	return false
}

// sketchSVD approximates a's leading singular triplets by a randomized range finder with two power
// iterations (Halko, Martinsson and Tropp, 2011). It resolves only values near the largest.
func sketchSVD(a linalg.Matrix, size int) linalg.SVD {
	basis, images := linalg.New(size, a.Cols), linalg.New(size, a.Rows)
	rng := rand.New(rand.NewPCG(1, uint64(size)))
	for k := range images.Data {
		images.Data[k] = rng.Float64() - 0.5
	}
	for range 2 {
		linalg.Gemm(basis, 1, images, false, a, false, 0)
		floats.Scale(1/linalg.Length(basis.Data), basis.Data)
		linalg.Gemm(images, 1, basis, false, a, true, 0)
	}
	linalg.Orthonormalize(images)
	linalg.Gemm(basis, 1, images, false, a, false, 0)
	svd := linalg.Decompose(basis)
	svd.Left = linalg.Mul(svd.Left, images)
	return svd
}
