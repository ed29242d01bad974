package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// secularEquation is 1 + Σ residues[i]/(poles[i] − x) = 0, with strictly ascending poles and positive residues.
// Its roots are the eigenvalues of diag(poles) + zzᵀ, where z[i]² = residues[i]. One lies above each pole.
type secularEquation struct{ poles, residues []float64 }

// computeEigenvectors returns the roots and sets the rows of vectors to their eigenvectors, for a z with the given signs.
// It recomputes z from the roots, which keeps the vectors orthogonal (Gu and Eisenstat, 1994).
func (e secularEquation) computeEigenvectors(vectors Matrix, signs []float64) (roots []float64) {
	const taskCount = 4
	n := len(e.poles)
	roots = make([]float64, n)
	products := New(taskCount, n) // of Löwner's formula, over each task's roots
	runTasks(taskCount, n, func(task int) {
		product := products.Row(task)
		for i := range product {
			product[i] = 1
		}
		for k := task * n / taskCount; k < (task+1)*n/taskCount; k++ {
			differences := vectors.Row(k)
			roots[k] = e.findRoot(k, differences)
			pole, own := e.poles[k], product[k]
			for i, other := range e.poles[:len(product)] {
				product[i] *= differences[i] / (other - pole)
			}
			product[k] = own * differences[k]
		}
	})
	z := products.Row(0)
	for task := 1; task < taskCount; task++ {
		MulEach(z, products.Row(task))
	}
	for i, square := range z {
		z[i] = math.Copysign(math.Sqrt(math.Abs(square)), signs[i])
	}
	runTasks(taskCount, n, func(task int) {
		for k := task * n / taskCount; k < (task+1)*n/taskCount; k++ {
			row := vectors.Row(k)
			floats.DivTo(row, z, row)
			divide(row, Length(row))
		}
	})
	return roots
}

// findRoot returns the root above pole k, and sets differences[i] = poles[i] − root to full relative accuracy.
// For that it measures the root from the nearer pole. Each step solves a model with the two neighboring
// poles (Li, 1993), within a bracket.
func (e secularEquation) findRoot(k int, differences []float64) float64 {
	const maxSteps = 200 // enough for bisection alone
	isLast := k == len(e.poles)-1
	origin, low := e.poles[k], 0.0
	var high, offset float64
	if isLast {
		high = floats.Sum(e.residues)
		offset = high
	} else {
		high = e.poles[k+1] - origin
		offset = high / 2
	}
	for step := range maxSteps {
		left, leftSlope := sumPoles(differences[:k+1], e.poles, e.residues, origin, offset)
		right, rightSlope := sumPoles(differences[k+1:], e.poles[k+1:], e.residues[k+1:], origin, offset)
		value, slope := 1+left+right, leftSlope+rightSlope
		if math.Abs(value) <= epsilon*(1+4*(right-left)+math.Abs(offset)*slope) {
			break
		}
		if value < 0 && step == 0 && !isLast {
			origin, offset, high = e.poles[k+1], -offset, 0
		}
		if value < 0 {
			low = offset
		} else {
			high = offset
		}
		below := differences[k]
		next := offset + below*value/(value-below*slope)
		if !isLast {
			above := differences[k+1]
			a, b, c := (below+above)*value-below*above*slope, below*above*value, value-below*leftSlope-above*rightSlope
			root := math.Sqrt(math.Abs(a*a - 4*b*c))
			next = offset + 2*b/(a+root)
			if a <= 0 {
				next = offset + (a-root)/(2*c)
			}
		}
		if !(low < next && next < high) {
			next = (low + high) / 2
		}
		if next == low || next == high {
			break
		}
		offset = next
	}
	return origin + offset
}

// sumPoles sets differences[i] = poles[i] − origin − offset, and returns Σ residues[i]/differences[i] and its derivative in offset.
func sumPoles(differences, poles, residues []float64, origin, offset float64) (sum, slope float64) {
	poles, residues = poles[:len(differences)], residues[:len(differences)]
	for i := range differences {
		differences[i] = poles[i] - origin - offset
		inverse := 1 / differences[i]
		term := residues[i] * inverse
		sum += term
		slope += term * inverse
	}
	return sum, slope
}
