package network

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
)

// fTest is the result of one F test. Its zero value is that of a hypothesis that cannot be tested.
type fTest struct {
	statistic  float64
	df1        int
	df2        float64
	chiSquared float64 // the statistic times df1, without the correction for heteroskedasticity
	minPValue  float64 // from boundSingleEvent
}

// newFTest returns the classical test of a χ² statistic.
func newFTest(chiSquared float64, df1 int, df2 float64) fTest {
	return fTest{statistic: chiSquared / float64(df1), df1: df1, df2: df2, chiSquared: chiSquared}
}

func (f fTest) computePValue() float64 { return max(f.minPValue, f.computeTail()) }

func (f fTest) computeTail() float64 {
	if f.df1 == 0 {
		return 1
	}
	const minAsymptoticFreedom = 100
	if f.df1 == 1 && f.df2 >= minAsymptoticFreedom {
		return computeStudentTail(f.statistic, f.df2)
	}
	// The upper tail itself keeps the digits that 1 − CDF would lose.
	df1 := float64(f.df1)
	return mathext.RegIncBeta(f.df2/2, df1/2, f.df2/(f.df2+df1*f.statistic))
}

// computeStudentTail returns the two-sided tail probability of a t² with many degrees of freedom, by the normalizing
// transformation of Hill (1970). It takes a tenth of the time of the incomplete beta function.
func computeStudentTail(tSquare, freedom float64) float64 {
	a := freedom - 0.5
	b, y := 48*a*a, a*math.Log1p(tSquare/freedom)
	z := (((((-0.4*y-3.3)*y-24)*y-85.5)/(0.8*y*y+100+b)+y+3)/b + 1) * math.Sqrt(y)
	return math.Erfc(z / math.Sqrt2)
}

// combineTests returns the p-value of the hypothesis that all the tests' hypotheses hold, by Simes's rule.
func combineTests(tests ...fTest) float64 {
	if len(tests) == 1 {
		return tests[0].computePValue()
	}
	return slices.Min(stats.AdjustPValues(list.Map(tests, fTest.computePValue)))
}

// priorFreedom is the weight, in degrees of freedom, of the prior in a test's variance ratio.
// A cause that consists of a few events has too few residuals to estimate that ratio alone.
const priorFreedom = 10

// correctVariance applies the first-order correction of Rao and Scott (1981) to a classical test. ratio is the
// error variance in the rows that inform the test over that in all rows, and has the given degrees of freedom.
// It is shrunk toward prior, and bounded below by minRatio, since its own noise would otherwise add false discoveries.
func (f *fTest) correctVariance(ratio, freedom, prior, minRatio float64) {
	f.statistic /= max(minRatio, (freedom*ratio+priorFreedom*prior)/(freedom+priorFreedom))
	f.df2 = min(f.df2, freedom+priorFreedom)
}
