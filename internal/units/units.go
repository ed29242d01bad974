// Package units converts levels to changes and growth rates.
package units

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
)

// Units is a quantity derived from a series' levels. The zero value is Level.
type Units string

// The units. The last three are in percent.
const (
	Level        Units = "level"
	Change       Units = "change"     // from the previous period
	Growth       Units = "growth"     // over the previous period
	Annualized   Units = "annualized" // that growth, compounded over a year
	YearOverYear Units = "yoy"        // growth over the same period a year earlier
)

// Check returns an *option.Error unless u is one of the units.
func (u Units) Check() error {
	if !slices.Contains([]Units{"", Level, Change, Growth, Annualized, YearOverYear}, u) {
		return &option.Error{Field: "Units", Value: u, Constraint: "must be level, change, growth, annualized or yoy"}
	}
	return nil
}

// Converter converts the levels of a series of one frequency.
type Converter struct {
	// Lag is the number of periods from the base level to the current one; 0 for Level.
	Lag int

	units          Units
	periodsPerYear int
}

// CountPeriodsPerYear returns the number of a calendar's rows in a year, or 0 if that number varies or is unknown.
func CountPeriodsPerYear(c panel.Calendar) int {
	switch {
	case c.Unit == panel.Months && c.Step == 12 && !c.Irregular:
		return 1
	case c.Unit == panel.Seconds, c.Unit == panel.Days && c.Step == 1:
		return 0
	}
	return c.Period()
}

// NewConverter fails if the units refer to a year and periodsPerYear is 0.
func NewConverter(u Units, periodsPerYear int) (Converter, error) {
	c := Converter{1, u, periodsPerYear}
	if (u == Annualized || u == YearOverYear) && periodsPerYear == 0 {
		return c, &option.Error{Field: "Units", Value: u, Constraint: "needs dated rows of a weekly or lower frequency"}
	}
	switch u {
	case "", Level:
		c.Lag = 0
	case YearOverYear:
		c.Lag = periodsPerYear
	}
	return c, u.Check()
}

// Convert returns the quantity for a level and its base. It increases with the level. A growth rate is
// NaN unless the base is positive.
func (c Converter) Convert(level, base float64) float64 {
	switch {
	case c.Lag == 0:
		return level
	case c.units == Change:
		return level - base
	case !(base > 0):
		return math.NaN()
	case c.units == Annualized:
		return 100 * (math.Pow(max(0, level/base), float64(c.periodsPerYear)) - 1)
	}
	return 100 * (level/base - 1)
}

// convertInPlace converts consecutive levels. The first Lag of them become NaN.
func (c Converter) convertInPlace(levels []float64) {
	for t := len(levels) - 1; t >= 0; t-- {
		base := math.NaN()
		if t >= c.Lag {
			base = levels[t-c.Lag]
		}
		levels[t] = c.Convert(levels[t], base)
	}
}
