package stats

import (
	"cmp"
	"slices"

	"github.com/varfit/varfit/internal/list"
)

// AdjustPValues returns each p-value's q-value: the lowest false discovery rate at which the procedure
// of Benjamini and Hochberg (1995) rejects its hypothesis. The smallest is Simes's p-value for all of them.
func AdjustPValues(pValues []float64) []float64 {
	order := list.Range(0, len(pValues))
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(pValues[a], pValues[b]) })
	qValues, minimum := make([]float64, len(pValues)), 1.0
	for rank, index := range slices.Backward(order) {
		minimum = min(minimum, pValues[index]*float64(len(order))/float64(rank+1))
		qValues[index] = minimum
	}
	return qValues
}
