package solve_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/norm"
	"github.com/varfit/varfit/solve"
)

// buildExampleLoss has uncorrelated predictors of variance 1, so least squares gives back gamma.
func buildExampleLoss(gamma *mat.Dense) solve.Loss {
	x := mat.NewDense(4, 3, []float64{1, 1, 1, 1, -1, -1, -1, 1, -1, -1, -1, 1})
	var y mat.Dense
	y.Mul(x, gamma)
	loss, err := solve.MomentsOf(x, &y)
	if err != nil {
		log.Fatal(err)
	}
	return loss
}

func ExampleMinimize() {
	loss := buildExampleLoss(mat.NewDense(3, 3, []float64{3, 1, 1, 1, 1, 1, 1, 1, 1}))
	parts := []solve.Part{{Norm: norm.L1{}, Size: 2}, {Norm: norm.Nuclear{}, Size: 3}}
	solution, err := solve.Minimize(context.Background(), loss, parts, solve.Options{Radii: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("sparse:\n%.1f\n", mat.Formatted(solution.Parts[0]))
	fmt.Printf("low rank:\n%.1f\n", mat.Formatted(solution.Parts[1]))
	// Output:
	// sparse:
	// ⎡2.0  0.0  0.0⎤
	// ⎢0.0  0.0  0.0⎥
	// ⎣0.0  0.0  0.0⎦
	// low rank:
	// ⎡1.0  1.0  1.0⎤
	// ⎢1.0  1.0  1.0⎥
	// ⎣1.0  1.0  1.0⎦
}

func ExampleSolver() {
	loss := buildExampleLoss(mat.NewDense(3, 3, []float64{4, 0, 0, 0, 1.5, 0, 0, 0, 0.75}))
	solver, err := solve.NewSolver(loss, []norm.Structure{norm.Nuclear{}}, solve.Options{})
	if err != nil {
		log.Fatal(err)
	}
	lambda := solver.ComputeLambdaMax()[0]
	for range 3 {
		lambda /= 2
		summary, err := solver.Solve(context.Background(), []float64{lambda}, 0)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("λ %.1f: rank %d, singular values %.2f\n", lambda, summary.Rank, solver.ExtractFactors().Values)
	}
	// Output:
	// λ 2.0: rank 1, singular values [2.00]
	// λ 1.0: rank 2, singular values [3.00 0.50]
	// λ 0.5: rank 3, singular values [3.50 1.00 0.25]
}

// largestEntry is a structure of the user's own: the largest absolute entry, whose balls are boxes.
type largestEntry struct{}

func (largestEntry) Value(x *mat.Dense) float64 { return max(mat.Max(x), -mat.Min(x)) }

func (largestEntry) Project(x *mat.Dense, radius float64) {
	x.Apply(func(_, _ int, v float64) float64 { return max(-radius, min(v, radius)) }, x)
}

// A value and a projection are enough for PGD, which then stops on its fixed-point residual.
func ExampleMinimize_ownStructure() {
	loss := buildExampleLoss(mat.NewDense(3, 1, []float64{2, 0.3, -4}))
	parts := []solve.Part{{Norm: largestEntry{}, Size: 0.5}}
	solution, err := solve.Minimize(context.Background(), loss, parts, solve.Options{Radii: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", mat.Formatted(solution.Parts[0].T()))
	// Output: [ 0.50   0.30  -0.50]
}

func ExampleIterates() {
	truth := mat.NewDense(3, 1, []float64{1, 0, 0})
	parts := []solve.Part{{Norm: norm.L1{}, Size: norm.L1{}.Value(truth)}}
	iterates, err := solve.Iterates(buildExampleLoss(truth), parts, solve.Options{Radii: true, Paper: true, Step: 0.5})
	if err != nil {
		log.Fatal(err)
	}
	for iterate := range iterates {
		var miss mat.Dense
		miss.Sub(iterate.Parts[0], truth)
		fmt.Printf("%d: %.3f\n", iterate.Iteration, mat.Norm(&miss, 2))
		if iterate.Iteration == 3 {
			break
		}
	}
	// Output:
	// 1: 0.500
	// 2: 0.250
	// 3: 0.125
}
