package panel

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/linalg"
)

// differences holds a series' first differences change[t], and the level[t] before each. A gap has none.
type differences struct{ level, change []float64 }

// dickeyFuller is the outcome of the augmented Dickey-Fuller test of a unit root, which regresses
// each change on a constant, the level before it and earlier changes (Said and Dickey, 1984).
type dickeyFuller struct {
	lags      int     // earlier changes used, chosen by BIC
	root      float64 // the sum of the autoregression's coefficients; 1 for a unit root
	rootError float64 // its standard error
	p         float64 // small if the series is stationary; 1 if the test is undefined
}

func (d dickeyFuller) getStatistic() float64 { return (d.root - 1) / d.rootError }

func (s differences) testUnitRoot() dickeyFuller {
	n := len(s.change)
	if n < 8 {
		return dickeyFuller{root: 1, rootError: math.Inf(1), p: 1}
	}
	d := dickeyFuller{lags: s.selectLagOrder(min(int(math.Ceil(12*math.Pow(float64(n+1)/100, 0.25))), n/5))}
	r := s.factorCrossProducts(d.lags)
	y := r.Rows - 1
	weights := linalg.New(y, 1) // the level's coefficient is weights·r[:y, y]
	weights.Set(1, 0, 1)
	linalg.SolveUpperT(r.Slice(0, y, 0, y), weights)
	d.root = 1
	for i := range y {
		d.root += weights.At(i, 0) * r.At(i, y)
		d.rootError += weights.At(i, 0) * weights.At(i, 0)
	}
	d.rootError = r.At(y, y) * math.Sqrt(d.rootError/float64(n-d.lags-y))
	if d.p = 1; d.rootError > 0 || d.root < 1-1e-6 { // an exact fit is stationary only with a root below 1
		d.p = computeMacKinnonPValue(d.getStatistic())
	}
	return d
}

// selectLagOrder returns the number of lags up to maxLags with the lowest BIC, all evaluated on the same rows.
func (s differences) selectLagOrder(maxLags int) (best int) {
	r := s.factorCrossProducts(maxLags)
	y, rows := r.Rows-1, float64(len(s.change)-maxLags)
	residual, minimum := 0.0, math.Inf(1)
	for lags := maxLags; lags >= 0; lags-- {
		residual += r.At(lags+2, y) * r.At(lags+2, y)
		if bic := rows*math.Log(residual) + float64(lags)*math.Log(rows); bic <= minimum {
			best, minimum = lags, bic
		}
	}
	return best
}

// factorCrossProducts returns the Cholesky factor of the cross-products of the columns: a constant, the
// level, the changes at lags 1 to lags, and last the change itself.
func (s differences) factorCrossProducts(lags int) linalg.Matrix {
	n, change := len(s.change), s.change
	g := linalg.New(lags+3, lags+3)
	column := func(lag int) int {
		if lag == 0 {
			return lags + 2
		}
		return lag + 1
	}
	level, sum := s.level[lags:], floats.Sum(change[lags:])
	g.Set(0, 0, float64(n-lags))
	g.Set(0, 1, floats.Sum(level))
	g.Set(1, 1, linalg.Dot(level, level))
	for gap := 0; gap <= lags; gap++ {
		lagged := change[lags-gap : n-gap]
		if gap > 0 {
			sum += lagged[0] - change[n-gap]
		}
		g.Set(0, column(gap), sum)
		g.Set(1, column(gap), linalg.Dot(level, lagged))
		// The product of two lags differs from that of the two before by a term at each end.
		product := linalg.Dot(change[lags:], lagged)
		for a, b := 0, gap; b <= lags; a, b = a+1, b+1 {
			if a > 0 {
				product += change[lags-a]*change[lags-b] - change[n-a]*change[n-b]
			}
			g.Set(min(column(a), column(b)), max(column(a), column(b)), product)
		}
	}
	linalg.Cholesky(g, 1e-11)
	return g
}

// computeMacKinnonPValue returns the p-value of a Dickey-Fuller statistic with a constant, from the
// response surface of MacKinnon (1994).
func computeMacKinnonPValue(tau float64) float64 {
	switch {
	case tau > 2.74:
		return 1
	case tau < -18.83:
		return 0
	case tau <= -1.61:
		return distuv.UnitNormal.CDF(2.1659 + tau*(1.4412+tau*0.038269))
	default:
		return distuv.UnitNormal.CDF(1.7339 + tau*(0.93202+tau*(-0.12745-tau*0.010368)))
	}
}

// computeLogLikelihoodRatio returns the log likelihood ratio of a random walk to the
// most likely of the first-order autoregressions with the given roots. The unknown mean is integrated
// out, which keeps the likelihood finite at a root of 1. Unlike a test, this also measures evidence
// for a unit root, which short samples need.
func (s differences) computeLogLikelihoodRatio(roots ...float64) float64 {
	n, first := float64(len(s.change)), s.level[0]
	sumLevel, sumChange := floats.Sum(s.level), floats.Sum(s.change)
	levels, cross, changes := linalg.Dot(s.level, s.level), linalg.Dot(s.level, s.change), linalg.Dot(s.change, s.change)
	likelihood := func(r float64) float64 {
		reversion := 1 - r
		weight := 1 + r + n*reversion
		mean := (1+r)*first + sumChange + reversion*sumLevel
		squares := changes + 2*reversion*cross + reversion*reversion*levels + (1-r*r)*first*first - reversion*mean*mean/weight
		return (math.Log((1+r)/weight) - n*math.Log(squares)) / 2
	}
	best := math.Inf(-1)
	for _, root := range roots {
		best = max(best, likelihood(root))
	}
	return likelihood(1) - best
}
