package solve

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/parallel"
)

// Lasso minimizes f(Γ) + λ Σ w_i (|Γ_ij| + Ridge·Γ_ij²/2), one equation at a time on every core.
//
// Each equation keeps a working set of predictors. It solves on that set, by
// coordinate sweeps in single precision or, where those are slow, by exact Newton steps; then
// one gradient over all predictors either certifies the answer by its duality
// gap or identifies the KKT violators to add.
type Lasso struct {
	Loss        Separable
	Weights     []float64                  // positive, one a predictor; +Inf excludes it; nil is all ones
	Ridge       float64                    // the elastic net's share; 0 is the lasso
	Unpenalized func(equation int) []int32 // an equation's unpenalized predictors, whatever their weights; nil for none
	Equations   []int                      // those to solve; nil for all
	Start       []Column                   // starting coefficients, by equation; nil for zero
	Tolerance   float64                    // on each equation's gap over its objective; 0 is FitTolerance
}

// InfiniteLambda is a lambda so large that only the unpenalized predictors are fitted. A Point's Dual there is
// the smallest lambda at which the same holds.
const InfiniteLambda = 1e150

// Point is one equation's solution at one lambda. It is valid only during the visit.
type Point struct {
	Equation, Step int     // the response, and the position among the lambdas
	Loss           float64 // with the ridge term
	Size           float64 // Σ w_i·|Γ_ij| over the penalized predictors
	Nonzeros       int     // among the penalized predictors
	Dual           float64 // the largest |gradient|/weight
	Gap            float64 // relative to the objective, Loss + λ·Size

	state *equation
}

// Column returns a copy of the nonzero coefficients, unpenalized ones included, in no particular order.
func (p Point) Column() Column {
	return compressColumn(p.state.index, p.state.value)
}

// lassoRun is a Lasso with its defaults filled in.
type lassoRun struct {
	Lasso
	weights, inverseWeights []float64
	tolerance               float64
	single                  *singleGram // nil unless the path uses one
}

// maxRounds bounds the gradients that one equation may take at one lambda.
const maxRounds = 300

// Path solves at each of the positive lambdas in turn, starting each from the last, and calls
// visit with every solution. Visits to one equation come in order; those to different equations
// run concurrently. It fails on bad arguments, on cancellation, or with a *ConvergenceError.
func (l Lasso) Path(ctx context.Context, lambdas []float64, visit func(Point)) error {
	for _, lambda := range lambdas {
		if !(lambda > 0 && lambda <= InfiniteLambda) {
			return fmt.Errorf("a lambda is %g; the lasso needs positive, finite lambdas", lambda)
		}
	}
	return l.forEachBatch(ctx, len(lambdas), func(w *lassoWorker, batch []*equation) error {
		for step, lambda := range lambdas {
			if err := w.solve(ctx, batch, lambda); err != nil {
				return err
			}
			for _, e := range batch {
				visit(e.getPoint(step))
			}
		}
		return nil
	})
}

// forEachBatch assigns the equations, at their starting coefficients, to workers on every core.
func (l Lasso) forEachBatch(ctx context.Context, pathLength int, work func(*lassoWorker, []*equation) error) error {
	run, err := l.prepare()
	if err != nil {
		return err
	}
	run.single = run.newSingleGram(pathLength)
	batches := slices.Collect(slices.Chunk(run.Equations, l.Loss.getLassoBatchSize(len(run.Equations))))
	workers := make([]lassoWorker, parallel.Workers(len(batches)))
	return parallel.Try(ctx, len(batches), func(worker, b int) error {
		return work(&workers[worker], workers[worker].start(run, batches[b]))
	})
}

// Solve returns the coefficients at one lambda, by equation, and the worst relative gap.
func (l Lasso) Solve(ctx context.Context, lambda float64) (columns []Column, gap float64, err error) {
	if l.Loss == nil {
		return nil, 0, errEmpty
	}
	_, d := l.Loss.Dims()
	columns, gaps := make([]Column, d), make([]float64, d)
	err = l.Path(ctx, []float64{lambda}, func(p Point) { columns[p.Equation], gaps[p.Equation] = p.Column(), p.Gap })
	return columns, slices.Max(gaps), err
}

func (l Lasso) prepare() (*lassoRun, error) {
	if l.Loss == nil {
		return nil, errEmpty
	}
	m, d := l.Loss.Dims()
	run := &lassoRun{Lasso: l, weights: l.Weights, inverseWeights: make([]float64, m), tolerance: cmp.Or(l.Tolerance, FitTolerance)}
	if l.Weights == nil {
		run.weights = slices.Repeat([]float64{1}, m)
	}
	if len(run.weights) != m || l.Start != nil && len(l.Start) != d {
		return nil, fmt.Errorf("the loss has %d predictors and %d equations, but there are %d weights and %d starts", m, d, len(run.weights), len(l.Start))
	}
	if !(run.tolerance > 0 && run.tolerance < 1) {
		return nil, &option.Error{Field: "Tolerance", Value: l.Tolerance, Constraint: "must be between 0 and 1"}
	}
	if !isFiniteNonnegative(l.Ridge) {
		return nil, &option.Error{Field: "Ridge", Value: l.Ridge, Constraint: finiteNonnegative}
	}
	for i, w := range run.weights {
		if !(w > 0) {
			return nil, fmt.Errorf("predictor %d has weight %g; it must be positive, or the predictor listed in Unpenalized", i, w)
		}
		run.inverseWeights[i] = 1 / w
	}
	if l.Equations == nil {
		run.Equations = list.Range(0, d)
	}
	return run, run.checkIndices()
}

// checkIndices fails unless the equations to solve, their unpenalized predictors and their starts are within the loss's shape.
func (l Lasso) checkIndices() error {
	predictorCount, equationCount := l.Loss.Dims()
	isOutOfRange := func(i int32) bool { return i < 0 || int(i) >= predictorCount }
	for _, j := range l.Equations {
		switch {
		case j < 0 || j >= equationCount:
			return fmt.Errorf("equation %d is out of range: the loss has %d", j, equationCount)
		case l.Unpenalized != nil && slices.ContainsFunc(l.Unpenalized(j), isOutOfRange):
			return fmt.Errorf("equation %d's unpenalized predictors are %v; they must be between 0 and %d", j, l.Unpenalized(j), predictorCount-1)
		case l.Start != nil && (len(l.Start[j].Index) != len(l.Start[j].Value) || slices.ContainsFunc(l.Start[j].Index, isOutOfRange)):
			return fmt.Errorf("equation %d's start must have one value for each index, and indices between 0 and %d", j, predictorCount-1)
		}
	}
	return nil
}

// lassoWorker takes a batch of equations along the path in step, so that they share gradient passes.
type lassoWorker struct {
	scratch            scratch
	equations, pending []*equation
}

func (w *lassoWorker) start(run *lassoRun, ids []int) []*equation {
	for len(w.equations) < len(ids) {
		w.equations = append(w.equations, &equation{lassoRun: run, scratch: &w.scratch})
	}
	batch := w.equations[:len(ids)]
	for k, e := range batch {
		e.start(ids[k])
	}
	w.evaluate(batch)
	return batch
}

func (w *lassoWorker) evaluate(equations []*equation) {
	equations[0].Loss.evaluateEquations(equations, &w.scratch)
	for _, e := range equations {
		e.completeEvaluation(e.ridge)
	}
}

func (w *lassoWorker) solve(ctx context.Context, batch []*equation, lambda float64) error {
	w.pending = w.pending[:0]
	for _, e := range batch {
		if !e.beginLambda(lambda) {
			w.pending = append(w.pending, e)
		}
	}
	for len(w.pending) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.evaluate(w.pending)
		w.pending = slices.DeleteFunc(w.pending, (*equation).isSolved)
		for _, e := range w.pending {
			if e.roundCount == maxRounds {
				return &ConvergenceError{Gap: e.getPoint(0).Gap, Tolerance: e.tolerance, Iterations: e.roundCount}
			}
			e.runRound(e.gradient)
		}
	}
	return nil
}

func (e *equation) getPoint(step int) Point {
	return Point{
		Equation: e.id, Step: step, Loss: e.loss, Size: e.norm, Nonzeros: e.nonzeroCount,
		Dual: e.dualNorm, Gap: e.computePenalizedGap(e.lambda), state: e,
	}
}
