package network

import (
	"context"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
)

// cause is what the lags of some series add to the other predictors: their residuals on those, as rootᵀ·basis.
type cause struct {
	predictors []int
	controls   []int         // the predictors that are partialed out; nil for all others
	basis      linalg.Matrix // orthonormal rows; zero for a collinear predictor
	root       linalg.Matrix // upper triangular
	rank       int

	// A truncated cause omits its later lags from the regression. loadings has the products of the basis with all its lags.
	allPredictors []int
	loadings      linalg.Matrix
	controlled    []int // the series whose levels are in the regression

	// By series, as setLevelDirections sets them:
	levelDirections linalg.Matrix // orthonormal rows, in the coordinates of basis; empty if no correction is needed
	levelInflations []float64
}

// projector computes causes. With least squares it partials out all other predictors. Otherwise it partials
// out the factors and those that stepwise regression selects for any of the cause's lags, which is the
// nodewise regression of a debiased estimator (van de Geer, Bühlmann, Ritov and Dezeure, 2014).
type projector struct {
	*system
	dual      linalg.Matrix // of all predictors; empty unless it partials out all
	selectors []selector    // by worker
	// autocorrelations, by predictor, make selection allow for spurious regression. Bands leave them nil: they sum
	// the errors of many coefficients, which must then be orthogonal even in the sample.
	autocorrelations []float64
}

func newProjector(s *system, isFull bool) *projector {
	p := &projector{system: s, selectors: make([]selector, parallel.Workers(s.y.Cols))}
	if isFull {
		p.dual = computeDual(s.predictors)
	}
	return p
}

// projectCause returns the cause that consists of the first lagCount lags of the given series.
func (p *projector) projectCause(worker, lagCount int, series ...int) cause {
	var c cause
	for lag := range lagCount {
		for _, i := range series {
			c.predictors = append(c.predictors, p.getLagIndex(i, lag))
		}
	}
	if p.dual.Rows > 0 {
		c.basis, c.controlled = computeDual(gatherRows(p.dual, c.predictors)), list.Range(0, p.y.Cols)
	} else {
		c.controls = p.selectControls(&p.selectors[worker], c.predictors)
		c.basis = gatherRows(p.predictors, c.predictors)
		partialOut(c.basis, gatherRows(p.predictors, c.controls))
		c.controlled = append(p.listSourcesOf(c.controls), series...)
	}
	c.root, c.rank = factorGram(c.basis)
	linalg.SolveUpperT(c.root, c.basis)
	c.allPredictors, c.loadings = c.predictors, c.root
	p.setLevelDirections(&c)
	return c
}

// truncateCause returns the cause that consists of c's first predictorCount predictors.
func (s *system) truncateCause(c cause, predictorCount int) cause {
	c.predictors, c.basis = c.predictors[:predictorCount], sliceRows(c.basis, 0, predictorCount)
	c.loadings, c.root = sliceRows(c.root, 0, predictorCount), c.root.Slice(0, predictorCount, 0, predictorCount)
	c.rank = countPivots(c.root)
	s.setLevelDirections(&c)
	return c
}

// countPivots returns the rank of a Cholesky factor.
func countPivots(root linalg.Matrix) (count int) {
	for k := range root.Rows {
		if root.At(k, k) != 0 {
			count++
		}
	}
	return count
}

// listSourcesOf returns the distinct series that the predictors are lags of.
func (s *system) listSourcesOf(predictors []int) []int {
	sources := slices.DeleteFunc(list.Map(predictors, s.getSource), func(i int) bool { return i < 0 })
	slices.Sort(sources)
	return slices.Compact(sources)
}

// computeExactInfluence returns (XᵀX)⁻¹Xᵀ for the table's lags.
func (s *system) computeExactInfluence() linalg.Matrix {
	return s.convertToLags(computeDual(s.predictors))
}

// computeInfluence returns W (the table's lags × rows) such that the debiased estimate of Γ is a fit's
// plus W times its residuals. deviations has the standard deviation of each series' innovations. It also
// returns the Bartlett factor of each series' level.
//
// Nodewise regressions only approximate (XᵀX)⁻¹Xᵀ, so the large rows of nearly collinear predictors do not
// cancel as they do in least squares. Each row is therefore bounded, relative to that of an independent innovation.
func (s *system) computeInfluence(ctx context.Context, isFull bool, deviations []float64) (influence linalg.Matrix, levelInflations []float64, err error) {
	const maxInflation = 2
	if isFull {
		return s.computeExactInfluence(), s.listLevelInflations(), nil
	}
	p := newProjector(s, false)
	standardized := linalg.New(s.gram.Rows, s.x.Rows)
	levelInflations = make([]float64, s.y.Cols)
	err = parallel.Try(ctx, s.y.Cols, func(worker, i int) error {
		c := p.projectCause(worker, s.lagCount, i)
		levelInflations[i] = c.levelInflations[0]
		linalg.SolveUpper(c.root, c.basis)
		for k, predictor := range c.predictors {
			maxLength := maxInflation * s.predictorScales[predictor] / (deviations[i] * math.Sqrt(float64(s.x.Rows)))
			linalg.Axpy(min(1, maxLength*invert(linalg.Length(c.basis.Row(k)))), c.basis.Row(k), standardized.Row(predictor))
		}
		return nil
	})
	influence = s.convertToLags(standardized)
	if len(s.factors) > 0 {
		linalg.Gemm(influence, 1, s.convertFactorWeights(), false, computeDual(gatherRows(s.predictors, s.listFactors())), false, 1)
	}
	return influence, levelInflations, err
}

// computeLeverages sets dst to the cause's leverage at each row, which sums to its rank.
func (c cause) computeLeverages(dst []float64) {
	clear(dst)
	for k := range c.basis.Rows {
		for t, value := range c.basis.Row(k) {
			dst[t] += value * value
		}
	}
}
