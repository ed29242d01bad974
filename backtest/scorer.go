package backtest

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// scorer accumulates a job's forecasts, in order of origin, without retaining them.
type scorer struct {
	job      *Job
	external map[cellKey]float64
	cells    [][]cell // by series, then by step
	retained []Forecast

	originIndex     int
	componentCounts []int     // by step
	basis           []float64 // the cosine basis at originIndex
}

func newScorer(j *Job) (*scorer, error) {
	external, err := j.indexExternalForecasts()
	if err != nil {
		return nil, err
	}
	s := &scorer{job: j, external: external}
	for step := range j.Options.Steps {
		s.componentCounts = append(s.componentCounts, countComponents(len(j.Origins), step+1))
	}
	if err := limit.Check(s.estimateBytes(), "the backtest"); err != nil {
		return nil, err
	}
	s.basis = make([]float64, s.componentCounts[0]+1)
	for range j.Columns {
		s.cells = append(s.cells, make([]cell, j.Options.Steps))
	}
	return s, nil
}

// estimateBytes returns the memory of the cells and of the forecasts that are retained.
func (s *scorer) estimateBytes() float64 {
	const matricesPerForecast, transformsPerCell = 5 + int(External), 2*benchmarkCount + 1
	o := s.job.Options
	retainedSteps := min(o.RetainedSteps, o.Steps)
	if o.Remote != nil {
		retainedSteps = o.Steps
	}
	bytesPerSeries := 8 * float64(matricesPerForecast) * float64(len(s.job.Origins)) * float64(retainedSteps)
	for _, componentCount := range s.componentCounts {
		bytesPerSeries += float64(reflect.TypeFor[cell]().Size()+reflect.TypeFor[Score]().Size()) + 8*transformsPerCell*float64(componentCount+1)
	}
	return bytesPerSeries * float64(len(s.job.Columns))
}

// addForecast scores the forecast from the next origin.
func (s *scorer) addForecast(f Forecast) {
	fillCosineBasis(s.basis, s.originIndex, len(s.job.Origins))
	s.originIndex++
	for index, cells := range s.cells {
		for step := range f.Point.RawMatrix().Rows {
			s.addCell(&cells[step], &f, step, index)
		}
	}
	if stepCount := s.job.Options.RetainedSteps; stepCount > 0 {
		s.retained = append(s.retained, f.truncateSteps(stepCount))
	}
}

func (s *scorer) addCell(c *cell, f *Forecast, step, index int) {
	actual := f.Actual.At(step, index)
	modelError := computeError(actual, f.Point.At(step, index))
	if !isFinite(modelError * modelError) {
		return
	}
	covered := 0.0
	if modelError == 0 || f.Lower.At(step, index) <= actual && actual <= f.Upper.At(step, index) {
		covered = 1
	}
	c.squared.addValue(modelError*modelError, 1)
	c.absolute.addValue(math.Abs(modelError), 1)
	c.crps.addValue(f.CRPS.At(step, index), 1)
	c.covered.addValue(covered, 1)
	addBenchmark := func(b Benchmark, forecast float64) {
		if benchmarkError := computeError(actual, forecast); isFinite(benchmarkError * benchmarkError) {
			c.pairs[b].addErrors(modelError, benchmarkError, s.basis[:s.componentCounts[step]+1], b == AR)
		}
	}
	for b, forecasts := range f.Benchmarks {
		addBenchmark(Benchmark(b), forecasts.At(step, index))
	}
	if forecast, exists := s.external[cellKey{f.Origin, step, index}]; exists {
		addBenchmark(External, forecast)
	}
}

// computeError returns actual − forecast, or 0 if that is only rounding error.
func computeError(actual, forecast float64) float64 {
	const relativeTolerance = 1e-13
	if math.Abs(actual-forecast) <= relativeTolerance*math.Abs(actual) {
		return 0
	}
	return actual - forecast
}

// buildResult pools the cells. It fails if none was scored.
func (s *scorer) buildResult(fitNotes []string) (*Result, error) {
	j := s.job
	r := &Result{Names: list.Pick(j.Data.Names, j.Columns), Data: j.Data, Origins: j.Origins, Forecasts: s.retained,
		SeasonalPeriod: j.SeasonalPeriod, Options: j.Options, Fits: j.Tasks(), Notes: slices.Concat(j.notes, fitNotes)}
	naiveErrors := list.Pick(j.computeNaiveErrors(max(1, j.SeasonalPeriod)), j.Columns)
	pooledComponentCount := s.componentCounts[j.Options.Steps-1]
	overall, byStep := newPool(pooledComponentCount), list.Map(s.componentCounts, newPool)
	var unscored []string
	for index, cells := range s.cells {
		bySeries, scores := newPool(pooledComponentCount), make([]Score, len(cells))
		for step := range cells {
			single := newPool(s.componentCounts[step])
			for _, p := range []*pool{single, bySeries, byStep[step], overall} {
				p.addCell(&cells[step], naiveErrors[index])
			}
			scores[step] = single.computeScore(true)
		}
		r.Cells = append(r.Cells, scores)
		r.BySeries = append(r.BySeries, bySeries.computeScore(true))
		if r.BySeries[index].Count == 0 {
			unscored = append(unscored, r.Names[index])
		}
	}
	isOneSeries := len(r.Names) == 1
	r.ByStep = list.Map(byStep, func(p *pool) Score { return p.computeScore(isOneSeries) })
	r.Overall = overall.computeScore(isOneSeries)
	if r.Overall.Count == 0 {
		return nil, errors.New("no forecast has an actual value to be scored against")
	}
	if count := r.Overall.External.Count; s.external != nil && count < r.Overall.Count {
		r.Notes = append(r.Notes, fmt.Sprintf("the benchmark forecasts cover %d of the model's %d, and are compared on those", count, r.Overall.Count))
	}
	if unscored != nil {
		r.Notes = append(r.Notes, "not scored, for lack of forecasts or of actual values: "+panel.List(unscored))
	}
	return r, nil
}
