package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

// fit reads the data files and fits a VAR, with a progress bar and notes on standard error.
func (a *app) fit(ctx context.Context, f *fitFlags, paths []string) (*varfit.Model, *panel.Panel, error) {
	options, data, err := a.prepare(ctx, f, paths)
	if err != nil {
		return nil, nil, err
	}
	var finish func()
	options.Regression.Progress, finish = a.progress()
	_, options.Regression.Remote = a.remotes(options.Regression.Progress)
	model, err := varfit.Fit(ctx, data, options)
	if finish(); err != nil {
		return nil, nil, about(paths, err)
	}
	a.note(model.Notes...)
	return model, data, nil
}

// prepare parses the fitting flags and reads the data files.
func (a *app) prepare(ctx context.Context, f *fitFlags, paths []string) (varfit.Options, *panel.Panel, error) {
	options, err := f.parse(ctx, a)
	if err != nil {
		return options, nil, err
	}
	if isModel(paths[0]) {
		return options, nil, usageError{fmt.Errorf("%s is a model, and this command needs data", paths[0])}
	}
	f.input.options.Regressors = options.Exogenous
	data, err := a.readPanel(ctx, &f.input, paths...)
	return options, data, err
}

// modelOrFit serves MODEL|DATA arguments. It loads a saved model, with nil data, or else fits one.
func (a *app) modelOrFit(ctx context.Context, f *fitFlags, paths []string) (*varfit.Model, *panel.Panel, error) {
	if !isModel(paths[0]) {
		return a.fit(ctx, f, paths)
	}
	if flag := f.given(); flag != "" {
		return nil, nil, usageError{fmt.Errorf("--%s applies when data is fitted, and %s is a fitted model", flag, paths[0])}
	}
	if len(paths) > 1 {
		return nil, nil, usageError{errors.New("give one model, or any number of data files")}
	}
	model, err := load(a, paths[0], varfit.Load)
	if err != nil {
		return nil, nil, err
	}
	f.input.options.Regressors = model.Exogenous
	return model, nil, nil
}

// isModel reports whether a path names a model file: one that ends in .json, or a regular file that opens with a brace.
func isModel(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || strings.EqualFold(filepath.Ext(path), ".json") {
		return strings.EqualFold(filepath.Ext(path), ".json")
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 64))
	return bytes.HasPrefix(bytes.Join(bytes.Fields(start), nil), []byte(`{"format"`))
}

// load reads a model file with varfit.Load or regress.Load.
func load[T varfit.Model | regress.Result](a *app, path string, read func(io.Reader) (*T, error)) (*T, error) {
	a.markInput(path)
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	model, err := read(f)
	return model, about([]string{path}, err)
}

// about names the files that an error concerns, and marks a mistake in the options as one of usage.
func about(paths []string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*regress.OptionError)):
		return usageError{err}
	case len(paths) == 1 && paths[0] == "-":
		return fmt.Errorf("standard input: %w", err)
	}
	return fmt.Errorf("%s: %w", panel.List(paths), err)
}

// checkModelOutput refuses, before the work starts, a path that a model cannot be saved to.
func checkModelOutput(path string, inputs []string) error {
	if format, err := file.FormatOf(path); err == nil && format != file.JSON {
		return usageError{fmt.Errorf("-o %s: a model is saved as JSON; 'varfit coef' exports its coefficients", path)}
	}
	return checkOutput(path, inputs)
}
