package regress

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestLeastSquaresMatchesQRWhenNearlyCollinear(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, y := drawSample(rng, drawNormal(rng, 6, 3), 50, 1)
	ones := mat.NewDense(50, 7, nil)
	for i := range 50 {
		x.Set(i, 1, x.At(i, 0)+1e-5*x.At(i, 1))
		ones.SetRow(i, append([]float64{1}, x.RawRowView(i)...))
	}
	var expected mat.Dense
	if err := expected.Solve(ones, y); err != nil {
		t.Fatal(err)
	}
	for _, o := range []Options{{Structure: None}, {Plain: true, Lambda: []float64{0}}} {
		if e := computeRelativeError(mustFit(t, x, y, o).Total(), expected.Slice(1, 7, 0, 3)); e > 1e-9 {
			t.Errorf("%+v: error %g against QR", o, e)
		}
	}
}

// With orthonormal predictors, every penalized fit is a known shrinkage of least squares.
func TestOrthonormalClosedForms(t *testing.T) {
	x := mat.NewDense(4, 2, []float64{1, 1, 1, -1, -1, 1, -1, -1})
	var y mat.Dense
	y.Mul(x, mat.NewDense(2, 2, []float64{3, 4, 0.4, -0.3}))
	for name, c := range map[string]struct {
		options  Options
		expected []float64
	}{
		"lasso":       {Options{Lambda: []float64{1}}, []float64{2, 3, 0, 0}},
		"l1 ball":     {Options{Radius: []float64{3}}, []float64{1, 2, 0, 0}},
		"elastic net": {Options{Lambda: []float64{2}, Alpha: 0.5}, []float64{1, 1.5, 0, 0}},
		"group":       {Options{Lambda: []float64{1}, Structure: Group}, []float64{2.4, 3.2, 0, 0}},
		"low rank":    {Options{Lambda: []float64{1}, Structure: LowRank}, []float64{2.4, 3.2, 0, 0}},
		"hierarchy":   {Options{Lambda: []float64{1}, Structure: Hierarchical}, []float64{2, 3, 0, 0}},
	} {
		for _, pgd := range []bool{false, true} {
			c.options.Plain, c.options.PGD, c.options.Tolerance = true, pgd, 1e-12
			if actual := mustFit(t, x, &y, c.options).Total(); !mat.EqualApprox(actual, mat.NewDense(2, 2, c.expected), 1e-6) {
				t.Errorf("%s, PGD %v: actual %v", name, pgd, actual.RawMatrix().Data)
			}
		}
	}
}

func TestAutomaticFitFindsSupportAndRank(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	sparse, low := drawSparseTruth(rng, 50, 40), drawLowRankTruth(rng, 50, 40, 3, 0.06)
	var both mat.Dense
	both.Add(sparse, low)
	for rank, truth := range map[int]*mat.Dense{0: sparse, 3: &both} {
		x, y := drawSample(rng, truth, 500, 1)
		r := mustFit(t, x, y, Options{})
		if e := computeRelativeError(r.Total(), truth); r.Rank() != rank || r.Nonzeros() < 120 || r.Nonzeros() > 124 || e > 0.125 {
			t.Errorf("rank %d: found rank %d and %d nonzeros, error %.3f", rank, r.Rank(), r.Nonzeros(), e)
		}
		newRows, expected := drawSample(rng, truth, 200, 0)
		if actual, err := r.Predict(newRows); err != nil || computeRelativeError(actual, expected) > 0.04 {
			t.Errorf("rank %d: predictions are off by %.3f (%v)", rank, computeRelativeError(actual, expected), err)
		}
	}
}

func TestTunedStructuresImproveOnLeastSquares(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	rows := mat.NewDense(30, 20, nil)
	rows.Slice(0, 3, 0, 20).(*mat.Dense).Copy(drawNormal(rng, 3, 20))
	for structure, truth := range map[Structure]*mat.Dense{
		Group: rows, GroupLowRank: rows, LowRank: drawLowRankTruth(rng, 30, 20, 2, 0.3), ElasticNet: drawSparseTruth(rng, 30, 20), SparseLowRank: drawSparseTruth(rng, 30, 20),
	} {
		x, y := drawSample(rng, truth, 100, 1)
		bound := computeRelativeError(mustFit(t, x, y, Options{Structure: None}).Total(), truth)
		for plain, share := range map[bool]float64{true: 0.7, false: 0.55} {
			if r := mustFit(t, x, y, Options{Structure: structure, Plain: plain}); computeRelativeError(r.Total(), truth) > share*bound {
				t.Errorf("%s, plain %v: error %.3f against least squares' %.3f, with %+v", structure, plain, computeRelativeError(r.Total(), truth), bound, r.Settings)
			}
		}
	}
}

func TestWideProblemsUseNoGramMatrixAndFindFactors(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	const rows, m, d = 120, maxGramSize + 100, 30
	factor, loadings := drawNormal(rng, rows+100, 1), drawNormal(rng, 1, d)
	x, y := drawSample(rng, drawSparseTruth(rng, m, d), rows+100, 0.3)
	x.Apply(func(i, _ int, v float64) float64 { return v + 0.3*factor.At(i, 0) }, x)
	y.Apply(func(i, j int, v float64) float64 { return v + factor.At(i, 0)*loadings.At(0, j) }, y)
	r := mustFit(t, x.Slice(0, rows, 0, m).(*mat.Dense), y.Slice(0, rows, 0, d).(*mat.Dense), Options{Folds: 3})
	actual, err := r.Predict(x.Slice(rows, rows+100, 0, m).(*mat.Dense))
	if err != nil {
		t.Fatal(err)
	}
	actual.Sub(actual, y.Slice(rows, rows+100, 0, d))
	if rootMeanSquare := mat.Norm(actual, 2) / math.Sqrt(100*d); r.Rank() < 1 || rootMeanSquare > 0.5 {
		t.Errorf("root mean square error %.3f, with %+v", rootMeanSquare, r.Settings)
	}
}

func TestMissingResponsesLeaveOnlyTheirOwnEquation(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	x, y := drawSample(rng, drawNormal(rng, 4, 2), 60, 1)
	whole := mustFit(t, x, y, Options{Structure: None})
	part := mustFit(t, x.Slice(20, 60, 0, 4).(*mat.Dense), y.Slice(20, 60, 0, 2).(*mat.Dense), Options{Structure: None})
	for i := range 20 {
		y.Set(i, 1, math.NaN())
	}
	r := mustFit(t, x, y, Options{Structure: None})
	for j, expected := range []*Result{whole, part} {
		if computeRelativeError(r.Total().ColView(j), expected.Total().ColView(j)) > 1e-9 || math.Abs(r.Intercept[j]-expected.Intercept[j]) > 1e-9 ||
			math.Abs(r.Innovations.At(j, j)-expected.Innovations.At(j, j)) > 1e-9 {
			t.Errorf("equation %d differs from least squares on its own rows", j)
		}
	}
}

func TestWeightOfTwoEqualsRepeatedRow(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	d, _ := NewDesign(drawSample(rng, drawNormal(rng, 3, 2), 9, 1))
	repeated, err := Estimate(t.Context(), d.Resample([]int{0, 0, 1, 2, 3, 4, 5, 6, 7, 8}), Settings{Structure: None, Lags: 1})
	d.Weight = func(i int) float64 { return float64(2 - min(i, 1)) }
	weighted, other := Estimate(t.Context(), d, Settings{Structure: None, Lags: 1})
	if err != nil || other != nil || computeRelativeError(weighted.Total(), repeated.Total()) > 1e-12 {
		t.Errorf("the fits differ (%v, %v)", err, other)
	}
}

func TestBlocksEqualFullFit(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	x, y := drawSample(rng, drawSparseTruth(rng, 20, 7), 80, 1)
	calls := 0
	remote := func(ctx context.Context, d Design, s Settings) ([]Block, error) {
		calls++
		first, err := SolveBlock(ctx, d, s, 0, 3)
		second, other := SolveBlock(ctx, d, s, 3, 7)
		return []Block{first, second}, errors.Join(err, other)
	}
	for _, o := range []Options{{Structure: Sparse}, {Groups: ByPair, Lambda: []float64{0.1}, Tolerance: 1e-12}} {
		expected := mustFit(t, x, y, o)
		o.Remote = remote
		if e := computeRelativeError(mustFit(t, x, y, o).Total(), expected.Total()); e > 1e-6 {
			t.Errorf("%s: blocks are off by %g", expected.Settings.Structure, e)
		}
	}
	if calls != 2 {
		t.Errorf("the remote ran %d times", calls)
	}
}

// With one lag a pair is a single coefficient, so pair groups must give the lasso.
func TestWidePairGroupsSolveInBlocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(10, 10))
	x, y := drawSample(rng, drawSparseTruth(rng, maxGramSize+1, equationsPerBlock+3), 30, 0.1)
	o := Options{Plain: true, Lambda: []float64{0.9}, Tolerance: 1e-8}
	expected := mustFit(t, x, y, o)
	o.Groups = ByPair
	if e := computeRelativeError(mustFit(t, x, y, o).Total(), expected.Total()); !(e < 1e-3) {
		t.Errorf("error %g against the lasso", e)
	}
}

func TestRankUnderCorrelatedErrors(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 11))
	truth := drawLowRankTruth(rng, 60, 60, 2, 0.03)
	truth.Add(truth, drawSparseTruth(rng, 60, 60))
	x, y := drawSample(rng, truth, 1200, 0.7)
	common := drawNormal(rng, 1200, 1)
	y.Apply(func(i, _ int, v float64) float64 { return v + 0.8*common.At(i, 0) }, y)
	if r := mustFit(t, x, y, Options{}); r.Rank() != 2 {
		t.Errorf("rank %d, with %+v", r.Rank(), r.Settings)
	}
}

func TestManyResponsesKeepTheirVariancesAndCommonShock(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	x, y := drawSample(rng, mat.NewDense(1, maxCovarianceSize+1, nil), 200, 1)
	common := drawNormal(rng, 200, 1)
	y.Apply(func(i, _ int, v float64) float64 { return v + common.At(i, 0) }, y)
	r, pair := mustFit(t, x, y, Options{Structure: None}), mustFit(t, x, y.Slice(0, 200, 0, 2).(*mat.Dense), Options{Structure: None})
	if r.Innovations.Lower != nil || math.Abs(r.Innovations.At(1, 1)-pair.Innovations.At(1, 1)) > 1e-9 || math.Abs(r.Innovations.At(0, 1)-pair.Innovations.At(0, 1)) > 0.2 {
		t.Errorf("variance %g and covariance %g, expected %g and %g", r.Innovations.At(1, 1), r.Innovations.At(0, 1), pair.Innovations.At(1, 1), pair.Innovations.At(0, 1))
	}
	var file bytes.Buffer
	saveErr := r.Save(&file)
	if loaded, err := Load(&file); saveErr != nil || err != nil || !reflect.DeepEqual(loaded, r) {
		t.Errorf("the result does not round-trip (%v, %v)", saveErr, err)
	}
}

func TestConvergenceDescendsToTheObjective(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	d, _ := NewDesign(drawSample(rng, drawSparseTruth(rng, 20, 5), 60, 1))
	points, err := Path(t.Context(), d, Options{Tolerance: 1e-9}, Grid{Count: 2, MinRatio: 0.2})
	if err != nil {
		t.Fatal(err)
	}
	objectives, err := Convergence(t.Context(), d, Settings{Structure: Sparse, Lags: 1, Lambda: points[1].Lambda}, 500)
	if err != nil || len(objectives) < 3 || math.Abs(objectives[len(objectives)-1]/points[1].Objective-1) > 1e-6 {
		t.Errorf("objectives %v, expected an end at %g (%v)", objectives, points[1].Objective, err)
	}
}
