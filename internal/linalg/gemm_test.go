package linalg

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// reference returns alpha·ab + beta·c by gonum.
func reference(c Matrix, alpha float64, a, b Matrix, beta float64) Matrix {
	expected := New(c.Rows, c.Cols)
	if !a.empty() && !b.empty() {
		expected.Dense().Mul(a.Dense(), b.Dense())
	}
	for i := range c.Rows {
		for j, v := range expected.Row(i) {
			expected.Set(i, j, blend(alpha*v, beta, c.At(i, j)))
		}
	}
	return expected
}

// shapes returns sizes m, n and k that between them take every path through a product.
func shapes(rng *rand.Rand) [][3]int {
	all := [][3]int{{131, 301, 270}, {14, 700, 290}, {700, 5, 290}, {9, 11, 2100}, {310, 530, 3}, {1, 300, 300}}
	for range 60 {
		all = append(all, [3]int{rng.IntN(45), rng.IntN(70), rng.IntN(20)})
	}
	return all
}

// affordable leaves out the largest shapes under -short.
func affordable(shapes [][3]int) [][3]int {
	return slices.DeleteFunc(shapes, func(s [3]int) bool { return testing.Short() && s[1]*s[1]*s[2] > 1e6 })
}

func maybeTransposed(rng *rand.Rand, m Matrix, transposed bool) Matrix {
	if !transposed {
		return m
	}
	t := random(rng, m.Cols, m.Rows)
	t.CopyFrom(m.Transposed())
	return t
}

func TestGemmAgreesWithGonum(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, shape := range affordable(shapes(rng)) {
			m, n, k := shape[0], shape[1], shape[2]
			a, b := random(rng, m, k), random(rng, k, n)
			ab := reference(New(m, n), -1.5, a, b, 0)
			for flags := range 4 {
				transA, transB, beta := flags&1 != 0, flags&2 != 0, float64(rng.IntN(3))/2
				frame := random(rng, m+1, n+1)
				c, expected := frame.Slice(0, m, 0, n), frame.Clone()
				for i := range m {
					for j := range n {
						expected.Set(i, j, ab.At(i, j)+beta*c.At(i, j))
					}
				}
				if beta == 0 {
					c.scale(math.NaN())
				}
				Gemm(c, -1.5, maybeTransposed(rng, a, transA), transA, maybeTransposed(rng, b, transB), transB, beta)
				assertClose(t, "product", frame, expected, 1e-11)
			}
		}
	})
}

func TestSyrkIsExactlySymmetric(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, shape := range affordable(shapes(rng)) {
			a := random(rng, shape[2], min(shape[1], 301))
			c := random(rng, a.Cols, a.Cols)
			MirrorUpper(c)
			expected := reference(c, 2, a.Transposed(), a, 0.5)
			Syrk(c, 2, a, 0.5)
			assertClose(t, "Gram matrix", c, expected, 1e-10)
			assertClose(t, "its transpose", c.Transposed(), c, 0)
		}
	})
}

func TestProductsHaveTheSameBitsAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rng := rand.New(rand.NewPCG(3, 4))
	for _, shape := range shapes(rng)[:6] {
		a, b := random(rng, shape[0], shape[2]), random(rng, shape[2], shape[1])
		products := func(threads int) []Matrix {
			runtime.GOMAXPROCS(threads)
			return []Matrix{Mul(a, b), MulTN(a.Transposed(), b), MulNT(a, b.Transposed()), gram(operand{a, false})}
		}
		expected := products(1)
		for i, actual := range products(5) {
			assertClose(t, "product", actual, expected[i], 0)
		}
	}
}

func TestViewsShareMemoryWithGonum(t *testing.T) {
	d := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	corner := From(d).Slice(0, 2, 1, 3)
	if !mat.Equal(corner.Transposed().Dense(), d.Slice(0, 2, 1, 3).T()) {
		t.Errorf("the transpose is %v", corner.Transposed())
	}
	corner.Zero()
	if mat.Sum(d) != 5 || From(nil).Dense() != nil {
		t.Errorf("after clearing a view, the matrix is %v", d)
	}
}
