package norm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
)

// builtin is what every structure of this package can do.
type builtin interface {
	Projector
	Proxer
	Dualer
}

// drawMatrix favors ties, zeros and zero matrices.
func drawMatrix(t *rapid.T, rows, cols int) *mat.Dense {
	whole := rapid.Map(rapid.IntRange(-2, 2), func(i int) float64 { return float64(i) })
	fine := rapid.Map(rapid.IntRange(-5000, 5000), func(i int) float64 { return float64(i) / 997 })
	entry := rapid.SampledFrom([]*rapid.Generator[float64]{whole, fine, rapid.OneOf(whole, fine), rapid.Just(0.0)}).Draw(t, "entries")
	return mat.NewDense(rows, cols, rapid.SliceOfN(entry, rows*cols, rows*cols).Draw(t, "matrix"))
}

func drawWeights(t *rapid.T, rows, cols int) *mat.Dense {
	cols = rapid.SampledFrom([]int{0, 1, cols}).Draw(t, "weight columns")
	if cols == 0 {
		return nil
	}
	return mat.NewDense(rows, cols, rapid.SliceOfN(rapid.SampledFrom([]float64{0.1, 1, 2, 7.3}), rows*cols, rows*cols).Draw(t, "weights"))
}

func drawClasses(t *rapid.T, n int) []int {
	return rapid.SliceOfN(rapid.IntRange(-1, 2), n, n).Draw(t, "classes")
}

// forEachStructure checks a property of every structure on random matrices x and other, and a size.
func forEachStructure(t *testing.T, property func(t *rapid.T, s builtin, x, other *mat.Dense, size float64)) {
	for name, draw := range map[string]func(t *rapid.T, rows, cols int) builtin{
		"l1":      func(t *rapid.T, rows, cols int) builtin { return L1{drawWeights(t, rows, cols)} },
		"nuclear": func(*rapid.T, int, int) builtin { return Nuclear{} },
		"group": func(t *rapid.T, rows, cols int) builtin {
			return NewGroup(drawClasses(t, rows), drawClasses(t, cols), rapid.Bool().Draw(t, "weighted"))
		},
		"hierarchy": func(t *rapid.T, rows, _ int) builtin { return NewHierarchy(drawClasses(t, rows), drawClasses(t, rows)) },
		"elastic": func(t *rapid.T, rows, cols int) builtin {
			return ElasticNet{rapid.SampledFrom([]float64{0, 0.3, 0.99, 1}).Draw(t, "alpha"), drawWeights(t, rows, cols)}
		},
	} {
		t.Run(name, seeded.MakeCheck(func(t *rapid.T) {
			rows, cols := rapid.IntRange(1, 8).Draw(t, "rows"), rapid.IntRange(1, 6).Draw(t, "cols")
			size := rapid.SampledFrom([]float64{0, 1e-3, 0.5, 1, 2, 3.7, 11, 1e4}).Draw(t, "size")
			property(t, draw(t, rows, cols), drawMatrix(t, rows, cols), drawMatrix(t, rows, cols), size)
		}))
	}
}

// applyToCopy returns a copy of x, which is a strided view, after an operation in place.
func applyToCopy(operation func(*mat.Dense, float64), x *mat.Dense, size float64) *mat.Dense {
	rows, cols := x.Dims()
	result := mat.NewDense(rows, cols+1, nil).Slice(0, rows, 0, cols).(*mat.Dense)
	result.Copy(x)
	operation(result, size)
	return result
}

func subtractMatrices(a, b *mat.Dense) *mat.Dense {
	var difference mat.Dense
	difference.Sub(a, b)
	return &difference
}

func computeInnerProduct(a, b *mat.Dense) float64 {
	var product mat.Dense
	product.MulElem(a, b)
	return mat.Sum(&product)
}

func TestProjectionIsFeasibleIdempotentAndOptimal(t *testing.T) {
	forEachStructure(t, func(t *rapid.T, s builtin, x, other *mat.Dense, radius float64) {
		z := applyToCopy(s.Project, x, radius)
		if value := s.Value(z); value > radius*(1+1e-9) {
			t.Fatalf("the value %g is outside the ball", value)
		}
		if !mat.EqualApprox(applyToCopy(s.Project, z, radius), z, 1e-9) {
			t.Fatal("a second projection moved")
		}
		if s.Value(x) <= radius && !mat.EqualApprox(x, z, 1e-12) {
			t.Fatal("a feasible matrix moved")
		}
		// No feasible point lies farther along x − z than z does.
		normal := subtractMatrices(x, z)
		support := radius * s.Dual(normal)
		if conjugator, ok := s.(Conjugator); ok {
			support = conjugator.Support(normal, radius)
		}
		if attained := computeInnerProduct(normal, z); math.Abs(support-attained) > 1e-8*(1+attained) {
			t.Fatalf("the support function is %g and the projection attains %g", support, attained)
		}
		if angle := computeInnerProduct(normal, subtractMatrices(applyToCopy(s.Project, other, radius), z)); angle > 1e-8 {
			t.Fatalf("a feasible direction comes nearer, by %g", angle)
		}
	})
}

func TestGenericProjectionAgreesWithEachStructure(t *testing.T) {
	forEachStructure(t, func(t *rapid.T, s builtin, x, _ *mat.Dense, radius float64) {
		generic := applyToCopy(func(x *mat.Dense, radius float64) { Project(s, x, radius) }, x, radius)
		if !mat.EqualApprox(generic, applyToCopy(s.Project, x, radius), 1e-9) {
			t.Fatal("the projections differ")
		}
	})
}

func TestProxIsOptimal(t *testing.T) {
	forEachStructure(t, func(t *rapid.T, s builtin, x, other *mat.Dense, weight float64) {
		z := applyToCopy(s.Prox, x, weight)
		slope := subtractMatrices(x, z)
		for _, scale := range []float64{1, 1e-2, -1e-4} { // x − z is a subgradient of weight·R at z
			var step mat.Dense
			step.Scale(scale, other)
			if increase := weight * (s.Value(subtractMatrices(z, &step)) - s.Value(z)); increase < -computeInnerProduct(slope, &step)-1e-9*(1+weight) {
				t.Fatalf("a step of scale %g does better", scale)
			}
		}
		if net, ok := s.(ElasticNet); ok && net.Alpha < 1 && weight > 0 {
			if actual, expected := net.Conjugate(slope, weight), computeInnerProduct(slope, z)-weight*s.Value(z); math.Abs(actual-expected) > 1e-8 {
				t.Fatalf("conjugate %g, expected %g", actual, expected)
			}
		}
	})
}

func TestDualIsSmallestThresholdWithZeroProx(t *testing.T) {
	forEachStructure(t, func(t *rapid.T, s builtin, x, _ *mat.Dense, _ float64) {
		dual := s.Dual(x)
		if math.IsInf(dual, 1) {
			dual = 1e9
		} else if mat.Norm(applyToCopy(s.Prox, x, dual*(1+1e-10)), 1) != 0 {
			t.Fatalf("the prox is not zero above %g", dual)
		}
		if dual > 0 && mat.Norm(applyToCopy(s.Prox, x, dual*(1-1e-10)), 1) == 0 {
			t.Fatalf("the prox is zero below %g", dual)
		}
	})
}

func TestShrinkerAgreesWithTheStatelessOperations(t *testing.T) {
	forEachStructure(t, func(t *rapid.T, s builtin, x, other *mat.Dense, size float64) {
		for isRadius, operation := range map[bool]func(*mat.Dense, float64){true: s.Project, false: s.Prox} {
			shrinker, err := NewShrinker(s, isRadius)
			if err != nil {
				t.Fatal(err)
			}
			for _, input := range []*mat.Dense{x, other, other, subtractMatrices(x, other)} {
				actual := applyToCopy(func(x *mat.Dense, step float64) { shrinker.Shrink(x, size, step, 1e-13) }, input, 1)
				if !mat.EqualApprox(actual, applyToCopy(operation, input, size), 1e-7) {
					t.Fatalf("radius %v: the results differ", isRadius)
				}
			}
		}
	})
}

func TestExactShrinkFindsNewOrthogonalDirection(t *testing.T) {
	x := mat.NewDense(80, 80, nil)
	for i := range 30 {
		x.Set(i, i, 3/float64(i+1))
	}
	shrinker, err := NewShrinker(Nuclear{}, false)
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		shrinker.Shrink(mat.DenseCopyOf(x), 2, 1, Rough)
	}
	x.Set(70, 70, 2.5)
	shrinker.Shrink(x, 2, 1, Exact)
	if factors := shrinker.Factors(); !floats.EqualApprox(factors.Values, []float64{1, 0.5}, 1e-10) {
		t.Errorf("singular values %v, expected 1 and 0.5", factors.Values)
	}
}

func TestValuesMatchClosedForms(t *testing.T) {
	x := mat.NewDense(4, 2, []float64{3, 0, 1, -2, -4, 0, 2, 0})
	series, lag := []int{0, 1, 0, 1}, []int{1, 1, 2, 2}
	for name, c := range map[string]struct {
		structure Structure
		expected  float64
	}{
		"l1":             {L1{}, 12},
		"l1 by row":      {L1{mat.NewDense(4, 1, []float64{1, 2, 0, 3})}, 15},
		"elastic":        {ElasticNet{Alpha: 0.25}, 3 + 0.375*34},
		"source":         {NewGroup(series, []int{0, 0}, false), 8},
		"weighted":       {NewGroup(series, []int{0, 0}, true), 16},
		"pair":           {NewGroup(series, []int{0, 1}, false), 7 + math.Sqrt(5)},
		"elementwise":    {NewHierarchy(series, lag), 5 + 4 + math.Sqrt(5) + 2 + 2},
		"componentwise":  {NewHierarchy(make([]int, 4), lag), math.Sqrt(30) + math.Sqrt(20) + 2},
		"singular value": {Nuclear{}, math.Sqrt(34 + 2*math.Sqrt(30*4-4))}, // √(trace + 2√det) of xᵀx
	} {
		if actual := c.structure.Value(x); math.Abs(actual-c.expected) > 1e-12 {
			t.Errorf("%s: %g, expected %g", name, actual, c.expected)
		}
	}
}

// Heavy tails and ties on a large matrix take the projection through its parallel and pivoting paths.
func TestL1ThresholdMatchesSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, draw := range map[string]func() float64{
		"normal": rng.NormFloat64,
		"tied":   func() float64 { return math.Round(5 * rng.NormFloat64()) },
		"heavy":  func() float64 { return math.Exp(3 * rng.NormFloat64()) },
	} {
		x := mat.NewDense(300, 200, nil)
		x.Apply(func(int, int, float64) float64 { return draw() }, x)
		var sizes []float64
		for _, v := range x.RawMatrix().Data {
			sizes = append(sizes, -math.Abs(v))
		}
		slices.Sort(sizes)
		for _, radius := range []float64{1e-3, 10, 1e4} {
			expected := 0.0
			for k, sum := range floats.CumSum(make([]float64, len(sizes)), sizes) {
				expected = max(expected, (-sum-radius)/float64(k+1))
			}
			m, w := L1{}.viewWithWeights(x)
			for _, actual := range []float64{
				L1{}.findThreshold(x, radius, 0), L1{}.findThreshold(x, radius, 1.1*expected), L1{}.findThreshold(x, radius, 1e30),
				selectLine(listNonzeroLines(m, w, 0), radius).solveFor(radius),
			} {
				if math.Abs(actual-expected) > 1e-11*expected {
					t.Errorf("%s, radius %g: threshold %g, expected %g", name, radius, actual, expected)
				}
			}
		}
	}
}

func TestZeroWeightLeavesEntryUnpenalized(t *testing.T) {
	free := L1{mat.NewDense(1, 3, []float64{0, 1, 1})}
	for radius, expected := range map[float64][]float64{0: {-5, 0, 0}, 1: {-5, 1, 0}} {
		if actual := applyToCopy(free.Project, mat.NewDense(1, 3, []float64{-5, 3, -1}), radius); !floats.EqualApprox(actual.RawRowView(0), expected, 1e-14) {
			t.Errorf("radius %g: %v, expected %v", radius, actual.RawRowView(0), expected)
		}
	}
}

func TestCheckRejectsInvalidShapesAndWeights(t *testing.T) {
	for name, checker := range map[string]Checker{
		"weights of another shape": L1{mat.NewDense(2, 3, nil)},
		"negative weight":          L1{mat.NewDense(2, 1, []float64{1, -1})},
		"NaN weight":               ElasticNet{1, mat.NewDense(2, 1, []float64{1, math.NaN()})},
		"alpha":                    ElasticNet{Alpha: 1.5},
		"no classes":               NewGroup(nil, nil, true),
		"too few depths":           NewHierarchy([]int{0, 0}, []int{1}),
	} {
		if checker.Check(2, 2) == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
