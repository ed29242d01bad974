package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cmd/internal/plot"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/network"
)

// registerIdentification adds --method, whose values are described by methods, and --order.
func registerIdentification(cmd *cobra.Command, id *network.Identification, methods string) {
	cmd.Flags().StringVar((*string)(&id.Method), "method", "", "`kind` of shock: "+methods)
	cmd.Flags().StringSliceVar(&id.Order, "order", nil, "orthogonalize with these `series` first, and the rest in the file's order")
}

func registerInstrument(cmd *cobra.Command, instrument *string) {
	cmd.Flags().StringVar(instrument, "instrument", "", "`column` that is an external instrument for the one series in --shock; it is not modeled")
}

// describeFirstStage returns the notes on an external instrument's relevance, if there is one.
func describeFirstStage(stage *network.FirstStage) []string {
	if stage == nil {
		return nil
	}
	notes := []string{fmt.Sprintf("first-stage F statistic: %.2f (heteroskedasticity-robust: %.2f), on %d rows", stage.F, stage.RobustF, stage.Rows)}
	if min(stage.F, stage.RobustF) < network.WeakInstrumentF {
		notes = append(notes, fmt.Sprintf("the instrument is weak (F below %d), so the estimates and any bands are unreliable", network.WeakInstrumentF))
	}
	return notes
}

// windowFlags are --window and --every.
type windowFlags struct {
	length, every int
	isRolling     bool
}

func (f *windowFlags) register(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.length, "window", 0, "refit on every range of this many `rows`")
	cmd.Flags().IntVar(&f.every, "every", 1, "`rows` from one window to the next")
}

// check sets isRolling, and fails if the flags contradict each other or the arguments.
func (f *windowFlags) check(cmd *cobra.Command, source *sourceFlags, args []string) error {
	f.isRolling = cmd.Flags().Changed("window")
	switch {
	case f.isRolling:
		return cmp.Or(source.requireData(args, "to roll over"), network.CheckWindows(f.length, f.every))
	case cmd.Flags().Changed("every"):
		return errors.New("--every goes with --window")
	}
	return nil
}

// convertResamples converts --resamples, for which 0 means none.
func convertResamples(flag int) int { return cmp.Or(flag, network.NoResamples) }

// findLargest returns the indices of at most count values, the largest in size first.
func findLargest(values []float64, count int) []int {
	order := list.Range(0, len(values))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(math.Abs(values[b]), math.Abs(values[a])) })
	return order[:min(len(order), count)]
}

func buildLargestBars(title string, names []string, values []float64, count int) plot.Bars {
	shown := findLargest(values, count)
	return plot.Bars{Title: title, Names: list.Pick(names, shown), Values: list.Pick(values, shown)}
}

// repeatEach returns each item count times in a row.
func repeatEach[Item any](items []Item, count int) []Item {
	repeated := make([]Item, len(items)*count)
	for k := range repeated {
		repeated[k] = items[k/count]
	}
	return repeated
}

// selectPanels returns the pairs to draw, as indices of sizes (from × to), and the columns of their grid or 0. If
// there are too many it returns the largest between two series, with a suffix for the title that says so.
func selectPanels(from, to []string, sizes []float64) (pairs []int, columnCount int, suffix string) {
	const maxPanels, largestCount, maxColumns = 36, 25, 6
	if len(sizes) > maxPanels {
		pairs = slices.DeleteFunc(findLargest(sizes, len(sizes)), func(k int) bool { return from[k/len(to)] == to[k%len(to)] })[:largestCount]
		return pairs, 0, fmt.Sprintf(": the %d largest of %d", largestCount, len(sizes))
	}
	if len(from) > 1 && len(to) > 1 && len(to) <= maxColumns {
		columnCount = len(to)
	}
	return list.Range(0, len(sizes)), columnCount, ""
}
