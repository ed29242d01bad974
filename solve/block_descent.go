package solve

import (
	"cmp"
	"context"
	"slices"

	"github.com/varfit/varfit/internal/nested"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/norm"
)

// blockDescent solves a group or hierarchical norm whose groups lie within one equation, one equation at a time
// on every core. A round solves on a working set of groups (see blockProblem). One gradient over all predictors
// then either certifies the equation by its duality gap or identifies the KKT violators to add.
type blockDescent struct {
	form      quadraticForm
	chains    []descentChain
	chainOf   []int32 // by predictor
	levelOf   []int32
	maxLength int // of a chain

	solutions, previous []Column
	pastLambdas         []float64 // at those two, newest first
	workers             []*descentWorker
}

type descentChain struct {
	rows   []int32
	levels nested.Levels
	weight float64
}

func newBlockDescent(form quadraticForm, chains []norm.Chain) *blockDescent {
	rowCount, columnCount := form.Dims()
	s := &blockDescent{form: form, chainOf: make([]int32, rowCount), levelOf: make([]int32, rowCount)}
	s.solutions, s.previous = make([]Column, columnCount), make([]Column, columnCount)
	for index, chain := range chains {
		converted := descentChain{levels: append(slices.Clip(chain.LevelStarts), len(chain.Rows)), weight: chain.Weight}
		for level := range converted.levels.Count() {
			for _, i := range chain.Rows[converted.levels[level]:converted.levels[level+1]] {
				converted.rows = append(converted.rows, int32(i))
				s.chainOf[i], s.levelOf[i] = int32(index), int32(level)
			}
		}
		s.chains = append(s.chains, converted)
		s.maxLength = max(s.maxLength, len(chain.Rows))
	}
	return s
}

func (s *blockDescent) getEstimate(int) estimate { return sparseEstimate(s.solutions) }

// descentTask is the problem at one λ.
type descentTask struct {
	lambda, tolerance float64
	roundLimit        int
	weights           []float64 // of the last solutions in the start
	certificates      []certificate
}

// maxDescentRounds is several times the rounds that doubling the working set takes.
const maxDescentRounds = 100

func (s *blockDescent) solvePenalized(ctx context.Context, lambda, tolerance float64, iterationLimit int) (total certificate, iterations int, err error) {
	task := descentTask{lambda, tolerance, iterationLimit, nil, make([]certificate, len(s.solutions))}
	if s.pastLambdas != nil {
		task.weights = computeExtrapolationWeights(s.pastLambdas, lambda)
	}
	s.pastLambdas = pushNewest(s.pastLambdas, lambda, 2)
	batchSize := s.form.getBatchSize()
	roundCounts := make([]int, (len(s.solutions)+batchSize-1)/batchSize)
	for len(s.workers) < parallel.Workers(len(roundCounts)) {
		s.workers = append(s.workers, newDescentWorker(s))
	}
	err = parallel.Try(ctx, len(roundCounts), func(worker, batch int) (err error) {
		roundCounts[batch], err = s.workers[worker].solveBatch(ctx, task, batch*batchSize, min((batch+1)*batchSize, len(s.solutions)))
		return err
	})
	for _, c := range task.certificates {
		total.add(c)
	}
	return total, slices.Max(roundCounts), err
}

// descentWorker is one worker's memory.
type descentWorker struct {
	*blockDescent
	scratch   scratch
	problem   blockProblem
	gradients []float64

	dense           []float64 // an equation's coefficients; zero between uses
	levelCounts     []int32   // by chain, the levels in the working set; zero between uses
	members         []int32   // the chains in the working set
	violators       []violator
	entries, square []float64 // of one chain
}

// violator is a chain whose working set has to grow.
type violator struct {
	chain, levelCount int32
	violation         float64
}

func newDescentWorker(s *blockDescent) *descentWorker {
	return &descentWorker{
		blockDescent: s, dense: make([]float64, len(s.chainOf)), levelCounts: make([]int32, len(s.chains)),
		entries: make([]float64, s.maxLength), square: make([]float64, s.maxLength),
	}
}

// solveBatch solves equations from to to-1, which share their gradient passes, and returns the number of passes.
func (w *descentWorker) solveBatch(ctx context.Context, task descentTask, from, to int) (rounds int, err error) {
	var pending []int
	for j := from; j < to; j++ {
		w.extrapolate(j, task.weights)
		pending = append(pending, j)
	}
	columns, losses := make([]Column, len(pending)), make([]float64, len(pending))
	for ; len(pending) > 0; rounds++ {
		if err := ctx.Err(); err != nil {
			return rounds, err
		}
		if rounds == maxDescentRounds {
			return rounds, errStalled
		}
		for k, j := range pending {
			columns[k] = w.solutions[j]
		}
		gradients := reshape(&w.gradients, len(pending), len(w.dense))
		w.form.computeGradients(gradients, losses, pending, columns, &w.scratch)
		unsolved := pending[:0]
		for k, j := range pending {
			if !w.runRound(task, j, gradients.Row(k), losses[k], rounds+1 >= task.roundLimit) {
				unsolved = append(unsolved, j)
			}
		}
		pending = unsolved
	}
	return rounds, nil
}

// extrapolate continues the line through equation j's last two solutions, on the support of the last.
func (w *descentWorker) extrapolate(j int, weights []float64) {
	last, before := w.solutions[j], w.previous[j]
	start := Column{slices.Clone(last.Index), slices.Clone(last.Value)}
	if len(weights) == 2 {
		w.scatter(before)
		for k, i := range start.Index {
			start.Value[k] = weights[0]*start.Value[k] + weights[1]*w.dense[i]
		}
		w.clearDense(before)
	}
	w.solutions[j], w.previous[j] = start, last
}

func (w *descentWorker) scatter(column Column) {
	for k, i := range column.Index {
		w.dense[i] = column.Value[k]
	}
}

func (w *descentWorker) clearDense(column Column) {
	for _, i := range column.Index {
		w.dense[i] = 0
	}
}

// runRound certifies equation j, given its negative gradient and loss, and reports whether it is finished.
// Otherwise it solves on a new working set.
func (w *descentWorker) runRound(task descentTask, j int, gradient []float64, loss float64, isLast bool) (finished bool) {
	column := w.solutions[j]
	unpenalized := w.form.getUnpenalized(j)
	for _, i := range unpenalized {
		gradient[i] = 0 // removes the rounding error
	}
	w.loadSupport(column)
	defer w.unloadWorkingSet(column)
	c := certificate{loss: loss, baseline: w.form.getBaseline(j), alignment: column.dot(gradient), norm: w.computeNorm()}
	c.dualNorm = w.findViolators(gradient, task.lambda)
	task.certificates[j] = c
	if isLast || c.certifiesSubproblem(task.lambda, task.tolerance) {
		return true
	}
	w.admitViolators()

	p := &w.problem
	p.reset(c, task.lambda, task.tolerance)
	for _, index := range w.members {
		chain := w.chains[index]
		levels := chain.levels[:w.levelCounts[index]+1]
		p.addBlock(chain.rows[:levels.CountEntries()], levels, chain.weight)
	}
	p.load(w.dense, gradient)
	w.form.gatherHessian(p.hessian, j, p.indices, &w.scratch)
	p.clearRows(unpenalized)
	p.solve()
	w.solutions[j] = compressColumn(p.indices, p.x)
	return false
}

// loadSupport makes the column's support the working set.
func (w *descentWorker) loadSupport(column Column) {
	w.scatter(column)
	w.members = w.members[:0]
	for _, i := range column.Index {
		w.extendWorkingSet(w.chainOf[i], w.levelOf[i]+1)
	}
}

func (w *descentWorker) extendWorkingSet(chain, levelCount int32) {
	if w.levelCounts[chain] == 0 {
		w.members = append(w.members, chain)
	}
	w.levelCounts[chain] = max(w.levelCounts[chain], levelCount)
}

func (w *descentWorker) unloadWorkingSet(column Column) {
	w.clearDense(column)
	for _, chain := range w.members {
		w.levelCounts[chain] = 0
	}
}

func (w *descentWorker) computeNorm() (sum float64) {
	for _, index := range w.members {
		chain := &w.chains[index]
		levels := chain.levels[:w.levelCounts[index]+1]
		gatherEntries(w.entries, w.dense, chain.rows[:levels.CountEntries()])
		sum += chain.weight * levels.ComputeNorm(w.entries)
	}
	return sum
}

// findViolators lists the chains whose levels outside the working set violate the KKT conditions, or nearly do.
// It returns the gradient's dual norm.
func (w *descentWorker) findViolators(gradient []float64, lambda float64) (dualNorm float64) {
	w.violators = w.violators[:0]
	threshold := admissionShare * lambda
	for index := range w.chains {
		chain := &w.chains[index]
		total := 0.0
		for _, i := range chain.rows {
			total += gradient[i] * gradient[i]
		}
		if bound := chain.weight * min(dualNorm, threshold); total <= bound*bound {
			continue
		}
		gatherEntries(w.entries, gradient, chain.rows)
		squares := chain.levels.SumSquares(w.square, w.entries)
		if bound := chain.weight * dualNorm; total > bound*bound {
			dualNorm = max(dualNorm, nested.ComputeDualNorm(squares, 1, bound)/chain.weight)
		}
		included := w.levelCounts[index]
		if count, length := nested.CountSurvivingLevels(squares[included:], chain.weight*threshold); count > 0 {
			w.violators = append(w.violators, violator{int32(index), included + int32(count), length / chain.weight})
		}
	}
	return dualNorm
}

// admitViolators adds the largest violators. It at most doubles the working set, because correlated
// predictors all violate the conditions until one of them enters.
func (w *descentWorker) admitViolators() {
	if limit := max(minAdmitted, len(w.members)); len(w.violators) > limit {
		slices.SortFunc(w.violators, func(a, b violator) int { return cmp.Compare(b.violation, a.violation) })
		w.violators = w.violators[:limit]
	}
	for _, v := range w.violators {
		w.extendWorkingSet(v.chain, v.levelCount)
	}
}
