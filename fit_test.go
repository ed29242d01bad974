package varfit_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
)

func fitLutkepohl(t *testing.T) *varfit.Model {
	data, _, err := file.Read(t.Context(), []string{"testdata/lutkepohl.csv"}, file.Options{})
	o := buildLeastSquaresOptions(2)
	o.Transform = panel.LogDiff
	return fitModel(t, must(data, err)(t), o)
}

// The figures are those of Lütkepohl (2005), section 3.2.3.
func TestLutkepohlsInvestmentEquation(t *testing.T) {
	m := fitLutkepohl(t)
	for i, expected := range []float64{-0.31963, 0.14599, 0.96122, -0.16055, 0.11460, 0.93439} {
		checkNear(t, "a coefficient", m.At(i, 0), expected, 5e-6)
	}
	checkNear(t, "the constant", m.Intercept[0], -0.01672, 5e-6)
	checkNear(t, "the error variance", m.Innovations.At(0, 0), 21.30e-4, 0.005e-4)
	if label := computeForecast(t, m, 1).Labels[0]; label != "1979 Q1" {
		t.Errorf("the first forecast is for %s", label)
	}
}

func TestSpectralRadiusOfAKnownModel(t *testing.T) {
	// x_t = 0.5·x_{t−1} − 0.64·x_{t−2} has complex roots of modulus 0.8, in each of many series.
	const d = 150
	gamma := mat.NewDense(2*d, d, nil)
	identity := mat.NewSymDense(d, nil)
	for j := range d {
		gamma.Set(j, j, 0.5)
		gamma.Set(d+j, j, -0.64*float64(j+1)/d)
		identity.SetSym(j, j, 1)
	}
	m := must(varfit.NewModel(regress.NewCoefficients(gamma, nil), identity, nil))(t)
	checkNear(t, "the spectral radius", m.SpectralRadius, 0.8, 1e-3)
}

func TestWhiteNoiseGivesTheMean(t *testing.T) {
	for seed := range uint64(10) {
		m := fitModel(t, newUndatedPanel(t, simulateVAR(seed, buildRing(3+4*int(seed), 0, 0), 200)), varfit.Options{})
		if m.Lags() != 0 || m.Nonzeros()+m.Rank() != 0 {
			t.Errorf("seed %d: %+v", seed, m.Settings)
		}
		f := computeForecast(t, m, 3)
		checkNear(t, "the forecast", f.Point.At(2, 0), m.Intercept[0], 0)
		checkNear(t, "the interval's half-width", f.Upper.At(2, 0)-f.Point.At(2, 0), 1.96, 0.35)
	}
}

func TestIndependentSeriesGiveNoCrossEdges(t *testing.T) {
	for seed := range uint64(10) {
		d := 2 + 5*int(seed)
		m := fitModel(t, newUndatedPanel(t, simulateVAR(seed, buildRing(d, 0.6, 0), 300)), varfit.Options{})
		for j, column := range m.Sparse {
			if m.Rank() > 0 || slices.ContainsFunc(column.Index, func(i int32) bool { return int(i)%d != j }) {
				t.Fatalf("seed %d: equation %d has predictors %v, with %+v", seed, j, column.Index, m.Settings)
			}
			checkNear(t, "an own effect", m.At(j, j), 0.6, 0.25)
		}
	}
}

func TestFindsTheLagOrderAndTheEdges(t *testing.T) {
	const d = 30
	gamma := mat.NewDense(2*d, d, nil)
	for j := range d {
		gamma.Set((j+1)%d, j, 0.4)
		gamma.Set(d+(j+7)%d, j, -0.4)
	}
	m := fitModel(t, newUndatedPanel(t, simulateVAR(1, gamma, 600)), varfit.Options{})
	if m.Lags() != 2 || m.Rank() != 0 || m.Nonzeros() > 2*d+3 {
		t.Fatalf("%d nonzeros, with %+v", m.Nonzeros(), m.Settings)
	}
	// Least squares on the true support has an error of about √(nonzeros/rows).
	checkNear(t, "the error", computeDistance(m.Total(), gamma), 0, 1.15*math.Sqrt(2.0*d/600))
}

func TestFindsAnEffectThatComesOnlyAfterADelay(t *testing.T) {
	const d, delay = 8, 6
	gamma := mat.NewDense(delay*d, d, nil)
	for j := range d {
		gamma.Set((delay-1)*d+(j+1)%d, j, 0.5)
	}
	if m := fitModel(t, newUndatedPanel(t, simulateVAR(1, gamma, 400)), varfit.Options{}); m.Lags() != delay || m.Nonzeros() > d+2 {
		t.Errorf("%d nonzeros, with %+v", m.Nonzeros(), m.Settings)
	}
}

func TestForecastIsEquivariantToOrderAndScale(t *testing.T) {
	const d = 8
	values := simulateVAR(2, buildRing(d, 0.4, 0.35), 300)
	mapRows(values, 1, 0, 40, getMissing)
	mapRows(values, 2, 298, 300, getMissing)
	original := newUndatedPanel(t, values)
	names := slices.Clone(original.Names)
	slices.Reverse(names)
	changed := must(original.Select(names))(t)
	scale := func(j int) float64 { return math.Pow(10, float64(j)-3) } // over 100,000-fold
	for j := range d {
		mapRows(changed.Values, j, 0, 300, func(_ int, v float64) float64 { return scale(j) * v })
	}
	a, b := computeForecast(t, fitModel(t, original, varfit.Options{}), 4), computeForecast(t, fitModel(t, changed, varfit.Options{}), 4)
	for j := range d {
		checkNear(t, "a forecast", b.Point.At(3, j)/scale(j), a.Point.At(3, d-1-j), 1e-7)
		checkNear(t, "a bound", b.Upper.At(3, j)/scale(j), a.Upper.At(3, d-1-j), 1e-7)
	}
}

func TestSameBytesAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	data := newUndatedPanel(t, simulateVAR(3, buildRing(90, 0.3, 0.3), 260))
	for _, structure := range []regress.Structure{regress.Auto, regress.SparseLowRank} {
		var saved [2]bytes.Buffer
		var upper [2]*mat.Dense
		for k := range saved {
			runtime.GOMAXPROCS(1 + 4*k)
			m := fitModel(t, data, varfit.Options{MaxLags: 2, Regression: regress.Options{Structure: structure}})
			upper[k] = must(computeForecast(t, m, 2), m.Save(&saved[k]))(t).Upper
		}
		if !bytes.Equal(saved[0].Bytes(), saved[1].Bytes()) || !mat.Equal(upper[0], upper[1]) {
			t.Errorf("structure %q depends on the number of threads", structure)
		}
	}
}

func TestOneLambdaDirectlyAndOnAPath(t *testing.T) {
	data := newUndatedPanel(t, simulateVAR(4, buildRing(12, 0.3, 0.4), 150))
	for _, o := range []regress.Options{{}, {Plain: true}, {Structure: regress.Group}, {Structure: regress.ElasticNet}, {Structure: regress.SparseLowRank, Plain: true}} {
		o.Tolerance = 1e-10
		for _, count := range []int{1, 6} {
			points, _, err := varfit.Path(t.Context(), data, varfit.Options{Lags: 2, Regression: o}, regress.Grid{Count: count, MinRatio: 0.1, KeepCoefficients: true})
			if len(must(points, err)(t)) != count || mat.Norm(points[0].Coefficients.Total(), 2) > 1e-9 {
				t.Fatalf("%+v: %d points, the first with %d nonzeros", o, len(points), points[0].Nonzeros)
			}
			direct := o
			direct.Lambda = points[count-1].Lambda
			m := fitModel(t, data, varfit.Options{Lags: 2, Regression: direct})
			checkNear(t, "the distance between the fits", computeDistance(m.Total(), points[count-1].Coefficients.Total()), 0, 1e-4)
		}
	}
}

func TestDegeneratePanels(t *testing.T) {
	base := func() *mat.Dense { return simulateVAR(5, buildRing(5, 0.4, 0.3), 120) }
	t.Run("a constant column", func(t *testing.T) {
		values := base()
		mapRows(values, 2, 0, 120, func(int, float64) float64 { return 7.1 })
		f := computeForecast(t, fitModel(t, newUndatedPanel(t, values), varfit.Options{}), 3)
		checkNear(t, "its lower bound", f.Lower.At(2, 2), 7.1, 1e-12)
		checkNear(t, "its upper bound", f.Upper.At(2, 2), 7.1, 1e-12)
		_, err := varfit.Fit(t.Context(), newUndatedPanel(t, values), buildLeastSquaresOptions(1))
		checkErrorContains(t, err, "s3", "constant", "Structure sparse")
	})
	t.Run("duplicate and collinear columns", func(t *testing.T) {
		values := base()
		mapRows(values, 3, 0, 120, func(t int, _ float64) float64 { return values.At(t, 0) })
		mapRows(values, 4, 0, 120, func(t int, _ float64) float64 { return values.At(t, 1) - 2*values.At(t, 2) })
		f := computeForecast(t, fitModel(t, newUndatedPanel(t, values), varfit.Options{}), 3)
		checkNear(t, "the copy's forecast", f.Point.At(2, 3), f.Point.At(2, 0), 1e-6)
		_, err := varfit.Fit(t.Context(), newUndatedPanel(t, values), buildLeastSquaresOptions(1))
		checkErrorContains(t, err, "s4", "collinear", "Structure sparse")
	})
	t.Run("one series", func(t *testing.T) {
		m := fitModel(t, newUndatedPanel(t, simulateVAR(6, mat.NewDense(1, 1, []float64{0.7}), 500)), varfit.Options{})
		checkNear(t, "its own effect", m.At(0, 0), 0.7, 0.1)
		computeForecast(t, m, 2)
	})
	t.Run("more lags than steps", func(t *testing.T) {
		values := base()
		m := fitModel(t, newUndatedPanel(t, values), buildLeastSquaresOptions(6))
		expected := m.Intercept[0]
		for i := range 30 {
			expected += m.At(i, 0) * values.At(119-i/5, i%5)
		}
		checkNear(t, "the forecast", computeForecast(t, m, 1).Point.At(0, 0), expected, 1e-12)
	})
	t.Run("2000 series with 30 rows", func(t *testing.T) {
		values := mat.NewDense(30, 2000, simulateVAR(7, buildRing(1, 0, 0), 60_000).RawMatrix().Data)
		f := computeForecast(t, fitModel(t, newUndatedPanel(t, values), varfit.Options{}), 1)
		checkNear(t, "the root mean square forecast", mat.Norm(f.Point, 2)/math.Sqrt(2000), 0, 0.25)
		_, err := varfit.Fit(t.Context(), newUndatedPanel(t, values), buildLeastSquaresOptions(1))
		checkErrorContains(t, err, "too few rows", "Structure sparse")
	})
	t.Run("a log that meets a zero", func(t *testing.T) {
		values := base()
		values.Apply(func(_, _ int, v float64) float64 { return math.Exp(v) }, values)
		values.Set(14, 1, 0)
		data := newMonthlyPanel(t, values)
		_, err := varfit.Fit(t.Context(), data, varfit.Options{Transform: panel.LogDiff})
		checkErrorContains(t, err, "s2", "1981-03")
		data.Codes = slices.Repeat([]panel.Transform{panel.Log}, 5)
		if m := fitModel(t, data, varfit.Options{}); m.Series[1].Transform != panel.None || m.Series[0].Transform != panel.Log {
			t.Errorf("with codes: %+v", m.Series)
		}
	})
	t.Run("too few rows", func(t *testing.T) {
		for rows := 1; rows < 16; rows++ {
			if m, err := varfit.Fit(t.Context(), newUndatedPanel(t, base()).Slice(0, rows), varfit.Options{}); rows < 4 {
				checkErrorContains(t, err, "too few rows")
			} else {
				computeForecast(t, must(m, err)(t), 2)
			}
		}
	})
}

func TestEveryStructureFitsAndForecasts(t *testing.T) {
	values := simulateVAR(8, buildRing(6, 0.4, 0.4), 200)
	mapRows(values, 0, 0, 30, getMissing)
	for _, structure := range regress.Structures {
		for _, plain := range []bool{false, true} {
			m := fitModel(t, newUndatedPanel(t, values), varfit.Options{MaxLags: 2, Regression: regress.Options{Structure: structure, Plain: plain}})
			computeForecast(t, m, 2)
			if expected := map[bool]float64{true: 0.9, false: 0.72}[structure == regress.OwnLags]; m.Validation.Error > expected {
				t.Errorf("%s, plain %v: validation error %.3f", structure, plain, m.Validation.Error)
			}
		}
	}
}

func TestGroupsByLabelEnterTogether(t *testing.T) {
	gamma := mat.NewDense(6, 6, nil)
	for i := range 3 {
		for j := range 3 {
			gamma.Set(i, 3+j, 0.3)
		}
	}
	data := newUndatedPanel(t, simulateVAR(9, gamma, 400))
	groups := map[string]string{"s1": "a", "s2": "a", "s3": "a", "s4": "b", "s5": "b", "s6": "b"}
	m := fitModel(t, data, varfit.Options{Lags: 1, Groups: groups, Regression: regress.Options{Lambda: []float64{0.12}}})
	if m.Nonzeros() != 9 || m.At(0, 3) <= 0 {
		t.Errorf("actual\n%.2f", mat.Formatted(m.Total()))
	}
	delete(groups, "s5")
	_, err := varfit.Fit(t.Context(), data, varfit.Options{Groups: groups})
	checkErrorContains(t, err, "no group", "s5")
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o := varfit.Options{Regression: regress.Options{Progress: func(_ string, done, _ int) {
		if done > 0 {
			cancel()
		}
	}}}
	if _, err := varfit.Fit(ctx, newUndatedPanel(t, simulateVAR(1, buildRing(9, 0.3, 0.3), 200)), o); !errors.Is(err, context.Canceled) {
		t.Errorf("actual %v", err)
	}
}

func TestHierarchicalLagsKeepShorterLags(t *testing.T) {
	const d = 6
	gamma := mat.NewDense(2*d, d, nil)
	for j := range d {
		gamma.Set(d+(j+1)%d, j, 0.6) // at lag 2 only, where the lasso leaves lag 1 out
	}
	options := varfit.Options{Lags: 2, Regression: regress.Options{Structure: regress.Hierarchical, Lambda: []float64{0.1}}}
	m := fitModel(t, newUndatedPanel(t, simulateVAR(14, gamma, 1000)), options)
	for j := range d {
		if source := (j + 1) % d; m.At(d+source, j) == 0 || m.At(source, j) == 0 {
			t.Errorf("equation %d has %g at lag 1 and %g at lag 2", j, m.At(source, j), m.At(d+source, j))
		}
	}
}

func TestOptionErrorsNameFieldAndValue(t *testing.T) {
	for expected, options := range map[string]varfit.Options{
		"Lags is -2":       {Lags: -2},
		"Season is 1":      {Season: 1},
		"Season is 24,168": {Season: 24, AdditionalSeasons: []int{168}, Lags: 2},
		"Holidays is XX":   {Holidays: "XX"},
		"Relax is 2":       {Regression: regress.Options{Relax: new(2.0)}},
	} {
		checkErrorContains(t, options.Check(), expected)
	}
}
