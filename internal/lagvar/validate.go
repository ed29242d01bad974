package lagvar

import (
	"context"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/regress"
)

const (
	// preliminaryLags is the order of the fits that decide on weights, season and levels.
	preliminaryLags = 3
	// The rows that those decisions need.
	minValidationRows, minWeightedRows, minSeasonalCycles = 20, 40, 4
)

// validateWeightsAndSeason weights the rows, and adds the calendar's cycle, if each improves a short autoregression of the series.
func (j *job) validateWeightsAndSeason(ctx context.Context) (err error) {
	lagCount := min(preliminaryLags, j.lagCount)
	rows := j.selectRows(lagCount)
	if len(rows) < minValidationRows {
		return nil
	}
	validate := func(r regression) (v *regress.Validation) {
		if err == nil {
			_, v, err = regress.Validate(ctx, r.buildSampleDesign(lagCount, rows), regress.Options{Structure: regress.OwnLags})
		}
		return v
	}
	var incumbent *regress.Validation
	adoptIfBetter := func(r regression, criticalValue float64) {
		if incumbent == nil {
			incumbent = validate(j.regression)
		}
		if v := validate(r); err == nil && v.ComputePairedT(incumbent) > criticalValue {
			j.regression, incumbent = r, v
		}
	}
	if !j.options.EqualWeights && len(rows) >= minWeightedRows {
		if volatility := j.measureVolatility(); hasVolatilityClustering(volatility) {
			weighted := j.regression
			weighted.weights = j.computeRowWeights(volatility)
			adoptIfBetter(weighted, tune.CriticalWeights)
		}
	}
	if period := j.source.Panel.Index.Calendar.Period(); j.options.ValidateSeason && period > 1 && len(rows) >= minSeasonalCycles*period {
		seasonal := j.regression
		seasonal.terms.Season = period
		adoptIfBetter(seasonal, tune.CriticalSeason)
	}
	return err
}

// validateLevels adopts the alternative to differencing, if there is one and a short sparse VAR
// validates clearly better in it, as it does for cointegrated series. A level and its difference
// have the same one-step error, so the two compare directly.
func (j *job) validateLevels(ctx context.Context, series []preprocess.Series) error {
	lagCount := min(preliminaryLags, j.lagCount)
	rows := j.selectRows(lagCount)
	if series == nil || len(rows) < minValidationRows {
		return nil
	}
	preprocessor := preprocess.Preprocessor{Series: series, Effects: j.preprocessor.Effects}
	levels := newFrame(j.source, preprocessor, false).buildRegression(j.terms, j.weights)
	designs := [2]regress.Design{j.buildDesign(lagCount, rows), levels.buildDesign(lagCount, rows)}
	designs[1].ErrorScale = j.errorScales
	if j.options.Lags == 0 { // differences reach back one row further
		designs[0] = j.buildDesign(max(1, lagCount-1), rows)
	}
	var validations [2]*regress.Validation
	for k, design := range designs {
		var err error
		_, validations[k], err = regress.Validate(ctx, design, regress.Options{Structure: regress.Sparse, Decay: new(0.0), Progress: j.options.Regression.Progress})
		if err != nil {
			return err
		}
	}
	if validations[1].ComputePairedT(validations[0]) > tune.CriticalLevels {
		j.regression = levels
	}
	return nil
}

// buildSampleDesign returns the design of a sample of the series, which is enough to judge what concerns them all.
func (r regression) buildSampleDesign(lagCount int, rows []int) regress.Design {
	const sampleSize = tune.MaxSampledSeries
	design, d := r.buildDesign(lagCount, rows), r.values.Cols
	if d <= sampleSize {
		return design
	}
	var picked []int
	design.ErrorScale, design.Name, design.Responses, design.Sources = nil, nil, sampleSize, sampleSize
	for j, rank := range statespace.RankNames(r.source.Panel.Names) {
		if rank*sampleSize/d != (rank+1)*sampleSize/d {
			picked, design.ErrorScale = append(picked, j), append(design.ErrorScale, r.errorScales[j])
		}
	}
	design.Row = func(i int, x, y []float64) {
		t := rows[i]
		r.terms.Evaluate(x, r.data.Exogenous.Row(t), r.data.Times[t])
		for k, j := range picked {
			y[k] = r.responses.At(t, j)
			for lag := range lagCount {
				x[design.Fixed+lag*sampleSize+k] = r.values.At(t-1-lag, j)
			}
		}
	}
	return design
}
