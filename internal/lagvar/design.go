package lagvar

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// regression is a frame laid out as a regression of each row on the ones before it.
type regression struct {
	*frame
	terms     statespace.Terms
	weights   []float64     // by row; nil for equal ones
	responses linalg.Matrix // the values, with NaN where a row must stay out of an equation
}

// maxImputedResponseShare is the share of a series that may be imputed and still serve as responses. An imputed
// value has no error, so more would understate the variance; fewer let the equation share the others' moments.
const maxImputedResponseShare = 0.01

// resumeRows is how many rows after a long gap stay out of a series' equation, since the mean is a
// poor substitute for its own recent lags.
const resumeRows = 2

func (f *frame) buildRegression(terms statespace.Terms, weights []float64) regression {
	r := regression{frame: f, terms: terms, weights: weights, responses: f.values}
	if f.isPlain || f.countImputed() == 0 && !f.hasGaps() {
		return r
	}
	r.responses = f.values.Clone()
	for j, rows := range f.imputedRows {
		if float64(len(rows)) > maxImputedResponseShare*float64(f.values.Rows) {
			for _, t := range rows {
				r.responses.Set(t, j, math.NaN())
			}
		}
	}
	for t, at := range f.data.Times {
		for j, v := range f.values.Row(t) {
			if math.IsNaN(v) && at.Position >= f.lostRows {
				for later := t + 1; later <= t+resumeRows && later < f.values.Rows && f.data.Times[later].Position > 0; later++ {
					r.responses.Set(later, j, math.NaN())
				}
			}
		}
	}
	return r
}

func (f *frame) hasGaps() bool {
	for t, at := range f.data.Times {
		if at.Position >= f.lostRows && preprocess.HasMissing(f.values.Row(t)) {
			return true
		}
	}
	return false
}

// selectRows returns the rows that can be regressed on lagCount lags. No lag crosses the start of a
// run, and a plain fit takes only rows that are complete with their lags.
func (r regression) selectRows(lagCount int) (rows []int) {
	completeCount := 0
	for t, at := range r.data.Times {
		completeCount++
		if r.isPlain && preprocess.HasMissing(r.values.Row(t)) {
			completeCount = 0
		}
		hasLags := at.Position >= r.lostRows+lagCount && (!r.isPlain || completeCount > lagCount)
		hasTerms := len(r.terms.Exogenous) == 0 || !preprocess.HasMissing(r.data.Exogenous.Row(t)[:len(r.terms.Exogenous)])
		if hasLags && hasTerms && !r.source.Panel.Empty(t) && slices.ContainsFunc(r.responses.Row(t), func(v float64) bool { return !math.IsNaN(v) }) {
			rows = append(rows, t)
		}
	}
	return rows
}

// checkPlainRows rejects a plain fit that missing values would leave with under half of its rows.
func (r regression) checkPlainRows(lagCount int) (notes []string, err error) {
	possibleCount := 0
	for _, at := range r.data.Times {
		if at.Position >= r.lostRows+lagCount {
			possibleCount++
		}
	}
	usedCount := len(r.selectRows(lagCount))
	if !r.isPlain || usedCount == possibleCount {
		return nil, nil
	}
	var incomplete []string
	for j, name := range r.source.Panel.Names {
		if preprocess.HasMissing(mat.Col(nil, j, r.source.Panel.Values)) {
			incomplete = append(incomplete, name)
		}
	}
	if 2*usedCount < possibleCount {
		return nil, option.Errorf("a plain fit takes only complete rows, and missing values in %s leave %d of %d; choose other columns or dates, or fit without %s",
			panel.List(incomplete), usedCount, possibleCount, option.Name("Plain"))
	}
	return []string{fmt.Sprintf("left out %d of %d rows, for missing values in %s", possibleCount-usedCount, possibleCount, panel.List(incomplete))}, nil
}

// writePredictors writes the terms and the lags of row t to x. Lags from before its run are NaN.
func (r regression) writePredictors(x []float64, t int) {
	r.terms.Evaluate(x, r.data.Exogenous.Row(t), r.data.Times[t])
	d := r.values.Cols
	for lag, block := 1, x[r.terms.Count():]; len(block) > 0; lag, block = lag+1, block[d:] {
		if lag <= min(t, r.data.Times[t].Position) {
			copy(block, r.values.Row(t-lag))
			continue
		}
		for j := range d {
			block[j] = math.NaN()
		}
	}
}

// buildDesign returns the regression of the given rows on lagCount lags.
func (r regression) buildDesign(lagCount int, rows []int) regress.Design {
	d, termNames := r.values.Cols, r.terms.Names()
	var getWeight func(int) float64
	if r.weights != nil {
		getWeight = func(i int) float64 { return r.weights[rows[i]] }
	}
	return regress.Design{
		Rows: len(rows), Responses: d, Fixed: len(termNames), Sources: d, Lags: lagCount,
		Own: true, Ordered: true, ErrorScale: r.errorScales, Weight: getWeight,
		Row: func(i int, x, y []float64) {
			r.writePredictors(x, rows[i])
			copy(y, r.responses.Row(rows[i]))
		},
		Name: func(i int) string {
			if i < len(termNames) {
				return termNames[i]
			}
			i -= len(termNames)
			return fmt.Sprintf("series %s at lag %d", r.source.Panel.Names[i%d], i/d+1)
		},
	}
}

// buildFullDesign returns the regression of every possible row on lagCount lags.
func (r regression) buildFullDesign(lagCount int) regress.Design {
	return r.buildDesign(lagCount, r.selectRows(lagCount))
}

// chooseMaxLags returns the longest lag order worth validating: a year of months or a day of hours, as far as the rows can carry it.
func (r regression) chooseMaxLags(o Options) int {
	const (
		defaultMaxLags = 12
		// Predictors are bounded by what the rows can distinguish, and by the cost of their Gram matrix.
		maxPredictorsPerRow, maxPredictors, maxGramOperations = 4, 2500, 1e11
		// Rows for each lag: in all, in a run, and in a run when the caller set the maximum.
		minRowsPerLag, minRunRowsPerLag, minGivenRowsPerLag = 12, 6, 3
		minRowsPerCoefficient                               = 3 // for least squares
	)
	rowCount, d := len(r.selectRows(0)), r.values.Cols
	runLength := rowCount / (len(r.source.Panel.Runs) + 1)
	if o.MaxLags > 0 {
		return max(1, min(o.MaxLags, runLength/minGivenRowsPerLag))
	}
	maxLags := defaultMaxLags
	if period := r.source.Panel.Index.Calendar.Period(); period <= statespace.MaxDummyPeriod {
		maxLags = max(maxLags, period)
	}
	predictors := min(maxPredictorsPerRow*rowCount, maxPredictors, int(math.Sqrt(maxGramOperations/float64(max(rowCount, 1)))))
	maxLags = min(maxLags, max(2, predictors/d), max(rowCount/minRowsPerLag, 2), runLength/minRunRowsPerLag)
	if o.Regression.Structure == regress.None {
		maxLags = min(maxLags, rowCount/(minRowsPerCoefficient*d))
	}
	return max(1, maxLags)
}
