package network

import (
	"cmp"
	"context"
	"fmt"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/regress"
)

// RollingOptions configure [Analysis.RollSpillover].
type RollingOptions struct {
	SpilloverOptions
	// Length is the number of rows in a window, which includes those that only serve as lags.
	Length int
	Every  int // rows from one window to the next; 0 is 1
	// NoShares keeps only each window's To, From, Net and Total, which take far less memory.
	NoShares bool
	Progress Progress
}

// Check returns a *regress.OptionError if the options are out of range.
func (o RollingOptions) Check() error {
	return cmp.Or(CheckWindows(o.Length, o.Every), o.SpilloverOptions.Check())
}

// CheckWindows returns a *regress.OptionError unless windows of length rows can start at a stride of every rows.
func CheckWindows(length, every int) error {
	switch {
	case length < 2:
		return &option.Error{Field: "Window", Value: length, Constraint: "must be at least 2"}
	case every < 0:
		return &option.Error{Field: "Every", Value: every, Constraint: "must be positive"}
	}
	return nil
}

// Window is the spillover table of a range of rows.
type Window struct {
	Date string // the label of its last row
	*Spillover
}

// WindowGraph is the network of a range of rows.
type WindowGraph struct {
	Date string // the label of its last row
	*Graph
}

// roller divides an analysis into windows, which are in time order and end at the last row.
type roller struct {
	*Analysis
	plan regress.Windows
	ends []int // by window, the table row after it
}

func (a *Analysis) newRoller(ctx context.Context, length, every int) (r *roller, err error) {
	if a.table == nil {
		return nil, errNoData
	}
	r = &roller{Analysis: new(*a)}
	if a.model == nil && a.options.Lags == 0 { // a window supports fewer lags than the whole sample
		if r.table, err = a.buildTable(ctx, length); err != nil {
			return nil, err
		}
	}
	r.plan = regress.Windows{Length: length - r.table.lagCount, Every: max(1, every)}
	if minLength := r.table.lagCount + r.table.fixedCount + 4; length < minLength {
		return nil, &option.Error{Field: "Window", Value: length, Constraint: fmt.Sprintf("is too short: lag order %d needs at least %d rows", r.table.lagCount, minLength)}
	}
	if r.ends = r.plan.Ends(r.table.x.Rows); len(r.ends) == 0 {
		return nil, fmt.Errorf("%w: %d are usable, and a window has %d", errTooFewRows, r.table.x.Rows+r.table.lagCount, length)
	}
	return r, nil
}

func (r *roller) getWindow(k int) *Analysis {
	return r.restrictRows(list.Range(r.ends[k]-r.plan.Length, r.ends[k]))
}

func (r *roller) getDate(k int) string { return r.dataset.panel.Label(r.table.panelRows[r.ends[k]-1]) }

// wrapError names the window of an error that is not nil.
func (r *roller) wrapError(k int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the window that ends at %s: %w", r.getDate(k), err)
}

// fitWindows calls visit, concurrently, with the fit of each window.
func (r *roller) fitWindows(ctx context.Context, visit func(k int, fit *regress.Result) error) error {
	fitAlone := func(k int) error {
		fit, err := r.getWindow(k).getResult(ctx)
		if err == nil {
			err = visit(k, fit)
		}
		return r.wrapError(k, err)
	}
	if r.isErrorCorrection() || r.model == nil && (!r.table.allowsLeastSquares(r.table.lagCount, r.plan.Length) || len(r.table.listCompleteRows()) < r.table.x.Rows) {
		return parallel.Try(ctx, len(r.ends), func(_, k int) error { return fitAlone(k) })
	}
	return regress.Roll(ctx, r.buildDesign(), r.getSettings(r.plan.Length), r.plan, func(k int, fit *regress.Result, err error) error {
		if r.model == nil && isIllPosed(err) { // the default estimator drops a predictor that is constant in the window
			return fitAlone(k)
		}
		if err == nil {
			r.completeRefit(fit)
			err = visit(k, fit)
		}
		return r.wrapError(k, err)
	})
}

// RollSpillover applies the estimator to each window of the data, and decomposes each fit. The windows are in time
// order, and the last ends at the last row. A lambda that was validated grows by the square root of how
// much shorter a window is, as the noise does; one that was requested stays.
//
// It fails as [Analysis.ComputeSpillover] does, without data or with less than a window, or where a window cannot be fitted.
func (a *Analysis) RollSpillover(ctx context.Context, o RollingOptions) ([]Window, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	d, err := a.newDecomposer(o.SpilloverOptions)
	if err != nil {
		return nil, err
	}
	r, err := a.newRoller(ctx, o.Length, o.Every)
	if err != nil {
		return nil, err
	}
	cellCount := float64(4 * len(d.labels))
	if !o.NoShares {
		cellCount += float64(len(d.labels)) * float64(len(d.labels))
	}
	if err := limit.Check(8*cellCount*float64(len(r.ends)*(1+len(d.bands))), fmt.Sprintf("keeping %d spillover tables", len(r.ends))); err != nil {
		return nil, err
	}
	windows, advance := make([]Window, len(r.ends)), o.Progress.newCounter("windows", len(r.ends))
	err = r.fitWindows(ctx, func(k int, fit *regress.Result) error {
		defer advance()
		table, err := d.decomposeVariance(ctx, a.getProcess(fit))
		if err != nil {
			return err
		}
		if o.NoShares {
			table.Shares = nil
			for _, band := range table.Bands {
				band.Shares = nil
			}
		}
		windows[k] = Window{r.getDate(k), table}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return windows, nil
}

// RollNetwork is [Analysis.FindEdges] on windows of length rows, lags included, at a stride of every rows.
// The false discovery rate holds within each window. It fails as [Analysis.RollSpillover] does.
func (a *Analysis) RollNetwork(ctx context.Context, length, every int, o Options) ([]WindowGraph, error) {
	if err := cmp.Or(CheckWindows(length, every), o.Check()); err != nil {
		return nil, err
	}
	r, err := a.newRoller(ctx, length, every)
	if err != nil {
		return nil, err
	}
	if o.MaxCandidates == 0 {
		if err := checkPairMemory(len(a.names), len(r.ends)); err != nil {
			return nil, err
		}
	}
	windows, advance := make([]WindowGraph, len(r.ends)), o.Progress.newCounter("windows", len(r.ends))
	o.Progress = nil
	err = parallel.Try(ctx, len(windows), func(_, k int) error {
		defer advance()
		graph, err := r.getWindow(k).FindEdges(ctx, o)
		windows[k] = WindowGraph{r.getDate(k), graph}
		return r.wrapError(k, err)
	})
	if err != nil {
		return nil, err
	}
	return windows, nil
}
