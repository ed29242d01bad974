package network

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/varfit/varfit/internal/option"
)

// Progress is called as long work advances, from any goroutine. It may be nil.
type Progress func(stage string, done, total int)

// newCounter returns a function to call after each of total tasks.
func (p Progress) newCounter(stage string, total int) func() {
	if p == nil {
		return func() {}
	}
	var done atomic.Int64
	return func() { p(stage, int(done.Add(1)), total) }
}

// NoResamples asks for none, where zero would ask for the default number.
const NoResamples = -1

func checkResamples(count int) error {
	const minCount, maxCount = 10, 1_000_000
	if count != 0 && count != NoResamples && (count < minCount || count > maxCount) {
		return &option.Error{Field: "Resamples", Value: count, Constraint: fmt.Sprintf("must be between %d and %d", minCount, maxCount)}
	}
	return nil
}

// newStream returns the k-th random stream of a seed.
func newStream(seed uint64, k int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(k+1)*0x9e3779b97f4a7c15))
}

// drawRows returns the rows of one circular block bootstrap sample. A row carries its own lags, so the
// blocks of n^⅓ rows need only preserve what the model omits, such as volatility clustering.
func drawRows(rng *rand.Rand, rowCount int) []int {
	rows, blockLength := make([]int, rowCount), getBlockLength(rowCount)
	for t := range rows {
		if t%blockLength == 0 {
			rows[t] = rng.IntN(rowCount)
		} else {
			rows[t] = (rows[t-1] + 1) % rowCount
		}
	}
	return rows
}

func getBlockLength(rowCount int) int { return max(1, int(math.Cbrt(float64(rowCount)))) }

// countDraws returns how often each row occurs in a bootstrap sample.
func countDraws(rows []int) []float64 {
	counts := make([]float64, len(rows))
	for _, t := range rows {
		counts[t]++
	}
	return counts
}
