package regress

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/varfit/varfit/solve"
)

// Grid is the lambdas of a path: one geometric sequence for all equations, down from the smallest
// lambda that leaves every penalized coefficient zero. With two parts, each descends from its own.
type Grid struct {
	Count            int     // 0 is 50
	MinRatio         float64 // of the last lambda to the first; 0 is 0.01, or 0.05 with more predictors than rows
	KeepCoefficients bool    // return the coefficients at every lambda
}

const (
	defaultLambdaCount  = 50
	defaultMinRatio     = 0.01
	defaultWideMinRatio = 0.05 // with more predictors than rows, smaller lambdas only interpolate
)

// PathPoint is the convex estimate at one lambda of a path.
type PathPoint struct {
	Lambda       []float64 // one for each part
	Nonzeros     int       // penalized coefficients outside the low-rank part
	Rank         int
	Objective    float64       // in scaled units, unless plain
	Gap          float64       // relative; the worst equation's, where the problem separates
	Coefficients *Coefficients // nil unless Grid.KeepCoefficients
}

// Path fits the design along a grid of lambdas, starting each fit from the last. Nothing is
// validated or relaxed, so a point equals FitDesign's result at its lambda. It fails as Fit does.
func Path(ctx context.Context, d Design, o Options, g Grid) ([]PathPoint, error) {
	if err := o.CheckPath(g); err != nil {
		return nil, err
	}
	o = o.withDefaults()
	s := o.toSettings(d.Lags)
	s.Structure, s.Tolerance = cmp.Or(s.Structure, Sparse), cmp.Or(s.Tolerance, solve.PathTolerance)
	if err := d.check(s); err != nil {
		return nil, err
	}
	p, err := newProblem(ctx, d, o.Plain)
	if err != nil {
		return nil, err
	}
	f, err := p.newFullFold(ctx)
	if err != nil {
		return nil, err
	}
	if g.MinRatio == 0 {
		g.MinRatio = defaultMinRatio
		if d.Predictors() > d.Rows {
			g.MinRatio = defaultWideMinRatio
		}
	}
	if s.usesLasso() && !s.PGD {
		return f.solveLassoPath(ctx, s, g, o.Progress)
	}
	return f.solveConvexPath(ctx, s, g, o.Progress)
}

// CheckPath is Check for the options and the grid of a path.
func (o Options) CheckPath(g Grid) error {
	const maxLambdaCount = 10_000
	switch field, values := o.getRegularization(); {
	case len(values) > 0:
		return newOptionError(field, formatValues(values), "must be unset for a path, which has its own grid of lambdas")
	case o.Relax != nil:
		return newOptionError("Relax", *o.Relax, "must be unset for a path")
	case o.Structure.isKnown() && o.Structure.CountParts() == 0:
		return newOptionError("Structure", o.Structure, "must have a penalty for a path")
	case g.Count < 0 || g.Count > maxLambdaCount:
		return newOptionError("Count", g.Count, "must be between 1 and %d", maxLambdaCount)
	case !(g.MinRatio >= 0 && g.MinRatio < 1):
		return newOptionError("MinRatio", g.MinRatio, "must be above 0 and below 1")
	}
	return o.Check()
}

// newPoints returns the path's points with their lambdas.
func (g Grid) newPoints(lambdaMax ...float64) ([]PathPoint, error) {
	if !(slices.Min(lambdaMax) > 0) {
		return nil, errors.New("there is no path: no penalized predictor is correlated with any response")
	}
	points := make([]PathPoint, cmp.Or(g.Count, defaultLambdaCount))
	for k := range points {
		points[k].Lambda = scaleValues(lambdaMax, math.Pow(g.MinRatio, float64(k)/float64(max(1, len(points)-1))))
	}
	return points, nil
}

func (f *fold) solveLassoPath(ctx context.Context, s Settings, g Grid, progress func(string, int, int)) ([]PathPoint, error) {
	l := f.getLosses(s.Lags)
	lambdaMax, err := f.computeLambdaMax(ctx, s, l)
	if err != nil {
		return nil, err
	}
	points, err := g.newPoints(lambdaMax)
	if err != nil {
		return nil, err
	}
	lasso, l1Share := f.newLasso(s)
	d, lambdas, columns := len(f.responses), make([]float64, len(points)), make([][]solve.Column, len(points))
	for k, point := range points {
		lambdas[k] = l1Share * point.Lambda[0]
		if g.KeepCoefficients {
			columns[k] = make([]solve.Column, d)
		}
	}
	type equationSummary struct {
		nonzeros       int
		objective, gap float64
	}
	summaries := make([]equationSummary, d*len(points))
	var done atomic.Int64
	err = l.solvePath(ctx, lasso, lambdas, func(p solve.Point) {
		summaries[p.Equation*len(points)+p.Step] = equationSummary{p.Nonzeros, p.Loss + lambdas[p.Step]*p.Size, p.Gap}
		if g.KeepCoefficients {
			columns[p.Step][p.Equation] = p.Column()
		}
		if p.Step == len(points)-1 {
			progress("path", int(done.Add(1)), d)
		}
	})
	if err != nil {
		return nil, err
	}
	for k, t := range summaries {
		point := &points[k%len(points)]
		point.Nonzeros, point.Objective, point.Gap = point.Nonzeros+t.nonzeros, point.Objective+t.objective, max(point.Gap, t.gap)
	}
	for k := 0; g.KeepCoefficients && k < len(points); k++ {
		points[k].Coefficients = new(f.unscaleCoefficients(estimate{columns: columns[k]}))
	}
	return points, nil
}

func (f *fold) solveConvexPath(ctx context.Context, s Settings, g Grid, progress func(string, int, int)) ([]PathPoint, error) {
	solver, err := f.newConvexSolver(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	points, err := g.newPoints(solver.computeLambdaMax()...)
	if err != nil {
		return nil, err
	}
	for k := range points {
		point := &points[k]
		s.Lambda = point.Lambda
		summary, err := solver.solveAt(ctx, s)
		if err != nil {
			return nil, err
		}
		point.Nonzeros, point.Rank, point.Objective, point.Gap = summary.NonzeroCount, summary.Rank, summary.Objective, summary.Gap
		if g.KeepCoefficients {
			point.Coefficients = new(f.unscaleCoefficients(solver.extractEstimate(summary)))
		}
		progress("path", k+1, len(points))
	}
	return points, nil
}
