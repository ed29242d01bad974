package network

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

func TestSharesEqualStatsmodels(t *testing.T) {
	m, data, reference := loadMacro(t)
	for name, method := range map[string]Method{"shares": Generalized, "fevd": Orthogonal} {
		s := must(Decompose(t.Context(), m, SpilloverOptions{Identification: Identification{Method: method}}))
		checkClose(t, name, listEntries(s.Shares), reference[name][0], 1e-8)
	}
	windows := must(Roll(t.Context(), m, data, RollingOptions{Length: 80, Every: 50}))
	if len(windows) != 3 || windows[0].Date != "1984 Q3" || windows[2].Date != "2009 Q3" {
		t.Fatalf("the windows are %v", windows)
	}
	for k, w := range windows {
		checkClose(t, w.Date, listEntries(w.Shares), reference["windows"][k], 1e-8)
	}
}

// Over two steps, s2's error has variance 1 from its own shock and 4 from s1's.
func TestSpilloverClosedForm(t *testing.T) {
	m := buildVAR(mat.NewDense(3, 3, []float64{0, 2, 0, 0, 0, 0, 0, 0, 0}), 0)
	s := must(Decompose(t.Context(), m, SpilloverOptions{Steps: 2}))
	checkClose(t, "shares", listEntries(s.Shares), []float64{100, 80, 0, 0, 20, 0, 0, 0, 100}, 1e-12)
	checkClose(t, "to", s.To, []float64{80, 0, 0}, 1e-12)
	checkClose(t, "from", s.From, []float64{0, 80, 0}, 1e-12)
	checkClose(t, "net and total", append(s.Net, s.Total), []float64{80, -80, 0, 80.0 / 3}, 1e-12)

	groups := map[string]string{"s1": "a", "s2": "b", "s3": "b"}
	s = must(Decompose(t.Context(), m, SpilloverOptions{Steps: 2, Groups: groups}))
	checkClose(t, "groups", listEntries(s.Shares), []float64{100, 40, 0, 60}, 1e-12)
	delete(groups, "s3")
	if _, err := Decompose(t.Context(), m, SpilloverOptions{Groups: groups}); err == nil || !strings.Contains(err.Error(), "s3") {
		t.Errorf("a series without a group gave %v", err)
	}
}

func TestMissingSeriesIsExcludedFromTotal(t *testing.T) {
	data := must(buildVAR(buildRing(3), 0.5).Simulate(t.Context(), 200, 1))
	for row := range 120 {
		data.Values.Set(row, 2, math.NaN())
	}
	first := func(p *panel.Panel) []float64 {
		m := must(varfit.Fit(t.Context(), p, varfit.Options{Lags: varfit.NoLags}))
		return []float64{must(Roll(t.Context(), m, p, RollingOptions{Length: 100, Every: 100}))[0].Total}
	}
	checkClose(t, "total", first(data), first(must(data.Select([]string{"s1", "s2"}))), 1e-9)
}

func TestTotalOfUnrelatedSeries(t *testing.T) {
	for _, c := range []struct {
		options               varfit.Options
		seriesCount, rowCount int
		tolerance             float64
	}{
		{varfit.Options{Lags: varfit.NoLags}, 90, 60, 2},
		{buildOLSOptions(2), 12, 300, 2},
		{varfit.Options{}, 100, 150, 3}, // shrunk, so the estimate is 0
	} {
		a := must(Fit(t.Context(), simulateNoise(c.rowCount, c.seriesCount, 1), c.options))
		if total := must(a.ComputeSpillover(t.Context(), SpilloverOptions{})).Total; math.Abs(total-a.EstimateNullTotal(0)) > c.tolerance {
			t.Errorf("%+v has the total %v, expected %v", c, total, a.EstimateNullTotal(0))
		}
	}
}

func TestShrinkageKeepsCommonAndPairwiseCorrelations(t *testing.T) {
	data := must(buildVAR(mat.NewDense(80, 80, nil), 0.3).Simulate(t.Context(), 300, 1))
	for row := range 300 {
		data.Values.Set(row, 1, data.Values.At(row, 0)+0.5*data.Values.At(row, 1))
	}
	innovations := must(must(Fit(t.Context(), data, varfit.Options{})).getResult(t.Context())).Innovations
	sum := 0.0
	for j := 3; j < 80; j++ {
		sum += innovations.At(j-1, j)
	}
	checkClose(t, "covariances", []float64{innovations.At(0, 1), sum / 77}, []float64{1.15, 0.3}, 0.15)
}

// The spectrum of an AR(1) with root a has the share (2/π)·atan((1 + a)/(1 − a)·tan(ω/2)) below frequency ω.
func TestFrequencyBandsClosedForm(t *testing.T) {
	s := must(Decompose(t.Context(), buildVAR(mat.NewDense(1, 1, []float64{0.5}), 0), SpilloverOptions{Steps: 100, FrequencyBands: []float64{4, 10}}))
	getShareAbove := func(period float64) float64 { return 200 / math.Pi * math.Atan(3*math.Tan(math.Pi/period)) }
	checkClose(t, "shares", []float64{s.Bands[0].Shares.At(0, 0), s.Bands[1].Shares.At(0, 0), s.Bands[2].Shares.At(0, 0)},
		[]float64{100 - getShareAbove(4), getShareAbove(4) - getShareAbove(10), getShareAbove(10)}, 1e-10)

	s = must(Decompose(t.Context(), buildVAR(buildRing(4), 0.3), SpilloverOptions{FrequencyBands: []float64{5}}))
	checkClose(t, "total", []float64{s.Bands[0].Total + s.Bands[1].Total}, []float64{s.Total}, 1e-12)
	if s.Bands[0].Band != "2 to 5" || s.Bands[1].Band != "over 5" {
		t.Errorf("the bands are %q and %q", s.Bands[0].Band, s.Bands[1].Band)
	}
}

func TestWindowsKeepRequestedLambda(t *testing.T) {
	data := must(buildVAR(buildRing(5), 0.3).Simulate(t.Context(), 300, 3))
	o := varfit.Options{MaxLags: 3, Regression: regress.Options{Plain: true, Lambda: []float64{0.1}, Tolerance: 1e-10}}
	m := must(varfit.Fit(t.Context(), data, o)) // validates the lag order
	window := must(Roll(t.Context(), m, data, RollingOptions{Length: 60, Every: 300}))[0]
	o.Lags, o.MaxLags = m.Lags(), 0
	separate := must(Decompose(t.Context(), must(varfit.Fit(t.Context(), data.Slice(240, 300), o)), SpilloverOptions{}))
	checkClose(t, "shares", listEntries(window.Shares), listEntries(separate.Shares), 1e-3)
}

func TestWarmStartedWindowsEqualSeparateFits(t *testing.T) {
	data := must(buildVAR(buildRing(12), 0.3).Simulate(t.Context(), 70, 3))
	for _, lambda := range [][]float64{{0.1}, {0.15, 0.5}} {
		o := varfit.Options{Lags: 2, Regression: regress.Options{Plain: true, Lambda: lambda, Tolerance: 1e-10}}
		for k, w := range must(Roll(t.Context(), must(varfit.Fit(t.Context(), data, o)), data, RollingOptions{Length: 60, Every: 2})) {
			cold := must(varfit.Fit(t.Context(), data.Slice(2*k, 2*k+60), o))
			checkClose(t, w.Date, listEntries(w.Shares), listEntries(must(Decompose(t.Context(), cold, SpilloverOptions{})).Shares), 1e-3)
		}
	}
}

func TestRollErrorsNameCause(t *testing.T) {
	m, data, _ := loadMacro(t)
	for length, expected := range map[int]string{4: "too short", 12: "the window that ends at 1961 Q4: least squares", 204: "too few rows"} {
		if _, err := Roll(t.Context(), m, data, RollingOptions{Length: length}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("a window of %d gave %v", length, err)
		}
	}
}
