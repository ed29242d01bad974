package rpca

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/solve"
)

// matrixSpec describes a synthetic matrix. Its low-rank part has entries of size about √rank.
type matrixSpec struct {
	rows, cols, rank int
	outliers         float64                      // their share
	outlier          func(rng *rand.Rand) float64 // nil is uniform on ±50
	noise, missing   float64
	decay            float64 // of each component's size from the last; zero is none
	mean             float64 // of the factors' entries
	unitRange        float64 // decades over which the columns' units vary
	noiseRange       float64 // decades over which the columns' noise varies
}

type synthetic struct{ y, low, sparse *mat.Dense }

func (r matrixSpec) drawMatrix(seed uint64) synthetic {
	rng := rand.New(rand.NewPCG(seed, 99))
	s := synthetic{mat.NewDense(r.rows, r.cols, nil), mat.NewDense(r.rows, r.cols, nil), mat.NewDense(r.rows, r.cols, nil)}
	factor := func(n int) *mat.VecDense {
		v := mat.NewVecDense(n, nil)
		for i := range n {
			v.SetVec(i, r.mean+rng.NormFloat64())
		}
		return v
	}
	for k := range r.rank {
		s.low.RankOne(s.low, math.Pow(1-r.decay, float64(k)), factor(r.rows), factor(r.cols))
	}
	for j := range r.cols {
		unit, noise := math.Pow(10, r.unitRange*rng.Float64()), r.noise*math.Pow(10, -r.noiseRange*rng.Float64())
		for i := range r.rows {
			s.low.Set(i, j, unit*s.low.At(i, j))
			if rng.Float64() < r.missing {
				s.y.Set(i, j, math.NaN())
				continue
			}
			if rng.Float64() < r.outliers {
				if s.sparse.Set(i, j, unit*(100*rng.Float64()-50)); r.outlier != nil {
					s.sparse.Set(i, j, unit*r.outlier(rng))
				}
			}
			s.y.Set(i, j, s.low.At(i, j)+s.sparse.At(i, j)+unit*noise*rng.NormFloat64())
		}
	}
	return s
}

// computeRelativeError returns the Frobenius distance of actual from expected, relative to expected unless that is zero.
func computeRelativeError(actual, expected mat.Matrix) float64 {
	var difference mat.Dense
	difference.Sub(actual, expected)
	if size := mat.Norm(expected, 2); size > 0 {
		return mat.Norm(&difference, 2) / size
	}
	return mat.Norm(&difference, 2)
}

func mustDecompose(t *testing.T, y *mat.Dense, o Options) *Result {
	t.Helper()
	r, err := Decompose(t.Context(), y, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func assertClose(t *testing.T, description string, actual, expected mat.Matrix, tolerance float64) {
	t.Helper()
	if d := computeRelativeError(actual, expected); !(d <= tolerance) {
		t.Errorf("%s is off by %.3g, more than %.3g", description, d, tolerance)
	}
}

func TestExactRecoveryWithoutNoise(t *testing.T) {
	for name, r := range map[string]matrixSpec{
		"square":           {rows: 120, cols: 100, rank: 4, outliers: 0.1},
		"high rank":        {rows: 120, cols: 120, rank: 20, outliers: 0.1},
		"many outliers":    {rows: 150, cols: 150, rank: 3, outliers: 0.3},
		"small outliers":   {rows: 100, cols: 100, rank: 5, outliers: 0.2, outlier: (*rand.Rand).NormFloat64},
		"huge outliers":    {rows: 100, cols: 100, rank: 3, outliers: 0.1, outlier: func(*rand.Rand) float64 { return 1e12 }},
		"no outliers":      {rows: 100, cols: 80, rank: 5},
		"only outliers":    {rows: 60, cols: 70, outliers: 0.1},
		"ill-conditioned":  {rows: 100, cols: 100, rank: 5, outliers: 0.1, decay: 0.9},
		"large mean":       {rows: 100, cols: 100, rank: 3, outliers: 0.1, mean: 10},
		"mixed units":      {rows: 100, cols: 100, rank: 3, outliers: 0.1, unitRange: 6},
		"half missing":     {rows: 120, cols: 120, rank: 3, outliers: 0.05, missing: 0.5},
		"tall":             {rows: 1000, cols: 16, rank: 2, outliers: 0.03},
		"wide":             {rows: 16, cols: 1000, rank: 2, outliers: 0.03},
		"tiny":             {rows: 8, cols: 6, rank: 1, outliers: 0.05, mean: 3},
		"tiny, clean":      {rows: 6, cols: 5, rank: 2},
		"half rank, clean": {rows: 30, cols: 30, rank: 15},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(3) {
				s := r.drawMatrix(seed)
				actual := mustDecompose(t, s.y, Options{})
				if actual.Rank() != r.rank {
					t.Errorf("the rank is %d", actual.Rank())
				}
				assertClose(t, "the low-rank part", actual.Low, s.low, 1e-7)
				assertClose(t, "the sparse part", actual.Sparse, s.sparse, 1e-7)
			}
		})
	}
}

func TestRecoveryUnderDenseOutliers(t *testing.T) {
	constant := func(v float64) func(*rand.Rand) float64 { return func(*rand.Rand) float64 { return v } }
	positive := func(rng *rand.Rand) float64 { return 4 * rng.Float64() }
	for name, r := range map[string]matrixSpec{
		"of one sign":      {rows: 150, cols: 150, rank: 3, outliers: 0.25, outlier: positive},
		"all alike":        {rows: 150, cols: 150, rank: 3, outliers: 0.25, outlier: constant(2)},
		"alike and small":  {rows: 150, cols: 150, rank: 3, outliers: 0.2, outlier: constant(0.01), mean: 1},
		"around a mean":    {rows: 100, cols: 250, rank: 2, outliers: 0.2, outlier: positive, mean: 10, missing: 0.2},
		"two in five":      {rows: 150, cols: 150, rank: 3, outliers: 0.4},
		"noisy, one sign":  {rows: 150, cols: 150, rank: 2, outliers: 0.3, outlier: positive, noise: 0.01},
		"noisy, with mean": {rows: 120, cols: 120, rank: 2, outliers: 0.25, outlier: constant(3), noise: 0.1, mean: 10},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(4) {
				s := r.drawMatrix(seed)
				actual := mustDecompose(t, s.y, Options{})
				if actual.Rank() != r.rank {
					t.Errorf("the rank is %d", actual.Rank())
				}
				assertClose(t, "the low-rank part", actual.Low, s.low, 1e-7+r.noise/2/mat.Norm(s.low, 2)*math.Sqrt(float64(r.rows*r.cols)))
			}
		})
	}
}

func TestHeteroskedasticNoiseAddsNoRank(t *testing.T) {
	for seed := range uint64(3) {
		y := matrixSpec{rows: 1200, cols: 20, rank: 2, outliers: 0.03, noise: 0.5, noiseRange: 2}.drawMatrix(seed).y
		if rank := mustDecompose(t, y, Options{}).Rank(); rank != 2 {
			t.Errorf("seed %d gives rank %d", seed, rank)
		}
	}
}

func TestComponentsWeakerThanTheNoiseAreKept(t *testing.T) {
	for seed := range uint64(3) {
		y := matrixSpec{rows: 200, cols: 150, rank: 4, noise: 4}.drawMatrix(seed).y
		if rank := mustDecompose(t, y, Options{}).Rank(); rank != 4 {
			t.Errorf("seed %d gives rank %d", seed, rank)
		}
	}
}

func TestRoundedZerosAreNotAnExactFit(t *testing.T) {
	s := matrixSpec{rows: 300, cols: 100, rank: 6}.drawMatrix(1)
	s.y.Apply(func(_, _ int, v float64) float64 { return math.Round(v) }, s.y)
	assertClose(t, "the low-rank part", mustDecompose(t, s.y, Options{}).Low, s.low, 0.05)
}

func TestRemoveLineComponentsDropsOutlierRowComponent(t *testing.T) {
	data := matrixSpec{rows: 80, cols: 60, rank: 2}.drawMatrix(1)
	for j := range 10 {
		data.y.Set(7, j, data.y.At(7, j)+5)
	}
	y := linalg.From(data.y)
	s := &search{
		ctx: t.Context(), reportStep: func() {},
		observed: 80 * 60, observedShare: 1, work: linalg.New(80, 60),
	}
	m := newModel(y)
	m.transposeData()
	m.addTriplets(linalg.Decompose(y).Leading(3))
	s.measureNoise(m, fineSampleSize)
	m = s.removeLineComponents(m)
	assertClose(t, "the fit", linalg.MulTN(m.rows.factor, m.cols.factor).Dense(), data.low, 1e-7)
}

func TestHistogramEstimatesStandardDeviationAmongOutliers(t *testing.T) {
	for _, outliers := range []float64{0, 0.2, 0.4} {
		sizes := newHistogram(1e-9)
		sizes.add(matrixSpec{rows: 200, cols: 200, outliers: outliers, noise: 0.03, missing: 0.1}.drawMatrix(1).y.RawMatrix().Data)
		if actual := sizes.estimateDeviation(0); math.Abs(actual/0.03-1) > 0.04 {
			t.Errorf("with %v of outliers the deviation is %v, not 0.03", outliers, actual)
		}
	}
}

func TestNoiseIsLeftOutOfBothParts(t *testing.T) {
	for _, r := range []matrixSpec{
		{rows: 160, cols: 140, rank: 5, outliers: 0.1, noise: 0.1},
		{rows: 160, cols: 140, rank: 3, outliers: 0.05, noise: 1, missing: 0.3},
		{rows: 160, cols: 140, rank: 3, outliers: 0.05, noise: 1, noiseRange: 2},
		{rows: 160, cols: 140, rank: 3, noise: 0.5},
		{rows: 160, cols: 140, noise: 1},
		{rows: 1200, cols: 20, rank: 2, outliers: 0.03, noise: 0.1},
		{rows: 30, cols: 20, rank: 2, outliers: 0.04, noise: 0.05},
	} {
		t.Run(fmt.Sprint(r), func(t *testing.T) {
			s := r.drawMatrix(1)
			actual := mustDecompose(t, s.y, Options{})
			if actual.Rank() != r.rank {
				t.Errorf("the rank is %d", actual.Rank())
			}
			// Least squares that knew the rank and the outliers would err by about this much.
			oracle := r.noise * math.Sqrt(float64(r.rows+r.cols)/float64(r.rows*r.cols)/(1-r.missing-r.outliers))
			assertClose(t, "the low-rank part", actual.Low, s.low, 1.3*oracle)
			misclassifiedCount := 0
			for k, truth := range s.sparse.RawMatrix().Data {
				if flagged := actual.Sparse.RawMatrix().Data[k] != 0; flagged && truth == 0 || !flagged && math.Abs(truth) > 12*r.noise {
					misclassifiedCount++
				}
			}
			if misclassifiedCount > 1+r.rows*r.cols/5000 {
				t.Errorf("%d entries are wrongly in or out of the sparse part", misclassifiedCount)
			}
		})
	}
}

func TestTrivialMatrices(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		cols   int
		y, low []float64
	}{
		"zero":     {2, []float64{0, 0, 0, 0}, []float64{0, 0, 0, 0}},
		"constant": {2, []float64{7, 7, 7, 7}, []float64{7, 7, 7, 7}},
		"one":      {1, []float64{-3}, []float64{-3}},
		"row":      {3, []float64{1, 3, 4}, []float64{1, 3, 4}},
		"column":   {1, []float64{1, 2, 4}, []float64{1, 2, 4}},
		"missing":  {3, []float64{1, 2, 3, 2, nan, 6, 3, 6, 9}, []float64{1, 2, 3, 2, 4, 6, 3, 6, 9}},
		"spike":    {4, []float64{5, 5, 5, 5, 5, 90, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5}, []float64{5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5}},
	} {
		rows := len(c.y) / c.cols
		actual := mustDecompose(t, mat.NewDense(rows, c.cols, c.y), Options{})
		assertClose(t, name, actual.Low, mat.NewDense(rows, c.cols, c.low), 1e-7)
	}
}

func TestRecoveryIsScaleInvariant(t *testing.T) {
	s := matrixSpec{rows: 50, cols: 40, rank: 2, outliers: 0.05}.drawMatrix(1)
	for _, scale := range []float64{1e-300, 1e-49, 1e45, 1e300} {
		var y, low mat.Dense
		y.Scale(scale, s.y)
		low.Scale(1/scale, mustDecompose(t, &y, Options{}).Low)
		assertClose(t, fmt.Sprint("the low-rank part at scale ", scale), &low, s.low, 1e-7)
	}
}

// Whatever the entries, the parts are finite outside empty lines, and an outlier is all of its entry's residual.
func TestPartsAreConsistent(t *testing.T) {
	entry := rapid.OneOf(rapid.Float64Range(-9, 9), rapid.SampledFrom([]float64{0, 0, 1, 1, math.NaN(), 1e200, -1e-200}))
	seeded.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(1, 7).Draw(t, "rows"), rapid.IntRange(1, 7).Draw(t, "cols")
		y := mat.NewDense(rows, cols, append(rapid.SliceOfN(entry, rows*cols-1, rows*cols-1).Draw(t, "y"), 1))
		r, err := Decompose(t.Context(), y, Options{})
		if err != nil {
			t.Fatal(err)
		}
		for k, v := range y.RawMatrix().Data {
			low, sparse := r.Low.RawMatrix().Data[k], r.Sparse.RawMatrix().Data[k]
			isEmpty := !slices.ContainsFunc(y.RawRowView(k/cols), isObserved) || !slices.ContainsFunc(mat.Col(nil, k%cols, y), isObserved)
			if math.IsNaN(low) != isEmpty || math.IsInf(low, 0) || sparse != 0 && sparse != v-low {
				t.Fatalf("entry %d is %v, with parts %v and %v", k, v, low, sparse)
			}
		}
	})
}

func TestSameBitsAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, spec := range []matrixSpec{
		{rows: 400, cols: 300, rank: 4, outliers: 0.1, noise: 0.1, missing: 0.1},
		{rows: 60, cols: 16, rank: 12, decay: 0.2, outliers: 0.02, noise: 0.1, missing: 0.1},
	} {
		y := spec.drawMatrix(1).y
		runtime.GOMAXPROCS(1)
		one := mustDecompose(t, y, Options{})
		runtime.GOMAXPROCS(5)
		if five := mustDecompose(t, y, Options{}); !mat.Equal(one.Low, five.Low) || !mat.Equal(one.Sparse, five.Sparse) {
			t.Errorf("the parts of %+v differ", spec)
		}
	}
}

func TestAltPGDRecoversWithinTheTrueRadii(t *testing.T) {
	s := matrixSpec{rows: 60, cols: 50, rank: 2, outliers: 0.03, missing: 0.1}.drawMatrix(1)
	radii := Radii{norm.L1{}.Value(s.sparse), norm.Nuclear{}.Value(s.low)}
	for name, o := range map[string]solve.Options{"default": {}, "published": {Paper: true, Step: 1}, "half steps": {Paper: true}} {
		traced := 0
		o.Trace = func(solve.Iterate) { traced++ }
		actual, err := AltPGD(t.Context(), s.y, radii, o)
		if err != nil {
			t.Fatal(name, err)
		}
		assertClose(t, name, actual.Low, s.low, 1e-4)
		if traced != actual.Iterations {
			t.Errorf("%s traced %d of %d iterations", name, traced, actual.Iterations)
		}
	}
}

func TestSelectedRadii(t *testing.T) {
	s := matrixSpec{rows: 70, cols: 60, rank: 2, outliers: 0.05, noise: 0.1}.drawMatrix(1)
	for _, method := range []Method{PilotRadii, ValidatedRadii} {
		assertClose(t, fmt.Sprint("method ", method), mustDecompose(t, s.y, Options{Method: method}).Low, s.low, 0.04)
	}
	truth := Radii{norm.L1{}.Value(s.sparse), norm.Nuclear{}.Value(s.low)}
	actual, err := CrossValidate(t.Context(), s.y, Radii{truth.Sparse / 2, truth.Low * 1.5}, Options{})
	if err != nil || math.Abs(actual.Sparse/truth.Sparse-1) > 0.1 || math.Abs(actual.Low/truth.Low-1) > 0.1 {
		t.Errorf("from a poor start the radii are %v (%v), and the truth is %v", actual, err, truth)
	}
}

// drawFactorData draws rows with three common factors and noise of unequal sizes, which the first
// two columns share. It returns the factors' covariance too.
func drawFactorData(n, d int) (data, common *mat.Dense) {
	loadings, scores := matrixSpec{rows: 3, cols: d, noise: 1}.drawMatrix(1).y, matrixSpec{rows: n, cols: 3, noise: 1}.drawMatrix(2).y
	data, common = matrixSpec{rows: n, cols: d, noise: 1.5, noiseRange: 0.3}.drawMatrix(3).y, &mat.Dense{}
	for i := range n {
		data.Set(i, 1, data.At(i, 1)+data.At(i, 0))
	}
	var signal mat.Dense
	signal.Mul(scores, loadings)
	data.Add(data, &signal)
	common.Mul(loadings.T(), loadings)
	return data, common
}

func TestCovarianceFindsFactorsAndOwnVariances(t *testing.T) {
	for _, shape := range [][2]int{{2000, 40}, {2000, 15}, {150, 200}} {
		data, common := drawFactorData(shape[0], shape[1])
		for _, method := range []Method{Auto, PilotRadii} {
			actual, err := Covariance(t.Context(), data, Options{Method: method})
			if err != nil {
				t.Fatal(err)
			}
			assertClose(t, "the factors' covariance", actual.Low, common, 3.5/math.Sqrt(float64(shape[0])))
			if !mat.Equal(actual.Low, actual.Low.T()) || !mat.Equal(actual.Sparse, actual.Sparse.T()) {
				t.Error("a part is not symmetric")
			}
			if method == Auto && (actual.Rank() != 3 || actual.Sparse.At(0, 1) <= 0 || actual.Outliers > shape[1]+6) {
				t.Errorf("%v: rank %d and %d sparse entries, with %v at (0, 1)", shape, actual.Rank(), actual.Outliers, actual.Sparse.At(0, 1))
			}
		}
	}
}

func TestCovarianceOfFewColumnsInMixedUnits(t *testing.T) {
	for d := 3; d <= 6; d++ {
		factor, data := matrixSpec{rows: 3000, cols: 1, noise: 1}.drawMatrix(1).y, matrixSpec{rows: 3000, cols: d, noise: 1}.drawMatrix(2).y
		unit := func(j int) float64 { return math.Pow(100, float64(j)) }
		data.Apply(func(i, j int, v float64) float64 { return unit(j) * (v + factor.At(i, 0)) }, data)
		actual, err := Covariance(t.Context(), data, Options{})
		if err != nil || actual.Rank() != 1 {
			t.Fatalf("%d columns: %+v, %v", d, actual, err)
		}
		for j := range d {
			if own := actual.Sparse.At(j, j) / unit(j) / unit(j); math.Abs(own-1) > 0.15 {
				t.Errorf("%d columns: own variance %d is %v of the truth", d, j, own)
			}
		}
	}
}

func TestSampleCovarianceUsesTheRowsThatAPairShares(t *testing.T) {
	nan := math.NaN()
	y, err := computeSampleCovariance(linalg.From(mat.NewDense(4, 2, []float64{1, 2, 5, nan, 2, 7, 4, 3})))
	if expected := stat.Covariance([]float64{1, 2, 4}, []float64{2, 7, 3}, nil); err != nil || math.Abs(y.At(0, 1)-expected) > 1e-14 {
		t.Errorf("actual %v (%v), expected %v off the diagonal", y, err, expected)
	}
}

func TestDecomposeRejectsInvalidInput(t *testing.T) {
	square := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	for expected, c := range map[string]struct {
		y *mat.Dense
		o Options
	}{
		"empty":                       {nil, Options{}},
		"row 1, column 2 is infinite": {mat.NewDense(1, 2, []float64{1, math.Inf(-1)}), Options{}},
		"every entry is missing":      {mat.NewDense(1, 1, []float64{math.NaN()}), Options{}},
		"not negative":                {square, Options{Method: GivenRadii, Radii: Radii{-1, 1}}},
		"must be GivenRadii":          {square, Options{Radii: Radii{1, 1}}},
		"Threshold is 0.5":            {square, Options{Threshold: 0.5}},
		"Threshold applies only":      {square, Options{Threshold: 5, Method: PilotRadii}},
		"rescale":                     {mat.NewDense(1, 1, []float64{1e-300}), Options{Method: PilotRadii}},
		"Method is 9":                 {square, Options{Method: 9}},
	} {
		if _, err := Decompose(t.Context(), c.y, c.o); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Decompose(ctx, square, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled call gives %v", err)
	}
}
