package varfit

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/example"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

// The expected values are statsmodels' VECM(k_ar_diff=2, coint_rank=1, deterministic="co") and coint_johansen.
func TestJohansenEqualsStatsmodels(t *testing.T) {
	data, _, err := file.Read(t.Context(), []string{"-"}, file.Options{Stdin: strings.NewReader(example.Macro), Columns: []string{"realgdp", "realcons", "unemp"}})
	if err != nil {
		t.Fatal(err)
	}
	m, err := Fit(t.Context(), data, Options{Lags: 3, Cointegration: new(1), Regression: regress.Options{Plain: true, Structure: regress.None}})
	if err != nil {
		t.Fatal(err)
	}
	var saved bytes.Buffer
	if err := m.Save(&saved); err != nil {
		t.Fatal(err)
	}
	if m, err = Load(&saved); err != nil {
		t.Fatal(err)
	}
	forecast, err := m.Forecast(t.Context(), 8, ForecastOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for j, expected := range []float64{13475.899305943389, 9557.047105840107, 8.708736238191918} {
		if actual := forecast.Point.At(7, j); math.Abs(actual/expected-1) > 1e-9 {
			t.Errorf("series %d: the forecast is %v, expected %v", j, actual, expected)
		}
	}
	if notes := strings.Join(m.Notes, "\n"); *m.Options.Cointegration != 1 || m.SpectralRadius < 1 || !strings.Contains(notes, "rank ≤ 0: 43.47") {
		t.Errorf("the spectral radius is %v, and the notes are %q", m.SpectralRadius, notes)
	}
}

func TestDefaultForecastClosesSpreads(t *testing.T) {
	const rowCount, seriesCount = 400, 15
	rng, values := rand.New(rand.NewPCG(1, 1)), mat.NewDense(rowCount, seriesCount, nil)
	trend, spreads := 0.0, make([]float64, seriesCount)
	for row := range rowCount {
		trend += rng.NormFloat64()
		for j := range spreads {
			spreads[j] = 0.8*spreads[j] + 0.5*rng.NormFloat64()
			values.Set(row, j, trend+spreads[j])
		}
	}
	data, err := panel.New(values, nil)
	if err != nil {
		t.Fatal(err)
	}
	m, err := Fit(t.Context(), data, Options{})
	if err != nil {
		t.Fatal(err)
	}
	forecast, err := m.Forecast(t.Context(), 24, ForecastOptions{})
	if err != nil {
		t.Fatal(err)
	}
	last := forecast.Point.RowView(23)
	if spread := mat.Max(last) - mat.Min(last); spread > 0.8 || math.Abs(last.AtVec(0)-trend) > 3 || m.SpectralRadius != 1 {
		t.Errorf("the forecasts span %v, with the spectral radius %v and the notes %q", spread, m.SpectralRadius, m.Notes)
	}
}

func TestCointegrationRejectsContradictoryOptions(t *testing.T) {
	for _, o := range []Options{{Cointegration: new(-2)}, {Cointegration: new(1), Transform: panel.LogDiff}, {Cointegration: new(1), Lags: NoLags},
		{Cointegration: new(AutoRank), Regression: regress.Options{Structure: regress.SparseLowRank}}} {
		if optionError, ok := errors.AsType[*OptionError](o.Check()); !ok || optionError.Field != "Cointegration" {
			t.Errorf("%+v gave %v", o, o.Check())
		}
	}
}
