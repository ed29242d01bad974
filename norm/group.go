package norm

import (
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// Group is the group lasso's norm: the sum of the l2 norms of blocks, each of which is kept or made
// zero as a whole.
type Group struct {
	rows, cols partition
	isWeighted bool

	// getLengthNorm returns the norm of the matrix of block lengths. It is lazy because pair groups
	// have one weight for each source and column.
	getLengthNorm func() L1
}

// NewGroup returns the norm whose blocks are one class of rows by one class of columns.
// The slices give each row's and each column's class, as any integers. If weighted, a block's
// length is multiplied by the square root of its number of entries.
//
// For a VAR, class rows by series. One class for all columns then selects sources, a class for each
// column selects pairs, and classing both rows and columns by sector selects links between sectors.
func NewGroup(rowClass, columnClass []int, weighted bool) *Group {
	return newGroup(newPartition(rowClass), newPartition(columnClass), weighted)
}

func newGroup(rows, cols partition, isWeighted bool) *Group {
	g := &Group{rows: rows, cols: cols, isWeighted: isWeighted}
	g.getLengthNorm = sync.OnceValue(g.buildLengthNorm)
	return g
}

// SelectRows returns the norm of a matrix that has only the given rows, in that order. If they include
// every row of their classes, the blocks keep their weights.
func (g *Group) SelectRows(rows []int) *Group {
	return newGroup(newPartition(list.Pick(g.rows.class, rows)), g.cols, g.isWeighted)
}

// CompressColumns returns the norm of a matrix x with columnCount columns that equals g's norm of xQ, for
// any Q with orthonormal rows. ok is false if there is none, because g has several classes of columns.
func (g *Group) CompressColumns(columnCount int) (compressed *Group, ok bool) {
	if len(g.cols.members) != 1 {
		return nil, false
	}
	cols := newPartition(make([]int, columnCount))
	cols.sizes = g.cols.sizes
	return newGroup(g.rows, cols, g.isWeighted), true
}

// getClassWeight returns the factor that a class of the given size has in the weights of its blocks.
func (g *Group) getClassWeight(size int) float64 {
	if !g.isWeighted {
		return 1
	}
	return math.Sqrt(float64(size))
}

func (g *Group) buildLengthNorm() L1 {
	if !g.isWeighted {
		return L1{}
	}
	weights := linalg.New(len(g.rows.sizes), len(g.cols.sizes))
	for a, rowCount := range g.rows.sizes {
		for b, columnCount := range g.cols.sizes {
			weights.Set(a, b, g.getClassWeight(rowCount)*g.getClassWeight(columnCount))
		}
	}
	return L1{Weights: weights.Dense()}
}

func (g *Group) buildLayout(int) (layout GroupLayout) {
	oneLevel := []int{0}
	for a, rows := range g.rows.members {
		layout.Chains = append(layout.Chains, Chain{Rows: rows, LevelStarts: oneLevel, Weight: g.getClassWeight(g.rows.sizes[a])})
	}
	for b, cols := range g.cols.members {
		layout.ColumnClasses = append(layout.ColumnClasses, ColumnClass{Columns: cols, Weight: g.getClassWeight(g.cols.sizes[b])})
	}
	return layout
}

func (g *Group) newThresholder() thresholder { return g }

// partition divides indices into classes, which are numbered in order of appearance.
type partition struct {
	class   []int
	members [][]int
	sizes   []int // of the classes, before any compression
}

func newPartition(labels []int) partition {
	p, numbers := partition{class: make([]int, len(labels))}, map[int]int{}
	for i, label := range labels {
		class, exists := numbers[label]
		if !exists {
			class = len(p.members)
			numbers[label], p.members = class, append(p.members, nil)
		}
		p.class[i], p.members[class] = class, append(p.members[class], i)
	}
	p.sizes = list.Map(p.members, func(members []int) int { return len(members) })
	return p
}

// Check fails unless every row and column has a class.
func (g *Group) Check(rows, cols int) error {
	if len(g.rows.class) != rows || len(g.cols.class) != cols {
		return fmt.Errorf("the groups cover %d×%d entries and the matrix has %d×%d", len(g.rows.class), len(g.cols.class), rows, cols)
	}
	return nil
}

// Value returns the weighted sum of the blocks' lengths.
func (g *Group) Value(x *mat.Dense) float64 {
	return g.getLengthNorm().Value(g.computeLengths(x).Dense())
}

// Dual returns the largest of the blocks' lengths over their weights.
func (g *Group) Dual(x *mat.Dense) float64 {
	return g.getLengthNorm().Dual(g.computeLengths(x).Dense())
}

// Prox shortens each block by t times its weight, or makes it zero.
func (g *Group) Prox(x *mat.Dense, t float64) {
	m, before := linalg.From(x), g.computeLengths(x)
	after := before.Clone()
	g.getLengthNorm().Prox(after.Dense(), t)
	g.visitRowClasses(func(a int, factors []float64) {
		kept := after.Row(a)
		for b, length := range before.Row(a) {
			if kept[b] > 0 {
				kept[b] /= length
			}
		}
		for j, b := range g.cols.class {
			factors[j] = kept[b]
		}
		scaleRows(m, g.rows.members[a], factors)
	})
}

// Project replaces x with the nearest matrix within the radius, exactly.
func (g *Group) Project(x *mat.Dense, radius float64) { g.Prox(x, g.findThreshold(x, radius, 0)) }

func (g *Group) findThreshold(x *mat.Dense, radius, initialValue float64) float64 {
	return g.getLengthNorm().findThreshold(g.computeLengths(x).Dense(), radius, initialValue)
}

// computeLengths returns each block's l2 norm, as row classes × column classes.
func (g *Group) computeLengths(x *mat.Dense) linalg.Matrix {
	m, lengths := linalg.From(x), linalg.New(len(g.rows.members), len(g.cols.members))
	g.visitRowClasses(func(a int, squares []float64) {
		sumSquares(squares, m, g.rows.members[a])
		row := lengths.Row(a)
		for j, b := range g.cols.class {
			row[b] += squares[j]
		}
		for b, square := range row {
			row[b] = math.Sqrt(square)
		}
	})
	return lengths
}

// visitRowClasses visits the classes of rows in parallel, each with scratch space of one value for every column.
func (g *Group) visitRowClasses(visit func(class int, scratch []float64)) {
	classes, cols := len(g.rows.members), len(g.cols.class)
	bands.Map(classes, cols*len(g.rows.class)/classes, func(from, to int) (none struct{}) {
		scratch := make([]float64, cols)
		for class := from; class < to; class++ {
			visit(class, scratch)
		}
		return none
	})
}

// sumSquares sets dst[j] to the sum of squares of the given rows of column j.
func sumSquares(dst []float64, m linalg.Matrix, rows []int) {
	clear(dst)
	for _, i := range rows {
		for j, v := range m.Row(i)[:len(dst)] {
			dst[j] += v * v
		}
	}
}

// scaleRows multiplies the given rows of column j by factors[j].
func scaleRows(m linalg.Matrix, rows []int, factors []float64) {
	for _, i := range rows {
		row := m.Row(i)[:len(factors)]
		for j, factor := range factors {
			row[j] = row[j]*factor + 0 // adding zero turns −0 into 0
		}
	}
}
