package varfit

import (
	"context"
	"fmt"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// CheckStable fails unless the model is a stable VAR of lags, which has a stationary distribution.
func (m *Model) CheckStable() error {
	if m.smoothing != nil {
		return option.Errorf("the model has smoothing states, so it has no stationary distribution; fit it with %s or %s", option.Name("NoSmoothing"), option.Name("Lags"))
	}
	if !(m.SpectralRadius < 1) {
		return fmt.Errorf("the model is not stable (its spectral radius is %.4f), so it has no stationary distribution", m.SpectralRadius)
	}
	return nil
}

// countCalendarBytes returns about the memory that Simulate needs for the date of a row.
func (m *Model) countCalendarBytes() int {
	const bytesPerStep = 250
	if m.smoothing == nil {
		return 0
	}
	return bytesPerStep
}

// Simulate draws rows of the transformed series, with any exogenous, trend and seasonal terms at their
// means. A VAR of lags draws from its stationary distribution, and fails unless it is stable. A model
// with smoothing states continues from its origin.
func (m *Model) Simulate(ctx context.Context, rows int, seed uint64) (*panel.Panel, error) {
	if rows < 1 {
		return nil, &OptionError{Field: "Rows", Value: rows, Constraint: "must be at least 1"}
	}
	if err := limit.Check(float64(rows)*float64(8*len(m.Series)+m.countCalendarBytes()), "the simulated series"); err != nil {
		return nil, err
	}
	filter := m.buildFilter()
	state, burnInCount := filter.NewState(), m.Lags()+statespace.ComputeBurnIn(m.SpectralRadius)
	clear(state.Inactive)
	getTime := func(int) statespace.Time { return statespace.Time{} } // the terms are at their means
	if m.smoothing != nil {
		times := m.Origin.locateSteps(m.listSteps(&m.Origin, rows))
		state, burnInCount, getTime = m.computeState(filter, &m.Origin).State, 0, func(row int) statespace.Time { return times[row] }
	} else if err := m.CheckStable(); err != nil {
		return nil, err
	}
	values, err := filter.Simulate(ctx, state, getTime, burnInCount, rows, seed)
	if err != nil {
		return nil, err
	}
	return panel.New(values.Dense(), m.Names())
}
