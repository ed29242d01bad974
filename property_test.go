package varfit_test

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// drawIrregularPanel draws series that each have a defect that real ones have.
func drawIrregularPanel(t *rapid.T) *panel.Panel {
	rows, d := rapid.IntRange(30, 130).Draw(t, "rows"), rapid.IntRange(1, 5).Draw(t, "series")
	values := simulateVAR(rapid.Uint64().Draw(t, "seed"), buildRing(d, 0.4, 0.3), rows)
	defects := map[string]func(j, cut int){
		"clean":    func(int, int) {},
		"constant": func(j, _ int) { mapRows(values, j, 0, rows, func(int, float64) float64 { return 0.1 }) },
		"line": func(j, _ int) {
			mapRows(values, j, 0, rows, func(t int, _ float64) float64 { return 0.1 * float64(t) })
		},
		"step": func(j, cut int) {
			mapRows(values, j, 0, rows, func(t int, _ float64) float64 { return float64(min(t/cut, 1)) })
		},
		"cycle": func(j, _ int) { mapRows(values, j, 0, rows, func(t int, _ float64) float64 { return float64(t % 3) }) },
		"copy":  func(j, _ int) { values.SetCol(j, mat.Col(nil, 0, values)) },
		"growth": func(j, _ int) {
			mapRows(values, j, 0, rows, func(t int, v float64) float64 { return 1e9 * math.Exp(0.1*v+0.05*float64(t)) })
		},
		"spike": func(j, cut int) { values.Set(cut, j, 1e6) },
		"late":  func(j, cut int) { mapRows(values, j, 0, cut, getMissing) },
		"ended": func(j, cut int) { mapRows(values, j, cut, rows, getMissing) },
		"hole":  func(j, cut int) { mapRows(values, j, cut/2, cut, getMissing) },
	}
	names := slices.Sorted(maps.Keys(defects))
	for j := range d {
		defects[rapid.SampledFrom(names).Draw(t, "defect")](j, rapid.IntRange(1, rows-1).Draw(t, "cut"))
	}
	var runs []int
	if rapid.IntRange(0, 3).Draw(t, "runs") == 0 {
		runs = []int{rapid.IntRange(1, rows-1).Draw(t, "run")}
	}
	data, err := panel.NewIndexed(values, nil, panel.Index{}, runs)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestIrregularPanelsGiveStableModelOrError(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		data := drawIrregularPanel(t)
		o := varfit.Options{Lags: rapid.IntRange(-1, 3).Draw(t, "lags"), MaxLags: 3, Trend: rapid.Bool().Draw(t, "trend"),
			Transform: rapid.SampledFrom([]panel.Transform{panel.Auto, panel.None, panel.Diff2}).Draw(t, "transform")}
		o.Regression.Structure = rapid.SampledFrom([]regress.Structure{regress.Auto, regress.Auto, regress.Sparse, regress.SparseLowRank, regress.ElasticNet, regress.None,
			regress.Group, regress.LowRank, regress.Hierarchical}).Draw(t, "structure")
		m, err := varfit.Fit(t.Context(), data, o)
		if errors.As(err, new(*regress.IllPosedError)) || err != nil && strings.Contains(err.Error(), "too few rows") {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		if m.SpectralRadius >= 1 && o.Regression.Structure != regress.None {
			t.Fatalf("spectral radius %g", m.SpectralRadius)
		}
		var file bytes.Buffer
		if err := m.Save(&file); err != nil {
			t.Fatal(err)
		}
		if m, err = varfit.Load(&file); err != nil {
			t.Fatal(err)
		}
		f, err := m.Forecast(t.Context(), 2, varfit.ForecastOptions{})
		if err != nil && !strings.Contains(err.Error(), "every series ended") || err == nil && !(mat.Sum(f.Upper)-mat.Sum(f.Lower) < math.Inf(1)) {
			t.Fatalf("forecast %+v, error %v", f, err)
		}
	})
}
