package regress

import (
	"context"
	"fmt"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
)

// IllPosedError reports that least squares has no unique solution.
type IllPosedError struct{ Cause string }

func (e *IllPosedError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the message as an error that refers to Options.Structure, for a front end to rename.
func (e *IllPosedError) Unwrap() error {
	return option.Errorf("least squares has no unique solution: %s; a penalized fit such as %s %s has one", e.Cause, option.Name("Structure"), Sparse)
}

func newTooFewRowsError(rows, coefficients int) error {
	return &IllPosedError{fmt.Sprintf("too few rows, %d for the %d coefficients of an equation", rows, coefficients)}
}

// Cholesky pivots, relative to the Gram diagonal, below which the normal equations are singular, or lose enough digits to need refinement.
const singularPivot, illConditionedPivot = 1e-12, 1e-4

// fitLeastSquares solves the normal equations by Cholesky. On nearly collinear predictors it then
// applies iterative refinement with the rows' residuals, which restores the accuracy of QR (Björck, 1987).
func (f *fold) fitLeastSquares(ctx context.Context, lags int) (estimate, error) {
	m, d := f.countPredictors(lags), len(f.responses)
	minRowCount := slices.Min(f.observedCount)
	if f.rows < f.Rows { // a series may start after a fold ends
		minRowCount = f.rows
	}
	if minRowCount <= m {
		return estimate{}, newTooFewRowsError(minRowCount, m)
	}
	if f.isWide() {
		return estimate{}, newTooFewRowsError(f.rows, f.countPredictors(f.Lags))
	}
	factor := f.gram.Slice(0, m, 0, m).Clone()
	// A fold may lack what identifies a rare dummy, and then omits it.
	if dependent := linalg.Cholesky(factor, singularPivot); len(dependent) > 0 && f.rows == f.Rows {
		i, cause := dependent[0]-1, " is collinear with other predictors"
		if f.x[i].inverseScale == 0 {
			cause = " is constant"
		}
		return estimate{}, &IllPosedError{f.getPredictorName(i) + cause}
	}
	gamma := f.cross.Slice(0, m, 0, d).Clone()
	linalg.SolveFactored(factor, gamma)
	for range f.countRefinementSteps(factor) {
		negativeGradient := linalg.New(m, d)
		err := f.visitBlocks(ctx, f.ranges, forFitting, func(x, y linalg.Matrix) {
			x = x.Slice(0, x.Rows, 0, m)
			linalg.Gemm(y, -1, x, false, gamma, false, 1)
			linalg.Gemm(negativeGradient, 1/float64(f.rows), x, true, y, false, 1)
		})
		if err != nil {
			return estimate{}, err
		}
		linalg.SolveFactored(factor, negativeGradient)
		linalg.Axpy(1, negativeGradient.Data, gamma.Data)
	}
	e := estimate{columns: toColumns(gamma)}
	if !f.hasMissingResponses() {
		return e, nil
	}
	// An equation with missing responses has its own Gram matrix.
	allPredictors, supports := make([]int32, m), make([][]int32, d)
	for i := range allPredictors {
		allPredictors[i] = int32(i)
	}
	for j, n := range f.observedCount {
		if n < f.rows {
			supports[j] = allPredictors
		}
	}
	columns, err := f.fitSupports(ctx, lags, supports, lowRank{})
	if err != nil {
		return e, err
	}
	for j, n := range f.observedCount {
		if n < f.rows {
			e.columns[j] = columns[j]
		}
	}
	return e, nil
}

// countRefinementSteps returns the number of iterative refinement steps that the conditioning requires.
func (f *fold) countRefinementSteps(factor linalg.Matrix) int {
	for i := range factor.Rows {
		if root := factor.At(i, i); root*root < illConditionedPivot*f.gram.At(i, i) {
			return 2
		}
	}
	return 0
}
