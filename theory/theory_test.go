package theory_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/solve"
	"github.com/varfit/varfit/theory"
)

func analyze(t *testing.T, m *varfit.Model) *theory.Analysis {
	t.Helper()
	a, err := theory.Analyze(t.Context(), m, 1)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestPredictionsOfAnAutoregression(t *testing.T) {
	m := newModel(t, 1, []float64{0.5}, []float64{9})
	m.Settings.Structure, m.Settings.Plain = regress.None, true
	a := analyze(t, m) // κmin = 4, κmax = 36 and ω = 1
	actual := []float64{a.Contraction(), a.LimitContraction(), a.RowScale(), a.ErrorScale(100)}
	for k, expected := range []float64{17.0 / 18, 8.0 / 9, 81, 9 * 0.5 * 0.1 / 0.5} {
		if !isWithin(actual[k], expected, 1e-6) {
			t.Errorf("figure %d is %g, expected %g", k, actual[k], expected)
		}
	}
}

func TestAnalysisIsScaleInvariant(t *testing.T) {
	rescaleCoefficients := func(u float64) *theory.Analysis {
		m := newModel(t, 2, []float64{0.5, 0.3 * u, 0, 0}, []float64{1, 0.2 * u, 0.2 * u, u * u})
		m.Factors = []regress.Factor{{Weights: []float64{0.1, 0.2 / u}, Loadings: []float64{1, u}}}
		return analyze(t, m)
	}
	if a, b := rescaleCoefficients(1), rescaleCoefficients(1e9); !isWithin(b.Max, a.Max, 1e-6) || !isWithin(b.ErrorScale(50), a.ErrorScale(50), 1e-4) {
		t.Errorf("%+v in one unit, and %+v in another", a, b)
	}
}

func TestIncoherenceMatchesTheProjectors(t *testing.T) {
	const d, lags, rank = 12, 2, 2
	m := newTruth(t, varfit.TruthOptions{Structure: regress.SparseLowRank, Series: d, Lags: lags, Rank: rank, Links: 1})
	var svd mat.SVD
	var u, v, left, right, normal mat.Dense
	svd.Factorize(m.LowRankPart(), mat.SVDFull)
	svd.UTo(&u)
	svd.VTo(&v)
	left.Mul(u.Slice(0, lags*d, rank, lags*d), u.Slice(0, lags*d, rank, lags*d).T())
	right.Mul(v.Slice(0, d, rank, d), v.Slice(0, d, rank, d).T())
	normal.Kronecker(&left, &right) // I − P_tangent
	product := mat.NewDense(m.Nonzeros(), lags*d*d, nil)
	for j, column := range m.Sparse {
		index := int(column.Index[0])*d + j
		product.SetRow(j, normal.RawRowView(index))
		product.Set(j, index, product.At(j, index)-1)
	}
	svd.Factorize(product, mat.SVDNone)
	if actual, expected := analyze(t, m).Incoherence, svd.Values(nil)[0]; !isWithin(actual, expected, 1e-5) {
		t.Errorf("the incoherence is %g, expected %g", actual, expected)
	}
}

func TestCaveatsAreListed(t *testing.T) {
	noLags, err := varfit.NewModel(regress.Coefficients{Intercept: []float64{0}, Sparse: []solve.Column{{}}}, mat.NewSymDense(1, []float64{4}), nil)
	if err != nil {
		t.Fatal(err)
	}
	for expected, c := range map[string]struct {
		model   *varfit.Model
		applies bool
	}{
		"not stable":  {newModel(t, 1, []float64{1.1}, []float64{1}), false},
		"singular":    {newModel(t, 2, []float64{0.5, 0, 0, 0.5}, []float64{1, 1, 1, 1}), false},
		"no lags":     {noLags, false},
		"is zero":     {newModel(t, 1, []float64{0}, []float64{1}), false},
		"too loose":   {newModel(t, 1, []float64{0.99}, []float64{1}), true},
		"overlap":     {newTruth(t, varfit.TruthOptions{Structure: regress.GroupLowRank}), true},
		"heavy tails": {newTruth(t, varfit.TruthOptions{DegreesOfFreedom: 6}), true},
	} {
		a := analyze(t, c.model)
		if len(a.Caveats) != 1 || !strings.Contains(a.Caveats[0], expected) || a.Applies() != c.applies || math.IsNaN(a.ErrorScale(100)) == c.applies {
			t.Errorf("expected one caveat about %q, got %+v", expected, a)
		}
	}
}

func newSimulation(t *testing.T, m *varfit.Model, paper bool) *theory.Simulation {
	t.Helper()
	s, err := theory.NewSimulation(m, theory.SimulationOptions{Paper: paper, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Least squares estimates each of d coefficients φ with variance (1 − φ²)/n.
func TestRowsNeededMatchTheVarianceOfLeastSquares(t *testing.T) {
	const d, phi = 50, 0.6
	gamma, innovations := make([]float64, d*d), make([]float64, d*d)
	for j := range d {
		gamma[j*d+j], innovations[j*d+j] = phi, 1
	}
	m := newModel(t, d, gamma, innovations)
	m.Settings.Structure, m.Settings.OwnLags = regress.OwnLags, 1
	estimate, err := newSimulation(t, m, false).RowsFor(t.Context(), 0.05, 200)
	if expected := (1 - phi*phi) / (0.05 * 0.05 * phi * phi); err != nil || estimate.Extrapolated || !isWithin(estimate.Rows, expected, 0.2) {
		t.Errorf("got %+v, %v; expected %.0f rows", estimate, err, expected)
	}
}

func TestRowsBeyondLimitAreExtrapolated(t *testing.T) {
	m := newModel(t, 1, []float64{0.6}, []float64{1})
	m.Settings.Structure = regress.None
	estimate, err := newSimulation(t, m, true).RowsFor(t.Context(), 1e-4, 5000)
	if expected := 0.64 / (0.6e-4 * 0.6e-4); err != nil || !estimate.Extrapolated || !isWithin(estimate.Rows, expected, 0.6) {
		t.Errorf("got %+v, %v; expected about %.3g rows", estimate, err, expected)
	}
}

func TestRowsForRejectsNonDecreasingError(t *testing.T) {
	duplicates := newModel(t, 2, []float64{0.5, 0.5, 0, 0}, []float64{1, 1, 1, 1}) // the two series are equal
	duplicates.Settings.Structure = regress.LowRank
	duplicates.Coefficients = regress.NewCoefficients(mat.NewDense(2, 2, nil), []regress.Factor{{Weights: []float64{0.5, 0}, Loadings: []float64{1, 1}}})
	if estimate, err := newSimulation(t, duplicates, true).RowsFor(t.Context(), 0.1, 5000); err == nil || !strings.Contains(err.Error(), "does not decrease") {
		t.Errorf("got %+v, %v", estimate, err)
	}
}

func TestEveryStructureIsSimulated(t *testing.T) {
	check := func(structure regress.Structure, paper bool) {
		s := newSimulation(t, newTruth(t, varfit.TruthOptions{Structure: structure, Series: 12}), paper)
		if e, err := s.Error(t.Context(), 1000); err != nil || !(e > 0.01 && e < 0.4) {
			t.Errorf("%s, paper %v: the error is %g, %v", structure, paper, e, err)
		}
	}
	for _, structure := range regress.Structures {
		check(structure, true)
	}
	check(regress.Sparse, false)
	check(regress.SparseLowRank, false)
}

func Example() {
	ctx := context.Background()
	model, err := varfit.NewTruth(varfit.TruthOptions{Series: 50, Structure: regress.LowRank, Rank: 1, SpectralRadius: 0.5})
	if err != nil {
		log.Fatal(err)
	}
	a, err := theory.Analyze(ctx, model, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("κmin %.3f, κmax %.3f, contraction %.3f\n", a.Min, a.Max, a.Contraction())

	simulation, err := theory.NewSimulation(model, theory.SimulationOptions{Paper: true})
	if err != nil {
		log.Fatal(err)
	}
	estimate, err := simulation.RowsFor(ctx, 0.4, 2000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("a 40%% error takes about %.0f thousand rows\n", estimate.Rows/1000)
	// Output:
	// κmin 0.444, κmax 4.000, contraction 0.944
	// a 40% error takes about 3 thousand rows
}
