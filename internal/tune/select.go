package tune

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/regress"
)

const (
	// MinRows is the number of rows below which none can be held out.
	MinRows = 30
	// The last 1/holdoutDivisor of the rows are held out, and forecast from at most maxOrigins origins.
	holdoutDivisor = 3
	maxOrigins     = 120
	// maxErrorRatio bounds an error, as a multiple of the mean error of its series and horizon, so that no one shock decides.
	maxErrorRatio = 5
)

// Select returns the index of the specification that forecasts the last rows of the source best, over
// horizons 1 to stepCount, and the record of that decision. The first specification is the default.
// Any other that cannot be fitted is passed over. The source must have MinRows rows.
func Select(ctx context.Context, source *preprocess.Source, stepCount int, specifications ...Specification) (int, regress.Decision, error) {
	n := source.CountRows()
	trainCount := n - n/holdoutDivisor
	stepCount = max(1, min(stepCount, (n-trainCount)/4))
	stride := (n-trainCount)/maxOrigins + 1
	decision := regress.Decision{Subject: "specification"}
	var errors []linalg.Matrix
	var indexes []int
	for k, specification := range specifications {
		candidate, err := specification.Fit(ctx, source.Slice(0, trainCount))
		if ctx.Err() != nil {
			return 0, decision, ctx.Err()
		}
		if err != nil && k == 0 {
			return 0, decision, nil // the fit on all rows reports its own errors
		}
		if err == nil {
			errors, indexes = append(errors, computeErrors(candidate, source, trainCount, stepCount, stride)), append(indexes, k)
			decision.Alternatives = append(decision.Alternatives, specification.Name)
		}
	}
	losses := normalizeErrors(errors, len(source.Panel.Names))
	overlap := max(1, float64(stepCount)/float64(2*stride)) // errors from neighboring origins share innovations
	for k, loss := range losses {
		decision.Errors = append(decision.Errors, floats.Sum(loss)/max(floats.Sum(losses[0]), math.SmallestNonzeroFloat64))
		challenger := specifications[indexes[k]]
		hasGain := decision.Errors[k] < (1-challenger.MinGain)*decision.Errors[decision.Chosen]
		if hasGain && computePairedT(losses[decision.Chosen], loss)/math.Sqrt(overlap) > challenger.CriticalValue {
			decision.Chosen = k
		}
	}
	return indexes[decision.Chosen], decision, nil
}

// computeErrors returns the absolute errors of the forecasts from every stride-th row after the
// training rows: origins × (steps · series), in the data's units, and NaN where there is none.
func computeErrors(c *Candidate, source *preprocess.Source, trainCount, stepCount, stride int) linalg.Matrix {
	raw := source.GetData()
	data, filter, d := c.Preprocessor.Apply(raw), c.BuildFilter(nil), raw.Levels.Cols
	errors := linalg.New((source.CountRows()-trainCount-stepCount)/stride+1, stepCount*d)
	state, filtered := filter.NewFilterState(), 0
	for origin := range errors.Rows {
		end := trainCount + origin*stride
		filter.Run(state, data.Slice(0, end), filtered, end, nil)
		filtered = end
		future, row := raw.Slice(end, end+stepCount), errors.Row(origin)
		forecast := filter.Project(state, future.Times, future.Exogenous)
		c.Preprocessor.Invert(statespace.Data{Levels: forecast, Exogenous: future.Exogenous, Times: future.Times})
		for step, at := range future.Times {
			for j, actual := range future.Levels.Row(step) {
				if row[step*d+j] = math.Abs(actual - forecast.At(step, j)); at.Position <= step { // in another run
					row[step*d+j] = math.NaN()
				}
			}
		}
	}
	return errors
}

// normalizeErrors returns each candidate's loss at each origin. Every error is divided by the mean, over
// candidates and origins, for its series and step, and by the step: nearer horizons tell more.
// A cell that any candidate lacks is left out for all.
func normalizeErrors(errors []linalg.Matrix, seriesCount int) [][]float64 {
	total := linalg.New(errors[0].Rows, errors[0].Cols)
	for _, e := range errors {
		floats.Add(total.Data, e.Data)
	}
	losses := make([][]float64, len(errors))
	for k := range losses {
		losses[k] = make([]float64, total.Rows)
	}
	for column := range total.Cols {
		sum, count := 0.0, 0
		for origin := range total.Rows {
			if v := total.At(origin, column); !math.IsNaN(v) {
				sum += min(v, math.MaxFloat64/maxOrigins/2)
				count += len(errors)
			}
		}
		weight := 1 / float64(1+column/seriesCount)
		for origin := 0; origin < total.Rows && sum > 0; origin++ {
			for k := 0; k < len(errors) && !math.IsNaN(total.At(origin, column)); k++ {
				losses[k][origin] += weight * min(errors[k].At(origin, column)/sum*float64(count), maxErrorRatio)
			}
		}
	}
	return losses
}

// computePairedT returns the t-statistic of the challenger's gain over the incumbent, or NaN if they are equal.
func computePairedT(incumbent, challenger []float64) float64 {
	gains := floats.SubTo(make([]float64, len(incumbent)), incumbent, challenger)
	mean, deviation := stat.MeanStdDev(gains, nil)
	return mean / deviation * math.Sqrt(float64(len(gains)))
}
