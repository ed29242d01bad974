package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// regressionFlags choose the structure, its regularization and the solver.
type regressionFlags struct {
	set                       *pflag.FlagSet // every fitting flag of the command
	options                   regress.Options
	structure, groups, solver string
	relax                     float64
}

func (f *regressionFlags) define() {
	f.set = pflag.NewFlagSet("fitting", pflag.ContinueOnError)
	f.set.StringVar(&f.structure, "structure", "auto", "`form` of the coefficients: auto, or"+describeStructures())
	f.set.StringVar(&f.groups, "groups", "", "source, pair, equation (for hlag), or a `FILE` that gives each series a group")
	f.set.Float64SliceVar(&f.options.Lambda, "lambda", nil, "penalty `weight`, or two for two parts (default validated)")
	f.set.Float64SliceVar(&f.options.Radius, "radius", nil, "`bound` on the norm, or two for two parts, in place of a penalty")
	f.set.Lookup("lambda").DefValue, f.set.Lookup("radius").DefValue = "", "" // or the help shows []
	f.set.Float64Var(&f.options.Alpha, "alpha", 0, "the lasso's `share` of the elastic net (default 0.5)")
	f.set.Float64Var(&f.relax, "relax", 0, "`share` of the way to move toward least squares on the selection (default validated)")
	f.set.BoolVar(&f.options.Plain, "plain", false, "the textbook estimator: center the data and do nothing else")
	f.set.StringVar(&f.solver, "solver", "auto", "auto, or pgd for the paper's iteration")
	f.set.Float64Var(&f.options.Tolerance, "tol", 0, "`bound` on the relative duality gap (default 1e-6; 1e-4 along a path)")
	f.set.IntVar(&f.options.Folds, "folds", 0, "`number` of validation folds (default by the size of the data)")
}

// parse returns the options that the flags give, and the group of each name in a --groups file.
func (f *regressionFlags) parse(ctx context.Context, a *app) (o regress.Options, groups map[string]string, err error) {
	o = f.options
	o.Seed, o.PGD = a.seed, f.solver == "pgd"
	if f.solver != "auto" && !o.PGD {
		return o, nil, usageError{fmt.Errorf("--solver %s: choose auto or pgd", f.solver)}
	}
	if f.set.Changed("alpha") && o.Alpha == 0 || f.set.Changed("tol") && o.Tolerance == 0 {
		return o, nil, usageError{errors.New("--alpha and --tol must be above 0")}
	}
	if f.structure != "auto" {
		o.Structure = regress.Structure(f.structure)
	}
	if f.set.Changed("relax") {
		o.Relax = &f.relax
	}
	o.Groups = regress.Grouping(f.groups)
	if slices.Contains([]regress.Grouping{"", regress.BySource, regress.ByPair, regress.ByEquation}, o.Groups) {
		return o, nil, nil
	}
	o.Groups = regress.ByLabel
	groups, err = a.readGroups(ctx, f.groups)
	return o, groups, err
}

// fitFlags are the flags of every command that fits a VAR: how to read the data, and what to fit.
type fitFlags struct {
	regressionFlags
	input         inputFlags
	model         varfit.Options
	lags, season  string
	transforms    []string
	ownLags       int
	decay         float64
	cointegration string

	parsed *varfit.Options // nil until data is to be fitted
}

func (f *fitFlags) register(cmd *cobra.Command) {
	f.define()
	f.set.StringVar(&f.lags, "lags", "auto", "lag `order`, or auto")
	f.set.IntVar(&f.model.MaxLags, "max-lags", 0, "longest lag `order` to validate (default by the frequency and size of the data)")
	f.set.StringSliceVar(&f.transforms, "transform", nil, "auto (default), none, diff, diff2, log, logdiff, logdiff2 or pctdiff;\nSERIES=`transform` overrides one")
	f.set.StringSliceVar(&f.model.Exogenous, "exog", nil, "`columns` that are known and not forecast; in a long file, each identifier has its own")
	f.set.StringVar(&f.model.Holidays, "holidays", "", "`country` code, such as US, whose public holidays become regressors")
	f.set.StringVar(&f.cointegration, "cointegration", "", "fit a vector error-correction model of this `rank`, or auto; --lags is its order in levels")
	f.set.BoolVar(&f.model.Trend, "trend", false, "add a linear trend")
	f.set.StringVar(&f.season, "season", "auto", "`rows` in each seasonal cycle, such as 24,168; none; or auto to detect the calendar's")
	f.set.IntVar(&f.ownLags, "own-lags", 0, "`number` of each series' own lags that go unpenalized (default validated)")
	f.set.Float64Var(&f.decay, "decay", 0, "penalize lag k by k to this `power` (default validated)")
	f.set.BoolVar(&f.model.EqualWeights, "equal-weights", false, "never weight rows by their recency and the volatility before them")
	f.model.NoSmoothing = true
	cmd.Flags().AddFlagSet(f.set)
	f.input.register(cmd)
}

// allowSmoothing follows register in a command that forecasts. Any other fits a VAR of lags.
func (f *fitFlags) allowSmoothing(cmd *cobra.Command) {
	f.set.BoolVar(&f.model.NoSmoothing, "no-smoothing", false, "fit a VAR of lags, without exponential-smoothing states")
	cmd.Flags().AddFlagSet(f.set)
}

// parse returns the checked options that the flags give.
func (f *fitFlags) parse(ctx context.Context, a *app) (o varfit.Options, err error) {
	o = f.model
	if o.Regression, o.Groups, err = f.regressionFlags.parse(ctx, a); err != nil {
		return o, err
	}
	if f.set.Changed("own-lags") {
		o.Regression.OwnLags = &f.ownLags
	}
	if f.set.Changed("decay") {
		o.Regression.Decay = &f.decay
	}
	if o.Lags, err = parseCountOrAuto("lags", f.lags, varfit.NoLags); err != nil {
		return o, err
	}
	if rank, err := strconv.Atoi(f.cointegration); err == nil {
		o.Cointegration = &rank
	} else if f.cointegration == "auto" {
		o.Cointegration = new(varfit.AutoRank)
	} else if f.set.Changed("cointegration") {
		return o, usageError{fmt.Errorf("--cointegration is %s; it must be a whole number or auto", f.cointegration)}
	}
	for k, entry := range strings.Split(f.season, ",") {
		period, err := parseCountOrAuto("season", entry, varfit.NoSeason)
		if err != nil {
			return o, err
		}
		if k == 0 {
			o.Season = period
		} else {
			o.AdditionalSeasons = append(o.AdditionalSeasons, period)
		}
	}
	o.Transforms = map[string]panel.Transform{}
	for _, entry := range f.transforms {
		at := strings.LastIndex(entry, "=")
		transform, err := panel.ParseTransform(entry[at+1:])
		if err != nil {
			return o, usageError{fmt.Errorf("--transform: %w", err)}
		}
		if at < 0 {
			o.Transform = transform
		} else {
			o.Transforms[entry[:at]] = transform
		}
	}
	if err := o.Check(); err != nil {
		return o, usageError{err}
	}
	f.parsed = new(o)
	return o, nil
}

// parseCountOrAuto parses a flag that is auto (0), a count, or none, which like a count of 0 gives the value for none.
func parseCountOrAuto(flag, text string, none int) (int, error) {
	switch n, err := strconv.Atoi(text); {
	case text == "auto":
		return 0, nil
	case text == "none" || err == nil && n == 0:
		return none, nil
	case err == nil && n > 0:
		return n, nil
	}
	return 0, usageError{fmt.Errorf("--%s %s: give a whole number or auto", flag, text)}
}

// given returns the name of a fitting flag that the user set, or "".
func (f *fitFlags) given() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}
