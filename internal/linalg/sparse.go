package linalg

import (
	"math"

	"github.com/varfit/varfit/internal/parallel"
)

// Sparse holds a matrix's nonzeros by column, for products that skip its zeros.
// The zero value is empty, and Gather reuses its memory.
type Sparse struct {
	rows, cols int
	strips     []columnStrip
}

// columnStrip holds adjacent columns, whose entries share a cache line in each row.
type columnStrip struct {
	index  []int32
	value  []float64
	starts [stripCols + 1]int // of each column's entries
}

const (
	stripCols = 8
	panelCols = 32 // of a dense operand, summed in registers
)

// Gather makes s hold x.
func (s *Sparse) Gather(x Matrix) {
	count := ceilDiv(x.Cols, stripCols)
	if s.rows, s.cols = x.Rows, x.Cols; len(s.strips) != count {
		s.strips = make([]columnStrip, count)
	}
	parallel.Do(count, func(_, k int) {
		s.strips[k].gather(x.Slice(0, x.Rows, k*stripCols, min((k+1)*stripCols, x.Cols)))
	})
}

func (s *columnStrip) gather(x Matrix) {
	for j := range x.Cols {
		start := s.starts[j]
		if capacity := start + x.Rows; len(s.index) < capacity {
			s.index, s.value = append(s.index, make([]int32, capacity)...), append(s.value, make([]float64, capacity)...)
		}
		s.starts[j+1] = start + gatherNonzeros(s.index[start:], s.value[start:], x.Data[j:], x.Stride, x.Rows)
	}
}

// gatherNonzeros lists the nonzero entries of a column, and returns their count. It writes every entry
// and keeps only the nonzero ones, since a branch would often be mispredicted.
//
//go:noinline // on its own, the loop fits in registers
func gatherNonzeros(index []int32, value, column []float64, stride, rows int) (count int) {
	value = value[:len(index)]
	for i, at := 0, 0; i < rows; i, at = i+1, at+stride {
		v := column[at]
		index[count], value[count] = int32(i), v
		if math.Float64bits(v)<<1 != 0 {
			count++
		}
	}
	return count
}

// Column returns a view of the rows and values of column j's nonzeros.
func (s *Sparse) Column(j int) (rows []int32, values []float64) {
	own := &s.strips[j/stripCols]
	from, to := own.starts[j%stripCols], own.starts[j%stripCols+1]
	return own.index[from:to], own.value[from:to]
}

// SubtractProduct sets dst = from − aᵀs. Each task keeps a panel of a in its cache, and transposes a few
// columns of the product at a time.
func (s *Sparse) SubtractProduct(dst, from, a Matrix) {
	mustMatch(a.Rows == s.rows && dst.Rows == a.Cols && dst.Cols == s.cols && from.Rows == dst.Rows && from.Cols == dst.Cols)
	parallel.Do(ceilDiv(a.Cols, panelCols), func(_, k int) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		memory := aligned(&w.result, (stripCols+a.Rows)*panelCols)
		sums, panel := (*[stripCols * panelCols]float64)(memory), memory[stripCols*panelCols:]
		top, bottom := k*panelCols, min((k+1)*panelCols, a.Cols)
		for i := range a.Rows {
			copy(panel[i*panelCols:], a.Row(i)[top:bottom])
		}
		for first := 0; first < s.cols; first += stripCols {
			width := min(stripCols, s.cols-first)
			for j := range width {
				sum := sums[j*panelCols:][:panelCols]
				if rows, values := s.Column(first + j); len(rows) > 0 {
					kernels.sumRows(sum, panel, rows, values)
				} else {
					clear(sum)
				}
			}
			for i := range bottom - top {
				out, in := dst.Data[(top+i)*dst.Stride+first:][:width], from.Data[(top+i)*from.Stride+first:][:width]
				for j, v := range in {
					out[j] = v - sums[j*panelCols+i]
				}
			}
		}
	})
}

// sumRowsGo sets dst to a combination of one or more of a panel's rows.
func sumRowsGo(dst, panel []float64, rows []int32, coef []float64) {
	clear(dst)
	fours := len(rows) &^ 3
	addRowsGo(dst, panel, panelCols, rows[:fours], coef)
	for k := fours; k < len(rows); k++ {
		axpyGo(coef[k], panel[int(rows[k])*panelCols:][:panelCols], dst)
	}
}
