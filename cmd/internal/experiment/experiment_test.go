package experiment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

// forEachFamily runs a test on every structure, in a VAR and in a regression.
func forEachFamily(t *testing.T, test func(t *testing.T, f family)) {
	for _, s := range structures {
		t.Run(fmt.Sprint("var/", s), func(t *testing.T) { test(t, newVARFamily(s)) })
		t.Run(fmt.Sprint("regression/", s), func(t *testing.T) { test(t, newRegressionFamily(s)) })
	}
}

func checkRate(t *testing.T, s sweep) {
	curves, err := s.run(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range curves {
		if slope := fitLogSlope(c.rows, c.errors); math.Abs(slope+0.5) > 0.1 {
			t.Errorf("d = %d: the slope of log error on log n is %.3f, expected -0.5 ± 0.1", c.d, slope)
		}
	}
	if small, large := curves[0].estimateConstant(), curves[1].estimateConstant(); math.Abs(large/small-1) > 0.2 {
		t.Errorf("the curves do not collapse: error·√n/ω is %.3f and %.3f", small, large)
	}
}

func TestErrorFollowsWidthOverRootRows(t *testing.T) {
	forEachFamily(t, func(t *testing.T, f family) { checkRate(t, sweep{f, []int{30, 50}, []int{2000, 8000, 32_000}}) })
	checkRate(t, sweep{newCovarianceFamily(), []int{40, 80}, []int{10_000, 100_000, 1_000_000}})
}

// Theorem 2 needs incoherent parts, which random ones are only among a hundred series or so.
func TestContractionIsWithinTheBound(t *testing.T) {
	forEachFamily(t, func(t *testing.T, f family) {
		traces, bound, err := convergenceCase{f, 120, 60, []int{20_000}}.run(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		if bound > 0.99 {
			t.Fatalf("the truth is not well conditioned: the bound is %.4f", bound)
		}
		actual := traces[0]
		if actual.measureContraction() > bound {
			t.Errorf("the contraction is %.3f, above 1 − κmin/2κmax = %.3f", actual.measureContraction(), bound)
		}
		if last := actual.errors[60]; last > 1.5*actual.statisticalError || actual.statisticalError > 0.3 {
			t.Errorf("the error ends at %.3g, with a statistical error of %.3g", last, actual.statisticalError)
		}
	})
}

func TestSparseConvergesLinearlyWithFewerRowsThanSeries(t *testing.T) {
	traces, _, err := convergenceCase{newVARFamily(regress.Sparse), 150, 120, []int{100}}.run(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	distances := traces[0].distances
	for k := 20; k < len(distances); k += 20 {
		if distances[k] > 0.6*distances[k-20] {
			t.Errorf("iterations %d to %d take the distance to the optimum only from %.3g to %.3g", k-20, k, distances[k-20], distances[k])
		}
	}
}

// Corollary 2's iteration, written out: S ← P(Y − L) and L ← P(Y − S), from the same iterate.
func TestCovarianceTraceIsThePapersIteration(t *testing.T) {
	const d, iterations = 60, 12
	p, _ := newCovarianceFamily().buildProblem(d, 1)
	loss, _ := p.draw(t.Context(), 1e7, 2)
	actual, err := p.traceIterates(t.Context(), loss, 1, iterations)
	if err != nil {
		t.Fatal(err)
	}
	y, parts := mat.NewDense(d, d, nil), []*mat.Dense{mat.NewDense(d, d, nil), mat.NewDense(d, d, nil)}
	loss.ComputeNegativeGradient(y, parts[0])
	expected := []float64{1}
	for range iterations {
		next := []*mat.Dense{{}, {}}
		for k, part := range p.parts {
			next[k].Sub(y, parts[1-k])
			part.Norm.Project(next[k], part.Radius())
		}
		parts, expected = next, append(expected, computeRelativeDistance(next, p.listTrueParts()))
	}
	if !floats.EqualFunc(actual.errors, expected, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-3 }) {
		t.Errorf("errors are\n%.4g, expected\n%.4g", actual.errors, expected)
	}
}

func TestIncoherentCovarianceContractsFourfold(t *testing.T) {
	traces, bound, err := convergenceCase{newCovarianceFamily(), 200, 6, []int{100_000}}.run(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	if actual := traces[0].measureContraction(); actual > bound || traces[0].statisticalError > 0.05 {
		t.Errorf("the contraction is %.3f to a statistical error of %.3g, expected at most %g", actual, traces[0].statisticalError, bound)
	}
}

func TestRecoveryTurnsExactNearTheSquaredWidth(t *testing.T) {
	s, err := recovery{120, 2, 12}.run(t.Context(), []float64{0.6, 0.9, 1.05, 1.2, 1.6}, 12, 1)
	if err != nil {
		t.Fatal(err)
	}
	if s.shares[0] != 0 || s.shares[4] != 1 || !(math.Abs(s.findMidpoint()-1) < 0.2) {
		t.Errorf("shares %v at ratios %.2f", s.shares, s.ratios)
	}
}

func TestTableDependsOnlyOnSeed(t *testing.T) {
	formatTable := func(threads int, seed uint64) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		result, err := runRate(t.Context(), seed, "", []sweep{{newVARFamily(regress.SparseLowRank), []int{20}, []int{500, 1000, 2000}}})
		var text bytes.Buffer
		if err != nil || result.Table.Write(&text, file.CSV) != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	if one := formatTable(1, 1); one != formatTable(4, 1) || one == formatTable(1, 2) {
		t.Error("the table should change with the seed, and not with the threads")
	}
}

func TestExperimentsStopWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, e := range List() {
		if _, err := e.Run(ctx, 0); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", e.Name, err)
		}
	}
}
