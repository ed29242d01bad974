package rpca

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/varfit/varfit/internal/linalg"
)

// drawSensors returns readings of two common factors, with unequal offsets. The last column is
// independent of the others, with mean 20 and standard deviation 1.
func drawSensors(rowCount, columnCount int) *mat.Dense {
	y := matrixSpec{rows: rowCount, cols: columnCount, rank: 2, noise: 0.1}.drawMatrix(4).y
	rng := rand.New(rand.NewPCG(1, 1))
	y.Apply(func(_, j int, value float64) float64 {
		if j == columnCount-1 {
			return 20 + rng.NormFloat64()
		}
		return value + 20 + 4*float64(j%5)
	}, y)
	return y
}

// The conditional mean under the true covariance is the best possible imputation.
func TestImputationApproachesTrueConditionalMean(t *testing.T) {
	const rowCount, columnCount = 400, 12
	covariance := mat.NewSymDense(columnCount, nil)
	for i := range columnCount {
		for j := range i + 1 {
			covariance.SetSym(i, j, math.Pow(0.9, float64(i-j)))
		}
	}
	rng := rand.New(rand.NewPCG(2, 2))
	normal, _ := distmv.NewNormal(make([]float64, columnCount), covariance, rng)
	getUnit := func(j int) float64 { return math.Pow(10, float64(j%4)) }
	y := mat.NewDense(rowCount, columnCount, nil)
	truth, optimum := make([]float64, rowCount), make([]float64, rowCount)
	for i := range rowCount {
		row, missing := normal.Rand(nil), i%columnCount
		var observed []int
		for j, value := range row {
			if rng.Float64() < 0.02 {
				value += 10
			}
			y.Set(i, j, getUnit(j)*(value+50))
			if j != missing {
				observed = append(observed, j)
			}
		}
		y.Set(i, missing, math.NaN())
		truth[i] = row[missing]
		conditional, _ := normal.ConditionNormal(observed, slices.Delete(row, missing, missing+1), nil)
		optimum[i] = conditional.Mean(nil)[0]
	}
	result := mustDecompose(t, y, Options{})
	imputed := make([]float64, rowCount)
	for i := range imputed {
		imputed[i] = result.Low.At(i, i%columnCount)/getUnit(i%columnCount) - 50
	}
	if ratio := floats.Distance(imputed, truth, 2) / floats.Distance(optimum, truth, 2); ratio > 1.1 || result.Regularization == 0 {
		t.Errorf("the error is %.3f times the optimum, at regularization %v", ratio, result.Regularization)
	}
}

func TestConditioningMatchesGonum(t *testing.T) {
	const columnCount = 9
	basis := linalg.From(matrixSpec{rows: 3, cols: columnCount, noise: 1}.drawMatrix(1).y)
	linalg.Orthonormalize(basis)
	gains := []float64{0.95, 0.8, 0.4}
	covariance := mat.NewSymDense(columnCount, nil)
	for j := range columnCount {
		covariance.SetSym(j, j, 1)
	}
	for k, gain := range gains {
		covariance.SymRankOne(covariance, gain/(1-gain), mat.NewVecDense(columnCount, basis.Row(k)))
	}
	nan := math.NaN()
	row := []float64{0.5, nan, -1, 0.3, nan, 1.2, nan, 0, -0.4}
	normal, _ := distmv.NewNormal(make([]float64, columnCount), covariance, nil)
	expected, _ := normal.ConditionNormal([]int{0, 2, 3, 5, 7, 8}, []float64{0.5, -1, 0.3, 1.2, 0, -0.4}, nil)
	var expectedCovariance mat.SymDense
	expected.CovarianceMatrix(&expectedCovariance)
	for meanField, tolerance := range map[bool]float64{false: 1e-12, true: 0.05} {
		fit := newFactorFit(asRow(row), nil)
		fit.basis, fit.gains, fit.meanField = basis, gains, meanField
		fit.runExpectationStep()
		missing := []int{1, 4, 6}
		for a, j := range missing {
			if actual, mean := fit.completed.At(0, j), expected.Mean(nil)[a]; math.Abs(actual-mean) > tolerance {
				t.Errorf("meanField %v: entry %d is %v, expected %v", meanField, j, actual, mean)
			}
			for b := a; b < len(missing) && !meanField; b++ {
				if actual := fit.imputationCovariance.At(j, missing[b]); math.Abs(actual-expectedCovariance.At(a, b)) > tolerance {
					t.Errorf("covariance (%d, %d) is %v, expected %v", j, missing[b], actual, expectedCovariance.At(a, b))
				}
			}
		}
	}
}

func TestWideMatrixIsImputed(t *testing.T) {
	spec := matrixSpec{rows: 20, cols: 200, rank: 15, decay: 0.3, noise: 0.05, missing: 0.1, outliers: 0.02}
	data := spec.drawMatrix(1)
	result := mustDecompose(t, data.y, Options{})
	assertClose(t, "the low-rank part", result.Low, data.low, 0.15)
	if result.Regularization == 0 {
		t.Error("the factor model was not selected")
	}
}

func TestIndependentColumnKeepsItsOffset(t *testing.T) {
	y := drawSensors(300, 7)
	for i := range 30 {
		y.Set(10*i, 6, math.NaN())
	}
	result := mustDecompose(t, y, Options{})
	for i := range 30 {
		if imputed := result.Low.At(10*i, 6); math.Abs(imputed-20) > 1 {
			t.Errorf("row %d is imputed as %v in a column of 20 ± 1", 10*i, imputed)
		}
	}
	if unchecked := result.FindUncheckedColumns(); !slices.Equal(unchecked, []int{6}) || result.Outliers > 0 {
		t.Errorf("the unchecked columns are %v, with %d outliers; expected [6] and none", unchecked, result.Outliers)
	}
}

func TestGainFaultIsFlagged(t *testing.T) {
	const rowCount, faultyColumn = 400, 2
	for _, faultLength := range []int{20, 120, 180} {
		y := drawSensors(rowCount, 8)
		for i := rowCount - faultLength; i < rowCount; i++ {
			y.Set(i, faultyColumn, 1.3*y.At(i, faultyColumn))
		}
		result := mustDecompose(t, y, Options{})
		flagged := floats.Count(func(value float64) bool { return value > 0 }, mat.Col(nil, faultyColumn, result.Sparse)[rowCount-faultLength:])
		if flagged < faultLength || result.Outliers > flagged+2 {
			t.Errorf("%d of %d faulty readings are flagged, among %d outliers", flagged, faultLength, result.Outliers)
		}
	}
}

func TestScoreIsInStandardDeviationsAndThresholdOnlySelects(t *testing.T) {
	for name, y := range map[string]*mat.Dense{
		"factorization": matrixSpec{rows: 200, cols: 120, rank: 2, noise: 0.1}.drawMatrix(1).y,
		"factor model":  drawSensors(300, 40),
	} {
		y.Set(7, 3, y.At(7, 3)-2) // 20 standard deviations
		result := mustDecompose(t, y, Options{})
		if score := result.GetScore(7, 3); math.Abs(score+20) > 5 || result.Outliers != 1 || result.GetScore(0, 0) != 0 {
			t.Errorf("%s: the score is %v, among %d outliers", name, score, result.Outliers)
		}
		strict, lenient := mustDecompose(t, y, Options{Threshold: 2}), mustDecompose(t, y, Options{Threshold: 30})
		rowCount, columnCount := y.Dims()
		// A normal variable exceeds 2 with probability 0.046.
		if share := float64(strict.Outliers) / float64(rowCount*columnCount); share < 0.02 || share > 0.07 || lenient.Outliers != 0 {
			t.Errorf("%s: threshold 2 flags a share of %v, and threshold 30 flags %d entries", name, share, lenient.Outliers)
		}
		if !mat.Equal(strict.Low, lenient.Low) {
			t.Errorf("%s: the threshold changes the low-rank part", name)
		}
	}
}

func TestEmptyRowAndColumnStayEmpty(t *testing.T) {
	data := matrixSpec{rows: 40, cols: 30, rank: 2}.drawMatrix(1)
	data.y.SetRow(3, slices.Repeat([]float64{math.NaN()}, 30))
	data.y.SetCol(5, slices.Repeat([]float64{math.NaN()}, 40))
	data.y.Set(10, 10, data.y.At(10, 10)+50)
	result := mustDecompose(t, data.y, Options{})
	for k, expected := range data.low.RawMatrix().Data {
		i, j := k/30, k%30
		if actual := result.Low.At(i, j); math.IsNaN(actual) != (i == 3 || j == 5) || math.Abs(actual-expected) > 1e-6 {
			t.Fatalf("entry (%d, %d) is %v", i, j, actual)
		}
	}
	if result.Missing != 69 || result.Outliers != 1 || result.GetScore(10, 10) < result.Threshold || !math.IsNaN(result.Predictability[5]) {
		t.Errorf("%d missing and %d outliers, with score %v", result.Missing, result.Outliers, result.GetScore(10, 10))
	}
}

func TestThirtyPercentOneSignedOutliers(t *testing.T) {
	for _, spec := range []matrixSpec{
		{rows: 100, cols: 100, rank: 5, outlier: func(*rand.Rand) float64 { return 10 * math.Sqrt(5) }},
		{rows: 100, cols: 100, rank: 10, outlier: func(rng *rand.Rand) float64 { return -math.Sqrt(10) * (5 + 5*rng.Float64()) }},
		{rows: 100, cols: 100, rank: 10, outlier: func(*rand.Rand) float64 { return math.Sqrt(10) }},
		{rows: 400, cols: 40, rank: 3, outlier: func(*rand.Rand) float64 { return math.Sqrt(3) }},
	} {
		spec.outliers = 0.3
		data := spec.drawMatrix(3)
		assertClose(t, "the low-rank part", mustDecompose(t, data.y, Options{}).Low, data.low, 1e-7)
	}
}

func TestRareCountsAreNotOutliers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	y := mat.NewDense(60, 40, nil)
	y.Apply(func(_, _ int, _ float64) float64 { return math.Floor(0.8 * rng.ExpFloat64()) }, y)
	counts := floats.Count(func(value float64) bool { return value > 0 }, y.RawMatrix().Data)
	result := mustDecompose(t, y, Options{})
	if mean := stat.Mean(result.Low.RawMatrix().Data, nil); result.Outliers > counts/20 || mean < 0.3 {
		t.Errorf("%d of %d counts are outliers, and the low-rank mean is %v", result.Outliers, counts, mean)
	}
}

func TestFastStartIsExact(t *testing.T) {
	for _, spec := range []matrixSpec{{rows: 150, cols: 120, rank: 4, outliers: 0.05}, {rows: 300, cols: 290, rank: 22, outliers: 0.1}} {
		data := spec.drawMatrix(1)
		y := linalg.From(data.y)
		start := newSearch(t.Context(), y, 0, func() {}).runFastStart(y, exactTolerance)
		if start == nil || !start.isExact() {
			t.Fatalf("the fast start did not converge on %+v", spec)
		}
		assertClose(t, "the fit", linalg.MulTN(start.rowFactor, start.columnFactor).Dense(), data.low, 1e-8)
	}
}

func TestCovariancePartsSumToSemidefiniteMatrix(t *testing.T) {
	for _, spec := range []matrixSpec{
		{rows: 200, cols: 20, rank: 12, decay: 0.6, noise: 1e-5},
		{rows: 30, cols: 12, rank: 3, noise: 0.05, missing: 0.4},
	} {
		for _, method := range []Method{Auto, PilotRadii} {
			data := spec.drawMatrix(1).y
			result, err := Covariance(t.Context(), data, Options{Method: method})
			if err != nil {
				t.Fatal(err)
			}
			var sum mat.Dense
			sum.Add(result.Low, result.Sparse)
			var eigen mat.EigenSym
			eigen.Factorize(mat.NewSymDense(spec.cols, sum.RawMatrix().Data), false)
			if values := eigen.Values(nil); values[0] < -1e-14*values[spec.cols-1] {
				t.Errorf("method %d: the minimum eigenvalue is %v", method, values[0])
			}
			covariance, _ := computeSampleCovariance(linalg.From(data))
			for j := range spec.cols {
				if ratio := sum.At(j, j) / covariance.At(j, j); method == Auto && math.Abs(ratio-1) > 1e-12 {
					t.Errorf("variance %d changed by the factor %v", j, ratio)
				}
			}
		}
	}
}

func TestMinErrorAppliesOnlyToHeavilyIncompleteMatrices(t *testing.T) {
	for missing, expected := range map[float64]float64{0.1: 0, 0.5: 2} {
		y := linalg.From(matrixSpec{rows: 50, cols: 20, noise: 1, missing: missing}.drawMatrix(1).y)
		if actual := getMinError(y, nil); actual != expected || getMinError(y, []int{0}) != 0 {
			t.Errorf("with a missing share of %v the minimum error is %v, expected %v", missing, actual, expected)
		}
	}
}

func TestLargeMeanHidesNoComponent(t *testing.T) {
	const noise = 2
	data := matrixSpec{rows: 100, cols: 100, rank: 10, noise: noise}.drawMatrix(1)
	data.y.Apply(func(_, _ int, value float64) float64 { return value + 30 }, data.y)
	low := mustDecompose(t, data.y, Options{}).Low
	low.Apply(func(_, _ int, value float64) float64 { return value - 30 }, low)
	// Least squares at the true rank errs by √(0.19·noise²/10), which is 0.28.
	assertClose(t, "the low-rank part less its mean", low, data.low, 0.33)
}

func TestBinaryColumnHasNoOutliers(t *testing.T) {
	y, rng := drawSensors(200, 6), rand.New(rand.NewPCG(5, 5))
	for i := range 200 {
		y.Set(i, 5, math.Floor(0.45+rng.Float64()))
	}
	if result := mustDecompose(t, y, Options{}); result.Outliers > 0 {
		t.Errorf("%d entries are outliers, expected none", result.Outliers)
	}
}
