package network

import (
	"bytes"
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/regress"
)

func TestEdgesWithoutData(t *testing.T) {
	gamma := mat.NewDense(4, 2, []float64{0.5, 0.3, 0, 0.1, 0, -0.4, 0, 0})
	factor := regress.Factor{Weights: []float64{0.3, 0, 0, 0.2}, Loadings: []float64{-0.2, -0.4}}
	m := must(varfit.NewModel(regress.NewCoefficients(gamma, []regress.Factor{factor}), mat.NewDiagDense(2, []float64{1, 4}), nil))
	g := must(Discover(t.Context(), m, nil, Options{}))
	e, f := g.Edges[0], g.Factors[0]
	if len(g.Edges) != 1 || e.From != 0 || e.To != 1 || e.LagText() != "1 2" || e.Sign() != -1 || e.Status != Fitted || !math.IsNaN(e.Stability) {
		t.Errorf("the edges are %+v", g.Edges)
	}
	checkClose(t, "weight and strength", []float64{e.Weight, e.Strength}, []float64{-0.1, -0.25}, 1e-12)
	checkClose(t, "factor", slices.Concat(f.Weights[0], f.Weights[1], f.Loadings), []float64{-0.6, 0, 0, -0.8, 0.1, 0.1}, 1e-12)
}

func TestFindsEdgesThatTheModelLacks(t *testing.T) {
	gamma := buildRing(10)
	data := must(buildVAR(gamma, 0.3).Simulate(t.Context(), 600, 1))
	for row := range 200 { // one series starts late, and another has other units
		data.Values.Set(row, 4, math.NaN())
	}
	for row := range 600 {
		data.Values.Set(row, 1, 100*data.Values.At(row, 1))
	}
	for _, o := range []varfit.Options{{Lags: varfit.NoLags}, {Regression: regress.Options{Structure: regress.OwnLags}}} {
		g := must(Discover(t.Context(), must(varfit.Fit(t.Context(), data, o)), data, Options{FDR: 0.001}))
		if len(g.Edges) < 10 || len(g.Edges) > 11 { // chance may add one, at the end
			t.Fatalf("the edges are %+v", g.Edges)
		}
		for _, e := range g.Edges[:10] {
			units := map[int]float64{0: 100, 1: 0.01}[e.From]
			if units == 0 {
				units = 1
			}
			if expected := gamma.At(e.From, e.To); e.Status != Confirmed || e.Stability < 0.9 || math.Abs(e.Weight/units-expected) > 0.2 {
				t.Errorf("%+v should have weight %v", e, expected*units)
			}
		}
	}
}

func TestNoiseHasNoEdges(t *testing.T) {
	data := simulateNoise(150, 30, 1)
	overfit := varfit.Options{Lags: 1, Regression: regress.Options{Plain: true, Lambda: []float64{0.05}}}
	for _, o := range []varfit.Options{{}, {Lags: 1}, overfit, buildOLSOptions(1)} {
		g := must(Discover(t.Context(), must(varfit.Fit(t.Context(), data, o)), data, Options{}))
		rejected := len(slices.DeleteFunc(g.Candidates, func(e Edge) bool { return e.P > 0.05 }))
		if share := float64(rejected) / (30 * 29); len(g.Edges) > 0 || share < 0.03 || share > 0.08 {
			t.Errorf("%+v gave %d edges, and rejected %.3f of the nulls", o, len(g.Edges), share)
		}
	}
}

func TestSizeWithMorePredictorsThanRows(t *testing.T) {
	gamma := buildRing(120)
	truth := buildVAR(gamma, 0.4)
	g := must(Discover(t.Context(), truth, must(truth.Simulate(t.Context(), 100, 1)), Options{Resamples: NoResamples}))
	var rejected, found, wrong float64
	for _, e := range append(g.Edges, g.Candidates...) {
		isNull := gamma.At(e.From, e.To) == 0
		if isNull && e.P < 0.05 {
			rejected++
		}
		if e.Status == Confirmed {
			if found++; isNull {
				wrong++
			}
		}
	}
	if size := rejected / (120 * 118); size < 0.03 || size > 0.08 || found < 10 || wrong > 0.1*found {
		t.Errorf("rejected %.3f of the nulls, and confirmed %v edges of which %v are false", size, found, wrong)
	}
}

func TestClassicalTestEqualsStatsmodels(t *testing.T) {
	m, data, reference := loadMacro(t)
	test := must(Granger(t.Context(), m, data, []string{"realinv", "tbilrate"}, nil))
	expected := reference["granger"][0]
	checkClose(t, "test", []float64{test.F, float64(test.DF1), float64(test.DF2), test.P / expected[3]}, append(expected[:3:3], 1), 1e-8)
	if test.Selected || !slices.Equal(test.To, []string{"realgdp", "unemp"}) {
		t.Errorf("the test is %+v", test)
	}
}

func TestBlocksAfterSelection(t *testing.T) {
	truth := buildVAR(buildRing(30), 0.3)
	data, names := must(truth.Simulate(t.Context(), 200, 1)), truth.Names()
	for _, c := range []struct {
		from, to []string
		parts    int
		causes   bool
	}{
		{names[:1], names[1:2], 1, true},
		{names[:1], names[2:3], 1, false}, // only through the series between them
		{names[:3], nil, 27, true},
		{names[:3], names[5:9], 4, false},
		{nil, names[:2], 56, true},
	} {
		test := must(Granger(t.Context(), truth, data, c.from, c.to))
		if test.Parts != c.parts || c.causes && test.P > 1e-3 || !c.causes && test.P < 0.01 {
			t.Errorf("%v on %v gave %+v", c.from, c.to, test)
		}
	}
	if _, err := Granger(t.Context(), truth, data, names[:2], names[1:3]); err == nil {
		t.Error("a series was both a cause and an effect")
	}
}

func TestExportEscapesNames(t *testing.T) {
	names := []string{`a"]; x -> y [b="\`, "</data>&amp; 物価\n"}
	g := &Graph{Names: names, Edges: []Edge{newEdge(1, 0, Fitted)}, Factors: []Factor{{[][]float64{{1, 0}}, []float64{0.5, 2}}}}
	var graphML, graphviz bytes.Buffer
	if g.WriteGraphML(&graphML) != nil || g.WriteDOT(&graphviz) != nil {
		t.Fatal("writing failed")
	}
	var read struct {
		Values []string `xml:"graph>node>data"`
		Edge   struct {
			Source string `xml:"source,attr"`
		} `xml:"graph>edge"`
	}
	if err := xml.Unmarshal(graphML.Bytes(), &read); err != nil || read.Edge.Source != "n1" ||
		!slices.Equal(read.Values, []string{names[0], "0.5", "1", names[1], "2", "0"}) {
		t.Errorf("read %+v (%v) from %s", read, err, &graphML)
	}
	if statements := must(dot.ParseBytes(graphviz.Bytes())).Graphs[0].Stmts; len(statements) != 3 || !strings.HasPrefix(statements[2].String(), "n1 -> n0") {
		t.Errorf("read %v from %s", statements, &graphviz)
	}
}

func listPairs(g *Graph) (pairs [][2]int) {
	for _, e := range g.Edges {
		pairs = append(pairs, [2]int{e.From, e.To})
	}
	return slices.SortedFunc(slices.Values(pairs), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
}

func TestNetworkAndGrangerAgree(t *testing.T) {
	for name, c := range map[string]struct {
		seriesCount, rowCount int
		options               varfit.Options
	}{
		"least squares": {4, 200, varfit.Options{Lags: 2}},
		"selection":     {30, 120, varfit.Options{}},
		"classical":     {4, 100, buildOLSOptions(2)},
		"two parts":     {12, 300, varfit.Options{Lags: 1, Regression: regress.Options{Lambda: []float64{0.1, 0.9}}}},
	} {
		a := must(Fit(t.Context(), must(buildVAR(buildRing(c.seriesCount), 0.4).Simulate(t.Context(), c.rowCount, 1)), c.options))
		g := must(a.FindEdges(t.Context(), Options{MaxCandidates: 3}))
		for _, e := range append(g.Edges[:2], g.Candidates...) {
			test := must(a.TestGranger(t.Context(), g.Names[e.From:e.From+1], g.Names[e.To:e.To+1]))
			checkClose(t, name, []float64{test.P / e.P}, []float64{1}, 1e-6)
		}
	}
}

func TestRareEventsAreConfirmed(t *testing.T) {
	data := simulateNoise(400, 3, 1)
	for row := range 400 {
		data.Values.Set(row, 0, 0)
	}
	for _, row := range []int{50, 130, 220, 340} {
		data.Values.Set(row, 0, 1)
		data.Values.Set(row+1, 1, data.Values.At(row+1, 1)+7)
	}
	g := must(must(Fit(t.Context(), data, varfit.Options{})).FindEdges(t.Context(), Options{}))
	if e := g.Edges[0]; e.From != 0 || e.To != 1 || e.Status != Confirmed || math.Abs(e.Weight-7) > 1.5 {
		t.Errorf("the edges are %+v", g.Edges)
	}
}

// The product of s1 and s2 drives s3, and is uncorrelated with each of them.
func TestInteractionIsListedAsNonlinear(t *testing.T) {
	data := simulateNoise(400, 5, 2)
	for row := 1; row < 400; row++ {
		data.Values.Set(row, 2, data.Values.At(row, 2)+0.6*data.Values.At(row-1, 0)*data.Values.At(row-1, 1))
	}
	g := must(must(Fit(t.Context(), data, varfit.Options{})).FindEdges(t.Context(), Options{}))
	if !slices.Equal(listPairs(g), [][2]int{{0, 2}, {1, 2}}) {
		t.Fatalf("the edges are %+v", g.Edges)
	}
	for _, e := range g.Edges {
		if e.Status != Nonlinear || !slices.Equal(e.Interactions, []int{1 - e.From}) {
			t.Errorf("the edge is %+v", e)
		}
	}
}

// Innovations that form a Markov chain with correlation ρ have the partial correlation ρ/(1 + ρ²) between
// inner neighbors, and no other.
func TestContemporaneousNetworkOfMarkovChain(t *testing.T) {
	const correlation = 0.5
	for _, size := range [][2]int{{2000, 6}, {300, 100}} {
		rowCount, seriesCount := size[0], size[1]
		data := simulateNoise(rowCount, seriesCount, 3)
		for row := range rowCount {
			values := data.Values.RawRowView(row)
			for j := 1; j < seriesCount; j++ {
				values[j] = correlation*values[j-1] + math.Sqrt(1-correlation*correlation)*values[j]
			}
		}
		g := must(must(Fit(t.Context(), data, varfit.Options{})).FindEdges(t.Context(), Options{Contemporaneous: true}))
		var weights []float64
		for _, e := range g.Edges {
			if e.To == e.From+1 {
				weights = append(weights, e.Weight)
			}
		}
		if len(weights) != seriesCount-1 || len(g.Edges) > seriesCount+seriesCount/10 || len(g.Edges)+len(g.Candidates) != seriesCount*(seriesCount-1)/2 {
			t.Errorf("%d series have %d edges, of which %d are true", seriesCount, len(g.Edges), len(weights))
		}
		checkClose(t, "median weight", []float64{stats.Median(weights)}, []float64{0.4}, 0.04)
	}
}

func TestRollingNetworkFollowsSignChange(t *testing.T) {
	data := simulateNoise(600, 3, 4)
	for row := 1; row < 600; row++ {
		data.Values.Set(row, 1, data.Values.At(row, 1)+math.Copysign(0.6, float64(300-row))*data.Values.At(row-1, 0))
	}
	windows := must(must(Fit(t.Context(), data, varfit.Options{})).RollNetwork(t.Context(), 200, 100, Options{}))
	if len(windows) != 5 || windows[4].Date != data.Label(599) {
		t.Fatalf("the windows are %+v", windows)
	}
	checkClose(t, "weights", []float64{windows[0].Edges[0].Weight, windows[4].Edges[0].Weight}, []float64{0.6, -0.6}, 0.2)
}
