package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// input is all that a job's tasks need. One of its fields is set.
type input struct {
	Backtest *backtestInput
	Blocks   *blocksInput
}

// run runs one task, and stores its result under a key.
func (in input) run(ctx context.Context, task int, store *Store, key string) error {
	if in.Backtest != nil {
		return runAndStore(ctx, in.Backtest.run, task, store, key)
	}
	return runAndStore(ctx, in.Blocks.run, task, store, key)
}

// backtestInput holds the job as JSON, because gob takes an option that points to zero for one that is not set.
type backtestInput struct {
	Job  []byte
	Data *panel.Panel
}

// Backtest runs a backtest's tasks on the workers. It is a backtest.Remote.
func (c *Cluster) Backtest(ctx context.Context, j *backtest.Job) ([]backtest.Part, error) {
	text, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	return runTasks[backtest.Part](ctx, c, input{Backtest: &backtestInput{text, j.Data}}, j.Tasks())
}

func (in *backtestInput) run(ctx context.Context, task int) (backtest.Part, error) {
	j := backtest.Job{Data: in.Data}
	if err := json.Unmarshal(in.Job, &j); err != nil {
		return backtest.Part{}, err
	}
	return j.Run(ctx, task)
}

// blocksInput is a serializable regression. Where a row's lags are those of the next row shifted by
// one, as in a time series, the two share their storage.
type blocksInput struct {
	Design   regress.Design // without its functions
	Settings regress.Settings
	Block    int

	Fixed, Responses []float64 // by row
	Weights          []float64 // by row, or nil
	Lags             []float64
	LagOffsets       []int // where each row's lags start
}

// Blocks solves a fit's equations on the workers, a block a task. It is a regress.Remote.
func (c *Cluster) Blocks(ctx context.Context, d regress.Design, s regress.Settings) ([]regress.Block, error) {
	in := newBlocksInput(d, s, min(cmp.Or(max(0, c.Block), DefaultBlock), d.Responses))
	return runTasks[regress.Block](ctx, c, input{Blocks: in}, (d.Responses+in.Block-1)/in.Block)
}

func newBlocksInput(d regress.Design, s regress.Settings, block int) *blocksInput {
	in := &blocksInput{Design: d, Settings: s, Block: block,
		Fixed: make([]float64, d.Rows*d.Fixed), Responses: make([]float64, d.Rows*d.Responses), LagOffsets: make([]int, d.Rows)}
	for i := 0; d.Weight != nil && i < d.Rows; i++ {
		in.Weights = append(in.Weights, d.Weight(i))
	}
	x, shared := make([]float64, d.Predictors()), d.Sources*(d.Lags-1)
	hasSameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	for i := d.Rows - 1; i >= 0; i-- {
		d.Row(i, x, in.Responses[i*d.Responses:][:d.Responses])
		copy(in.Fixed[i*d.Fixed:], x[:d.Fixed])
		lags := x[d.Fixed:]
		if offset := len(in.Lags) - shared; offset > 0 && slices.EqualFunc(in.Lags[offset:], lags[:shared], hasSameBits) {
			in.LagOffsets[i], in.Lags = offset, append(in.Lags, lags[shared:]...)
		} else {
			in.LagOffsets[i], in.Lags = len(in.Lags), append(in.Lags, lags...)
		}
	}
	return in
}

func (in *blocksInput) buildDesign() regress.Design {
	d := in.Design
	d.Row = func(i int, x, y []float64) {
		copy(x[:d.Fixed], in.Fixed[i*d.Fixed:])
		copy(x[d.Fixed:], in.Lags[in.LagOffsets[i]:])
		copy(y, in.Responses[i*d.Responses:])
	}
	if in.Weights != nil {
		d.Weight = func(i int) float64 { return in.Weights[i] }
	}
	return d
}

func (in *blocksInput) run(ctx context.Context, task int) (regress.Block, error) {
	return regress.SolveBlock(ctx, in.buildDesign(), in.Settings, task*in.Block, min((task+1)*in.Block, in.Design.Responses))
}
