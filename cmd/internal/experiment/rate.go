package experiment

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/regress"
)

// sweep is a panel of final error against ω/√n: one family, with a line for each size.
type sweep struct {
	family
	sizes, rows []int
}

func runVARRate(ctx context.Context, seed uint64) (*Result, error) {
	return runRate(ctx, seed, "VAR", listSweeps(newVARFamily, 4000))
}

func runRegressionRate(ctx context.Context, seed uint64) (*Result, error) {
	return runRate(ctx, seed, "Multi-task regression", listSweeps(newRegressionFamily, 1000))
}

// listSweeps returns a sweep for each structure, whose rows double from n.
func listSweeps(newFamily func(regress.Structure) family, n int) (sweeps []sweep) {
	for _, s := range structures {
		sweeps = append(sweeps, sweep{newFamily(s), []int{30, 60, 120}, []int{n, 2 * n, 4 * n, 8 * n, 16 * n, 32 * n}})
	}
	return sweeps
}

func runCovarianceRate(ctx context.Context, seed uint64) (*Result, error) {
	return runRate(ctx, seed, "Robust PCA", []sweep{{newCovarianceFamily(), []int{50, 100, 200, 400}, []int{4000, 16_000, 64_000, 256_000, 1_024_000}}})
}

func runRate(ctx context.Context, seed uint64, title string, sweeps []sweep) (*Result, error) {
	result, points := &Result{}, newTable("structure", "d", "n", "width", "error")
	grid := plot.Grid{Title: title + ": the final error follows ω/√n"}
	for _, panel := range sweeps {
		curves, err := panel.run(ctx, seed)
		if err != nil {
			return nil, err
		}
		chart := plot.Chart{Title: panel.name, X: plot.Axis{Title: "ω/√n", Log: true}, Y: plot.Axis{Title: "error", Log: true}}
		for _, c := range curves {
			size := fmt.Sprintf("d = %d", c.d)
			chart.Series = append(chart.Series, plot.Series{Name: size, X: c.getErrorScales(), Y: c.errors, Style: plot.LinePoints})
			for k, e := range c.errors {
				points.add(panel.name, float64(c.d), c.rows[k], c.width, e)
			}
			result.Findings = append(result.Findings,
				Finding{panel.name + ", " + size, "slope of log error on log n", fitLogSlope(c.rows, c.errors), "-0.5"},
				Finding{panel.name + ", " + size, "error·√n/ω", c.estimateConstant(), "the same at every d"})
		}
		grid.Panels = append(grid.Panels, chart)
	}
	result.Table, result.Figure = points.toFileTable(), grid
	return result, nil
}

// curve is the final error of one problem at each number of rows.
type curve struct {
	d            int
	width        float64
	rows, errors []float64
}

// getErrorScales returns ω/√n at each number of rows.
func (c curve) getErrorScales() (scales []float64) {
	for _, rows := range c.rows {
		scales = append(scales, c.width/math.Sqrt(rows))
	}
	return scales
}

// estimateConstant returns the mean of the error over ω/√n.
func (c curve) estimateConstant() float64 {
	ratios := c.getErrorScales()
	return floats.Sum(floats.DivTo(ratios, c.errors, ratios)) / float64(len(ratios))
}

func (s sweep) run(ctx context.Context, seed uint64) (curves []curve, err error) {
	for _, d := range s.sizes {
		p, err := s.buildProblem(d, seed)
		if err != nil {
			return nil, err
		}
		c := curve{d: d, rows: make([]float64, len(s.rows)), errors: make([]float64, len(s.rows))}
		if c.width, err = p.computeWidth(ctx, seed); err != nil {
			return nil, err
		}
		err = parallel.Try(ctx, len(s.rows), func(_, k int) (err error) {
			c.rows[k] = float64(s.rows[k])
			c.errors[k], err = p.measureFinalError(ctx, s.rows[k], deriveSeed(seed, k))
			return err
		})
		if err != nil {
			return nil, err
		}
		curves = append(curves, c)
	}
	return curves, nil
}

// measureFinalError returns the error at the optimum for one sample.
func (p *problem) measureFinalError(ctx context.Context, rows int, seed uint64) (float64, error) {
	loss, err := p.draw(ctx, rows, seed)
	if err != nil {
		return 0, err
	}
	optimum, err := p.findOptimum(ctx, loss, 1e-6)
	if err != nil {
		return 0, err
	}
	return computeDistance(optimum, p.listTrueParts()), nil
}
