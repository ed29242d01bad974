package regress

import (
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/norm"
)

// newCustomNorm adapts the caller's norm, which is defined on the penalized rows alone, to the
// solver's matrix. The adapter has only the optional methods that the caller's norm has.
func newCustomNorm(s Settings, l layout) norm.Structure {
	if s.Norm == nil {
		return nil
	}
	base := customNorm{s.Norm, l.unpenalized}
	if _, ok := s.Norm.(norm.Proxer); !ok {
		return base
	}
	switch s.Norm.(type) {
	case norm.Conjugator:
		return customConjugator{customDualer{customProxer{base}}}
	case norm.Dualer:
		return customDualer{customProxer{base}}
	}
	return customProxer{base}
}

// customNorm applies a norm to all but the first unpenalizedCount rows of a matrix. Those rows are
// partialled out of the loss, so their coefficients and gradient are zero.
type customNorm struct {
	inner            norm.Structure
	unpenalizedCount int
}

type (
	customProxer     struct{ customNorm }
	customDualer     struct{ customProxer }
	customConjugator struct{ customDualer }
)

func (c customNorm) slicePenalized(x *mat.Dense) *mat.Dense {
	rowCount, columnCount := x.Dims()
	return x.Slice(c.unpenalizedCount, rowCount, 0, columnCount).(*mat.Dense)
}

func (c customNorm) Value(x *mat.Dense) float64 { return c.inner.Value(c.slicePenalized(x)) }

func (c customNorm) Check(rowCount, columnCount int) error {
	if checker, ok := c.inner.(norm.Checker); ok {
		return checker.Check(rowCount-c.unpenalizedCount, columnCount)
	}
	return nil
}

func (c customNorm) Project(x *mat.Dense, radius float64) {
	switch inner := c.inner.(type) {
	case norm.Projector:
		inner.Project(c.slicePenalized(x), radius)
	case norm.Proxer:
		norm.Project(inner, c.slicePenalized(x), radius)
	}
}

func (c customProxer) Prox(x *mat.Dense, step float64) {
	c.inner.(norm.Proxer).Prox(c.slicePenalized(x), step)
}

func (c customDualer) Dual(gradient *mat.Dense) float64 {
	return c.inner.(norm.Dualer).Dual(c.slicePenalized(gradient))
}

func (c customConjugator) Conjugate(gradient *mat.Dense, lambda float64) float64 {
	return c.inner.(norm.Conjugator).Conjugate(c.slicePenalized(gradient), lambda)
}

func (c customConjugator) Support(gradient *mat.Dense, radius float64) float64 {
	return c.inner.(norm.Conjugator).Support(c.slicePenalized(gradient), radius)
}
