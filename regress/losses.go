package regress

import (
	"context"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

// lossGroup is a set of equations and their loss.
type lossGroup struct {
	loss      solve.Separable
	equations []int
}

// losses are a fold's equations, each with the fastest loss that is exact for it.
type losses []lossGroup

// The shapes of a fold's losses agree by construction, which is all that their constructors check.

func (f *fold) newMomentLoss(gram linalg.Matrix, lags int) solve.Separable {
	m := f.countPredictors(lags)
	loss, _ := solve.NewMoments(gram.Slice(0, m, 0, m).Dense(), f.cross.Slice(0, m, 0, f.cross.Cols).Dense(), f.responseMeanSquares)
	return loss
}

func (f *fold) newRowLoss(lags int) solve.Separable { return f.data.newLoss(f.countPredictors(lags)) }

func (v variables) newLoss(predictorCount int) solve.Separable {
	loss, _ := solve.NewData(v.x.Slice(0, predictorCount, 0, v.x.Cols).Dense(), v.y.Dense())
	return loss
}

// getJointLoss returns one loss that is exact for every equation.
func (f *fold) getJointLoss(lags int) solve.Separable {
	if f.isWide() || slices.Min(f.observedCount) < f.rows {
		return f.newRowLoss(lags)
	}
	return f.newMomentLoss(f.gram, lags)
}

// getImputedLoss is getJointLoss with missing responses imputed by their means, where that is faster.
func (f *fold) getImputedLoss(lags int) solve.Separable {
	if f.isWide() {
		return f.newRowLoss(lags)
	}
	return f.newMomentLoss(f.gram, lags)
}

// getLosses returns the losses of all equations.
func (f *fold) getLosses(lags int) losses {
	return f.getEquationLosses(lags, list.Range(0, len(f.responses)))
}

// getEquationLosses returns the losses of the given equations that miss some rows, then that of the complete ones.
func (f *fold) getEquationLosses(lags int, equations []int) (l losses) {
	var complete, partial []int
	for _, j := range equations {
		if gram, ok := f.equationGrams[j]; ok {
			l = append(l, lossGroup{f.newMomentLoss(gram, lags), []int{j}})
		} else if f.observedCount[j] < f.rows || f.isWide() {
			partial = append(partial, j)
		} else {
			complete = append(complete, j)
		}
	}
	if partial != nil {
		l = append(l, lossGroup{f.newRowLoss(lags), partial})
	}
	if complete != nil {
		l = append(l, lossGroup{f.newMomentLoss(f.gram, lags), complete})
	}
	return l
}

// subtractLowRank returns the losses of the residuals of the low-rank part.
func (l losses) subtractLowRank(low lowRank) losses {
	if low.getRank() == 0 {
		return l
	}
	out := slices.Clone(l)
	for k := range out {
		out[k].loss = out[k].loss.SubtractLowRank(low.left.Dense(), low.right.Dense())
	}
	return out
}

// solvePath runs the lasso on every equation.
func (l losses) solvePath(ctx context.Context, lasso solve.Lasso, lambdas []float64, visit func(solve.Point)) error {
	return parallel.Try(ctx, len(l), func(_, k int) error {
		groupLasso := lasso
		groupLasso.Loss, groupLasso.Equations = l[k].loss, l[k].equations
		return groupLasso.Path(ctx, lambdas, visit)
	})
}
