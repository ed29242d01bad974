package solve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/norm"
)

// pathCase is a regression, perhaps with missing responses and unpenalized predictors.
type pathCase struct {
	regression
	loss        Loss
	unpenalized func(equation int) []int32 // nil if there are none
}

func drawPathCase(t *testing.T, rt *rapid.T) pathCase {
	n, m, d := rapid.IntRange(12, 30).Draw(rt, "n"), rapid.IntRange(4, 20).Draw(rt, "m"), rapid.IntRange(1, 14).Draw(rt, "d")
	seed := rapid.Uint64().Draw(rt, "seed")
	c := pathCase{regression: drawFactorRegression(seed, n, m, d, rapid.SampledFrom([]float64{0, 1, 10}).Draw(rt, "factor"))}
	switch rapid.SampledFrom([]string{"moments", "data", "missing"}).Draw(rt, "loss") {
	case "moments":
		c.loss = newMomentsLoss(t, c.x, c.y)
	case "missing":
		rng := rand.New(rand.NewPCG(seed, 1))
		for range n / 2 {
			c.y.Set(rng.IntN(n/2), rng.IntN(d), math.NaN())
		}
		fallthrough
	default:
		c.loss = newDataLoss(t, c.x, c.y)
	}
	commonCount, ownCount := rapid.IntRange(0, 2).Draw(rt, "common"), rapid.IntRange(0, 2).Draw(rt, "own")
	if commonCount+ownCount > 0 {
		c.unpenalized = func(j int) (indices []int32) {
			for k := range commonCount {
				indices = append(indices, int32(k))
			}
			for k := range min(ownCount, j%4) {
				indices = append(indices, int32(2+(j+k)%(m-2)))
			}
			return indices
		}
		c.loss = NewProfile(c.loss.(Separable), c.unpenalized)
	}
	return c
}

// verifySolution recomputes the solver's last solution's gap and objective from the observations.
func (c pathCase) verifySolution(t rapid.TB, s *Solver, sizes []float64, summary Summary) {
	t.Helper()
	rows, cols := c.loss.Dims()
	total := scatterColumns(s.ExtractColumns(), rows, cols).Dense()
	if factors := s.ExtractFactors(); factors != nil {
		var lowRank mat.Dense
		lowRank.Product(factors.Left, mat.NewDiagDense(summary.Rank, factors.Values), factors.Right.T())
		total.Add(total, &lowRank)
	}
	gradient, loss := computeReferenceGradient(c.x, c.y, total)
	for j := 0; c.unpenalized != nil && j < cols; j++ {
		for _, i := range c.unpenalized(j) {
			if entry := gradient.At(int(i), j); !(math.Abs(entry) < 1e-8) {
				t.Fatalf("unpenalized predictor %d of equation %d has the gradient %g", i, j, entry)
			}
		}
	}
	parts := s.getDenseParts(s.method)
	penalty, support, scale, nonzeroCount := 0.0, 0.0, 1.0, 0
	for i, structure := range s.structures {
		value, dual := computeValueAndDual(structure, parts[i], gradient)
		if s.options.Radii && value > sizes[i]*(1+1e-9) {
			t.Fatalf("part %d has the norm %g, beyond the radius %g", i, value, sizes[i])
		}
		penalty, support, scale = penalty+sizes[i]*value, support+sizes[i]*dual, min(scale, sizes[i]/dual)
		if _, isLowRank := structure.(norm.Nuclear); !isLowRank {
			nonzeroCount += len(slices.DeleteFunc(slices.Clone(parts[i].RawMatrix().Data), func(v float64) bool { return v == 0 }))
		}
	}
	alignment := computeReferenceProduct(gradient, sumMatrices(parts))
	objective, gap := loss+penalty, loss+penalty-scale*(2*loss+alignment)+scale*scale*loss
	if s.options.Radii {
		objective, gap = loss, min(loss, support-alignment)
	}
	if !(gap <= 1.01*FitTolerance*objective+1e-13) || math.Abs(objective-summary.Objective) > 1e-9*(1+objective) || nonzeroCount != summary.NonzeroCount {
		t.Fatalf("sizes %v: recomputed gap %g, objective %g and %d nonzeros; reported %+v", sizes, gap/objective, objective, nonzeroCount, summary)
	}
}

func mustCreateSolver(t rapid.TB, loss Loss, structures []norm.Structure, o Options) *Solver {
	t.Helper()
	s, err := NewSolver(loss, structures, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustSolve(t rapid.TB, s *Solver, sizes []float64) Summary {
	t.Helper()
	summary, err := s.Solve(context.Background(), sizes, 0)
	if err != nil {
		t.Fatalf("sizes %v: %v", sizes, err)
	}
	return summary
}

func scaleSizes(sizes []float64, factor float64) (scaled []float64) {
	for _, size := range sizes {
		scaled = append(scaled, factor*size)
	}
	return scaled
}

func TestPathsAreOptimalInBothForms(t *testing.T) {
	for _, name := range []string{"lowrank", "source", "label", "pair", "hierarchy", "componentwise", "sparse+lowrank", "lowrank+source"} {
		t.Run(name, func(t *testing.T) {
			seeded.Check(t, func(rt *rapid.T) {
				c := drawPathCase(t, rt)
				structures := buildStructures(c.loss.Dims())[name]
				s := mustCreateSolver(rt, c.loss, structures, Options{})
				lambdaMax, first := s.ComputeLambdaMax(), s.method
				for _, ratio := range []float64{1, 0.7, 0.5, 0.05, 0.05, 0.2} {
					sizes := scaleSizes(lambdaMax, ratio)
					summary := mustSolve(rt, s, sizes)
					c.verifySolution(rt, s, sizes, summary)
					if ratio == 1 {
						first = s.method
						if summary.NonzeroCount+summary.Rank > 0 {
							rt.Fatalf("the solution at λmax is not zero: %+v", summary)
						}
					}
				}
				var radii []float64
				for i, part := range s.getDenseParts(s.method) {
					radii = append(radii, structures[i].Value(part))
				}
				constrained := mustCreateSolver(rt, c.loss, structures, Options{Radii: true})
				c.verifySolution(rt, constrained, radii, mustSolve(rt, constrained, radii))
				if s.method != first || fmt.Sprintf("%T", constrained.method) != fmt.Sprintf("%T", first) {
					rt.Fatalf("%T stalled: the penalty form ended with %T and the radius form with %T", first, s.method, constrained.method)
				}
			})
		})
	}
}

// The sizes are large enough for the parallel passes, the partial SVD and the panels of the triangular solves.
func TestPathsConvergeQuicklyAndIgnoreThreadCount(t *testing.T) {
	const m, d, pathLength = 200, 110, 6
	for _, n := range []int{90, 400} {
		c := pathCase{regression: drawFactorRegression(3, n, m, d, 1), unpenalized: func(j int) []int32 { return []int32{int32(j)} }}
		c.loss = NewProfile(newDataLoss(t, c.x, c.y).(Separable), c.unpenalized)
		for name, maxIterations := range map[string]int{"source": 5, "label": 6, "hierarchy": 6, "lowrank": 25} {
			solvePath := func() (s *Solver, sizes []float64, summary Summary) {
				s = mustCreateSolver(t, c.loss, buildStructures(m, d)[name], Options{})
				sizes = s.ComputeLambdaMax()
				for range pathLength {
					sizes = scaleSizes(sizes, 0.7)
					summary = mustSolve(t, s, sizes)
				}
				return s, sizes, summary
			}
			s, sizes, summary := solvePath()
			c.verifySolution(t, s, sizes, summary)
			if summary.Iterations > maxIterations {
				t.Errorf("%s, %d rows: %d iterations, expected at most %d", name, n, summary.Iterations, maxIterations)
			}
			threadCount := runtime.GOMAXPROCS(1)
			_, _, serial := solvePath()
			runtime.GOMAXPROCS(threadCount)
			if serial != summary {
				t.Errorf("%s, %d rows: %+v on one thread and %+v on all", name, n, serial, summary)
			}
		}
	}
}

// ADMM keeps a group part beside a low-rank one on a working set, until that exceeds a third of the predictors.
func TestGroupWorkingSetIsOptimalInBothForms(t *testing.T) {
	const m, d = 140, 12
	for _, n := range []int{40, 160} {
		c := pathCase{regression: drawFactorRegression(7, n, m, d, 1), unpenalized: func(j int) []int32 { return []int32{0, int32(1 + j)} }}
		c.y.Set(3, 2, math.NaN())
		c.loss = NewProfile(newDataLoss(t, c.x, c.y).(Separable), c.unpenalized)
		for _, name := range []string{"source", "label", "pair"} {
			structures := append(buildStructures(m, d)[name], norm.Nuclear{})
			s := mustCreateSolver(t, c.loss, structures, Options{})
			lambdaMax := s.ComputeLambdaMax()
			var rowCounts []int
			for _, ratio := range []float64{1, 0.7, 0.5, 0.1, 0.02} {
				sizes := []float64{0.9 * ratio * lambdaMax[0], ratio * lambdaMax[1]}
				c.verifySolution(t, s, sizes, mustSolve(t, s, sizes))
				rowCounts = append(rowCounts, s.method.getEstimate(0).(denseEstimate).Rows)
				parts := s.getDenseParts(s.method)
				radii := []float64{structures[0].Value(parts[0]), structures[1].Value(parts[1])}
				constrained := mustCreateSolver(t, c.loss, structures, Options{Radii: true})
				c.verifySolution(t, constrained, radii, mustSolve(t, constrained, radii))
			}
			if rowCounts[0] == m || rowCounts[len(rowCounts)-1] != m {
				t.Errorf("%s, %d rows: the part held %v predictors; expected a subset first and all %d last", name, n, rowCounts, m)
			}
		}
	}
}

// ADMM keeps an l1 part beside a low-rank one on a working set for each equation, until those are large.
func TestEntryWorkingSetIsOptimalInBothForms(t *testing.T) {
	const m, d = 110, 9
	for _, n := range []int{60, 160} {
		c := pathCase{regression: drawFactorRegression(9, n, m, d, 1), unpenalized: func(j int) []int32 { return []int32{0, int32(1 + j)} }}
		c.y.Set(3, 2, math.NaN())
		c.loss = NewProfile(newDataLoss(t, c.x, c.y).(Separable), c.unpenalized)
		weights := mat.NewDense(m, 1, floats.Span(make([]float64, m), 1, 2))
		for _, sparse := range []norm.L1{{}, {Weights: weights}} {
			structures := []norm.Structure{sparse, norm.Nuclear{}}
			s := mustCreateSolver(t, c.loss, structures, Options{})
			lambdaMax := s.ComputeLambdaMax()
			var isRestricted []bool
			for _, ratio := range []float64{1, 0.6, 0.3, 0.1, 0.02} {
				sizes := []float64{0.7 * ratio * lambdaMax[0], ratio * lambdaMax[1]}
				c.verifySolution(t, s, sizes, mustSolve(t, s, sizes))
				_, isSparse := s.method.getEstimate(0).(sparseEstimate)
				isRestricted = append(isRestricted, isSparse)
				parts := s.getDenseParts(s.method)
				radii := []float64{structures[0].Value(parts[0]), structures[1].Value(parts[1])}
				constrained := mustCreateSolver(t, c.loss, structures, Options{Radii: true})
				c.verifySolution(t, constrained, radii, mustSolve(t, constrained, radii))
			}
			if !isRestricted[1] || isRestricted[len(isRestricted)-1] {
				t.Errorf("%d rows: a working set was in use at %v; expected one first and none last", n, isRestricted)
			}
		}
	}
}

// With one Hessian for many equations, ADMM solves a rotation of them that has as many as there are eigenvalues.
func TestCompressedEquationsAreOptimal(t *testing.T) {
	const d = 70
	for _, shape := range [][2]int{{25, 120}, {60, 10}} {
		n, m := shape[0], shape[1]
		c := pathCase{regression: drawFactorRegression(8, n, m, d, 1), unpenalized: func(int) []int32 { return []int32{0} }}
		c.loss = NewProfile(newDataLoss(t, c.x, c.y).(Separable), c.unpenalized)
		weighted := norm.NewGroup(list.Range(0, m), make([]int, d), true)
		for _, structures := range [][]norm.Structure{{norm.Nuclear{}}, {weighted, norm.Nuclear{}}} {
			s := mustCreateSolver(t, c.loss, structures, Options{})
			lambdaMax := s.ComputeLambdaMax()
			lambdaMax[0] *= 0.8
			for _, ratio := range []float64{0.9, 0.3, 0.05} {
				sizes := scaleSizes(lambdaMax, ratio)
				c.verifySolution(t, s, sizes, mustSolve(t, s, sizes))
			}
			if equationCount := s.method.(*iterativeMethod).algorithm.(*admm).sum.Rows; equationCount != min(n, m) {
				t.Errorf("%d rows, %d predictors: %d equations were solved", n, m, equationCount)
			}
		}
	}
}

// A dense Γ would take 72 MB here.
func TestWideSolversAllocateLessThanOneDenseMatrix(t *testing.T) {
	const n, size = 20, 3000
	rng := rand.New(rand.NewPCG(4, 4))
	x, y := drawNormalMatrix(rng, n, size), drawNormalMatrix(rng, n, size)
	loss := newDataLoss(t, x, y)
	for name, lambda := range map[string]float64{"lowrank": 150, "source": 18} {
		var before, after runtime.MemStats
		structures := buildStructures(size, size)[name]
		runtime.ReadMemStats(&before)
		summary := mustSolve(t, mustCreateSolver(t, loss, structures, Options{}), []float64{lambda})
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8*size*size || summary.Rank+summary.NonzeroCount == 0 {
			t.Errorf("%s: %d bytes allocated for %+v", name, allocated, summary)
		}
	}
}

func TestSolverReportsIterationLimitAndCancellation(t *testing.T) {
	r := drawFactorRegression(5, 60, 20, 8, 3)
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, structures := range buildStructures(20, 8) {
		s := mustCreateSolver(t, newMomentsLoss(t, r.x, r.y), structures, Options{MaxIterations: 1})
		sizes := scaleSizes(s.ComputeLambdaMax(), 0.01)
		if _, err := s.Solve(canceled, sizes, 0); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, expected cancellation", name, err)
		}
		summary, err := s.Solve(t.Context(), sizes, 0)
		if failure, ok := errors.AsType[*ConvergenceError](err); !ok || failure.Gap != summary.Gap || summary.Iterations != 1 {
			t.Errorf("%s: got %+v and %v, expected a ConvergenceError", name, summary, err)
		}
	}
}

// doubledGroup embeds a structure and overrides it, so the embedded structure's layout does not describe it.
type doubledGroup struct{ *norm.Group }

func (g doubledGroup) Value(x *mat.Dense) float64   { return 2 * g.Group.Value(x) }
func (g doubledGroup) Dual(x *mat.Dense) float64    { return g.Group.Dual(x) / 2 }
func (g doubledGroup) Prox(x *mat.Dense, t float64) { g.Group.Prox(x, 2*t) }

func TestEmbeddingStructureKeepsItsOverrides(t *testing.T) {
	r := drawFactorRegression(6, 60, 10, 4, 1)
	structure := doubledGroup{buildStructures(10, 4)["source"][0].(*norm.Group)}
	r.mustBeOptimal(t, newMomentsLoss(t, r.x, r.y), r.buildParts([]norm.Structure{structure}, 0.2), Options{})
}
