package solve

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/norm"
)

// groupNewton solves the group lasso whose groups span several equations, through its variational form
// (Bach et al., 2012, section 5). With a prior variance η ≥ 0 for each group,
//
//	λw‖Γ_g‖ = min over η of ‖Γ_g‖²/2η + (λw)²η/2,
//
// so Γ is a ridge regression and the objective is a smooth convex function of the variances alone.
// Projected Newton steps minimize it in a few ridge regressions, whatever the Gram matrix's condition number.
// Each class of columns is an independent problem.
type groupNewton struct {
	form    quadraticForm
	groups  [][]int32 // the rows of each
	classes []*groupClass

	pastLambdas []float64 // newest first
	workspaces  []ridgeWorkspace
}

// groupClass is the problem of one class of columns.
type groupClass struct {
	groups     [][]int32
	columns    []int
	weights    []float64 // by group
	curvatures []float64 // by group, the mean diagonal entry of the Gram matrix
	baseline   float64
	system     ridgeSystem

	groupPoint
	rowVariances []float64
	// λη at the last solutions, newest first, which is linear in λ for an isolated group.
	// That of a zero group is continued below zero.
	history [][]float64
}

// groupPoint is a value of the variances, with the results of its ridge regression.
type groupPoint struct {
	variances     []float64
	gradientNorms []float64 // by group
	value         float64   // of the variational objective
	violation     float64   // the largest error in the KKT conditions, relative to λw
	certificate   certificate
}

func newGroupNewton(form quadraticForm, layout norm.GroupLayout) *groupNewton {
	s := &groupNewton{form: form}
	curvatures := make([]float64, len(layout.Chains))
	for g, chain := range layout.Chains {
		rows := make([]int32, len(chain.Rows))
		for k, i := range chain.Rows {
			rows[k] = int32(i)
			curvatures[g] += form.getGramDiagonal(i) / float64(len(rows))
		}
		s.groups = append(s.groups, rows)
	}
	rowCount, _ := form.Dims()
	for _, columns := range layout.ColumnClasses {
		class := &groupClass{groups: s.groups, columns: columns.Columns, curvatures: curvatures, rowVariances: make([]float64, rowCount)}
		class.system = form.newRidgeSystem(class.columns)
		for _, chain := range layout.Chains {
			class.weights = append(class.weights, chain.Weight*columns.Weight)
		}
		for _, j := range class.columns {
			class.baseline += form.getBaseline(j)
		}
		s.classes = append(s.classes, class)
	}
	return s
}

func (s *groupNewton) solvePenalized(ctx context.Context, lambda, tolerance float64, iterationLimit int) (total certificate, iterations int, err error) {
	isSolved := func(c certificate) bool { return c.certifiesSubproblem(lambda, tolerance) }
	if len(s.classes) == 1 {
		isSolved = func(c certificate) bool { return c.computePenalizedGap(lambda) <= tolerance }
	}
	var weights []float64
	if s.pastLambdas != nil {
		weights = computeExtrapolationWeights(s.pastLambdas, lambda)
	}
	s.pastLambdas = pushNewest(s.pastLambdas, lambda, maxExtrapolationPoints)
	counts := make([]int, len(s.classes))
	if len(s.workspaces) < parallel.Workers(len(s.classes)) {
		s.workspaces = make([]ridgeWorkspace, parallel.Workers(len(s.classes)))
	}
	err = parallel.Try(ctx, len(s.classes), func(worker, index int) error {
		class, workspace := s.classes[index], &s.workspaces[worker]
		class.evaluate(class.extrapolate(weights, lambda), lambda, workspace)
		defer class.recordSolution(lambda)
		if len(s.classes) > 1 {
			workspace.model = newtonModel{} // which worker had the class before must not affect the result
		}
		hasReused := false
		for counts[index] = 1; !isSolved(class.certificate) && counts[index] < iterationLimit; counts[index]++ {
			if err := ctx.Err(); err != nil {
				return err
			}
			// A step with an earlier Hessian gains about a digit, and is tried once.
			const maxGapRatio = 10
			mayReuse := !hasReused && class.certificate.computePenalizedGap(lambda) <= maxGapRatio*tolerance
			hasReused = hasReused || mayReuse
			if mayReuse && class.takeReusedStep(lambda, workspace) {
				continue
			}
			if counts[index] >= maxNewtonSteps || !class.takeNewtonStep(lambda, workspace) {
				return errStalled
			}
		}
		return nil
	})
	for _, class := range s.classes {
		total.add(class.certificate)
	}
	return total, slices.Max(counts), err
}

// maxNewtonSteps is several times what a cold start on an ill-conditioned problem takes.
const maxNewtonSteps = 100

func (c *groupClass) extrapolate(weights []float64, lambda float64) []float64 {
	variances := make([]float64, len(c.groups))
	for k, weight := range weights[:min(len(weights), len(c.history))] {
		linalg.Axpy(weight, c.history[k], variances)
	}
	for g, variance := range variances {
		variances[g] = max(variance/lambda, 0)
	}
	return variances
}

func (c *groupClass) recordSolution(lambda float64) {
	continued := slices.Clone(c.variances)
	for g, variance := range continued {
		if variance == 0 && c.curvatures[g] > 0 {
			continued[g] = min(0, c.gradientNorms[g]/(lambda*c.weights[g])-1) / c.curvatures[g]
		}
	}
	linalg.Scale(lambda, continued)
	c.history = pushNewest(c.history, continued, maxExtrapolationPoints)
}

// evaluate moves to the given variances. The ridge solution is Γ_g = η·D_g, for the negative gradient D.
func (c *groupClass) evaluate(variances []float64, lambda float64, workspace *ridgeWorkspace) {
	for g, rows := range c.groups {
		for _, i := range rows {
			c.rowVariances[i] = variances[g]
		}
	}
	loss, squaredGradients := c.system.solve(c.rowVariances, workspace)
	p := groupPoint{variances: variances, gradientNorms: make([]float64, len(c.groups)), value: loss}
	p.certificate = certificate{loss: loss, baseline: c.baseline}
	for g, rows := range c.groups {
		square := 0.0
		for _, i := range rows {
			square += squaredGradients[i]
		}
		p.gradientNorms[g] = math.Sqrt(square)
		p.certificate.dualNorm = max(p.certificate.dualNorm, p.gradientNorms[g]/c.weights[g])
		threshold := lambda * c.weights[g]
		p.violation = max(p.violation, p.gradientNorms[g]/threshold-1)
		if variance := variances[g]; variance > 0 {
			p.violation = max(p.violation, 1-p.gradientNorms[g]/threshold)
			p.value += variance * (square + threshold*threshold) / 2
			p.certificate.norm += c.weights[g] * variance * p.gradientNorms[g]
			p.certificate.alignment += variance * square
		}
	}
	c.groupPoint = p
}

func (s *groupNewton) getEstimate(int) estimate { return s }

// listNonzeroRows returns the rows that have a positive variance and a nonzero gradient.
func (c *groupClass) listNonzeroRows(form quadraticForm) (rows []int32) {
	for i, variance := range c.rowVariances {
		if variance > 0 && form.getGramDiagonal(i) > 0 {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

func (s *groupNewton) countNonzeros() (count int) {
	for _, class := range s.classes {
		count += len(class.listNonzeroRows(s.form)) * len(class.columns)
		for _, j := range class.columns {
			for _, i := range s.form.getUnpenalized(j) {
				if class.rowVariances[i] > 0 && s.form.getGramDiagonal(int(i)) > 0 {
					count--
				}
			}
		}
	}
	return count
}

func (s *groupNewton) buildColumns() []Column {
	const panelWidth = 256 // limits the dense temporary
	_, columnCount := s.form.Dims()
	columns := make([]Column, columnCount)
	var buffer []float64
	for _, class := range s.classes {
		rows := class.listNonzeroRows(s.form)
		for from := 0; from < len(class.columns) && len(rows) > 0; from += panelWidth {
			equations := class.columns[from:min(from+panelWidth, len(class.columns))]
			panel := reshape(&buffer, len(rows), len(equations))
			class.system.gatherGradient(panel, rows, from)
			for k, i := range rows {
				linalg.Scale(class.rowVariances[i], panel.Row(k))
			}
			for l, j := range equations {
				for _, i := range s.form.getUnpenalized(j) {
					if k, found := slices.BinarySearch(rows, i); found {
						panel.Set(k, l, 0) // removes the rounding error
					}
				}
			}
			for l, column := range buildSparseColumns(panel, rows) {
				columns[equations[l]] = column
			}
		}
	}
	return columns
}

func (s *groupNewton) getDense(rows, cols int) linalg.Matrix {
	return scatterColumns(s.buildColumns(), rows, cols)
}
