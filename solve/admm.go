package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// admm minimizes f(Σ parts) plus each part's penalty, or within each part's ball, by over-relaxed ADMM in its
// Douglas-Rachford form (Eckstein and Bertsekas, 1992) with Anderson acceleration. With a step t for each part:
//
//	x = prox(z)
//	g = −∇f at the prox of f, with step Σ t, of Σ (2x − z)
//	z ← z + relaxation·(x − z + t·g)
//
// The loss is diagonal in the Gram matrix's eigenbasis, so its prox is exact and takes no matrix product.
// A spectral part stays in that basis, and any other part is rotated into it and back. Beside a spectral part,
// a group or l1 part is restricted to a working set.
type admm struct {
	problem       *problem
	form          *spectralForm
	responseBasis linalg.Matrix // from compressResponses; the parts and the form have one equation for each row, if it has any
	parts         []*admmPart
	sum           linalg.Matrix // a sum of parts or a gradient, in the eigenbasis
	anderson      anderson
	loss          float64 // at the last gradient; it only scales the fixed-point residual

	resolvent    resolvent
	isFactorized bool // the resolvent has the current steps and working set

	pastSizes     []float64 // of the first part at the last solutions, newest first
	historyLength int       // the number of solutions kept besides the current one
	iteration     int       // since the last restart
	nextBalance   int
	hasSteps      bool // each part's work holds the last step of z
	isStalled     bool // the last step was rounding error
	accuracy      float64
}

const (
	admmRelaxation   = 1.6
	maxAndersonDepth = 5
	// maxStalledStep is the length of a step, relative to the parts, that rounding error alone can cause.
	maxStalledStep = 1e-14
	// maxHistoryEntries bounds the memory of Anderson acceleration and of extrapolation to 512 MB.
	maxHistoryEntries = 1 << 26
)

func newADMM(p *problem, starts []linalg.Matrix) (*admm, error) {
	rows, cols := p.loss.Dims()
	regularizers, rank := p.newRegularizers(), p.form.getMaxRank()
	entries := 0
	for _, r := range regularizers {
		if r.IsSpectral() {
			entries += rank * cols
		} else {
			entries += rows * cols
		}
	}
	const matricesPerPart, basisCopies = 3, 3
	bytes := 8 * (matricesPerPart*float64(entries) + basisCopies*float64(rank)*float64(rows))
	if err := limit.Check(bytes, fmt.Sprintf("a fit of %d × %d coefficients", rows, cols)); err != nil {
		return nil, err
	}
	a := &admm{problem: p, form: p.form.diagonalize(), accuracy: norm.Rough}
	if starts == nil {
		a.responseBasis = compressResponses(a.form, regularizers, p.options.Radii)
	}
	a.sum = linalg.New(a.form.cross.Rows, rank)
	allowsWorkingSet := starts == nil && slices.ContainsFunc(regularizers, func(r regularizer) bool { return r.IsSpectral() })
	for i, r := range regularizers {
		part := a.newPart(r, allowsWorkingSet)
		switch {
		case starts == nil:
		case r.IsSpectral():
			addRotated(part.x, a.form.basis, starts[i])
			a.accuracy = maxSVDError // a rough SVD would truncate the start's rank
		default:
			copyMatrix(part.x, starts[i])
		}
		a.parts = append(a.parts, part)
	}
	a.planMemory()
	return a, nil
}

// newPart returns a part at zero.
func (a *admm) newPart(r regularizer, allowsWorkingSet bool) *admmPart {
	part := &admmPart{regularizer: r, step: a.form.computeInitialStep(r.IsSpectral())}
	height, width := a.form.basis.Cols, a.sum.Rows
	if allowsWorkingSet {
		part.groupSet = newGroupWorkingSet(r.structure, height, width)
		part.entrySet = newEntryWorkingSet(r.structure, a.form)
	}
	switch {
	case r.IsSpectral():
		height, width = a.sum.Rows, a.sum.Cols
	case part.groupSet != nil:
		height, part.basis = 0, linalg.New(a.sum.Cols, 0)
	case part.entrySet != nil:
		height, width = a.sum.Rows, 1
		part.regularizer = newRegularizer(part.entrySet.buildNorm(width), a.problem.options.Radii)
	default:
		part.rows, part.basis = listIndices(height), a.form.basis
	}
	part.x, part.z, part.work = linalg.New(height, width), linalg.New(height, width), linalg.New(height, width)
	return part
}

// planMemory resets Anderson acceleration, and limits its depth and the parts' histories to maxHistoryEntries.
func (a *admm) planMemory() {
	entries := 0
	for _, part := range a.parts {
		entries += len(part.x.Data)
	}
	copies := maxHistoryEntries / entries
	a.anderson = anderson{depth: min(maxAndersonDepth, (copies-1)/2)}
	a.historyLength = min(maxExtrapolationPoints-1, copies/4)
	a.pastSizes = a.pastSizes[:min(len(a.pastSizes), a.historyLength+1)]
	for _, part := range a.parts {
		part.history = slices.Delete(part.history, min(len(part.history), a.historyLength), len(part.history))
	}
}

// restart extrapolates the parts to the new sizes, and takes the negative gradient there as their subgradient.
func (a *admm) restart(sizes []float64) {
	isFirst := a.pastSizes == nil
	a.iteration, a.nextBalance = 0, balanceInterval
	if !isFirst && slices.EqualFunc(a.parts, sizes, func(p *admmPart, size float64) bool { return p.size == size }) {
		return
	}
	a.anderson.reset()
	a.isStalled = false
	a.balanceSteps()
	if !isFirst {
		weights := computeExtrapolationWeights(a.pastSizes, sizes[0])
		for _, part := range a.parts {
			part.extrapolate(weights, a.historyLength)
		}
	}
	a.pastSizes = pushNewest(a.pastSizes, sizes[0], a.historyLength+1)
	a.updateGradient()
	for i, part := range a.parts {
		part.size = sizes[i]
		a.expandWorkingSet(part, !isFirst)
		a.distributeGradient(part)
		scale := 1.0
		if dualer, ok := part.structure.(norm.Dualer); ok && isFirst && !a.problem.options.Radii {
			scale = part.size / max(part.size, dualer.Dual(part.work.Dense()), math.SmallestNonzeroFloat64)
		}
		addScaled(part.z, part.x, scale*part.step, part.work)
	}
}

func (a *admm) advance(exactProx bool) progress {
	if exactProx {
		a.accuracy = norm.Exact
		a.anderson.reset()
	}
	result := progress{objective: a.loss}
	for _, part := range a.parts {
		part.updateX(a.hasSteps, a.accuracy)
		result.objective += part.penalty
	}
	a.accuracy = norm.Rough
	a.iteration++
	if a.iteration == a.nextBalance {
		a.nextBalance += max(balanceInterval, a.iteration/4) // convergence is guaranteed only for fixed steps
		a.balanceSteps()
	}
	if !a.isFactorized {
		a.factorizeResolvent()
	}

	a.sumParts(func(p *admmPart) linalg.Matrix { return p.reflect() })
	a.form.replaceByGradient(a.sum)
	a.resolvent.apply(a.sum)
	for _, part := range a.parts {
		if part.entrySet != nil {
			part.entrySet.correctGradient(&a.resolvent, a.sum)
		}
	}
	var iterates, residuals []linalg.Matrix
	var weights []float64
	for _, part := range a.parts {
		a.distributeGradient(part)
		result.add(part.computeResidual())
		iterates, residuals, weights = append(iterates, part.z), append(residuals, part.work), append(weights, 1/part.step)
	}
	a.anderson.advance(iterates, residuals, weights)
	a.hasSteps = true
	a.isStalled = result.squaredLength < maxStalledStep*maxStalledStep*result.squaredNorm
	return result
}

// evaluate also admits the KKT violators to a working set, which the duality gap requires.
func (a *admm) evaluate() evaluation {
	a.updateGradient()
	e := evaluation{loss: a.loss}
	for _, part := range a.parts {
		isExpanded := a.expandWorkingSet(part, false)
		a.distributeGradient(part)
		if isExpanded {
			addScaled(part.z, part.x, part.step, part.work)
		}
		e.parts = append(e.parts, evaluatedPart{&part.regularizer, part.x, part.work})
	}
	if e.parts[0].IsSpectral() {
		slices.Reverse(e.parts)
	}
	return e
}

func (a *admm) getEstimate(index int) estimate {
	part := a.parts[index]
	switch {
	case part.IsSpectral():
		return lowRankEstimate{rank: part.GetRank(), buildFactors: func() Factors {
			rotated := part.Factors()
			right := a.expandResponses(linalg.From(rotated.Left).Transposed()).Transposed()
			return Factors{Left: linalg.MulTN(a.form.basis, linalg.From(rotated.Right)).Dense(), Values: rotated.Values, Right: right.Dense()}
		}}
	case part.entrySet != nil:
		return part.entrySet.buildEstimate(part.x)
	case a.responseBasis.Rows > 0:
		return newCompressedEstimate(denseEstimate{part.x, part.rows}, a.responseBasis)
	}
	return denseEstimate{part.x, part.rows}
}
