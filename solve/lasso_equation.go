package solve

import (
	"math"
	"slices"
	"sort"

	"github.com/varfit/varfit/internal/linalg"
)

// equation is the state of one response's lasso along a path. A worker reuses it for the next response.
type equation struct {
	*lassoRun
	scratch *scratch
	id      int

	// The working set: the unpenalized predictors, then those that are or may become nonzero.
	index            []int32
	value            []float64
	unpenalizedCount int
	inactiveScales   []float64 // 1/weight for a predictor outside the working set, else 0

	// The last evaluation, which includes the ridge term.
	certificate
	evaluated     []float64 // the coefficients; kept only with a singleGram
	gradient      []float64 // negative
	gradientError float64   // of gradient/weight, from float32 updates
	nonzeroCount  int       // of the penalized coefficients
	cross         []float64 // the negative gradient at zero, kept by a loss that needs it
	ridge         float64   // the curvature that the elastic net adds, per unit weight

	lambda   float64
	previous struct { // the solution at the lambda before the last, for extrapolation
		lambda          float64
		gradient, value []float64
	}

	usesNewton bool // rather than coordinate sweeps
	stallCount int  // rounds at this lambda that admitted no predictor
	roundCount int  // at this lambda
	violators  []int32
	descent    descent
	factor     factor
}

// start makes e the equation of response id, at its starting coefficients.
func (e *equation) start(id int) {
	m := len(e.inverseWeights)
	e.id, e.index, e.value, e.cross = id, e.index[:0], e.value[:0], e.cross[:0]
	e.lambda, e.previous.lambda, e.ridge, e.descent.size, e.factor.size = 0, 0, 0, 0, 0
	if e.single != nil {
		resize(&e.gradient, e.single.GetPaddedLength()) // reserves the capacity
	}
	resize(&e.gradient, m)
	copy(resize(&e.inactiveScales, m), e.inverseWeights)
	if e.Unpenalized != nil {
		for _, i := range e.Unpenalized(id) {
			e.addMember(i, 0)
			if !e.extendFactor(true) { // a linearly dependent predictor stays at zero
				e.index, e.value = e.index[:len(e.index)-1], e.value[:len(e.value)-1]
			}
		}
	}
	e.unpenalizedCount = len(e.index)
	e.usesNewton = e.unpenalizedCount > 0
	if e.Start == nil {
		return
	}
	for k, i := range e.Start[id].Index {
		if v := e.Start[id].Value[k]; e.inactiveScales[i] != 0 && v != 0 {
			e.addMember(i, v)
		} else if position := slices.Index(e.index[:e.unpenalizedCount], i); position >= 0 {
			e.value[position] = v
		}
	}
}

func (e *equation) addMember(i int32, value float64) {
	e.index, e.value, e.inactiveScales[i] = append(e.index, i), append(e.value, value), 0
}

// completeEvaluation adds ridge·Σ weight·β²/2 to the loss and the gradient, and updates the rest of the certificate.
func (e *equation) completeEvaluation(ridge float64) {
	index, value, gradient := e.index[e.unpenalizedCount:], e.value[e.unpenalizedCount:], e.gradient
	if ridge != 0 {
		for k, i := range index {
			gradient[i] -= ridge * e.weights[i] * value[k]
			e.loss += ridge * e.weights[i] * value[k] * value[k] / 2
		}
	}
	norm, alignment, nonzeroCount, weights := 0.0, 0.0, 0, e.weights
	for k, i := range index {
		v := value[k]
		norm += weights[i] * math.Abs(v)
		alignment += gradient[i] * v
		if math.Float64bits(v)<<1 != 0 { // compiles without a branch
			nonzeroCount++
		}
	}
	e.norm, e.alignment, e.nonzeroCount = norm, alignment-e.gradientError*norm, nonzeroCount
	e.dualNorm = e.computeDualNorm() + e.gradientError
}

// computeDualNorm returns the largest |gradient|/weight among the penalized predictors.
func (e *equation) computeDualNorm() float64 {
	if e.Unpenalized == nil {
		return linalg.MaxAbsProduct(e.gradient, e.inverseWeights)
	}
	largest := linalg.MaxAbsProduct(e.gradient, e.inactiveScales)
	for _, i := range e.index[e.unpenalizedCount:] {
		if size := math.Abs(e.gradient[i]) * e.inverseWeights[i]; size > largest {
			largest = size
		}
	}
	return largest
}

// gatherGramRow returns the Gram entries of the k-th member of the working set with members 0 to k.
func (e *equation) gatherGramRow(k int, buffer *[]float64) []float64 {
	row := resize(buffer, k+1)
	e.Loss.gatherGramRow(row, e.id, e.index[k], e.index[:k+1], e.scratch)
	if e.ridge != 0 && k >= e.unpenalizedCount {
		row[k] += e.ridge * e.weights[e.index[k]]
	}
	return row
}

// beginLambda reports whether the current coefficients solve the new lambda, and otherwise makes the first round.
func (e *equation) beginLambda(lambda float64) (isSolved bool) {
	const maxStepRatio = 2 // of this change in lambda to the last, for extrapolation
	last, earlier := e.lambda, e.previous.lambda
	e.lambda, e.stallCount, e.roundCount = lambda, 0, 0
	if ridge := e.Ridge * lambda; ridge != e.ridge {
		e.completeEvaluation(ridge - e.ridge)
		e.ridge, e.descent.size, e.factor.size = ridge, 0, e.unpenalizedCount
		last, earlier = 0, 0 // the gradient is no longer affine along the path
	}
	e.previous.lambda = 0
	if e.isSolved() {
		return true
	}
	e.previous.lambda = last
	predicted := resize(&e.previous.gradient, len(e.gradient))
	if ratio := (lambda - last) / (last - earlier); earlier > 0 && ratio > 0 && ratio < maxStepRatio {
		e.extrapolate(ratio)
	} else {
		copy(predicted, e.gradient)
		e.previous.value = append(e.previous.value[:0], e.value...)
	}
	e.runRound(predicted)
	copy(e.previous.gradient, e.gradient)
	return false
}

// extrapolate continues the line through the last two solutions. It leaves the gradient at the new point in
// previous.gradient, and moves there unless Newton steps, which do not gain from it, follow.
func (e *equation) extrapolate(ratio float64) {
	linalg.Scale(-ratio, e.previous.gradient)
	linalg.Axpy(1+ratio, e.gradient, e.previous.gradient)
	if e.usesNewton {
		return
	}
	for len(e.previous.value) < len(e.value) {
		e.previous.value = append(e.previous.value, 0)
	}
	linalg.Scale(-ratio, e.previous.value)
	linalg.Axpy(1+ratio, e.value, e.previous.value)
	e.value, e.previous.value = e.previous.value[:len(e.value)], e.value
}

// runRound admits the KKT violators under the predicted negative gradient, and solves on the working set.
func (e *equation) runRound(predicted []float64) {
	e.roundCount++
	if e.usesNewton {
		e.solveByNewton(predicted)
	} else {
		e.solveBySweeps(predicted)
	}
}

// minAdmitted is the number of violators that a round may admit to even the smallest working set.
const minAdmitted = 8

// admitViolators adds the predictors whose |gradient| exceeds share·λ·weight, the largest first. It at most doubles
// the working set, because correlated predictors all violate the conditions until one of them enters.
func (e *equation) admitViolators(gradient []float64, share float64) {
	e.violators = linalg.AppendAbove(e.violators[:0], gradient, e.inactiveScales, share*e.lambda)
	if len(e.violators) == 0 {
		e.stallCount++
	}
	limit := max(minAdmitted, len(e.index)-e.unpenalizedCount)
	if len(e.violators) > limit || e.usesNewton {
		e.violators = selectLargest(e.violators, limit, func(i int32) float64 { return math.Abs(gradient[i]) * e.inactiveScales[i] })
	}
	for _, i := range e.violators {
		e.addMember(i, 0)
	}
}

// selectLargest returns at most count of the candidates in descending order of score, in the candidates' own memory.
func selectLargest(candidates []int32, count int, getScore func(int32) float64) []int32 {
	top := candidates[:0]
	for _, i := range candidates {
		score := getScore(i)
		if len(top) == count {
			if score <= getScore(top[count-1]) {
				continue
			}
			top = top[:count-1]
		}
		top = slices.Insert(top, sort.Search(len(top), func(k int) bool { return getScore(top[k]) < score }), i)
	}
	return top
}

// isUnpenalizedOptimal reports whether the unpenalized coefficients are optimal given the others,
// which the duality gap presumes.
func (e *equation) isUnpenalizedOptimal() bool {
	const maxRelativeDecrease = 1e-18 // of the loss, by a coordinate step
	for k, i := range e.index[:e.unpenalizedCount] {
		if e.gradient[i]*e.gradient[i] > maxRelativeDecrease*e.factor.diagonal[k]*max(e.baseline, e.loss) {
			return false
		}
	}
	return true
}

// isSolved reports whether the coefficients are certified at the current lambda.
// Where rounding error stops Newton steps, the equation's own gap suffices.
func (e *equation) isSolved() bool {
	const maxStalls = 2
	if !e.isUnpenalizedOptimal() {
		return false
	}
	if e.usesNewton && (e.stallCount > maxStalls || e.roundCount > maxRounds/10) {
		return e.computePenalizedGap(e.lambda) <= e.tolerance
	}
	return e.certifiesSubproblem(e.lambda, e.tolerance)
}
