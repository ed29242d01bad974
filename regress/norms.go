package regress

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/norm"
)

// layout describes the rows and columns of the coefficient matrix that a norm receives.
type layout struct {
	unpenalized, sources, lags int   // rows: the unpenalized ones, then lags blocks of sources
	responses                  []int // the design's response in each column
	own                        bool  // response j is source j

	lagWeights    *mat.Dense // the penalty weight of each row; nil is all ones
	isGroupScaled bool       // a group's penalty is weighted by the square root of its size
}

// newNorms returns the norm of each penalized part of the structure, the sparse part first.
func (p *problem) newNorms(s Settings) (norms []norm.Structure) {
	l := layout{unpenalized: p.countPredictors(0), sources: p.Sources, lags: s.Lags, responses: p.responses, own: p.Own, isGroupScaled: !s.Plain}
	if s.Decay != 0 {
		l.lagWeights = mat.NewDense(p.countPredictors(s.Lags), 1, p.computeLagWeights(s.Lags, s.Decay))
	}
	descriptor := s.Structure.GetDescriptor()
	if descriptor.newNorm != nil {
		norms = append(norms, descriptor.newNorm(s, l))
	}
	if descriptor.HasLowRank {
		norms = append(norms, norm.Nuclear{})
	}
	return norms
}

// NewNorm returns the unweighted norm of the sparse part, on the Γ of a VAR with seriesCount series
// and lagCount lags. It returns nil if the structure has no penalized sparse part, or its norm cannot project.
func (s Settings) NewNorm(seriesCount, lagCount int) norm.Projector {
	newNorm := s.Structure.GetDescriptor().newNorm
	if newNorm == nil {
		return nil
	}
	projector, _ := newNorm(s, layout{sources: seriesCount, lags: lagCount, responses: list.Range(0, seriesCount), own: true}).(norm.Projector)
	return projector
}

func newL1Norm(_ Settings, l layout) norm.Structure { return norm.L1{Weights: l.lagWeights} }

func newElasticNetNorm(s Settings, l layout) norm.Structure {
	return norm.ElasticNet{Alpha: s.Alpha, Weights: l.lagWeights}
}

func newGroupNorm(s Settings, l layout) norm.Structure {
	rowClasses, columnClasses := s.assignClasses(l)
	return norm.NewGroup(rowClasses, columnClasses, l.isGroupScaled)
}

func newHierarchyNorm(s Settings, l layout) norm.Structure {
	chains, _ := s.assignClasses(l)
	depths := make([]int, len(chains))
	for i := l.unpenalized; i < len(depths); i++ {
		depths[i] = (i - l.unpenalized) / l.sources
	}
	return norm.NewHierarchy(chains, depths)
}

// assignClasses returns the class of each row and of each column. A group is one row class in one column class.
func (s Settings) assignClasses(l layout) (rowClasses, columnClasses []int) {
	bySource := make([]int, l.sources)
	for i := range bySource {
		if s.Groups == ByLabel && i < len(s.Labels) {
			bySource[i] = slices.Index(s.Labels, s.Labels[i])
		} else if s.Groups != ByEquation {
			bySource[i] = i
		}
	}
	columnClasses = make([]int, len(l.responses))
	for j, response := range l.responses {
		if s.Groups == ByPair {
			columnClasses[j] = j
		} else if s.Groups == ByLabel && l.own {
			columnClasses[j] = bySource[response]
		}
	}
	return slices.Concat(slices.Repeat([]int{-1}, l.unpenalized), slices.Repeat(bySource, l.lags)), columnClasses
}
