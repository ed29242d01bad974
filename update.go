package varfit

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/text"
	"github.com/varfit/varfit/panel"
)

// MovedTo returns the model with its origin at the end of other data, and the same coefficients.
//
// Dated rows are aligned with the model's own, so a trend or a cycle keeps its phase. Rows that
// continue or revise the model's last ones extend its state, as if the whole history were given.
// It fails if the panel lacks one of the model's series, has another frequency, or has too few rows to stand alone.
func (m *Model) MovedTo(p *panel.Panel) (*Model, error) {
	origin, err := m.moveOrigin(m.buildFilter(), p)
	if err != nil {
		return nil, err
	}
	moved := *m
	moved.Origin = origin
	return &moved, nil
}

// readSource takes the model's series from a panel, on the model's time axis.
func (m *Model) readSource(p *panel.Panel) (*preprocess.Source, error) {
	if p == nil || p.Values == nil {
		return nil, preprocess.ErrNoData
	}
	p, err := m.matchCalendar(p)
	if err != nil {
		return nil, err
	}
	o := m.Options
	o.Regression.Plain = m.Settings.Plain
	source, err := newSource(p, m.Names(), m.Exogenous, o)
	if err != nil {
		return nil, fmt.Errorf("the data does not match the model: %w", err)
	}
	lastRun := source.SliceLastRun()
	if offset, ok := m.alignByDate(lastRun); ok {
		for t := range lastRun.Times {
			lastRun.Times[t].Offset = offset
		}
	}
	return source, nil
}

// matchCalendar rejects a panel of another frequency. It gives a short panel the model's calendar, which its few dates cannot show.
func (m *Model) matchCalendar(p *panel.Panel) (*panel.Panel, error) {
	const minRowsForStep, minRowsForClosures = 3, 30
	own, given, rowCount := m.Origin.Clock.Calendar, p.Index.Calendar, len(p.Index.Times)
	if rowCount == 0 || own.Unit == panel.Count || own.Irregular {
		return p, nil
	}
	isOtherStep := given.Unit != own.Unit || given.Step != own.Step
	if rowCount >= minRowsForStep && !given.Irregular && (isOtherStep || rowCount >= minRowsForClosures && given.Period() != own.Period() && m.isSeasonal()) {
		return nil, fmt.Errorf("the data does not match the model: it is %s, and the model is %s", given.Frequency(), own.Frequency())
	}
	if rowCount >= minRowsForClosures {
		return p, nil
	}
	short := *p
	short.Index.Calendar = own
	return &short, nil
}

func (m *Model) isSeasonal() bool {
	return m.Terms.Season > 0 || m.smoothing != nil && m.smoothing.Own.GetMaxPeriod() > 0
}

// alignByDate returns the index of a run's first row on the model's time axis. It returns false
// without dates, or for a model of several runs, whose axis restarts with each.
func (m *Model) alignByDate(run *preprocess.Source) (index int, ok bool) {
	const maxDistance = 1 << 24
	o, times := &m.Origin, run.Panel.Index.Times
	last, err := time.Parse(time.RFC3339Nano, o.Clock.Time)
	if err != nil || times == nil {
		return 0, false
	}
	if row, found := slices.BinarySearchFunc(times, last, time.Time.Compare); found {
		return o.Position + o.offset - row, true
	}
	distance, ok := o.Clock.CountStepsTo(times[0], maxDistance)
	hasRuns := m.Rows > o.Position+1 && o.offset == 0
	return o.Position + o.offset + distance, ok && (!hasRuns || distance == 1)
}

// moveOrigin returns the origin at the end of a panel.
func (m *Model) moveOrigin(filter *statespace.Filter, p *panel.Panel) (Origin, error) {
	origin, err := m.filterPanel(filter, p)
	if err != nil {
		return Origin{}, err
	}
	err = m.recordPeriods(&origin, &m.Origin, p)
	return origin, err
}

// filterPanel is moveOrigin for the modeled series alone.
func (m *Model) filterPanel(filter *statespace.Filter, p *panel.Panel) (Origin, error) {
	source, err := m.readSource(p)
	if err != nil {
		return Origin{}, err
	}
	o, run := &m.Origin, source.SliceLastRun()
	first, isAligned := m.alignByDate(run)
	first -= o.offset // the run's first row, as a position in the origin's run
	tailStart, rows := o.Position+1-len(o.tail.Times), run.GetData()
	if overlap := tailStart - first; isAligned && first > 0 && overlap > 0 && overlap < len(rows.Times) && len(o.tail.Times) > 0 {
		recent := rows.Slice(overlap, len(rows.Times))
		if o.hasFirstTailRow(recent.Levels.Row(0)) {
			return m.extendOrigin(filter, o, tailStart, recent, source), nil
		}
		if revised, ok := m.reviseLevels(recent.Slice(0, 1)); ok {
			return m.extendOrigin(filter, revised, tailStart, recent, source), nil
		}
	}
	if isAligned && first > 0 && first >= tailStart && first <= o.Position+1 {
		return m.extendOrigin(filter, o, first, rows, source), nil
	}
	if required := m.countRequiredRows(); source.CountRows() < required {
		return Origin{}, m.describeShortHistory(source, required)
	}
	if !m.Options.requiresLags() {
		source.RemoveLeadingZeros()
	}
	history := m.selectHistory(source)
	return m.filterOrigin(filter, filter.NewFilterState(), history.GetData(), history), nil
}

// hasFirstTailRow reports whether values agree with the first of the origin's last rows, wherever that was observed.
func (o *Origin) hasFirstTailRow(values []float64) bool {
	return slices.EqualFunc(o.tail.Levels.Row(0), values, func(kept, given float64) bool { return kept == given || math.IsNaN(kept) })
}

// reviseLevels returns the origin with its saved levels shifted by the revision of the first of its last rows, so
// that the smoothing states keep what they learned before the data starts. It returns false for a VAR of lags,
// which needs no earlier rows, and if most values differ too much to be revisions.
func (m *Model) reviseLevels(row statespace.Data) (*Origin, bool) {
	const maxRelativeRevision = 0.25
	o, kept, revisedCount := m.Origin, m.Origin.tail.Slice(0, 1), 0
	o.checkpoint = o.checkpoint.Clone()
	before, after := m.getPreprocessor().Apply(kept).Levels.Row(0), m.getPreprocessor().Apply(row).Levels.Row(0)
	for j, value := range kept.Levels.Row(0) {
		if shift := after[j] - before[j]; !math.IsNaN(shift) {
			o.checkpoint.Levels[0].Data[j] += shift
		}
		if math.Abs(row.Levels.At(0, j)-value) <= maxRelativeRevision*math.Abs(value) {
			revisedCount++
		}
	}
	return &o, m.smoothing != nil && 2*revisedCount > len(m.Series)
}

// extendOrigin returns the origin after rows that replace and follow o's, from the given position on. They end as source does.
func (m *Model) extendOrigin(filter *statespace.Filter, o *Origin, position int, rows statespace.Data, source *preprocess.Source) Origin {
	keptCount := len(o.tail.Times) - (o.Position + 1 - position)
	joined := o.tail.Slice(0, keptCount).Concatenate(rows)
	for t := range joined.Times {
		joined.Times[t].Position, joined.Times[t].Offset = position-keptCount+t, o.offset
	}
	if keptCount == 0 && len(joined.Times) > 0 && len(o.tail.Times) > 0 {
		joined.Times[0].SkipCount = o.tail.Times[0].SkipCount
	}
	statespace.CountSkips(joined.Times)
	if keptCount > 0 { // the lags of the new rows reach into the kept ones
		added := joined.Slice(keptCount, len(joined.Times)).Exogenous
		current := added.Slice(0, added.Rows, 0, added.Cols/preprocess.ColumnsPerRegressor)
		added.CopyFrom(preprocess.AppendLags(current, joined.Exogenous.Row(keptCount-1)))
	}
	extended := m.filterOrigin(filter, o.checkpoint.Clone(), joined, source)
	extended.prependDates(o.dates)
	return extended
}

// countRequiredRows returns how many consecutive rows the model's state needs, where it cannot be continued.
func (m *Model) countRequiredRows() int {
	const smoothingRows, smoothingCycles = 24, 2
	if m.smoothing != nil {
		return min(max(smoothingRows, smoothingCycles*m.smoothing.Own.GetMaxPeriod()+1), m.Origin.Position+1)
	}
	order := 0
	for _, series := range m.Series {
		order = max(order, series.Transform.Order())
	}
	return m.Lags() + order
}

func (m *Model) describeShortHistory(source *preprocess.Source, required int) error {
	message := fmt.Sprintf("the data has %s up to %s, and the model needs a history of at least %d",
		text.FormatCount(source.CountRows(), "row"), source.Panel.Label(source.CountRows()-1), required)
	if clock := m.Origin.Clock; clock.Time != "" {
		return fmt.Errorf("%s, or rows that continue its own from %s", message, clock.Label(1))
	}
	return fmt.Errorf("%s; only dated rows can continue a model's own", message)
}
