package solve

import (
	"math"
	"slices"
)

// solveByNewton solves on the working set exactly, by the active-set method of Osborne, Presnell and
// Turlach (2000). With the signs fixed the problem is a linear system; a step toward its solution
// stops where a coefficient reaches zero, which then leaves. Admitted predictors take the sign of their predicted negative gradient.
func (e *equation) solveByNewton(predicted []float64) {
	f := &e.factor
	e.factorSupport()
	old := len(e.index)
	if e.isUnpenalizedOptimal() { // until then the other gradients are misleading
		e.admitViolators(predicted, 1)
	}
	for f.size < len(e.index) {
		e.extendFactor(false)
	}
	sign, residual := resize(&f.sign, f.size), resize(&f.residual, f.size)
	for k, i := range e.index {
		switch sign[k], residual[k] = 0, e.gradient[i]; {
		case k < e.unpenalizedCount:
			continue
		case k < old:
			sign[k] = math.Copysign(1, e.value[k])
		default:
			sign[k] = math.Copysign(1, predicted[i])
		}
		residual[k] -= e.lambda * e.weights[i] * sign[k]
	}
	for reachedOptimum := false; !reachedOptimum; {
		reachedOptimum = e.stepToZero()
	}
}

// stepToZero moves toward the solution for the current signs. It reports whether it got there,
// and otherwise removes the members that blocked the way.
func (e *equation) stepToZero() (reachedOptimum bool) {
	f := &e.factor
	direction := append(f.direction[:0], f.residual...)
	f.direction = direction
	f.solve(direction)
	length := 1.0
	for k, v := range direction {
		if v*f.sign[k] < 0 {
			length = min(length, -e.value[k]/v)
		}
	}
	reachedOptimum = true
	for k, v := range slices.Backward(direction) {
		if v*f.sign[k] < 0 && -e.value[k]/v <= length {
			e.removeMember(k)
			f.sign, f.residual, reachedOptimum = slices.Delete(f.sign, k, k+1), slices.Delete(f.residual, k, k+1), false
		} else {
			e.value[k] += length * v
			f.residual[k] *= 1 - length
		}
	}
	return reachedOptimum
}

// factorSupport narrows the working set to the unpenalized and the nonzero members, and factors it.
func (e *equation) factorSupport() {
	e.usesNewton = true
	for k := len(e.index) - 1; k >= e.unpenalizedCount; k-- {
		if e.value[k] == 0 {
			e.removeMember(k)
		}
	}
	for e.factor.size < len(e.index) {
		e.extendFactor(false)
	}
}

// removeMember removes the k-th member of the working set.
func (e *equation) removeMember(k int) {
	e.inactiveScales[e.index[k]] = e.inverseWeights[e.index[k]]
	e.index, e.value = slices.Delete(e.index, k, k+1), slices.Delete(e.value, k, k+1)
	if k < e.factor.size {
		e.factor.remove(k)
	}
}

// extendFactor adds the next member of the working set to the factor. With onlyIndependent it
// rejects one that is collinear with the earlier members. It reports whether it added the member.
func (e *equation) extendFactor(onlyIndependent bool) bool {
	return e.factor.extend(e.gatherGramRow(e.factor.size, &e.factor.direction), onlyIndependent)
}
