package norm

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/nested"
)

// Hierarchy is the hierarchical lag norm, HLag (Nicholson et al., 2020). Within each column, and for each
// chain of rows, it sums over the chain's depths k the l2 norm of the entries at depth k or more.
// Deep entries are in more of those norms, so they become zero first.
type Hierarchy struct {
	chains       []chain
	rows, depths int // the lengths of NewHierarchy's slices
}

// chain lists the rows at each of its depths, shallowest first.
type chain [][]int

// NewHierarchy returns the norm in which row i has depth rowDepth[i] in chain rowChain[i].
// Both are any integers: of the depths only the order matters.
//
// For a VAR the depth is the lag. A chain for each series gives each pair its own lag order
// ("elementwise"), and one chain for all gives each equation its own ("componentwise").
func NewHierarchy(rowChain, rowDepth []int) *Hierarchy {
	h := &Hierarchy{rows: len(rowChain), depths: len(rowDepth)}
	if h.rows != h.depths {
		return h
	}
	for _, rows := range newPartition(rowChain).members {
		atDepth := map[int][]int{}
		for _, i := range rows {
			atDepth[rowDepth[i]] = append(atDepth[rowDepth[i]], i)
		}
		var c chain
		for _, depth := range slices.Sorted(maps.Keys(atDepth)) {
			c = append(c, atDepth[depth])
		}
		h.chains = append(h.chains, c)
	}
	return h
}

// Check fails unless every row has a chain and a depth.
func (h *Hierarchy) Check(rows, _ int) error {
	if h.rows != rows || h.depths != rows {
		return fmt.Errorf("the hierarchy has chains for %d rows and depths for %d, and the matrix has %d", h.rows, h.depths, rows)
	}
	return nil
}

func (h *Hierarchy) buildLayout(columnCount int) (layout GroupLayout) {
	for _, levels := range h.chains {
		flat := Chain{Weight: 1}
		for _, rows := range levels {
			flat.LevelStarts = append(flat.LevelStarts, len(flat.Rows))
			flat.Rows = append(flat.Rows, rows...)
		}
		layout.Chains = append(layout.Chains, flat)
	}
	for j := range columnCount {
		layout.ColumnClasses = append(layout.ColumnClasses, ColumnClass{Columns: []int{j}, Weight: 1})
	}
	return layout
}

func (h *Hierarchy) newThresholder() thresholder { return &proxSearch{Proxer: h} }

// Value returns the sum of the lengths of every chain's tails.
func (h *Hierarchy) Value(x *mat.Dense) float64 {
	return floats.Sum(h.foldChains(x, func(sum float64, _ chain, squares linalg.Matrix) float64 {
		for k := squares.Rows - 2; k >= 0; k-- {
			floats.Add(squares.Row(k), squares.Row(k+1))
		}
		for _, square := range squares.Data {
			sum += math.Sqrt(square)
		}
		return sum
	}))
}

// Prox shortens each tail by t, from the deepest up, which is exact for nested groups (Jenatton et al., 2011).
func (h *Hierarchy) Prox(x *mat.Dense, t float64) {
	m := linalg.From(x)
	h.foldChains(x, func(_ float64, c chain, factors linalg.Matrix) float64 {
		tails := make([]float64, m.Cols)
		for k := len(c) - 1; k >= 0; k-- {
			row := factors.Row(k)
			for j, tail := range tails {
				square := row[j] + tail*tail
				tails[j], row[j] = 0, 0
				if square > t*t {
					length := math.Sqrt(square)
					tails[j] = max(0, length-t)
					row[j] = tails[j] / length
				}
			}
		}
		for k, rows := range c {
			if k > 0 {
				floats.Mul(factors.Row(k), factors.Row(k-1))
			}
			scaleRows(m, rows, factors.Row(k))
		}
		return 0
	})
}

// Project replaces x with the nearest matrix within the radius.
func (h *Hierarchy) Project(x *mat.Dense, radius float64) { Project(h, x, radius) }

// Dual returns the dual norm, to rounding.
func (h *Hierarchy) Dual(g *mat.Dense) float64 {
	return floats.Max(h.foldChains(g, func(t float64, _ chain, squares linalg.Matrix) float64 {
		for j := range squares.Cols {
			t = nested.ComputeDualNorm(squares.Data[j:], squares.Stride, t)
		}
		return t
	}))
}

// foldChains folds the chains, in parallel bands that each start from zero, and returns the bands' results.
// fold receives the sums of squares of the chain's entries, as depths × columns.
func (h *Hierarchy) foldChains(x *mat.Dense, fold func(accumulated float64, c chain, squares linalg.Matrix) float64) []float64 {
	m := linalg.From(x)
	return bands.Map(len(h.chains), m.Rows*m.Cols/len(h.chains), func(from, to int) (result float64) {
		var squares linalg.Matrix
		for _, c := range h.chains[from:to] {
			if squares.Rows != len(c) {
				squares = linalg.New(len(c), m.Cols)
			}
			for k, rows := range c {
				sumSquares(squares.Row(k), m, rows)
			}
			result = fold(result, c, squares)
		}
		return result
	})
}
