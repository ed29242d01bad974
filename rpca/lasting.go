package rpca

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

// A lasting fault is an offset, a gain or a stuck value in consecutive rows of one column. A fit to
// every row learns it as a component or as noise, and held-out entries do not reveal that, since they
// have the fault too. So faults are detected by regressions that hold out a whole range of rows, and the
// matrix is decomposed again without them.

// fault is a lasting fault. Its values are in column scales.
type fault struct {
	column      int
	rows        []int     // those of its range in which the column is observed
	predictions []float64 // at rows
	errorScale  float64   // the standard deviation of the prediction error outside the range
	size        float64   // the median absolute error at rows, over errorScale
	dominance   float64   // the error over the largest of any column in the range, at most 1
	drift       float64   // the factor by which a typical other column's error rises in the range
}

func (f fault) overlaps(other fault) bool {
	return f.rows[0] <= other.rows[len(other.rows)-1] && other.rows[0] <= f.rows[len(f.rows)-1]
}

// decomposeWithFaults runs the default method, and runs it again without the lasting faults, if there are any.
func (s *selector) decomposeWithFaults() (*Result, error) {
	y, unit := s.problem.rescaleEntries()
	result, isConclusive, err := s.selectResult(y, unit)
	if err != nil || isConclusive {
		return result, err
	}
	standardized, columns := standardizeColumns(y)
	faults := detectFaults(s.ctx, standardized, columns.standardizeMatrix(linalg.From(result.Low), unit))
	if len(faults) == 0 {
		return result, s.ctx.Err()
	}
	p := s.problem
	healthy := selector{ctx: s.ctx, problem: p, options: s.options, iterations: s.iterations}
	healthy.problem.y = maskFaults(p.y, faults)
	result, _, err = healthy.selectResult(healthy.problem.rescaleEntries())
	if err != nil {
		return nil, err
	}
	scores := map[int]float64{}
	for _, f := range faults {
		for _, i := range f.rows {
			residual := p.y.At(i, f.column) - result.Low.At(i, f.column)
			if score := residual / unit / columns.scales[f.column] / f.errorScale; math.Abs(score) > result.Threshold {
				result.Sparse.Set(i, f.column, residual)
				scores[i*p.y.Cols+f.column] = score
			}
		}
	}
	getHealthyScore := result.getScore
	result.getScore = func(i, j int) float64 { return cmp.Or(scores[i*p.y.Cols+j], getHealthyScore(i, j)) }
	result.Radii.Sparse = result.summarize(p.y)
	return result, nil
}

// maskFaults returns a copy of y in which the faults are missing, except where a row would then be empty.
func maskFaults(y linalg.Matrix, faults []fault) linalg.Matrix {
	masked := y.Clone()
	for _, f := range faults {
		for _, i := range f.rows {
			if floats.Count(isObserved, masked.Row(i)) > 1 {
				masked.Set(i, f.column, math.NaN())
			}
		}
	}
	return masked
}

// detectFaults returns the lasting faults of y, given a low-rank part. Both are standardized, and it overwrites y.
func detectFaults(ctx context.Context, y, low linalg.Matrix) (faults []fault) {
	const maxRounds = 12 // bounds the cost; a round confirms at least one fault
	completed, faultyCounts := removeSpikes(y, low), make([]int, y.Cols)
	minError := getMinError(y, nil)
	for range maxRounds {
		gaps, byColumn := findLongestGaps(y), make([][]fault, y.Cols)
		parallel.Do(y.Cols, func(_, j int) {
			if ctx.Err() == nil {
				byColumn[j] = newColumnRegression(y, completed, gaps, j).findFaults()
			}
		})
		confirmed := selectDisjointFaults(slices.DeleteFunc(slices.Concat(byColumn...), func(f fault) bool {
			// With over half of a column left out, the remainder could be the faulty part.
			isMajority := 2*(faultyCounts[f.column]+len(f.rows)) > y.Rows
			return isMajority || f.size*f.errorScale < minError
		}))
		if len(confirmed) == 0 {
			break
		}
		for _, f := range confirmed {
			faultyCounts[f.column] += len(f.rows)
			for k, i := range f.rows {
				y.Set(i, f.column, math.NaN())
				completed.Set(i, f.column, f.predictions[k])
			}
		}
		faults = append(faults, confirmed...)
	}
	return dropCommonShifts(faults)
}

// findLongestGaps returns each column's longest range of missing rows, or a single row if it has none.
func findLongestGaps(y linalg.Matrix) []rowRange {
	columns, gaps := y.Transposed(), make([]rowRange, y.Cols)
	for j := range gaps {
		gaps[j] = findLongestRun(columns.Row(j), func(first, value float64) bool { return math.IsNaN(first) && math.IsNaN(value) })
	}
	return gaps
}

// selectDisjointFaults returns the strongest candidates that share no row, since one fault also causes
// errors in the columns that are predicted from it.
func selectDisjointFaults(candidates []fault) (selected []fault) {
	slices.SortStableFunc(candidates, func(a, b fault) int {
		return cmp.Or(cmp.Compare(b.dominance, a.dominance), cmp.Compare(b.size, a.size))
	})
	for _, candidate := range candidates {
		if !slices.ContainsFunc(selected, candidate.overlaps) {
			selected = append(selected, candidate)
		}
	}
	return selected
}

// dropCommonShifts removes the faults under which the other columns drift too, if there are several of
// similar size. Level shifts are then a property of the data, as in prices and macroeconomic levels.
func dropCommonShifts(faults []fault) []fault {
	const (
		minDrift         = 1.5
		maxDriftingCount = 2
		minSizeRatio     = 3 // over the common shifts, for a fault to be kept
	)
	var sizes []float64
	for _, f := range faults {
		if f.drift > minDrift {
			sizes = append(sizes, f.size/f.drift)
		}
	}
	if len(sizes) <= maxDriftingCount {
		return faults
	}
	commonSize := stats.Median(sizes)
	return slices.DeleteFunc(faults, func(f fault) bool { return f.drift > minDrift && f.size/f.drift < minSizeRatio*commonSize })
}

// removeSpikes returns y with its missing entries and its isolated outliers replaced by the low-rank part,
// plus the running median of the residual.
func removeSpikes(y, low linalg.Matrix) linalg.Matrix {
	const maxValue = 1e3 // in column scales; it keeps the Gram matrices accurate
	columns := y.Transposed()
	parallel.Do(y.Cols, func(_, j int) {
		values, residuals, deviations := columns.Row(j), make([]float64, y.Rows), make([]float64, y.Rows)
		for i, value := range values {
			if isObserved(value) {
				residuals[i] = value - low.At(i, j)
			}
		}
		for i, residual := range residuals {
			deviations[i] = residual - computeWindowMedian(residuals, i-stepWindow/2)
		}
		cutoff := fitThreshold * computeAbsoluteQuantile(slices.Clone(deviations), tailProbability) / normalTailQuantile
		for i, value := range values {
			if !isObserved(value) || math.Abs(deviations[i]) > cutoff {
				value = low.At(i, j) + residuals[i] - deviations[i]
			}
			values[i] = clamp(value, -maxValue, maxValue)
		}
	})
	return columns.Transposed()
}
