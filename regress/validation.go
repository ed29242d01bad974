package regress

import (
	"fmt"
	"slices"
)

// Validation records how the settings were selected. Errors are relative to that of the mean.
type Validation struct {
	Folds     int
	Rows      int // the number of holdout rows, over all folds
	Error     float64
	Decisions []Decision
	// Curve is the error of the convex estimate against the (first) lambda, at the selected settings.
	Curve []CurvePoint
	// ByRow is the loss on each holdout row, in units of the design's ErrorScale.
	ByRow []float64
}

// ComputePairedT returns the paired t-statistic of the reduction in loss from other to v, or 0 if their
// numbers of holdout rows differ. It compares designs with the same rows and the same ErrorScale.
func (v *Validation) ComputePairedT(other *Validation) float64 {
	if len(v.ByRow) != len(other.ByRow) {
		return 0
	}
	return computePairedT(v.ByRow, other.ByRow)
}

// Decision is one selection among alternatives, listed simplest first. The one with the lowest error
// replaces a simpler one only if its paired t-statistic exceeds a critical value. With many equations,
// the errors for the lag order, own lags and decay are those of a sample of the equations.
type Decision struct {
	Subject      string
	Alternatives []string
	Errors       []float64
	Chosen       int // an index into Alternatives
}

// CurvePoint is the validation error at one lambda.
type CurvePoint struct {
	Lambda float64
	Error  float64
}

// The subjects of decisions.
const (
	structureSubject      = "structure"
	lagsSubject           = "lags"
	ownLagsSubject        = "unpenalized own lags"
	lowRankOwnLagsSubject = "own lags with factors"
	decaySubject          = "decay"
	rankSubject           = "rank"
	relaxationSubject     = "relaxation"
)

// alternatives are the named candidates of one decision, simplest first.
type alternatives struct {
	names      []string
	candidates []candidate
}

func (a *alternatives) add(name any, c candidate) { a.insert(len(a.names), name, c) }

func (a *alternatives) insert(index int, name any, c candidate) {
	a.names = slices.Insert(a.names, index, fmt.Sprint(name))
	a.candidates = slices.Insert(a.candidates, index, c)
}

func (a *alternatives) findBest() candidate { return findBest(a.candidates) }

// selectSimplest returns the simplest alternative that is not significantly worse than the best.
func (t *tuner) selectSimplest(subject string, a alternatives, criticalValue float64) candidate {
	return t.recordDecision(subject, a, findSimplest(a.candidates, criticalValue))
}

// recordDecision returns the selected alternative, with the decision recorded if there was more than one.
func (t *tuner) recordDecision(subject string, a alternatives, selected int) candidate {
	c, decision := a.candidates[selected], Decision{Subject: subject, Alternatives: a.names, Chosen: selected}
	for _, alternative := range a.candidates {
		decision.Errors = append(decision.Errors, alternative.total/t.meanLoss)
	}
	if len(a.candidates) > 1 {
		c.decisions = slices.Concat([]Decision{decision}, c.decisions)
	}
	return c
}

// inheritDecision returns c with its parent's decision on one subject.
func (c candidate) inheritDecision(parent candidate, subject string) candidate {
	parent.decisions = slices.DeleteFunc(slices.Clone(parent.decisions), func(d Decision) bool { return d.Subject != subject })
	return c.inheritDecisions(parent)
}

// inheritDecisions returns c with the decisions that led to its parent, except the relaxation, which every search selects anew.
func (c candidate) inheritDecisions(parent candidate) candidate {
	inherited := slices.DeleteFunc(slices.Clone(parent.decisions), func(d Decision) bool { return d.Subject == relaxationSubject })
	c.decisions = slices.Concat(inherited, c.decisions)
	return c
}
