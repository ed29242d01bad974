package network

import (
	"context"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

// Discover is [Analysis.FindEdges] of [NewAnalysis].
func Discover(ctx context.Context, m *varfit.Model, data *panel.Panel, o Options) (*Graph, error) {
	a, err := NewAnalysis(ctx, m, data)
	if err != nil {
		return nil, err
	}
	return a.FindEdges(ctx, o)
}

// Granger is [Analysis.TestGranger] of [NewAnalysis].
func Granger(ctx context.Context, m *varfit.Model, data *panel.Panel, from, to []string) (*Test, error) {
	a, err := NewAnalysis(ctx, m, data)
	if err != nil {
		return nil, err
	}
	return a.TestGranger(ctx, from, to)
}

// Respond is [Analysis.ComputeResponses] of [NewAnalysis].
func Respond(ctx context.Context, m *varfit.Model, data *panel.Panel, o ResponseOptions) (*Responses, error) {
	var unmodeled []string
	if o.Instrument != "" {
		unmodeled = []string{o.Instrument}
	}
	a, err := NewAnalysis(ctx, m, data, unmodeled...)
	if err != nil {
		return nil, err
	}
	return a.ComputeResponses(ctx, o)
}

// Decompose is [Analysis.ComputeSpillover] of the model itself.
func Decompose(ctx context.Context, m *varfit.Model, o SpilloverOptions) (*Spillover, error) {
	a, err := NewAnalysis(ctx, m, nil)
	if err != nil {
		return nil, err
	}
	return a.ComputeSpillover(ctx, o)
}

// Roll is [Analysis.RollSpillover] of [NewAnalysis].
func Roll(ctx context.Context, m *varfit.Model, data *panel.Panel, o RollingOptions) ([]Window, error) {
	a, err := NewAnalysis(ctx, m, data)
	if err != nil {
		return nil, err
	}
	return a.RollSpillover(ctx, o)
}
