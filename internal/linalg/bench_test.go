package linalg

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func benchmarkMatrix(r, c int) Matrix { return random(rand.New(rand.NewPCG(5, 6)), r, c).Clone() }

func reportFlops(b *testing.B, each int) {
	b.ReportMetric(float64(each)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

// BenchmarkGemm names its cases by which operands are transposed, and by m, n and k.
func BenchmarkGemm(b *testing.B) {
	for _, shape := range [][3]int{
		{20, 20, 20}, {100, 100, 100}, {500, 500, 500}, {1000, 1000, 1000}, {2000, 2000, 2000},
		{16, 2000, 2000}, {2000, 16, 2000}, {2000, 2000, 10},
	} {
		for _, form := range []string{"NN", "TN", "NT"} {
			m, n, k := shape[0], shape[1], shape[2]
			b.Run(fmt.Sprintf("%s/%dx%dx%d", form, m, n, k), func(b *testing.B) {
				c, left, right := New(m, n), benchmarkMatrix(m, k), benchmarkMatrix(k, n)
				if form[0] == 'T' {
					left = left.Transposed()
				}
				if form[1] == 'T' {
					right = right.Transposed()
				}
				Gemm(c, 1, left, form[0] == 'T', right, form[1] == 'T', 0)
				for b.Loop() {
					Gemm(c, 1, left, form[0] == 'T', right, form[1] == 'T', 0)
				}
				reportFlops(b, 2*m*n*k)
			})
		}
	}
}

func BenchmarkSweep(b *testing.B) {
	for _, k := range []int{16, 48, 112, 400} {
		b.Run(fmt.Sprint(k), func(b *testing.B) {
			block, s := buildLassoBlock(rand.New(rand.NewPCG(5, 6)), k, k)
			for b.Loop() {
				s[0][0]++ // keeps the steps from dwindling to subnormal numbers
				Sweep(block, k, s[0], s[1], s[2], s[3])
			}
		})
	}
}

func BenchmarkAddRows(b *testing.B) {
	for _, n := range []int{100, 500, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			a, dst, rows := benchmarkMatrix(n, n), make([]float64, n), make([]int32, n/5)
			for k := range rows {
				rows[k] = int32(5 * k)
			}
			for b.Loop() {
				AddRows(dst, a, rows, a.Row(0))
			}
			reportFlops(b, 2*n*len(rows))
		})
	}
}

func BenchmarkSymEigen(b *testing.B) {
	for _, n := range []int{20, 60, 200, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			a := benchmarkMatrix(n, n)
			for b.Loop() {
				SymEigen(a)
			}
		})
	}
}

// BenchmarkSpectralRadius uses a random operator with five entries a row, whose eigenvalues fill a disc.
func BenchmarkSpectralRadius(b *testing.B) {
	const n = 1000
	rng, weights := rand.New(rand.NewPCG(5, 6)), benchmarkMatrix(n, 5).Data
	columns := make([]int, len(weights))
	for k := range columns {
		columns[k] = rng.IntN(n)
	}
	calls := 0
	for b.Loop() {
		SpectralRadius(n, func(dst, x []float64) {
			calls++
			for k, j := range columns {
				dst[k/5] += weights[k] * x[j]
			}
		})
	}
	b.ReportMetric(float64(calls)/float64(b.N), "products/op")
}

func BenchmarkSparseProduct(b *testing.B) {
	for _, n := range []int{100, 600} {
		for _, share := range []float64{0.01, 0.15, 0.3} {
			b.Run(fmt.Sprint(n, "/", share), func(b *testing.B) {
				a, x, dst := benchmarkMatrix(n, n), sparsifyMatrix(newRand(0), benchmarkMatrix(n, n), share), New(n, n)
				var s Sparse
				for b.Loop() {
					s.Gather(x)
					s.SubtractProduct(dst, x, a)
				}
			})
		}
	}
}
