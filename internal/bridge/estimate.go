package bridge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/stats"
)

// estimateCoefficients sets the equation's coefficients and error scale by weighted regression.
// It returns the root mean square of the weighted cross-validated errors.
func (e *Equation) estimateCoefficients(s sample, indicatorCount int) (validationError float64) {
	coefficients := make([]float64, 1+2*indicatorCount)
	e.Intercepts, e.Current, e.Lagged = []float64{0}, coefficients[1:1+indicatorCount], coefficients[1+indicatorCount:]
	e.Centers, e.Scales = make([]float64, indicatorCount), make([]float64, indicatorCount)
	for j := 0; j < indicatorCount && len(s.responses) > 0; j++ {
		e.Centers[j], e.Scales[j] = measureCenterAndScale(mat.Col(nil, 1+j, s.predictors.Dense()))
	}
	if len(s.responses) == 0 {
		return 0
	}
	weights := s.computeWeights()
	seasonCount := s.countSeasons(e.Schedule.GetPeriodsPerYear(), weights)
	seasons := list.Map(s.periods, func(p Period) int { return getSeason(p, seasonCount) })
	groups := newSeasonGroups(seasons, weights, seasonCount)

	responses := slices.Clone(s.responses)
	e.Intercepts = groups.centerColumn(responses)
	columns := s.predictors.Transposed()
	means, scales := linalg.New(columns.Rows, seasonCount), make([]float64, columns.Rows)
	for k := range columns.Rows {
		column := columns.Row(k)
		copy(means.Row(k), groups.centerColumn(column))
		// Dividing by less than the norm would give a series that started recently too much weight.
		observedShare := float64(len(stats.DropMissing(mat.Col(nil, k, s.predictors.Dense())))) / float64(len(column))
		if norm := linalg.Length(column); norm > 0 {
			scales[k] = math.Sqrt(observedShare) / norm
		}
		floats.Scale(scales[k], column)
	}

	fit := fitCombination(columns, responses, groups.computeLeverages())
	floats.MulTo(coefficients, fit.coefficients, scales)
	coefficients[0] = min(max(coefficients[0], -maxOwnLag), maxOwnLag)
	for k, coefficient := range coefficients {
		linalg.Axpy(-coefficient, means.Row(k), e.Intercepts)
	}
	e.OwnLag = coefficients[0]
	e.estimateErrorScale(s, list.Map(list.Range(0, len(weights)), func(i int) float64 { return fit.residuals[i] / math.Sqrt(weights[i]) }))
	return math.Sqrt(fit.computeMeanSquare())
}

// outlierThreshold is the robust z-score beyond which a period is downweighted.
const outlierThreshold = 3

// computeWeights returns each period's weight. It is below 1 where the response, or the root mean square
// of the predictors, is extreme, so that a period such as 2020 Q2 does not determine the coefficients.
func (s sample) computeWeights() []float64 {
	squareSums := make([]float64, len(s.responses))
	for k := range s.predictors.Cols {
		floats.Add(squareSums, computeSquaredScores(mat.Col(nil, k, s.predictors.Dense())))
	}
	typicalSum := stats.Median(slices.Clone(squareSums))
	weights := computeSquaredScores(s.responses)
	for i, square := range weights {
		if typicalSum > 0 {
			square = max(square, squareSums[i]/typicalSum)
		}
		weights[i] = min(1, outlierThreshold*outlierThreshold/square)
	}
	return weights
}

// measureCenterAndScale returns the median and a robust standard deviation of the values that are not NaN, or zeros if there are none.
func measureCenterAndScale(values []float64) (center, scale float64) {
	const scaleProbability = 0.8 // above the median, so that a seasonal peak in one quarter of four is not extreme
	observed := stats.DropMissing(values)
	if len(observed) == 0 {
		return 0, 0
	}
	center = stats.Median(observed)
	distances := list.Map(observed, func(value float64) float64 { return math.Abs(value - center) })
	return center, stats.Quantile(distances, scaleProbability) / distuv.UnitNormal.Quantile((1+scaleProbability)/2)
}

// computeSquaredScores returns each value's squared robust z-score, or 0 for NaN.
func computeSquaredScores(values []float64) []float64 {
	center, scale := measureCenterAndScale(values)
	return list.Map(values, func(value float64) float64 {
		if math.IsNaN(value) || scale == 0 {
			return 0
		}
		return (value - center) * (value - center) / (scale * scale)
	})
}

// countSeasons returns periodsPerYear if an F test finds that the mean response differs by season, and otherwise 1.
func (s sample) countSeasons(periodsPerYear int, weights []float64) int {
	const significance, minYearCount = 0.001, 3
	count := len(s.responses)
	if periodsPerYear < 2 || count < minYearCount*periodsPerYear {
		return 1
	}
	residuals := slices.Clone(s.responses)
	seasons := list.Map(s.periods, func(p Period) int { return getSeason(p, periodsPerYear) })
	newSeasonGroups(seasons, weights, periodsPerYear).centerColumn(residuals)
	within, total := linalg.Dot(residuals, residuals), stat.PopVariance(s.responses, weights)*floats.Sum(weights)
	f := distuv.F{D1: float64(periodsPerYear - 1), D2: float64(count - periodsPerYear)}
	if total > within && (within == 0 || f.Survival((total-within)/f.D1/(within/f.D2)) < significance) {
		return periodsPerYear
	}
	return 1
}

// seasonGroups partials an intercept for each season out of a weighted regression.
type seasonGroups struct {
	seasons []int     // by period
	weights []float64 // by period
	totals  []float64 // by season, the sum of the weights
}

func newSeasonGroups(seasons []int, weights []float64, seasonCount int) seasonGroups {
	g := seasonGroups{seasons, weights, make([]float64, seasonCount)}
	for i, season := range seasons {
		g.totals[season] += weights[i]
	}
	return g
}

// centerColumn subtracts each season's weighted mean, multiplies by the roots of the weights, and
// returns the means. A NaN becomes 0.
func (g seasonGroups) centerColumn(column []float64) (means []float64) {
	means, totals := make([]float64, len(g.totals)), make([]float64, len(g.totals))
	for i, value := range column {
		if season := g.seasons[i]; !math.IsNaN(value) {
			totals[season] += g.weights[i]
			means[season] += g.weights[i] / totals[season] * (value - means[season])
		}
	}
	for i, value := range column {
		column[i] = 0
		if !math.IsNaN(value) {
			column[i] = math.Sqrt(g.weights[i]) * (value - means[g.seasons[i]])
		}
	}
	return means
}

// computeLeverages returns each period's leverage on its season's intercept.
func (g seasonGroups) computeLeverages() []float64 {
	return list.Map(list.Range(0, len(g.seasons)), func(i int) float64 { return g.weights[i] / g.totals[g.seasons[i]] })
}
