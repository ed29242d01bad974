package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/theory"
)

func theoryCommand(a *app) *cobra.Command {
	var flags fitFlags
	var out outputFlags
	var request simulationRequest
	cmd := &cobra.Command{
		Use:   "theory MODEL|DATA...",
		Short: "Compute the paper's error bounds for a model, and the sample size that a target error needs",
		Long: `Take a model as the truth, and compute κmin and κmax, the Gaussian width of its structure, the
contraction and error scale that the theorems predict, and the incoherence of its parts. The theorems'
constants are unknown, so errors and numbers of rows come from fits to simulated data. The source
column says where each figure comes from. Data is fitted first.

Errors are relative, ‖Γ − Γ*‖/‖Γ*‖, with each series in standard deviations of its innovations unless
the fit was plain. A fitted model omits undetected effects, so the real process may need more rows.`,
		Example: `  varfit theory model.json
  varfit theory macro.csv --error 0.2
  varfit theory truth.json --rows 5000 --estimator paper`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := request.check(cmd); err != nil {
				return usageError{err}
			}
			model, _, err := a.modelOrFit(cmd.Context(), &flags, args)
			if err != nil {
				return err
			}
			analysis, err := theory.Analyze(cmd.Context(), model, a.seed)
			if err != nil {
				return about(args, err)
			}
			a.note(analysis.Caveats...)
			var table figures
			isRequested := request.rows > 0 || request.target > 0
			request.rows = cmp.Or(request.rows, model.Rows, 1000)
			table.addAnalysis(model, analysis, request.rows)
			if request.estimator != "none" && (isRequested || analysis.Applies() && request.rows >= theory.MinRowCount) {
				err = a.simulateFigures(cmd.Context(), &table, model, request)
			}
			return cmp.Or(a.writeTable(&out, table.buildTable()), about(args, err))
		},
	}
	cmd.Flags().Float64Var(&request.target, "error", 0, "find the rows at which the relative error falls to this `share`")
	cmd.Flags().IntVar(&request.rows, "rows", 0, "`number` of rows to give the error at (default those that the model was fitted to)")
	cmd.Flags().StringVar(&request.estimator, "estimator", "fit", "what to simulate: fit (validated), paper (given the true radii) or none")
	flags.register(cmd)
	out.register(cmd)
	return cmd
}

// simulationRequest holds the flags that select what is simulated.
type simulationRequest struct {
	target    float64
	rows      int
	estimator string
}

func (request simulationRequest) check(cmd *cobra.Command) error {
	switch {
	case cmd.Flags().Changed("rows") && request.rows < theory.MinRowCount:
		return fmt.Errorf("--rows is %d; it must be at least %d", request.rows, theory.MinRowCount)
	case request.estimator != "fit" && request.estimator != "paper" && request.estimator != "none":
		return fmt.Errorf("--estimator is %s; it must be fit, paper or none", request.estimator)
	case request.estimator == "none" && request.target > 0:
		return errors.New("--error needs an estimator to simulate")
	}
	return nil
}

func (a *app) simulateFigures(ctx context.Context, f *figures, model *varfit.Model, request simulationRequest) error {
	progress, finish := a.progress()
	defer finish()
	simulation, err := theory.NewSimulation(model, theory.SimulationOptions{Paper: request.estimator == "paper", Seed: a.seed, Progress: progress})
	if err != nil {
		return err
	}
	meaning := "relative error of the validated fit"
	if simulation.Paper {
		meaning = "relative error of the paper's estimator"
	}
	var estimate theory.RowEstimate
	if request.target > 0 {
		estimate, err = simulation.RowsFor(ctx, request.target, request.rows)
	} else {
		trial := theory.Trial{Rows: request.rows}
		if trial.Error, err = simulation.Error(ctx, request.rows); err == nil {
			estimate.Trials = append(estimate.Trials, trial)
		}
	}
	for _, trial := range estimate.Trials {
		f.add(fmt.Sprintf("error at %d rows", trial.Rows), trial.Error, "simulation", meaning)
	}
	if request.target > 0 && err == nil {
		source := "simulation"
		if estimate.Extrapolated {
			source = "simulation, then theorem's 1/√n"
		}
		f.add("rows needed", math.Ceil(estimate.Rows), source, fmt.Sprintf("for a relative error of %g", request.target))
	}
	return err
}

// figures is a table of numbers, each with where it comes from.
type figures struct {
	names, sources, meanings []string
	values                   []float64
}

// add appends a figure, unless its value is undefined.
func (f *figures) add(name string, value float64, source, meaning string) {
	if !math.IsNaN(value) && !math.IsInf(value, 0) {
		f.names, f.values = append(f.names, name), append(f.values, value)
		f.sources, f.meanings = append(f.sources, source), append(f.meanings, meaning)
	}
}

func (f *figures) addAnalysis(model *varfit.Model, a *theory.Analysis, rows int) {
	const scale = "theorem, up to a constant"
	f.add("spectral radius", model.SpectralRadius, "model", "stable below 1")
	f.add("kappa min", a.Min, "model", "minimum eigenvalue of 2π × the spectral density")
	f.add("kappa max", a.Max, "model", "maximum eigenvalue; the paper's step size is its inverse")
	f.add("width", a.Width(), "model", "ω; the error grows with ω/√n")
	if len(a.Widths) == 2 {
		for _, part := range a.Widths {
			f.add("width, "+part.Name+" part", part.Width, "model", "its share of ω")
		}
	}
	f.add("incoherence", a.Incoherence, "model", "0 if the parts are orthogonal, 1 if they overlap")
	f.add("contraction", a.Contraction(), "theorem", "upper bound on the ratio of successive errors")
	f.add("contraction in the limit", a.LimitContraction(), "theorem", "the same, as the sample size tends to infinity")
	f.add("row scale", math.Ceil(a.RowScale()), scale, "rows from which the bounds hold")
	f.add(fmt.Sprintf("error scale at %d rows", rows), a.ErrorScale(rows), scale, "bound on the relative error")
}

func (f *figures) buildTable() file.Table {
	return file.Table{Columns: []file.Column{file.Text("figure", f.names), file.Floats("value", f.values),
		file.Text("source", f.sources), file.Text("meaning", f.meanings)}}
}
