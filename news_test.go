package varfit_test

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit"
)

// For dated rows, a recent release's impact is computed from the last rows alone. Undated rows are filtered whole.
func TestNewsImpactsAreEqualForDatedAndUndatedRows(t *testing.T) {
	const rowCount = 150
	for name, options := range map[string]varfit.Options{"smoothing states": {}, "lags": {Lags: 2}} {
		current := simulateVAR(3, buildRing(3, 0.85, 0.14), rowCount)
		previous := mat.DenseCopyOf(current)
		mapRows(previous, 0, rowCount-2, rowCount, getMissing)
		for _, row := range []int{rowCount - 60, rowCount - 5} { // revisions before and within the origin's last rows
			previous.Set(row, 1, previous.At(row, 1)+0.5)
		}
		datedPanel, undatedPanel := newMonthlyPanel(t, previous), newUndatedPanel(t, previous)
		dated := must(fitModel(t, datedPanel, options).ComputeNews(t.Context(), datedPanel, newMonthlyPanel(t, current),
			varfit.NewsOptions{Series: "s2", Date: datedPanel.Index.Times[rowCount-1].AddDate(0, 2, 0)}))(t)
		undated := must(fitModel(t, undatedPanel, options).ComputeNews(t.Context(), undatedPanel, newUndatedPanel(t, current),
			varfit.NewsOptions{Series: "s2", Number: rowCount + 2}))(t)
		if len(dated.Releases) != 4 || len(undated.Releases) != 4 {
			t.Fatalf("%s: the releases are %+v and %+v, expected two revisions and two new values", name, dated.Releases, undated.Releases)
		}
		for k, release := range dated.Releases {
			checkNear(t, name+": an impact", release.Impact, undated.Releases[k].Impact, 1e-8)
		}
	}
}
