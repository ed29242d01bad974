package regress

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/norm"
)

// projectionOnly is the l1 norm without its Prox and Dual methods.
type projectionOnly struct{ norm.Projector }

// proxOnly is the l1 norm without its Project and Dual methods.
type proxOnly struct{ norm.Proxer }

func TestCustomNormMatchesBuiltInStructure(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 13))
	x, y := drawSample(rng, drawSparseTruth(rng, 12, 5), 80, 1)
	lambda, radius := []float64{0.2}, []float64{4}
	for name, test := range map[string]struct {
		custom  norm.Structure
		builtIn Options
	}{
		"l1":              {norm.L1{}, Options{Structure: Sparse, Lambda: lambda}},
		"prox only":       {proxOnly{norm.L1{}}, Options{Structure: Sparse, Lambda: lambda, Relax: new(1.0)}},
		"prox at radius":  {proxOnly{norm.L1{}}, Options{Structure: Sparse, Radius: radius, Plain: true}},
		"projection only": {projectionOnly{norm.L1{}}, Options{Structure: Sparse, Radius: radius}},
		"elastic net":     {norm.ElasticNet{Alpha: 0.5}, Options{Structure: ElasticNet, Lambda: lambda}},
		"validated":       {norm.Nuclear{}, Options{Structure: LowRank, Plain: true}},
	} {
		test.builtIn.Tolerance = 1e-10
		options := test.builtIn
		options.Structure, options.Norm = Auto, test.custom
		actual, expected := mustFit(t, x, y, options), mustFit(t, x, y, test.builtIn)
		if e := computeRelativeError(actual.Total(), expected.Total()); !(e < 1e-4) {
			t.Errorf("%s: relative error %g against the built-in structure", name, e)
		}
	}
}

func TestLoadedCustomModelIsNotRefittedWithoutItsNorm(t *testing.T) {
	rng := rand.New(rand.NewPCG(14, 14))
	x, y := drawSample(rng, drawSparseTruth(rng, 6, 2), 40, 1)
	loaded := saveAndLoad(t, mustFit(t, x, y, Options{Norm: norm.L1{}}))
	design, _ := NewDesign(x, y)
	_, estimateErr := Estimate(t.Context(), design, loaded.Settings)
	_, fitErr := FitDesign(t.Context(), design, loaded.Options)
	if !errors.As(estimateErr, new(*OptionError)) || !errors.As(fitErr, new(*OptionError)) {
		t.Errorf("errors are %v and %v, expected option errors", estimateErr, fitErr)
	}
}

// With orthonormal predictors and only a second-lag effect, the lasso selects that lag alone, and the
// hierarchical penalty thresholds it twice: once in each group that contains it.
func TestHierarchicalPenaltyDiffersFromLasso(t *testing.T) {
	design, _ := NewDesign(mat.NewDense(4, 2, []float64{1, 1, 1, -1, -1, 1, -1, -1}), mat.NewDense(4, 1, []float64{3, -3, 3, -3}))
	design.Sources, design.Lags = 1, 2
	for structure, expected := range map[Structure]float64{Sparse: 2, Hierarchical: 1} {
		result, err := FitDesign(t.Context(), design, Options{Structure: structure, Plain: true, Lambda: []float64{1}, Tolerance: 1e-12})
		if err != nil || math.Abs(result.At(1, 0)-expected) > 1e-6 {
			t.Errorf("%s: result is %+v, expected the coefficient %g (%v)", structure, result, expected, err)
		}
	}
}

func TestEveryStructureIsADistinctEstimator(t *testing.T) {
	rng := rand.New(rand.NewPCG(15, 15))
	truth := drawSparseTruth(rng, 12, 6)
	truth.Scale(0.4, truth)
	design := newLagDesign(simulateVAR(rng, truth, 200), 2)
	var fitted []*mat.Dense
	for _, structure := range Structures {
		lambda := slices.Repeat([]float64{0.05}, structure.CountParts())
		if len(lambda) == 2 {
			lambda[1] = 0.15
		}
		result, err := FitDesign(t.Context(), design, Options{Structure: structure, Lambda: lambda})
		if err != nil {
			t.Fatalf("%s: %v", structure, err)
		}
		for k, other := range fitted {
			if computeRelativeError(result.Total(), other) < 1e-3 {
				t.Errorf("%s equals %s", structure, Structures[k])
			}
		}
		fitted = append(fitted, result.Total())
	}
}
