package solve

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
)

// lassoCase is a small regression with correlated, unevenly scaled and perhaps duplicated predictors.
type lassoCase struct {
	x, y  *mat.Dense
	lasso Lasso
}

func drawLassoCase(t *rapid.T) lassoCase {
	n, m, d := rapid.IntRange(3, 70).Draw(t, "n"), rapid.IntRange(1, 60).Draw(t, "m"), rapid.IntRange(1, 4).Draw(t, "d")
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	shared := rapid.SampledFrom([]float64{0, 1, 30}).Draw(t, "shared")
	x, y := mat.NewDense(n, m, nil), mat.NewDense(n, d, nil)
	for i := range n {
		common := shared * rng.NormFloat64()
		for k := range m {
			x.Set(i, k, (common+rng.NormFloat64())*float64(1+k%3))
		}
		if m > 3 && shared == 1 {
			x.Set(i, 1, x.At(i, 0))
			x.Set(i, 2, 0)
		}
		for j := range d {
			y.Set(i, j, x.At(i, j%m)+rng.NormFloat64())
		}
	}
	c := lassoCase{x: x, y: y}
	var err error
	if rapid.Bool().Draw(t, "moments") {
		c.lasso.Loss, err = MomentsOf(x, y)
	} else {
		y.Set(0, 0, math.NaN())
		c.lasso.Loss, err = NewData(mat.DenseCopyOf(x.T()), mat.DenseCopyOf(y.T()))
	}
	if err != nil {
		t.Fatal(err)
	}
	for range m {
		c.lasso.Weights = append(c.lasso.Weights, 0.5+rng.Float64())
	}
	if n > 8 && rapid.Bool().Draw(t, "unpenalized") {
		c.lasso.Unpenalized = func(j int) []int32 { return []int32{int32(j % m), int32((j + 1) % m)} }
	}
	return c
}

// computeGradient recomputes equation j's negative gradient and loss from the rows.
func (c lassoCase) computeGradient(j int, column Column) (gradient []float64, loss float64) {
	n, m := c.x.Dims()
	gradient = make([]float64, m)
	for t := range n {
		r := c.y.At(t, j)
		for k, i := range column.Index {
			r -= c.x.At(t, int(i)) * column.Value[k]
		}
		if !math.IsNaN(r) {
			floats.AddScaled(gradient, r/float64(n), c.x.RawRowView(t))
			loss += r * r / float64(2*n)
		}
	}
	return gradient, loss
}

func (c lassoCase) isUnpenalized(j int, i int32) bool {
	return c.lasso.Unpenalized != nil && slices.Contains(c.lasso.Unpenalized(j), i)
}

// computeCertificateTerms returns what equation j's certificate is made of, and fails unless the unpenalized gradients vanish.
func (c lassoCase) computeCertificateTerms(t *rapid.T, j int, column Column, ridge float64) (loss, size, dual, alignment float64) {
	gradient, loss := c.computeGradient(j, column)
	for k, i := range column.Index {
		if v, w := column.Value[k], c.lasso.Weights[i]; !c.isUnpenalized(j, i) {
			gradient[i] -= ridge * w * v
			loss, size, alignment = loss+ridge*w*v*v/2, size+w*math.Abs(v), alignment+gradient[i]*v
		}
	}
	for i, p := range gradient {
		if !c.isUnpenalized(j, int32(i)) {
			dual = max(dual, math.Abs(p)/c.lasso.Weights[i])
		} else if math.Abs(p) > 1e-5 {
			t.Fatalf("unpenalized predictor %d has gradient %g", i, p)
		}
	}
	return loss, size, dual, alignment
}

func TestLassoPathIsOptimal(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		c := drawLassoCase(t)
		c.lasso.Tolerance = rapid.SampledFrom([]float64{1e-4, 1e-7}).Draw(t, "tolerance")
		c.lasso.Ridge = rapid.SampledFrom([]float64{0, 0, 0.7}).Draw(t, "ridge")
		lambdas := floats.LogSpan(make([]float64, rapid.IntRange(2, 25).Draw(t, "lambdas")), 5, 0.005)
		_, d := c.y.Dims()
		columns := make([]Column, d*len(lambdas))
		if err := c.lasso.Path(t.Context(), lambdas, func(p Point) { columns[p.Step*d+p.Equation] = p.Column() }); err != nil {
			t.Fatal(err)
		}
		for k, column := range columns {
			lambda := lambdas[k/d]
			loss, size, dual, alignment := c.computeCertificateTerms(t, k%d, column, lambda*c.lasso.Ridge)
			s := min(1, lambda/dual)
			_, baseline := c.computeGradient(k%d, Column{})
			if gap := (1-s)*(1-s)*loss + lambda*size - s*alignment; gap > 1.01*c.lasso.Tolerance*(loss+lambda*size)+1e-12*baseline {
				t.Fatalf("lambda %g: gap %g of objective %g", lambda, gap, loss+lambda*size)
			}
		}
	})
}

func TestLassoWithinIsOptimal(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		c := drawLassoCase(t)
		radius := rapid.SampledFrom([]float64{0, 0.3, 2, 15}).Draw(t, "radius")
		columns, _, err := c.lasso.Within(t.Context(), radius)
		if err != nil {
			t.Fatal(err)
		}
		var loss, size, dual, alignment float64
		for j, column := range columns {
			l, s, d, a := c.computeCertificateTerms(t, j, column, 0)
			loss, size, dual, alignment = loss+l, size+s, max(dual, d), alignment+a
		}
		floor := objectiveFloor * c.lasso.Loss.Baseline()
		if gap := radius*dual - alignment; size > radius*(1+1e-12) || gap > 1.05*FitTolerance*max(loss, floor) {
			t.Fatalf("norm %g, gap %g of loss %g", size, gap, loss)
		}
	})
}

func TestPrunedFitsAreLeastSquaresWithLargeTStatistics(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		c := drawLassoCase(t)
		n, _ := c.x.Dims()
		c.lasso.Equations = []int{0}
		var lasso Column
		var refits []Column
		err := c.lasso.Path(t.Context(), []float64{0.1}, func(p Point) {
			lasso, refits = p.Column(), append(p.Prune([]float64{3}, 1e-9, n), p.SolveLeastSquares())
		})
		if err != nil {
			t.Fatal(err)
		}
		if len(refits[1].Index) < len(lasso.Index) {
			t.Fatalf("the refit has support %v, the lasso %v", refits[1].Index, lasso.Index)
		}
		for _, refit := range refits {
			gradient, _ := c.computeGradient(0, refit)
			for _, i := range refit.Index {
				if math.Abs(gradient[i]) > 1e-2 {
					t.Fatalf("predictor %d of the refit has gradient %g", i, gradient[i])
				}
			}
		}
		pruned := refits[0]
		_, loss := c.computeGradient(0, pruned)
		for k, i := range pruned.Index {
			if c.isUnpenalized(0, i) {
				continue
			}
			others := c.lasso
			others.Unpenalized = func(int) []int32 { return slices.Delete(slices.Clone(pruned.Index), k, k+1) }
			columns, _, err := others.Solve(t.Context(), InfiniteLambda)
			_, without := c.computeGradient(0, columns[0])
			if err != nil || (without-loss)*float64(n-len(pruned.Index)) < 8.9*loss {
				t.Fatalf("predictor %d stays, though the loss without it is %g against %g (%v)", i, without, loss, err)
			}
		}
	})
}

func TestProfileMatchesUnpenalizedPredictors(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		c := drawLassoCase(t)
		m, d := c.lasso.Loss.Dims()
		c.lasso.Unpenalized = func(j int) []int32 { return []int32{int32(j % m)} }
		profile, zero := NewProfile(c.lasso.Loss, c.lasso.Unpenalized), mat.NewDense(m, d, nil)
		actual, total := mat.NewDense(m, d, nil), 0.0
		profile.ComputeNegativeGradient(actual, zero)
		for j, column := range profile.computeIncrements(mat.DenseCopyOf(zero), zero) {
			c.computeCertificateTerms(t, j, column, 0)
			expected, loss := c.computeGradient(j, column)
			if total += loss; !floats.EqualApprox(mat.Col(nil, j, actual), expected, 1e-7) {
				t.Fatalf("equation %d: gradient %v, expected %v", j, mat.Col(nil, j, actual), expected)
			}
		}
		if math.Abs(profile.Baseline()-total) > 1e-9*c.lasso.Loss.Baseline() {
			t.Fatalf("baseline %g, expected %g", profile.Baseline(), total)
		}
	})
}

func TestSubtractLowRankShiftsLoss(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		loss := drawLassoCase(t).lasso.Loss
		m, d := loss.Dims()
		left, right := mat.NewDense(m, 1, slices.Repeat([]float64{0.1}, m)), mat.NewDense(d, 1, slices.Repeat([]float64{-2}, d))
		actual, expected, shift := mat.NewDense(m, d, nil), mat.NewDense(m, d, nil), mat.NewDense(m, d, nil)
		shift.Mul(left, right.T())
		a, b := loss.SubtractLowRank(left, right).ComputeNegativeGradient(actual, mat.NewDense(m, d, nil)), loss.ComputeNegativeGradient(expected, shift)
		if math.Abs(a-b) > 1e-9*b || !mat.EqualApprox(actual, expected, 1e-7) {
			t.Fatalf("loss %g, expected %g", a, b)
		}
	})
}

func TestLassoIsTheSameAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	seeded.Check(t, func(t *rapid.T) {
		c := drawLassoCase(t)
		c.lasso.Tolerance = PathTolerance
		var results [2][]Column
		for k := range results {
			runtime.GOMAXPROCS(1 + 3*k)
			results[k], _, _ = c.lasso.Solve(t.Context(), 0.05)
		}
		if !slices.EqualFunc(results[0], results[1], func(a, b Column) bool { return slices.Equal(a.Value, b.Value) }) {
			t.Fatalf("%v with one thread, %v with four", results[0], results[1])
		}
	})
}

func TestLassoRejectsInvalidArguments(t *testing.T) {
	loss, _ := MomentsOf(mat.NewDense(2, 1, []float64{1, 2}), mat.NewDense(2, 1, []float64{1, 3}))
	for name, lasso := range map[string]Lasso{
		"zero weight":       {Loss: loss, Weights: []float64{0}},
		"extra weight":      {Loss: loss, Weights: []float64{1, 1}},
		"negative ridge":    {Loss: loss, Ridge: -1},
		"no loss":           {},
		"equation index":    {Loss: loss, Equations: []int{1}},
		"unpenalized index": {Loss: loss, Unpenalized: func(int) []int32 { return []int32{1} }},
		"start index":       {Loss: loss, Start: []Column{{[]int32{-1}, []float64{1}}}},
	} {
		if _, _, err := lasso.Solve(t.Context(), 1); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := (Lasso{Loss: loss}).Solve(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected a cancellation", err)
	}
}

// A long path updates its gradients in float32. Its certificates must hold in float64, at any scale and correlation.
func TestLongPathCertificatesHoldInDoublePrecision(t *testing.T) {
	const n, m, d, pathLength = 150, 90, 5, 40
	for _, factor := range []float64{0, 1, 10} {
		for _, scale := range []float64{1, 1e-40, 1e40} {
			r := drawFactorRegression(11, n, m, d, factor)
			r.x.Apply(func(_, j int, v float64) float64 { return v * scale * float64(j%4) }, r.x)
			loss := newMomentsLoss(t, r.x, r.y).(*Moments)
			lambdas := floats.LogSpan(make([]float64, pathLength), 1, 0.003)
			floats.Scale(mat.Max(loss.cross.Dense()), lambdas)
			err := Lasso{Loss: loss, Tolerance: PathTolerance}.Path(t.Context(), lambdas, func(p Point) {
				column, lambda := p.Column(), lambdas[p.Step]
				gradient, value := lassoCase{x: r.x, y: r.y}.computeGradient(p.Equation, column)
				dual := min(1, lambda/floats.Norm(gradient, math.Inf(1)))
				objective := value + lambda*floats.Norm(column.Value, 1)
				gap := 1 - (dual*(2*value+column.dot(gradient))-dual*dual*value)/objective
				if !(gap <= p.Gap+1e-12 && p.Gap <= PathTolerance) {
					t.Errorf("factor %g, scale %g, step %d: the recomputed gap is %g and the reported one %g", factor, scale, p.Step, gap, p.Gap)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}
