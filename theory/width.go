package theory

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/norm"
)

// Width estimates ω, the Gaussian width of the cone of directions from x in which a convex structure
// does not grow, with a standard error under half a percent. It is 0 if x is zero.
//
// The estimate is the root of E‖P(g)‖², for the projection P onto the cone and standard normal g;
// that mean lies between ω² and ω² + 1. Close to x the structure's ball is the cone, so a projection
// onto the ball suffices.
//
// It fails if x is nil, is not finite or does not match the structure's dimensions, and when ctx ends.
func Width(ctx context.Context, s norm.Projector, x *mat.Dense, seed uint64) (float64, error) {
	const (
		perturbation  = 1e-8 // relative to x's largest entry: far below its small ones, and far above rounding
		minSquaredSum = 1e5  // the sum of ‖P(g)‖² is like a χ², and this many degrees of freedom meet the standard error
	)
	if s == nil || x == nil {
		return 0, errors.New("the structure s and the matrix x must not be nil")
	}
	if checker, ok := s.(norm.Checker); ok {
		if err := checker.Check(x.Dims()); err != nil {
			return 0, err
		}
	}
	center := linalg.From(x).Clone()
	size := perturbation * floats.Norm(center.Data, math.Inf(1))
	if floats.HasNaN(center.Data) || math.IsInf(size, 0) {
		return 0, errors.New("the matrix is not finite")
	}
	if size == 0 {
		return 0, nil
	}
	radius, perturbed, rng := s.Value(x), center.Clone(), rand.New(rand.NewPCG(seed, 0x7769647468))
	sum, draws := 0.0, 0.0
	for ; sum < minSquaredSum && draws < minSquaredSum; draws++ {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		for i, v := range center.Data {
			perturbed.Data[i] = v + size*rng.NormFloat64()
		}
		s.Project(perturbed.Dense(), radius)
		floats.Sub(perturbed.Data, center.Data)
		sum += math.Pow(linalg.Length(perturbed.Data)/size, 2)
	}
	return math.Sqrt(sum / draws), nil
}
