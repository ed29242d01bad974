package preprocess

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
)

// Identity states that a series is a sum or difference of others, none of which has an identity itself.
type Identity struct {
	Series            int
	Added, Subtracted []int
}

// Evaluate returns the combination of one row's values.
func (i Identity) Evaluate(row []float64) (total float64) {
	for _, j := range i.Added {
		total += row[j]
	}
	for _, j := range i.Subtracted {
		total -= row[j]
	}
	return total
}

const (
	// maxIdentitySeries bounds the cubic cost of the search. Beyond it only totals of adjacent series are found.
	maxIdentitySeries = 500
	// minSpareRows is the number of first differences beyond the number of series that the search needs.
	minSpareRows = 8
	// maxUnexplainedShare is the share of the variance of a series' first differences that rounding may account for.
	maxUnexplainedShare = 3e-3
	// maxCoefficientError is the distance from ±1 within which a regression coefficient is rounded to it.
	maxCoefficientError = 0.25
)

// FindIdentities returns the linear identities among the columns of values (rows × series) that hold
// in every row, up to rounding. Of the series in one, it derives a signed one if there is any, such as
// a spread or a balance, and otherwise the largest, which is the total.
func FindIdentities(values linalg.Matrix) (identities []Identity) {
	const minTermCount = 2
	if values.Cols <= minTermCount || values.Rows <= minSpareRows {
		return nil
	}
	order := orderByIndependence(values)
	if values.Cols <= maxIdentitySeries {
		identities = proposeIdentities(values, order)
	}
	identities = slices.DeleteFunc(identities, func(i Identity) bool { return len(i.Added)+len(i.Subtracted) < minTermCount || !i.holdsIn(values) })
	if len(identities) == 0 {
		identities = findSubtotals(values)
	}
	last := len(order) - 1
	if total := (Identity{Series: order[last], Added: order[:last]}); len(identities) == 0 && total.holdsIn(values) {
		return []Identity{total}
	}
	return identities
}

// orderByIndependence lists the nonnegative series by ascending magnitude, and then the signed ones by descending magnitude.
func orderByIndependence(values linalg.Matrix) []int {
	sums, counts, isSigned := make([]float64, values.Cols), make([]float64, values.Cols), make([]bool, values.Cols)
	for row := range values.Rows {
		for j, value := range values.Row(row) {
			if !math.IsNaN(value) {
				sums[j] += math.Abs(value)
				counts[j]++
				isSigned[j] = isSigned[j] || value < 0
			}
		}
	}
	getKey := func(j int) float64 {
		if isSigned[j] {
			return counts[j] / sums[j]
		}
		return -counts[j] / sums[j]
	}
	return slices.SortedStableFunc(slices.Values(list.Range(0, values.Cols)), func(a, b int) int { return cmp.Compare(getKey(a), getKey(b)) })
}

// proposeIdentities regresses each series' first differences on those before it in order, by one
// Cholesky factorization, and rounds the coefficients of each exact fit.
func proposeIdentities(values linalg.Matrix, order []int) (identities []Identity) {
	changes, series := collectCompleteChanges(values, order)
	if changes.Rows < len(series)+minSpareRows {
		return nil
	}
	factor := linalg.New(len(series), len(series))
	linalg.Syrk(factor, 1, changes, 0)
	for _, dependent := range linalg.Cholesky(factor, maxUnexplainedShare) {
		coefficients := factor.Slice(0, dependent, dependent, dependent+1).Clone()
		linalg.SolveUpper(factor.Slice(0, dependent, 0, dependent), coefficients)
		identity := Identity{Series: series[dependent]}
		for k, coefficient := range coefficients.Data {
			if math.Abs(coefficient-1) < maxCoefficientError {
				identity.Added = append(identity.Added, series[k])
			} else if math.Abs(coefficient+1) < maxCoefficientError {
				identity.Subtracted = append(identity.Subtracted, series[k])
			}
		}
		identities = append(identities, identity)
	}
	return identities
}

// collectCompleteChanges returns recent first differences without a missing value, and the series, in
// order, that they belong to. It drops the rows that lack more values than most, and then the series that lack any.
func collectCompleteChanges(values linalg.Matrix, order []int) (changes linalg.Matrix, series []int) {
	const rowsPerSeries, minRowCount = 3, 100
	rows := list.Range(max(1, values.Rows-max(minRowCount, rowsPerSeries*values.Cols)), values.Rows)
	getChange := func(row, j int) float64 { return values.At(row, j) - values.At(row-1, j) }
	countMissing := func(row int) (count float64) {
		for j := range values.Cols {
			if math.IsNaN(getChange(row, j)) {
				count++
			}
		}
		return count
	}
	maxMissing := stats.Median(list.Map(rows, countMissing))
	rows = slices.DeleteFunc(rows, func(row int) bool { return countMissing(row) > maxMissing })
	series = slices.DeleteFunc(slices.Clone(order), func(j int) bool {
		return slices.ContainsFunc(rows, func(row int) bool { return math.IsNaN(getChange(row, j)) })
	})
	changes = linalg.New(len(rows), len(series))
	for i, row := range rows {
		for k, j := range series {
			changes.Set(i, k, getChange(row, j))
		}
	}
	return changes, series
}

// holdsIn reports whether the identity's residuals in levels are negligible beside its series' first differences,
// and due to rounding.
func (i Identity) holdsIn(values linalg.Matrix) bool {
	var residualSum, changeSum float64
	count, previous := 0, math.NaN()
	for row := range values.Rows {
		value := values.At(row, i.Series)
		residual, change := value-i.Evaluate(values.Row(row)), value-previous
		if !math.IsNaN(residual + change) {
			residualSum += residual * residual
			changeSum += change * change
			count++
		}
		previous = value
	}
	return count >= minSpareRows && residualSum < maxUnexplainedShare*changeSum && i.isWithinRounding(values)
}

// isWithinRounding reports whether, in nearly all of the last complete rows, the residual is at most the sum of the values' resolutions.
func (i Identity) isWithinRounding(values linalg.Matrix) bool {
	const maxRowCount, minShare = 100, 0.9
	members := slices.Concat([]int{i.Series}, i.Added, i.Subtracted)
	rowCount, roundedCount := 0.0, 0.0
	for row := values.Rows - 1; row >= 0 && rowCount < maxRowCount; row-- {
		residual := math.Abs(values.At(row, i.Series) - i.Evaluate(values.Row(row)))
		if math.IsNaN(residual) {
			continue
		}
		for _, j := range members {
			residual -= measureResolution(values.At(row, j))
		}
		rowCount++
		if residual <= 0 {
			roundedCount++
		}
	}
	return roundedCount >= minShare*rowCount
}

// measureResolution returns the unit of a value's last nonzero decimal digit, or its precision as a float32 if that is coarser.
func measureResolution(value float64) float64 {
	const float32Precision = 1e-6
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
	_, decimals, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(exponentText) // it is an integer for every finite value
	return max(math.Pow10(exponent-len(decimals)), float32Precision*math.Abs(value))
}
