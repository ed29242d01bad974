package preprocess

import (
	"cmp"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// maxSubtotalSeries bounds the quadratic cost of findSubtotals.
const maxSubtotalSeries = 5000

// findSubtotals returns the nonnegative series that are sums of adjacent ones, other totals aside, as in a hierarchy whose groups are
// kept together. It needs no more rows than series, since it compares each column's sum with those of ranges of smaller columns.
func findSubtotals(values linalg.Matrix) (identities []Identity) {
	if values.Cols > maxSubtotalSeries {
		return nil
	}
	sums := make([]float64, values.Cols)
	for row := range values.Rows - min(MaxGap, values.Rows/2) { // before any ragged edge
		for j, value := range values.Row(row) {
			if value > 0 {
				sums[j] += value
			} else if value < 0 {
				sums[j] = math.NaN()
			}
		}
	}
	order := slices.DeleteFunc(list.Range(0, values.Cols), func(j int) bool { return !(sums[j] > 0) })
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sums[a], sums[b]) })
	var terms []int // the smaller series that are no totals, by column
	for _, j := range order {
		if identity, ok := findRangeWithSum(values, j, terms, sums); ok {
			identities = append(identities, identity)
			continue
		}
		index, _ := slices.BinarySearch(terms, j)
		terms = slices.Insert(terms, index, j)
	}
	return identities
}

// findRangeWithSum returns the identity of a series with a range of at least two of terms, if there is one. sums holds each column's sum.
func findRangeWithSum(values linalg.Matrix, series int, terms []int, sums []float64) (Identity, bool) {
	const relativeTolerance = 1e-3
	target, total, start := sums[series], 0.0, 0
	for end, term := range terms {
		total += sums[term]
		for ; total > (1+relativeTolerance)*target; start++ {
			total -= sums[terms[start]]
		}
		// Dropping a small first term may leave the sum within the tolerance.
		for first, remainder := start, total; first < end && remainder >= (1-relativeTolerance)*target; first++ {
			if identity := (Identity{Series: series, Added: terms[first : end+1]}); identity.passesScreen(values) && identity.holdsIn(values) {
				identity.Added = slices.Clone(identity.Added)
				return identity, true
			}
			remainder -= sums[terms[first]]
		}
	}
	return Identity{}, false
}

// passesScreen rejects most false identities from a few last rows: it returns false at a residual that is large beside the series' range there.
func (i Identity) passesScreen(values linalg.Matrix) bool {
	const maxResidualShare = 0.1
	firstRow, low, high := max(0, values.Rows-2*MaxGap), math.Inf(1), math.Inf(-1)
	for row := firstRow; row < values.Rows; row++ {
		if value := values.At(row, i.Series); !math.IsNaN(value) {
			low, high = min(low, value), max(high, value)
		}
	}
	for row := firstRow; row < values.Rows; row++ {
		if math.Abs(values.At(row, i.Series)-i.Evaluate(values.Row(row))) > maxResidualShare*(high-low) {
			return false
		}
	}
	return true
}
