package cointegration

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
)

// maxFactors is the largest number of cointegrating relations, and of common trends, that are compared.
const maxFactors = 6

// selectRank returns the rank whose Π, estimated on the first two thirds of the rows, best predicts the changes in
// the rest, or 0 if none does significantly, and its gain's t-statistic.
// It tries up to maxCount relations or trends.
// Among many random walks some combinations look stationary, so that
// tests in the sample are oversized, but those drift away in later rows.
func selectRank(levels, changes linalg.Matrix, maxCount int) (bestRank int, bestT float64) {
	const criticalT = 1.65 // one-sided, at 5%
	seriesCount, trainCount := levels.Cols, 2*levels.Rows/3
	trainLevels, trainChanges := sliceRows(levels, 0, trainCount), sliceRows(changes, 0, trainCount)
	train := standardize(trainLevels, trainChanges)
	testLevels := subtractMeans(sliceRows(levels, trainCount, levels.Rows), computeMeans(trainLevels))
	testChanges := subtractMeans(sliceRows(changes, trainCount, levels.Rows), computeMeans(trainChanges))
	scaleColumns(testLevels, train.inverseScales)
	scaleColumns(testChanges, train.inverseScales)
	gains, bestGain := make([]float64, testLevels.Rows), 0.0
	compare := func(rank int, pi longRun) {
		errors := pi.subtractEffects(testChanges, testLevels)
		for i := range gains {
			gains[i] = linalg.Dot(testChanges.Row(i), testChanges.Row(i)) - linalg.Dot(errors.Row(i), errors.Row(i))
		}
		gain, deviation := stat.MeanStdDev(gains, nil)
		if t := gain / deviation * math.Sqrt(float64(len(gains))); gain > bestGain && t > criticalT {
			bestRank, bestGain, bestT = rank, gain, t
		}
	}
	factorCount := min(maxCount, seriesCount/2, trainCount/4)
	relations := train.fitReducedRank(factorCount)
	for count := 1; count <= factorCount; count++ {
		compare(count, longRun{relations.diagonal, sliceRows(relations.weights, 0, count), sliceRows(relations.loadings, 0, count)})
		if hasFewTrends(seriesCount-count, seriesCount) {
			compare(seriesCount-count, train.fitCommonTrends(train.findTrends(count)))
		}
	}
	return bestRank, bestT
}
