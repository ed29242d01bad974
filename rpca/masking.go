package rpca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

// The factor model finds outliers itself while they are under about a tenth of a column. More would
// inflate the column's scale and so mask each other. The functions here propose such entries, as
// row-major indexes, and validation decides whether the model should treat them as missing.

// findWidespreadOutliers returns the convex solution's large outliers, if they are frequent in most columns.
// It skips discrete columns, in which they are only the rarer values.
func (c convexSolution) findWidespreadOutliers() []int {
	const (
		minResidual = 0.5 // in column scales, which widespread outliers inflate
		minShare    = 0.07
	)
	isDiscrete := findDiscreteColumns(c.y)
	outliers := slices.DeleteFunc(c.findOutliers(minResidual), func(index int) bool { return isDiscrete[index%c.y.Cols] })
	shares := make([]float64, c.y.Cols)
	for _, index := range outliers {
		shares[index%c.y.Cols]++
	}
	floats.Div(shares, countObservedByRow(c.y.Transposed()))
	if stats.Median(shares) < minShare {
		return nil
	}
	return outliers
}

// findDiscreteColumns reports for each column whether a large share of its entries have one value.
func findDiscreteColumns(y linalg.Matrix) []bool {
	const minModeShare = 0.25
	columns, isDiscrete := y.Transposed(), make([]bool, y.Cols)
	for j := range isDiscrete {
		values := stats.DropMissing(columns.Row(j))
		slices.Sort(values)
		mode := findLongestRun(values, func(first, value float64) bool { return value == first })
		isDiscrete[j] = mode.getLength() > 1 && float64(mode.getLength()) > minModeShare*float64(len(values))
	}
	return isDiscrete
}

// findErrorBursts returns the runs of rows in which a continuous column's prediction errors leave their
// usual range, as those of a noisy sensor do. If many columns have such runs, which
// indicates heteroskedasticity, it returns only those of a column whose errors are far the largest.
func findErrorBursts(predictionErrors linalg.Matrix, isDiscrete []bool) (indexes []int) {
	const (
		maxFaultyShare = 0.25 // of the columns
		minDominance   = 3    // the largest error norm of a column's runs over the next
	)
	columns := predictionErrors.Transposed()
	runs, norms := make([][]int, columns.Rows), make([]float64, columns.Rows)
	bands.Each(columns.Rows, 16*columns.Cols, func(j int) {
		if isDiscrete[j] {
			return
		}
		runs[j] = findFaultyRows(columns.Row(j))
		for _, i := range runs[j] {
			if value := columns.At(j, i); isObserved(value) {
				norms[j] = math.Hypot(norms[j], value)
			}
		}
	})
	minNorm := 0.0
	if countPositive(norms) > math.Ceil(maxFaultyShare*float64(columns.Rows)) {
		minNorm = minDominance * slices.Sorted(slices.Values(norms))[len(norms)-2]
	}
	for j, rows := range runs {
		if norms[j] > minNorm {
			for _, i := range rows {
				indexes = append(indexes, i*columns.Rows+j)
			}
		}
	}
	return indexes
}

// findFaultyRows returns the indexes of the windows in which large errors are dense.
func findFaultyRows(predictionErrors []float64) (indexes []int) {
	const (
		cutoff             = 3 // in standard deviations
		window, minCount   = 15, 3
		minShare, maxShare = 0.06, 0.5 // of the rows
	)
	center, scale := estimateShorth(stats.DropMissing(predictionErrors))
	var large []int
	for i, value := range predictionErrors {
		if math.Abs(value-center) > cutoff*scale {
			large = append(large, i)
		}
	}
	next := 0 // the first row that indexes may still take
	for k := minCount - 1; k < len(large); k++ {
		if first := large[k-minCount+1]; large[k]-first < window {
			for i := max(first, next); i <= large[k]; i++ {
				indexes = append(indexes, i)
			}
			next = large[k] + 1
		}
	}
	if share := float64(len(indexes)) / float64(len(predictionErrors)); share < minShare || share > maxShare {
		return nil
	}
	return indexes
}

// estimateShorth returns the midpoint of the shortest interval that holds half of values, and the
// standard deviation of a normal distribution with that interval. It sorts values.
func estimateShorth(values []float64) (center, scale float64) {
	slices.Sort(values)
	half, width := len(values)/2, math.Inf(1)
	for k := range len(values) - half {
		if candidate := values[k+half] - values[k]; candidate < width {
			center, width = (values[k+half]+values[k])/2, candidate
		}
	}
	return center, stats.NormalScale * width / 2
}
