package tune

import (
	"context"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// specifyConstant returns the specification that always forecasts the given value.
func specifyConstant(value float64) Specification {
	return Specification{CriticalValue: 1, MinGain: 0.03, Fit: func(context.Context, *preprocess.Source) (*Candidate, error) {
		result := &regress.Result{}
		result.Intercept = []float64{value}
		series := []preprocess.Series{{Name: "a", Transform: panel.None}}
		return &Candidate{Preprocessor: preprocess.Preprocessor{Series: series}, Result: result}, nil
	}}
}

func TestChallengerNeedsMinGain(t *testing.T) {
	values := mat.NewDense(90, 1, nil)
	values.Apply(func(row, _ int, _ float64) float64 { return float64(row%3) / 100 }, values)
	data, err := panel.New(values, []string{"a"})
	if err != nil {
		t.Fatal(err)
	}
	source, err := preprocess.NewSource(data, data.Names, nil, true)
	if err != nil {
		t.Fatal(err)
	}
	for value, expected := range map[float64]int{1.1: 0, 0.99: 0, 0.9: 1} {
		if chosen, _, err := Select(t.Context(), source, 4, specifyConstant(1), specifyConstant(value)); chosen != expected || err != nil {
			t.Errorf("a forecast of %g against one of 1: chose %d (%v), expected %d", value, chosen, err, expected)
		}
	}
}
