package regress

import (
	"context"
	"math"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/solve"
)

// minRidge keeps a reduced-rank regression defined for collinear predictors, and no more.
const minRidge = 0.01

// subspaceTolerance is the relative residual of the leading singular vectors. Their sampling error is larger.
const subspaceTolerance = 1e-2

// reducedRankSolver fits reduced-rank ridge regressions (Mukherjee and Zhu, 2011) to the residuals of a sparse part:
// it minimizes ‖R − XL‖²/n + ridge·Σ (lag·L_ij)² over L of a given rank. The solution is the
// ridge estimate, projected on the leading response directions of its own fit.
type reducedRankSolver struct {
	*fold
	lags           int
	ridge          float64
	weights        []float64     // of the lagged predictors
	usesKernel     bool          // rather than the Gram matrix
	factor         linalg.Matrix // Cholesky, of the Gram or kernel matrix plus the ridge
	hatRoot        linalg.Matrix // with the kernel, a square root of the map from responses to fitted values
	subspace       linalg.Subspace
	singularValues []float64 // of the last fit
}

func (f *fold) newReducedRankSolver(ctx context.Context, lags int, ridge float64) (*reducedRankSolver, error) {
	first := f.countPredictors(0)
	r := &reducedRankSolver{fold: f, lags: lags, ridge: ridge, weights: f.computeLagWeights(lags, 1)[first:]}
	r.usesKernel = f.isWide() || f.hasManyPredictors(lags)
	if !r.usesKernel {
		r.factorizeGram()
		return r, nil
	}
	if err := f.loadRows(ctx); err != nil {
		return nil, err
	}
	r.factorizeKernel()
	return r, nil
}

func (r *reducedRankSolver) factorizeGram() {
	first, m := r.countPredictors(0), r.countPredictors(r.lags)
	r.factor = r.gram.Slice(first, m, first, m).Clone()
	for i, w := range r.weights {
		r.factor.Row(i)[i] += r.ridge * w * w
	}
	linalg.Cholesky(r.factor, 0)
}

func (r *reducedRankSolver) factorizeKernel() {
	n := r.rows
	r.factor = linalg.New(n, n)
	for lag := range r.lags {
		block := r.data.x.Slice(r.countPredictors(lag), r.countPredictors(lag+1), 0, n)
		linalg.Syrk(r.factor, 1/float64(n*(lag+1)*(lag+1)), block, 1)
	}
	r.hatRoot = r.factor.Clone()
	for t := range n {
		r.factor.Row(t)[t] += r.ridge
	}
	linalg.Cholesky(r.factor, 0)
	linalg.SolveFactored(r.factor, r.hatRoot)
	linalg.Cholesky(r.hatRoot, collinearityTolerance)
}

// fit returns the low-rank part for the given sparse one, its components in order of importance.
func (r *reducedRankSolver) fit(sparse []solve.Column, rank int) lowRank {
	if r.usesKernel {
		return r.fitByKernel(sparse, rank)
	}
	first, m, d := r.countPredictors(0), r.countPredictors(r.lags), len(sparse)
	negativeGradient := linalg.New(m, d)
	r.getJointLoss(r.lags).ComputeNegativeGradient(negativeGradient.Dense(), toMatrix(sparse, m).Dense())
	whitened := negativeGradient.Slice(first, m, 0, d)
	linalg.SolveUpperT(r.factor, whitened)
	directions, low := r.findDirections(whitened, rank)
	left := low.left.Slice(first, m, 0, low.getRank())
	linalg.Gemm(left, 1, whitened, false, directions, true, 0)
	linalg.SolveUpper(r.factor, left)
	return low
}

func (r *reducedRankSolver) fitByKernel(sparse []solve.Column, rank int) lowRank {
	first, m := r.countPredictors(0), r.countPredictors(r.lags)
	errors, fitted := linalg.New(len(sparse), r.rows), estimate{columns: sparse}.bindData(r.data.x)
	for j := range sparse {
		fitted.computeErrors(errors.Row(j), r.data.y.Row(j), j)
	}
	whitened := linalg.MulNT(r.hatRoot, errors)
	linalg.Scale(1/math.Sqrt(float64(r.rows)), whitened.Data)
	directions, low := r.findDirections(whitened, rank)
	r.errorFactors.scaleColumns(directions, 1)
	scores := linalg.MulTN(errors, directions.Transposed())
	linalg.SolveFactored(r.factor, scores)
	left := low.left.Slice(first, m, 0, low.getRank())
	linalg.Gemm(left, -1/float64(r.rows), r.data.x.Slice(first, m, 0, r.rows), false, scores, false, 0)
	for i, w := range r.weights {
		linalg.Scale(1/(w*w), left.Row(i))
	}
	return low
}

// findDirections whitens the error factors in the ridge fit, in place, and returns its leading right singular vectors.
// It also returns the low-rank part with their loadings and a zero left factor.
func (r *reducedRankSolver) findDirections(fit linalg.Matrix, rank int) (directions linalg.Matrix, low lowRank) {
	r.errorFactors.scaleColumns(fit, 1)
	top := r.subspace.Top(fit, rank, subspaceTolerance)
	r.singularValues = top.Values
	loadings := top.Right.Clone()
	r.errorFactors.scaleColumns(loadings, -1)
	return top.Right, lowRank{linalg.New(r.countPredictors(r.lags), top.Right.Rows), loadings.Transposed()}
}

// countEffectivePredictors returns the effective degrees of freedom of a ridge regression on the lagged predictors.
func (p *problem) countEffectivePredictors(lags int, ridge float64) (count float64) {
	for lag := 1; lag <= lags; lag++ {
		count += float64(p.Sources) / (1 + ridge*float64(lag*lag))
	}
	return min(count, float64(p.Rows))
}
