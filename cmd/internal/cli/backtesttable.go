package cli

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel/file"
)

// buildScoreTable lists each series, then each step, then the overall score.
func buildScoreTable(r *backtest.Result, eachStep bool) file.Table {
	var names, steps []string
	var scores []backtest.Score
	addRow := func(name, step string, score backtest.Score) {
		names = append(names, name)
		steps = append(steps, step)
		scores = append(scores, score)
	}
	addSteps := func(name string, byStep []backtest.Score) {
		for step := 0; len(byStep) > 1 && step < len(byStep); step++ {
			addRow(name, strconv.Itoa(step+1), byStep[step])
		}
	}
	for index, name := range r.Names {
		if eachStep {
			addSteps(name, r.Cells[index])
		}
		addRow(name, "all", r.BySeries[index])
	}
	addSteps("(all)", r.ByStep)
	addRow("(all)", "all", r.Overall)

	type score = backtest.Score
	columns := []file.Column{file.Text("series", names), file.Text("step", steps), file.Ints("count", list.Map(scores, func(s score) int { return s.Count }))}
	addColumn := func(name string, getValue func(score) float64) {
		columns = append(columns, file.Floats(name, list.Map(scores, getValue)))
	}
	addTest := func(prefix string, getTest func(score) backtest.Test) {
		addColumn(prefix+"_t", func(s score) float64 { return getTest(s).Statistic })
		addColumn(prefix+"_p", func(s score) float64 { return getTest(s).P })
	}
	addColumn("rmse", func(s score) float64 { return s.RMSE })
	addColumn("vs_ar", func(s score) float64 { return s.VersusAR })
	addColumn("vs_mean", func(s score) float64 { return s.VersusMean })
	addColumn("vs_walk", func(s score) float64 { return s.VersusWalk })
	addColumn("coverage", func(s score) float64 { return s.Coverage })
	addTest("cw", func(s score) backtest.Test { return s.ClarkWest })
	addTest("dm", func(s score) backtest.Test { return s.DieboldMariano })
	addColumn("vs_seasonal_naive", func(s score) float64 { return s.VersusSeasonalNaive })
	addColumn("mase", func(s score) float64 { return s.MASE })
	addColumn("crps", func(s score) float64 { return s.CRPS })
	addColumn("scaled_crps", func(s score) float64 { return s.ScaledCRPS })
	columns = append(columns, file.Text("best", list.Map(scores, getBestBenchmarkName)))
	addTest("best_dm", func(s score) backtest.Test { return s.Best.DieboldMariano })
	if r.Options.External != nil {
		addColumn("vs_benchmark", func(s score) float64 { return s.External.Ratio })
		columns = append(columns, file.Ints("benchmark_count", list.Map(scores, func(s score) int { return s.External.Count })))
		addColumn("benchmark_rmse", func(s score) float64 { return s.External.RMSE })
		addColumn("benchmark_mase", func(s score) float64 { return s.External.MASE })
		addTest("benchmark_dm", func(s score) backtest.Test { return s.External.DieboldMariano })
	}
	return file.Table{Columns: columns}
}

func getBestBenchmarkName(s backtest.Score) string {
	if s.Best.Count == 0 {
		return ""
	}
	return s.Best.Benchmark.String()
}

// buildBacktestForecastTable lists every forecast that was made, by origin, series and step.
func buildBacktestForecastTable(r *backtest.Result) file.Table {
	labels, capacity := r.Data.Labels(), len(r.Forecasts)*len(r.Names)*r.Options.Steps
	dates, names, origins := make([]string, 0, capacity), make([]string, 0, capacity), make([]string, 0, capacity)
	steps := make([]int, 0, capacity)
	var values [5][]float64
	for k := range values {
		values[k] = make([]float64, 0, capacity)
	}
	for _, f := range r.Forecasts {
		for index, name := range r.Names {
			for step := range f.Point.RawMatrix().Rows {
				if math.IsNaN(f.Point.At(step, index)) {
					continue
				}
				dates = append(dates, labels[f.Origin+1+step])
				names = append(names, name)
				origins = append(origins, labels[f.Origin])
				steps = append(steps, step+1)
				for k, matrix := range [...]*mat.Dense{f.Point, f.Lower, f.Upper, f.Actual, f.Benchmarks[backtest.AR]} {
					values[k] = append(values[k], matrix.At(step, index))
				}
			}
		}
	}
	return file.Table{Columns: []file.Column{file.Text("date", dates), file.Text("series", names), file.Ints("step", steps),
		file.Floats("forecast", values[0]), file.Floats("lower", values[1]), file.Floats("upper", values[2]),
		file.Floats("actual", values[3]), file.Floats("ar", values[4]), file.Text("origin", origins)}}
}
