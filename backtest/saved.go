package backtest

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

// RunModel backtests a fitted model on data that has its series. It ignores o.Fit, and fails as [Run] does.
//
// If the data goes on after the model's last row, the model forecasts those new rows as it is, and
// Last defaults to them, or to half of the data if that is less. A model is never scored on rows
// that it may have seen: it is fitted again before them, with the options that it saved.
func RunModel(ctx context.Context, m *varfit.Model, p *panel.Panel, o Options) (*Result, error) {
	o.Fit = m.Options
	if p != nil && p.Values != nil {
		names := slices.Concat(m.Names(), m.ListLowerFrequency(), m.Exogenous)
		var err error
		if p, err = p.Select(names); err != nil {
			return nil, fmt.Errorf("the data does not match the model: %w", err)
		}
		p.Names = names // as the model spells them
	}
	job, err := newJob(p, o)
	if err != nil {
		return nil, err
	}
	rows := job.listObservedRows()
	laterCount := job.countLaterRows(m, rows)
	switch {
	case laterCount == 0 || o.Last > laterCount:
		job.notes = append(job.notes, "the rows to forecast are not known to follow the model's own, so it is fitted again on those before them")
	case o.Last == 0:
		job.Model, job.Options.Last = m, min(laterCount, len(rows)/2)
	default:
		job.Model = m
	}
	return job.computeResult(ctx)
}

// countLaterRows returns how many of the rows certainly follow the model's last training row. It finds
// that row by its date, or without dates by its values. A trend or a cycle then counts rows, so the
// data must also start where the model's did.
func (j *Job) countLaterRows(m *varfit.Model, rows []int) int {
	end, err := time.Parse(time.RFC3339Nano, m.Origin.Clock.Time)
	if err == nil && j.Data.Index.Times != nil && j.Data.Runs == nil {
		return len(rows) - sort.Search(len(rows), func(k int) bool { return j.Data.Index.Times[rows[k]].After(end) })
	}
	for k, row := range slices.Backward(rows) {
		if !isLastTrainingRow(m, j.Data.Values.RawRowView(row)) {
			continue
		}
		if start, _ := j.findRun(row); (m.Terms.Trend || m.Terms.Season > 0) && row-start != m.Origin.Position {
			return 0
		}
		return len(rows) - 1 - k
	}
	return 0
}

// isLastTrainingRow reports whether a row has the values of the last that a model was fitted to.
func isLastTrainingRow(m *varfit.Model, row []float64) bool {
	for j, missing := range m.Origin.Missing {
		if missing == 0 && row[j] != m.Origin.Levels[j][0] {
			return false
		}
	}
	return slices.Contains(m.Origin.Missing, 0)
}
