package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

func simulateCommand(a *app) *cobra.Command {
	var flags truthFlags
	var out outputFlags
	var rows int
	var truthPath string
	cmd := &cobra.Command{
		Use:   "simulate [MODEL]",
		Short: "Draw data from a random stable model, or from a saved one",
		Long: `Draw a stable VAR with the given structure, and data from it, as CSV by default. --truth
saves the model, which 'varfit compare' scores a fit against and every other command accepts.
Given a saved model, draw its transformed series instead.`,
		Example: `  varfit simulate --series 100 --rows 1000 -o data.csv --truth truth.json
  varfit simulate --structure sparse+lowrank --rank 3 --correlation 0.3 --freedom 5 --seed 7
  varfit simulate model.json --rows 500`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTruthOutput(truthPath, out.path, args); err != nil {
				return err
			}
			truth, err := flags.model(cmd.Context(), a, args)
			if err != nil {
				return err
			}
			data, err := truth.Simulate(cmd.Context(), rows, a.seed)
			if err != nil {
				return err
			}
			if truthPath != "" {
				if truth, err = truth.MovedTo(data); err != nil {
					return err
				}
				truth.Rows = rows
				if err := a.writeFile(truthPath, truth.Save); err != nil {
					return err
				}
			}
			return a.writeSimulated(out, data)
		},
	}
	cmd.Flags().IntVar(&rows, "rows", 500, "`number` of rows to draw")
	cmd.Flags().StringVar(&truthPath, "truth", "", "save the random model to `FILE`, as JSON")
	flags.register(cmd)
	out.register(cmd)
	cmd.Flags().Lookup("format").Usage = "`form` of the output table: csv (default), table, tsv, json or parquet"
	return cmd
}

func checkTruthOutput(truth, data string, args []string) error {
	if truth == "" {
		return nil
	}
	if len(args) > 0 {
		return usageError{fmt.Errorf("--truth saves a random model, and %s is saved already", args[0])}
	}
	truthPath, _ := filepath.Abs(truth)
	if dataPath, _ := filepath.Abs(data); truthPath == dataPath || truth == "-" && data == "" {
		return usageError{errors.New("the truth and the data need a file each")}
	}
	if format, err := file.FormatOf(truth); err == nil && format != file.JSON {
		return usageError{fmt.Errorf("--truth %s: a model is saved as JSON; 'varfit coef' exports its coefficients", truth)}
	}
	return checkOutput(truth, nil)
}

func (a *app) writeSimulated(out outputFlags, data *panel.Panel) error {
	if format, _ := out.resolveFormat(); format == file.NPY {
		return a.writeFile(out.path, func(w io.Writer) error { return file.WriteNPY(w, data.Values) })
	}
	if out.format == "" && (out.path == "" || out.path == "-") {
		out.format = string(file.CSV)
	}
	return a.writeTable(&out, file.Table{Columns: file.MatrixColumns(data.Values, data.Names)})
}

// truthFlags describe a random model.
type truthFlags struct {
	set               *pflag.FlagSet
	options           varfit.TruthOptions
	structure, groups string
}

func (f *truthFlags) register(cmd *cobra.Command) {
	f.set = pflag.NewFlagSet("truth", pflag.ContinueOnError)
	f.set.IntVar(&f.options.Series, "series", 20, "`number` of series")
	f.set.IntVar(&f.options.Lags, "lags", 1, "lag `order`")
	f.set.StringVar(&f.structure, "structure", "", "`form` of the coefficients (default sparse):"+describeStructures())
	f.set.StringVar(&f.groups, "groups", "", "source, pair, equation (for hlag), or a `FILE` that gives each of s1, s2, … a group")
	f.set.IntVar(&f.options.Links, "links", 0, "`number` of coefficients, source series or groups that drive each equation (default 3)")
	f.set.IntVar(&f.options.Rank, "rank", 0, "`rank` of the low-rank part (default 2)")
	f.set.Float64Var(&f.options.SpectralRadius, "spectral-radius", 0.8, "`persistence`, above 0 and below 1")
	f.set.Float64Var(&f.options.Correlation, "correlation", 0, "`correlation` between the errors of every two series")
	f.set.Float64Var(&f.options.DegreesOfFreedom, "freedom", 0, "`degrees` of freedom, above 4, of heavy-tailed Student's t errors (default normal)")
	cmd.Flags().AddFlagSet(f.set)
}

// model loads the saved model, if there is one, or else draws the one that the flags describe.
func (f *truthFlags) model(ctx context.Context, a *app, args []string) (model *varfit.Model, err error) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Changed && len(args) > 0:
			err = usageError{fmt.Errorf("--%s describes a random model, and %s is a saved one", flag.Name, args[0])}
		case flag.Changed && flag.Value.String() == "0" && flag.Name != "correlation": // the library would take 0 for its default
			err = usageError{fmt.Errorf("--%s must be above 0", flag.Name)}
		}
	})
	if err != nil {
		return nil, err
	}
	if len(args) > 0 {
		return load(a, args[0], varfit.Load)
	}
	o := f.options
	o.Structure, o.Groups, o.Seed = regress.Structure(f.structure), regress.Grouping(f.groups), a.seed
	switch o.Groups {
	case "", regress.BySource, regress.ByPair, regress.ByEquation:
	default:
		if o.Labels, err = a.readLabels(ctx, f.groups, o.Series); err != nil {
			return nil, err
		}
		o.Groups = regress.ByLabel
	}
	if model, err = varfit.NewTruth(o); errors.As(err, new(*regress.OptionError)) {
		return nil, usageError{err}
	}
	return model, err
}

// readLabels returns the group that a file gives each of so many simulated series.
func (a *app) readLabels(ctx context.Context, path string, series int) ([]string, error) {
	groups, err := a.readGroups(ctx, path)
	if err != nil {
		return nil, err
	}
	// A file that is too short lacks one of its first names too.
	labels, err := regress.LookupLabels(panel.DefaultNames(min(max(series, 0), len(groups)+1)), groups)
	return labels, about([]string{path}, err)
}
