package solve

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/norm"
)

// simulateRandomWalks is a VAR(2) of random walks with drift, whose scales span the given ratio.
func simulateRandomWalks(n, d int, ratio float64) regression {
	z := drawNormalMatrix(rand.New(rand.NewPCG(9, 9)), n+2, d)
	for t := 1; t < n+2; t++ {
		floats.AddConst(0.5, z.RawRowView(t))
		floats.Add(z.RawRowView(t), z.RawRowView(t-1))
	}
	z.Apply(func(_, j int, v float64) float64 { return v * math.Pow(ratio, float64(j)/float64(d-1)) }, z)
	var x mat.Dense
	x.Augment(z.Slice(1, n+1, 0, d), z.Slice(0, n, 0, d))
	return regression{&x, mat.DenseCopyOf(z.Slice(2, n+2, 0, d))}
}

// Gradient steps of a fixed length need over ten thousand iterations here.
func TestIllConditionedProblemsConvergeQuickly(t *testing.T) {
	for _, ratio := range []float64{1, 100} {
		r := simulateRandomWalks(200, 8, ratio)
		loss := newMomentsLoss(t, r.x, r.y)
		for name, structures := range buildStructures(16, 8) {
			t.Run(name, func(t *testing.T) {
				parts := r.buildParts(structures, 1e-6)
				solution := r.mustBeOptimal(t, loss, parts, Options{MaxIterations: 5000})
				for _, slack := range []float64{0.99, 10} {
					r.mustBeOptimal(t, loss, buildRadiusParts(parts, solution, slack), Options{Radii: true, MaxIterations: 5000})
				}
			})
		}
	}
}

// The Gram matrix's eigenvalues span twelve orders of magnitude, so its eigendecomposition needs iterative refinement,
// and ADMM a step that is short enough for its rounding error.
func TestNuclearGapHoldsOnBadlyScaledPredictors(t *testing.T) {
	for seed, scale := range map[uint64]float64{2: 1e5, 3: 1e5, 6: 1e6, 12: 1e6, 13: 1e6} {
		r := drawFactorRegression(seed, 100, 12, 6, 1)
		r.x.Apply(func(_, j int, v float64) float64 { return v * math.Pow(scale, float64(j%2)) }, r.x)
		r.mustBeOptimal(t, newMomentsLoss(t, r.x, r.y), []Part{{Norm: norm.Nuclear{}, Size: 0.1}}, Options{MaxIterations: 20_000})
	}
}

func TestIterativeRefinementAppliesToCompressedEquations(t *testing.T) {
	r := drawFactorRegression(1, 100, 6, 20, 1)
	r.x.Apply(func(_, j int, v float64) float64 { return v * math.Pow(1e4, float64(j%2)) }, r.x)
	r.mustBeOptimal(t, newMomentsLoss(t, r.x, r.y), []Part{{Norm: norm.Nuclear{}, Size: 0.1}}, Options{MaxIterations: 20_000})
}

func TestPaperIterationGainsMomentumOnlyWhereAllowed(t *testing.T) {
	r := simulateRandomWalks(200, 4, 1)
	loss, parts := newMomentsLoss(t, r.x, r.y), r.buildParts(buildStructures(8, 4)["sparse+lowrank"], 1e-4)
	r.mustBeOptimal(t, loss, parts, Options{Paper: true, MaxIterations: 10_000})
	if _, err := Minimize(t.Context(), loss, parts, Options{Paper: true, NoMomentum: true, MaxIterations: 10_000}); err == nil {
		t.Error("the problem is too easy to need momentum")
	}
}
