package network

import (
	"cmp"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// Units is the scale of a response.
type Units string

// The units. The zero value is Own.
const (
	// Own is the change in the series as the data has it. Differences are summed to a level, and a relative
	// change in a logged series is applied to its last level. A series without such a level changes in percent.
	Own Units = "own"
	// Percent is Own, except that a logged series changes in percent.
	Percent Units = "percent"
	// Transformed is the change in the series as the model has it.
	Transformed Units = "transformed"
)

func (u Units) check() error {
	if !slices.Contains([]Units{"", Own, Percent, Transformed}, u) {
		return &option.Error{Field: "Units", Value: u, Constraint: "must be own, percent or transformed"}
	}
	return nil
}

// isRelative reports whether a transform's level is a logarithm. A growth rate is nearly a difference of logarithms.
func isRelative(transform panel.Transform) bool {
	return transform.Logged() || transform == panel.PercentDiff
}

// unitScale converts one series' deviations to the requested units.
type unitScale struct {
	base  float64 // the level to which a change in the logarithm is applied; 0 if there is no logarithm
	label string
}

const percentLabel = "percent"

func (a *Analysis) getUnitScale(j int, units Units) unitScale {
	transform := a.transforms[j]
	switch {
	case units == Transformed && transform != panel.None:
		return unitScale{label: transform.String()}
	case !isRelative(transform):
		return unitScale{label: "own units"}
	case cmp.Or(units, Own) == Own && a.lastLevels[j] != 0:
		return unitScale{a.lastLevels[j], "own units"}
	}
	return unitScale{100, percentLabel}
}

func (u unitScale) convert(deviation float64) float64 {
	if u.base == 0 {
		return deviation
	}
	return u.base * math.Expm1(deviation)
}

// invert is the inverse of convert. It is not finite for a change that takes a logged series to zero or below.
func (u unitScale) invert(change float64) float64 {
	if u.base == 0 {
		return change
	}
	return math.Log1p(change / u.base)
}
