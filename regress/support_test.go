package regress

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// Least squares on a support leaves residuals that are orthogonal to each of its predictors.
func TestFitSupportsSatisfiesNormalEquations(t *testing.T) {
	const rowCount, equationCount = 60, 5
	for _, predictorCount := range []int{20, maxGramSize + 1} {
		rng := rand.New(rand.NewPCG(16, uint64(predictorCount)))
		x, y := drawNormal(rng, rowCount, predictorCount), drawNormal(rng, rowCount, equationCount)
		x.SetCol(1, mat.Col(nil, 0, x)) // collinear within the shared predictors
		x.SetCol(9, mat.Col(nil, 2, x)) // collinear with them
		y.Set(7, 4, math.NaN())
		design, _ := NewDesign(x, y)
		p, err := newProblem(t.Context(), design, false)
		if err != nil {
			t.Fatal(err)
		}
		f, _ := p.newFullFold(t.Context())
		low := lowRank{linalg.From(drawNormal(rng, predictorCount+1, 2)), linalg.From(drawNormal(rng, equationCount, 2))}
		supports := make([][]int32, equationCount)
		for j := range supports {
			supports[j] = slices.Concat([]int32{0, 1, 2, 3}, []int32{10, 15, 12, 7}[:j])
		}
		columns, err := f.fitSupports(t.Context(), 1, supports, low)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := p.readVariables(t.Context(), forFitting, rowRange{0, rowCount})
		residuals, fitted := make([]float64, rowCount), estimate{columns: columns, low: low}.bindData(data.x)
		for j, support := range supports {
			fitted.computeErrors(residuals, data.y.Row(j), j)
			for _, i := range support {
				if product := linalg.Dot(residuals, data.x.Row(int(i))); !(math.Abs(product) < 1e-8) {
					t.Errorf("%d predictors: equation %d has the product %g with predictor %d", predictorCount, j, product, i)
				}
			}
		}
	}
}
