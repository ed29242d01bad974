package norm

import (
	"errors"
	"reflect"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Shrinker applies a structure's prox or projection to a sequence of similar matrices, such as a solver's
// iterates. It warm-starts each search for a threshold or for singular vectors.
// It is not safe for concurrent use.
type Shrinker struct {
	structure Structure
	isRadius  bool

	svd        *partialSVD // nil unless the structure is spectral
	search     thresholder // nil unless the projection is computed through the prox
	multiplier float64     // the Lagrange multiplier of the last projection
}

// The optional interfaces by which a structure of this package offers a faster method.
type (
	// spectral is a function of the singular values, whose prox is a partial SVD.
	spectral interface{ newPartialSVD() *partialSVD }
	// projectedByProx is a structure whose projection is its prox at some threshold.
	projectedByProx interface{ newThresholder() thresholder }
	// fusedProxer computes the prox and the Value of its result in one pass.
	fusedProxer interface {
		shrink(x *mat.Dense, t float64) float64
	}
)

// thresholder is a Proxer that can find the t at which its prox projects onto a ball.
type thresholder interface {
	Proxer
	findThreshold(x *mat.Dense, radius, initialValue float64) float64
}

// getCapability returns s as the optional interface T. A type from another package that embeds a
// structure inherits T's methods but may override Value or Prox, so it does not qualify.
func getCapability[T any](s Structure) (capability T, ok bool) {
	capability, ok = s.(T)
	if !ok {
		return capability, false
	}
	packagePath := reflect.Indirect(reflect.ValueOf(s)).Type().PkgPath()
	return capability, packagePath == reflect.TypeFor[Shrinker]().PkgPath()
}

// NewShrinker returns a Shrinker for constraints s.Value(x) ≤ size if isRadius, and otherwise
// for penalties size·s.Value(x). It fails if s lacks the method that the form needs.
func NewShrinker(s Structure, isRadius bool) (*Shrinker, error) {
	proxer, hasProx := s.(Proxer)
	_, hasProjection := s.(Projector)
	if !hasProx && !hasProjection {
		return nil, errors.New("the structure has neither a prox nor a projection")
	}
	if !hasProx && !isRadius {
		return nil, errors.New("the structure has no prox, so it needs a radius and not a lambda")
	}
	shrinker := &Shrinker{structure: s, isRadius: isRadius}
	if capability, ok := getCapability[spectral](s); ok {
		shrinker.svd = capability.newPartialSVD()
	} else if capability, ok := getCapability[projectedByProx](s); ok {
		shrinker.search = capability.newThresholder()
	} else if !hasProjection {
		shrinker.search = &proxSearch{Proxer: proxer}
	}
	return shrinker, nil
}

// The ends of the range of [Shrinker.Shrink]'s accuracy.
const (
	// Exact discards the previous singular vectors, so that no direction is missed.
	Exact = 0.0
	// Rough makes one step of subspace iteration and limits the increase in rank, for an outer loop that converges with it.
	Rough = 1.0
)

// thresholdMargin makes the prox at λ = λmax exactly zero despite rounding.
const thresholdMargin = 1 + 1e-13

// Shrink replaces x with its projection onto the ball of radius size, or with its prox for the penalty
// weight size and the given step length. size is finite and nonnegative.
// It returns the penalty at the result, which is zero for a constraint.
// accuracy bounds a partial SVD's error, relative to the largest singular value; other structures ignore it.
func (s *Shrinker) Shrink(x *mat.Dense, size, step, accuracy float64) (penalty float64) {
	if s.isRadius {
		s.project(x, size, step, accuracy)
		return 0
	}
	t := step * size * thresholdMargin
	if s.svd != nil {
		s.svd.shrink(x, func([]float64) float64 { return t }, accuracy)
		return size * floats.Sum(s.svd.last.Values)
	}
	if fused, ok := getCapability[fusedProxer](s.structure); ok {
		return size * fused.shrink(x, t)
	}
	s.structure.(Proxer).Prox(x, t)
	return size * s.structure.Value(x)
}

func (s *Shrinker) project(x *mat.Dense, radius, step, accuracy float64) {
	switch {
	case s.svd != nil:
		s.svd.shrink(x, func(values []float64) float64 { return computeValueThreshold(values, radius) }, accuracy)
	case s.search != nil:
		t := s.search.findThreshold(x, radius, min(step*s.multiplier, maxThreshold))
		s.search.Prox(x, t)
		s.multiplier = t / step
	default:
		s.structure.(Projector).Project(x, radius)
	}
}

// IsSpectral reports whether the structure depends only on the singular values, as [Nuclear] does.
// Such a structure is invariant under transposition and rotation, and its results have [Shrinker.Factors].
func (s *Shrinker) IsSpectral() bool { return s.svd != nil }

// Factors returns a copy of the last result of a spectral structure in factored form. It is empty at rank zero.
func (s *Shrinker) Factors() Factors {
	last := s.svd.last
	return Factors{last.Left.Transposed().Dense(), last.Values, last.Right.Transposed().Dense()}
}

// GetRank returns the rank of the last result of a spectral structure.
func (s *Shrinker) GetRank() int { return len(s.svd.last.Values) }
