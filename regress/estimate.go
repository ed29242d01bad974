package regress

import (
	"context"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/solve"
)

// estimate is a fitted Γ in a problem's scaled units: a sparse part, by equation, plus a low-rank part.
type estimate struct {
	columns       []solve.Column
	low           lowRank
	gap           float64 // of the convex stage
	selectedCount int     // from a convexSolver: the penalized nonzeros of the sparse part
	residualScale float64 // of a lasso: the median equation's root mean square residual
}

// lowRank is the matrix left·rightᵀ, with left predictors × r and right equations × r.
type lowRank struct{ left, right linalg.Matrix }

func (l lowRank) getRank() int { return l.left.Cols }

// truncate returns the first rank components.
func (l lowRank) truncate(rank int) lowRank {
	rank = min(rank, l.getRank())
	return lowRank{l.left.Slice(0, l.left.Rows, 0, rank), l.right.Slice(0, l.right.Rows, 0, rank)}
}

// computeEstimate applies the settings to the fold's rows. Only this function selects the estimator.
func (f *fold) computeEstimate(ctx context.Context, s Settings) (estimate, error) {
	switch {
	case s.Lags == 0 || s.hasOnlyOwnLags():
		columns, err := f.fitSupports(ctx, s.Lags, f.listUnpenalized(s.OwnLags), lowRank{})
		return estimate{columns: columns}, err
	case s.Structure.CountParts() == 0:
		return f.fitLeastSquares(ctx, s.Lags)
	case s.Rank > 0:
		return f.fitSparsePlusReducedRank(ctx, s)
	case s.usesLasso() && !s.PGD:
		return f.fitLasso(ctx, s, f.getLosses(s.Lags), nil)
	}
	solver, err := f.newConvexSolver(ctx, s, nil)
	if err != nil {
		return estimate{}, err
	}
	e, err := solver.computeEstimate(ctx, s)
	if err != nil {
		return estimate{}, err
	}
	return f.relax(ctx, s, e)
}

// usesLasso reports whether the working-set lasso solves the settings. It has no radius form for the elastic net.
func (s Settings) usesLasso() bool {
	descriptor := s.Structure.GetDescriptor()
	return descriptor.isLasso && !descriptor.HasLowRank && (descriptor.DefaultAlpha == 0 || len(s.Radius) == 0)
}

// boundEstimate applies an estimate to data that is stored with one variable in each row. A part with many
// terms is applied to all equations by one matrix product, and any other to each equation on demand.
type boundEstimate struct {
	estimate   // columns is nil if fitted includes the sparse part
	x, factors linalg.Matrix
	components []int32       // nil if fitted includes the low-rank part
	fitted     linalg.Matrix // by equation; empty if it includes no part
}

func (e estimate) bindData(x linalg.Matrix) boundEstimate {
	const minDenseRank = 32 // below it the factors stay in cache
	b, rank := boundEstimate{estimate: e, x: x}, e.low.getRank()
	if rank > 0 {
		b.factors = linalg.MulTN(e.low.left, x.Slice(0, e.low.left.Rows, 0, x.Cols))
	}
	coefficients := linalg.IndexedRows{Rows: len(e.columns), Cols: x.Rows, GetRow: func(j int) ([]int32, []float64) {
		return e.columns[j].Index, e.columns[j].Value
	}}
	if coefficients.IsDense() {
		b.fitted, b.columns = coefficients.Multiply(x), nil
	}
	if rank < minDenseRank {
		for k := range rank {
			b.components = append(b.components, int32(k))
		}
		return b
	}
	if b.fitted.Rows == 0 {
		b.fitted = linalg.New(len(e.columns), x.Cols)
	}
	linalg.Gemm(b.fitted, 1, e.low.right, false, b.factors, false, 1)
	return b
}

// addFitted adds equation j's fitted values to dst.
func (b boundEstimate) addFitted(dst []float64, j int) {
	if b.fitted.Rows > 0 {
		linalg.Axpy(1, b.fitted.Row(j), dst)
	}
	if b.columns != nil {
		linalg.AddRows(dst, b.x, b.columns[j].Index, b.columns[j].Value)
	}
	if b.components != nil {
		linalg.AddRows(dst, b.factors, b.components, b.low.right.Row(j))
	}
}

// computeErrors sets dst to equation j's fitted values minus y, with zero where y is missing.
func (b boundEstimate) computeErrors(dst, y []float64, j int) {
	clear(dst)
	linalg.Axpy(-1, y, dst)
	b.addFitted(dst, j)
	zeroMissing(dst)
}

// toMatrix returns columns as a dense matrix of rowCount rows.
func toMatrix(columns []solve.Column, rowCount int) linalg.Matrix {
	m := linalg.New(rowCount, len(columns))
	for j, c := range columns {
		for k, i := range c.Index {
			m.Set(int(i), j, c.Value[k])
		}
	}
	return m
}

// toColumns returns the nonzero entries of m, by column.
func toColumns(m linalg.Matrix) []solve.Column {
	columns := make([]solve.Column, m.Cols)
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			if c := &columns[j]; v != 0 {
				c.Index, c.Value = append(c.Index, int32(i)), append(c.Value, v)
			}
		}
	}
	return columns
}

func scaleValues(values []float64, factor float64) []float64 {
	return list.Map(values, func(v float64) float64 { return factor * v })
}
