package network

import (
	"math"
	"slices"
	"sync"

	"github.com/varfit/varfit/internal/linalg"
)

// getTailRank returns the rank, from 0 at either end, of a band's limit among count ordered values.
func getTailRank(level float64, count int) float64 { return max(0, float64(count+1)*(1-level)/2-1) }

// getTailLength returns the number of values from each end that getTailRank needs.
func getTailLength(level float64, count int) int { return int(getTailRank(level, count)) + 2 }

// tails keeps the extreme order statistics of many cells, whatever the order in which values arrive.
type tails struct {
	sync.Mutex
	// Each row is a cell's lowest values, ascending: of the values themselves, then of their negatives.
	lowest [2]linalg.Matrix
	// The last column of each, which is all that most values are compared with.
	cutoffs [2][]float64
}

func newTails(cellCount, length int) *tails {
	t := new(tails)
	for side := range t.lowest {
		t.lowest[side] = linalg.Matrix{Rows: cellCount, Cols: length, Stride: length, Data: slices.Repeat([]float64{math.Inf(1)}, cellCount*length)}
		t.cutoffs[side] = slices.Repeat([]float64{math.Inf(1)}, cellCount)
	}
	return t
}

// addValues takes one value for each cell.
func (t *tails) addValues(values []float64) {
	t.Lock()
	defer t.Unlock()
	for side, sign := range [2]float64{1, -1} {
		for cell, cutoff := range t.cutoffs[side] {
			if value := sign * values[cell]; value < cutoff {
				kept := t.lowest[side].Row(cell)
				index := len(kept) - 1
				for ; index > 0 && kept[index-1] > value; index-- {
					kept[index] = kept[index-1]
				}
				kept[index] = value
				t.cutoffs[side][cell] = kept[len(kept)-1]
			}
		}
	}
}

// getLimits returns a cell's values at a fractional rank from each end.
func (t *tails) getLimits(cell int, rank float64) (lower, upper float64) {
	index, fraction := int(rank), rank-math.Floor(rank)
	interpolate := func(kept []float64) float64 { return kept[index] + fraction*(kept[index+1]-kept[index]) }
	return interpolate(t.lowest[0].Row(cell)), 0 - interpolate(t.lowest[1].Row(cell)) // 0 − x is never −0
}
