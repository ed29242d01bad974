// Package cointegration estimates the vector error-correction model
//
//	Δx_t = intercept + terms + Πᵀx_{t−1} + Σ_k Γ_kᵀΔx_{t−k} + e_t,
//
// in which Π has reduced rank, and returns the equivalent VAR in levels.
//
// With few series it is Johansen's maximum-likelihood estimator. With many it is a two-part problem, solved
// by alternation: the Γ_k are sparse, and Π has low rank or, where many series share a few trends, is a
// diagonal less a matrix of low rank.
package cointegration

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/solve"
)

// AutoRank requests the rank that the data supports.
const AutoRank = -1

// Options specify the estimator.
type Options struct {
	Rank     int  // of Π, or AutoRank
	HasTrend bool // the fixed terms include a linear trend, which changes the rank test's distribution
	// IsParsimonious suits forecasting. It shrinks a drift that is not significant toward zero, and prefers
	// few common trends to Johansen's estimator wherever the last rows support them.
	IsParsimonious bool
	// ShortRun is the estimator of the Γ_k. Structure None is Johansen's, and so is Auto with few series.
	ShortRun regress.Options
}

// Estimate fits the model to a design of lagged levels, whose incomplete rows and weights it ignores. It also returns
// Johansen's trace tests, by rank, where the series are few enough for them; with AutoRank they choose the
// rank, and otherwise criteria for many series do.
func Estimate(ctx context.Context, levels regress.Design, o Options) (result *regress.Result, tests []TraceTest, err error) {
	if o.Rank > levels.Responses {
		return nil, nil, &option.Error{Field: "Cointegration", Value: o.Rank, Constraint: fmt.Sprintf("must be at most the number of series, %d", levels.Responses)}
	}
	s, err := newSample(levels)
	if err != nil {
		return nil, nil, err
	}
	if o.IsParsimonious && o.Rank == AutoRank {
		if rank, _ := selectRank(s.levels, s.changes, maxFactors); hasFewTrends(rank, s.levels.Cols) {
			o.Rank, s.avoidsJohansen = rank, true
		}
	}
	if s.suitsJohansen() && isUnspecified(o.ShortRun) {
		o.ShortRun.Structure = regress.None
	}
	canonical, err := s.analyzeIfSuitable(o.ShortRun.Structure)
	if err != nil {
		return nil, nil, err
	}
	if canonical != nil {
		tests = canonical.testRanks(o.HasTrend)
	}
	if o.Rank == AutoRank && tests != nil {
		o.Rank = chooseTestedRank(tests)
	} else if o.Rank == AutoRank {
		o.Rank = s.selectManySeriesRank()
	}
	fitShortRun := func(design regress.Design) (*regress.Result, error) {
		return regress.FitDesign(ctx, design, o.ShortRun)
	}
	result, err = s.fit(ctx, o.Rank, canonical, fitShortRun)
	if err == nil && o.IsParsimonious {
		s.shrinkDrift(result)
	}
	return result, tests, err
}

// shrinkDrift scales the mean change by the James-Stein factor, which all series share so that their relations hold.
func (s *sample) shrinkDrift(r *regress.Result) {
	const nullTSquare = 2 // twice the mean t² without drift
	drifts, centered := computeMeans(s.changes), centerColumns(s.changes)
	rowCount, tSquare := float64(centered.Rows), 0.0
	for j, square := range sumColumnProducts(centered, centered) {
		tSquare += rowCount * rowCount * drifts[j] * drifts[j] / max(square, math.SmallestNonzeroFloat32) / float64(len(drifts))
	}
	// On a path that drifts by δ and is now at 0, the value k rows back is −(k − 1)·δ, and the next one is δ.
	floats.Scale(-min(1, nullTSquare/tSquare), drifts)
	lags := make([]float64, r.Predictors)
	for k := range lags {
		lags[k] = float64(k/len(drifts)) * drifts[k%len(drifts)]
	}
	r.AddEffect(r.Intercept, lags)
	floats.Add(r.Intercept, drifts)
}

// selectManySeriesRank returns the rank of few common trends if the last rows support that. Otherwise it counts the
// canonical correlations beyond chance, which has more power for few relations, if the rows allow.
func (s *sample) selectManySeriesRank() int {
	rank, _ := selectRank(s.levels, s.changes, maxFactors)
	if hasFewTrends(rank, s.levels.Cols) || s.levels.Rows < rowsPerCoefficient*(1+s.source.Predictors()) {
		return rank
	}
	canonical, err := s.analyzeCanonically()
	if err != nil { // collinear series
		return rank
	}
	return canonical.countLargeCorrelations(s.levels.Rows - s.shortRun.Cols)
}

// isUnspecified reports whether the options leave the structure entirely open.
func isUnspecified(o regress.Options) bool {
	return o.Structure == regress.Auto && !o.Plain && len(o.Lambda)+len(o.Radius) == 0 && o.Groups == "" && o.Labels == nil &&
		o.Norm == nil && o.Alpha == 0 && o.OwnLags == nil && o.Decay == nil && o.Relax == nil
}

// Refit applies the rank of an earlier result, and settings for its short-run terms, to other rows.
func Refit(ctx context.Context, levels regress.Design, rank int, settings regress.Settings) (*regress.Result, error) {
	s, err := newSample(levels)
	if err != nil {
		return nil, err
	}
	canonical, err := s.analyzeIfSuitable(settings.Structure)
	if err != nil {
		return nil, err
	}
	settings.Lags--
	return s.fit(ctx, rank, canonical, func(design regress.Design) (*regress.Result, error) { return regress.Estimate(ctx, design, settings) })
}

// GetRank returns the rank of Π in a result of this package. The factors are Π if the sparse own lags sum to 1, and
// otherwise they are the common trends.
func GetRank(result *regress.Result) int {
	const roundingTolerance = 1e-9
	seriesCount := len(result.Sparse)
	for j, column := range result.Sparse {
		sum := 0.0
		for k, i := range column.Index {
			if int(i)%seriesCount == j {
				sum += column.Value[k]
			}
		}
		if math.Abs(sum-1) > roundingTolerance {
			return seriesCount - result.Rank()
		}
	}
	return result.Rank()
}

// ChooseLagCount returns the order in levels, at most the design's, at which the short-run terms validate best.
func ChooseLagCount(ctx context.Context, levels regress.Design, o regress.Options) (int, error) {
	s, err := newSample(levels)
	if err != nil || levels.Lags == 1 {
		return 1, err
	}
	design := s.buildShortRunDesign(s.changes)
	design.WithLags = func(lagCount int) regress.Design {
		shorter := design
		shorter.Lags = lagCount
		return shorter
	}
	if isUnspecified(o) {
		o.Structure = regress.Sparse
	}
	settings, _, err := regress.Validate(ctx, design, o)
	return settings.Lags + 1, err
}

// fit estimates Π and then the short-run terms given Π. Johansen's Π is final. Any other is estimated again
// from what the short-run terms leave, and those once more.
func (s *sample) fit(ctx context.Context, rank int, canonical *canonicalAnalysis, fitShortRun func(regress.Design) (*regress.Result, error)) (*regress.Result, error) {
	var pi longRun
	if canonical != nil {
		pi = canonical.getLongRun(rank)
	} else {
		pi = estimateLongRun(s.levels, s.changes, rank)
	}
	shortRun, err := fitShortRun(s.buildShortRunDesign(pi.subtractEffects(s.changes, s.levels)))
	if err != nil {
		return nil, err
	}
	if canonical == nil && shortRun.Nonzeros()+len(shortRun.Fixed) > 0 {
		remainder, fitted := s.changes.Clone(), make([]float64, s.changes.Cols)
		for i := range remainder.Rows {
			shortRun.PredictRow(fitted, s.shortRun.Row(i)[:len(shortRun.Means)])
			floats.Sub(remainder.Row(i), fitted)
		}
		pi = estimateLongRun(s.levels, remainder, rank)
		validated := shortRun
		if shortRun, err = regress.Estimate(ctx, s.buildShortRunDesign(pi.subtractEffects(s.changes, s.levels)), validated.Settings); err != nil {
			return nil, err
		}
		shortRun.Options, shortRun.Validation, shortRun.Innovations.VarianceInflation = validated.Options, validated.Validation, validated.Innovations.VarianceInflation
	}
	s.convertToLevels(shortRun, pi)
	return shortRun, nil
}

// convertToLevels turns the short-run regression into the VAR in levels: A₁ = I + Π + Γ₁, and A_k = Γ_k − Γ_{k−1}.
// Its R² remains that of the changes, given Π.
func (s *sample) convertToLevels(r *regress.Result, pi longRun) {
	seriesCount := s.levels.Cols
	own, later := make([]solve.Column, seriesCount), make([]solve.Column, seriesCount)
	for j, column := range r.Sparse {
		own[j] = solve.Column{Index: []int32{int32(j)}, Value: []float64{1 + pi.diagonal[j]}}
		later[j] = solve.Column{Index: list.Map(column.Index, func(i int32) int32 { return i + int32(seriesCount) }), Value: column.Value}
	}
	r.Sparse = solve.Combine(1, solve.Combine(1, own, 1, r.Sparse), -1, later)
	for j := range r.Sparse {
		sortColumn(&r.Sparse[j])
	}
	r.Predictors, r.Settings.Lags, r.Means = s.source.Lags*seriesCount, s.source.Lags, s.means
	for k := range pi.weights.Rows {
		weights := make([]float64, r.Predictors)
		copy(weights, pi.weights.Row(k))
		r.Factors = append(r.Factors, regress.Factor{Weights: weights, Loadings: slices.Clone(pi.loadings.Row(k))})
	}
	// Each equation also has a loading on each factor, which the short-run regression did not count.
	freedom := float64(r.Rows - 1 - s.source.Fixed - r.Nonzeros()/seriesCount)
	floats.Scale(1+float64(pi.weights.Rows)/max(freedom, float64(r.Rows)/4), r.Innovations.Lower)
}

// sortColumn puts the entries in ascending order of index.
func sortColumn(c *solve.Column) {
	order := list.Range(0, len(c.Index))
	slices.SortFunc(order, func(a, b int) int { return int(c.Index[a] - c.Index[b]) })
	c.Index, c.Value = list.Pick(c.Index, order), list.Pick(c.Value, order)
}
