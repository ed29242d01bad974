package network

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/stats"
)

// Defaults of [Options].
const (
	DefaultHalves = 100
	DefaultFDR    = 0.05
)

// Options configure a network. The zero value is the recommended default.
type Options struct {
	// Contemporaneous asks for the undirected network of the innovations' partial correlations.
	Contemporaneous bool

	Resamples     int     // half-samples for stability; 0 is DefaultHalves, and NoResamples gives none
	NoTests       bool    // leave out the tests
	FDR           float64 // the false discovery rate at which tests confirm edges; 0 is DefaultFDR
	MaxCandidates int     // the number of leading candidates to return; 0 is all
	Seed          uint64
	Progress      Progress
}

// Check returns a *regress.OptionError if the options are out of range.
func (o Options) Check() error {
	switch {
	case !(o.FDR >= 0 && o.FDR < 1):
		return &option.Error{Field: "FDR", Value: o.FDR, Constraint: "must be between 0 and 1"}
	case o.MaxCandidates < 0:
		return &option.Error{Field: "MaxCandidates", Value: o.MaxCandidates, Constraint: "must not be negative"}
	}
	return checkResamples(o.Resamples)
}

// Graph is a network of the series. A series' effect on itself is no edge.
type Graph struct {
	Names []string
	// Edges are in the order of [Edge.Compare].
	Edges []Edge
	// Candidates are the other pairs, in the same order. Without data there are none.
	Candidates []Edge
	Factors    []Factor
	// IsUndirected marks a contemporaneous network, which has each pair once, with From before To.
	IsUndirected bool
}

// FindEdges returns the network. With data it tests every pair, measures its stability and ranks it, whatever
// the estimator kept. Without data the edges are the model's coefficients.
//
// It fails on bad options (*regress.OptionError), a contemporaneous network without data, a problem too large
// for memory, or cancellation.
func (a *Analysis) FindEdges(ctx context.Context, o Options) (*Graph, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.Resamples, o.FDR = cmp.Or(o.Resamples, DefaultHalves), cmp.Or(o.FDR, DefaultFDR)
	g := &Graph{Names: a.Names(), IsUndirected: o.Contemporaneous}
	if a.table == nil && !o.Contemporaneous {
		return g, a.addModelEdges(g)
	}
	if err := checkPairMemory(len(a.names), 1); err != nil {
		return nil, err
	}
	e, err := a.getEstimate(ctx)
	if err != nil {
		return nil, err
	}
	var v *evidence
	if o.Contemporaneous {
		v, err = e.gatherContemporaneousEvidence(ctx, o)
	} else if v, err = a.gatherLaggedEvidence(ctx, e, o); err == nil && !a.isErrorCorrection() {
		g.Factors = a.listFactors()
	}
	if err != nil {
		return nil, err
	}
	g.Edges, g.Candidates = v.classifyPairs(o, a.model != nil && !o.Contemporaneous || o.NoTests)
	return g, nil
}

// addModelEdges gives g the edges and factors of the model itself. With smoothing states those are its cross effects,
// at the lags of its autoregressive form; the panel's mean, which links every pair, is left out.
func (a *Analysis) addModelEdges(g *Graph) error {
	g.Edges, g.Factors = listFittedEdges(a.result), a.listFactors()
	if a.hasSmoothing() && len(g.Edges) > 0 {
		byLag, err := a.model.ComputeLagCoefficients()
		if err != nil {
			return err
		}
		gamma, deviations := linalg.From(byLag.SparsePart()), computeDeviations(a.result)
		for k, edge := range g.Edges {
			coefficients := getPairCoefficients(gamma, edge.From, edge.To)
			edge.Lags = nil
			edge.setWeight(coefficients)
			edge.setStrength(coefficients, deviations)
			g.Edges[k] = edge
		}
	}
	slices.SortFunc(g.Edges, Edge.Compare)
	return nil
}

func checkPairMemory(seriesCount, graphCount int) error {
	const bytesPerPair = 300 // an Edge, and the matrices of evidence
	return limit.Check(bytesPerPair*float64(seriesCount)*float64(seriesCount)*float64(graphCount), fmt.Sprintf("ranking every pair of %d series", seriesCount))
}

// evidence is what is known of each cause (row) and effect (column).
type evidence struct {
	scores, pValues, qValues linalg.Matrix
	frequencies              linalg.Matrix    // empty if stability was not measured
	partners                 map[[2]int][]int // by cause and effect, as in Edge.Interactions

	isListed   func(i, j int) bool // whether the pair is in the graph at all
	isSelected func(i, j int) bool // whether the estimator has it
	setSize    func(*Edge)         // sets the weight, the lags and the strength, given the status
}

func (a *Analysis) gatherLaggedEvidence(ctx context.Context, e *estimate, o Options) (*evidence, error) {
	pairs, err := e.testPairs(ctx, o.Progress)
	if err != nil {
		return nil, err
	}
	fit, err := a.getResult(ctx)
	if err != nil {
		return nil, err
	}
	interactions, err := e.findInteractions(ctx, o.FDR)
	if err != nil {
		return nil, err
	}
	v := &evidence{pValues: pairs.pValues, qValues: pairs.qValues, partners: listPartners(interactions),
		isListed: func(i, j int) bool { return i != j }, isSelected: e.isSelected}
	if v.scores, v.frequencies, err = a.rankPairs(ctx, e, interactions, o); err != nil {
		return nil, err
	}
	gamma, deviations := linalg.From(fit.SparsePart()), computeDeviations(fit)
	if a.isErrorCorrection() { // the tests include the long-run effects
		gamma = linalg.From(fit.Total())
	}
	if a.model != nil {
		v.isSelected = func(i, j int) bool { return e.isTested(i, j) && sumSquares(getPairCoefficients(gamma, i, j)) > 0 }
	}
	v.setSize = func(edge *Edge) {
		if !e.isTested(edge.From, edge.To) {
			return
		}
		tested := getPairCoefficients(pairs.coefficients, edge.From, edge.To)
		coefficients := getPairCoefficients(gamma, edge.From, edge.To)
		if sumSquares(coefficients) == 0 && edge.Status != Candidate {
			coefficients = tested
		}
		edge.setWeight(coefficients)
		if a.model == nil && e.isPersistent[edge.From] {
			edge.Weight = findPeakSum(coefficients)
		}
		edge.setStrength(tested, deviations)
	}
	return v, nil
}

func listPartners(interactions [][]interaction) map[[2]int][]int {
	partners := map[[2]int][]int{}
	for j, products := range interactions {
		for _, product := range products {
			pair := [2]int{product.first, j}
			partners[pair] = append(partners[pair], product.second)
			if product.second != product.first {
				pair[0] = product.second
				partners[pair] = append(partners[pair], product.first)
			}
		}
	}
	return partners
}

// classifyPairs returns the edges and the leading candidates, each in order. If trustsModel is set, a pair that the
// estimator has is an edge unless its stability was measured.
func (v *evidence) classifyPairs(o Options, trustsModel bool) (edges, candidates []Edge) {
	seriesCount := v.scores.Rows
	others := make([]int, 0, seriesCount*seriesCount)
	for k := range seriesCount * seriesCount {
		i, j := k/seriesCount, k%seriesCount
		if !v.isListed(i, j) {
			continue
		}
		if status := v.getStatus(i, j, o, trustsModel); status != Candidate {
			edges = append(edges, v.buildEdge(i, j, status, o))
		} else {
			others = append(others, k)
		}
	}
	if o.MaxCandidates > 0 && len(others) > o.MaxCandidates {
		scores := stats.DropMissing(list.Pick(v.scores.Data, others))
		if len(scores) > o.MaxCandidates {
			cutoff := stats.OrderStatistic(scores, len(scores)-o.MaxCandidates)
			others = slices.DeleteFunc(others, func(k int) bool { return !(v.scores.Data[k] >= cutoff) })
		}
	}
	slices.SortFunc(others, func(a, b int) int { return cmp.Or(cmp.Compare(v.scores.Data[b], v.scores.Data[a]), a-b) })
	if o.MaxCandidates > 0 {
		others = others[:min(len(others), o.MaxCandidates)]
	}
	slices.SortFunc(edges, Edge.Compare)
	return edges, list.Map(others, func(k int) Edge { return v.buildEdge(k/seriesCount, k%seriesCount, Candidate, o) })
}

func (v *evidence) getStatus(i, j int, o Options, trustsModel bool) Status {
	const maxStableP = 0.01
	switch hasStability := v.frequencies.Rows > 0; {
	case math.IsNaN(v.scores.At(i, j)):
	case !o.NoTests && v.qValues.At(i, j) <= o.FDR:
		return Confirmed
	case !o.NoTests && len(v.partners) > 0 && v.partners[[2]int{i, j}] != nil:
		return Nonlinear
	case hasStability && v.frequencies.At(i, j) >= MinStability && (o.NoTests && v.isSelected(i, j) || !o.NoTests && v.pValues.At(i, j) <= maxStableP):
		return Stable
	case !hasStability && trustsModel && v.isSelected(i, j):
		return Fitted
	}
	return Candidate
}

func (v *evidence) buildEdge(i, j int, status Status, o Options) Edge {
	edge := newEdge(i, j, status)
	edge.Score = v.scores.At(i, j)
	if v.frequencies.Rows > 0 {
		edge.Stability = v.frequencies.At(i, j)
	}
	if !o.NoTests {
		edge.P, edge.Q, edge.Interactions = v.pValues.At(i, j), v.qValues.At(i, j), v.partners[[2]int{i, j}]
	}
	v.setSize(&edge)
	return edge
}
