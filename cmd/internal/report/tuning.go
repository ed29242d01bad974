package report

import (
	"context"
	"slices"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/regress"
)

// maxSeriesWithConvergence is the width beyond which the convergence curve would take longer than the rest of the report.
const maxSeriesWithConvergence = 200

// writeTuning shows how validation chose the settings, and how the solver converges.
func (s *builder) writeTuning(ctx context.Context, out *section) error {
	var figures []figure
	if len(s.Model.Selection) > 0 {
		out.addParagraph("Whole specifications were compared on their forecasts of the last rows, at several horizons.")
		out.addTable(buildDecisionTable(s.Model.Selection))
	}
	if v := s.Model.Validation; v != nil {
		subject := "The free settings"
		if s.Model.HasSmoothing() {
			subject = "The cross effects' settings"
		}
		out.addParagraph("%s were selected on a holdout of %s, in time order. Errors are relative to that of forecasting by the mean, and the selected "+
			"model's is %s. The simpler candidate is kept unless another is significantly better.", subject, formatCount(v.Rows, "row"), formatFixed(v.Error, 3))
		if len(v.Decisions) > 0 {
			out.addTable(buildDecisionTable(v.Decisions))
		}
		if len(v.Curve) > 1 {
			figures = append(figures, plotValidationCurve(v.Curve, s.Model.Settings.Lambda))
		}
	}
	switch settings := s.Model.Settings; {
	case s.Model.HasSmoothing():
		out.addParagraph("The smoothing weights are ridge regressions in closed form. For the convergence of projected gradient descent, report a VAR of lags (--no-smoothing).")
	case settings.Lags == 0 || settings.Structure.CountParts() == 0:
		out.addParagraph("The model has no penalty. Least squares solves it in one step, so there is no convergence to show.")
	case len(s.names) > maxSeriesWithConvergence:
		out.addParagraph("The convergence curve is omitted beyond %d series.", maxSeriesWithConvergence)
	case s.sample == nil:
		out.addParagraph("The convergence curve needs the data; add --data FILE.")
	default:
		const maxIterations = 100
		objectives, err := regress.Convergence(ctx, s.sample.Design, settings, maxIterations)
		if err != nil {
			out.addParagraph("There is no convergence curve: %v.", err)
		} else if len(objectives) > 2 {
			figures = append(figures, plotConvergenceCurve(objectives, s.Model.Gap))
		}
	}
	out.addFigures(figures...)
	return nil
}

func buildDecisionTable(decisions []regress.Decision) table {
	t := table{TextColumnCount: 3, Head: []string{"Setting", "Selected", "Other candidates, with their errors", "Error"}}
	for _, d := range decisions {
		var others []string
		for k, alternative := range d.Alternatives {
			if k != d.Chosen {
				others = append(others, formatText("%s (%s)", alternative, formatFixed(d.Errors[k], 4)))
			}
		}
		t.Rows = append(t.Rows, []string{d.Subject, d.Alternatives[d.Chosen], joinItems(others, len(others)), formatFixed(d.Errors[d.Chosen], 4)})
	}
	return t
}

func plotValidationCurve(curve []regress.CurvePoint, lambda []float64) figure {
	chart := plot.Chart{Title: "Validation error against the penalty", Width: halfWidth, Height: halfHeight,
		X: plot.Axis{Title: "penalty λ", Log: true, Reverse: true},
		Series: []plot.Series{{Style: plot.LinePoints,
			X: list.Map(curve, func(p regress.CurvePoint) float64 { return p.Lambda }),
			Y: list.Map(curve, func(p regress.CurvePoint) float64 { return p.Error })}}}
	if len(lambda) > 0 {
		chart.Marks = []plot.Mark{{X: lambda[0], Label: "selected"}}
	}
	return renderFigure(chart, "To the right the penalty is smaller, and the model has more terms. These errors are before any relaxation.")
}

func plotConvergenceCurve(objectives []float64, gap float64) figure {
	best := slices.Min(objectives)
	return renderFigure(plot.Chart{Title: "Convergence of projected gradient descent", Width: halfWidth, Height: halfHeight,
		X: plot.Axis{Title: "iteration", Whole: true}, Y: plot.Axis{Title: "objective above its lowest", Log: true},
		Series: []plot.Series{{Y: list.Map(objectives, func(v float64) float64 { return v - best })}}},
		formatText("The iteration is run again from zero at the selected settings; a straight line is linear convergence. "+
			"The fit itself ended with a relative duality gap of %s.", formatAtScale(gap, gap)))
}
