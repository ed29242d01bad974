package varfit

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/internal/units"
)

// Units is the quantity that a forecast reports. The zero value is UnitsLevel.
type Units = units.Units

// The units. Growth rates are in percent, and NaN unless the earlier level is positive.
const (
	UnitsLevel        = units.Level
	UnitsChange       = units.Change       // from the series' previous period
	UnitsGrowth       = units.Growth       // over the series' previous period
	UnitsAnnualized   = units.Annualized   // that growth, compounded over a year
	UnitsYearOverYear = units.YearOverYear // growth over the same period a year earlier
)

// quantity is a cell in some units: a function of a path's values at two indexes.
type quantity struct {
	index, baseIndex int
	converter        units.Converter
}

func (q quantity) evaluate(path []float64) float64 {
	return q.converter.Convert(path[q.index], path[q.baseIndex])
}

// newQuantity fails if the units do not suit the series' frequency, or need a row that the origin lacks.
func (j *jointForecast) newQuantity(cell pathCell, u Units) (quantity, error) {
	d := len(j.model.Series)
	stride, firstIndex, periodsPerYear := d, 0, units.CountPeriodsPerYear(j.model.Origin.Clock.Calendar)
	if cell.column >= d {
		s := j.series[cell.column-d]
		stride, firstIndex, periodsPerYear = 1, s.firstIndex, s.Schedule.GetPeriodsPerYear()
	}
	converter, err := units.NewConverter(u, periodsPerYear)
	q := quantity{cell.index, cell.index - stride*converter.Lag, converter}
	if err == nil && q.baseIndex < firstIndex {
		err = fmt.Errorf("the units %s need the value %d periods before %s, which the model does not hold; give it data that reaches back that far",
			u, converter.Lag, j.rows[cell.row].Label)
	}
	return q, err
}

// cellSummary holds the predictive distributions of some cells. Each matrix has a row for each cell.
type cellSummary struct {
	points    linalg.Matrix // one column
	quantiles linalg.Matrix // the lower bound, the upper bound, then ForecastOptions.Quantiles
	draws     linalg.Matrix // at least ForecastOptions.PathCount
}

// summarizeCells returns the distributions of the cells in the options' units. A quantile is exact
// where the quantity is a monotone function of one modeled value, and is otherwise that of sample paths.
func (j *jointForecast) summarizeCells(ctx context.Context, cells []pathCell, o ForecastOptions) (s cellSummary, err error) {
	probabilities := slices.Concat([]float64{(1 - o.Level) / 2, (1 + o.Level) / 2}, o.Quantiles)
	scores := list.Map(probabilities, j.posterior.ComputeStandardQuantile)
	point, quantities := j.computePointPath(), make([]quantity, len(cells))
	s = cellSummary{points: linalg.New(len(cells), 1), quantiles: linalg.New(len(cells), len(probabilities))}
	var exact, sampled []int
	for k, cell := range cells {
		if value := point[cell.index]; math.IsNaN(value) || math.IsInf(value, 0) {
			return s, fmt.Errorf("the forecast of %s overflows at step %d; request fewer steps", j.model.listForecastNames()[cell.column], cell.row+1-j.pastCount)
		}
		if quantities[k], err = j.newQuantity(cell, o.Units); err != nil {
			return s, err
		}
		q := quantities[k]
		s.points.Data[k] = q.evaluate(point)
		if cell.column >= len(j.model.Series) || q.baseIndex != q.index && math.IsNaN(j.given[q.baseIndex]) {
			sampled = append(sampled, k)
		} else {
			exact = append(exact, k)
		}
	}
	const cellsPerTask = 256
	parallel.Do((len(exact)+cellsPerTask-1)/cellsPerTask, func(_, task int) {
		for _, k := range exact[task*cellsPerTask : min(len(exact), (task+1)*cellsPerTask)] {
			q, quantiles := &quantities[k], s.quantiles.Row(k)
			marginal, isRandom := j.getReconciledMarginal(cells[k], point)
			for i, probability := range probabilities {
				level := point[q.index]
				if isRandom {
					level = marginal.ComputeQuantile(probability, scores[i])
				}
				quantiles[i] = q.converter.Convert(level, point[q.baseIndex])
			}
		}
	})
	pathCount := o.PathCount
	if sampled != nil {
		pathCount = max(pathCount, j.countQuantilePaths())
	}
	if s.draws, err = j.drawQuantities(ctx, quantities, pathCount); err != nil {
		return s, err
	}
	parallel.Do(len(sampled), func(_, k int) {
		draws := stats.DropMissing(s.draws.Row(sampled[k]))
		for i, probability := range probabilities {
			s.quantiles.Set(sampled[k], i, stats.Quantile(draws, probability))
		}
	})
	for k, value := range s.points.Data { // the mean of a small count can lie outside its quantiles
		bounds := s.quantiles.Row(k)
		bounds[0], bounds[1] = min(bounds[0], value), max(bounds[1], value)
		for i := 0; math.IsNaN(value) && i < len(bounds); i++ {
			bounds[i] = value
		}
	}
	return s, nil
}

// getReconciledMarginal returns the distribution of a modeled series' cell, and false if its value is known.
// A series with an identity keeps its own error variance, about the point forecast of its terms.
func (j *jointForecast) getReconciledMarginal(cell pathCell, point []float64) (marginal preprocess.Marginal, isRandom bool) {
	marginal, isRandom = j.getMarginal(cell.index), math.IsNaN(j.given[cell.index])
	identity := j.model.findIdentity(cell.column)
	if identity == nil {
		return marginal, isRandom
	}
	series := &j.model.Series[cell.column]
	if level := series.ApplyLink(point[cell.index]); !math.IsNaN(level) {
		marginal = series.NewMarginal(level, j.posterior.Variance.Data[cell.index])
	}
	return marginal, isRandom && math.IsNaN(identity.Evaluate(j.getRows(j.given).Row(cell.row)))
}

// findIdentity returns the identity that defines a column, or nil.
func (m *Model) findIdentity(column int) *preprocess.Identity {
	for k := range m.identities {
		if m.identities[k].Series == column {
			return &m.identities[k]
		}
	}
	return nil
}

// countQuantilePaths returns the number of paths that estimate quantiles: fewer for many cells, where each costs more.
func (j *jointForecast) countQuantilePaths() int {
	const cellBudget, minPaths, maxPaths = 2_000_000, 500, 4000
	return min(max(cellBudget/len(j.given), minPaths), maxPaths)
}

// drawQuantities returns pathCount joint draws, quantities × paths.
func (j *jointForecast) drawQuantities(ctx context.Context, quantities []quantity, pathCount int) (linalg.Matrix, error) {
	if pathCount == 0 {
		return linalg.Matrix{}, nil
	}
	if err := limit.Check(8*float64(pathCount)*float64(2*j.posterior.CountCells()+len(quantities)), "the sample paths"); err != nil {
		return linalg.Matrix{}, err
	}
	cells, err := j.posterior.Draw(ctx, pathCount)
	if err != nil {
		return linalg.Matrix{}, err
	}
	draws := linalg.New(len(quantities), pathCount)
	const pathsPerTask = 16 // so that two workers do not write to one cache line
	return draws, parallel.Try(ctx, (pathCount+pathsPerTask-1)/pathsPerTask, func(_, task int) error {
		for number := task * pathsPerTask; number < min(pathCount, (task+1)*pathsPerTask); number++ {
			path := j.computePath(cells.Row(number), j.computeDrawnValue)
			for k, q := range quantities {
				draws.Set(k, number, q.evaluate(path))
			}
		}
		return nil
	})
}
