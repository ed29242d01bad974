package varfit

import (
	"math"
	"slices"
	"time"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/panel"
)

// Origin is the end of the data: all that a forecast needs of it.
type Origin struct {
	Clock    panel.Clock
	Position int // of the last row in its run, from 0

	Levels  [][2]float64 // by series, the last value and the one before, in the data's units; imputed where missing
	Missing []int        // by series, how many last rows are imputed, or Ended
	Future  [][]float64  // exogenous values that came with the data, by step

	// The state is kept as it was before the last few rows, which are kept as they came. Late
	// values, revisions and the rows that settle an outlier can then be filtered as if they had always been there.
	checkpoint *statespace.FilterState
	tail       statespace.Data
	offset     int              // statespace.Time.Offset of the run
	dates      []time.Time      // of the tail's rows; nil if they are undated
	histories  []bridge.History // by lower-frequency series
}

// Ended marks, in Origin.Missing, a series whose last value is too old to forecast from.
const Ended = -1

// countTailRows returns how many last rows an origin keeps: the longest ragged edge, those that the
// bridge equations read, and a year of weeks, months or quarters.
func (m *Model) countTailRows(calendar panel.Calendar) int {
	rowCount := max(preprocess.MaxGap+statespace.MaxOutlierRun+1, m.bridges.CountRequiredRows())
	if calendar.Unit == panel.Seconds {
		return rowCount
	}
	return max(rowCount, calendar.Period()+preprocess.MaxGap)
}

// selectHistory returns the rows of a source that bear on the model's state. A VAR of lags forgets
// all but its lags and gaps, and the rows that its volatility averages.
func (m *Model) selectHistory(source *preprocess.Source) *preprocess.Source {
	const volatilityRows, minVolatilityRows, maxOperations = 1000, 100, 500_000_000
	n := source.CountRows()
	if m.smoothing != nil {
		return source
	}
	rowCount := m.Lags() + 2*preprocess.MaxGap + m.countTailRows(source.Panel.Index.Calendar)
	if !m.Settings.Plain {
		rowCount += min(volatilityRows, max(minVolatilityRows, maxOperations/(1+m.Nonzeros())))
	}
	history := source.Slice(max(0, n-rowCount), n)
	history.Future = source.Future
	return history
}

// fitOrigin filters the training rows, fits the volatility of their errors, and sets the origin.
func (m *Model) fitOrigin(source *preprocess.Source) {
	source = m.selectHistory(source)
	filter := m.buildFilter()
	if m.Settings.Plain {
		m.Origin = m.filterOrigin(filter, filter.NewFilterState(), source.GetData(), source)
		return
	}
	raw := source.GetData()
	data, state, errors := m.getPreprocessor().Apply(raw), filter.NewFilterState(), linalg.New(source.CountRows(), len(m.Series))
	record := func(row statespace.FilteredRow) { copy(errors.Row(row.Index), row.Errors) }
	start := m.findTailStart(raw, source.Panel.Index.Calendar)
	filter.Run(state, data, 0, start, record)
	checkpoint := state.Clone()
	filter.Run(state, data, start, errors.Rows, record)
	m.volatility, m.Innovations.Kurtosis = tune.FitVolatility(filter.Process, errors, data.Times)
	for t := range start {
		m.volatility.Update(&checkpoint.Volatility, errors.Row(t), data.Times[t])
	}
	m.Origin = m.filterOrigin(m.buildFilter(), checkpoint, raw.Slice(start, errors.Rows), source)
}

// findTailStart returns the first of the rows that an origin keeps, which all lie in the last run.
func (m *Model) findTailStart(data statespace.Data, calendar panel.Calendar) int {
	n := len(data.Times)
	return n - min(n, m.countTailRows(calendar), data.Times[n-1].Position+1)
}

// filterOrigin returns the origin after rows of data in their own units, which follow state and end as source does. It changes state.
func (m *Model) filterOrigin(filter *statespace.Filter, state *statespace.FilterState, raw statespace.Data, source *preprocess.Source) Origin {
	n, d, preprocessor := len(raw.Times), len(m.Series), m.getPreprocessor()
	start, data := m.findTailStart(raw, source.Panel.Index.Calendar), preprocessor.Apply(raw)
	filter.Run(state, data, 0, start, nil)
	o := Origin{Clock: source.Panel.Clock(), Position: raw.Times[n-1].Position, Future: source.Future, offset: raw.Times[n-1].Offset,
		Levels: make([][2]float64, d), Missing: make([]int, d), checkpoint: state.Clone(), tail: statespace.Data{}.Concatenate(raw.Slice(start, n))}
	if times := source.SliceLastRun().Panel.Index.Times; times != nil {
		o.dates = slices.Clone(times[max(0, len(times)-(n-start)):])
	}
	filter.Run(state, data, start, n, nil)
	for back := range 2 {
		t := max(0, n-1-back)
		row := raw.Slice(t, t+1)
		row.Levels = state.Levels[back].Transposed()
		linalg.Axpy(1, state.Offsets, row.Levels.Data)
		preprocessor.Invert(row)
		for j, value := range row.Levels.Data {
			if observed := raw.Levels.At(t, j); !math.IsNaN(observed) && state.MissingCounts[j] <= back {
				value = observed
			}
			if !state.Inactive[j] && !math.IsNaN(value) && !math.IsInf(value, 0) {
				o.Levels[j][back] = value
			}
		}
	}
	for j, inactive := range state.Inactive {
		if o.Missing[j] = state.MissingCounts[j]; inactive {
			o.Missing[j] = Ended
		}
	}
	return o
}

// prependDates completes the dates of the tail's first rows from those of an earlier origin.
func (o *Origin) prependDates(earlier []time.Time) {
	if o.dates == nil {
		return
	}
	end, _ := slices.BinarySearchFunc(earlier, o.dates[0], time.Time.Compare)
	o.dates = slices.Concat(earlier[max(0, end-(len(o.tail.Times)-len(o.dates))):end], o.dates)
}

// computeState returns the filter's state after an origin's last row.
func (m *Model) computeState(filter *statespace.Filter, o *Origin) *statespace.FilterState {
	state := o.checkpoint.Clone()
	filter.Run(state, m.getPreprocessor().Apply(o.tail), 0, len(o.tail.Times), nil)
	return state
}

// widenRanges returns a copy of the model whose series' ranges hold an origin's last rows, which may be newer than the fit.
func (m *Model) widenRanges(o *Origin) *Model {
	widened := *m
	widened.Series = slices.Clone(m.Series)
	for t := range o.tail.Levels.Rows {
		for j, value := range o.tail.Levels.Row(t) {
			widened.Series[j].WidenRange(value)
		}
	}
	return &widened
}

// DescribeEnded names, in a sentence, the series that forecasts leave out. It returns "" if there are none.
func (m *Model) DescribeEnded() string {
	if !slices.Contains(m.Origin.Missing, Ended) {
		return ""
	}
	var names []string
	for j, missing := range m.Origin.Missing {
		if missing == Ended {
			names = append(names, m.Series[j].Name)
		}
	}
	return "ended too long ago to forecast: " + panel.List(names)
}
