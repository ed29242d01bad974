// Package bench_test holds the benchmarks of library calls.
package bench_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/network"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/regress"
	"github.com/varfit/varfit/rpca"
	"github.com/varfit/varfit/theory"
	"github.com/varfit/varfit/video"
)

var inputDirectory = flag.String("inputs", "", "`directory` of the files that sweep.py writes")

// The defaults of the commands' flags.
const (
	stepCount         = 12
	simulatedRowCount = 500
	theoryRowCount    = 1000
)

// BenchmarkSweep times the library call behind each command, with the arguments that sweep.py gives the command.
func BenchmarkSweep(b *testing.B) {
	if *inputDirectory == "" {
		b.Skip("-inputs is empty; bench/run sweep sets it")
	}
	ctx := b.Context()
	data, newer := readPanel(b, "data.csv"), readPanel(b, "newer.csv")
	x, y, matrix := readPanel(b, "x.npy").Values, readPanel(b, "y.npy").Values, readPanel(b, "matrix.npy").Values
	model, truth, estimate := loadModel(b, "model.json"), loadModel(b, "truth.json"), loadModel(b, "estimate.json")
	regression, err := regress.Fit(ctx, x, y, regress.Options{})
	if err != nil {
		b.Fatal(err)
	}
	run := func(name string, call func() (any, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := call(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	runAnalysis := func(name string, call func(*network.Analysis) (any, error)) {
		run(name, func() (any, error) {
			analysis, err := network.NewAnalysis(ctx, model, data)
			if err != nil {
				return nil, err
			}
			return call(analysis)
		})
	}
	first := data.Names[:1]
	newsOptions := varfit.NewsOptions{Series: "s2", Date: time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)}

	run("inspect", func() (any, error) { return readPanel(b, "data.csv"), nil })
	run("fit", func() (any, error) { return varfit.Fit(ctx, data, varfit.Options{}) })
	run("forecast", func() (any, error) { return model.Forecast(ctx, stepCount, varfit.ForecastOptions{}) })
	run("nowcast", func() (any, error) { return model.Nowcast(ctx, varfit.ForecastOptions{}) })
	run("news", func() (any, error) { return model.ComputeNews(ctx, data, newer, newsOptions) })
	run("backtest", func() (any, error) { return backtest.Run(ctx, data, backtest.Options{}) })
	run("path", func() (any, error) {
		points, _, err := varfit.Path(ctx, data, varfit.Options{Lags: 2}, regress.Grid{})
		return points, err
	})
	run("summary", func() (any, error) { return loadModel(b, "model.json"), nil })
	run("coef", func() (any, error) { return model.ListCoefficients(), nil })
	runAnalysis("network", func(a *network.Analysis) (any, error) { return a.FindEdges(ctx, network.Options{MaxCandidates: 1}) })
	runAnalysis("granger", func(a *network.Analysis) (any, error) { return a.TestGranger(ctx, first, nil) })
	runAnalysis("irf", func(a *network.Analysis) (any, error) {
		return a.ComputeResponses(ctx, network.ResponseOptions{From: first})
	})
	runAnalysis("hd", func(a *network.Analysis) (any, error) {
		return a.DecomposeHistory(ctx, network.HistoryOptions{Series: first})
	})
	runAnalysis("spillover", func(a *network.Analysis) (any, error) { return a.ComputeSpillover(ctx, network.SpilloverOptions{}) })
	runAnalysis("spectrum", func(a *network.Analysis) (any, error) {
		return a.ComputeSpectrum(ctx, network.SpectrumOptions{From: first})
	})
	run("simulate", func() (any, error) { return truth.Simulate(ctx, simulatedRowCount, 0) })
	run("compare", func() (any, error) { return varfit.Compare(estimate, truth) })
	run("theory", func() (any, error) { return simulateError(ctx, truth) })
	run("regress", func() (any, error) { return regress.Fit(ctx, x, y, regress.Options{}) })
	run("predict", func() (any, error) { return regression.Predict(x) })
	run("rpca", func() (any, error) { return rpca.Decompose(ctx, matrix, rpca.Options{}) })
	run("background", func() (any, error) { return exportVideo(ctx) })
}

func readPanel(b *testing.B, name string) *panel.Panel {
	data, _, err := file.Read(b.Context(), []string{filepath.Join(*inputDirectory, name)}, file.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return data
}

func loadModel(b *testing.B, name string) *varfit.Model {
	input, err := os.Open(filepath.Join(*inputDirectory, name))
	if err != nil {
		b.Fatal(err)
	}
	defer input.Close()
	model, err := varfit.Load(input)
	if err != nil {
		b.Fatal(err)
	}
	return model
}

// simulateError does the work of the theory command.
func simulateError(ctx context.Context, truth *varfit.Model) (float64, error) {
	if _, err := theory.Analyze(ctx, truth, 0); err != nil {
		return 0, err
	}
	simulation, err := theory.NewSimulation(truth, theory.SimulationOptions{})
	if err != nil {
		return 0, err
	}
	return simulation.Error(ctx, theoryRowCount)
}

func exportVideo(ctx context.Context) (video.Summary, error) {
	clip, err := video.Open(ctx, filepath.Join(*inputDirectory, "frames"), video.ClipOptions{})
	if err != nil {
		return video.Summary{}, err
	}
	defer clip.Close()
	return video.Export(ctx, clip, video.ExportOptions{Folder: filepath.Join(*inputDirectory, "parts")})
}
