package regress

import (
	"bytes"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// saveAndLoad returns the result after a round trip through a model file.
func saveAndLoad(t *testing.T, r *Result) *Result {
	t.Helper()
	var file bytes.Buffer
	if err := r.Save(&file); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(&file)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestModelFileKeepsRequestedOptions(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 12))
	x, y := drawSample(rng, drawSparseTruth(rng, 8, 4), 60, 1)
	for _, options := range []Options{
		{},
		{Structure: ElasticNet, Alpha: 0.7, OwnLags: new(0), Decay: new(0.0), Relax: new(0.0), Folds: 4, Seed: 1<<63 + 1},
		{Labels: []string{"a", "a", "b", "b", "c", "c", "d", "d"}, Radius: []float64{1}, Plain: true, PGD: true, Tolerance: 1e-5},
		{Lambda: []float64{0.1, 0.2}},
	} {
		result := mustFit(t, x, y, options)
		if loaded := saveAndLoad(t, result); !reflect.DeepEqual(loaded, result) || !reflect.DeepEqual(loaded.Options, options) {
			t.Errorf("requested %+v, saved %+v and loaded %+v", options, result, loaded)
		}
	}
}

// The expected predictions are those of the release that wrote the file.
func TestLoadReadsVersion1(t *testing.T) {
	text, err := os.ReadFile("testdata/regression-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	result, err := Load(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	expected := mat.NewDense(1, 3, []float64{0.7753331977267158, -1.4905335859667257, -0.6439759475508481})
	actual, err := result.Predict(mat.NewDense(1, 6, []float64{-1.169, 0.321, 0.379, 0.78, -1.233, 0.373}))
	if err != nil || !mat.EqualApprox(actual, expected, 1e-14) {
		t.Errorf("predictions are %v, expected %v (%v)", actual, expected, err)
	}
	if result.Settings.Relax != 1 || result.Innovations.VarianceInflation < 1 || len(result.RSquared) != 3 || !reflect.DeepEqual(result.Options, Options{}) {
		t.Errorf("the migration lost a field: %+v", result)
	}
	if loaded := saveAndLoad(t, result); !reflect.DeepEqual(loaded, result) {
		t.Errorf("saved %+v and loaded %+v", result, loaded)
	}
}
