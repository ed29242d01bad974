package varfit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/holiday"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Options are the choices that a caller may make. The zero value is the recommended automatic fit.
//
// The model is a VAR of lags if any of Lags, MaxLags, NoSmoothing, Trend, Groups, a second difference,
// or a structure or its regularization is given. Otherwise it may have exponential-smoothing states.
type Options struct {
	Lags        int  // the lag order; 0 validates it, and NoLags leaves only the mean
	MaxLags     int  // the longest order to validate; 0 suits it to the frequency and size of the data
	NoSmoothing bool // fit a VAR of lags even where the order is left open

	// Transform is applied to every series. Auto chooses from the values; a VAR of lags takes a
	// file's own codes where it has them, and a plain fit leaves the series alone.
	Transform  panel.Transform
	Transforms map[string]panel.Transform // overrides, by series name

	// Exogenous names columns that are known rather than forecast. The name of a long table's value
	// column gives each identifier its own. Last rows that hold only these are their future values.
	Exogenous []string
	Holidays  string // an ISO 3166 country code, whose public holidays become regressors
	Trend     bool   // add a linear trend

	Season            int   // the length of a seasonal cycle; 0 detects the calendar's, and NoSeason adds none
	AdditionalSeasons []int // the lengths of further cycles, which need smoothing states

	// EqualWeights counts every row alike, where an automatic fit might weight recent rows and those of low volatility more.
	EqualWeights bool

	// Cointegration, if not nil, requests a vector error-correction model of this rank, or of AutoRank. Lags is then
	// the order in levels, and Regression applies to the lagged differences: Structure None is Johansen's estimator.
	Cointegration *int

	// Groups maps each series to a group, such as its sector, for the group structures.
	Groups map[string]string

	// Regression holds the structure, its regularization and the solver. With Regression.Plain nothing
	// here is automatic but the lag order, and consecutive rows are consecutive steps.
	Regression regress.Options
}

// NoLags and NoSeason request none, where zero would request validation.
const (
	NoLags   = -1
	NoSeason = -1
)

// OptionError reports an option whose value violates a constraint.
type OptionError = regress.OptionError

// maxLagOrder bounds Lags and MaxLags.
const maxLagOrder = 100_000

// Check returns an *OptionError if the options contradict each other or are out of range.
func (o Options) Check() error {
	lagConstraint := fmt.Sprintf("must be between 0 and %d", maxLagOrder)
	isInvalidPeriod := func(period int) bool { return period < 2 || period > statespace.MaxPeriod }
	switch {
	case o.Lags < NoLags || o.Lags > maxLagOrder:
		return &OptionError{Field: "Lags", Value: o.Lags, Constraint: lagConstraint}
	case o.MaxLags < 0 || o.MaxLags > maxLagOrder:
		return &OptionError{Field: "MaxLags", Value: o.MaxLags, Constraint: lagConstraint}
	case o.Season != 0 && o.Season != NoSeason && isInvalidPeriod(o.Season) || slices.ContainsFunc(o.AdditionalSeasons, isInvalidPeriod):
		return &OptionError{Field: "Season", Value: o.formatSeasons(), Constraint: fmt.Sprintf("must be between 2 and %d rows", statespace.MaxPeriod)}
	case len(o.AdditionalSeasons) >= maxSeasonCount:
		return &OptionError{Field: "Season", Value: o.formatSeasons(), Constraint: fmt.Sprintf("must have at most %d periods", maxSeasonCount)}
	case len(o.AdditionalSeasons) > 0 && (o.Season <= 0 || o.requiresLags()):
		return &OptionError{Field: "Season", Value: o.formatSeasons(), Constraint: "must be one period in a VAR of lags, such as with {Lags}, {Trend} or {Structure}"}
	case o.Holidays != "" && holiday.Lookup(o.Holidays) == nil:
		return &OptionError{Field: "Holidays", Value: o.Holidays, Constraint: "must be one of " + strings.Join(holiday.ListCountries(), ", ")}
	case o.Holidays != "" && o.Regression.Plain:
		return &OptionError{Field: "Holidays", Value: o.Holidays, Constraint: "conflicts with {Plain}"}
	}
	if err := o.checkCointegration(); err != nil {
		return err
	}
	if o.Groups != nil {
		o.Regression.Groups = regress.ByLabel
	}
	return o.Regression.Check()
}

// maxSeasonCount bounds the number of seasonal cycles: a day, a week, a month and a year.
const maxSeasonCount = 4

func (o Options) formatSeasons() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(o.listSeasons()), "[]"), " ", ",")
}

// listSeasons returns the given periods, ascending.
func (o Options) listSeasons() []int {
	return slices.Compact(slices.Sorted(slices.Values(append([]int{o.Season}, o.AdditionalSeasons...))))
}

// requiresLags reports whether the options describe a VAR of lags.
func (o Options) requiresLags() bool {
	r := o.Regression
	hasSecondDifference := o.Transform.Order() > 1
	for _, transform := range o.Transforms {
		hasSecondDifference = hasSecondDifference || transform.Order() > 1
	}
	hasEstimator := r.Plain || r.Structure != regress.Auto || r.Norm != nil || len(r.Lambda)+len(r.Radius) > 0 || r.Groups != "" || r.Labels != nil ||
		r.Alpha != 0 || r.OwnLags != nil || r.Decay != nil || r.Relax != nil || r.PGD
	return o.Lags != 0 || o.MaxLags != 0 || o.NoSmoothing || o.Cointegration != nil || o.Trend || o.Groups != nil || hasSecondDifference || hasEstimator
}
