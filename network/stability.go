package network

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

// maxBlocks is the number of blocks of consecutive rows that half-samples are drawn from.
const maxBlocks = 20

// measureStability returns, for each source (row) and equation (column), the fraction of half-samples in which
// stepwise regression selects the pair: stability selection (Meinshausen and Bühlmann, 2010) with complementary
// pairs (Shah and Samworth, 2013).
//
// The threshold is where the most extreme of all pairs, if none were real, would be selected half of the time.
// A predictor far below it in the whole sample is almost never selected in a half, so each equation keeps only
// its leading predictors, and a half-sample's moments are a sum over blocks.
func (e *estimate) measureStability(ctx context.Context, sampleCount int, seed uint64, progress Progress) (linalg.Matrix, error) {
	seriesCount, blockCount := e.y.Cols, min(maxBlocks, e.x.Rows/2*2)
	halves := make([][]int32, sampleCount)
	for k := range halves {
		blocks := list.Map(newStream(seed, k/2).Perm(blockCount), func(block int) int32 { return int32(block) })
		halves[k] = blocks[k%2*blockCount/2:][:blockCount/2]
	}
	threshold := e.varianceRatio * (1 + math.Log(float64(seriesCount)*float64(seriesCount)*float64(e.lagCount)))
	frequencies, selectors := linalg.New(seriesCount, seriesCount), make([]selector, parallel.Workers(seriesCount))
	ones, advance := slices.Repeat([]float64{1}, blockCount/2), progress.newCounter("stability", seriesCount)
	err := parallel.Try(ctx, seriesCount, func(worker, j int) error {
		defer advance()
		predictors := append(slices.Clone(e.forced[j]), e.screenPredictors(j)...)
		size, fit := len(predictors), &selectors[worker]
		blockMoments, moments := e.computeBlockMoments(j, predictors, blockCount), linalg.New(size+1, size+1)
		r := regression{gram: moments.Slice(0, size, 0, size), cross: moments.Row(size)[:size],
			forced: list.Range(0, len(e.forced[j])), weights: list.Pick(e.weights, predictors), threshold: threshold}
		var sources []int
		for _, half := range halves {
			moments.Zero()
			linalg.AddRows(moments.Data, blockMoments, half, ones)
			r.total, r.rowCount = moments.At(size, size), int(moments.At(0, 0))-(e.interceptCount-1)/2 // predictor 0 is the constant
			fit.selectPredictors(r)
			sources = sources[:0]
			for _, k := range fit.getSelected() {
				if i := e.getSource(predictors[k]); i >= 0 && !slices.Contains(sources, i) {
					sources = append(sources, i)
					frequencies.Row(j)[i]++
				}
			}
		}
		return nil
	})
	for k := range frequencies.Data {
		frequencies.Data[k] /= float64(sampleCount)
	}
	return frequencies.Transposed(), err
}

// screenPredictors returns equation j's selected predictors and the next most significant ones.
func (e *estimate) screenPredictors(j int) []int {
	const extraCount = 16
	scores := floats.MulTo(make([]float64, len(e.weights)), e.weights, e.tSquares.Row(j))
	for _, i := range e.forced[j] {
		scores[i] = 0
	}
	cutoff := stats.OrderStatistic(slices.Clone(scores), max(0, len(scores)-len(e.selected[j])-extraCount))
	return selectIndices(len(scores), func(i int) bool { return scores[i] >= cutoff && scores[i] > 0 })
}

// computeBlockMoments returns a row for each block of rows, with the flattened sums of products of the
// predictors and response j over the rows that have the response.
func (s *system) computeBlockMoments(j int, predictors []int, blockCount int) linalg.Matrix {
	variables := stackRows(gatherRows(s.predictors, predictors), sliceRows(s.responses, j, j+1)).Transposed()
	for _, t := range s.missingRows[j] {
		clear(variables.Row(int(t)))
	}
	size := variables.Cols
	moments := linalg.New(blockCount, size*size)
	for block := range blockCount {
		rows := sliceRows(variables, block*variables.Rows/blockCount, (block+1)*variables.Rows/blockCount)
		linalg.Syrk(linalg.Matrix{Rows: size, Cols: size, Stride: size, Data: moments.Row(block)}, 1, rows, 0)
	}
	return moments
}
