package regress

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
)

// problem is a design with its columns centered and, unless plain, scaled. Its predictors are
// numbered from a leading column of ones, which lets every fold have its own intercept.
type problem struct {
	Design
	plain     bool
	x, y      []scaling
	responses []int // the design's responses that are equations here: all, or a sample to tune on
}

// scaling takes a variable to (value − mean)·inverseScale. A constant one has inverseScale 0.
type scaling struct {
	mean, standardDeviation float64
	inverseScale            float64
	observedCount           int
}

// rowRange is the rows [start, end).
type rowRange struct{ start, end int }

func (r rowRange) countRows() int { return r.end - r.start }

const (
	// The range of standard deviations whose squares and products neither overflow nor underflow.
	minScale, maxScale = 1e-100, 1e100
	// A variable is constant if its standard deviation is below this share of its mean: differencing a long linear trend leaves such rounding error.
	constantTolerance = 1e-13
	// An error scale is at least this share of the response's standard deviation, so that an almost exact fit does not dominate.
	minErrorShare = 1e-3
)

func newProblem(ctx context.Context, d Design, plain bool) (*problem, error) {
	columns, err := computeScalings(ctx, d)
	if err != nil {
		return nil, err
	}
	p := &problem{Design: d, plain: plain, x: columns[:d.Predictors()], y: columns[d.Predictors():]}
	for k := range columns {
		c := &columns[k]
		if c.standardDeviation > maxScale || c.standardDeviation > 0 && c.standardDeviation < minScale || math.IsNaN(c.standardDeviation) {
			return nil, fmt.Errorf("values are too large or too small to square (a standard deviation of %.3g); rescale them", c.standardDeviation)
		}
		if c.standardDeviation <= constantTolerance*math.Abs(c.mean) {
			continue
		}
		switch j := k - len(p.x); {
		case plain:
			c.inverseScale = 1
		case j < 0:
			c.inverseScale = 1 / c.standardDeviation
		default:
			errorScale := c.standardDeviation
			if d.ErrorScale != nil {
				errorScale = max(d.ErrorScale[j], minErrorShare*errorScale)
			}
			// The standard deviation of an equation's gradient grows with the square root of its number of rows.
			c.inverseScale = 1 / (errorScale * math.Sqrt(float64(c.observedCount)/float64(d.Rows)))
		}
	}
	p.responses = list.Range(0, d.Responses)
	return p, nil
}

// computeScalings returns the mean and standard deviation of each predictor, then of each response.
func computeScalings(ctx context.Context, d Design) ([]scaling, error) {
	const chunkCount = 4
	m, width := d.Predictors(), d.Predictors()+d.Responses
	var parts [chunkCount][]runningSums
	err := parallel.Try(ctx, chunkCount, func(_, k int) error {
		row, sums := make([]float64, width), make([]runningSums, width)
		for i := d.Rows * k / chunkCount; i < d.Rows*(k+1)/chunkCount; i++ {
			d.Row(i, row[:m], row[m:])
			for c, v := range row {
				sums[c].add(v)
			}
		}
		parts[k] = sums
		return nil
	})
	if err != nil {
		return nil, err
	}
	columns := make([]scaling, width)
	for c := range columns {
		var total runningSums
		for _, sums := range parts {
			total.merge(sums[c])
		}
		if n := total.count; n > 0 {
			shift := total.sum / n
			columns[c] = scaling{mean: total.origin + shift, standardDeviation: math.Sqrt(max(0, total.squares/n-shift*shift)), observedCount: int(n)}
		}
	}
	return columns, nil
}

// runningSums accumulates about the first value, which avoids cancellation under a large mean.
type runningSums struct{ origin, count, sum, squares float64 }

func (r *runningSums) add(v float64) {
	if math.IsNaN(v) {
		return
	}
	if r.count == 0 {
		r.origin = v
	}
	v -= r.origin
	r.count, r.sum, r.squares = r.count+1, r.sum+v, r.squares+v*v
}

func (r *runningSums) merge(other runningSums) {
	if r.count == 0 {
		*r = other
	} else if other.count > 0 {
		shift := other.origin - r.origin
		r.squares += other.squares + shift*(2*other.sum+shift*other.count)
		r.count, r.sum = r.count+other.count, r.sum+other.sum+shift*other.count
	}
}

// countPredictors returns the number of predictors, including the intercept, at a lag order.
func (p *problem) countPredictors(lags int) int { return 1 + p.Fixed + p.Sources*lags }

// getResponseScaling returns the scaling of equation j.
func (p *problem) getResponseScaling(j int) scaling { return p.y[p.responses[j]] }

// locatePredictor returns the source and the lag, from 1, of predictor i. The lag of an unpenalized term is 0.
func (p *problem) locatePredictor(i int) (source, lag int) {
	offset := i - p.countPredictors(0)
	if offset < 0 {
		return -1, 0
	}
	return offset % p.Sources, 1 + offset/p.Sources
}

// sampleEquations returns the problem on at most count of its equations.
func (p *problem) sampleEquations(count int) *problem {
	if len(p.responses) <= count {
		return p
	}
	return p.selectEquations(p.sampleByPredictability(count))
}

// sampleByPredictability returns count equations at evenly spaced quantiles of predictability, which does not
// depend on the order or the units of the columns.
func (p *problem) sampleByPredictability(count int) (equations []int) {
	ranked := list.Range(0, len(p.responses))
	if p.ErrorScale != nil {
		getErrorShare := func(j int) float64 { return p.ErrorScale[p.responses[j]] / p.getResponseScaling(j).standardDeviation }
		slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(getErrorShare(a), getErrorShare(b)) })
	}
	for k := range count {
		equations = append(equations, ranked[(2*k+1)*len(ranked)/(2*count)])
	}
	return equations
}

func (p *problem) selectEquations(equations []int) *problem {
	selected := *p
	selected.responses = list.Pick(p.responses, equations)
	return &selected
}

// Rows are weighted for fitting, and not for measuring errors.
const (
	forFitting   = true
	forMeasuring = false
)

// visitBlocks calls visit with the scaled predictors and responses of the ranges, a block of rows at a
// time. Missing predictors are zero and missing responses NaN. visit may change the blocks.
func (p *problem) visitBlocks(ctx context.Context, ranges []rowRange, weighted bool, visit func(x, y linalg.Matrix)) error {
	m, d := p.countPredictors(p.Lags), len(p.responses)
	const blockCells, minBlockRows, maxBlockRows = 1 << 19, 128, 512 // a block stays in cache, and is tall enough for Gemm
	blockRowCount := min(p.Rows, max(blockCells/(m+p.Responses), minBlockRows), maxBlockRows)
	x, y := linalg.New(blockRowCount, m), linalg.New(blockRowCount, d)
	const rowsPerTask = 32
	raw := linalg.New(parallel.Workers(blockRowCount), p.Responses)
	for _, s := range ranges {
		for from := s.start; from < s.end; from += blockRowCount {
			rows := min(blockRowCount, s.end-from)
			err := parallel.Try(ctx, (rows+rowsPerTask-1)/rowsPerTask, func(worker, task int) error {
				for i := task * rowsPerTask; i < min(rows, (task+1)*rowsPerTask); i++ {
					p.readScaledRow(from+i, x.Row(i), y.Row(i), raw.Row(worker))
					if weighted && p.Weight != nil {
						root := math.Sqrt(p.Weight(from + i))
						floats.Scale(root, x.Row(i))
						floats.Scale(root, y.Row(i))
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
			visit(x.Slice(0, rows, 0, m), y.Slice(0, rows, 0, d))
		}
	}
	return nil
}

func (p *problem) readScaledRow(i int, x, y, raw []float64) {
	x[0], x = 1, x[1:][:len(p.x)]
	p.Row(i, x, raw)
	for k, v := range x {
		x[k] = (v - p.x[k].mean) * p.x[k].inverseScale
		if math.IsNaN(v) {
			x[k] = 0
		}
	}
	for k, j := range p.responses {
		y[k] = (raw[j] - p.y[j].mean) * p.y[j].inverseScale
	}
}

// variables is a range of the data, stored with one variable in each row.
type variables struct{ x, y linalg.Matrix }

func (p *problem) readVariables(ctx context.Context, weighted bool, ranges ...rowRange) (variables, error) {
	n, offset := countRows(ranges), 0
	v := variables{linalg.New(p.countPredictors(p.Lags), n), linalg.New(len(p.responses), n)}
	err := p.visitBlocks(ctx, ranges, weighted, func(x, y linalg.Matrix) {
		linalg.Transpose(v.x.Slice(0, v.x.Rows, offset, offset+x.Rows), x)
		linalg.Transpose(v.y.Slice(0, v.y.Rows, offset, offset+x.Rows), y)
		offset += x.Rows
	})
	return v, err
}

func countRows(ranges []rowRange) (n int) {
	for _, s := range ranges {
		n += s.countRows()
	}
	return n
}
