package solve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/norm"
)

func TestEveryIterationReachesTheOptimumInBothForms(t *testing.T) {
	r := drawFactorRegression(1, 80, 24, 14, 0.2)
	for name, structures := range buildStructures(24, 14) {
		t.Run(name, func(t *testing.T) {
			loss, parts := newMomentsLoss(t, r.x, r.y), r.buildParts(structures, 0.3)
			expected := r.mustBeOptimal(t, newDataLoss(t, r.x, r.y), parts, Options{})
			for _, o := range []Options{{}, {Paper: true}, {NoMomentum: true}, {Step: 1 / loss.ComputeLipschitzConstant()}} {
				r.mustBeOptimal(t, loss, parts, o)
				o.Radii = true
				actual := r.mustBeOptimal(t, loss, buildRadiusParts(parts, expected, 1), o)
				if !mat.EqualApprox(sumMatrices(actual.Parts), sumMatrices(expected.Parts), 1e-3) {
					t.Errorf("%+v: the radius and λ forms differ", o)
				}
			}
		})
	}
}

func TestRandomProblemsConverge(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		n, m, d := rapid.IntRange(1, 30).Draw(rt, "n"), rapid.IntRange(1, 12).Draw(rt, "m"), rapid.IntRange(1, 6).Draw(rt, "d")
		r := drawFactorRegression(rapid.Uint64().Draw(rt, "seed"), n, m, d, rapid.SampledFrom([]float64{0, 1, 10}).Draw(rt, "factor"))
		if m > 2 && rapid.Bool().Draw(rt, "a zero and a duplicate column") {
			r.x.SetCol(0, make([]float64, n))
			r.x.SetCol(1, mat.Col(nil, 2, r.x))
		}
		r.x.Scale(rapid.SampledFrom([]float64{1, 1e-6, 1e6}).Draw(rt, "scale"), r.x)
		name := rapid.SampledFrom([]string{"sparse", "lowrank", "source", "pair", "hierarchy", "sparse+lowrank", "lowrank+source"}).Draw(rt, "structure")
		parts := r.buildParts(buildStructures(m, d)[name], rapid.SampledFrom([]float64{0.01, 0.2, 0.9, 2}).Draw(rt, "share"))
		loss := newMomentsLoss(t, r.x, r.y)
		solution := r.mustBeOptimal(rt, loss, parts, Options{})
		r.mustBeOptimal(rt, loss, buildRadiusParts(parts, solution, rapid.SampledFrom([]float64{0, 0.5, 1, 100}).Draw(rt, "slack")), Options{Radii: true})
	})
}

// This size takes the partial SVD, the factored and sparse products, and the parallel passes.
func TestLargeFitIsFactoredSparseAndRepeatable(t *testing.T) {
	r := drawFactorRegression(2, 900, 230, 170, 0.1)
	parts := []Part{{Norm: norm.L1{}, Size: 0.1}, {Norm: norm.Nuclear{}, Size: 0.8}}
	loss := newMomentsLoss(t, r.x, r.y)
	solution := r.mustBeOptimal(t, loss, parts, Options{})
	r.mustBeOptimal(t, loss, buildRadiusParts(parts, solution, 0.9), Options{Radii: true})

	var low mat.Dense
	factors := solution.LowRank
	low.Product(factors.Left, mat.NewDiagDense(len(factors.Values), factors.Values), factors.Right.T())
	if !mat.EqualApprox(&low, solution.Parts[1], 1e-12) {
		t.Error("the factors are not the low-rank part")
	}
	if nonzeros := floats.Count(func(v float64) bool { return v != 0 }, solution.Parts[0].RawMatrix().Data); nonzeros > 230*170/20 {
		t.Errorf("the sparse part has %d nonzeros", nonzeros)
	}

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if again := mustMinimize(t, loss, parts, Options{}); !mat.Equal(sumMatrices(again.Parts), sumMatrices(solution.Parts)) {
		t.Error("one thread gives other bits")
	}
	parts[0].Start, parts[1].Start = solution.Parts[0], solution.Parts[1]
	if warm := r.mustBeOptimal(t, loss, parts, Options{}); warm.Iterations > solution.Iterations/2 {
		t.Errorf("a start at the optimum took %d iterations, and a cold one %d", warm.Iterations, solution.Iterations)
	}
}

// One singular value stands just above the threshold and a crowd just below it, so that rough SVD steps miss it.
func TestPartialSVDFindsNewSingularVector(t *testing.T) {
	const size = 120
	x, y := mat.NewDense(size, size, nil), mat.NewDense(size, size, nil)
	for i := range size {
		x.Set(i, i, 1)
		y.Set(i, i, 0.999)
	}
	y.Set(0, 0, 50)
	y.Set(size-1, size-1, 1.001)
	r := regression{x, y}
	solution := mustMinimize(t, newMomentsLoss(t, r.x, r.y), []Part{{Norm: norm.Nuclear{}, Size: 1.0 / size}}, Options{Tolerance: 1e-9})
	if !floats.EqualApprox(solution.LowRank.Values, []float64{49, 0.001}, 1e-6) {
		t.Errorf("singular values %v, expected 49 and 0.001", solution.LowRank.Values)
	}
}

func TestLambdaMaxGivesExactZero(t *testing.T) {
	r := drawFactorRegression(3, 40, 10, 6, 1)
	for name, structures := range buildStructures(10, 6) {
		solution := mustMinimize(t, newMomentsLoss(t, r.x, r.y), r.buildParts(structures, 1), Options{})
		if mat.Norm(sumMatrices(solution.Parts), 1) != 0 || solution.LowRank != nil || solution.Iterations != 1 {
			t.Errorf("%s: %+v", name, solution)
		}
	}
}

func TestSlackRadiusGivesLeastSquares(t *testing.T) {
	r := drawFactorRegression(4, 60, 8, 5, 1)
	var expected mat.Dense
	if err := expected.Solve(r.x, r.y); err != nil {
		t.Fatal(err)
	}
	for name, structures := range buildStructures(8, 5) {
		for size, radii := range map[float64]bool{0: false, 1e3: true, 1e15: true} {
			parts := r.buildParts(structures, 0)
			for i := range parts {
				parts[i].Size = size
			}
			if actual := mustMinimize(t, newMomentsLoss(t, r.x, r.y), parts, Options{Radii: radii}); !mat.EqualApprox(sumMatrices(actual.Parts), &expected, 1e-4) {
				t.Errorf("%s at %g is not least squares", name, size)
			}
		}
	}
}

// The elastic net is the lasso on data with √(λ(1−α)n)·I below X and zeros below Y.
func TestElasticNetIsALassoOnAugmentedData(t *testing.T) {
	const n, m, d, lambda = 20, 30, 4, 0.3
	r := drawFactorRegression(5, n, m, d, 1)
	for _, alpha := range []float64{0, 0.5, 0.999, 1} {
		var x, y mat.Dense
		x.Stack(r.x, mat.NewDiagDense(m, slices.Repeat([]float64{math.Sqrt(lambda * (1 - alpha) * n)}, m)))
		y.Stack(r.y, mat.NewDense(m, d, nil))
		expected := mustMinimize(t, newMomentsLoss(t, &x, &y), []Part{{Norm: norm.L1{}, Size: lambda * alpha * n / (n + m)}}, Options{Tolerance: 1e-10})

		loss, parts := newMomentsLoss(t, r.x, r.y), []Part{{Norm: norm.ElasticNet{Alpha: alpha}, Size: lambda}}
		actual := mustMinimize(t, loss, parts, Options{})
		if excess := 1 - expected.Objective*(n+m)/n/actual.Objective; excess < -1e-9 || excess > actual.Gap+1e-12 {
			t.Errorf("alpha %g: the objective is %g too high, and the gap says %g", alpha, excess, actual.Gap)
		}
		inBall := mustMinimize(t, loss, buildRadiusParts(parts, expected, 1), Options{Radii: true, Tolerance: 1e-10})
		if !mat.EqualApprox(inBall.Parts[0], expected.Parts[0], 1e-3) {
			t.Errorf("alpha %g: the radius form differs", alpha)
		}
	}
}

type proxOnly struct{ norm.Proxer }

type projectionOnly struct{ norm.Projector }

func TestStructuresWithoutADualStopOnTheResidual(t *testing.T) {
	r := drawFactorRegression(6, 50, 12, 5, 1)
	loss, parts := newMomentsLoss(t, r.x, r.y), []Part{{Norm: norm.L1{}, Size: 0.2}}
	expected := mustMinimize(t, loss, parts, Options{Tolerance: 1e-10})
	radius := norm.L1{}.Value(expected.Parts[0])
	for _, c := range []struct {
		part  Part
		radii bool
	}{
		{Part{Norm: proxOnly{norm.L1{}}, Size: 0.2}, false},
		{Part{Norm: proxOnly{norm.L1{}}, Size: radius}, true},
		{Part{Norm: projectionOnly{norm.L1{}}, Size: radius}, true},
	} {
		if actual := mustMinimize(t, loss, []Part{c.part}, Options{Radii: c.radii}); !mat.EqualApprox(actual.Parts[0], expected.Parts[0], 1e-5) {
			t.Errorf("%T, radii %v: another answer", c.part.Norm, c.radii)
		}
	}
}

func TestPaperIterationFollowsItsFormula(t *testing.T) {
	r := drawFactorRegression(7, 50, 9, 6, 0)
	parts := []Part{{Norm: norm.L1{}, Size: 3}, {Norm: norm.Nuclear{}, Size: 1}}
	iterates, err := Iterates(newMomentsLoss(t, r.x, r.y), parts, Options{Radii: true, Paper: true, Step: 0.2})
	if err != nil {
		t.Fatal(err)
	}
	expected := []*mat.Dense{mat.NewDense(9, 6, nil), mat.NewDense(9, 6, nil)}
	for iterate := range iterates {
		gradient, _ := computeReferenceGradient(r.x, r.y, sumMatrices(expected))
		gradient.Scale(0.2, gradient)
		for i, part := range parts {
			expected[i].Add(expected[i], gradient)
			part.Norm.(norm.Projector).Project(expected[i], part.Size)
			if !mat.EqualApprox(iterate.Parts[i], expected[i], 1e-8) {
				t.Fatalf("part %d differs at iteration %d", i, iterate.Iteration)
			}
		}
		if iterate.Iteration == 10 {
			break
		}
	}
}

func TestMinimizeReportsWhyItFailed(t *testing.T) {
	r := drawFactorRegression(8, 30, 6, 4, 1)
	loss, lasso := newMomentsLoss(t, r.x, r.y), []Part{{Norm: norm.L1{}, Size: 0.01}}

	traced := 0
	last, err := Minimize(t.Context(), loss, lasso, Options{MaxIterations: 3, Trace: func(Iterate) { traced++ }})
	if failure, ok := errors.AsType[*ConvergenceError](err); !ok || failure.Iterations != 3 || failure.Gap != last.Gap || traced != 3 {
		t.Errorf("after %d traced iterations: %v", traced, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Minimize(cancelled, loss, lasso, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}

	spoilt := mat.DenseCopyOf(r.x)
	spoilt.Set(0, 0, math.NaN())
	lowRank := []Part{{Norm: norm.Nuclear{}, Size: 0.01}}
	for expected, c := range map[string]struct {
		loss  Loss
		parts []Part
		o     Options
	}{
		"one part or two":  {loss, nil, Options{}},
		"at least one":     {nil, lasso, Options{}},
		"not -1":           {loss, []Part{{Norm: norm.L1{}, Size: -1}}, Options{}},
		"neither a prox":   {loss, []Part{{}}, Options{}},
		"needs a radius":   {loss, []Part{{Norm: projectionOnly{norm.L1{}}}}, Options{}},
		"a start is 30×6":  {loss, []Part{{Norm: norm.L1{}, Start: r.x}}, Options{}},
		"weights":          {loss, []Part{{Norm: norm.L1{Weights: r.x}}}, Options{}},
		"Tolerance is NaN": {loss, lasso, Options{Tolerance: math.NaN()}},
		"diverged":         {loss, lowRank, Options{Step: 100}},
		"holds NaN":        {newMomentsLoss(t, spoilt, r.y), lowRank, Options{}},
	} {
		if _, err := Minimize(t.Context(), c.loss, c.parts, c.o); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%q is not in: %v", expected, err)
		}
	}
}

func BenchmarkSparsePlusLowRank(b *testing.B) {
	r := drawFactorRegression(1, 2500, 300, 300, 0.1)
	loss := newMomentsLoss(b, r.x, r.y)
	for b.Loop() {
		mustMinimize(b, loss, []Part{{Norm: norm.L1{}, Size: 0.04}, {Norm: norm.Nuclear{}, Size: 0.7}}, Options{Tolerance: PathTolerance})
	}
}
