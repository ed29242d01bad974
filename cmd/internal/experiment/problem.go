package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/rpca"
	"github.com/varfit/varfit/solve"
	"github.com/varfit/varfit/theory"
)

// problem is a truth, and a way to draw samples of it.
type problem struct {
	parts        []theory.Part
	computeBound func(ctx context.Context) (convergenceBound, error)
	draw         func(ctx context.Context, rows int, seed uint64) (solve.Loss, error)
}

// family makes the problem of one structure at any size d.
type family struct {
	name         string
	hasTwoParts  bool
	buildProblem func(d int, seed uint64) (*problem, error)
}

// structures are those that the VAR and regression experiments cover.
var structures = []regress.Structure{regress.Sparse, regress.Group, regress.LowRank, regress.SparseLowRank}

// drawTruth draws a truth whose conditioning does not depend on d. It has two nonzeros an equation,
// one source series in ten, or rank 2.
func drawTruth(s regress.Structure, d, lags int, seed uint64) (*varfit.Model, error) {
	o := varfit.TruthOptions{Structure: s, Series: d, Lags: lags, SpectralRadius: 0.5, Seed: seed}
	switch s {
	case regress.Group:
		o.Links, o.SpectralRadius = d/10, 0.25
	case regress.Sparse, regress.SparseLowRank:
		o.Links = 2
	}
	return varfit.NewTruth(o)
}

// newVARFamily is a VAR(1) of d series with standard normal errors.
func newVARFamily(s regress.Structure) family {
	return family{string(s), s.CountParts() == 2, func(d int, seed uint64) (*problem, error) {
		truth, err := drawTruth(s, d, 1, seed)
		if err != nil {
			return nil, err
		}
		theoretical := func(ctx context.Context) (convergenceBound, error) {
			kappa, err := theory.ComputeSpectrum(ctx, truth)
			return newConvergenceBound(kappa), err
		}
		return &problem{theory.ListParts(truth), theoretical, func(ctx context.Context, rows int, seed uint64) (solve.Loss, error) {
			data, err := truth.Simulate(ctx, rows+1, seed)
			if err != nil {
				return nil, err
			}
			z := linalg.From(data.Values)
			return solve.MomentsOf(z.Slice(0, rows, 0, d).Dense(), z.Slice(1, rows+1, 0, d).Dense())
		}}, nil
	}}
}

// newRegressionFamily has d responses with normal errors of standard deviation 0.1, and 2d normal predictors whose
// correlation is 0.3 to the power of their distance.
func newRegressionFamily(s regress.Structure) family {
	const correlation, noiseSD = 0.3, 0.1
	return family{string(s), s.CountParts() == 2, func(d int, seed uint64) (*problem, error) {
		truth, err := drawTruth(s, d, 2, seed)
		if err != nil {
			return nil, err
		}
		gamma := linalg.From(truth.Total())
		theoretical := newConvergenceBound(theory.Spectrum{Min: (1 - correlation) / (1 + correlation), Max: (1 + correlation) / (1 - correlation)})
		return &problem{theory.ListParts(truth), theoretical.getConstant, func(_ context.Context, rows int, seed uint64) (solve.Loss, error) {
			rng := newRand(seed)
			x, y := drawNormals(rng, rows, 2*d), drawNormals(rng, rows, d)
			for t := range rows {
				row := x.Row(t)
				for i := 1; i < len(row); i++ {
					row[i] = correlation*row[i-1] + math.Sqrt(1-correlation*correlation)*row[i]
				}
			}
			linalg.Gemm(y, 1, x, false, gamma, false, noiseSD)
			return solve.MomentsOf(x.Dense(), y.Dense())
		}}, nil
	}}
}

// newCovarianceFamily is robust PCA of the sample covariance of d normal series. The truth has rank 2, plus
// unit variances and d/2 correlated pairs.
func newCovarianceFamily() family {
	return family{"covariance", true, func(d int, seed uint64) (*problem, error) {
		rng := newRand(seed)
		loadings, sparse, low := drawNormals(rng, 2, d), mat.NewDense(d, d, nil), linalg.New(d, d)
		for i, v := range loadings.Data {
			loadings.Data[i] = math.Copysign(1, v) // even loadings are as incoherent as any can be
		}
		linalg.Syrk(low, 4/float64(d), loadings, 0)
		for pair := range slices.Chunk(rng.Perm(d), 2) {
			i, j, link := pair[0], pair[len(pair)-1], rng.Float64()-0.5
			sparse.Set(i, j, math.Copysign(0.25, link)+link/2)
			sparse.Set(j, i, sparse.At(i, j))
			sparse.Set(i, i, 1)
			sparse.Set(j, j, 1)
		}
		total := floats.AddTo(make([]float64, d*d), low.Data, sparse.RawMatrix().Data)
		parts := []theory.Part{{Norm: norm.L1{}, Matrix: sparse}, {Norm: norm.Nuclear{}, Matrix: low.Dense()}}
		return &problem{parts, convergenceBound{1, 0.25}.getConstant, func(_ context.Context, rows int, seed uint64) (solve.Loss, error) {
			// ZᵀZ is Wishart, which takes no longer to draw for more rows. The truth is positive definite.
			wishart, _ := distmat.NewWishart(mat.NewSymDense(d, total), float64(rows), newRand(seed))
			var squares mat.SymDense
			var sample mat.Dense
			wishart.RandSymTo(&squares)
			sample.Scale(1/float64(rows), &squares)
			return rpca.Loss(&sample), nil
		}}, nil
	}}
}

// convergenceBound is the step that the theory prescribes, and its bound on the contraction at large n.
type convergenceBound struct{ step, contraction float64 }

func newConvergenceBound(kappa theory.Spectrum) convergenceBound {
	return convergenceBound{1 / kappa.Max, 1 - kappa.Min/(2*kappa.Max)}
}

func (p convergenceBound) getConstant(context.Context) (convergenceBound, error) { return p, nil }

// listConstraints returns the solver's parts, at the true radii.
func (p *problem) listConstraints() (constraints []solve.Part) {
	for _, part := range p.parts {
		constraints = append(constraints, solve.Part{Norm: part.Norm, Size: part.Radius()})
	}
	return constraints
}

// listTrueParts returns the true parts.
func (p *problem) listTrueParts() (matrices []*mat.Dense) {
	for _, part := range p.parts {
		matrices = append(matrices, part.Matrix)
	}
	return matrices
}

// computeWidth returns ω, the sum of the parts' widths.
func (p *problem) computeWidth(ctx context.Context, seed uint64) (sum float64, err error) {
	for _, part := range p.parts {
		width, err := part.Width(ctx, seed)
		if err != nil {
			return 0, err
		}
		sum += width
	}
	return sum, nil
}

// findOptimum returns the parts that the paper's iteration tends to; momentum reaches them sooner. It stops
// when a step moves them by less than the tolerance, relative to their size. A duality gap could not
// certify so many digits where the noise is small.
func (p *problem) findOptimum(ctx context.Context, loss solve.Loss, tolerance float64) ([]*mat.Dense, error) {
	const maxIterations = 20_000
	iterates, err := solve.Iterates(loss, p.listConstraints(), solve.Options{Radii: true})
	if err != nil {
		return nil, err
	}
	var last []*mat.Dense
	for iterate := range iterates {
		if last != nil && computeRelativeDistance(last, iterate.Parts) <= tolerance {
			return iterate.Parts, nil
		}
		if iterate.Iteration == maxIterations || ctx.Err() != nil {
			break
		}
		last = last[:0]
		for _, part := range iterate.Parts {
			last = append(last, mat.DenseCopyOf(part))
		}
	}
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("the iterates did not converge to the tolerance %g in %d iterations", tolerance, maxIterations))
}

func computeRelativeDistance(from, to []*mat.Dense) float64 {
	return computeDistance(from, to) / computeDistance(to, nil)
}

// computeDistance returns the sum of the Frobenius distances between two lists of parts. A nil b is zero.
func computeDistance(a, b []*mat.Dense) (sum float64) {
	for k := range a {
		var difference mat.Dense
		if difference.CloneFrom(a[k]); b != nil {
			difference.Sub(&difference, b[k])
		}
		sum += linalg.Length(difference.RawMatrix().Data)
	}
	return sum
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x6578706572)) }

// deriveSeed returns the seed of the k-th of many draws.
func deriveSeed(seed uint64, k int) uint64 {
	return newRand(seed).Uint64() + uint64(k+1)*0x9e3779b97f4a7c15
}

func drawNormals(rng *rand.Rand, rows, columns int) linalg.Matrix {
	m := linalg.New(rows, columns)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m
}
