package rpca

import (
	"cmp"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
)

// columnRegression is the ridge regression of one standardized column on the others that correlate
// with it most, over the rows in which it is observed. A range of those rows can be held out.
type columnRegression struct {
	rows    []int         // the matrix's row for each observation
	columns []int         // the matrix's column for each variable; the response is last
	values  []float64     // the response as observed, with its outliers
	design  linalg.Matrix // observations × (1 + variables): ones, then the variables without isolated outliers
	gram    linalg.Matrix // of design
}

// rowRange is the half-open range of the observations from start to end−1.
type rowRange struct{ start, end int }

func (r rowRange) getLength() int { return r.end - r.start }

// splitValues returns copies of the values inside the range and outside it.
func (r rowRange) splitValues(values []float64) (inside, outside []float64) {
	return slices.Clone(values[r.start:r.end]), slices.Concat(values[:r.start], values[r.end:])
}

// newColumnRegression regresses column j of y on other columns of completed, which is y without
// missing entries and isolated outliers. gaps holds each column's longest range of missing rows.
func newColumnRegression(y, completed linalg.Matrix, gaps []rowRange, j int) *columnRegression {
	const (
		maxPredictors, minRowsPerPredictor = 40, 8
		minLongGap, minRowsPerGapRow       = 15, 20
	)
	r := &columnRegression{}
	for i := range y.Rows {
		if value := y.At(i, j); isObserved(value) {
			r.rows, r.values = append(r.rows, i), append(r.values, value)
		}
	}
	// Imputed values are predicted from column j too, so a long range of them would reproduce its fault.
	others := slices.DeleteFunc(sortByCorrelation(completed, j), func(k int) bool {
		start, _ := slices.BinarySearch(r.rows, gaps[k].start)
		end, _ := slices.BinarySearch(r.rows, gaps[k].end)
		return end-start > max(minLongGap, len(r.rows)/minRowsPerGapRow)
	})
	r.columns = append(others[:min(len(others), maxPredictors, len(r.rows)/minRowsPerPredictor)], j)
	r.design = linalg.New(len(r.rows), 1+len(r.columns))
	for observation, i := range r.rows {
		source, row := completed.Row(i), r.design.Row(observation)
		row[0] = 1
		for variable, column := range r.columns {
			row[1+variable] = source[column]
		}
	}
	r.gram = linalg.New(r.design.Cols, r.design.Cols)
	linalg.Syrk(r.gram, 1, r.design, 0)
	return r
}

// sortByCorrelation returns the columns other than j, by decreasing absolute correlation with it.
func sortByCorrelation(y linalg.Matrix, j int) []int {
	// Differences of adjacent rows hardly change under a lasting fault.
	products, squares, difference := make([]float64, y.Cols), make([]float64, y.Cols), make([]float64, y.Cols)
	for i := 1; i < y.Rows; i++ {
		copy(difference, y.Row(i))
		linalg.Axpy(-1, y.Row(i-1), difference)
		linalg.Axpy(difference[j], difference, products)
		linalg.MulEach(difference, difference)
		linalg.Axpy(1, difference, squares)
	}
	var others []int
	for k, square := range squares {
		if k != j && square > 0 {
			others, products[k] = append(others, k), math.Abs(products[k])/math.Sqrt(square)
		}
	}
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(products[b], products[a]) })
	return others
}

// factorGram returns the Cholesky factor of the regularized Gram matrix without the observations heldOut.
func (r *columnRegression) factorGram(heldOut rowRange) linalg.Matrix {
	const ridge = 1e-4 // per observation; it bounds the coefficients of collinear predictors
	gram := r.gram.Clone()
	if heldOut.getLength() > 0 {
		linalg.Syrk(gram, -1, r.design.Slice(heldOut.start, heldOut.end, 0, r.design.Cols), 1)
	}
	for k := 1; k < gram.Rows; k++ {
		gram.Set(k, k, gram.At(k, k)+ridge*gram.At(0, 0))
	}
	linalg.Cholesky(gram, 0)
	return gram
}

// predictResponse returns the prediction and its error at every observation, from a fit without those heldOut.
func (r *columnRegression) predictResponse(heldOut rowRange) (predictions, errors []float64) {
	factor, last := r.factorGram(heldOut), len(r.columns)
	coefficients := factor.Slice(0, last, last, last+1).Clone()
	linalg.SolveUpper(factor.Slice(0, last, 0, last), coefficients)
	predictions, errors = make([]float64, len(r.values)), slices.Clone(r.values)
	linalg.MulVec(predictions, r.design.Slice(0, r.design.Rows, 0, last), coefficients.Data)
	linalg.Axpy(-1, predictions, errors)
	return predictions, errors
}

// computeLeaveOneOutErrors regresses each of the first count variables on the rest of them, without the
// observations heldOut. It returns the errors over their standard deviations, one variable a row.
func (r *columnRegression) computeLeaveOneOutErrors(heldOut rowRange, count int) linalg.Matrix {
	precision := linalg.NewIdentity(1 + count)
	linalg.SolveFactored(r.factorGram(heldOut).Slice(0, 1+count, 0, 1+count), precision)
	errors := linalg.MulNT(precision.Slice(1, 1+count, 0, 1+count), r.design.Slice(0, r.design.Rows, 0, 1+count))
	for k := range count {
		linalg.Scale(math.Sqrt(float64(errors.Cols-heldOut.getLength())/precision.At(1+k, 1+k)), errors.Row(k))
	}
	return errors
}
