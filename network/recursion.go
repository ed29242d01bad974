package network

import (
	"context"
	"errors"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

var errExplosive = errors.New("the model is explosive, and its responses overflow; ask for fewer steps")

// newLagProcess returns the VAR of a fit to series with the given names and transforms.
func newLagProcess(fit *regress.Result, names []string, transforms []panel.Transform) *statespace.Process {
	return &statespace.Process{Result: fit, Names: names, Differences: list.Map(transforms, panel.Transform.RemoveLog),
		Blocks: statespace.BuildLagBlocks(fit.Predictors / len(names))}
}

// getProcess returns the process of a fit of the analysis' series.
func (a *Analysis) getProcess(fit *regress.Result) *statespace.Process {
	if a.hasSmoothing() {
		return a.model.Process()
	}
	return newLagProcess(fit, a.names, a.transforms)
}

// hasSmoothing reports whether the analysis describes a forecasting model with smoothing states, and no VAR of lags.
func (a *Analysis) hasSmoothing() bool { return a.model != nil && a.model.HasSmoothing() }

// propagate follows deviations from a forecast through stepCount steps. They start with impulses (series × paths)
// at step 0, and addInput, if not nil, may add further innovations to each step's values. visit receives each
// step's deviations of the transformed series and of their (log) levels, and must not change or keep them.
func propagate(ctx context.Context, p *statespace.Process, impulses linalg.Matrix, stepCount int,
	addInput func(step int, values linalg.Matrix), visit func(step int, values, levels linalg.Matrix)) error {
	const maxSquares = 1e300 // avoids overflow in sums over the steps
	state, values := p.NewDeviation(nil, impulses.Cols), impulses.Clone()
	for step := range stepCount {
		if err := ctx.Err(); err != nil {
			return err
		}
		if step > 0 {
			values.Zero()
		}
		p.Predict(values, state, statespace.Time{Position: step}, nil)
		if addInput != nil {
			addInput(step, values)
		}
		p.Advance(state, values)
		visit(step, values, state.Levels[0])
	}
	if !(sumSquares(values.Data) < maxSquares) {
		return errExplosive
	}
	return nil
}
