package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/rpca"
)

type rpcaFlags struct {
	input                 inputFlags
	output                outputFlags
	plot                  plotFlag
	low, sparse, outliers string
	columnReport          string
	method, radii, solver string
	radius                []float64
	tolerance, threshold  float64
	covariance            bool
}

func rpcaCommand(a *app) *cobra.Command {
	var f rpcaFlags
	cmd := &cobra.Command{
		Use:   "rpca MATRIX",
		Short: "Split a matrix into a low-rank part and sparse outliers",
		Long: `Split a matrix into a low-rank part, sparse outliers and noise (robust PCA), and print
the rank, the number of outliers and the size of the noise.

The default needs no rank and no radii. Empty cells are missing: the low-rank part imputes
them, and the sparse part is zero there. An empty row or column stays empty. Rows keep their
order, and the parts keep the file's labels.`,
		Example: `  varfit rpca readings.csv --low clean.csv --outliers spikes.csv
  varfit rpca readings.csv --threshold 8 --column-report columns.csv --plot outliers.png
  varfit rpca returns.csv --covariance --low factors.csv --sparse own.csv
  varfit rpca y.npy --method altpgd --radii cv --low low.npy --sparse sparse.npy`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := f.buildOptions(cmd.Flags().Changed)
			if err != nil {
				return usageError{err}
			}
			if err := f.checkOutputs(args); err != nil {
				return err
			}
			return a.runRPCA(cmd.Context(), &f, args[0], options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.low, "low", "", "write the low-rank part to `FILE`")
	flags.StringVar(&f.sparse, "sparse", "", "write the sparse part to `FILE`")
	flags.StringVar(&f.outliers, "outliers", "", "write each outlier and its standardized score to `FILE`")
	flags.StringVar(&f.columnReport, "column-report", "", "write each column's outlier count, and how well the other columns predict it, to `FILE`")
	flags.Float64Var(&f.threshold, "threshold", 0, "absolute `score` above which an entry is an outlier (default 4 to 6, by the matrix's size)")
	flags.BoolVar(&f.covariance, "covariance", false, "split the sample covariance of the file's columns")
	flags.StringVar(&f.method, "method", "auto", "`name`: auto, or altpgd for the paper's estimator")
	flags.StringVar(&f.radii, "radii", "pilot", "`source` of altpgd's radii: pilot (the default method's parts) or cv (held-out entries)")
	flags.Float64SliceVar(&f.radius, "radius", nil, "altpgd's radii, `S,L`: the sparse part's l1 norm and the low-rank part's nuclear norm")
	flags.StringVar(&f.solver, "solver", "auto", "altpgd's `iteration`: auto (the fastest) or pgd (the paper's)")
	flags.Float64Var(&f.tolerance, "tol", 1e-6, "altpgd's relative duality `gap`")
	cmd.MarkFlagsMutuallyExclusive("radius", "radii")
	f.input.register(cmd)
	f.output.register(cmd)
	f.plot.register(cmd, "the outliers' scores and the columns with the most outliers")
	return cmd
}

// buildOptions converts the flags to the library's options. isSet reports whether the user gave a flag.
func (f *rpcaFlags) buildOptions(isSet func(flag string) bool) (rpca.Options, error) {
	o := rpca.Options{Threshold: f.threshold}
	if isSet("column-report") && (f.covariance || f.method != "auto") {
		return o, errors.New("--column-report needs --method auto, without --covariance")
	}
	switch {
	case f.method == "auto":
		for _, flag := range []string{"radius", "radii", "solver", "tol"} {
			if isSet(flag) {
				return o, fmt.Errorf("--%s needs --method altpgd", flag)
			}
		}
		return o, nil
	case f.method != "altpgd":
		return o, fmt.Errorf("--method %s: choose auto or altpgd", f.method)
	case f.solver != "auto" && f.solver != "pgd":
		return o, fmt.Errorf("--solver %s: choose auto or pgd", f.solver)
	case isSet("radius"):
		if len(f.radius) != 2 {
			return o, errors.New("--radius takes two numbers: the sparse part's, then the low-rank part's")
		}
		o.Method, o.Radii = rpca.GivenRadii, rpca.Radii{Sparse: f.radius[0], Low: f.radius[1]}
	case f.radii == "pilot":
		o.Method = rpca.PilotRadii
	case f.radii == "cv":
		o.Method = rpca.ValidatedRadii
	default:
		return o, fmt.Errorf("--radii %s: choose pilot or cv, or give numbers with --radius", f.radii)
	}
	o.Solver.Paper, o.Solver.Tolerance = f.solver == "pgd", f.tolerance
	return o, o.Validate()
}

// listTablePaths returns the paths of the tables beside the summary. An empty path is not written.
func (f *rpcaFlags) listTablePaths() []string {
	return []string{f.low, f.sparse, f.outliers, f.columnReport}
}

func (f *rpcaFlags) checkOutputs(inputs []string) error {
	for _, path := range f.listTablePaths() {
		if err := checkTableOutput(path, inputs); err != nil {
			return err
		}
	}
	var absolutePaths []string
	for _, path := range append(f.listTablePaths(), f.output.path, f.plot.path) {
		if path == "" {
			continue
		}
		absolutePath, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		if slices.Contains(absolutePaths, absolutePath) {
			return usageError{fmt.Errorf("two outputs go to %s", path)}
		}
		absolutePaths = append(absolutePaths, absolutePath)
	}
	return nil
}

func (a *app) runRPCA(ctx context.Context, f *rpcaFlags, path string, o rpca.Options) error {
	decompose := rpca.Decompose
	if f.covariance {
		decompose = rpca.Covariance
	}
	p, err := a.readMatrix(ctx, &f.input, path)
	if err != nil {
		return err
	}
	report, finish := a.progress()
	o.Seed, o.Progress = a.seed, report
	result, err := decompose(ctx, p.Values, o)
	finish()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	d := decomposition{Result: result, data: p.Values, indexName: cmp.Or(p.Index.Name, "index"), rowLabels: matrixLabels(p), columnNames: p.Names}
	draw := d.drawOutliers
	if f.covariance {
		d.indexName, d.rowLabels, draw = "index", p.Names, d.drawCovariance
	}
	if err := a.writeDecomposition(f, d); err != nil {
		return err
	}
	if err := a.writePlot(&f.plot, draw); err != nil {
		return err
	}
	if unchecked := result.FindUncheckedColumns(); len(unchecked) > 0 {
		names := list.Map(unchecked, func(j int) string { return p.Names[j] })
		a.note(fmt.Sprintf("%s: the other columns predict less than half of the variance of %s, "+
			"so only extreme values there are found as outliers; --column-report lists each column", path, panel.List(names)))
	}
	if slices.Contains(f.listTablePaths(), "-") && f.output.path == "" {
		return d.buildSummary().Write(a.stderr, file.Aligned)
	}
	return a.writeTable(&f.output, d.buildSummary())
}

// writeDecomposition writes each table whose flag is set.
func (a *app) writeDecomposition(f *rpcaFlags, d decomposition) error {
	for _, part := range []struct {
		path   string
		matrix *mat.Dense
	}{{f.low, d.Low}, {f.sparse, d.Sparse}} {
		var err error
		if format, _ := file.FormatOf(part.path); format == file.NPY {
			err = a.writeMatrix(part.path, part.matrix, nil, nil)
		} else if part.path != "" {
			err = a.writeTableTo(part.path, buildLabeledTable(d.indexName, d.rowLabels, part.matrix, d.columnNames))
		}
		if err != nil {
			return err
		}
	}
	if f.outliers != "" {
		if err := a.writeTableTo(f.outliers, d.buildOutlierTable()); err != nil {
			return err
		}
	}
	if f.columnReport == "" {
		return nil
	}
	return a.writeTableTo(f.columnReport, d.buildColumnReport())
}

// matrixLabels returns the rows' labels, or nil if the file gave none.
func matrixLabels(p *panel.Panel) []string {
	if x := &p.Index; len(x.Times)+len(x.Numbers)+len(x.Texts) == 0 {
		return nil
	}
	return p.Labels()
}
