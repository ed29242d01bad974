package network

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/example"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func buildOLSOptions(lags int) varfit.Options {
	return varfit.Options{Lags: lags, Regression: regress.Options{Structure: regress.None, Plain: true}}
}

// loadMacro returns the data and the model of testdata/reference.py, and what statsmodels makes of them.
func loadMacro(t *testing.T) (*varfit.Model, *panel.Panel, map[string][][]float64) {
	all, _, err := file.Read(t.Context(), []string{"-"}, file.Options{Stdin: strings.NewReader(example.Macro)})
	data := must(must(all, err).Select([]string{"realgdp", "realinv", "tbilrate", "unemp"}))
	var reference map[string][][]float64
	if err := json.Unmarshal(must(os.ReadFile("testdata/reference.json")), &reference); err != nil {
		t.Fatal(err)
	}
	return must(varfit.Fit(t.Context(), data, buildOLSOptions(3))), data, reference
}

func checkClose(t *testing.T, label string, actual, expected []float64, tolerance float64) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s has %d values, expected %d", label, len(actual), len(expected))
	}
	for k := range expected {
		if !(math.Abs(actual[k]-expected[k]) <= tolerance*max(1, math.Abs(expected[k]))) {
			t.Fatalf("%s[%d] = %v, expected %v", label, k, actual[k], expected[k])
		}
	}
}

func listEntries(m *mat.Dense) []float64 { return m.RawMatrix().Data }

// buildVAR returns the VAR(1) with the given coefficients, whose unit errors all have one correlation.
func buildVAR(gamma *mat.Dense, correlation float64) *varfit.Model {
	_, d := gamma.Dims()
	covariance := mat.NewSymDense(d, nil)
	for i := range d {
		for j := range d {
			covariance.SetSym(i, j, correlation)
		}
	}
	for i := range d {
		covariance.SetSym(i, i, 1)
	}
	return must(varfit.NewModel(regress.NewCoefficients(gamma, nil), covariance, nil))
}

// buildRing has each series follow its own past, and that of the one before it with alternating sign.
func buildRing(series int) *mat.Dense {
	gamma := mat.NewDense(series, series, nil)
	for i := range series {
		gamma.Set(i, i, 0.3)
		gamma.Set(i, (i+1)%series, 0.5-float64(i%2))
	}
	return gamma
}

func simulateNoise(rows, series int, seed uint64) *panel.Panel {
	rng, values := rand.New(rand.NewPCG(seed, 1)), make([]float64, rows*series)
	for k := range values {
		values[k] = rng.NormFloat64()
	}
	return must(panel.New(mat.NewDense(rows, series, values), nil))
}

// TestDegenerateSeries runs everything on more series than rows, among them a constant one, a repeated one and a late one.
func TestDegenerateSeries(t *testing.T) {
	ctx, data := t.Context(), must(buildVAR(buildRing(40), 0.2).Simulate(t.Context(), 36, 1))
	for row := range 36 {
		data.Values.Set(row, 0, 7)
		data.Values.Set(row, 1, data.Values.At(row, 2))
		if row < 12 {
			data.Values.Set(row, 3, math.NaN())
		}
	}
	for name, o := range map[string]varfit.Options{
		"automatic": {},
		"no lags":   {Lags: varfit.NoLags},
		"low rank":  {Lags: 2, Regression: regress.Options{Lambda: []float64{0.4, 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			o.Transform = panel.None
			m := must(varfit.Fit(ctx, data, o))
			g := must(Discover(ctx, m, data, Options{Resamples: 10}))
			if pairs := append(g.Edges, g.Candidates...); len(pairs) != len(m.Series)*(len(m.Series)-1) {
				t.Errorf("there are %d pairs of %d series", len(pairs), len(m.Series))
			}
			for _, e := range append(g.Edges, g.Candidates...) {
				if !(e.P >= 0 && e.P <= e.Q*(1+1e-12) && e.Q <= 1 && e.Stability >= 0 && e.Stability <= 1) || math.IsNaN(e.Strength) ||
					e.Status != Candidate && (g.Names[e.From] == "s1" || g.Names[e.To] == "s1") {
					t.Fatalf("bad pair %+v", e)
				}
			}
			for _, method := range []Method{Generalized, Orthogonal} {
				id := Identification{Method: method}
				windows := must(Roll(ctx, m, data, RollingOptions{SpilloverOptions: SpilloverOptions{Identification: id}, Length: 30, Every: 3}))
				for _, w := range windows {
					checkClose(t, "sum of shares", []float64{mat.Sum(w.Shares)}, []float64{100 * float64(len(m.Series))}, 1e-9)
				}
				r := must(Respond(ctx, m, data, ResponseOptions{Identification: id, Steps: 2, Resamples: 10}))
				if width := mat.Sum(r.Upper[0]) - mat.Sum(r.Lower[0]); !(width > 0) || math.IsInf(width, 0) {
					t.Errorf("%s bands have width %v", method, width)
				}
			}
		})
	}
}
