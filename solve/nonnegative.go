package solve

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// minimizeNonnegative moves x ≥ 0 to the minimizer over x ≥ 0 of a quadratic with the given positive
// semidefinite Hessian. residual is the negative gradient at x, and is kept up to date.
// It uses coordinate descent, and the active-set method of Lawson and Hanson (1974) if that converges slowly.
func minimizeNonnegative(hessian linalg.Matrix, x, residual []float64) {
	const (
		minSweeps         = 10
		variablesPerSweep = 20   // so that the sweeps cost less than a factorization
		relativeDecrease  = 1e-7 // of the last sweep to the first, at convergence
	)
	first := sweepNonnegative(hessian, x, residual)
	for range minSweeps + len(x)/variablesPerSweep {
		if !(sweepNonnegative(hessian, x, residual) > relativeDecrease*first) {
			return
		}
	}
	solveActiveSet(hessian, x, residual, relativeDecrease*first)
}

// sweepNonnegative makes one pass of coordinate descent, and returns Σ Hessian_kk·step_k².
func sweepNonnegative(hessian linalg.Matrix, x, residual []float64) (decrease float64) {
	for k := range x {
		diagonal, step := hessian.At(k, k), -x[k]
		if diagonal > 0 {
			step = max(step, residual[k]/diagonal)
		}
		if step != 0 {
			x[k] += step
			linalg.Axpy(-step, hessian.Row(k), residual)
			decrease += diagonal * step * step
		}
	}
	return decrease
}

// solveActiveSet alternates exact steps on the positive variables with admitting the zero variable
// that promises the largest decrease, while that exceeds minDecrease.
func solveActiveSet(hessian linalg.Matrix, x, residual []float64, minDecrease float64) {
	var (
		root    factor
		support []int32
		buffer  []float64
	)
	admit := func(k int) {
		support = append(support, int32(k))
		gatherEntries(resize(&buffer, len(support)), hessian.Row(k), support)
		root.extend(buffer, false)
	}
	for k, v := range x {
		if v > 0 {
			admit(k)
		}
	}
	const maxChangesPerVariable = 3 // guards against cycling
	for range maxChangesPerVariable * len(x) {
		step := resize(&buffer, len(support))
		gatherEntries(step, residual, support)
		root.solve(step)
		length, blocking := 1.0, -1
		for k, i := range support {
			if x[i]+length*step[k] < 0 {
				length, blocking = -x[i]/step[k], k
			}
		}
		for k, i := range support {
			x[i] = max(0, x[i]+length*step[k])
		}
		linalg.Scale(-length, step)
		linalg.AddRows(residual, hessian, support, step)
		if blocking >= 0 {
			x[support[blocking]] = 0
			support = slices.Delete(support, blocking, blocking+1)
			root.remove(blocking)
			continue
		}
		best, bestDecrease := -1, minDecrease
		for k, r := range residual {
			decrease := math.Abs(r) * r / hessian.At(k, k)
			if x[k] == 0 && hessian.At(k, k) > 0 && decrease > bestDecrease && !slices.Contains(support, int32(k)) {
				best, bestDecrease = k, decrease
			}
		}
		if best < 0 {
			return
		}
		admit(best)
	}
}
