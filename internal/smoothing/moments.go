package smoothing

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/statespace"
)

// design evaluates the predictors of a smoothing over the training rows.
type design struct {
	*training
	smoothing *statespace.Smoothing
	phases    []statespace.Phases // of the own smoother, by row
	pooled    linalg.Matrix       // rows × pooled predictors
}

func newDesign(t *training, blocks []statespace.Block) *design {
	d := &design{training: t, smoothing: statespace.NewSmoothing(blocks, t.scales), phases: make([]statespace.Phases, len(t.times))}
	n, own, pooled := len(t.times), d.smoothing.Own, d.smoothing.Pooled
	storage := make(statespace.Phases, n*len(t.periods)*len(cycleRates))
	for row, at := range t.times {
		d.phases[row] = own.ComputePhases(storage, at)
		storage = storage[len(d.phases[row]):]
	}
	totals, counts := make([]float64, n), make([]float64, n)
	for j, scale := range t.scales {
		for row, change := range t.changes.Row(j) {
			if scale > 0 && !math.IsNaN(change) {
				totals[row] += change / scale
				counts[row]++
			}
		}
	}
	d.pooled = linalg.New(n, len(pooled.Blocks))
	state := make([]float64, pooled.Size)
	var phases statespace.Phases
	for row, at := range t.times {
		if at.Position == 0 {
			clear(state)
		}
		phases = pooled.ComputePhases(phases, at)
		copy(d.pooled.Row(row), pooled.GetPredictors(state, phases))
		if counts[row] > 0 {
			pooled.Update(state, phases, totals[row]/counts[row])
		}
	}
	return d
}

// scanSeries calls visit for each row at which series j is a response, with its own predictors.
func (d *design) scanSeries(j int, visit func(row int, own []float64)) {
	smoother, weights := d.smoothing.Own, d.weights.Row(j)
	state := make([]float64, smoother.Size)
	for row, change := range d.changes.Row(j) {
		if d.times[row].Position == 0 {
			clear(state)
		}
		if math.IsNaN(change) {
			continue
		}
		if weights[row] > 0 {
			visit(row, smoother.GetPredictors(state, d.phases[row]))
		}
		smoother.Update(state, d.phases[row], change)
	}
}

// moments are the weighted second moments of one series' predictors and, last, its response, in units of its scale.
type moments struct {
	linalg.Matrix
	rowCount float64 // the weights sum to it
}

// getMinUnexplained bounds a loss from below. A few rows can be fitted exactly by chance, and any exact fit has rounding error.
func (m moments) getMinUnexplained() float64 {
	const roundingShare = 1e-9
	return max(math.Exp(-m.rowCount/2), roundingShare)
}

// getTotal returns the response's sum of squares.
func (m moments) getTotal() float64 { return m.At(m.Rows-1, m.Cols-1) }

// computeLoss returns the share of the response's sum of squares that the weights leave unexplained.
func (m moments) computeLoss(weights []float64) float64 {
	size := len(weights)
	explained := 2 * linalg.Dot(weights, m.Row(size)[:size])
	for k, weight := range weights {
		explained -= weight * linalg.Dot(m.Row(k)[:size], weights)
	}
	if explained == 0 { // the total may be zero too
		return 1
	}
	return max(1-explained/m.getTotal(), m.getMinUnexplained())
}

// computeMoments returns each series' moments under the rows' weights (series × rows).
func (d *design) computeMoments(rowWeights linalg.Matrix) []moments {
	const batchRows = 256
	width := d.smoothing.Weights.Cols + 1
	all := make([]moments, len(d.scales))
	batches := make([]linalg.Matrix, parallel.Workers(len(all)))
	parallel.Do(len(all), func(worker, j int) {
		if batches[worker].Rows == 0 {
			batches[worker] = linalg.New(batchRows, width)
		}
		m, batch, size := moments{Matrix: linalg.New(width, width)}, batches[worker], 0
		changes, weights, weightSum := d.changes.Row(j), rowWeights.Row(j), 0.0
		flush := func() {
			linalg.Syrk(m.Matrix, 1, batch.Slice(0, size, 0, width), 1)
			size = 0
		}
		d.scanSeries(j, func(row int, own []float64) {
			root, dst := math.Sqrt(weights[row]), batch.Row(size)
			floats.ScaleTo(dst[:len(own)], root/d.scales[j], own)
			floats.ScaleTo(dst[len(own):width-1], root, d.pooled.Row(row))
			dst[width-1] = root * changes[row] / d.scales[j]
			m.rowCount++
			weightSum += weights[row]
			if size++; size == batchRows {
				flush()
			}
		})
		if size > 0 {
			flush()
		}
		if weightSum > 0 {
			floats.Scale(m.rowCount/weightSum, m.Data)
		}
		all[j] = m
	})
	return all
}

// computeResiduals returns the one-step errors of the smoothing's weights, series × rows, with NaN where a row is no response.
func (d *design) computeResiduals() linalg.Matrix {
	residuals := linalg.New(d.changes.Rows, d.changes.Cols)
	parallel.Do(residuals.Rows, func(_, j int) {
		dst, changes, weights := residuals.Row(j), d.changes.Row(j), d.smoothing.Weights.Row(j)
		for row := range dst {
			dst[row] = math.NaN()
		}
		d.scanSeries(j, func(row int, own []float64) {
			dst[row] = changes[row] - linalg.Dot(own, weights[:len(own)]) - d.scales[j]*linalg.Dot(d.pooled.Row(row), weights[len(own):])
		})
	})
	return residuals
}
