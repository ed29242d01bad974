package solve

import (
	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// point is a value of one part.
type point struct {
	linalg.Matrix
	terms []term // the same matrix as a sum of factored ones; nil if unknown
}

// term is a multiple of a factored matrix.
type term struct {
	weight float64
	*factored
}

// factored is a matrix of low rank.
type factored struct {
	Factors
	gramLeft linalg.Matrix // the Gram matrix times Left, computed on first use
}

// extrapolate returns p + coefficient·(p − previous), in previous's memory.
func (p point) extrapolate(previous point, coefficient float64) point {
	result := point{Matrix: extrapolateMatrix(p.Matrix, previous.Matrix, coefficient)}
	switch {
	case coefficient == 0:
		result.terms = p.terms
	case p.terms != nil && previous.terms != nil:
		for _, t := range p.terms {
			result.terms = append(result.terms, term{(1 + coefficient) * t.weight, t.factored})
		}
		for _, t := range previous.terms {
			result.terms = append(result.terms, term{-coefficient * t.weight, t.factored})
		}
	}
	return result
}

// extrapolateMatrix returns x + coefficient·(x − previous), in previous's memory unless that is empty.
func extrapolateMatrix(x, previous linalg.Matrix, coefficient float64) linalg.Matrix {
	if previous.Rows == 0 {
		previous = linalg.New(x.Rows, x.Cols)
	}
	if coefficient == 0 {
		copyMatrix(previous, x)
		return previous
	}
	bands.Each(x.Rows, x.Cols, func(i int) {
		linalg.Scale(-coefficient, previous.Row(i))
		linalg.Axpy(1+coefficient, x.Row(i), previous.Row(i))
	})
	return previous
}
