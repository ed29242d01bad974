package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel"
)

// sourceFlags serve the commands that read a model together with its data.
type sourceFlags struct {
	fitFlags
	data []string
}

// register adds the fitting flags, and --data with a word on what it is for.
func (f *sourceFlags) register(cmd *cobra.Command, purpose string) {
	cmd.Flags().StringSliceVar(&f.data, "data", nil, "data `FILE` of a saved model, "+purpose)
	f.fitFlags.register(cmd)
}

// modelAndData serves MODEL|DATA arguments. The data is nil for a saved model without --data.
func (a *app) modelAndData(ctx context.Context, f *sourceFlags, args []string) (*varfit.Model, *panel.Panel, error) {
	if f.data != nil && !isModel(args[0]) {
		return nil, nil, usageError{errors.New("--data goes with a saved model")}
	}
	model, data, err := a.modelOrFit(ctx, &f.fitFlags, args)
	if err == nil && f.data != nil {
		data, err = a.readPanel(ctx, &f.input, f.data...)
	}
	return model, data, err
}

// loadAnalysis serves the MODEL|DATA arguments of the inference commands. It fits no forecasting model.
// instrument, if not empty, is a column that is read but not modeled.
func (a *app) loadAnalysis(ctx context.Context, f *sourceFlags, args []string, instrument string) (analysis *network.Analysis, err error) {
	var unmodeled []string
	if instrument != "" {
		unmodeled = []string{instrument}
		if columns := &f.input.options.Columns; len(*columns) > 0 && !slices.Contains(*columns, instrument) {
			*columns = append(*columns, instrument)
		}
	}
	if isModel(args[0]) || f.data != nil {
		model, data, err := a.modelAndData(ctx, f, args)
		if err != nil {
			return nil, err
		}
		if analysis, err = network.NewAnalysis(ctx, model, data, unmodeled...); err != nil {
			return nil, f.about(args, err)
		}
	} else if analysis, err = a.fitAnalysis(ctx, f, args, unmodeled); err != nil {
		return nil, err
	}
	a.note(analysis.Notes...)
	return analysis, nil
}

func (a *app) fitAnalysis(ctx context.Context, f *sourceFlags, paths, unmodeled []string) (*network.Analysis, error) {
	options, data, err := a.prepare(ctx, &f.fitFlags, paths)
	if err != nil {
		return nil, err
	}
	var finish func()
	options.Regression.Progress, finish = a.progress()
	defer finish()
	_, options.Regression.Remote = a.remotes(options.Regression.Progress)
	analysis, err := network.Fit(ctx, data, options, unmodeled...)
	return analysis, about(paths, err)
}

// lacksData reports whether the arguments name a saved model and no data.
func (f *sourceFlags) lacksData(args []string) bool { return f.data == nil && isModel(args[0]) }

// requireData returns a usage error if the arguments name a saved model and no data. purpose completes "holds no data".
func (f *sourceFlags) requireData(args []string, purpose string) error {
	if f.lacksData(args) {
		return usageError{errors.New("a saved model holds no data " + purpose + ": give --data FILE")}
	}
	return nil
}

// about names the files that an error concerns.
func (f *sourceFlags) about(args []string, err error) error {
	return about(slices.Concat(args, f.data), err)
}
