package report

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/stats"
	"github.com/varfit/varfit/panel"
)

const (
	// falseDiscoveryRate is that of each residual test, over the series.
	falseDiscoveryRate = 0.05
	// extraTestLags is the number of lags that the tests use beyond the model's.
	extraTestLags = 10
	// exactFitTolerance is the unexplained share of variance below which residuals are rounding error.
	exactFitTolerance = 1e-12
)

// writeResiduals tests whether the one-step errors are white noise.
func (s *builder) writeResiduals(_ context.Context, out *section) error {
	if s.sample == nil {
		return errNeedsData
	}
	residuals := s.Model.Residuals(s.sample)
	rowCount, _ := residuals.Dims()
	lagCount := min(s.Model.Lags()+extraTestLags, rowCount/3)
	parallel.Do(len(s.series), func(_, j int) {
		column := standardizeValues(mat.Col(nil, j, residuals.Values))
		if s.Model.RSquared[j] > 1-exactFitTolerance {
			column = slices.Repeat([]float64{nan}, len(column))
		}
		residuals.Values.SetCol(j, column)
		s.series[j].diagnostics = diagnoseResiduals(column, lagCount, s.countOwnTerms(j))
	})
	autocorrelated, testedCount := findRejections(list.Map(s.series, func(p seriesSummary) float64 { return p.ljungBoxP }))
	heteroskedastic, _ := findRejections(list.Map(s.series, func(p seriesSummary) float64 { return p.mcLeodLiP }))
	if testedCount == 0 {
		return errors.New("the residuals are too few to test, or all zero")
	}
	out.Finding = describeResidualTests(len(autocorrelated), len(heteroskedastic), testedCount)
	out.addParagraph("The residuals are the model's one-step errors, without outliers. The Ljung-Box test uses %s of the residuals, and the "+
		"McLeod-Li test as many of their squares. Autocorrelation is a pattern that the model has missed. "+
		"Under volatility clustering the Ljung-Box test rejects too often.", formatCount(lagCount, "lag"))
	if len(autocorrelated) > 0 && len(s.series) > 1 {
		const maxNameCount = 5
		names := list.Pick(s.names, takeFirst(autocorrelated, maxNameCount))
		out.addParagraph("Autocorrelation is most significant in %s.", joinItems(list.Map(names, isolateName), maxNameCount))
	}
	out.addFigures(s.plotCorrelogram(lagCount, rowCount), plotNormalQuantiles(residuals.Values))
	out.addFigures(plotResidualScale(residuals))
	return nil
}

// findRejections returns the indexes of the p-values that the Benjamini-Hochberg procedure rejects,
// the smallest first, and the number of p-values that are not NaN.
func findRejections(pValues []float64) (rejected []int, testedCount int) {
	order := rankDescending(list.Map(pValues, func(p float64) float64 { return -p }))
	for rank, qValue := range stats.AdjustPValues(list.Pick(pValues, order)) {
		if qValue <= falseDiscoveryRate {
			rejected = append(rejected, order[rank])
		}
	}
	return rejected, len(order)
}

// countOwnTerms returns the number of series j's coefficients on its own lags.
func (s *builder) countOwnTerms(j int) (count int) {
	for _, i := range s.Model.Sparse[j].Index {
		if int(i)%len(s.names) == j {
			count++
		}
	}
	return count
}

func describeResidualTests(autocorrelatedCount, heteroskedasticCount, testedCount int) string {
	if testedCount == 1 {
		quantifiers := []string{"no significant", "significant"}
		return formatText("The residuals show %s autocorrelation and %s volatility clustering.", quantifiers[autocorrelatedCount], quantifiers[min(1, heteroskedasticCount)])
	}
	return formatText("Of %d series, the residuals are autocorrelated in %d and show volatility clustering in %d, at a false discovery rate of %s.",
		testedCount, autocorrelatedCount, heteroskedasticCount, formatPercent(falseDiscoveryRate))
}

// plotCorrelogram draws the median autocorrelation at each lag, and its deciles over the series.
func (s *builder) plotCorrelogram(lagCount, rowCount int) figure {
	var lower, median, upper []float64
	for lag := range lagCount {
		values := stats.DropMissing(list.Map(s.series, func(p seriesSummary) float64 { return p.autocorrelations[lag] }))
		lower = append(lower, stats.Quantile(values, 0.1))
		median = append(median, stats.Median(values))
		upper = append(upper, stats.Quantile(values, 0.9))
	}
	x, criticalValue := plot.Steps(1, lagCount), distuv.UnitNormal.Quantile(0.975)/math.Sqrt(float64(rowCount))
	buildBound := func(y float64) plot.Series {
		return plot.Series{X: []float64{1, float64(lagCount)}, Y: []float64{y, y}, Style: plot.Dashed, Color: plot.Grey}
	}
	chart := plot.Chart{Title: "Autocorrelation of the residuals", Width: halfWidth, Height: halfHeight,
		X: plot.Axis{Title: "lag", Whole: true}, Y: plot.Axis{Zero: true},
		Series: []plot.Series{{X: x, Y: median, Style: plot.LinePoints}, buildBound(criticalValue), buildBound(-criticalValue)}}
	caption := "White noise stays between the dashed lines 95% of the time."
	if len(s.series) > 1 {
		chart.Bands = []plot.Band{{X: x, Lower: lower, Upper: upper}}
		caption = "The median over the series, and the middle 80% of them. " + caption
	}
	return renderFigure(chart, caption)
}

// plotNormalQuantiles draws the Q-Q plot of all standardized residuals.
func plotNormalQuantiles(residuals *mat.Dense) figure {
	const maxNormalQuantile, pointsPerSide = 3.5, 20
	values := stats.DropMissing(residuals.RawMatrix().Data)
	bound := min(maxNormalQuantile, -distuv.UnitNormal.Quantile(1/float64(len(values)+1)))
	var theoretical, empirical []float64
	for i := -pointsPerSide; i <= pointsPerSide; i++ {
		x := bound * float64(i) / pointsPerSide
		theoretical = append(theoretical, x)
		empirical = append(empirical, stats.Quantile(values, distuv.UnitNormal.CDF(x)))
	}
	diagonal := []float64{-bound, bound}
	return renderFigure(plot.Chart{Title: "Normal Q-Q plot of the residuals", Width: halfWidth, Height: halfHeight,
		X: plot.Axis{Title: "normal quantile"}, Y: plot.Axis{Title: "standard deviations"},
		Series: []plot.Series{{X: diagonal, Y: diagonal, Style: plot.Dashed, Color: plot.Grey}, {X: theoretical, Y: empirical, Style: plot.Points, Color: plot.Blue}}},
		"Normal residuals would lie on the line. Steeper ends mean heavy tails.")
}

// plotResidualScale draws the root mean square of the standardized residuals in each block of rows.
func plotResidualScale(residuals *panel.Panel) figure {
	const maxPointCount = 1000
	rowCount, seriesCount := residuals.Dims()
	blockSize := (rowCount + maxPointCount - 1) / maxPointCount
	var scales []float64
	var labels []string
	for values := range slices.Chunk(residuals.Values.RawMatrix().Data, blockSize*seriesCount) {
		labels = append(labels, residuals.Label(blockSize*len(scales)))
		scales = append(scales, math.Sqrt(computeMean(list.Map(values, computeSquare))))
	}
	return renderFigure(plot.Chart{Title: "Scale of the residuals over time", Width: 2*halfWidth + 30, Height: thirdHeight,
		X: plot.Axis{Labels: labels}, Y: plot.Axis{Zero: true}, Series: []plot.Series{{Y: scales}}},
		"The root mean square over the series, in standard deviations.")
}
