package network

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// An explosive VAR's shocks and baseline cancel in large numbers. These limits apply to its growth over a run.
const (
	maxLevelGrowth = 10  // beyond it, persistent series are differenced if the options allow
	maxGrowth      = 100 // beyond it, there is no decomposition
)

// findExplosiveSeries returns the series that must be differenced for a historical decomposition: if the VAR is
// explosive, the persistent ones whose transform is open. Sampling error puts the largest of many unit roots above 1.
// It fails if the VAR exceeds maxGrowth and there are none.
func (a *Analysis) findExplosiveSeries() ([]int, error) {
	radius, length := a.getProcess(a.result).ComputeSpectralRadius(), slices.Max(a.table.listRunLengths())
	growth := math.Pow(radius, float64(length))
	if growth <= maxLevelGrowth {
		return nil, nil
	}
	series := selectIndices(len(a.names), func(j int) bool { return a.dataset.isPersistent[j] && a.isTransformOpen(j) })
	if series == nil && growth > maxGrowth {
		return nil, option.Errorf("the VAR's spectral radius is %.4f, so contributions would explode over %d rows; model differences with %s, or use fewer rows",
			radius, length, option.Name("Transform"))
	}
	return series, nil
}

// decomposeDifferences is DecomposeHistory with the given series in first differences.
func (a *Analysis) decomposeDifferences(ctx context.Context, o HistoryOptions, series []int) (*History, error) {
	options := a.options
	options.Transforms = map[string]panel.Transform{}
	for j, name := range a.names {
		options.Transforms[name] = a.transforms[j]
	}
	for _, j := range series {
		options.Transforms[a.names[j]] = panel.Diff
		if a.transforms[j].Logged() {
			options.Transforms[a.names[j]] = panel.LogDiff
		}
	}
	restricted, err := fitColumns(ctx, a.source, a.columns, options)
	if err != nil {
		return nil, err
	}
	history, err := restricted.DecomposeHistory(ctx, o)
	if err != nil {
		return nil, err
	}
	history.Notes = []string{fmt.Sprintf("the VAR in levels is explosive, so the decomposition uses a VAR(%d) with these series in differences: %s",
		restricted.table.lagCount, panel.List(list.Pick(a.names, series)))}
	return history, nil
}

// isTransformOpen reports whether inference chose the transform of series j, and not the options.
func (a *Analysis) isTransformOpen(j int) bool {
	for name, transform := range a.options.Transforms {
		if found, err := panel.Find(a.names, []string{name}); err == nil && found[0] == j && transform != panel.Auto {
			return false
		}
	}
	return a.options.Transform == panel.Auto && !a.options.Regression.Plain && !a.isErrorCorrection()
}
