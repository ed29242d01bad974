package varfit

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/regress"
)

// truthSampler draws each part of a truth at a spectral radius of roughly 1, so that neither dominates.
type truthSampler struct {
	TruthOptions
	*rand.Rand
}

// drawSparsePart draws all that is not of low rank: coefficients of either sign, within a factor of two in size.
func (t truthSampler) drawSparsePart() linalg.Matrix {
	part := linalg.New(t.Series*t.Lags, t.Series)
	support := t.newSupportSampler()
	for j := range t.Series {
		predictors := support(j)
		for _, i := range predictors {
			magnitude := (1 + t.Float64()) / 1.5 / math.Sqrt(float64(len(predictors)))
			part.Set(i, j, math.Copysign(magnitude, t.Float64()-0.5))
		}
	}
	return part
}

// newSupportSampler returns a function that draws the predictors of an equation.
func (t truthSampler) newSupportSampler() func(equation int) []int {
	switch support := t.Structure.GetDescriptor().Support; {
	case support == regress.EmptySupport:
		return func(int) []int { return nil }
	case support == regress.OwnLagSupport:
		return func(j int) []int { return t.listLags(t.Lags, j) }
	case support == regress.FullSupport:
		return func(int) []int { return t.listLags(t.Lags, t.Perm(t.Series)...) }
	case t.Groups == regress.ByEquation:
		return func(int) []int { return t.listLags(1+t.IntN(t.Lags), t.Perm(t.Series)...) }
	case support == regress.NestedLagSupport:
		return func(int) (predictors []int) {
			for _, source := range t.drawLinks() {
				predictors = append(predictors, t.listLags(1+t.IntN(t.Lags), source)...)
			}
			return predictors
		}
	case t.Groups == regress.ByPair:
		return func(int) []int { return t.listLags(t.Lags, t.drawLinks()...) }
	case t.Groups == regress.BySource:
		shared := t.listLags(t.Lags, t.drawLinks()...)
		return func(int) []int { return shared }
	case t.Groups == regress.ByLabel:
		byLabel := t.drawLabelSupports()
		return func(j int) []int { return byLabel[t.Labels[j]] }
	}
	return func(int) []int { return t.drawLinks() }
}

// drawLabelSupports draws, for each label, the predictors that its equations share.
func (t truthSampler) drawLabelSupports() map[string][]int {
	labels, supports := t.listDistinctLabels(), map[string][]int{}
	for _, target := range labels {
		for _, driver := range t.drawLinks() {
			for source, label := range t.Labels {
				if label == labels[driver] {
					supports[target] = append(supports[target], t.listLags(t.Lags, source)...)
				}
			}
		}
	}
	return supports
}

// drawLinks draws Links of the candidates.
func (t truthSampler) drawLinks() []int { return t.Perm(t.countCandidates())[:t.Links] }

// listLags returns the predictor indexes of the sources' lags from 1 to lagCount.
func (t truthSampler) listLags(lagCount int, sources ...int) (predictors []int) {
	for k := range lagCount {
		for _, source := range sources {
			predictors = append(predictors, k*t.Series+source)
		}
	}
	return predictors
}

// drawFactors draws the low-rank part: a few linear combinations of the series, which follow a VAR of their own.
// Weights unrelated to the loadings would need huge singular values to reach the spectral radius.
func (t truthSampler) drawFactors() []regress.Factor {
	loadings, dynamics := t.drawOrthonormal(t.Rank, t.Series), t.drawOrthonormal(t.Rank, t.Rank*t.Lags)
	weights := linalg.New(t.Rank, t.Series*t.Lags)
	for k := range t.Lags {
		linalg.Gemm(weights.Slice(0, t.Rank, k*t.Series, (k+1)*t.Series), 1, dynamics.Slice(0, t.Rank, k*t.Rank, (k+1)*t.Rank), false, loadings, false, 0)
	}
	const singularValueRange = 0.25 // distinct singular values keep the factors identifiable
	var factors []regress.Factor
	for r := range t.Rank {
		floats.Scale(1-singularValueRange*float64(r)/float64(t.Rank), weights.Row(r))
		factors = append(factors, regress.Factor{Weights: weights.Row(r), Loadings: loadings.Row(r)})
	}
	return factors
}

// drawOrthonormal draws a matrix with orthonormal rows.
func (t truthSampler) drawOrthonormal(rows, columns int) linalg.Matrix {
	m := linalg.New(rows, columns)
	for i := range m.Data {
		m.Data[i] = t.NormFloat64()
	}
	linalg.Orthonormalize(m)
	return m
}
