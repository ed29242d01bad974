package cointegration

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/regress"
)

// collinearityTolerance is the fraction of a variance below which its remainder is rounding error.
const collinearityTolerance = 1e-12

// canonicalAnalysis is the canonical correlation analysis of the changes and the lagged levels, given
// the short-run terms (Johansen, 1991).
type canonicalAnalysis struct {
	rowCount     int
	correlations []float64     // descending
	vectors      linalg.Matrix // by correlation, a cointegrating vector whose combination of the levels has length 1
	cross        linalg.Matrix // levels × changes, the sums of products
}

// analyzeIfSuitable returns the analysis if the short-run structure is least squares or the sample suits it, and otherwise nil.
func (s *sample) analyzeIfSuitable(structure regress.Structure) (*canonicalAnalysis, error) {
	if structure != regress.None && !s.suitsJohansen() {
		return nil, nil
	}
	return s.analyzeCanonically()
}

func (s *sample) analyzeCanonically() (*canonicalAnalysis, error) {
	levels, changes, controls := centerColumns(s.levels), centerColumns(s.changes), centerColumns(s.shortRun)
	if needed := 1 + controls.Cols + 2*levels.Cols; levels.Rows <= needed {
		return nil, &regress.IllPosedError{Cause: fmt.Sprintf("Johansen's estimator needs more than %d complete rows, and has %d", needed, levels.Rows)}
	}
	controlRoot, _ := factorMoments(controls)
	for _, m := range []linalg.Matrix{levels, changes} {
		coefficients := linalg.MulTN(controls, m)
		linalg.SolveFactored(controlRoot, coefficients)
		linalg.Gemm(m, -1, controls, false, coefficients, false, 1)
	}
	levelRoot, isLevelSingular := factorMoments(levels)
	changeRoot, isChangeSingular := factorMoments(changes)
	if isLevelSingular || isChangeSingular {
		return nil, &regress.IllPosedError{Cause: "a series is constant or collinear with others"}
	}
	cross := linalg.MulTN(levels, changes)
	whitened := cross.Clone()
	linalg.SolveUpperT(levelRoot, whitened)
	whitened = whitened.Transposed()
	linalg.SolveUpperT(changeRoot, whitened)
	svd := linalg.Decompose(whitened)
	vectors := svd.Right.Transposed()
	linalg.SolveUpper(levelRoot, vectors)
	return &canonicalAnalysis{levels.Rows, svd.Values, vectors.Transposed(), cross}, nil
}

// factorMoments returns the Cholesky factor of mᵀm, and whether that is singular.
func factorMoments(m linalg.Matrix) (root linalg.Matrix, isSingular bool) {
	root = linalg.MulTN(m, m)
	return root, len(linalg.Cholesky(root, collinearityTolerance)) > 0
}

// getLongRun returns the maximum-likelihood Π of the given rank.
func (c *canonicalAnalysis) getLongRun(rank int) longRun {
	weights := sliceRows(c.vectors, 0, rank)
	return longRun{make([]float64, c.cross.Rows), weights, linalg.Mul(weights, c.cross)}
}

// TraceTest is Johansen's test that the rank is at most some value, against full rank.
type TraceTest struct{ Statistic, P float64 }

// testRanks returns the test of each rank from 0 to one less than the number of series.
func (c *canonicalAnalysis) testRanks(hasTrend bool) []TraceTest {
	tests, statistic := make([]TraceTest, len(c.correlations)), 0.0
	for rank := len(tests) - 1; rank >= 0; rank-- {
		statistic -= float64(c.rowCount) * math.Log(max(1-c.correlations[rank]*c.correlations[rank], collinearityTolerance))
		tests[rank] = TraceTest{statistic, computeTracePValue(statistic, len(tests)-rank, hasTrend)}
	}
	return tests
}

// computeTracePValue returns the asymptotic p-value with an unrestricted constant, and an unrestricted trend if
// hasTrend, by the gamma approximation of Doornik (1998). trendCount is the number of series less the rank.
func computeTracePValue(statistic float64, trendCount int, hasTrend bool) float64 {
	n := float64(trendCount)
	mean, variance := 2*n*n+1.05*n-1.55, 3*n*n+1.8*n
	smallMeans, smallVariances := [2]float64{-0.5, -0.23}, [2]float64{-2.8, -1.1} // corrections for one and two trends
	if hasTrend {
		mean, variance = 2*n*n+2.85*n+1.35*math.Sqrt(n)-5.1, 3*n*n+4*n+0.8
		smallMeans, smallVariances = [2]float64{-0.1, -0.06}, [2]float64{-5.8, -2.66}
	}
	if trendCount <= len(smallMeans) {
		mean += smallMeans[trendCount-1]
		variance += smallVariances[trendCount-1]
	}
	return mathext.GammaIncRegComp(mean*mean/variance, statistic*mean/variance)
}

// countLargeCorrelations returns the number of squared correlations that clearly exceed the largest among many
// independent random walks, which is the edge of the Wachter distribution (Onatski and Wang, 2018).
func (c *canonicalAnalysis) countLargeCorrelations(freedom int) (count int) {
	const margin = 1.25 // for the largest one's sampling error
	ratio := float64(len(c.correlations)) / float64(freedom)
	edge := ratio / math.Pow(math.Sqrt2-math.Sqrt(1-ratio), 2)
	for count < len(c.correlations) && c.correlations[count]*c.correlations[count] > margin*edge {
		count++
	}
	return count
}

// testLevel is the size of each test in the sequence that chooses the rank.
const testLevel = 0.05

// chooseTestedRank returns the first rank that is not rejected.
func chooseTestedRank(tests []TraceTest) (rank int) {
	for rank < len(tests) && tests[rank].P < testLevel {
		rank++
	}
	return rank
}
