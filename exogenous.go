package varfit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/holiday"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/panel"
)

// ResolveExogenous returns the panel's columns that o.Exogenous names. The name of a long table's
// value column stands for that column of every identifier. It fails on an unknown name.
func (o Options) ResolveExogenous(p *panel.Panel) (columns []string, err error) {
	indexes := indexNames(p.Names)
	for _, name := range o.Exogenous {
		if _, isColumn := indexes[name]; isColumn {
			columns = append(columns, name)
			continue
		}
		count := len(columns)
		for j, source := range p.Sources {
			if strings.EqualFold(source.Column, name) {
				columns = append(columns, p.Names[j])
			}
		}
		if len(columns) > count {
			continue
		}
		found, err := panel.Find(p.Names, []string{name})
		if err != nil {
			return nil, fmt.Errorf("exogenous series: %w", err)
		}
		columns = append(columns, p.Names[found[0]])
	}
	return columns, nil
}

func indexNames(names []string) map[string]int {
	indexes := make(map[string]int, len(names))
	for index, name := range names {
		indexes[name] = index
	}
	return indexes
}

// describeRegressors returns the role of each exogenous column and holiday indicator. A column of a
// long table enters only its identifier's series, if that identifier has any and others have the column too.
func describeRegressors(p *panel.Panel, series, exogenous []string, holidays holiday.Calendar) preprocess.Regressors {
	regressors := make(preprocess.Regressors, len(exogenous))
	if p.Sources != nil && len(exogenous) > 0 {
		indexes, targets, columnCounts := indexNames(p.Names), map[string][]int{}, map[string]int{}
		for j, name := range series {
			identifier := p.Sources[indexes[name]].Identifier
			targets[identifier] = append(targets[identifier], j)
		}
		sources := list.Map(exogenous, func(name string) panel.Source { return p.Sources[indexes[name]] })
		for _, source := range sources {
			columnCounts[source.Column]++
		}
		for k, source := range sources {
			if own := targets[source.Identifier]; own != nil && columnCounts[source.Column] > 1 {
				regressors[k] = preprocess.Regressor{Targets: own, Group: source.Column}
			}
		}
	}
	if holidays == nil {
		return regressors
	}
	for _, name := range holidays.ListRegressors(p.Index.Calendar) {
		regressors = append(regressors, preprocess.Regressor{IsCalendar: true, IsShrunk: !holiday.IsShared(name)})
	}
	return regressors
}

// newSource takes the series and their regressors from a panel.
func newSource(p *panel.Panel, series, exogenous []string, o Options) (*preprocess.Source, error) {
	source, err := preprocess.NewSource(p, series, exogenous, o.Regression.Plain)
	if err != nil || o.Holidays == "" {
		return source, err
	}
	index := source.Panel.Index
	if index.Times == nil || holiday.CountDaysPerRow(index.Calendar) == 0 {
		return nil, option.Errorf("%s needs dates that are at most a week apart, and the data is %s", option.Name("Holidays"), index.Calendar.Frequency())
	}
	source.AppendExogenous(holiday.Lookup(o.Holidays).BuildIndicators(index.Times, index.Calendar))
	return source, nil
}

// listRegressors returns the names of the regressors: the exogenous columns, then any holiday indicators.
func (m *Model) listRegressors() []string {
	if m.Options.Holidays == "" {
		return m.Exogenous
	}
	return slices.Concat(m.Exogenous, holiday.Lookup(m.Options.Holidays).ListRegressors(m.Origin.Clock.Calendar))
}
