package theory

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// Spectrum holds κmin and κmax: the minimum and maximum eigenvalue, over all frequencies θ, of
// A(θ)⁻¹ Σe A(θ)⁻ᴴ, where A(θ) = I − Σ Γ_kᵀe^{−ikθ}. That matrix is 2π times the spectral density.
type Spectrum struct{ Min, Max float64 }

// ComputeSpectrum returns the spectrum of a model in its own units, from a grid of frequencies that is
// refined about the extremes. Min is 0 if the innovation covariance is singular, and Max is +Inf if the
// model is within rounding of a unit root. It fails unless the model is stable and fits in memory,
// and when ctx ends.
func ComputeSpectrum(ctx context.Context, m *varfit.Model) (Spectrum, error) {
	if err := m.CheckStable(); err != nil {
		return Spectrum{}, err
	}
	if err := checkMemory(m); err != nil {
		return Spectrum{}, err
	}
	root, singular := factorCovariance(buildCovariance(m))
	if root.Rows == 0 {
		return Spectrum{}, nil
	}
	p := newPrecision(m, root)
	// The minimum eigenvalue has a local minimum at each root of A near the unit circle; the maximum is as smooth as A.
	minEigenvalue, err := p.findMinimum(ctx, m.Lags()*max(8, min(10_000/len(m.Series), 128)/max(1, m.Lags())), computeMinEigenvalue)
	if err != nil || singular {
		return Spectrum{Max: 1 / minEigenvalue}, err
	}
	maxEigenvalue, err := p.findMinimum(ctx, 8*m.Lags(), func(h linalg.Matrix) float64 { return -computeMaxEigenvalue(h) })
	return Spectrum{Min: -1 / maxEigenvalue, Max: 1 / minEigenvalue}, err
}

func checkMemory(m *varfit.Model) error {
	d, matrices := float64(len(m.Series)), 4+4*m.Lags()+4*parallel.Workers(math.MaxInt)
	return limit.Check(8*d*d*float64(matrices), fmt.Sprintf("the theory of %d series", len(m.Series)))
}

func buildCovariance(m *varfit.Model) linalg.Matrix {
	c := linalg.New(len(m.Series), len(m.Series))
	for i := range c.Rows {
		for j := range c.Cols {
			c.Set(i, j, m.Innovations.At(i, j))
		}
	}
	return c
}

// factorCovariance returns the Cholesky factor of a covariance. A singular one first gains a ridge too
// small to change κmax, and a zero one has an empty factor.
func factorCovariance(innovations linalg.Matrix) (root linalg.Matrix, singular bool) {
	const ridge = 1e-7
	if root = innovations.Clone(); linalg.Cholesky(root, 1e-8) == nil {
		return root, false
	}
	minVariance := math.Inf(1)
	for j := range innovations.Rows {
		if variance := innovations.At(j, j); variance > 0 {
			minVariance = min(minVariance, variance)
		}
	}
	if math.IsInf(minVariance, 1) {
		return linalg.Matrix{}, true
	}
	for j := range innovations.Rows {
		innovations.Set(j, j, innovations.At(j, j)+ridge*max(innovations.At(j, j), minVariance))
	}
	linalg.Cholesky(innovations, 0)
	return innovations, true
}

// precision is the inverse A(θ)ᴴ Σe⁻¹ A(θ) of the spectral matrix, which needs no inverse of A:
// it is C_0 + Σ (C_k e^{ikθ} + C_kᵀe^{−ikθ}) for these real C_k.
type precision []linalg.Matrix

func newPrecision(m *varfit.Model, root linalg.Matrix) precision {
	d, gamma := len(m.Series), linalg.From(m.Total())
	terms := []linalg.Matrix{linalg.New(d, d)} // those of −A, whitened
	for j := range d {
		terms[0].Set(j, j, -1)
	}
	for k := range m.Lags() {
		terms = append(terms, gamma.Slice(k*d, (k+1)*d, 0, d).Transposed())
	}
	p := make(precision, len(terms))
	for k, term := range terms {
		linalg.SolveUpperT(root, term)
		p[k] = linalg.New(d, d)
		for j := range k + 1 {
			linalg.Gemm(p[k-j], 1, term, true, terms[j], false, 1)
		}
	}
	return p
}

// evaluateAt sets h to the real symmetric matrix [Re −Im; Im Re], which has the precision's eigenvalues at θ, twice each.
func (p precision) evaluateAt(h linalg.Matrix, theta float64) {
	d := p[0].Rows
	re, im := h.Slice(0, d, 0, d), h.Slice(d, 2*d, 0, d)
	h.Zero()
	for k, c := range p {
		sin, cos := math.Sincos(float64(k) * theta)
		if k == 0 {
			cos = 0.5
		}
		for i := range d {
			linalg.Axpy(cos, c.Row(i), re.Row(i))
			linalg.Axpy(sin, c.Row(i), im.Row(i))
		}
	}
	reT, imT := re.Transposed(), im.Transposed()
	for i := range d {
		floats.Add(re.Row(i), reT.Row(i))
		floats.Sub(im.Row(i), imT.Row(i))
		copy(h.Row(d + i)[d:], re.Row(i))
		linalg.Axpy(-1, im.Row(i), h.Row(i)[d:])
	}
}

func computeMaxEigenvalue(h linalg.Matrix) float64 {
	return linalg.TopEigenvalue(h.Rows, func(dst, x []float64) { linalg.MulVec(dst, h, x) })
}

// computeMinEigenvalue overwrites h. It returns 0 if h is singular to rounding.
func computeMinEigenvalue(h linalg.Matrix) float64 {
	if linalg.Cholesky(h, 0) != nil {
		return 0
	}
	return 1 / linalg.TopEigenvalue(h.Rows, func(dst, x []float64) {
		copy(dst, x)
		column := linalg.Matrix{Rows: h.Rows, Cols: 1, Stride: 1, Data: dst}
		linalg.SolveFactored(h, column)
	})
}

// findMinimum returns the minimum of measure on the precision over all frequencies. It evaluates a grid
// of intervals on [0, π], about whose ends measure is symmetric, and refines the lowest local minima.
func (p precision) findMinimum(ctx context.Context, intervals int, measure func(linalg.Matrix) float64) (float64, error) {
	const maxRefinedBrackets = 4
	spacing, values := math.Pi/float64(max(1, intervals)), make([]float64, intervals+1)
	scratch := make([]linalg.Matrix, parallel.Workers(len(values)))
	evaluate := func(worker int, theta float64) sample {
		if scratch[worker].Rows == 0 {
			scratch[worker] = linalg.New(2*p[0].Rows, 2*p[0].Rows)
		}
		p.evaluateAt(scratch[worker], theta)
		return sample{theta, measure(scratch[worker])}
	}
	err := parallel.Try(ctx, len(values), func(worker, i int) error {
		values[i] = evaluate(worker, float64(i)*spacing).value
		return nil
	})
	if err != nil || intervals == 0 {
		return values[0], err
	}
	brackets := findBrackets(values, spacing)
	brackets = brackets[:min(len(brackets), maxRefinedBrackets)]
	minima := make([]float64, len(brackets))
	err = parallel.Try(ctx, len(brackets), func(worker, i int) error {
		minima[i] = brackets[i].refineMinimum(func(theta float64) sample { return evaluate(worker, theta) })
		return nil
	})
	return floats.Min(append(minima, values...)), err
}

// sample is a function's value at one frequency.
type sample struct{ theta, value float64 }

// bracket is three samples in order of frequency, of which the middle one is lowest.
type bracket struct{ left, middle, right sample }

// findBrackets brackets the local minima of values on a grid that is mirrored at both ends, by ascending interpolated value.
func findBrackets(values []float64, spacing float64) (brackets []bracket) {
	last := len(values) - 1
	getSample := func(i int) sample { return sample{float64(i) * spacing, values[min(max(i, -i), 2*last-i)]} }
	for i := range values {
		if v := (bracket{getSample(i - 1), getSample(i), getSample(i + 1)}); v.middle.value <= min(v.left.value, v.right.value) {
			brackets = append(brackets, v)
		}
	}
	slices.SortStableFunc(brackets, func(a, b bracket) int { return cmp.Compare(a.getVertex().value, b.getVertex().value) })
	return brackets
}

// getVertex returns the vertex of the parabola through the bracket's samples.
func (v bracket) getVertex() sample {
	before, after := v.middle.theta-v.left.theta, v.right.theta-v.middle.theta
	leftSlope, rightSlope := (v.middle.value-v.left.value)/before, (v.right.value-v.middle.value)/after
	curvature := (rightSlope - leftSlope) / (before + after)
	if !(curvature > 0) {
		return v.middle
	}
	slope := leftSlope + curvature*before
	return sample{v.middle.theta - slope/(2*curvature), v.middle.value - slope*slope/(4*curvature)}
}

// refineMinimum narrows the bracket by successive parabolic interpolation, and returns the minimum.
func (v bracket) refineMinimum(evaluate func(theta float64) sample) float64 {
	const tolerance, maxSteps = 1e-5, 40
	for step := range maxSteps {
		theta, magnitude := v.getVertex().theta, math.Abs(v.middle.value)
		fartherEnd := v.left
		if v.right.theta-v.middle.theta > v.middle.theta-v.left.theta {
			fartherEnd = v.right
		}
		// Interpolation can stall next to a wide subinterval, or between two local minima, so the wider one is evaluated too.
		if v.middle.value-v.getVertex().value <= tolerance*magnitude {
			if step > 0 && fartherEnd.value-v.middle.value <= 0.05*magnitude {
				break
			}
			theta = v.middle.theta + (fartherEnd.theta-v.middle.theta)/4
		}
		switch next := evaluate(theta); {
		case next.value < v.middle.value && theta < v.middle.theta:
			v = bracket{v.left, next, v.middle}
		case next.value < v.middle.value:
			v = bracket{v.middle, next, v.right}
		case theta < v.middle.theta:
			v.left = next
		default:
			v.right = next
		}
	}
	return v.middle.value
}
