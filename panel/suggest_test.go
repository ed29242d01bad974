package panel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// The reference values are statsmodels' adfuller(x, autolag="BIC") on the same series.
func TestDickeyFullerMatchesStatsmodels(t *testing.T) {
	for _, c := range []struct {
		a, b         float64
		n, lags      int
		statistic, p float64
	}{
		{1, 0, 200, 0, -1.6891052354511589, 0.43673434855130466},
		{0.8, 0, 60, 0, -2.352442263037737, 0.15561135888069277},
		{1.5, -0.5, 300, 1, -2.2476595780633724, 0.1894044635580311},
		{1.2, -0.3, 500, 1, -5.744063606968076, 6.179709904280338e-07},
		{1.02, 0, 100, 0, -0.2855893519573726, 0.9275206590487259},
	} {
		x, state := []float64{0, 0}, int64(1)
		for i := range c.n {
			state = state * 48271 % 2147483647
			x = append(x, c.a*x[i+1]+c.b*x[i]+float64(state)/2147483647-0.5)
		}
		var a analyzer
		a.collectDifferences(x[2:])
		actual := a.standardize().testUnitRoot()
		if actual.lags != c.lags || math.Abs(actual.getStatistic()-c.statistic) > 1e-8 || math.Abs(actual.p/c.p-1) > 1e-7 {
			t.Errorf("%+v: got %+v, statistic %v", c, actual, actual.getStatistic())
		}
	}
}

// simulateAutoregressions returns independent series with the given first-order root, each mapped by f.
func simulateAutoregressions(seed uint64, rows, series int, root float64, f func(float64) float64) *Panel {
	rng := rand.New(rand.NewPCG(seed, 1))
	values := mat.NewDense(rows, series, nil)
	for j := range series {
		x := 0.0
		for i := -30; i < rows; i++ {
			if x = root*x + rng.NormFloat64(); i >= 0 {
				values.Set(i, j, f(x))
			}
		}
	}
	return &Panel{Names: DefaultNames(series), Values: values}
}

func keepValue(x float64) float64 { return x }
func toPrice(x float64) float64   { return 50 * math.Exp(0.02*x) }

func listTransforms(p *Panel) (all []Transform) {
	for _, s := range Suggest(p) {
		all = append(all, s.Transform)
	}
	return all
}

func getTransformShare(p *Panel, expected Transform) float64 {
	all := listTransforms(p)
	return float64(len(all)-len(slices.DeleteFunc(all, func(t Transform) bool { return t == expected }))) / float64(len(p.Names))
}

func TestSuggestKeepsStationarySeriesInLevels(t *testing.T) {
	for _, shape := range [][2]int{{30, 10000}, {30, 20}, {60, 500}, {100, 1000}, {200, 500}, {500, 200}, {2000, 50}, {100, 3}} {
		for _, root := range []float64{0, 0.5, 0.8, -0.8} {
			p := simulateAutoregressions(1, shape[0], shape[1], root, func(x float64) float64 { return x + 10 })
			if actual := getTransformShare(p, None); actual != 1 {
				t.Errorf("%v with root %v: only %v stay in levels", shape, root, actual)
			}
		}
	}
}

func TestSuggestDifferencesRandomWalks(t *testing.T) {
	for _, c := range []struct {
		rows, series int
		minimum      float64
	}{{1000, 450, 1}, {250, 500, 0.995}, {100, 100, 0.95}, {40, 300, 0.8}, {300, 1, 1}} {
		if actual := getTransformShare(simulateAutoregressions(2, c.rows, c.series, 1, func(x float64) float64 { return x - 1000 }), Diff); actual < c.minimum {
			t.Errorf("%+v: %v of the walks are differenced", c, actual)
		}
		if actual := getTransformShare(simulateAutoregressions(2, c.rows, c.series, 1, toPrice), LogDiff); actual < c.minimum {
			t.Errorf("%+v: %v of the prices are differenced in logs", c, actual)
		}
	}
}

// buildMixedPanel returns series of every kind, and the transform that each needs.
func buildMixedPanel() (*Panel, []Transform) {
	const rows = 600
	randomWalks, noise := simulateAutoregressions(3, rows, 3, 1, keepValue).Values, simulateAutoregressions(4, rows, 2, 0.6, keepValue).Values
	rate := mat.Col(nil, 2, randomWalks)
	values := mat.NewDense(rows, 8, nil)
	for i := range rows {
		values.SetRow(i, []float64{
			randomWalks.At(i, 0) - 20, math.Exp(0.005*float64(i) + 0.01*randomWalks.At(i, 1)), rate[i] - slices.Min(rate) + 0.01,
			noise.At(i, 0), 100 + noise.At(i, 1), 7, float64(i / 300), math.NaN(),
		})
	}
	return &Panel{Names: DefaultNames(8), Values: values}, []Transform{Diff, LogDiff, Diff, None, None, None, None, None}
}

func TestSuggestIgnoresScaleGapsOutliersAndOrder(t *testing.T) {
	for name, change := range map[string]func(i int, v float64) float64{
		"unchanged": func(_ int, v float64) float64 { return v },
		"tiny":      func(_ int, v float64) float64 { return v * 1e-200 },
		"huge":      func(_ int, v float64) float64 { return v * 1e200 },
		"missing values": func(i int, v float64) float64 {
			return map[bool]float64{false: v, true: math.NaN()}[i < 100 || i%7 == 0]
		},
		"interior outlier":     func(i int, v float64) float64 { return map[bool]float64{false: v, true: v + 1e4}[i == 310] },
		"outliers at the ends": func(i int, v float64) float64 { return map[bool]float64{false: v, true: v + 1e4}[i%599 == 0] },
	} {
		p, expected := buildMixedPanel()
		p.Values.Apply(func(i, _ int, v float64) float64 { return change(i, v) }, p.Values)
		if actual := listTransforms(p); !slices.Equal(actual, expected) {
			t.Errorf("%s: got %v, expected %v", name, actual, expected)
		}
		backward := slices.Clone(p.Names)
		slices.Reverse(backward)
		slices.Reverse(expected)
		if p, _ = p.Select(backward); !slices.Equal(listTransforms(p), expected) {
			t.Errorf("%s, reordered: got %v, expected %v", name, listTransforms(p), expected)
		}
	}
}

func TestSuggestKeepsRunsApart(t *testing.T) {
	randomWalks := simulateAutoregressions(5, 40, 30, 1, keepValue).Values
	p := &Panel{Names: []string{"x"}, Values: mat.NewDense(1200, 1, mat.DenseCopyOf(randomWalks.T()).RawMatrix().Data)}
	for start := 40; start < 1200; start += 40 {
		p.Runs = append(p.Runs, start)
	}
	if actual := listTransforms(p)[0]; actual != Diff {
		t.Errorf("thirty short walks got %v", actual)
	}
}

func TestSuggestOnVeryShortSeries(t *testing.T) {
	for rows := 1; rows < 12; rows++ {
		if actual := getTransformShare(simulateAutoregressions(6, rows, 50, 0, keepValue), None); actual != 1 {
			t.Errorf("%d rows of noise: only %v stay in levels", rows, actual)
		}
	}
}

func BenchmarkSuggest(b *testing.B) {
	for _, root := range []float64{0.3, 0.8, 1} {
		p := simulateAutoregressions(1, 1000, 1000, root, toPrice)
		b.Run(fmt.Sprint("root=", root), func(b *testing.B) {
			for b.Loop() {
				Suggest(p)
			}
		})
	}
}
