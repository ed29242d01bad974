package varfit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/panel"
)

// separateLowerFrequency returns p without its lower-frequency series, and sets the job's targets to those.
func (j *job) separateLowerFrequency(p *panel.Panel) (*panel.Panel, error) {
	if j.options.Regression.Plain {
		return p, nil
	}
	regular, _ := p.Regular()
	targets := bridge.FindTargets(regular)
	for _, target := range targets {
		if slices.Contains(j.exogenous, target.Name) {
			return nil, fmt.Errorf("the exogenous series %s has a lower frequency than the rows; give it a value in every row", target.Name)
		}
	}
	if len(targets) == 0 || len(targets) >= len(p.Names)-len(j.exogenous) {
		return p, nil
	}
	names := list.Map(targets, func(t bridge.Target) string { return t.Name })
	j.targets, j.options.Transforms = targets, maps.Clone(j.options.Transforms)
	for k := range targets {
		if j.options.Transform != panel.Auto {
			targets[k].Transform = j.options.Transform
		}
	}
	for name, transform := range j.options.Transforms {
		if found, err := panel.Find(names, []string{name}); err == nil {
			targets[found[0]].Transform = transform
			delete(j.options.Transforms, name)
		}
	}
	return p.Select(slices.DeleteFunc(slices.Clone(p.Names), func(name string) bool { return slices.Contains(names, name) }))
}

// fitDerived fits the series whose forecasts follow from the others': linear identities and lower-frequency series.
func (m *Model) fitDerived(ctx context.Context, j *job, p *panel.Panel) (err error) {
	names := m.Names()
	if !m.Settings.Plain {
		m.identities = preprocess.FindIdentities(linalg.From(j.source.Panel.Values))
	}
	if len(m.identities) > 0 {
		derived := list.Map(m.identities, func(i preprocess.Identity) string { return names[i.Series] })
		m.Notes = append(m.Notes, "forecast as sums or differences of other series: "+panel.List(derived))
	}
	if j.targets == nil {
		return nil
	}
	regular, _ := p.Regular()
	indicators, err := regular.Select(names)
	if err != nil {
		return err
	}
	if m.bridges, err = bridge.Fit(ctx, indicators, j.targets); err != nil {
		return err
	}
	m.Notes = append(m.Notes, "of lower frequency, and forecast by bridge equations: "+panel.List(m.ListLowerFrequency()))
	return nil
}

// ListLowerFrequency returns the names of the series that have a lower frequency than the data's rows.
// They are forecast from the series of [Model.Names] by bridge equations, and do not enter the process.
func (m *Model) ListLowerFrequency() []string {
	if m.bridges == nil {
		return nil
	}
	return list.Map(m.bridges.Equations, func(e bridge.Equation) string { return e.Name })
}

// listForecastNames returns the name of each column of a forecast: the modeled series, then those of lower frequency.
func (m *Model) listForecastNames() []string { return slices.Concat(m.Names(), m.ListLowerFrequency()) }

// recordPeriods sets o's histories of the lower-frequency series from p, whose modeled series end at o.
// Where p lacks a series or starts late, it takes the earlier values from previous, which may be nil.
func (m *Model) recordPeriods(o, previous *Origin, p *panel.Panel) error {
	if m.bridges == nil {
		return nil
	}
	p, err := m.matchCalendar(p)
	if err != nil {
		return err
	}
	p, _ = p.Regular()
	modeled, err := panel.Find(p.Names, m.Names())
	if err != nil {
		return err
	}
	rowCount, _ := p.Dims()
	lastRow := rowCount - 1
	for lastRow > 0 && !slices.ContainsFunc(modeled, func(j int) bool { return !math.IsNaN(p.Values.At(lastRow, j)) }) {
		lastRow--
	}
	timestamps := bridge.ListTimestamps(p, o.Position+o.offset-lastRow)
	o.histories = make([]bridge.History, len(m.bridges.Equations))
	for k, e := range m.bridges.Equations {
		history := bridge.History{Offset: e.Schedule.Offset}
		if previous != nil && o.Clock.Time != "" {
			history = previous.histories[k]
		}
		var column []float64
		if found, err := panel.Find(p.Names, []string{e.Name}); err == nil {
			column = mat.Col(nil, found[0], p.Values)[rowCount-len(timestamps):]
		}
		o.histories[k] = history.Update(e.Schedule, column, timestamps)
	}
	return nil
}

func (m *Model) checkDerived() error {
	d := len(m.Series)
	for _, identity := range m.identities {
		members := slices.Concat([]int{identity.Series}, identity.Added, identity.Subtracted)
		if slices.Min(members) < 0 || slices.Max(members) >= d {
			return fmt.Errorf("an identity refers to the series %v, and there are %d", members, d)
		}
	}
	if len(m.Origin.dates) != 0 && len(m.Origin.dates) != len(m.Origin.tail.Times) {
		return errors.New("the dates of the last rows do not match their values")
	}
	if len(m.Origin.histories) != len(m.ListLowerFrequency()) {
		return errors.New("the last values of the lower-frequency series do not match their equations")
	}
	if m.bridges == nil {
		return nil
	}
	return m.bridges.Check(d)
}
