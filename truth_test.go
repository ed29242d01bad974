package varfit_test

import (
	"bytes"
	"errors"
	"math"
	"math/cmplx"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/regress"
)

func drawTruth(t rapid.TB, o varfit.TruthOptions) *varfit.Model {
	t.Helper()
	truth, err := varfit.NewTruth(o)
	if err != nil {
		t.Fatal(err)
	}
	return truth
}

// computeCompanionRadius forms the companion matrix.
func computeCompanionRadius(gamma *mat.Dense) (radius float64) {
	m, d := gamma.Dims()
	companion := mat.NewDense(m, m, nil)
	companion.Copy(gamma.T())
	for i := d; i < m; i++ {
		companion.Set(i, i-d, 1)
	}
	var eigen mat.Eigen
	eigen.Factorize(companion, mat.EigenNone)
	for _, value := range eigen.Values(nil) {
		radius = max(radius, cmplx.Abs(value))
	}
	return radius
}

func TestTruthHasItsSpectralRadiusAndRoundTrips(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		o := varfit.TruthOptions{Series: rapid.IntRange(1, 25).Draw(t, "series"), Lags: rapid.IntRange(1, 3).Draw(t, "lags"),
			Structure:      rapid.SampledFrom(regress.Structures).Draw(t, "structure"),
			SpectralRadius: rapid.Float64Range(0.1, 0.99).Draw(t, "radius"), Seed: rapid.Uint64().Draw(t, "seed")}
		truth := drawTruth(t, o)
		if actual := computeCompanionRadius(truth.Total()); math.Abs(actual-o.SpectralRadius) > 1e-3 {
			t.Fatalf("the spectral radius is %g", actual)
		}
		var saved bytes.Buffer
		if err := truth.Save(&saved); err != nil {
			t.Fatal(err)
		}
		loaded, err := varfit.Load(&saved)
		if err != nil || loaded.Settings.Structure != o.Structure || !reflect.DeepEqual(loaded.Total(), drawTruth(t, o).Total()) {
			t.Fatalf("the saved truth differs from one drawn again (%v)", err)
		}
	})
}

func TestTruthHasItsStructure(t *testing.T) {
	const d, lags = 12, 3
	labels := slices.Repeat([]string{"a", "b", "c", "d"}, 3)
	type entry func(source, lag, equation int) bool
	for name, c := range map[string]struct {
		options        varfit.TruthOptions
		nonzeros, rank int // -1 nonzeros is any number
		matchesPattern func(has entry, i, k, j int) bool
	}{
		"sparse":  {varfit.TruthOptions{Links: 4}, 4 * d, 0, nil},
		"both":    {varfit.TruthOptions{Structure: regress.SparseLowRank, Rank: 3}, 3 * d, 3, nil},
		"lowrank": {varfit.TruthOptions{Structure: regress.LowRank}, 0, 2, nil},
		"dense":   {varfit.TruthOptions{Structure: regress.None}, lags * d * d, 0, nil},
		"own":     {varfit.TruthOptions{Structure: regress.OwnLags}, lags * d, 0, func(has entry, i, k, j int) bool { return has(i, k, j) == (i == j) }},
		"source": {varfit.TruthOptions{Structure: regress.GroupLowRank, Links: 2}, 2 * lags * d, 2,
			func(has entry, i, k, j int) bool { return has(i, k, j) == has(i, 0, 0) }},
		"pair": {varfit.TruthOptions{Groups: regress.ByPair, Links: 2}, 2 * lags * d, 0,
			func(has entry, i, k, j int) bool { return has(i, k, j) == has(i, 0, j) }},
		"label": {varfit.TruthOptions{Labels: labels, Links: 2}, 6 * lags * d, 0,
			func(has entry, i, k, j int) bool { return has(i, k, j) == has(i%4, 0, j%4) }},
		"hlag": {varfit.TruthOptions{Structure: regress.Hierarchical}, -1, 0,
			func(has entry, i, k, j int) bool { return !has(i, k, j) || has(i, max(0, k-1), j) }},
		"hlag by equation": {varfit.TruthOptions{Structure: regress.Hierarchical, Groups: regress.ByEquation}, -1, 0,
			func(has entry, i, k, j int) bool { return has(i, k, j) == has(0, k, j) && has(i, 0, j) }},
	} {
		c.options.Series, c.options.Lags = d, lags
		truth := drawTruth(t, c.options)
		var svd mat.SVD
		svd.Factorize(truth.LowRankPart(), mat.SVDNone)
		if c.nonzeros >= 0 && truth.Nonzeros() != c.nonzeros || svd.Rank(1e-10) != c.rank {
			t.Errorf("%s: %d nonzeros and rank %d, expected %d and %d", name, truth.Nonzeros(), svd.Rank(1e-10), c.nonzeros, c.rank)
		}
		sparse := truth.SparsePart()
		has := func(i, k, j int) bool { return sparse.At(k*d+i, j) != 0 }
		for index := range lags * d * d {
			if i, k, j := index%d, index/d%lags, index/d/lags; c.matchesPattern != nil && !c.matchesPattern(has, i, k, j) {
				t.Fatalf("%s: series %d at lag %d in equation %d breaks the pattern", name, i, k+1, j)
			}
		}
	}
}

func TestTruthErrorsAreCorrelatedAndHeavyTailed(t *testing.T) {
	const rows = 100_000
	truth := drawTruth(t, varfit.TruthOptions{Series: 3, Correlation: 0.4, DegreesOfFreedom: 10})
	data, err := truth.Simulate(t.Context(), rows+1, 1)
	if err != nil {
		t.Fatal(err)
	}
	var shocks mat.Dense
	shocks.Mul(data.Values.Slice(0, rows, 0, 3), truth.Total())
	shocks.Sub(data.Values.Slice(1, rows+1, 0, 3), &shocks)
	a, b := mat.Col(nil, 0, &shocks), mat.Col(nil, 2, &shocks)
	variance, correlation, kurtosis := stat.Variance(a, nil), stat.Correlation(a, b, nil), stat.ExKurtosis(a, nil)
	if math.Abs(variance-1) > 0.02 || math.Abs(correlation-0.4) > 0.02 || math.Abs(kurtosis-1) > 0.25 {
		t.Errorf("variance %.3f, correlation %.3f and excess kurtosis %.2f, expected 1, 0.4 and 1", variance, correlation, kurtosis)
	}
}

func TestTruthRejectsBadOptions(t *testing.T) {
	for _, o := range []varfit.TruthOptions{
		{Series: -1}, {Lags: -1}, {Structure: "banded"}, {Links: 21}, {Links: -1}, {Rank: 2},
		{Structure: regress.LowRank, Rank: 21}, {Structure: regress.LowRank, Links: 2}, {Structure: regress.Sparse, Groups: regress.ByPair},
		{Labels: []string{"a"}}, {Groups: regress.ByLabel}, {SpectralRadius: 1}, {SpectralRadius: math.NaN()},
		{Correlation: 1}, {Correlation: -0.1}, {DegreesOfFreedom: 4}, {DegreesOfFreedom: math.Inf(1)},
	} {
		if _, err := varfit.NewTruth(o); !errors.As(err, new(*regress.OptionError)) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}
