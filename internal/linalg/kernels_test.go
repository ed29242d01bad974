package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// eachKernelSet runs a test with every set of kernels that this processor supports, or with
// only the fastest under -short, which suits an emulator.
func eachKernelSet(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	defer func(best *kernelSet) { kernels = best }(kernels)
	for _, kernels = range supported() {
		t.Run(kernels.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
		if testing.Short() {
			return
		}
	}
}

// random returns a Gaussian matrix inside a border of NaN, which spoils any stray read.
func random(rng *rand.Rand, r, c int) Matrix {
	frame := New(r+2, c+1+rng.IntN(4))
	for i := range frame.Data {
		frame.Data[i] = math.NaN()
	}
	m := frame.Slice(1, r+1, 1, c+1)
	for i := range r {
		for j := range c {
			m.Set(i, j, rng.NormFloat64())
		}
	}
	return m
}

func assertClose(t *testing.T, what string, actual, expected Matrix, tol float64) {
	t.Helper()
	if actual.Rows != expected.Rows || actual.Cols != expected.Cols {
		t.Fatalf("%s is %d×%d, expected %d×%d", what, actual.Rows, actual.Cols, expected.Rows, expected.Cols)
	}
	for i := range actual.Rows {
		for j, v := range actual.Row(i) {
			if !(math.Abs(v-expected.At(i, j)) <= tol) {
				t.Fatalf("%s (%d×%d) has %v at (%d, %d), expected %v", what, actual.Rows, actual.Cols, v, i, j, expected.At(i, j))
			}
		}
	}
}

func TestVectorKernelsAtEveryLength(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 140 {
			// The last column is outside every call's range, and must come out unchanged.
			actual := random(rng, 7, n+1)
			expected := actual.Clone()
			g := func(i int) []float64 { return actual.Row(i)[:n] }
			w := func(i int) []float64 { return expected.Row(i)[:n] }
			if d := Dot(g(0), g(1)) - floats.Dot(w(0), w(1)); !(math.Abs(d) < 1e-12) {
				t.Fatalf("Dot of %d is off by %v", n, d)
			}
			Axpy(0.3, g(0), g(1))
			floats.AddScaled(w(1), 0.3, w(0))
			Scale(-0.7, g(4))
			floats.Scale(-0.7, w(4))
			Rotate(g(2), g(3), 0.6, 0.8)
			for j, x := range w(2) {
				w(2)[j], w(3)[j] = 0.6*x+0.8*w(3)[j], 0.6*w(3)[j]-0.8*x
			}
			rotations := []float64{0.6, 0.8, -0.28, 0.96, 0, 1}
			kernels.rotateChain(actual.Data, actual.Stride, n, rotations)
			rotateChainGo(expected.Data, expected.Stride, n, rotations)
			actual.Set(6, 0, kernels.reflectRow(g(0), g(1), g(2), g(3), g(4), 0.1, 0.2, 0.3))
			expected.Set(6, 0, reflectRowGo(w(0), w(1), w(2), w(3), w(4), 0.1, 0.2, 0.3))
			MulEach(g(5), g(0))
			floats.Mul(w(5), w(0))
			if n > 2 {
				g(1)[n-1], w(1)[n-1], g(1)[1], w(1)[1] = math.NaN(), math.NaN(), 0, 0
			}
			limits := slices.Repeat([]float64{0.5, 0, 2}, n)
			Downweight(g(2), g(1), limits, 0.7)
			downweightGo(w(2), w(1), limits, 0.7)
			assertClose(t, "result", actual, expected, 1e-12)
		}
	})
}

func TestScans(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 100 {
			m := random(rng, 2, n)
			x, w := m.Row(0), m.Row(1)
			if n > 3 {
				x[n/2], w[n/2] = 0, math.Inf(1)
			}
			for _, threshold := range []float64{-1, 0, 1.5, 99} {
				largest, above := 0.0, []int32{-7}
				for i := range x {
					size := math.Abs(x[i] * w[i])
					if size > largest {
						largest = size
					}
					if size > threshold {
						above = append(above, int32(i))
					}
				}
				if actual := MaxAbsProduct(x, w); actual != largest {
					t.Fatalf("MaxAbsProduct of %d is %v, expected %v", n, actual, largest)
				}
				if actual := AppendAbove([]int32{-7}, x, w, threshold); !slices.Equal(actual, above) {
					t.Fatalf("AppendAbove gives %v, expected %v", actual, above)
				}
			}
		}
	})
}

func TestAddRows(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for range 300 {
			n, count := rng.IntN(70), rng.IntN(30)
			a, actual := random(rng, 9, n+2), random(rng, 1, n+1)
			expected, rows, coef := actual.Clone(), make([]int32, count), random(rng, 1, count).Row(0)
			for k := range rows {
				rows[k] = rng.Int32N(9)
				floats.AddScaled(expected.Row(0)[:n], coef[k], a.Row(int(rows[k]))[:n])
			}
			AddRows(actual.Row(0)[:n], a, rows, coef)
			assertClose(t, "sum", actual, expected, 1e-12)
		}
	})
}

// buildLassoBlock returns the arguments of a Sweep: a correlation matrix, and gradient, beta, step and limit.
func buildLassoBlock(rng *rand.Rand, k, stride int) (block []float32, state [4][]float32) {
	x := random(rng, k, 2*k)
	block = make([]float32, k*stride)
	for i := range k {
		divide(x.Row(i), Length(x.Row(i)))
		for j := range i + 1 {
			block[TileIndex(stride, i, j)] = float32(floats.Dot(x.Row(i), x.Row(j)))
			if i/Lanes == j/Lanes {
				block[TileIndex(stride, j, i)] = block[TileIndex(stride, i, j)]
			}
		}
		for s, v := range []float64{rng.NormFloat64(), rng.NormFloat64() * float64(i%2), 1, rng.Float64()} {
			state[s] = append(state[s], float32(v))
		}
	}
	state[2] = append(state[2], make([]float32, k)...)
	return block, state
}

// runReferenceSweep is Sweep as its documentation puts it.
func runReferenceSweep(block []float32, stride int, gradient, beta, step, limit []float32) {
	for i := range gradient {
		delta := max(gradient[i]-limit[i], min(-beta[i], gradient[i]+limit[i]))
		beta[i] += delta
		step[i] += delta
		for j := range gradient {
			gradient[j] -= delta * block[TileIndex(stride, max(i, j), min(i, j))]
		}
	}
}

func TestSweepReachesTheLassoOptimum(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, k := range []int{0, 16, 32, 48, 112} {
			stride := k + k%5
			block, actual := buildLassoBlock(rng, k, stride)
			var expected [4][]float32
			for s := range expected {
				expected[s] = slices.Clone(actual[s])
			}
			Sweep(block, stride, actual[0], actual[1], actual[2], actual[3])
			runReferenceSweep(block, stride, expected[0], expected[1], expected[2], expected[3])
			for s := range expected {
				if !slices.EqualFunc(actual[s][:k], expected[s][:k], func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
					t.Fatalf("k=%d: vector %d is %v, expected %v", k, s, actual[s], expected[s])
				}
			}
			for range 100 {
				Sweep(block, stride, actual[0], actual[1], actual[2], actual[3])
			}
			for i := range k {
				gradient, beta, limit := float64(actual[0][i]), float64(actual[1][i]), float64(actual[3][i])
				if math.Abs(gradient) > limit+1e-4 || beta != 0 && math.Abs(gradient-math.Copysign(limit, beta)) > 1e-4 {
					t.Fatalf("k=%d: gradient %v, beta %v and limit %v are not optimal", k, gradient, beta, limit)
				}
			}
		}
	})
}

func TestExtrapolateContinuesLastStep(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{0, 16, 48, 160} {
			var last, x, beyond []float32
			var expected float32
			for range n { // small whole numbers, so that nothing rounds
				from, move := float32(rng.IntN(99)), float32(rng.IntN(19)-9)
				last, x, beyond = append(last, from), append(x, from+move), append(beyond, from+1.25*move)
				expected += move * move
			}
			before := slices.Clone(x)
			if actual := Extrapolate(x, last, 0.25); actual != expected || !slices.Equal(x, beyond) || !slices.Equal(last, before) {
				t.Fatalf("got %v, %v and %v; expected %v, %v and %v", actual, x, last, expected, beyond, before)
			}
		}
	})
}

func TestSoftThreshold(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 70 {
			actual, w := random(rng, 1, n+1), make([]float64, n)
			expected, expectedSize := actual.Clone(), 0.0
			for i, v := range expected.Row(0)[:n] {
				w[i] = float64(rng.IntN(4))
				expected.Set(0, i, math.Copysign(max(0, math.Abs(v)-0.25*w[i]), v))
				expectedSize += w[i] * math.Abs(expected.At(0, i))
			}
			size := SoftThreshold(actual.Row(0)[:n], w, 0.25)
			if !slices.Equal(actual.Row(0), expected.Row(0)) || math.Abs(size-expectedSize) > 1e-12 {
				t.Fatalf("got %v of size %v, expected %v of size %v", actual.Row(0), size, expected.Row(0), expectedSize)
			}
		}
	})
}
