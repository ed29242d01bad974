package lagvar

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/panel"
)

// Reasons for a transform that are not the result of a unit-root test.
const (
	reasonCode   = "the file's code"
	reasonLevels = "levels validate better than differences"
	reasonTrend  = "stationary around the trend"
)

// chooseTransforms returns each series with its transform. If tests found several unit roots, it
// also returns the alternative that leaves those series in levels.
func (j *job) chooseTransforms(source *preprocess.Source) (series, inLevels []preprocess.Series) {
	o, codes := j.options, source.Panel.Codes
	var suggestions, detrended []panel.Suggestion
	differencedCount := 0
	for k, name := range source.Panel.Names {
		one, level := preprocess.Series{Name: name, Transform: cmp.Or(o.Transforms[k], panel.None)}, panel.Auto
		switch {
		case o.Transforms[k] != panel.Auto || o.Regression.Plain:
		case codes != nil && codes[k] != panel.Auto:
			one.Transform, one.Reason = codes[k], reasonCode
			if err := source.CheckDomain(k, one.Transform); err != nil {
				one.Transform = [...]panel.Transform{panel.None, panel.Diff, panel.Diff2}[one.Transform.Order()]
				j.notes = append(j.notes, fmt.Sprintf("%v; used %v in place of the file's code", err, one.Transform))
			}
		default:
			if suggestions == nil {
				suggestions = panel.Suggest(source.Panel)
			}
			if o.Terms.Trend && detrended == nil {
				detrended = panel.Suggest(removeTrends(source))
			}
			one.Transform, one.Reason = suggestions[k].Transform, suggestions[k].Reason
			if one.Transform.Order() > 0 && detrended != nil && detrended[k].Transform.Order() == 0 {
				one.Transform, one.Reason = panel.None, reasonTrend
			} else if one.Transform.Order() > 0 {
				level = suggestions[k].Level
				differencedCount++
			}
		}
		series = append(series, one)
		if level != panel.Auto {
			one.Transform, one.Reason = level, reasonLevels
		}
		inLevels = append(inLevels, one)
	}
	if differencedCount < 2 {
		return series, nil
	}
	return series, inLevels
}

// removeTrends returns the panel of each series' residuals from a linear trend.
func removeTrends(source *preprocess.Source) *panel.Panel {
	values := linalg.From(source.Panel.Values)
	residuals, detrended := linalg.New(values.Rows, values.Cols), *source.Panel
	preprocess.ForEachColumn(values, func(_, j int, column []float64) {
		var positions, observed []float64
		for t, v := range column {
			if !math.IsNaN(v) {
				positions, observed = append(positions, float64(source.Times[t].Position)), append(observed, v)
			}
		}
		intercept, slope := stat.LinearRegression(positions, observed, nil, false)
		for t, v := range column {
			residuals.Set(t, j, v-intercept-slope*float64(source.Times[t].Position))
		}
	})
	detrended.Values = residuals.Dense()
	return &detrended
}
