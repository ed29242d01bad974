// Package preprocess takes a panel to the linked levels that a process models, and back. A
// [Preprocessor] is fitted on training rows, saved in the model, and applied unchanged to later rows.
package preprocess

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// Source is the data of a fit in its own units: one row a period, with the columns split by role.
type Source struct {
	Panel     *panel.Panel  // the series to model, up to the last row that has any
	Exogenous linalg.Matrix // rows × (the exogenous series, then their lags: see AppendLags)
	Future    [][]float64   // exogenous values of the rows after the last
	Times     []statespace.Time
	Notes     []string
}

// ErrNoData reports a nil or empty panel.
var ErrNoData = errors.New("there is no data")

// NewSource takes the named series and exogenous columns from a panel. Unless isPlain, it inserts the periods that the panel skips.
func NewSource(p *panel.Panel, series, exogenous []string, isPlain bool) (s *Source, err error) {
	if p == nil || p.Values == nil {
		return nil, ErrNoData
	}
	s = &Source{}
	if !isPlain {
		p, s.Notes = p.Regular()
	}
	rowCount, _ := p.Dims()
	s.Panel, s.Exogenous = p, linalg.New(rowCount, 0)
	if !slices.Equal(series, p.Names) {
		if s.Panel, err = p.Select(series); err != nil {
			return nil, err
		}
	}
	if len(exogenous) > 0 {
		columns, err := p.Select(exogenous)
		if err != nil {
			return nil, err
		}
		s.Exogenous = linalg.From(columns.Values)
	}
	end := rowCount
	for end > 1 && s.Panel.Empty(end-1) {
		end--
	}
	for t := end; t < rowCount && slices.ContainsFunc(s.Exogenous.Row(t), isObserved); t++ {
		s.Future = append(s.Future, slices.Clone(s.Exogenous.Row(t)))
	}
	s.Panel, s.Exogenous = s.Panel.Slice(0, end), AppendLags(s.Exogenous.Slice(0, end, 0, len(exogenous)), nil)
	s.Times = make([]statespace.Time, end)
	period := p.Index.Calendar.Period()
	for from, to := range s.Panel.Spans() {
		for t := from; t < to; t++ {
			s.Times[t] = statespace.Time{Position: t - from, Period: period, Season: s.Panel.Season(t)}
			if dates := s.Panel.Index.Times; dates != nil {
				s.Times[t].SetDate(dates[t], &p.Index.Calendar)
			}
		}
	}
	statespace.CountSkips(s.Times)
	return s, nil
}

// CountRows returns the number of rows.
func (s *Source) CountRows() int { return len(s.Times) }

// GetData returns a view of the rows, in their own units.
func (s *Source) GetData() statespace.Data {
	return statespace.Data{Levels: linalg.From(s.Panel.Values), Exogenous: s.Exogenous, Times: s.Times}
}

// Slice returns a view of the rows [from, to), without notes or future values.
func (s *Source) Slice(from, to int) *Source {
	return &Source{Panel: s.Panel.Slice(from, to), Exogenous: s.Exogenous.Slice(from, to, 0, s.Exogenous.Cols), Times: s.Times[from:to]}
}

// SliceLastRun returns a view of the last run.
func (s *Source) SliceLastRun() *Source {
	n := s.CountRows()
	return s.Slice(n-min(n, s.Times[n-1].Position+1), n)
}

// SampleSeries returns the source with at most maxCount of its series, spread evenly over their names.
func (s *Source) SampleSeries(maxCount int) *Source {
	names := s.Panel.Names
	if len(names) <= maxCount {
		return s
	}
	sorted, picked := slices.Sorted(slices.Values(names)), make([]string, maxCount)
	for k := range picked {
		picked[k] = sorted[(2*k+1)*len(names)/(2*maxCount)]
	}
	sample := *s
	sample.Panel, _ = s.Panel.Select(picked) // the names are the panel's own
	return &sample
}

// MeasureGapShare returns the share of missing values among those between each series' first and last value.
func (s *Source) MeasureGapShare() float64 {
	values := s.GetData().Levels
	spans, counts := make([]float64, values.Cols), make([]float64, values.Cols)
	ForEachColumn(values, func(_, j int, column []float64) {
		first := slices.IndexFunc(column, isObserved)
		for t, v := range column {
			if isObserved(v) {
				spans[j] = float64(t - first + 1)
				counts[j]++
			}
		}
	})
	return 1 - floats.Sum(counts)/max(1, floats.Sum(spans))
}

// minValueCount is the number of values below which a series is left out of a panel that has longer ones.
const minValueCount = 3

// SelectSeries returns the columns that are not exogenous and have enough values to model, and a note on any that do not.
func SelectSeries(p *panel.Panel, exogenous []string) (series, notes []string, err error) {
	values := linalg.From(p.Values)
	counts := make([]int, values.Cols)
	for t := 0; t < values.Rows && slices.Min(counts) < minValueCount; t++ {
		for j, v := range values.Row(t) {
			if !math.IsNaN(v) {
				counts[j]++
			}
		}
	}
	minCount := max(1, min(minValueCount, slices.Max(counts)/2+1))
	isExogenous := map[string]bool{}
	for _, name := range exogenous {
		isExogenous[name] = true
	}
	var short []string
	for j, name := range p.Names {
		switch {
		case isExogenous[name]:
		case counts[j] < minCount:
			short = append(short, name)
		default:
			series = append(series, name)
		}
	}
	if series == nil {
		return nil, nil, errors.New("there is no series to model: every column is exogenous or empty")
	}
	if short != nil {
		notes = append(notes, fmt.Sprintf("left out for having fewer than %d values: %s", minCount, panel.List(short)))
	}
	return series, notes, nil
}

// HasMissing reports whether any of the values is NaN.
func HasMissing(values []float64) bool { return math.IsNaN(linalg.Dot(values, values)) }

func isObserved(v float64) bool { return !math.IsNaN(v) }

// AppendExogenous adds columns (rows × columns) after the source's exogenous series.
func (s *Source) AppendExogenous(columns linalg.Matrix) {
	count := s.Exogenous.Cols / ColumnsPerRegressor
	joined := linalg.New(columns.Rows, count+columns.Cols)
	for t := range columns.Rows {
		copy(joined.Row(t), s.Exogenous.Row(t)[:count])
		copy(joined.Row(t)[count:], columns.Row(t))
	}
	s.Exogenous = AppendLags(joined, nil)
}
