package network

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

// chooseLevelTransforms returns the options' transforms, with the level or the log level for every series
// that they leave open. Differencing would lose any cointegration, and make every shock permanent.
func chooseLevelTransforms(p *panel.Panel, o varfit.Options) (map[string]panel.Transform, error) {
	if o.Transform != panel.Auto || o.Cointegration != nil {
		return o.Transforms, nil
	}
	exogenous, err := o.ResolveExogenous(p)
	if err != nil {
		return nil, err
	}
	names, _, err := preprocess.SelectSeries(p, exogenous)
	if err != nil {
		return nil, err
	}
	if p, err = p.Select(names); err != nil {
		return nil, err
	}
	transforms := map[string]panel.Transform{}
	for j, isLogged := range chooseLogarithms(p) {
		transforms[names[j]] = panel.None
		if isLogged {
			transforms[names[j]] = panel.Log
		}
	}
	for name, transform := range o.Transforms {
		if found, err := panel.Find(names, []string{name}); err == nil { // varfit.Fit reports an unknown name
			name = names[found[0]]
		}
		transforms[name] = cmp.Or(transform, transforms[name])
	}
	return transforms, nil
}

// chooseLogarithms reports which series to take in logarithms: those that the file's codes say, or else those
// that are persistent and steadier in logarithms, unless they resemble a rate or belong to a linear identity.
func chooseLogarithms(p *panel.Panel) []bool {
	isLogged := list.Map(panel.Suggest(p), func(s panel.Suggestion) bool { return s.Level == panel.Log })
	for j := range isLogged {
		isLogged[j] = isLogged[j] && !preprocess.ResemblesRate(p, j) && !resemblesFallingRate(p, j)
	}
	if slices.Contains(isLogged, true) {
		if len(p.Runs) > 0 { // runs with different means imitate persistence
			for j, isPersistent := range findPersistent(p) {
				isLogged[j] = isLogged[j] && isPersistent
			}
		}
		for _, id := range findIdentities(p) {
			for _, j := range append(id.parts, id.series) {
				isLogged[j] = false
			}
		}
	}
	values := linalg.From(p.Values)
	for j, code := range p.Codes {
		if code == panel.Auto {
			continue
		}
		isLogged[j] = code.Logged() || code == panel.PercentDiff
		for t := 0; t < values.Rows && isLogged[j]; t++ {
			isLogged[j] = !(values.At(t, j) <= 0)
		}
	}
	return isLogged
}

// resemblesFallingRate reports whether series j has the size of a rate in percent, and ends below its start. Yields that
// fell for decades have a drift in logarithms, but it is no exponential trend.
func resemblesFallingRate(p *panel.Panel, j int) bool {
	const minMedian, maxMedian = 0.25, 25
	values := stats.DropMissing(mat.Col(nil, j, p.Values))
	if len(values) == 0 || values[len(values)-1] >= values[0] {
		return false
	}
	median := stats.Median(values)
	return minMedian <= median && median <= maxMedian
}

// findLastValues returns each column's last value that is not NaN, or 0.
func findLastValues(values linalg.Matrix) []float64 {
	last := make([]float64, values.Cols)
	for j := range last {
		for t := values.Rows - 1; t >= 0; t-- {
			if !math.IsNaN(values.At(t, j)) {
				last[j] = values.At(t, j)
				break
			}
		}
	}
	return last
}
