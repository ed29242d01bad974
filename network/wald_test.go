package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// pairedVAR is a VAR(1) in which each series of the first half drives one of the second.
type pairedVAR struct {
	seriesCount, rowCount int
	root, effect          float64
	volatility            float64 // the innovation standard deviation of a common log volatility
}

func (v pairedVAR) simulateData(seed uint64) *panel.Panel {
	data, rng := simulateNoise(v.rowCount, v.seriesCount, seed), rand.New(rand.NewPCG(seed, 2))
	half, logVolatility := v.seriesCount/2, 0.0
	for row := 1; row < v.rowCount; row++ {
		logVolatility = 0.95*logVolatility + v.volatility*rng.NormFloat64()
		values, previous := data.Values.RawRowView(row), data.Values.RawRowView(row-1)
		for j := range values {
			values[j] = math.Exp(logVolatility)*values[j] + v.root*previous[j]
			if j >= half {
				values[j] += v.effect * previous[j-half]
			}
		}
	}
	return data
}

// measureRejections returns the rejection rates, at 5%, of the null pairs and of the edges.
func (v pairedVAR) measureRejections(t *testing.T, sampleCount uint64) (size, power float64) {
	var rejections, counts [2]float64
	for seed := range sampleCount {
		e := must(must(Fit(t.Context(), v.simulateData(seed), varfit.Options{Lags: 1})).getEstimate(t.Context()))
		for k, p := range must(e.testPairs(t.Context(), nil)).pValues.Data {
			i, j, group := k/v.seriesCount, k%v.seriesCount, 0
			if i == j {
				continue
			}
			if v.effect != 0 && j == i+v.seriesCount/2 {
				group = 1
			}
			counts[group]++
			if p < 0.05 {
				rejections[group]++
			}
		}
	}
	return rejections[0] / counts[0], rejections[1] * invert(counts[1])
}

// The classical test rejects 16% of the nulls between random walks. With an extra lag, the two persistent
// designs with effects have a power of about 0.5 and 0.8.
func TestGrangerSizeAndPower(t *testing.T) {
	for name, c := range map[string]struct {
		design      pairedVAR
		sampleCount uint64
		minPower    float64
	}{
		"random walks":          {pairedVAR{6, 200, 1, 0, 0}, 40, 0},
		"persistent":            {pairedVAR{6, 200, 0.9, 0.12, 0}, 40, 0.7},
		"stochastic volatility": {pairedVAR{6, 200, 0.4, 0.25, 0.2}, 40, 0.88},
		"many persistent":       {pairedVAR{60, 200, 0.8, 0.2, 0}, 2, 0.88},
	} {
		if size, power := c.design.measureRejections(t, c.sampleCount); size < 0.015 || size > 0.07 || power < c.minPower {
			t.Errorf("%s: size %.3f and power %.3f, expected at most 0.07 and at least %v", name, size, power, c.minPower)
		}
	}
}

func TestDoubleSelectionEqualsLeastSquaresOnItsPredictors(t *testing.T) {
	data := pairedVAR{40, 150, 0.5, 0.5, 0}.simulateData(1)
	for row := range 30 {
		data.Values.Set(row, 20, math.NaN())
	}
	w := must(must(must(Fit(t.Context(), data, varfit.Options{Lags: 1})).getEstimate(t.Context())).newWaldTester(t.Context()))
	c := w.projector.projectCause(0, 1, 0)
	var expected selector
	r := w.buildRegression(20, slices.Concat(c.predictors, c.controls, w.forced[20], w.selected[20]))
	r.weights = nil
	expected.selectPredictors(r)
	fit := w.fitExactly(&c, 20)
	checkClose(t, "coefficient and t²", []float64{fit.coefficients[0], fit.squareSum * float64(fit.freedom) / fit.residualSum},
		[]float64{expected.coefficients[0], expected.tSquares[0]}, 1e-9)
}

// The reference is least squares on the rows that have the late series.
func TestLateSeriesIsTestedOnItsOwnRows(t *testing.T) {
	data := pairedVAR{4, 600, 0.95, 0.2, 0}.simulateData(1)
	for row := range 450 {
		data.Values.Set(row, 2, math.NaN())
	}
	a := must(Fit(t.Context(), data, varfit.Options{Lags: 1, Transform: panel.None}))
	statistics := list.Map([]*Analysis{a, a.restrictRows(a.table.listCompleteRows())}, func(a *Analysis) float64 {
		e := must(a.getEstimate(t.Context()))
		e.isClassical = true // so that no row is weighted
		return must(e.testPairs(t.Context(), nil)).chiSquared.At(0, 2)
	})
	checkClose(t, "χ²", statistics[:1], statistics[1:], 1e-6)
}

func TestCoincidentJumpsAreNoEdge(t *testing.T) {
	data := pairedVAR{4, 500, 1, 0, 0}.simulateData(1)
	for row := 200; row < 500; row++ {
		data.Values.Set(row-1, 0, data.Values.At(row-1, 0)-50)
		data.Values.Set(row, 1, data.Values.At(row, 1)-50)
	}
	data = data.Slice(0, 499)
	if test := must(must(Fit(t.Context(), data, varfit.Options{Lags: 2})).TestGranger(t.Context(), []string{"s1"}, []string{"s2"})); test.P < 1.0/500 || test.F < 10 {
		t.Errorf("one coincidence gave %+v", test)
	}
}

// Each of 60 random walks has one jump, as prices with unadjusted splits do.
func TestManyJumpsGiveNoEdges(t *testing.T) {
	const rowCount, seriesCount = 300, 60
	data, rng := pairedVAR{seriesCount, rowCount, 1, 0, 0}.simulateData(1), rand.New(rand.NewPCG(1, 4))
	for j := range seriesCount {
		for row := 10 + rng.IntN(rowCount-20); row < rowCount; row++ {
			data.Values.Set(row, j, data.Values.At(row, j)-40)
		}
	}
	if g := must(must(Fit(t.Context(), data, varfit.Options{})).FindEdges(t.Context(), Options{})); len(g.Edges) > 1 {
		t.Errorf("the edges are %v", listPairs(g))
	}
}

func TestTruncatedCauseEqualsLeastSquaresWithoutLaterLags(t *testing.T) {
	a := must(Fit(t.Context(), pairedVAR{4, 300, 0.5, 0.2, 0}.simulateData(1), varfit.Options{Lags: 4}))
	w := must(must(a.getEstimate(t.Context())).newWaldTester(t.Context()))
	c := w.truncateCause(w.projector.projectCause(0, 4, 0), 2)
	_, coefficients := w.testCauses([]cause{c})
	expected := w.solveEquation(2, slices.Concat(c.predictors, w.listTerms(), w.listLags(1, 2, 3))).Value[:2]
	checkClose(t, "coefficients", []float64{coefficients[0].At(0, 2), coefficients[0].At(1, 2)}, expected, 1e-9)
}

func TestOwnSeasonalLagDoesNotExtendTests(t *testing.T) {
	gamma := mat.NewDense(8*6, 8, nil)
	gamma.Set(0, 1, 0.4)
	gamma.Set(5*8+2, 2, 0.5)
	const sampleCount = 10
	correctCount := 0
	for seed := range uint64(sampleCount) {
		a := must(Fit(t.Context(), must(buildVAR(gamma, 0).Simulate(t.Context(), 400, seed)), varfit.Options{}))
		if test := must(a.TestGranger(t.Context(), []string{"s1"}, []string{"s2"})); a.table.lagCount == 6 && test.DF1 == 1 {
			correctCount++
		}
	}
	if correctCount < sampleCount-2 { // each sample has a 5% chance of a false extension
		t.Errorf("%d of %d samples have lag order 6 and a test of one lag", correctCount, sampleCount)
	}
}

func TestWeightOfPersistentCauseIsEffectOfItsChange(t *testing.T) {
	data := pairedVAR{2, 500, 1, 0, 0}.simulateData(1)
	noise := simulateNoise(500, 1, 2).Values
	for row := 2; row < 500; row++ {
		data.Values.Set(row, 1, noise.At(row, 0)-0.6*(data.Values.At(row-1, 0)-data.Values.At(row-2, 0)))
	}
	edge := must(must(Fit(t.Context(), data, varfit.Options{})).FindEdges(t.Context(), Options{})).Edges[0]
	checkClose(t, "cause and weight", []float64{float64(edge.From), edge.Weight}, []float64{0, -0.6}, 0.12)
}

// Only the skewness tells the direction of an effect within the sampling interval.
func TestRankingOrientsSkewedContemporaneousEffects(t *testing.T) {
	data, rng := simulateNoise(400, 6, 1), rand.New(rand.NewPCG(1, 3))
	for row := range 400 {
		values := data.Values.RawRowView(row)
		for j := range values {
			values[j] = rng.ExpFloat64()
		}
		values[0] += 0.6 * values[1]
		values[3] += 0.6 * values[2]
	}
	g := must(must(Fit(t.Context(), data, varfit.Options{})).FindEdges(t.Context(), Options{MaxCandidates: 2}))
	if pairs := listPairs(&Graph{Edges: g.Candidates}); !slices.Equal(pairs, [][2]int{{1, 0}, {2, 3}}) {
		t.Errorf("the leading candidates are %v", pairs)
	}
}

func TestBandsCoverResponsesOfRandomWalks(t *testing.T) {
	const sampleCount, seriesCount, step = 25, 4, 8
	coveredCount := 0
	for seed := range uint64(sampleCount) {
		a := must(Fit(t.Context(), pairedVAR{seriesCount, 150, 1, 0, 0}.simulateData(seed), varfit.Options{Lags: 1}))
		r := must(a.ComputeResponses(t.Context(), ResponseOptions{Steps: step, Identification: Identification{Method: Unit}}))
		for k, expected := range linalg.NewIdentity(seriesCount).Data {
			if listEntries(r.Lower[step])[k] <= expected && expected <= listEntries(r.Upper[step])[k] {
				coveredCount++
			}
		}
	}
	if coverage := float64(coveredCount) / (sampleCount * seriesCount * seriesCount); coverage < 0.9 {
		t.Errorf("95%% bands cover %.3f of the responses", coverage)
	}
}

func TestStudentTailEqualsIncompleteBeta(t *testing.T) {
	for _, freedom := range []float64{100, 333.3, 1e5} {
		for _, tSquare := range []float64{0, 0.3, 4, 25, 80} {
			expected := mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+tSquare))
			checkClose(t, "ratio", []float64{computeStudentTail(tSquare, freedom) / expected}, []float64{1}, 1e-6)
		}
	}
	if p := computeStudentTail(1e14, 100); !(p >= 0 && p < 1e-100) {
		t.Errorf("an exact fit has p = %v", p)
	}
}
