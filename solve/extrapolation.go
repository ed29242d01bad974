package solve

// maxExtrapolationPoints is the number of solutions through which a path is extrapolated. A cubic
// amplifies their errors by as much as it gains on a quadratic.
const maxExtrapolationPoints = 3

// computeExtrapolationWeights returns the Lagrange weights, newest first, that extrapolate the solutions at
// the given sizes, newest first, to the target. It uses as many as continue in one direction by comparable steps.
func computeExtrapolationWeights(sizes []float64, target float64) []float64 {
	const maxStepRatio = 3
	count, nextStep := 1, target-sizes[0]
	for ; count < len(sizes); count++ {
		step := sizes[count-1] - sizes[count]
		if ratio := nextStep / step; !(ratio > 0 && ratio < maxStepRatio) {
			break
		}
		nextStep = step
	}
	weights := make([]float64, count)
	for k := range weights {
		weights[k] = 1
		for l := range count {
			if l != k {
				weights[k] *= (target - sizes[l]) / (sizes[k] - sizes[l])
			}
		}
	}
	return weights
}

// pushNewest returns the history with value at its front, truncated to maxLength.
func pushNewest[T any](history []T, value T, maxLength int) []T {
	history = append([]T{value}, history...)
	return history[:min(len(history), maxLength)]
}
