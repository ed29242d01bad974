// Package rpca is robust principal component analysis: it splits a matrix into a low-rank part,
// sparse outliers and noise, and imputes its missing entries.
//
// [Decompose] needs no rank and no radii. [AltPGD] is the estimator of Lv, Cui and Liu (2021),
// Corollary 2, and [CrossValidate] chooses its radii. NaN marks a missing entry everywhere.
package rpca

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/solve"
)

// Method selects the estimator of the two parts.
type Method int

const (
	// Auto finds the rank, the noise level and the outliers together. It is exact on a low-rank matrix
	// without noise, and otherwise validates its regularization on held-out entries.
	Auto Method = iota
	// GivenRadii is AltPGD within Options.Radii.
	GivenRadii
	// PilotRadii is AltPGD with the norms of Auto's parts as its radii.
	PilotRadii
	// ValidatedRadii is AltPGD with the radii that best predict held-out entries.
	ValidatedRadii
)

// The range of Options.Threshold.
const minThreshold, maxThreshold = 1, 1e12

// Options configures [Decompose] and [Covariance]. The zero value is the recommended default.
type Options struct {
	Method Method
	// Threshold is the absolute score above which Auto puts an entry in the sparse part, from 1 to 1e12.
	// It does not change the low-rank part. Zero selects 4 to 6, by the matrix's size.
	Threshold float64
	Radii     Radii         // for GivenRadii
	Solver    solve.Options // for AltPGD
	Seed      uint64        // selects the held-out entries
	// Progress, if not nil, is called after each step. The total is an estimate.
	Progress func(stage string, done, total int)
}

// Result is a matrix's two parts, each of its shape.
type Result struct {
	Low        *mat.Dense   // imputes the missing entries, but is NaN in a row or column with no observed entry
	Sparse     *mat.Dense   // zero at missing entries
	Factors    norm.Factors // of Low; empty at rank zero
	Outliers   int          // nonzero entries of Sparse
	Missing    int          // entries that were NaN
	Noise      float64      // root mean square of what neither part explains
	Radii      Radii        // those that AltPGD used; for Auto, the norms of the parts
	Iterations int

	// Threshold is the absolute score above which an entry is in Sparse. It is zero for AltPGD.
	Threshold float64
	// Regularization is the factor model's validated noise variance, relative to each column's
	// leave-one-out residual variance. It is zero if another estimator gave the parts.
	Regularization float64
	// Predictability is the share of each column's variance that the other columns predict (R²), without
	// the outliers. It is NaN for an empty column, and nil for AltPGD and for a covariance.
	Predictability []float64

	getScore func(row, column int) float64 // defined where Sparse is nonzero
}

// Rank returns the rank of the low-rank part.
func (r *Result) Rank() int { return len(r.Factors.Values) }

// GetScore returns an outlier's standardized score: its signed distance from the value that the other
// entries predict, in standard deviations of that prediction's error. It is zero where Sparse is.
// row and column must be within the matrix.
func (r *Result) GetScore(row, column int) float64 {
	if r.Sparse.At(row, column) == 0 {
		return 0
	}
	return r.getScore(row, column)
}

// FindUncheckedColumns returns the indexes of the columns whose Predictability is below one half.
// The other columns cannot check them, so an outlier there is found only if it is extreme for the column itself.
func (r *Result) FindUncheckedColumns() (indexes []int) {
	const minPredictability = 0.5
	for j, share := range r.Predictability {
		if share < minPredictability {
			indexes = append(indexes, j)
		}
	}
	return indexes
}

// Decompose splits y, which it does not change. It fails if y is empty, has an infinite entry or
// has no observed one, if an option is invalid, if dense outliers leave rows or columns of an exactly
// low-rank matrix undetermined, if AltPGD does not converge, and when ctx ends.
func Decompose(ctx context.Context, y *mat.Dense, o Options) (*Result, error) {
	p, err := newProblem(linalg.From(y))
	if err != nil {
		return nil, err
	}
	nonempty := findSupport(p.y)
	if nonempty.isFull() {
		return p.solve(ctx, o)
	}
	p.y = nonempty.gatherMatrix(p.y)
	result, err := p.solve(ctx, o)
	if err != nil {
		return nil, err
	}
	nonempty.scatterResult(result)
	return result, nil
}

// Validate returns an error if the options are out of range or contradict each other.
func (o Options) Validate() error {
	switch {
	case o.Method < Auto || o.Method > ValidatedRadii:
		return &option.Error{Field: "Method", Value: o.Method, Constraint: "must be Auto, GivenRadii, PilotRadii or ValidatedRadii"}
	case o.Method != GivenRadii && o.Radii != (Radii{}):
		return &option.Error{Field: "Method", Value: o.Method, Constraint: "must be GivenRadii if {Radii} is set"}
	case o.Threshold == 0:
		return nil
	case o.Method != Auto:
		return &option.Error{Field: "Threshold", Constraint: "applies only to the default {Method}"}
	case !(o.Threshold >= minThreshold && o.Threshold <= maxThreshold):
		return &option.Error{Field: "Threshold", Value: o.Threshold, Constraint: fmt.Sprintf("must be between %d and %g", minThreshold, maxThreshold)}
	}
	return nil
}

// problem is a matrix to split.
type problem struct {
	y           linalg.Matrix
	maxAbsolute float64 // of the entries
	samples     int     // the observations behind y if it is a covariance matrix, and otherwise zero
}

func (p problem) isCovariance() bool { return p.samples > 0 }

func (p problem) solve(ctx context.Context, o Options) (*Result, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if o.Method != Auto && p.maxAbsolute != 0 && (p.maxAbsolute < 1e-100 || p.maxAbsolute > 1e100) {
		return nil, fmt.Errorf("AltPGD cannot square entries of size %.3g: rescale the matrix", p.maxAbsolute)
	}
	if o.Progress == nil {
		o.Progress = func(string, int, int) {}
	}
	if o.Method == GivenRadii {
		return p.altPGD(ctx, o.Radii, o.Solver, nil)
	}
	s := &selector{ctx: ctx, problem: p, options: o}
	estimate := s.decomposeWithFaults
	if p.isCovariance() {
		estimate = s.factorizeCovariance
	}
	pilot, err := estimate()
	if err != nil || o.Method == Auto {
		return pilot, err
	}
	radii := pilot.Radii
	if o.Method == ValidatedRadii {
		radii, err = p.crossValidate(ctx, radii, pilot, o)
		if err != nil {
			return nil, err
		}
	}
	return p.altPGD(ctx, radii, o.Solver, pilot)
}

// newProblem checks that y has an observed entry and no infinite one.
func newProblem(y linalg.Matrix) (problem, error) {
	if y.Rows == 0 || y.Cols == 0 {
		return problem{}, errors.New("the matrix is empty")
	}
	weights := newOnes(y.Cols).Data
	maxAbsolute := bands.Max(y.Rows, y.Cols, func(i int) float64 { return linalg.MaxAbsProduct(y.Row(i), weights) })
	if maxAbsolute > 0 && maxAbsolute <= math.MaxFloat64 {
		return problem{y: y, maxAbsolute: maxAbsolute}, nil
	}
	for i := range y.Rows {
		if j := slices.IndexFunc(y.Row(i), func(v float64) bool { return math.IsInf(v, 0) }); j >= 0 {
			return problem{}, fmt.Errorf("row %d, column %d is infinite", i+1, j+1)
		}
	}
	if countObserved(y) == 0 {
		return problem{}, errors.New("every entry is missing")
	}
	return problem{y: y}, nil
}
