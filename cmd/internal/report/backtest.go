package report

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
)

// writeBacktest shows the accuracy of forecasts of the last rows of the data, or of the rows after a saved model's.
func (s *builder) writeBacktest(_ context.Context, out *section) error {
	r, err := s.waitForBacktest()
	if err != nil {
		return err
	}
	out.Finding = r.Verdict()
	if stepCount := len(r.ByStep); stepCount > 1 {
		out.Finding = formatText("Over steps 1 to %d, %s One step ahead, %s", stepCount, lowerFirst(r.Verdict()), lowerFirst(r.DescribeScore(r.ByStep[0])))
	}
	fitted := "The model was selected and fitted again, once, on the rows before them, so it may differ from the one on this page"
	if s.Fit == nil {
		fitted = "The saved model forecasts them if they follow its training rows; otherwise it is fitted again on the rows before them"
	}
	out.addParagraph("The backtest forecasts the last %s, from %s, up to %s ahead. %s. The 95%% prediction intervals covered %s of the outcomes.",
		formatCount(r.Options.Last, "row"), s.formatLabel(r.Data.Label(r.Origins[0]+1)), formatCount(r.Options.Steps, "step"), fitted, formatPercent(r.Overall.Coverage))

	ratios := list.Map(r.BySeries, func(score backtest.Score) float64 { return score.VersusAR })
	for k, name := range r.Names {
		if j := slices.Index(s.names, name); j >= 0 && !math.IsNaN(ratios[k]) {
			s.series[j].versusAR, s.series[j].mase = ratios[k], r.BySeries[k].MASE
			s.series[j].Details = append(s.series[j].Details, formatText("In the backtest its mean squared error is %s times an AR's.", formatFixed(ratios[k], 2)))
		}
	}
	best := r.Overall.Best.Benchmark
	figures := []figure{plotCumulativeLoss(r, best)}
	if len(r.Names) > 1 {
		figures = append(figures, plotErrorReduction(r, best))
	}
	out.addFigures(figures...)
	out.addTable(buildStepTable(r))
	notes := slices.DeleteFunc(r.Notes, func(note string) bool { return slices.Contains(s.Model.Notes, note) })
	out.addNotes(list.Map(notes, func(note string) string { return "in the backtest: " + note }))
	return nil
}

// lowerFirst lowers the first letter of a sentence, which must be ASCII.
func lowerFirst(sentence string) string { return strings.ToLower(sentence[:1]) + sentence[1:] }

func (s *builder) runBacktest(ctx context.Context) (*backtest.Result, error) {
	options := backtest.Options{Steps: s.Steps, RetainedSteps: 1, Seed: s.Seed, Progress: s.Progress}
	if s.Data == nil {
		return nil, errNeedsData
	}
	options.Last = s.limitTestRows()
	if s.Fit == nil {
		return backtest.RunModel(ctx, s.Model, s.Data, options)
	}
	options.Fit = *s.Fit
	return backtest.Run(ctx, s.Data, options)
}

// limitTestRows returns the number of rows to forecast in a wide panel, or 0 for the backtest's default.
func (s *builder) limitTestRows() int {
	const maxForecastCount, minRowCount, rowsPerStep, defaultDivisor = 300_000, 24, 2, 5
	rowCount, _ := s.sample.Panel.Dims()
	maxRowCount := max(minRowCount, rowsPerStep*s.Steps, maxForecastCount/(len(s.names)*s.Steps))
	hasLaterRows := s.Fit == nil && rowCount > s.Model.Origin.Position+1 // on which a saved model is scored as it is
	if hasLaterRows || maxRowCount >= rowCount/defaultDivisor {
		return 0
	}
	return maxRowCount
}

// benchmarkNames is indexed by backtest.Benchmark, as is the result of listRatios.
var benchmarkNames = []string{"AR", "mean", "random walk", "seasonal naive"}

func listRatios(s backtest.Score) []float64 {
	return []float64{s.VersusAR, s.VersusMean, s.VersusWalk, s.VersusSeasonalNaive}
}

func buildStepTable(r *backtest.Result) table {
	t := table{Caption: "The model's mean squared error over each benchmark's (below 1, the model is better), and its own scores", TextColumnCount: 1,
		Head: []string{"Steps ahead", "AR", "Mean", "Random walk", "Seasonal naive", "Diebold-Mariano p, against the best", "MASE", "Scaled CRPS", "95% coverage"}}
	for step, score := range r.ByStep {
		ratios := list.Map(listRatios(score), func(ratio float64) string { return formatFixed(ratio, 3) })
		t.Rows = append(t.Rows, slices.Concat([]string{formatText("%d", step+1)}, ratios,
			[]string{formatPValue(score.Best.DieboldMariano.P), formatFixed(score.MASE, 3), formatFixed(score.ScaledCRPS, 3), formatPercent(score.Coverage)}))
	}
	return t
}

// plotCumulativeLoss draws the cumulative one-step loss differential against a benchmark, averaged over the series.
func plotCumulativeLoss(r *backtest.Result, benchmark backtest.Benchmark) figure {
	average, cumulative := make([]float64, len(r.Forecasts)), make([]float64, len(r.Forecasts))
	for j := range r.Names {
		var differentialSum, scale float64
		for t, f := range r.Forecasts {
			modelLoss := computeSquare(f.Actual.At(0, j) - f.Point.At(0, j))
			benchmarkLoss := computeSquare(f.Actual.At(0, j) - f.Benchmarks[benchmark].At(0, j))
			if !math.IsNaN(modelLoss + benchmarkLoss) {
				differentialSum += benchmarkLoss - modelLoss
				scale += (benchmarkLoss + modelLoss) / 2
			}
			cumulative[t] = differentialSum
		}
		for t := 0; t < len(average) && scale > 0; t++ {
			average[t] += 100 * cumulative[t] / scale / float64(len(r.Names))
		}
	}
	name := benchmarkNames[benchmark]
	return renderFigure(plot.Chart{Title: formatText("Cumulative loss differential against the %s (%%)", name), Width: halfWidth, Height: halfHeight + 60,
		X: plot.Axis{Labels: list.Map(r.Origins, func(origin int) string { return r.Data.Label(origin + 1) })},
		Y: plot.Axis{Zero: true}, Series: []plot.Series{{Y: average}}},
		formatText("Where the line rises, the model's one-step errors are smaller than the %s's. "+
			"It sums the differences in squared error, as a share of the two methods' average total.", name))
}

// plotErrorReduction draws the series in which the model's error differs most from a benchmark's.
func plotErrorReduction(r *backtest.Result, benchmark backtest.Benchmark) figure {
	const barsPerEnd = 7
	reductions := list.Map(r.BySeries, func(s backtest.Score) float64 { return 100 * (1 - listRatios(s)[benchmark]) })
	order, betterCount := rankDescending(reductions), 0
	for betterCount < len(order) && reductions[order[betterCount]] > 0 {
		betterCount++
	}
	name := benchmarkNames[benchmark]
	caption := formatText("The model's error is lower than the %s's in %d of %d series, over all steps.", name, betterCount, len(order))
	if len(order) > 2*barsPerEnd {
		caption += " These are the best and the worst."
	}
	order = takeEnds(order, barsPerEnd)
	return renderFigure(plot.Bars{Title: formatText("Reduction in squared error against the %s (%%)", name),
		Names: list.Pick(r.Names, order), Values: list.Pick(reductions, order), Width: halfWidth}, caption)
}
