package network

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/solve"
)

// Near a unit root, the t² of a series' level is not χ²: the bias of the other levels' coefficients leaks into
// it through their spurious correlation. It is close to a multiple of χ², which rises from 1 for stationary series
// to 2 for random walks, whatever their number. Dividing by that multiple is a Bartlett correction. It keeps the
// information in the level, which the extra lag of Toda and Yamamoto (1995) discards.

// measureLocalRoot returns a lower bound on n(1 − ρ), the local-to-unity parameter of series j, where ρ is the sum
// of the own-lag coefficients in its autoregression.
func (s *system) measureLocalRoot(j int, autoregression solve.Column) float64 {
	const dickeyFullerMargin = 10 // about the 90th percentile of the estimate of n(1 − ρ) for a random walk
	root := 0.0
	for k, predictor := range autoregression.Index {
		if s.getSource(int(predictor)) == j {
			root += s.responseScales[j] * autoregression.Value[k] * s.getLevelLoading(int(predictor))
		}
	}
	return max(0, float64(s.countRows(j))*(1-root)-dickeyFullerMargin)
}

// getLevelLoading returns the change in a lag predictor when its series is 1 higher at all lags.
func (s *system) getLevelLoading(predictor int) float64 {
	if i := s.getSource(predictor); s.isPersistent[i] && predictor != s.getLagIndex(i, 0) {
		return 0
	}
	return invert(s.predictorScales[predictor])
}

// computeLevelInflation returns the Bartlett factor of the level of series i, in a regression that has the
// levels of the given series. Its form and scale are fitted to simulations of 2 to 100 series with roots of 0.4 to 1.
func (s *system) computeLevelInflation(i int, series []int) float64 {
	const scale, minDistance = 4, 0.1
	const runScale, runOffset = 1, 1.5
	leakage := 0.0
	for _, k := range series {
		if s.responseScales[k] > 0 && !s.isRedundant[k] {
			leakage += scale / max(minDistance, s.localRoots[i]+s.localRoots[k])
		}
	}
	inflation := 1 + leakage*leakage/(1+leakage*leakage)
	if s.interceptCount > 1 { // the correction of Nickell's bias adds variance in short, persistent runs
		inflation += runScale / (runOffset + s.localRoots[i]/float64(s.interceptCount))
	}
	return inflation
}

// listLevelInflations returns the Bartlett factor of each series in least squares on all predictors.
func (s *system) listLevelInflations() []float64 {
	all := list.Range(0, s.y.Cols)
	return list.Map(all, func(i int) float64 { return s.computeLevelInflation(i, all) })
}

// setLevelDirections sets the directions in which the cause's whitened coefficients measure the levels of its series,
// and their Bartlett factors.
func (s *system) setLevelDirections(c *cause) {
	const minInflation = 1.01 // a smaller correction is not worth its cost
	series := s.listSourcesOf(c.predictors)
	c.levelInflations = list.Map(series, func(i int) float64 { return s.computeLevelInflation(i, c.controlled) })
	if slices.Max(c.levelInflations) < minInflation {
		c.levelDirections = linalg.Matrix{}
		return
	}
	loadings := linalg.New(len(c.predictors), len(series))
	for row, predictor := range c.predictors {
		loadings.Set(row, slices.Index(series, s.getSource(predictor)), s.getLevelLoading(predictor))
	}
	linalg.SolveUpperT(c.root, loadings)
	c.levelDirections = loadings.Transposed()
	root, _ := factorGram(c.levelDirections)
	linalg.SolveUpperT(root, c.levelDirections)
}

// computeLevelExcess returns, for each column of whitened coefficients, the part of its sum of squares that
// the Bartlett correction removes.
func (c cause) computeLevelExcess(whitened linalg.Matrix) []float64 {
	excess := make([]float64, whitened.Cols)
	if c.levelDirections.Rows == 0 {
		return excess
	}
	squares := squareEntries(linalg.Mul(c.levelDirections, whitened))
	for k, inflation := range c.levelInflations {
		floats.AddScaled(excess, 1-1/inflation, squares.Row(k))
	}
	return excess
}
