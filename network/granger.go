package network

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/parallel"
)

// Test is the result of a test that some series do not Granger-cause others.
type Test struct {
	From, To []string
	// F has DF1 and DF2 degrees of freedom. All three are 0, and P is 1, where nothing could be tested:
	// a series is constant or redundant, or has too few rows.
	F        float64
	DF1, DF2 int
	P        float64
	// Parts is the number of smaller tests that P combines by Simes's rule. F is the most significant one's.
	Parts int
	// Selected is true if the other series were controlled for by double selection, and not all by least squares.
	Selected bool
	// Robust is true if the test allows for heteroskedasticity and unit roots, and false for the classical F test.
	Robust bool
}

// rowsPerRestriction is the number of rows that a joint test needs for each of its dimensions.
const rowsPerRestriction = 10

// TestGranger tests whether the past of the from series helps to predict the to series, given the past of all
// others. An empty list stands for all the series that the other leaves. For one cause and one effect, P is
// that of [Analysis.FindEdges].
//
// It fails on unknown or overlapping names (*regress.OptionError), without data, or on cancellation.
func (a *Analysis) TestGranger(ctx context.Context, from, to []string) (*Test, error) {
	causes, effects, err := findCausesAndEffects(a.names, from, to)
	if err != nil {
		return nil, err
	}
	e, err := a.getEstimate(ctx)
	if err != nil {
		return nil, err
	}
	result := &Test{From: list.Pick(a.names, causes), To: list.Pick(a.names, effects), P: 1, Selected: !e.isFull, Robust: !e.isClassical}
	isRedundant := func(i int) bool { return e.isRedundant[i] }
	causes, effects = slices.DeleteFunc(causes, isRedundant), slices.DeleteFunc(effects, isRedundant)
	if len(causes) == 0 || len(effects) == 0 {
		return result, nil
	}
	tester, err := e.newWaldTester(ctx)
	if err != nil {
		return nil, err
	}
	tests, err := tester.testBlock(ctx, causes, effects)
	if err != nil {
		return nil, err
	}
	best := tests[floats.MinIdx(list.Map(tests, fTest.computePValue))]
	result.F, result.DF1, result.DF2 = best.statistic, best.df1, int(math.Round(best.df2))
	result.P, result.Parts = combineTests(tests...), len(tests)
	return result, nil
}

// testBlock returns one joint test if that is reliable, and otherwise tests of the block's parts.
func (w *waldTester) testBlock(ctx context.Context, causes, effects []int) ([]fTest, error) {
	if w.isClassical && len(effects) > 1 && rowsPerRestriction*len(effects) <= w.countFreedom(0, w.columns[0]) {
		return []fTest{w.testJointly(w.projector.projectCause(0, w.order.cross, causes...), effects)}, nil
	}
	blocks := [][]int{causes}
	if !w.isFull && rowsPerRestriction*len(causes)*w.lagCount > w.x.Rows {
		blocks = slices.Collect(slices.Chunk(causes, 1))
	}
	projected := make([][]cause, len(blocks))
	err := parallel.Try(ctx, len(blocks), func(worker, k int) error {
		projected[k] = w.listNestedCauses(worker, blocks[k]...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var parts []fTest
	tests, _ := w.testCauses(slices.Concat(projected...))
	for _, byEquation := range tests {
		parts = append(parts, list.Pick(byEquation, effects)...)
	}
	return parts, nil
}

func findCausesAndEffects(names, from, to []string) (causes, effects []int, err error) {
	if causes, err = findSeries(names, from, "Cause"); err != nil {
		return nil, nil, err
	}
	if effects, err = findSeries(names, to, "Effect"); err != nil {
		return nil, nil, err
	}
	if len(to) == 0 {
		effects = listOthers(len(names), causes)
	} else if len(from) == 0 {
		causes = listOthers(len(names), effects)
	}
	if len(causes) == 0 || len(effects) == 0 {
		return nil, nil, &option.Error{Constraint: "a test needs at least one cause and one effect"}
	}
	for _, i := range causes {
		if slices.Contains(effects, i) {
			return nil, nil, &option.Error{Constraint: names[i] + " cannot be both a cause and an effect"}
		}
	}
	return causes, effects, nil
}
