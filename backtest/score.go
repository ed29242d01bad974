package backtest

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Score evaluates the forecasts of some series at some steps. What is not defined is NaN.
type Score struct {
	Count      int     // of the forecasts that have an actual value
	RMSE, CRPS float64 // in the series' own units; not defined over several series
	Coverage   float64 // the share of actual values within the prediction intervals

	// The mean absolute error and the CRPS over the seasonal naive's mean absolute error on the rows
	// up to the first origin, or over the random walk's if there is no seasonal period.
	MASE, ScaledCRPS float64

	// The model's mean squared error over each benchmark's: below 1, the model is better. Over several
	// series or steps it is the geometric mean of their ratios, so units do not matter.
	VersusAR, VersusMean, VersusWalk, VersusSeasonalNaive float64

	ClarkWest      Test // one-sided: the model has information that the autoregression lacks
	DieboldMariano Test // two-sided: its squared error differs from the autoregression's

	Best     Comparison // with the benchmark that has the lowest error
	External Comparison // with Options.External
}

// Comparison compares the model with one benchmark, on the forecasts that both made.
type Comparison struct {
	Benchmark      Benchmark
	Count          int
	RMSE, MASE     float64 // of the benchmark
	Ratio          float64 // of the model's mean squared error to the benchmark's, as in Score.VersusAR
	DieboldMariano Test
}

// Worse reports whether the model's squared error is significantly larger than the autoregression's.
func (s Score) Worse() bool {
	return s.DieboldMariano.Statistic < 0 && s.DieboldMariano.P < Significance
}

// mean accumulates an arithmetic mean.
type mean struct{ sum, count float64 }

// addValue adds a value with a weight, unless it is NaN or infinite.
func (m *mean) addValue(value, weight float64) {
	if isFinite(value) {
		m.sum += weight * value
		m.count += weight
	}
}

func (m mean) getValue() float64 { return m.sum / m.count }

// cell accumulates the losses of one series at one step over the origins.
type cell struct {
	squared, absolute, crps, covered mean
	pairs                            [benchmarkCount]pairedLosses
}

// pairedLosses accumulates the losses of the forecasts that both the model and one benchmark made.
type pairedLosses struct {
	modelSquared, squared, absolute float64 // sums; the last two are the benchmark's

	// Cosine transforms over the origins, for testMean: of the indicator of a forecast, of the
	// benchmark's squared error less the model's, and for AR of that with Clark and West's adjustment.
	counts, differentials, adjusted []float64
}

// addErrors adds one forecast's errors. The basis is that of its origin.
func (p *pairedLosses) addErrors(modelError, benchmarkError float64, basis []float64, isNested bool) {
	if p.counts == nil {
		p.counts, p.differentials = make([]float64, len(basis)), make([]float64, len(basis))
		if isNested {
			p.adjusted = make([]float64, len(basis))
		}
	}
	p.modelSquared += modelError * modelError
	p.squared += benchmarkError * benchmarkError
	p.absolute += math.Abs(benchmarkError)
	differential := benchmarkError*benchmarkError - modelError*modelError
	for k, weight := range basis {
		p.counts[k] += weight
		p.differentials[k] += weight * differential
	}
	for k := range p.adjusted {
		p.adjusted[k] += basis[k] * 2 * benchmarkError * (benchmarkError - modelError)
	}
}

// pool aggregates cells of any series and steps.
type pool struct {
	squared, crps, covered, scaledAbsolute, scaledCRPS mean
	pairs                                              [benchmarkCount]pooledPair
}

type pooledPair struct {
	squared, scaledAbsolute, logRatio mean
	originCount                       float64 // the maximum over the cells
	counts, differentials, adjusted   []float64
}

// newPool returns a pool whose tests use componentCount cosine components.
func newPool(componentCount int) *pool {
	p := &pool{}
	for b := range p.pairs {
		pair := &p.pairs[b]
		pair.counts = make([]float64, componentCount+1)
		pair.differentials = make([]float64, componentCount+1)
		pair.adjusted = make([]float64, componentCount+1)
	}
	return p
}

// addCell adds a cell, which has at least the pool's cosine components. naiveError is MASE's scale.
func (p *pool) addCell(c *cell, naiveError float64) {
	count := c.squared.count
	p.squared.addValue(c.squared.getValue(), count)
	p.covered.addValue(c.covered.getValue(), count)
	p.crps.addValue(c.crps.getValue(), count)
	p.scaledAbsolute.addValue(c.absolute.getValue()/naiveError, count)
	p.scaledCRPS.addValue(c.crps.getValue()/naiveError, count)
	for b := range c.pairs {
		if c.pairs[b].counts != nil {
			p.pairs[b].addLosses(&c.pairs[b], naiveError)
		}
	}
}

func (p *pooledPair) addLosses(losses *pairedLosses, naiveError float64) {
	count := losses.counts[0]
	p.squared.addValue(losses.squared/count, count)
	p.scaledAbsolute.addValue(losses.absolute/count/naiveError, count)
	p.logRatio.addValue(math.Log(losses.modelSquared/losses.squared), count)
	// Dividing by the average of the two mean squared errors removes the units, and favors neither method.
	scale := 2 * count / (losses.modelSquared + losses.squared)
	if !isFinite(scale) || scale == 0 {
		return
	}
	length := len(p.counts)
	p.originCount = max(p.originCount, count)
	floats.Add(p.counts, losses.counts[:length])
	floats.AddScaled(p.differentials, scale, losses.differentials[:length])
	if losses.adjusted != nil {
		floats.AddScaled(p.adjusted, scale, losses.adjusted[:length])
	}
}

func (p *pooledPair) testDifferentials(sums []float64) Test {
	if p.originCount < minOriginCount {
		return Test{math.NaN(), math.NaN()}
	}
	return testMean(sums, p.counts)
}

// computeScore scores the pool. Unless it has one series, the scores that have units are NaN.
func (p *pool) computeScore(isOneSeries bool) Score {
	unit := math.NaN()
	if isOneSeries {
		unit = 1
	}
	var comparisons [benchmarkCount]Comparison
	best := AR
	for b := range Benchmark(benchmarkCount) {
		pair := &p.pairs[b]
		comparisons[b] = Comparison{
			Benchmark: b, Count: int(pair.squared.count),
			RMSE: unit * math.Sqrt(pair.squared.getValue()), MASE: pair.scaledAbsolute.getValue(),
			Ratio: math.Exp(pair.logRatio.getValue()), DieboldMariano: pair.testDifferentials(pair.differentials).toTwoSided(),
		}
		if p.getRankingRatio(b) > p.getRankingRatio(best) {
			best = b
		}
	}
	return Score{
		Count: int(p.squared.count), RMSE: unit * math.Sqrt(p.squared.getValue()), CRPS: unit * p.crps.getValue(),
		Coverage: p.covered.getValue(), MASE: p.scaledAbsolute.getValue(), ScaledCRPS: p.scaledCRPS.getValue(),
		VersusAR: comparisons[AR].Ratio, VersusMean: comparisons[Mean].Ratio,
		VersusWalk: comparisons[RandomWalk].Ratio, VersusSeasonalNaive: comparisons[SeasonalNaive].Ratio,
		ClarkWest: p.pairs[AR].testDifferentials(p.pairs[AR].adjusted), DieboldMariano: comparisons[AR].DieboldMariano,
		Best: comparisons[best], External: comparisons[External],
	}
}

// getRankingRatio returns the log ratio by which benchmarks are ranked. One without any error ranks
// first, and one without a ratio last.
func (p *pool) getRankingRatio(b Benchmark) float64 {
	switch pair := &p.pairs[b]; {
	case pair.squared.getValue() == 0:
		return math.Inf(1)
	case pair.logRatio.count == 0:
		return math.Inf(-1)
	default:
		return pair.logRatio.getValue()
	}
}
