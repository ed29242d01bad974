package network

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/regress"
)

// Status is the evidence for an edge.
type Status string

// The statuses, from strong to weak.
const (
	Confirmed Status = "confirmed" // its test passes at the false discovery rate
	Nonlinear Status = "nonlinear" // not confirmed, but its product with a series predicts the effect
	Stable    Status = "stable"    // neither, but of at least MinStability, and with P ≤ 0.01 or, untested, in the model
	Fitted    Status = "fitted"    // the model has it, and its stability was not measured
	Candidate Status = "candidate" // none of these: it is not an edge, and is only ranked
)

// MinStability is a selection frequency that the most extreme pair of unrelated series seldom reaches.
const MinStability = 0.6

// Edge is the direct effect of the past of one series on another or, in a contemporaneous network, the
// partial correlation of their innovations.
type Edge struct {
	From, To int // indices of Graph.Names
	Status   Status
	// Weight is the sum of the coefficients over the lags, in transformed units. They are the estimator's or, for an
	// edge that it lacks, the test's. Where the default estimator has a persistent cause in levels, the effect of its
	// changes sums to 0, so Weight is the partial sum of largest size. In a contemporaneous network it is the partial correlation.
	Weight float64
	// Strength is the length of the coefficients with each series in standard deviations of its innovations, and has
	// Weight's sign. With data they are always the test's, which are not shrunk, so it compares any two edges.
	Strength float64
	Lags     []int // at which there is a coefficient
	// Interactions are the series whose product with From, at lag 1, predicts To.
	Interactions []int

	Stability float64 // the fraction of half-samples in which stepwise regression selects the pair; NaN if not measured
	P, Q      float64 // of the test, and adjusted for false discoveries among all pairs; NaN if not tested
	Score     float64 // ranks the pairs: approximate log odds of an edge, up to a constant; NaN without data
}

func newEdge(from, to int, status Status) Edge {
	return Edge{From: from, To: to, Status: status, Stability: math.NaN(), P: math.NaN(), Q: math.NaN(), Score: math.NaN()}
}

// Compare orders edges as a [Graph] has them: by descending Score, and then by the size of Strength.
func (e Edge) Compare(other Edge) int {
	if order := cmp.Compare(other.Score, e.Score); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(math.Abs(other.Strength), math.Abs(e.Strength)), e.From-other.From, e.To-other.To)
}

// setWeight sets the weight and the lags from the coefficient at each lag.
func (e *Edge) setWeight(coefficients []float64) {
	e.Weight = floats.Sum(coefficients)
	for lag, value := range coefficients {
		if value != 0 {
			e.Lags = append(e.Lags, lag+1)
		}
	}
}

// findPeakSum returns the partial sum of the coefficients that has the largest size.
func findPeakSum(coefficients []float64) float64 {
	sums := floats.CumSum(make([]float64, len(coefficients)), coefficients)
	return slices.MaxFunc(sums, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
}

// setStrength sets the strength from the coefficient at each lag. It follows setWeight.
func (e *Edge) setStrength(coefficients, deviations []float64) {
	e.Strength = math.Copysign(linalg.Length(coefficients)*deviations[e.From]/deviations[e.To], cmp.Or(e.Weight, floats.Sum(coefficients)))
}

// getPairCoefficients returns the coefficients of series i in equation j, by lag, from Γ.
func getPairCoefficients(gamma linalg.Matrix, i, j int) []float64 {
	coefficients := make([]float64, 0, gamma.Rows/max(1, gamma.Cols))
	for row := i; row < gamma.Rows; row += gamma.Cols {
		coefficients = append(coefficients, gamma.At(row, j))
	}
	return coefficients
}

// listFittedEdges returns the pairs that have a coefficient in the sparse part of a fit.
func listFittedEdges(fit *regress.Result) (edges []Edge) {
	deviations := computeDeviations(fit)
	seriesCount := len(deviations)
	coefficients := linalg.New(seriesCount, fit.Predictors/seriesCount)
	for to, column := range fit.Sparse {
		for k, i := range column.Index {
			coefficients.Set(int(i)%seriesCount, int(i)/seriesCount, column.Value[k])
		}
		for _, i := range column.Index {
			from := int(i) % seriesCount
			row := coefficients.Row(from)
			if from != to && linalg.Length(row) > 0 {
				edge := newEdge(from, to, Fitted)
				edge.setWeight(row)
				edge.setStrength(row, deviations)
				edges = append(edges, edge)
			}
			clear(row)
		}
	}
	return edges
}

// Factor is a latent series of the low-rank part, through which many series move many others.
// Each series is measured in standard deviations of its innovations.
type Factor struct {
	Weights  [][]float64 // by lag, then by series: how the past makes the factor; of length 1 in all
	Loadings []float64   // by series: how the factor moves it
}

// listFactors returns the result's factors, each with the sign that makes the sum of its loadings positive.
func (a *Analysis) listFactors() (factors []Factor) {
	deviations := computeDeviations(a.result)
	for _, f := range a.result.Factors[:len(a.result.Factors)-a.stabilizerCount] {
		weights, loadings := slices.Clone(f.Weights), slices.Clone(f.Loadings)
		byLag := slices.Collect(slices.Chunk(weights, len(deviations)))
		for _, lag := range byLag {
			floats.Mul(lag, deviations)
		}
		floats.Div(loadings, deviations)
		if length := math.Copysign(linalg.Length(weights), floats.Sum(loadings)); length != 0 {
			floats.Scale(1/length, weights)
			floats.Scale(length, loadings)
			factors = append(factors, Factor{byLag, loadings})
		}
	}
	return factors
}
