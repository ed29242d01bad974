package solve

import (
	"cmp"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// selectWorkingSet returns the nonzero groups and the largest KKT violators, which at most triple their number.
func (c *groupClass) selectWorkingSet(lambda float64) (workingSet []int) {
	const minViolators = 32
	var violators []int
	for g, variance := range c.variances {
		if variance > 0 {
			workingSet = append(workingSet, g)
		} else if c.gradientNorms[g] > lambda*c.weights[g] {
			violators = append(violators, g)
		}
	}
	slices.SortStableFunc(violators, func(g, h int) int {
		return cmp.Compare(c.gradientNorms[h]/c.weights[h], c.gradientNorms[g]/c.weights[g])
	})
	workingSet = append(workingSet, violators[:min(len(violators), max(minViolators, 2*len(workingSet)))]...)
	slices.Sort(workingSet)
	return workingSet
}

// newtonModel is the Hessian of one class's variational objective, on a working set.
type newtonModel struct {
	class      *groupClass
	point      groupPoint
	workingSet []int
	hessian    linalg.Matrix
}

// takeNewtonStep moves to a better point, and reports whether it found one.
func (c *groupClass) takeNewtonStep(lambda float64, workspace *ridgeWorkspace) bool {
	workingSet := c.selectWorkingSet(lambda)
	groups := make([][]int32, len(workingSet))
	for k, g := range workingSet {
		groups[k] = c.groups[g]
	}
	workspace.model = newtonModel{c, c.groupPoint, workingSet, buildGroupHessian(c.system, groups, workspace)}
	return c.followModel(lambda, workspace)
}

// takeReusedStep is takeNewtonStep with the workspace's last Hessian, if that has the same class and working set.
// It rescales each group's row and column as if the group were isolated: the diagonal entry is ‖D_g‖²/(constant + η).
func (c *groupClass) takeReusedStep(lambda float64, workspace *ridgeWorkspace) bool {
	model := &workspace.model
	if model.class != c || !slices.Equal(model.workingSet, c.selectWorkingSet(lambda)) {
		return false
	}
	scales := make([]float64, len(model.workingSet))
	for k, g := range model.workingSet {
		length, diagonal := model.point.gradientNorms[g], model.hessian.At(k, k)
		denominator := length*length/diagonal + c.variances[g] - model.point.variances[g]
		scales[k] = c.gradientNorms[g] / math.Sqrt(denominator*diagonal)
		if !isFiniteNonnegative(scales[k]) {
			return false
		}
	}
	for k, scale := range scales {
		linalg.MulEach(model.hessian.Row(k), scales)
		linalg.Scale(scale, model.hessian.Row(k))
	}
	model.point = c.groupPoint
	return c.followModel(lambda, workspace)
}

// followModel searches toward the minimizer of the workspace's model, and reports whether it found a better point.
//
// The optimality condition ‖D_g‖ = λw is nearly linear in the form 1/‖D_g‖ = 1/λw, so the first direction
// linearizes that. If it is not a descent direction, the second uses the objective's own gradient.
func (c *groupClass) followModel(lambda float64, workspace *ridgeWorkspace) bool {
	start, workingSet := c.groupPoint, workspace.model.workingSet
	for _, computeResidual := range []func(length, threshold float64) float64{
		func(length, threshold float64) float64 { return length * length * (length/threshold - 1) },
		func(length, threshold float64) float64 { return (length - threshold) * (length + threshold) / 2 },
	} {
		target, residual := make([]float64, len(workingSet)), make([]float64, len(workingSet))
		for k, g := range workingSet {
			target[k] = start.variances[g]
			residual[k] = computeResidual(start.gradientNorms[g], lambda*c.weights[g])
		}
		minimizeNonnegative(workspace.model.hessian, target, residual)
		if c.searchLine(start, workingSet, target, lambda, workspace) {
			return true
		}
	}
	c.evaluate(start.variances, lambda, workspace)
	return false
}

// searchLine backtracks from the target variances of the working set toward start, until the objective decreases.
func (c *groupClass) searchLine(start groupPoint, workingSet []int, target []float64, lambda float64, workspace *ridgeWorkspace) bool {
	const (
		maxTrials     = 6
		backtrack     = 0.3
		relativeNoise = 1e-11 // of the objective, within which the KKT violation decides
	)
	length := 1.0
	for range maxTrials {
		variances := slices.Clone(start.variances)
		for k, g := range workingSet {
			variances[g] = (1-length)*variances[g] + length*target[k]
		}
		c.evaluate(variances, lambda, workspace)
		noise := relativeNoise * c.baseline
		if c.value < start.value-noise || c.value <= start.value+noise && c.violation < start.violation {
			return true
		}
		length *= backtrack
	}
	return false
}
