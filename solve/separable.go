package solve

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
)

// Separable is a Loss that is a sum over equations, one for each response, so that each can be
// solved on its own. *Moments and *Data are the two.
type Separable interface {
	Loss
	// SubtractLowRank returns the loss of what remains after a low-rank part: Γ ↦ f(Γ + left·rightᵀ),
	// where left is predictors × r and right is responses × r.
	SubtractLowRank(left, right *mat.Dense) Separable

	// buildForm returns the loss with the given predictors, by equation, partialled out.
	buildForm(unpenalized unpenalizedSets) quadraticForm
	// computePartialGradients returns each equation's negative gradient at its column, for its listed predictors.
	computePartialGradients(columns []Column, predictors [][]int32) [][]float64
	// getLassoBatchSize returns how many of count equations should have their gradients computed together.
	getLassoBatchSize(count int) int
	// gatherGramRow sets dst[k] to the mean product of predictors i and others[k] over the rows that equation id observes.
	gatherGramRow(dst []float64, id int, i int32, others []int32, s *scratch)
	// evaluateEquations updates each equation's negative gradient, loss and baseline at its coefficients.
	evaluateEquations(equations []*equation, s *scratch)
}

// scratch is one worker's reusable memory.
type scratch struct {
	short, long []float64
	rows        []int32
	single      []float32

	crossStrip linalg.Matrix // neighboring equations' cross moments, one equation a row
	stripStart int           // the first of those equations
}

// resize returns buffer with length n and arbitrary contents, reallocating only to grow.
func resize[T float32 | float64 | int32](buffer *[]T, n int) []T {
	const maxSpare = 1 << 20 // entries reserved for later growth
	if cap(*buffer) < n {
		*buffer = make([]T, n, n+min(n/2, maxSpare))
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// negate returns −values in the scratch space.
func (s *scratch) negate(values []float64) []float64 {
	out := resize(&s.short, len(values))
	for k, v := range values {
		out[k] = -v
	}
	return out
}

// One equation at a time keeps its working set in cache.
func (m *Moments) getLassoBatchSize(int) int { return 1 }

func (m *Moments) gatherGramRow(dst []float64, _ int, i int32, others []int32, _ *scratch) {
	gatherEntries(dst, m.gram.Row(int(i)), others)
}

// getCrossColumn returns equation j's cross moments. It transposes the columns that share a cache line together.
func (m *Moments) getCrossColumn(j int, s *scratch) []float64 {
	const stripWidth = 8
	if j < s.stripStart || j >= s.stripStart+s.crossStrip.Rows {
		s.stripStart = j - j%stripWidth
		s.crossStrip = reshape(&s.crossStrip.Data, min(stripWidth, m.cross.Cols-s.stripStart), m.cross.Rows)
		linalg.Transpose(s.crossStrip, m.cross.Slice(0, m.cross.Rows, s.stripStart, s.stripStart+s.crossStrip.Rows))
	}
	return s.crossStrip.Row(j - s.stripStart)
}

func (m *Moments) evaluateEquations(equations []*equation, s *scratch) {
	for _, e := range equations {
		isFirst := len(e.cross) == 0
		if isFirst {
			e.cross, e.baseline = append(e.cross, m.getCrossColumn(e.id, s)...), m.meanSquares[e.id]/2
		}
		if isFirst || e.single == nil || e.usesNewton || !e.single.updateGradient(e) {
			copy(e.gradient, e.cross)
			linalg.AddRows(e.gradient, m.gram, e.index, s.negate(e.value))
			e.gradientError = 0
		}
		if e.single != nil {
			e.evaluated = append(e.evaluated[:0], e.value...)
		}
		explained, value, cross, gradient := 0.0, e.value[:len(e.index)], e.cross, e.gradient
		for k, i := range e.index {
			explained += value[k] * (cross[i] + gradient[i])
		}
		e.loss = max(0, e.baseline-explained/2)
	}
}

func (m *Moments) computePartialGradients(columns []Column, predictors [][]int32) [][]float64 {
	gradients := make([][]float64, len(columns))
	bands.Each(len(columns), m.gram.Rows, func(j int) {
		gradients[j] = list.Map(predictors[j], func(i int32) float64 { return m.cross.At(int(i), j) - columns[j].dot(m.gram.Row(int(i))) })
	})
	return gradients
}

// SubtractLowRank implements Separable.
func (m *Moments) SubtractLowRank(left, right *mat.Dense) Separable {
	u, v := linalg.From(left), linalg.From(right)
	gramU := linalg.Mul(m.gram, u)
	rest := &Moments{gram: m.gram, cross: m.cross.Clone(), meanSquares: make([]float64, len(m.meanSquares))}
	linalg.Gemm(rest.cross, -1, gramU, false, v, true, 1)
	before, after := linalg.MulTN(m.cross, u), linalg.MulTN(rest.cross, u)
	for j, meanSquares := range m.meanSquares {
		rest.meanSquares[j] = max(0, meanSquares-linalg.Dot(v.Row(j), before.Row(j))-linalg.Dot(v.Row(j), after.Row(j)))
	}
	return rest
}

// Many equations at a time turn their gradients into one matrix product.
func (d *Data) getLassoBatchSize(count int) int { return min(max(count/4, 8), 96) }

func (d *Data) gatherGramRow(dst []float64, id int, i int32, others []int32, s *scratch) {
	observed, n := resize(&s.short, d.xt.Cols), float64(d.xt.Cols)
	copy(observed, d.xt.Row(int(i)))
	for t, y := range d.yt.Row(id) {
		if math.IsNaN(y) {
			observed[t] = 0
		}
	}
	for k, other := range others {
		dst[k] = linalg.Dot(observed, d.xt.Row(int(other))) / n
	}
}

func (d *Data) evaluateEquations(equations []*equation, s *scratch) {
	count, m, n := len(equations), d.xt.Rows, d.xt.Cols
	memory := resize(&s.long, count*(n+m))
	residuals := linalg.Matrix{Rows: count, Cols: n, Stride: n, Data: memory[:count*n]}
	gradients := linalg.Matrix{Rows: count, Cols: m, Stride: m, Data: memory[count*n:]}
	for k, e := range equations {
		residual := residuals.Row(k)
		squares := d.computeResidual(residual, e.id, Column{e.index, e.value}, s)
		e.baseline, e.loss = squares/float64(2*n), linalg.Dot(residual, residual)/float64(2*n)
	}
	linalg.Gemm(gradients, 1/float64(n), residuals, false, d.xt, true, 0)
	for k, e := range equations {
		copy(e.gradient, gradients.Row(k))
	}
}

func (d *Data) computePartialGradients(columns []Column, predictors [][]int32) [][]float64 {
	coefficients := linalg.IndexedRows{Rows: len(columns), Cols: d.xt.Rows, GetRow: func(j int) ([]int32, []float64) {
		return columns[j].Index, columns[j].Value
	}}
	if coefficients.IsDense() {
		remainder := coefficients.Multiply(d.xt)
		linalg.Scale(-1, remainder.Data)
		addScaled(remainder, remainder, 1, d.yt)
		d, columns = &Data{xt: d.xt, yt: remainder}, make([]Column, len(columns))
	}
	gradients, rowCount := make([][]float64, len(columns)), d.yt.Cols
	bands.Map(len(columns), rowCount, func(from, to int) (none struct{}) {
		var s scratch
		residual := make([]float64, rowCount)
		for j := from; j < to; j++ {
			d.computeResidual(residual, j, columns[j], &s)
			gradients[j] = list.Map(predictors[j], func(i int32) float64 { return linalg.Dot(residual, d.xt.Row(int(i))) / float64(rowCount) })
		}
		return none
	})
	return gradients
}

// computeResidual sets dst to equation j's residual at column, which is zero where the response is missing.
// It returns the observed responses' sum of squares.
func (d *Data) computeResidual(dst []float64, j int, column Column, s *scratch) (sumOfSquares float64) {
	y := d.yt.Row(j)
	copy(dst, y)
	linalg.AddRows(dst, d.xt, column.Index, s.negate(column.Value))
	for t, v := range y {
		if math.IsNaN(v) {
			dst[t] = 0
		} else {
			sumOfSquares += v * v
		}
	}
	return sumOfSquares
}

// SubtractLowRank implements Separable.
func (d *Data) SubtractLowRank(left, right *mat.Dense) Separable {
	rest := &Data{xt: d.xt, yt: d.yt.Clone()}
	linalg.Gemm(rest.yt, -1, linalg.From(right), false, linalg.MulTN(linalg.From(left), d.xt), false, 1)
	return rest
}
