package regress_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/regress"
)

// Two responses each depend on one of 200 predictors, and there are only 100 rows.
func ExampleFit() {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := mat.NewDense(100, 200, nil), mat.NewDense(100, 2, nil)
	x.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, x)
	for i := range 100 {
		y.Set(i, 0, 2*x.At(i, 17)+0.1*rng.NormFloat64())
		y.Set(i, 1, -3*x.At(i, 40)+0.1*rng.NormFloat64())
	}
	result, err := regress.Fit(context.Background(), x, y, regress.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for j, column := range result.Sparse {
		fmt.Printf("response %d: predictors %v, effects %.1f\n", j, column.Index, column.Value)
	}
	// Output:
	// response 0: predictors [17], effects [2.0]
	// response 1: predictors [40], effects [-3.0]
}

// rowMaxNorm is the l1/l∞ norm: the sum over predictors of their largest absolute effect. It selects
// predictors for all responses at once, and gives their effects equal magnitudes.
type rowMaxNorm struct{}

func (rowMaxNorm) Value(x *mat.Dense) (sum float64) {
	for i := range x.RawMatrix().Rows {
		sum += floats.Norm(x.RawRowView(i), math.Inf(1))
	}
	return sum
}

// Prox subtracts from each row its projection on the dual ball (the Moreau decomposition).
func (rowMaxNorm) Prox(x *mat.Dense, step float64) {
	for i := range x.RawMatrix().Rows {
		row := x.RawRowView(i)
		projection := slices.Clone(row)
		norm.L1{}.Project(mat.NewDense(1, len(row), projection), step)
		floats.Sub(row, projection)
	}
}

// Dual is the largest l1 norm of a row. It gives the fit its duality gap and its largest lambda.
func (rowMaxNorm) Dual(gradient *mat.Dense) float64 { return mat.Norm(gradient, math.Inf(1)) }

// A fit with the caller's own norm, whose lambda is validated. The saved model predicts without the norm.
func ExampleFit_customNorm() {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := mat.NewDense(200, 10, nil), mat.NewDense(200, 4, nil)
	x.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, x)
	y.Apply(func(i, _ int, _ float64) float64 { return 2*x.At(i, 3) + 0.1*rng.NormFloat64() }, y)
	result, err := regress.Fit(context.Background(), x, y, regress.Options{Norm: rowMaxNorm{}})
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := result.Save(&file); err != nil {
		log.Fatal(err)
	}
	loaded, err := regress.Load(&file)
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := loaded.Predict(mat.NewDense(1, 10, []float64{0, 0, 0, 1, 0, 0, 0, 0, 0, 0}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.1f\n", loaded.Settings.Structure, prediction.RawRowView(0))
	// Output: custom: [2.0 2.0 2.0 2.0]
}
