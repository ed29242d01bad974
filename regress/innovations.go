package regress

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
)

// Innovations is the distribution of a model's errors, in the responses' units.
type Innovations struct {
	// Lower is the lower triangle of the covariance, row by row. With thousands of responses it is
	// nil, and the covariance is that of Common shocks plus independent ones of Specific variances.
	Lower    []float64
	Common   [][]float64
	Specific []float64

	// VarianceInflation is the ratio of the validated error variance to the in-sample residual variance,
	// which is biased downward. It is 0 where nothing was validated. The covariance does not include it.
	VarianceInflation float64
	// Kurtosis is the residuals' typical excess kurtosis: 0 for normal ones, more for heavy tails.
	Kurtosis float64
}

const (
	// maxCovarianceSize is the number of responses beyond which Innovations keeps only the leading common shocks.
	maxCovarianceSize = 2048
	commonShockCount  = 24
)

// NewInnovations returns normal innovations with the given covariance.
func NewInnovations(covariance mat.Symmetric) Innovations {
	var n Innovations
	for i := range covariance.SymmetricDim() {
		for j := range i + 1 {
			n.Lower = append(n.Lower, covariance.At(i, j))
		}
	}
	return n
}

// At returns the covariance of the errors of responses i and j.
func (n *Innovations) At(i, j int) float64 {
	if n.Lower != nil {
		i, j = max(i, j), min(i, j)
		return n.Lower[i*(i+1)/2+j]
	}
	sum := 0.0
	for _, shock := range n.Common {
		sum += shock[i] * shock[j]
	}
	if i == j {
		sum += n.Specific[i]
	}
	return sum
}

// Covariance returns the covariance of the errors, corrected for degrees of freedom. It may be singular.
func (r *Result) Covariance() *mat.SymDense {
	covariance := mat.NewSymDense(len(r.Intercept), nil)
	for i := range r.Intercept {
		for j := range i + 1 {
			covariance.SetSym(j, i, r.Innovations.At(i, j))
		}
	}
	return covariance
}

func (n *Innovations) check(d int) error {
	whole := len(n.Lower) == d*(d+1)/2 && n.Common == nil && n.Specific == nil
	factored := n.Lower == nil && len(n.Specific) == d && !slices.ContainsFunc(n.Common, func(f []float64) bool { return len(f) != d })
	if !whole && !factored {
		return errors.New("the covariance has the wrong size")
	}
	for j := range d {
		if n.At(j, j) < 0 || factored && n.Specific[j] < 0 || n.VarianceInflation < 0 || n.Kurtosis < 0 {
			return errors.New("a variance is negative")
		}
	}
	return nil
}

// estimateInnovations measures the estimate's residuals, and returns them summarized with each response's R².
func (p *problem) estimateInnovations(ctx context.Context, e estimate, s Settings) (n Innovations, rSquared []float64, err error) {
	d, offset := len(p.y), 0
	squares, fourths := make([]float64, d), make([]float64, d)
	var products, all, xt, yt linalg.Matrix
	if d > maxCovarianceSize {
		all = linalg.New(p.Rows, d)
	} else {
		products = linalg.New(d, d)
	}
	err = p.visitBlocks(ctx, []rowRange{{0, p.Rows}}, forMeasuring, func(x, y linalg.Matrix) {
		if xt.Cols != x.Rows {
			xt, yt = linalg.New(x.Cols, x.Rows), linalg.New(d+parallel.Workers(d), x.Rows)
		}
		linalg.Transpose(xt, x)
		linalg.Transpose(yt.Slice(0, d, 0, x.Rows), y)
		fitted := e.bindData(xt)
		parallel.Do(d, func(worker, j int) {
			residuals := yt.Row(d + worker)
			fitted.computeErrors(residuals, yt.Row(j), j)
			copy(yt.Row(j), residuals)
			squares[j] += linalg.Dot(residuals, residuals)
			floats.Mul(residuals, residuals)
			fourths[j] += linalg.Dot(residuals, residuals)
		})
		linalg.Transpose(y, yt.Slice(0, d, 0, x.Rows))
		if d > maxCovarianceSize {
			all.Slice(offset, offset+y.Rows, 0, d).CopyFrom(y)
			offset += y.Rows
		} else {
			linalg.Syrk(products, 1, y, 1)
		}
	})
	if err != nil {
		return n, nil, err
	}
	scale, rSquared := make([]float64, d), make([]float64, d)
	var kurtoses []float64
	for j, y := range p.y {
		rows := float64(y.observedCount)
		if squares[j] > 0 {
			scale[j] = y.getScale() / math.Sqrt(rows-p.estimateDegreesOfFreedom(e, s, j))
			kurtoses = append(kurtoses, rows*fourths[j]/(squares[j]*squares[j])-3)
		}
		if standardDeviation := y.standardDeviation * y.inverseScale; standardDeviation > 0 {
			rSquared[j] = 1 - squares[j]/(rows*standardDeviation*standardDeviation)
		}
	}
	if d > maxCovarianceSize {
		n = factorInnovations(all, squares, scale)
	} else {
		n.Lower = make([]float64, 0, d*(d+1)/2)
		for i := range d {
			for j, v := range products.Row(i)[:i+1] {
				n.Lower = append(n.Lower, v*scale[i]*scale[j])
			}
		}
	}
	if !p.plain {
		n.Kurtosis = max(0, stats.Median(kurtoses))
	}
	return n, rSquared, nil
}

// factorInnovations summarizes residuals (rows × responses) by their leading principal components.
func factorInnovations(residuals linalg.Matrix, squares, scale []float64) (n Innovations) {
	const tolerance = 0.1 // the specific variances absorb the error
	top := new(linalg.Subspace).Top(residuals, min(commonShockCount, residuals.Rows), tolerance)
	n.Specific = slices.Clone(squares)
	for r, value := range top.Values {
		shock := scaleValues(top.Right.Row(r), value)
		for j, v := range shock {
			n.Specific[j] -= v * v
			shock[j] *= scale[j]
		}
		n.Common = append(n.Common, shock)
	}
	for j, v := range n.Specific {
		n.Specific[j] = max(0, v) * scale[j] * scale[j]
	}
	return n
}

// estimateDegreesOfFreedom returns the effective number of parameters of equation j. For least squares and the
// lasso that is its number of coefficients (Zou, Hastie and Tibshirani, 2007); shrunken groups
// and factors count for half.
func (p *problem) estimateDegreesOfFreedom(e estimate, s Settings, j int) float64 {
	m, d, r := float64(p.countPredictors(s.Lags)), float64(len(p.y)), float64(e.low.getRank())
	if s.Structure.GetDescriptor().Support == FullSupport {
		return min(m, float64(p.y[j].observedCount-1))
	}
	if s.Rank > 0 { // the ridge reduces the effective degrees of freedom
		m = r + p.countEffectivePredictors(s.Lags, s.Ridge)
	}
	sparse, low := float64(len(e.columns[j].Index)), r*(m+d-r)/d
	if degreesOfFreedomShare := (1 + s.Relax) / 2; s.Groups != "" {
		sparse, low = degreesOfFreedomShare*sparse, degreesOfFreedomShare*low
	} else if s.Rank == 0 {
		low *= degreesOfFreedomShare
	}
	const maxRowShare = 0.75 // keeps the variance estimate finite
	return min(max(1, sparse+low), maxRowShare*float64(p.y[j].observedCount))
}

// estimateVarianceInflation compares the errors that validation made on the last rows with the final fit's residuals
// on those same rows, so that changes in volatility cancel. Equation k of the candidate is responses[k].
func (p *problem) estimateVarianceInflation(ctx context.Context, e estimate, c candidate, responses []int) (float64, error) {
	holdout, err := p.readVariables(ctx, forMeasuring, rowRange{p.Rows - len(c.byRow), p.Rows})
	if err != nil {
		return 0, err
	}
	fitted := make([]float64, len(p.y))
	p.computeRowLosses(e, holdout, fitted)
	var ratios []float64
	for k, j := range responses {
		if rows := float64(p.y[j].observedCount); fitted[j] > 0 {
			ratios = append(ratios, c.byEquation[k]/fitted[j]*(1-p.estimateDegreesOfFreedom(e, c.Settings, j)/rows))
		}
	}
	const maxVarianceInflation = 9 // beyond it a ratio shows an exact fit, not an error variance
	return min(max(1, stats.Median(ratios)), maxVarianceInflation), nil
}
