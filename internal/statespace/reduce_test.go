package statespace

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// drawWideProcess returns a process with every kind of effect: sparse, low-rank, own and pooled.
func drawWideProcess(d int) *Process {
	rng := rand.New(rand.NewPCG(1, 2))
	drawVector := func(length int, mean, scale float64) []float64 {
		return list.Map(list.Range(0, length), func(int) float64 { return mean + scale*(2*rng.Float64()-1) })
	}
	sparse := mat.NewDense(2*d, d, nil)
	for k := range 4 * d {
		sparse.Set(rng.IntN(2*d), k%d, 0.2*rng.NormFloat64())
	}
	result := &regress.Result{Coefficients: regress.NewCoefficients(sparse, []regress.Factor{{Weights: drawVector(2*d, 0, 0.03), Loadings: drawVector(d, 0, 1)}}),
		Innovations: regress.Innovations{Common: [][]float64{drawVector(d, 0.5, 1), drawVector(d, 0, 1)}, Specific: drawVector(d, 1, 0.5)}}
	p := &Process{Result: result, Names: panel.DefaultNames(d), Differences: slices.Repeat([]panel.Transform{panel.Diff, panel.Diff, panel.None}, d/3),
		Blocks:    []Block{{Kind: Lag, Scope: AllSeries, Lag: 1}, {Kind: Average, Scope: AllSeries, Rate: 0.25}},
		Smoothing: NewSmoothing([]Block{{Kind: LevelGap, Scope: OwnSeries, Rate: 0.3}, {Kind: Change, Scope: Pooled, Lag: 1}}, drawVector(d, 1, 0.5))}
	copy(p.Smoothing.Weights.Data, drawVector(2*d, 0, 0.6))
	return p
}

// The oracle follows every source, as a narrow process does.
func TestReducedSourcesGiveExactCovariances(t *testing.T) {
	const d, stepCount = 300, 5
	process := drawWideProcess(d)
	filter := NewFilter(process, make([]OutlierRule, d), 0, nil)
	origin := &FilterState{State: process.NewStateAfter(1000)}
	predictor, err := NewPredictor(t.Context(), filter, ParameterUncertainty{}, origin.State, stepCount, 1)
	if err != nil {
		t.Fatal(err)
	}
	p := &Posterior{Distribution: Distribution{Mean: linalg.New(stepCount, d)}, predictor: predictor, origin: origin, times: make([]Time, stepCount), loadings: linalg.New(0, stepCount*d)}
	constraints := []Constraint{{Cells: []int{p.getCell(4, 7)}, Weights: []float64{1}}, {Cells: []int{p.getCell(1, 2), p.getCell(3, 7)}, Weights: []float64{1, -2}}}
	if count := p.findConstrainedSources(predictor.Sampler, constraints).Rows; count == 0 || count > 4*stepCount {
		t.Fatalf("the basis has %d vectors, expected from 1 to %d", count, 4*stepCount)
	}
	actual, actualVariances, err := p.computeCovariances(t.Context(), constraints)
	if err != nil {
		t.Fatal(err)
	}
	expected, variances := linalg.New(len(constraints), p.CountCells()), make([]float64, p.CountCells())
	p.addInnovationCovariances(expected, variances, constraints, predictor.Sampler.buildSourceImpulses(0, predictor.Sampler.countSources()))
	if !mat.EqualApprox(actual.Dense(), expected.Dense(), 1e-8) {
		t.Error("the covariances of the reduced sources differ from those of all sources")
	}
	meanError := 0.0
	for cell, variance := range variances {
		meanError += math.Abs(math.Sqrt(actualVariances[cell]/variance)-1) / float64(len(variances))
	}
	if meanError > 0.04 {
		t.Errorf("the standard deviations have a mean relative error of %v, expected under 0.04", meanError)
	}
}
