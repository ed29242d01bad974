package rpca

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
)

// needsMeanField reports whether exact conditioning of y's rows would exceed maxExactWork.
func needsMeanField(y linalg.Matrix) bool {
	variables := float64(y.Cols)
	excluded := variables - (1-holdoutShare)*countObserved(y)/float64(y.Rows)
	return y.Cols > maxFullEigenSize/2 && float64(y.Rows)*variables*(variables+excluded*excluded/2) > maxExactWork
}

// imputeByMeanField improves the previous imputed values, and approximates their conditional
// covariance by the reciprocals of the precision matrix's diagonal.
func (c *conditioner) imputeByMeanField(previous, variances []float64) {
	for _, j := range c.excluded {
		c.values[j] = (previous[j] - c.fit.means[j]) / c.fit.noiseScales[j]
		variances[j] += 1 / c.diagonal[j]
	}
	coefficients := c.refineMeans()
	copy(c.gradient, c.values)
	linalg.AddRows(c.gradient, c.fit.basis, c.indexes[:len(coefficients)], coefficients)
	c.distance = linalg.Dot(c.values, c.gradient)
}

// refineMeans moves the excluded entries of values toward their conditional means, by conjugate gradients.
// It returns the coefficients on the basis of the precision matrix times values, less values.
func (c *conditioner) refineMeans() (coefficients []float64) {
	const (
		maxIterations = 20
		tolerance     = 0.01 // on the root mean square of the gradient, in noise scales
	)
	count, rank := len(c.excluded), c.loadings.Cols
	gradient, direction, image := c.gradient[:count], c.scratch[0][:count], c.scratch[1][:count]
	coefficients, directionCoefficients := c.scratch[2][:rank], c.scratch[3][:rank]
	c.projectVector(coefficients, c.indexes, c.values)
	indexes := make([]int32, count)
	for k, j := range c.excluded {
		indexes[k], gradient[k] = int32(j), c.values[j]+linalg.Dot(c.loadings.Row(j), coefficients)
	}
	clear(direction)
	previousSquare := math.Inf(1)
	for range maxIterations {
		square := linalg.Dot(gradient, gradient)
		if square <= tolerance*tolerance*float64(count) {
			break
		}
		floats.Scale(square/previousSquare, direction)
		linalg.Axpy(-1, gradient, direction)
		previousSquare = square
		c.projectVector(directionCoefficients, indexes, direction)
		for k, j := range c.excluded {
			image[k] = direction[k] + linalg.Dot(c.loadings.Row(j), directionCoefficients)
		}
		step := square / max(linalg.Dot(direction, image), minPrecision*square)
		linalg.Axpy(step, image, gradient)
		linalg.Axpy(step, directionCoefficients, coefficients)
		for k, j := range c.excluded {
			c.values[j] += step * direction[k]
		}
	}
	return coefficients
}

// projectVector sets dst to −diag(gains)·basis·x, for the vector x with the given entries at indexes.
func (c *conditioner) projectVector(dst []float64, indexes []int32, entries []float64) {
	clear(dst)
	linalg.AddRows(dst, c.loadings, indexes, entries)
	for k, gain := range c.fit.gains {
		dst[k] *= -gain
	}
}
