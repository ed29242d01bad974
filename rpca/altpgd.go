package rpca

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/solve"
)

// Radii bound the two parts.
type Radii struct {
	Sparse float64 // the sum of the sparse part's absolute values
	Low    float64 // the sum of the low-rank part's singular values
}

// Parts returns the sparse and then the low-rank part, for [solve.Minimize] or [solve.Iterates]
// with [Loss] and Options.Radii set.
func (r Radii) Parts() []solve.Part {
	return []solve.Part{{Norm: norm.L1{}, Size: r.Sparse}, {Norm: norm.Nuclear{}, Size: r.Low}}
}

// AltPGD minimizes ‖y − S − L‖²/2 over the observed entries, with S and L within their radii,
// starting from zero. In o, Paper with a Step of 1 is the iteration as published, and Trace sees
// each iterate's parts as S and then L. It fails as [Decompose] does, and on a negative radius.
func AltPGD(ctx context.Context, y *mat.Dense, radii Radii, o solve.Options) (*Result, error) {
	return Decompose(ctx, y, Options{Method: GivenRadii, Radii: radii, Solver: o})
}

// altPGD starts from the parts of start, unless that is nil.
func (p problem) altPGD(ctx context.Context, radii Radii, o solve.Options, start *Result) (*Result, error) {
	solution, err := minimize(ctx, p.y, radii, o, start)
	if err != nil {
		return nil, err
	}
	r := &Result{Sparse: solution.Parts[0], Low: solution.Parts[1], Radii: radii, Iterations: solution.Iterations}
	if f := solution.LowRank; f != nil {
		const minValueShare = 1e-7 // components that are within the solver's error
		svd := linalg.SVD{Left: linalg.From(f.Left).Transposed(), Values: f.Values, Right: linalg.From(f.Right).Transposed()}
		r.Factors = convertToFactors(truncateSVD(svd, minValueShare))
	}
	if p.isCovariance() {
		r.symmetrizeLow()
		symmetrize(linalg.From(r.Sparse))
	}
	r.summarize(p.y)
	sparse, noise := r.Sparse, max(r.Noise, exactTolerance*p.maxAbsolute)
	r.getScore = func(i, j int) float64 { return sparse.At(i, j) / noise }
	return r, nil
}

func minimize(ctx context.Context, y linalg.Matrix, radii Radii, o solve.Options, start *Result) (*solve.Solution, error) {
	o.Radii = true
	parts := radii.Parts()
	if start != nil {
		parts[0].Start, parts[1].Start = start.Sparse, start.Low
	}
	return solve.Minimize(ctx, identity{y}, parts, o)
}

// Loss returns ‖y − Γ‖²/2 over the entries of y that are not NaN. It shares y's memory.
func Loss(y *mat.Dense) solve.Loss { return identity{linalg.From(y)} }

type identity struct{ y linalg.Matrix }

func (l identity) Dims() (rows, cols int)            { return l.y.Rows, l.y.Cols }
func (l identity) ComputeLipschitzConstant() float64 { return 1 }

func (l identity) ComputeNegativeGradient(dst, x *mat.Dense) float64 {
	negativeGradient, point := linalg.From(dst), linalg.From(x)
	return bands.Sum(l.y.Rows, l.y.Cols, func(i int) float64 {
		y, row := l.y.Row(i), negativeGradient.Row(i)
		copy(row, y)
		linalg.Axpy(-1, point.Row(i), row)
		if squares := linalg.Dot(row, row); !math.IsNaN(squares) {
			return squares
		}
		for j, v := range y {
			if math.IsNaN(v) {
				row[j] = 0
			}
		}
		return linalg.Dot(row, row)
	}) / 2
}

func (l identity) Baseline() float64 {
	return bands.Sum(l.y.Rows, l.y.Cols, func(i int) (squares float64) {
		for _, v := range l.y.Row(i) {
			if !math.IsNaN(v) {
				squares += v * v
			}
		}
		return squares
	}) / 2
}
