package solve

import (
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// Column is one equation's coefficients, stored sparsely: predictor Index[k] has Value[k].
type Column struct {
	Index []int32   `json:"index,omitempty"`
	Value []float64 `json:"value,omitempty"`
}

// compressColumn returns a copy of the entries that are not zero.
func compressColumn(index []int32, value []float64) Column {
	c := Column{make([]int32, 0, len(index)), make([]float64, 0, len(index))}
	for k, v := range value {
		if v != 0 {
			c.Index, c.Value = append(c.Index, index[k]), append(c.Value, v)
		}
	}
	return c
}

// dot returns the inner product with a dense vector.
func (c Column) dot(dense []float64) float64 { return linalg.DotIndexed(c.Index, c.Value, dense) }

// add adds value to the entry at index.
func (c *Column) add(index int32, value float64) {
	if k := slices.Index(c.Index, index); k >= 0 {
		c.Value[k] += value
	} else if value != 0 {
		c.Index, c.Value = append(c.Index, index), append(c.Value, value)
	}
}

// Combine returns s·a + t·b, equation by equation.
func Combine(s float64, a []Column, t float64, b []Column) []Column {
	sum := make([]Column, len(a))
	var dense []float64
	for j := range sum {
		index := slices.Concat(a[j].Index, b[j].Index)
		if len(index) == 0 {
			continue
		}
		dense = append(dense, make([]float64, max(0, int(slices.Max(index))+1-len(dense)))...)
		for k, i := range a[j].Index {
			dense[i] += s * a[j].Value[k]
		}
		for k, i := range b[j].Index {
			dense[i] += t * b[j].Value[k]
		}
		c := Column{index[:0], make([]float64, 0, len(index))}
		for _, i := range index {
			if dense[i] != 0 {
				c.Index, c.Value, dense[i] = append(c.Index, i), append(c.Value, dense[i]), 0
			}
		}
		sum[j] = c
	}
	return sum
}
