package regress

import (
	"fmt"
	"slices"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/norm"
)

// Structure names the form that Γ is constrained to have.
type Structure string

// The structures. The zero value is Auto.
const (
	Auto          Structure = ""               // selected by validation
	Sparse        Structure = "sparse"         // the lasso
	Group         Structure = "group"          // the group lasso
	LowRank       Structure = "lowrank"        // the nuclear norm
	SparseLowRank Structure = "sparse+lowrank" // a sparse part plus a low-rank part
	GroupLowRank  Structure = "group+lowrank"  // a group-sparse part plus a low-rank part
	ElasticNet    Structure = "elasticnet"     // the lasso plus a ridge
	Hierarchical  Structure = "hlag"           // longer lags enter only after shorter ones
	OwnLags       Structure = "ar"             // each series on its own lags alone
	None          Structure = "none"           // least squares
	Custom        Structure = "custom"         // the norm in Options.Norm
)

// Descriptor states what a structure is. Γ is the sum of at most two parts: one that is stored
// sparsely, and one of low rank.
type Descriptor struct {
	Structure Structure
	Summary   string // one line of help

	SparsePart string  // the name of the part that is stored sparsely; "" if there is none
	Support    Support // the pattern of that part's nonzeros
	HasLowRank bool    // there is a low-rank part, penalized by the nuclear norm

	Groupings    []Grouping // the accepted values of Options.Groups, the default first
	HasDecay     bool       // the penalty takes lag weights (Options.Decay)
	DefaultAlpha float64    // the default of Options.Alpha; 0 if the structure takes none

	// newNorm returns the penalty of the sparse part. It is nil if that part is absent or unpenalized.
	newNorm func(Settings, layout) norm.Structure
	// isLasso marks a sparse part that the working-set lasso solves. Package solve selects the solver of any other.
	isLasso bool
	// selectsOwnLags marks a penalty that can select a series' own lags without its effects on other series.
	selectsOwnLags bool
}

// Support is a pattern of nonzero coefficients. A simulation draws from it, and an unpenalized structure is least squares on it.
type Support int

// The patterns of nonzero coefficients.
const (
	EmptySupport     Support = iota // none
	EntrySupport                    // single coefficients
	GroupSupport                    // whole groups
	NestedLagSupport                // in each group, the lags up to some order
	OwnLagSupport                   // every lag of the equation's own series
	FullSupport                     // every coefficient
)

var groupLassoGroupings = []Grouping{BySource, ByPair, ByLabel}

// descriptors has one row for each structure that can be requested by name.
var descriptors = []Descriptor{
	{Structure: Sparse, Summary: "the lasso", SparsePart: "sparse", Support: EntrySupport,
		HasDecay: true, newNorm: newL1Norm, isLasso: true, selectsOwnLags: true},
	{Structure: Group, Summary: "the group lasso", SparsePart: "group", Support: GroupSupport,
		Groupings: groupLassoGroupings, newNorm: newGroupNorm},
	{Structure: LowRank, Summary: "the nuclear norm", HasLowRank: true},
	{Structure: SparseLowRank, Summary: "a sparse plus a low-rank part", SparsePart: "sparse", Support: EntrySupport,
		HasLowRank: true, HasDecay: true, newNorm: newL1Norm, isLasso: true, selectsOwnLags: true},
	{Structure: GroupLowRank, Summary: "a group-sparse plus a low-rank part", SparsePart: "group", Support: GroupSupport,
		HasLowRank: true, Groupings: groupLassoGroupings, newNorm: newGroupNorm},
	{Structure: ElasticNet, Summary: "the lasso plus a ridge", SparsePart: "sparse", Support: EntrySupport,
		HasDecay: true, DefaultAlpha: 0.5, newNorm: newElasticNetNorm, isLasso: true, selectsOwnLags: true},
	{Structure: Hierarchical, Summary: "hierarchical lags", SparsePart: "hierarchical", Support: NestedLagSupport,
		Groupings: []Grouping{ByPair, ByEquation}, newNorm: newHierarchyNorm, selectsOwnLags: true},
	{Structure: OwnLags, Summary: "each series on its own lags", SparsePart: "own-lag", Support: OwnLagSupport},
	{Structure: None, Summary: "least squares", SparsePart: "dense", Support: FullSupport},
}

// unlistedDescriptors are the structures that have no name on the command line. Auto accepts the options of the lasso.
var unlistedDescriptors = []Descriptor{
	{Structure: Auto, Summary: "selected by validation", SparsePart: "sparse", Support: EntrySupport, HasDecay: true, newNorm: newL1Norm},
	{Structure: Custom, Summary: "a custom norm", SparsePart: "custom", Support: EntrySupport, newNorm: newCustomNorm},
}

// Structures lists every structure but Auto and Custom.
var Structures = list.MapOrNil(descriptors, func(d Descriptor) Structure { return d.Structure })

// GetDescriptor returns the structure's row of the table, or the zero Descriptor if the structure is unknown.
func (s Structure) GetDescriptor() Descriptor {
	for _, table := range [][]Descriptor{descriptors, unlistedDescriptors} {
		if index := slices.IndexFunc(table, func(d Descriptor) bool { return d.Structure == s }); index >= 0 {
			return table[index]
		}
	}
	return Descriptor{}
}

// CountParts returns the number of penalized parts, which is the number of lambdas or radii that the structure takes.
func (s Structure) CountParts() (count int) {
	descriptor := s.GetDescriptor()
	if descriptor.newNorm != nil {
		count++
	}
	if descriptor.HasLowRank {
		count++
	}
	return count
}

func (s Structure) isKnown() bool { return s.GetDescriptor().Summary != "" }

// Grouping says which coefficients are selected together.
type Grouping string

// The groupings. The default is BySource for groups, and ByPair for hierarchical lags.
const (
	BySource   Grouping = "source"   // all lags of a predictor, across all equations
	ByPair     Grouping = "pair"     // all lags of a predictor, within one equation
	ByEquation Grouping = "equation" // for hierarchical lags: one lag order for each equation
	ByLabel    Grouping = "label"    // predictors that share a label; in a VAR, one label's effect on another
)

// LookupLabels returns the group of each name, for Options.Labels. It fails if a name has none.
func LookupLabels(names []string, groups map[string]string) ([]string, error) {
	labels := make([]string, len(names))
	for i, name := range names {
		labels[i] = groups[name]
		if labels[i] == "" {
			return nil, fmt.Errorf("no group is given for %s", name)
		}
	}
	return labels, nil
}
