package network

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/cointegration"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/regress"
)

// This file applies an analysis' estimator to other rows: windows, resamples and simulations.

// listSources returns the series that are predictors.
func (a *Analysis) listSources() []int {
	return selectIndices(len(a.names), func(i int) bool { return a.model != nil || !a.table.isRedundant[i] })
}

// buildDesign returns the table as package regress takes it.
func (a *Analysis) buildDesign() regress.Design {
	design := a.table.buildDesign(a.listSources())
	design.ErrorScale = a.dataset.errorScale
	if a.model != nil {
		design.Lags = a.model.Lags()
	}
	return design
}

// getSettings returns the settings of the model, or of least squares, for a design of rowCount rows. A lambda that
// was validated grows as the noise does, with the square root of the ratio of rows. One that was requested stays.
func (a *Analysis) getSettings(rowCount int) regress.Settings {
	if a.model == nil {
		return regress.Settings{Structure: regress.None, Lags: a.table.lagCount}
	}
	settings := a.model.Settings
	if a.table != nil && len(a.options.Regression.Lambda) == 0 {
		settings.Lambda = slices.Clone(settings.Lambda)
		floats.Scale(math.Sqrt(float64(a.model.Rows)/float64(rowCount)), settings.Lambda)
	}
	return settings
}

// refit applies the model's estimator to a design.
func (a *Analysis) refit(ctx context.Context, design regress.Design) (*regress.Result, error) {
	if a.isErrorCorrection() {
		return cointegration.Refit(ctx, design, cointegration.GetRank(&a.model.Result), a.getSettings(design.Rows))
	}
	return regress.Estimate(ctx, design, a.getSettings(design.Rows))
}

// completeRefit turns a fit of buildDesign's rows into one of the whole VAR. It renumbers the predictors to
// include the redundant series, and charges the covariance for the runs' intercepts.
func (a *Analysis) completeRefit(fit *regress.Result) {
	if sources := a.listSources(); len(sources) < len(a.names) {
		fit.Predictors = a.table.lagCount * len(a.names)
		for j, column := range fit.Sparse {
			fit.Sparse[j].Index = list.Map(column.Index, func(i int32) int32 {
				return int32(int(i)/len(sources)*len(a.names) + sources[int(i)%len(sources)])
			})
		}
	}
	floats.Scale(float64(a.table.x.Rows)/float64(a.table.x.Rows+1-a.table.interceptCount), fit.Innovations.Lower)
}

// restrictRows returns the analysis of some of the table's rows.
func (a *Analysis) restrictRows(rows []int) *Analysis {
	restricted := *a
	restricted.table, restricted.estimate, restricted.result = a.table.selectRows(rows), nil, nil
	restricted.stabilizerCount = 0
	return &restricted
}
