package varfit_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

func newPairModel(t *testing.T, names string, gamma []float64, factors ...regress.Factor) *varfit.Model {
	t.Helper()
	m, err := varfit.NewModel(regress.NewCoefficients(mat.NewDense(len(gamma)/2, 2, gamma), factors), mat.NewDiagDense(2, []float64{1, 1}), strings.Split(names, ""))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestCompareMatchesNamesAndPadsLags(t *testing.T) {
	// In the truth a→a is 0.3 and a→b is 0.4, and a factor adds 0.2 to b→b.
	truth := newPairModel(t, "ab", []float64{0.3, 0.4, 0, 0}, regress.Factor{Weights: []float64{0, 1}, Loadings: []float64{0, 0.2}})
	// The fit has a→b, misses the rest, and has a false positive b→a at lag 2.
	fit := newPairModel(t, "ba", []float64{0, 0, 0.4, 0, 0, 0.1, 0, 0})
	c, err := varfit.Compare(fit, truth)
	if err != nil {
		t.Fatal(err)
	}
	actual := []float64{c.Error, c.Relative, c.SparseRelative, c.LowRankRelative, c.TruePositiveRate, c.FalseAlarmRate, c.FalseDiscoveryRate}
	expected := []float64{math.Sqrt(0.14), math.Sqrt(0.14 / 0.29), math.Sqrt(0.1 / 0.25), 1, 0.5, 1.0 / 6, 0.5}
	if !floats.EqualApprox(actual, expected, 1e-12) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}

func TestCompareWithMeanOnlyModel(t *testing.T) {
	truth := newPairModel(t, "ab", []float64{0.3, 0.4, 0, 0})
	mean, err := varfit.NewModel(regress.Coefficients{Intercept: truth.Intercept, Sparse: newPairModel(t, "ab", make([]float64, 4)).Sparse}, truth.Covariance(), truth.Names())
	if err != nil {
		t.Fatal(err)
	}
	if c, err := varfit.Compare(mean, truth); err != nil || c.Relative != 1 || c.TruePositiveRate != 0 || !math.IsNaN(c.FalseDiscoveryRate) {
		t.Errorf("%+v, %v", c, err)
	}
	if c, err := varfit.Compare(mean, mean); err != nil || c.Error != 0 || !math.IsNaN(c.Relative) {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestCompareRejectsOtherSeries(t *testing.T) {
	gamma := []float64{0.3, 0.4, 0, 0}
	differenced := newPairModel(t, "ab", gamma)
	differenced.Series[1].Transform = panel.Diff
	for expected, fit := range map[string]*varfit.Model{
		"no series c": newPairModel(t, "ac", gamma), "20 series": drawTruth(t, varfit.TruthOptions{}), "transform diff": differenced, "two models": nil,
	} {
		if _, err := varfit.Compare(fit, newPairModel(t, "ab", gamma)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected an error about %q, actual %v", expected, err)
		}
	}
}

func ExampleCompare() {
	ctx := context.Background()
	truth, err := varfit.NewTruth(varfit.TruthOptions{Series: 30, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	data, err := truth.Simulate(ctx, 2000, 1)
	if err != nil {
		log.Fatal(err)
	}
	fit, err := varfit.Fit(ctx, data, varfit.Options{Lags: 1})
	if err != nil {
		log.Fatal(err)
	}
	c, err := varfit.Compare(fit, truth)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("every link found:", c.TruePositiveRate == 1)
	fmt.Println("error under 10%:", c.Relative < 0.1)
	// Output:
	// every link found: true
	// error under 10%: true
}
