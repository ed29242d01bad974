package backtest

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Test is a t-test of the model against a benchmark. A positive statistic favors the model. Both
// fields are NaN where there are too few origins, or the forecasts are identical.
type Test struct{ Statistic, P float64 }

// Significance is the level of the tests in [Result.Verdict].
const Significance = 0.05

const (
	// minOriginCount is the number of origins below which nothing is tested.
	minOriginCount = 8
	// minDegreesOfFreedom admits a single cosine component when a few origins are missing.
	minDegreesOfFreedom = 0.5
)

// countComponents returns ν, the number of cosine components that estimate a long-run variance over
// originCount origins: the rule of Lazarus, Lewis, Stock and Watson (2018), capped so that every
// component's period is at least four times the overlap of stepCount steps.
func countComponents(originCount, stepCount int) int {
	n := float64(originCount)
	return int(min(max(2, 0.4*math.Cbrt(n*n)), n/float64(2*stepCount)))
}

// fillCosineBasis sets basis[k] to cos(πk(t+½)/n), for origin t of n.
func fillCosineBasis(basis []float64, t, n int) {
	for k := range basis {
		basis[k] = math.Cos(math.Pi * float64(k) * (float64(t) + 0.5) / float64(n))
	}
}

// testMean is the one-sided test that loss differentials have a positive mean. Its arguments are the
// cosine transforms, over the origins, of the differentials' sums and of their counts; element 0 is
// the total. Those are linear in the differentials, so they accumulate without storing any.
//
// Summing within an origin allows for any correlation across series and steps. Correlation across
// origins is handled by the equal-weighted cosine estimator of the long-run variance, with which the
// statistic is Student's t on ν degrees of freedom.
//
// If the differentials cover only a fraction f of the origins, centering removes 1/f − 1 components'
// worth of variance, which the counts' transform measures, and f(ν+1) − 1 degrees of freedom remain.
func testMean(sums, counts []float64) Test {
	mean := sums[0] / counts[0]
	var squareSum, lostCount float64
	for k := 1; k < len(sums); k++ {
		component, share := sums[k]-mean*counts[k], counts[k]/counts[0]
		squareSum += 2 * component * component
		lostCount += 2 * share * share
	}
	componentCount := float64(len(sums)-1) - lostCount
	degreesOfFreedom := componentCount / (1 + lostCount)
	statistic := sums[0] / math.Sqrt(squareSum/componentCount)
	if !isFinite(statistic) || degreesOfFreedom < minDegreesOfFreedom {
		return Test{math.NaN(), math.NaN()}
	}
	return Test{statistic, distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Survival(statistic)}
}

func (t Test) toTwoSided() Test { return Test{t.Statistic, 2 * min(t.P, 1-t.P)} }
