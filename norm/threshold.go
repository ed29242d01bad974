package norm

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// line is a piece of t ↦ Σ w·max(0, |x| − t·w), the l1 norm of the prox at t. While the same
// entries are nonzero, that is intercept − t·slope.
type line struct{ intercept, slope float64 }

func (l line) add(other line) line { return line{l.intercept + other.intercept, l.slope + other.slope} }

// solveFor returns the t ≥ 0 at which the line equals the radius.
func (l line) solveFor(radius float64) float64 {
	if l.intercept <= radius {
		return 0
	}
	return (l.intercept - radius) / l.slope
}

// maxNewtonPasses bounds the passes that findThreshold makes before it switches to selection.
const maxNewtonPasses = 8

// findThreshold returns the t at which Prox projects x onto the ball.
//
// The norm of the prox is convex and piecewise linear in t, so Newton's method converges to the exact
// root from below (Michelot, 1986). It needs no memory, and two or three passes from a close initialValue.
// Where it is slow, random pivots finish in expected linear time (Duchi et al., 2008).
func (l L1) findThreshold(x *mat.Dense, radius, initialValue float64) float64 {
	if radius == 0 {
		return maxThreshold
	}
	const roundingFactor = 1 + 1e-15 // rounds toward the inside of a ball that is tiny beside x
	m, w := l.viewWithWeights(x)
	t := initialValue
	for pass := range maxNewtonPasses {
		next := computeLine(m, w, t).solveFor(radius)
		if next == t || pass > 0 && next < t {
			return t * roundingFactor
		}
		t = next
	}
	return selectLine(listNonzeroLines(m, w, t), radius).solveFor(radius) * roundingFactor
}

// computeLine sums the entries that exceed the threshold t.
func computeLine(m linalg.Matrix, w weights, t float64) (total line) {
	for _, part := range bands.Map(m.Rows, m.Cols, func(from, to int) (sum line) {
		for i := from; i < to; i++ {
			scale, weightFactors := w.getRow(i)
			var row line
			for j, v := range m.Row(i) {
				size, weight := math.Abs(v), scale*weightFactors[j]
				weight = selectIfPositive(size-t*weight, weight)
				row = row.add(line{size * weight, weight * weight})
			}
			sum = sum.add(row)
		}
		return sum
	}) {
		total = total.add(part)
	}
	return total
}

// listNonzeroLines returns the line of each penalized entry that exceeds the threshold t.
func listNonzeroLines(m linalg.Matrix, w weights, t float64) (entries []line) {
	for i := range m.Rows {
		scale, weightFactors := w.getRow(i)
		for j, v := range m.Row(i) {
			if size, weight := math.Abs(v), scale*weightFactors[j]; size > t*weight && weight > 0 {
				entries = append(entries, line{size * weight, weight * weight})
			}
		}
	}
	return entries
}

// selectLine sums the entries that are nonzero in the projection. It reorders them.
func selectLine(entries []line, radius float64) (kept line) {
	random := rand.NewPCG(1, 2)
	for len(entries) > 0 {
		pivot := entries[random.Uint64()%uint64(len(entries))].solveFor(0)
		above, below, sum := 0, len(entries), kept
		for i := 0; i < below; {
			switch entry := entries[i]; {
			case entry.solveFor(0) < pivot:
				below--
				entries[i], entries[below] = entries[below], entry
			case entry.solveFor(0) > pivot:
				entries[i], entries[above] = entries[above], entry
				above++
				fallthrough
			default:
				sum = sum.add(entry)
				i++
			}
		}
		if sum.solveFor(radius) <= pivot {
			kept, entries = sum, entries[below:]
		} else {
			entries = entries[:above]
		}
	}
	return kept
}
