package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/modelfile"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

func coefCommand(a *app) *cobra.Command {
	var out outputFlags
	var part string
	cmd := &cobra.Command{
		Use:   "coef MODEL",
		Short: "List a model's coefficients",
		Long: `List a model's nonzero coefficients and its intercepts, in the units of the transformed series.
The column block names any smoothing state, or the effect of a regressor on the level.
With -o FILE.npy, write the matrix Γ without intercepts: a row for each series at each lag, lag 1
first, and a column for each equation, so that Γ[i,j] is the effect of i on j.`,
		Example: `  varfit coef model.json
  varfit coef model.json --part lowrank -o lowrank.npy`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if !slices.Contains([]string{"total", "sparse", "lowrank"}, part) {
				return usageError{fmt.Errorf("--part %s: choose total, sparse or lowrank", part)}
			}
			c, err := a.loadCoefficients(args[0])
			if err != nil {
				return err
			}
			format, _ := out.resolveFormat()
			if format == file.NPY && c.model != nil && c.model.HasSmoothing() {
				if c.Coefficients, err = c.model.ComputeLagCoefficients(); err != nil {
					return err
				}
				a.note(fmt.Sprintf("the model has smoothing states; this matrix holds the first %d lags of its autoregressive form", c.Predictors/len(c.to)))
			}
			c.selectPart(part)
			if format == file.NPY || c.Rank() > 0 {
				if err := limit.Check(24*float64(c.Predictors)*float64(len(c.to)), "the full matrix of coefficients"); err != nil {
					return err
				}
			}
			if format == file.NPY {
				return a.writeMatrix(out.path, c.buildMatrix(), nil, nil)
			}
			return a.writeTable(&out, c.buildTable())
		},
	}
	cmd.Flags().StringVar(&part, "part", "total", "total, lowrank, or sparse for all that is not low-rank")
	out.register(cmd)
	return cmd
}

// namedCoefficients are the coefficients of either kind of model.
type namedCoefficients struct {
	*regress.Result
	model           *varfit.Model // nil for a regression
	terms, from, to []string
}

func (a *app) loadCoefficients(path string) (*namedCoefficients, error) {
	m, err := load(a, path, varfit.Load)
	if err == nil {
		return &namedCoefficients{Result: &m.Result, model: m, from: m.Names(), to: m.Names()}, nil
	}
	if !errors.As(err, new(*modelfile.KindError)) {
		return nil, err
	}
	r, err := load(a, path, regress.Load)
	if err != nil {
		return nil, err
	}
	from, to := getRegressionNames(r)
	return &namedCoefficients{Result: r, terms: from[:len(r.Fixed)], from: from[len(r.Fixed):], to: to}, nil
}

// getRegressionNames returns the names of a result's predictors and responses, or default ones.
func getRegressionNames(r *regress.Result) (predictors, responses []string) {
	if predictors = r.PredictorNames; predictors == nil {
		predictors = panel.DefaultNames(len(r.Means))
	}
	if responses = r.ResponseNames; responses == nil {
		responses = panel.DefaultNames(len(r.Intercept))
	}
	return predictors, responses
}

// selectPart drops the coefficients outside the part.
func (c *namedCoefficients) selectPart(part string) {
	switch part {
	case "sparse":
		c.Factors = nil
	case "lowrank":
		clear(c.Sparse)
		c.Intercept, c.Fixed = nil, nil
	}
}

// buildMatrix returns Γ. A model without lags gets one lag of zeros, since a matrix cannot be empty.
func (c *namedCoefficients) buildMatrix() *mat.Dense {
	if c.Predictors == 0 {
		return mat.NewDense(max(1, len(c.from)), len(c.to), nil)
	}
	return c.Total()
}

// listRegressionCoefficients is Model.ListCoefficients for a regression.
func (c *namedCoefficients) listRegressionCoefficients() (coefficients []varfit.Coefficient) {
	columns := c.Sparse
	if c.Rank() > 0 && c.Predictors > 0 {
		columns = regress.NewCoefficients(c.Total(), nil).Sparse
	}
	for j, column := range columns {
		add := func(from string, value float64) {
			coefficients = append(coefficients, varfit.Coefficient{From: from, To: c.to[j], Value: value})
		}
		if c.Intercept != nil {
			add("(intercept)", c.Intercept[j])
		}
		for k, effects := range c.Fixed {
			add(c.terms[k], effects[j])
		}
		for k, i := range column.Index {
			add(c.from[int(i)%len(c.from)], column.Value[k])
		}
	}
	return coefficients
}

// buildTable lists the coefficients. It has the column block only where some predictor is neither a lag nor a term.
func (c *namedCoefficients) buildTable() file.Table {
	var coefficients []varfit.Coefficient
	if c.model != nil {
		coefficients = c.model.ListCoefficients()
	} else {
		coefficients = c.listRegressionCoefficients()
	}
	var from, to, blocks []string
	var lags []int
	var values []float64
	for _, one := range coefficients {
		from, to, blocks = append(from, one.From), append(to, one.To), append(blocks, one.Block)
		lags, values = append(lags, one.Lag), append(values, one.Value)
	}
	columns := []file.Column{file.Text("from", from), file.Text("to", to), file.Ints("lag", lags), file.Floats("value", values)}
	if slices.ContainsFunc(blocks, func(block string) bool { return block != "" }) {
		columns = append(columns, file.Text("block", blocks))
	}
	return file.Table{Columns: columns}
}
