package regress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/norm"
)

// Options are the choices that a caller may make. A zero field is validated, or has a safe default.
type Options struct {
	Structure Structure // with Plain, Lambda or Radius, Auto means Sparse; with Groups, Group; with Norm, Custom

	// Norm, if not nil, is the caller's own penalty on Γ. It receives the penalized coefficients
	// (predictors × responses, the first lag first), in standardized units unless Plain. It must be a
	// [norm.Proxer], or with a Radius a [norm.Projector]. Validating its lambda needs a [norm.Dualer].
	Norm norm.Structure

	// Lambda or Radius fixes the regularization, with one value for each part. The estimate is then
	// the convex one: OwnLags, Decay and Relax are zero unless given.
	Lambda, Radius []float64

	// Plain centers the data and does nothing else: no scaling, weights or relaxation.
	// The objective is ‖Y − XΓ‖²/2n + λR(Γ).
	Plain bool

	Groups Grouping
	Labels []string // for ByLabel, one for each source of predictors
	Alpha  float64  // the lasso's share of the elastic net, in (0, 1]; 0 is one half

	OwnLags *int     // the number of a series' own lags that are unpenalized
	Decay   *float64 // the penalty on lag k is k^Decay times that on lag 1
	Relax   *float64 // the relaxed lasso's weight on post-selection least squares, from 0 to 1

	PGD       bool    // solve by the paper's iteration even where a faster solver exists
	Tolerance float64 // on the relative duality gap; 0 is 1e-4 along a path and 1e-6 for a final fit
	Folds     int     // the number of validation folds; 0 chooses by the size of the problem
	Seed      uint64  // assigns unordered rows to folds

	// Progress, if not nil, is called as the work advances.
	Progress func(stage string, done, total int) `json:"-"`
	// Remote, if not nil, runs the final fit where its equations are separable.
	Remote Remote `json:"-"`
}

// OptionError reports an option that no data could satisfy: its Field, its Value, and the Constraint that it violates.
type OptionError = option.Error

func newOptionError(field string, value any, constraintFormat string, args ...any) error {
	return &OptionError{Field: field, Value: value, Constraint: fmt.Sprintf(constraintFormat, args...)}
}

const (
	maxRegularization = 1e100 // so that its square is finite
	maxDecay          = 10    // beyond it no lag but the first could be selected
)

// Check returns an *OptionError if the options contradict each other or are out of range.
func (o Options) Check() error {
	o = o.withDefaults()
	return cmp.Or(o.checkStructure(), o.checkRanges(), o.checkRegularization(), o.checkRefinements(), o.checkNorm())
}

func (o Options) checkStructure() error {
	descriptor := o.Structure.GetDescriptor()
	switch {
	case !o.Structure.isKnown():
		return newOptionError("Structure", o.Structure, "must be auto, %s", joinAlternatives(Structures))
	case o.Groups != "" && descriptor.Groupings == nil:
		return newOptionError("Groups", o.Groups, "does not apply to structure %s, which has no groups", o.Structure)
	case o.Groups != "" && !slices.Contains(descriptor.Groupings, o.Groups):
		return newOptionError("Groups", o.Groups, "must be %s for structure %s", joinAlternatives(descriptor.Groupings), o.Structure)
	case o.Alpha != 0 && descriptor.DefaultAlpha == 0:
		return newOptionError("Alpha", o.Alpha, "does not apply to structure %s", o.Structure)
	case o.Decay != nil && !descriptor.HasDecay:
		return newOptionError("Decay", *o.Decay, "does not apply to structure %s", o.Structure)
	}
	return nil
}

func (o Options) checkRanges() error {
	switch {
	case !(o.Alpha >= 0 && o.Alpha <= 1):
		return newOptionError("Alpha", o.Alpha, "must be above 0 and at most 1")
	case o.OwnLags != nil && *o.OwnLags < 0:
		return newOptionError("OwnLags", *o.OwnLags, "must not be negative")
	case o.Decay != nil && !(*o.Decay >= 0 && *o.Decay <= maxDecay):
		return newOptionError("Decay", *o.Decay, "must be between 0 and %d", maxDecay)
	case o.Relax != nil && !(*o.Relax >= 0 && *o.Relax <= 1):
		return newOptionError("Relax", *o.Relax, "must be between 0 and 1")
	case !(o.Tolerance >= 0 && o.Tolerance < 1):
		return newOptionError("Tolerance", o.Tolerance, "must be above 0 and below 1")
	case o.Folds < 0:
		return newOptionError("Folds", o.Folds, "must not be negative")
	}
	return nil
}

func (o Options) checkRegularization() error {
	field, values := o.getRegularization()
	if len(o.Lambda) > 0 && len(o.Radius) > 0 {
		return newOptionError(field, formatValues(values), "cannot be combined with {Radius}")
	}
	if partCount := o.Structure.CountParts(); len(values) > 0 && len(values) != partCount {
		expected := [...]string{"must be unset", "must be one value", "must be two values"}[partCount]
		return newOptionError(field, formatValues(values), "%s for structure %s", expected, o.Structure)
	}
	if slices.ContainsFunc(values, func(v float64) bool { return !(v >= 0 && v <= maxRegularization) }) {
		return newOptionError(field, formatValues(values), "must be between 0 and %g", maxRegularization)
	}
	return nil
}

// checkRefinements rejects OwnLags, Decay and Relax where there is no penalty for them to modify.
func (o Options) checkRefinements() error {
	var field string
	var value any
	switch {
	case o.OwnLags != nil:
		field, value = "OwnLags", *o.OwnLags
	case o.Relax != nil:
		field, value = "Relax", *o.Relax
	case o.Decay != nil:
		field, value = "Decay", *o.Decay
	default:
		return nil
	}
	if o.Plain {
		return newOptionError(field, value, "cannot be combined with {Plain}")
	}
	if o.Structure.CountParts() == 0 {
		return newOptionError(field, value, "does not apply to structure %s, which has no penalty", o.Structure)
	}
	return nil
}

func (o Options) checkNorm() error {
	_, hasProx := o.Norm.(norm.Proxer)
	_, hasProjection := o.Norm.(norm.Projector)
	_, hasDual := o.Norm.(norm.Dualer)
	typeName := fmt.Sprintf("a %T", o.Norm)
	switch {
	case o.Norm == nil && o.Structure == Custom:
		return newOptionError("Structure", o.Structure, "needs a norm, which only a Go program can supply and a model file does not save")
	case o.Norm == nil:
		return nil
	case o.Structure != Custom:
		return newOptionError("Structure", o.Structure, "must be unset with {Norm}")
	case !hasProx && (!hasProjection || len(o.Radius) == 0):
		return newOptionError("Norm", typeName, "must have a Prox method, or a Project method and a {Radius}")
	case !hasDual && !o.hasRegularization():
		return newOptionError("Norm", typeName, "must have a Dual method unless {Lambda} or {Radius} is set")
	}
	return nil
}

// getRegularization returns the name and values of Lambda if it is set, and otherwise those of Radius.
func (o Options) getRegularization() (field string, values []float64) {
	if len(o.Lambda) > 0 {
		return "Lambda", o.Lambda
	}
	return "Radius", o.Radius
}

// hasRegularization reports whether the caller fixed the lambda or the radius.
func (o Options) hasRegularization() bool { return len(o.Lambda)+len(o.Radius) > 0 }

func formatValues(values []float64) string {
	return strings.Join(list.MapOrNil(values, func(v float64) string { return fmt.Sprint(v) }), ",")
}

// joinAlternatives formats names as "a, b or c".
func joinAlternatives[T ~string](names []T) string {
	texts, last := list.MapOrNil(names, func(name T) string { return string(name) }), len(names)-1
	if last == 0 {
		return texts[0]
	}
	return strings.Join(texts[:last], ", ") + " or " + texts[last]
}

func (o Options) withDefaults() Options {
	if o.Labels != nil {
		o.Groups = cmp.Or(o.Groups, ByLabel)
	}
	switch {
	case o.Structure != Auto:
	case o.Norm != nil:
		o.Structure = Custom
	case o.Groups != "":
		o.Structure = Group
	case o.Alpha != 0:
		o.Structure = ElasticNet
	case len(o.Lambda) == 2 || len(o.Radius) == 2:
		o.Structure = SparseLowRank
	case o.Plain || o.hasRegularization():
		o.Structure = Sparse
	}
	if len(o.Lambda) == 1 && o.Lambda[0] == 0 && o.Structure.CountParts() == 1 {
		o.Structure, o.Lambda, o.Groups, o.Alpha, o.Norm = None, nil, "", 0, nil // the duality gap never closes at λ = 0
	}
	descriptor := o.Structure.GetDescriptor()
	if descriptor.Groupings != nil {
		o.Groups = cmp.Or(o.Groups, descriptor.Groupings[0])
	}
	o.Alpha = cmp.Or(o.Alpha, descriptor.DefaultAlpha)
	if o.Progress == nil {
		o.Progress = func(string, int, int) {}
	}
	return o
}

// withoutCallbacks returns the options as a Result records them.
func (o Options) withoutCallbacks() Options {
	o.Progress, o.Remote = nil, nil
	if o.Norm != nil {
		o.Structure = Custom // so that a saved model, which lacks the norm, is not refitted as Auto
	}
	return o
}
