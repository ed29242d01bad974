package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

func TestDefaultIsLeastSquaresInLogLevels(t *testing.T) {
	_, data, _ := loadMacro(t)
	a := must(Fit(t.Context(), data, varfit.Options{Lags: 3, Season: varfit.NoSeason}))
	o := buildOLSOptions(3)
	o.Transforms = map[string]panel.Transform{}
	for j, transform := range a.transforms {
		o.Transforms[a.names[j]] = transform
	}
	expected, actual := must(varfit.Fit(t.Context(), data, o)), must(a.getResult(t.Context()))
	if a.transforms[0] != panel.Log || slices.ContainsFunc(a.transforms, func(t panel.Transform) bool { return t.Order() > 0 }) {
		t.Errorf("the transforms are %v", a.transforms)
	}
	checkClose(t, "coefficients", listEntries(actual.Total()), listEntries(expected.Total()), 1e-7)
	floats.Div(actual.Innovations.Lower, expected.Innovations.Lower)
	checkClose(t, "covariance ratio", actual.Innovations.Lower, slices.Repeat([]float64{1}, 10), 1e-7)
}

func TestLagOrderIsRecovered(t *testing.T) {
	for _, seriesCount := range []int{3, 40} {
		gamma := mat.NewDense(3*seriesCount, seriesCount, nil)
		for j := range seriesCount {
			gamma.Set(j, j, 0.3)
			gamma.Set(2*seriesCount+(j+1)%seriesCount, j, 0.4)
		}
		a := must(Fit(t.Context(), must(buildVAR(gamma, 0.2).Simulate(t.Context(), 300, 1)), varfit.Options{}))
		if a.table.lagCount != 3 || a.usesLeastSquares() != (seriesCount == 3) {
			t.Errorf("%d series gave %q", seriesCount, a.Notes)
		}
	}
}

func TestSelectedFitKeepsEveryConfirmedEdge(t *testing.T) {
	gamma := buildRing(60)
	gamma.Scale(0.6, gamma)
	a := must(Fit(t.Context(), must(buildVAR(gamma, 0.3).Simulate(t.Context(), 250, 1)), varfit.Options{}))
	g := must(a.FindEdges(t.Context(), Options{Resamples: NoResamples}))
	if len(g.Edges) < 20 {
		t.Errorf("%d of 60 edges are confirmed", len(g.Edges))
	}
	for _, e := range g.Edges {
		if e.Status == Confirmed && a.result.Sparse[e.To].Index != nil && a.result.At(e.From, e.To) == 0 {
			t.Errorf("the fit lacks %+v", e)
		}
	}
}

// simulateSubjects returns short runs of a chain with coefficients of 0.3, each about its own means.
func simulateSubjects(t *testing.T, spread float64) *panel.Panel {
	const seriesCount, runCount, runLength = 6, 150, 15
	gamma := mat.NewDense(seriesCount, seriesCount, nil)
	for j := range seriesCount {
		gamma.Set(j, j, 0.3)
		gamma.Set(j, min(j+1, seriesCount-1), 0.3)
	}
	data, rng := must(buildVAR(gamma, 0.4).Simulate(t.Context(), runCount*runLength, 1)), rand.New(rand.NewPCG(1, 2))
	means := make([]float64, seriesCount)
	for row := range runCount * runLength {
		if row%runLength == 0 && row > 0 {
			data.Runs = append(data.Runs, row)
			for j := range means {
				means[j] = spread * rng.NormFloat64()
			}
		}
		floats.Add(data.Values.RawRowView(row), means)
	}
	return data
}

// Without a correction, runs of 15 rows would bias an own lag of 0.3 by about −0.09.
func TestRunInterceptsAreUnbiased(t *testing.T) {
	a := must(Fit(t.Context(), simulateSubjects(t, 3), varfit.Options{}))
	g := must(a.FindEdges(t.Context(), Options{FDR: 0.01}))
	if !slices.Equal(listPairs(g), [][2]int{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}}) {
		t.Errorf("the edges are %v", listPairs(g))
	}
	if a.table.lagCount != 1 {
		t.Fatalf("the notes are %q", a.Notes)
	}
	checkClose(t, "mean own lag", []float64{mat.Trace(a.result.Total()) / 6}, []float64{0.3}, 0.025)
}

func TestRedundantSeriesIsSetAside(t *testing.T) {
	for name, c := range map[string]struct {
		redundant int
		derive    func(row []float64)
	}{
		"total last":  {6, func(row []float64) { row[6] = math.Round(1000*floats.Sum(row[:6])) / 1000 }},
		"total first": {0, func(row []float64) { row[0] = floats.Sum(row[1:]) }},
		"duplicate":   {6, func(row []float64) { row[6] = 3*row[2] + 1 }},
	} {
		gamma := mat.NewDense(7, 7, nil)
		gamma.Set(1, 2, 0.5)
		gamma.Set(3, 4, -0.5)
		data := must(buildVAR(gamma, 0).Simulate(t.Context(), 400, 1))
		for row := range 400 {
			c.derive(data.Values.RawRowView(row))
		}
		a := must(Fit(t.Context(), data, varfit.Options{}))
		pairs := listPairs(must(a.FindEdges(t.Context(), Options{FDR: 0.01})))
		if !slices.Equal(pairs, [][2]int{{1, 2}, {3, 4}}) || !strings.HasPrefix(a.Notes[0], a.names[c.redundant]+" is a linear combination") {
			t.Errorf("%s: the edges are %v, and the notes %q", name, pairs, a.Notes)
		}
		r := must(a.ComputeResponses(t.Context(), ResponseOptions{Steps: 1, Resamples: 20, Identification: Identification{Method: Unit}}))
		if !(r.Lower[1].At(3, 4) < -0.4 && r.Upper[1].At(3, 4) < -0.3) || r.Point[1].At(1, c.redundant) < 0.2 {
			t.Errorf("%s: the responses are %v", name, mat.Formatted(r.Point[1]))
		}
	}
}

// An imputed value breaks the identity s3 = s1 − s2 in one row, where s4 has an outlier.
func TestIdentityExcludesSeriesWithOutlier(t *testing.T) {
	data := simulateNoise(300, 4, 1)
	for row := range 300 {
		values := data.Values.RawRowView(row)
		values[2] = values[0] - values[1]
	}
	data.Values.Set(100, 2, data.Values.At(100, 2)+1)
	data.Values.Set(100, 3, 200)
	reordered := must(data.Select([]string{"s4", "s1", "s2", "s3"}))
	if identities := findIdentities(reordered); len(identities) != 1 || !slices.Equal(identities[0].parts, []int{1, 2}) {
		t.Errorf("the identities are %+v", identities)
	}
}

// The coefficients have a root of 1.3, which stationary data does not show.
func TestStabilizerReplacesExplosiveRoots(t *testing.T) {
	a := must(Fit(t.Context(), simulateNoise(200, 30, 1), varfit.Options{Lags: 1}))
	must(a.getResult(t.Context()))
	gamma := mat.NewDense(30, 30, nil)
	gamma.Set(0, 1, 1.3)
	gamma.Set(1, 0, -1.3)
	a.result.Coefficients = regress.NewCoefficients(gamma, nil)
	a.residuals = a.table.computeResiduals(a.result)
	a.stabilizeResult()
	if radius := a.getProcess(a.result).ComputeSpectralRadius(); radius > 0.25 || len(a.listFactors()) != 0 {
		t.Errorf("the spectral radius is %v, with the factors %v", radius, a.listFactors())
	}
}
