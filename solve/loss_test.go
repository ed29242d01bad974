package solve

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func drawNormalMatrix(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

// computeReferenceGradient computes Xᵀ(Y − XΓ)/n and the loss with gonum alone.
func computeReferenceGradient(x, y, gamma *mat.Dense) (*mat.Dense, float64) {
	var residual, gradient mat.Dense
	residual.Mul(x, gamma)
	residual.Apply(func(i, j int, fitted float64) float64 {
		if math.IsNaN(y.At(i, j)) {
			return 0
		}
		return y.At(i, j) - fitted
	}, &residual)
	n, _ := x.Dims()
	gradient.Mul(x.T(), &residual)
	gradient.Scale(1/float64(n), &gradient)
	return &gradient, math.Pow(mat.Norm(&residual, 2), 2) / float64(2*n)
}

func newMomentsLoss(t testing.TB, x, y *mat.Dense) Loss {
	t.Helper()
	loss, err := MomentsOf(x, y)
	if err != nil {
		t.Fatal(err)
	}
	return loss
}

func newDataLoss(t testing.TB, x, y *mat.Dense) Loss {
	t.Helper()
	loss, err := NewData(mat.DenseCopyOf(x.T()), mat.DenseCopyOf(y.T()))
	if err != nil {
		t.Fatal(err)
	}
	return loss
}

func TestLossesMatchTheirDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, y, gamma := drawNormalMatrix(rng, 20, 7), drawNormalMatrix(rng, 20, 4), drawNormalMatrix(rng, 7, 4)
	incomplete := mat.DenseCopyOf(y)
	incomplete.Set(3, 1, math.NaN())
	var svd mat.SVD
	svd.Factorize(x, mat.SVDNone)
	curvature := math.Pow(svd.Values(nil)[0], 2) / 20
	for name, c := range map[string]struct {
		loss Loss
		y    *mat.Dense
	}{"moments": {newMomentsLoss(t, x, y), y}, "data": {newDataLoss(t, x, y), y}, "gaps": {newDataLoss(t, x, incomplete), incomplete}} {
		expectedGradient, expected := computeReferenceGradient(x, c.y, gamma)
		_, baseline := computeReferenceGradient(x, c.y, mat.NewDense(7, 4, nil))
		gradient := drawNormalMatrix(rng, 7, 4)
		if actual := c.loss.ComputeNegativeGradient(gradient, gamma); math.Abs(actual-expected) > 1e-12 || !mat.EqualApprox(gradient, expectedGradient, 1e-12) {
			t.Errorf("%s: loss %g, expected %g, or a wrong gradient", name, actual, expected)
		}
		if actual := c.loss.Baseline(); math.Abs(actual-baseline) > 1e-12 {
			t.Errorf("%s: baseline %g, expected %g", name, actual, baseline)
		}
		if actual := c.loss.ComputeLipschitzConstant(); actual < curvature*(1-1e-6) || actual > curvature*1.05 {
			t.Errorf("%s: curvature %g, expected %g", name, actual, curvature)
		}
	}
}

func TestSparseGradientsMatchDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	x, y, gamma := drawNormalMatrix(rng, 150, 333), drawNormalMatrix(rng, 150, 71), mat.NewDense(333, 71, nil)
	for range 400 {
		gamma.Set(rng.IntN(333), rng.IntN(71), rng.NormFloat64())
	}
	expectedGradient, expected := computeReferenceGradient(x, y, gamma)
	for _, loss := range []Loss{newMomentsLoss(t, x, y), newDataLoss(t, x, y)} {
		gradient := drawNormalMatrix(rng, 333, 71)
		if actual := loss.ComputeNegativeGradient(gradient, gamma); math.Abs(actual-expected) > 1e-10 || !mat.EqualApprox(gradient, expectedGradient, 1e-12) {
			t.Errorf("%T: loss %g, expected %g, or a wrong gradient", loss, actual, expected)
		}
	}
}

func TestLossesRejectWrongShapes(t *testing.T) {
	a, b := mat.NewDense(3, 2, nil), mat.NewDense(4, 3, nil)
	for name, build := range map[string]func() error{
		"moments of unequal rows": func() error { _, err := MomentsOf(a, b); return err },
		"moments of nil":          func() error { _, err := MomentsOf(nil, nil); return err },
		"oblong gram":             func() error { _, err := NewMoments(a, a, []float64{1, 1}); return err },
		"data of unequal lengths": func() error { _, err := NewData(a, b); return err },
	} {
		if build() == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
