package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPixelKernelsAtEveryLength(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, rng *rand.Rand) {
		const capacity = 64
		row := func() []float32 {
			x := make([]float32, capacity)
			for i := range x {
				x[i] = 400*rng.Float32() - 50
			}
			return x
		}
		for n := range capacity {
			start, x, w, pixels := row(), row(), row(), make([]uint8, capacity)
			samples := make([]uint16, capacity)
			for i := range pixels {
				pixels[i], samples[i] = uint8(rng.Uint32()), uint16(rng.Uint32())
			}
			check := func(name string, kernel func(dst []float32), getExpected func(i int) float32) {
				got := slices.Clone(start)
				kernel(got[:n])
				for i, v := range got {
					expected := start[i]
					if i < n {
						expected = getExpected(i)
					}
					if math.Abs(float64(v-expected)) > 1e-5*(1000+math.Abs(float64(expected))) {
						t.Fatalf("%s of %d has %v at %d, expected %v", name, n, v, i, expected)
					}
				}
			}
			check("Shade", func(dst []float32) { Shade(dst, x, w, &[4]float32{1, 0.02, 3e-5, 0.004}, 5) },
				func(i int) float32 { return 5 + x[i] + 0.02*x[i]*w[i] + 3e-5*x[i]*w[i]*w[i] + 0.004*x[i]*x[i] })
			check("AddScaled", func(dst []float32) { AddScaled(dst, 3, x) }, func(i int) float32 { return start[i] + 3*x[i] })
			check("AddScaledBytes", func(dst []float32) { AddScaledBytes(dst, 3, pixels) },
				func(i int) float32 { return start[i] + 3*float32(pixels[i]) })
			check("Stretch", func(dst []float32) { Stretch(dst, x) }, func(i int) float32 { return x[i/2] })
			check("Order's least", func(dst []float32) { Order(dst, slices.Clone(x)) }, func(i int) float32 { return min(start[i], x[i]) })
			check("Order's greatest", func(dst []float32) { Order(slices.Clone(x[:n]), dst) }, func(i int) float32 { return max(start[i], x[i]) })
			check("AddScaledSamples", func(dst []float32) { AddScaledSamples(dst, 3, samples) },
				func(i int) float32 { return start[i] + 3*float32(samples[i]) })
			widened := make([]uint16, capacity)
			WidenBytes(widened[:n], pixels)
			check("AddSquaredResiduals of WidenBytes", func(dst []float32) { AddSquaredResiduals(dst, samples, widened, w) }, func(i int) float32 {
				residual := float32(samples[i]) - float32(pixels[i])
				return start[i] + w[i]*residual*residual
			})
			check("AddAbsoluteResiduals' sums", func(dst []float32) { AddAbsoluteResiduals(dst, slices.Clone(x), widened, samples) },
				func(i int) float32 { return start[i] + float32(math.Abs(float64(samples[i])-float64(pixels[i]))) })
			check("AddAbsoluteResiduals' counts", func(dst []float32) { AddAbsoluteResiduals(slices.Clone(x[:n]), dst, widened, samples) },
				func(i int) float32 { return start[i] + 1 })

			scaled, expectedSamples := make([]float32, capacity), slices.Clone(samples)
			for i := range n {
				scaled[i] = 200 * x[i]
				expectedSamples[i] = uint16(min(max(math.Round(float64(scaled[i])), 0), 60000))
			}
			RoundSamples(samples[:n], scaled, 60000)
			if !slices.Equal(samples, expectedSamples) {
				t.Fatalf("RoundSamples of %d gives %v, expected %v", n, samples, expectedSamples)
			}

			expected := slices.Clone(pixels)
			for i := range n {
				expected[i] = uint8(min(max(math.Round(float64(x[i])), 0), 255))
			}
			if RoundBytes(pixels[:n], x); !slices.Equal(pixels, expected) {
				t.Fatalf("RoundBytes of %d gives %v, expected %v", n, pixels, expected)
			}

			interpolated := make([]uint16, capacity)
			InterpolateSamples(interpolated[:n], samples, widened, 0.25, 0.9, 0.01, -0.01)
			for i := range n {
				u, v := 0.25+0.01*float64(i), 0.9-0.01*float64(i)
				exact := (1-v)*((1-u)*float64(samples[i])+u*float64(samples[i+1])) + v*((1-u)*float64(widened[i])+u*float64(widened[i+1]))
				if math.Abs(float64(interpolated[i])-exact) > 0.52 || interpolated[n] != 0 {
					t.Fatalf("InterpolateSamples of %d has %v at %d, expected %v", n, interpolated[i], i, exact)
				}
			}

			words := []uint64{0}
			MarkResiduals(words, samples[:n], widened, w, x, 1e10)
			for i := range capacity {
				residual := float32(samples[i]) - float32(widened[i])
				if isMarked := words[0]>>i&1 == 1; isMarked != (i < n && x[i]+w[i]*residual*residual > 1e10) {
					t.Fatalf("MarkResiduals of %d gives %v at %d", n, isMarked, i)
				}
			}
		}
	})
}
