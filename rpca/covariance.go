package rpca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
)

// Covariance splits the sample covariance of data, which has one observation a row, into exactly
// symmetric parts: common factors in Low, and in Sparse each column's own variance and the few
// covariances that the factors leave. Their sum is positive semidefinite. Each pair of columns uses
// the rows where both are present, and divides by their number less one.
// It fails as [Decompose] does, or if a column has fewer than two values.
func Covariance(ctx context.Context, data *mat.Dense, o Options) (*Result, error) {
	x := linalg.From(data)
	if _, err := newProblem(x); err != nil {
		return nil, err
	}
	y, err := computeSampleCovariance(x)
	if err != nil {
		return nil, err
	}
	p, err := newProblem(y)
	if err != nil {
		return nil, err
	}
	p.samples = x.Rows
	result, err := p.solve(ctx, o)
	if err != nil {
		return nil, err
	}
	if result.shrinkToSemidefinite(computeStandardDeviations(y)) {
		l1 := result.summarize(y)
		if o.Method == Auto {
			result.Radii = Radii{Sparse: l1, Low: floats.Sum(result.Factors.Values)}
		}
	}
	return result, nil
}

// factorizeCovariance factorizes the correlations, which have no offsets or units to correct.
func (s *selector) factorizeCovariance() (*Result, error) {
	const maxNormRatio = 3 // parts that cancel can exceed their sum, but only a breakdown exceeds it by this factor
	y := s.problem.y
	search, m := s.factorize(computeCorrelations(y))
	m.convertToCovariance(computeStandardDeviations(y))
	result, err := s.buildFactorizationResult(search, m, 1)
	if err != nil {
		return nil, err
	}
	if floats.Norm(result.Factors.Values, 2) > maxNormRatio*s.problem.maxAbsolute*float64(y.Rows) {
		return nil, option.Errorf("the low-rank part diverged from the covariance matrix; the convex AltPGD with %s may give an approximation", option.Name("Radius"))
	}
	return result, nil
}

// shrinkToSemidefinite makes Low + Sparse positive semidefinite, and reports whether it had to
// change them. It shrinks the sum linearly toward the diagonal of the variances, by the minimum
// intensity that suffices, which keeps the rank and the sparsity pattern.
func (r *Result) shrinkToSemidefinite(standardDeviations []float64) bool {
	const margin = 1e-13 // per column, for the rounding error of the eigenvalue
	low, sparse := linalg.From(r.Low), linalg.From(r.Sparse)
	sum := low.Clone()
	for i := range sum.Rows {
		linalg.Axpy(1, sparse.Row(i), sum.Row(i))
	}
	sum = scaleSymmetric(sum, computeReciprocals(standardDeviations))
	if len(linalg.Cholesky(sum.Clone(), 0)) == 0 {
		return false
	}
	eigenvalues, _ := linalg.SymEigen(sum)
	ridge := margin*float64(sum.Rows) - min(0, slices.Min(eigenvalues))
	shrinkage := 1 / (1 + ridge)
	floats.Scale(shrinkage, r.Factors.Values)
	for i, deviation := range standardDeviations {
		sparse.Row(i)[i] += ridge * deviation * deviation
		floats.Scale(shrinkage, sparse.Row(i))
		floats.Scale(shrinkage, low.Row(i))
	}
	return true
}

// scaleSymmetric returns diag(factors)·m·diag(factors), for a symmetric m.
func scaleSymmetric(m linalg.Matrix, factors []float64) linalg.Matrix {
	return scaleColumns(scaleColumns(m.Clone(), factors).Transposed(), factors)
}

// computeSampleCovariance is NaN for a pair of columns that share fewer than two rows.
func computeSampleCovariance(x linalg.Matrix) (linalg.Matrix, error) {
	d := x.Cols
	centered, present := x.Transposed(), linalg.New(d, x.Rows)
	for j := range d {
		column, observed := centered.Row(j), present.Row(j)
		for t, v := range column {
			observed[t] = 1
			if math.IsNaN(v) {
				column[t], observed[t] = 0, 0
			}
		}
		count := floats.Sum(observed)
		if count < 2 {
			return linalg.Matrix{}, fmt.Errorf("column %d has fewer than two values, so it has no variance", j+1)
		}
		linalg.Axpy(-floats.Sum(column)/count, observed, column)
	}
	y, sums, counts := linalg.MulNT(centered, centered), linalg.MulNT(centered, present), linalg.MulNT(present, present)
	for i := range d {
		if !(y.At(i, i) <= math.MaxFloat64) {
			return linalg.Matrix{}, errors.New("the covariance overflows: rescale the data")
		}
		for j := range d {
			if n := counts.At(i, j); n < 2 {
				y.Set(i, j, math.NaN())
			} else {
				y.Set(i, j, (y.At(i, j)-sums.At(i, j)*sums.At(j, i)/n)/(n-1))
			}
		}
	}
	return y, nil
}

func computeStandardDeviations(covariance linalg.Matrix) []float64 {
	sd := make([]float64, covariance.Rows)
	for i := range sd {
		sd[i] = math.Sqrt(max(0, covariance.At(i, i)))
	}
	return sd
}

// computeCorrelations frees a covariance matrix of its columns' units. It leaves out the diagonal, which
// says nothing of the factors, since every variance has a sparse part.
func computeCorrelations(covariance linalg.Matrix) linalg.Matrix {
	y := scaleSymmetric(covariance, computeReciprocals(computeStandardDeviations(covariance)))
	for i := range y.Rows {
		y.Set(i, i, math.NaN())
	}
	return y
}

// convertToCovariance restores the units of a model of correlations, and gives both sides the same noise scales.
func (m *model) convertToCovariance(deviations []float64) {
	scaleColumns(m.rows.factor, deviations)
	scaleColumns(m.cols.factor, deviations)
	for i, sd := range deviations {
		scale := sd * math.Sqrt(m.rows.noiseScales[i]*m.cols.noiseScales[i])
		m.rows.noiseScales[i], m.cols.noiseScales[i] = scale, scale
	}
}

// symmetrize replaces a square matrix with the mean of itself and its transpose.
func symmetrize(m linalg.Matrix) {
	for i := range m.Rows {
		for j := range i {
			mean := m.At(i, j)/2 + m.At(j, i)/2
			m.Set(i, j, mean)
			m.Set(j, i, mean)
		}
	}
}

// symmetrizeLow makes a nearly symmetric low-rank part exactly so, at the same rank.
func (r *Result) symmetrizeLow() {
	rank := r.Rank()
	if rank == 0 {
		return
	}
	low, basis := linalg.From(r.Low), linalg.From(r.Factors.Left)
	symmetrize(low)
	values, vectors := linalg.SymEigen(linalg.MulTN(basis, linalg.Mul(low, basis)))
	vectors = linalg.MulNT(vectors, basis)
	order := make([]int, rank)
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(math.Abs(values[b]), math.Abs(values[a])) })
	svd := linalg.SVD{Left: linalg.New(rank, low.Rows), Values: make([]float64, rank), Right: linalg.New(rank, low.Rows)}
	for k, from := range order {
		svd.Values[k] = math.Abs(values[from])
		copy(svd.Left.Row(k), vectors.Row(from))
		floats.ScaleTo(svd.Right.Row(k), math.Copysign(1, values[from]), vectors.Row(from))
	}
	svd.Compose(low)
	symmetrize(low)
	r.Factors = convertToFactors(svd)
}
