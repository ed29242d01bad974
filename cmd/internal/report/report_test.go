package report

import (
	"context"
	"errors"
	"html"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// simulateChain returns monthly noise in which, by link, the first series drives the second.
func simulateChain(t *testing.T, names []string, rows int, link float64) *panel.Panel {
	t.Helper()
	rng, values, times := rand.New(rand.NewPCG(1, 2)), mat.NewDense(rows, len(names), nil), make([]time.Time, rows)
	for i := range rows {
		times[i] = time.Date(2000, time.Month(1+i), 1, 0, 0, 0, 0, time.UTC)
		for j := range names {
			values.Set(i, j, rng.NormFloat64())
		}
		if i > 0 && link != 0 {
			values.Set(i, 1, values.At(i, 1)+link*values.At(i-1, 0))
		}
	}
	p, err := panel.NewDated(values, names, times)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func fitInput(t *testing.T, data *panel.Panel, o varfit.Options) Input {
	t.Helper()
	m, err := varfit.Fit(t.Context(), data, o)
	if err != nil {
		t.Fatal(err)
	}
	return Input{Title: "Test", Model: m, Data: data, Fit: &o, Steps: 12}
}

func writePage(t *testing.T, in Input) (page string, notes []string) {
	t.Helper()
	var text strings.Builder
	notes, err := Write(t.Context(), &text, in)
	if err != nil {
		t.Fatal(err)
	}
	return text.String(), notes
}

// expectPhrases checks the page's words: that it has each phrase, and no sign of a formatting slip.
func expectPhrases(t *testing.T, page string, phrases ...string) {
	t.Helper()
	words := html.UnescapeString(regexp.MustCompile(`(?s)<style>.*</style>|<script>.*</script>|<[^>]*>`).ReplaceAllString(page, " "))
	for _, phrase := range phrases {
		if !strings.Contains(words, phrase) {
			t.Errorf("the page lacks %q", phrase)
		}
	}
	if slip := regexp.MustCompile(`.{0,40}(NaN|Inf\b|∞|%!).{0,40}`).FindString(words); slip != "" {
		t.Errorf("the page has %q", slip)
	}
}

func TestSimulatedEdgeIsInEverySection(t *testing.T) {
	in := fitInput(t, simulateChain(t, []string{"oil", "prices", "wages", "jobs"}, 300, 0.9), varfit.Options{})
	page, notes := writePage(t, in)
	expectPhrases(t, page, "4 series, monthly, from 2000-01", "12 steps ahead, to 2025-12", "One step ahead, the model beats", "tests confirm", "Best supported: oil → prices",
		"It is led by oil (+, confirmed)", "It leads prices (+", "The largest net source is oil.", "The sparse part", "Of 4 series, the residuals", "Validation error against")
	if notes != nil {
		t.Errorf("sections are missing: %q", notes)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if again, _ := writePage(t, in); again != page {
		t.Error("one thread writes another page")
	}
}

func TestEachFormOfModelIsDescribed(t *testing.T) {
	three := simulateChain(t, panel.DefaultNames(3), 120, 0.5)
	form := func(s regress.Structure, lambda ...float64) varfit.Options {
		return varfit.Options{Lags: 2, Regression: regress.Options{Structure: s, Lambda: lambda}}
	}
	for name, c := range map[string]struct {
		data    *panel.Panel
		options varfit.Options
		phrases []string
	}{
		"mean":       {three, varfit.Options{Lags: varfit.NoLags}, []string{"by its average alone", "no coefficients to draw"}},
		"own lags":   {three, form(regress.OwnLags), []string{"its own past alone, with 2 lags", "coefficients on its own past", "no convergence to show"}},
		"two parts":  {three, form(regress.SparseLowRank, 0.1, 0.15), []string{"common factor", "The low-rank part", "Factor 1 mostly moves", "Convergence of"}},
		"one series": {simulateChain(t, []string{"x"}, 120, 0), form(regress.None), []string{"The series is forecast from its own past", "One series has no network", "the best benchmark"}},
		"few rows":   {three.Slice(0, 6), form(regress.Sparse, 0.1), []string{"The edges are not tested", "The forecasts run"}},
		"exogenous":  {three, varfit.Options{Exogenous: []string{"s3"}}, []string{"Left out: the forecast needs 12 future values of s3", "Of 2 series"}},
	} {
		t.Run(name, func(t *testing.T) {
			page, _ := writePage(t, fitInput(t, c.data, c.options))
			expectPhrases(t, page, c.phrases...)
		})
	}
}

func TestSavedModelReportsSectionsThatNeedData(t *testing.T) {
	data := simulateChain(t, panel.DefaultNames(3), 300, 0.9)
	in := fitInput(t, data.Slice(0, 264), varfit.Options{})
	in.Fit, in.Data = nil, nil
	page, notes := writePage(t, in)
	expectPhrases(t, page, "to 2022-12", "untested. Strongest: s1 → s2", "Left out: it needs the data", "The convergence curve needs the data")
	if len(notes) != 2 {
		t.Errorf("the notes are %q, expected the backtest and the residuals", notes)
	}

	in.Data = data
	page, _ = writePage(t, in)
	expectPhrases(t, page, "to 2025-12", "the last 36 rows, from 2022-01")

	in.Data = simulateChain(t, []string{"other"}, 50, 0)
	if _, err := Write(t.Context(), io.Discard, in); err == nil {
		t.Error("data without the model's series passed")
	}
}

func TestFiveHundredSeriesStayUnderTenMegabytes(t *testing.T) {
	const series = 500
	data := simulateChain(t, panel.DefaultNames(series), 40, 0.9)
	in := fitInput(t, data, varfit.Options{Lags: 1, Regression: regress.Options{Lambda: []float64{0.5}}})
	in.Fit, in.Data = nil, nil // testing a quarter of a million pairs adds time, and no size
	page, _ := writePage(t, in)
	if cards := strings.Count(page, "<article>"); cards != series || len(page) > 5e6 {
		t.Errorf("%d cards in %d bytes", cards, len(page))
	}
}

func TestCancellationWritesNothing(t *testing.T) {
	in := fitInput(t, simulateChain(t, panel.DefaultNames(2), 60, 0), varfit.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var page strings.Builder
	if _, err := Write(ctx, &page, in); !errors.Is(err, context.Canceled) || page.Len() > 0 {
		t.Errorf("actual %v and %d bytes", err, page.Len())
	}
}

func TestFanChartStartsAtOrigin(t *testing.T) {
	data := simulateChain(t, panel.DefaultNames(2), 62, 0.5)
	data.Values.SetRow(60, []float64{nan, nan}) // empty last rows are no part of the past
	data.Values.SetRow(61, []float64{nan, nan})
	m := fitInput(t, data, varfit.Options{}).Model
	f, err := m.Forecast(t.Context(), 3, varfit.ForecastOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, past := range []*panel.Panel{data, nil} {
		charts, err := FanCharts(m, past, f)
		if err != nil {
			t.Fatal(err)
		}
		line, labels := charts[1].Series[0], charts[1].X.Labels
		if !slices.Equal(line.Y, slices.Concat([]float64{data.Values.At(59, 1)}, mat.Col(nil, 1, f.Point))) ||
			labels[int(line.X[0])] != data.Label(59) || labels[int(line.X[1])] != data.Label(60) {
			t.Errorf("the line is %v at %v of %q", line.Y, line.X, labels)
		}
	}
}

// The values are statsmodels' acorr_ljungbox and scipy's kurtosis.
func TestResidualChecksMatchStatsmodels(t *testing.T) {
	x := make([]float64, 80)
	for i := range x {
		x[i] = float64(i*i*i%101)/101 + math.Pow(float64(i*7%13), 2)/200
	}
	padded := slices.Concat([]float64{nan, nan}, x, []float64{nan})
	c := diagnoseResiduals(standardizeValues(padded), 6, 2)
	for _, pair := range [][2]float64{{c.ljungBoxP, 0.03528311927753917}, {c.mcLeodLiP, 0.004987245913021275}, {c.excessKurtosis, -0.5304506092571346}} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-10) {
			t.Errorf("actual %v, expected %v", pair[0], pair[1])
		}
	}
}

func TestFormatAtScale(t *testing.T) {
	for expected, c := range map[string][2]float64{"12,990": {12990.341, 180}, "−0.114": {-0.11402, 0.05}, "0.0": {-0.001, 3}, "2.5e-13": {2.5e-13, 2.5e-13}, "–": {nan, 1}} {
		if actual := formatAtScale(c[0], c[1]); actual != expected {
			t.Errorf("formatAtScale(%v, %v) is %q, expected %q", c[0], c[1], actual, expected)
		}
	}
}

func TestLatestIsObservedAndTablesCoverEveryStep(t *testing.T) {
	data := simulateChain(t, []string{"late", "other"}, 200, 0.9)
	data.Values.Set(198, 0, 2.5)
	data.Values.Set(199, 0, nan)
	in := fitInput(t, data, varfit.Options{})
	in.Steps = 30
	page, _ := writePage(t, in)
	expectPhrases(t, page, "late goes from 2.5 to", "Observed on", "Over steps 1 to 30")
	if count := strings.Count(page, ">2019-01-01<"); count != 2 {
		t.Errorf("step 29 is in %d forecast tables, expected 2", count)
	}
	in.Fit, in.Data = nil, nil
	page, _ = writePage(t, in)
	expectPhrases(t, page, "By then late is ")
}

func TestSmoothingModelHasWeightsAndSelection(t *testing.T) {
	data := simulateChain(t, panel.DefaultNames(3), 120, 0)
	for row := 1; row < 120; row++ {
		for j := range 3 {
			data.Values.Set(row, j, data.Values.At(row-1, j)+data.Values.At(row, j)+float64(row%12))
		}
	}
	page, _ := writePage(t, fitInput(t, data, varfit.Options{}))
	expectPhrases(t, page, "exponential-smoothing states", "Weights of the smoothing states", "ridge regressions")
}
