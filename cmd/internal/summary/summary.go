// Package summary describes what a fit is and why it was chosen, for the terminal and the report.
package summary

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Line is one item of a summary.
type Line struct{ Item, Value string }

// DescribeModel summarizes a model of time series.
func DescribeModel(m *varfit.Model) []Line {
	clock, rowCount := m.Origin.Clock, m.Rows
	if m.HasSmoothing() { // Rows then counts only the rows of the cross effects
		rowCount = max(rowCount, m.Origin.Position+1)
	}
	lines := []Line{
		{"data", fmt.Sprintf("%d series, %d rows fitted, %s, up to %s", len(m.Series), rowCount, clock.Frequency(), clock.Label(0))},
		{"transforms", describeTransforms(m.Series)},
	}
	if terms := describeTerms(m); terms != "" {
		lines = append(lines, Line{"terms", terms})
	}
	if m.Weighted {
		lines = append(lines, Line{"weights", "recent rows, and those after low volatility, count more"})
	}
	if m.HasSmoothing() {
		lines = append(lines, describeSmoothing(m)...)
	} else {
		stability := "stable"
		if m.SpectralRadius == 1 { // which only error correction imposes exactly
			stability = "from the unit roots of the common trends"
		} else if m.SpectralRadius > 1 {
			stability = "not stable: forecasts drift or explode, so consider --transform diff"
		}
		lines = slices.Concat(lines, []Line{{"lags", fmt.Sprint(m.Settings.Lags)}}, describeFit(&m.Result),
			[]Line{{"spectral radius", fmt.Sprintf("%.4f, %s", m.SpectralRadius, stability)}}, describeValidation(m.Validation, "in time order"))
	}
	if m.Selection != nil {
		lines = append(lines, Line{"selection", "absolute errors of multi-step forecasts of the last third, relative to the first"})
	}
	return append(lines, list.Map(m.Selection, describeDecision)...)
}

// describeSmoothing counts the predictors in each kind of block, and describes the cross effects.
func describeSmoothing(m *varfit.Model) []Line {
	lines := []Line{{"model", "exponential-smoothing states"}}
	if len(m.Series) > 1 {
		lines[0].Value += ", with weights pooled across series"
	}
	var kinds []string
	counts := map[string]int{}
	for _, label := range m.ListSmoothingBlocks() {
		kind, _, _ := strings.Cut(label, ",")
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	lines = append(lines, Line{"blocks", strings.Join(list.Map(kinds, func(kind string) string { return fmt.Sprintf("%s (%d)", kind, counts[kind]) }), ", ")})
	if len(m.Series) == 1 {
		return lines
	}
	if m.Predictors == 0 {
		return append(lines, Line{"cross effects", "none beyond the pooled blocks"})
	}
	lines = append(lines, Line{"cross effects", fmt.Sprintf("%d, by the lasso on each series' last value and its average", m.Nonzeros())})
	return append(lines, describeValidation(m.Validation, "in time order, for the cross effects")...)
}

// DescribeRegression summarizes a multi-task regression.
func DescribeRegression(r *regress.Result) []Line {
	data := Line{"data", fmt.Sprintf("%d responses, %d predictors, %d rows", len(r.Intercept), r.Predictors, r.Rows)}
	return slices.Concat([]Line{data}, describeFit(r), describeValidation(r.Validation, "at random"))
}

// describeTransforms counts the series under each transform and reason, and names them where they are few.
func describeTransforms(series []varfit.Series) string {
	var parts []string
	for transform := panel.None; transform <= panel.PercentDiff; transform++ {
		var names, reasons []string
		for _, s := range series {
			if s.Transform == transform {
				names, reasons = append(names, s.Name), append(reasons, s.Reason)
			}
		}
		if names == nil {
			continue
		}
		part := fmt.Sprintf("%v for %s", transform, panel.List(names))
		if len(names) == len(series) {
			part = transform.String()
		} else if len(series) > 20 {
			part = fmt.Sprintf("%v for %d", transform, len(names))
		}
		if reasons = slices.Compact(reasons); len(reasons) == 1 && reasons[0] != "" && len(names) == len(series) {
			part += " (" + reasons[0] + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func describeTerms(m *varfit.Model) string {
	var parts []string
	if m.Exogenous != nil {
		parts = append(parts, panel.List(m.Exogenous))
	}
	if m.Options.Holidays != "" {
		parts = append(parts, strings.ToUpper(m.Options.Holidays)+" holidays")
	}
	if m.Terms.Trend {
		parts = append(parts, "a trend")
	}
	for _, period := range m.ListPeriods() {
		kind := "a season"
		if period != math.Trunc(period) {
			kind = "harmonics of a year"
		}
		parts = append(parts, fmt.Sprintf("%s of %.5g rows", kind, period))
	}
	if events := m.ListEvents(); events != nil {
		parts = append(parts, "events: "+panel.List(events))
	}
	return strings.Join(parts, ", ")
}

func describeFit(r *regress.Result) []Line {
	s := r.Settings
	lines := []Line{{"structure", describeStructure(s)}}
	add := func(item string, isShown bool, value string) {
		if isShown && s.Lags > 0 {
			lines = append(lines, Line{item, value})
		}
	}
	add("lambda", s.Lambda != nil, formatNumbers(s.Lambda))
	add("radius", s.Radius != nil, formatNumbers(s.Radius))
	add("unpenalized own lags", s.OwnLags > 0 && s.Structure != regress.OwnLags, fmt.Sprint(s.OwnLags))
	add("decay", s.Decay > 0, fmt.Sprintf("lag k is penalized by k^%g", s.Decay))
	add("relaxation", s.Threshold > 0, fmt.Sprintf("least squares on the terms with |t| above %g", s.Threshold))
	add("relaxation", s.Threshold == 0 && s.Relax > 0, fmt.Sprintf("%g of the way to least squares on the selection", s.Relax))
	entries := r.Predictors * len(r.Intercept)
	add("nonzeros", entries > 0, fmt.Sprintf("%d of %d (%.3g%%)", r.Nonzeros(), entries, 100*float64(r.Nonzeros())/float64(entries)))
	add("rank", s.Structure == regress.LowRank || s.Structure.CountParts() == 2, fmt.Sprint(r.Rank()))
	add("duality gap", s.Structure.CountParts() > 0, fmt.Sprintf("%.1e of the objective", r.Gap))
	explained := slices.Sorted(slices.Values(r.RSquared))
	add("R² in sample", true, fmt.Sprintf("median %.3f, from %.3f to %.3f", explained[len(explained)/2], explained[0], explained[len(explained)-1]))
	return lines
}

func describeStructure(s regress.Settings) string {
	text := string(s.Structure)
	switch {
	case s.Lags == 0:
		return "the mean alone"
	case s.Structure == regress.OwnLags:
		text += ", each series on its own past"
	case s.Structure == regress.None:
		text += ", least squares"
	case s.Groups != "":
		text += ", grouped by " + string(s.Groups)
	case s.Alpha != 0:
		text += fmt.Sprintf(", alpha %g", s.Alpha)
	case s.Rank > 0:
		text += fmt.Sprintf(", by reduced-rank regression with ridge %g", s.Ridge)
	}
	if s.Plain {
		text += ", plain"
	}
	return text
}

func formatNumbers(values []float64) string {
	var parts []string
	for _, v := range values {
		parts = append(parts, fmt.Sprintf("%.6g", v))
	}
	return strings.Join(parts, ",")
}

// describeValidation gives the validation error and each decision.
func describeValidation(v *regress.Validation, method string) []Line {
	if v == nil {
		return nil
	}
	lines := []Line{{"validation", fmt.Sprintf("%d rows held out %s; error %.4f of the mean's", v.Rows, method, v.Error)}}
	return append(lines, list.Map(v.Decisions, describeDecision)...)
}

// describeDecision lists the alternatives with their errors, the chosen one in brackets. Of many it shows only those near that one.
func describeDecision(d regress.Decision) Line {
	const maxListed, maxDistance = 9, 3
	var parts []string
	for k, alternative := range d.Alternatives {
		part := fmt.Sprintf("%s: %.4f", alternative, d.Errors[k])
		if k == d.Chosen {
			part = "[" + part + "]"
		} else if len(d.Alternatives) > maxListed && (k < d.Chosen-maxDistance || k > d.Chosen+maxDistance) {
			continue
		}
		parts = append(parts, part)
	}
	text := strings.Join(parts, "  ")
	if d.Errors[d.Chosen] > slices.Min(d.Errors) {
		text += "  (the simpler choice is kept, since the gain is not significant)"
	}
	return Line{"  " + d.Subject, text}
}
