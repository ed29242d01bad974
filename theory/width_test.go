package theory_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/theory"
)

// minimizeOnGrid returns the minimum of f on [0, upperBound], on a grid.
func minimizeOnGrid(upperBound float64, f func(t float64) float64) float64 {
	minimum := math.Inf(1)
	for k := range 500 {
		minimum = min(minimum, f(upperBound*float64(k)/500))
	}
	return minimum
}

// computeGroupWidth is the root of min over t of E dist²(g, t·∂R), for groups of one size: with size 1, the l1 norm's.
func computeGroupWidth(active, groups, size float64) float64 {
	chi := distuv.Chi{K: size}
	return math.Sqrt(minimizeOnGrid(math.Sqrt(size)+4, func(t float64) float64 {
		excess := quad.Fixed(func(x float64) float64 { return (x - t) * (x - t) * chi.Prob(x) }, t, math.Sqrt(size)+12, 80, nil, 0)
		return active*(size+t*t) + (groups-active)*excess
	}))
}

// computeLowRankWidth is the same for rank r in a large d×d matrix, whose other singular values follow the quarter-circle law.
func computeLowRankWidth(r, d float64) float64 {
	rest := d - r
	return math.Sqrt(minimizeOnGrid(2, func(t float64) float64 {
		excess := quad.Fixed(func(x float64) float64 { return (x - t) * (x - t) * math.Sqrt(4-x*x) / math.Pi }, t, 2, 80, nil, 0)
		return r*(2*d-r) + r*rest*t*t + rest*rest*excess
	}))
}

func TestWidthsMatchTheirFormulas(t *testing.T) {
	const d = 60
	for name, c := range map[string]struct {
		options  varfit.TruthOptions
		expected float64
	}{
		"sparse":    {varfit.TruthOptions{Lags: 2, Links: 5}, computeGroupWidth(5*d, 2*d*d, 1)},
		"by source": {varfit.TruthOptions{Groups: regress.BySource, Links: 10}, computeGroupWidth(10, d, d)},
		"by pair":   {varfit.TruthOptions{Groups: regress.ByPair, Lags: 3, Links: 4}, computeGroupWidth(4*d, d*d, 3)},
		"by label":  {varfit.TruthOptions{Labels: slices.Repeat([]string{"a", "b", "c", "d", "e", "f"}, 10), Links: 2}, computeGroupWidth(12, 36, 100)},
		"hlag":      {varfit.TruthOptions{Structure: regress.Hierarchical, Links: 5}, computeGroupWidth(5*d, d*d, 1)}, // one lag makes it l1
		"low-rank":  {varfit.TruthOptions{Structure: regress.LowRank, Rank: 6}, computeLowRankWidth(6, d)},
		"own lags":  {varfit.TruthOptions{Structure: regress.OwnLags, Lags: 2}, math.Sqrt(2 * d)},
		"dense":     {varfit.TruthOptions{Structure: regress.None}, d},
	} {
		c.options.Series = d
		actual, err := theory.ListParts(newTruth(t, c.options))[0].Width(t.Context(), 1)
		if err != nil || !isWithin(actual, c.expected, 0.015) {
			t.Errorf("%s: the width is %.3f (%v), expected %.3f", name, actual, err, c.expected)
		}
	}
}

func TestUnpenalizedOwnLagsDoNotActivateGroups(t *testing.T) {
	const d = 40
	m := newTruth(t, varfit.TruthOptions{Series: d, Groups: regress.BySource, Links: 8})
	gamma := m.Total()
	for j := range d {
		gamma.Set(j, j, 0.1)
	}
	m.Coefficients, m.Settings.OwnLags = regress.NewCoefficients(gamma, nil), 1
	actual, err := theory.ListParts(m)[0].Width(t.Context(), 1)
	if expected := math.Hypot(computeGroupWidth(8, d, d), math.Sqrt(d)); err != nil || !isWithin(actual, expected, 0.015) {
		t.Errorf("the width is %.3f (%v), expected %.3f", actual, err, expected)
	}
}

func TestWidthOfSmallCones(t *testing.T) {
	for _, c := range []struct {
		x       []float64
		squared float64
	}{
		{[]float64{0, 0}, 0},
		{[]float64{3, 0}, 1},         // a right angle
		{[]float64{1e9, -1e5}, 1.5},  // a half-plane
		{[]float64{1e-9, 1e-9}, 1.5}, // at any scale
	} {
		actual, err := theory.Width(t.Context(), norm.L1{}, mat.NewDense(1, 2, c.x), 1)
		if err != nil || !isWithin(actual*actual, c.squared, 0.02) {
			t.Errorf("at %v the squared width is %.3f (%v), expected %g", c.x, actual*actual, err, c.squared)
		}
	}
}

func TestWidthRejectsInvalidInput(t *testing.T) {
	for _, x := range []*mat.Dense{nil, mat.NewDense(1, 1, []float64{math.NaN()}), mat.NewDense(2, 2, nil)} {
		if _, err := theory.Width(t.Context(), norm.NewGroup([]int{0}, []int{0}, false), x, 0); err == nil {
			t.Errorf("no error for %v", x)
		}
	}
}
