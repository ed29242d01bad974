package regress

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/solve"
)

// raySearch is the state of one search over the lambdas and the relaxation of any structure.
type raySearch struct {
	*tuner
	curve      *lambdaCurve
	solvers    []convexSolver // by fold
	relaxers   []relaxer      // by fold
	riseCounts []int          // by relaxation: the steps since its best candidate
}

// searchRay descends the ray of the given slope. Given the best candidate of a neighboring ray, it starts shortly before that candidate.
func (t *tuner) searchRay(ctx context.Context, s Settings, slope float64, neighbor *candidate) (candidate, error) {
	solvers, err := mapFolds(ctx, t.folds, func(_ int, f *fold) (convexSolver, error) { return f.newConvexSolver(ctx, s, nil) })
	if err != nil {
		return candidate{}, err
	}
	search := raySearch{tuner: t, curve: t.newLambdaCurve(0, 0.5, 1), solvers: solvers}
	search.relaxers = list.Map(t.folds, func(f *fold) relaxer { return relaxer{fold: f, lags: s.Lags} })
	search.riseCounts = make([]int, len(search.curve.relaxations))
	s.Lambda = search.computeInitialLambdas(s, slope)
	if neighbor != nil {
		search.curve.initialError = neighbor.curve[0].Error
		const initialStepCount = 2
		maxProduct := floats.Prod(scaleValues(neighbor.Lambda, math.Pow(convexGridRatio, -initialStepCount)))
		for floats.Prod(s.Lambda) > maxProduct {
			s.Lambda = scaleValues(s.Lambda, convexGridRatio)
		}
	}
	for ; !search.curve.isFinished(); s.Lambda = scaleValues(s.Lambda, convexGridRatio) {
		err := search.scoreStep(ctx, s)
		if search.curve.isEndOfGrid(err) {
			break
		} else if err != nil {
			return candidate{}, err
		}
	}
	return t.selectRelaxation(search.curve, nil), nil
}

// scoreStep solves every fold at the settings' lambdas, and scores each relaxation that may still be selected.
func (r *raySearch) scoreStep(ctx context.Context, s Settings) error {
	penalized, err := mapFolds(ctx, r.folds, func(k int, _ *fold) (estimate, error) { return r.solvers[k].computeEstimate(ctx, s) })
	if err != nil {
		return err
	}
	postSelection := make([]*estimate, len(r.folds)) // shared by the relaxations
	for index, relaxation := range r.curve.relaxations {
		s.Relax = relaxation
		if index > 0 && !r.isWorthRelaxing(s, index, penalized[0]) {
			continue
		}
		relaxed, err := mapFolds(ctx, r.folds, func(k int, f *fold) (estimate, error) {
			if relaxation == 0 {
				return penalized[k], nil
			}
			if postSelection[k] == nil {
				e, err := f.fitPostSelection(ctx, s.Lags, penalized[k])
				if err != nil {
					return e, err
				}
				postSelection[k] = &e
			}
			return r.relaxers[k].relaxToward(ctx, penalized[k], *postSelection[k], relaxation)
		})
		if err != nil {
			return err
		}
		c := scoreEstimates(r.folds, s, relaxed)
		c.hasSparsePart = slices.ContainsFunc(penalized, func(e estimate) bool { return e.selectedCount > 0 })
		c.hasLowRankPart = slices.ContainsFunc(penalized, func(e estimate) bool { return e.low.getRank() > 0 })
		if r.curve.add(index, c) {
			r.riseCounts[index] = 0
		} else if c.total > minLossRatio*r.curve.best[index].total {
			r.riseCounts[index]++
		}
	}
	return nil
}

// isWorthRelaxing reports whether the relaxation at the index could improve on its best candidate. With
// less shrinkage the loss has its minimum at a larger lambda, so its search ends first.
func (r *raySearch) isWorthRelaxing(s Settings, index int, e estimate) bool {
	hasPenalizedSparsePart := s.Structure.GetDescriptor().newNorm != nil
	maxSupport := min(maxRelaxedSupport, r.folds[0].rows/2)
	return r.riseCounts[index] < maxRiseCount && (hasPenalizedSparsePart || s.Relax == 1) && e.low.getRank() <= maxRelaxedRank &&
		!slices.ContainsFunc(e.columns, func(c solve.Column) bool { return len(c.Index) > maxSupport })
}

// computeInitialLambdas returns the smallest lambdas on the ray at which every part is zero.
func (r *raySearch) computeInitialLambdas(s Settings, slope float64) []float64 {
	lambdas := r.solvers[len(r.solvers)-1].computeLambdaMax()
	if len(lambdas) == 2 {
		noise, rng := linalg.New(r.countPredictors(s.Lags), len(r.responses)), rand.New(rand.NewPCG(0, 0))
		for k := range noise.Data {
			noise.Data[k] = rng.NormFloat64()
		}
		spectralNorm := math.Sqrt(float64(noise.Rows)) + math.Sqrt(float64(noise.Cols)) // the Marchenko-Pastur edge
		ratio := slope * spectralNorm / r.newNorms(s)[0].(norm.Dualer).Dual(noise.Dense())
		lambdas[0] = max(lambdas[0], lambdas[1]/ratio)
		lambdas[1] = ratio * lambdas[0]
	}
	for k, lambda := range lambdas {
		lambdas[k] = max(lambda, r.getMinLambda())
	}
	return lambdas
}
