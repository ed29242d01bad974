package experiment

import (
	"context"
	"fmt"
	"math"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/solve"
)

// convergenceCase is the paper's iteration on one problem, at several numbers of rows.
type convergenceCase struct {
	family
	d, iterations int
	rows          []int
}

func runVARConvergence(ctx context.Context, seed uint64) (*Result, error) {
	rowCounts := []int{2000, 20_000, 200_000}
	return runConvergence(ctx, seed, "VAR", []convergenceCase{
		{newVARFamily(regress.Sparse), 400, 60, []int{200, 2000, 20_000}},
		{newVARFamily(regress.Group), 50, 30, rowCounts},
		{newVARFamily(regress.LowRank), 50, 25, rowCounts},
		{newVARFamily(regress.SparseLowRank), 200, 80, []int{6000, 20_000, 60_000}},
	})
}

func runRegressionConvergence(ctx context.Context, seed uint64) (*Result, error) {
	rowCounts := []int{500, 5000, 50_000}
	return runConvergence(ctx, seed, "Multi-task regression", []convergenceCase{
		{newRegressionFamily(regress.Sparse), 200, 55, []int{200, 2000, 20_000}},
		{newRegressionFamily(regress.Group), 50, 25, rowCounts},
		{newRegressionFamily(regress.LowRank), 50, 25, rowCounts},
		{newRegressionFamily(regress.SparseLowRank), 200, 40, []int{2000, 6000, 20_000}},
	})
}

func runCovarianceConvergence(ctx context.Context, seed uint64) (*Result, error) {
	rows := []int{10_000, 1_000_000, 100_000_000}
	return runConvergence(ctx, seed, "Robust PCA", []convergenceCase{{newCovarianceFamily(), 100, 25, rows}, {newCovarianceFamily(), 600, 10, rows}})
}

// runConvergence draws two charts for each descent: the distance to the truth, and to the optimum.
func runConvergence(ctx context.Context, seed uint64, title string, cases []convergenceCase) (*Result, error) {
	const maxStatisticalError = 0.1 // above it, too few iterations precede it to estimate a rate
	result, points := &Result{}, newTable("structure", "d", "n", "iteration", "relative error", "relative distance to the optimum")
	grid := plot.Grid{Title: title + ": the paper's iteration, from zero", Columns: 2}
	for _, c := range cases {
		traces, bound, err := c.run(ctx, seed)
		if err != nil {
			return nil, err
		}
		name, iterations := fmt.Sprintf("%s, d = %d", c.name, c.d), plot.Axis{Title: "iteration", Whole: true}
		expected := fmt.Sprintf("at most %.3f at large n", bound)
		if c.hasTwoParts {
			expected += ", if the parts are incoherent"
		}
		toTruth := plot.Chart{Title: name + ": to the truth", X: iterations, Y: plot.Axis{Title: "relative error", Log: true}}
		toOptimum := plot.Chart{Title: "to the optimum", X: iterations, Y: plot.Axis{Title: "relative distance", Log: true}}
		for k, t := range traces {
			label := fmt.Sprintf("n = %d", c.rows[k])
			toTruth.Series = append(toTruth.Series, plot.Series{Name: label, Y: t.errors})
			toOptimum.Series = append(toOptimum.Series, plot.Series{Name: label, Y: t.distances})
			for iteration, e := range t.errors {
				points.add(c.name, float64(c.d), float64(c.rows[k]), float64(iteration), e, t.distances[iteration])
			}
			if t.statisticalError < maxStatisticalError {
				result.Findings = append(result.Findings, Finding{name + ", " + label, "contraction", t.measureContraction(), expected})
			}
		}
		grid.Panels = append(grid.Panels, toTruth, toOptimum)
	}
	result.Table, result.Figure = points.toFileTable(), grid
	return result, nil
}

// run returns a trace for each number of rows, and the theory's bound on the contraction.
func (c convergenceCase) run(ctx context.Context, seed uint64) (traces []trace, bound float64, err error) {
	p, err := c.buildProblem(c.d, seed)
	if err != nil {
		return nil, 0, err
	}
	theoretical, err := p.computeBound(ctx)
	if err != nil {
		return nil, 0, err
	}
	traces = make([]trace, len(c.rows))
	err = parallel.Try(ctx, len(traces), func(_, k int) error {
		loss, err := p.draw(ctx, c.rows[k], deriveSeed(seed, k))
		if err == nil {
			traces[k], err = p.traceIterates(ctx, loss, theoretical.step, c.iterations)
		}
		return err
	})
	return traces, theoretical.contraction, err
}

// trace follows the iterates from the start. Its figures are relative to those at the start.
type trace struct {
	errors           []float64 // to the truth
	distances        []float64 // to the optimum
	statisticalError float64   // the optimum's error
}

// traceIterates takes the paper's step, unless a small sample's Lipschitz constant requires a shorter one.
func (p *problem) traceIterates(ctx context.Context, loss solve.Loss, step float64, iterations int) (trace, error) {
	optimum, err := p.findOptimum(ctx, loss, 1e-10)
	if err != nil {
		return trace{}, err
	}
	iterates, err := solve.Iterates(loss, p.listConstraints(), solve.Options{Radii: true, Paper: true, Step: min(step, 1/loss.ComputeLipschitzConstant())})
	if err != nil {
		return trace{}, err
	}
	t := trace{[]float64{1}, []float64{1}, computeRelativeDistance(optimum, p.listTrueParts())}
	for iterate := range iterates {
		t.errors = append(t.errors, computeRelativeDistance(iterate.Parts, p.listTrueParts()))
		t.distances = append(t.distances, computeRelativeDistance(iterate.Parts, optimum))
		if iterate.Iteration == iterations || ctx.Err() != nil {
			break
		}
	}
	return t, ctx.Err()
}

// measureContraction returns the geometric mean ratio of successive errors, until the error is
// within twice the statistical error.
func (t trace) measureContraction() float64 {
	k := 1
	for k < len(t.errors)-1 && t.errors[k] > 2*t.statisticalError {
		k++
	}
	return math.Pow(t.errors[k], 1/float64(k))
}
