package preprocess

import (
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// Preprocessor maps values to the levels that a process models: it applies each series' link, and
// subtracts the effects of the regressors.
type Preprocessor struct {
	Series  []Series
	Effects *Effects // nil if there are none
}

// Apply returns the data as a process sees it. It shares the memory of data that it does not change.
func (p Preprocessor) Apply(data statespace.Data) statespace.Data {
	isLinked := func(s Series) bool { return s.Transform.Logged() || s.Transform == panel.PercentDiff }
	if p.Effects == nil && !slices.ContainsFunc(p.Series, isLinked) {
		return data
	}
	const rowsPerTask = 256
	values, levels := data.Levels, linalg.New(data.Levels.Rows, data.Levels.Cols)
	parallel.Do((values.Rows+rowsPerTask-1)/rowsPerTask, func(_, task int) {
		for t := task * rowsPerTask; t < min(values.Rows, (task+1)*rowsPerTask); t++ {
			row := levels.Row(t)
			for j, v := range values.Row(t) {
				row[j] = p.Series[j].applyLinkToObservation(v)
			}
		}
	})
	data.Levels = levels
	p.Effects.AddTo(data, -1)
	return data
}

// Invert takes the levels of data, which it overwrites, back to values.
func (p Preprocessor) Invert(data statespace.Data) {
	p.Effects.AddTo(data, 1)
	for t := range data.Levels.Rows {
		row := data.Levels.Row(t)
		for j, level := range row {
			row[j] = p.Series[j].InvertLink(level)
		}
	}
}

// GetNames returns the series' names.
func (p Preprocessor) GetNames() []string {
	return list.Map(p.Series, func(s Series) string { return s.Name })
}

// GetDifferences returns what remains of each series' transform after its link.
func (p Preprocessor) GetDifferences() []panel.Transform {
	return list.Map(p.Series, func(s Series) panel.Transform { return s.Transform.RemoveLog() })
}

// GetOutlierRules returns each series' rule.
func (p Preprocessor) GetOutlierRules() []statespace.OutlierRule {
	return list.Map(p.Series, func(s Series) statespace.OutlierRule { return s.Outliers })
}
