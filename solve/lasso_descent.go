package solve

import (
	"math"

	"github.com/varfit/varfit/internal/linalg"
)

// descent is an equation's working set packed for coordinate descent: in float32, with
// every predictor and the response standardized, and padded to whole vectors.
type descent struct {
	size, stride  int
	block         []float32 // the correlations of the working set, laid out by linalg.TileIndex
	inverseScales []float64 // 1/√G_ii of each member
	singleScales  []float32 // the same for the Gram matrix's entries as they are packed
	weights       []float64 // the standardized penalty weights
	singleRow     []float32
	row           []float64

	state, lastState                []float32 // gradient, beta and step end to end, now and a sweep ago
	gradient, beta, step, threshold []float32
}

const (
	// minSweepTolerance is the smallest relative gap that float32 reaches reliably.
	minSweepTolerance = 2e-5
	// admissionShare admits predictors shortly before they violate the KKT conditions, which saves most second rounds.
	admissionShare = 0.95
	// The momentum between sweeps grows gradually, because it slows well-conditioned sets, which finish early.
	sweepMomentumGrowth, maxSweepMomentum = 0.07, 0.5
)

// solveBySweeps solves on the working set by coordinate descent, given the negative gradient at the current
// coefficients. It switches the equation to Newton steps if sweeps are too slow or too imprecise.
func (e *equation) solveBySweeps(gradient []float64) {
	const maxStalls = 3
	e.admitViolators(gradient, admissionShare)
	d := &e.descent
	for d.size < len(e.index) {
		e.packMember()
	}
	unit := math.Sqrt(2 * e.baseline)
	if unit == 0 {
		clear(e.value)
		return
	}
	e.loadState(gradient, unit)
	converged := e.runSweeps(unit)
	step, beta, inverseScales := d.step[:len(e.value)], d.beta[:len(e.value)], d.inverseScales[:len(e.value)]
	for k, v := range e.value {
		bits := math.Float64bits(v + float64(step[k])*unit*inverseScales[k])
		if math.Float32bits(beta[k])<<1 == 0 { // compiles without a branch
			bits = 0
		}
		e.value[k] = math.Float64frombits(bits)
	}
	e.usesNewton = !converged || e.stallCount > maxStalls || e.tolerance < minSweepTolerance && e.stallCount > 0
}

// runSweeps sweeps until the working set is certified, and reports whether it got there before
// Newton steps would have been cheaper.
func (e *equation) runSweeps(unit float64) bool {
	const (
		toleranceShare             = 0.85 // allows for float32's rounding error
		minSweeps, membersPerSweep = 16, 5
	)
	d, tolerance, slack := &e.descent, toleranceShare*max(e.tolerance, minSweepTolerance), e.computeSlack()
	e.setThresholds(unit, slack)
	momentum, lastSquaredStep := float32(0), float32(math.MaxFloat32)
	for range minSweeps + d.size/membersPerSweep {
		linalg.Sweep(d.block, d.stride, d.gradient, d.beta, d.step, d.threshold)
		if scale := computeSharedScale(tolerance) * (1 - slack); d.isDualFeasible(scale) {
			if d.hasSmallGap(scale, tolerance, (1-slack)*e.loss/(unit*unit)) {
				return true
			}
			slack /= 2 // the penalty has grown since it was chosen
			e.setThresholds(unit, slack)
		}
		// The gradient is affine in the coefficients, so it is extrapolated with them.
		momentum = min(momentum+sweepMomentumGrowth, maxSweepMomentum)
		squaredStep := linalg.Extrapolate(d.state, d.lastState, momentum)
		if squaredStep > lastSquaredStep {
			momentum = 0
		}
		lastSquaredStep = squaredStep
	}
	copy(d.state, d.lastState) // momentum leaves no exact zeros
	return false
}

// computeSlack returns the share of λ by which the sweeps' target lies below it. The certificate lets |gradient| exceed
// λ·weight by only the tolerance, but where the loss outweighs the penalty it lets it fall short
// by several times that. A target between the two bounds brings every entry within them sooner.
func (e *equation) computeSlack() float64 {
	const shareOfRange, maxTolerances, maxSlack = 0.6, 5, 0.01
	lossToPenalty := e.loss / max(e.lambda*e.norm, math.SmallestNonzeroFloat64)
	return min(e.tolerance*min(shareOfRange*lossToPenalty, maxTolerances), maxSlack)
}

// loadState fills the float32 vectors. The padding gets a threshold that nothing exceeds.
func (e *equation) loadState(gradient []float64, unit float64) {
	d := &e.descent
	padded := (d.size + linalg.Lanes - 1) / linalg.Lanes * linalg.Lanes
	memory := resize(&d.state, 4*padded) // step's second half is scratch space
	clear(memory)
	d.state, d.gradient, d.beta, d.step = memory[:3*padded], memory[:padded], memory[padded:2*padded], memory[2*padded:]
	inverseUnit, value, inverseScales := 1/unit, e.value[:len(e.index)], d.inverseScales[:len(e.index)]
	packedGradient, beta := d.gradient[:len(e.index)], d.beta[:len(e.index)]
	for k, i := range e.index {
		packedGradient[k] = float32(gradient[i] * inverseScales[k] * inverseUnit)
		beta[k] = float32(value[k] * inverseUnit / inverseScales[k])
	}
	d.lastState = append(d.lastState[:0], d.state...)
	for k := range resize(&d.threshold, padded)[d.size:] {
		d.threshold[d.size+k] = 1e30
	}
}

// setThresholds sets the members' soft thresholds, for a λ that is lower by the slack.
func (e *equation) setThresholds(unit, slack float64) {
	scale, threshold := (1-slack)*e.lambda/unit, e.descent.threshold[:len(e.descent.weights)]
	for k, weight := range e.descent.weights {
		threshold[k] = float32(scale * weight)
	}
}

// packMember appends the next member of the working set to the packed block.
func (e *equation) packMember() {
	d := &e.descent
	k, i := d.size, e.index[d.size]
	if k == d.stride {
		d.grow()
	}
	if e.single != nil {
		d.addScale(1/e.single.scales[i], e.weights[i])
		d.packSingleRow(e.single, e.index[:k+1])
	} else {
		products := e.gatherGramRow(k, &d.row)
		d.addScale(1/math.Sqrt(products[k]), e.weights[i])
		d.packRow(products)
	}
	for other := k - k%linalg.Lanes; other < k; other++ { // a tile on the diagonal is held whole
		d.block[linalg.TileIndex(d.stride, other, k)] = d.block[linalg.TileIndex(d.stride, k, other)]
	}
	d.block[linalg.TileIndex(d.stride, k, k)] = 1
	d.size++
}

func (d *descent) addScale(inverseScale, weight float64) {
	const maxInverseScale = 1e150 // stands for that of a zero predictor
	inverseScale = min(inverseScale, maxInverseScale)
	d.inverseScales = append(d.inverseScales[:d.size], inverseScale)
	d.weights = append(d.weights[:d.size], weight*inverseScale)
}

// packRow stores the last member's correlations, given its Gram entries with the earlier members and itself.
func (d *descent) packRow(products []float64) {
	scale := d.inverseScales[d.size]
	for from := 0; from < len(products); from += linalg.Lanes {
		part := products[from:min(from+linalg.Lanes, len(products))]
		row, others := d.block[linalg.TileIndex(d.stride, d.size, from):][:len(part)], d.inverseScales[from:][:len(part)]
		for j, product := range part {
			row[j] = float32(product * scale * others[j])
		}
	}
}

// packSingleRow is packRow from a float32 Gram matrix.
func (d *descent) packSingleRow(gram *singleGram, members []int32) {
	const maxScale = 1e15 // stands for that of a zero predictor
	scale := float32(min(d.inverseScales[d.size]*math.Sqrt(gram.unit), maxScale))
	d.singleScales = append(d.singleScales[:d.size], scale)
	source := gram.Row(int(members[d.size]))
	if len(members)*linalg.Lanes > len(source) { // most cache lines are needed, and a copy streams them
		d.singleRow = append(d.singleRow[:0], source...)
		source = d.singleRow
	}
	for from := 0; from < len(members); from += linalg.Lanes {
		part := members[from:min(from+linalg.Lanes, len(members))]
		row, others := d.block[linalg.TileIndex(d.stride, d.size, from):][:len(part)], d.singleScales[from:][:len(part)]
		for j, i := range part {
			row[j] = source[i] * scale * others[j]
		}
	}
}

// grow widens the block, which is full.
func (d *descent) grow() {
	stride := (d.stride*3/2/linalg.Lanes + 2 | 1) * linalg.Lanes
	block := make([]float32, stride*stride)
	for k := 0; k < d.size; k += linalg.Lanes {
		copy(block[k*stride:], d.block[k*d.stride:][:d.size*linalg.Lanes])
	}
	d.block, d.stride = block, stride
}

// isDualFeasible reports whether every |gradient|, times scale, is within its threshold. It and hasSmallGap are the
// conditions of certificate.certifiesSubproblem, on the working set.
func (d *descent) isDualFeasible(scale float64) bool {
	single, threshold := float32(scale), d.threshold[:d.size]
	for k, g := range d.gradient[:d.size] {
		g *= single
		if g*g > threshold[k]*threshold[k] {
			return false
		}
	}
	return true
}

// hasSmallGap reports whether the gap at the dual scale is within the tolerance, for a loss of about the given size.
func (d *descent) hasSmallGap(scale, tolerance, loss float64) bool {
	var penalty, alignment float64
	threshold, gradient := d.threshold[:d.size], d.gradient[:d.size]
	for k, b := range d.beta[:d.size] {
		penalty += math.Abs(float64(threshold[k] * b))
		alignment += float64(gradient[k] * b)
	}
	return penalty-scale*alignment <= tolerance*(loss+penalty)
}
