package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
)

func asRow(x []float64) Matrix { return Matrix{Rows: 1, Cols: len(x), Stride: len(x), Data: x} }

func assertOrthonormal(t *testing.T, what string, rows Matrix, tol float64) {
	t.Helper()
	assertClose(t, what+" times their transpose", MulNT(rows, rows), NewIdentity(rows.Rows), tol)
}

func compose(s SVD) Matrix {
	m := New(s.Left.Cols, s.Right.Cols)
	s.Compose(m)
	return m
}

// drawWithSpectrum returns a matrix whose i-th singular value is value(i), and those values.
func drawWithSpectrum(rng *rand.Rand, rows, cols int, value func(i float64) float64) (Matrix, []float64) {
	n := min(rows, cols)
	s := SVD{random(rng, n, rows), make([]float64, n), random(rng, n, cols)}
	Orthonormalize(s.Left)
	Orthonormalize(s.Right)
	for i := range s.Values {
		s.Values[i] = value(float64(i))
	}
	return compose(s), s.Values
}

var spectra = map[string]func(i float64) float64{
	"zero":     func(float64) float64 { return 0 },
	"flat":     func(float64) float64 { return 1 },
	"slow":     func(i float64) float64 { return 1 / (1 + i/100) },
	"graded":   func(i float64) float64 { return math.Pow(0.3, i) },
	"low rank": func(i float64) float64 { return max(0, 1-i/3) },
}

func TestCholeskySolves(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{0, 1, 5, 7, 13, 40, 150} {
			x := random(rng, n, 2*n)
			var expected []int
			if n > 5 {
				expected = []int{2, n - 2}
				clear(x.Row(2))
				copy(x.Row(n-2), x.Row(0))
				Axpy(2, x.Row(1), x.Row(n-2))
			}
			a := MulNT(x, x)
			r := a.Clone()
			if actual := Cholesky(r, 1e-10); !slices.Equal(actual, expected) {
				t.Fatalf("dependent columns are %v, expected %v", actual, expected)
			}
			assertClose(t, "RᵀR", MulTN(r, r), a, 1e-10)
			for _, cols := range []int{0, 1, 11} {
				b := Mul(a, random(rng, n, cols))
				solution := b.Clone()
				SolveUpperT(r, solution)
				SolveUpper(r, solution)
				assertClose(t, "a times the solution", Mul(a, solution), b, 1e-9)
				for _, i := range expected {
					assertClose(t, "a dependent row", solution.rowRange(i, i+1), New(1, cols), 0)
				}
			}
		}
	})
}

func TestOrthonormalizeKeepsTheSpan(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		rows := rapid.IntRange(0, 25).Draw(rt, "rows")
		a := random(rng, rows, rows+rng.IntN(3))
		for i := 1; i < rows; i++ {
			a.rowRange(i, i+1).scale([]float64{0, 1e-16, 1e-11, 1e-6, 1}[rng.IntN(5)])
			Axpy(float64(rng.IntN(2)), a.Row(rng.IntN(i)), a.Row(i))
		}
		q := a.Clone()
		Orthonormalize(q)
		assertOrthonormal(t, "rows", q, 1e-13)
		assertClose(t, "projection", Mul(MulNT(a, q), q), a, 1e-11)
	})
}

func TestSymEigenAgreesWithGonum(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{1, 2, 3, 6, 12, 31, 140} {
			a := random(rng, n, n).Clone()
			MirrorUpper(a)
			var eigen mat.EigenSym
			eigen.Factorize(mat.NewSymDense(n, a.Data), false)
			expected := eigen.Values(nil)
			slices.Reverse(expected)
			values, vectors := SymEigen(a)
			assertClose(t, "values", asRow(values), asRow(expected), 1e-12)
			assertOrthonormal(t, "vectors", vectors, 1e-13)
			assertClose(t, "product", compose(SVD{vectors, values, vectors}), a, 1e-12)
		}
	})
}

// These matrices take every branch of the deflation, and have roots very close to their poles.
func TestSymEigenOnClusteredSpectra(t *testing.T) {
	const n = 147
	rng := rand.New(rand.NewPCG(3, 4))
	buildTridiagonal := func(diagonal, offDiagonal func(i int) float64) Matrix {
		a := New(n, n)
		for i := range n {
			a.Set(i, i, diagonal(i))
			if i > 0 {
				a.Set(i-1, i, offDiagonal(i))
			}
		}
		MirrorUpper(a)
		return a
	}
	wilkinson := func(i int) float64 { return math.Abs(float64(i%21-10)) / 10 }
	matrices := map[string]Matrix{
		"zero":            New(n, n),
		"identity":        NewIdentity(n),
		"Toeplitz":        buildTridiagonal(func(int) float64 { return 2 }, func(int) float64 { return -1 }),
		"glued Wilkinson": buildTridiagonal(wilkinson, func(i int) float64 { return max(0.1*float64(min(i%21, 1)), 1e-9) }),
		"graded":          buildTridiagonal(func(i int) float64 { return math.Pow(0.1, float64(i)) }, func(i int) float64 { return math.Pow(0.1, float64(i)) }),
		"nearly identity": buildTridiagonal(func(int) float64 { return 1 }, func(int) float64 { return 1e-14 * rng.NormFloat64() }),
	}
	for name, spectrum := range spectra {
		a, _ := drawWithSpectrum(rng, n, n, spectrum)
		matrices[name] = MulNT(a, a)
		MirrorUpper(matrices[name])
	}
	for name, a := range matrices {
		values, vectors := SymEigen(a)
		assertOrthonormal(t, name, vectors, 1e-13)
		assertClose(t, name, compose(SVD{vectors, values, vectors}), a, 1e-13*values[0])
	}
}

func TestDecomposeFindsKnownSpectra(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for name, spectrum := range spectra {
		t.Run(name, func(t *testing.T) {
			for _, shape := range [][2]int{{0, 3}, {1, 1}, {1, 9}, {4, 4}, {50, 50}, {90, 35}, {35, 90}} {
				for _, unit := range []float64{1, 1e-200, 1e200, 1e-50} {
					a, expected := drawWithSpectrum(rng, shape[0], shape[1], func(i float64) float64 { return unit * spectrum(i) })
					svd := Decompose(a)
					assertClose(t, "values", asRow(svd.Values), asRow(expected), 1e-13*unit)
					assertClose(t, "product", compose(svd), a, 1e-13*unit)
					assertOrthonormal(t, "left vectors", svd.Left, 1e-10)
					assertOrthonormal(t, "right vectors", svd.Right, 1e-10)
					if actual := SpectralNorm(a); !(math.Abs(actual-append(expected, 0)[0]) <= 1e-14*unit) {
						t.Fatalf("the spectral norm of %v is %v", expected, actual)
					}
				}
			}
		})
	}
}

func TestNonFiniteEntriesGiveNaN(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		a := benchmarkMatrix(30, 30)
		a.Set(3, 4, bad)
		values, _ := SymEigen(a)
		var s Subspace
		apply := func(dst, x []float64) { MulVec(dst, a, x) }
		for i, actual := range []float64{
			values[0], Decompose(a).Values[0], SpectralNorm(a), s.Top(a, 1, 1e-8).Values[0],
			TopEigenvalue(30, apply), SpectralRadius(30, apply),
		} {
			if !math.IsNaN(actual) {
				t.Errorf("with %v, result %d is %v", bad, i, actual)
			}
		}
	}
}

func TestSubspaceFindsLeadingTriplets(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for name, spectrum := range spectra {
		t.Run(name, func(t *testing.T) {
			var s Subspace // carried from one unrelated matrix to the next
			for _, shape := range [][2]int{{3, 5}, {200, 160}, {200, 160}, {120, 300}} {
				a, expected := drawWithSpectrum(rng, shape[0], shape[1], spectrum)
				check := func(svd SVD, count int) {
					t.Helper()
					assertClose(t, "values", asRow(svd.Values), asRow(expected[:count]), 1e-9)
					images := compose(SVD{NewIdentity(count), svd.Values, svd.Left})
					assertClose(t, "images", MulNT(svd.Right, a), images, 1e-9)
				}
				check(s.Top(a, 4, 1e-9), min(4, len(expected)))
				for _, threshold := range []float64{0.95, 0.87, 1e-4, 2} {
					check(s.Above(a, func([]float64) float64 { return threshold }, 1e-9), countAbove(expected, threshold))
				}
			}
		})
	}
}

func TestSingleSubspaceStepsConverge(t *testing.T) {
	a, expected := drawWithSpectrum(rand.New(rand.NewPCG(1, 1)), 150, 200, func(i float64) float64 { return 1 / (1 + i) })
	var s Subspace
	var svd SVD
	for range 25 {
		svd = s.Above(a, func([]float64) float64 { return 0.08 }, 1)
	}
	assertClose(t, "values", asRow(svd.Values), asRow(expected[:12]), 1e-10)
}
