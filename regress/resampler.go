package regress

import (
	"context"
	"slices"
	"sync"

	"github.com/varfit/varfit/internal/linalg"
)

// Resampler fits one design repeatedly, on rows of the caller's choice. It is safe for concurrent use.
type Resampler struct {
	design   Design
	settings Settings

	// For least squares, the scaled predictors and responses side by side, which spare each fit
	// every pass over its rows but one.
	problem *problem
	table   linalg.Matrix
	buffers sync.Pool
}

// NewResampler prepares to fit the design with the settings. It fails as [Estimate] does.
func NewResampler(ctx context.Context, d Design, s Settings) (*Resampler, error) {
	const maxCells = 1 << 25
	r, width := &Resampler{design: d, settings: s}, 1+d.Predictors()+d.Responses
	if s.Structure.GetDescriptor().Support != FullSupport || s.Lags != d.Lags || d.Weight != nil || width*d.Rows > maxCells {
		return r, nil
	}
	p, err := newCheckedProblem(ctx, d, s)
	if err != nil || p.hasMissingResponses() || slices.ContainsFunc(p.x, func(x scaling) bool { return x.observedCount < d.Rows }) {
		return r, err
	}
	r.problem, r.table = p, linalg.New(d.Rows, width)
	r.buffers.New = func() any { return new([]float64) }
	m, raw := p.countPredictors(d.Lags), make([]float64, d.Responses)
	for i := range d.Rows {
		p.readScaledRow(i, r.table.Row(i)[:m], r.table.Row(i)[m:], raw)
	}
	return r, nil
}

// Estimate is [Estimate] on the design's given rows, which may repeat. Only the result's coefficients
// and covariance are sure to be set.
func (r *Resampler) Estimate(ctx context.Context, rows []int) (*Result, error) {
	if r.problem != nil {
		if result := r.solveFromProducts(r.sumProducts(rows), len(rows)); result != nil {
			return result, nil
		}
	}
	return Estimate(ctx, r.selectRows(rows), r.settings)
}

// selectRows returns the design of the given rows, with weights that again average 1.
func (r *Resampler) selectRows(rows []int) Design {
	d := r.design.Resample(rows)
	if weight, sum := d.Weight, 0.0; weight != nil {
		for i := range rows {
			sum += weight(i)
		}
		d.Weight = func(i int) float64 { return weight(i) * float64(len(rows)) / sum }
	}
	return d
}

// sumProducts returns the sums of products of the table's columns over the given rows.
func (r *Resampler) sumProducts(rows []int) linalg.Matrix {
	const blockRowCount = 256
	width, buffer := r.table.Cols, r.buffers.Get().(*[]float64)
	defer r.buffers.Put(buffer)
	sums := linalg.New(width, width)
	for block := range slices.Chunk(rows, blockRowCount) {
		*buffer = (*buffer)[:0]
		for _, i := range block {
			*buffer = append(*buffer, r.table.Row(i)...)
		}
		linalg.Syrk(sums, 1, linalg.Matrix{Rows: len(block), Cols: width, Stride: width, Data: *buffer}, 1)
	}
	return sums
}

// solveFromProducts reads least squares off the Cholesky factor of the sums, which it overwrites. It returns
// nil where they are nearly singular, and so need the iterative refinement of a full fit.
func (r *Resampler) solveFromProducts(sums linalg.Matrix, rows int) *Result {
	const minPivot = 1e-6
	p, width := r.problem, sums.Rows
	m := p.countPredictors(p.Lags)
	if rows < width || linalg.Cholesky(sums, minPivot) != nil {
		return nil
	}
	gamma, covariance := sums.Slice(0, m, m, width), linalg.New(width-m, width-m)
	linalg.SolveUpper(sums.Slice(0, m, 0, m), gamma)
	linalg.Syrk(covariance, 1/float64(rows-m), sums.Slice(m, width, m, width), 0)
	result := &Result{Coefficients: p.unscaleCoefficients(estimate{columns: toColumns(gamma)}), Settings: r.settings, Rows: rows}
	for i, y := range p.y {
		for j, v := range covariance.Row(i)[:i+1] {
			result.Innovations.Lower = append(result.Innovations.Lower, v*y.getScale()*p.y[j].getScale())
		}
	}
	return result
}
