package solve

import (
	"slices"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// anderson accelerates a fixed-point iteration x ← x + residual(x) on a list of matrices. The next iterate is the
// affine combination of the last few plain steps' results whose combined residual is smallest (Walker and Ni, 2011).
// If a combination increases the residual, the iteration resumes from the plain step before it.
type anderson struct {
	depth    int             // the maximum number of steps combined
	history  []*andersonStep // oldest first
	recycled []*andersonStep
}

// andersonStep is one plain step.
type andersonStep struct {
	results, residuals []linalg.Matrix
	products           []float64 // of its residual with those of the earlier steps in the history, and with itself
}

func (s *andersonStep) getSquaredNorm() float64 { return s.products[len(s.products)-1] }

// reset discards the history, as a change of the iteration requires.
func (a *anderson) reset() {
	a.recycled = append(a.recycled, a.history...)
	a.history = a.history[:0]
}

// advance moves x to the next iterate, given its residual, which it replaces with the step taken.
// weights multiplies each matrix's squared norm.
func (a *anderson) advance(x, residuals []linalg.Matrix, weights []float64) {
	const maxSquaredIncrease = 2 // of the residual's norm
	if a.depth < 2 {
		for i := range x {
			addScaled(x[i], x[i], 1, residuals[i])
		}
		return
	}
	a.record(x, residuals, weights)
	count := len(a.history)
	if count > 2 && !(a.history[count-1].getSquaredNorm() <= maxSquaredIncrease*a.history[count-2].getSquaredNorm()) {
		coefficients := make([]float64, count)
		coefficients[count-2] = 1
		a.combine(x, residuals, coefficients)
		a.reset()
		return
	}
	a.combine(x, residuals, a.computeCoefficients())
}

// record appends the plain step from x to the history.
func (a *anderson) record(x, residuals []linalg.Matrix, weights []float64) {
	if len(a.history) == a.depth {
		a.recycled = append(a.recycled, a.history[0])
		a.history = slices.Delete(a.history, 0, 1)
		for _, step := range a.history {
			step.products = step.products[1:]
		}
	}
	newest := a.allocateStep(x)
	a.history = append(a.history, newest)
	newest.products = make([]float64, len(a.history))
	for i, residual := range residuals {
		for _, products := range bands.Map(residual.Rows, residual.Cols, func(from, to int) []float64 {
			products := make([]float64, len(a.history))
			for r := from; r < to; r++ {
				copy(newest.residuals[i].Row(r), residual.Row(r))
				copy(newest.results[i].Row(r), x[i].Row(r))
				linalg.Axpy(1, residual.Row(r), newest.results[i].Row(r))
				for k, step := range a.history {
					products[k] += linalg.Dot(residual.Row(r), step.residuals[i].Row(r))
				}
			}
			return products
		}) {
			linalg.Axpy(weights[i], products, newest.products)
		}
	}
}

func (a *anderson) allocateStep(shapes []linalg.Matrix) *andersonStep {
	if last := len(a.recycled) - 1; last >= 0 {
		step := a.recycled[last]
		a.recycled = a.recycled[:last]
		return step
	}
	step := &andersonStep{}
	for _, shape := range shapes {
		step.results = append(step.results, linalg.New(shape.Rows, shape.Cols))
		step.residuals = append(step.residuals, linalg.New(shape.Rows, shape.Cols))
	}
	return step
}

// computeCoefficients solves the least-squares problem in the differences from the newest residual.
// Its regularization favors the plain step.
func (a *anderson) computeCoefficients() []float64 {
	const regularization = 1e-9 // relative to the residuals' squared norms
	last := len(a.history) - 1
	newest := a.history[last].products
	system, coefficients := linalg.New(last, last), make([]float64, last+1)
	for k := range last {
		for l, product := range a.history[k].products {
			system.Set(l, k, newest[last]-newest[k]-newest[l]+product)
		}
		system.Row(k)[k] += regularization * (newest[last] + a.history[k].getSquaredNorm())
		coefficients[k] = newest[last] - newest[k]
	}
	linalg.Cholesky(system, 0)
	linalg.SolveFactored(system, viewAsColumn(coefficients[:last]))
	coefficients[last] = 1
	for _, coefficient := range coefficients[:last] {
		coefficients[last] -= coefficient
	}
	return coefficients
}

// combine moves x to a combination of the history's results, and sets steps to the displacement.
func (a *anderson) combine(x, steps []linalg.Matrix, coefficients []float64) {
	for i := range x {
		bands.Each(x[i].Rows, x[i].Cols, func(r int) {
			row, step := x[i].Row(r), steps[i].Row(r)
			copy(step, row)
			clear(row)
			for k, coefficient := range coefficients {
				linalg.Axpy(coefficient, a.history[k].results[i].Row(r), row)
			}
			linalg.Scale(-1, step)
			linalg.Axpy(1, row, step)
		})
	}
}
