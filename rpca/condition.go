package rpca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

const (
	// rowScaleDegrees is the degrees of freedom of the rows' Student t distribution.
	rowScaleDegrees = 4
	// maxRowLeverage bounds the correction of a row's in-sample residuals.
	maxRowLeverage = 0.8
	// outlierLookahead is the number of further entries to exclude in search of outliers that mask each other.
	outlierLookahead = 3
	// maxExactWork is the number of multiply-adds that an exact expectation step may take.
	maxExactWork = 3e9
	// expectationTasks is the number of row ranges of an expectation step. It is fixed, so that sums
	// have the same order at any thread count.
	expectationTasks = 16
)

// outlierRule decides which entries an expectation step excludes.
type outlierRule struct {
	threshold float64 // on the absolute score
	// tailExponent raises the threshold by the prediction error's scale, in column scales, to the
	// power −tailExponent. That is where a Student t tail falls below the density of gross errors.
	tailExponent float64
	minError     float64 // in column scales; an entry with a smaller prediction error stays included
	isSticky     bool    // every current outlier starts the step excluded
}

const (
	fitThreshold    = 4.5
	fitTailExponent = 1.0 / (rowScaleDegrees + 1)
	// extremeValue is the distance from the median, in column scales, beyond which an outlier stays
	// excluded until its own residual clears it. Every other entry starts each step included, so that
	// a group of entries that agree with each other is not excluded permanently.
	extremeValue = 3
)

// runExpectationStep reclassifies the outliers, and imputes them and the missing entries.
func (f *factorFit) runExpectationStep() {
	variables := f.y.Cols
	covarianceRows := variables
	if f.meanField {
		covarianceRows = 1
	}
	covariances, conditioners := make([]linalg.Matrix, expectationTasks), f.newConditioners()
	parallel.Do(expectationTasks, func(worker, task int) {
		covariances[task] = linalg.New(covarianceRows, variables)
		for i := task * f.y.Rows / expectationTasks; i < (task+1)*f.y.Rows/expectationTasks; i++ {
			conditioners[worker].conditionRow(i, covariances[task])
		}
	})
	for _, covariance := range covariances[1:] {
		linalg.Axpy(1, covariance.Data, covariances[0].Data)
	}
	f.imputationCovariance = covariances[0]
	if f.meanField {
		f.imputationCovariance = linalg.New(variables, variables)
		for j, variance := range covariances[0].Data {
			f.imputationCovariance.Set(j, j, variance)
		}
	}
}

// newConditioners updates precisionDiagonal, and returns a conditioner for each worker of expectationTasks tasks.
func (f *factorFit) newConditioners() []*conditioner {
	weightedBasis := f.basis.Clone()
	f.precisionDiagonal = newOnes(f.y.Cols).Data
	for k, gain := range f.gains {
		floats.Scale(-gain, weightedBasis.Row(k))
		for j, value := range f.basis.Row(k) {
			f.precisionDiagonal[j] -= gain * value * value
		}
	}
	var precision, loadings linalg.Matrix
	if f.meanField {
		loadings = f.basis.Transposed()
	} else {
		precision = linalg.MulTN(f.basis, weightedBasis)
		for j, value := range f.precisionDiagonal {
			precision.Set(j, j, value)
		}
	}
	conditioners := make([]*conditioner, parallel.Workers(expectationTasks))
	for worker := range conditioners {
		conditioners[worker] = newConditioner(f, precision, loadings)
	}
	return conditioners
}

// conditioner computes the distribution of one row's excluded entries given its other entries.
// All vectors are in units of the noise scales.
type conditioner struct {
	fit       *factorFit
	precision linalg.Matrix // unless the fit is mean-field
	loadings  linalg.Matrix // the basis's transpose, if it is

	values     []float64 // the row less the means; at excluded entries, the imputed values
	gradient   []float64 // the marginal precision matrix of the included entries, times values
	diagonal   []float64 // of that matrix; at excluded entries, the reciprocal conditional variance
	distance   float64   // the squared Mahalanobis distance of the included entries
	inflation  float64   // converts an in-sample residual to an out-of-sample one
	excluded   []int
	isExcluded []bool

	cholesky linalg.Matrix // row k is the Cholesky factor's row for the pivot excluded[k]
	inverse  linalg.Matrix // of the factor's triangle at the excluded entries
	pivots   []float64     // the gradient in the factor's coordinates
	indexes  []int32       // 0, 1, 2, …
	scratch  [4][]float64
}

func newConditioner(f *factorFit, precision, loadings linalg.Matrix) *conditioner {
	variables := f.y.Cols
	c := &conditioner{
		fit: f, precision: precision, loadings: loadings, isExcluded: make([]bool, variables), indexes: make([]int32, variables),
		values: make([]float64, variables), gradient: make([]float64, variables), diagonal: make([]float64, variables),
		cholesky: linalg.New(precision.Rows, variables), inverse: linalg.New(precision.Rows, variables), pivots: make([]float64, variables),
	}
	for j := range c.indexes {
		c.indexes[j] = int32(j)
	}
	for k := range c.scratch {
		c.scratch[k] = make([]float64, variables)
	}
	return c
}

// conditionRow updates row i of the fit, and adds its conditional covariance to covariance.
func (c *conditioner) conditionRow(i int, covariance linalg.Matrix) {
	f := c.fit
	y, isOutlier := f.y.Row(i), f.isOutlier[i*f.y.Cols:]
	c.excluded = c.excluded[:0]
	lookahead := outlierLookahead
	for j, value := range y {
		c.isExcluded[j] = math.IsNaN(value) || isOutlier[j] && (f.meanField || f.rule.isSticky || math.Abs(value) > extremeValue)
		if isOutlier[j] && !c.isExcluded[j] {
			lookahead++
		}
		c.values[j] = (value - f.means[j]) / f.noiseScales[j]
		if c.isExcluded[j] {
			c.excluded = append(c.excluded, j)
			c.values[j] = 0
		}
	}
	copy(c.diagonal, f.precisionDiagonal)
	c.inflation = 1 / (1 - min(f.rowLeverages[i], maxRowLeverage))
	if f.meanField {
		c.imputeByMeanField(f.completed.Row(i), covariance.Row(0))
	} else {
		c.marginalizeExcluded()
		c.excludeOutliers(lookahead)
		c.solveMeans()
		c.addCovariance(covariance)
	}

	rowScale := c.getRowScale()
	f.rowScales[i] = rowScale
	f.distances[i] = c.distance * c.inflation * c.inflation / float64(len(y)-len(c.excluded))
	if len(c.excluded) == len(y) {
		f.distances[i] = math.NaN()
	}
	completed, errors, residuals := f.completed.Row(i), f.errors.Row(i), f.residuals.Row(i)
	for j, value := range y {
		if c.isExcluded[j] {
			completed[j] = f.means[j] + f.noiseScales[j]*c.values[j]
			errors[j] = value - completed[j]
			residuals[j] = errors[j] / f.noiseScales[j] * math.Sqrt(c.diagonal[j])
		} else {
			completed[j] = value
			residuals[j] = c.getResidual(j)
			errors[j] = residuals[j] * f.noiseScales[j] / math.Sqrt(max(c.diagonal[j], minPrecision))
		}
	}
	// One outlier raises the residuals of the other entries too, so only the largest are new outliers.
	minResidual := math.Inf(1)
	if f.meanField {
		const minResidualShare = 0.7
		minResidual = 0
		for j, residual := range residuals {
			if !c.isExcluded[j] {
				minResidual = max(minResidual, minResidualShare*math.Abs(residual))
			}
		}
	}
	for j, residual := range residuals {
		isCandidate := c.isExcluded[j] || math.Abs(residual) >= minResidual
		isOutlier[j] = isCandidate && c.exceedsThreshold(residual, j, rowScale, c.diagonal[j])
	}
}

// standardizeResidual converts a leave-one-out residual of column j to a robust z-score.
func (m *factorModel) standardizeResidual(residual float64, j int, rowScale float64) float64 {
	return (residual/rowScale - m.residualCenters[j]) / m.residualScales[j]
}

// exceedsThreshold applies the outlier rule to a residual of column j, whose conditional precision is given.
func (c *conditioner) exceedsThreshold(residual float64, j int, rowScale, precision float64) bool {
	f := c.fit
	score := math.Abs(f.standardizeResidual(residual, j, rowScale))
	if !(score > f.rule.threshold) {
		return false
	}
	errorScale := rowScale * f.residualScales[j] * f.noiseScales[j] / math.Sqrt(max(precision, minPrecision))
	return score*errorScale >= f.rule.minError && score > f.rule.threshold*math.Pow(min(1, errorScale), -f.rule.tailExponent)
}

// getResidual returns the included entry j's leave-one-out residual, over its model standard deviation.
func (c *conditioner) getResidual(j int) float64 {
	return c.inflation * c.gradient[j] / math.Sqrt(max(c.diagonal[j], minPrecision))
}

// minPrecision keeps a pivot positive under rounding error.
const minPrecision = 1e-15

// getRowScale returns the posterior scale of the row, relative to a typical row, and at least 1.
func (c *conditioner) getRowScale() float64 {
	distance := max(c.distance, 0) * c.inflation * c.inflation / c.fit.typicalDistance
	return math.Sqrt(max(1, (rowScaleDegrees+distance)/float64(rowScaleDegrees+len(c.values)-len(c.excluded))))
}

// marginalizeExcluded marginalizes the excluded entries by a partial Cholesky factorization of the precision matrix.
func (c *conditioner) marginalizeExcluded() {
	clear(c.gradient)
	linalg.AddRows(c.gradient, c.precision, c.indexes, c.values)
	c.distance = linalg.Dot(c.values, c.gradient)
	for k := range c.excluded {
		c.eliminatePivot(k)
	}
}

// solveMeans sets the marginalized entries of values to their conditional means, by back substitution.
func (c *conditioner) solveMeans() {
	shifts := c.scratch[0]
	for k, j := range slices.Backward(c.excluded) {
		row, sum := c.cholesky.Row(k), c.pivots[k]
		for l := k + 1; l < len(c.excluded); l++ {
			sum -= row[c.excluded[l]] * shifts[l]
		}
		shifts[k] = sum / row[j]
		c.values[j] -= shifts[k]
	}
}

// addCovariance adds the conditional covariance of the marginalized entries to covariance, and sets their diagonal.
func (c *conditioner) addCovariance(covariance linalg.Matrix) {
	// Row k of inverse is column k of the triangle's inverse.
	count, coefficients := len(c.excluded), c.scratch[0]
	for k, j := range c.excluded {
		row := c.inverse.Row(k)[:count]
		clear(row)
		for l := range k {
			coefficients[l] = -c.cholesky.At(l, j)
		}
		linalg.AddRows(row[:k], c.inverse, c.indexes[:k], coefficients)
		row[k] = 1
		floats.Scale(1/c.cholesky.At(k, j), row[:k+1])
	}
	for a, j := range c.excluded {
		for k := a; k < count; k++ {
			coefficients[k-a] = c.inverse.At(k, a)
		}
		covariances := c.scratch[1][:a+1]
		clear(covariances)
		linalg.AddRows(covariances, c.inverse, c.indexes[a:count], coefficients)
		c.diagonal[j] = 1 / covariances[a]
		for b, value := range covariances { // only the upper triangle is read
			covariance.Data[min(j, c.excluded[b])*covariance.Stride+max(j, c.excluded[b])] += value
		}
	}
}

// eliminatePivot marginalizes the entry excluded[k], given that the earlier ones are marginalized.
func (c *conditioner) eliminatePivot(k int) {
	j, row, coefficients := c.excluded[k], c.cholesky.Row(k), c.scratch[0]
	copy(row, c.precision.Row(j))
	for l := range k {
		coefficients[l] = -c.cholesky.At(l, j)
	}
	linalg.AddRows(row, c.cholesky, c.indexes[:k], coefficients)
	row[j] = max(row[j], minPrecision)
	inverseRoot := 1 / math.Sqrt(row[j])
	floats.Scale(inverseRoot, row)
	c.pivots[k] = c.gradient[j] * inverseRoot
	c.applyPivot(k, -1)
}

// applyPivot applies pivot k's rank-one update with sign −1, and reverts it with sign 1.
func (c *conditioner) applyPivot(k int, sign float64) {
	row, squares := c.cholesky.Row(k), c.scratch[0]
	c.distance += sign * c.pivots[k] * c.pivots[k]
	linalg.Axpy(sign*c.pivots[k], row, c.gradient)
	copy(squares, row)
	linalg.MulEach(squares, row)
	linalg.Axpy(sign, squares, c.diagonal)
}

// excludeOutliers excludes the entry with the largest residual, repeatedly, up to the last one that
// exceeds the threshold at the scale of the remaining entries (the generalized ESD test).
func (c *conditioner) excludeOutliers(lookahead int) {
	f, confirmed := c.fit, len(c.excluded)
	limit := confirmed + lookahead
	for len(c.excluded) < min(max(limit, confirmed+outlierLookahead), len(c.values)) {
		worst, worstResidual := -1, 0.0
		for j, isExcluded := range c.isExcluded {
			if isExcluded {
				continue
			}
			residual := c.getResidual(j)
			if math.Abs(residual) > math.Abs(worstResidual) && math.Abs(f.standardizeResidual(residual, j, 1)) > f.rule.threshold {
				worst, worstResidual = j, residual
			}
		}
		if worst < 0 {
			break
		}
		precision := c.diagonal[worst]
		c.excluded = append(c.excluded, worst)
		c.isExcluded[worst] = true
		c.eliminatePivot(len(c.excluded) - 1)
		if c.exceedsThreshold(worstResidual, worst, c.getRowScale(), precision) {
			confirmed = len(c.excluded)
		}
	}
	for k := len(c.excluded) - 1; k >= confirmed; k-- {
		c.applyPivot(k, 1)
		c.isExcluded[c.excluded[k]] = false
	}
	c.excluded = c.excluded[:confirmed]
}
