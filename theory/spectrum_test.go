package theory_test

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/theory"
)

// newModel returns the model with the given Γ and covariance, both by rows.
func newModel(t *testing.T, d int, gamma, covariance []float64) *varfit.Model {
	t.Helper()
	m, err := varfit.NewModel(regress.NewCoefficients(mat.NewDense(len(gamma)/d, d, gamma), nil), mat.NewSymDense(d, covariance), nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newTruth(t rapid.TB, o varfit.TruthOptions) *varfit.Model {
	t.Helper()
	m, err := varfit.NewTruth(o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func isWithin(actual, expected, share float64) bool {
	return math.Abs(actual-expected) <= share*math.Abs(expected)
}

func TestSpectrumHasClosedForms(t *testing.T) {
	// A rotation by an angle between the grid's points, with a peak far narrower than their spacing.
	const r, angle = 0.9995, 1.2345
	sin, cos := math.Sincos(angle)
	// An AR(2) with complex roots peaks at σ²/((1+φ2)²(1 + φ1²/4φ2)).
	const first, second = 0.9, -0.8
	for name, c := range map[string]struct {
		model    *varfit.Model
		min, max float64
	}{
		"AR(1)":         {newModel(t, 1, []float64{0.9}, []float64{2}), 2 / (1.9 * 1.9), 2 / 0.01},
		"AR(2)":         {newModel(t, 1, []float64{first, second}, []float64{1}), 1 / (2.7 * 2.7), 1 / (0.04 * (1 + first*first/(4*second)))},
		"rotation":      {newModel(t, 2, []float64{r * cos, r * sin, -r * sin, r * cos}, []float64{1, 0, 0, 1}), 1 / ((1 + r) * (1 + r)), 1 / ((1 - r) * (1 - r))},
		"singular":      {newModel(t, 2, []float64{-0.5, 0, 0, -0.5}, []float64{1, 1, 1, 1}), 0, 8},
		"zero variance": {newModel(t, 2, []float64{0.5, 0, 0, 0.9}, []float64{1, 0, 0, 0}), 0, 4},
		"no noise":      {newModel(t, 1, []float64{0.5}, []float64{0}), 0, 0},
	} {
		actual, err := theory.ComputeSpectrum(t.Context(), c.model)
		if err != nil || !isWithin(actual.Min, c.min, 1e-4) || !isWithin(actual.Max, c.max, 1e-4) {
			t.Errorf("%s: got %v, %v; expected {%g %g}", name, actual, err, c.min, c.max)
		}
	}
}

// computeSpectrumByInversion follows the definition on a fine grid, with each complex matrix in its real form.
func computeSpectrumByInversion(m *varfit.Model, points int) theory.Spectrum {
	d, gamma := len(m.Series), m.Total()
	realForm := func(entry func(i, j int) complex128) *mat.Dense {
		out := mat.NewDense(2*d, 2*d, nil)
		for index := range d * d {
			i, j := index/d, index%d
			z := entry(i, j)
			out.Set(i, j, real(z))
			out.Set(d+i, d+j, real(z))
			out.Set(d+i, j, imag(z))
			out.Set(i, d+j, -imag(z))
		}
		return out
	}
	innovations, s := realForm(func(i, j int) complex128 { return complex(m.Innovations.At(i, j), 0) }), theory.Spectrum{Min: math.Inf(1)}
	for point := range points + 1 {
		var inverse, density mat.Dense
		_ = inverse.Inverse(realForm(func(i, j int) (a complex128) {
			if i == j {
				a = 1
			}
			for k := range m.Lags() {
				a -= cmplx.Rect(gamma.At(k*d+j, i), -float64((k+1)*point)*math.Pi/float64(points))
			}
			return a
		}))
		density.Product(&inverse, innovations, inverse.T())
		var eigen mat.EigenSym
		eigen.Factorize(mat.NewSymDense(2*d, density.RawMatrix().Data), false)
		values := eigen.Values(nil)
		s.Min, s.Max = min(s.Min, values[0]), max(s.Max, values[2*d-1])
	}
	return s
}

func TestSpectrumMatchesItsDefinition(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := newTruth(t, varfit.TruthOptions{Series: rapid.IntRange(1, 5).Draw(t, "series"), Lags: rapid.IntRange(1, 3).Draw(t, "lags"),
			Structure:   rapid.SampledFrom(regress.Structures).Draw(t, "structure"),
			Correlation: rapid.Float64Range(0, 0.9).Draw(t, "correlation"), Seed: rapid.Uint64().Draw(t, "seed")})
		actual, err := theory.ComputeSpectrum(t.Context(), m)
		if expected := computeSpectrumByInversion(m, 250); err != nil || !isWithin(actual.Min, expected.Min, 5e-3) || !isWithin(actual.Max, expected.Max, 5e-3) {
			t.Fatalf("got %v, %v; expected %v", actual, err, expected)
		}
	})
}
