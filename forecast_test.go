package varfit_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// With white noise of deviation σ under each transform, the h-step error has a closed form.
func TestIntervalsPassThroughTheInverseTransform(t *testing.T) {
	const sigma, h, z = 0.01, 9, 1.959964
	once, twice := math.Sqrt(h), math.Sqrt(h*(h+1)*(2*h+1)/6)
	for transform, upper := range map[panel.Transform]float64{
		panel.None:        z * sigma,
		panel.Diff:        100 + z*sigma*once,
		panel.Diff2:       100 + z*sigma*twice,
		panel.Log:         math.Exp(z * sigma),
		panel.LogDiff:     100 * math.Exp(z*sigma*once),
		panel.LogDiff2:    100 * math.Exp(z*sigma*twice),
		panel.PercentDiff: 100 * math.Exp(z*sigma*twice), // to first order
	} {
		m := must(varfit.NewModel(regress.NewCoefficients(mat.NewDense(1, 1, nil), nil), mat.NewSymDense(1, []float64{sigma * sigma}), nil))(t)
		m.Series[0].Transform = transform
		f := computeForecast(t, must(m.MovedTo(newUndatedPanel(t, mat.NewDense(3, 1, []float64{100, 100, 100}))))(t), h)
		checkNear(t, transform.String()+": the upper bound", f.Upper.At(h-1, 0), upper, 1e-5)
	}
}

func TestIntervalsFollowTheDynamicsUnderSingularNoise(t *testing.T) {
	// Both series take the same shock, and the second also follows the first.
	gamma, covariance := mat.NewDense(2, 2, []float64{0.5, 1, 0, 0}), mat.NewSymDense(2, []float64{1, 1, 1, 1})
	f := computeForecast(t, must(varfit.NewModel(regress.NewCoefficients(gamma, nil), covariance, nil))(t), 3)
	checkNear(t, "the first series' bound", f.Upper.At(2, 0), 1.96*math.Sqrt(1+0.25+0.0625), 1e-3)
	checkNear(t, "the second series' bound", f.Upper.At(2, 1), 1.96*math.Sqrt(1+1+0.25), 1e-3)
}

func TestIntervalsCoverNewRows(t *testing.T) {
	const d, fitted, steps = 60, 90, 2
	data := newUndatedPanel(t, simulateVAR(1, buildRing(d, 0.3, 0.5), fitted+150))
	forecaster := must(fitModel(t, data.Slice(0, fitted), varfit.Options{}).Forecaster(steps, varfit.ForecastOptions{Level: 0.9}))(t)
	inside, all := 0.0, 0.0
	for end := fitted; end+steps <= fitted+150; end++ {
		f := must(forecaster.From(t.Context(), data.Slice(0, end)))(t)
		for j, actual := range data.Values.RawRowView(end + steps - 1) {
			if all++; f.Lower.At(steps-1, j) <= actual && actual <= f.Upper.At(steps-1, j) {
				inside++
			}
		}
	}
	checkNear(t, "the coverage", inside/all, 0.9, 0.025)
}

func TestSimulationHasTheStationaryMoments(t *testing.T) {
	c := regress.NewCoefficients(mat.NewDense(1, 1, []float64{0.6}), nil)
	c.Intercept[0] = 2
	m := must(varfit.NewModel(c, mat.NewSymDense(1, []float64{4}), nil))(t)
	mean, variance := stat.MeanVariance(must(m.Simulate(t.Context(), 100_000, 1))(t).Values.RawMatrix().Data, nil)
	checkNear(t, "the mean", mean, 2/(1-0.6), 0.06)
	checkNear(t, "the variance", variance, 4/(1-0.36), 0.15)
}

func TestResidualsAreOrthogonalToTheLags(t *testing.T) {
	data := newUndatedPanel(t, simulateVAR(2, buildRing(3, 0.4, 0.3), 100))
	m := fitModel(t, data, buildLeastSquaresOptions(2))
	var products mat.Dense
	products.Mul(data.Slice(0, 98).Values.T(), m.Residuals(must(m.Sample(data))(t)).Slice(2, 100).Values)
	checkNear(t, "their products", mat.Norm(&products, 2), 0, 1e-10)
}
