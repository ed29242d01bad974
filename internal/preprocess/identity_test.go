package preprocess

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
)

// simulateRoundedWalks returns random walks near 50, whose rows derive edits before they are rounded to two decimals.
func simulateRoundedWalks(rowCount, seriesCount int, derive func(row []float64)) linalg.Matrix {
	rng, values := rand.New(rand.NewPCG(1, 2)), linalg.New(rowCount, seriesCount)
	state := slices.Repeat([]float64{50}, seriesCount)
	for row := range rowCount {
		for j := range state {
			state[j] += rng.NormFloat64() / 2
		}
		derive(state)
		for j, value := range state {
			values.Set(row, j, math.Round(100*value)/100)
		}
	}
	return values
}

func TestFindIdentitiesDerivesTotalsAndSpreads(t *testing.T) {
	values := simulateRoundedWalks(200, 10, func(row []float64) {
		row[0] = row[2] + row[3] + row[4]
		row[1] = row[2] + row[3]
		row[7] = row[5] - row[6]
		row[8] = row[4] + row[5] + 1 // an offset is no identity
		row[9] = row[4]/2 + row[6]   // nor is a weighted sum
	})
	values.Set(199, 2, math.NaN())
	actual := FindIdentities(values)
	for _, identity := range actual {
		slices.Sort(identity.Added)
	}
	expected := []Identity{{1, []int{2, 3}, nil}, {0, []int{2, 3, 4}, nil}, {7, []int{5}, []int{6}}}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("the identities are %v, expected %v", actual, expected)
	}
}

func TestFindIdentitiesWithMoreSeriesThanRows(t *testing.T) {
	if actual := FindIdentities(simulateRoundedWalks(30, 60, func([]float64) {})); len(actual) > 0 {
		t.Errorf("independent series have the identities %v", actual)
	}
	actual := FindIdentities(simulateRoundedWalks(30, 60, func(row []float64) {
		row[0] = 0
		for _, value := range row[1:] {
			row[0] += value
		}
	}))
	if len(actual) != 1 || actual[0].Series != 0 || len(actual[0].Added) != 59 {
		t.Errorf("the identities are %v, expected the total of all series", actual)
	}
}

func TestFindIdentitiesRejectsNoiseBeyondRounding(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	values := simulateRoundedWalks(100, 3, func(row []float64) {
		row[0] += 20 * rng.NormFloat64()
		row[2] = row[0] + row[1] + 0.3*rng.NormFloat64()
	})
	if actual := FindIdentities(values); len(actual) > 0 {
		t.Errorf("the identities are %v, expected none", actual)
	}
}

// Each group has its total among its nine members, and the last column is the grand total.
func TestFindIdentitiesOfHierarchyWithMoreSeriesThanRows(t *testing.T) {
	const groupCount, groupWidth, totalOffset = 6, 10, 4
	values := simulateRoundedWalks(30, groupCount*groupWidth+1, func(row []float64) {
		row[len(row)-1] = 0
		for group := range slices.Chunk(row[:len(row)-1], groupWidth) {
			group[totalOffset] = 0
			group[totalOffset] = floats.Sum(group)
			row[len(row)-1] += group[totalOffset]
		}
	})
	values.Set(29, 2, math.NaN())
	actual := FindIdentities(values)
	if len(actual) != groupCount+1 || len(actual[groupCount].Added) != groupCount*(groupWidth-1) {
		t.Fatalf("the identities are %v, expected %d subtotals and their total", actual, groupCount)
	}
	for _, identity := range actual[:groupCount] {
		if len(identity.Added) != groupWidth-1 || identity.Added[0] != identity.Series-totalOffset {
			t.Errorf("the identity is %v, expected the other members of its group", identity)
		}
	}
}
