// Package smoothing estimates the default forecasting model. Each series' next first difference is a
// linear function of exponential-smoothing states for its level, drift and seasonal cycles, with
// weights that are pooled across the panel. Sparse cross effects are then fitted to the residuals.
package smoothing

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Options specify a smoothing model.
type Options struct {
	Seasonality
	Transforms []panel.Transform // by series: panel.Auto, or one of at most one difference
	Regressors preprocess.Regressors

	NoCalendarEffects bool // neither a yearly cycle nor events
	NoCrossEffects    bool
	EqualWeights      bool
	Regression        regress.Options // of the cross effects
}

// Fit estimates the model on all rows of the source.
func Fit(ctx context.Context, source *preprocess.Source, o Options) (*tune.Candidate, error) {
	preprocessor, data := fitPreprocessor(source, &o)
	log, d := preprocess.NewImputationLog(source), len(preprocessor.Series)
	indexShare := preprocessor.Effects.MeasureIndexShare()
	t := newTraining(data, preprocessor.Series, o.Seasonality, 2*indexShare > 1, o.EqualWeights, log)
	design := newDesign(t, buildBlocks(o.Periods, d, indexShare > 0))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	design.fitWeights(!o.EqualWeights)
	design.resetShortSeries()
	c := &tune.Candidate{Preprocessor: preprocessor, Smoothing: design.smoothing, MaxGap: preprocess.ComputeMaxGap(source.CountRows()),
		IsWeighted: !o.EqualWeights, Notes: log.FormatNotes(), Result: &regress.Result{}}
	n, lastRunLength := source.CountRows(), source.SliceLastRun().CountRows()
	stabilize(c.BuildProcess(), t.changes.Slice(0, d, n-lastRunLength, n))
	hasCross := !o.NoCrossEffects && d > 1 && !o.IsCommon
	var err error
	if c.Result, err = fitCrossEffects(ctx, t, selectTransformed(t, data, preprocessor), design.computeResiduals(), hasCross, o.Regression); err != nil {
		return nil, err
	}
	if c.Result.Predictors > 0 {
		c.Blocks = crossBlocks
		c.SpectralRadius = c.BuildProcess().ComputeSpectralRadius()
	}
	setUncertainty(c, lastRunLength)
	if indexShare > 0 { // means of k values have residuals too small by (k−1)/k, and predict with an error of (k+1)/k
		const retainedShare = 0.5 // of that, after their shrinkage
		cycleCount := float64(n) / float64(o.Periods[0])
		c.Result.Innovations.VarianceInflation *= math.Pow((cycleCount+1)/(cycleCount-1), retainedShare*indexShare)
	}
	return c, nil
}

// setUncertainty gives the candidate the estimation error of weights that were fitted on rowCount rows.
func setUncertainty(c *tune.Candidate, rowCount int) {
	// The ridge leaves a series about this many effective parameters of its own, and as many that it shares with the panel.
	const parameterCount = 4
	// The relative error of a forecast's extrapolation, in units of 1/√rowCount, squared.
	const extrapolationFactor = 3
	const minDegreesOfFreedom = 3
	n, d := float64(rowCount), float64(len(c.Preprocessor.Series))
	c.Result.Innovations.VarianceInflation = 1 + parameterCount*(1+1/d)/n
	c.Uncertainty = statespace.ParameterUncertainty{Variance: 1 / n, ExtrapolationVariance: extrapolationFactor / n,
		DegreesOfFreedom: max(n-float64(c.Smoothing.Own.GetMaxPeriod())-parameterCount, minDegreesOfFreedom)}
}

// selectTransformed returns the transformed series (series × rows): the changes, or the levels of a series that is not differenced.
func selectTransformed(t *training, data statespace.Data, p preprocess.Preprocessor) linalg.Matrix {
	values := t.changes.Clone()
	for j, series := range p.Series {
		changes := values.Row(j)
		mean, bound := stat.Mean(stats.DropMissing(changes), nil), statespace.MaxCrossScore*t.scales[j]
		for row, change := range changes {
			changes[row] = min(max(change, mean-bound), mean+bound)
		}
		for row := 0; row < values.Cols && series.Transform.Order() == 0; row++ {
			if values.Set(j, row, data.Levels.At(row, j)); t.weights.At(j, row) == 0 {
				values.Set(j, row, math.NaN())
			}
		}
	}
	return values
}

// MinRows is the number of rows below which the states have nothing to average.
const MinRows = 4
