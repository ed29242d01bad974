package varfit_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

func getMonthStart(row int) time.Time {
	return time.Date(1990, time.Month(1+row), 1, 0, 0, 0, 0, time.UTC)
}

// buildMonthlyPanel dates values from the month firstRow.
func buildMonthlyPanel(t testing.TB, values *mat.Dense, names []string, firstRow int) *panel.Panel {
	times := make([]time.Time, values.RawMatrix().Rows)
	for row := range times {
		times[row] = getMonthStart(firstRow + row)
	}
	return must(panel.NewDated(values, names, times))(t)
}

func buildMissingMatrix(rowCount, columnCount int) *mat.Dense {
	return mat.NewDense(rowCount, columnCount, slices.Repeat([]float64{math.NaN()}, rowCount*columnCount))
}

// knownVAR is a VAR(2) of three series with correlated innovations, whose second series is integrated if isIntegrated.
type knownVAR struct {
	gamma        *mat.Dense
	covariance   *mat.SymDense
	isIntegrated bool
	factorForm   *regress.Innovations // of the covariance, as a model of thousands of series holds it; or nil
}

const knownSeriesCount, knownHistoryCount = 3, 30

func drawKnownVAR(rng *rand.Rand) knownVAR {
	const factorCount, specificVariance = 2, 0.3
	v := newWhiteNoise(make([]float64, knownSeriesCount*knownSeriesCount))
	v.isIntegrated = rng.IntN(2) == 1
	v.gamma.Apply(func(int, int, float64) float64 { return 0.3 * rng.NormFloat64() }, v.gamma)
	factors := regress.Innovations{Specific: slices.Repeat([]float64{specificVariance}, knownSeriesCount)}
	for range factorCount {
		loadings := []float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}
		factors.Common = append(factors.Common, loadings)
		v.covariance.SymRankOne(v.covariance, 1, mat.NewVecDense(knownSeriesCount, loadings))
	}
	for j := range knownSeriesCount {
		v.covariance.SetSym(j, j, v.covariance.At(j, j)+specificVariance)
	}
	if rng.IntN(2) == 1 {
		v.factorForm = &factors
	}
	return v
}

func newWhiteNoise(covariance []float64) knownVAR {
	return knownVAR{gamma: mat.NewDense(2*knownSeriesCount, knownSeriesCount, nil), covariance: mat.NewSymDense(knownSeriesCount, covariance)}
}

// buildModel returns the model at the end of a history of zeros followed by rows, which may be nil.
func (v knownVAR) buildModel(t testing.TB, rows *mat.Dense) *varfit.Model {
	m := must(varfit.NewModel(regress.NewCoefficients(v.gamma, nil), v.covariance, nil))(t)
	m.Settings.Plain = true
	if v.factorForm != nil {
		m.Innovations = *v.factorForm
	}
	if v.isIntegrated {
		m.Series[1].Transform = panel.Diff
	}
	return must(m.MovedTo(buildHistory(rows)))(t)
}

func buildHistory(rows *mat.Dense) *panel.Panel {
	values := mat.NewDense(knownHistoryCount, knownSeriesCount, nil)
	if rows != nil {
		var stacked mat.Dense
		stacked.Stack(values, rows)
		values = &stacked
	}
	return &panel.Panel{Names: panel.DefaultNames(knownSeriesCount), Values: values}
}

// condition returns the distribution, by gonum's ConditionNormal, of the NaN cells of the rows after
// a history of zeros, given the other cells. It also returns their indexes in rows' data.
func (v knownVAR) condition(t testing.TB, rows *mat.Dense) (*distmv.Normal, []int) {
	const d = knownSeriesCount
	values := rows.RawMatrix().Data
	size := len(values)
	// The innovations are e = F·D·z, where D differences the levels z and F applies the lag polynomial.
	filter, difference, innovations := mat.NewDense(size, size, nil), mat.NewDense(size, size, nil), mat.NewDense(size, size, nil)
	for cell := range size {
		row, j := cell/d, cell%d
		filter.Set(cell, cell, 1)
		difference.Set(cell, cell, 1)
		if v.isIntegrated && j == 1 && row > 0 {
			difference.Set(cell, cell-d, -1)
		}
		for i := range min(row, 2) * d {
			filter.Set(cell, (row-1-i/d)*d+i%d, -v.gamma.At(i, j))
		}
		for i := range d {
			innovations.Set(cell, row*d+i, v.covariance.At(i, j))
		}
	}
	var inverse, covariance mat.Dense
	filter.Mul(filter, difference)
	if err := inverse.Inverse(filter); err != nil {
		t.Fatal(err)
	}
	covariance.Product(&inverse, innovations, inverse.T())
	joint, _ := distmv.NewNormal(make([]float64, size), mat.NewSymDense(size, covariance.RawMatrix().Data), nil)
	var given, free []int
	var givenValues []float64
	for cell, value := range values {
		if math.IsNaN(value) {
			free = append(free, cell)
		} else {
			given, givenValues = append(given, cell), append(givenValues, value)
		}
	}
	conditional, ok := joint.ConditionNormal(given, givenValues, nil)
	if !ok {
		t.Fatal("the oracle's covariance is singular")
	}
	return conditional, free
}

// The cells of a ragged edge and of a scenario are drawn at random, so they include interior gaps.
func TestConditionalMomentsMatchConditionNormal(t *testing.T) {
	const d, pastCount, stepCount, pathCount = knownSeriesCount, 3, 4, 4000
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 1))
		v, rows := drawKnownVAR(rng), buildMissingMatrix(pastCount+stepCount, d)
		for row := range pastCount + stepCount {
			for j := range d {
				if row < pastCount && (j == row || rng.IntN(2) == 0) || row >= pastCount && rng.IntN(4) == 0 {
					rows.Set(row, j, rng.NormFloat64())
				}
			}
		}
		m := v.buildModel(t, rows.Slice(0, pastCount, 0, d).(*mat.Dense))
		o := varfit.ForecastOptions{PathCount: pathCount, Conditions: &panel.Panel{Names: m.Names(), Values: rows.Slice(pastCount, pastCount+stepCount, 0, d).(*mat.Dense)}}
		f, nowcast := must(m.Forecast(t.Context(), stepCount, o))(t), must(m.Nowcast(t.Context(), o))(t)

		oracle, free := v.condition(t, rows)
		var covariance mat.SymDense
		oracle.CovarianceMatrix(&covariance)
		assertMarginal := func(cell int, point, upper float64) {
			k := slices.Index(free, cell)
			checkNear(t, "a conditional mean", point, oracle.Mean(nil)[k], 1e-7)
			checkNear(t, "a conditional standard deviation", (upper-point)/distuv.UnitNormal.Quantile(0.975), math.Sqrt(covariance.At(k, k)), 1e-7)
		}
		for _, e := range nowcast.Estimates {
			assertMarginal(d*(slices.Index(buildHistory(rows).Labels(), e.Label)-knownHistoryCount)+slices.Index(m.Names(), e.Series), e.Point, e.Upper)
		}
		draws := map[int][]float64{}
		for k, cell := range free {
			if step, j := cell/d-pastCount, cell%d; step >= 0 {
				assertMarginal(cell, f.Point.At(step, j), f.Upper.At(step, j))
				for _, path := range f.Paths {
					draws[k] = append(draws[k], path.At(step, j))
				}
			}
		}
		for a := range draws {
			for b := range draws {
				standardError := math.Sqrt(2 * covariance.At(a, a) * covariance.At(b, b) / pathCount)
				checkNear(t, "a covariance of the sample paths", stat.Covariance(draws[a], draws[b], nil), covariance.At(a, b), 4.5*standardError)
			}
		}
	}
}

// In a linear model an impact is the coefficient of the value in the conditional mean, times its surprise.
func TestNewsImpactsMatchConditionNormal(t *testing.T) {
	nan, v := math.NaN(), drawKnownVAR(rand.New(rand.NewPCG(5, 1)))
	previous := mat.NewDense(2, 3, []float64{0.5, -1, nan, 1, nan, nan})
	current := mat.NewDense(4, 3, []float64{0.5, -0.7, 2, 1, 0.3, nan, nan, -1, nan, nan, nan, nan})
	news := must(v.buildModel(t, nil).ComputeNews(t.Context(), buildHistory(previous), buildHistory(current),
		varfit.NewsOptions{Series: "s3", Number: knownHistoryCount + 4}))(t)
	forecastLastCell := func(rows *mat.Dense) float64 {
		oracle, free := v.condition(t, rows)
		return oracle.Mean(nil)[len(free)-1]
	}
	if len(news.Releases) != 4 {
		t.Fatalf("the releases are %+v, expected one revision and three new values", news.Releases)
	}
	total := 0.0
	for k, cell := range []int{1, 2, 4, 7} {
		r, shifted := news.Releases[k], mat.DenseCopyOf(current)
		shifted.RawMatrix().Data[cell]++
		checkNear(t, "an impact", r.Impact, (forecastLastCell(shifted)-forecastLastCell(current))*(r.Actual-r.Expected), 1e-7)
		total += r.Impact
	}
	checkNear(t, "the current forecast", news.Current, forecastLastCell(current), 1e-7)
	checkNear(t, "the sum of the impacts", total, news.Current-news.Previous, 1e-12)
}

func TestChangeHasItsOwnInterval(t *testing.T) {
	v := newWhiteNoise([]float64{1, 0, 0, 0, 4, 0, 0, 0, 1})
	v.isIntegrated = true
	f := must(v.buildModel(t, nil).Forecast(t.Context(), 9, varfit.ForecastOptions{Units: varfit.UnitsChange}))(t)
	z := distuv.UnitNormal.Quantile(0.975)
	checkNear(t, "the first bound of a random walk's change", f.Upper.At(0, 1), 2*z, 1e-9)
	checkNear(t, "the last bound of a random walk's change", f.Upper.At(8, 1), 2*z, 0.25)
	checkNear(t, "the last bound of white noise's change", f.Upper.At(8, 0), math.Sqrt2*z, 0.2)
}

func TestInvalidScenarioNamesItsCells(t *testing.T) {
	v := newWhiteNoise([]float64{1, 1, 0, 1, 1, 0, 0, 0, 1})
	m := v.buildModel(t, nil)
	for expected, conditions := range map[string]*panel.Panel{
		"another value of s2 at 31":                {Names: []string{"s1", "s2"}, Values: mat.NewDense(1, 2, []float64{1, 2})},
		"no series is named":                       {Names: []string{"x"}, Values: mat.NewDense(1, 1, nil)},
		"s1 at 30 is 5, and the data has 0":        {Names: []string{"s1"}, Values: mat.NewDense(2, 1, []float64{5, 5}), Index: panel.Index{Numbers: []float64{30, 31}}},
		"is dated, and the model is not":           buildMonthlyPanel(t, mat.NewDense(1, 1, nil), nil, 0),
		"at 2, which is not a row of the forecast": {Names: []string{"s1"}, Values: mat.NewDense(2, 1, nil), Index: panel.Index{Numbers: []float64{2, 31}}},
	} {
		if _, err := m.Forecast(t.Context(), 2, varfit.ForecastOptions{Conditions: conditions}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected %q", err, expected)
		}
	}
}
