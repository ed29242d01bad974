package regress

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

// collinearityTolerance is the share of a predictor's variance that the others must leave unexplained.
// Below it the predictor's coefficient is zero.
const collinearityTolerance = 1e-10

// fitSupports returns each equation's least squares on its support, for the residuals of the low-rank part.
func (f *fold) fitSupports(ctx context.Context, lags int, supports [][]int32, low lowRank) ([]solve.Column, error) {
	var complete, incomplete []int
	for j, count := range f.observedCount {
		if count == f.rows {
			complete = append(complete, j)
		} else {
			incomplete = append(incomplete, j)
		}
	}
	columns := make([]solve.Column, len(supports))
	if complete != nil {
		solver := f.newSupportSolver(lags, supports, complete, low)
		err := parallel.Try(ctx, len(complete), func(_, k int) error {
			j := complete[k]
			columns[j] = solver.solveEquation(j, supports[j])
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	// An equation with missing responses has its own Gram matrix, which the lasso forms as it needs it.
	lasso := solve.Lasso{Unpenalized: func(j int) []int32 { return supports[j] }}
	err := f.getEquationLosses(lags, incomplete).subtractLowRank(low).solvePath(ctx, lasso, []float64{solve.InfiniteLambda}, func(p solve.Point) {
		columns[p.Equation] = p.Column()
	})
	return columns, err
}

// supportSolver solves least squares on supports that overlap, as those of a group lasso do. It factors
// the Gram block of the predictors that all supports share once, and leaves each equation the Schur
// complement of its remaining predictors.
type supportSolver struct {
	*fold
	shared   []int32
	isShared []bool
	factor   linalg.Matrix // R, the Cholesky factor of the shared predictors' Gram block

	// Each row is R⁻ᵀ times one variable's mean products with the shared predictors.
	whitenedPredictors, whitenedResponses linalg.Matrix

	lowRankCross lowRank // the Gram matrix times the low-rank part
}

func (f *fold) newSupportSolver(lags int, supports [][]int32, equations []int, low lowRank) *supportSolver {
	predictorCount := f.countPredictors(lags)
	s := &supportSolver{fold: f, isShared: make([]bool, predictorCount), lowRankCross: lowRank{f.multiplyGram(low.left), low.right}}
	useCounts := make([]int, predictorCount)
	for _, j := range equations {
		for _, i := range supports[j] {
			useCounts[i]++
		}
	}
	for i, count := range useCounts {
		if count == len(equations) {
			s.shared = append(s.shared, int32(i))
			s.isShared[i] = true
		}
	}
	gramRows, crossRows := f.gatherMoments(s.shared, predictorCount)
	if low.getRank() > 0 {
		linalg.Gemm(crossRows, -1, gatherRows(s.lowRankCross.left, s.shared), false, low.right, true, 1)
	}
	s.factor = gatherColumns(gramRows, s.shared)
	linalg.Cholesky(s.factor, collinearityTolerance)
	linalg.SolveUpperT(s.factor, gramRows)
	linalg.SolveUpperT(s.factor, crossRows)
	s.whitenedPredictors, s.whitenedResponses = gramRows.Transposed(), crossRows.Transposed()
	return s
}

func (s *supportSolver) solveEquation(j int, support []int32) solve.Column {
	index := slices.Clone(s.shared)
	for _, i := range support {
		if !s.isShared[i] {
			index = append(index, i)
		}
	}
	sharedCount, solution := len(s.shared), linalg.New(len(index), 1)
	sharedValues, otherValues := solution.Data[:sharedCount], solution.Data[sharedCount:]
	copy(sharedValues, s.whitenedResponses.Row(j))
	if others := index[sharedCount:]; len(others) > 0 {
		whitened := gatherRows(s.whitenedPredictors, others)
		for k, i := range others {
			otherValues[k] = s.getResidualCross(int(i), j) - linalg.Dot(whitened.Row(k), sharedValues)
		}
		linalg.SolveFactored(s.factorSchurComplement(others, whitened), solution.Slice(sharedCount, len(index), 0, 1))
		for k, value := range otherValues {
			linalg.Axpy(-value, whitened.Row(k), sharedValues)
		}
	}
	for k := sharedCount - 1; k >= 0; k-- { // back substitution; a collinear predictor has a zero row
		row := s.factor.Row(k)
		remainder := sharedValues[k] - linalg.Dot(row[k+1:], sharedValues[k+1:])
		sharedValues[k] = 0
		if row[k] != 0 {
			sharedValues[k] = remainder / row[k]
		}
	}
	return solve.Column{Index: index, Value: solution.Data}
}

// factorSchurComplement returns the Cholesky factor of the predictors' Gram block, with the shared predictors partialled out.
func (s *supportSolver) factorSchurComplement(predictors []int32, whitened linalg.Matrix) linalg.Matrix {
	complement := linalg.New(len(predictors), len(predictors))
	for k, i := range predictors {
		row := complement.Row(k)
		for l := k; l < len(predictors); l++ {
			row[l] = s.getGramEntry(int(i), int(predictors[l])) - linalg.Dot(whitened.Row(k), whitened.Row(l))
		}
		if row[k] <= collinearityTolerance*s.getGramEntry(int(i), int(i)) {
			row[k] = 0 // only rounding error remains, which Cholesky's relative test would accept
		}
	}
	linalg.Cholesky(complement, collinearityTolerance)
	return complement
}

// getResidualCross returns the mean product of predictor i with equation j's residual from the low-rank part.
func (s *supportSolver) getResidualCross(i, j int) (product float64) {
	if s.lowRankCross.getRank() > 0 {
		product = -linalg.Dot(s.lowRankCross.left.Row(i), s.lowRankCross.right.Row(j))
	}
	if s.isWide() {
		return product + linalg.Dot(s.data.x.Row(i), s.data.y.Row(j))/float64(s.rows)
	}
	return product + s.cross.At(i, j)
}

func (f *fold) getGramEntry(i, k int) float64 {
	if f.isWide() {
		return linalg.Dot(f.data.x.Row(i), f.data.x.Row(k)) / float64(f.rows)
	}
	return f.gram.At(i, k)
}

// gatherMoments returns the given predictors' mean products with the first predictorCount predictors and
// with the responses. For a wide problem, the column of a response with missing values is NaN.
func (f *fold) gatherMoments(predictors []int32, predictorCount int) (gramRows, crossRows linalg.Matrix) {
	if !f.isWide() {
		return gatherRows(f.gram.Slice(0, predictorCount, 0, predictorCount), predictors), gatherRows(f.cross, predictors)
	}
	selected := gatherRows(f.data.x, predictors)
	floats.Scale(1/float64(f.rows), selected.Data)
	return linalg.MulNT(selected, f.data.x.Slice(0, predictorCount, 0, f.rows)), linalg.MulNT(selected, f.data.y)
}

// multiplyGram returns the leading block of the Gram matrix times m.
func (f *fold) multiplyGram(m linalg.Matrix) linalg.Matrix {
	if m.Cols == 0 {
		return m
	}
	if !f.isWide() {
		return linalg.Mul(f.gram.Slice(0, m.Rows, 0, m.Rows), m)
	}
	x := f.data.x.Slice(0, m.Rows, 0, f.rows)
	scores := linalg.MulTN(x, m)
	floats.Scale(1/float64(f.rows), scores.Data)
	return linalg.Mul(x, scores)
}

func gatherRows[Index int | int32](m linalg.Matrix, indexes []Index) linalg.Matrix {
	gathered := linalg.New(len(indexes), m.Cols)
	for k, i := range indexes {
		copy(gathered.Row(k), m.Row(int(i)))
	}
	return gathered
}

func gatherColumns[Index int | int32](m linalg.Matrix, indexes []Index) linalg.Matrix {
	gathered := linalg.New(m.Rows, len(indexes))
	for i := range m.Rows {
		source, destination := m.Row(i), gathered.Row(i)
		for k, j := range indexes {
			destination[k] = source[j]
		}
	}
	return gathered
}
