package regress

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// Design is a regression problem whose rows are produced on demand, so that a long or heavily
// lagged one is never stored in full. Its predictors are Fixed unpenalized ones, then Lags blocks
// of Sources each, the first lag first. An intercept is implied.
type Design struct {
	Rows, Responses      int
	Fixed, Sources, Lags int

	// Row fills x with row i's predictors and y with its responses. NaN in x stands for the
	// predictor's mean; NaN in y leaves the row out of that equation. It is called concurrently.
	Row func(i int, x, y []float64)

	Own     bool // source j is the past of response j
	Ordered bool // later rows must not help to predict earlier ones in validation

	// ErrorScale, if not nil, is the typical size of each response's error. Each equation's penalty is
	// in proportion to it. Nil takes the response's standard deviation.
	ErrorScale []float64

	// Weight, if not nil, gives the positive weight of row i in the fit; the weights should average 1.
	// Result.Innovations and Validation.ByRow are unweighted.
	Weight func(i int) float64

	// Name, if not nil, names a predictor in messages.
	Name func(predictor int) string

	// WithLags, if not nil, has validation choose the number of lags, up to Lags. It returns the
	// design with that many, which may have more rows.
	WithLags func(lags int) Design
}

// Predictors returns the length of a row of predictors.
func (d Design) Predictors() int { return d.Fixed + d.Sources*d.Lags }

// Resample returns the design whose i-th row is d's rows[i].
func (d Design) Resample(rows []int) Design {
	row, weight := d.Row, d.Weight
	if weight != nil {
		d.Weight = func(i int) float64 { return weight(rows[i]) }
	}
	d.Rows, d.WithLags = len(rows), nil
	d.Row = func(i int, x, y []float64) { row(rows[i], x, y) }
	return d
}

// NewDesign returns the problem of predicting y (n×d) from x (n×m), whose memory it shares.
// It fails if their numbers of rows differ or a value is infinite.
func NewDesign(x, y *mat.Dense) (Design, error) {
	if x == nil || y == nil || x.IsEmpty() || y.IsEmpty() {
		return Design{}, errors.New("a regression needs predictors and responses")
	}
	n, m := x.Dims()
	rows, d := y.Dims()
	if rows != n {
		return Design{}, fmt.Errorf("the predictors have %d rows and the responses have %d", n, rows)
	}
	for i := range n {
		for _, row := range [][]float64{x.RawRowView(i), y.RawRowView(i)} {
			for j, v := range row {
				if math.IsInf(v, 0) {
					return Design{}, fmt.Errorf("row %d, column %d is infinite", i+1, j+1)
				}
			}
		}
	}
	return Design{Rows: n, Responses: d, Sources: m, Lags: 1, Row: func(i int, xs, ys []float64) {
		copy(xs, x.RawRowView(i))
		copy(ys, y.RawRowView(i))
	}}, nil
}

func (d Design) getPredictorName(predictor int) string {
	if d.Name == nil {
		return fmt.Sprintf("predictor %d", predictor+1)
	}
	return d.Name(predictor)
}

// shuffleRows permutes the rows, so that blocks of them are the folds of K-fold validation.
func (d Design) shuffleRows(seed uint64) Design {
	return d.Resample(rand.New(rand.NewPCG(seed, 0)).Perm(d.Rows))
}

// check fails on a design that cannot be fitted with these settings.
func (d Design) check(s Settings) error {
	switch {
	case d.Row == nil || d.Responses < 1 || d.Sources < 1 || d.Fixed < 0 || d.Lags < 0:
		return fmt.Errorf("a design needs a Row function, Responses and Sources; it has %d responses, %d sources, %d fixed predictors and %d lags", d.Responses, d.Sources, d.Fixed, d.Lags)
	case d.Own && d.Sources != d.Responses || d.ErrorScale != nil && len(d.ErrorScale) != d.Responses:
		return fmt.Errorf("the design has %d responses, but %d own sources or %d error scales", d.Responses, d.Sources, len(d.ErrorScale))
	case d.Rows < 2:
		return fmt.Errorf("too few rows: %d can be used, and a fit needs at least 2", d.Rows)
	case !d.Own && s.hasOnlyOwnLags():
		return newOptionError("Structure", s.Structure, "has own lags, which only a time series has")
	case !d.Own && s.OwnLags > 0:
		return newOptionError("OwnLags", s.OwnLags, "applies only to a time series")
	case s.Groups == ByLabel && len(s.Labels) != d.Sources:
		return fmt.Errorf("there are %d group labels for %d series", len(s.Labels), d.Sources)
	}
	return nil
}
