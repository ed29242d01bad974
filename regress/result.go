package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// Result is a fitted regression.
type Result struct {
	Coefficients
	Options     Options // as requested, without the callbacks; zero from Estimate
	Settings    Settings
	Validation  *Validation // nil if nothing was left to choose
	Rows        int         // that the fit used
	Gap         float64     // the convex stage's relative duality gap, the worst of any equation
	RSquared    []float64   // each response's in-sample R²
	Means       []float64   // of the predictors, the fixed ones first
	Innovations Innovations

	// Names are the caller's to set, and are saved with the result.
	PredictorNames []string
	ResponseNames  []string
}

// PredictRow sets y to the prediction for one row x of predictors, the fixed ones first. It replaces
// each NaN in x with that predictor's mean.
func (r *Result) PredictRow(y, x []float64) {
	for i, v := range x {
		if math.IsNaN(v) {
			x[i] = r.Means[i]
		}
	}
	copy(y, r.Intercept)
	for k, effects := range r.Fixed {
		linalg.Axpy(x[k], effects, y)
	}
	r.AddEffect(y, x[len(r.Fixed):])
}

// Predict returns the predictions for new rows of predictors, in which NaN stands for the mean.
// It fails if x has another number of columns than the fit had.
func (r *Result) Predict(x *mat.Dense) (*mat.Dense, error) {
	rows := linalg.From(x)
	if rows.Rows == 0 || rows.Cols != len(r.Means) {
		return nil, fmt.Errorf("the fit has %d predictors, and the new rows have %d", len(r.Means), rows.Cols)
	}
	y, row := linalg.New(rows.Rows, len(r.Intercept)), make([]float64, rows.Cols)
	for t := range rows.Rows {
		copy(row, rows.Row(t))
		r.PredictRow(y.Row(t), row)
	}
	return y.Dense(), nil
}

// Check fails on a result whose parts do not fit together, such as one from a corrupt file.
func (r *Result) Check() error {
	if err := r.check(); err != nil {
		return err
	}
	d, m := len(r.Intercept), len(r.Fixed)+r.Predictors
	if len(r.RSquared) != d || len(r.Means) != m ||
		r.PredictorNames != nil && len(r.PredictorNames) != m || r.ResponseNames != nil && len(r.ResponseNames) != d {
		return errors.New("the lengths of Means, RSquared or the names do not match the coefficients")
	}
	if r.Validation != nil && slices.ContainsFunc(r.Validation.Decisions, func(d Decision) bool {
		return len(d.Errors) != len(d.Alternatives) || d.Chosen < 0 || d.Chosen >= len(d.Errors)
	}) {
		return errors.New("the record of validation is inconsistent")
	}
	return r.Innovations.check(d)
}
