// Package nested evaluates the nested group norm of a vector. The vector is divided into consecutive levels, and
// the norm is the sum over the levels of the l2 norm of the tail: the entries from that level on.
package nested

import "math"

// Levels holds the offset of each level, and then the vector's length.
type Levels []int

// Count returns the number of levels.
func (c Levels) Count() int { return len(c) - 1 }

// CountEntries returns the vector's length.
func (c Levels) CountEntries() int { return c[len(c)-1] }

// SumSquares returns each level's sum of squares of x, in dst's memory.
func (c Levels) SumSquares(dst, x []float64) []float64 {
	dst = dst[:c.Count()]
	for level := range dst {
		sum := 0.0
		for _, v := range x[c[level]:c[level+1]] {
			sum += v * v
		}
		dst[level] = sum
	}
	return dst
}

// ComputeNorm returns the norm of x.
func (c Levels) ComputeNorm(x []float64) (norm float64) {
	tailSquare := 0.0
	for level := c.Count() - 1; level >= 0; level-- {
		for _, v := range x[c[level]:c[level+1]] {
			tailSquare += v * v
		}
		norm += math.Sqrt(tailSquare)
	}
	return norm
}

// ApplyProx replaces x with its prox at the threshold, by shrinking each tail from the deepest up
// (Jenatton et al., 2011). scratch has an entry for each level.
func (c Levels) ApplyProx(x []float64, threshold float64, scratch []float64) {
	factors, tail := c.SumSquares(scratch, x), 0.0
	for level := len(factors) - 1; level >= 0; level-- {
		square := factors[level] + tail*tail
		tail, factors[level] = 0, 0
		if square > threshold*threshold {
			length := math.Sqrt(square)
			tail = max(0, length-threshold)
			factors[level] = tail / length
		}
	}
	product := 1.0
	for level, factor := range factors {
		product *= factor
		for k := c[level]; k < c[level+1]; k++ {
			x[k] *= product
		}
	}
}

// CountNonzero returns the number of levels up to the last with a nonzero entry of x.
func (c Levels) CountNonzero(x []float64) int {
	for level := c.Count() - 1; level >= 0; level-- {
		for _, v := range x[c[level]:c[level+1]] {
			if v != 0 {
				return level + 1
			}
		}
	}
	return 0
}

// CountSurvivingLevels returns the number of leading levels that the prox at the threshold leaves nonzero,
// given each level's sum of squares, and the length of that prox.
func CountSurvivingLevels(squares []float64, threshold float64) (count int, length float64) {
	for level := len(squares) - 1; level >= 0; level-- {
		square := squares[level] + length*length
		if square > threshold*threshold {
			length = math.Sqrt(square) - threshold
			count++
		} else {
			count, length = 0, 0
		}
	}
	return count, length
}

// ComputeDualNorm returns the larger of lowerBound and the dual norm of a vector whose levels have the sums of
// squares squares[0], squares[stride], and so on. The dual norm is the smallest threshold at which the prox is zero.
// The prox's length is convex in the threshold, so Newton's method converges to it from below.
func ComputeDualNorm(squares []float64, stride int, lowerBound float64) float64 {
	last := (len(squares) - 1) / stride * stride
	for threshold := lowerBound; ; {
		tail, slope := 0.0, 0.0 // a tail's length after the prox, and its negated derivative in the threshold
		for k := last; k >= 0; k -= stride {
			if square := squares[k] + tail*tail; square > threshold*threshold {
				length := math.Sqrt(square)
				tail, slope = max(0, length-threshold), 1+slope*tail/length
			} else {
				tail, slope = 0, 0
			}
		}
		next := threshold + tail/slope
		if !(next > threshold) {
			return threshold + tail
		}
		threshold = next
	}
}
