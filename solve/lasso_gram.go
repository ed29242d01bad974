package solve

import (
	"math"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// singleGram is a Gram matrix in float32, from which a lasso path packs its working sets and updates its
// gradients at half the memory traffic. An update covers only the change in the coefficients, so its
// rounding error is small. Each equation tracks that error, and returns to float64 before it matters.
type singleGram struct {
	linalg.SingleMatrix           // G/unit
	unit                float64   // G's largest diagonal entry
	scales              []float64 // √G_ii
	// errorScale times ‖scales∘step‖ estimates the largest error that an update adds to |gradient|/weight.
	errorScale float64
}

const (
	minSinglePathLength = 8     // shorter paths do not repay the conversion
	minSingleRange      = 1e-20 // of a positive diagonal entry to the largest, which keeps products within float32's range
	// singleRoundoff is the error of a sum relative to the l2 norms of its two vectors. That is about ten times
	// the error observed, since roundings are independent.
	singleRoundoff = 0x1p-23
	maxErrorShare  = 0.05 // of tolerance·λ that the accumulated error may reach
)

// newSingleGram returns the float32 Gram matrix for the run's path, or nil if that would not be faster.
func (r *lassoRun) newSingleGram(pathLength int) *singleGram {
	moments, ok := r.Loss.(*Moments)
	if !ok || pathLength < minSinglePathLength || r.Unpenalized != nil || r.Ridge != 0 || r.tolerance < minSweepTolerance || !linalg.HasFastSingle() {
		return nil
	}
	gram := moments.gram
	s := &singleGram{scales: make([]float64, gram.Rows)}
	for i := range gram.Rows {
		s.unit = max(s.unit, gram.At(i, i))
	}
	inverseScales := make([]float64, gram.Rows)
	for i := range gram.Rows {
		if gram.At(i, i) == 0 {
			continue
		}
		if !(gram.At(i, i) > minSingleRange*s.unit) {
			return nil
		}
		s.scales[i] = math.Sqrt(gram.At(i, i))
		inverseScales[i] = 1 / s.scales[i]
	}
	s.SingleMatrix = linalg.NewSingle(gram.Rows, gram.Rows)
	inverseUnit := 1 / max(s.unit, math.SmallestNonzeroFloat32)
	s.errorScale = singleRoundoff * bands.Max(gram.Rows, gram.Rows, func(i int) float64 {
		row, square := s.Row(i), 0.0
		for j, v := range gram.Row(i) {
			row[j] = float32(v * inverseUnit)
			square += v * inverseScales[j] * v * inverseScales[j]
		}
		return math.Sqrt(square) * r.inverseWeights[i]
	})
	return s
}

// updateGradient moves the equation's gradient from its evaluated coefficients to the current ones.
// It reports false, and changes nothing, if the accumulated error would be too large.
func (s *singleGram) updateGradient(e *equation) bool {
	for len(e.evaluated) < len(e.value) {
		e.evaluated = append(e.evaluated, 0)
	}
	// The steps are measured in a unit that keeps them within float32's range.
	stepUnit := math.Sqrt(2 * e.baseline / s.unit)
	inverseStepUnit, squaredLength := 1/stepUnit, 0.0
	rows, steps, count := resize(&e.scratch.rows, len(e.value)), resize(&e.scratch.single, len(e.value)), 0
	for k, i := range e.index {
		step := e.value[k] - e.evaluated[k]
		rows[count], steps[count] = i, float32(step*inverseStepUnit)
		if step != 0 {
			count++
		}
		step *= s.scales[i]
		squaredLength += step * step
	}
	gradientError := math.Hypot(e.gradientError, s.errorScale*math.Sqrt(squaredLength))
	if !(gradientError <= maxErrorShare*e.tolerance*e.lambda) || !(stepUnit > 0) {
		return false
	}
	e.gradientError = gradientError
	s.AddRows(e.gradient, -s.unit*stepUnit, rows[:count], steps[:count])
	return true
}
