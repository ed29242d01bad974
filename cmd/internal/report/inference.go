package report

import (
	"context"

	"github.com/varfit/varfit/network"
)

// maxTestedSeries is the width beyond which testing every pair is left to varfit network.
const maxTestedSeries = 2000

// inference has the results of the estimator that the network and the spillovers share.
type inference struct {
	analysis   *network.Analysis
	limitation string // why the analysis describes only the model, if it does

	graph                      *network.Graph
	spillover                  *network.Spillover
	graphError, spilloverError error
}

func (s *builder) runInference(ctx context.Context) (*inference, error) {
	const candidateCount = 5
	results := new(inference)
	var err error
	switch {
	case len(s.names) == 1:
		return results, nil
	case s.Data == nil:
		results.limitation = "Testing the edges needs the data; add --data FILE."
	case len(s.names) > maxTestedSeries:
		results.limitation = formatText("Beyond %d series the edges are not tested here; varfit network tests them.", maxTestedSeries)
	default:
		if results.analysis, err = network.NewAnalysis(ctx, s.Model, s.Data); err != nil {
			results.limitation = formatText("The edges are not tested: %v.", err)
		}
	}
	if results.limitation != "" {
		if results.analysis, err = network.NewAnalysis(ctx, s.Model, nil); err != nil {
			return nil, err
		}
	}
	results.graph, results.graphError = results.analysis.FindEdges(ctx, network.Options{MaxCandidates: candidateCount, Seed: s.Seed})
	results.spillover, results.spilloverError = results.analysis.ComputeSpillover(ctx, network.SpilloverOptions{})
	return results, nil
}
