package network

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

func TestResponsesEqualStatsmodels(t *testing.T) {
	m, _, reference := loadMacro(t)
	for name, o := range map[string]ResponseOptions{
		"unit":        {Identification: Identification{Method: Unit}},
		"orthogonal":  {Identification: Identification{Method: Orthogonal}},
		"cumulative":  {Identification: Identification{Method: Orthogonal}, Cumulative: true},
		"reordered":   {Identification: Identification{Order: []string{"unemp"}}},
		"generalized": {},
	} {
		o.Steps, o.Resamples = 4, NoResamples
		r := must(Respond(t.Context(), m, nil, o))
		for step, expected := range reference[name] {
			checkClose(t, name, listEntries(r.Point[step]), expected, 1e-8)
		}
	}
}

func TestUnits(t *testing.T) {
	grown := func(base float64, logs ...float64) []float64 {
		for k, v := range logs {
			logs[k] = base * (math.Exp(v) - 1)
		}
		return logs
	}
	for _, c := range []struct {
		transform panel.Transform
		units     Units
		level     float64
		expected  []float64
	}{
		{panel.None, Own, 20, []float64{1, 0.5, 0.25}},
		{panel.Diff, Percent, 20, []float64{1, 1.5, 1.75}},
		{panel.Diff2, Own, 20, []float64{1, 2.5, 4.25}},
		{panel.Log, Own, 20, grown(20, 1, 0.5, 0.25)},
		{panel.LogDiff, Own, 20, grown(20, 1, 1.5, 1.75)},
		{panel.LogDiff, Own, 0, grown(100, 1, 1.5, 1.75)},
		{panel.LogDiff2, Percent, 20, grown(100, 1, 2.5, 4.25)},
		{panel.LogDiff, Transformed, 20, []float64{1, 0.5, 0.25}},
	} {
		m := buildVAR(mat.NewDense(1, 1, []float64{0.5}), 0)
		m.Series[0].Transform, m.Origin.Levels[0][0] = c.transform, c.level
		r := must(Respond(t.Context(), m, nil, ResponseOptions{Steps: 2, Units: c.units, Resamples: NoResamples}))
		checkClose(t, c.transform.String(), slices.Concat(listEntries(r.Point[0]), listEntries(r.Point[1]), listEntries(r.Point[2])), c.expected, 1e-12)
		if (r.Notes != nil) != (c.level == 0) {
			t.Errorf("at level %v the notes are %q", c.level, r.Notes)
		}
	}
}

// The standard error of an AR(1) coefficient a is √((1 − a²)/n), whichever way the bands are drawn.
func TestBandsHaveTheAsymptoticWidth(t *testing.T) {
	const rows = 2000
	data := must(buildVAR(mat.NewDense(1, 1, []float64{0.6}), 0).Simulate(t.Context(), rows, 1))
	m := must(varfit.Fit(t.Context(), data, buildOLSOptions(1)))
	for _, given := range []*panel.Panel{data, nil} {
		r := must(Respond(t.Context(), m, given, ResponseOptions{Steps: 1, Identification: Identification{Method: Unit}, Resamples: 500, Level: 0.9}))
		ratio := (r.Upper[1].At(0, 0) - r.Lower[1].At(0, 0)) / (2 * 1.645 * math.Sqrt((1-0.36)/rows))
		if checkClose(t, "relative width", []float64{ratio}, []float64{1}, 0.15); (r.Notes == nil) != (given != nil) {
			t.Errorf("the notes are %q", r.Notes)
		}
	}
}

func TestBandsWhereResamplesAreIllPosed(t *testing.T) {
	data := simulateNoise(16, 6, 1)
	m := must(varfit.Fit(t.Context(), data, buildOLSOptions(2)))
	if r := must(Respond(t.Context(), m, data, ResponseOptions{})); len(r.Notes) != 1 || r.Lower == nil {
		t.Errorf("at radius %v there are %d bands, and notes %q", m.SpectralRadius, len(r.Lower), r.Notes)
	}
}

func TestTailsKeepTheOrderStatistics(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-5, 5), 10, 60).Draw(t, "values")
		rank := rapid.IntRange(0, 4).Draw(t, "rank")
		kept := newTails(1, rank+2)
		for k := range values {
			kept.addValues(values[k : k+1])
		}
		sorted := slices.Sorted(slices.Values(values))
		if low, high := kept.getLimits(0, float64(rank)); low != sorted[rank] || high != sorted[len(sorted)-1-rank] {
			t.Fatalf("actual %v and %v of %v", low, high, sorted)
		}
	})
}

func TestResultsAreIndependentOfThreadCount(t *testing.T) {
	data := must(buildVAR(buildRing(8), 0.3).Simulate(t.Context(), 120, 2))
	m := must(varfit.Fit(t.Context(), data, varfit.Options{Lags: 2, Regression: regress.Options{Lambda: []float64{0.1}}}))
	run := func(threads int) (all []float64) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		for _, e := range must(Discover(t.Context(), m, data, Options{})).Candidates {
			all = append(all, e.Stability, e.P)
		}
		for _, w := range must(Roll(t.Context(), m, data, RollingOptions{Length: 60})) {
			all = append(all, w.Total)
		}
		return append(all, listEntries(must(Respond(t.Context(), m, data, ResponseOptions{})).Upper[3])...)
	}
	checkClose(t, "results", run(5), run(1), 0)
}

func TestRespondRejectsBadOptions(t *testing.T) {
	m := buildVAR(buildRing(3), 0)
	for _, o := range []ResponseOptions{{Steps: -1}, {Level: 1}, {Units: "feet"}, {Resamples: 3}, {From: []string{"s9"}}, {To: []string{"s1", "s1"}},
		{Identification: Identification{Method: Generalized, Order: []string{"s1"}}}} {
		if _, err := Respond(t.Context(), m, nil, o); !errors.As(err, new(*regress.OptionError)) {
			t.Errorf("%+v gave %v", o, err)
		}
	}
	explosive := buildVAR(mat.NewDense(1, 1, []float64{3}), 0)
	if _, err := Respond(t.Context(), explosive, nil, ResponseOptions{Steps: 2000}); !errors.Is(err, errExplosive) {
		t.Errorf("an explosive model gave %v", err)
	}
	if _, err := Respond(t.Context(), buildVAR(buildRing(300), 0), nil, ResponseOptions{Steps: maxSteps, Resamples: 1e6}); err == nil {
		t.Error("bands of petabytes were accepted")
	}
}

func TestShockSizeSetsImpact(t *testing.T) {
	m, data, _ := loadMacro(t)
	o := ResponseOptions{From: []string{"tbilrate"}, Steps: 3, Resamples: 20}
	standard := must(Respond(t.Context(), m, data, o))
	o.ShockSize = -0.25
	sized := must(Respond(t.Context(), m, data, o))
	checkClose(t, "impact", []float64{sized.Point[0].At(0, 2), sized.Lower[0].At(0, 2), sized.Upper[0].At(0, 2)}, []float64{-0.25, -0.25, -0.25}, 1e-12)
	checkClose(t, "response", []float64{sized.Point[3].At(0, 0)}, []float64{-0.25 * standard.Point[3].At(0, 0) / standard.Point[0].At(0, 2)}, 1e-12)

	logged := must(Fit(t.Context(), data, varfit.Options{}))
	r := must(logged.ComputeResponses(t.Context(), ResponseOptions{From: []string{"realgdp"}, Units: Percent, ShockSize: 2, Resamples: NoResamples}))
	if checkClose(t, "percent", []float64{r.Point[0].At(0, 0)}, []float64{2}, 1e-12); r.Units[0] != "percent" {
		t.Errorf("the units are %q", r.Units)
	}
}

// simulateProxySVAR returns two series with the structural impacts (1, 0.5) and (−0.7, 1), and an instrument for the first shock.
func simulateProxySVAR(rowCount int, relevance float64) *panel.Panel {
	data := simulateNoise(rowCount, 3, 5)
	for row := range rowCount {
		v := data.Values.RawRowView(row)
		v[0], v[1], v[2] = v[0]-0.7*v[1], 0.5*v[0]+v[1], relevance*v[0]+v[2]+3
		if row > 0 {
			v[1] += 0.4 * data.Values.At(row-1, 0)
		}
		if row < rowCount/4 {
			v[2] = math.NaN()
		}
	}
	return data
}

func TestInstrumentRecoversStructuralImpact(t *testing.T) {
	o := ResponseOptions{From: []string{"s1"}, Instrument: "s3", Steps: 1}
	r := must(must(Fit(t.Context(), simulateProxySVAR(4000, 1), varfit.Options{}, "s3")).ComputeResponses(t.Context(), o))
	checkClose(t, "responses", slices.Concat(listEntries(r.Point[0]), listEntries(r.Point[1])), []float64{1, 0.5, 0, 0.4}, 0.07)
	// The instrument explains 1/(2·1.49) of the innovation's variance, so F is about 3000/1.98.
	checkClose(t, "first stage", []float64{r.FirstStage.F, r.FirstStage.RobustF, float64(r.FirstStage.Rows)}, []float64{1515, 1515, 3000}, 0.15)
	if !(r.Lower[0].At(0, 1) < 0.5 && r.Upper[0].At(0, 1) > 0.5 && r.Upper[0].At(0, 1) < 0.65) {
		t.Errorf("the band is %v to %v", r.Lower[0].At(0, 1), r.Upper[0].At(0, 1))
	}
	if weak := must(must(Fit(t.Context(), simulateProxySVAR(200, 0), varfit.Options{}, "s3")).ComputeResponses(t.Context(), o)); weak.FirstStage.F > WeakInstrumentF {
		t.Errorf("an irrelevant instrument has %+v", weak.FirstStage)
	}
}

func TestBandsCoverEffectsThatSelectionOmits(t *testing.T) {
	const seriesCount, effect = 60, 0.1
	gamma := mat.NewDense(seriesCount, seriesCount, nil)
	for j := 1; j < seriesCount; j++ {
		gamma.Set(0, j, effect)
	}
	a := must(Fit(t.Context(), must(buildVAR(gamma, 0).Simulate(t.Context(), 200, 1)), varfit.Options{}))
	r := must(a.ComputeResponses(t.Context(), ResponseOptions{From: []string{"s1"}, Steps: 1, Identification: Identification{Method: Unit}}))
	covered := selectIndices(seriesCount, func(j int) bool { return r.Lower[1].At(0, j) < effect && effect < r.Upper[1].At(0, j) })
	width := (mat.Sum(r.Upper[1]) - mat.Sum(r.Lower[1])) / seriesCount
	if a.usesLeastSquares() || len(covered) < 50 || math.Abs(width-2*1.96/math.Sqrt(200)) > 0.05 {
		t.Errorf("bands of mean width %v cover %d effects", width, len(covered))
	}
}

func TestExcludedResponsesHaveNoBand(t *testing.T) {
	data := must(buildVAR(buildRing(3), 0.5).Simulate(t.Context(), 200, 1))
	m := must(varfit.Fit(t.Context(), data, varfit.Options{Lags: 1, Regression: regress.Options{Structure: regress.OwnLags}}))
	for _, given := range []*panel.Panel{data, nil} {
		r := must(Respond(t.Context(), m, given, ResponseOptions{Steps: 1, Resamples: 20}))
		if !math.IsNaN(r.Lower[1].At(0, 1)) || math.IsNaN(r.Lower[1].At(0, 0)+r.Lower[0].At(0, 1)) {
			t.Errorf("the lower limits are %v and %v", listEntries(r.Lower[0]), listEntries(r.Lower[1]))
		}
	}
}

// Least squares underestimates the root a of an AR(1) with an intercept by (1 + 3a)/n.
func TestBiasCorrectionClosedForm(t *testing.T) {
	const rowCount = 3000
	a := must(Fit(t.Context(), must(buildVAR(mat.NewDense(1, 1, []float64{0.7}), 0).Simulate(t.Context(), rowCount, 1)), buildOLSOptions(1)))
	corrector := newBiasCorrector(newSystem(a.table, nil), a.result)
	checkClose(t, "correction", []float64{rowCount * must(corrector.computeSampleCorrection(t.Context(), rowCount)).At(0, 0)}, []float64{1 + 3*a.result.At(0, 0)}, 0.01)
}
