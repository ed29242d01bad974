package linalg

// DotIndexed returns Σ values[k]·x[indices[k]].
func DotIndexed(indices []int32, values, x []float64) float64 {
	var sum0, sum1, sum2, sum3 float64 // independent sums hide the latency of an addition
	values = values[:len(indices)]
	for ; len(indices) >= 4 && len(values) >= 4; indices, values = indices[4:], values[4:] {
		sum0 += values[0] * x[indices[0]]
		sum1 += values[1] * x[indices[1]]
		sum2 += values[2] * x[indices[2]]
		sum3 += values[3] * x[indices[3]]
	}
	for k, i := range indices {
		sum0 += values[k] * x[i]
	}
	return (sum0 + sum1) + (sum2 + sum3)
}

// IndexedRows is a matrix that is stored as the indices and the values of each row's nonzeros.
type IndexedRows struct {
	Rows, Cols int
	GetRow     func(k int) (indices []int32, values []float64)
}

// IsDense reports whether [IndexedRows.Multiply] is faster than [AddRows] for each row.
func (s IndexedRows) IsDense() bool {
	const (
		nonzeroCost = 4  // of a multiply-add in AddRows, in those of Gemm
		minSize     = 64 // below it the other operand stays in cache, or packing it does not pay
	)
	nonzeroCount := 0
	for k := range s.Rows {
		indices, _ := s.GetRow(k)
		nonzeroCount += len(indices)
	}
	return min(s.Rows, s.Cols) >= minSize && nonzeroCost*nonzeroCount > s.Rows*s.Cols
}

// Multiply returns s·a through dense products, a panel of s's rows at a time. a has s.Cols rows.
func (s IndexedRows) Multiply(a Matrix) Matrix {
	const maxPanelHeight = 192
	product, buffer := New(s.Rows, a.Cols), New(min(maxPanelHeight, s.Rows), s.Cols)
	for from := 0; from < s.Rows; from += maxPanelHeight {
		panel := buffer.rowRange(0, min(maxPanelHeight, s.Rows-from))
		panel.Zero()
		for k := range panel.Rows {
			indices, values := s.GetRow(from + k)
			row := panel.Row(k)
			for l, i := range indices {
				row[i] += values[l]
			}
		}
		Gemm(product.rowRange(from, from+panel.Rows), 1, panel, false, a, false, 0)
	}
	return product
}
