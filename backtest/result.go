package backtest

import (
	"fmt"

	"github.com/varfit/varfit/panel"
)

// Result is a finished backtest.
type Result struct {
	Overall  Score
	ByStep   []Score   // over all series
	BySeries []Score   // over all steps, in the order of Names
	Cells    [][]Score // by series, then by step

	Names     []string     // of the scored series
	Data      *panel.Panel // the data with one row a period
	Origins   []int        // rows of Data
	Forecasts []Forecast   // by origin, up to Options.RetainedSteps

	SeasonalPeriod int      // of the seasonal naive benchmark and of MASE, in rows; 0 if there is none
	Options        Options  // with the defaults filled in
	Fits           int      // the number of models that made the forecasts
	Notes          []string // what was assumed or skipped, and the first fit's notes
}

// Verdict compares the model with the best benchmark over all series and steps, in one sentence.
func (r *Result) Verdict() string { return r.DescribeScore(r.Overall) }

// DescribeScore compares the model with the best benchmark of one of the result's scores, in one
// sentence. It says "beats" only if the error is lower and the Diebold-Mariano test rejects equal accuracy.
func (r *Result) DescribeScore(s Score) string {
	best, test := s.Best, s.Best.DieboldMariano
	benchmark := "the best benchmark, " + r.describeBenchmark(best.Benchmark)
	evidence := fmt.Sprintf("its mean squared error is %.3f times the benchmark's", best.Ratio)
	switch {
	case !isFinite(best.Ratio):
		return fmt.Sprintf("The model cannot be compared with %s: one of the two has no error.", benchmark)
	case !isFinite(test.P):
		return fmt.Sprintf("The model is not tested against %s, for too few origins or identical forecasts: %s.", benchmark, evidence)
	}
	relation := "does not differ significantly from"
	if test.P < Significance && test.Statistic > 0 && best.Ratio < 1 {
		relation = "beats"
	} else if test.P < Significance && test.Statistic < 0 {
		relation = "is significantly worse than"
	}
	return fmt.Sprintf("The model %s %s: %s (Diebold-Mariano p = %.2g).", relation, benchmark, evidence, test.P)
}

func (r *Result) describeBenchmark(b Benchmark) string {
	switch b {
	case AR:
		return fmt.Sprintf("an AR(%d) of each series", r.Options.ARLags)
	case Mean:
		return "the mean (for a differenced series, a random walk with drift)"
	case RandomWalk:
		return "the random walk"
	case SeasonalNaive:
		return fmt.Sprintf("the seasonal naive at period %d", r.SeasonalPeriod)
	default:
		return "the supplied forecasts"
	}
}
