package regress

import (
	"context"
	"slices"

	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/solve"
)

// Windows are ranges of Length consecutive rows, whose starts are Every rows apart. The last ends at the last row.
type Windows struct{ Length, Every int }

// Ends returns, in order, the row after each window. There are none unless Length and Every are positive.
func (w Windows) Ends(rows int) (ends []int) {
	for end := rows; end >= w.Length && w.Length > 0 && w.Every > 0; end -= w.Every {
		ends = append(ends, end)
	}
	slices.Reverse(ends)
	return ends
}

// Roll calls visit with what [Resampler.Estimate] returns for each window of the design, numbered as
// [Windows.Ends] has them. Visits run concurrently, and the first error that one returns ends the
// work. The lasso starts from its solution on the previous window.
func Roll(ctx context.Context, d Design, s Settings, w Windows, visit func(window int, r *Result, err error) error) error {
	const windowsPerTask = 16 // windows that follow one cold start, whatever the number of threads
	resampler, err := NewResampler(ctx, d, s)
	if err != nil {
		return err
	}
	ends, all := w.Ends(d.Rows), make([]int, d.Rows)
	for i := range all {
		all[i] = i
	}
	return parallel.Try(ctx, (len(ends)+windowsPerTask-1)/windowsPerTask, func(_, task int) error {
		var start warmStart
		for k := task * windowsPerTask; k < min(len(ends), (task+1)*windowsPerTask); k++ {
			r, err := start.fit(ctx, resampler, all[ends[k]-w.Length:ends[k]])
			if err := visit(k, r, err); err != nil {
				return err
			}
		}
		return nil
	})
}

// warmStart is the lasso's solution on the previous window.
type warmStart struct{ columns []solve.Column }

func (w *warmStart) fit(ctx context.Context, resampler *Resampler, rows []int) (*Result, error) {
	s := resampler.settings
	if s.Lags == 0 || !s.usesLasso() || s.PGD {
		return resampler.Estimate(ctx, rows)
	}
	p, err := newCheckedProblem(ctx, resampler.selectRows(rows), s)
	if err != nil {
		return nil, err
	}
	f, err := p.newFullFold(ctx)
	if err != nil {
		return nil, err
	}
	e, err := f.fitLasso(ctx, s, f.getLosses(s.Lags), w.columns)
	if err != nil {
		return nil, err
	}
	w.columns = e.columns
	return p.newResult(ctx, s, e)
}
