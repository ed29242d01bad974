package regress

import (
	"errors"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
)

func TestResamplerEqualsEstimate(t *testing.T) {
	ctx := t.Context()
	seeded.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		random := func(columns int) *mat.Dense {
			m := mat.NewDense(300, columns, nil)
			m.Apply(func(_, j int, _ float64) float64 { return float64(j+1) * (3 + rng.NormFloat64()) }, m)
			return m
		}
		d, _ := NewDesign(random(4), random(3))
		s := Settings{Structure: None, Lags: 1, Plain: rapid.Bool().Draw(t, "plain")}
		rows := rapid.SliceOfN(rapid.IntRange(0, d.Rows-1), 2, 600).Draw(t, "rows")
		resampler, err := NewResampler(ctx, d, s)
		if err != nil {
			t.Fatal(err)
		}
		actual, err := resampler.Estimate(ctx, rows)
		expected, expectedErr := Estimate(ctx, d.Resample(rows), s)
		if errors.As(expectedErr, new(*IllPosedError)) && errors.As(err, new(*IllPosedError)) {
			return
		}
		if err != nil || expectedErr != nil {
			t.Fatalf("actual error %v, expected %v", err, expectedErr)
		}
		if !mat.EqualApprox(actual.Total(), expected.Total(), 1e-7) || !mat.EqualApprox(actual.Covariance(), expected.Covariance(), 1e-7) ||
			!mat.EqualApprox(mat.NewVecDense(3, actual.Intercept), mat.NewVecDense(3, expected.Intercept), 1e-7) {
			t.Fatalf("actual %+v, expected %+v", actual, expected)
		}
	})
}
