// Package experiment runs the theorems of Lv, Cui and Liu (2021) as seeded experiments.
//
// Each estimates a known truth from zero, within the true radii, as the theorems assume. The error
// is ‖Γ − Γ*‖ for one part and ‖S − S*‖ + ‖L − L*‖ for two, in Frobenius norms.
package experiment

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/panel/file"
)

// Experiment is one check of the theory.
type Experiment struct {
	Name, Claim string
	// Run gives the same Result for the same seed. It fails if a solver does, and when ctx ends.
	Run func(ctx context.Context, seed uint64) (*Result, error)
}

// Result is what an experiment measured.
type Result struct {
	Table    file.Table // the points of the figure
	Figure   plot.Figure
	Findings []Finding
}

// Finding is one number that summarizes a case, and its expected value in theory.
type Finding struct {
	Case, Figure string
	Value        float64
	Expected     string
}

// List returns the experiments, in the order of the paper.
func List() []Experiment {
	return []Experiment{
		{"convergence", "Theorems 1 and 2: PGD and AltPGD converge geometrically, down to the statistical error", runVARConvergence},
		{"rate", "Theorems 1 and 2: the statistical error is proportional to ω/√n, at any number of series", runVARRate},
		{"regression-convergence", "Corollary 1: the same convergence in multi-task regression", runRegressionConvergence},
		{"regression-rate", "Corollary 1: the same statistical error in multi-task regression", runRegressionRate},
		{"transition", "Corollary 1 without noise: the phase transition to exact recovery is near n·responses = ω²", runTransition},
		{"rpca-convergence", "Corollary 2: AltPGD splits a sample covariance at a geometric rate", runCovarianceConvergence},
		{"rpca-rate", "Corollary 2: its error falls as 1/√n", runCovarianceRate},
	}
}

// fitLogSlope returns the slope of the least-squares line of log y on log x.
func fitLogSlope(x, y []float64) float64 {
	_, slope := stat.LinearRegression(takeLogs(x), takeLogs(y), nil, false)
	return slope
}

func takeLogs(values []float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = math.Log(v)
	}
	return out
}

// table gathers rows of one text and some numbers.
type table struct {
	names   []string // of the columns
	labels  []string
	numbers [][]float64 // by column
}

func newTable(names ...string) *table {
	return &table{names: names, numbers: make([][]float64, len(names)-1)}
}

func (t *table) add(label string, numbers ...float64) {
	t.labels = append(t.labels, label)
	for k, v := range numbers {
		t.numbers[k] = append(t.numbers[k], v)
	}
}

func (t *table) toFileTable() file.Table {
	columns := []file.Column{file.Text(t.names[0], t.labels)}
	for k, numbers := range t.numbers {
		columns = append(columns, file.Floats(t.names[k+1], numbers))
	}
	return file.Table{Columns: columns}
}
