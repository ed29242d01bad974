package varfit

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/lagvar"
	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/text"
	"github.com/varfit/varfit/regress"
)

// TruthOptions describe a random model. The zero value is a sparse VAR(1) of 20 series with
// independent normal errors.
type TruthOptions struct {
	Series int // 0 is 20
	Lags   int // 0 is 1

	Structure regress.Structure // Auto is Sparse, or Group if there are Groups or Labels
	Groups    regress.Grouping  // defaults as in a fit
	Labels    []string          // for regress.ByLabel, the group of each series

	// Links is the number of links into each equation: single coefficients in a sparse part, and
	// otherwise source series or labels. 0 is 3, or a third of the candidates if that is fewer.
	Links int
	// Rank is that of the low-rank part. 0 is 2, or 1 for fewer than 10 series.
	Rank int

	SpectralRadius   float64 // below 1; 0 is 0.8
	Correlation      float64 // between the errors of every two series, from 0 to below 1
	DegreesOfFreedom float64 // the degrees of freedom of Student's t errors, above 4 and at most 100; 0 is normal

	Seed uint64
}

// NewTruth draws a stable model with the given structure and spectral radius. Its series are named
// s1, s2 and so on, and have mean zero and errors of unit variance. [Model.Simulate] draws data from
// it, and [Compare] scores a fit against it.
//
// It fails with a *regress.OptionError on bad options, or if the model is too large for memory.
func NewTruth(o TruthOptions) (*Model, error) {
	o = o.withDefaults()
	if err := o.check(); err != nil {
		return nil, err
	}
	d := o.Series
	if err := limit.Check(8*float64(d)*float64(d)*(2+float64(o.Lags)), fmt.Sprintf("a model of %d series and %s", d, text.FormatCount(o.Lags, "lag"))); err != nil {
		return nil, err
	}
	sampler := truthSampler{o, rand.New(rand.NewPCG(o.Seed, 0x7472757468))}
	m, err := NewModel(regress.NewCoefficients(sampler.drawSparsePart().Dense(), sampler.drawFactors()), mat.NewDiagDense(d, slices.Repeat([]float64{1}, d)), nil)
	if err != nil {
		return nil, err
	}
	m.Innovations = o.newInnovations()
	m.Settings = regress.Settings{Structure: o.Structure, Lags: o.Lags, Groups: o.Groups, Labels: o.Labels, Alpha: o.Structure.GetDescriptor().DefaultAlpha}
	lagvar.DampUniformly(&m.Result, o.SpectralRadius/m.SpectralRadius)
	m.SpectralRadius = o.SpectralRadius
	return m, nil
}

const (
	defaultTruthSeries         = 20
	defaultTruthSpectralRadius = 0.8
	// The defaults are lowered for a small model, so that it stays sparse and of low rank.
	defaultTruthLinks, minCandidatesPerLink = 3, 3
	defaultTruthRank, minSeriesPerFactor    = 2, 5
	// Student's t has a finite kurtosis only above the minimum, and is almost normal at the maximum.
	minTruthDegreesOfFreedom, maxTruthDegreesOfFreedom = 4, 100
)

func (o TruthOptions) withDefaults() TruthOptions {
	o.Series, o.Lags = cmp.Or(o.Series, defaultTruthSeries), cmp.Or(o.Lags, 1)
	o.SpectralRadius = cmp.Or(o.SpectralRadius, defaultTruthSpectralRadius)
	if o.Labels != nil {
		o.Groups = cmp.Or(o.Groups, regress.ByLabel)
	}
	if o.Groups != "" {
		o.Structure = cmp.Or(o.Structure, regress.Group)
	}
	o.Structure = cmp.Or(o.Structure, regress.Sparse)
	descriptor := o.Structure.GetDescriptor()
	if descriptor.Groupings != nil {
		o.Groups = cmp.Or(o.Groups, descriptor.Groupings[0])
	}
	if o.countCandidates() > 0 {
		o.Links = cmp.Or(o.Links, min(defaultTruthLinks, max(1, o.countCandidates()/minCandidatesPerLink)))
	}
	if descriptor.HasLowRank {
		o.Rank = cmp.Or(o.Rank, min(defaultTruthRank, max(1, o.Series/minSeriesPerFactor)))
	}
	return o
}

func (o TruthOptions) check() error {
	if err := (regress.Options{Structure: o.Structure, Groups: o.Groups}).Check(); err != nil {
		return err
	}
	reject := func(field string, value any, constraintFormat string, args ...any) error {
		return &regress.OptionError{Field: field, Value: value, Constraint: fmt.Sprintf(constraintFormat, args...)}
	}
	switch {
	case o.Series < 1:
		return reject("Series", o.Series, "must be at least 1")
	case o.Lags < 1:
		return reject("Lags", o.Lags, "must be at least 1")
	case o.Groups == regress.ByLabel && len(o.Labels) != o.Series:
		return reject("Labels", nil, "has %d labels; it must have one for each of the %d series", len(o.Labels), o.Series)
	case o.Groups != regress.ByLabel && o.Labels != nil:
		return reject("Groups", o.Groups, "must be %s with {Labels}", regress.ByLabel)
	case o.Links != 0 && o.countCandidates() == 0:
		return reject("Links", o.Links, "must be unset, because structure %s has no links to draw", o.Structure)
	case o.Links < 0 || o.Links > o.countCandidates():
		return reject("Links", o.Links, "must be between 1 and %d", o.countCandidates())
	case o.Rank != 0 && !o.Structure.GetDescriptor().HasLowRank:
		return reject("Rank", o.Rank, "must be unset, because structure %s has no low-rank part", o.Structure)
	case o.Rank < 0 || o.Rank > o.Series:
		return reject("Rank", o.Rank, "must be between 1 and the number of series, %d", o.Series)
	case !(o.SpectralRadius > 0 && o.SpectralRadius < 1):
		return reject("SpectralRadius", o.SpectralRadius, "must be above 0 and below 1, for a stable model")
	case !(o.Correlation >= 0 && o.Correlation < 1):
		return reject("Correlation", o.Correlation, "must be at least 0 and below 1")
	case o.DegreesOfFreedom != 0 && !(o.DegreesOfFreedom > minTruthDegreesOfFreedom && o.DegreesOfFreedom <= maxTruthDegreesOfFreedom):
		return reject("DegreesOfFreedom", o.DegreesOfFreedom, "must be above %d, for a finite kurtosis, and at most %d", minTruthDegreesOfFreedom, maxTruthDegreesOfFreedom)
	}
	return nil
}

// countCandidates returns the number of predictors, sources or labels that an equation's links are drawn from, or 0 if it has no links.
func (o TruthOptions) countCandidates() int {
	switch {
	case o.Structure.GetDescriptor().Support == regress.EmptySupport || o.Structure.CountParts() == 0 || o.Groups == regress.ByEquation:
		return 0
	case o.Groups == regress.ByLabel:
		return len(o.listDistinctLabels())
	case o.Groups != "":
		return o.Series
	}
	return o.Series * o.Lags
}

func (o TruthOptions) listDistinctLabels() []string {
	return slices.Compact(slices.Sorted(slices.Values(o.Labels)))
}

// newInnovations returns errors of unit variance, which are correlated through one common shock.
func (o TruthOptions) newInnovations() regress.Innovations {
	innovations := regress.Innovations{Specific: slices.Repeat([]float64{1 - o.Correlation}, o.Series)}
	if o.Correlation > 0 {
		innovations.Common = [][]float64{slices.Repeat([]float64{math.Sqrt(o.Correlation)}, o.Series)}
	}
	if o.DegreesOfFreedom > 0 {
		innovations.Kurtosis = 6 / (o.DegreesOfFreedom - 4)
	}
	return innovations
}
