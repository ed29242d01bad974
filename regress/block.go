package regress

import (
	"context"
	"fmt"
	"slices"

	"github.com/varfit/varfit/solve"
)

// Block is the solution of consecutive equations, in the fit's internal units. Where the problem
// separates, blocks are independent tasks.
type Block struct {
	Columns []solve.Column
	Gap     float64
}

// Remote solves all of a design's equations elsewhere, by calls of SolveBlock, and returns the blocks in order.
type Remote func(ctx context.Context, d Design, s Settings) ([]Block, error)

// IsSeparable reports whether each equation can be solved without the others: l1, the elastic net,
// hierarchical lags or pair groups, at a lambda.
func (s Settings) IsSeparable() bool {
	return s.Lags > 0 && len(s.Lambda) == 1 && (s.usesLasso() || s.Groups == ByPair || s.Groups == ByEquation)
}

// SolveBlock solves equations [from, to) of a design. It fails unless the settings separate.
func SolveBlock(ctx context.Context, d Design, s Settings, from, to int) (Block, error) {
	if !s.IsSeparable() || from < 0 || from >= to || to > d.Responses {
		return Block{}, fmt.Errorf("equations %d to %d of %d are no independent block of this fit", from+1, to, d.Responses)
	}
	p, err := newCheckedProblem(ctx, d, s)
	if err != nil {
		return Block{}, err
	}
	return p.solveBlock(ctx, s, p.responses[from:to])
}

func (p *problem) solveBlock(ctx context.Context, s Settings, responses []int) (Block, error) {
	part := *p
	part.responses = responses
	e, err := part.solve(ctx, s, nil)
	return Block{e.columns, e.gap}, err
}

// equationsPerBlock is the number of equations of a wide problem that the convex solver takes at once, which bounds its dense matrices.
const equationsPerBlock = 256

// solve estimates the problem's equations on all its rows: at once, in blocks, or by a remote if there is one that can.
func (p *problem) solve(ctx context.Context, s Settings, remote Remote) (e estimate, err error) {
	var blocks []Block
	switch {
	case s.IsSeparable() && remote != nil:
		if blocks, err = remote(ctx, p.Design, s); err != nil {
			return e, err
		}
	case s.IsSeparable() && (s.PGD || !s.usesLasso()) && p.isWide() && len(p.responses) > equationsPerBlock:
		for responses := range slices.Chunk(p.responses, equationsPerBlock) {
			block, err := p.solveBlock(ctx, s, responses)
			if err != nil {
				return e, err
			}
			blocks = append(blocks, block)
		}
	default:
		f, err := p.newFullFold(ctx)
		if err != nil {
			return e, err
		}
		return f.computeEstimate(ctx, s)
	}
	for _, block := range blocks {
		e.columns, e.gap = append(e.columns, block.Columns...), max(e.gap, block.Gap)
	}
	if len(e.columns) != len(p.responses) {
		return e, fmt.Errorf("the workers solved %d equations of %d", len(e.columns), len(p.responses))
	}
	return e, nil
}
