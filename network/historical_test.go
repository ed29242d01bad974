package network

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

// The baseline is the forecast from the first rows, and the first date's contributions are impacts times shocks.
func TestHistoryBaselineIsInitialForecast(t *testing.T) {
	m, data, _ := loadMacro(t)
	a := must(NewAnalysis(t.Context(), m, data))
	rowCount, _ := data.Dims()
	lags, expected := make([]float64, 12), []float64{}
	for lag := range 3 {
		copy(lags[4*lag:], data.Values.RawRowView(2-lag))
	}
	for range rowCount - 3 {
		next := make([]float64, 4)
		m.PredictRow(next, lags)
		lags, expected = append(next, lags[:8]...), append(expected, next[3])
	}
	for _, id := range []Identification{{}, {Order: []string{"unemp"}}, {Method: Unit}, {Method: Generalized}} {
		h := must(a.DecomposeHistory(t.Context(), HistoryOptions{Series: []string{"unemp"}, Identification: id}))
		contributions := h.Series[0].Contributions
		checkClose(t, h.Shocks, mat.Col(nil, len(h.Components)-1, contributions), expected, 1e-7)
		if id.Order != nil { // only its own shock moves the first series on impact
			checkClose(t, "first date", contributions.RawRowView(0)[:4], []float64{0, 0, 0, data.Values.At(3, 3) - expected[0]}, 1e-7)
		}
	}
}

// The shocks of 70 series are divided among several tasks.
func TestHistoryBaselineIsIndependentOfIdentification(t *testing.T) {
	const seriesCount = 70
	m := buildVAR(buildRing(seriesCount), 0.3)
	data := must(m.Simulate(t.Context(), 150, 1))
	a := must(Fit(t.Context(), data, buildOLSOptions(1)))
	var baselines [][]float64
	for _, method := range []Method{Orthogonal, Generalized} {
		h := must(a.DecomposeHistory(t.Context(), HistoryOptions{Series: data.Names[seriesCount-1:], Identification: Identification{Method: method}}))
		baselines = append(baselines, mat.Col(nil, len(h.Components)-1, h.Series[0].Contributions))
	}
	checkClose(t, "baseline", baselines[0], baselines[1], 1e-8)
}

func TestHistorySumsToSeriesInOwnUnits(t *testing.T) {
	_, data, _ := loadMacro(t)
	data.Values.Set(100, 0, math.NaN())
	for _, o := range []varfit.Options{{}, {Lags: 2, Transforms: map[string]panel.Transform{"realgdp": panel.LogDiff}}} {
		series := must(must(Fit(t.Context(), data, o)).DecomposeHistory(t.Context(), HistoryOptions{Series: []string{"realgdp"}})).Series[0]
		last := len(series.Dates) - 1
		checkClose(t, "sum", []float64{floats.Sum(series.Contributions.RawRowView(last))}, []float64{data.Values.At(202, 0)}, 1e-12)
		baseline := mat.Col(nil, 4, series.Contributions)
		if growth := baseline[last] / baseline[last-40]; series.Dates[last] != "2009 Q3" || growth < 1.15 || growth > 1.5 {
			t.Errorf("the baseline grows by %v in the ten years to %s", growth, series.Dates[last])
		}
	}
}

func TestHistoryWithInstrumentRecoversShock(t *testing.T) {
	const rowCount = 4000
	a := must(Fit(t.Context(), simulateProxySVAR(rowCount, 1), varfit.Options{Lags: 1}, "s3"))
	h := must(a.DecomposeHistory(t.Context(), HistoryOptions{Series: []string{"s1"}, Instrument: "s3", Shock: "s1"}))
	shocks := mat.Col(nil, 0, simulateNoise(rowCount, 3, 5).Values)[1:]
	if distance := floats.Distance(mat.Col(nil, 0, h.Series[0].Contributions), shocks, 2) / math.Sqrt(rowCount); distance > 0.1 || h.Components[1] != Remainder {
		t.Errorf("the contributions %q are %v from the true shocks", h.Components, distance)
	}
}

func TestHistoryRejectsExplosiveVAR(t *testing.T) {
	data := simulateNoise(300, 2, 1)
	for row := 1; row < 300; row++ {
		data.Values.Set(row, 0, data.Values.At(row, 0)+1.03*data.Values.At(row-1, 0))
	}
	if _, err := must(Fit(t.Context(), data, buildOLSOptions(1))).DecomposeHistory(t.Context(), HistoryOptions{}); err == nil {
		t.Error("a root of 1.03 was accepted")
	}
}

// A root of 1.015 grows 87-fold over the sample, while the series' changes do not.
func TestHistoryOfExplosiveLevelsUsesDifferences(t *testing.T) {
	data := simulateNoise(300, 2, 1)
	for row := 1; row < 300; row++ {
		data.Values.Set(row, 0, data.Values.At(row, 0)+1.015*data.Values.At(row-1, 0))
	}
	h := must(must(Fit(t.Context(), data, varfit.Options{Lags: 1})).DecomposeHistory(t.Context(), HistoryOptions{}))
	contributions := h.Series[0].Contributions
	checkClose(t, "sum", []float64{floats.Sum(contributions.RawRowView(len(h.Series[0].Dates) - 1))}, []float64{data.Values.At(299, 0)}, 1e-9)
	if len(h.Notes) != 1 || !strings.HasSuffix(h.Notes[0], "in differences: s1") {
		t.Errorf("the notes are %q", h.Notes)
	}
}

func TestHistoryOfLateSeriesStartsAtItsFirstDate(t *testing.T) {
	data := pairedVAR{2, 400, 0.9, 0.3, 0}.simulateData(1)
	for row := range 200 {
		data.Values.Set(row, 1, math.NaN())
	}
	series := must(must(Fit(t.Context(), data, varfit.Options{Lags: 1})).DecomposeHistory(t.Context(), HistoryOptions{})).Series[1]
	checkClose(t, "first date", series.Contributions.RawRowView(0), []float64{0, 0, data.Values.At(200, 1)}, 1e-12)
}
